"""Each unit's true change between two periods, and the change in its true rank.

    later[i] = earlier[i] + change[i],  change[i] ~ a mixture, in `change_population`

Shrinking each period on its own forgets that a unit is much the same from one to the next. So the
total of a unit's two figures informs its level, and their split its change, by the conditional
likelihood. Everything is on the link scale unless it says otherwise.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from math import ceil

import numpy as np
from scipy.special import logsumexp, ndtr, ndtri

from reportkit.stats.change_population import ChangeEvidence, ChangePopulation, learn_changes
from reportkit.stats.change_summary import Draws
from reportkit.stats.families import NORMAL, POISSON, Observations, expit
from reportkit.stats.mixed import fit_mixed
from reportkit.stats.own import (
    OwnEstimates,
    columns_of,
    count_range,
    offset_of,
    own_estimates,
    shifted,
)
from reportkit.stats.posterior.calibrated import (
    CalibratedPosterior,
    calibrated_posterior,
    inverse_cdf,
    rough_scales,
)
from reportkit.stats.posterior.grid import tabulate
from reportkit.stats.posterior.population import SD_PRIOR_SCALE
from reportkit.stats.posterior.summary import NormalPosterior
from reportkit.stats.ranks import first_twins, identical_units
from reportkit.stats.tally import shuffled
from reportkit.stats.threads import one_thread
from reportkit.stats.trend import Curve

# Time goes with units times draws, so a long table gets fewer draws.
MOST_CELLS, FEWEST_DRAWS = 12_000_000, 200
FEWEST_WORLDS, USUAL_WORLDS, MOST_WORLDS = 10, 20, 40
FEWEST_IN_WORLD = 100
LEVEL_DRAWS = 400  # for each unit's chance of being in each third of the table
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
        both = np.hstack([columns_of(self.earlier), columns_of(self.later)])
        return Observations(self.earlier.family, *both)

    @cached_property
    def own_change(self) -> OwnEstimates:
        """The difference of the two own estimates. Their variances add."""
        return own_estimates(self.later).less(own_estimates(self.earlier))

    def own_z(self, change: float = 0) -> np.ndarray:
        """The signed root of each unit's likelihood ratio against this true change.

        A range counts by the end that fits it best, so z is 0 if the two could agree.
        """
        rows = shifted(self.stacked, np.repeat([0, change], len(self)))
        (least, most), is_later = count_range(rows), np.arange(len(rows)) >= len(self)
        rise = _signed_root(replace(rows, y=np.where(is_later, least, most), y_max=None))
        fall = _signed_root(replace(rows, y=np.where(is_later, most, least), y_max=None))
        return np.maximum(rise, 0) + np.minimum(fall, 0)

    @cached_property
    def size_class(self) -> np.ndarray:
        """0 for a unit that is clearly smaller than the median one, 2 for larger, or else 1."""
        power = 1 if not self.earlier.family.is_count else -1  # there, `size` is a variance
        size = 1 / (self.earlier.size**power + self.later.size**power)
        return np.digitize(size / np.median(size), [3 / 4, 4 / 3])

    @cached_property
    def twins(self) -> np.ndarray:
        """For each unit, the first with the same data."""
        return first_twins(identical_units(*columns_of(self.earlier), *columns_of(self.later)))


def _signed_root(stacked: Observations) -> np.ndarray:
    unit = np.tile(np.arange(len(stacked) // 2), 2)
    apart, together = own_estimates(stacked).mean, own_estimates(stacked, unit).mean[unit]
    gain = np.bincount(unit, stacked.log_likelihood(apart) - stacked.log_likelihood(together))
    earlier, later = np.split(apart, 2)
    return np.sign(later - earlier) * np.sqrt(2 * np.maximum(gain, 0))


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

    def take(self, units: np.ndarray | slice) -> "Split":
        return Split(self.pair.take(units), self.trend, self.kept[:, units])

    def earlier_level(self, level: np.ndarray, change: np.ndarray) -> np.ndarray:
        """The earlier true level that goes with this change, for the same expected total."""
        earlier, later = self.pair.earlier, self.pair.later
        if not earlier.family.is_count:
            return level - (change - self.trend) * earlier.size / (earlier.size + later.size)
        first, second = self.kept * [earlier.size, later.size]
        offset, gap = offset_of(earlier), offset_of(later) - offset_of(earlier)
        ratio = np.exp(np.clip(change + gap, -100, 100))
        if earlier.family is POISSON:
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
        return _CountChanges(NORMAL, self.y[rows], self.size[rows], split=split, levels=levels)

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
    evidence: ChangeEvidence
    population: ChangePopulation
    shared_sd: float  # of an error in every change alike, as case-mix coefficients make

    def worlds(self, count: int, each: int, seed: int) -> Iterator[Draws]:
        """`each` pairs of tables under each of `count` equally plausible distributions."""
        rng, shares = np.random.default_rng([seed, 1]), (np.arange(each) + 0.5) / each
        tables = chain.from_iterable(self.levels.draws(count * each, seed))
        for shape in map(self.population.shapes.take, self.population.spaced(count)[:, None]):
            changes, thirds = self._draw_changes(self.evidence.masses(shape)[0], shares, rng)
            changes += self.shared_sd * rng.permutation(ndtri(shares))
            levels = self._within_thirds(np.column_stack([*islice(tables, each)]), thirds, rng)
            yield self._earlier_and_changes(levels.T, changes.T)

    def _earlier_and_changes(self, levels: np.ndarray, changes: np.ndarray) -> Draws:
        """It is lazy, so the thread that counts these draws shares the work of making them."""
        yield self.split.earlier_level(levels, changes), changes

    def _draw_changes(
        self, masses: np.ndarray, shares: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """(units, draws) changes, and the third of the table that each implies for the level."""
        grid, chances = self.evidence.grid, self.evidence.level_chances
        units = np.arange(len(chances))[:, None]
        joint = masses[:, self.evidence.size_class] * chances.T[..., None]
        mass = joint.sum(axis=0)[units, grid.cell_bin] * grid.cell_likelihood
        cuts = np.broadcast_to(np.arange(mass.shape[1] + 1.0), grid.cell_edges.shape)
        place = shuffled(rng, inverse_cdf(cuts, mass, np.tile(shares, (len(units), 1))))
        cell = np.minimum(place.astype(int), mass.shape[1] - 1)
        left, right = grid.cell_edges[units, cell], grid.cell_edges[units, cell + 1]
        low, middle, high = joint[:, units, grid.cell_bin[units, cell]]
        pick = rng.random(cell.shape) * (low + middle + high)
        return left + (place - cell) * (right - left), 0 + (pick > low) + (pick > low + middle)

    def _within_thirds(
        self, levels: np.ndarray, thirds: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Pick from each unit's (units, draws) levels, in the part that goes with each third."""
        chances, draws = self.evidence.level_chances, levels.shape[1]
        units = np.arange(len(chances))[:, None]
        share = chances.cumsum(axis=1)[units, thirds]
        share -= rng.random(thirds.shape) * chances[units, thirds]
        return np.sort(levels, axis=1)[units, np.clip((share * draws).astype(int), 0, draws - 1)]


@one_thread()
def fit_levels(pair: Pair, curve: Curve | None = None) -> tuple[Split, CalibratedPosterior]:
    """Each unit's level, were every unit to follow one common trend.

    Levels are shrunk towards any `curve`, such as one of size.
    """
    rows, unit = pair.stacked, np.tile(np.arange(len(pair)), 2)
    is_later = np.repeat([0.0, 1.0], len(pair))
    fit = fit_mixed(rows, unit, is_later[:, None])
    trend = float(fit.coefficients[1])
    rows = shifted(rows, trend * is_later)
    levels = calibrated_posterior(rows, fit, unit, None, curve)
    left = rows.derivatives(levels.mean[unit]).information
    whole = replace(rows, y_max=None).derivatives(levels.mean[unit]).information
    kept = np.clip(left / np.maximum(whole, 1e-100), 1e-6, 1)
    return Split(pair, trend, kept.reshape(2, -1)), levels


@one_thread()
def fit_change(
    split: Split, levels: CalibratedPosterior, shared_sd: float = 0, by_size: bool = True
) -> ChangeModel:
    """Learn which distributions of true changes the data leave plausible.

    Unless `by_size`, small units may vary more than large ones but lean no other way.
    """
    pair, own = split.pair, split.pair.own_change
    rows = Observations(NORMAL, own.mean, own.variance)
    scales = rough_scales(rows, own, fit_mixed(rows))
    if pair.earlier.family.is_count:
        rows = count_changes(split, levels)
        scales = replace(scales, noise=min(scales.noise, 1 / SD_PRIOR_SCALE), centre=split.trend)
    finest = np.hypot(scales.robust_sd, scales.faintest_sd)
    near_zero = finest / 8 * np.sinh(0.6 * np.arange(-4, 5))  # for units that did not move
    grid = tabulate(rows, np.arange(len(pair)), own, scales.robust_centre, finest, near_zero)
    evidence = ChangeEvidence(grid, scales, _level_chances(levels), pair.size_class)
    return ChangeModel(split, levels, evidence, learn_changes(evidence, by_size), shared_sd)


def count_changes(split: Split, levels: CalibratedPosterior) -> Observations:
    """One row a unit, whose likelihood is that of its change."""
    own, nodes = split.pair.own_change, levels.quantiles(ndtr(_NODES))
    return _CountChanges(NORMAL, own.mean, own.variance, split=split, levels=nodes)


def _level_chances(levels: CalibratedPosterior) -> np.ndarray:
    """(units, 3): each unit's chance of a level in each third of the table."""
    above = np.zeros((2, len(levels.mean)))
    for tables in levels.draws(LEVEL_DRAWS, 0):
        above += (tables > np.quantile(tables, [1 / 3, 2 / 3], axis=1)[..., None]).sum(axis=1)
    return -np.diff(above / LEVEL_DRAWS, axis=0, prepend=1, append=0).T


def separate_draws(own: OwnEstimates, count: int, seed: int) -> Draws:
    """Each unit and period on its own, with no shrinkage (Marshall and Spiegelhalter).

    `own` holds the earlier estimates, then the later ones.
    """
    for both in NormalPosterior(own).draws(count, seed):
        earlier, later = np.hsplit(both, 2)
        yield earlier, later - earlier


def draws_allowed(wanted: int, units: int) -> int:
    return min(wanted, max(FEWEST_DRAWS, MOST_CELLS // units))


def share_out_draws(wanted: int, units: int, level: float) -> tuple[int, int]:
    """How many distributions to draw under, and how many draws each needs for its own interval."""
    needed = max(FEWEST_IN_WORLD, ceil(round(5 / (1 - level), 6)))
    total = draws_allowed(max(wanted, USUAL_WORLDS * needed), units)
    each = max(FEWEST_IN_WORLD, min(needed, total // FEWEST_WORLDS), total // MOST_WORLDS)
    return int(np.clip(total // each, FEWEST_WORLDS, MOST_WORLDS)), each
