from functools import partial

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binom, nchypergeom_fisher, spearmanr

from benchmarks.change_calibration import Case, score, simulate
from reportkit.stats import chance, change
from reportkit.stats.families import Observations, inverse_link


def pair_of(family, earlier, later, sizes, later_sizes=None):
    later_sizes = sizes if later_sizes is None else later_sizes
    return change.Pair(
        Observations(family, earlier, sizes), Observations(family, later, later_sizes)
    )


def summary_of(pair, higher_is_better=True, draws=2000):
    model = change.fit_change(*change.fit_levels(pair))
    back = partial(inverse_link, pair.earlier.family)
    return change.summarise_change(
        model.draws(draws, 1), draws, pair.twins, back, higher_is_better, 0.95
    )


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_a_change_keeps_the_expected_total(family):
    pair = pair_of(family, [3, 40, 900], [5, 2, 990], [10, 500, 1000], [200, 30, 1000])
    split = change.Split(pair, 0.3, np.ones((2, 3)), np.ones(3))
    level, changes = np.array([-3.0, 0.2, 4.0]), np.linspace(-8, 8, 9)[:, None]

    def total(start, moved):
        first, second = inverse_link(family, start), inverse_link(family, start + moved)
        return pair.earlier.size * first + pair.later.size * second

    found = total(split.earlier_level(level, changes), changes)
    np.testing.assert_allclose(found, np.broadcast_to(total(level, 0.3), found.shape), rtol=1e-9)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_the_likelihood_of_a_change_is_the_classical_conditional_one(family, monkeypatch):
    pair, _ = simulate(
        Case("", units=12, size=60, rate=0.1, family=family), np.random.default_rng(3)
    )
    levels = change.fit_levels(pair)
    given = []
    monkeypatch.setattr(change, "calibrated_posterior", lambda rows, _: given.append(rows))
    change.fit_change(*levels)
    changes = np.linspace(-1.5, 1.5, 7)[:, None] + np.zeros(12)
    first, second = pair.earlier, pair.later
    total = first.y + second.y
    if family == "poisson":
        wanted = binom.logpmf(second.y, total, expit(changes + np.log(second.size / first.size)))
    else:
        sizes = (v.astype(int) for v in (second.y, first.size + second.size, second.size, total))
        wanted = nchypergeom_fisher.logpmf(*sizes, np.exp(changes))
    found = given[0].log_likelihood(changes)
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
    pair, _ = simulate(Case("", size=2000, trend=0.4, drift=0), np.random.default_rng(2))
    found, reverse = summary_of(pair), summary_of(pair, higher_is_better=False)
    assert found.p_improved.min() > 0.99
    assert 0.025 < found.p_beat_trend.min() < found.p_beat_trend.max() < 0.975
    np.testing.assert_allclose(found.p_improved + reverse.p_improved, 1)
    np.testing.assert_array_equal(found.places_gained, -reverse.places_gained[::-1])


@pytest.mark.parametrize(
    "case",
    [
        Case("moderate", trend=0.05),
        Case("small counts", size=100, rate=0.02, trend=0.2, drift=0.5, varied=True),
        Case("withheld", size=100, rate=0.05, drift=0.4, hidden=5),
    ],
    ids=lambda case: case.name,
)
def test_intervals_and_chances_are_honest(case):
    found = score(case, "calibrated", replicates=25)
    # Units of one table err together, so 25 tables leave an error of about 1.5 points.
    assert 0.91 < found["covered"] < 0.985
    assert 0.91 < found["ranks covered"] < 0.99
    assert found["right"] > found["said"] - 0.1


def test_when_nothing_changed_the_default_stays_quiet_and_the_paper_does_not():
    ours, paper = (score(Case("", drift=0), method, 20) for method in ("calibrated", "published"))
    assert ours["clear"] < 0.005 and ours["likely"] < 0.12
    assert paper["clear"] > 0.03 and paper["likely"] > 0.3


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
    false_alarms = chance.significant(replays.earlier, replays.unmoved, 0.95)
    assert false_alarms.mean() == pytest.approx(0.05, abs=0.006)
