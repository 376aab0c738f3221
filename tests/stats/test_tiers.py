from itertools import product

import numpy as np
import pytest

from reportkit.ranks.decisions import MOST_TIERS, blocks_of, cut_into_tiers, worse_by_distribution
from reportkit.stats.own import signal_interval
from reportkit.stats.pairwise import normal_pairwise
from reportkit.stats.ranks import summarise_ranks


def chances(rng, units, noise):
    mean = -np.sort(rng.standard_t(4, units))
    return normal_pairwise(mean, (noise * rng.uniform(0.3, 2, units)) ** 2)


@pytest.mark.parametrize("seed", range(25))
def test_no_other_cuts_separate_more_pairs(seed):
    rng = np.random.default_rng(seed)
    sizes, limit = rng.integers(1, 4, 9), rng.choice([0.01, 0.05, 0.1])
    pairs = np.outer(sizes, sizes)
    worse = pairs * chances(rng, 9, rng.uniform(0.1, 1))
    every = (np.cumsum([1, *cuts]) for cuts in product((0, 1), repeat=8))
    masks = (tier[:, None] < tier for tier in every)
    best = max(pairs[m].sum() for m in masks if worse[m].sum() <= limit * pairs[m].sum())
    found = cut_into_tiers(sizes, worse, limit)
    assert found.separated == best / (sizes.sum() * (sizes.sum() - 1) / 2)
    assert found.wrong <= limit + 1e-9 / max(best, 1)


def test_equal_units_make_one_tier_and_clear_ones_their_own():
    ones = np.ones(30, int)
    assert cut_into_tiers(ones, np.full((30, 30), 0.5), 0.05).tier.max() == 1
    assert cut_into_tiers(ones, np.tri(30), 0.05).tier.tolist() == list(range(1, 31))


def test_a_long_precise_table_gets_few_tiers_that_separate_most_pairs():
    sizes = np.full(100, 30)
    found = cut_into_tiers(sizes, 900 * np.tri(100), 0.05)
    assert MOST_TIERS / 2 < found.tier.max() <= MOST_TIERS
    assert found.separated > 0.92


def test_a_long_table_can_be_cut_at_a_gap_or_beside_one_outlier_but_not_in_a_tie():
    rng = np.random.default_rng(1)
    expected = np.concatenate([[1], rng.normal(70, 3, 136), rng.normal(600, 9, 863).round()])
    block = blocks_of(expected)
    assert block[0] < block[1:137].min() and block[1:137].max() < block[137:].min()
    assert (np.diff(block[np.argsort(expected)]) >= 0).all() and block.max() <= 100
    assert all(len(set(block[expected == value])) == 1 for value in set(expected))


@pytest.mark.parametrize("bins", [10**9, 1])
def test_distributions_of_ranks_give_the_chances_of_pairs(monkeypatch, bins):
    monkeypatch.setattr("reportkit.stats.ranks.HISTOGRAM_CELLS", bins)
    rng, units = np.random.default_rng(2), 300
    mean, sd = -np.sort(rng.normal(size=units)), rng.uniform(0.1, 1, units)
    ranks = summarise_ranks([rng.normal(mean, sd, (2000, units))], units, 0.95)
    block = np.arange(units) // 30
    members = np.eye(10)[block]
    exact = members.T @ normal_pairwise(mean, sd**2) @ members
    assert np.abs(worse_by_distribution(ranks.distribution_by(block)) - exact).max() < 0.01 * 900


def test_the_interval_of_the_signal_holds_the_truth():
    rng, held = np.random.default_rng(3), []
    noise = np.geomspace(0.2, 5, 31)
    tried = np.linspace(0, 6, 301)
    for _ in range(200):
        y, total = rng.normal(0, np.sqrt(0.8 + noise)), tried[:, None] + noise
        fitted = tried[np.argmin(np.sum(np.log(total) + y**2 / total, axis=1))]
        low, high = signal_interval(fitted, noise, 0.95)
        held.append(low <= 0.8 <= high)
    assert 0.91 < np.mean(held) < 0.995
