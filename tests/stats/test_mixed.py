"""The fitter on awkward data, and against dense linear algebra."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from benchmarks import simulated_providers
from reportkit.stats.families import Observations
from reportkit.stats.laplace import Laplace, Nested
from reportkit.stats.mixed import fit_mixed


def simulate(family, seed=0, units=60, rows_each=1, size=200.0, sd=0.4):
    rng = np.random.default_rng(seed)
    unit, group = np.repeat(np.arange(units), rows_each), np.arange(units) % 6
    design = rng.normal(size=(len(unit), 2))
    effects = rng.normal(0, sd, units) + rng.normal(0, sd, 6)[group]
    eta = -1 + design @ [0.3, -0.2] + effects[unit]
    size = np.broadcast_to(size, len(unit))
    if family == "normal":
        return Observations(family, rng.normal(eta, size**-0.5), 1 / size), unit, design, group
    if family == "poisson":
        return Observations(family, rng.poisson(size * np.exp(eta)), size), unit, design, group
    y = rng.binomial(size.astype(int), expit(eta))
    return Observations(family, y, size), unit, design, group


def assert_sound(fit):
    assert fit.converged
    for values in vars(fit).values():
        assert np.isfinite(values).all()


def suppress(observations, below):
    small = observations.y < below
    y, y_max = np.where(small, 0, observations.y), np.where(small, below - 1, observations.y)
    return Observations(observations.family, y, observations.size, y_max=y_max)


@pytest.mark.parametrize("family", ["binomial", "poisson", "normal"])
def test_gradient_matches_finite_differences(family):
    observations, unit, design, group = simulate(family, rows_each=2, size=12.0)
    if family != "normal":
        observations = suppress(observations, 3)
    model = Nested(observations, np.vstack([np.ones(len(unit)), design.T]), unit, group)

    def at(position):
        return Laplace(model, position[:3], position[3:])

    position = np.array([-0.8, 0.2, 0.1, 0.3, 0.05])
    differences = [
        (at(position + h).log_likelihood - at(position - h).log_likelihood) / 2e-4
        for h in 1e-4 * np.eye(5)
    ]
    assert at(position).gradient() == pytest.approx(differences, rel=1e-3)


def test_normal_fit_agrees_with_dense_algebra():
    observations, unit, design, group = simulate("normal", units=30, rows_each=2, size=8.0)
    fit = fit_mixed(observations, unit, design, group)

    x, units, groups = np.c_[np.ones(60), design], np.eye(30)[unit], np.eye(6)[group[unit]]
    covariance = fit.unit_variance * units @ units.T + fit.group_variance * groups @ groups.T
    marginal = stats.multivariate_normal(x @ fit.coefficients, covariance + np.eye(60) / 8)
    whole = np.c_[x, units, groups]
    prior = np.repeat([0, 1 / fit.unit_variance, 1 / fit.group_variance], [3, 30, 6])
    hessian = 8 * whole.T @ whole + np.diag(prior)
    joint, conditional = np.linalg.inv(hessian), np.linalg.inv(hessian[3:, 3:])
    assert fit.log_likelihood == pytest.approx(marginal.logpdf(observations.y))
    assert fit.coefficient_covariance == pytest.approx(joint[:3, :3], abs=1e-5)
    assert fit.unit_joint_sds**2 == pytest.approx(np.diag(joint)[3:33], rel=1e-3)
    assert fit.unit_sds**2 == pytest.approx(np.diag(conditional)[:30])


@pytest.mark.parametrize(
    ("y", "size"),
    [
        ([20] * 10, [100] * 10),
        ([3, 40], [50, 60]),
        ([0, 22], [22, 22]),
        ([0, 22, 9, 11, 14], [22] * 5),
        ([0, 0, 0], [10, 20, 30]),
        ([0] * 50 + [1], [30] * 51),
        ([4], [9]),
    ],
)
@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_awkward_counts(family, y, size):
    assert_sound(fit_mixed(Observations(family, y, size)))


def test_equal_units_have_no_variance():
    fit = fit_mixed(Observations("binomial", [20] * 10, [100] * 10))
    assert fit.unit_variance == 0
    assert expit(fit.coefficients[0]) == pytest.approx(0.2)


@pytest.mark.parametrize("family", ["binomial", "poisson", "normal"])
def test_random_small_problems_converge(family):
    rng = np.random.default_rng(1)
    for seed in range(40):
        units = int(rng.choice([6, 13, 60]))
        size = np.round(np.geomspace(rng.choice([2, 20]), rng.choice([30, 1e7]), units))
        problem = simulate(family, seed, units, size=size, sd=rng.choice([0, 0.05, 0.4, 1.5]))
        assert_sound(fit_mixed(*problem))


def test_the_scale_of_a_covariate_changes_nothing():
    observations, unit, design, group = simulate("binomial")
    plain = fit_mixed(observations, unit, design, group)
    scaled = fit_mixed(observations, unit, design * [1000, 1] + [5e4, 0], group)
    assert scaled.unit_modes == pytest.approx(plain.unit_modes, abs=1e-6)
    assert scaled.coefficients[1] * 1000 == pytest.approx(plain.coefficients[1])


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_the_scale_of_an_estimate_changes_nothing(scale):
    observations, *rest = simulate("normal", size=10.0)
    scaled = Observations("normal", observations.y * scale, observations.size * scale**2)
    expected = fit_mixed(observations, *rest).unit_modes
    assert fit_mixed(scaled, *rest).unit_modes / scale == pytest.approx(expected, abs=1e-5)


def test_collinear_and_empty_columns_change_nothing():
    observations, unit, design, group = simulate("binomial")
    padded = np.c_[design, design.sum(axis=1), np.zeros(60), np.ones(60)]
    fit = fit_mixed(observations, unit, padded, group)
    assert_sound(fit)
    expected = fit_mixed(observations, unit, design, group).unit_modes
    assert fit.unit_modes == pytest.approx(expected, abs=1e-4)


def test_a_level_with_no_events_is_finite_and_a_prior_tames_it():
    observations, unit, _, group = simulate("poisson", size=20.0)
    level = (np.arange(60) < 3)[:, None]
    observations = Observations("poisson", observations.y * ~level[:, 0], observations.size)
    free, held = (fit_mixed(observations, unit, level, group, sd) for sd in (None, 0.5))
    assert_sound(free)
    assert free.coefficients[1] < -5 < held.coefficients[1] < 0


def test_a_level_with_no_data_keeps_its_prior():
    observations, unit, _, group = simulate("poisson")
    fit = fit_mixed(observations, unit, np.zeros((60, 1)), group, prior_sd=0.5)
    assert fit.coefficients[1] == pytest.approx(0)
    assert fit.coefficient_covariance[1, 1] == pytest.approx(0.25)


@pytest.mark.parametrize("group", [np.zeros(60, int), np.arange(60)])
def test_groups_that_say_nothing_give_the_one_level_model(group):
    observations, unit, design, _ = simulate("binomial")
    fit = fit_mixed(observations, unit, design, group)
    assert fit.group_variance == 0
    assert fit.unit_variance == pytest.approx(fit_mixed(observations, unit, design).unit_variance)


def test_units_and_groups_without_rows_keep_their_priors():
    observations, unit, design, group = simulate("binomial")
    fit = fit_mixed(observations, unit, design, np.append(group, [0, 6]))
    assert fit.unit_variance == pytest.approx(
        fit_mixed(observations, unit, design, group).unit_variance
    )
    assert not fit.unit_modes[60:].any()
    assert fit.group_modes[6] == 0
    assert fit.unit_sds[60:] ** 2 == pytest.approx(fit.unit_variance)


def test_suppressed_counts_recover_the_fit_that_dropping_them_biases():
    observations = simulate("poisson", units=2000, size=25.0)[0]
    whole = fit_mixed(observations)
    censored = fit_mixed(suppress(observations, 10))
    dropped = fit_mixed(observations.take(observations.y >= 10))
    assert censored.coefficients == pytest.approx(whole.coefficients, abs=0.05)
    assert dropped.coefficients[0] > whole.coefficients[0] + 0.3


def test_a_range_that_allows_every_count_says_nothing():
    y, size = np.array([5, 20, 41, 0]), np.array([50, 60, 70, 5000])
    fit = fit_mixed(Observations("binomial", y, size, y_max=[5, 20, 41, 5000]))
    without = fit_mixed(Observations("binomial", y[:3], size[:3]))
    assert fit.unit_variance == pytest.approx(without.unit_variance, rel=1e-3)
    assert fit.unit_modes[3] == 0


def test_a_step_that_jumps_across_the_maximum_is_cut_short():
    scenario = simulated_providers.Scenario(400, "rare events", 0.4, "unequal", "heavy-tailed")
    table = simulated_providers.simulate(scenario, 1).frame
    fit = fit_mixed(Observations("binomial", table["y"], table["size"]))
    assert fit.converged and fit.iterations < 20
