"""The sparse elimination against the same model written out as one dense matrix."""

import numpy as np
import pytest
from scipy import sparse
from scipy.linalg import block_diag
from scipy.stats import multivariate_normal

from reportkit.stats.borrowing.held_out import _halves
from reportkit.stats.borrowing.normal import (
    PERIOD_PRIOR_SD,
    SET_PRECISION,
    Departure,
    Frame,
    Groups,
    Shared,
    VarianceComponents,
    Weight,
)
from reportkit.stats.borrowing.series import PeriodData
from reportkit.stats.families import Observations

AGES = np.array([3.0, 1.0, 0.0])
VARIATIONS = (
    VarianceComponents(0.3, 0.2, 0.6, 0.5, 0.8),
    VarianceComponents(0.05, 0.9, 0.2, 1.5, 0.4),
)


@pytest.fixture(scope="module", params=["map", "groups", "map and groups"])
def small(request):
    """A ring of five with a chord, a pair, and an island; with gaps, and two departures."""
    rng, graph = np.random.default_rng(0), np.zeros((8, 8))
    graph[[0, 2, 4, 6, 7, 0, 1], [2, 4, 6, 7, 0, 4, 5]] = 1
    graph += graph.T
    precision = rng.uniform(0.5, 5, (8, 3))
    precision[[1, 3, 3], [0, 0, 1]] = 0
    jumps = Departure(
        np.tile([0.0, 1, 1], (8, 1)), np.zeros(8), np.array([9.0, 0, 0, 4, 0, 0, 0, 0])
    )
    adjacency = sparse.csr_array(graph) if "map" in request.param else None
    groups = Groups(np.array([0, 0, 1, 2, 1, 2, 0, 1]), 0.7) if "groups" in request.param else None
    frame = Frame(AGES, rng.normal(size=(8, 2)), adjacency, groups)
    return graph, precision, jumps, frame, rng.normal(size=(8, 3))


def both_ways(small, variation):
    graph, precision, jumps, frame, figures = small
    weight = Weight.of(precision, variation.own_covariance(AGES)).allowing([jumps])
    sets = np.array([5, 2, 5, 1, 5, 2, 5, 5])
    field = np.linalg.inv(np.diag(graph.sum(axis=1) + SET_PRECISION / sets) - graph)
    loadings, columns = variation.loadings(AGES), frame.column_loadings
    design = frame.columns @ frame.columns.T
    if frame.groups:
        design += frame.groups.sd**2 * np.equal.outer(frame.groups.code, frame.groups.code)
    unmapped = np.kron(design, columns @ columns.T)
    unmapped += np.kron(np.ones((8, 8)), PERIOD_PRIOR_SD**2 * np.eye(3))
    shared = unmapped + np.kron(field, loadings @ loadings.T) * (frame.adjacency is not None)
    own = [
        variation.own_covariance(AGES) + v * np.outer(p, p) for p, _, v in zip(*jumps, strict=True)
    ]
    seen = precision.ravel() > 0
    whole = (shared + block_diag(*own))[np.ix_(seen, seen)] + np.diag(1 / precision.ravel()[seen])
    gain = shared[:, seen] @ np.linalg.inv(whole)
    evidence = multivariate_normal(cov=whole).logpdf(figures.ravel()[seen])
    dense = evidence, gain @ figures.ravel()[seen], shared - gain @ shared[seen]
    expected = unmapped[2::3, seen] @ np.linalg.solve(whole, figures.ravel()[seen])
    return Shared(frame, variation, weight, figures), (*dense, expected)


def test_the_evidence_is_the_dense_model_s(small):
    (first, one), (second, other) = (both_ways(small, variation) for variation in VARIATIONS)
    assert first.log_evidence - second.log_evidence == pytest.approx(one[0] - other[0])


def test_draws_have_the_dense_model_s_mean_and_covariance(small):
    ours, (_, mean, covariance, expected) = both_ways(small, VARIATIONS[0])
    np.testing.assert_allclose(ours.expected, expected, atol=1e-7)
    effects = ours.effects(np.tile(ours.score, 20_001), np.random.default_rng(1), 20_000)
    np.testing.assert_allclose(effects[:, :, 0].ravel(), mean, atol=1e-7)
    drawn = np.cov(effects[:, :, 1:].reshape(24, -1))
    np.testing.assert_allclose(drawn, covariance, atol=0.04 * covariance.max())


@pytest.mark.parametrize("family", ["binomial", "poisson", "normal"])
def test_the_two_halves_of_a_period_have_independent_errors(family):
    rng, size = np.random.default_rng(0), np.full(5000, 60.0)
    y = rng.binomial(60, 0.4, 5000) if family == "binomial" else rng.poisson(size)
    first, second = _halves(PeriodData(Observations(family, y, size), np.arange(5000)), rng)
    assert abs(np.corrcoef(first.own[0], second.own[0])[0, 1]) < 0.05
    assert np.var(second.own[0]) == pytest.approx(second.own[1].mean(), rel=0.12)
