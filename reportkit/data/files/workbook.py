"""Workbooks, as their reader sees them: calamine's values, with each sheet's look applied."""

import io
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import chain, repeat
from pathlib import Path
from typing import Any

from reportkit.data import limits
from reportkit.data.files.grid import Grid, Needs, Sheets, cell_text, grid_of_rows
from reportkit.data.files.look import Look, NumberFormat, number_format
from reportkit.data.files.ods import ods_looks
from reportkit.data.files.xlsx import XlsxLooks
from reportkit.data.limits import check_limit
from reportkit.data.values.cells import fold
from reportkit.data.values.rate_scale import stated_multiple
from reportkit.errors import InputError
from reportkit.text.words import listed


def open_workbook(path: Path, needs: Needs) -> Sheets:
    import python_calamine as calamine

    look_of, is_ods = _looks(path)
    with path.open("rb") as file:
        book = calamine.CalamineWorkbook.from_filelike(file)

    def read(name: str, is_hidden: bool) -> Grid:
        look = look_of(name)  # first, as it also checks the sheet's size
        sheet = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
        if not is_ods:  # calamine knows no merged cells in these
            ranges = sheet.merged_cell_ranges
            look.merged = [(left, top, end) for (top, left), (end, _) in ranges if end > top]
        height = max([(sheet.end or (0, 0))[0], *look.texts]) + 1
        return replace(
            grid_of_rows(path.name, _shown_rows(sheet, look, height), height, needs),
            lengths=None,
            is_hidden=is_hidden,
            hidden_rows=tuple(row + 1 for row in look.hidden_rows if row < height),
            hidden_columns=frozenset(look.hidden_columns),
            merged=tuple((column, top + 1, end + 1) for column, top, end in look.merged),
        )

    return {
        sheet.name: partial(read, sheet.name, sheet.visible != calamine.SheetVisibleEnum.Visible)
        for sheet in book.sheets_metadata
        if sheet.typ == calamine.SheetTypeEnum.WorkSheet
    }


def _looks(path: Path) -> tuple[Callable[[str], Look], bool]:
    """How to find a sheet's look, and whether this is OpenDocument."""
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            return partial(_xls_look, path), False
    with zipfile.ZipFile(path) as archive:
        members = archive.namelist()
        if "content.xml" not in members and "[Content_Types].xml" not in members:
            raise InputError(f"{path.name} is an archive of {listed(members, 3)}. Unpack it first.")
        if "xl/workbook.bin" in members:
            raise InputError(
                f"{path.name} is a binary workbook, whose formats and hidden rows cannot be read. "
                "Save it as xlsx."
            )
        unpacked = sum(member.file_size for member in archive.infolist())
        check_limit(path.name, unpacked, limits.MAX_UNPACKED_BYTES, "bytes when uncompressed")
        if "content.xml" in members:
            return ods_looks(path.name, archive), True

    def xlsx_look(name: str) -> Look:
        with zipfile.ZipFile(path) as archive:
            return XlsxLooks(path.name, archive)(name)

    return xlsx_look, False


def _shown_rows(sheet: Any, look: Look, height: int) -> Iterator[list[str]]:
    from python_calamine import CellError

    values: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    width = 1 + max(chain([len(values[0]) - 1 if values else -1], *look.texts.values()))
    merged: dict[int, list[tuple[int, int]]] = {}
    for column, top, bottom in look.merged:
        merged.setdefault(top, []).append((column, bottom))

    @cache
    def multiple(column: int) -> int:
        headings = (row[column] for row in values[:30] if isinstance(row[column], str))
        return max((stated_multiple(fold(text)) for text in headings), default=1)

    for at, row in zip(range(height), chain(values, repeat([])), strict=False):
        cells = [v.value if type(v) is CellError else cell_text(v) for v in row]
        cells += [""] * (width - len(cells))
        shows = list(look.formats.get(at, {}).items())
        for ((top, left), (bottom, right)), rule in look.rules:
            if top <= at <= bottom:
                shows += [(column, rule) for column in range(left, min(right + 1, width))]
        for column, show in shows:
            if column < len(row) and type(row[column]) in (int, float):
                if isinstance(show, NumberFormat) and show.divisor == multiple(column) > 1:
                    # It shows thousands under a heading that says so, which is multiplied out.
                    cells[column] = cell_text(row[column] / show.divisor)
                if (shown := show(row[column])) is not None:
                    cells[column] = shown
        for column, text in look.texts.pop(at, {}).items():
            cells[column] = text
        for column, bottom in merged.get(at, ()):  # a merged cell stands beside each of its rows
            for below in range(at + 1, min(bottom + 1, height)) if column < width else ():
                look.texts[below][column] = cells[column]
        yield cells


def _xls_look(path: Path, name: str) -> Look:
    import xlrd

    look = Look()
    with xlrd.open_workbook(path, io.StringIO(), formatting_info=True, on_demand=True) as book:
        sheet = book.sheet_by_name(name)
        codes = {key: found.format_str or "" for key, found in book.format_map.items()}
        formats = [number_format(codes.get(style.format_key, "")) for style in book.xf_list]
    for row in range(sheet.nrows):
        for column, kind in enumerate(sheet.row_types(row)):
            if kind == xlrd.XL_CELL_NUMBER and (show := formats[sheet.cell_xf_index(row, column)]):
                look.formats[row][column] = show
    look.hidden_rows = {row for row, about in sheet.rowinfo_map.items() if about.hidden}
    look.hidden_columns = {column for column, about in sheet.colinfo_map.items() if about.hidden}
    return look
