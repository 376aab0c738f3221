"""The normal posterior of every level, given the variance components.

Each unit's own effects are integrated out first, then the Gaussian Markov random field of the map
and any groups (Rue and Held, 2005), and last the coefficients.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import cho_solve
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import SuperLU, splu

# Of an island, or of the mean of a set of areas that touches no other. Elsewhere the field's
# variance is about the same.
SET_PRECISION = 2.0
PERIOD_PRIOR_SD = 30.0  # of a period's mean: in effect, any


def _factor(precision: sparse.csc_array, order: str) -> SuperLU:
    """With no pivoting, U is the transpose of a Cholesky factor, but for the scale of its rows."""
    options = {"SymmetricMode": True, "Equil": False}
    return splu(precision, order, diag_pivot_thresh=0, relax=1, panel_size=2, options=options)


def _autoregression(adjacency: sparse.csr_array) -> sparse.csr_array:
    sets = connected_components(adjacency, directed=False)[1]
    diagonal = adjacency.sum(axis=1) + SET_PRECISION / np.bincount(sets)[sets]
    return sparse.diags_array(diagonal) - adjacency


class Field:
    """Independent `layers` of a pattern on the map, in which each area is about the mean of its
    neighbours; of standard normal effects for each `group`; or of both, in that order.

    Its unknowns run by area or group, in an order that keeps factors sparse, then by layer.
    """

    def __init__(
        self, adjacency: sparse.csr_array | None, group: np.ndarray | None, layers: int
    ) -> None:
        priors, nodes = [], []
        if adjacency is not None:
            priors.append(_autoregression(adjacency))
            nodes.append(np.arange(adjacency.shape[0]))
        if group is not None:
            nodes.append(group + sum(prior.shape[0] for prior in priors))
            priors.append(sparse.eye_array(group.max() + 1))
        graph, touched = sparse.block_diag(priors, "csc"), np.transpose(nodes)
        place = _factor(graph + _together(touched), "MMD_AT_PLUS_A").perm_c
        order = np.argsort(place)
        prior = sparse.kron(graph[order][:, order], sparse.eye_array(layers), "csc")
        # (units, loadings): the unknown that each loading multiplies
        self.unknown = (layers * place[touched, None] + np.arange(layers)).reshape(len(touched), -1)
        self.sums = _indicator(self.unknown.reshape(-1, 1)).T.tocsr()
        # The entries that data add to are kept, even where the prior has none.
        self.prior = sparse.csc_array(abs(prior) + _together(self.unknown)).sorted_indices()
        rows, columns = self.prior.tocoo().coords
        self.prior.data = prior[rows, columns]
        size = np.int64(prior.shape[0])
        wanted = size * self.unknown[:, :, None] + self.unknown[:, None]
        self.entry = np.searchsorted(size * columns + rows, wanted.ravel())

    def gather(self, by_unit: np.ndarray) -> np.ndarray:
        """(units, loadings, k) added up into (unknowns, k)."""
        return self.sums @ by_unit.reshape(self.unknown.size, -1)


def _indicator(columns: np.ndarray) -> sparse.csr_array:
    """Each row has a 1 in the columns that it lists."""
    starts = np.arange(0, columns.size + 1, columns.shape[1])
    return sparse.csr_array((np.ones(columns.size), columns.ravel(), starts))


def _together(columns: np.ndarray) -> sparse.csc_array:
    """How many rows list each pair."""
    listed = _indicator(columns)
    return sparse.csc_array(listed.T @ listed)


class FieldFactor:
    """Of the field's precision plus each unit's `information` (units, loadings, loadings)."""

    def __init__(self, field: Field, information: np.ndarray) -> None:
        precision = field.prior.copy()
        precision.data += np.bincount(field.entry, information.ravel(), precision.nnz)
        self.lu = _factor(precision, "NATURAL")
        self.pivots = self.lu.U.diagonal()
        self.log_determinant = np.log(self.pivots).sum()

    def noise(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """(unknowns, count) normals whose covariance is that precision."""
        normals = rng.normal(size=(len(self.pivots), count)) / np.sqrt(self.pivots)[:, None]
        return (self.lu.U.T @ normals)[self.lu.perm_c]


class VarianceComponents(NamedTuple):
    lasting: float  # the variance of a unit's own effect that never changes
    fading: float  # and of its own effect that does
    persistence: float  # that effect's correlation across one step of time
    field: float  # the variance of the pattern on the map
    field_persistence: float

    def own_covariance(self, ages: np.ndarray) -> np.ndarray:
        return self.lasting + self.fading * self.persistence ** np.abs(ages[:, None] - ages)

    def loadings(self, ages: np.ndarray) -> np.ndarray:
        """(periods, layers): the latest pattern, and whatever else there was before it."""
        kept = self.field_persistence**ages
        return self.field**0.5 * np.column_stack([kept, np.sqrt(1 - kept**2)])[:, : len(ages)]


class Groups(NamedTuple):
    code: np.ndarray  # (units,), from 0
    sd: float  # of their effects


class Departure(NamedTuple):
    """What is added to some of each unit's periods. With none, its mean and variance are zero."""

    pattern: np.ndarray  # (units, periods): 1 where it applies
    mean: np.ndarray
    variance: np.ndarray


@dataclass(frozen=True, eq=False)
class Frame:
    """What the data do not change. Periods run from the earliest."""

    ages: np.ndarray  # (periods,): steps of time before the latest
    columns: np.ndarray  # (units, terms), for coefficients whose prior is standard normal
    adjacency: sparse.csr_array | None
    groups: Groups | None = None

    @cached_property
    def field(self) -> Field | None:
        if self.adjacency is None and not self.groups:
            return None
        return Field(self.adjacency, self.groups and self.groups.code, min(len(self.ages), 2))

    def loadings(self, variation: VarianceComponents) -> np.ndarray:
        """(periods, loadings) of the field. A group's effect lasts as a coefficient does."""
        parts = [] if self.adjacency is None else [variation.loadings(self.ages)]
        return np.hstack([*parts, self.groups.sd * self.column_loadings] if self.groups else parts)

    @cached_property
    def column_loadings(self) -> np.ndarray:
        """(periods, 2): a coefficient lasts, but may be somewhat different in the latest period."""
        latest = self.ages == 0
        return np.column_stack([np.ones(len(latest)), latest / 2])[:, : len(latest)]

    def transposed(self, values: np.ndarray) -> np.ndarray:
        """The design's transpose, times (units, periods, k). Period means come first."""
        by_term = self.columns.T @ values.reshape(len(values), -1)
        by_term = self.column_loadings.T @ by_term.reshape(-1, *values.shape[1:])
        means = PERIOD_PRIOR_SD * values.sum(axis=0)
        return np.vstack([means, by_term.reshape(-1, values.shape[2])])

    def times(self, coefficients: np.ndarray) -> np.ndarray:
        """The design, times (coefficients, k): (units, periods, k)."""
        (periods, layers), count = self.column_loadings.shape, coefficients.shape[1]
        by_term = self.column_loadings @ coefficients[periods:].reshape(-1, layers, count)
        explained = self.columns @ by_term.reshape(-1, periods * count)
        return PERIOD_PRIOR_SD * coefficients[:periods] + explained.reshape(-1, periods, count)

    def weighted(self, weight: np.ndarray) -> np.ndarray:
        """(units, k, periods), times each unit's design: (units, k, coefficients)."""
        by_term = self.columns[:, None, :, None] * _each(weight, self.column_loadings)[:, :, None]
        return np.concatenate([PERIOD_PRIOR_SD * weight, by_term.reshape(*weight.shape[:2], -1)], 2)


class Weight(NamedTuple):
    """The precision of each unit's figures about what units share."""

    matrix: np.ndarray  # (units, periods, periods)
    log_determinant: float  # of all their covariances, up to a constant

    @classmethod
    def of(cls, precision: np.ndarray, own_covariance: np.ndarray) -> "Weight":
        """`precision` (units, periods) is zero in a gap.

        Each period is swept out in turn for all units at once, which beats a call for each.
        """
        root = np.sqrt(precision.T)
        outer = root[:, None] * root
        matrix = outer * own_covariance[:, :, None] + np.eye(len(root))[:, :, None]
        log_determinant = 0.0
        for period in range(len(root)):
            pivot = matrix[period, period].copy()
            row = matrix[period] / pivot
            matrix -= matrix[period][:, None] * row
            matrix[period], matrix[:, period], matrix[period, period] = row, row, -1 / pivot
            log_determinant += np.log(pivot).sum()
        return cls(np.ascontiguousarray((-outer * matrix).transpose(2, 0, 1)), log_determinant)

    def allowing(self, departures: Sequence[Departure]) -> "Weight":
        matrix, log_determinant = self.matrix.copy(), self.log_determinant
        for pattern, _, variance in departures:
            few = np.flatnonzero(variance)
            along = np.einsum("ust,ut->us", matrix[few], pattern[few])
            growth = 1 + variance[few] * np.einsum("ut,ut->u", along, pattern[few])
            matrix[few] -= (along * (variance[few] / growth)[:, None])[:, None] * along[:, :, None]
            log_determinant += np.log(growth).sum()
        return Weight(matrix, log_determinant)


class Shared:
    """The posterior of what units share: the periods' means, any coefficients and any field."""

    def __init__(
        self, frame: Frame, variation: VarianceComponents, weight: Weight, residual: np.ndarray
    ) -> None:
        self.frame, self.weight, self.residual = frame, weight.matrix, residual
        self.score = np.einsum("ust,ut->us", self.weight, residual)[:, :, None]
        # The residuals ride along as a last column, and leave what nothing explains in the corner.
        weighted = np.concatenate([frame.weighted(self.weight), self.score], axis=2)
        form = np.vstack([frame.transposed(weighted), np.tensordot(residual, weighted)])
        log_determinant = weight.log_determinant
        if field := frame.field:
            self.loadings = frame.loadings(variation)
            information = _each(_each(self.weight, self.loadings).mT, self.loadings)
            self.factor = FieldFactor(field, information)
            cross = field.gather(self.loadings.T @ weighted)
            solved = self.factor.lu.solve(cross)
            form -= cross.T @ solved
            # The field's mean with no coefficients, and how it falls as each rises.
            self.apart, self.follows = solved[:, -1:], solved[:, :-1]
            log_determinant += self.factor.log_determinant
        self.root = np.linalg.cholesky(form[:-1, :-1] + np.eye(len(form) - 1))
        self.coefficients = cho_solve((self.root, True), form[:-1, -1:], check_finite=False)
        unexplained = form[-1, -1] - form[-1, :-1] @ self.coefficients[:, 0]
        log_root = np.log(self.root.diagonal()).sum()
        self.log_evidence = -(log_determinant + unexplained) / 2 - log_root

    def effects(self, score: np.ndarray, rng: np.random.Generator, draws: int) -> np.ndarray:
        """(units, periods, k): what is added to each level, given k sets of weighted residuals.

        The last `draws` of them are draws from the posterior, and the rest its means.
        """
        left = self.frame.transposed(score)
        left[:, -draws:] += self.root @ rng.normal(size=(len(left), draws))
        if not (field := self.frame.field):
            return self.frame.times(cho_solve((self.root, True), left, check_finite=False))
        on_field = field.gather(self.loadings.T @ score)
        left -= self.follows.T @ on_field
        coefficients = cho_solve((self.root, True), left, check_finite=False)
        on_field[:, -draws:] += self.factor.noise(rng, draws)
        unknowns = self.factor.lu.solve(on_field) - self.follows @ coefficients
        return self.frame.times(coefficients) + self.loadings @ unknowns[field.unknown]

    @property
    def expected(self) -> np.ndarray:
        """Each latest level, going on the period's mean, the columns and any group alone."""
        frame = self.frame
        expected = frame.times(self.coefficients)[:, -1, 0]
        if not (frame.groups and frame.field):
            return expected
        layers = frame.column_loadings.shape[1]
        unknowns = (self.apart - self.follows @ self.coefficients)[:, 0]
        return expected + unknowns[frame.field.unknown[:, -layers:]] @ self.loadings[-1, -layers:]


def _each(stack: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`stack @ matrix`, as one product."""
    return (stack.reshape(-1, len(matrix)) @ matrix).reshape(*stack.shape[:-1], -1)
