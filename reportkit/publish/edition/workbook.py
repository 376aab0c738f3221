"""The workbook, in which each data file is a sheet of typed cells."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from io import BytesIO
from itertools import count, islice
from typing import Any

import xlsxwriter
from xlsxwriter.utility import xl_col_to_name
from xlsxwriter.worksheet import Worksheet

from reportkit.blocks import Dataset, Title, Value
from reportkit.publish.edition.imprint import Imprint

_MOST_ROWS = 1_048_575  # that a sheet holds under its header
_MOST_LETTERS = 32_767  # that a cell holds, in UTF-16
_FIXED_DATE = datetime(1980, 1, 1)  # a workbook must have one, and the same run the same bytes


class _ByColumn(Worksheet):
    """A sheet that takes whole columns under its header, and writes the XML that XlsxWriter would.

    Cell by cell, XlsxWriter takes four times as long: a seventh of a large report's time.
    """

    def __init__(self) -> None:
        super().__init__()
        self.cells: list[list[str]] = []  # by column: what follows each cell's address

    def add_column(self, values: Sequence[Value], as_text: Any, as_number: Any) -> None:
        shared = self.str_table._get_shared_string_index
        counted = self.str_table.count + sum(isinstance(value, str) for value in values)
        text, number = as_text._get_xf_index(), as_number._get_xf_index()

        @lru_cache(maxsize=None, typed=True)  # most columns repeat their values
        def after_address(value: Value) -> str:
            if isinstance(value, str):
                index = shared(_cut(value) if len(value) > _MOST_LETTERS // 2 else value)
                return f' s="{text}" t="s"><v>{index}</v></c>'
            if isinstance(value, bool):
                return f' t="b"><v>{value:d}</v></c>'
            return "" if value is None else f' s="{number}"><v>{value:.16G}</v></c>'

        self.cells.append(list(map(after_address, islice(values, _MOST_ROWS))))
        self.str_table.count = counted
        self.dim_rowmax = len(self.cells[-1])

    def _write_rows(self) -> None:
        self.dim_rowmax = 0
        super()._write_rows()
        letters = list(map(xl_col_to_name, range(len(self.cells))))
        # A workbook is in a cycle, so its cells would stay until the next collection of garbage.
        rows, self.cells = zip(*self.cells, strict=True), []
        for row, rests in zip(map(str, count(2)), rows, strict=False):
            pairs = zip(letters, rests, strict=True)
            cells = [f'<c r="{letter}{row}"{rest}' for letter, rest in pairs if rest]
            self.fh.write(f'<row r="{row}">{"".join(cells)}</row>')


def _cut(text: str) -> str:
    return text.encode("utf-16-le", "replace")[: 2 * _MOST_LETTERS].decode("utf-16-le", "ignore")


def to_workbook(tables: Mapping[str, Dataset], title: Title, imprint: Imprint) -> bytes:
    """For each CSV file, by its name, a sheet of typed cells. The second sheet holds the notes."""
    with xlsxwriter.Workbook(saved := BytesIO(), {"in_memory": True}) as book:
        book.set_properties(
            {"title": title.title, "author": imprint.publisher, "created": _FIXED_DATE}
        )
        header = book.add_format({"bold": True, "font_color": "white", "bg_color": imprint.ink})
        names = _sheet_names(tables)
        for name in [*names[:1], "Notes", *names[1:]]:
            sheet = book.add_worksheet(name, Worksheet if name == "Notes" else _ByColumn)
            if title.notice:
                sheet.set_header("&R&B" + title.notice.replace("&", "&&")[:250])  # Excel's limit
        notes = [("Item or column", "Meaning"), ("Report", title.title), ("Notice", title.notice)]
        notes += imprint.facts
        for name, (file, dataset) in zip(names, tables.items(), strict=True):
            rows = _write_data(book, book.get_worksheet_by_name(name), dataset, header)
            notes += [(f"Sheet: {name}", file), ("Table", dataset.title)]
            notes += [("Note", f"Only {file} has all {rows:,} rows.")] * (rows > _MOST_ROWS)
            notes += [("Note", note) for note in dataset.notes]
            notes += [(column, dataset.meanings.get(column, "")) for column in dataset.columns]
        _write_notes(book, [row for row in notes if row[1]], header)
    return saved.getvalue()


def _sheet_names(files: Iterable[str]) -> list[str]:
    """Excel allows 31 letters, and keeps `History` for itself."""
    names = ["Notes", "History"]
    for file in files:
        name = file.removesuffix(".csv").replace("figures/", "figure ").capitalize()[:31]
        names.append(f"{name[:25]} ({len(names) - 1})" if name in names else name)
    return names[2:]


def _write_data(book: Any, sheet: Any, dataset: Dataset, header: Any) -> int:
    """Returns the number of rows."""
    text = book.add_format({"num_format": "@"})
    for position, (name, values) in enumerate(dataset.columns.items()):
        sheet.write_string(0, position, name, header)
        distinct = set(values)
        number = book.add_format({"num_format": _number_format(distinct)})
        sheet.add_column(values, text, number)
        longest = max((len(value) for value in distinct if isinstance(value, str)), default=0)
        sheet.set_column(position, position, min(max(longest + 2, len(name) + 4, 11), 60))
    rows = len(next(iter(dataset.columns.values()), []))
    sheet.freeze_panes(1, min(2, len(dataset.columns)))
    sheet.autofilter(0, 0, min(rows, _MOST_ROWS), max(len(dataset.columns) - 1, 0))
    sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
    sheet.repeat_rows(0)
    return rows


def _number_format(values: Iterable[Value]) -> str:
    """Enough decimals to show four figures of the largest value. The cells keep them all."""
    fractions = [abs(value) for value in values if isinstance(value, float) and value % 1]
    if not fractions:
        return "0"
    exponent = int(f"{max(fractions):e}".partition("e")[2])
    return "0." + "0" * min(max(3 - max(exponent, -6), 1), 9)


def _write_notes(book: Any, rows: list[tuple[str, str]], header: Any) -> None:
    sheet = book.get_worksheet_by_name("Notes")
    wrapped = book.add_format({"text_wrap": True, "valign": "top", "num_format": "@"})
    sheet.set_column(0, 0, 38)
    sheet.set_column(1, 1, 100)
    for row, cells in enumerate(rows):
        look = wrapped if row and not cells[0].startswith("Sheet: ") else header
        for column, cell in enumerate(cells):
            sheet.write_string(row, column, cell, look)
