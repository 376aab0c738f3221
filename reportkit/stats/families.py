"""How data arise from a linear predictor: binomial, Poisson, or normal with known variance."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.special import (
    betainc,
    betaincinv,
    gammainc,
    gammaincc,
    gammaincinv,
    gammaln,
    logit,
    ndtr,
    ndtri,
    xlogy,
)

Array = np.ndarray
Limits = tuple[Array, Array]  # lower and upper
# Three-point Gauss-Hermite quadrature.
_NODES, _WEIGHTS = np.sqrt(3) * np.array([[-1], [0], [1]]), np.array([1, 4, 1]) / 6


def expit(eta: Array | float) -> Array:
    """Return the logistic function, by NumPy's vectorised `exp`: five times as quick as SciPy's."""
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-eta))


class Family(str):
    """How a result arises from its `size` and a rate: here normal, with `size` as its variance.

    A family is equal to its name, which is how a notebook tests for one.
    """

    is_count: ClassVar[bool] = False
    is_bounded: ClassVar[bool] = False  # a count cannot pass its size

    def link(self, rate: Array | float) -> Array:
        """Return the linear predictor of a proportion, rate or mean."""
        return np.asarray(rate)

    def inverse_link(self, eta: Array | float) -> Array:
        """Return the proportion, rate or mean of a linear predictor."""
        return np.asarray(eta)

    def ceiling(self, size: Array) -> Array | float:
        """Return the largest possible result."""
        return size if self.is_bounded else np.inf

    def log_base(self, y: Array, size: Array) -> Array:
        """Return the part of the log likelihood that is free of the linear predictor."""
        return -0.5 * np.log(2 * np.pi * size)

    def log_kernel(self, y: Array, size: Array, eta: Array) -> Array:
        """Return the rest of it."""
        return -0.5 * (y - eta) ** 2 / size

    def derivatives(self, y: Array, size: Array, eta: Array) -> "Derivatives":
        information = np.broadcast_to(1 / size, eta.shape)
        return Derivatives((y - eta) * information, information, np.zeros(eta.shape))

    def empirical(self, y: Array, size: Array) -> tuple[Array, Array]:
        """Return a result's own linear predictor and variance. Half an event keeps both finite."""
        return y, size

    def draw(self, rng: np.random.Generator, size: Array, rate: Array) -> Array:
        """Return new results."""
        return rng.normal(rate, np.sqrt(size))

    def at_least(self, y: Array, size: Array, rate: Array) -> Array:
        """Return the exact chance of `y` or more. A count need not be whole."""
        return ndtr((rate - y) / np.sqrt(size))

    def at_most(self, y: Array, size: Array, rate: Array) -> Array:
        """Return the exact chance of `y` or less."""
        return ndtr((y - rate) / np.sqrt(size))

    def exact_limits(self, least: Array, most: Array, size: Array, tail: Array | float) -> Limits:
        """Return limits of the rate, each wrong with chance at most `tail`."""
        reach = -ndtri(tail) * np.sqrt(size)
        return least - reach, most + reach

    def stabilised(self, rate: Array | float) -> Array:
        """Return a rate on the scale where its variance does not depend on it."""
        return np.asarray(rate)

    def unstabilised(self, values: Array) -> Array:
        return values

    def stabilised_variance(self, size: Array) -> Array:
        return 1 / (4 * size) if self.is_count else size


class Poisson(Family):
    """`size` is the exposure or the expected count. The link is the log, and limits Garwood's."""

    is_count = True

    def link(self, rate: Array | float) -> Array:
        return np.log(rate)

    def inverse_link(self, eta: Array | float) -> Array:
        return np.exp(eta)

    def log_base(self, y: Array, size: Array) -> Array:
        return xlogy(y, size) - gammaln(y + 1)

    def log_kernel(self, y: Array, size: Array, eta: Array) -> Array:
        return y * eta - size * np.exp(eta)

    def derivatives(self, y: Array, size: Array, eta: Array) -> "Derivatives":
        mean = size * np.exp(eta)
        return Derivatives(y - mean, mean, mean.copy())

    def empirical(self, y: Array, size: Array) -> tuple[Array, Array]:
        return np.log((y + 0.5) / size), 1 / (y + 0.5)

    def draw(self, rng: np.random.Generator, size: Array, rate: Array) -> Array:
        return rng.poisson(size * rate)

    def at_least(self, y: Array, size: Array, rate: Array) -> Array:
        return gammainc(np.maximum(y, 1e-300), size * rate)

    def at_most(self, y: Array, size: Array, rate: Array) -> Array:
        return gammaincc(y + 1, size * rate)

    def exact_limits(self, least: Array, most: Array, size: Array, tail: Array | float) -> Limits:
        low = np.where(least > 0, gammaincinv(least, tail), 0)
        return low / size, gammaincinv(most + 1, 1 - tail) / size

    def stabilised(self, rate: Array | float) -> Array:
        return np.sqrt(rate)

    def unstabilised(self, values: Array) -> Array:
        return np.maximum(values, 0) ** 2


class Binomial(Family):
    """`size` is the trials. The link is the logit, and limits are Clopper and Pearson's."""

    is_count = is_bounded = True

    def link(self, rate: Array | float) -> Array:
        return logit(rate)

    def inverse_link(self, eta: Array | float) -> Array:
        return expit(eta)

    def log_base(self, y: Array, size: Array) -> Array:
        return gammaln(size + 1) - gammaln(y + 1) - gammaln(size - y + 1)

    def log_kernel(self, y: Array, size: Array, eta: Array) -> Array:
        return y * eta - size * (np.maximum(eta, 0) + np.log1p(np.exp(-np.abs(eta))))

    def derivatives(self, y: Array, size: Array, eta: Array) -> "Derivatives":
        rate = expit(eta)
        mean = size * rate
        information = mean * (1 - rate)
        return Derivatives(y - mean, information, information * (1 - 2 * rate))

    def empirical(self, y: Array, size: Array) -> tuple[Array, Array]:
        events, others = y + 0.5, size - y + 0.5
        return np.log(events / others), 1 / events + 1 / others

    def draw(self, rng: np.random.Generator, size: Array, rate: Array) -> Array:
        trials = np.maximum(np.rint(size), 1)  # an effective size need not be whole
        return rng.binomial(trials.astype(np.int64), rate) / trials * size

    def at_least(self, y: Array, size: Array, rate: Array) -> Array:
        y = np.maximum(y, 1e-300)
        return betainc(y, size - y + 1, rate)

    def at_most(self, y: Array, size: Array, rate: Array) -> Array:
        return self.at_least(size - y, size, 1 - rate)

    def exact_limits(self, least: Array, most: Array, size: Array, tail: Array | float) -> Limits:
        low = np.where(least > 0, betaincinv(least, size - least + 1, tail), 0)
        return low, np.where(most < size, betaincinv(most + 1, size - most, 1 - tail), 1)

    def stabilised(self, rate: Array | float) -> Array:
        return np.arcsin(np.sqrt(rate))

    def unstabilised(self, values: Array) -> Array:
        return np.sin(np.clip(values, 0, np.pi / 2)) ** 2


NORMAL, POISSON, BINOMIAL = Family("normal"), Poisson("poisson"), Binomial("binomial")
FAMILIES = {str(family): family for family in (NORMAL, POISSON, BINOMIAL)}


class Derivatives(NamedTuple):
    """Of each row's log likelihood, with respect to its linear predictor."""

    score: np.ndarray  # the first derivative
    information: np.ndarray  # minus the second
    information_slope: np.ndarray  # minus the third


@dataclass(frozen=True, eq=False)
class Observations:
    """One entry per row.

    `size` is the trials, the exposure or expected count, or the known variance. `y` need not be
    whole. `offset` is added to the linear predictor. `y_max > y` marks a count that is known only
    to lie from `y` to `y_max`. Every `eta` below excludes the offset and has shape (..., rows).
    """

    family: Family
    y: np.ndarray
    size: np.ndarray
    offset: np.ndarray | None = None
    y_max: np.ndarray | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "family", FAMILIES[self.family])  # its name will do
        for name in ("y", "size", "offset", "y_max"):
            if (values := getattr(self, name)) is not None:
                object.__setattr__(self, name, np.asarray(values, dtype=float))

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: np.ndarray | slice) -> "Observations":
        """The rows at these positions, or where this mask is true."""
        offset, y_max = (None if v is None else v[rows] for v in (self.offset, self.y_max))
        return Observations(self.family, self.y[rows], self.size[rows], offset, y_max)

    @cached_property
    def censored(self) -> np.ndarray:
        """Whether each row's count is known only to lie in a range."""
        return np.zeros(len(self), bool) if self.y_max is None else self.y_max > self.y

    @cached_property
    def midpoints(self) -> np.ndarray:
        """`y`, with the middle of its range for each censored count."""
        middle = self.y.copy()
        if self.censored.any():
            middle[self.censored] = (self._ranges.low + self._ranges.high) / 2
        return middle

    @cached_property
    def link_scale(self) -> float:
        """A large difference on the link scale: 1 for logs and logits, else the data's spread."""
        if self.family.is_count or not len(self):
            return 1.0
        return float(np.sqrt(np.var(self.empirical()[0]) + np.median(self.size)))

    def empirical(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's own linear predictor and its variance; half an event keeps zeros finite."""
        eta, variance = self.family.empirical(self.midpoints, self.size)
        return (eta if self.offset is None else eta - self.offset), variance

    def log_likelihood(self, eta: np.ndarray | float) -> np.ndarray:
        """Each row's log probability (or density), constants included."""
        eta = self._with_offset(eta)
        result = self._constant + self.family.log_kernel(self.y, self.size, eta)
        if self.censored.any():
            result[..., self.censored] = self._ranges.log_likelihood(eta[..., self.censored])
        return result

    def derivatives(self, eta: np.ndarray | float) -> Derivatives:
        """The score, the information and the information's slope, for each row."""
        eta = self._with_offset(eta)
        result = self.family.derivatives(self.y, self.size, eta)
        if self.censored.any():
            ranges = self._ranges.derivatives(eta[..., self.censored])
            for values, replacement in zip(result, ranges, strict=True):
                values[..., self.censored] = replacement
        return result

    def expected_derivatives(self, mean: Array, sd: Array) -> tuple[Array, Array]:
        """Return each row's score and information, averaged over a normal belief about `eta`."""
        score, information, _ = self.derivatives(mean + _NODES * sd)
        return _WEIGHTS @ score, _WEIGHTS @ information

    def _with_offset(self, eta: np.ndarray | float) -> np.ndarray:
        eta = np.asarray(eta) if self.offset is None else eta + self.offset
        return np.broadcast_to(eta, np.broadcast_shapes(eta.shape, self.y.shape))

    @cached_property
    def _constant(self) -> np.ndarray:
        return self.family.log_base(self.y, self.size)

    @cached_property
    def _ranges(self) -> "_Ranges":
        assert self.y_max is not None
        return _Ranges(self.family, *(v[self.censored] for v in (self.y, self.y_max, self.size)))


class _Ranges:
    """Counts known only to lie from `low` to `high`. The cost does not depend on the width."""

    def __init__(self, family: Family, low: np.ndarray, high: np.ndarray, size: np.ndarray) -> None:
        self.family, self.size, self.binomial = family, size, family.is_bounded
        self.low, self.high = low, np.minimum(high, family.ceiling(size))
        self.beyond = self.high + 1

    def log_likelihood(self, eta: np.ndarray) -> np.ndarray:
        chance, nearest = self._chance(eta)
        ends = (self.family.log_base(count, self.size) for count in (self.low, self.high))
        base = np.where(nearest == self.low, *ends)
        at_end = base + self.family.log_kernel(nearest, self.size, eta)
        return np.log(chance, out=at_end, where=chance > 0)

    def derivatives(self, eta: np.ndarray) -> Derivatives:
        """As eta grows, probability flows into the range at one end and out at the other."""
        chance, nearest = self._chance(eta)
        _, variance, skew = self.family.derivatives(self.low, self.size, eta)
        mean = self.size * self.family.inverse_link(eta)
        # A binomial flow has a factor 1 - p, which acts as one more trial.
        trials = self.size + self.binomial
        extra = trials / self.size
        cumulant = -self.family.log_kernel(np.zeros(()), trials, eta)
        log_chance = np.log(chance, out=np.full(eta.shape, np.inf), where=chance > 0)
        first, second, third = np.zeros((3, *eta.shape))
        for count, sign in ((self.low, 1), (self.beyond, -1)):
            base = self.family.log_base(count, self.size)
            flow = sign * count * np.exp(base + count * eta - cumulant - log_chance)
            gap = count - mean * extra
            first += flow
            second += flow * gap
            third += flow * (gap**2 - variance * extra)
        return Derivatives(
            np.where(chance > 0, first, nearest - mean),
            np.where(chance > 0, np.maximum(first**2 - second, 0), variance),
            np.where(chance > 0, 3 * first * second - 2 * first**3 - third, skew),
        )

    def _chance(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The range's probability and its nearer end, which stands in where that underflows."""
        rate = self.family.inverse_link(eta)
        above = self.size * rate > (self.low + self.high) / 2
        tails = [self._tail(count, eta, above) for count in (self.low, self.beyond)]
        chance = np.abs(tails[0] - tails[1])
        return np.where(chance > 1e-280, chance, 0), np.where(above, self.high, self.low)

    def _tail(self, count: np.ndarray, eta: np.ndarray, lower: np.ndarray) -> np.ndarray:
        """P(Y < count) where `lower`, and P(Y >= count) elsewhere: the small tail is accurate."""
        count, size = np.broadcast_to(count, eta.shape), np.broadcast_to(self.size, eta.shape)
        rest = size - count + 1
        tail = np.where(count <= 0, ~lower, lower).astype(float)
        inside = (count > 0) & ((rest > 0) | (not self.binomial))
        below, upper = inside & lower, inside & ~lower
        if self.binomial:
            tail[below] = betainc(rest[below], count[below], expit(-eta[below]))
            tail[upper] = betainc(count[upper], rest[upper], expit(eta[upper]))
        else:
            tail[below] = gammaincc(count[below], size[below] * np.exp(eta[below]))
            tail[upper] = gammainc(count[upper], size[upper] * np.exp(eta[upper]))
        return tail
