"""Cases that are not independent, such as one patient's repeated cycles."""

from dataclasses import replace

import numpy as np

from reportkit.stats.case_mix import informative
from reportkit.stats.families import Observations
from reportkit.stats.own import levels_of


def deflated(observations: Observations, design_effect: np.ndarray | float) -> Observations:
    """The same figures, with each variance multiplied: counts shrink to their effective size."""
    if not observations.family.is_count:
        return replace(observations, size=observations.size * design_effect)
    y_max = None if observations.y_max is None else observations.y_max / design_effect
    y, size = observations.y / design_effect, observations.size / design_effect
    return replace(observations, y=y, size=size, y_max=y_max)


def cluster_correlation(
    observations: Observations,
    unit: np.ndarray,
    cluster: np.ndarray,
    cases: np.ndarray | None = None,
) -> float:
    """How alike two outcomes in one cluster are, beyond their unit and their case mix.

    It is the correlation that makes the units' variances add up to their cluster-robust ones.
    With nothing to estimate it from it is 1, which counts each cluster as a single case.
    `cases` is how many each row stands for, where that is not its size.
    """
    cases = observations.size if cases is None else cases
    owner = np.zeros(cluster.max() + 1, np.intp)
    owner[cluster] = unit
    score, weight, _ = observations.derivatives(levels_of(observations, unit)[0][unit])
    residual, apart = np.bincount(cluster, score), np.bincount(cluster, weight)
    together = np.bincount(cluster, np.sqrt(weight * cases)) ** 2
    # A cluster draws its unit's level towards itself, which hides part of its residual.
    leverage = apart / np.maximum(np.bincount(unit, weight)[owner], 1e-300)
    usable = (np.bincount(cluster, informative(observations, unit)) > 0) & (leverage < 0.999)
    possible = (together - apart)[usable].sum()
    if possible <= 1e-9 * apart.sum():
        return 1.0
    excess = residual[usable] ** 2 / (1 - leverage[usable]) - apart[usable]
    return float(np.clip(excess.sum() / possible, 0, 1))


def design_effects(
    size: np.ndarray, unit: np.ndarray, cluster: np.ndarray, correlation: float
) -> np.ndarray:
    """Kish's 1 + (m - 1) ρ for each unit, where m is the size of its average case's cluster."""
    mates = np.bincount(unit, size * np.bincount(cluster, size)[cluster]) / np.bincount(unit, size)
    return 1 + (mates - 1) * correlation
