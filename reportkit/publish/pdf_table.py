"""A fitted table as the JSON that `assets/parts.typ` draws. Its lengths are in points."""

from collections.abc import Sequence
from typing import Any

from reportkit.blocks import Table
from reportkit.publish.table_layout import (
    PADDING,
    UNBROKEN_LINES,
    SheetColumn,
    TableSheet,
    fit_table,
)
from reportkit.publish.text_width import breakable, lines_in

TALL_ROW_LINES = 20  # a row that may be taller can run on to the next page


def lay_out(table: Table, points: float) -> dict[str, Any]:
    sheets, notes = fit_table(table, points)
    drawn = [_sheet(sheet, set(table.highlight)) for sheet in sheets]
    return {"caption": table.caption, "notes": notes, "sheets": drawn}


def _sheet(sheet: TableSheet, focus: set[int]) -> dict[str, Any]:
    size = sheet.size
    # Typst sets a cell twice if it must find the row's height itself.
    known = sheet.rows if len(sheet.rows) > UNBROKEN_LINES else ()
    return {
        "size": size,
        "padding": PADDING * size,
        "bar_width": sheet.bar_width * size,
        "columns": [
            {
                "label": _label(fitted),
                "upright": bool(fitted.column.marks),
                "shades": (shades := fitted.column.shades) and [shades[row] for row in sheet.rows],
                "width": fitted.width * size,
                "indent": fitted.indent * size,
                "numeric": fitted.column.numeric,
                "ends": fitted.column.bars and fitted.column.bars.ends,
                "spine": bool(fitted.column.bars and fitted.column.bars.sides),
            }
            for fitted in sheet.columns
        ],
        "rows": list(zip(*(_cells(fitted, sheet.rows) for fitted in sheet.columns), strict=True)),
        "highlight": [place for place, row in enumerate(sheet.rows) if row in focus],
        "unbroken": sheet.is_short,
        "lines": [None if row in focus else _lines(sheet, row) for row in known],
        "has_tall_row": any(
            len(cell) + fitted.room * cell.count("\n") > TALL_ROW_LINES * fitted.room
            for fitted in sheet.columns
            for cell in fitted.column.cells
        ),
    }


def _label(fitted: SheetColumn) -> str:
    column = fitted.column
    return column.label if column.marks else breakable(column.label, fitted.room)


def _lines(sheet: TableSheet, row: int) -> int | None:
    counts = [
        lines_in(fitted.column.cells[row], fitted.room - sheet.bar_room(fitted))
        for fitted in sheet.columns
        if not fitted.column.marks
    ]
    return None if None in counts else max(filter(None, counts), default=1)


def _cells(fitted: SheetColumn, rows: Sequence[int]) -> list[Any]:
    column, room = fitted.column, fitted.room
    if column.bars:
        bars = column.bars.positions
        return [(column.cells[row], bars[row]) for row in rows]
    if column.marks:
        return [column.cells[row] for row in rows]
    return [breakable(column.cells[row], room) for row in rows]
