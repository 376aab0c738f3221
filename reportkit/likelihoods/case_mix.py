"""People's rows become a model's rows: case mix, clusters, and units whose totals are withheld."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import logit

from reportkit.data.table import People
from reportkit.errors import InputError
from reportkit.likelihoods.likelihood import CaseMix, Rows
from reportkit.likelihoods.scale import Scale
from reportkit.parameters import Parameters
from reportkit.stats.case_mix import (
    Slopes,
    StandardRate,
    cluster_correlation,
    deflated,
    design_effects,
    fill_gaps,
    informative,
    marginal_log_odds,
    within_slopes,
)
from reportkit.stats.families import BINOMIAL, Observations, expit
from reportkit.stats.funnel import pooled_level
from reportkit.stats.own import count_range, level_expecting, shifted, unit_means
from reportkit.stats.tally import CELLS_IN_CACHE, runs

_AS_GIVEN = Slopes(np.ones(1), np.zeros((1, 1)))  # of the log odds of a publisher's risks


def design_effect_of(people: People, totals: Observations) -> tuple[np.ndarray, float]:
    """Each unit's design effect, and the correlation within clusters from which it comes."""
    assert people.cluster is not None
    shown = _shown(people, totals).fully_known
    unit = pd.factorize(shown.unit, sort=True)[0]
    assert shown.cluster is not None
    rows, correlation = Observations(BINOMIAL, shown.events, shown.trials), 1.0
    if len(rows):
        if shown.terms:
            rows = shifted(rows, shown.design @ within_slopes(rows, unit, shown.design).values)
        correlation = cluster_correlation(rows, unit, shown.cluster, shown.trials)
    listed, unit = np.unique(people.unit, return_inverse=True)
    effects = np.ones(len(totals))
    effects[listed] = design_effects(people.trials, unit, people.cluster, correlation)
    return effects, correlation


def adjust(
    people: People,
    totals: Observations,
    rounded: np.ndarray,
    design_effect: np.ndarray,
    settings: Parameters,
) -> tuple[CaseMix, Rows, Scale]:
    """Return the coefficients; the rows, with case mix as their offsets; and the scale that leads
    from a level to its rate among everyone.

    Only people with no gap, in units whose totals are shown, inform the coefficients. A unit whose
    total is withheld or `rounded` becomes one row: that total, at its people's mean risk.
    """
    known, average = _shown(people, totals).fully_known, pooled_level(totals)
    calibrated = settings.method == "calibrated"
    slopes = _AS_GIVEN if settings.risk else _fitted_slopes(known, design_effect, calibrated)
    reportable = _reportable(known, settings.small_count_rule)
    del known
    design, gap_variance = fill_gaps(people.design, people.trials, slopes.values)
    people, offset = replace(people, design=design), design @ slopes.values
    offset -= (middle := np.average(offset, weights=people.trials))
    level = StandardRate(offset, people.trials).level(logit(average))
    gaps = gap_variance > 0
    offset[gaps] = marginal_log_odds(level + offset[gaps], gap_variance[gaps]) - level
    risk = expit(level + offset)
    # About this centre, an error in the coefficients leaves the average rate where it is.
    weight = people.trials * (risk * (1 - risk) if calibrated else 1)
    centre = weight @ people.design / weight.sum()
    offset -= centre @ slopes.values - middle
    standard, pooled = StandardRate(offset, people.trials), totals.censored | rounded
    hidden, apart = np.flatnonzero(pooled), ~pooled[people.unit]
    level = standard.level(logit(average))
    held, mix = np.full(len(totals), logit(average) - level), np.tile(centre, (len(totals), 1))
    if not apart.all():  # a unit too small to have any people here keeps the average case mix
        units, *found = _at_mean_risk(people.take(~apart), offset[~apart], totals, level)
        held[units], mix[units] = found
    rows = Observations(BINOMIAL, people.events, people.trials)
    rows = deflated(rows, design_effect[people.unit]).take(apart)
    # A piece at a time, since the design is most of the memory.
    moves, kept = np.empty((len(rows) + len(hidden), len(centre))), np.flatnonzero(apart)
    for part in runs(len(kept), len(centre), CELLS_IN_CACHE):
        np.matmul(people.design.take(kept[part], axis=0) - centre, slopes.root, out=moves[part])
    moves[len(kept) :] = (mix[hidden] - centre) @ slopes.root
    ranges = deflated(totals.take(hidden), design_effect[hidden])
    observations = Observations(
        BINOMIAL,
        np.append(rows.y, ranges.y),
        np.append(rows.size, ranges.size),
        np.append(offset[apart], held[hidden]),
        np.append(rows.y, count_range(ranges)[1]) if hidden.size else None,
    )
    scale = Scale(
        "log-odds",
        forward=lambda rate: standard.level(logit(rate)),
        back=lambda level: expit(standard.log_odds(level)),
    )
    adjusted = Rows(observations, np.append(people.unit[apart], hidden), moves)
    return CaseMix(people.terms, slopes, reportable), adjusted, scale


def _fitted_slopes(known: People, design_effect: np.ndarray, conditional: bool) -> Slopes:
    counts = Observations(BINOMIAL, known.events, known.trials)
    unit = pd.factorize(known.unit, sort=True)[0]
    if not (len(counts) and informative(counts, unit).any()):
        raise InputError(
            "Case mix cannot be estimated: that takes a unit in which some people with a full "
            "record have the event and some do not, and whose counts are not withheld. Leave out "
            "adjust, pool more periods, or lower suppress_below if the report is not to be "
            "published."
        )
    counts = deflated(counts, design_effect[known.unit])
    return within_slopes(counts, unit, known.design, conditional)


def _shown(people: People, totals: Observations) -> People:
    """Return the people of units whose totals are shown."""
    return people.take(~totals.censored[people.unit])


def _at_mean_risk(
    people: People, offset: np.ndarray, totals: Observations, level: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return these people's units; the one offset that gives each its mean risk; and its case mix.

    Both are taken at the average `level`, or as near to it as the unit's range allows.
    """
    units, unit = np.unique(people.unit, return_inverse=True)
    rows, ranges = Observations(BINOMIAL, 0 * unit, people.trials, offset), totals.take(units)
    expected = np.bincount(unit, rows.size * expit(level + offset))
    count = np.clip(expected, *count_range(ranges)).clip(0.5, ranges.size - 0.5)
    own = level_expecting(rows, unit, count)[0]
    mix = unit_means(people.design, rows.derivatives(own[unit]).information, unit)
    return units, logit(count / ranges.size) - own, mix


def _reportable(people: People, below: int) -> np.ndarray:
    """Return whether each term has over two values, or two whose people have no small count."""
    counts = np.stack([people.events, people.trials - people.events])
    design = people.design
    low, high = design.min(axis=0, initial=np.inf), design.max(axis=0, initial=-np.inf)
    ends = np.zeros((2, 2, len(low)))
    for rows in runs(len(design), len(low), CELLS_IN_CACHE):
        ends += [counts[:, rows] @ (design[rows] == end).astype(float) for end in (low, high)]
    sizes = np.concatenate([*ends, ends.sum(axis=1)])
    has_more = ends.sum(axis=(0, 1)) < counts.sum()
    return has_more | ((high > low) & ~((sizes > 0) & (sizes < below)).any(axis=0))
