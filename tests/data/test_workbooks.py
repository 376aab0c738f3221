"""A workbook is read as its reader sees it. LibreOffice saved the three `dressed` files."""

import zipfile
from pathlib import Path

import openpyxl
import pytest
import xlsxwriter

from reportkit.data.files.look import number_format
from reportkit.errors import InputError
from reportkit.parameters import Parameters
from tests.data.one_measure import read_flat

CASES = Path(__file__).parents[1] / "cases"
COUNTS = {"unit": "Ward", "events": "Deaths", "trials": "Patients"}
RATES = {"unit": "Ward", "estimate": "Rate", "trials": "Patients"}
ROWS = [["Ward", "Deaths", "Patients"], ["Ash", 12, 400], ["Beech", 3, 200], ["Elm", 21, 500]]


def read(path, **settings):
    return read_flat(Parameters(data=path, **settings))


@pytest.fixture(params=["xlsx", "xls", "ods"])
def dressed(request):
    return CASES / f"dressed.{request.param}"


@pytest.fixture
def written(tmp_path):
    """Write ROWS, let `change(book, sheet)` dress them, and give the file."""

    def write(change):
        with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
            sheet = book.add_worksheet()
            for at, row in enumerate(ROWS):
                sheet.write_row(at, 0, row)
            change(book, sheet)
        return tmp_path / "t.xlsx"

    return write


@pytest.mark.parametrize("per", [{}, {"per": 100}, {"per": 1}])
def test_a_percent_format(per):
    table = read(CASES / "percent_format.xlsx", **RATES, **per)
    assert (table.units["events"].tolist(), table.file_scale) == ([100, 100, 105, 200], 100)


def test_a_percent_keeps_the_digits_that_it_does_not_show(dressed):
    assert read(dressed, **RATES).units["events"].tolist() == [12, 3, 9, 15, 37]


def test_an_error_left_as_a_proportion_beside_percentages(tmp_path):
    book = openpyxl.load_workbook(CASES / "percent_format.xlsx")
    for row, value in enumerate(["SE", 0.02, 0.03, 0.02, 0.02], 1):
        book.active.cell(row, 4, value)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="Give both the same format"):
        read(tmp_path / "t.xlsx", unit="Ward", estimate="Rate", se="SE", smoothed=False)


@pytest.mark.parametrize("name", ["count_masked_by_format.xlsx", "dressed.xls", "dressed.ods"])
def test_a_count_masked_by_its_format_is_a_range(name):
    units = read(CASES / name, **COUNTS).units
    assert units.loc[1, ["unit", "events", "events_max"]].tolist() == ["Beech", 0, 4]


@pytest.mark.parametrize(
    "rule",
    [
        {"type": "cell", "criteria": "<", "value": 5},
        {"type": "cell", "criteria": "between", "minimum": 1, "maximum": 4},
        {"type": "formula", "criteria": "=AND(B2>0,$B2<5)"},
        {"type": "formula", "criteria": "=C2<300"},
    ],
)
def test_a_count_masked_by_a_rule(written, rule):
    def mask(book, sheet):
        sheet.conditional_format(
            "B2:B9", rule | {"format": book.add_format({"num_format": '"<5"'})}
        )

    if "C2" in rule["criteria"]:
        with pytest.raises(InputError, match="column 'Deaths' may be masked"):
            read(written(mask), **COUNTS)
    else:
        assert read(written(mask), **COUNTS).units["events_max"].tolist() == [12, 4, 21]


def test_hidden_rows_are_listed_and_not_read(dressed):
    table = read(dressed, **COUNTS | {"unit": "Code", "name": "Ward", "group": "Region"})
    assert table.units["unit"].tolist() == ["002", "003", "004", "006", "007"]
    assert table.units["group"].tolist() == ["North"] * 3 + ["South"] * 2
    assert table.excluded.to_numpy().tolist() == [[5, "", "", "", "it is hidden in the workbook"]]
    assert "hides or filters out 1 row of its table (5)" in table.cautions[0]


def test_hidden_columns_and_sheets_are_read_only_by_name(dressed):
    reading = " ".join(read(dressed, **COUNTS).reading)
    assert "Hidden columns were not read: 'True deaths'" in reading
    assert "Hidden sheets were not read: 'Workings'" in reading
    named = read(dressed, **COUNTS | {"events": "True deaths"})
    assert "hides a column that was read: 'True deaths'" in named.cautions[1]
    assert "'Workings' is hidden" in read(dressed, sheet="Workings", **COUNTS).cautions[0]


def test_a_merged_count_is_not_given_to_two_units(dressed):
    with pytest.raises(InputError, match="'12' is merged over rows 2 to 3"):
        read(dressed, **COUNTS | {"events": "Shared"})


@pytest.mark.parametrize("result", [0, ""])
def test_a_formula_with_no_saved_value(written, result):
    path = written(lambda _, sheet: sheet.write_formula("B3", "=1+2", None, result))
    with pytest.raises(InputError, match="row 3, column 'Deaths' holds a formula with no saved"):
        read(path, **COUNTS)
    assert len(read(path, exclude="Beech", **COUNTS).units) == 2


def test_thousands_are_not_multiplied_twice(written):
    def in_thousands(book, sheet):
        sheet.write("C1", "Population (thousands)")
        sheet.write_column(
            "C2", [400_500, 200_000, 9_000], book.add_format({"num_format": "#,##0,"})
        )

    table = read(written(in_thousands), unit="Ward", events="Deaths", exposure="#3")
    assert table.units["exposure"].tolist() == [400_500, 200_000, 9_000]


def test_a_far_cell_is_refused_before_the_sheet_is_loaded(written, tmp_path):
    with pytest.raises(InputError, match="30,000,000 cells in a sheet"):
        read(written(lambda _, sheet: sheet.write(900_000, 100, "x")), **COUNTS)
    with zipfile.ZipFile(CASES / "dressed.ods") as old:
        parts = {name: old.read(name) for name in old.namelist()}
    repeated = b'<table:table-row table:number-rows-repeated="9000000" '
    parts["content.xml"] = parts["content.xml"].replace(b"<table:table-row ", repeated, 1)
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as new:
        for name, content in parts.items():
            new.writestr(name, content)
    with pytest.raises(InputError, match="30,000,000 cells in a sheet"):
        read(tmp_path / "t.ods", **COUNTS)


@pytest.mark.parametrize(
    ("code", "value", "shown"),
    [
        ("0%", 0.07, "7%"),
        ("0.0%", 0.01234, "1.2340%"),
        ("0.0%;[Red]-0.0%", -0.5, "-50%"),
        ('0.0"%"', 25.5, "25.5%"),
        (r"[<10]\<\1\0;#,##0", 7, "<10"),
        ("[<10]<10;General", 7, "<10"),
        ("[<10]<10;General", 10, None),
        ('[=0]0;[<5]"*";0', 0, None),
        ('[=0]0;[<5]"*";0', 4, "*"),
        ('[<5]"-";0', 0, "-"),
        ('[>=5]0;"-"', 0, "-"),
        ('[>=5]0;"<5"', 2, "<5"),
        ('[<0.01]"<1%";0%', 0.004, "<1%"),
        ('_(* #,##0_);_(* (#,##0);_(* "-"??_);_(@_)', 0, "0"),
        ('_(* #,##0_);_(* (#,##0);_(* "-"??_);_(@_)', 3, None),
        ("0;-0;;@", 0, "0"),
        (";;;", 3, ""),
        ("00000", 1001, "01001"),
    ],
)
def test_number_formats(code, value, shown):
    assert number_format(code)(value) == shown


@pytest.mark.parametrize("code", ["General", "#,##0.00", "@", "mmm-yy", "[h]:mm", "0.00E+00"])
def test_formats_that_change_no_meaning(code):
    assert number_format(code) is None


def test_a_sparkline_is_not_a_formula(written):
    path = written(lambda _, sheet: sheet.add_sparkline("E1", {"range": "Sheet1!B2:B4"}))
    assert read(path, **COUNTS).units["trials"].tolist() == [400, 200, 500]
