"""The scorecard, on simulated tables."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import betainc, gammainc
from scipy.stats import norm

import reportkit
from benchmarks.simulated_panels import write_grid
from reportkit import InputError
from reportkit.blocks import is_about_rank
from reportkit.present import scorecard
from tests.commands.test_no_ranks import RANKS
from tests.present.test_audit_arithmetic import printed
from tests.test_snapshots import deaths_by_age, people, providers

LONG = {"indicator": "what", "unit": "id", "events": "y", "trials": "n", "draws": 200}
LOWER = LONG | {"better": "lower"}


def long(years=(2022,)):
    """On falls and cures alike, a0000 is far under the nation's 10% and a0005 far over."""
    counts = {"y": [20, 45, 50, 55, 66, 90, 10_000], "n": [500] * 6 + [100_000]}
    rows = pd.DataFrame({"id": [*(f"a{n:04}" for n in range(6)), "Nation"], **counts})
    return pd.concat(rows.assign(what=w, year=y) for w in ("Falls", "Cures") for y in years)


def words(blocks):
    return " ".join(text for block in blocks if block.kind == "prose" for text in block.paragraphs)


def table_of(blocks, caption):
    block = next(b for b in blocks if b.kind == "table" and caption in b.caption)
    return pd.DataFrame([c.cells for c in block.columns], [c.label for c in block.columns]).T


def file_of(blocks, name):
    return next(pd.DataFrame(b.columns) for b in blocks if b.kind == "dataset" and b.name == name)


def test_each_indicator_has_its_own_direction_period_and_units():
    rows = long((2020, 2021, 2022)).query("not (what == 'Cures' and (year == 2022 or y == 50))")
    measures = {"Falls": None, "Cures": {"better": "higher"}}
    card = reportkit.scorecard(rows, period="year", benchmark="Nation", measures=measures, **LOWER)
    middle = ["as expected"] * 3
    assert card.grid.fillna("none").to_dict("list") == {
        "Falls": ["much better", *middle, "alert", "alarm"],
        "Cures": ["alarm", "as expected", "none", "as expected", "better", "much better"],
    }
    first = card.outliers[card.outliers["unit"] == "a0000"]
    assert first[["period", "periods_running"]].to_numpy().tolist() == [["2022", 3], ["2021", 2]]
    said = file_of(scorecard.downloads(card), "sentences")["sentence"][4]
    assert "Better: Cures. Worse for two or more periods running: Falls. Over time" in said
    assert card.luck == pytest.approx((11 * 0.025, 11 * 0.001, 5 * (1 - 0.975**2) + 0.025))


def test_a_note_on_every_table_is_said_once_and_any_other_stays_with_its_table():
    measures = {"Falls": {"better": "lower"}, "Cures": {"better": "higher"}}
    card = reportkit.scorecard(long(), **LONG, measures=measures, benchmark="Nation")
    first, *rest = scorecard.each_indicator(card)
    falls, cures = (" ".join(block.notes) for block in rest if block.kind == "table")
    assert "Rank 1 is best" in words([first]) and "Rank 1 is best" not in falls + cures
    assert "Lower figures are better" in falls and "Higher figures are better" in cures


def test_long_and_wide_tables_give_the_ranks_of_one_measure():
    rows = long().query("id != 'Nation'").assign(y=lambda t: t["y"] + np.arange(12) % 5)
    wide = rows.pivot(index="id", columns="what", values="y").assign(n=500).reset_index()
    shared = {"unit": "id", "trials": "n", "better": "lower", "draws": 200}
    measures = {name: {"events": name} for name in ("Cures", "Falls")}
    table = reportkit.scorecard(rows, **LOWER).table
    pd.testing.assert_frame_equal(
        table, reportkit.scorecard(wide, measures=measures, **shared).table
    )
    alone = reportkit.rank(wide, events="Falls", **shared).table
    pd.testing.assert_frame_equal(table[6:].reset_index()[list(alone)], alone)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({}, "which way is good for 'Cures' and 'Falls'"),
        ({"measures": {"Falls": {"better": "lower"}, "Cures": None}}, "'Cures'.*better"),
        ({"better": "lower", "measures": {"Fals": None}}, "'Fals'.*Did you mean 'Falls'"),
        ({"better": "lower", "benchmark": "England"}, "benchmark: .*'England'"),
        ({"better": "lower", "benchmark": "Nation", "min_cases": 600}, "which is 600 cases"),
    ],
)
def test_bad_input_is_named(parameters, message):
    with pytest.raises(InputError, match=message):
        reportkit.scorecard(long(), **LONG | parameters)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda rows: rows.assign(y=np.nan),
        lambda rows: rows.assign(y=0),
        lambda rows: rows.iloc[[0, -1]],
        lambda rows: rows.assign(y=1, n=20),
        lambda rows: rows.iloc[-1:],
    ],
    ids=["blank", "no events", "one unit", "all too few", "only the benchmark"],
)
def test_an_indicator_that_cannot_be_ranked_is_named_and_the_rest_go_on(spoil):
    falls, cures = long()[:7], long()[7:]
    rows = pd.concat([falls, spoil(cures)])
    card = reportkit.scorecard(rows, benchmark="Nation", min_cases=30, **LOWER)
    assert list(card.grid) == ["Falls"] and list(card.unranked) == ["Cures"]
    assert "“Cures” could not be ranked" in words([scorecard.cautions(card)])


def test_the_report_says_in_words_what_its_colours_do_and_what_can_be_decided(blocks_of):
    blocks = blocks_of("scorecard", long(), draw=False, benchmark="Nation", top=2, **LOWER)
    grid = table_of(blocks, "6 units on 2 indicators")
    assert set(grid["Falls (%)"]) >= {"4.0\nmuch better", "10.0", "13.2\nworse", "18.0\nmuch worse"}
    assert "where luck alone would usually give none" in words(blocks)
    assert "a0005 and a0004 are worse most often" in words(blocks)
    assert "There is no overall rank" in words(blocks)
    falls = file_of(blocks, "ranks").query("measure == 'Falls'")
    row = table_of(blocks, "Tiers, wrong picks").iloc[1].tolist()
    assert row[1:6] == [
        str(falls["tier"].max()),
        f"{2 - falls['p_top'][:2].sum():.1f} of 2",
        str(falls["may_be_top"].sum() - 2),
        f"{2 - falls['p_bottom'][-2:].sum():.1f} of 2",
        str(falls["may_be_bottom"].sum() - 2),
    ]


def test_alarms_are_not_put_down_to_luck_because_alerts_could_be():
    rows = pd.DataFrame({"id": range(200), "what": "Falls", "y": [90] * 3 + [50] * 197, "n": 500})
    said = words([scorecard.luck(reportkit.scorecard(rows, target=10, **LOWER))])
    assert "could give the 3 here, but would seldom put 3 as far out as they are" in said


@pytest.mark.parametrize("method", ["calibrated", "published"])
def test_units_that_are_all_alike_pass_the_audit(blocks_of, method):
    rows = long().query("id != 'Nation'").assign(y=50)
    blocks = blocks_of("scorecard", rows, draw=False, method=method, **LOWER)
    assert set(table_of(blocks, "Tiers, wrong picks")["Tiers"]) == {"1"}


def test_borrowing_moves_ranks_and_says_so_and_no_status_borrows(blocks_of, tmp_path):
    rows = long((2020, 2021, 2022))
    rows["y"] += (rows["year"] == 2022) * rows["id"].map({"a0001": 14}).fillna(0).astype(int)
    rows["y"] += np.random.default_rng(1).integers(-6, 7, len(rows))
    measures = {"Falls": {"borrow": ["years", "neighbours"]}, "Cures": None}
    given = {"period": "year", "benchmark": "Nation", "shapes": write_grid(9, tmp_path / "g.json")}
    blocks = blocks_of("scorecard", rows, draw=False, measures=measures, **LOWER | given)
    plain = reportkit.scorecard(rows, **LOWER | given).table.set_index(["measure", "unit"])
    ranks = file_of(blocks, "ranks").set_index(["measure", "unit"]).loc[plain.index]
    for column in ("status", "flag", "periods_running"):
        assert ranks[column].tolist() == plain[column].tolist()
    assert ranks["rank_alone"]["Falls"].tolist() == plain["rank"]["Falls"].tolist()
    moved = ~np.isclose(ranks["estimate"], plain["estimate"])
    assert set(ranks.index[moved].get_level_values(0)) == {"Falls"}
    assert any("rank for 2022 also depends on" in str(b.notes) for b in blocks if b.kind == "table")


@pytest.fixture
def every_kind(tmp_path):
    """Parameters for indicators of six kinds, from three files."""
    files = {"ages": deaths_by_age(), "people": people()}
    for name, rows in files.items():
        rows.to_csv(tmp_path / f"{name}.csv", index=False)
    ages, persons = ({"data": str(tmp_path / f"{name}.csv")} for name in files)
    measures = {
        "Share": {"events": "y", "trials": "n", "suppress_below": 6},
        "Rate": {"events": "y", "exposure": "n", "better": "higher", "suppress_below": 6},
        "Printed": {"estimate": "mean", "ci_low": "low", "ci_high": "high", "smoothed": False},
        "By age": ages
        | {"events": "deaths", "exposure": "people", "age": "age", "standard": "esp2013"},
        "Stay": persons | {"score": "stay", "adjust": "age"},
        "Died": persons | {"outcome": "died", "adjust": "age"},
    }
    return {"unit": "id", "period": "year", "better": "lower", "draws": 200, "measures": measures}


def test_a_reviewer_can_work_out_a_status_of_every_kind(blocks_of, every_kind):
    blocks = blocks_of("scorecard", providers(), draw=False, focus="P08", **every_kind)
    statuses = file_of(blocks, "outliers").query("unit == 'P08'").set_index("measure")["status"]
    worked = {name: printed(blocks, name) for name in every_kind["measures"]}
    assert {name: v.status for name, v in worked.items()} == statuses.to_dict()
    for name, chance in {
        "Share": lambda v: betainc(v.y, v.n - v.y + 1, v.reference),
        "Rate": lambda v: gammainc(v.y, v.n * v.reference),
        "Printed": lambda v: norm.sf(v.y, v.line, v.n_tested**0.5),
        "By age": lambda v: norm.cdf(3 * v.O**0.5 * (np.cbrt(v.E / v.O) - 1 + 1 / (9 * v.O))),
        "Stay": lambda v: norm.sf(v.y_tested, v.line, v.n_tested**0.5),
    }.items():
        assert chance(worked[name]) == pytest.approx(worked[name].p_above, rel=0.005), name


def test_without_ranks_no_block_has_one(blocks_of, tmp_path, monkeypatch):
    monkeypatch.setenv("REPORTKIT_EACH", "1")
    given = {"period": "year", "benchmark": "Nation", "shapes": write_grid(9, tmp_path / "g.json")}
    rows = long((2021, 2022)).assign(y=lambda t: t["y"].to_numpy()[::-1] % 97, n=500)
    blocks = blocks_of("scorecard", rows, draw=False, show_ranks=False, **LOWER | given)
    text = json.dumps([block.model_dump(exclude={"image", "ranked"}) for block in blocks])
    text = text.replace("Can they be ranked?", "")
    assert not [text[max(0, m.start() - 50) : m.end() + 20] for m in RANKS.finditer(text)]
    ranks = file_of(blocks, "ranks")
    assert not any(map(is_about_rank, ranks)) and ranks["name"][:6].is_monotonic_increasing
