import numpy as np
import pytest

from reportkit.stats import pairwise
from reportkit.stats.pairwise import PairwiseTally, normal_expected_ranks, normal_pairwise
from reportkit.stats.ranks import summarise_ranks

rng = np.random.default_rng(5)
MEAN, VARIANCE = rng.normal(size=60), rng.lognormal(-1, 2, size=60)
DRAWS = MEAN + np.sqrt(VARIANCE) * rng.normal(size=(4000, 60))


def test_chances_are_complementary_and_add_up_to_expected_ranks():
    chances = normal_pairwise(MEAN, VARIANCE)
    assert chances + chances.T == pytest.approx(1)
    assert chances[MEAN.argmin(), MEAN.argmax()] > 0.5
    assert chances.sum(axis=1) + 0.5 == pytest.approx(normal_expected_ranks(MEAN, VARIANCE))


def test_equal_scores_without_error_are_an_even_bet():
    assert normal_pairwise(np.array([1.0, 1, 2]), np.zeros(3))[0] == pytest.approx([0.5, 0.5, 1])


def test_quadrature_for_large_tables_agrees_with_the_formula(monkeypatch):
    formula = normal_expected_ranks(MEAN, VARIANCE)
    monkeypatch.setattr(pairwise, "CLOSED_FORM_UNITS", 0)
    assert normal_expected_ranks(MEAN, VARIANCE) == pytest.approx(formula, abs=0.02)


def test_tallied_chances_agree_with_tallied_ranks():
    twins = np.append(0, np.arange(59))
    tally = PairwiseTally(np.arange(60), twins)
    tally.add(DRAWS)
    ranks = summarise_ranks([DRAWS], 60, 0.95, twins=twins)
    chances = tally.chances()
    assert chances.sum(axis=1) + 0.5 == pytest.approx(ranks.expected_rank)
    assert chances + chances.T == pytest.approx(1) and (chances[0] == chances[1]).all()


def test_exact_expected_ranks_bring_tallied_chances_closer_to_the_truth():
    tally, truth = PairwiseTally(np.arange(60)), normal_pairwise(MEAN, VARIANCE)
    tally.add(DRAWS)
    exact = normal_expected_ranks(MEAN, VARIANCE)
    assert tally.chances(exact).sum(axis=1) + 0.5 == pytest.approx(exact)
    assert np.std(tally.chances(exact) - truth) < np.std(tally.chances() - truth)
