"""Provider sheets, made in this process from a main report's blocks."""

import json
import re
from base64 import b64decode

import numpy as np
import pandas as pd
import pytest

from reportkit.analyst import BATCH
from reportkit.commands import each
from reportkit.commands.notebooks import find_template
from reportkit.publish.build import Built
from reportkit.publish.job import NOTEBOOK
from reportkit.publish.manifest import Manifest
from reportkit.publish.plan import make_job
from tests.analysis.test_policy import COUNTS, hospitals

POLICY = COUNTS | {"draws": 200, "benchmark": "England", "period": "year", "min_cases": 30}


def table(withheld=2):
    """H0 has no row for the first year."""
    deaths, cases = [20, 36, 50, 66, 90, withheld, 7], [500] * 5 + [60, 12]
    year = hospitals(deaths, cases, "sum")
    year = year.assign(area=[*"NNNSSSS", ""], reply=["Coding was late.", *[""] * 7])
    first = year[1:].assign(year=2020)
    first.loc[7, ["deaths", "cases"]] = sum(deaths[1:]), sum(cases[1:])
    return pd.concat([first, year.assign(year=2021), year.assign(year=2022)])


@pytest.fixture
def sheets(blocks_of, tmp_path, monkeypatch):
    """sheets(template, frame, by, **parameters) gives the subjects, and a maker of their blocks."""
    monkeypatch.setenv(BATCH, "yes")

    def batch(template, frame, by="unit", **parameters):
        blocks = blocks_of(template, frame, draw=False, **parameters)
        outputs = [{"data": block._repr_mimebundle_()} for block in blocks]
        values = parameters | {"data": str(tmp_path / "table.csv")}
        job = make_job(find_template(template), values, origin={"each": by})
        files = {NOTEBOOK: json.dumps({"cells": [{"outputs": outputs}]})}
        main, subjects = each.with_summaries(Built(files, Manifest.model_construct(), job))
        (path := tmp_path / "summaries.json").write_bytes(main.files[each.SUMMARIES])

        def sheet(focus):
            made = blocks_of("sheet", summaries=str(path), by=by, focus=focus)
            text = json.dumps([b.model_dump(exclude={"image"}) for b in made], ensure_ascii=False)
            assert not re.search(r"\b(nan|None)\b|<NA>", text)
            kinds = ((getattr(b, "style", None) or getattr(b, "name", b.kind), b) for b in made)
            return dict(reversed(list(kinds))) | {"text": text}

        return [subject.value for subject in subjects.values()], sheet, path

    return batch


def rows_of(block):
    return pd.DataFrame({column.label: column.cells for column in block.columns})


def test_a_sheet_has_its_counts_status_trend_and_note(sheets):
    subjects, sheet, _ = sheets("rank-intervals", table(), note="reply", **POLICY)
    assert subjects == [f"H{n}" for n in range(7)]
    worst = sheet("H4")
    assert worst["finding"].paragraphs[0].startswith("Unit H4 is an alarm in 2022")
    assert "worse for 3 periods running" in worst["text"]
    rows = rows_of(worst["table"])
    assert rows["Period"].tolist() == ["2020", "2021", "2022"]
    assert rows.iloc[-1][["Events", "Cases", "Status"]].tolist() == ["90", "500", "alarm"]
    assert not re.search(r"\bH[0-35-6]\b", worst["text"])
    assert "Note: Coding was late." in sheet("H0")["text"]
    small = sheet("H6")
    assert "too few cases to be judged" in small["text"] and "place" not in small
    assert set(rows_of(small["table"])["Events"]) == {"not shown"}


def test_the_ring_lies_on_the_units_own_mark(sheets):
    _, sheet, _ = sheets("rank-intervals", table(), **POLICY)
    for unit in ("H0", "H4", "H5"):
        drawing = b64decode(sheet(unit)["place"].image).decode()
        marks = np.array(re.findall(r'<use [^>]*x="([\d.]+)" y="([\d.]+)"', drawing), float)
        ring = np.array(re.search(r'<circle cx="([\d.]+)" cy="([\d.]+)" r="5"', drawing).groups())
        assert np.abs(marks - ring.astype(float)).max(axis=1).min() < 0.02


def test_no_sheet_changes_with_a_withheld_count(sheets):
    def made(count):
        _, sheet, path = sheets("rank-intervals", table(count), suppress_below=6, **POLICY)
        return path.read_bytes(), sheet("H5")["text"]

    saved, text = made(1)
    assert (saved, text) == made(5) and "could not be judged in 2022" in text


def test_without_ranks_a_group_gets_its_units_statuses(sheets):
    parameters = POLICY | {"group": "area", "show_ranks": False}
    subjects, sheet, _ = sheets("rank-intervals", table(), "group", **parameters)
    rows = rows_of(sheet("S")["table"])
    assert subjects == ["N", "S"] and rows["Unit"].tolist() == ["H3", "H4", "H5", "H6"]
    assert rows["Status"].tolist()[1::2] == ["alarm", "too few cases"]


def test_smoothed_figures_have_a_profile_and_no_funnel(sheets):
    rates = np.array([9, 10, 12, 15.0])
    frame = pd.DataFrame({"id": list("ABCD"), "rate": rates, "low": rates - 2, "high": rates + 2})
    roles = {"estimate": "rate", "ci_low": "low", "ci_high": "high", "smoothed": True}
    _, sheet, _ = sheets("rank-intervals", frame, unit="id", better="lower", draws=200, **roles)
    assert "funnel" not in sheet("D")["place"].subtitle
    assert rows_of(sheet("D")["table"])["Own figure"].tolist() == ["15.0 (13.0 to 17.0)"]


def two_indicators(withheld=2):
    deaths, cures = table(withheld).assign(what="Deaths"), table().assign(what="Cures")
    return pd.concat(
        [deaths, cures.query("id != 'H1' and year < 2022").assign(cases=lambda t: t["cases"] + 1)]
    )


SCORECARD = POLICY | {
    "indicator": "what",
    "measures": {"Deaths": None, "Cures": {"better": "higher"}},
}


def test_a_scorecards_sheet_has_every_indicator_and_names_no_other_unit(sheets):
    subjects, sheet, _ = sheets("scorecard", two_indicators(), note="reply", **SCORECARD)
    assert subjects == [f"H{n}" for n in range(7)]
    worst = sheet("H4")
    assert worst["finding"].paragraphs[0] == "Unit H4 has 1 alarm and no alert."
    assert rows_of(worst["table"]).drop(columns=["Own figure", "England"]).to_numpy().tolist() == [
        ["Deaths (%)", "2022", "90", "500", "alarm", "3"],
        ["Cures (%)", "2021", "90", "501", "much better", "2"],
    ]
    assert worst["trends"].data["period"] == ["2020", "2021", "2022", "2020", "2021"]
    assert {"profile", "funnels"} <= worst.keys()
    assert not re.search(r"\bH[0-35-6]\b", worst["text"])
    assert "Note: Coding was late." in sheet("H0")["text"]
    assert "no ring where there is no figure" in sheet("H1")["funnels"].subtitle
    assert "H6 could not be judged" in sheet("H6")["text"]


def test_a_scorecard_gives_a_group_one_sheet_which_holds_no_withheld_count(sheets):
    def made(count):
        given = SCORECARD | {"group": "area", "suppress_below": 6}
        _, sheet, path = sheets("scorecard", two_indicators(count), "group", **given)
        return path.read_bytes(), sheet("S")["text"]

    saved, text = made(1)
    assert (saved, text) == made(5) and "withheld" in text and "It has 4 units" in text


def test_a_scorecards_column_of_names_gets_sheets_of_units_though_no_role_names_it(tmp_path):
    rows = two_indicators().assign(site=lambda t: "The " + t["id"])
    rows.to_csv(path := tmp_path / "table.csv", index=False)
    job = make_job(find_template("scorecard"), SCORECARD | {"data": str(path)})
    assert [each.for_each(job, c).origin["each"] for c in ("site", "area")] == ["name", "group"]
