"""County Health Rankings' own recipe for ranks within a state."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from reportkit.stats.ranks import places

SMALL_UNIT_LIMIT = 3.0  # on the z-scores of a small county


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
