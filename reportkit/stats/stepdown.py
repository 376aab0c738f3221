"""Which differences are sure, when many are tested at once.

`evidence[i, k]` is the evidence that unit i is better than unit k. A stepdown rejects what
passes a critical value, works that value out again for the comparisons left, and repeats.
Critical values are of two kinds: one for each unit's own comparisons, and one for all jointly.
"""

from collections.abc import Callable
from math import ceil

import numpy as np
from scipy.special import ndtr, ndtri

from reportkit.stats.tally import runs

_CROWDING = 0.1  # in standard errors


def holm(
    evidence: np.ndarray, level: float, evidence_of: Callable[[np.ndarray], np.ndarray]
) -> tuple[np.ndarray, float]:
    """Return Holm's critical values. `evidence_of` puts a one-sided p-value on their scale."""
    units = len(evidence)

    def critical(left: np.ndarray | np.integer) -> np.ndarray:
        return evidence_of(np.asarray((1 - level) / left)).astype(evidence.dtype)

    own = critical(np.full(units, 2 * (units - 1)))
    for rows in runs(units, units):
        both_ways = np.hstack([evidence[rows], evidence[:, rows].T])
        while True:
            rejected = np.sum(both_ways > own[rows, None], axis=1, dtype=np.int32)
            previous, own[rows] = own[rows].copy(), critical(2 * (units - 1) - rejected)
            if np.array_equal(previous, own[rows]):
                break
    joint, pairs = np.inf, units * (units - 1)
    while (lower := float(critical(pairs - np.count_nonzero(evidence > joint)))) < joint:
        joint = lower
    return own, joint


def integrated_own(evidence: np.ndarray, variance: np.ndarray, level: float) -> np.ndarray:
    """Each unit's critical z for independent estimates, with no simulation.

    Given a unit's own error its comparisons are independent (Dunnett), which leaves one integral.
    Starting from Bonferroni's value, every pass stays on the safe side of the answer.
    """
    units, sd = len(variance), np.sqrt(np.maximum(variance, 1e-30))
    others = ~np.eye(units, dtype=bool)
    reach = np.hypot(sd[:, None], sd) / sd
    critical = np.full(units, -ndtri((1 - level) / (2 * units - 2)))
    for _ in range(100):
        error, weight = _own_errors(critical)
        shift = (error * sd)[:, :, None] / sd
        limit = critical[:, None]
        below, above = (
            ndtr(sign * shift - np.where(others & (side <= limit), limit * reach, np.inf))
            for sign, side in ((1, evidence), (-1, evidence.T))
        )
        risk = np.sum(weight * (1 - np.prod(1 - below - above, axis=2)), axis=0)
        previous, critical = critical, -ndtri((1 - level) * ndtr(-critical) / risk)
        if np.abs(previous - critical).max() < 1e-3:
            break
    return critical


def _own_errors(critical: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(nodes, units) points and weights for a standard normal. They crowd around the critical
    value, where the risk jumps for a unit that is far less precise than the rest."""
    nodes, weights = np.polynomial.legendre.leggauss(28)
    first, last = np.arcsinh(-critical / _CROWDING), np.arcsinh(4 / _CROWDING)
    steps = first + (last - first) * (nodes[:, None] + 1) / 2
    error = critical + _CROWDING * np.sinh(steps)
    weight = weights[:, None] * (last - first) / 2 * _CROWDING * np.cosh(steps)
    weight *= np.exp(-(error**2) / 2) / np.sqrt(2 * np.pi)
    return np.vstack([error, -error]), np.vstack([weight, weight])


def simulated_own(
    evidence: np.ndarray, scale: np.ndarray, errors: np.ndarray, level: float
) -> np.ndarray:
    """Each unit's critical z by Romano and Wolf's method. `scale` is one over each difference's
    standard error, and `errors` (units, draws) are draws of the estimates' errors."""
    critical = np.empty(len(evidence))
    for unit in range(len(evidence)):
        differences = errors[unit] - errors
        differences *= scale[unit, :, None]
        maxima = _Maxima(np.maximum(differences.max(axis=0), -differences.min(axis=0)), level)
        differences = differences.take(maxima.watched, axis=1)
        while maxima.rejects_more(np.abs(evidence[unit])):
            above = differences[evidence[unit] <= maxima.critical].max(axis=0)
            below = differences[evidence[:, unit] <= maxima.critical].min(axis=0)
            maxima.update(np.maximum(above, -below))
        critical[unit] = maxima.critical
    return critical


def simulated_joint(
    evidence: np.ndarray, scale: np.ndarray, errors: np.ndarray, level: float
) -> float:
    """The critical z for all comparisons at once. The arguments are those of `simulated_own`."""

    def largest(draws: np.ndarray, critical: float) -> np.ndarray:
        result = np.zeros(draws.shape[1], draws.dtype)
        for unit in range(1, len(draws)):
            differences = draws[unit] - draws[:unit]
            differences *= scale[unit, :unit, None]
            for sign, side in ((1, evidence[unit, :unit]), (-1, evidence[:unit, unit])):
                left = differences if side.max() <= critical else differences[side <= critical]
                extreme = (np.max if sign > 0 else np.min)(left, axis=0, initial=0)
                np.maximum(result, sign * extreme, out=result)
        return result

    maxima = _Maxima(largest(errors, np.inf), level)
    watched = errors.take(maxima.watched, axis=1)
    while maxima.rejects_more(evidence):
        maxima.update(largest(watched, maxima.critical))
    return maxima.critical


class _Maxima:
    """Each draw's largest error among the comparisons left, and the critical value they give.

    Dropping comparisons can only lower a maximum, so only the highest draws are worked out
    again. The others keep their first value, which can only err on the safe side.
    """

    def __init__(self, values: np.ndarray, level: float) -> None:
        self.values, self.rejected = values, 0
        self.place = min(ceil(level * (len(values) + 1)), len(values)) - 1
        cut = max(0, len(values) - 4 * (len(values) - self.place))
        self.watched = np.flatnonzero(values >= np.partition(values, cut)[cut])
        self.update(values[self.watched])

    def update(self, watched_values: np.ndarray) -> None:
        self.values[self.watched] = watched_values
        self.critical = float(np.partition(self.values, self.place)[self.place])

    def rejects_more(self, evidence: np.ndarray) -> bool:
        before, self.rejected = self.rejected, int(np.count_nonzero(evidence > self.critical))
        return self.rejected > before
