"""No row is lost to a guess about the layout, and no message gives away a person."""

from pathlib import Path

import pytest

from reportkit.errors import InputError, did_you_mean

CASES = Path(__file__).parents[1] / "cases"
TABLE = "clinic,deaths,cases\nAsh,4,100\nElm,7,200\nOak,9,300\n"
ROLES = {"unit": "clinic", "events": "deaths", "trials": "cases"}
PEOPLE = "id,ward,died,age\n" + "".join(
    f"NHS{900 + i},{'AB'[i % 2]},{int(i % 3 == 0)},{40 + i}\n" for i in range(40)
)


def accounted_for(table):
    return table.units["trials"].sum() + table.excluded["people"].sum()


def test_person_rows_with_gaps(read):
    text = (CASES / "person_rows_with_gaps.csv").read_text()
    table = read(text, unit="ward", outcome="died")
    assert (table.units["trials"].sum(), accounted_for(table)) == (401, 402)
    assert not table.cautions


@pytest.mark.parametrize("place", [1, 2, 20, 41])
@pytest.mark.parametrize("rows", [[",A,,", "X,B,no,old"], ["", "X,B,no,old"], ["", ",A,,"]])
def test_a_sparse_person_is_counted_anywhere(read, rows, place):
    lines = PEOPLE.splitlines()
    lines[place:place] = rows
    table = read("\n".join(lines), unit="ward", outcome="died")
    assert accounted_for(table) == 40 + sum(map(bool, rows))


@pytest.mark.parametrize("start", ["\nTable 2\nregion,beds,staff", "clinic,2019,2020"])
def test_a_second_table_on_evidence(read, start):
    table = read(f"{TABLE}{start}\nNorth,30,500\nSouth,40,600\n", **ROLES)
    assert len(table.units) == 3
    assert "second table" in table.cautions[0]


def test_a_second_table_that_is_only_suggested(read):
    with pytest.raises(InputError, match="rows 6 to 7 may be a second table"):
        read(f"{TABLE}Fir,,\nYew,shut,moved\nBay,3,90\n", **ROLES)


def test_a_last_unit_with_no_figures_is_not_a_note(read):
    table = read("id,clinic,deaths,cases\nH1,Ash,4,100\nH2,Elm,7,200\n\nH3,Oak,,\n", **ROLES)
    assert table.excluded["unit"].tolist() == ["Oak"]


def test_a_damaged_first_row_is_not_a_heading(read):
    with pytest.raises(InputError, match=r"row 2.*is not a number"):
        read(TABLE.replace("4,100", "4x,1OO"), **ROLES)


def test_short_rows(read):
    text = (CASES / "short_rows.csv").read_text()
    roles = {"estimate": "Score", "ci_low": "Low", "ci_high": "High", "smoothed": False}
    table = read(text, unit="School", **roles)
    assert (len(table.units), table.excluded["unit"].tolist()) == (5, ["Cedar"])
    assert len(read(text.replace(",30\n", "\n"), unit="School", **roles).units) == 5
    with pytest.raises(InputError, match="row 6, has 6 cells"):
        read(text.replace("0.3,", ""), unit="School", **roles)


def test_whole_lines_quoted(read):
    text = (CASES / "whole_lines_quoted.csv").read_text()
    table = read(text, unit="Codice", events="Decessi", trials="Dimessi")
    assert table.units["trials"].tolist() == [10487, 4638, 2051, 930]
    some = read(TABLE.replace("Elm,7,200", '"""Elm, East"",7,200"'), **ROLES)
    assert some.units["name"].tolist() == ["Ash", "Elm, East", "Oak"]


def test_a_very_long_cell(read):
    outline = '"' + "1.5 2.5," * 30_000 + '"'
    text = "clinic,outline,deaths,cases\n" + f"Ash,{outline},4,100\nElm,{outline},7,200\n"
    assert read(text, **ROLES).units["events"].tolist() == [4, 7]


@pytest.mark.parametrize("name", ["Köln", "Doña Ana", "Liège", "Tromsø", "Málaga"])
def test_a_few_accents_in_a_small_windows_file(read, name):
    assert (
        name
        in read(f"u,d,n\n{name},3,90\nB,4,80\n".encode("cp1252"), unit="u", events="d", trials="n")
        .units["name"]
        .tolist()
    )


def test_rows_that_a_note_says_are_absent(read):
    note = "Note: clinics with fewer than 30 cases are not shown."
    assert note in read(f"{TABLE}\n{note}\n", **ROLES).cautions[0]
    assert not read(f"{TABLE}\nRates with fewer than 30 cases are not shown.\n", **ROLES).cautions


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        (PEOPLE.replace("NHS905,B,0", "NHS905,B,0,0"), {}),
        (PEOPLE.replace("NHS905,B,0,45", "NHS905,B,0,NHS905"), {"adjust": "age"}),
        (PEOPLE, {"outcome": "id"}),
        (PEOPLE, {"outcome": "id=NHS90"}),
        (PEOPLE, {"where": "id>3"}),
    ],
)
def test_a_message_quotes_no_person(read, text, settings):
    with pytest.raises(InputError) as refusal:
        read(text, **{"unit": "ward", "outcome": "died"} | settings)
    assert "NHS90" not in str(refusal.value).replace("'NHS90'", "")


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("deahts", "Deaths"), ("popultion", "Population"), ("births", None), ("rate", None),
     ("cases", None), ("id", None), ("expected", "Expected deaths"), ("Year 2018", "Year 2019")],
)  # fmt: skip
def test_only_near_misses_are_offered(typed, offered):
    known = ["Deaths", "Population", "State", "Causes of death", "Expected deaths", "Year 2019"]
    assert did_you_mean(typed, known) == (f" Did you mean '{offered}'?" if offered else "")


def test_a_very_wide_table_gives_what_a_narrow_one_does(read):
    rows = [line.split(",") for line in TABLE.splitlines()]
    spare = [[f"x{i}" for i in range(1200)], *[["1"] * 1200] * 3]
    text = "\n".join(
        ",".join([row[0], *more, *row[1:]]) for row, more in zip(rows, spare, strict=True)
    )
    assert read(text, where="x900=1", **ROLES).units.equals(read(TABLE, **ROLES).units)


@pytest.mark.parametrize("heading", ["95% CI", "95 % ci", "95% UI", "95% interval"])
def test_an_interval_heading_is_no_flagged_number(read, heading):
    text = f"Area,Rate,{heading}\nAsh,5.5,3.4-8.1\nElm,6.5,4.4-9.1\nOak,7.5,5.4-10.1\n"
    table = read(
        text, unit="Area", estimate="Rate", ci_low=heading, ci_high=heading, smoothed=False
    )
    assert list(table.units["estimate"]) == [5.5, 6.5, 7.5]
