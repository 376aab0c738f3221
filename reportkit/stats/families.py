"""How data arise from a linear predictor: binomial, Poisson, or normal with known variance."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import betainc, expit, gammainc, gammaincc, gammaln, logit, xlogy

Family = Literal["binomial", "poisson", "normal"]


def link(family: Family, x: np.ndarray | float) -> np.ndarray:
    """From a proportion, rate or mean to the linear predictor."""
    x = np.asarray(x)
    return logit(x) if family == "binomial" else np.log(x) if family == "poisson" else x


def inverse_link(family: Family, eta: np.ndarray | float) -> np.ndarray:
    """From the linear predictor to a proportion, rate or mean."""
    eta = np.asarray(eta)
    return expit(eta) if family == "binomial" else np.exp(eta) if family == "poisson" else eta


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
        if self.family != "normal" or not len(self):
            return 1.0
        return float(np.sqrt(np.var(self.empirical()[0]) + np.median(self.size)))

    def empirical(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's own linear predictor and its variance; half an event keeps zeros finite."""
        y = self.midpoints
        if self.family == "binomial":
            events, others = y + 0.5, self.size - y + 0.5
            eta, variance = np.log(events / others), 1 / events + 1 / others
        elif self.family == "poisson":
            eta, variance = np.log((y + 0.5) / self.size), 1 / (y + 0.5)
        else:
            eta, variance = y, self.size
        return (eta if self.offset is None else eta - self.offset), variance

    def log_likelihood(self, eta: np.ndarray | float) -> np.ndarray:
        """Each row's log probability (or density), constants included."""
        eta = self._with_offset(eta)
        if self.family == "normal":
            return self._constant - 0.5 * (self.y - eta) ** 2 / self.size
        result = self._constant + self.y * eta - self.size * _cumulant(self.family, eta)
        if self.censored.any():
            result[..., self.censored] = self._ranges.log_likelihood(eta[..., self.censored])
        return result

    def derivatives(self, eta: np.ndarray | float) -> Derivatives:
        """The score, the information and the information's slope, for each row."""
        eta = self._with_offset(eta)
        if self.family == "normal":
            information = np.broadcast_to(1 / self.size, eta.shape)
            return Derivatives((self.y - eta) * information, information, np.zeros(eta.shape))
        result = _count_derivatives(self.family, self.y, self.size, eta)
        if self.censored.any():
            ranges = self._ranges.derivatives(eta[..., self.censored])
            for values, replacement in zip(result, ranges, strict=True):
                values[..., self.censored] = replacement
        return result

    def _with_offset(self, eta: np.ndarray | float) -> np.ndarray:
        eta = np.asarray(eta) if self.offset is None else eta + self.offset
        return np.broadcast_to(eta, np.broadcast_shapes(eta.shape, self.y.shape))

    @cached_property
    def _constant(self) -> np.ndarray:
        return _log_base(self.family, self.y, self.size)

    @cached_property
    def _ranges(self) -> "_Ranges":
        assert self.y_max is not None
        return _Ranges(self.family, *(v[self.censored] for v in (self.y, self.y_max, self.size)))


class _Ranges:
    """Counts known only to lie from `low` to `high`. The cost does not depend on the width."""

    def __init__(self, family: Family, low: np.ndarray, high: np.ndarray, size: np.ndarray) -> None:
        self.family, self.size, self.binomial = family, size, family == "binomial"
        self.low, self.high = low, np.minimum(high, size) if self.binomial else high
        self.beyond = self.high + 1

    def log_likelihood(self, eta: np.ndarray) -> np.ndarray:
        chance, nearest = self._chance(eta)
        ends = (_log_base(self.family, count, self.size) for count in (self.low, self.high))
        base = np.where(nearest == self.low, *ends)
        at_end = base + nearest * eta - self.size * _cumulant(self.family, eta)
        return np.log(chance, out=at_end, where=chance > 0)

    def derivatives(self, eta: np.ndarray) -> Derivatives:
        """As eta grows, probability flows into the range at one end and out at the other."""
        chance, nearest = self._chance(eta)
        _, variance, skew = _count_derivatives(self.family, self.low, self.size, eta)
        mean = self.size * inverse_link(self.family, eta)
        # A binomial flow has a factor 1 - p, which acts as one more trial.
        trials = self.size + self.binomial
        extra = trials / self.size
        cumulant = trials * _cumulant(self.family, eta)
        log_chance = np.log(chance, out=np.full(eta.shape, np.inf), where=chance > 0)
        first, second, third = np.zeros((3, *eta.shape))
        for count, sign in ((self.low, 1), (self.beyond, -1)):
            base = _log_base(self.family, count, self.size)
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
        rate = inverse_link(self.family, eta)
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


def _count_derivatives(
    family: Family, y: np.ndarray, size: np.ndarray, eta: np.ndarray
) -> Derivatives:
    rate = inverse_link(family, eta)
    mean = size * rate
    if family == "poisson":
        return Derivatives(y - mean, mean, mean.copy())
    information = mean * (1 - rate)
    return Derivatives(y - mean, information, information * (1 - 2 * rate))


def _cumulant(family: Family, eta: np.ndarray) -> np.ndarray:
    """Minus the log probability of no event, in one trial or one unit of exposure."""
    if family == "poisson":
        return np.exp(eta)
    return np.maximum(eta, 0) + np.log1p(np.exp(-np.abs(eta)))


def _log_base(family: Family, y: np.ndarray, size: np.ndarray) -> np.ndarray:
    """The part of the log likelihood that is free of the linear predictor."""
    if family == "binomial":
        return gammaln(size + 1) - gammaln(y + 1) - gammaln(size - y + 1)
    if family == "poisson":
        return xlogy(y, size) - gammaln(y + 1)
    return -0.5 * np.log(2 * np.pi * size)
