"""The data files: each dataset, each figure's data, and a workbook. Text stays text in all."""

import csv
import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from datetime import datetime
from io import BytesIO, StringIO
from typing import Any

import xlsxwriter

from reportkit.blocks import Dataset, Figure, Title, Value
from reportkit.errors import InputError
from reportkit.publish.edition.document import Contents, Document, in_english
from reportkit.publish.edition.imprint import Imprint
from reportkit.publish.request.job import FIGURES

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_SIGNED_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_MOST_ROWS = 1_048_575  # that a sheet holds under its header
_FIXED_DATE = datetime(1980, 1, 1)  # a workbook must have one, and the same run the same bytes


def to_csv(columns: Mapping[str, Sequence[Value]]) -> bytes:
    """UTF-8, unrounded. Text that a spreadsheet would run gets a leading apostrophe."""
    writer = csv.writer(text := StringIO(), lineterminator="\r\n")
    writer.writerow(map(_inert, columns))
    writer.writerows(zip(*(map(_inert, values) for values in columns.values()), strict=True))
    return text.getvalue().encode(errors="replace")


def _inert(value: Value) -> Value:
    if isinstance(value, str) and _FORMULA.match(value) and not _SIGNED_NUMBER.fullmatch(value):
        return f"'{value}"
    return value


def to_workbook(tables: Mapping[str, Dataset], title: Title, imprint: Imprint) -> bytes:
    """For each CSV file, by its name, a sheet of typed cells. The second sheet holds the notes."""
    with xlsxwriter.Workbook(saved := BytesIO(), {"in_memory": True}) as book:
        book.set_properties(
            {"title": title.title, "author": imprint.publisher, "created": _FIXED_DATE}
        )
        header = book.add_format({"bold": True, "font_color": "white", "bg_color": imprint.ink})
        names = _sheet_names(tables)
        for name in [*names[:1], "Notes", *names[1:]]:
            sheet = book.add_worksheet(name)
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
        number = book.add_format({"num_format": _number_format(values)})
        for row, value in enumerate(values, 1):
            if isinstance(value, str):
                sheet.write_string(row, position, value, text)
            elif isinstance(value, bool):
                sheet.write_boolean(row, position, value)
            elif value is not None:
                sheet.write_number(row, position, value, number)
        longest = max((len(value) for value in values if isinstance(value, str)), default=0)
        sheet.set_column(position, position, min(max(longest + 2, len(name) + 4, 11), 60))
    rows = len(next(iter(dataset.columns.values()), []))
    sheet.freeze_panes(1, min(2, len(dataset.columns)))
    sheet.autofilter(0, 0, min(rows, _MOST_ROWS), max(len(dataset.columns) - 1, 0))
    sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
    sheet.repeat_rows(0)
    return rows


def _number_format(values: Sequence[Value]) -> str:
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


def figures_of(documents: Iterable[Document]) -> list[Figure]:
    """The figures that these editions show, once each."""
    figures: dict[str, Figure] = {}
    for document in documents:
        for name, count in Counter(figure.name for figure in document.all(Figure)).items():
            if count > 1:
                raise InputError(
                    f"{count} figures are named '{name}'. Give each a name of its own."
                )
        figures |= {each.name: each for each in document.all(Figure) if each.name not in figures}
    return list(figures.values())


def figure_data_name(figure: Figure, files: Container[str]) -> str:
    """A download loses its folder, so a figure's data must not share a name with a dataset."""
    other = f"{FIGURES}/{figure.name}.plotted.csv"
    is_taken = f"{figure.name}.csv" in files or other in files
    return other if is_taken else f"{FIGURES}/{figure.name}.csv"


def data_files(contents: Contents, documents: list[Document]) -> dict[str, bytes]:
    """Excel misreads the accents and ids in a CSV file, so each is a sheet of the workbook too."""
    documents = [in_english(contents, document) for document in documents]
    tables = {f"{name}.csv": dataset for name, dataset in contents.datasets.items()}
    for figure in figures_of(documents):
        data = {"name": figure.name, "title": figure.subtitle, "columns": figure.data}
        tables[figure_data_name(figure, tables)] = Dataset.model_construct(None, **data)
    files = {name: to_csv(dataset.columns) for name, dataset in tables.items()}
    if tables:
        workbook = f"{next(iter(contents.datasets), FIGURES)}.xlsx"
        files[workbook] = to_workbook(tables, documents[0].title, contents.imprint)
    return files
