"""Find the table in a grid: under its titles, above its notes, with headings of several rows.

A row under the headings is dropped only on evidence.
"""

import re
from collections.abc import Iterable
from dataclasses import fields, replace
from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd

from reportkit.data.files.grid import Cells, Grid, NoTable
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
from reportkit.data.layout.sheet import Sheet, Unread
from reportkit.data.values.cells import read_cell, tidy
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
_LONGEST_NAME = 100
_MOST_ROWS_JUDGED = 1000


def find_table(grid: Grid) -> Sheet:
    """Return the table's rows under their headings, with notes on what else the grid held."""
    shared = {field.name: getattr(grid, field.name) for field in fields(Cells)}
    if grid.headings is not None:
        own = tuple(parts[-1] if parts else "" for parts in grid.headings)
        return Sheet(**shared, parts=grid.headings, own=own).take(_filled_counts(grid.cells) > 0)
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
    sheet = _trim(sheet, head, heading_rows)
    if grid.lengths is not None:
        lengths = pd.Series(grid.lengths, grid.cells.index)
        sheet = _check_lengths(sheet, head, lengths, int(lengths.iloc[top : bottom + 1].max()))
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


def _trim(sheet: Sheet, head: Head, heading_rows: list[Row]) -> Sheet:
    """Drop the empty rows, repeated headings, notes and any second table."""
    filled = _filled_counts(sheet.cells)
    keep = (filled > 0) & ~_decorations(sheet, head, heading_rows)
    end = _second_table(sheet, head, filled, keep)
    if end < len(sheet):
        row = sheet.cells.index[end]
        sheet = sheet.cautioning(say("caution.second_table", file=sheet.file_name, row=row))
    kept = np.flatnonzero(keep[:end])
    start = _footer_start(sheet, head, kept, end)
    footer = kept[kept >= start]
    keep[start:] = False
    if not len(footer):
        return sheet.take(keep)
    lines = tuple(" ".join(filter(None, row)) for row in _rows(sheet, footer))
    note = say("read.footer", row=sheet.cells.index[start])
    return replace(sheet.take(keep), footer=lines).noting(note)


def _rows(sheet: Sheet, positions: Iterable[int]) -> list[Row]:
    """Whole rows, with empty cells for the columns that are not held."""
    cells = sheet.cells.iloc[list(positions)]
    rows = np.full((len(cells), len(sheet.parts)), "", object)
    rows[:, sheet.columns] = cells.to_numpy()
    return [list(map(tidy, row)) for row in rows.tolist()]


def _decorations(sheet: Sheet, head: Head, heading_rows: list[Row]) -> np.ndarray:
    """Ruled lines, and the headings again at the top of each page."""
    cells, found = sheet.cells, np.zeros(len(sheet), bool)
    if head.used[0] in cells:
        ruled = cells[head.used[0]].str.fullmatch(RULE.pattern).to_numpy(dtype=bool)
        if ruled.any():
            found[ruled] = [not any(map(is_figure, row)) for row in cells[ruled].to_numpy()]
    for heading in heading_rows:
        same = np.ones(len(sheet), bool)
        for column in sheet.columns:
            if same.any():
                same &= (cells[column] == heading[column]).to_numpy(dtype=bool)
        found |= same
    return found


def _second_table(sheet: Sheet, head: Head, filled: np.ndarray, keep: np.ndarray) -> int:
    """Where new headings stand, with figures above them and below; or else the end."""
    first = sheet.columns[0]
    repeats = (sheet.cells[first] == (sheet.own[first] or None)).to_numpy(dtype=bool)
    starts = keep & (filled > 1) & (np.r_[False, filled[:-1] < 2] | repeats)
    starts &= np.r_[keep[1:], False] & (np.cumsum(keep, dtype=np.int32) > 1)
    if held := [column for column in head.figures if column in sheet.cells]:
        is_number = sheet.cells[held[0]][starts].str.fullmatch(r"\d{1,3}")
        starts[starts] = ~is_number.to_numpy(dtype=bool)
    places = np.flatnonzero(starts)[:_MOST_ROWS_JUDGED]
    pairs = zip(_rows(sheet, places), _rows(sheet, places + 1), strict=True) if len(places) else ()
    for at, (row, below) in zip(places.tolist(), pairs, strict=True):
        words, years, numbers = head.count(row)
        names = list(filter(None, row))
        shares_heading = any(text and text == own for text, own in zip(row, sheet.own, strict=True))
        if numbers or not any(map(is_figure, below)) or len(set(names)) < len(names):
            continue
        if shares_heading and words + years:
            return at
        if not words or words < min(len(held), len(names) - 1):
            continue
        if head.has_known_label(row) or _has_label_above(sheet, head, at):
            continue
        shape = [bool(text) for text in row]
        is_apart = not filled[max(at - 2, 0) : at].all()  # by an empty row, and perhaps a title
        rest = [below, *_rows(sheet, np.flatnonzero(filled > 1)[-1:])]
        differs = any(shape[column] != bool(sheet.parts[column]) for column in sheet.columns)
        is_new_shape = differs and all(shape == list(map(bool, r)) for r in rest)
        if is_apart and (is_new_shape or words == len(held) > 1):
            return at
        raise InputError(
            f"{sheet.file_name}, row {sheet.cells.index[at]}, has words where the rows above have "
            f"figures, so rows {sheet.cells.index[at]} to {sheet.cells.index[keep][-1]} may be a "
            "second table. If they are, delete them. If not, empty the cells that hold those words."
        )
    return len(sheet)


def _has_label_above(sheet: Sheet, head: Head, at: int) -> bool:
    """A ward that earlier rows have shows this row to be one more of them, however sparse."""
    labels = (sheet.cells[column] for column in head.labels if column in sheet.cells)
    return any(text.iloc[at] and (text.iloc[:at] == text.iloc[at]).any() for text in labels)


def _footer_start(sheet: Sheet, head: Head, kept: np.ndarray, end: int) -> int:
    """Notes have no figures. They start with `Source:`, a sentence, or the table's only gap."""
    labels = [column for column in head.labels if column in sheet.cells]
    others = [column for column in sheet.columns if column not in head.labels]
    width = max(2, min(head.width, sum(column in sheet.cells for column in head.used)))
    tail: dict[int, Row] = {}
    for at, row in _upward(sheet, kept[-_MOST_ROWS_JUDGED:].tolist()):
        tail[at] = row
        values = sum(_is_value(row[column]) for column in others) if filled_count(row) > 1 else 0
        is_full = filled_count(row) >= width
        if (is_full and not others) or values > bool(NOTE.match(first_text(row)) and not is_full):
            break
    has_gaps = bool((np.diff(kept[: len(kept) - len(tail) + 1]) > 1).any())
    for previous, at in pairwise(reversed(tail)):
        row, first = tail[at], first_text(tail[at])
        is_named = sum(bool(row[column]) for column in labels) == filled_count(row) > 1
        is_apart = at > previous + 1 and not (has_gaps or is_named)
        is_note = is_apart or NOTE.match(first) or _is_sentence(first)
        if is_note and not _has_label_above(sheet, head, at):
            return at
    return end


def _upward(sheet: Sheet, positions: list[int]) -> Iterable[tuple[int, Row]]:
    """From the last row up. Mostly only the last is wanted."""
    for some in filter(None, (positions[-1:], positions[-2::-1])):
        yield from zip(some, _rows(sheet, some), strict=True)


def _check_lengths(sheet: Sheet, head: Head, lengths: pd.Series, expected: int) -> Sheet:
    """A separator too many or too few moves a row's figures into the wrong columns."""
    found = lengths.loc[sheet.cells.index].to_numpy()
    spilt = found > expected
    if len(sheet.columns) == len(sheet.parts):  # every column is held, so empty ends are excused
        beyond = _filled_counts(sheet.cells.iloc[:, expected:]) > 0
        spilt &= beyond | (found > len(sheet.parts))
    elif 2 * spilt.sum() > len(spilt):
        spilt = found > np.median(found)
    short = (found < expected) & (found > 1)
    body = [row for row in head.rows if head.count(row)[2] and row[min(expected, len(row)) - 1]]

    @cache
    def usual(column: int) -> tuple[float, float] | None:
        """The values that a column could hold, going by the complete rows."""
        figures = [read_cell(row[column]).figure for row in body if column < len(row)]
        values = [figure.value for figure in figures if figure]
        if not values or column not in head.figures:
            return None
        return 2 * min(values) - max(values), 2 * max(values) - min(values)

    def fits(text: str, column: int) -> bool:
        figure, ends = read_cell(text).figure, usual(column)
        return bool(figure and ends and (figure.value == 0 or ends[0] <= figure.value <= ends[1]))

    odd = np.concatenate([np.flatnonzero(rows)[:_MOST_ROWS_JUDGED] for rows in (spilt, short)])
    for at, row in zip(odd, _rows(sheet, odd) if len(odd) else (), strict=True):
        lacking = expected - int(found[at])
        if lacking < 0:
            is_moved = any(map(is_figure, row[1:]))
            advice = "Put quotes round a name or number that holds the separator, and give every "
            advice += "column a heading."
        else:
            last = int(found[at]) - 1
            held = [(row[c], c) for c in range(max(last - 2, 0), last + 1)]
            is_moved = fits(row[last], expected - 1) and any(
                fits(text, c + lacking) and not fits(text, c) for text, c in held
            )
            advice = "Its figures fit the last columns better. Add a separator for each empty cell."
        if is_moved:
            raise InputError(
                f"{sheet.file_name}, row {sheet.cells.index[at]}, has {found[at]} cells where the "
                f"headings have {expected}. {advice}"
            )
    return sheet.noting(say("read.short_rows", rows=short.sum())) if short.any() else sheet


def _is_value(text: str) -> bool:
    return read_cell(text).kind not in ("blank", "word", "garbled")


def _is_sentence(text: str) -> bool:
    return len(text) > _LONGEST_NAME or (text.endswith(".") and text.count(" ") > 4)


def _filled_counts(cells: pd.DataFrame) -> np.ndarray:
    """For each row, how many cells it fills. Past two, the count need not be exact."""
    counts = np.zeros(len(cells), np.int32)
    for _, column in cells.items():
        if counts.min(initial=2) > 1:
            break
        counts += (column != "").to_numpy(dtype=bool)
    return counts
