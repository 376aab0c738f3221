"""Counts that are known only as ranges, filled in for the sums that need a number.

Leaving such units out would keep only the larger counts, and a range's middle can be far from
its likely count. So sums are averaged over several plausible tables: multiple imputation.
"""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from reportkit.stats.families import Observations
from reportkit.stats.mixed import fit_mixed
from reportkit.stats.own import OwnEstimates, count_range, offset_of, own_estimates

COMPLETIONS = 16
_MOST_COUNTS = 32  # tried in any one range


def completions(observations: Observations, level: float | None = None) -> list[Observations]:
    """Tables with a count drawn inside each range: about a common `level`, or else about each
    unit's own under the mixed model. They follow from the ranges alone, and not from the seed."""
    hidden = observations.censored
    if not hidden.any():
        return [observations]
    ranges, rng = observations.take(hidden), np.random.default_rng(0)
    eta = np.full((COMPLETIONS, len(ranges)), level, float)
    if level is None:
        fit = fit_mixed(observations)
        modes = fit.coefficients[0] + fit.unit_modes
        eta = rng.normal(modes[hidden], fit.unit_sds[hidden], eta.shape)
    slices = rng.permuted(np.indices(eta.shape)[0], axis=0)
    tables = []
    for levels, shares in zip(eta, (slices + 0.5) / COMPLETIONS, strict=True):
        y = observations.y.copy()
        y[hidden] = _quantile_in_range(ranges, levels, shares)
        tables.append(replace(observations, y=y, y_max=None))
    return tables


def with_ranges_filled(own: OwnEstimates, per_unit: Observations) -> OwnEstimates:
    """Own estimates in which each range stands for its plausible counts, by Rubin's rules."""
    hidden = per_unit.censored
    if not hidden.any():
        return own
    filled = [own_estimates(table.take(hidden)) for table in completions(per_unit)]
    means, mean, variance = [each.mean for each in filled], own.mean.copy(), own.variance.copy()
    mean[hidden] = np.mean(means, axis=0)
    variance[hidden] = np.mean([each.variance for each in filled], axis=0) + np.var(means, axis=0)
    variance[hidden] += (own.variance - own.separate_variance)[hidden]
    return OwnEstimates(mean, variance, own.loading)


def as_if_shown(variance: np.ndarray, per_unit: Observations) -> np.ndarray:
    """Own variances as they would be with no count hidden: what chance adds to the true table."""
    hidden, variance = per_unit.censored, variance.copy()
    if hidden.any():
        filled = [own_estimates(table.take(hidden)).variance for table in completions(per_unit)]
        variance[hidden] = np.median(filled, axis=0)
    return variance


def _quantile_in_range(ranges: Observations, eta: np.ndarray, shares: np.ndarray) -> np.ndarray:
    least, most = count_range(ranges)
    eta = eta + offset_of(ranges)
    likeliest = np.clip(ranges.size * ranges.family.inverse_link(eta), least, most)
    reach = 5 * np.sqrt(likeliest) + 10
    low = np.maximum(least, np.floor(likeliest - reach))
    width = np.minimum(most, np.ceil(likeliest + reach)) - low
    steps = np.clip(np.rint(width), 1, _MOST_COUNTS - 1)
    step = np.arange(steps.max() + 1)[:, None]
    counts = low + width * np.minimum(step / steps, 1)
    size, eta = (np.tile(values, len(step)) for values in (ranges.size, eta))
    log_chance = Observations(ranges.family, counts.ravel(), size).log_likelihood(eta)
    chance = softmax(np.where(step <= steps, log_chance.reshape(counts.shape), -np.inf), axis=0)
    return counts[(chance.cumsum(axis=0) < shares).sum(axis=0), np.arange(len(ranges))]
