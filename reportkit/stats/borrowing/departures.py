"""Heavy tails, as a spike-and-slab mixture: a few units stand apart, or change abruptly.

A departure adds an amount, from one of a few normal slabs, to some of a unit's periods. Each unit's
is drawn with its other effects integrated out. The slabs' shares have a Dirichlet prior.
"""

from typing import NamedTuple, Self

import numpy as np

# In SDs of a typical unit's own figure. The lopsided two give skew, and the last an outlier.
MEANS = np.array([1.0, -1.0, 0.0, 0.0])
SDS = np.array([0.7, 0.7, 3.0, 12.0])
# A Dirichlet prior: before the data are seen, about 1 unit in 20 departs in each way.
ORDINARY, DEPARTING = 20.0, np.array([0.3, 0.3, 0.3, 0.15])
ROUNDS = 3  # of drawing the kinds and their shares in turn


class Departure(NamedTuple):
    """Each unit's. Where it has none, the mean and variance are zero."""

    pattern: np.ndarray  # (units, periods): 1 where it applies
    mean: np.ndarray
    variance: np.ndarray


class Departures:
    """One departure at most for each unit. Patterns with the same `family` are equally common."""

    def __init__(self, units: int, patterns: np.ndarray, family: np.ndarray, widest: float) -> None:
        sizes, count = len(MEANS), len(patterns)
        self.patterns, self.sds = patterns, np.append(SDS[:-1], max(SDS[-1], widest))
        self.pattern_of = np.append(0, np.repeat(np.arange(count), sizes))
        self.means = np.append(0, np.tile(MEANS, count))
        self.variances = np.append(0, np.tile(self.sds**2, count))
        self.kind = np.append(0, 1 + (sizes * family[:, None] + np.arange(sizes)).ravel())
        self.prior = np.append(ORDINARY, np.tile(DEPARTING, family.max() + 1))
        self.shares, self.chosen = self.prior / self.prior.sum(), np.zeros(units, np.intp)

    @classmethod
    def lasting(cls, units: int, periods: int, widest: float) -> Self:
        return cls(units, np.ones((1, periods)), np.zeros(1, np.intp), widest)

    @classmethod
    def abrupt(cls, units: int, periods: int, widest: float) -> Self:
        """A change in the latest period; an earlier one that stayed; or one that passed."""
        steps = np.triu(np.ones((periods, periods)))[:0:-1]
        family = np.repeat([0, 1, 2], [1, periods - 2, periods - 1])
        patterns = np.vstack([steps, np.eye(periods)[:-1]])
        return cls(units, patterns, np.unique(family, return_inverse=True)[1], widest)

    @property
    def current(self) -> Departure:
        chosen = self.chosen
        pattern = self.patterns[self.pattern_of[chosen]]
        return Departure(pattern, self.means[chosen], self.variances[chosen])

    def update(self, weight: np.ndarray, residual: np.ndarray, rng: np.random.Generator) -> None:
        """`weight` (units, periods, periods) is the precision of `residual` with no departure."""
        squares = (self.patterns[:, :, None] * self.patterns[:, None]).reshape(-1, weight[0].size)
        information = (squares @ weight.reshape(len(weight), -1).T)[self.pattern_of]
        score = (self.patterns @ np.einsum("ust,ut->su", weight, residual))[self.pattern_of]
        mean, variance = self.means[:, None], self.variances[:, None]
        growth, left = 1 + variance * information, score - mean * information
        gain = (mean * (score + left) + variance * left**2 / growth - np.log(growth)) / 2
        likelihood = np.exp(gain - gain.max(axis=0))
        for _ in range(ROUNDS):
            prior = (self.shares / np.bincount(self.kind))[self.kind]
            total = np.cumsum(likelihood * prior[:, None], axis=0)
            self.chosen = np.sum(total < rng.random(len(weight)) * total[-1], axis=0)
            counts = np.bincount(self.kind[self.chosen], minlength=len(self.prior))
            self.shares = np.maximum(rng.dirichlet(self.prior + counts), 1e-12)
