"""A file becomes grids of cells. Each format's library is imported only when it is needed."""

import bz2
import csv
import gzip
import lzma
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from reportkit.data import limits
from reportkit.data.files.grid import (
    HEAD_ROWS,
    Grid,
    Keep,
    cell_text,
    grid_of_columns,
    grid_of_frame,
    grid_of_rows,
)
from reportkit.data.limits import check_limit
from reportkit.data.values.cells import fold
from reportkit.data.wording import listed, quoted
from reportkit.errors import InputError, did_you_mean

# A file's sheets by name, each read when called. A format without sheets has one, named "".
Sheets = dict[str, Callable[[], Grid]]

_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "vertical bars"}
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "mac-roman"),
    *("cp932", "cp949", "gb18030", "big5"),
)
_DIALECT_SAMPLE = 10_000
_LONGEST_LINE = 5_000_000
_BARE_NUMBER = re.compile(r"-?[0-9]+([.,][0-9]+)?")
_MARKUP = re.compile(rb'(?i)(\xef\xbb\xbf)?\s*(<(!doctype|html|table|\?xml)\b|(\[\s*)?\{\s*")')
_DECOMPRESSORS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open, b"\xfd7": lzma.open}
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def open_file(path: str | Path, keep: Keep | None = None, encoding: str | None = None) -> Sheets:
    path = Path(path)
    with _readable(path):
        check_limit(path.name, path.stat().st_size, limits.MAX_FILE_BYTES, "bytes")
        with path.open("rb") as file:
            signature = file.read(4)
        if not signature:
            raise InputError(f"{path.name} is empty.")
        # Publishers serve tab-separated text as .xls, so the name alone does not make a workbook.
        other = (
            _workbook if signature in _WORKBOOK_SIGNATURES else partial(_text, encoding=encoding)
        )
        sheets = _BY_SUFFIX.get(path.suffix.lower(), other)(path, keep)
    if not sheets:
        raise InputError(f"{path.name} holds no table.")
    return {name: partial(_read_sheet, path, name, read) for name, read in sheets.items()}


def find_sheet(file_name: str, sheets: Sheets, typed: str) -> str:
    """The sheet with this name, whatever its case, or at a position such as `#2`."""
    if "" in sheets:
        raise InputError(f"{file_name} has no sheets, so leave out sheet.")
    for position, name in enumerate(sheets, 1):
        if fold(typed) in (fold(name), f"#{position}"):
            return name
    raise InputError(
        f"{file_name} has no sheet {quoted(typed)}.{did_you_mean(typed, sheets)} "
        f"It has {listed(map(quoted, sheets), 12)}."
    )


def _read_sheet(path: Path, name: str, read: Callable[[], Grid]) -> Grid:
    with _readable(path):
        grid = read()
    notes = (f"The table is {quoted(name)} in {path.name}.",) if name else ()
    return replace(grid, sheet_name=name or None, notes=notes + grid.notes)


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (InputError, ImportError, MemoryError):
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        cause = getattr(error, "strerror", None) or str(error).replace(str(path), path.name)
        raise InputError(f"Cannot read {path.name}: {cause[:200].rstrip('.')}.") from None


def _encoding(content: bytes) -> str | None:
    import chardet

    found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)
    return found["encoding"]


def _text(path: Path, keep: Keep | None, encoding: str | None) -> Sheets:
    import clevercsv

    content = path.read_bytes()
    if _MARKUP.match(content):
        raise InputError(
            f"{path.name} holds a web page, XML or JSON, not a table of text. If it opens in a "
            "spreadsheet, save it from there as CSV or xlsx."
        )
    is_plain = content.isascii() and b"\0" not in content
    encoding = encoding or _encoding(content)
    if encoding is None:
        raise InputError(
            f"{path.name} is not a table that can be read. Save it as CSV, xlsx, xls, ods, "
            "Parquet, Stata or R data; unpack it first if it is compressed."
        )
    with path.open(encoding=encoding) as file:
        sample = file.read(_DIALECT_SAMPLE) + file.readline(_DIALECT_SAMPLE)
    dialect = clevercsv.Sniffer().sniff(sample.replace("\0", ""), delimiters=list(_DELIMITERS))
    delimiter = dialect.delimiter if dialect and dialect.delimiter in _DELIMITERS else ","
    kind = "plain" if is_plain else encoding
    note = f"{path.name} was read as {kind} text, separated by {_DELIMITERS[delimiter]}."

    def read() -> Grid:
        with path.open(encoding=encoding, newline="") as file:
            lines = iter(partial(file.readline, _LONGEST_LINE), "")
            grid = grid_of_rows(path.name, _records(path.name, lines, delimiter), keep)
        return replace(grid, delimiter=delimiter, notes=(note,))

    return {"": read}


def _records(file_name: str, lines: Iterator[str], delimiter: str) -> Iterator[list[str]]:
    """Rows of cells. A quote that is never closed would swallow the rows after it unnoticed."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line, width = 0, 0
    unclosed = "{}, line {}, opens a quote that it does not close."
    try:
        for row in reader:
            if reader.line_num > line + 1:
                inner = (text.split(delimiter) for cell in row for text in cell.splitlines()[1:])
                if any(
                    len(cells) == width > 1 and any(map(_BARE_NUMBER.fullmatch, cells))
                    for cells in inner
                ):
                    raise InputError(unclosed.format(file_name, line + 1))
            line, width = reader.line_num, len(row) or width
            if width > limits.MAX_COLUMNS:  # before many such rows are gathered
                check_limit(file_name, width, limits.MAX_COLUMNS, "columns")
            yield row
    except csv.Error:
        raise InputError(unclosed.format(file_name, line + 1)) from None


def _workbook(path: Path, keep: Keep | None) -> Sheets:
    import python_calamine as calamine

    is_ods = False  # calamine knows no merged cells in these
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
            members = archive.namelist()
        is_ods = "content.xml" in members
        if not is_ods and "[Content_Types].xml" not in members:
            raise InputError(f"{path.name} is an archive of {listed(members, 3)}. Unpack it first.")
        check_limit(path.name, unpacked, limits.MAX_UNPACKED_BYTES, "bytes when uncompressed")
    with path.open("rb") as file:
        book = calamine.CalamineWorkbook.from_filelike(file)

    def text(value: Any) -> str:
        return value.value if isinstance(value, calamine.CellError) else cell_text(value)

    def read(name: str) -> Grid:
        sheet = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
        bottom, right = sheet.end or (0, 0)
        check_limit(path.name, (bottom + 1) * (right + 1), limits.MAX_SHEET_CELLS, "cells a sheet")
        rows: list[Any] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        merges = [] if is_ods else sheet.merged_cell_ranges
        for (top, left), (last, _) in merges:  # a label merged down the side belongs to each row
            if top < len(rows) and left <= right and (left < 2 or isinstance(rows[top][left], str)):
                for row in rows[top + 1 : last + 1]:
                    row[left] = rows[top][left]
        grid = grid_of_rows(path.name, ([text(value) for value in row] for row in rows), keep)
        return replace(grid, lengths=None)

    return {
        sheet.name: partial(read, sheet.name)
        for sheet in book.sheets_metadata
        if sheet.typ == calamine.SheetTypeEnum.WorkSheet
    }


def _parquet(path: Path, keep: Keep | None) -> Sheets:
    from pyarrow import parquet

    file = parquet.ParquetFile(path)

    def read() -> Grid:
        schema = file.schema_arrow
        batch = next(file.iter_batches(HEAD_ROWS), schema.empty_table())
        first = [batch.column(i).to_pandas().rename(name) for i, name in enumerate(schema.names)]

        def load(position: int) -> pd.Series:
            return file.read([schema.names[position]]).column(0).to_pandas()

        return grid_of_columns(path.name, first, file.metadata.num_rows, load, keep)

    return {"": read}


def _stata(path: Path, keep: Keep | None) -> Sheets:
    return {"": lambda: grid_of_frame(path.name, pd.read_stata(path), keep)}


def _r_data(path: Path, keep: Keep | None) -> Sheets:
    import rdata

    with path.open("rb") as file:
        opener = _DECOMPRESSORS.get(file.read(2), open)
    with opener(path, "rb") as file:
        file.seek(limits.MAX_UNPACKED_BYTES)
        unpacked = limits.MAX_UNPACKED_BYTES + len(file.read(1))
    check_limit(path.name, unpacked, limits.MAX_UNPACKED_BYTES, "bytes when uncompressed")
    parsed = rdata.parser.parse_file(path)
    # Older R files do not say how their text is encoded.
    encoding = _encoding(b"\n".join(_r_strings(parsed.object)))
    content = rdata.conversion.convert(parsed, default_encoding=encoding)
    objects = content if isinstance(content, dict) else {"": content}
    return {
        str(name): partial(grid_of_frame, path.name, frame, keep)
        for name, frame in objects.items()
        if isinstance(frame, pd.DataFrame)
    }


def _r_strings(root: Any) -> Iterator[bytes]:
    waiting = [root]
    while waiting:
        item = waiting.pop()
        if isinstance(item, bytes):
            yield item
        elif isinstance(item, list | tuple):
            waiting.extend(item)
        elif hasattr(item, "attributes"):
            waiting += [item.value, item.attributes]


_BY_SUFFIX = {
    **dict.fromkeys((".parquet", ".pq"), _parquet),
    **dict.fromkeys((".rdata", ".rda", ".rds"), _r_data),
    ".dta": _stata,
}
