"""Single cells, and columns of numbers."""

import math

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reportkit.data.files.grid import grid_of_frame
from reportkit.data.layout.find_table import find_table
from reportkit.data.values.cells import read_cell
from reportkit.data.values.numbers import read_numbers
from reportkit.errors import InputError

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=50)


def column(texts, whole=False):
    sheet = find_table(grid_of_frame("t", pd.DataFrame({"x": texts, "unit": "a"})))
    return read_numbers(sheet, 0, whole)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("12", 12),
        ("12,5", 12.5),
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1\u202f234\u00a0567", 1234567),
        ("1'234", 1234),
        ("12,34,567", 1234567),
        ("32.4 %", 32.4),
        ("−3.5", -3.5),
        ("(3.5)", -3.5),
        ("3.5-", -3.5),
        ("1.5E-3", 0.0015),
        ("１２", 12),
        ("£12.50", 12.5),
        ("12.5*", 12.5),
        ("12²", 12),
        ("12 [note 3]", 12),
        ("12.5 p", 12.5),
        ("12.5 (Unreliable)", 12.5),
        ("409 (32.4%)", 409),
    ],
)
def test_spellings_of_a_number(text, value):
    assert column([text]).value.iloc[0] == value


@pytest.mark.parametrize(
    "text",
    [
        "5.5 [3.4-8.1]",
        "5.5 (3.4, 8.1)",
        "5,5 [3,4–8,1]",
        "5.5% (95% CI 3.4% to 8.1%)",
        "5.5(3.4;8.1)",
    ],
)
def test_an_interval_in_one_cell(text):
    numbers = column([text])
    assert (numbers.value.iloc[0], numbers.low.iloc[0], numbers.high.iloc[0]) == (5.5, 3.4, 8.1)


def test_an_interval_below_zero():
    cell = read_cell("-1.5 [-2.5--0.5]")
    assert (cell.figure.value, cell.low.value, cell.high.value) == (-1.5, -2.5, -0.5)


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        *((text, "suppressed") for text in ("*", "**", "Suppressed", "[c]", "Too few to report")),
        *((text, "missing") for text in ("..", "—", "n/a", "Not Available", "#DIV/0!", "†", ":")),
        *((text, "bounded") for text in ("<5", "≤ 10", "3 or fewer", "1-4", "90+")),
        ("see text", "word"),
    ],
)
def test_marks_are_never_numbers(text, kind):
    numbers = column([text, "7"])
    assert numbers.kind.iloc[0] == kind
    assert math.isnan(numbers.value.iloc[0])


@pytest.mark.parametrize("text", ["1O3", "12,34,5", "about 12", "5k", "1.2.3", "1e999", "3 (0.4)"])
def test_a_damaged_number_is_refused(text):
    with pytest.raises(InputError, match="t, row 2, column 'x'"):
        column(["7", text])


@pytest.mark.parametrize(
    ("texts", "whole", "first"),
    [
        (["1,234", "2,5"], False, 1.234),
        (["1,234", "2.5"], False, 1234),
        (["1,234", "1,234,567"], False, 1234),
        (["1.234", "0,75"], False, 1234),
        (["1.234", "987"], True, 1234),
        (["1,234", "2,345"], True, 1234),
        ([1.234, 987.0], False, 1.234),
    ],
)
def test_the_column_settles_a_separator(texts, whole, first):
    assert column(texts, whole).value.iloc[0] == first


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["1,234", "2,345"], "Set decimal"),
        (["1.5", "2.5", "3,5"], "'3,5' does not fit"),
        (["32.4%", "0.31"], "'0.31' is among percentages"),
    ],
)
def test_a_column_with_two_readings_is_refused(texts, message):
    with pytest.raises(InputError, match=message):
        column(texts)


@seeded
@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=6),
    st.sampled_from([",.", ".,", " ,", "'.", "\u00a0."]),
)
def test_numbers_survive_any_locale(hundredths, marks):
    values = [number / 100 for number in hundredths]
    texts = [f"{value:,.2f}".translate(str.maketrans(",.", marks)) for value in values]
    assert column(texts).value.tolist() == values


@seeded
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=6))
def test_typed_numbers_come_back_exactly(values):
    assert column(values).value.tolist() == values


@settings(seeded, max_examples=800)
@given(st.text("0123456789.,-+e%()[]<> *'–٣²to", max_size=14) | st.text(max_size=20))
def test_fuzzed_cells_give_finite_figures_or_none(text):
    cell = read_cell(text)
    assert (cell.figure is not None) == (cell.kind == "number")
    assert all(math.isfinite(f.value) for f in (cell.figure, cell.low, cell.high) if f)
