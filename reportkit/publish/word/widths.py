"""A table's widths in Word, where the house, or the reader's machine, chooses the type.

Word breaks a word or a number that is too wide for its cell, so columns need room to spare.
"""

from dataclasses import replace

from reportkit.blocks import Table
from reportkit.publish.table_layout import (
    BAR_GAP,
    LONGEST_WORD,
    PADDING,
    SIZES,
    SheetColumn,
    TableSheet,
    fit_table,
)
from reportkit.publish.text_width import width_of

# Verdana and DejaVu Sans, the widest of the usual fonts, against the one that we measure.
WIDER_BOLD, WIDER = 1.28, 1.16
CELL_MARGINS = 6  # points
SHORTEST_BAR = 7.0  # ems


def fit_for_word(table: Table, points: float, size: float) -> tuple[list[TableSheet], list[str]]:
    """In type of up to this size, as long as that costs the table no column."""
    sheets, notes = fit_table(table, points)
    if (scale := size / SIZES[0]) > 1:
        larger, its_notes = fit_table(table, points / scale)
        if (len(larger), its_notes) == (len(sheets), notes):
            sheets = [replace(sheet, size=sheet.size * scale) for sheet in larger]
    return [_eased(sheet, points, bool(table.highlight)) for sheet in sheets], notes


def _eased(sheet: TableSheet, points: float, bold: bool) -> TableSheet:
    """Tight columns take what the bars, the loose columns and the rest of the line can spare.

    If that is too little, the type gets smaller.
    """
    margins = CELL_MARGINS / sheet.size
    gaps = [
        fitted.width - sheet.bar_room(fitted) - _need(fitted, bold) - margins
        for fitted in sheet.columns
    ]
    bars = sum(bool(fitted.column.bars) for fitted in sheet.columns)
    of_bar = max(sheet.bar_width + BAR_GAP - SHORTEST_BAR, 0)
    unused = max(points / sheet.size - sum(fitted.width for fitted in sheet.columns), 0)
    short = -sum(gap for gap in gaps if gap < 0)
    spare = sum(gap for gap in gaps if gap > 0) + bars * of_bar
    if not short:
        return sheet
    if short > unused + spare and sheet.size - 0.5 >= SIZES[-1]:
        return _eased(replace(sheet, size=sheet.size - 0.5), points, bold)
    met = min((unused + spare) / short, 1)
    given = min(max(short - unused, 0) / spare, 1) if spare else 0
    columns = [
        replace(
            fitted,
            width=fitted.width
            - gap * (met if gap < 0 else given)
            - (given * of_bar if fitted.column.bars else 0),
        )
        for fitted, gap in zip(sheet.columns, gaps, strict=True)
    ]
    return replace(sheet, columns=columns, bar_width=sheet.bar_width - given * of_bar)


def _need(fitted: SheetColumn, bold: bool) -> float:
    """In a wide font: its heading's longest word, and its cells unless they were meant to wrap."""
    column = fitted.column
    if column.marks:  # its heading runs upward
        return fitted.width - 2 * PADDING
    cells = max((width_of(text, bold) for text in set(column.cells)), default=0)
    cells = cells * WIDER if cells <= 1.001 * fitted.room else fitted.room
    word = max((width_of(word, True) for word in column.label.split()), default=0)
    return max(cells, min(word, LONGEST_WORD) * WIDER_BOLD) + fitted.indent - PADDING
