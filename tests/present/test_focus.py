import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from reportkit import InputError

COUNTS = {"unit": "id", "events": "y", "trials": "n", "better": "lower", "draws": 500}
HOSPITALS = pd.DataFrame(
    {
        "id": [f"{code:03}" for code in range(1, 13)],
        "region": ["North"] * 6 + ["South"] * 5 + ["Isle"],
        "n": 1000,
        "y": [3, 40, 55, 60, 70, 80, 90, 100, 110, 120, 130, 150],
    }
)


@pytest.fixture
def saved(blocks_of, tmp_path):
    """Make a main report, and save its summaries as `--each` does."""

    def save(template, frame=None, **parameters):
        blocks = blocks_of(template, frame, draw=False, **parameters)
        ranks = next(b for b in blocks if b.kind == "dataset" and b.name == "ranks").columns
        shared = next(block for block in blocks if block.kind == "summaries").values
        path = tmp_path / "summaries.json"
        path.write_text(json.dumps({"ranks": ranks} | shared))
        return str(path), pd.DataFrame(ranks)

    return save


@pytest.fixture
def letter(blocks_of):
    def write(summaries, by, focus):
        blocks = blocks_of("focus", draw=False, summaries=summaries, by=by, focus=focus)
        text = json.dumps([block.model_dump() for block in blocks], ensure_ascii=False)
        assert not re.search(r"\b(nan|None|FAILED)\b(?! of)|<NA>", text)
        by_kind = {getattr(b, "style", None) or getattr(b, "name", b.kind): b for b in blocks}
        return by_kind | {"text": " ".join(by_kind["finding"].paragraphs)}

    return write


@pytest.mark.parametrize("template", ["expected-rank", "rank-intervals"])
def test_a_letter_has_the_main_reports_numbers(saved, letter, template):
    path, ranks = saved(
        template, HOSPITALS, group="region", suppress_below=6, simulated=True, **COUNTS
    )
    row, shown = ranks.set_index("unit").loc["005"], letter(path, "unit", "005")
    assert shown["text"].startswith(f"Unit 005 is placed {row['rank']}th of 12 units, but could")
    assert shown["key_figures"].figures[0][0] == f"{row['rank_low']} to {row['rank_high']}"
    assert shown["title"].notice == "Simulated data"
    south = pd.DataFrame(letter(path, "group", "South")["ranks"].columns)
    wanted = ranks[ranks["group"] == "South"].reset_index(drop=True)
    pd.testing.assert_frame_equal(south, wanted, check_dtype=False)
    assert "Isle has one unit." in letter(path, "group", "Isle")["text"]
    withheld = letter(path, "unit", "001")
    assert "withheld" in withheld["text"] and withheld["ranks"].columns["events"] == [None]


def test_where_there_is_no_ranking_only_a_standout_is_placed(saved, letter):
    path, _ = saved(
        "rank-intervals", HOSPITALS.assign(y=[*range(55, 66), 160]), group="region", **COUNTS
    )
    assert letter(path, "unit", "001")["text"].startswith("These data cannot rank unit 001")
    assert letter(path, "group", "Isle")["text"].startswith("Isle has one unit. Unit 012 is placed")
    assert letter(path, "group", "North")["text"].startswith("These data support no ranking")
    assert (
        "is placed 12th of 12 units, and that place is clear. Unit 012 is far worse than the"
        in letter(path, "unit", "012")["text"]
    )


def test_several_periods(saved, letter):
    later = HOSPITALS.assign(year=2021, y=np.where(HOSPITALS["id"] == "011", 40, HOSPITALS["y"]))
    frame = pd.concat([HOSPITALS.assign(year=2020), later.iloc[1:-1]])
    path, _ = saved("rank-change", frame, period="year", group="region", **COUNTS)
    improved = letter(path, "unit", "011")
    assert "of 10 units in 2021" in improved["text"] and "improved is over 99%" in improved["text"]
    assert improved["ranks"].columns["period"] == ["2020", "2021"] and "over-time" in improved
    left = letter(path, "unit", "001")["text"]
    assert "of 12 units in 2020" in left and "no change is given" in left
    assert "1 clearly improved" in letter(path, "group", "South")["text"]


def test_a_composite(saved, letter):
    path, ranks = saved("quartile-certainty", draws=300)
    imputed = ranks[(ranks["measures_imputed"] > 0) & ranks["own_data"]].iloc[0]
    of_group = letter(path, "group", imputed["group"])
    names = of_group["table"].columns[0].cells
    assert "map" in of_group and any(name.startswith(f"{imputed['name']} †") for name in names)
    assert "The model filled in" in letter(path, "unit", imputed["unit"])["text"]
    standings = letter(path, "unit", ranks["unit"][0])["table"]
    assert {"Overall", "Within its group", "Mortality"} <= set(standings.columns[0].cells)


def test_bad_input_is_explained(saved, letter, tmp_path):
    path, _ = saved("expected-rank", HOSPITALS, **COUNTS)
    for arguments, message in {
        (None, "unit", None): "--each",
        (path, "name", "001"): "by cannot be",
        (path, "unit", "0011"): "Did you mean",
        (path, "group", "North"): "does not hold",
        (str(tmp_path / "gone.json"), "unit", "001"): "Cannot read",
    }.items():
        with pytest.raises(InputError, match=message):
            letter(*arguments)


def test_a_letter_says_what_the_main_report_does_of_whether_units_differ(saved, letter):
    # Each unit is as good on one measure as it is bad on the other.
    frame = pd.DataFrame({"id": list("abcdefghij"), "y": range(100, 400, 30), "n": 1000})
    lower = {"events": "y", "trials": "n", "better": "lower"}
    measures = {"one": lower, "other": lower | {"better": "higher"}}
    given = {"unit": "id", "measures": measures, "draws": 200}
    text = letter(saved("quartile-certainty", frame, **given)[0], "unit", "c")["text"]
    assert "There are real differences between units, but they are small" in text
    assert "no larger than chance" not in text

    alike = saved("expected-rank", HOSPITALS.assign(y=range(55, 67)), **COUNTS)[0]
    assert "no larger than chance could make" in letter(alike, "unit", "003")["text"]


def test_a_letter_rounds_no_chance_up_to_high_certainty_and_explains_an_odd_rank(saved, letter):
    path, ranks = saved("rank-intervals", HOSPITALS, group="region", **COUNTS)
    summaries, at = json.loads(Path(path).read_text()), ranks["unit"].tolist().index("005")
    for column, value in {"p_quartile": 0.797, "rank_low": 7, "rank_high": 9}.items():
        summaries["ranks"][column][at] = value
    Path(path).write_text(json.dumps(summaries))
    shown = letter(path, "unit", "005")
    assert "quarter is 79%" in shown["text"] and "that very place is unlikely" in shown["text"]
    for table in (shown["table"], letter(path, "group", "North")["table"]):
        assert "5 ¶" in table.columns[1].cells and "outside its interval" in table.notes[-1]


def test_summaries_from_an_older_release_are_refused_in_words(saved, letter):
    path = Path(saved("expected-rank", HOSPITALS, **COUNTS)[0])
    path.write_text(json.dumps({"ranks": json.loads(path.read_text())["ranks"]}))
    with pytest.raises(InputError, match="Make the main report again"):
        letter(str(path), "unit", "001")


def test_it_does_not_load_scipy():
    code = (
        "import sys; from reportkit.present import figures, focus; figures.focus.charts; "
        "[getattr(focus, name) for name in focus.__all__]; print('scipy' in sys.modules)"
    )
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
        == "False\n"
    )
