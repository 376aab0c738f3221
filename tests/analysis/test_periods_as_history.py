"""`period` outside rank-change: the latest is ranked. Every table here is simulated."""

import numpy as np
import pandas as pd
import pytest

import reportkit

ROLES = {"unit": "id", "events": "y", "trials": "n", "better": "lower", "draws": 400}


@pytest.fixture
def years():
    rng = np.random.default_rng(3)
    rows = [(f"U{unit}", year) for year in (2022, 2020, 2021) for unit in range(9)]
    table = pd.DataFrame(rows, columns=["id", "year"]).assign(n=300)
    return table.assign(y=rng.binomial(300, np.tile(np.linspace(0.1, 0.3, 9), 3)))


def test_it_ranks_as_the_latest_rows_alone_would(years):
    ranking = reportkit.rank(years, period="year", **ROLES)
    alone = reportkit.rank(years, where="year=2022", **ROLES)
    pd.testing.assert_frame_equal(ranking.table.drop(columns="period"), alone.table)
    assert [past.period for past in ranking.evidence.past] == ["2020", "2021"]


def test_a_unit_that_has_left_is_listed(years):
    ranking = reportkit.rank(years.iloc[1:], period="year", **ROLES)
    assert len(ranking) == 8
    assert ranking.data.excluded[["unit", "reason"]].to_numpy().tolist() == [
        ["U0", "it has no figure for 2022, the latest period"]
    ]


def test_a_latest_period_with_nothing_to_rank_is_named(years):
    years.loc[years["year"] == 2022, "y"] = 0
    with pytest.raises(reportkit.InputError, match="'2022', cannot be ranked"):
        reportkit.rank(years, period="year", **ROLES)
