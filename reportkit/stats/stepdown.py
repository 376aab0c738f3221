"""Which differences are sure, when many are tested at once.

`evidence[i, k]` is the evidence that unit i is better than unit k. A stepdown rejects what
passes a critical value, works that value out again for the comparisons left, and repeats.
Every function returns critical values: one for each unit's own comparisons, and one for all.
"""

from math import ceil

import numpy as np

_PAIRS_AT_ONCE = 200_000


def holm(evidence: np.ndarray, level: float) -> tuple[np.ndarray, float]:
    """Holm's method, where the evidence is minus the log of a one-sided p-value."""
    units = len(evidence)

    def critical(left: np.ndarray | np.integer) -> np.ndarray:
        return np.log(left / (1 - level)).astype(evidence.dtype)

    own = critical(np.full(units, 2 * (units - 1)))
    step = max(1, _PAIRS_AT_ONCE // units)
    for rows in (slice(start, start + step) for start in range(0, units, step)):
        both_ways = np.hstack([evidence[rows], evidence[:, rows].T])
        while True:
            rejected = np.count_nonzero(both_ways > own[rows, None], axis=1)
            previous, own[rows] = own[rows].copy(), critical(2 * (units - 1) - rejected)
            if np.array_equal(previous, own[rows]):
                break
    joint, pairs = np.inf, units * (units - 1)
    while (lower := float(critical(pairs - np.count_nonzero(evidence > joint)))) < joint:
        joint = lower
    return own, joint


def simulated(
    evidence: np.ndarray, scale: np.ndarray, errors: np.ndarray, level: float
) -> tuple[np.ndarray, float]:
    """Romano and Wolf's method, where the evidence is a difference times `scale`, one over its
    standard error. `errors` (draws, units) are draws of the estimates' errors."""
    units, own = len(evidence), np.empty(len(evidence))
    largest = np.zeros(len(errors), errors.dtype)
    by_unit = np.ascontiguousarray(errors.T)
    for unit in range(units):
        differences = by_unit[unit] - by_unit
        differences *= scale[unit, :, None]
        maxima = _Maxima(np.maximum(differences.max(axis=0), -differences.min(axis=0)), level)
        np.maximum(largest, maxima.values, out=largest)
        differences = differences[:, maxima.watched]
        while maxima.rejects_more(np.abs(evidence[unit])):
            above = differences[evidence[unit] <= maxima.critical].max(axis=0)
            below = differences[evidence[:, unit] <= maxima.critical].min(axis=0)
            maxima.update(np.maximum(above, -below))
        own[unit] = maxima.critical

    maxima = _Maxima(largest, level)
    by_unit = np.ascontiguousarray(errors[maxima.watched].T)
    while maxima.rejects_more(evidence):
        left = scale * (evidence <= maxima.critical)
        largest = np.zeros(by_unit.shape[1], errors.dtype)
        for unit in range(units):
            differences = by_unit[unit] - by_unit
            differences *= left[unit, :, None]
            np.maximum(largest, differences.max(axis=0), out=largest)
        maxima.update(largest)
    return own, maxima.critical


class _Maxima:
    """Each draw's largest error among the comparisons left, and the critical value they give.

    Dropping comparisons can only lower a maximum, so only the highest draws are worked out
    again. The others keep their first value, which can only err on the safe side.
    """

    def __init__(self, values: np.ndarray, level: float) -> None:
        self.values, self.rejected = values, 0
        self.place = min(ceil(level * (len(values) + 1)), len(values)) - 1
        self.watched = np.argsort(-values, kind="stable")[: 4 * (len(values) - self.place)]
        self.update(values[self.watched])

    def update(self, watched_values: np.ndarray) -> None:
        self.values[self.watched] = watched_values
        self.critical = float(np.partition(self.values, self.place)[self.place])

    def rejects_more(self, evidence: np.ndarray) -> bool:
        before, self.rejected = self.rejected, int(np.count_nonzero(evidence > self.critical))
        return self.rejected > before
