"""How far ranks depend on the weights, which are a choice and not a finding."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from reportkit.stats.ranks import identical_units, places, summarise_ranks

FACTOR = 2.0
WEIGHTINGS, WEIGHTINGS_AT_ONCE = 500, 20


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
