from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from threadpoolctl import threadpool_limits

from benchmarks.simulated_providers import Scenario, simulate
from reportkit.stats.case_mix import within_slopes
from reportkit.stats.families import Observations
from reportkit.stats.mixed import fit_mixed
from reportkit.stats.own import OwnEstimates, own_estimates, shifted
from reportkit.stats.posterior import grid
from reportkit.stats.posterior.calibrated import calibrated_posterior
from reportkit.stats.posterior.importance import integrate
from reportkit.stats.posterior.population import NORMAL, SD_PRIOR_SCALE
from reportkit.stats.posterior.summary import (
    NormalPosterior,
    plug_in_posterior,
    summarise_posterior,
)
from reportkit.stats.ranks import identical_units, summarise_ranks
from reportkit.stats.trend import Curve, line_through


def calibrated(observations, unit=None, design=None, trend=None):
    if design is not None:
        slopes = within_slopes(observations, unit, design)
        observations, design = shifted(observations, design @ slopes.values), design @ slopes.root
    curve = None if trend is None else Curve.flat(len(trend)).with_line(observations, trend)
    return calibrated_posterior(observations, fit_mixed(observations, unit), unit, design, curve)


def summary(posterior, higher=True, draws=2000, seed=1, **options):
    return summarise_posterior(posterior, higher, 0.95, draws, seed, **options)


def all_draws(posterior, count, seed=1):
    return np.vstack(list(posterior.draws(count, seed)))


def clinics(units, sd=0.3, sizes=(20, 2000)):
    rng = np.random.default_rng(units)
    trials = np.geomspace(*sizes, units).astype(int)
    return Observations("binomial", rng.binomial(trials, expit(rng.normal(-1, sd, units))), trials)


def test_the_dutch_papers_expected_ranks(shared):
    table = pd.read_csv(shared / "data/papers/dutch_ivf_2004.csv")
    fit = fit_mixed(Observations("binomial", table["pregnancies"], table["cycles"]))
    ranks = summary(plug_in_posterior(fit)).ranks
    assert ranks.expected_rank[[0, 8, 9, 12]] == pytest.approx(
        [1.585, 9.177, 9.058, 12.725], abs=1e-3
    )


def test_the_uk_papers_appendix():
    posterior = NormalPosterior(OwnEstimates(np.array([4.0, 5, 6]), np.array([0.25, 1, 2.25])))
    ranks = summary(posterior, higher=False, draws=200_000).ranks
    chances = 100 * np.array([ranks.distribution(unit) for unit in range(3)])
    expected = [[73.8, 23.6, 2.6], [17.1, 55.4, 27.5], [9.1, 21.0, 69.8]]
    assert chances == pytest.approx(np.array(expected), abs=0.3)


def test_a_fitted_variance_of_zero_leaves_every_rank_possible():
    fit = fit_mixed(Observations("binomial", [20, 21, 19, 20], [100, 100, 100, 101]))
    ranks = summary(plug_in_posterior(fit)).ranks
    assert fit.unit_variance == 0 and (ranks.rank == 1).all()
    assert (ranks.low == 1).all() and (ranks.high == 4).all()


def test_rank_intervals_are_within_one_place_of_bugs(shared):
    table = pd.read_csv(shared / "data/providers/bugs_surgical.csv")
    bugs = pd.read_csv(shared / "reference/bugs_surgical_posterior.csv")
    bugs = bugs[bugs["model"] == "random_effects"]
    observations = Observations("binomial", table["deaths"], table["operations"])
    result = summary(calibrated(observations), higher=False, draws=10_000)
    ours = np.column_stack([result.ranks.low, result.ranks.median, result.ranks.high])
    assert np.abs(ours - bugs[["rank_2_5", "rank_median", "rank_97_5"]].to_numpy()).max() <= 1
    assert expit(result.median) == pytest.approx(bugs["p_median"], abs=0.003)


def by_brute_force(observations):
    """The normal form's means, SDs and expected ranks, by plain sums on even grids."""
    levels = np.linspace(-11, 5, 1601)
    likelihood = np.exp(observations.log_likelihood(levels[:, None]))
    scale = min(1, SD_PRIOR_SCALE * np.sqrt(np.median(own_estimates(observations).variance)))
    weights, results = [], []
    for sd in np.geomspace(0.01, 5, 30):
        for centre in np.linspace(-6, 1, 71):
            joint = (
                likelihood * (np.exp(-(((levels - centre) / sd) ** 2) / 2) / sd)[:, None] + 1e-300
            )
            weights.append(sd / (1 + (sd / scale) ** 2) * joint.sum(axis=0).prod())
            mass = joint / joint.sum(axis=0)
            crowd = mass.sum(axis=1)
            above = crowd.sum() - crowd.cumsum() + crowd / 2
            results.append([levels @ mass, levels**2 @ mass, 0.5 + above @ mass])
    mean, square, ranks = np.average(results, axis=0, weights=weights)
    return mean, np.sqrt(square - mean**2), ranks


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_zeros_ranges_and_large_units_match_brute_force(family, monkeypatch):
    monkeypatch.setattr("reportkit.stats.posterior.population.FORMS", [NORMAL])
    events, most = [0, 1, 1, 9, 150, 160, 0], [0, 1, 5, 9, 150, 160, 5]
    observations = Observations(family, events, [22, 30, 40, 35, 1000, 1100, 5], y_max=most)
    posterior, (mean, sd, ranks) = calibrated(observations), by_brute_force(observations)
    assert np.abs((posterior.mean - mean) / sd).max() < 0.04
    assert posterior.sd == pytest.approx(sd, rel=0.06)
    assert posterior.expected_ranks() == pytest.approx(ranks, abs=0.05)


def test_draws_agree_with_the_exact_summaries_from_20_to_ten_million_trials():
    posterior = calibrated(clinics(60, sizes=(20, 1e7)))
    draws = all_draws(posterior, 9001)
    assert draws.shape == (9001, 60)
    assert np.abs((draws.mean(axis=0) - posterior.mean) / posterior.sd).max() < 0.05
    assert np.mean(draws < posterior.quantiles([0.1]), axis=0) == pytest.approx(0.1, abs=0.01)
    tallied = summarise_ranks([draws], 60, 0.95).expected_rank
    assert posterior.expected_ranks() == pytest.approx(tallied, abs=0.25)
    assert posterior.expected_ranks().sum() == pytest.approx(60 * 61 / 2)


def test_a_precise_unit_keeps_its_own_interval():
    observations = clinics(40, sizes=(1e5, 1e7))
    own = NormalPosterior(own_estimates(observations))
    gap = calibrated(observations).quantiles([0.025, 0.975]) - own.quantiles([0.025, 0.975])
    assert np.abs(gap / own.sd).max() < 0.1


def test_identical_units_share_one_rank():
    observations = Observations("binomial", np.full(10, 20), np.full(10, 100))
    result = summary(calibrated(observations), twins=identical_units(observations.y))
    assert (result.ranks.expected_rank == 5.5).all() and (result.ranks.rank == 1).all()
    assert np.ptp(result.low) == 0 and (result.ranks.high == 10).all()


@pytest.mark.parametrize("units", [2, 3, 12])
def test_none_and_all_have_intervals_of_positive_width(units):
    events = np.append([0, 22], np.full(units - 2, 8))
    result = summary(calibrated(Observations("binomial", events, np.full(units, 22))))
    assert (expit(result.low) > 0).all() and (expit(result.high) < 1).all()
    assert (result.low < result.median).all() and (result.median < result.high).all()
    assert list(result.ranks.rank[:2]) == [units, 1]


@pytest.mark.parametrize("units", [12, 400])
def test_a_lone_outlier_is_not_shrunk_out_of_sight(units):
    deaths = np.random.default_rng(0).binomial(143, 0.115, units)
    deaths[0] = 41
    result = summary(calibrated(Observations("binomial", deaths, np.full(units, 143))), False)
    assert result.ranks.low[0] >= 0.9 * units and expit(result.median[0]) > 0.22


def test_among_nine_units_an_outlier_does_not_make_the_rest_look_rankable():
    estimates = np.append(12, np.random.default_rng(0).normal(size=8))
    ranks = summary(calibrated(Observations("normal", estimates, np.ones(9)))).ranks
    assert ranks.high[0] == 1 and np.mean((ranks.high - ranks.low)[1:]) > 6.5


def test_a_wild_value_does_not_make_the_rest_look_rankable():
    estimates = np.append(1e6, np.random.default_rng(0).normal(size=200))
    ranks = summary(calibrated(Observations("normal", estimates, np.ones(201)))).ranks
    assert ranks.high[0] == 1 and np.mean(ranks.high - ranks.low) > 175


@pytest.mark.parametrize(
    ("form", "truths"),
    [
        ("normal", lambda rng: rng.normal(size=600)),
        ("skewed or heavy-tailed", lambda rng: rng.exponential(size=600)),
        ("two groups", lambda rng: 2 * (rng.random(600) < 0.4) + rng.normal(0, 0.2, 600)),
    ],
)
def test_the_form_and_spread_of_the_truths_are_found(form, truths):
    rng = np.random.default_rng(2)
    truth = truths(rng)
    prior = calibrated(Observations("normal", rng.normal(truth, 0.4), np.full(600, 0.16))).prior
    assert prior.form == form and prior.sd_low < truth.std() < prior.sd_high
    assert prior.distributions.weight @ prior.distributions.centre == pytest.approx(
        truth.mean(), abs=0.1
    )


@pytest.mark.parametrize("factor", [1e-5, 100])
def test_units_of_measurement_change_no_rank(factor):
    counts = clinics(40)
    own = own_estimates(counts)
    pairs = (
        [Observations("normal", k * (own.mean + 7), k**2 * own.variance) for k in (1, factor)],
        [Observations("poisson", counts.y, k * counts.size) for k in (1, factor)],
    )
    for pair in pairs:
        first, second = (summary(calibrated(observations)).ranks for observations in pair)
        assert first.expected_rank == pytest.approx(second.expected_rank, abs=1e-4)
        assert (first.low == second.low).all() and (first.high == second.high).all()


def test_reversal_mirrors_and_the_seed_moves_no_rank():
    posterior = calibrated(clinics(40))
    up, down = (summary(posterior, higher, chosen=np.arange(40)) for higher in (True, False))
    assert up.ranks.expected_rank + down.ranks.expected_rank == pytest.approx(41, abs=1e-12)
    assert (up.ranks.low + down.ranks.high == 41).all()
    assert up.pairwise == pytest.approx(down.pairwise.T)
    assert up.pairwise.sum(axis=1) + 0.5 == pytest.approx(up.ranks.expected_rank, abs=1e-3)
    other = summary(posterior, seed=2).ranks
    assert (other.rank == up.ranks.rank).all() and (other.p_best != up.ranks.p_best).any()


def test_threads_change_no_byte():
    observations, results = clinics(700), []
    fit = fit_mixed(observations)
    for threads in (1, 2):
        with threadpool_limits(threads):
            posterior = calibrated_posterior(observations, fit)
            results.append(
                all_draws(posterior, 50).tobytes() + posterior.expected_ranks().tobytes()
            )
    assert results[0] == results[1]


def test_doubt_about_case_mix_moves_levels_as_refitting_with_other_coefficients_does():
    rng, unit = np.random.default_rng(4), np.repeat(np.arange(30), 3)
    design = 0.2 * rng.normal(size=(30, 1))[unit]
    y = rng.normal(size=30)[unit] + rng.normal(0, 1.2, 90)
    rows = Observations("normal", y, np.full(90, 1.44))

    def posterior(error, design=None):
        moved = shifted(rows, error)
        return calibrated_posterior(moved, fit_mixed(moved, unit), unit, design)

    slope = (posterior(design[:, 0]).mean - posterior(-design[:, 0]).mean) / 2
    fixed, doubted = posterior(0), posterior(0, design)
    assert np.sqrt(doubted.sd**2 - fixed.sd**2) == pytest.approx(np.abs(slope), abs=0.03)
    assert all_draws(doubted, 20_000).std(axis=0) == pytest.approx(doubted.sd, rel=0.05)


def test_merging_people_of_like_risk_changes_nothing_that_matters(monkeypatch):
    rng, unit = np.random.default_rng(6), np.repeat(np.arange(6), 400)
    design = rng.normal(size=(2400, 1))
    died = rng.random(2400) < expit(0.4 * rng.normal(size=6)[unit] + design[:, 0])
    observations = Observations("binomial", died, np.ones(2400))
    merged = calibrated(observations, unit, design)
    monkeypatch.setattr(grid, "OFFSET_RESOLUTION", 1e-9)
    assert merged.mean == pytest.approx(calibrated(observations, unit, design).mean, abs=1e-4)


def test_case_mix_draws_of_the_uk_method_have_the_shared_covariance():
    own = OwnEstimates(np.zeros(3), np.array([2.0, 2, 1]), np.array([[1.0], [-1], [0.5]]))
    draws = all_draws(NormalPosterior(own), 40_000)
    assert np.cov(draws.T) == pytest.approx(
        np.diag(own.separate_variance) + own.loading @ own.loading.T, abs=0.05
    )


def test_a_trend_informs_levels_and_stays_in_them():
    rng, trials = np.random.default_rng(7), np.geomspace(10, 3000, 80).astype(int)
    truth = logit(0.1) + 0.3 * np.log(trials) + rng.normal(0, 0.1, 80)
    observations = Observations("binomial", rng.binomial(trials, expit(truth)), trials)
    plain, informed = (calibrated(observations, trend=t) for t in (None, np.log(trials)))
    assert np.std(informed.mean - truth) < 0.6 * np.std(plain.mean - truth)
    assert all_draws(informed, 2000).mean(axis=0) == pytest.approx(informed.mean, abs=0.02)
    trend = line_through(observations, np.log(trials))
    assert trend.slope == pytest.approx(0.3, abs=0.05) and trend.p_value < 1e-6
    assert line_through(observations, rng.normal(size=80)).p_value > 0.05
    assert line_through(observations, np.ones(80)).z == 0


def test_importance_sampling_finds_a_distant_narrow_target():
    centre, sd = np.array([6, -4, 0, 2]), np.array([0.05, 0.2, 1, 0.5])
    sample = integrate(lambda x: -np.sum(((x - centre) / sd) ** 2, 1) / 2, np.zeros(4), np.ones(4))
    assert np.abs((sample.weights @ sample.points - centre) / sd).max() < 0.15
    assert sample.log_evidence == pytest.approx(np.log(sd * np.sqrt(2 * np.pi)).sum(), abs=0.15)


def test_estimates_hold_where_rare_events_understate_the_spread():
    """Thousands of units with under one event each still leave the spread in doubt."""
    covered = []
    for sizes, replicate in product(("equal", "unequal"), range(2)):
        table = simulate(Scenario(3000, "rare events", 0.4, sizes, "normal"), replicate)
        posterior = calibrated(Observations("binomial", table.frame["y"], table.frame["size"]))
        low, high = posterior.interval(0.95)
        assert posterior.prior.sd < 0.4
        covered.append((low <= table.truth) & (table.truth <= high))
    assert 0.93 < np.mean(covered) < 0.96
