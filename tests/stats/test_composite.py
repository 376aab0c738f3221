"""Composite indices: invariants, awkward inputs and the published figures."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from benchmarks.county_frame import health_outcomes, read_frame
from benchmarks.simulated_counties import Scenario, simulate
from reportkit.errors import InputError
from reportkit.stats.composite.checks import SpreadCheck, check_spread
from reportkit.stats.composite.draws import sample_composite
from reportkit.stats.composite.fit import fit_composite
from reportkit.stats.composite.measures import IndexMeasure
from reportkit.stats.composite.ranking import rank_composite
from reportkit.stats.families import Observations
from reportkit.stats.mixed import fit_mixed

both_methods = pytest.mark.parametrize("method", ["published", "calibrated"])


def estimates(y, variance, unit=None, **options):
    observations = Observations("normal", y, np.broadcast_to(variance, len(y)))
    return IndexMeasure(observations, np.arange(len(y)) if unit is None else unit, True, **options)


def ranked(measures, units, method, design=None, group=None, draws=2000):
    return rank_composite(fit_composite(measures, units, design, group, method), draws, 1, 0.9)


@pytest.fixture(scope="module")
def counties():
    return simulate(Scenario("test", 450, states=6, covariates=2), seed=3)


@pytest.fixture(scope="module")
def fit(counties):
    return fit_composite(counties.measures, 450, counties.design, counties.group)


@pytest.fixture(scope="module")
def result(fit):
    return rank_composite(fit, 3001, seed=1, level=0.9)


def test_every_ranking_is_whole(counties, result):
    assert list(result.domains) == ["mortality", "morbidity"]
    for ranks in (result.overall, result.adjusted, *result.domains.values()):
        assert ranks.draws == 3001
        assert ranks.expected_rank.sum() == pytest.approx(450 * 451 / 2)
    assert (result.overall.within.out_of == np.bincount(counties.group)[counties.group]).all()
    assert stats.spearmanr(result.overall.rank, counties.true_rank).statistic > 0.85


def test_threads_change_no_byte_and_a_seed_does(fit, result):
    for threads in (1, 3):
        again = rank_composite(fit, 3001, seed=1, level=0.9, threads=threads)
        assert again.overall.expected_rank.tobytes() == result.overall.expected_rank.tobytes()
        assert again.values.high.tobytes() == result.values.high.tobytes()
        assert again.shared_sd.tobytes() == result.shared_sd.tobytes()
    other = rank_composite(fit, 3001, seed=2, level=0.9, overall_only=True)
    assert (other.overall.expected_rank != result.overall.expected_rank).any()
    assert (other.overall.within, other.adjusted, other.domains) == (None, None, {})


def test_summaries_agree_with_raw_draws(fit, result):
    values, z, score = sample_composite(fit, 1000, seed=5)
    assert np.allclose(z, -stats.zscore(values, axis=2, ddof=1), atol=1e-4)
    assert np.allclose(score, np.tensordot([0.5, 0.1, 0.1, 0.1, 0.2], z, 1), atol=1e-5)
    for estimate, draws in ((result.score, score[None]), (result.values, values)):
        low, high = np.quantile(draws, [0.05, 0.95], axis=1)
        for ours, theirs in ((estimate.mean, draws.mean(axis=1)), (estimate.sd, draws.std(axis=1))):
            assert np.mean(np.abs(ours - theirs) / estimate.sd) < 0.07
        # So many units leave little doubt about the model, so the limits are hardly widened.
        assert 1 < np.mean((estimate.high - estimate.low) / (high - low)) < 1.06
        assert np.mean(np.abs(estimate.high + estimate.low - high - low) / 2 / estimate.sd) < 0.07
    assert np.abs(result.z - z.mean(axis=1)).mean() < 0.02


def test_progress_counts_up_to_its_total(counties, fit):
    fitting, drawing = [], []
    fit_composite(counties.measures[1:3], 450, progress=lambda *step: fitting.append(step))
    rank_composite(fit, 2000, 1, 0.9, lambda *step: drawing.append(step), overall_only=True)
    for steps in (fitting, drawing):
        assert len(steps) > 1
        assert steps == sorted(steps)
        assert steps[-1][0] == steps[-1][1]


def test_published_draws_are_the_joint_normal_of_the_mixed_model():
    rng = np.random.default_rng(0)
    group, design = np.arange(40) % 8, (rng.random((40, 1)) < 0.5) * 1.0
    y = rng.normal(0, 0.4, 8)[group] + 0.3 * design[:, 0] + rng.normal(0, 0.3, 40)
    seen = np.flatnonzero(group < 7)[1:]  # one unit and one whole group have no data
    measure = estimates(y[seen], 0.04, seen, logged=True)
    fit = fit_composite([measure], 40, design, group, "published")
    draws = np.log(sample_composite(fit, 3000, seed=1).values[0])

    mixed = fit_mixed(measure.observations, seen, design[seen], group, prior_sd=0.5)
    whole = np.c_[np.ones(40), design, np.eye(8)[group], np.eye(40)]
    prior = np.repeat([0, 4, 1 / mixed.group_variance, 1 / mixed.unit_variance], [1, 1, 8, 40])
    inverse = np.linalg.inv(whole[seen].T @ whole[seen] / 0.04 + np.diag(prior))
    covariance = whole @ inverse @ whole.T
    sds = np.sqrt(np.diag(covariance))
    modes = np.r_[mixed.coefficients, mixed.group_modes, mixed.unit_modes]
    assert np.abs((draws.mean(axis=0) - whole @ modes) / sds).max() < 0.08
    assert np.abs((np.cov(draws.T) - covariance) / np.outer(sds, sds)).max() < 0.1
    assert fit.parts[0].coefficients == pytest.approx(mixed.coefficients, abs=0.005)
    assert fit.parts[0].coefficient_errors == pytest.approx(np.diag(inverse)[:2] ** 0.5, rel=0.03)
    assert (fit.has_data[0] == np.isin(np.arange(40), seen)).all()


def test_a_group_without_data_shares_its_uncertainty():
    rng = np.random.default_rng(0)
    group = np.arange(300) // 10
    y = rng.normal(size=30)[group] + rng.normal(0, 0.5, 300)
    result = ranked([estimates(y[:290], 0.01)], 300, "published", group=group)
    assert result.shared_sd[290:] / result.own_sd[290:] == pytest.approx(1.6, abs=0.4)
    assert result.shared_sd[:290].max() < result.shared_sd[290:].min() / 5


@both_methods
def test_identical_units_get_identical_results(method):
    y = np.array([20, 35, 20, 50, 10, 20])
    measure = IndexMeasure(Observations("binomial", y, np.full(6, 100)), np.arange(6), True)
    result = ranked([measure], 8, method)
    ranks = result.overall
    for column in (ranks.rank, ranks.low, ranks.p_quartile, result.score.high, result.z[0]):
        assert column[0] == column[2] == column[5]
        assert column[6] == column[7]
    assert ranks.rank[3] == 1


@both_methods
def test_units_that_differ_only_by_chance_are_not_told_apart(method):
    rows = Observations("binomial", 20 + np.arange(10) % 2, 100 + np.arange(10))
    ranks = ranked([IndexMeasure(rows, np.arange(10), True)], 10, method).overall
    assert ranks.expected_rank == pytest.approx(5.5, abs=0.5)
    assert (ranks.high - ranks.low >= 8).all()


@both_methods
def test_direction_mirrors_and_scale_changes_nothing(method):
    y = np.random.default_rng(0).normal(size=(2, 12))
    plain = ranked([estimates(row, 0.2) for row in y], 12, method)
    reverse = [replace(estimates(row, 0.2), higher_is_better=False) for row in y]
    mirrored = ranked(reverse, 12, method).overall
    scaled = ranked(
        [estimates(1e9 + 1e3 * y[0], 0.2e6), estimates(y[1] / 1e6, 0.2e-12)], 12, method
    )
    assert mirrored.expected_rank == pytest.approx(13 - plain.overall.expected_rank)
    assert (mirrored.low == 13 - plain.overall.high).all()
    assert scaled.overall.expected_rank == pytest.approx(plain.overall.expected_rank, abs=0.01)
    assert (scaled.values.low[0] - 1e9) / 1e3 == pytest.approx(plain.values.low[0], abs=1e-3)


@both_methods
def test_smoothed_estimates_are_not_shrunk_again(method):
    y = np.random.default_rng(0).normal(size=20)
    fit = fit_composite([estimates(y, 0.49, smoothed=True), estimates(y, 0.3)], 21, method=method)
    values = rank_composite(fit, 4000, 1, 0.9).values
    assert values.mean[0, :20] == pytest.approx(y, abs=1e-4)
    assert values.sd[0, :20] == pytest.approx(0.7, rel=0.08)
    assert y.min() < values.mean[0, 20] < y.max()
    assert check_spread(fit, seed=1)[0] is None


@both_methods
def test_a_unit_missing_from_a_smoothed_measure_is_the_least_certain(method):
    y = np.random.default_rng(0).normal(0, 0.5, 40)
    sd = ranked([estimates(y, 1.0, smoothed=True)], 41, method).values.sd[0]
    assert sd[40] == pytest.approx(np.sqrt(1 + y.var()), rel=0.08)


def test_adjusted_ranks_remove_what_covariates_explain():
    rng = np.random.default_rng(0)
    covariate, own = rng.normal(size=(2, 60))
    measure = estimates(3 * covariate + own, 0.01)
    result = ranked([measure], 60, "calibrated", design=1000 * covariate[:, None])
    assert stats.spearmanr(result.overall.rank, covariate).statistic < -0.85
    assert stats.spearmanr(result.adjusted.rank, own).statistic < -0.95


@both_methods
def test_an_empty_level_and_a_wholly_suppressed_age_group_do_no_harm(method):
    rng = np.random.default_rng(0)
    deaths = np.r_[rng.poisson(400 * rng.lognormal(0, 0.3, 11)), np.zeros(11)]
    rows = Observations("poisson", deaths, np.full(22, 1e4), y_max=np.maximum(deaths, 9))
    ages = {"stratum": np.arange(22) // 11, "stratum_weights": np.array([1.0, 2.0])}
    design = (np.arange(12) == 11)[:, None]
    result = ranked([IndexMeasure(rows, np.arange(22) % 11, False, **ages)], 12, method, design)
    assert result.values.mean[0, :11] == pytest.approx(deaths[:11] / 1e4, rel=0.15)
    assert result.values.high[0, 11] < 0.2


def test_only_the_joint_model_knows_that_a_suppressed_count_is_small():
    counts = np.random.default_rng(0).poisson(np.geomspace(5, 80, 40))
    small = counts < 10
    rows = Observations("poisson", counts * ~small, np.full(40, 1e3), y_max=np.maximum(counts, 9))
    measures = [IndexMeasure(rows, np.arange(40), False)]
    joint, separate = (ranked(measures, 40, m).overall for m in ("calibrated", "published"))
    assert joint.rank[small].max() <= small.sum()
    assert separate.rank[small].min() > 10


@both_methods
def test_two_units_and_a_repeated_measure(method):
    ranks = ranked([estimates([1.0, 5.0], 0.1)] * 2, 2, method, group=np.arange(2)).overall
    assert ranks.rank.tolist() == [2, 1]
    assert ranks.p_best[1] > 0.99


def test_predictive_check_passes_the_right_model_and_fails_a_wrong_one(fit):
    assert all(0.01 < check.p_value < 0.99 for check in check_spread(fit, seed=1)[1:])
    heavy = estimates(np.random.default_rng(0).standard_t(1.5, 500) * 0.01, 1e-9)
    understated = estimates(np.random.default_rng(0).normal(size=500), 9.0)
    good, bad = check_spread(fit_composite([heavy, understated], 500, method="published"), seed=1)
    assert good.observed == pytest.approx(stats.iqr(heavy.observations.y))
    assert (bad.p_value, bad.units, len(bad.replicated)) == (1, 500, 200)


def test_a_fit_is_poor_only_beyond_chance_and_beyond_a_trifle():
    replicated = np.random.default_rng(0).normal(size=200)

    def is_poor(gap, noise, checks=5):
        return SpreadCheck(1 + gap, 1 + noise * replicated, 0, 100).is_poor(checks)

    assert is_poor(0.2, 0.05)
    assert not is_poor(0.02, 0.005)  # as among 31,000 areas
    assert is_poor(0.11, 0.05, checks=1) and not is_poor(0.11, 0.05)


def test_the_predictive_check_hides_small_counts_in_its_simulations_too():
    rng = np.random.default_rng(0)
    counts = rng.poisson(10 * rng.lognormal(0, 0.2, 1500))
    small = counts < 10
    rows = Observations("poisson", counts * ~small, np.full(1500, 1e3), y_max=np.maximum(counts, 9))
    (check,) = check_spread(
        fit_composite([IndexMeasure(rows, np.arange(1500), False)], 1500), seed=1
    )
    assert not check.is_poor(1)
    assert check.observed == pytest.approx(check.replicated.mean(), rel=0.1)


@pytest.mark.parametrize(
    ("measures", "units", "terms", "message"),
    [
        ([estimates([1.0], 1)], 1, 0, "at least two units"),
        ([estimates([1.0, 2.0], 1), estimates([], 1)], 2, 0, "Measure 2 has no data"),
        ([estimates([1.0, 2.0], 1)] * 20, 100_000, 0, "at most 14 measures"),
        ([estimates([1.0, 2.0], 1)] * 20, 2, 200, "at most 124"),
    ],
)
def test_refusals(measures, units, terms, message):
    with pytest.raises(InputError, match=message):
        fit_composite(measures, units, np.zeros((units, terms)))


@pytest.mark.parametrize(("covariates", "width", "certain"), [(False, 644, 0.6), (True, 589, 0.63)])
def test_the_papers_method_agrees_with_an_independent_script(shared, covariates, width, certain):
    frame = read_frame(shared)
    design = frame.design if covariates else None
    fit = fit_composite(health_outcomes(frame), 3141, design, frame.group, "published")
    ranks = rank_composite(fit, 2000, 1, 0.9, overall_only=True).overall
    assert np.mean(ranks.high - ranks.low) == pytest.approx(width, rel=0.01)
    assert np.mean(ranks.p_quartile >= 0.8) == pytest.approx(certain, abs=0.01)
