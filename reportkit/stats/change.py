"""Each unit's true change between two periods, and the change in its true rank.

Shrinking each period on its own forgets that a unit is much the same from one to the next. So a
unit's two figures are recast as a level and a change, which the data inform separately, and each
gets the calibrated posterior. Everything is on the link scale unless it says otherwise.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit, logsumexp, ndtr

from reportkit.stats.families import Observations
from reportkit.stats.mixed import fit_mixed
from reportkit.stats.own import OwnEstimates, count_range, offset_of, own_estimates, shifted
from reportkit.stats.posterior import (
    CalibratedPosterior,
    calibrated_posterior,
    independent_posterior,
)
from reportkit.stats.ranks import ascending_order, identical_units
from reportkit.stats.threads import one_thread

Back = Callable[[np.ndarray], np.ndarray]  # from the link scale to the measure's own
Draws = Iterator[tuple[np.ndarray, np.ndarray]]  # (draws, units) earlier levels, and changes

# Quantiles need every draw at once, so a long table gets fewer.
MOST_CELLS, FEWEST_DRAWS = 12_000_000, 200
_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(5)


@dataclass(frozen=True, eq=False)
class Pair:
    """The same units in two periods, one row each."""

    earlier: Observations
    later: Observations

    def __len__(self) -> int:
        return len(self.earlier)

    def take(self, units: np.ndarray | slice) -> "Pair":
        return Pair(self.earlier.take(units), self.later.take(units))

    @cached_property
    def stacked(self) -> Observations:
        """The earlier rows, then the later ones."""
        sides = ((o.y, o.size, offset_of(o), count_range(o)[1]) for o in (self.earlier, self.later))
        return Observations(self.earlier.family, *np.hstack(list(map(np.array, sides))))

    @cached_property
    def own_change(self) -> OwnEstimates:
        """The difference of the two own estimates. Their variances add."""
        earlier, later = own_estimates(self.earlier), own_estimates(self.later)
        return OwnEstimates(later.mean - earlier.mean, earlier.variance + later.variance)

    @cached_property
    def twins(self) -> np.ndarray:
        """For each unit, the first with the same data."""
        rows = self.stacked
        columns = np.reshape([rows.y, rows.size, offset_of(rows), count_range(rows)[1]], (8, -1))
        labels = identical_units(*columns)
        return np.unique(labels, return_index=True)[1][labels]


@dataclass(frozen=True, eq=False)
class Split:
    """Recasts two levels as one level and a change.

    The level is the earlier one that, moved by the common `trend`, gives the unit's expected total
    over both periods. The total then speaks only of the level, and how it divides between the
    periods only of the change.
    """

    pair: Pair
    trend: float
    kept: np.ndarray  # (2, units): the share of its information that a hidden count still has
    noise: np.ndarray  # the variance of each own change, at the unit's fitted level

    def take(self, units: np.ndarray | slice) -> "Split":
        return Split(self.pair.take(units), self.trend, self.kept[:, units], self.noise[units])

    def earlier_level(self, level: np.ndarray, change: np.ndarray) -> np.ndarray:
        """The earlier true level that goes with this change, for the same expected total."""
        earlier, later = self.pair.earlier, self.pair.later
        if earlier.family == "normal":
            return level - (change - self.trend) * earlier.size / (earlier.size + later.size)
        first, second = self.kept * [earlier.size, later.size]
        offset, gap = offset_of(earlier), offset_of(later) - offset_of(earlier)
        ratio = np.exp(np.clip(change + gap, -100, 100))
        if earlier.family == "poisson":
            total = first + second * np.exp(self.trend + gap)
            return level + np.log(total / (first + second * ratio))
        before, after = level + offset, level + offset + self.trend + gap
        events, others = (first * expit(s * before) + second * expit(s * after) for s in (1, -1))
        # The earlier odds solve a quadratic. Each branch avoids a difference of near equals.
        linear = first - events + ratio * (second - events)
        root = np.sqrt(linear**2 + 4 * ratio * events * others) + np.abs(linear)
        return np.log(np.where(linear > 0, 2 * events / root, root / (2 * ratio * others))) - offset

    def log_likelihood(self, level: np.ndarray, change: np.ndarray) -> np.ndarray:
        start = self.earlier_level(level, change)
        earlier, later = self.pair.earlier, self.pair.later
        return earlier.log_likelihood(start) + later.log_likelihood(start + change)


@dataclass(frozen=True, eq=False, kw_only=True)
class _CountChanges(Observations):
    """Own changes and their variances, but with the counts' exact likelihood."""

    split: Split
    levels: np.ndarray  # (nodes, units): points that stand for each level's posterior

    def take(self, rows: np.ndarray | slice) -> "_CountChanges":
        split, levels = self.split.take(rows), self.levels[:, rows]
        return _CountChanges("normal", self.y[rows], self.size[rows], split=split, levels=levels)

    def log_likelihood(self, eta: np.ndarray | float) -> np.ndarray:
        """Against that of following the trend, and averaged over the level."""
        split, change, trend = self.split, np.asarray(eta), np.array(self.split.trend)
        ratios = [
            np.log(weight) + split.log_likelihood(at, change) - split.log_likelihood(at, trend)
            for at, weight in zip(self.levels, _NODE_WEIGHTS, strict=True)
        ]
        return logsumexp(ratios, axis=0)


@dataclass(frozen=True, eq=False)
class ChangeModel:
    split: Split
    levels: CalibratedPosterior
    changes: CalibratedPosterior
    shared_sd: float  # of an error in every change alike, as case-mix coefficients make

    @cached_property
    def borrowed(self) -> np.ndarray:
        """Roughly the weight that each unit's change gives to the others' data."""
        return self.split.noise / (self.split.noise + self.changes.prior.sd**2)

    @cached_property
    def covariance_with_average(self) -> np.ndarray:
        """Of each true change with the average of them all, by normal theory."""
        spread, units = self.changes.prior.sd**2, len(self.borrowed)
        trend_variance = 1 / np.sum(1 / (self.split.noise + spread))
        through_trend = self.borrowed.mean() * trend_variance + spread / units
        return self.borrowed * through_trend + self.shared_sd**2

    @cached_property
    def average_variances(self) -> tuple[float, float]:
        """Of the average change: from the data's noise, and from units' own changes alone."""
        units = len(self.borrowed)
        return float(self.covariance_with_average.mean()), self.changes.prior.sd**2 / units

    @cached_property
    def p_no_trend(self) -> float:
        """The chance that true changes are centred on zero.

        Without it, luck in the overall figure would often make every unit look likely to have
        improved. The rival is a trend about as large as one unit's error (Kass and Wasserman's
        unit-information prior), and the two start level.
        """
        average, variance = self.changes.mean.mean(), sum(self.average_variances)
        wider = len(self.borrowed) + 1
        return float(expit((np.log(wider) - average**2 / variance * (1 - 1 / wider)) / 2))

    def draws(self, count: int, seed: int) -> Draws:
        """Where a draw has no trend, its average change is shrunk, and the rest follow it."""
        rng, (noise, real) = np.random.default_rng([seed, 1]), self.average_variances
        errors = rng.normal(0, self.shared_sd, (count, 1))
        no_trend = rng.permutation(np.arange(count) + 0.5)[:, None] < count * self.p_no_trend
        lost = noise / (noise + real)
        fresh = rng.normal(0, np.sqrt(lost * (1 - lost) * noise), (count, 1))
        levels, done = np.concatenate(list(self.levels.draws(count, seed))), 0
        for changes in self.changes.draws(count, seed + 1):
            block = slice(done, done := done + len(changes))
            changes += errors[block]
            shift = no_trend[block] * (fresh[block] - lost * changes.mean(axis=1, keepdims=True))
            changes += shift * self.covariance_with_average / noise
            yield self.split.earlier_level(levels[block], changes), changes


@one_thread()
def fit_levels(pair: Pair) -> tuple[Split, CalibratedPosterior]:
    """Each unit's level, were every unit to follow one common trend."""
    rows, unit = pair.stacked, np.tile(np.arange(len(pair)), 2)
    is_later = np.repeat([0.0, 1.0], len(pair))
    fit = fit_mixed(rows, unit, is_later[:, None])
    trend = float(fit.coefficients[1])
    rows = shifted(rows, trend * is_later)
    levels = calibrated_posterior(rows, fit, unit)
    left, whole = (
        known.derivatives(levels.mean[unit]).information
        for known in (rows, replace(rows, y_max=None))
    )
    whole = np.maximum(whole, 1e-100).reshape(2, -1)
    kept = np.clip(left.reshape(2, -1) / whole, 1e-6, 1)
    return Split(pair, trend, kept, np.sum(1 / (kept * whole), axis=0)), levels


@one_thread()
def fit_change(split: Split, levels: CalibratedPosterior, shared_sd: float = 0) -> ChangeModel:
    """True changes vary about the trend, with a spread and a shape that are integrated over."""
    own = split.pair.own_change
    rough = exact = Observations("normal", own.mean, own.variance)
    if split.pair.earlier.family != "normal":
        nodes = levels.quantiles(ndtr(_NODES))
        exact = _CountChanges("normal", own.mean, own.variance, split=split, levels=nodes)
    return ChangeModel(split, levels, calibrated_posterior(exact, fit_mixed(rough)), shared_sd)


def separate_draws(own: OwnEstimates, count: int, seed: int) -> Draws:
    """Each unit and period on its own, with no shrinkage (Marshall and Spiegelhalter).

    `own` holds the earlier estimates, then the later ones.
    """
    for both in independent_posterior(own).draws(count, seed):
        earlier, later = np.hsplit(both, 2)
        yield earlier, later - earlier


def draws_allowed(wanted: int, units: int) -> int:
    return min(wanted, max(FEWEST_DRAWS, MOST_CELLS // units))


@dataclass(frozen=True, eq=False)
class ChangeSummary:
    """Intervals have the rows low, median and high, and a column for each unit."""

    change: np.ndarray  # on the measure's own scale
    places_gained: np.ndarray  # in the true table of these units
    p_improved: np.ndarray
    p_beat_trend: np.ndarray  # that its change was better than the median unit's
    trend: np.ndarray  # (3,) the median unit's change, on the measure's own scale
    draws: int


def summarise_change(
    draws: Draws, count: int, twins: np.ndarray, back: Back, higher_is_better: bool, level: float
) -> ChangeSummary:
    """`twins` gives each unit the position of the first with the same data."""
    sign, units, done = 1 if higher_is_better else -1, len(twins), 0
    differences, gains = np.empty((units, count), np.float32), np.empty((units, count), np.int32)
    improved, ahead, trends = np.zeros(units), np.zeros(units), np.empty(count)
    for earlier, changes in draws:
        block, later = slice(done, done := done + len(changes)), earlier + changes
        differences[:, block] = (back(later) - back(earlier)).T
        gains[:, block] = sign * (_places_up(later) - _places_up(earlier)).T
        start, typical = np.median(earlier, axis=1), np.median(changes, axis=1)
        trends[block] = back(start + typical) - back(start)
        improved += (sign * changes > 0).sum(axis=0)
        ahead += (1 + sign * np.sign(changes - typical[:, None])).sum(axis=0) / 2
    return ChangeSummary(
        change=_middle(differences, level).astype(float)[:, twins],
        places_gained=_middle(gains, level)[:, twins],
        p_improved=improved[twins] / count,
        p_beat_trend=ahead[twins] / count,
        trend=_middle(trends[None], level)[:, 0],
        draws=count,
    )


def _places_up(levels: np.ndarray) -> np.ndarray:
    """Each unit's place in each draw, counting from the lowest level."""
    result = np.empty(levels.shape, np.int32)
    np.put_along_axis(result, ascending_order(levels), np.arange(levels.shape[1]), axis=1)
    return result


def _middle(values: np.ndarray, level: float) -> np.ndarray:
    """The ends of each row's interval, rounded outwards, about its median. Rows are sorted."""
    values.sort(axis=1)
    count = values.shape[1]
    cut = int(count * (1 - level) / 2 + 1e-6)
    median = values[:, [(count - 1) // 2, count // 2]].mean(axis=1).astype(values.dtype)
    return np.array([values[:, cut], median, values[:, -1 - cut]])
