"""Uncertainty that units share through fitted coefficients: case mix, and a trend with size.

Likelihoods are tabulated at the fitted coefficients. How a change in them would move each
unit's level is then taken as linear, which is exact for normal data and a normal prior.
"""

from collections.abc import Callable

import numpy as np

from reportkit.stats.families import Observations
from reportkit.stats.mixed import MixedFit

_FURTHEST_RESIDUAL = 4  # in SDs: an outlier pulls on the coefficients no harder than this


class SharedCoefficients:
    """How doubt about the coefficients moves every level, given the SD of the true levels.

    `adjusted` has the fitted coefficients in its offset. Those of the `trend`, a curve's columns,
    are learnt between units. Those of case mix are not, since units' levels may go with their case
    mix: their doubt, `loading` (units, terms) on each own estimate, is taken as it comes.
    """

    def __init__(
        self,
        adjusted: Observations,
        unit: np.ndarray,
        fit: MixedFit,
        trend: np.ndarray,
        loading: np.ndarray,
    ) -> None:
        score, weight, _ = adjusted.derivatives((fit.coefficients[0] + fit.unit_modes)[unit])
        self.information = np.maximum(np.bincount(unit, weight), 1e-300)
        self.trend, self.slopes, self.loading = trend, fit.coefficients[1:], loading
        effects = fit.unit_modes - np.median(fit.unit_modes)
        self.residual = effects + np.bincount(unit, score) / self.information

    def log_correction(self, sds: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """What the trend adds to the SD's log posterior, tabulated at these SDs.

        A trend is used only when it looks strong, so it tends to explain too much, and then the
        ranks follow it too surely. So the prior is weighted by the square of the share that it
        leaves unexplained.
        """
        fits = (self._trend_fit(sd)[2:] for sd in sds)
        gains = [np.log(np.diag(root)).sum() + pull @ pull / 2 for root, pull in fits]
        explained = np.var(self.trend @ self.slopes)
        return lambda sd: (
            np.interp(np.log(sd), np.log(sds), gains) - 2 * np.log1p(explained / sd**2)
        )

    def effect(self, sd: float) -> tuple[np.ndarray, np.ndarray]:
        """The mean shift of each level, and its (units, terms) loading on standard normals."""
        weight, centred, root, pull = self._trend_fit(sd)
        reliability, line = sd**2 * weight[:, None], centred @ root.T
        # A level follows its own estimate by its reliability, and otherwise the fitted line.
        through_line = weight @ self.loading / weight.sum() + line @ (
            (weight * line.T) @ self.loading
        )
        case_mix = reliability * self.loading + (1 - reliability) * through_line
        along_line = (1 - reliability) * line
        return along_line @ pull, np.hstack([case_mix, along_line])

    def average_effect(self, sds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance that the coefficients add to each level, over these SDs."""
        effects = map(self.effect, sds)
        shifts, variances = np.stack([(s, np.sum(load**2, axis=1)) for s, load in effects], axis=1)
        return shifts.mean(axis=0), variances.mean(axis=0) + shifts.var(axis=0)

    def _trend_fit(self, sd: float) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Units' weights and centred trend; the slopes change by root.T @ (pull + normals)."""
        weight = self.information / (1 + sd**2 * self.information)
        centred = self.trend - weight @ self.trend / weight.sum()
        root = np.linalg.inv(
            np.linalg.cholesky((weight * centred.T) @ centred + np.eye(len(self.slopes)))
        )
        limit = _FURTHEST_RESIDUAL * np.sqrt(weight)
        pull = root @ (centred.T @ np.clip(weight * self.residual, -limit, limit) - self.slopes)
        return weight, centred, root, pull
