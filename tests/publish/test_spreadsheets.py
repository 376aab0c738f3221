import csv
from io import BytesIO, StringIO

import openpyxl

from reportkit.blocks import Dataset, Title
from reportkit.publish.imprint import Imprint
from reportkit.publish.spreadsheets import to_csv, to_workbook

COLUMNS = {
    "unit": ["01001", "-5", "NA", "1e5"],
    "name": ["=1+1", "@SUM(A1)", ' -cmd|"x",\ry', "https://example.org/Môn"],
    "estimate": [-0.1 - 0.2, 1e-300, 3, None],
    "flag": [True, False, None, True],
}


def test_csv_keeps_ids_and_numbers_and_disarms_formulas():
    header, *rows = csv.reader(StringIO(to_csv(COLUMNS).decode(), newline=""))
    columns = dict(zip(header, map(list, zip(*rows, strict=True)), strict=True))
    assert columns["unit"] == COLUMNS["unit"]
    assert columns["name"] == [f"'{name}" for name in COLUMNS["name"][:3]] + COLUMNS["name"][3:]
    assert columns["estimate"] == ["-0.30000000000000004", "1e-300", "3", ""]


def test_the_workbook_has_typed_cells_and_notes():
    dataset = Dataset(
        name="ranks", title="Ranks", columns=COLUMNS, meanings={"unit": "Its id"}, notes=["=Care"]
    )
    arguments = dataset, Title(title="Report", notice="Simulated data"), Imprint(source="Registry")
    content = to_workbook(*arguments)
    ranks, notes = openpyxl.load_workbook(BytesIO(content))
    assert [cell.data_type for cell in ranks[2]] == ["s", "s", "n", "b"]
    assert [cell.value for cell in ranks[2]][:2] == ["01001", "=1+1"]
    assert ranks["B5"].hyperlink is None and ranks["C5"].value is None
    listed = set(notes.values)
    assert {("unit", "Its id"), ("Notice", "Simulated data"), ("Source", "Registry")} <= listed
    assert {cell.data_type for row in notes for cell in row} == {"s"}
    assert content == to_workbook(*arguments)
