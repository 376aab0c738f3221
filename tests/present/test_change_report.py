import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from reportkit.parameters import names_for
from reportkit.present.figures import change as charts
from reportkit.publish.edition.imprint import IMPRINT_NAMES
from tests.publish.samples import html, notebook, shows

BASE = {"unit": "id", "period": "year", "better": "higher", "draws": 400}
COUNTS = BASE | {"events": "y", "trials": "n"}


def table(units=8, periods=("2020", "2021"), size=400, rate=0.3, drift=0.2):
    rng = np.random.default_rng(0)
    levels = np.log(rate / (1 - rate)) + rng.normal(0, 0.4, units)
    sizes = rng.integers(size // 2, size * 2, (len(periods), units))
    frame = pd.DataFrame(
        {
            "id": [f"Unit {unit}" for unit in range(units)] * len(periods),
            "year": np.repeat(periods, units),
            "region": ["North", "South"] * (units * len(periods) // 2),
            "n": sizes.ravel(),
            "y": rng.binomial(sizes, expit(levels + rng.normal(0, drift, sizes.shape))).ravel(),
        }
    )
    percent = 100 * frame["y"] / frame["n"]
    return frame.assign(
        e=frame["n"] * rate, rate=percent, se=2.5, lo=percent / 1.3, hi=percent * 1.3
    )


def people(seed=0):
    rng = np.random.default_rng(seed)
    sizes = np.array([3, 12, 25, 40, 150, 200, 250, 300] * 2)
    frame = pd.DataFrame(
        {"id": np.tile(np.arange(101, 109), 2), "year": np.repeat([2020, 2021], 8)}
    )
    frame = frame.loc[frame.index.repeat(sizes)].reset_index(drop=True)
    frame["age"] = rng.integers(5, 9, len(frame))
    frame["ward"] = np.where((frame["year"] == 2021) & (rng.random(len(frame)) < 0.3), "new", "old")
    frame["died"] = (rng.random(len(frame)) < expit(-4 + 0.3 * frame["age"])).astype(int)
    return frame


def of_kind(blocks, kind):
    return [block for block in blocks if block.kind == kind]


def finding(blocks):
    return next(b for b in of_kind(blocks, "prose") if b.style == "finding").paragraphs


def as_text(blocks):
    return json.dumps([block.model_dump() for block in blocks], ensure_ascii=False)


ESTIMATE = BASE | {"estimate": "rate", "smoothed": False}
SHAPES = {
    "two units": (table(2), COUNTS),
    "all alike": (table(10).assign(n=100, y=20), COUNTS),
    "far apart": (table(4, size=10**7, drift=0), COUNTS),
    "rare events": (table(12, size=40, rate=0.01), COUNTS),
    "nearly all": (table(12, size=40, rate=0.99), COUNTS | {"method": "published"}),
    "rate": (table(), BASE | {"events": "y", "exposure": "n", "focus": "Unit 3"}),
    "ratio": (table(), BASE | {"events": "y", "expected": "e"}),
    "interval": (table(), ESTIMATE | {"ci_low": "lo", "ci_high": "hi"}),
    "smoothed": (table(), ESTIMATE | {"se": "se", "smoothed": True}),
    "rate and denominator": (table(), BASE | {"estimate": "rate", "trials": "n", "per": 100}),
    "all withheld": (table(size=30).assign(y=2), COUNTS | {"suppress_below": 6}),
    "people": (people(), BASE | {"outcome": "died", "adjust": "age,ward"}),
    "people, published": (
        people(),
        BASE | {"outcome": "died", "adjust": "age", "method": "published"},
    ),
    "overlapping": (table(periods=("2015-2017", "2016-2018", "2018-2020")), COUNTS),
    "long": (table(70).drop(index=[3, 75]), COUNTS | {"group": "region", "focus": "South"}),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_a_whole_report(blocks_of, shape):
    frame, parameters = SHAPES[shape]
    blocks = blocks_of("rank-change", frame, draw=False, **parameters)
    assert not re.search(r"\b(nan|inf|None|FAILED)\b(?! of)|<NA>", as_text(blocks))
    files = {block.name: pd.DataFrame(block.columns) for block in of_kind(blocks, "dataset")}
    ranks, changes = files["ranks"], files["changes"]
    assert len(ranks) == len(frame[["id", "year"]].drop_duplicates())
    assert (changes["change_low"] < changes["change_high"]).all()
    assert changes["p_improved"].between(0, 1).all()
    wanted = {"units", "between_unit_variance", "rankability", "mean_rank_width", "share_certain"}
    assert wanted <= of_kind(blocks, "results")[0].values.keys()


@pytest.mark.parametrize(
    ("frame", "wanted"),
    [
        (table(20, drift=0), "Chance alone could explain the movement"),
        (
            table(20, size=20_000, drift=0.5),
            "Much of the movement in rank from 2020 to 2021 is real",
        ),
        (SHAPES["far apart"][0], "The order did not change"),
    ],
)
def test_the_main_points_follow_the_data(blocks_of, frame, wanted):
    assert wanted in " ".join(finding(blocks_of("rank-change", frame, draw=False, **COUNTS)))


@pytest.mark.parametrize("method", ["calibrated", "published"])
def test_no_output_depends_on_a_withheld_count(blocks_of, method):
    def with_deaths(first, second):
        frame = pd.concat([people(1).query("year == 2020").assign(year=2019), people()])
        frame = frame.reset_index(drop=True)
        for (unit, year), deaths in {
            (104, 2019): first,
            (101, 2020): first - 1,
            (103, 2020): first,
            (104, 2021): second,
        }.items():
            rows = frame.index[(frame["id"] == unit) & (frame["year"] == year)]
            frame.loc[rows, "died"] = (np.arange(len(rows)) < deaths).astype(int)
        roles = BASE | {"outcome": "died", "adjust": "age", "method": method, "focus": "103"}
        return as_text(blocks_of("rank-change", frame, draw=False, **roles))

    shown = with_deaths(1, 5)
    assert "withheld" in shown
    assert shown == with_deaths(4, 2)
    assert shown != with_deaths(1, 6)


def test_only_the_analyst_hears_of_a_withheld_unit_that_worsened(blocks_of, monkeypatch):
    told = []
    monkeypatch.setattr("reportkit.steps.tell_analyst", told.extend)
    frame = table(rate=0.04, drift=0)
    frame.loc[[0, 8], ["y", "n"]] = [[1, 300], [5, 8]]
    blocks = blocks_of(
        "rank-change", frame, draw=False, **COUNTS | {"better": "lower", "suppress_below": 6}
    )
    assert told[1:] == [
        "Unit 0: worsened from 2020 to 2021.",
        "Unit 0: better than the average in 2020.",
        "Unit 0: worse than the average in 2021.",
    ]
    assert "One more unit could not be judged" in finding(blocks)[1]
    assert "none of 7 units clearly" in finding(blocks)[0]
    assert told[1] not in as_text(blocks)


def test_the_papers_lucky_changes_are_not_named(blocks_of):
    roles = COUNTS | {"method": "published"}
    paragraphs = finding(blocks_of("rank-change", table(60, drift=0), draw=False, **roles))
    assert "Allowing for luck among so many tests leaves none" in paragraphs[1]
    assert "Unit " not in " ".join(paragraphs)


def test_the_report_says_when_it_allowed_for_size_and_dependence(blocks_of):
    roles = COUNTS | {"size_trend": "yes", "design_effect": 2}
    blocks = blocks_of("rank-change", table(12), draw=False, **roles)
    assert "compared with small units" in as_text(blocks)
    assert "design effect that was given, 2" in as_text(blocks)


def test_the_panels_of_a_long_table_fill_the_figure(blocks_of, monkeypatch):
    drawn = []
    monkeypatch.setattr(charts, "captioned", lambda *given, **_: drawn.append(given[2]))
    blocks_of("rank-change", table(70, drift=0), **COUNTS)
    drawn[0].draw_without_rendering()
    assert sum(axes.get_position().width for axes in drawn[0].axes) > 0.8


# What the columns are called is tested with the reader, and the imprint with the exporter.
READING = {"data", "sheet", "decimal", "encoding", "unit", "period", "sum", "keep", "ci_level"}
OTHER_SHAPES = {name for _, parameters in SHAPES.values() for name in parameters} - {
    "draws",
    "better",
}
CHANGED = {
    "better": "lower",
    "name": "region",
    "where": "region=North",
    "exclude": "Unit 1",
    "rename": {"Unit 1": "Unit 99"},
    "compare": "2019,2021",
    "expected_rate": "risk",
    "adjusted_rate": "rate",
    "label": "pass rate",
    "level": 0.8,
    "draws": 300,
    "seed": 1,
    "order": "name",
    "noun": "school",
    "design_effect": 2,
    "note": "region",
    "top": 2,
}


@pytest.mark.publish_only
def test_every_parameter_changes_the_report(blocks_of):
    elsewhere = READING | OTHER_SHAPES | {"size_trend", "cluster", "margin", *IMPRINT_NAMES}
    elsewhere |= {"age", "standard", "score", "shapes"}  # in the snapshots, and with the maps
    elsewhere |= {"complete", "min_complete", "round_counts", "release_notes"}
    elsewhere |= {"previous", "risk", "join", "names_from", "values_from"}
    assert set(names_for("rank-change")) == elsewhere | set(CHANGED)
    frame = table(4, periods=("2019", "2020", "2021")).assign(risk=[28, 30, 32, 31] * 3)

    def shown(**more):
        blocks = blocks_of(
            "rank-change", frame, draw=False, **COUNTS | {"method": "published"} | more
        )
        return as_text(block for block in blocks if block.kind != "summaries")

    plain = shown()
    more = {"title": "Schools", "simulated": True, "per": 1000}
    assert [
        name for name, value in (CHANGED | more).items() if shown(**{name: value}) == plain
    ] == []


def test_the_example_runs_through_the_command(command, tmp_path):
    done = command("run", "rank-change", "--out", tmp_path, "--edition", "publish,audit,teach")
    assert done.returncode == 0, done.stderr
    ranks, changes = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("ranks", "changes"))
    assert ranks.groupby("period")["events"].sum().to_dict() == {"1974-78": 667, "1979-84": 836}
    assert len(changes) == 100
    assert "Exercise 3" in (tmp_path / "teach.html").read_text()
    assert (tmp_path / "audit.pdf").read_bytes().startswith(b"%PDF")


def test_three_periods_lead_with_trends_and_no_two_downloads_share_a_name(blocks_of):
    frame = table(periods=("2017", "2018", "2019", "2020"), drift=0)
    rising = frame["id"] == "Unit 3"
    frame.loc[rising, "y"] = (frame["n"][rising] * [0.2, 0.3, 0.4, 0.5]).astype(int)
    blocks = blocks_of("rank-change", frame, draw=False, **COUNTS)
    headline, who, *_ = finding(blocks)
    assert headline.startswith("From 2017 to 2020, 1 of 8 units clearly improved")
    assert who == "Unit 3 clearly improved."
    assert of_kind(blocks, "figure")[0].name == "rates-over-time"
    files = {block.name: block.columns for block in of_kind(blocks, "dataset")}
    assert files["trends"]["trend"][0] == pytest.approx(0.1, abs=0.005)
    assert sum("a clear improvement" in said for said in files["sentences"]["sentence"]) == 1
    page = html(notebook(*map(shows, blocks)))
    names = re.findall(r'download="([^"]+)"', page)
    assert {"changes.csv", "changes.plotted.csv"} <= set(names) and len(set(names)) == len(names)


def test_two_periods_give_their_change_as_the_trend(blocks_of):
    blocks = blocks_of("rank-change", table(periods=("2016", "2020")), draw=False, **COUNTS)
    files = {block.name: block.columns for block in of_kind(blocks, "dataset")}
    assert files["trends"]["verdict"] == files["changes"]["verdict"]
    assert 4 * np.array(files["trends"]["trend_low"]) == pytest.approx(
        files["changes"]["change_low"]
    )
