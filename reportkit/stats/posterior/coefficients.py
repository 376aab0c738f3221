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

_FURTHEST_RESIDUAL = 4  # in SDs: an outlier pulls on the coefficients no harder than this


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
    """The coefficients' posterior, given the SD of the true levels.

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
        score, weight, _ = adjusted.derivatives((fit.coefficients[0] + fit.unit_modes)[unit])
        columns = standardise(design, len(design))[0][1:].T
        self.sds, self.information = sds, np.maximum(np.bincount(unit, weight), 1e-300)
        self.means = unit_means(columns, weight, unit)
        self.kept = np.append(np.zeros(design.shape[1] - 1), has_trend)

        inside = columns - self.means[unit]
        prior = np.eye(design.shape[1]) / (SLOPE_PRIOR_SD * adjusted.link_scale) ** 2
        within, within_score = inside.T @ (weight[:, None] * inside) + prior, inside.T @ score
        effects = fit.unit_modes - np.median(fit.unit_modes)
        residual = effects + np.bincount(unit, score) / self.information
        # At each SD, the change in the coefficients is root.T @ (pull + standard normals).
        self.roots, self.pulls, self.log_gains = [], [], []
        for sd in sds:
            means, unit_weight = self._centred(sd)
            between = means.T @ (unit_weight[:, None] * means)
            root = np.linalg.inv(np.linalg.cholesky(within + between))
            limit = _FURTHEST_RESIDUAL * np.sqrt(unit_weight)
            pull = root @ (within_score + means.T @ np.clip(unit_weight * residual, -limit, limit))
            self.roots.append(root)
            self.pulls.append(pull)
            self.log_gains.append(np.log(np.diag(root)).sum() + pull @ pull / 2)

    def log_correction(self, sd: np.ndarray) -> np.ndarray:
        """What integrating over the coefficients adds to the log likelihood."""
        return np.interp(np.log(sd), np.log(self.sds), self.log_gains)

    def effect(self, sd: float) -> tuple[np.ndarray, np.ndarray]:
        """The mean shift of each level, and its (units, terms) loading on standard normals."""
        nearest = np.abs(np.log(self.sds / sd)).argmin()
        means, weight = self._centred(sd)
        reliability = sd**2 * weight
        loading = (means * (self.kept - reliability[:, None])) @ self.roots[nearest].T
        return loading @ self.pulls[nearest], loading

    def average_effect(self, sds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance that the coefficients add to each level, over these SDs."""
        effects = map(self.effect, sds)
        shifts, variances = np.stack([(s, np.sum(load**2, axis=1)) for s, load in effects], axis=1)
        return shifts.mean(axis=0), variances.mean(axis=0) + shifts.var(axis=0)

    def _centred(self, sd: float) -> tuple[np.ndarray, np.ndarray]:
        """Units' mean designs and weights. A shift that all share belongs to the prior's centre."""
        weight = self.information / (1 + sd**2 * self.information)
        return self.means - np.average(self.means, 0, weight), weight
