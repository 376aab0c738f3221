import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit

from reportkit.stats.case_mix import within_slopes
from reportkit.stats.families import Observations
from reportkit.stats.own import (
    FactoredDesign,
    effective_counts,
    own_estimates,
    rankability,
    shifted,
    summing_by,
    unit_means,
)


def people(units=6, each=80, terms=2):
    rng = np.random.default_rng(3)
    unit = np.repeat(np.arange(units), each)
    design = rng.normal(size=(len(unit), terms)) + rng.normal(size=(units, terms))[unit]
    risk = expit(0.3 * rng.normal(size=units)[unit] + 0.7 * design.sum(axis=1))
    return Observations("binomial", rng.random(len(unit)) < risk, np.ones(len(unit))), unit, design


def adjusted(observations, unit, design):
    slopes = within_slopes(observations, unit, design, conditional=False)
    return shifted(observations, design @ slopes.values), unit, design @ slopes.root


def test_plain_counts_give_the_textbook_estimates():
    odds = own_estimates(Observations("binomial", [10, 30], [50, 40], offset=[0, 1]))
    assert odds.mean == pytest.approx([np.log(10 / 40), np.log(3) - 1])
    assert odds.variance == pytest.approx([1 / 10 + 1 / 40, 1 / 30 + 1 / 10])
    rates = own_estimates(Observations("poisson", [4, 9], [100, 3]))
    assert rates.mean == pytest.approx(np.log([0.04, 3]))
    assert rates.variance == pytest.approx([1 / 4, 1 / 9])


def test_dutch_rankability(shared):
    table = pd.read_csv(shared / "data/papers/dutch_ivf_2004.csv")
    own = own_estimates(Observations("binomial", table["pregnancies"], table["cycles"]))
    assert rankability(0.0776, own.variance) == pytest.approx(0.908, abs=0.001)


def test_none_and_all_stay_finite_and_in_order():
    own = own_estimates(Observations("binomial", [0, 0.3, 1, 21, 22], np.full(5, 22)))
    assert np.isfinite(own.variance).all() and (np.diff(own.mean) > 0).all()
    assert own.mean[0] == pytest.approx(-own.mean[-1])


def test_a_wider_range_means_a_wider_variance():
    counts = Observations("binomial", [20, 18, 10, 0], np.full(4, 40), y_max=[20, 22, 30, 40])
    own = own_estimates(counts)
    assert own.mean == pytest.approx(0) and (np.diff(own.variance) > 0).all()
    assert own.variance[-1] > 5


def test_case_mix_matches_a_regression_with_a_dummy_for_each_unit():
    observations, unit, design = people()
    full = np.hstack([np.eye(6)[unit], design])
    best = minimize(lambda b: -observations.log_likelihood(full @ b).sum(), np.zeros(8)).x
    weight = observations.derivatives(full @ best).information
    covariance = np.linalg.inv(full.T @ (weight[:, None] * full))[:6, :6]
    own = own_estimates(*adjusted(observations, unit, design))
    assert own.mean == pytest.approx(best[:6], abs=0.01)
    assert np.diag(own.separate_variance) + own.loading @ own.loading.T == pytest.approx(
        covariance, abs=0.001
    )


def test_rescaled_repeated_and_constant_covariates_change_nothing():
    observations, unit, design = people()
    awkward = np.column_stack([1000 * design, design[:, 0], np.zeros(len(unit))])
    plain, other = (own_estimates(*adjusted(observations, unit, d)) for d in (design, awkward))
    assert other.mean == pytest.approx(plain.mean, abs=0.005)
    assert other.variance == pytest.approx(plain.variance, rel=0.01)


def test_a_level_with_no_events_leaves_every_unit_finite():
    observations, unit, design = people()
    level = (observations.y == 0) & (np.arange(len(unit)) % 9 == 0)
    own = own_estimates(
        *adjusted(observations, unit, np.column_stack([design, level - level.mean()]))
    )
    assert np.abs(own.mean).max() < 3 and own.variance.max() < 1


def test_effective_counts_keep_the_level_and_claim_no_extra_precision():
    rows = adjusted(*people())
    own, stand_in = own_estimates(*rows), own_estimates(effective_counts(*rows))
    assert stand_in.mean == pytest.approx(own.mean)
    covariance = np.diag(own.separate_variance) + own.loading @ own.loading.T
    true_differences = own.variance + own.variance[:, None] - 2 * covariance
    assert (stand_in.variance + stand_in.variance[:, None] >= true_differences).all()


@pytest.mark.parametrize("unit", [[], [0], [0, 0, 2, 2, 2], [3, 3, 0, 3, 1, 1]])
def test_sums_by_unit_need_no_order(unit):
    unit, values = np.array(unit, int), np.arange(1.0, len(unit) + 1)
    assert summing_by(unit)(values).tolist() == np.bincount(unit, values).tolist()


def test_a_factored_design_acts_as_its_product():
    rng = np.random.default_rng(1)
    shares = csr_array([[1, 0, 0, 0], [0, 0.25, 0.75, 0], [0, 0, 0, 0], [0, 0, 0, 1]])
    mix, centre, root = rng.random((4, 2)), rng.random(2), rng.random((2, 2))
    factored, product = FactoredDesign(shares, mix, centre, root), shares @ (mix - centre) @ root
    weight, unit, kept = rng.random(4), np.array([0, 1, 2, 0]), np.array([True, True, False, True])
    assert unit_means(factored, weight, unit) == pytest.approx(unit_means(product, weight, unit))
    assert factored[kept] @ np.eye(2) == pytest.approx(product[kept])


def test_slopes_owe_nothing_to_the_first_guess_or_to_rows_left_out():
    observations, unit, design = people()
    rows = np.flatnonzero(np.arange(len(unit)) % 3)
    data = observations.take(rows), unit[rows]
    wanted = within_slopes(*data, design[rows])
    design[::3] = np.nan
    found = within_slopes(*data, design, rows=rows, start=np.array([-2.0, 3.0]))
    assert found.values == pytest.approx(wanted.values, abs=1e-6)


def test_slopes_are_unbiased_in_small_units_even_when_chosen_by_their_totals():
    observations, unit, design = people(units=4000, each=6, terms=1)
    plain = within_slopes(observations, unit, design, conditional=False)
    assert plain.values[0] > 0.8
    for kept in (unit >= 0, (np.bincount(unit, observations.y) > 2)[unit]):
        slopes = within_slopes(observations.take(kept), unit[kept], design[kept])
        assert slopes.values[0] == pytest.approx(0.7, abs=0.05)
