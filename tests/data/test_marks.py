"""Fractions, worded bounds and flags among the figures."""

from pathlib import Path

import pytest

from reportkit.data.values.cells import read_cell
from reportkit.errors import InputError

CASES = Path(__file__).parents[1] / "cases"
RATES = {"unit": "Clinic", "estimate": "Live birth rate", "trials": "Cycles"}


def test_a_fraction_among_rates_is_events_in_cases(read):
    text = (CASES / "fractions_among_rates.csv").read_text()
    assert read(text, **RATES).units["events"].tolist() == [83, 4, 28, 1, 176]
    with pytest.raises(InputError, match=r"row 3.*'4 / 9' is not out of the row's denominator"):
        read(text.replace("4 / 11", "4 / 9"), **RATES)


@pytest.mark.parametrize("role", ["events", "estimate"])
def test_a_column_of_fractions(read, role):
    text = "u,n,x\nA,11,4/11\nB,20,3 of 20\nC,50,10/50 (20%)\n"
    assert read(text, unit="u", trials="n", **{role: "x"}).units["events"].tolist() == [4, 3, 10]


def test_a_fraction_is_no_denominator(read):
    with pytest.raises(InputError, match="'4/11' is not a number"):
        read("u,x,n\nA,1,4/11\nB,3,20\nC,3,30\n", unit="u", events="x", trials="n")


def test_worded_suppression(read):
    text = (CASES / "worded_suppression.csv").read_text()
    table = read(text, unit="Practice", events="Screened", trials="Eligible")
    assert table.excluded[["unit", "reason"]].to_numpy().tolist() == [
        ["B", "'Eligible' is suppressed"]
    ]


def test_flag_letters(read):
    text = (CASES / "flag_letters.tsv").read_text()
    table = read(text, unit="geo", estimate="value", se="se", smoothed=False)
    assert table.units["estimate"].tolist() == [12.1, 13.4, 9.8, 17.0]
    assert table.excluded["unit"].tolist() == ["DK"]


@pytest.mark.parametrize(
    ("kind", "texts"),
    [
        ("bounded", ["<under 6>", "(<6)", "[<6]", "fewer than 6 cases", "Less than six"]),
        ("suppressed", ["Suppressed (n<10)", "n < 10", "<5 (suppressed)", ": cu", "<suppressed>"]),
        ("missing", [": bu", ":z"]),
        ("number", ["6 bdu", "6 (ep)", "6 [b,u]", "6 n"]),
        ("garbled", ["2019/2020", "2019/20", "12/4"]),
    ],
)
def test_spellings(kind, texts):
    for cell in map(read_cell, texts):
        assert (cell.kind, cell.unit) == (kind, "")
        assert all(figure.value == 6 for figure in (cell.figure, cell.high) if figure)


def test_a_billion_is_no_flag(read):
    with pytest.raises(InputError, match="'2 bn' is not a number"):
        read("u,x,n\nA,3,20\nB,1p,2 bn\nC,3,30\n", unit="u", events="x", exposure="n")


def test_ids_are_never_grouped_in_thousands(read):
    table = read('id,x,n\n"30,001",1,20\n30002.0,3,20\n', unit="id", events="x", trials="n")
    assert table.units["name"].tolist() == ["30001", "30002"]


def test_eurostats_first_column_holds_commas(read):
    text = "freq,unit,geo\\TIME_PERIOD\t2019 \tn\nA,PC,AT\t12.5 \t80\nA,PC,BE\t10.0 bu\t90\n"
    assert read(text, unit="#1", estimate="2019", trials="n").units["events"].tolist() == [10, 9]


def test_an_empty_column_of_rates_is_named_as_empty(read):
    with pytest.raises(InputError, match="'x' is empty"):
        read("u,x,n\nA,,20\nB,,30\n", unit="u", estimate="x", trials="n")
