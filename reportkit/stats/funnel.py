"""Who differs from the average or from a target, judged on each unit's own, unshrunk data.

Observations have one row a unit; `effective_counts` makes those from people's rows. Values are on
the natural scale (a proportion, rate, ratio or estimate), with any offset taken out.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from reportkit.stats.exact import at_least, at_most, exact_limits
from reportkit.stats.families import Family, Observations, inverse_link, link
from reportkit.stats.own import count_range, offset_of, own_estimates

WINSORISED_SHARE = 0.1  # of z-scores in each tail, when overdispersion is estimated


def own_interval(observations: Observations, level: float) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's interval for a proportion, the exact one for a rate, and the normal one.

    For a censored count it spans the intervals of both bounds.
    """
    family, size, z = observations.family, observations.size, ndtri((1 + level) / 2)
    least, most = count_range(observations)
    if family == "binomial":
        low, high = _wilson_low(least, size, z), 1 - _wilson_low(size - most, size, z)
    elif family == "poisson":
        low, high = exact_limits(family, least, most, size, (1 - level) / 2)
    else:
        low, high = least - z * np.sqrt(size), most + z * np.sqrt(size)
    offset = offset_of(observations)
    return _moved(family, low, -offset), _moved(family, high, -offset)


@dataclass(frozen=True, eq=False)
class Funnel:
    """A unit is flagged exactly when it lies beyond the limits for its size.

    The exception is a proportion with an offset, which is tested at its own expected rate, while
    limits can be drawn only for the average one.
    """

    family: Family
    centre: float
    p_above: np.ndarray  # the chance of a result at least this high, were the unit at the centre
    p_below: np.ndarray
    z: np.ndarray  # on the scale that steadies the variance; 0 if a censored range spans the centre
    dispersion: float  # φ: about 1 or less where only chance is at work
    extra_variance: float  # τ², on the scale of `z`
    overdispersed_z: np.ndarray

    def flags(self, level: float, overdispersed: bool = False) -> np.ndarray:
        """1 above the upper limit, -1 below the lower one, and otherwise 0."""
        tail = (1 - level) / 2
        flags = (self.p_above <= tail).astype(int) - (self.p_below <= tail)
        if overdispersed and self.extra_variance:
            return np.where(flags * self.overdispersed_z >= -ndtri(tail), flags, 0)
        return flags

    def limits(
        self, sizes: np.ndarray, level: float, overdispersed: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Lower and upper limits at these trials, exposures, expected counts or variances."""
        family, sizes, z = self.family, np.asarray(sizes, float), ndtri((1 + level) / 2)
        extra = self.extra_variance if overdispersed else 0
        reach = z * np.sqrt(_steady_variance(family, sizes) + extra)
        low, high = (_unsteady(family, _steady(family, self.centre) + r) for r in (-reach, reach))
        if family == "normal":
            return low, high
        exact = _count_limits(family, sizes, self.centre, (1 - level) / 2)
        return (np.minimum(low, exact[0]), np.maximum(high, exact[1])) if extra else exact


def funnel(observations: Observations, target: float | None = None) -> Funnel:
    """Compare units with `target`, or by default with the level of all of them pooled."""
    family, size = observations.family, observations.size
    centre = pooled_level(observations) if target is None else target
    expected = _moved(family, np.full(len(size), float(centre)), offset_of(observations))
    least, most = count_range(observations)
    if family == "normal":
        p_above, p_below = (ndtr(sign * (least - expected) / np.sqrt(size)) for sign in (-1, 1))
        nearest = least
    else:
        p_above, p_below = (
            at_least(family, least, size, expected),
            at_most(family, most, size, expected),
        )
        nearest = np.clip(expected, least / size, most / size)
    gap, variance = (
        _steady(family, nearest) - _steady(family, expected),
        _steady_variance(family, size),
    )
    if family == "poisson":  # an offset multiplies the exposure
        factor = np.exp(offset_of(observations))
        gap, variance = gap / np.sqrt(factor), variance / factor
    z, known = gap / np.sqrt(variance), ~observations.censored
    dispersion, extra = _overdispersion(z[known], 1 / variance[known])
    return Funnel(
        family, centre, p_above, p_below, z, dispersion, extra, gap / np.sqrt(variance + extra)
    )


def pooled_level(observations: Observations) -> float:
    """The likeliest level, were it the same for all: total events over total size, or the
    precision-weighted mean."""
    level = own_estimates(observations, np.zeros(len(observations), int)).mean[0]
    if observations.censored.any():  # midpoints are only a first guess
        low, high = level - 20, level + 20
        for _ in range(50):
            level = (low + high) / 2
            rising = observations.derivatives(level).score.sum() > 0
            low, high = (level, high) if rising else (low, level)
    return float(inverse_link(observations.family, level))


def _overdispersion(z: np.ndarray, weight: np.ndarray) -> tuple[float, float]:
    """Spiegelhalter's (2005) φ and additive τ², from winsorised z-scores."""
    units = len(z)
    if units < 2:
        return 1.0, 0.0
    dispersion = np.mean(np.clip(z, *np.quantile(z, [WINSORISED_SHARE, 1 - WINSORISED_SHARE])) ** 2)
    extra = (units * dispersion - (units - 1)) / (weight.sum() - weight @ weight / weight.sum())
    return float(dispersion), max(0.0, float(extra))


def _count_limits(
    family: Family, size: np.ndarray, rate: float, tail: float
) -> tuple[np.ndarray, np.ndarray]:
    """Where the exact tail chance, which is smooth between whole counts, equals `tail`."""
    mean, rates = size * rate, np.full(size.shape, rate)
    low = np.zeros((2, *size.shape))
    high = low + (size + 1 if family == "binomial" else mean + 10 * np.sqrt(mean) + 20)
    wanted = np.array([1 - tail, tail])[:, None]
    for _ in range(50):
        middle = (low + high) / 2
        too_low = at_least(family, middle, size, rates) > wanted
        low, high = np.where(too_low, middle, low), np.where(too_low, high, middle)
    upper = np.minimum(low[1], size) if family == "binomial" else low[1]
    return np.maximum(low[0] - 1, 0) / size, upper / size


def _wilson_low(y: np.ndarray, size: np.ndarray, z: float) -> np.ndarray:
    return y**2 / size / (y + z**2 / 2 + z * np.sqrt(y * (1 - y / size) + z**2 / 4))


def _moved(family: Family, values: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """Values shifted on the link scale."""
    with np.errstate(divide="ignore"):
        return inverse_link(family, link(family, values) + shift) if shift.any() else values


def _steady(family: Family, values: np.ndarray | float) -> np.ndarray:
    if family == "normal":
        return np.asarray(values)
    return np.arcsin(np.sqrt(values)) if family == "binomial" else np.sqrt(values)


def _unsteady(family: Family, values: np.ndarray) -> np.ndarray:
    if family == "binomial":
        return np.sin(np.clip(values, 0, np.pi / 2)) ** 2
    return np.maximum(values, 0) ** 2 if family == "poisson" else values


def _steady_variance(family: Family, size: np.ndarray) -> np.ndarray:
    return size if family == "normal" else 1 / (4 * size)
