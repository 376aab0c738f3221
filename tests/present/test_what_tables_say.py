"""Faults of wording that cut across the tables and exercises of every template."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import reportkit
from reportkit.present import tables
from reportkit.present.tables.league_table import ranks_column
from reportkit.present.terms import terms_of
from reportkit.ranks.sets import guaranteed_sets

COUNTS = {"unit": "id", "events": "y", "trials": "n", "better": "lower", "draws": 400}


def test_an_adjusted_figure_is_never_called_raw(blocks_of):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"id": list(range(22)) * 2, "year": np.repeat([2020, 2021], 22), "n": 300})
    frame = frame.assign(y=rng.integers(30, 90, 44), risk=rng.uniform(15, 30, 44))
    roles = COUNTS | {"period": "year", "expected_rate": "risk", "method": "published"}
    blocks = blocks_of("rank-change", frame, draw=False, **roles)
    words = " ".join(block.model_dump_json() for block in blocks if block.kind != "figure")
    assert "adjusted for case mix" in words
    assert not re.search(r"\braw\b", words, re.IGNORECASE)


def test_a_rank_outside_its_interval_is_marked_in_any_column_of_ranks():
    rows = pd.DataFrame({"rank": [1, 5, None], "rank_low": [3, 2, None], "rank_high": [9, 5, None]})
    assert ranks_column("Rank", rows).cells == ["1 (3 to 9) ¶", "5 (2 to 5)", "not ranked"]


def test_such_a_mark_in_an_earlier_period_is_explained():
    # Among many vague units, a precise one near the top is first, and is sure not to be.
    rng = np.random.default_rng(0)
    vague = pd.DataFrame({"id": range(100, 160), "e": rng.normal(0, 3.2, 60), "se": 3.0})
    vague.loc[:5, "e"], vague.loc[:5, "se"] = [1.3, -1.3, 0.9, -0.9, 1.1, -1.1], 0.01
    clear = vague.assign(e=range(60), se=0.01)
    frame = pd.concat([clear.assign(year=2019), vague.assign(year=2020), clear.assign(year=2021)])
    roles = {"unit": "id", "estimate": "e", "se": "se", "smoothed": False, "better": "higher"}
    result = reportkit.rank_change(frame, period="year", draws=200, **roles)
    for table in (tables.league(result), *tables.ranks_by_period(result)):
        marked = [c.label for c in table.columns if any("¶" in cell for cell in c.cells)]
        assert len(marked) == 1 and "2020" in marked[0]
        assert "can lie outside its interval" in table.notes[-1]


@pytest.fixture(scope="module")
def close_at_the_top():
    frame = pd.DataFrame({"id": list("ABCDEFGH"), "y": [20, 30, *range(100, 220, 20)], "n": 1000})
    ranking = reportkit.rank(frame, top=3, **COUNTS)
    return ranking, guaranteed_sets(ranking.evidence)


def test_the_likeliest_best_stands_beside_how_many_could_be(close_at_the_top):
    (words,) = tables.contenders(*close_at_the_top).paragraphs
    assert words.startswith("Unit A is the likeliest to be truly the best")
    assert "2 of the 8 cannot be ruled out from being the best" in words


def test_no_unit_is_called_the_likeliest_best_if_its_set_rules_that_out(close_at_the_top):
    ranking, sets = close_at_the_top
    lows = sets.table["simultaneous_low"].mask(sets.table.index == 0, 2)
    sets = replace(sets, table=sets.table.assign(simultaneous_low=lows))
    assert "Unit A" not in tables.contenders(ranking, sets).paragraphs[0]


@pytest.mark.parametrize(
    ("heading", "label"),
    [("Number of Deaths", "rate of deaths"), ("No. of MRSA cases", "rate of MRSA cases")],
)
def test_without_a_label_the_heading_becomes_plain_words(heading, label):
    frame = pd.DataFrame({"id": list("abc"), heading: [5, 9, 20], "n": 100})
    assert terms_of(reportkit.rank(frame, **COUNTS | {"events": heading})).display.label == label
