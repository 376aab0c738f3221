"""The publisher's recipe, and the sensitivity of ranks to weights."""

import numpy as np
import pytest

from reportkit.stats.composite.checks import official_ranks, weight_sensitivity


def test_official_ranks_standardise_within_groups_with_gaps_at_the_mean():
    values = np.array([[1, 2, 3, 99, 10, 30, 7], [8, np.nan, 6, 99, 5, 5, 7]])
    group, ranked = np.array([0, 0, 0, 0, 1, 1, 2]), np.arange(7) != 3
    result = official_ranks(values, [3, 1], [False, True], group, ranked, np.zeros(7, bool))
    edge, root = 0.75 + 0.25 * 0.5**0.5, 0.75 * 0.5**0.5
    assert result.score == pytest.approx([-edge, 0, edge, np.nan, -root, root, 0], nan_ok=True)
    assert result.rank == pytest.approx([1, 2, 3, np.nan, 1, 2, 1], nan_ok=True)


@pytest.mark.parametrize(("small", "z"), [(True, 3), (False, 24 / 5)])
def test_only_a_small_unit_has_its_z_score_clipped(small, z):
    result = official_ranks(
        np.eye(25)[:1], [1], [False], None, np.ones(25, bool), np.full(25, small)
    )
    assert result.score[0] == pytest.approx(z)
    assert result.rank.tolist() == [25] + [1] * 24


def test_weights_move_only_the_units_whose_measures_disagree():
    z = np.array([[3, 1, -1, -3, -3], [3, -1, 1, -3, -3]], float)
    result = weight_sensitivity(z, [3, 2], level=0.9, seed=1)
    assert result.rank.tolist() == [1, 2, 3, 4, 4]
    assert result.equal.tolist() == [1, 2, 2, 4, 4]
    assert result.without[0].tolist() == result.doubled[1].tolist() == [1, 3, 2, 4, 4]
    assert result.low.tolist() == [1, 2, 2, 4, 4]
    assert result.high.tolist() == [1, 3, 3, 5, 5]
