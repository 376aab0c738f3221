"""The joint model: its algebra, its Markov chain, and whether its intervals hold the truth."""

import numpy as np
import pytest
from scipy import stats
from scipy.linalg import block_diag

from benchmarks.composite_calibration import METHODS, Accuracy, assess
from benchmarks.simulated_counties import LOADINGS, UNIT_SDS, Scenario, simulate
from reportkit.stats.composite import fit_composite
from reportkit.stats.composite.covariance import SCALE_PRIOR_SD, UnknownCovariance
from reportkit.stats.composite.gaussian import Covariances, Evidence, Layout, condition


def mean_accuracy(scenario, replicates):
    tables = [simulate(scenario, seed) for seed in range(replicates)]
    return [Accuracy(*np.mean([assess(t, method) for t in tables], axis=0)) for method in METHODS]


def test_intervals_keep_their_promise_with_less_error_than_the_papers():
    published, calibrated = mean_accuracy(Scenario("nation", 1200, 20, covariates=3), 2)
    assert 0.88 <= calibrated.rank_covered <= 0.93
    assert published.rank_covered < 0.85
    assert calibrated.squared_error < 0.9 * published.squared_error
    assert calibrated.certain_and_right > 0.8 * calibrated.certain


def test_a_small_state_is_not_overconfident():
    published, calibrated = mean_accuracy(Scenario("state", 15, covariates=4), 8)
    assert calibrated.rank_covered >= 0.9
    assert calibrated.squared_error < published.squared_error


@pytest.mark.parametrize("shared_error", [0, 0.45])
def test_shared_sampling_errors_are_not_mistaken_for_correlated_truths(shared_error):
    counties = simulate(Scenario("nation", 6000, 30, shared_error=shared_error), seed=1)
    fit = fit_composite(counties.measures[1:], 6000, group=counties.group)
    survey = np.triu_indices(3, 1)
    truth = (LOADINGS.T @ LOADINGS)[9:, 9:]
    assert fit.error_correlation[survey] == pytest.approx(shared_error, abs=0.07)
    assert fit.unit_correlation[survey] == pytest.approx(truth[survey], abs=0.07)
    assert [part.unit_variance**0.5 for part in fit.parts] == pytest.approx(UNIT_SDS[9:], rel=0.08)


@pytest.mark.parametrize("units", [12, 210])
def test_elimination_agrees_with_dense_algebra(units):
    rng = np.random.default_rng(0)
    layout = Layout(np.c_[np.ones(units), rng.normal(size=(units, 2))], np.arange(units) % 3)
    matrices = stats.wishart(4, np.eye(2)).rvs(units + 3, rng)
    matrices[3] = 0  # a unit with no data
    evidence = Evidence(matrices[3:], rng.normal(size=(units, 2)))
    unit, group, slope = covariances = Covariances(*matrices[:3])
    posterior = condition(layout, evidence, covariances)

    whole = np.kron(np.c_[layout.design, np.eye(3)[layout.group], np.eye(units)], np.eye(2))
    prior = block_diag(np.eye(2), *[slope] * 2, *[group] * 3, *[unit] * units)
    hessian = np.linalg.inv(prior) + whole.T @ block_diag(*evidence.precision) @ whole
    covariance = whole @ np.linalg.solve(hessian, whole.T)
    # One draw for each standard normal in turn gives a root of the covariance exactly.
    basis = iter(np.eye(len(prior)))

    def unit_vectors(shape):
        return np.reshape([next(basis) for _ in range(np.prod(shape[:-1]))], shape)

    root = posterior.departures(unit_vectors, len(prior)).predictors.reshape(2 * units, -1)
    assert np.allclose(posterior.mean.predictors.ravel(), covariance @ evidence.pull.ravel())
    assert np.allclose(root @ root.T, covariance)


@pytest.mark.parametrize("stretch", [False, True])
def test_with_no_data_the_chain_returns_its_prior(stretch):
    rng = np.random.default_rng(0)
    level = UnknownCovariance(0.1 * np.eye(2), np.eye(2), rng)
    nothing, scales, correlations = Evidence(np.zeros((2, 2, 2)), np.zeros((2, 2))), [], []
    for _ in range(8000):
        effects = rng.normal(size=(2, 2)) @ np.linalg.cholesky(level.matrix).T
        level.update_from_effects(effects)
        if stretch:
            level.stretch(effects, effects, nothing)
        scales.append(level.scales.copy())
        correlations.append(level.matrix[0, 1] / np.prod(np.diag(level.matrix)) ** 0.5)
    assert np.median(scales) == pytest.approx(0.674 * SCALE_PRIOR_SD, rel=0.05 if stretch else 0.3)
    assert np.std(correlations) == pytest.approx(0.447, abs=0.02)
