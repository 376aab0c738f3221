import csv
from io import BytesIO, StringIO

import openpyxl
import pytest
from bs4 import BeautifulSoup

from reportkit.blocks import Dataset, Title
from reportkit.publish.edition.data_files import data_files, to_csv, to_workbook
from reportkit.publish.edition.document import Contents, compose
from reportkit.publish.edition.imprint import Imprint
from tests.publish.samples import figure, html, notebook, shows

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
    title = Title(title="Report", notice="Simulated data")
    arguments = {"ranks.csv": dataset}, title, Imprint(source="Registry")
    content = to_workbook(*arguments)
    ranks, notes = openpyxl.load_workbook(BytesIO(content))
    assert [cell.data_type for cell in ranks[2]] == ["s", "s", "n", "b"]
    assert [cell.value for cell in ranks[2]][:2] == ["01001", "=1+1"]
    assert ranks["B5"].hyperlink is None and ranks["C5"].value is None
    listed = set(notes.values)
    assert {("unit", "Its id"), ("Notice", "Simulated data"), ("Source", "Registry")} <= listed
    assert {cell.data_type for row in notes for cell in row} == {"s"}
    assert content == to_workbook(*arguments)


@pytest.mark.parametrize(
    ("names", "workbook"),
    [
        (["sentences", "ranks", "notes", "history", "a" * 40, "a" * 41], "ranks.xlsx"),
        (["outliers"], "outliers.xlsx"),
        ([], "figures.xlsx"),
    ],
)
def test_every_data_file_is_a_sheet_of_the_workbook_which_the_page_offers_first(names, workbook):
    tables = [Dataset(name=n, title=n, columns={n: ["Ynys Môn: −0.5", "01001"]}) for n in names]
    executed = notebook(shows(*tables, figure()))
    contents = Contents.read(executed)
    files = data_files(contents, [compose(contents, "publish", interactive=True)])
    book = openpyxl.load_workbook(BytesIO(files.pop(workbook)))
    listed = {file: item[7:] for item, file in book["Notes"].values if item.startswith("Sheet: ")}
    assert len(files) == len(names) + 1 and "History" not in book.sheetnames
    for name, content in files.items():
        cells = [list(map(str, row)) for row in book[listed[name]].values]
        assert cells == list(csv.reader(StringIO(content.decode())))
    assert BeautifulSoup(html(executed), "lxml").select_one(".downloads a")["download"] == workbook
