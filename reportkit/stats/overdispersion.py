"""How far a unit's own result can stray, by chance alone or with the usual spread between units."""

from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from scipy.special import ndtr, ndtri, softmax, stdtrit

from reportkit.stats.families import POISSON, Family, Observations
from reportkit.stats.mixed import fit_mixed
from reportkit.stats.own import count_range, levels_of, offset_of
from reportkit.stats.ranges import completions

_NODES = np.linspace(-9, 9, 37)[:, None]  # in SDs of the narrower of two distributions
WINSORISED_SHARE = 0.1  # of z-scores in each tail
SET_ASIDE = 0.998  # units beyond these limits are no part of the usual spread
_MOST_REFITS = 5


def sides(p_above: np.ndarray, p_below: np.ndarray, level: float) -> np.ndarray:
    """1 for a result that is too high at this two-sided level, -1 too low, and otherwise 0."""
    tail = (1 - level) / 2
    return (p_above <= tail).astype(int) - (p_below <= tail)


@dataclass(frozen=True)
class TrueLevels:
    """Normal on the link scale. With an SD of 0, its tail chances are the exact tests."""

    centre: Any  # a number, or for `tails` one for each row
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


class Overdispersion(Protocol):
    @property
    def dispersion(self) -> float:
        """φ: the mean square of the z-scores, about 1 or less where only chance is at work."""

    @property
    def extra_variance(self) -> float:
        """τ², on the method's own scale."""

    def sides(self, observations: Observations, level: float) -> np.ndarray: ...

    def limits(
        self, family: Family, size: np.ndarray, level: float
    ) -> tuple[np.ndarray, np.ndarray]: ...


@dataclass(frozen=True)
class WinsorisedSpread:
    """Spiegelhalter's (2005) additive model, on the scale that steadies the variance.

    Winsorising takes a third off φ even when no unit is unusual, so these limits flag several
    times the share that they claim. They are the convention.
    """

    centre: float  # on the natural scale
    dispersion: float
    units: int
    weights: float  # Σw − Σw²/Σw

    @property
    def extra_variance(self) -> float:
        return max(0.0, (self.units * self.dispersion - (self.units - 1)) / self.weights)

    def sides(self, observations: Observations, level: float) -> np.ndarray:
        if not self.extra_variance:
            return sides(*self._alike(observations.family).tails(observations), level)
        gap, variance = _steadied(observations, self.centre)
        beyond = np.abs(gap) >= ndtri((1 + level) / 2) * np.sqrt(variance + self.extra_variance)
        return np.sign(gap).astype(int) * beyond

    def limits(
        self, family: Family, size: np.ndarray, level: float
    ) -> tuple[np.ndarray, np.ndarray]:
        if not self.extra_variance:
            return self._alike(family).limits(family, size, level)
        variance = family.stabilised_variance(size) + self.extra_variance
        centre, reach = family.stabilised(self.centre), ndtri((1 + level) / 2) * np.sqrt(variance)
        return family.unstabilised(centre - reach), family.unstabilised(centre + reach)

    def _alike(self, family: Family) -> TrueLevels:
        return TrueLevels(float(family.link(self.centre)), 0)


@dataclass(frozen=True)
class FittedSpread:
    """The mixed model of the ordinary units, on the link scale, with exact tail chances."""

    centre: float
    dispersion: float
    extra_variance: float
    units: int  # that it was fitted to
    noise: float  # the variance of a unit's own estimate, among those that tell most of the spread

    def sides(self, observations: Observations, level: float) -> np.ndarray:
        return sides(*self.true_levels(level).tails(observations), level)

    def limits(
        self, family: Family, size: np.ndarray, level: float
    ) -> tuple[np.ndarray, np.ndarray]:
        return self.true_levels(level).limits(family, size, level)

    def true_levels(self, level: float) -> TrueLevels:
        """Widened as a prediction interval is, since the centre and spread are estimates."""
        share, freedom = (1 + level) / 2, self.units - 1
        widening = (stdtrit(freedom, share) / ndtri(share)) ** 2 * (self.units + 1) / freedom
        variance = widening * (self.extra_variance + self.noise) - self.noise
        return TrueLevels(self.centre, float(np.sqrt(variance)))


def winsorised_spread(observations: Observations, centre: float) -> WinsorisedSpread:
    if len(observations) < 2:
        return WinsorisedSpread(centre, 0.0, 1, 1.0)
    squares = []
    for table in completions(observations):
        gap, variance = _steadied(table, centre)
        z = gap / np.sqrt(variance)
        squares.append(np.clip(z, *np.quantile(z, [WINSORISED_SHARE, 1 - WINSORISED_SHARE])) ** 2)
    weight = 1 / variance
    weights = float(weight.sum() - weight @ weight / weight.sum())
    return WinsorisedSpread(centre, float(np.mean(squares)), len(z), weights)


def fitted_spread(observations: Observations, average: float) -> FittedSpread:
    """Set aside the units that the convention flags, then take back each that the rest could
    well have produced. So outliers do not widen their own limits, and nothing is winsorised."""
    family = observations.family
    if len(observations) < 2:
        return FittedSpread(float(family.link(average)), 1.0, 0.0, 2, 0.0)
    aside = winsorised_spread(observations, average).sides(observations, SET_ASIDE) != 0
    for refit in range(_MOST_REFITS, -1, -1):
        if 2 * aside.sum() >= len(aside) - 1:  # with no majority, no unit is ordinary
            aside[:] = False
        ordinary = observations.take(~aside)
        fit = fit_mixed(ordinary)
        centre, variance = float(fit.coefficients[0]), fit.unit_variance
        information = ordinary.derivatives(centre).information
        noise = (
            np.mean((information / (1 + variance * information)) ** 2) + 1e-300
        ) ** -0.5 - variance
        spread = FittedSpread(centre, 1, variance, len(ordinary), float(noise))
        ordinary_too = spread.sides(observations.take(aside), SET_ASIDE) == 0
        if not (refit and ordinary_too.any()):
            break
        aside[np.flatnonzero(aside)[ordinary_too]] = False
    squares = [pearson_squares(table) for table in completions(ordinary)]
    dispersion = float(np.mean(np.sum(squares, axis=1))) / (len(ordinary) - 1)
    return replace(spread, dispersion=dispersion)


def pearson_squares(observations: Observations) -> np.ndarray:
    """Each unit's squared z-score against the level of all of them pooled."""
    level = levels_of(observations, np.zeros(len(observations), int))[0][0]
    score, information, _ = observations.derivatives(level)
    return score**2 / information


def _steadied(observations: Observations, centre: float) -> tuple[np.ndarray, np.ndarray]:
    """Each unit's distance from the centre, and its variance. A range counts by its near end."""
    family, size, offset = observations.family, observations.size, offset_of(observations)
    expected = family.inverse_link(family.link(centre) + offset)
    least, most = count_range(observations)
    nearest = least if not family.is_count else np.clip(expected, least / size, most / size)
    gap = family.stabilised(nearest) - family.stabilised(expected)
    factor = np.exp(offset) if family is POISSON else 1  # an offset multiplies the exposure
    return gap / np.sqrt(factor), family.stabilised_variance(size) / factor
