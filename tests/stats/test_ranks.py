import numpy as np
import pytest

from reportkit.stats import ranks
from reportkit.stats.ranks import RankTally, identical_units, quartile_of, summarise_ranks


def scores(units, draws=1000, spread=1.0):
    rng = np.random.default_rng(1)
    return spread * rng.normal(size=units) + rng.normal(size=(draws, units))


def plain_ranks(draws):
    return (-draws).argsort(axis=1).argsort(axis=1) + 1


def test_summaries_are_those_of_ranking_every_draw():
    draws = scores(21)
    summary = summarise_ranks(np.array_split(draws, 7), 21, 0.95, top=3)
    every = np.sort(plain_ranks(draws), axis=0)
    assert summary.expected_rank == pytest.approx(every.mean(axis=0))
    assert summary.expected_rank.sum() == pytest.approx(21 * 22 / 2)
    assert summary.expected_rank_error == pytest.approx(every.std(axis=0) / np.sqrt(1000))
    assert (summary.low == every[24]).all() and (summary.high == every[-25]).all()
    assert (summary.median == np.median(every, axis=0)).all()
    assert summary.p_best == pytest.approx((every == 1).mean(axis=0))
    assert summary.p_top == pytest.approx((every <= 3).mean(axis=0))
    assert summary.quartile_probabilities[:, 3] == pytest.approx((every > 16).mean(axis=0))
    assert summary.distribution(4) == pytest.approx(np.bincount(every[:, 4], None, 22)[1:] / 1000)


def test_reversal_mirrors_ranks_exactly_even_with_tied_scores():
    draws = scores(40).round(1)
    up, down = (summarise_ranks([sign * draws], 40, 0.9) for sign in (1, -1))
    assert up.expected_rank + down.expected_rank == pytest.approx(41, abs=1e-12)
    assert (up.low + down.high == 41).all() and (up.median + down.median == 41).all()
    assert (up.quartile + down.quartile == 5).all()


def test_identical_units_share_everything():
    twins = identical_units(np.full(10, 20), np.full(10, 100))
    summary = summarise_ranks([scores(10, spread=0)], 10, 0.95, twins=twins)
    assert (summary.expected_rank == 5.5).all() and (summary.rank == 1).all()
    assert (summary.low == 1).all() and (summary.high == 10).all()
    assert (summary.quartile == 2).all() and summary.p_quartile == pytest.approx(0.3)


def test_ranks_within_groups_match_ranking_each_group_alone():
    draws, groups = scores(12), np.array(list("abcabcabdacb"))
    within = summarise_ranks([draws], 12, 0.9, top=2, groups=groups).within
    for group in "abcd":
        chosen = np.flatnonzero(groups == group)
        alone = summarise_ranks([draws[:, chosen]], len(chosen), 0.9, top=2)
        for name in ("expected_rank", "rank", "low", "high", "quartile", "p_top", "pcer"):
            assert getattr(within, name)[chosen] == pytest.approx(getattr(alone, name))
        assert within.distribution(chosen[0]) == pytest.approx(alone.distribution(0))


def test_binned_histograms_round_outwards_and_keep_the_rest_exact(monkeypatch):
    draws = scores(1001, draws=400, spread=5)
    exact = summarise_ranks([draws], 1001, 0.95, top=7)
    monkeypatch.setattr(ranks, "HISTOGRAM_CELLS", 1)
    binned, mirror = (summarise_ranks([sign * draws], 1001, 0.95, top=7) for sign in (1, -1))
    assert set(exact.low - binned.low) | set(binned.high - exact.high) <= set(range(7))
    assert (binned.low < exact.low).any() and (binned.low + mirror.high == 1002).all()
    for name in ("expected_rank", "quartile_probabilities", "p_best", "p_top"):
        assert getattr(binned, name) == pytest.approx(getattr(exact, name))
    assert binned.distribution(3).sum() == pytest.approx(1)


@pytest.mark.parametrize("units", range(1, 30))
def test_outer_quarters_are_the_same_size(units):
    sizes = np.bincount(quartile_of(np.arange(1, units + 1), units), minlength=5)[1:]
    assert sizes[0] == sizes[3] and sizes.max() - sizes.min() <= 1


def test_scores_that_are_not_finite_are_refused():
    with pytest.raises(ValueError, match="finite"):
        RankTally(2).add(np.array([[0.0, np.nan]]))
