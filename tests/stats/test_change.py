import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binom, chi2_contingency, nchypergeom_fisher, spearmanr

from reportkit.stats import chance, change
from reportkit.stats.change_summary import clear_side, summarise_cautiously
from reportkit.stats.families import BINOMIAL, POISSON, Observations


def pair_of(family, earlier, later, sizes, later_sizes=None):
    later_sizes = sizes if later_sizes is None else later_sizes
    return change.Pair(
        Observations(family, earlier, sizes), Observations(family, later, later_sizes)
    )


def summary_of(pair, higher_is_better=True):
    worlds = change.fit_change(*change.fit_levels(pair)).worlds(20, 100, seed=1)
    back = pair.earlier.family.inverse_link
    return summarise_cautiously(worlds, back, higher_is_better, 0.95)


def simulated(levels, changes, sizes, seed=0, family="binomial"):
    counts = np.random.default_rng(seed).binomial(sizes, expit([levels, levels + changes]))
    return pair_of(family, *counts, sizes)


@pytest.mark.parametrize("family", [BINOMIAL, POISSON])
def test_a_change_keeps_the_expected_total(family):
    pair = pair_of(family, [3, 40, 900], [5, 2, 990], [10, 500, 1000], [200, 30, 1000])
    split = change.Split(pair, 0.3, np.ones((2, 3)))
    level, changes = np.array([-3.0, 0.2, 4.0]), np.linspace(-8, 8, 9)[:, None]

    def total(start, moved):
        first, second = family.inverse_link(start), family.inverse_link(start + moved)
        return pair.earlier.size * first + pair.later.size * second

    found = total(split.earlier_level(level, changes), changes)
    np.testing.assert_allclose(found, np.broadcast_to(total(level, 0.3), found.shape), rtol=1e-9)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_the_likelihood_of_a_change_is_the_classical_conditional_one(family):
    rng = np.random.default_rng(3)
    pair = simulated(rng.normal(-2.2, 0.3, 12), 0, rng.integers(20, 150, 12), family=family)
    changes = np.linspace(-1.5, 1.5, 7)[:, None] + np.zeros(12)
    first, second = pair.earlier, pair.later
    total = first.y + second.y
    if family == "poisson":
        wanted = binom.logpmf(second.y, total, expit(changes + np.log(second.size / first.size)))
    else:
        sizes = (v.astype(int) for v in (second.y, first.size + second.size, second.size, total))
        wanted = nchypergeom_fisher.logpmf(*sizes, np.exp(changes))
    found = change.count_changes(*change.fit_levels(pair)).log_likelihood(changes)
    # Exact for rates. For proportions, the level still tells a very little about the change.
    np.testing.assert_allclose(
        found - found[3], wanted - wanted[3], atol=1e-8 if family == "poisson" else 0.1
    )


def test_exact_data_give_the_exact_change_however_large():
    sizes, before = np.full(6, 1e8), np.array([0.05, 0.1, 0.2, 0.5, 0.7, 0.9])
    after = np.array([0.6, 0.1, 0.01, 0.55, 0.3, 0.95])
    found = summary_of(pair_of("binomial", before * sizes, after * sizes, sizes))
    np.testing.assert_allclose(found.change, np.tile(after - before, (3, 1)), atol=3e-4)
    assert found.places_gained[1].tolist() == [4, 0, -2, 0, -2, 0]


def test_one_real_jump_is_not_shrunk_out_of_sight():
    rng, sizes = np.random.default_rng(0), np.full(150, 400)
    before, after = rng.binomial(400, 0.1, (2, 150))
    before[7], after[7] = 40, 110
    found = summary_of(pair_of("binomial", before, after, sizes))
    assert found.change[0, 7] > 0.08
    assert np.flatnonzero(found.p_improved > 0.975).tolist() == [7]


def test_a_common_trend_improves_everyone_and_puts_nobody_ahead():
    pair = simulated(np.linspace(-1.5, 0, 50), 0.4, np.full(50, 4000))
    found, reverse = summary_of(pair), summary_of(pair, higher_is_better=False)
    assert found.p_improved.min() > 0.99
    assert 0.025 < found.p_beat_trend.min() < found.p_beat_trend.max() < 0.975
    np.testing.assert_allclose(found.p_improved + reverse.p_improved, 1)
    np.testing.assert_array_equal(found.places_gained, -reverse.places_gained[::-1])


def test_a_change_that_goes_with_the_level_is_learnt_from_the_level():
    levels = np.tile([-3.0, -2.0, -1.0], 60)
    found = summary_of(simulated(levels, -0.6 * (levels == -1), np.full(180, 150)))
    moved, still = found.change[:, levels == -1], found.change[:, levels < -1]
    assert np.mean(moved[1]) == pytest.approx(expit(-1.6) - expit(-1), abs=0.02)
    assert np.mean(still[1]) == pytest.approx(0, abs=0.005)


def test_own_evidence_is_the_likelihood_ratio_and_a_range_counts_by_its_weaker_end():
    z = pair_of("binomial", [30, 9], [45, 2], [100, 50], [120, 80]).own_z()
    tables = [[30, 70], [45, 75]], [[9, 41], [2, 78]]
    g = [chi2_contingency(table, False, "log-likelihood").statistic for table in tables]
    np.testing.assert_allclose(z, np.sqrt(g) * [1, -1])

    hidden = Observations("binomial", [1, 1], [100, 100], y_max=[5, 5])
    ranged = change.Pair(Observations("binomial", [20, 3], [100, 100]), hidden).own_z()
    assert ranged.tolist() == [pytest.approx(pair_of("binomial", [20], [5], [100]).own_z()[0]), 0]


def test_no_unit_is_called_changed_on_the_others_word():
    changes = np.where(np.arange(100) < 95, 0.6, 0)
    pair = simulated(np.full(100, -1.0), changes, np.full(100, 60))
    borrowed = summary_of(pair)
    found, shown = borrowed.within_own_data(pair.own_z(), np.zeros(100), 0.95), pair.own_z() > 1.96
    called = clear_side(found.p_improved, 0.95) == 1
    assert (borrowed.p_improved[~shown] > 0.975).any()
    assert called.sum() > 20 and not called[~shown].any()
    np.testing.assert_array_equal(found.change[0] > 0, called)


@pytest.mark.parametrize(
    ("asked", "wanted"),
    [
        ((10_000, 100, 0.95), (40, 250)),
        ((200, 100, 0.95), (20, 100)),
        ((200, 100, 0.99), (20, 500)),
        ((10_000, 4000, 0.95), (30, 100)),
        ((10_000, 100_000, 0.99), (10, 100)),
    ],
)
def test_each_distribution_gets_enough_draws_for_its_tails(asked, wanted):
    assert change.share_out_draws(*asked) == wanted


def test_the_papers_variances_add():
    pair = pair_of("binomial", [30, 0], [45, 3], [100, 22], [120, 30])
    centre, error = chance.difference(
        *(chance.own_figures(r, expit) for r in (pair.earlier, pair.later))
    )
    np.testing.assert_allclose(centre, [45 / 120 - 0.3, 0.1])
    assert error[0] == pytest.approx(np.sqrt(0.3 * 0.7 / 100 + 0.375 * 0.625 / 120), rel=1e-6)
    assert error[1] > np.sqrt(0.1 * 0.9 / 30)


def test_rank_correlation_is_spearmans_with_ties():
    values = np.random.default_rng(0).integers(0, 6, (2, 40)) / 7
    found = chance.rank_correlation(*chance.naive_places(values, True)[1])
    assert found == pytest.approx(spearmanr(*values).statistic)


def test_identical_units_move_as_a_shuffle_would():
    pair = pair_of("normal", np.zeros(20), np.zeros(20), np.ones(20))
    replays = chance.replay(pair, np.zeros((1000, 20)), 5.0, lambda x: x, seed=1)
    moved = chance.movement(replays.earlier, replays.later, True)
    assert moved.mean_move.mean() == pytest.approx((20**2 - 1) / (3 * 20), rel=0.02)
    assert moved.scatter.mean() == pytest.approx(19, rel=0.04)
    false_alarms = chance.significant(*chance.difference(replays.earlier, replays.unmoved), 0.95)
    assert false_alarms.mean() == pytest.approx(0.05, abs=0.006)
