"""Who differs from the average or from a target, judged on each unit's own, unshrunk data.

Limits allow for chance alone, or also for the usual spread between units (Spiegelhalter, 2005).
Observations have one row a unit; `effective_counts` makes those from people's rows. Values are on
the natural scale (a proportion, rate, ratio or estimate), with any offset taken out.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import ndtr, ndtri, softmax, stdtrit

from reportkit.stats.families import POISSON, Array, Family, Limits, Observations
from reportkit.stats.mixed import fit_mixed
from reportkit.stats.own import count_range, levels_of, offset_of, own_estimates
from reportkit.stats.ranges import completions

_NODES = np.linspace(-9, 9, 37)[:, None]  # in SDs of the narrower of two distributions
WINSORISED_SHARE = 0.1  # of z-scores in each tail
SET_ASIDE = 0.998  # units beyond these limits are no part of the usual spread
_MOST_REFITS = 5


def sides(p_above: np.ndarray, p_below: np.ndarray, level: float) -> np.ndarray:
    """1 for a result that is too high at this two-sided level, -1 too low, and otherwise 0."""
    tail = (1 - level) / 2
    return (p_above <= tail).astype(int) - (p_below <= tail)


def bisect(is_too_low: Callable[[Array], Any], low: Array, high: Array, halvings: int) -> Array:
    """Return the highest points between `low` and `high` that were found to be too low."""
    for _ in range(halvings):
        middle = (low + high) / 2
        too_low = is_too_low(middle)
        low, high = np.where(too_low, middle, low), np.where(too_low, high, middle)
    return low


@dataclass(frozen=True)
class TrueLevels:
    """Normal on the link scale. With an SD of 0, its tail chances are the exact tests."""

    centre: Any  # a number, or for `tails` one for each row
    sd: float

    @classmethod
    def alike(cls, family: Family, value: float) -> Self:
        """Return those of units that all have this proportion, rate or mean."""
        return cls(float(family.link(value)), 0)

    def tails(self, observations: Observations) -> tuple[np.ndarray, np.ndarray]:
        """The chances of a result at least so high, and so low. A range counts by its far end."""
        family, size = observations.family, observations.size
        eta, (least, most) = self.centre + offset_of(observations), count_range(observations)
        if not family.is_count:
            size = size + self.sd**2
            return family.at_least(least, size, eta), family.at_most(least, size, eta)
        above = self._at_least(family, least, size, eta)
        if not self.sd:
            return above, family.at_most(most, size, family.inverse_link(eta))
        return above, 1 - self._at_least(family, most + 1, size, eta)

    def limits(self, family: Family, size: np.ndarray, level: float) -> Limits:
        """The figures at which a tail chance, smooth between whole counts, meets the level."""
        tail = (1 - level) / 2
        if not family.is_count:
            reach = -ndtri(tail) * np.sqrt(size + self.sd**2)
            return self.centre - reach, self.centre + reach
        sizes, wanted = np.tile(size, 2), np.repeat([1 - tail, tail], len(size))
        mean = sizes * family.inverse_link(self.centre + 5 * self.sd)
        high = sizes + 1 if family.is_bounded else mean + 10 * mean**0.5 + 20
        chance = partial(self._at_least, family, size=sizes, eta=np.full(len(sizes), self.centre))
        lower, upper = np.split(bisect(lambda y: chance(y) > wanted, 0 * high, high, 40), 2)
        upper = np.minimum(upper, family.ceiling(size))
        return np.maximum(lower - 1, 0) / size, upper / size

    def _at_least(self, family: Family, y: Array, size: Array, eta: Array) -> Array:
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
            return funnel(observations, self.centre).flags(level)
        gap, variance = _steadied(observations, self.centre)
        beyond = np.abs(gap) >= ndtri((1 + level) / 2) * np.sqrt(variance + self.extra_variance)
        return np.sign(gap).astype(int) * beyond

    def limits(self, family: Family, size: np.ndarray, level: float) -> Limits:
        if not self.extra_variance:
            return TrueLevels.alike(family, self.centre).limits(family, size, level)
        variance = family.stabilised_variance(size) + self.extra_variance
        centre, reach = family.stabilised(self.centre), ndtri((1 + level) / 2) * np.sqrt(variance)
        return family.unstabilised(centre - reach), family.unstabilised(centre + reach)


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

    def limits(self, family: Family, size: np.ndarray, level: float) -> Limits:
        return self.true_levels(level).limits(family, size, level)

    def true_levels(self, level: float) -> TrueLevels:
        """Widened as a prediction interval is, since the centre and spread are estimates."""
        share, freedom = (1 + level) / 2, self.units - 1
        widening = (stdtrit(freedom, share) / ndtri(share)) ** 2 * (self.units + 1) / freedom
        variance = widening * (self.extra_variance + self.noise) - self.noise
        return TrueLevels(self.centre, float(np.sqrt(variance)))


# Each has φ, the mean square of the z-scores, as `dispersion`; and τ² as `extra_variance`.
Overdispersion = WinsorisedSpread | FittedSpread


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
        typical = (np.mean((information / (1 + variance * information)) ** 2) + 1e-300) ** -0.5
        spread = FittedSpread(centre, 1, variance, len(ordinary), float(typical - variance))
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


def own_interval(observations: Observations, level: float) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's interval for a proportion, the exact one for a rate, and the normal one.

    For a censored count it spans the intervals of both bounds.
    """
    family, size, z = observations.family, observations.size, ndtri((1 + level) / 2)
    least, most = count_range(observations)
    if family.is_bounded:
        low, high = _wilson_low(least, size, z), 1 - _wilson_low(size - most, size, z)
    else:
        low, high = family.exact_limits(least, most, size, (1 - level) / 2)
    if (offset := offset_of(observations)).any():
        with np.errstate(divide="ignore"):
            low, high = family.inverse_link(family.link(np.array([low, high])) - offset)
    return low, high


@dataclass(frozen=True, eq=False)
class Funnel:
    """A unit is flagged exactly when it lies beyond the limits for its size.

    The exception is a proportion with an offset, which is tested at its own expected rate, while
    limits can be drawn only for the average one.
    """

    observations: Observations
    centre: float
    p_above: np.ndarray  # the chance of a result at least this high, were the unit at the centre
    p_below: np.ndarray

    @property
    def tails(self) -> np.ndarray:
        return np.array([self.p_above, self.p_below])

    def flags(self, level: float, spread: Overdispersion | None = None) -> np.ndarray:
        """1 above the upper limit, -1 below the lower one, and otherwise 0."""
        flags = sides(self.p_above, self.p_below, level)
        if spread:
            return np.where(flags == spread.sides(self.observations, level), flags, 0)
        return flags

    def limits(self, sizes: Array, level: float, spread: Overdispersion | None = None) -> Limits:
        """Lower and upper limits at these trials, exposures, expected counts or variances."""
        family, sizes = self.observations.family, np.asarray(sizes, float)
        chance = TrueLevels.alike(family, self.centre).limits(family, sizes, level)
        if not spread:
            return chance
        low, high = spread.limits(family, sizes, level)
        return np.minimum(low, chance[0]), np.maximum(high, chance[1])


def funnel(observations: Observations, target: float | None = None) -> Funnel:
    """Compare units with `target`, or by default with the level of all of them pooled."""
    centre = pooled_level(observations) if target is None else target
    tails = TrueLevels.alike(observations.family, centre).tails(observations)
    return Funnel(observations, centre, *tails)


def discoveries(p_above: np.ndarray, p_below: np.ndarray, level: float) -> np.ndarray:
    """Flags of which an expected share of at most 1 - level is false (Benjamini and Hochberg)."""
    tails = np.sort(np.minimum(p_above, p_below))
    passing = np.flatnonzero(2 * tails <= (1 - level) * np.arange(1, len(tails) + 1) / len(tails))
    cut = tails[passing[-1]] if passing.size else -1
    return (p_above <= cut).astype(int) - (p_below <= cut)


def pooled_level(observations: Observations) -> float:
    """The likeliest level, were it the same for all: total events over total size, or the
    precision-weighted mean."""
    level = own_estimates(observations, np.zeros(len(observations), int)).mean[0]
    if observations.censored.any():  # midpoints are only a first guess
        derivatives = observations.derivatives
        level = bisect(lambda at: derivatives(at).score.sum() > 0, level - 20, level + 20, 50)
    return float(observations.family.inverse_link(level))


def _wilson_low(y: np.ndarray, size: np.ndarray, z: float) -> np.ndarray:
    return y**2 / size / (y + z**2 / 2 + z * np.sqrt(y * (1 - y / size) + z**2 / 4))
