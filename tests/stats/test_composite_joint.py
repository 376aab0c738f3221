"""The joint model: its algebra, its Markov chain, and whether its intervals hold the truth."""

import numpy as np
import pytest
from scipy import stats
from scipy.linalg import block_diag

from benchmarks.composite_calibration import LEAST_COVERAGE, METHODS, assess, summarise
from benchmarks.simulated_counties import LOADINGS, UNIT_SDS, Scenario, simulate
from reportkit.stats.composite.checks import rankability
from reportkit.stats.composite.fit import fit_composite
from reportkit.stats.composite.gaussian import Covariances, Layout, SiteSums, condition
from reportkit.stats.composite.joint import SCALE_PRIOR_SD, UnknownCovariance
from reportkit.stats.composite.measures import IndexMeasure
from reportkit.stats.composite.ranking import rank_composite
from reportkit.stats.families import Observations


@pytest.mark.parametrize(
    ("scenario", "tables"),
    [
        (Scenario("near-equal", 30, spread=0.25, correlation=0.9, by_age=False), 5),
        (Scenario("trend", 500, size_trend=0.5, shape="skewed", by_age=False), 3),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_ranks_scores_and_measures_keep_their_levels(scenario, tables):
    mean, _ = summarise(scenario, tables, "calibrated")
    least = list(LEAST_COVERAGE.values())
    for covered in (mean.rank_covered, mean.score_covered, mean.measures_covered.mean(axis=1)):
        assert (covered >= least).all()
    if scenario.size_trend:
        assert abs(mean.small_bias) < 0.04
        assert mean.rankability == pytest.approx(mean.true_rankability, abs=0.04)


def test_the_joint_model_has_less_error_than_the_papers():
    counties = simulate(Scenario("nation", 1200, 20, covariates=3), 0)
    published, calibrated = (assess(counties, method) for method in METHODS)
    assert 0.88 <= calibrated.rank_covered[0] <= 0.94
    assert published.rank_covered[0] < 0.85
    assert calibrated.squared_error < 0.9 * published.squared_error
    assert calibrated.certain_and_right > 0.8 * calibrated.certain


def test_a_small_state_is_not_overconfident():
    counties = [simulate(Scenario("state", 15, covariates=4), seed) for seed in range(8)]
    assert np.mean([assess(table, "calibrated").rank_covered[0] for table in counties]) >= 0.9


def related_estimates(units, spread, seed, trend=0.0):
    """Five estimates with a variance of 1 and a correlation of 0.5, and their units' sizes."""
    rng = np.random.default_rng(seed)
    size = rng.lognormal(0, spread, units)
    truth = (rng.normal(size=units) + rng.normal(size=(5, units))) / 2**0.5 + trend * np.log(size)
    rows = (Observations("normal", rng.normal(y, (1.35 / size) ** 0.5), 1.35 / size) for y in truth)
    return [IndexMeasure(one, np.arange(units), True) for one in rows], size


def test_rankability_counts_what_related_measures_share():
    measures, _ = related_estimates(1500, 0, seed=1)
    joint, separate = (rankability(fit_composite(measures, 1500, method=m)) for m in METHODS[::-1])
    # The mean of the five has a true variance of 0.6 and an error variance of 0.27.
    assert joint.share == pytest.approx(0.6 / 0.87, abs=0.04)
    assert joint.variance == pytest.approx(0.6, abs=0.06)
    assert separate.share < joint.share - 0.08


@pytest.mark.parametrize("trend", [0, 0.4])
def test_size_enters_only_where_the_data_show_a_trend_and_adjusts_no_rank(trend):
    measures, size = related_estimates(450, 1, seed=2, trend=trend)
    fit = fit_composite(measures, 450, population=size)
    assert fit.layout.sized == bool(trend)
    assert rank_composite(fit, 200, 1, 0.9).adjusted is None
    if trend:
        assert np.mean([part.coefficients[-1] for part in fit.parts]) == pytest.approx(0.4, abs=0.1)


def test_an_error_that_follows_from_its_estimate_is_no_sign_of_size():
    deaths = np.random.default_rng(0).poisson(20, 450)
    rows = Observations("normal", np.log(deaths), 1 / deaths)
    assert not fit_composite(
        [IndexMeasure(rows, np.arange(450), False, logged=True)], 450
    ).layout.sized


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
    evidence = SiteSums(matrices[3:], rng.normal(size=(units, 2)))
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
    assert np.allclose(posterior.mean.predictors.ravel(), covariance @ evidence.potential.ravel())
    assert np.allclose(root @ root.T, covariance)


@pytest.mark.parametrize("stretch", [False, True])
def test_with_no_data_the_chain_returns_its_prior(stretch):
    rng = np.random.default_rng(0)
    level = UnknownCovariance(0.1 * np.eye(2), np.eye(2), rng)
    nothing, scales, correlations = SiteSums(np.zeros((2, 2, 2)), np.zeros((2, 2))), [], []
    for _ in range(8000):
        effects = rng.normal(size=(2, 2)) @ np.linalg.cholesky(level.matrix).T
        level.update_from_effects(effects)
        if stretch:
            level.stretch(effects, effects, nothing)
        scales.append(level.scales.copy())
        correlations.append(level.matrix[0, 1] / np.prod(np.diag(level.matrix)) ** 0.5)
    assert np.median(scales) == pytest.approx(0.674 * SCALE_PRIOR_SD, rel=0.05 if stretch else 0.3)
    assert np.std(correlations) == pytest.approx(0.447, abs=0.02)
