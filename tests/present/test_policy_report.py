"""What a report says under an outlier policy."""

import json

import numpy as np
import pandas as pd
import pytest

from reportkit.release.terms import PLAIN_STATUSES
from tests.analysis.test_policy import COUNTS, hospitals

QUICK = COUNTS | {"draws": 200, "noun": "hospital", "draw": False}


def named(blocks, name, kind):
    return next(block for block in blocks if block.kind == kind and block.name == name)


def prose(blocks):
    return " ".join(text for block in blocks if block.kind == "prose" for text in block.paragraphs)


def test_the_report_states_the_policy_and_names_who_is_out(blocks_of):
    year = hospitals([20, 36, 50, 66, 90, 2], [500] * 5 + [12])
    rows = pd.concat([year.assign(year=2021), year.assign(year=2022)])
    blocks = blocks_of(
        "rank-intervals", rows, benchmark="England", period="year", min_cases=30, **QUICK
    )
    for words in (
        "worse than England (10.0% in 2022): hospital H4 (much worse), and hospital H3.",
        "Hospitals H3 and H4 have been worse for two or more periods running",
        "99.8%",
        "it has under 30 cases",
    ):
        assert words in prose(blocks)
    outliers = named(blocks, "outliers", "dataset").columns
    assert list(outliers)[4:] == ["status", "periods_running", "last_status"]
    said = named(blocks, "sentences", "dataset").columns
    assert "H4 is much worse than England" in said["sentence"][said["unit"].index("H4")]


@pytest.mark.parametrize("policy", [{"alert": 0.9, "alarm": 0.99}, {"overdispersion": True}])
def test_the_funnel_the_league_table_and_the_file_agree(blocks_of, monkeypatch, policy):
    from reportkit.present.figures import values

    drawn, draw = [], values._draw_funnel
    monkeypatch.setattr(values, "_draw_funnel", lambda *a: drawn.append(a[4]) or draw(*a))
    rng = np.random.default_rng(3)
    cases = rng.integers(200, 3000, 70)
    rates = 0.1 * np.exp(rng.normal(0, 0.15, 70) + (np.arange(70) < 2))
    rows = hospitals(rng.binomial(cases, rates), cases)
    blocks = blocks_of("rank-intervals", rows, benchmark="England", **policy | QUICK)
    status = pd.DataFrame(named(blocks, "outliers", "dataset").columns).set_index("unit")["status"]
    league = next(block for block in blocks if block.kind == "table" and block.searchable)
    column = next(column for column in league.columns if column.label == "Result")
    plain = {} if "alert" in policy else PLAIN_STATUSES
    assert column.cells == status[league.units].replace(plain).tolist()
    points = pd.DataFrame(named(blocks, "funnel", "figure").data)
    across, (inner, outer) = drawn[0].sizes, drawn[0].curves
    for (_, high), beyond in ((inner, ["alert", "alarm"]), (outer, ["alarm"])):
        above = points["value"] > np.interp(points["size"], across, high)
        assert above.any() and above.tolist() == status[points["unit"]].isin(beyond).tolist()


def test_nothing_changes_with_a_withheld_count_that_the_benchmark_includes(blocks_of):
    def report(count):
        rows = hospitals([count, 36, 50, 66, 90, count], [60, *[500] * 4, 20], "sum")
        policy = {"benchmark": "England", "suppress_below": 6, "min_cases": 30}
        blocks = blocks_of("rank-intervals", rows, **policy | QUICK)
        return json.dumps([block.model_dump() for block in blocks])

    assert report(1) == report(5)
