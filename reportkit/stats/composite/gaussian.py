"""The joint normal posterior of coefficients, group effects and unit effects.

Each unit has one linear predictor for each part: design @ coefficients + group effect + unit
effect. Given the covariances of the effects and a normal approximation to each likelihood, units
are eliminated first and groups second. Drawing goes the other way.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# The intercept's prior is centred on the pooled rate. It matters only for a part whose counts are
# all zero or suppressed, whose draws would otherwise explode.
INTERCEPT_PRIOR_SD = 1.0


@dataclass(frozen=True, eq=False)
class Layout:
    """The units' covariates and groups."""

    design: np.ndarray  # (units, terms), standardised, the intercept first
    group: np.ndarray  # (units,), numbered from 0 without gaps
    sized: bool = False  # the last term is log size, which is no covariate

    @property
    def covariates(self) -> slice:
        """The terms that risk-adjusted ranks hold equal."""
        return slice(1, self.design.shape[1] - self.sized)

    @cached_property
    def membership(self) -> "csr_array":
        """(groups, units): multiplying by it adds up units into groups."""
        return self._by_group(np.ones((len(self.group), 1), np.float32))

    @cached_property
    def design_by_group(self) -> "csr_array":
        """(groups * terms, units): adds up units into groups, weighted by each term in turn."""
        return self._by_group(self.design)

    def _by_group(self, weights: np.ndarray) -> "csr_array":
        from scipy.sparse import csr_array  # slow to load, and only an index needs it

        unit, term = np.indices(weights.shape).reshape(2, -1)
        return csr_array((weights.ravel(), (self.group[unit] * weights.shape[1] + term, unit)))


class Covariances(NamedTuple):
    """Each (parts, parts): of a unit's effects, a group's effects and one term's slopes."""

    unit: np.ndarray
    group: np.ndarray
    slope: np.ndarray


class Sites(NamedTuple):
    """Each cell's log likelihood in canonical form: potential * x - precision * x² / 2.

    Arrays are (units, parts).
    """

    precision: np.ndarray
    potential: np.ndarray


class SiteSums(NamedTuple):
    """Each unit's log likelihood as potential @ x - x @ precision @ x / 2."""

    precision: np.ndarray  # (units, parts, parts)
    potential: np.ndarray  # (units, parts)


def gather(sites: Sites, error_precision: np.ndarray) -> SiteSums:
    """Join each unit's cells, given the inverse correlation matrix of their sampling errors."""
    root = np.sqrt(np.maximum(sites.precision, 1e-30))
    precision = root[:, :, None] * error_precision * root[:, None, :]
    return SiteSums(precision, root * _apply(error_precision, sites.potential / root))


class Effects(NamedTuple):
    """Values of the unknowns, or departures from their means with a last axis of draws."""

    coefficients: np.ndarray  # (terms, parts)
    groups: np.ndarray  # (groups, parts)
    predictors: np.ndarray  # (units, parts)


@dataclass(frozen=True, eq=False)
class Conditional:
    """A normal distribution, held as what it takes to draw from it level by level."""

    layout: Layout
    mean: Effects
    coefficient_root: np.ndarray  # (terms * parts, terms * parts)
    group_gain: np.ndarray  # (groups, parts, terms * parts): how a group follows the coefficients
    group_root: np.ndarray  # (groups, parts, parts)
    unit_gain: np.ndarray  # (units, parts, parts): how a unit follows what those two predict
    unit_root: np.ndarray  # (units, parts, parts)

    def departures(self, normals: Callable[[tuple[int, ...]], np.ndarray], draws: int) -> Effects:
        """Joint draws less their mean, in the precision of the matrices."""
        layout, (terms, parts) = self.layout, self.mean.coefficients.shape
        coefficients = self.coefficient_root @ normals((terms * parts, draws))
        groups = self.group_root @ normals((*self.mean.groups.shape, draws))
        groups += self.group_gain @ coefficients
        design = layout.design.astype(coefficients.dtype, copy=False)
        expected = groups.take(layout.group, axis=0)
        expected += np.dot(design, coefficients.reshape(terms, -1)).reshape(expected.shape)
        predictors = self.unit_root @ normals(expected.shape)
        predictors += self.unit_gain @ expected
        return Effects(coefficients.reshape(terms, parts, draws), groups, predictors)

    @property
    def unit_effects(self) -> np.ndarray:
        """(units, parts): the mean of each unit's own effect."""
        layout, (coefficients, groups, predictors) = self.layout, self.mean
        return predictors - layout.design @ coefficients - groups[layout.group]

    @property
    def unit_sds(self) -> np.ndarray:
        """(units, parts), given the coefficients and the group effects."""
        return np.sqrt(np.einsum("ukl,ukl->uk", self.unit_root, self.unit_root))


def condition(layout: Layout, evidence: SiteSums, covariances: Covariances) -> Conditional:
    """The posterior of every effect, given the covariances."""
    (units, terms), parts = layout.design.shape, evidence.potential.shape[1]
    unit_prior, group_prior, slope_prior = np.linalg.inv(covariances)

    unit_root = _inverse_root(unit_prior + evidence.precision)
    unit_covariance = unit_root @ unit_root.mT
    unit_gain = (unit_covariance.reshape(-1, parts) @ unit_prior).reshape(units, parts, parts)
    own = _apply(unit_covariance, evidence.potential)
    # What each unit says about the sum of its group's effect and its covariates' effects.
    weight, potential = (evidence.precision @ unit_gain).reshape(units, -1), own @ unit_prior

    cross = (layout.design_by_group @ weight).reshape(-1, terms, parts, parts)
    group_root = _inverse_root(group_prior + cross[:, 0])
    group_covariance = group_root @ group_root.mT
    cross = cross.transpose(0, 2, 1, 3).reshape(-1, parts, terms * parts)
    group_gain = -group_covariance @ cross
    group_own = _apply(group_covariance, layout.membership @ potential)

    cross = cross.reshape(-1, terms * parts)
    precision = _coefficient_precision(layout.design, weight, slope_prior)
    root = _inverse_root(precision + cross.T @ group_gain.reshape(cross.shape))
    flat = root @ (root.T @ ((layout.design.T @ potential).ravel() - group_own.ravel() @ cross))

    coefficients, groups = flat.reshape(terms, parts), group_own + group_gain @ flat
    predictors = own + _apply(unit_gain, layout.design @ coefficients + groups[layout.group])
    mean = Effects(coefficients, groups, predictors)
    return Conditional(layout, mean, root, group_gain, group_root, unit_gain, unit_root)


def _coefficient_precision(
    design: np.ndarray, weight: np.ndarray, slope_prior: np.ndarray
) -> np.ndarray:
    """The prior's, plus the sum over units of (design row's outer product) ⊗ weight."""
    terms, parts = design.shape[1], len(slope_prior)
    blocks = np.empty((terms, terms, parts, parts))
    for term in range(terms):
        products = design[:, term:] * design[:, term, None]
        blocks[term, term:] = blocks[term:, term] = (products.T @ weight).reshape(-1, parts, parts)
        blocks[term, term] += slope_prior if term else np.eye(parts) / INTERCEPT_PRIOR_SD**2
    return blocks.transpose(0, 2, 1, 3).reshape(terms * parts, -1)


def _inverse_root(precision: np.ndarray) -> np.ndarray:
    """R such that R @ R.T is the inverse, for one matrix or a stack."""
    lower = np.linalg.cholesky(precision)
    if lower.ndim == 2 or len(lower) < 200:
        return np.linalg.inv(lower).mT
    # Forward substitution across the whole stack beats a LAPACK call for each small matrix.
    lower = np.ascontiguousarray(lower.transpose(1, 2, 0))
    inverse = np.zeros_like(lower)
    for row in range(len(lower)):
        inverse[row, :row] = -np.einsum("ku,klu->lu", lower[row, :row], inverse[:row, :row])
        inverse[row, row] = 1
        inverse[row, : row + 1] /= lower[row, row]
    return np.ascontiguousarray(inverse.transpose(2, 1, 0))


def _apply(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return np.einsum("...kl,...l->...k", matrices, vectors)
