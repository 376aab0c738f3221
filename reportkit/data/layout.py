"""Find the table in a grid: under its titles, above its notes, with headings of several rows."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from statistics import median, mode

import numpy as np
import pandas as pd

from reportkit.data.cells import read_cell, tidy
from reportkit.data.grid import Grid
from reportkit.data.sheet import Sheet, holds_figures
from reportkit.data.wording import quoted
from reportkit.errors import InputError

_PERIOD = re.compile(r"(19|20)\d\d( ?[-–/] ?\d{2,4})?")
_NOTE = re.compile(
    r"(data )?(sources?|notes?|footnotes?|bron|quelle|generated|exported|downloaded)\b[^:]{0,12}:"
    r"|[*†‡#]+ |©|-{3}",
    re.IGNORECASE,
)
_RULE = re.compile(r"[-=_:+ ]*(---|===|___)[-=_:+ ]*")
_EITHER = {"c", "s", "u", "x", "z", "low", "nr"}  # a heading in one file, a mark in another
_LONGEST_NAME = 100
_MOST_HEADING_ROWS = 6
_MOST_FOOTER_ROWS = 1000

Row = list[str]


class _Head:
    """The first rows of a grid, and what they show about its columns."""

    def __init__(self, grid: Grid) -> None:
        self.rows: list[Row] = [
            ["" if _RULE.fullmatch(text) else tidy(text) for text in row]
            for row in grid.head.to_numpy().tolist()
        ]
        wide = [row for row in self.rows if _filled(row) > 1]
        with_figures = [row for row in wide if any(map(_is_figure, row))]
        body = (with_figures if 3 * len(with_figures) >= len(wide) else wide)[-60:]
        columns = [list(column) for column in zip(*body, strict=True)]
        self.width = median(map(_filled, body)) if body else 0
        self.used = [i for i, column in enumerate(columns) if any(column)]
        self.figures = [i for i in self.used if holds_figures(columns[i])]
        self.labels = [i for i in self.used if i not in self.figures]
        self.years = {
            i
            for i in self.figures
            if 2 * sum(bool(_PERIOD.fullmatch(text)) for text in columns[i]) > _filled(columns[i])
            and len(body) > 2
        }
        self.units = {i: mode(read_cell(text).unit for text in columns[i]) for i in self.figures}

    def count(self, row: Row) -> tuple[int, int, int]:
        """In the columns of figures: a row's words, its years or bands, and its numbers."""
        words = years = numbers = 0
        for i in self.figures:
            cell = read_cell(row[i])
            if _PERIOD.fullmatch(row[i]) and i in self.years:
                numbers += 1
            elif _PERIOD.fullmatch(row[i]) or cell.kind == "bounded" or row[i].lower() in _EITHER:
                years += 1
            elif cell.kind == "number" and cell.unit in ("", self.units[i]):
                numbers += 1
            else:
                words += cell.kind in ("word", "garbled", "number") or row[i] == "#"
        return words, years, numbers

    def is_data(self, row: Row) -> bool:
        words, years, numbers = self.count(row)
        return numbers > words + years and _filled(row) >= self.width

    def main_row(self) -> int | None:
        """The row that names most columns of figures, before the figures are under way."""
        if not self.figures:
            least = max(2, self.width - 1, self.width / 2 + 1)
            return next((i for i, row in enumerate(self.rows) if _filled(row) >= least), None)
        best, best_score, data_rows = None, (0, 0), 0
        for i, row in enumerate(self.rows):
            words, years, numbers = self.count(row)
            score = (words + (0 if data_rows else years), min(_filled(row), int(self.width)))
            if score > best_score and score[0] > numbers and _filled(row) > 1:
                is_prose = _NOTE.match(_first(row)) and _filled(row) != self.width
                best, best_score = (best, best_score) if is_prose else (i, score)
            data_rows += self.is_data(row)
            if data_rows > 2 or (data_rows and best_score[0] == len(self.figures)):
                break
        return best

    def spans(self, row: Row, below: Row) -> bool:
        """Whether a row groups the headings below it, as a title or a `Year, 2020` does not."""
        if not any(row[self.used[0] + 1 :]) or _NOTE.match(_first(row)):
            return False
        names = list(filter(None, below))
        stands_alone = any(row[i] and not below[i] for i in self.used)
        repeats = len(set(names)) < len(names)
        return not row[self.used[0]] or stands_alone or repeats or _filled(row) >= len(names)

    def continues(self, row: Row, above: Row) -> bool:
        """Whether a row under the headings holds more of them, such as units or codes."""
        words, years, numbers = self.count(row)
        unlabelled = all(row[i] in ("", above[i]) for i in self.labels)
        if numbers or not (words or (years and unlabelled and self.labels)):
            return False
        cells = [row[i] for i in self.figures if row[i]]
        distinct = len(set(cells)) == len(cells) == words > 2
        return unlabelled or distinct or all(text[0] in "([" for text in cells)


def find_table(grid: Grid) -> Sheet:
    if grid.headings is not None:
        own = tuple(parts[-1] if parts else "" for parts in grid.headings)
        cells = grid.cells[_filled_counts(grid.cells) > 0]
        return Sheet(grid.file_name, cells, grid.headings, own, grid.sheet_name, notes=grid.notes)
    head = _Head(grid)
    if not head.used:
        raise InputError(
            f"{grid.file_name} holds no table: no row has two or more cells. Columns of text "
            "must be separated by commas, semicolons, tabs or vertical bars."
        )
    main = head.main_row()
    if main is None:
        raise InputError(f"{grid.file_name} has no row of headings above its figures. Add one.")
    top, bottom = _heading_rows(head, main)
    padding = max([len(head.rows[0]) - 1, *grid.cells.columns]) + 1 - len(head.rows[0])
    parts = _heading_parts(head.rows[top : bottom + 1]) + ((),) * padding
    place = f"row {top + 1}" if top == bottom else f"rows {top + 1} to {bottom + 1}"
    sheet = Sheet(
        grid.file_name,
        grid.cells.iloc[bottom + 1 :],
        parts,
        (*head.rows[main], *[""] * padding),
        grid.sheet_name,
        grid.delimiter,
        preamble=_lines(head.rows[:top]),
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


def _heading_rows(head: _Head, main: int) -> tuple[int, int]:
    top = bottom = main
    rows = head.rows
    while top and main - top < _MOST_HEADING_ROWS and head.spans(rows[top - 1], rows[top]):
        top -= 1
    last = min(len(rows) - 1, main + _MOST_HEADING_ROWS)
    while bottom < last and head.continues(rows[bottom + 1], rows[bottom]):
        bottom += 1
    return top, bottom


def _heading_parts(rows: list[Row]) -> tuple[tuple[str, ...], ...]:
    """A heading over several columns is written once, at the left. Give it to each of them."""
    rows = [list(row) for row in rows]
    starts: set[int] = set()
    for depth, row in enumerate(rows[:-1]):
        starts |= {i for i, text in enumerate(row) if text}
        for i in range(1, len(row)):
            heads_another = any(lower[i] and lower[i - 1] for lower in rows[depth + 1 :])
            if i not in starts and heads_another:
                row[i] = row[i - 1]
    return tuple(tuple(dict.fromkeys(filter(None, column))) for column in zip(*rows, strict=True))


def _trim(sheet: Sheet, head: _Head, heading_rows: list[Row]) -> Sheet:
    """Drop the empty rows, repeated headings, notes and any second table."""
    cells = sheet.cells
    filled = _filled_counts(cells)
    keep = filled > 0
    for heading in heading_rows:
        named = [c for c in sheet.columns if c < len(heading) and heading[c]]
        if named and (same := cells[named[0]] == heading[named[0]]).any():
            keep &= ~(same & (cells[named] == [heading[c] for c in named]).all(axis=1)).to_numpy()
    if len(cells.columns):
        ruled = cells.iloc[:, 0].str.fullmatch(_RULE.pattern).to_numpy(dtype=bool)
        keep[ruled] = [any(map(_is_figure, row)) for row in cells[ruled].to_numpy().tolist()]

    def row(position: int) -> Row:
        found = cells.iloc[position].to_dict()
        return [tidy(found.get(column, "")) for column in range(len(sheet.parts))]

    after_gap = np.flatnonzero(keep & np.r_[False, filled[:-1] < 2] & (filled > 1))
    end, cautions = len(cells), sheet.cautions
    for position in after_gap[:_MOST_FOOTER_ROWS]:
        if _starts_table(head, row, position, keep):
            end = position
            cautions += (
                f"{sheet.file_name} holds a second table, from row {cells.index[end]}. "
                "It was not read.",
            )
            break
    last = np.flatnonzero(keep[:end])[-_MOST_FOOTER_ROWS:]
    start = _footer_start(head, {int(position): row(position) for position in reversed(last)}, end)
    footer = _lines([row(position) for position in last if position >= start])
    keep[start:] = False
    notes = ("The notes below the table were set aside.",) if footer else ()
    return replace(sheet.take(keep), footer=footer, cautions=cautions).noting(*notes)


def _starts_table(head: _Head, row: Callable[[int], Row], position: int, keep: np.ndarray) -> bool:
    """Whether a row is made of new headings, with figures above it and below."""
    if not (keep[:position].any() and keep[position + 1 : position + 2].any()):
        return False
    words, _, numbers = head.count(row(position))
    names = list(filter(None, row(position)))
    distinct = len(set(names)) == len(names) and words >= min(len(head.figures), len(names) - 1)
    return bool(words and not numbers and distinct and any(map(_is_figure, row(position + 1))))


def _footer_start(head: _Head, rows_upward: dict[int, Row], end: int) -> int:
    """Notes start after the last figure, at the first gap or the first line that reads as prose."""
    tail = []
    for position, row in rows_upward.items():
        tail.append(position)
        has_figures = any(
            read_cell(row[i]).kind != "blank" and _is_value(row[i]) for i in head.figures
        )
        whole_row = _filled(row) >= max(2, head.width)
        if (whole_row if _NOTE.match(_first(row)) or not head.figures else has_figures) and (
            _filled(row) > 1
        ):
            break
    for previous, position in pairwise(reversed(tail)):
        first = _first(rows_upward[position])
        if position > previous + 1 or _NOTE.match(first) or _is_sentence(first):
            return position
    return end


def _check_lengths(sheet: Sheet, head: _Head, lengths: pd.Series, top: int, bottom: int) -> None:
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
        if any(map(_is_figure, texts[1:])):
            raise InputError(
                f"{sheet.file_name}, row {row} (starting {quoted(_first(texts))}), has "
                f"{found[row]} cells where the headings have {expected}. Put quotes round a name "
                "or number that holds the separator, and give every column a heading."
            )


def _is_figure(text: str) -> bool:
    return read_cell(text).kind in ("number", "bounded")


def _is_value(text: str) -> bool:
    return read_cell(text).kind not in ("word", "garbled")


def _is_sentence(text: str) -> bool:
    return len(text) > _LONGEST_NAME or (text.endswith(".") and text.count(" ") > 4)


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _first(row: Row) -> str:
    return next(filter(None, row), "")


def _filled_counts(cells: pd.DataFrame) -> np.ndarray:
    counts = np.zeros(len(cells), np.int32)
    for _, column in cells.items():
        counts += (column != "").to_numpy(dtype=bool)
    return counts


def _lines(rows: list[Row]) -> tuple[str, ...]:
    return tuple(" ".join(filter(None, row)) for row in rows if any(row))
