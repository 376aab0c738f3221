"""People's scores, as each unit's mean: normal, with a variance learnt from the scores."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from reportkit.data.table import People, UnitTable
from reportkit.errors import InputError
from reportkit.likelihoods.likelihood import CaseMix, Likelihood, Rows
from reportkit.likelihoods.scale import NATURAL, Scale
from reportkit.stats.case_mix import (
    Slopes,
    cluster_correlation,
    design_effects,
    fill_gaps,
    within_slopes,
)
from reportkit.stats.families import NORMAL, Observations
from reportkit.stats.own import effective_counts, unit_means

PRIOR_PEOPLE = 10  # that the usual variance counts for, beside a unit's own
SKEWED = 0.5  # scores with less skewness than this are modelled as they are
MOST_SKEWED = 3  # any more comes from scores too rare to shape most units' errors
STEEPEST = 3  # the slope at which a log goes on as a straight line, so that every mean has a level

_ROUNDS = 4  # the spread and the correlation within clusters each need the other


class Unskewed(NamedTuple):
    """A shifted log, m + c log(1 + (x - m)/c), on which the error of a mean is symmetric.

    To first order that takes c to be three SDs over the skewness, for any number of people.
    """

    middle: float
    reach: float

    def slope(self, x: np.ndarray) -> np.ndarray:
        return 1 / np.maximum(1 + (x - self.middle) / self.reach, 1 / STEEPEST)

    def forward(self, x: np.ndarray) -> np.ndarray:
        slope = self.slope(x)
        beyond = x - self.middle - self.reach * (1 / slope - 1)
        return self.middle - self.reach * np.log(slope) + STEEPEST * beyond

    def back(self, level: np.ndarray) -> np.ndarray:
        steps = (level - self.middle) / self.reach
        curved = np.clip(steps, -np.log(STEEPEST), 50)
        return self.middle + self.reach * (np.expm1(curved) + (steps - curved) / STEEPEST)


class ScoreSpread(NamedTuple):
    """How people's scores lie about their units' means."""

    sd: float
    skewness: float
    relative_se: float  # the standard error of their variance, as a share of it

    @classmethod
    def of(cls, residuals: np.ndarray, people: np.ndarray) -> "ScoreSpread":
        sd = float(np.sqrt(np.average(residuals**2, weights=people)))
        third, fourth = (np.average((residuals / sd) ** n, weights=people) for n in (3, 4))
        return cls(sd, float(third), float(np.sqrt(max(fourth - 1, 0) / people.sum())))

    @property
    def prior_people(self) -> float:
        """Skewed scores say less of their own spread, since most samples miss the long tail."""
        return PRIOR_PEOPLE * (1 + self.skewness**2)

    def curve(self, middle: float) -> Unskewed | None:
        if abs(self.skewness) < SKEWED:
            return None
        return Unskewed(middle, 3 * self.sd / max(-MOST_SKEWED, min(self.skewness, MOST_SKEWED)))

    def blended(self, own: np.ndarray, freedom: np.ndarray) -> tuple[np.ndarray, float]:
        """Each unit's variance drawn towards the usual one; and that, which is taken one standard
        error high, because too low a guess does more harm."""
        trust = freedom / (freedom + self.prior_people)
        usual = (1 + self.relative_se) * float(freedom @ own / freedom.sum())
        return trust * own + (1 - trust) * usual, usual


def fit_scores(
    score: np.ndarray, people: np.ndarray, unit: np.ndarray, design: np.ndarray
) -> tuple[Slopes, float]:
    """The slopes and the one residual variance of a random-intercept model, by maximum likelihood.

    Given the share of the variance that lies between units, the rest is least squares on sums
    within and between units. So the people are passed over once.
    """
    from scipy.optimize import minimize_scalar

    columns, size = np.column_stack([design, score]), np.bincount(unit, people)
    columns -= people @ columns / size.sum()
    scale = np.sqrt(people @ columns**2 / size.sum())
    columns /= np.where(scale > 0, scale, 1)
    means = unit_means(columns, people, unit)
    columns -= means[unit]
    within = columns.T @ (people[:, None] * columns)

    def fit(share: float) -> tuple[float, np.ndarray, np.ndarray, float]:
        inflation = 1 + size * share / (1 - share)
        weight = size / inflation
        between = means - weight @ means / weight.sum()
        sums = within + between.T @ (weight[:, None] * between)
        # The small ridge settles columns that repeat each other.
        inverse = np.linalg.inv(sums[:-1, :-1] + 1e-9 * np.diag(np.diag(sums)[:-1] + 1))
        slopes = inverse @ sums[:-1, -1]
        residual = max(sums[-1, -1] - slopes @ sums[:-1, -1], 1e-12) / size.sum()
        return size.sum() * np.log(residual) + np.log(inflation).sum(), slopes, inverse, residual

    best = minimize_scalar(lambda s: fit(s)[0], bounds=(0, 1 - 1e-9), options={"xatol": 1e-10})
    _, slopes, inverse, residual = fit(best.x)
    back = scale[-1] / np.where(scale > 0, scale, 1)[:-1]
    root = back[:, None] * np.linalg.cholesky(residual * (inverse + inverse.T) / 2)
    return Slopes(back * slopes, root), float(residual * scale[-1] ** 2)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MeanScores(Likelihood):
    """`units` has the mean `estimate`, what case `mix` adds to it, and
    the unit's own `sd`, with its degrees of `freedom` and the scale's `slope` there."""

    scatter: ScoreSpread
    usual_variance: float  # of one score, on the model's scale
    curve: Unskewed | None
    mix_variance: float  # of what case mix adds to one score, within units

    @property
    def summaries(self) -> tuple[np.ndarray, ...]:
        """Each unit's mean less its case mix, its SD, its effective number of people, and the
        degrees of freedom of that SD."""
        units = self.units
        columns = self.compared, units["sd"], units["trials"] / self.design_effect, units["freedom"]
        return tuple(column.to_numpy() for column in columns)

    @cached_property
    def per_unit(self) -> Observations:
        """A unit whose scores truly vary more than usual would be flagged too often. So a test
        takes its own variance, where that is the larger."""
        if self.settled:
            return self.settled.per_unit
        data, units = effective_counts(*self.rows), self.units
        if self.settings.method == "published":
            return data
        own = (units["sd"] * units["slope"]) ** 2 * self.design_effect / units["trials"]
        return replace(data, size=data.size + np.maximum(own - self.rows.observations.size, 0))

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


def weigh_scores(table: UnitTable) -> MeanScores:
    measure = table.measures[0]
    people, settings, rows = measure.people, table.settings, measure.rows
    assert people and people.score is not None
    size, mean = rows["trials"].to_numpy(), rows["estimate"].to_numpy()
    inside = people.score - mean[people.unit]
    mixes, slopes = np.empty((len(size), 0)), Slopes(np.empty(0), np.empty((0, 0)))
    crude = _variance(inside, people, table, np.abs(people.score).max())
    known = people.take(~people.has_gap)
    assert known.score is not None
    if not len(known.unit):
        raise InputError("Case mix cannot be estimated: nobody has a value in all of adjust.")
    unit = pd.factorize(known.unit, sort=True)[0]
    if settings.method == "published":
        slopes, residual = fit_scores(known.score, known.trials, unit, known.design)
    elif people.terms:
        everyone = Observations(NORMAL, known.score - mean[known.unit], crude / known.trials)
        slopes = within_slopes(everyone, unit, known.design, conditional=False)
    mix_variance = 0.0
    if people.terms:
        people = replace(people, design=fill_gaps(people.design, people.trials, slopes.values)[0])
        mixes = unit_means(people.design, people.trials, people.unit)
        explained = people.design @ slopes.values - (mixes @ slopes.values)[people.unit]
        inside, mix_variance = inside - explained, people.trials @ explained**2 / np.sum(size - 1)
        mixes -= size @ mixes / size.sum()
        _variance(inside, people, table, 1e6 * crude**0.5)
    own, freedom, effect, correlation = _within_units(inside, people)
    effect, mix = effect * (settings.design_effect or 1), mixes @ slopes.values
    scatter = ScoreSpread.of(inside, people.trials)
    level, slope, scale, curve, design = mean - mix, np.ones(len(size)), NATURAL, None, None
    if settings.method == "published":
        spread, usual = np.full(len(size), residual), residual
    else:
        if curve := scatter.curve(float(size @ mean / size.sum())):
            level, slope = curve.forward(level), curve.slope(level)
            scale = Scale("shifted log", curve.forward, curve.back)
        spread, usual = scatter.blended(own * slope**2, freedom)
        noise = np.average(own * effect, weights=size)
        slopes = replace(slopes, root=slopes.root * np.sqrt(noise / crude))
        design = slope[:, None] * mixes @ slopes.root
    variance = spread * effect / size
    if curve:  # the log of a mean falls short of the log of its true value
        level = level + variance / (2 * curve.reach)
    data, adjustment = Rows(Observations(NORMAL, level, variance)), None
    if people.terms:
        data = Rows(Observations(NORMAL, level + mix, variance, mix), np.arange(len(size)), design)
        adjustment = CaseMix(people.terms, slopes, partial(np.ones, len(people.terms), bool))
    rows = rows.assign(mix=mix, sd=own**0.5, freedom=freedom, slope=slope)
    public = replace(table, measures=(replace(measure, rows=rows, people=None),))
    usual_fields = public, data, scale, adjustment, effect, correlation, table
    return MeanScores(
        *usual_fields, scatter=scatter, usual_variance=usual, curve=curve, mix_variance=mix_variance
    )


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
    residuals: np.ndarray, people: People
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float | None]:
    """Each unit's variance, its degrees of freedom and design effect; and the correlation within
    any clusters."""
    size = np.bincount(people.unit, people.trials)
    # The slopes have been fitted to these very scores.
    fitted = len(people.terms) / max(size.sum() - len(size) - len(people.terms), 1)
    squares = np.bincount(people.unit, people.trials * residuals**2) * (1 + fitted)
    effect, correlation = np.ones(len(size)), None
    for _ in range(_ROUNDS if people.cluster is not None else 0):
        assert people.cluster is not None
        pooled = squares.sum() / max(np.sum(size - effect), 1)
        rows = Observations(NORMAL, residuals, pooled / people.trials)
        correlation = cluster_correlation(rows, people.unit, people.cluster, people.trials)
        effect = design_effects(people.trials, people.unit, people.cluster, correlation)
    # Where each unit is a single cluster, only the spread inside clusters can be seen.
    lost = effect if (size - effect > 1e-6).any() else np.ones(len(size))
    own = np.divide(squares, size - lost, out=np.zeros(len(size)), where=size - lost > 1e-6)
    return own, np.maximum(size / lost - 1, 0), effect, correlation
