"""The paper's model: each part is fitted alone, by maximum likelihood."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from reportkit.stats.composite.gaussian import (
    Conditional,
    Covariances,
    Effects,
    Layout,
    Sites,
    approximate,
    condition,
    gather,
)
from reportkit.stats.composite.measures import Part
from reportkit.stats.mixed import MixedFit, fit_mixed

# Without a prior, the draws for a covariate level that has no data spoil every unit's z-score.
SLOPE_PRIOR_SD = 0.5

# At a variance of exactly zero all units tie and z-scores do not exist. Their limit does.
SMALLEST_VARIANCES = np.array([[1e-8], [1e-14]])  # of units, of groups


@dataclass(frozen=True, eq=False)
class Separate:
    """The separate fits, gathered on the parts' standard scales."""

    fits: tuple[MixedFit, ...]
    modes: Effects
    covariances: Covariances  # all diagonal
    sites: Sites

    def posterior(self, layout: Layout) -> Conditional:
        """Return that of every effect, with the parts independent."""
        return condition(layout, gather(self.sites, np.eye(len(self.fits))), self.covariances)

    def residuals(self, layout: Layout) -> tuple[np.ndarray, np.ndarray]:
        """Return (units, parts) scores at no unit effect, and noise's share of each variance."""
        modes, (precision, potential) = self.modes, self.sites
        expected = layout.design @ modes.coefficients + modes.groups[layout.group]
        return potential - precision * expected, 1 / (
            1 + precision * np.diag(self.covariances.unit)
        )


def without_censored(part: Part) -> Part:
    """The paper reads a suppressed count as missing. A part with nothing else keeps them."""
    exact = ~part.observations.censored
    if not exact.any():
        return part
    return replace(part, observations=part.observations.take(exact), unit=part.unit[exact])


def fit_part(part: Part, layout: Layout) -> MixedFit:
    design = layout.design[part.unit, 1:]
    return fit_mixed(part.modelled, part.unit, design, layout.group, SLOPE_PRIOR_SD * part.scale)


def gather_fits(parts: Sequence[Part], layout: Layout, fits: Sequence[MixedFit]) -> Separate:
    scales = np.array([part.scale for part in parts])
    coefficients = np.transpose([fit.coefficients for fit in fits])
    coefficients[0] -= [part.centre for part in parts]
    groups = np.transpose([fit.group_modes for fit in fits])
    own = np.transpose([fit.unit_modes for fit in fits])
    predictors = layout.design @ coefficients + groups[layout.group] + own
    modes = Effects(coefficients / scales, groups / scales, predictors / scales)
    variances = np.transpose([(fit.unit_variance, fit.group_variance) for fit in fits])
    unit, group = np.maximum(variances / scales**2, SMALLEST_VARIANCES)
    covariances = Covariances(np.diag(unit), np.diag(group), SLOPE_PRIOR_SD**2 * np.eye(len(parts)))
    sites = approximate(parts, modes.predictors, np.zeros(own.shape))
    return Separate(tuple(fits), modes, covariances, sites)
