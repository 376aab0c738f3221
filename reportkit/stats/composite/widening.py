"""Widen intervals as far as the data leave the covariances of the measures unknown.

All units share those covariances, so where the prior has them wrong, every interval is too narrow
at once and nothing averages out. Ranks hardly feel it. Scores and measures do.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from reportkit.stats.composite.correlations import TRUE_SD
from reportkit.stats.composite.joint import Learned
from reportkit.stats.composite.measures import Measure
from reportkit.stats.composite.moments import Estimate
from reportkit.stats.families import inverse_link, link


class Leeway(NamedTuple):
    """Each (measures, units): the factor by which an estimate's variance would grow."""

    alone: np.ndarray  # if it learned nothing from the other measures
    more_spread: np.ndarray  # if each variance between units were one SD larger


def find_leeway(measures: Sequence[Measure], pooling: np.ndarray, learned: Learned) -> Leeway:
    """`pooling` (measures, parts) says how much each part adds to its measure."""
    states, precision = (
        np.array([state.unit for state in learned.states]),
        learned.evidence.precision,
    )
    mean = states.mean(axis=0)
    growth = np.sqrt(1 + np.diag(states.std(axis=0)) / np.diag(mean))

    def variances(covariance: np.ndarray, parts: np.ndarray, weights: np.ndarray) -> np.ndarray:
        prior = np.linalg.inv(covariance[np.ix_(parts, parts)])
        posterior = np.linalg.inv(prior + precision[:, parts[:, None], parts])
        return np.sum((posterior @ weights[:, parts].T) * weights[:, parts].T, axis=1).T

    every = np.arange(len(mean))
    usual = variances(mean, every, pooling)
    alone = np.vstack([variances(mean, np.flatnonzero(row), row[None]) for row in pooling])
    spread = (
        variances(mean * np.outer(growth, growth), every, pooling) if len(states) > 1 else usual
    )
    modelled = np.array([[not measure.smoothed] for measure in measures])
    return Leeway(*np.where(modelled, np.maximum(np.array([alone, spread]) / usual, 1), 1))


def share_unknown(measures: Sequence[Measure], z: np.ndarray) -> float:
    """A correlation's SD given the data, over its prior SD. `z` holds the mean z-scores."""
    reliability = np.average(z.var(axis=1, ddof=1), weights=[m.weight for m in measures])
    information = (z.shape[1] - 1) * reliability**2 / max(1 - reliability**2, 1e-12)
    return float((1 + TRUE_SD**2 * information) ** -0.5)


def widen_scores(score: Estimate, unknown: float) -> Estimate:
    """Towards a variance of 1, which true scores have if the measures move as one."""
    variance = (score.mean @ score.mean + score.sd @ score.sd) / (len(score.mean) - 1)
    stretch = np.sqrt(1 + unknown * max(1 / variance - 1, 0))
    low, high = (score.mean + stretch * (end - score.mean) for end in (score.low, score.high))
    return replace(score, low=low, high=high)


def widen_values(
    measures: Sequence[Measure], values: Estimate, leeway: Leeway, unknown: float
) -> Estimate:
    """Towards what each measure would have if it learned nothing from the others.

    Too small a variance between units costs more coverage than too large a one gains, so that is
    taken on the high side.
    """
    stretch = np.sqrt((1 + unknown * (leeway.alone - 1)) * leeway.more_spread)
    limits = np.array([values.low, values.high])
    for index, measure in enumerate(measures):
        family = measure.value_family
        with np.errstate(divide="ignore", invalid="ignore"):
            centre, ends = link(family, values.mean[index]), link(family, limits[:, index])
            wider = inverse_link(family, centre + stretch[index] * (ends - centre))
        limits[:, index] = np.where(np.isfinite(wider), wider, limits[:, index])
    return replace(values, low=limits[0], high=limits[1])
