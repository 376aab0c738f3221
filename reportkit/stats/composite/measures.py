"""The measures of an index, their parts, and the paper's fit of each part alone.

A part is a measure, or one of its age groups. Its fit is by maximum likelihood (Athens and others,
2013), and the joint model starts from there.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reportkit.errors import InputError
from reportkit.stats.composite.gaussian import (
    Conditional,
    Covariances,
    Effects,
    Layout,
    Sites,
    condition,
    gather,
)
from reportkit.stats.families import NORMAL, POISSON, Family, Observations
from reportkit.stats.mixed import MixedFit, fit_mixed

# Counties differ by about a third on a log scale, so three SDs of a measure that has no such
# scale play the part of one log unit in the priors.
SDS_PER_LOG_UNIT = 3.0
NEARLY_EXACT = 1e-3

# Without a prior, the draws for a covariate level that has no data spoil every unit's z-score.
SLOPE_PRIOR_SD = 0.5

# At a variance of exactly zero all units tie and z-scores do not exist. Their limit does.
SMALLEST_VARIANCES = np.array([[1e-8], [1e-14]])  # of units, of groups


@dataclass(frozen=True, eq=False)
class IndexMeasure:
    """One measure, with at most one row per unit and stratum. A unit may have no row."""

    observations: Observations
    unit: np.ndarray  # (rows,)
    higher_is_better: bool
    weight: float = 1.0
    domain: str | None = None
    logged: bool = False  # normal observations are the logs of the measure
    stratum: np.ndarray | None = None  # (rows,), such as the age group
    stratum_weights: np.ndarray | None = None  # the measure is the weighted sum of their rates
    smoothed: bool = False  # the publisher has shrunk these estimates, so they are left alone
    withheld: bool = False  # the report's own rule made some of its ranges
    exempt: np.ndarray | None = None  # the units that have no such value, known or unknown

    @property
    def link_family(self) -> Family:
        """The family whose link leads from this measure's own scale to the model's."""
        return POISSON if self.logged else self.observations.family

    @property
    def value_family(self) -> Family:
        """The same, but for the whole measure: a weighted sum of proportions may pass one."""
        summed = self.stratum is not None and self.link_family.is_bounded
        return POISSON if summed else self.link_family

    @property
    def sign(self) -> int:
        return 1 if self.higher_is_better else -1


@dataclass(frozen=True, eq=False)
class Part:
    """The model works on (linear predictor - centre) / scale, so one set of priors serves all."""

    measure: int
    stratum: int | None
    weight: float  # within its measure
    observations: Observations
    unit: np.ndarray
    whole: IndexMeasure

    @cached_property
    def modelled(self) -> Observations:
        """A smoothed estimate carries no sampling noise to remove, so it is fitted as exact."""
        if not self.whole.smoothed:
            return self.observations
        eta, variance = self.observations.empirical()
        return Observations(NORMAL, eta, variance * NEARLY_EXACT)

    @cached_property
    def centre(self) -> float:
        rows = self.observations
        if not rows.family.is_count:
            return float(rows.y.mean())
        pooled = Observations(rows.family, rows.midpoints.sum(keepdims=True), rows.size.sum())
        return float(pooled.empirical()[0][0])

    @cached_property
    def scale(self) -> float:
        if not self.whole.link_family.is_count:
            return SDS_PER_LOG_UNIT * self.observations.link_scale
        return 1.0


def split_into_parts(measures: Sequence[IndexMeasure]) -> tuple[Part, ...]:
    """A part for each measure, or for each of its strata that has any rows."""
    parts = []
    for index, measure in enumerate(measures):
        if not len(measure.observations):
            raise InputError(f"Measure {index + 1} has no data for any unit. Leave it out.")
        if measure.observations.offset is not None:
            raise ValueError("A measure of a composite cannot have an offset.")
        strata = [None] if measure.stratum is None else np.unique(measure.stratum).tolist()
        parts += [_part(index, measure, stratum) for stratum in strata]
    return tuple(parts)


def _part(index: int, measure: IndexMeasure, stratum: int | None) -> Part:
    rows, weight = np.arange(len(measure.observations)), 1.0
    if stratum is not None:
        if measure.stratum_weights is None:
            raise ValueError("A measure with strata needs stratum_weights.")
        rows = rows[np.asarray(measure.stratum) == stratum]
        weight = float(measure.stratum_weights[stratum])
    unit = np.asarray(measure.unit, np.intp)[rows]
    if np.bincount(unit).max() > 1:
        raise ValueError("A measure may have only one row for each unit and stratum.")
    return Part(index, stratum, weight, measure.observations.take(rows), unit, measure)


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
        noise_share = 1 / (1 + precision * np.diag(self.covariances.unit))
        return potential - precision * expected, noise_share


def approximate(parts: Sequence[Part], mean: np.ndarray, sd: np.ndarray) -> Sites:
    """The best quadratic over a normal belief about each cell; with no spread, Laplace's."""
    sites = Sites(np.zeros(mean.shape), np.zeros(mean.shape))
    for index, part in enumerate(parts):
        cells = part.unit, index
        eta = part.centre + part.scale * mean[cells]
        score, information = part.modelled.expected_derivatives(eta, part.scale * sd[cells])
        sites.precision[cells] = precision = information * part.scale**2
        sites.potential[cells] = score * part.scale + precision * mean[cells]
    return sites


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
