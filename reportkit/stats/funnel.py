"""Who differs from the average or from a target, judged on each unit's own, unshrunk data.

Observations have one row a unit; `effective_counts` makes those from people's rows. Values are on
the natural scale (a proportion, rate, ratio or estimate), with any offset taken out.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from reportkit.stats.families import Family, Observations
from reportkit.stats.overdispersion import Overdispersion, TrueLevels, sides
from reportkit.stats.own import count_range, offset_of, own_estimates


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
    offset = offset_of(observations)
    return _moved(family, low, -offset), _moved(family, high, -offset)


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

    def flags(self, level: float, spread: Overdispersion | None = None) -> np.ndarray:
        """1 above the upper limit, -1 below the lower one, and otherwise 0."""
        flags = sides(self.p_above, self.p_below, level)
        if spread:
            return np.where(flags == spread.sides(self.observations, level), flags, 0)
        return flags

    def limits(
        self, sizes: np.ndarray, level: float, spread: Overdispersion | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Lower and upper limits at these trials, exposures, expected counts or variances."""
        family, sizes = self.observations.family, np.asarray(sizes, float)
        chance = TrueLevels(float(family.link(self.centre)), 0).limits(family, sizes, level)
        if not spread:
            return chance
        low, high = spread.limits(family, sizes, level)
        return np.minimum(low, chance[0]), np.maximum(high, chance[1])


def funnel(observations: Observations, target: float | None = None) -> Funnel:
    """Compare units with `target`, or by default with the level of all of them pooled."""
    centre = pooled_level(observations) if target is None else target
    alike = TrueLevels(float(observations.family.link(centre)), 0)
    return Funnel(observations, centre, *alike.tails(observations))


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
        low, high = level - 20, level + 20
        for _ in range(50):
            level = (low + high) / 2
            rising = observations.derivatives(level).score.sum() > 0
            low, high = (level, high) if rising else (low, level)
    return float(observations.family.inverse_link(level))


def _wilson_low(y: np.ndarray, size: np.ndarray, z: float) -> np.ndarray:
    return y**2 / size / (y + z**2 / 2 + z * np.sqrt(y * (1 - y / size) + z**2 / 4))


def _moved(family: Family, values: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """Values shifted on the link scale."""
    with np.errstate(divide="ignore"):
        return family.inverse_link(family.link(values) + shift) if shift.any() else values
