"""The one-measure templates, on tables that could make their sentences false."""

import re

import numpy as np
import pandas as pd
import pytest

from reportkit import InputError
from reportkit.parameters import names_for

TEMPLATES = ["expected-rank", "rank-intervals"]
COUNTS = {"unit": "id", "events": "y", "trials": "n", "better": "lower", "draws": 400}
ESTIMATES = {
    "unit": "id",
    "estimate": "m",
    "se": "s",
    "smoothed": False,
    "better": "higher",
    "draws": 400,
}


def counts(events, trials):
    return pd.DataFrame({"id": [f"Unit {i}" for i in range(len(events))], "y": events, "n": trials})


def estimates(values, errors):
    return pd.DataFrame({"id": [f"Unit {i}" for i in range(len(values))], "m": values, "s": errors})


def finding(blocks):
    return next(block.paragraphs for block in blocks if getattr(block, "style", "") == "finding")


def words(blocks):
    """Everything that a reader is shown as text."""
    hidden = {"image": True, "data": True, "columns": {"__all__": {"sort_by", "bars"}}}
    shown = (b for b in blocks if b.kind in ("title", "prose", "key_figures", "table", "figure"))
    return " ".join(str(block.model_dump(exclude=hidden)) for block in shown)


RNG = np.random.default_rng(5)
TABLES = {
    "identical": (counts([20] * 10, 100), COUNTS, "These data support no ranking of the 10 units."),
    "two alike": (counts([20, 21], 100), COUNTS, "These data support no ranking of the 2 units."),
    "two apart": (counts([20, 70], 100), COUNTS, "all of their places are clear"),
    "none and all": (counts([0, 22, 10], 22), COUNTS, "truly differ"),
    "one event": (counts([0] * 7 + [1], 30), COUNTS, "no ranking"),
    "outlier": (counts([*RNG.binomial(300, 0.1, 20), 90], 300), COUNTS, "Unit 20 stands out"),
    "large": (counts(RNG.binomial(80, RNG.beta(30, 70, 250)), 80), COUNTS, "mostly chance"),
    "all withheld": (counts([1, 2, 3, 4], 50), COUNTS | {"suppress_below": 6}, "no ranking"),
    "tiny units": (
        counts([1, 0, 30, 2], [2, 3, 60, 4]),
        COUNTS | {"suppress_below": 6},
        "no ranking",
    ),
    "negative": (estimates([-30, -10, 5, 40.5], 1), ESTIMATES, "all of their places are clear"),
    "smoothed alike": (estimates([5.0] * 4, 1), ESTIMATES | {"smoothed": True}, "no ranking"),
    "rates": (
        counts([3, 40, 9, 70], 1e5),
        COUNTS | {"trials": None, "exposure": "n"},
        "truly differ",
    ),
    "ratios": (
        counts([3, 40, 9, 70], 30.5),
        COUNTS | {"trials": None, "expected": "n"},
        "truly differ",
    ),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", ["calibrated", "published"])
@pytest.mark.parametrize("template", TEMPLATES)
@pytest.mark.parametrize("name", TABLES)
def test_the_finding_fits_the_data(blocks_of, name, template, method):
    frame, roles, headline = TABLES[name]
    blocks = blocks_of(template, frame, draw=method == "calibrated", method=method, **roles)
    points = finding(blocks)
    # Where there is an order to trust, rank-intervals leads with who is better and worse.
    assert len(points) <= 6 and headline in (points[0] if "no ranking" in headline else str(points))
    text = words(blocks)
    assert not re.search(r"\b(nan|inf|FAILED)\b|(?<![.\d])1 (units|places)|<NA>|anywhere \d", text)
    if len(frame) < 8:
        assert "op quarter" not in text
    assert all(len(block.description) > 30 for block in blocks if block.kind == "figure")


@pytest.mark.parametrize(
    ("file", "roles", "headline"),
    [
        (
            "uk_child_heart_1991_95",
            {"unit": "hospital", "trials": "operations"},
            "Bristol stands out",
        ),
        (
            "uk_bowel_cancer_districts",
            {"unit": "district", "exposure": "population"},
            "mostly chance",
        ),
    ],
)
def test_real_tables_get_the_finding_they_are_known_for(blocks_of, shared, file, roles, headline):
    data = str(shared / f"data/providers/{file}.csv")
    blocks = blocks_of(
        "rank-intervals", draw=False, data=data, events="deaths", better="lower", draws=400, **roles
    )
    assert headline in finding(blocks)[0]


def test_the_table_shows_the_numbers_of_the_download(blocks_of):
    blocks = blocks_of("expected-rank", draw=False, order="name")
    ranks = next(b.columns for b in blocks if b.kind == "dataset" and b.name == "ranks")
    table = {c.label: c.cells for b in blocks if getattr(b, "searchable", False) for c in b.columns}
    assert table["Clinic"] == ranks["name"] == sorted(ranks["name"])
    assert table["Expected Rank"] == [f"{value:.1f}" for value in ranks["expected_rank"]]
    assert table["Figure (%)"] == [f"{100 * value:.1f}" for value in ranks["observed"]]
    limits = zip(ranks["rank_low"], ranks["rank_high"], strict=True)
    assert table["Could be (95% interval)"] == [f"{low} to {high}" for low, high in limits]


def test_the_comparison_favours_the_better_unit(blocks_of):
    for units in (5, 250):
        frame = counts(np.linspace(100, 400, units).round(), 1000)
        tool = next(
            b
            for b in blocks_of("expected-rank", frame, draw=False, **COUNTS)
            if b.kind == "comparison"
        )
        assert tool.names[0] == "Unit 0"
        assert tool.chances[0][-1] > 0.99 if units == 5 else tool.means[0] > tool.means[-1]


def test_a_trend_with_size_is_pointed_out_until_it_is_modelled(blocks_of):
    trials = np.geomspace(30, 3000, 40).round()
    frame = counts(
        np.random.default_rng(2).binomial(trials.astype(int), 0.9 / trials**0.25), trials
    )
    for size_trend in (None, "no", "yes"):
        blocks = blocks_of("expected-rank", frame, draw=False, size_trend=size_trend, **COUNTS)
        assert "Larger units tend to do better" in words(blocks)
        assert ("may flatter" in words(blocks)) == (size_trend == "no")
        assert ("compared with small units" in words(blocks)) == (size_trend != "no")


def test_simulated_data_says_so_on_pages_figures_and_downloads(blocks_of):
    plain, marked = (blocks_of("expected-rank", simulated=flag) for flag in (False, True))
    assert next(block for block in marked if block.kind == "title").notice == "Simulated data"
    assert all(a != b for a, b in zip(plain, marked, strict=True) if a.kind == "figure")
    assert "simulated" in next(block for block in marked if block.kind == "dataset").columns


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"target": 140}, "target is not a value"),
        ({"top": 13}, "less than the 13"),
        ({"focus": "Z"}, "focus"),
    ],
)
def test_a_value_that_the_data_rule_out_is_refused(blocks_of, parameters, message):
    with pytest.raises(InputError, match=message):
        blocks_of("rank-intervals", draw=False, **parameters)


CHANGES = {
    "name": "long", "group": "region", "better": "higher", "label": "errors", "per": 1000,
    "where": "region=N", "exclude": "Unit 1", "rename": {"Unit 1": "First"}, "method": "published",
    "expected_rate": "risk", "level": 0.8, "draws": 500, "seed": 1, "size_trend": True,
    "design_effect": 2,
    "target": 20, "top": 3, "suppress_below": 6, "focus": "Unit 2", "order": "name",
    "title": "Mine", "noun": "ward", "simulated": True, "source": "Ours", "status": "Draft",
}  # fmt: skip


@pytest.mark.parametrize("template", TEMPLATES)
def test_each_parameter_changes_what_is_shown(blocks_of, template):
    frame = counts([30, 4, 22, 61, 15, 44], [200, 90, 150, 300, 170, 210])
    frame = frame.assign(long=list("uvwxyz"), region=list("NNNSSS"), risk=[15, 9, 15, 20, 12, 17])

    def shown(**changed):
        blocks = blocks_of(template, frame, draw=False, publish_only=True, **(COUNTS | changed))
        return [block for block in blocks if block.kind != "summaries"]

    usual = shown()
    changes = {name: value for name, value in CHANGES.items() if name in names_for(template)}
    assert [name for name, value in changes.items() if shown(**{name: value}) == usual] == []


def test_a_heading_supplies_the_noun_unless_the_user_does(blocks_of):
    frame = counts([20] * 3, 100).rename(columns={"id": "School name"})
    roles = COUNTS | {"unit": "School name", "draw": False}
    assert "3 schools" in finding(blocks_of("expected-rank", frame, **roles))[0]
    assert "3 units" in finding(blocks_of("expected-rank", frame, noun="unit", **roles))[0]
