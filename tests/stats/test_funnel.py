import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

from reportkit.stats.families import Observations
from reportkit.stats.funnel import (
    TrueLevels,
    discoveries,
    fitted_spread,
    funnel,
    own_interval,
    pooled_level,
    winsorised_spread,
)

SPREADS = [winsorised_spread, fitted_spread]


def scattered(family, sd):
    rng, size = np.random.default_rng(1), np.geomspace(5, 5000, 400).astype(int)
    rate = 0.1 * rng.lognormal(0, sd, 400)
    if family == "normal":
        return Observations(family, rng.normal(rate, size**-0.5 / 3), 1 / size / 9)
    y = rng.binomial(size, rate) if family == "binomial" else rng.poisson(size * rate)
    return Observations(family, y, size)


@pytest.mark.parametrize("events", [0, 7, 22])
def test_own_intervals_are_wilsons_and_garwoods(events):
    wilson = stats.binomtest(events, 22).proportion_ci(0.9, "wilson")
    assert np.ravel(own_interval(Observations("binomial", [events], [22]), 0.9)) == pytest.approx(
        wilson
    )
    garwood = np.nan_to_num(stats.chi2.ppf([0.05, 0.95], [2 * events, 2 * events + 2])) / 2 / 22
    assert np.ravel(own_interval(Observations("poisson", [events], [22]), 0.9)) == pytest.approx(
        garwood
    )


def test_bristol_is_flagged_even_with_overdispersion(shared):
    table = pd.read_csv(shared / "data/providers/uk_child_heart_1991_95.csv")
    result = funnel(data := Observations("binomial", table["deaths"], table["operations"]))
    assert result.centre == pytest.approx(table["deaths"].sum() / table["operations"].sum())
    assert result.p_above[0] == pytest.approx(stats.binom.sf(40, 143, result.centre))
    for spread in (None, *(method(data, result.centre) for method in SPREADS)):
        assert list(table["hospital"][result.flags(0.998, spread) != 0]) == ["Bristol"]


@pytest.mark.parametrize("method", [None, *SPREADS])
@pytest.mark.parametrize("family", ["binomial", "poisson", "normal"])
def test_flagged_units_are_exactly_those_beyond_the_limits(family, method):
    data = scattered(family, 0.3)
    result, value = funnel(data), data.y if family == "normal" else data.y / data.size
    spread = method and method(data, result.centre)
    low, high = result.limits(data.size, 0.95, spread)
    flags = result.flags(0.95, spread)
    assert (flags == (value > high).astype(int) - (value < low)).all()
    assert set(flags) == {-1, 0, 1} and (np.mean(flags != 0) < 0.2) == bool(method)


@pytest.mark.parametrize("family", ["binomial", "poisson", "normal"])
def test_chance_alone_flags_few_and_shows_no_overdispersion(family):
    result = funnel(data := scattered(family, 0), target=0.1)
    assert result.centre == 0.1 and winsorised_spread(data, 0.1).extra_variance == 0
    assert fitted_spread(data, 0.1).dispersion == pytest.approx(1, abs=0.15)
    assert 0 < np.mean(result.flags(0.95) != 0) < 0.07


def test_overdispersion_follows_the_published_recipe():
    z = np.array([-9.0, -3, -2, -1, 0, 0, 0, 1, 2, 3, 9])
    result = winsorised_spread(Observations("normal", 2 * z, np.full(11, 4)), 0)
    assert result.dispersion == pytest.approx(46 / 11)
    assert result.extra_variance == pytest.approx((46 - 10) / (11 / 4 - 1 / 4))


def test_a_range_is_flagged_only_when_all_of_it_is_beyond_the_limit():
    data = Observations("binomial", [1, 1, 45, 0], [200, 200, 50, 5], y_max=[5, 60, 49, 5])
    assert list(funnel(data, target=0.3).flags(0.95)) == [-1, 0, 1, 0]


def test_a_count_that_could_be_anything_does_not_move_the_average():
    data = Observations("binomial", [10, 30, 0], [100, 300, 500], y_max=[10, 30, 500])
    assert pooled_level(data) == pytest.approx(0.1)


def test_an_offset_is_the_same_as_more_exposure():
    data, offset = scattered("poisson", 0.3), np.linspace(-1, 1, 400)
    plain, moved = (
        funnel(data),
        funnel(Observations("poisson", data.y, data.size / np.exp(offset), offset)),
    )
    assert moved.p_above == pytest.approx(plain.p_above)
    for method in SPREADS:
        first, second = (method(each.observations, each.centre) for each in (plain, moved))
        assert first.extra_variance == pytest.approx(second.extra_variance, rel=1e-3)
        assert (plain.flags(0.95, first) == moved.flags(0.95, second)).all()


@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize("sd", [0.02, 0.3, 1.5])
def test_tail_chances_with_a_spread_match_a_fine_sum(family, sd):
    y, size = np.array([0, 1, 9, 20, 150, 30_000]), np.array([20, 20, 20, 20, 900, 200_000])
    levels = np.linspace(-8, 8, 20_001)[:, None]
    weight, eta = stats.norm.pdf(levels[:, 0]) * 16 / 20_000, -2 + sd * levels
    count = (
        stats.binom(size, expit(eta)) if family == "binomial" else stats.poisson(size * np.exp(eta))
    )
    above, below = TrueLevels(-2, sd).tails(Observations(family, y, size))
    assert above == pytest.approx(weight @ count.sf(y - 1), rel=0.01, abs=1e-9)
    assert below == pytest.approx(weight @ count.cdf(y), rel=0.01, abs=1e-9)


def test_discoveries_are_benjamini_and_hochbergs():
    z = np.random.default_rng(0).normal(size=300) + np.repeat([3.5, -3.5, 0], [15, 15, 270])
    found = discoveries(stats.norm.sf(z), stats.norm.cdf(z), 0.95)
    theirs = stats.false_discovery_control(2 * stats.norm.sf(np.abs(z))) <= 0.05
    assert (found == np.sign(z) * theirs).all() and 10 < theirs.sum() < 30
