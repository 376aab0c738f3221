"""Effects that each touch few units, and the sparse algebra that they need."""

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
