"""The UK paper's test of change, and what two periods would show if nothing had changed."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from reportkit.stats.change import Pair
from reportkit.stats.change_summary import Back
from reportkit.stats.families import Observations
from reportkit.stats.own import OwnEstimates, offset_of, own_estimates
from reportkit.stats.ranks import places

FEWEST_REPLICATES, MOST_REPLICATES, CELLS = 200, 1000, 200_000
_STEP = 1e-3  # in standard errors, for the slope of the way back from the link scale
_MOST_REDRAWS = 200

# Whether counts would be hidden, given their period (0 or 1) and their units' positions.
Hides = Callable[[int, np.ndarray, np.ndarray], np.ndarray]


class Figures(NamedTuple):
    """Unshrunk figures, as (units,) or as (replicates, units)."""

    value: np.ndarray  # on the measure's own scale
    variance: np.ndarray
    link: OwnEstimates


def own_figures(observations: Observations, back: Back, y: np.ndarray | None = None) -> Figures:
    """The figures of these observations, or of (replicates, units) others of the same sizes.

    A proportion has the variance p(1 - p)/n. Half an event keeps that above zero.
    """
    rows = observations
    if y is not None:
        size, offset = (np.tile(v, len(y)) for v in (rows.size, offset_of(rows)))
        rows = Observations(rows.family, y.ravel(), size, offset)
    own = own_estimates(rows)
    level, step = own.mean, _STEP * np.sqrt(own.variance)
    error = (back(level + step) - back(level - step)) / (2 * _STEP)
    if rows.family.is_count:
        with np.errstate(divide="ignore"):
            level = rows.family.link(rows.midpoints / rows.size) - offset_of(rows)
    shape = (len(rows),) if y is None else y.shape
    parts = [part.reshape(shape) for part in (back(level), error**2, own.mean, own.variance)]
    return Figures(parts[0], parts[1], OwnEstimates(parts[2], parts[3]))


def difference(earlier: Figures, later: Figures) -> tuple[np.ndarray, np.ndarray]:
    """Each change and its standard error: the variances add."""
    error = np.sqrt(earlier.variance + later.variance)
    return later.value - earlier.value, np.maximum(error, 1e-300)


def significant(change: np.ndarray, error: np.ndarray, level: float) -> np.ndarray:
    """Whether the paper's interval for each change excludes zero."""
    return np.abs(change) > ndtri((1 + level) / 2) * error


class Movement(NamedTuple):
    """How far two naive tables of the same units differ: numbers, or one for each replicate."""

    mean_move: np.ndarray
    largest_move: np.ndarray
    correlation: np.ndarray  # Spearman's; NaN where a table is one long tie
    scatter: np.ndarray  # Cochran's Q of the changes about their weighted mean


def movement(earlier: Figures, later: Figures, higher_is_better: bool) -> Movement:
    before, tied_before = naive_places(earlier.value, higher_is_better)
    after, tied_after = naive_places(later.value, higher_is_better)
    moves = np.abs(after - before)
    correlation, change = rank_correlation(tied_before, tied_after), later.link.less(earlier.link)
    return Movement(moves.mean(axis=-1), moves.max(axis=-1), correlation, change.cochran_q)


def naive_places(values: np.ndarray, higher_is_better: bool) -> tuple[np.ndarray, np.ndarray]:
    """Ranks along the last axis: with ties sharing the best place, and sharing the middle one."""
    # Single precision, so that 1/3 and 2/6 tie however they were rounded on the way.
    scores = (values - values.min()).astype(np.float32) * (-1 if higher_is_better else 1)
    first, last = np.moveaxis(np.apply_along_axis(places, -1, scores), -2, 0)
    return first, (first + last) / 2


def rank_correlation(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    first, second = (ranks - ranks.mean(axis=-1, keepdims=True) for ranks in (first, second))
    spread = np.sqrt(np.sum(first**2, axis=-1) * np.sum(second**2, axis=-1))
    with np.errstate(invalid="ignore"):
        return np.sum(first * second, axis=-1) / spread


class Replicates(NamedTuple):
    """(replicates, units) figures, made by chance alone about unchanging true levels."""

    earlier: Figures
    later: Figures  # moved by the common trend, which leaves every true rank as it was
    unmoved: Figures  # the later period again, with no trend either


def replicates_for(units: int) -> int:
    return int(np.clip(round(CELLS // units, -2), FEWEST_REPLICATES, MOST_REPLICATES))


def replay(
    pair: Pair, levels: np.ndarray, trend: float, back: Back, seed: int, hides: Hides | None = None
) -> Replicates:
    """Run both periods again at their real sizes, once for each row of true `levels`.

    These units are here because their counts are not hidden, which keeps them from the smallest.
    So a count that would be hidden is drawn again, or chance would seem to move them further.
    """
    rng = np.random.default_rng([seed, 2])

    def again(period: int, eta: np.ndarray) -> Figures:
        rows = pair.later if period else pair.earlier
        mean = rows.family.inverse_link(eta + offset_of(rows))
        y = rows.family.draw(rng, rows.size, mean)
        replicate, unit = np.indices(y.shape).reshape(2, -1)
        for _ in range(_MOST_REDRAWS):
            if not hides or not (hidden := hides(period, unit, y[replicate, unit])).any():
                break
            replicate, unit = replicate[hidden], unit[hidden]
            y[replicate, unit] = rows.family.draw(rng, rows.size[unit], mean[replicate, unit])
        return own_figures(rows, back, y)

    return Replicates(again(0, levels), again(1, levels + trend), again(1, levels))


def replay_smoothed(pair: Pair, variance: float, back: Back, seed: int) -> Replicates:
    """The same for estimates that were shrunk, when true levels have this `variance`.

    An estimate with the error s gave its own data the weight 1 - s²/variance.
    """
    rng = np.random.default_rng([seed, 2])
    effects = rng.normal(0, np.sqrt(variance), (replicates_for(len(pair)), len(pair)))

    def again(rows: Observations, centre: float) -> Figures:
        weight = np.clip(1 - rows.size / variance, 0.01, 1)
        y = rng.normal(centre + weight * effects, np.sqrt(weight * rows.size))
        return own_figures(rows, back, y)

    earlier, later = pair.earlier, pair.later
    first, second = earlier.y.mean(), later.y.mean()
    return Replicates(again(earlier, first), again(later, second), again(later, first))
