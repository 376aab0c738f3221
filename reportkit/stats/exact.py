"""Exact tests that compare two counts. They hold for zeros, and counts need not be whole."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, xlogy

from reportkit.stats.families import POISSON, Family

_TERMS = 24  # of a tail's series; what is left is bounded by a geometric series


@dataclass(frozen=True, eq=False)
class Counts:
    """One side of a set of comparisons. The arrays of the two sides must broadcast."""

    y: np.ndarray
    size: np.ndarray
    offset: np.ndarray

    def __getitem__(self, index: object) -> "Counts":
        return Counts(self.y[index], self.size[index], self.offset[index])  # type: ignore[call-overload]


def conditional_p(family: Family, high: Counts, low: Counts, terms: int = _TERMS) -> np.ndarray:
    """The one-sided p-value that `high` has the higher level, given the pair's total count.

    This is Fisher's test for proportions and the binomial test for rates. The tail is summed for
    `terms` terms and the rest is bounded above, so any number of terms gives a valid test.
    """
    odds = np.exp(high.offset - low.offset)
    if family is POISSON:
        odds = odds * high.size / low.size
        total = high.y + low.y
        log_chance = gammaln(total + 1) - gammaln(high.y + 1) - gammaln(low.y + 1)
        log_chance += high.y * np.log(odds) - total * np.log1p(odds)
    else:
        log_chance = _log_choose(high.y, high.size) + _log_choose(low.y, low.size)
        if np.all(odds == 1):
            log_chance -= _log_choose(high.y + low.y, high.size + low.size)
        else:
            log_chance += _tilt(high, low, odds)

    def next_ratio(moved: int) -> np.ndarray:
        """What moving one more event from `low` to `high` multiplies the chance by."""
        ratio = odds * np.maximum(low.y - moved, 0) / (high.y + (1 + moved))
        if family.is_bounded:
            ratio *= np.maximum(high.size - high.y - moved, 0) / (low.size - low.y + (1 + moved))
        return ratio

    first_ratio = ratio = next_ratio(0)
    series, term = 0.0, 1.0
    for moved in range(1, terms + 1):
        series, term, ratio = series + term, term * np.minimum(ratio, 1), next_ratio(moved)
    tail = np.exp(log_chance) * (series + term / np.maximum(1 - ratio, 1e-12))
    # While the chances still rise, the count is below its mode, and nowhere near significant.
    return np.where(first_ratio < 1, np.minimum(tail, 1), 1)


def _log_choose(y: np.ndarray, size: np.ndarray) -> np.ndarray:
    return gammaln(size + 1) - gammaln(y + 1) - gammaln(size - y + 1)


def _tilt(high: Counts, low: Counts, odds: np.ndarray) -> np.ndarray:
    """The rest of the log chance when the two sides' odds differ by a known factor.

    Take the two rates with those odds under which the total is the expected one. The total is
    then at its mode, whose chance is at least 1 / sqrt(1 + 6.5 variance).
    """
    size = high.size + low.size
    total = np.clip(high.y + low.y, 1e-9 * size, (1 - 1e-9) * size)
    square, linear = odds * (size - total), odds * (high.size - total) + low.size - total
    root = np.sqrt(linear**2 + 4 * square * total) + np.abs(linear)
    low_odds = np.where(linear > 0, 2 * total / root, root / (2 * square))
    log_chance, variance = np.zeros((2, *total.shape))
    for side, side_odds in ((high, odds * low_odds), (low, low_odds)):
        log_chance += xlogy(side.y, side_odds) - side.size * np.log1p(side_odds)
        variance += side.size * side_odds / (1 + side_odds) ** 2
    return log_chance + np.log1p(6.5 * variance) / 2
