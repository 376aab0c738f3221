"""A pattern on the map in which neighbours are alike, and the sparse algebra that it needs."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import SuperLU, splu

# Of an island, or of the mean of a set of areas that touches no other. Elsewhere the field's
# variance is about the same.
SET_PRECISION = 2.0


def _factor(precision: sparse.csc_array, order: str) -> SuperLU:
    """With no pivoting, U is the transpose of a Cholesky factor, but for the scale of its rows."""
    options = {"SymmetricMode": True, "Equil": False}
    return splu(precision, order, diag_pivot_thresh=0, relax=1, panel_size=2, options=options)


class Field:
    """Independent `layers` of an intrinsic autoregression: each area is about the mean of its
    neighbours. Its unknowns run by area, in an `order` that keeps factors sparse, then by layer."""

    def __init__(self, adjacency: sparse.csr_array, layers: int) -> None:
        sets = connected_components(adjacency, directed=False)[1]
        diagonal = adjacency.sum(axis=1) + SET_PRECISION / np.bincount(sets)[sets]
        graph = sparse.csc_array(sparse.diags_array(diagonal) - adjacency)
        self.place = _factor(graph, "MMD_AT_PLUS_A").perm_c
        self.order = np.argsort(self.place)
        self.prior = sparse.kron(graph[self.order][:, self.order], np.eye(layers), "csc")
        # Each area's own block is kept whole, for the data to add to.
        blocks = sparse.kron(sparse.eye_array(len(sets)), np.ones((layers, layers)), "csc")
        self.prior.eliminate_zeros()
        self.prior += blocks
        rows, columns = self.prior.tocoo().coords
        self.own = np.flatnonzero(rows // layers == columns // layers)
        self.prior.data[self.own] -= 1


class FieldFactor:
    """Of the field's precision plus `information` (units, layers, layers)."""

    def __init__(self, field: Field, information: np.ndarray) -> None:
        precision = field.prior.copy()
        precision.data[field.own] += information[field.order].ravel()
        self.field, self.lu = field, _factor(precision, "NATURAL")
        self.pivots = self.lu.U.diagonal()
        self.log_determinant = np.log(self.pivots).sum()

    def solve(self, by_unit: np.ndarray) -> np.ndarray:
        """The inverse, times (units, layers, k)."""
        ordered = by_unit[self.field.order].reshape(len(self.pivots), -1)
        return self.lu.solve(ordered).reshape(by_unit.shape)[self.field.place]

    def noise(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """(units, layers, count) normals whose covariance is that precision."""
        normals = rng.normal(size=(len(self.pivots), count)) / np.sqrt(self.pivots)[:, None]
        ordered = (self.lu.U.T @ normals)[self.lu.perm_c]
        return ordered.reshape(len(self.field.place), -1, count)[self.field.place]
