"""People's scores, as each unit's mean: normal, with a variance learnt from the scores."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from reportkit.data.table import MeasureTable, People, UnitTable
from reportkit.errors import InputError
from reportkit.likelihoods.case_mix import CaseMix
from reportkit.likelihoods.likelihood import Likelihood, Rows
from reportkit.likelihoods.scale import NATURAL
from reportkit.stats.case_mix import Slopes, within_slopes
from reportkit.stats.clusters import cluster_correlation, design_effects
from reportkit.stats.families import Observations
from reportkit.stats.own import effective_counts, unit_means
from reportkit.stats.scores import Spreads, fit_scores, spreads

_ROUNDS = 4  # the spread and the correlation within clusters each need the other


class MeanScores(Likelihood):
    """It holds no person's row. `units` has the mean `estimate`, what case `mix` adds to it, the
    unit's own `sd`, the `spread` that the model takes for that, and the mean's `se`."""

    @property
    def by_formula(self) -> np.ndarray:
        return np.full(len(self), self.adjustment is None)

    @property
    def usual_sd(self) -> float:
        return float(self.units["usual_sd"].iloc[0])

    @cached_property
    def for_tests(self) -> np.ndarray:
        """The variance that each test adds to the model's."""
        units = self.units
        if self.settings.method == "published":
            return np.zeros(len(self))
        excess = np.maximum(units["sd"] ** 2 - units["spread"] ** 2, 0)
        return (excess * self.design_effect / units["trials"]).to_numpy()

    @cached_property
    def per_unit(self) -> Observations:
        """One extreme score moves a small unit's mean. It widens the unit's own spread too, so a
        test takes that where it is the wider."""
        if self.settled:
            return self.settled.per_unit
        data = effective_counts(*self.rows)
        return replace(data, size=data.size + self.for_tests)

    @property
    def inputs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.per_unit.y, self.rows.observations.size, np.zeros(len(self))

    @cached_property
    def figures(self) -> pd.DataFrame:
        units = self.units
        figures = units.filter(["unit", "name", "group", "period"])
        figures["observed"] = units["estimate"]
        if self.adjusted:
            figures["adjusted"] = units["estimate"] - units["mix"]
        return figures.assign(trials=units["trials"])

    @cached_property
    def pooled(self) -> float:
        """Everyone's mean."""
        return float(np.average(self.compared, weights=self.units["trials"]))


def weigh_scores(table: UnitTable, measure: MeasureTable) -> MeanScores:
    people, settings, rows = measure.people, table.settings, measure.rows
    assert people and people.score is not None
    size, mean = rows["trials"].to_numpy(), rows["estimate"].to_numpy()
    inside = people.score - mean[people.unit]
    mixes, slopes = np.empty((len(size), 0)), Slopes(np.empty(0), np.empty((0, 0)))
    crude = _variance(inside, people, table, np.abs(people.score).max())
    if settings.method == "published":
        slopes, residual = fit_scores(people.score, people.trials, people.unit, people.design)
    elif people.terms:
        everyone = Observations("normal", inside, crude / people.trials)
        slopes = within_slopes(everyone, people.unit, people.design, conditional=False)
    if people.terms:
        mixes = unit_means(people.design, people.trials, people.unit)
        inside = inside - people.design @ slopes.values + (mixes @ slopes.values)[people.unit]
        mixes -= size @ mixes / size.sum()
        _variance(inside, people, table, 1e6 * crude**0.5)
    found, effect, correlation = _within_units(inside, people, settings.design_effect or 1.0)
    # The slopes have used up some of the freedom that the scores had.
    unseen = 1 + len(people.terms) / max(size.sum() - len(size) - len(people.terms), 1)
    own, usual, spread = (unseen * variance for variance in found)
    design = None
    if settings.method == "published":
        usual, spread = residual, np.full(len(size), residual)
    elif people.terms:
        noise = np.average(spread * effect, weights=size)
        slopes = replace(slopes, root=slopes.root * np.sqrt(noise / crude))
        design = mixes @ slopes.root
    mix, variance = mixes @ slopes.values, spread * effect / size
    data = Rows(Observations("normal", mean, variance))
    adjustment = None
    if people.terms:
        data = Rows(replace(data.observations, offset=mix), np.arange(len(size)), design)
        adjustment = CaseMix(people.terms, slopes, np.ones(len(people.terms), bool))
    rows = rows.assign(
        mix=mix, sd=own**0.5, usual_sd=usual**0.5, spread=spread**0.5, se=(spread / size) ** 0.5
    )
    public = replace(table, measures=(replace(measure, rows=rows, people=None),))
    return MeanScores(public, data, NATURAL, adjustment, effect, correlation, private=None)


def _variance(residuals: np.ndarray, people: People, table: UnitTable, scale: float) -> float:
    variance = float(np.average(residuals**2, weights=people.trials))
    if variance**0.5 <= 1e-9 * scale:
        raise InputError(
            f"In {table.file_name}, scores do not differ within a unit, beyond what any case mix "
            "explains, so chance cannot be weighed. Set score to each person's own figure, and "
            "leave out of adjust any column that is worked out from it."
        )
    return variance


def _within_units(
    residuals: np.ndarray, people: People, given: float
) -> tuple[Spreads, np.ndarray, float | None]:
    """The spreads, each unit's design effect, and any correlation within clusters."""
    size = np.bincount(people.unit, people.trials)
    squares = np.bincount(people.unit, people.trials * residuals**2)
    effect, correlation = np.ones(len(size)), None
    found = spreads(squares, size, effect)
    if people.cluster is None:
        return found, given * effect, None
    for _ in range(_ROUNDS):
        pooled = squares.sum() / max(np.sum(size - effect), 1)
        rows = Observations("normal", residuals, pooled / people.trials)
        correlation = cluster_correlation(rows, people.unit, people.cluster, people.trials)
        effect = design_effects(people.trials, people.unit, people.cluster, correlation)
    clustered = spreads(squares, size, effect)
    # Where each unit is a single cluster, only the spread inside clusters can be seen.
    return clustered if clustered.usual else found, effect, correlation
