"""Find the table in a grid: under its titles, above its notes, with headings of several rows."""

import re
from collections.abc import Iterable
from dataclasses import fields, replace

import pandas as pd

from reportkit.data.files.grid import Cells, Grid, NoTable
from reportkit.data.layout.body import check_lengths, filled_counts, trim
from reportkit.data.layout.headings import Head, find_heading_rows, heading_parts
from reportkit.data.layout.sheet import Sheet, Unread
from reportkit.data.values.cells import read_cell
from reportkit.errors import InputError
from reportkit.text import say
from reportkit.text.paragraph import joined

# `Schools with fewer than 10 pupils are not shown`, but not `Rates based on ...`.
_SAYS_ROWS_ARE_ABSENT = re.compile(
    r"(?:^|[.:] )\W*(?!(?:rate|count|value|figure|number|percentage|estimate|cell|case|death)s\b)"
    r"[a-z][a-z ]{0,30}s (?:with|where|that|having) [^.]{0,80}"
    r"(?:fewer|less than|under|below|<|suppressed|small)[^.]{0,80} "
    r"(?:hidden|omitted|excluded|removed|left out|not (?:been )?(?:shown|listed|included))",
    re.IGNORECASE,
)
_REMARKS = re.compile(r"note|comment|flag")
_MOST_ROWS_ABOVE = 3  # such as the nation's, which lies in no region


def find_table(grid: Grid) -> Sheet:
    """Return the table's rows under their headings, with notes on what else the grid held."""
    shared = {field.name: getattr(grid, field.name) for field in fields(Cells)}
    if grid.headings is not None:
        own = tuple(parts[-1] if parts else "" for parts in grid.headings)
        return Sheet(**shared, parts=grid.headings, own=own).take(filled_counts(grid.cells) > 0)
    head = Head(grid)
    if not head.used:
        raise NoTable(
            f"{grid.file_name} holds no table: no row has two or more cells. Columns of text "
            "must be separated by commas, semicolons, tabs or vertical bars."
        )
    if (main := head.main_row()) is None:
        raise InputError(f"{grid.file_name} has no row of headings above its figures. Add one.")
    top, bottom = find_heading_rows(head, main)
    heading_rows = [head.whole(position) for position in range(top, bottom + 1)]
    parts = heading_parts(heading_rows)
    sheet = replace(
        Sheet(**shared, parts=parts, own=tuple(heading_rows[main - top])),
        cells=grid.cells.iloc[bottom + 1 :],
        hidden_columns=frozenset(c for c in grid.hidden_columns if c < len(parts) and parts[c]),
    ).noting(say("read.headings", top=top + 1, bottom=bottom + 1))
    sheet = trim(sheet, head, heading_rows)
    if grid.lengths is not None:
        lengths = pd.Series(grid.lengths, grid.cells.index)
        sheet = check_lengths(sheet, head, lengths, int(lengths.iloc[top : bottom + 1].max()))
    if empty := [c for c in sheet.columns if not (parts[c] or (sheet.cells[c] != "").any())]:
        sheet = replace(sheet, cells=sheet.cells.drop(columns=empty))
    sheet = _without_hidden_rows(_fill_down(sheet, head.used), grid.hidden_rows)
    titles = (" ".join(filter(None, row)) for row in head.rows[:top])
    return replace(sheet, on_absent_rows=_said_to_be_absent(sheet, [*titles, *sheet.footer]))


def _without_hidden_rows(sheet: Sheet, rows: tuple[int, ...]) -> Sheet:
    if not (hidden := sheet.cells.index.isin(rows)).any():
        return sheet
    numbers = sheet.cells.index[hidden].tolist()
    caution = say("caution.hidden_rows", file=sheet.file_name, rows=numbers)
    unread = tuple(Unread("it is hidden in the workbook", row) for row in numbers)
    return replace(sheet.take(~hidden), unread=unread).cautioning(caution)


def _said_to_be_absent(sheet: Sheet, lines: Iterable[str]) -> tuple[str, ...]:
    found = [line for line in lines if _SAYS_ROWS_ARE_ABSENT.search(line[:1000])]
    said = [joined([say("caution.said_absent", file=sheet.file_name, line=line)]) for line in found]
    for words in said:
        words.alone = {}  # the line may name units, so it is for no sheet
    return tuple(said[:2])


def _fill_down(sheet: Sheet, used: list[int]) -> Sheet:
    """A pivot table writes a year or a region once, beside the first of its rows."""
    for column in used[:-2][:2]:
        if column not in sheet.cells or not len(sheet):
            break
        text = sheet.cells[column]
        labels, above = text[text != ""], (text != "").argmax()
        if not 0 < len(labels) <= len(text) / 2 or read_cell(labels.iloc[0]).kind == "suppressed":
            break
        is_sparse = len(labels) < 2 or _REMARKS.search(sheet.words(column))
        if above > (0 if is_sparse else _MOST_ROWS_ABOVE):
            break
        if column == used[0] and not labels.is_unique:
            break
        sheet = _filled(sheet, column)
    return sheet


def with_groups_filled(sheet: Sheet, group: int, unit: int) -> Sheet:
    """The same on less evidence, for a column that is known to hold the units' groups."""
    text = sheet.cells[group]
    first_members = sheet.cells[unit][text != ""].replace("", None).groupby(text).nunique()
    is_once = len(first_members) > 1 and first_members.max() == 1 and (text == "").mean() > 0.25
    leads = group < unit or text[sheet.cells[unit] != ""].iloc[:1].any()
    return _filled(sheet, group) if is_once and leads else sheet


def _filled(sheet: Sheet, column: int) -> Sheet:
    sheet = sheet.with_text(column, sheet.cells[column].replace("", None).ffill().fillna(""))
    return sheet.noting(say("read.filled_down", column=sheet.named([column])))
