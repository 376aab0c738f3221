import numpy as np
import pandas as pd
import pytest
from scipy import stats

from reportkit.stats.families import Observations
from reportkit.stats.funnel import funnel, own_interval, pooled_level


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
    result = funnel(Observations("binomial", table["deaths"], table["operations"]))
    assert result.centre == pytest.approx(table["deaths"].sum() / table["operations"].sum())
    assert result.p_above[0] == pytest.approx(stats.binom.sf(40, 143, result.centre))
    for overdispersed in (False, True):
        assert list(table["hospital"][result.flags(0.998, overdispersed) != 0]) == ["Bristol"]


@pytest.mark.parametrize("overdispersed", [False, True])
@pytest.mark.parametrize("family", ["binomial", "poisson", "normal"])
def test_flagged_units_are_exactly_those_beyond_the_limits(family, overdispersed):
    data = scattered(family, 0.3)
    result, value = funnel(data), data.y if family == "normal" else data.y / data.size
    low, high = result.limits(data.size, 0.95, overdispersed)
    flags = result.flags(0.95, overdispersed)
    assert (flags == (value > high).astype(int) - (value < low)).all()
    assert set(flags) == {-1, 0, 1} and (np.mean(flags != 0) < 0.2) == overdispersed


@pytest.mark.parametrize("family", ["binomial", "poisson", "normal"])
def test_chance_alone_flags_few_and_shows_no_overdispersion(family):
    result = funnel(scattered(family, 0), target=0.1)
    assert result.centre == 0.1 and result.extra_variance == 0
    assert 0 < np.mean(result.flags(0.95) != 0) < 0.07


def test_overdispersion_follows_the_published_recipe():
    z = np.array([-9.0, -3, -2, -1, 0, 0, 0, 1, 2, 3, 9])
    result = funnel(Observations("normal", 2 * z, np.full(11, 4)))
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
    assert moved.overdispersed_z == pytest.approx(plain.overdispersed_z)
