"""What a composite does with withheld counts, units without data, and words that are only words."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtri

import reportkit
from reportkit.blocks import Dataset, Prose, Table
from reportkit.errors import InputError

UNITS = 12
DEATHS = {"events": "y", "trials": "n", "better": "lower"}
SHARE = {"estimate": "e", "se": "se", "trials": "asked", "smoothed": False, "better": "lower"}
BY_AGE = {"age": "age", "events": "d", "exposure": "Population", "better": "lower"}


@pytest.fixture(autouse=True)
def short_chain(monkeypatch):
    monkeypatch.setattr("reportkit.stats.composite.joint.MOST_SWEEPS", 40)
    monkeypatch.setattr("reportkit.stats.composite.joint.KEPT_STATES", 4)
    monkeypatch.setattr("reportkit.ranks.ranking.PAIRWISE_DRAWS", 50)


@pytest.fixture
def report(blocks_of):
    return partial(blocks_of, "quartile-certainty", draw=False, draws=200, unit="id")


@pytest.fixture
def frame():
    rng = np.random.default_rng(1)
    level = np.linspace(0.1, 0.3, UNITS)
    columns = {"id": [f"u{n:02}" for n in range(UNITS)], "people": 5000 + 37 * np.arange(UNITS)}
    for events, trials in (("y", "n"), ("k", "asked"), ("b", "births")):
        columns[trials] = rng.integers(200, 400, UNITS)
        columns[events] = rng.binomial(columns[trials], level)
    return pd.DataFrame(columns)


def rank(frame, **parameters):
    return reportkit.rank_composite(frame, **{"unit": "id", "draws": 400} | parameters)


def first_page(blocks):
    return " ".join(
        next(b for b in blocks if isinstance(b, Prose) and b.style == "finding").paragraphs
    )


def dataset(blocks, name):
    return pd.DataFrame(
        next(b for b in blocks if isinstance(b, Dataset) and b.name == name).columns
    )


def league(blocks, column=0):
    table = next(b for b in blocks if isinstance(b, Table) and b.caption.startswith("All "))
    return table.columns[column].cells, " ".join(table.notes)


@pytest.mark.parametrize("method", ["calibrated", "published"])
def test_withheld_counts_of_every_kind_change_no_block(report, frame, tmp_path, method):
    def blocks(small):
        table = frame.astype({"b": object})
        table.loc[0, ["y", "k", "b"]] = small
        table.loc[1, "y"] = table.loc[1, "n"] - small
        table.loc[2, ["asked", "k", "people"]] = small + 1, 1, small
        table.loc[3, ["births", "b"]] = 30, "<6"
        share = table["k"] / table["asked"]
        table = table.assign(e=100 * share, se=100 * np.sqrt(share * (1 - share) / table["asked"]))
        ages = pd.DataFrame({"id": table["id"].repeat(2), "age": ["0-44", "45-74"] * UNITS})
        ages = ages.assign(
            d=[small, 40, 0, *range(20, 41)], Population=[900, 900, small, *[900] * 21]
        )
        ages.to_csv(tmp_path / "ages.csv", index=False)
        measures = {
            "deaths": DEATHS | {"thin": 0.5},
            "share": SHARE,
            "low": DEATHS | {"events": "b", "trials": "births"},
            "lost": BY_AGE | {"data": tmp_path / "ages.csv"},
        }
        given = {
            "population": "people",
            "covariates": ["people", "y", "asked", "e"],
            "focus": "u00",
        }
        return report(table, measures=measures, suppress_below=6, method=method, **given)

    first, second = blocks(1), blocks(4)
    assert [b.model_dump_json() for b in first] == [b.model_dump_json() for b in second]
    assert any("§" in note for b in first if b.kind == "table" for note in b.notes)
    assert sum("§" in name for name in league(first)[0]) == 4


@pytest.mark.parametrize("method", ["calibrated", "published"])
@pytest.mark.parametrize("spec", [DEATHS, SHARE | {"trials": "n"}], ids=["count", "estimate"])
def test_a_withheld_count_is_a_range_and_keeps_its_unit_in_its_place(frame, method, spec):
    frame.loc[[0, 1], "y"] = 3, 4
    share = frame["y"] / frame["n"]
    frame = frame.assign(e=100 * share, se=100 * np.sqrt(share * (1 - share) / frame["n"]))
    shown, withheld = (
        rank(frame, measures={"m": spec}, method=method, suppress_below=rule) for rule in (0, 6)
    )
    assert withheld.table["measures_withheld"][:3].tolist() == [1, 1, 0]
    assert withheld.measures["observed"][:2].isna().all()
    assert set(withheld.table["rank"][:2]) == set(withheld.table["observed_rank"][:2]) == {1, 2}
    assert withheld.results["rankability"] == pytest.approx(shown.results["rankability"], abs=0.04)


def test_the_publishers_recipe_is_not_followed_on_withheld_counts(shared):
    path = shared / "data/as_saved/chr_2020_virginia.xlsx"
    ranking = reportkit.rank_composite(path, suppress_below=20, draws=200, method="published")
    assert "recomputed" not in ranking.official
    assert ranking.table["official_rank"].count() == 133  # as the file prints them


def test_no_display_string_changes_a_number(frame):
    odds = frame["y"] / (frame["n"] - frame["y"])
    frame = frame.assign(e=100 * odds / (1 + odds), a=100 * odds / (1.5 + odds))
    frame = frame.assign(z=150 * odds / (1 + 1.5 * odds))
    interval = {
        "estimate": "e",
        "ci_low": "a",
        "ci_high": "z",
        "smoothed": False,
        "better": "lower",
    }

    def numbers(word, other):
        named = {"label": word, "source": word}
        ranking = rank(
            frame,
            measures={word: interval | named | {"domain": word}, other: DEATHS | {"domain": other}},
            covariates={"people": {"label": word}, "births": {"label": "percent"}},
            **dict.fromkeys(("title", "noun", "source"), word),
        )
        return ranking.table.select_dtypes("number").to_numpy(), ranking.results

    np.testing.assert_equal(numbers("percent", "share"), numbers("index", "second"))


@pytest.fixture
def hospitals(frame):
    frame = frame.astype(object)
    frame.loc[0, ["y", "n", "k", "asked", "b", "births"]] = "Closed"
    frame.loc[1, "people"] = 0
    frame.loc[2, ["y", "k"]] = ""
    frame.loc[3, ["b", "births"]] = 0
    frame.loc[4, "b"] = "Not applicable"
    frame.loc[5, "b"] = ""
    measures = {
        "deaths": DEATHS | {"domain": "care"},
        "survey": DEATHS | {"events": "k", "trials": "asked", "domain": "care"},
        "low": DEATHS | {"events": "b", "trials": "births", "domain": "birth"},
    }
    return frame, {"measures": measures, "population": "people"}


def test_a_unit_with_too_little_data_is_listed_and_appears_nowhere_else(
    report, hospitals, tmp_path
):
    frame, given = hospitals
    frame.assign(old=["St Gone", *frame["id"][1:]])[["id", "old"]].to_csv(
        tmp_path / "j.csv", index=False
    )
    features = [
        {
            "properties": {"code": code, "title": "St Gone" if not at else code},
            "geometry": {
                "type": "Polygon",
                "coordinates": [[[at, 0], [at + 1, 0], [at, 1], [at, 0]]],
            },
        }
        for at, code in enumerate(frame["id"])
    ]
    (tmp_path / "s.json").write_text(json.dumps({"features": features}))
    files = {"join": [tmp_path / "j.csv"], "shapes": tmp_path / "s.json", "name": "old"}
    blocks = report(frame, **given, **files, focus="u03")
    assert dataset(blocks, "excluded")[["row", "unit", "reason"]].to_numpy().tolist() == [
        [2, "u00", "none of the measures applies to it"],
        [3, "u01", "it has no population"],
        [4, "u02", "it has figures for under half of the index, by weight"],
    ]
    naming = [b for b in blocks if "St Gone" in b.model_dump_json()]
    assert [getattr(b, "name", b.kind) for b in naming] == ["prose", "excluded", "cards"]
    cards = naming[2]
    assert "St Gone" in cards.names[-cards.left_out :]  # so that a search gives the reason
    assert "are ranked, and 3 are not" in naming[0].paragraphs[0]
    assert {"u03 *", "u04 *", "u05 †"} <= set(league(blocks)[0])
    assert "FAILED" not in "".join(block.model_dump_json() for block in blocks)
    with pytest.raises(InputError, match="'u01' is not ranked, because it has no population"):
        rank(frame, **given, focus="u01")


def test_a_measure_that_does_not_apply_is_not_filled_in(hospitals):
    ranking = rank(hospitals[0], **hospitals[1])
    table, measures = ranking.table.set_index("unit"), ranking.measures.set_index("unit")
    low = measures[measures["measure"] == "low"]
    assert low["estimate"].isna()[:3].tolist() == [True, True, False]
    assert low["imputed"][:3].tolist() == [False, False, True]
    assert low["z"].mean() == pytest.approx(0, abs=1e-5)
    np.testing.assert_allclose(table["estimate"], measures.groupby("unit")["z"].mean(), atol=1e-5)
    assert sorted(table["birth_rank"].dropna()) == list(range(1, 8))


def test_the_papers_method_leaves_out_only_units_that_do_not_exist(hospitals):
    ranking = rank(hospitals[0], **hospitals[1], method="published")
    assert ranking.data.excluded["unit"].tolist() == ["u00", "u01"]
    assert ranking.table["measures_imputed"][:4].tolist() == [2, 1, 1, 1]


def test_units_that_differ_are_not_called_alike_though_none_can_be_placed(report):
    # Each unit is as good on one measure as it is bad on the other.
    y = np.arange(100, 400, 30)
    frame = pd.DataFrame({"id": list("abcdefghij"), "y": y, "n": 1000 + np.arange(10)})
    blocks = report(frame, measures={"one": DEATHS, "other": DEATHS | {"better": "higher"}})
    assert "no ranking" in first_page(blocks) and "First place" not in first_page(blocks)
    assert "cannot tell them apart" not in first_page(blocks)


def test_a_rank_lies_inside_its_interval_or_is_explained_in_its_row(report):
    # Among many vague units, a precise one near the top is first, and is sure not to be.
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"id": [f"u{n:02}" for n in range(60)], "e": rng.normal(0, 3.2, 60), "se": 3.0}
    )
    frame.loc[:5, "e"], frame.loc[:5, "se"] = [1.3, -1.3, 0.9, -0.9, 1.1, -1.1], 0.01
    measures = {"m": {"estimate": "e", "se": "se", "smoothed": False, "better": "higher"}}
    blocks = report(frame, measures=measures, method="published")
    ranks, (names, notes) = dataset(blocks, "ranks"), league(blocks)
    marked = {name for name, cell in zip(names, league(blocks, 1)[0], strict=True) if "¶" in cell}
    outside = ranks["unit"][~ranks["rank"].between(ranks["rank_low"], ranks["rank_high"])]
    assert len(outside) and set(outside) == marked
    assert "can lie outside its interval" in notes
    table = rank(frame, measures=measures).table
    assert table["rank"].between(table["rank_low"], table["rank_high"]).all()


def test_a_margin_and_added_denominators_give_what_their_plain_forms_give(frame):
    frame = frame.assign(e=np.linspace(3, 9, UNITS), se=0.5, moe=0.5 * ndtri(0.95))
    frame = frame.assign(rest=frame["n"] - frame["y"])
    frame.loc[0, ["y", "n", "rest"]] = 0
    estimate = {"estimate": "e", "smoothed": False, "better": "lower"}
    plain = {"deaths": DEATHS, "days": estimate | {"se": "se"}}
    other = {
        "deaths": DEATHS | {"trials": ["y", "rest"]},
        "days": estimate | {"margin": "moe", "ci_level": 0.9},
    }
    ours, theirs = (rank(frame, measures=measures).table for measures in (other, plain))
    pd.testing.assert_frame_equal(ours, theirs, atol=1e-4)
    assert ours["measures_not_applicable"][:2].tolist() == [1, 0]


@pytest.mark.parametrize("year", [2023, 2024])
def test_an_official_rank_is_shown_only_for_a_year_that_had_them(blocks_of, year):
    level = np.linspace(0.1, 0.2, 5)
    columns = {"fipscode": range(51001, 51011, 2), "state": "VA", "county": list("ABCDE")}
    columns |= {"year": year, "v051_rawvalue": 30_000}
    for code in ("v001", "v002", "v036", "v042", "v037"):
        ends = {"rawvalue": level, "cilow": 0.9 * level, "cihigh": 1.1 * level}
        columns |= {f"{code}_{end}": values for end, values in ends.items()}
    blocks = blocks_of("quartile-certainty", pd.DataFrame(columns), draw=False, draws=200)
    shown = "".join(block.model_dump_json() for block in blocks).lower()
    assert ("official" in shown) == ("official_rank" in dataset(blocks, "ranks")) == (year < 2024)
