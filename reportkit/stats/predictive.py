"""How far a unit's own result can stray, if true levels are alike or spread on a bell curve."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri, softmax

from reportkit.stats.families import Family, Observations
from reportkit.stats.own import count_range, offset_of

_NODES = np.linspace(-9, 9, 37)[:, None]  # in SDs of the narrower of two distributions


def sides(p_above: np.ndarray, p_below: np.ndarray, level: float) -> np.ndarray:
    """1 for a result that is too high at this two-sided level, -1 too low, and otherwise 0."""
    tail = (1 - level) / 2
    return (p_above <= tail).astype(int) - (p_below <= tail)


@dataclass(frozen=True)
class TrueLevels:
    """Normal on the link scale. With an SD of 0, its tail chances are the exact tests."""

    centre: float
    sd: float

    def tails(self, observations: Observations) -> tuple[np.ndarray, np.ndarray]:
        """The chances of a result at least so high, and so low. A range counts by its far end."""
        family, size = observations.family, observations.size
        eta, (least, most) = self.centre + offset_of(observations), count_range(observations)
        if not family.is_count:
            z = (least - eta) / np.sqrt(size + self.sd**2)
            return ndtr(-z), ndtr(z)
        above = self._at_least(family, least, size, eta)
        if not self.sd:
            return above, family.at_most(most, size, family.inverse_link(eta))
        return above, 1 - self._at_least(family, most + 1, size, eta)

    def limits(
        self, family: Family, size: np.ndarray, level: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The figures at which a tail chance, smooth between whole counts, meets the level."""
        tail = (1 - level) / 2
        if not family.is_count:
            reach = -ndtri(tail) * np.sqrt(size + self.sd**2)
            return self.centre - reach, self.centre + reach
        sizes, wanted = np.tile(size, 2), np.repeat([1 - tail, tail], len(size))
        mean = sizes * family.inverse_link(self.centre + 5 * self.sd)
        low, high = 0 * sizes, sizes + 1 if family.is_bounded else mean + 10 * mean**0.5 + 20
        eta = np.full(len(sizes), self.centre)
        for _ in range(40):
            middle = (low + high) / 2
            too_low = self._at_least(family, middle, sizes, eta) > wanted
            low, high = np.where(too_low, middle, low), np.where(too_low, high, middle)
        lower, upper = np.split(low, 2)
        upper = np.minimum(upper, family.ceiling(size))
        return np.maximum(lower - 1, 0) / size, upper / size

    def _at_least(
        self, family: Family, y: np.ndarray, size: np.ndarray, eta: np.ndarray
    ) -> np.ndarray:
        """A count reaches y when the level passes a threshold, which is a beta or gamma variable
        on the link scale. Sum over whichever of the two varies less."""
        if not self.sd:
            return family.at_least(y, size, family.inverse_link(eta))
        rest = family.ceiling(size) - y + 1
        chance, open_ = (y <= 0).astype(float), (y > 0) & (rest > 1e-9)
        with np.errstate(divide="ignore"):
            variance = 1 / y + 1 / rest
        noisy = open_ & (variance >= self.sd**2)
        rates = family.inverse_link(eta[noisy] + self.sd * _NODES)
        weights = softmax(-(_NODES[:, 0] ** 2) / 2)
        chance[noisy] = weights @ family.at_least(y[noisy], size[noisy], rates)

        precise = open_ & ~noisy
        y, size, rest = y[precise], size[precise], rest[precise]
        threshold = np.log(y / (rest if family.is_bounded else size))
        threshold = threshold + np.sqrt(variance[precise]) * _NODES
        density = Observations(family, y, size + family.is_bounded).log_likelihood(threshold)
        passed = ndtr((eta[precise] - threshold) / self.sd)
        chance[precise] = np.sum(softmax(density, axis=0) * passed, axis=0)
        return chance
