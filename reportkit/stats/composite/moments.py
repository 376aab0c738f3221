"""Means, SDs and intervals from chunks of draws that are not kept."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, ndtri

from reportkit.stats.families import POISSON, Family
from reportkit.stats.laplace import sum_by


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


def pool_twins(values: np.ndarray, twins: np.ndarray) -> np.ndarray:
    """Give units with identical inputs the mean of their results."""
    return (sum_by(twins, values, 0) / np.bincount(twins))[..., twins]


def mean_and_sd(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return moments[0], np.sqrt(np.maximum(moments[1] - moments[0] ** 2, 1e-24))


def skewed_estimate(moments: np.ndarray, level: float) -> Estimate:
    """From three raw moments, by the Cornish-Fisher expansion."""
    mean, sd = mean_and_sd(moments)
    skew = np.clip((moments[2] - mean**3 - 3 * mean * sd**2) / sd**3, -1, 1)
    z = ndtri((1 + level) / 2)
    shift = skew * (z**2 - 1) / 6
    return Estimate(mean, sd, mean + sd * (shift - z), mean + sd * (shift + z))


def counted_limits(draws: np.ndarray, twins: np.ndarray, level: float) -> np.ndarray:
    """(2, ..., units): the central interval of (..., draws, units) draws."""
    limits = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=-2)
    return np.array([[pool_twins(row, twins) for row in np.atleast_2d(end)] for end in limits])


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
