"""Sheets, made in this process from a main report's Release."""

import json
import re
import subprocess
import sys
from base64 import b64decode, b64encode
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import reportkit
from reportkit import InputError
from reportkit.commands import each
from reportkit.commands.notebooks import find_template
from reportkit.present import sheet as views
from reportkit.publish.edition.document import Contents, compose
from reportkit.publish.pdf.exporter import figure_files
from reportkit.publish.run.plan import make_job
from tests.analysis.test_policy import COUNTS, hospitals
from tests.publish.samples import notebook

CASES = Path(__file__).parents[1] / "cases"
PLAIN = {"unit": "id", "events": "y", "trials": "n", "better": "lower", "draws": 500}
HOSPITALS = pd.DataFrame(
    {
        "id": [f"{code:03}" for code in range(1, 13)],
        "region": ["North"] * 6 + ["South"] * 5 + ["Isle"],
        "n": 1000,
        "y": [3, 40, 55, 60, 70, 80, 90, 100, 110, 120, 130, 150],
    }
)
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
def sheets(batch_of, tmp_path):
    """sheets(template, frame, by, **parameters) gives the subjects, a maker of each one's blocks by
    kind, and the saved Release. A sheet has the main report's ranks as `all`."""

    def batch(template, frame=None, by="unit", **parameters):
        blocks, subjects, blocks_for = batch_of(template, frame, by, draw=True, **parameters)
        ranks = next(b.columns for b in blocks if b.kind == "dataset" and b.name == "ranks")

        def sheet(focus):
            made = blocks_for(focus)
            text = json.dumps([b.model_dump(exclude={"image"}) for b in made], ensure_ascii=False)
            assert not re.search(r"\b(nan|None)\b|<NA>", text)
            found = {"text": text, "all": pd.DataFrame(ranks)}
            found["tables"] = [rows_of(block) for block in made if block.kind == "table"]
            for block in made:
                found.setdefault(getattr(block, "style", getattr(block, "name", block.kind)), block)
            return found | {"answer": found["finding"].paragraphs[0]}

        return subjects, sheet, tmp_path / "summaries.json"

    return batch


def rows_of(block):
    return pd.DataFrame({column.label: column.cells for column in block.columns})


def test_a_sheet_has_its_counts_status_trend_and_note(sheets):
    subjects, sheet, _ = sheets("rank-intervals", table(), note="reply", **POLICY)
    assert subjects == [f"H{n}" for n in range(7)]
    worst = sheet("H4")
    assert worst["answer"].startswith("Unit H4 is much worse than England.")
    assert "worse for 3 periods running" in worst["text"]
    rows = rows_of(worst["table"])
    assert rows["Period"].tolist() == ["2020", "2021", "2022"]
    assert rows.iloc[-1][["Events", "Cases", "Result"]].tolist() == ["90", "500", "much worse"]
    assert not re.search(r"\bH[0-35-6]\b", worst["text"])
    assert "Note: Coding was late." in sheet("H0")["text"]
    small = sheet("H6")
    assert "too few cases to be judged" in small["text"] and "funnels" not in small
    assert set(rows_of(small["table"])["Events"]) == {"not shown"}


def test_the_ring_lies_on_the_units_own_mark(sheets):
    _, sheet, _ = sheets("rank-intervals", table(), **POLICY)
    for unit in ("H0", "H4", "H5"):
        drawing = b64decode(sheet(unit)["funnels"].image).decode()
        marks = np.array(re.findall(r'<use [^>]*x="([\d.]+)" y="([\d.]+)"', drawing), float)
        ring = np.array(re.search(r'<circle cx="([\d.]+)" cy="([\d.]+)" r="5"', drawing).groups())
        assert np.abs(marks - ring.astype(float)).max(axis=1).min() < 0.02


def test_marks_drawn_apart_from_their_backdrop_keep_their_place_and_size(sheets):
    def orange(figure):
        document = compose(Contents.read(notebook()), "publish", interactive=False)
        png = figure_files([figure], document)[f"figures/{figure.name}.png"]
        pixels = np.asarray(Image.open(BytesIO(png)).convert("RGB"), int)
        return np.argwhere(np.abs(pixels - [0xF4, 0x6A, 0x25]).max(axis=2) < 60)

    made = sheets("rank-intervals", table(), **POLICY)[1]("H4")
    for figure in made["funnels"], made["trends"]:
        whole = b64encode(b64decode(figure.image).replace(b"own-marks", b"")).decode()
        assert whole != figure.image
        apart, together = orange(figure), orange(figure.model_copy(update={"image": whole}))
        assert len(apart) == pytest.approx(len(together), rel=0.1)
        for end in np.min, np.max:
            assert np.abs(end(apart, axis=0) - end(together, axis=0)).max() <= 1  # pixel


def test_no_sheet_changes_with_a_withheld_count(sheets):
    def made(count):
        _, sheet, path = sheets("rank-intervals", table(count), suppress_below=6, **POLICY)
        return path.read_bytes(), sheet("H5")["text"]

    saved, text = made(1)
    assert (saved, text) == made(5) and "could not be judged against England" in text


def test_without_ranks_a_group_gets_its_units_statuses(sheets):
    parameters = POLICY | {"group": "area", "show_ranks": False}
    subjects, sheet, _ = sheets("rank-intervals", table(), "group", **parameters)
    rows = rows_of(sheet("S")["table"])
    assert subjects == ["N", "S"] and rows["Unit"].tolist() == ["H3", "H4", "H5", "H6"]
    assert rows["Result"].tolist()[1::2] == ["much worse", "too few cases"]


def test_smoothed_figures_have_no_funnel(sheets):
    rates = np.array([9, 10, 12, 15.0])
    frame = pd.DataFrame({"id": list("ABCD"), "rate": rates, "low": rates - 2, "high": rates + 2})
    roles = {"estimate": "rate", "ci_low": "low", "ci_high": "high", "smoothed": True}
    _, sheet, _ = sheets("rank-intervals", frame, unit="id", better="lower", draws=200, **roles)
    assert "funnels" not in sheet("D")
    assert rows_of(sheet("D")["table"])["Figure"].tolist() == ["15 (13 to 17)"]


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
    assert worst["answer"].startswith("Unit H4 is worse than England on 1 of 2 indicators, and bet")
    results, counts, _ = worst["tables"]
    assert results[["Indicator", "Period", "Result", "Previous result"]].to_numpy().tolist() == [
        ["Deaths (%)", "2022", "much worse", "much worse"],
        ["Cures (%)", "2021", "much better", "much better"],
    ]
    assert counts[["Events", "Cases"]].to_numpy().tolist() == [["90", "500"], ["90", "501"]]
    assert worst["trends"].data["period"] == ["2020", "2021", "2022", "2020", "2021"]
    assert not re.search(r"\bH[0-35-6]\b", worst["text"])
    assert "Note: Coding was late." in sheet("H0")["text"]
    assert "no ring where there is no figure" in sheet("H1")["funnels"].subtitle
    assert sheet("H1")["tables"][0]["Figure"].tolist()[1] == "no figure"
    assert "H6 could not be judged" in sheet("H6")["text"]


def test_a_scorecard_gives_a_group_one_sheet_which_holds_no_withheld_count(sheets):
    def made(count):
        given = SCORECARD | {"group": "area", "suppress_below": 6}
        _, sheet, path = sheets("scorecard", two_indicators(count), "group", **given)
        return path.read_bytes(), sheet("S")["text"]

    saved, text = made(1)
    assert (saved, text) == made(5) and "withheld" in text and "its 4 units" in text


def test_a_scorecards_column_of_names_gets_sheets_of_units_though_no_role_names_it(tmp_path):
    rows = two_indicators().assign(site=lambda t: "The " + t["id"])
    rows.to_csv(path := tmp_path / "table.csv", index=False)
    job = make_job(find_template("scorecard"), SCORECARD | {"data": str(path)})
    assert [each.for_each(job, c).origin["each"] for c in ("site", "area")] == ["name", "group"]


def test_alert_and_alarm_are_for_an_author_who_set_those_limits(sheets):
    plain = sheets("rank-intervals", table(), **POLICY)[1]("H4")
    assert not re.search("alarm|alert", plain["answer"] + str(plain["tables"][0].to_dict()))
    chosen = sheets("rank-intervals", table(), alarm=0.99, **POLICY)[1]("H4")
    assert chosen["answer"].startswith(
        "Unit H4 is an alarm: it is worse than England, beyond the 99%"
    )
    assert chosen["tables"][0]["Result"].iloc[-1] == "alarm"


@pytest.mark.parametrize("template", ["expected-rank", "rank-intervals"])
def test_a_sheet_has_the_main_reports_numbers(sheets, template):
    given = PLAIN | {"group": "region", "suppress_below": 6, "simulated": True}
    _, sheet, _ = sheets(template, HOSPITALS, **given)
    shown = sheet("005")
    row = shown["all"].set_index("unit").loc["005"]
    assert f"It is placed {row['rank']}th of 12, but could" in shown["answer"]
    place = f"{row['rank']} of 12 ({row['rank_low']} to {row['rank_high']})"
    assert shown["tables"][0]["Place (could be)"].tolist() == [place]
    assert shown["title"].notice == "Simulated data"
    withheld = sheet("001")
    assert "withheld" in withheld["answer"] and withheld["ranks"].columns["events"] == [None]

    south = sheets(template, HOSPITALS, "group", **given)[1]("South")
    wanted = south["all"].query("group == 'South'").reset_index(drop=True)
    pd.testing.assert_frame_equal(pd.DataFrame(south["ranks"].columns), wanted, check_dtype=False)


def test_where_the_data_support_no_ranking_no_place_is_printed(sheets):
    frame = HOSPITALS.assign(y=[*range(55, 66), 160])
    _, sheet, _ = sheets("rank-intervals", frame, **PLAIN)
    for unit, verdict in {"001": "is not clearly different", "012": "is much worse"}.items():
        shown = sheet(unit)
        assert verdict in shown["answer"] and "cannot put the units in order" in shown["answer"]
        assert "placed" not in shown["answer"] and "Place (could be)" not in shown["tables"][0]


def test_several_periods(sheets):
    later = HOSPITALS.assign(year=2021, y=np.where(HOSPITALS["id"] == "011", 40, HOSPITALS["y"]))
    frame = pd.concat([HOSPITALS.assign(year=2020), later.iloc[1:-1]])
    given = PLAIN | {"period": "year", "group": "region"}
    _, sheet, _ = sheets("rank-change", frame, **given)
    improved = sheet("011")
    assert improved["answer"].startswith("Unit 011 clearly improved from 2020 to 2021.")
    assert improved["ranks"].columns["period"] == ["2020", "2021"] and "trends" in improved
    assert "too few periods" in sheet("001")["answer"] and "1st of 12" in sheet("001")["answer"]
    assert (
        "1 clearly improved" in sheets("rank-change", frame, "group", **given)[1]("South")["answer"]
    )


def test_an_index_says_what_pulls_a_unit_down(sheets):
    _, sheet, _ = sheets("quartile-certainty", draws=300)
    ranks = sheet("D001")["all"]
    worst = sheet(ranks["unit"].iloc[-1])
    parts, measures = worst["tables"][0], pd.DataFrame(worst["measures"].columns)
    assert measures["contribution"].sum() == pytest.approx(ranks["estimate"].iloc[-1])
    drag = parts["Part of its score"][0]
    assert float(drag.replace("−", "-")) == pytest.approx(measures["contribution"].min(), abs=0.006)
    assert f"pulls it down most, with {drag} of its score" in worst["answer"] and "place" in worst
    imputed = ranks[(ranks["measures_imputed"] > 0) & ranks["own_data"]].iloc[0]
    assert "The model filled in" in sheet(imputed["unit"])["answer"]
    assert "map" in sheets("quartile-certainty", None, "group", draws=300)[1](imputed["group"])


def test_a_caution_that_names_units_reaches_each_of_them_alone(sheets):
    printed = (HOSPITALS["y"] / 10).mask(HOSPITALS["id"].isin(["004", "009"]), 55.5)
    frame = HOSPITALS.assign(rate=printed, name="Ward " + HOSPITALS["id"])
    _, sheet, _ = sheets("rank-intervals", frame, name="name", **PLAIN)
    assert "misprint" in sheet("004")["text"] and "009" not in sheet("004")["text"].replace(
        ".009", ""
    )
    assert "misprint" not in sheet("005")["text"]


def test_a_sheet_counts_the_units_left_out_and_does_not_name_them(sheets):
    rows = pd.read_csv(CASES / "privacy" / "sheet_names_others.csv")
    _, sheet, _ = sheets("rank-intervals", rows, unit="area", score="stay", better="lower")
    text = sheet("Alder")["text"]
    assert "1 is not" in text and not re.search("Birch|Cedar|Damson", text)


def test_a_units_release_holds_nothing_about_another(sheets):
    *_, path = sheets("scorecard", two_indicators(), note="reply", **SCORECARD)
    own = json.dumps(views.read_sheet(str(path), "unit", "H4").saved())
    assert "H4" in own and not re.search(r"\bH[0-35-6]\b|Coding", own)


def test_a_sheet_that_disagrees_with_the_data_files_is_not_made(sheets):
    _, sheet, path = sheets("rank-intervals", HOSPITALS, **PLAIN)
    saved = json.loads(path.read_text())
    saved["files"][0]["columns"]["rank_high"][4] += 1
    path.write_text(json.dumps(saved))
    with pytest.raises(ArithmeticError, match="rank_high"):
        sheet("005")


def test_bad_input_is_explained(sheets, tmp_path):
    *_, path = sheets("expected-rank", HOSPITALS, **PLAIN)
    (old := tmp_path / "old.json").write_text('{"ranks": {}}')
    for (file, by, focus), message in {
        (None, "unit", None): "--each",
        (path, "name", "001"): "by cannot be",
        (path, "unit", "0011"): "Did you mean",
        (path, "group", "North"): "No group",
        (tmp_path / "gone.json", "unit", "001"): "Cannot read",
        (old, "unit", "001"): "Make the main report again",
    }.items():
        with pytest.raises(InputError, match=message):
            views.read_sheet(file and str(file), by, focus)


def test_it_does_not_load_scipy():
    code = "import sys, reportkit.present.sheet; print('scipy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_words_for_the_main_report_are_in_no_file_of_a_sheet(tmp_path):
    case = CASES / "privacy" / "main_text_in_sheets.yaml"
    reportkit.run(case, out=tmp_path, each="unit", formats="html", draws=200, quiet=True)
    said = b"under investigation"
    assert said in (tmp_path / "report.html").read_bytes()
    files = [path for path in (tmp_path / "reports").rglob("*") if path.is_file()]
    assert len(files) > 10 and not [path for path in files if said in path.read_bytes()]
