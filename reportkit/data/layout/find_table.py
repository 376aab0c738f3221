"""Find the table in a grid: under its titles, above its notes, with headings of several rows."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from reportkit.data.files.grid import Grid
from reportkit.data.layout.headings import (
    NOTE,
    RULE,
    Head,
    Row,
    filled_count,
    find_heading_rows,
    first_text,
    heading_parts,
    is_figure,
)
from reportkit.data.layout.sheet import Sheet
from reportkit.data.values.cells import read_cell, tidy
from reportkit.data.wording import quoted
from reportkit.errors import InputError

_LONGEST_NAME = 100
_MOST_FOOTER_ROWS = 1000


def find_table(grid: Grid) -> Sheet:
    if grid.headings is not None:
        own = tuple(parts[-1] if parts else "" for parts in grid.headings)
        cells = grid.cells[_filled_counts(grid.cells) > 0]
        return Sheet(grid.file_name, cells, grid.headings, own, grid.sheet_name, notes=grid.notes)
    head = Head(grid)
    if not head.used:
        raise InputError(
            f"{grid.file_name} holds no table: no row has two or more cells. Columns of text "
            "must be separated by commas, semicolons, tabs or vertical bars."
        )
    main = head.main_row()
    if main is None:
        raise InputError(f"{grid.file_name} has no row of headings above its figures. Add one.")
    top, bottom = find_heading_rows(head, main)
    padding = max([len(head.rows[0]) - 1, *grid.cells.columns]) + 1 - len(head.rows[0])
    parts = heading_parts(head.rows[top : bottom + 1]) + ((),) * padding
    place = f"row {top + 1}" if top == bottom else f"rows {top + 1} to {bottom + 1}"
    sheet = Sheet(
        grid.file_name,
        grid.cells.iloc[bottom + 1 :],
        parts,
        (*head.rows[main], *[""] * padding),
        grid.sheet_name,
        grid.delimiter,
        notes=(*grid.notes, f"The headings are in {place}."),
    )
    sheet = _trim(sheet, head, head.rows[top : bottom + 1])
    if grid.lengths is not None:
        _check_lengths(sheet, head, pd.Series(grid.lengths, grid.cells.index), top, bottom)
    used = [c for c in sheet.columns if sheet.own[c] or parts[c] or (sheet.cells[c] != "").any()]
    return _fill_down(replace(sheet, cells=sheet.cells[used]), head.used)


def _fill_down(sheet: Sheet, used: list[int]) -> Sheet:
    """A pivot table writes a year or a region once, beside the first of its rows."""
    for column in used[:-2][:2]:
        if column not in sheet.cells or not len(sheet):
            break
        text = sheet.cells[column]
        empty = text == ""
        if empty.iloc[0] or empty.mean() < 0.5 or read_cell(text.iloc[0]).kind == "suppressed":
            break
        if column == used[0] and not text[~empty].is_unique:
            break
        cells = sheet.cells.copy(deep=False)
        cells[column] = text.mask(empty).ffill()
        note = f"Each label in {sheet.named([column])} applies to the empty cells below it."
        sheet = replace(sheet, cells=cells).noting(note)
    return sheet


def _trim(sheet: Sheet, head: Head, heading_rows: list[Row]) -> Sheet:
    """Drop the empty rows, repeated headings, notes and any second table."""
    cells = sheet.cells
    filled = _filled_counts(cells)
    keep = (filled > 0) & ~_decorations(sheet, head, heading_rows)

    def row(position: int) -> Row:
        found = cells.iloc[position].to_dict()
        return [tidy(found.get(column, "")) for column in range(len(sheet.parts))]

    after_gap = np.flatnonzero(keep & np.r_[False, filled[:-1] < 2] & (filled > 1))
    starts = (at for at in after_gap[:_MOST_FOOTER_ROWS] if _starts_table(head, row, at, keep))
    end = next(starts, len(cells))
    if end < len(cells):
        second = f"{sheet.file_name} holds a second table, from row {cells.index[end]}."
        sheet = replace(sheet, cautions=(f"{second} It was not read.",))
    last = np.flatnonzero(keep[:end])[-_MOST_FOOTER_ROWS:].tolist()
    start = _footer_start(sheet, head, ((at, row(at)) for at in reversed(last)), end)
    footer = _lines([row(position) for position in last if position >= start])
    keep[start:] = False
    notes = ("The notes below the table were set aside.",) if footer else ()
    return replace(sheet.take(keep), footer=footer).noting(*notes)


def _decorations(sheet: Sheet, head: Head, heading_rows: list[Row]) -> np.ndarray:
    """Ruled lines, and the headings again at the top of each page."""
    cells, found = sheet.cells, np.zeros(len(sheet), bool)
    if head.used[0] in cells:
        ruled = cells[head.used[0]].str.fullmatch(RULE.pattern).to_numpy(dtype=bool)
        found[ruled] = [not any(map(is_figure, row)) for row in cells[ruled].to_numpy().tolist()]
    for heading in heading_rows:
        same = np.ones(len(sheet), bool)
        for column in sheet.columns:
            if same.any() and column < len(heading):
                same &= (cells[column] == heading[column]).to_numpy(dtype=bool)
        found |= same
    return found


def _starts_table(head: Head, row: Callable[[int], Row], position: int, keep: np.ndarray) -> bool:
    """Whether a row is made of new headings, with figures above it and below."""
    if not (keep[:position].any() and keep[position + 1 : position + 2].any()):
        return False
    words, _, numbers = head.count(row(position))
    names = list(filter(None, row(position)))
    distinct = len(set(names)) == len(names) and words >= min(len(head.figures), len(names) - 1)
    return bool(words and not numbers and distinct and any(map(is_figure, row(position + 1))))


def _footer_start(sheet: Sheet, head: Head, upward: Iterable[tuple[int, Row]], end: int) -> int:
    """Notes start after the last figure, at the first gap or the first line that reads as prose."""
    figures = [column for column in head.figures if column in sheet.cells]
    width = max(2, min(head.width, sum(column in sheet.cells for column in head.used)))
    tail = {}
    for position, row in upward:
        tail[position] = row
        has_figures = filled_count(row) > 1 and any(_is_value(row[column]) for column in figures)
        if filled_count(row) >= width and (has_figures or not figures):
            break
        if has_figures and not NOTE.match(first_text(row)):
            break
    for previous, position in pairwise(reversed(tail)):
        first = first_text(tail[position])
        if position > previous + 1 or NOTE.match(first) or _is_sentence(first):
            return position
    return end


def _check_lengths(sheet: Sheet, head: Head, lengths: pd.Series, top: int, bottom: int) -> None:
    """A separator too many or too few moves a row's figures into the wrong columns."""
    expected = int(lengths.iloc[top : bottom + 1].max())
    found = lengths.loc[sheet.cells.index]
    beyond = [column for column in sheet.columns if column >= expected]
    spilt = (found > expected).to_numpy()
    if len(sheet.columns) >= expected:  # then every column is held, and empty ends can be excused
        spilt = spilt & (_filled_counts(sheet.cells[beyond]) > 0)
    elif 2 * spilt.sum() > len(spilt):
        spilt = (found > found.median()).to_numpy()
    usual = found == expected
    short = (found < expected) & (found > 1) & (usual.mean() > 0.7) & (expected - 1 in head.figures)
    for row in found.index[spilt | short.to_numpy()][:_MOST_FOOTER_ROWS]:
        texts = sheet.cells.loc[row].tolist()
        if any(map(is_figure, texts[1:])):
            raise InputError(
                f"{sheet.file_name}, row {row} (starting {quoted(first_text(texts))}), has "
                f"{found[row]} cells where the headings have {expected}. Put quotes round a name "
                "or number that holds the separator, and give every column a heading."
            )


def _is_value(text: str) -> bool:
    return read_cell(text).kind not in ("blank", "word", "garbled")


def _is_sentence(text: str) -> bool:
    return len(text) > _LONGEST_NAME or (text.endswith(".") and text.count(" ") > 4)


def _filled_counts(cells: pd.DataFrame) -> np.ndarray:
    counts = np.zeros(len(cells), np.int32)
    for _, column in cells.items():
        counts += (column != "").to_numpy(dtype=bool)
    return counts


def _lines(rows: list[Row]) -> tuple[str, ...]:
    return tuple(" ".join(filter(None, row)) for row in rows if any(row))
