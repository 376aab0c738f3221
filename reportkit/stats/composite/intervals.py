"""Intervals from the moments of draws that are not kept, widened for doubts about the model.

All units share the covariances and the shape of their effects. Where the model has those wrong,
every interval is too narrow at once, and nothing averages out.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, ndtri

from reportkit.stats.composite.gaussian import Conditional
from reportkit.stats.composite.joint import TRUE_SD, CovarianceDraws, average
from reportkit.stats.composite.measures import IndexMeasure
from reportkit.stats.families import POISSON, Family

FEWEST_FOR_SKEW = 100  # among fewer, whole-numbered ranks leave room enough
SKEW_THAT_HALVES_TAILS = 3  # chosen by simulation, with exponential effects


@dataclass(frozen=True, eq=False)
class Estimate:
    mean: np.ndarray
    sd: np.ndarray
    low: np.ndarray
    high: np.ndarray


def power_sums(draws: np.ndarray, powers: int) -> np.ndarray:
    """Sums over the draws of (..., draws, units), of the first two or three powers."""
    count = draws.shape[-2]
    # Centre first: single precision cannot hold a small variance beside a large mean.
    centre = np.ones(count, draws.dtype) @ draws / count
    centred = draws - centre[..., None, :]
    mean = centre.astype(float)
    squares = np.einsum("...du,...du->...u", centred, centred)
    sums = [count * mean, count * mean**2 + squares]
    if powers == 3:
        cubes = np.einsum("...du,...du->...u", centred * centred, centred)
        sums.append(mean * (count * mean**2 + 3 * squares) + cubes)
    return np.array(sums)


def mean_and_sd(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return moments[0], np.sqrt(np.maximum(moments[1] - moments[0] ** 2, 1e-24))


def skewed_estimate(moments: np.ndarray, level: float) -> Estimate:
    """From three raw moments, by the Cornish-Fisher expansion."""
    mean, sd = mean_and_sd(moments)
    skew = np.clip((moments[2] - mean**3 - 3 * mean * sd**2) / sd**3, -1, 1)
    z = ndtri((1 + level) / 2)
    shift = skew * (z**2 - 1) / 6
    return Estimate(mean, sd, mean + sd * (shift - z), mean + sd * (shift + z))


def matched_interval(family: Family, mean: np.ndarray, sd: np.ndarray, level: float) -> np.ndarray:
    """(2, units): limits of the beta, log-normal or normal with this mean and SD."""
    tails = np.array([[1 - level], [1 + level]]) / 2
    if not family.is_count:
        return mean + sd * ndtri(tails)
    if family is POISSON:
        variance = np.log1p((sd / mean) ** 2)
        return mean * np.exp(np.sqrt(variance) * ndtri(tails) - variance / 2)
    mean = np.clip(mean, 1e-12, 1 - 1e-12)
    size = np.clip(mean * (1 - mean) / sd**2 - 1, 0.01, 1e12)
    return betaincinv(mean * size, (1 - mean) * size, tails)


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
    ratios = np.maximum(np.array([alone, spread]) / usual, 1)
    return VarianceInflation(*np.where(modelled, ratios, 1))


def clear_skew(posterior: Conditional, weights: np.ndarray) -> float:
    """The size of the skewness of the units' own effects on the index, less two standard errors.

    `weights` are the parts' in the index, with their signs.
    """
    own = posterior.unit_effects
    if (units := len(own)) < FEWEST_FOR_SKEW:
        return 0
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
