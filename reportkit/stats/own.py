"""Each unit's own estimate, before any shrinkage: the fixed-effect model."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import chdtri

from reportkit.stats.families import NORMAL, Array, Observations

if TYPE_CHECKING:
    from scipy.sparse import csc_array, csr_array

# On a typical contrast, in link scales. It binds only where the data have no finite answer.
SLOPE_PRIOR_SD = 10.0
_MULTIPLES = np.geomspace(1e-4, 1e4, 801)
_NOISES_USED = 200


@dataclass(frozen=True, eq=False)
class OwnEstimates:
    """Estimates on the link scale, with their whole variances.

    Under case mix, part of each variance comes from coefficients that all units share. That part
    is `loading @ loading.T`, and `loading` has shape (units, terms).
    """

    mean: np.ndarray
    variance: np.ndarray
    loading: np.ndarray | None = None

    @property
    def separate_variance(self) -> np.ndarray:
        """The part of each variance that is independent of every other unit."""
        if self.loading is None:
            return self.variance
        return np.maximum(self.variance - np.sum(self.loading**2, axis=1), 0)

    def take(self, rows: np.ndarray) -> "OwnEstimates":
        loading = None if self.loading is None else self.loading[rows]
        return OwnEstimates(self.mean[rows], self.variance[rows], loading)

    @property
    def cochran_q(self) -> np.ndarray:
        """The weighted sum of squares about the weighted mean, along the last axis."""
        centre = np.average(self.mean, axis=-1, weights=1 / self.variance, keepdims=True)
        return np.sum((self.mean - centre) ** 2 / self.variance, axis=-1)

    def less(self, other: "OwnEstimates") -> "OwnEstimates":
        """Return the differences from independent estimates. Their variances add."""
        return OwnEstimates(self.mean - other.mean, self.variance + other.variance)


@dataclass(frozen=True, eq=False, repr=False)
class FactoredDesign:
    """The (rows, terms) matrix `shares @ (mix - centre) @ root`, which can be too large to form."""

    shares: "csr_array"  # (rows, people)
    mix: Array  # (people, terms)
    centre: Array
    root: Array

    @property
    def shape(self) -> tuple[int, int]:
        return self.shares.shape[0], len(self.root)

    def __getitem__(self, rows: Array) -> "FactoredDesign":
        return replace(self, shares=self.shares[rows])

    def __matmul__(self, right: Array) -> Array:
        right = self.root @ right
        return self.shares @ (self.mix @ right - self.centre @ right)

    def __rmatmul__(self, left: "csc_array") -> Array:
        left = left @ self.shares
        return (left @ self.mix - np.outer(left.sum(axis=1), self.centre)) @ self.root


Design = Array | FactoredDesign


def own_estimates(
    observations: Observations, unit: np.ndarray | None = None, design: Design | None = None
) -> OwnEstimates:
    """Maximum-likelihood levels, with any case mix in the offsets.

    `design` (rows, terms) is how each offset moves with independent standard normal errors in the
    case-mix coefficients. A unit with no events, or with nothing else, is given half of one of
    each kind, so that it stays finite. A censored count stands at its midpoint, and its range adds
    to the variance.
    """
    unit = unit_of_rows(observations, unit)
    mean, variance = levels_of(observations, unit)
    if design is None:
        return OwnEstimates(mean, variance)
    information = replace(observations, y_max=None).derivatives(mean[unit]).information
    loading = -unit_means(design, information, unit)
    return OwnEstimates(mean, variance + np.sum(loading**2, axis=1), loading)


def rankability(unit_variance: float, own_variance: np.ndarray) -> float:
    """The share of a typical unit's observed variation that is real."""
    return float(unit_variance / (unit_variance + np.median(own_variance)))


class Rankability(NamedTuple):
    variance: float  # between the true levels
    share: float  # of a typical unit's observed variation that is real
    by_unit: np.ndarray  # the same, with each unit's own noise


def share_recovered(mean: np.ndarray, posterior_variance: np.ndarray) -> Rankability:
    """Return the rankability, from each unit's posterior mean and variance."""
    variance = float(np.var(mean, ddof=1) + posterior_variance.mean())
    shares = 1 - posterior_variance / variance
    return Rankability(variance, max(0.0, float(np.median(shares))), np.maximum(shares, 0))


def effective_counts(
    observations: Observations, unit: np.ndarray | None = None, design: Design | None = None
) -> Observations:
    """One row a unit that can stand for its several rows in a test.

    The offset carries the unit's case mix. Counts are scaled down until they claim no more
    precision than the unit has, given its varied cases and the uncertain coefficients.
    """
    if unit is None and design is None:
        return observations
    own = own_estimates(observations, unit, design)
    variance = own.separate_variance
    if own.loading is not None:
        # Twice each unit's share bounds what the coefficients add to any difference.
        variance = variance + 2 * np.sum((own.loading - own.loading.mean(axis=0)) ** 2, axis=1)
    if not observations.family.is_count:
        return Observations(NORMAL, own.mean, variance)
    family, total = observations.family, summing_by(unit_of_rows(observations, unit))
    least, most, size = map(total, (*count_range(observations), observations.size))
    crude = own_estimates(Observations(family, least, size, y_max=most))
    scale = np.minimum(crude.variance / variance, 1)
    return Observations(family, least * scale, size * scale, crude.mean - own.mean, most * scale)


def unit_of_rows(observations: Observations, unit: np.ndarray | None) -> np.ndarray:
    """Each row's unit; by default every row is its own."""
    return np.arange(len(observations)) if unit is None else np.asarray(unit)


def offset_of(observations: Observations) -> np.ndarray:
    """Each row's offset, or zeros."""
    return np.zeros(len(observations)) if observations.offset is None else observations.offset


def shifted(observations: Observations, shift: np.ndarray) -> Observations:
    """The same rows with more added to their offsets."""
    return replace(observations, offset=offset_of(observations) + shift)


def count_range(observations: Observations) -> tuple[np.ndarray, np.ndarray]:
    """The least and the most that each row's count can be."""
    y = observations.y
    most = y if observations.y_max is None else np.fmax(y, observations.y_max)
    return y, np.minimum(most, observations.family.ceiling(observations.size))


def columns_of(observations: Observations) -> np.ndarray:
    """Return (4, rows): all that says what each row is, in the order of `Observations`."""
    least, most = count_range(observations)
    return np.array([least, observations.size, offset_of(observations), most])


def summing_by(unit: Array) -> Callable[[Array], Array]:
    """Return a function that adds up rows by unit. Where a unit's rows lie together, as people's
    do, it is five times as quick as `bincount` alone."""
    starts = np.flatnonzero(np.append(len(unit) > 0, unit[1:] != unit[:-1]))
    return lambda values: np.bincount(unit[starts], np.add.reduceat(values, starts))


def unit_means(design: Design, weight: Array, unit: Array, rows: Array | None = None) -> Array:
    """Return (units, terms): the weighted mean of each unit's rows of the design.

    `weight` and `unit` are those of any `rows`, which spares a copy of a design that can be huge.
    """
    from scipy.sparse import csc_array  # slow to load, and only case mix needs it

    total = np.maximum(summing_by(unit)(weight), 1e-300)
    places = unit, np.arange(len(unit)) if rows is None else rows
    return csc_array((weight, places), (len(total), design.shape[0])) @ design / total[:, None]


def levels_of(
    observations: Observations, unit: np.ndarray, start: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return each unit's level and its variance, given the offsets. `start` is a first guess."""
    if not observations.family.is_count:
        weight = np.bincount(unit, 1 / observations.size)
        residual = observations.y - offset_of(observations)
        return np.bincount(unit, residual / observations.size) / weight, 1 / weight
    least, most = map(summing_by(unit), count_range(observations))
    mean, variance = level_expecting(observations, unit, (least + most) / 2, start)
    if (ranged := most > least).any():
        some, owner = observations.take(ranged[unit]), (np.cumsum(ranged) - 1)[unit[ranged[unit]]]
        low, high = (level_expecting(some, owner, count[ranged])[0] for count in (least, most))
        variance[ranged] += (high - low) ** 2 / 12
    return mean, variance


def level_expecting(
    observations: Observations, unit: np.ndarray, count: np.ndarray, start: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The level at which each unit expects `count` events, and its variance."""
    family, offset, total = observations.family, offset_of(observations), summing_by(unit)
    size = total(observations.size)
    added = np.maximum(0.5 - count, 0)
    padded = size
    if family.is_bounded:
        added = np.maximum(added, 0.5 - (size - count))
        padded = size + 2 * added
    target = family.link((count + added) / padded)
    if (level := start) is None:
        level = target - total(observations.size * offset) / size
    for _ in range(100):
        rate = family.inverse_link(level[unit] + offset)
        mean = observations.size * rate
        expected = total(mean)
        information = total(mean * (1 - rate)) if family.is_bounded else expected
        pooled = expected * (1 - expected / size) if family.is_bounded else expected
        step = (target - family.link(expected / size)) * pooled / information
        if np.abs(step).max() < 1e-9:
            break
        level = level + np.clip(step, -1, 1)
    return level, size / padded / information


def signal_interval(signal: float, noise: np.ndarray, level: float) -> tuple[float, float]:
    """Limits for τ² over the median s², of which `signal` is the estimate. The lower may be 0.

    `noise` is each unit's s² over the median. The limits are those of the likelihood ratio, for
    normal estimates that scatter just as the fitted τ² would have them.
    """
    used = np.quantile(noise, (np.arange(_NOISES_USED) + 0.5) / _NOISES_USED, method="inverted_cdf")
    tried = np.append(0, _MULTIPLES * max(signal, 0.01))
    ratio = (signal + used) / (tried[:, None] + used)
    deviance = (len(noise) - 1) * np.mean(ratio - 1 - np.log(ratio), axis=1)
    plausible = np.append(tried[deviance <= chdtri(1, 1 - level)], signal)
    return float(plausible.min()), float(plausible.max())
