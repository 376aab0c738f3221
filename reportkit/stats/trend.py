"""Lines and curves through the units' levels: whether one is there, and how much it bends."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtr

from reportkit.stats.families import Observations
from reportkit.stats.mixed import fit_mixed, standardise
from reportkit.stats.own import SLOPE_PRIOR_SD
from reportkit.stats.ranks import places

UNITS_A_STEP, MOST_STEPS = 8, 12


@dataclass(frozen=True)
class Trend:
    """How the level changes, on the link scale, with one unit of a covariate."""

    slope: float
    z: float
    p_value: float  # two-sided


@dataclass(frozen=True, eq=False)
class Curve:
    """(units, terms) columns, each scaled so that its coefficient's prior is standard normal."""

    columns: np.ndarray

    @classmethod
    def flat(cls, units: int) -> "Curve":
        return cls(np.empty((units, 0)))

    def with_line(self, observations: Observations, values: np.ndarray) -> "Curve":
        """A straight line in `values` too, with any slope."""
        if np.ptp(values) == 0:
            return self
        column = standardise(values[:, None], len(values))[0][1]
        return self._plus(SLOPE_PRIOR_SD * observations.link_scale * column)

    def with_steps(self, values: np.ndarray, sd: float) -> "Curve":
        """A random walk along `values` too: from one quantile to the next, a rise with this SD."""
        steps = min(len(values) // UNITS_A_STEP, MOST_STEPS)
        knots = np.unique(np.quantile(values, np.linspace(0, 1, steps + 1)))
        if len(knots) < 4 or not sd:
            return self
        ramps = np.clip((values[:, None] - knots[:-1]) / np.diff(knots), 0, 1)
        return self._plus(sd * (ramps - ramps.mean(axis=0)))

    def log_evidence(self, observations: Observations) -> float:
        """The log likelihood with the coefficients integrated out, by Laplace's method."""
        fit = fit_mixed(observations, design=self.columns, prior_sd=1)
        slopes, volume = fit.coefficients[1:], np.linalg.slogdet(fit.coefficient_covariance)[1]
        return float(fit.log_likelihood - slopes @ slopes / 2 + volume / 2)

    def _plus(self, columns: np.ndarray) -> "Curve":
        return Curve(np.column_stack([self.columns, columns]))


def informed(sizes: np.ndarray, information: np.ndarray) -> np.ndarray:
    """`sizes`, with the smallest raised to where the data could first bear a trend out.

    That is where the `information` of units so small adds up to 1: for counts, about one event.
    Otherwise a hospital with one case would be ranked by a line drawn far beyond the others.
    """
    order = np.argsort(sizes)
    enough = int(np.searchsorted(np.cumsum(information[order]), 1))
    return np.maximum(sizes, sizes[order[min(enough, len(sizes) - 1)]])


def normal_scores(values: np.ndarray) -> np.ndarray:
    """The normal quantile of each value's mid-rank (van der Waerden's scores)."""
    values = np.round(values / np.ptp(values), 9)  # so that rounding error splits no tie
    return ndtri(np.mean(places(values), axis=0) / (len(values) + 1))


def line_through(observations: Observations, values: np.ndarray, *others: np.ndarray) -> Trend:
    """Whether levels go with `values`, allowing for real differences and for lines in `others`."""
    units, freedom = len(values), len(values) - 2 - len(others)
    if freedom < 1 or np.ptp(values) == 0:
        return Trend(0.0, 0.0, 1.0)
    fit = fit_mixed(observations, design=np.column_stack([*others, values]))
    slope = float(fit.coefficients[-1])
    # Maximum likelihood does not allow for the degrees of freedom that the lines use.
    z = slope / float(np.sqrt(fit.coefficient_covariance[-1, -1] * units / freedom))
    return Trend(slope, z, float(2 * stdtr(freedom, -abs(z))))
