import csv
import re
from io import BytesIO, StringIO
from zipfile import ZipFile

import openpyxl
import pytest
from bs4 import BeautifulSoup

from reportkit.blocks import Dataset, Title
from reportkit.publish.edition import workbook
from reportkit.publish.edition.data_files import data_files, to_csv
from reportkit.publish.edition.document import Contents, compose
from reportkit.publish.edition.imprint import Imprint
from reportkit.publish.edition.workbook import to_workbook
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


def test_whole_columns_give_the_xml_that_xlsxwriter_gives_cell_by_cell(monkeypatch):
    odd = ["<r><t>x</t></r>", " a\x01&_x0041_", "é" + "😀" * 20_000, ""]
    columns = COLUMNS | {"odd": odd} | {f"n{n}": [n, 1e22, -0.0, None] for n in range(30)}
    arguments = {"ranks.csv": Dataset(name="ranks", title="T", columns=columns)}, Title(title="T")

    def parts():
        book = ZipFile(BytesIO(to_workbook(*arguments, Imprint())))
        return {n: re.sub(rb' spans="\S+"(?=>)', b"", book.read(n)) for n in book.namelist()}

    class CellByCell(workbook.Worksheet):
        def add_column(self, values, *formats):
            for each in formats:
                each._get_xf_index()  # so that they are numbered alike
            for row, value in enumerate(values, 1):
                if isinstance(value, str):
                    self.write_string(row, self.dim_colmax, value, formats[0])
                elif isinstance(value, bool):
                    self.write_boolean(row, self.dim_colmax, value)
                elif value is not None:
                    self.write_number(row, self.dim_colmax, value, formats[1])

    ours = parts()
    monkeypatch.setattr(workbook, "_ByColumn", CellByCell)
    assert ours == parts()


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
