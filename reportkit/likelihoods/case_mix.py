"""People's rows become a model's rows: case mix, clusters, and units whose totals are withheld."""

from functools import partial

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
from reportkit.stats.families import BINOMIAL, Array, Observations, expit
from reportkit.stats.funnel import pooled_level
from reportkit.stats.own import FactoredDesign, count_range, level_expecting, offset_of, shifted
from reportkit.stats.tally import CELLS_IN_CACHE, runs

_AS_GIVEN = Slopes(np.ones(1), np.zeros((1, 1)))  # of the log odds of a publisher's risks


def design_effect_of(people: People, totals: Observations) -> tuple[np.ndarray, float]:
    """Each unit's design effect, and the correlation within clusters from which it comes."""
    assert people.cluster is not None
    known = _known(people, totals)
    unit, trials = pd.factorize(people.unit[known], sort=True)[0], people.trials[known]
    rows, correlation = Observations(BINOMIAL, people.events[known], trials), 1.0
    if len(rows):
        if people.terms:
            slopes = within_slopes(rows, unit, people.design, rows=known)
            rows = shifted(rows, (people.design @ slopes.values)[known])
        correlation = cluster_correlation(rows, unit, people.cluster[known], trials)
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
    near: CaseMix | None = None,
) -> tuple[CaseMix, Rows, Scale]:
    """Return the coefficients; the rows, with case mix as their offsets; and the scale that leads
    from a level to its rate among everyone.

    Only people with no gap, in units whose totals are shown, inform the coefficients. A unit whose
    total is withheld or `rounded` becomes one row: that total, at its people's mean risk.
    `near` only speeds the search.
    """
    from scipy.sparse import csr_array  # slow to load, and only case mix needs it

    known, average = _known(people, totals), pooled_level(totals)
    calibrated, slopes = settings.method == "calibrated", _AS_GIVEN
    if not settings.risk:
        slopes = _fitted_slopes(people, known, design_effect, calibrated, near)
    reportable = partial(_reportable, people, known, settings.small_count_rule)
    design, gap_variance = fill_gaps(people.design, people.trials, slopes.values)
    offset = design @ slopes.values
    offset -= (middle := np.average(offset, weights=people.trials))
    level = StandardRate(offset, people.trials).level(logit(average))
    gaps = gap_variance > 0
    offset[gaps] = marginal_log_odds(level + offset[gaps], gap_variance[gaps]) - level
    risk = expit(level + offset)
    # About this centre, an error in the coefficients leaves the average rate where it is.
    weight = people.trials * (risk * (1 - risk) if calibrated else 1)
    centre = weight @ design / weight.sum()
    offset -= centre @ slopes.values - middle
    standard, pooled = StandardRate(offset, people.trials), totals.censored | rounded
    hidden, apart = np.flatnonzero(pooled), ~pooled[people.unit]
    level = standard.level(logit(average))
    rows = Observations(BINOMIAL, people.events, people.trials)
    held, share = np.full(len(totals), logit(average) - level), np.ones(len(rows))
    if not apart.all():  # a unit too small to have any people here keeps the average case mix
        theirs = shifted(rows.take(~apart), offset[~apart])
        units, *found = _at_mean_risk(theirs, people.unit[~apart], totals, level)
        held[units], share[~apart] = found
    rows = deflated(rows, design_effect[people.unit]).take(apart)
    row = np.where(apart, apart.cumsum(), len(rows) + pooled.cumsum()[people.unit]) - 1
    shares = csr_array((share, (row, np.arange(len(row)))), (len(rows) + len(hidden), len(row)))
    moves = FactoredDesign(shares, design, centre, slopes.root)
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


def _fitted_slopes(
    people: People, known: Array, design_effect: Array, conditional: bool, near: CaseMix | None
) -> Slopes:
    counts = Observations(BINOMIAL, people.events, people.trials).take(known)
    unit = pd.factorize(people.unit[known], sort=True)[0]
    if not (len(counts) and informative(counts, unit).any()):
        raise InputError(
            "Case mix cannot be estimated: that takes a unit in which some people with a full "
            "record have the event and some do not, and whose counts are not withheld. Leave out "
            "adjust, pool more periods, or lower suppress_below if the report is not to be "
            "published."
        )
    counts = deflated(counts, design_effect[people.unit[known]])
    start = near.slopes.values if near else None
    return within_slopes(counts, unit, people.design, conditional, known, start)


def _known(people: People, totals: Observations) -> np.ndarray:
    """Return the positions of the people with no gap, in units whose totals are shown."""
    return np.flatnonzero(~totals.censored[people.unit] & ~people.has_gap)


def _at_mean_risk(
    rows: Observations, unit: Array, totals: Observations, level: Array
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return these rows' units; the one offset that gives each its mean risk; and each row's share
    in its unit's case mix.

    Both are taken at the average `level`, or as near to it as the unit's range allows.
    """
    units, unit = np.unique(unit, return_inverse=True)
    ranges = totals.take(units)
    expected = np.bincount(unit, rows.size * expit(level + offset_of(rows)))
    count = np.clip(expected, *count_range(ranges)).clip(0.5, ranges.size - 0.5)
    own = level_expecting(rows, unit, count)[0]
    weight = rows.derivatives(own[unit]).information
    return units, logit(count / ranges.size) - own, weight / np.bincount(unit, weight)[unit]


def _reportable(people: People, known: Array, below: int) -> np.ndarray:
    """Return whether each term has over two values, or two whose people have no small count."""
    design, is_known = people.design, np.bincount(known, minlength=len(people.unit)) > 0
    counts = np.stack([people.events, people.trials - people.events]) * is_known
    low = design.min(axis=0, initial=np.inf, where=is_known[:, None])
    high = design.max(axis=0, initial=-np.inf, where=is_known[:, None])
    ends = np.zeros((2, 2, len(low)))
    for rows in runs(len(design), len(low), CELLS_IN_CACHE):
        ends += [counts[:, rows] @ (design[rows] == end).astype(float) for end in (low, high)]
    sizes = np.concatenate([*ends, ends.sum(axis=1)])
    has_more = ends.sum(axis=(0, 1)) < counts.sum()
    return has_more | ((high > low) & ~((sizes > 0) & (sizes < below)).any(axis=0))
