"""An index's ranks by other recipes: the publisher's own, and under other weights."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from reportkit.stats.ranks import identical_units, places, summarise_ranks

SMALL_UNIT_LIMIT = 3.0  # on the z-scores of a small county
FACTOR = 2.0
WEIGHTINGS, WEIGHTINGS_AT_ONCE = 500, 20


@dataclass(frozen=True, eq=False)
class OfficialRanks:
    """Oriented as the publisher does, so lower is better. NaN where a unit is not ranked."""

    z: np.ndarray  # (measures, units)
    score: np.ndarray  # (units,)
    rank: np.ndarray  # (units,), within the group


def official_ranks(
    values: np.ndarray,
    weights: ArrayLike,
    higher_is_better: ArrayLike,
    group: np.ndarray | None,
    ranked: np.ndarray,
    small: np.ndarray,
) -> OfficialRanks:
    """Standardise (measures, units) within each group, with a missing value at the mean."""
    group = np.zeros(len(ranked)) if group is None else np.asarray(group)
    signs = np.where(higher_is_better, -1, 1)[:, None]
    shares = np.asarray(weights, float)[:, None] / np.sum(weights)
    z, (score, rank) = np.full(values.shape, np.nan), np.full((2, len(ranked)), np.nan)
    for label in np.unique(group[ranked]):
        members = np.flatnonzero(ranked & (group == label))
        limit = np.where(small[members], SMALL_UNIT_LIMIT, np.inf)
        standard = np.array([_z_scores(measure) for measure in values[:, members]])
        z[:, members] = signs * np.clip(standard, -limit, limit)
        score[members] = np.sum(shares * z[:, members], axis=0)
        rank[members] = places(score[members])[0]
    return OfficialRanks(z, score, rank)


def _z_scores(values: np.ndarray) -> np.ndarray:
    known = values[~np.isnan(values)]
    if len(known) < 2 or not np.ptp(known):
        return np.zeros(len(values))
    return np.nan_to_num((values - known.mean()) / known.std(ddof=1))


@dataclass(frozen=True, eq=False)
class WeightSensitivity:
    """Ranks of the weighted mean z-scores. They leave sampling error aside."""

    rank: np.ndarray  # (units,), under the given weights
    equal: np.ndarray  # (units,)
    without: np.ndarray  # (measures, units), each measure left out
    doubled: np.ndarray  # (measures, units), each weight doubled
    low: np.ndarray  # (units,): the central range when every weight is
    high: np.ndarray  # multiplied at random by between a half and two


def weight_sensitivity(
    z: np.ndarray, weights: ArrayLike, level: float, seed: int, applies: np.ndarray | None = None
) -> WeightSensitivity:
    """`z` (measures, units) is oriented so that higher is better, and 0 where not `applies`."""
    given = np.asarray(weights, float)

    def scores(weightings: np.ndarray) -> np.ndarray:
        # Not a matrix product, whose rounding can differ between identical units.
        totals = np.sum(weightings[..., None] * z, axis=-2)
        if applies is None or applies.all():
            return totals
        return totals / np.sum(weightings[..., None] * applies, axis=-2).clip(1e-30)

    def rank(weighting: np.ndarray) -> np.ndarray:
        return places(-scores(weighting))[0]

    shape = (WEIGHTINGS // WEIGHTINGS_AT_ONCE, WEIGHTINGS_AT_ONCE, len(given))
    random = given * FACTOR ** np.random.default_rng(seed).uniform(-1, 1, shape)
    spread = summarise_ranks(map(scores, random), z.shape[1], level, twins=identical_units(*z))
    each = np.diag(given)
    return WeightSensitivity(
        rank=rank(given),
        equal=rank(np.ones(len(given))),
        without=np.array([rank(given - one) for one in each]),
        doubled=np.array([rank(given + (FACTOR - 1) * one) for one in each]),
        low=spread.low,
        high=spread.high,
    )
