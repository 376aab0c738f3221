"""Widen intervals as far as the data leave the model's assumptions in doubt.

All units share the covariances and the shape of their effects. Where the model has those wrong,
every interval is too narrow at once, and nothing averages out.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from reportkit.stats.composite.correlations import TRUE_SD
from reportkit.stats.composite.gaussian import Conditional
from reportkit.stats.composite.joint import CovarianceDraws, average
from reportkit.stats.composite.measures import IndexMeasure
from reportkit.stats.composite.moments import Estimate

FEWEST_FOR_SKEW = 100  # among fewer, whole-numbered ranks leave room enough
SKEW_THAT_HALVES_TAILS = 3  # chosen by simulation, with exponential effects


class VarianceInflation(NamedTuple):
    """Each (measures, units): the factor by which an estimate's variance would grow."""

    alone: np.ndarray  # if it learned nothing from the other measures
    more_spread: np.ndarray  # if each variance between units were one SD larger


def variance_inflation(
    measures: Sequence[IndexMeasure], pooling: np.ndarray, learned: CovarianceDraws
) -> VarianceInflation:
    """`pooling` (measures, parts) says how much each part adds to its measure."""
    mean, precision = average(learned.states).unit, learned.evidence.precision
    growth = np.sqrt(1 + learned.variance_errors / np.diag(mean))

    def variances(covariance: np.ndarray, parts: np.ndarray, weights: np.ndarray) -> np.ndarray:
        prior = np.linalg.inv(covariance[np.ix_(parts, parts)])
        posterior = np.linalg.inv(prior + precision[:, parts[:, None], parts])
        return np.sum((posterior @ weights[:, parts].T) * weights[:, parts].T, axis=1).T

    every = np.arange(len(mean))
    usual = variances(mean, every, pooling)
    alone = np.vstack([variances(mean, np.flatnonzero(row), row[None]) for row in pooling])
    spread = variances(mean * np.outer(growth, growth), every, pooling)
    modelled = np.array([[not measure.smoothed] for measure in measures])
    return VarianceInflation(
        *np.where(modelled, np.maximum(np.array([alone, spread]) / usual, 1), 1)
    )


def clear_skew(posterior: Conditional, weights: np.ndarray) -> float:
    """The size of the skewness of the units' own effects on the index, less two standard errors.

    `weights` are the parts' in the index, with their signs.
    """
    layout, (coefficients, groups, predictors) = posterior.layout, posterior.mean
    if (units := len(predictors)) < FEWEST_FOR_SKEW:
        return 0
    own = predictors - layout.design @ coefficients - groups[layout.group]
    index = (own - own.mean(axis=0)) / own.std(axis=0).clip(1e-9) @ weights
    skew = np.mean(index**3) / max(index.std(), 1e-9) ** 3
    return max(float(abs(skew) - 2 * np.sqrt(6 / units)), 0)


def level_for_ranks(level: float, skew: float) -> float:
    """Skewed effects crowd at one end, where ranks are less sure than a normal model thinks."""
    return 1 - (1 - level) / (1 + min(skew / SKEW_THAT_HALVES_TAILS, 1)) if skew else level


def share_unknown(measures: Sequence[IndexMeasure], z: np.ndarray) -> float:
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
    measures: Sequence[IndexMeasure], values: Estimate, inflation: VarianceInflation, unknown: float
) -> Estimate:
    """Towards what each measure would have if it learned nothing from the others.

    Too small a variance between units costs more coverage than too large a one gains, so that is
    taken on the high side.
    """
    stretch = np.sqrt((1 + unknown * (inflation.alone - 1)) * inflation.more_spread)
    limits = np.array([values.low, values.high])
    for index, measure in enumerate(measures):
        family = measure.value_family
        with np.errstate(divide="ignore", invalid="ignore"):
            centre, ends = family.link(values.mean[index]), family.link(limits[:, index])
            wider = family.inverse_link(centre + stretch[index] * (ends - centre))
        limits[:, index] = np.where(np.isfinite(wider), wider, limits[:, index])
    return replace(values, low=limits[0], high=limits[1])
