"""Uncertainty that units share through fitted coefficients: case mix, and a trend with size.

Likelihoods are tabulated at the fitted coefficients. How a change in them would move each
unit's level is then taken as linear, which is exact for normal data and a normal prior.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from reportkit.stats.families import Observations
from reportkit.stats.mixed import MixedFit, fit_mixed, standardise
from reportkit.stats.own import SLOPE_PRIOR_SD, unit_means, unit_of_rows


@dataclass(frozen=True)
class Trend:
    """How the level changes, on the link scale, with one unit of a covariate."""

    slope: float
    z: float
    p_value: float  # two-sided


def size_trend(
    observations: Observations,
    trend: np.ndarray,
    unit: np.ndarray | None = None,
    design: np.ndarray | None = None,
) -> Trend:
    """Whether levels go with `trend` (units,), such as log size, allowing for real differences."""
    freedom = len(trend) - 2
    if freedom < 1 or np.ptp(trend) == 0:
        return Trend(0.0, 0.0, 1.0)
    fit = fit_mixed(observations, unit, with_trend(design, trend[unit_of_rows(observations, unit)]))
    slope = float(fit.coefficients[-1])
    # Maximum likelihood does not allow for the two degrees of freedom that the line uses.
    z = slope / float(np.sqrt(fit.coefficient_covariance[-1, -1] * len(trend) / freedom))
    return Trend(slope, z, float(2 * stdtr(freedom, -abs(z))))


def with_trend(design: np.ndarray | None, trend: np.ndarray) -> np.ndarray:
    """The design with each row's trend as its last column."""
    return trend[:, None] if design is None else np.column_stack([design, trend])


class SharedCoefficients:
    """The coefficients' posterior, given the centre and SD of the true levels.

    `adjusted` has the fitted coefficients in its offset. If `has_trend`, the design's last column
    informs the levels and stays in them, where the others are taken out.
    """

    def __init__(
        self,
        adjusted: Observations,
        unit: np.ndarray,
        design: np.ndarray,
        fit: MixedFit,
        has_trend: bool,
        sds: np.ndarray,
    ) -> None:
        self.origin, self.sds = fit.coefficients[0], sds
        score, weight, _ = adjusted.derivatives((self.origin + fit.unit_modes)[unit])
        columns = standardise(design, len(design))[0][1:].T
        means = unit_means(columns, weight, unit)
        inside = columns - means[unit]
        self.information = np.bincount(unit, weight)
        # A shift that all units share belongs to the centre, which is integrated separately.
        self.means = means - np.average(means, 0, self._weight(np.sqrt(fit.unit_variance)))
        self.kept = np.zeros(design.shape[1])
        self.kept[-1] = has_trend

        prior = np.eye(design.shape[1]) / (SLOPE_PRIOR_SD * adjusted.link_scale) ** 2
        within, within_score = inside.T @ (weight[:, None] * inside) + prior, inside.T @ score
        unit_score = np.bincount(unit, score) + self.information * fit.unit_modes
        roots, pulls, drifts = [], [], []
        for sd in sds:
            between = self.means.T * self._weight(sd)
            root = np.linalg.inv(np.linalg.cholesky(within + between @ self.means))
            pull = within_score + self.means.T @ (unit_score / (1 + sd**2 * self.information))
            roots.append(root)
            pulls.append(root @ pull)
            drifts.append(root @ between.sum(axis=1))
        # At each SD the change in the coefficients is root.T @ (pull - drift * centre + noise).
        self.roots, self.pulls, self.drifts = map(np.array, (roots, pulls, drifts))

    def log_correction(self, centre: np.ndarray, sd: np.ndarray) -> np.ndarray:
        """What integrating over the coefficients adds to the log likelihood."""
        volume = np.log(np.diagonal(self.roots, axis1=1, axis2=2)).sum(axis=1)
        tables = (
            volume + np.sum(self.pulls**2, axis=1) / 2,
            -np.sum(self.pulls * self.drifts, axis=1),
            np.sum(self.drifts**2, axis=1) / 2,
        )
        constant, linear, square = (np.interp(np.log(sd), np.log(self.sds), t) for t in tables)
        return constant + (centre - self.origin) * (linear + (centre - self.origin) * square)

    def effect(self, centre: float, sd: float) -> tuple[np.ndarray, np.ndarray]:
        """The mean shift of each level, and its (units, terms) loading on standard normals."""
        nearest = np.abs(np.log(self.sds / sd)).argmin()
        reliability = sd**2 * self._weight(sd)
        loading = (self.means * (self.kept - reliability[:, None])) @ self.roots[nearest].T
        pull = self.pulls[nearest] - self.drifts[nearest] * (centre - self.origin)
        return loading @ pull, loading

    def _weight(self, sd: float) -> np.ndarray:
        return self.information / (1 + sd**2 * self.information)
