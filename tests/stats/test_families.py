import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logsumexp

from reportkit.stats.families import BINOMIAL, NORMAL, POISSON, Observations

RANGES = [(0, 9), (1, 5), (35, 39), (1, 39), (0, 40), (7, 7), (30, 90)]
LOW, HIGH = np.array(RANGES).T
ETA = np.linspace(-6, 2.5, 18)[:, None]


def ranges(family):
    return Observations(family, LOW, np.full(len(LOW), 40), np.full(len(LOW), 0.3), HIGH)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_a_range_has_the_summed_probability_of_its_counts(family):
    eta = ETA + 0.3
    law = stats.binom(40, expit(eta)) if family == "binomial" else stats.poisson(40 * np.exp(eta))
    expected = [logsumexp(law.logpmf(np.arange(a, b + 1)), axis=1) for a, b in RANGES]
    assert ranges(family).log_likelihood(ETA) == pytest.approx(np.transpose(expected), abs=1e-9)


def test_normal_density():
    observations = Observations("normal", [1.0, -2.0], [4.0, 0.25], offset=[0.5, 0])
    expected = stats.norm([0.7, 0.2], [2, 0.5]).logpdf([1, -2])
    assert observations.log_likelihood(0.2) == pytest.approx(expected)


@pytest.mark.parametrize(
    "observations",
    [ranges("binomial"), ranges("poisson"), Observations("normal", [1.0, -2.0], [4.0, 0.25])],
)
def test_derivatives_match_finite_differences(observations):
    def slope(function):
        return pytest.approx((function(ETA + 1e-4) - function(ETA - 1e-4)) / 2e-4, 1e-3, 1e-4)

    score, information, information_slope = observations.derivatives(ETA)
    assert score == slope(observations.log_likelihood)
    assert -information == slope(lambda eta: observations.derivatives(eta).score)
    assert information_slope == slope(lambda eta: observations.derivatives(eta).information)


@pytest.mark.parametrize("family", [BINOMIAL, POISSON])
def test_a_range_far_from_the_mean_still_pulls_towards_it(family):
    observations = Observations(family, [1, 900_000], [1e6, 1e6], y_max=[5, 950_000])
    eta = family.link(0.3)
    score, information, _ = observations.derivatives(eta)
    assert np.isfinite(observations.log_likelihood(eta)).all()
    assert score == pytest.approx([5 - 300_000, 600_000])
    assert (information > 0).all()


@pytest.mark.parametrize("family", [BINOMIAL, POISSON, NORMAL])
def test_links_invert(family):
    assert family.inverse_link(family.link(0.2)) == pytest.approx(0.2)


def test_take_keeps_offsets_and_ranges():
    whole = ranges("poisson")
    assert whole.take([5, 1]).log_likelihood(-1) == pytest.approx(whole.log_likelihood(-1)[[5, 1]])
