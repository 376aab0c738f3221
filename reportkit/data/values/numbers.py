"""A column of text becomes numbers. The whole column decides what its separators mean."""

import re
from dataclasses import dataclass
from functools import partial
from typing import get_args

import numpy as np
import pandas as pd

from reportkit.data.layout.sheet import Sheet
from reportkit.data.values.cells import TWO_WAYS, Cell, Kind, read_cell
from reportkit.errors import InputError
from reportkit.text import say
from reportkit.text.words import quoted

_PLAIN = r"-?[0-9]{1,15}(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?"
_MULTIPLIERS = {"k", "m", "bn", "mn", "thousand", "million", "billion"}
_FLAGS = {"e", "p", "r", "u"}  # estimated, provisional, revised, unreliable
_NAMES = {".": "point", ",": "comma"}
LOOKS_LIKE_A_CODE = (
    "lies far from the column's other figures, and looks like a code for a missing one. Empty the "
    "cell, or leave its row out with exclude or where."
)
_USUAL = re.compile(r"-?(9+[6-9]?(\.9+)?|88+|77+|666+)|-[78]")
_MOST_CODES = 4  # in one column, as -9, -8, -7 and -1 are in a survey
_MANY = 10


@dataclass(frozen=True, repr=False)
class Numbers:
    """Each series has the sheet's index."""

    value: pd.Series  # NaN unless the cell holds a number
    low: pd.Series  # the interval in `5.5 [3.4-8.1]`, or the bounds in `<5` and `1-4`; else NaN
    high: pd.Series
    kind: pd.Series  # see `cells.Kind`
    percent: bool  # its cells carry percent signs
    notes: tuple[str, ...]
    events: pd.Series  # the two sides of `4 / 11`; else NaN
    out_of: pd.Series


def read_numbers(
    sheet: Sheet, column: int, whole: bool = False, strict: bool = True, fractions: bool = False
) -> Numbers:
    """Read a column. Marks and words become NaN; a damaged number is refused, if `strict`.

    `whole` says that these are counts: `1,234` is then a thousand, and `<5` is at most 4.
    `fractions` says that the caller has a use for `4 / 11`.
    """
    if strict:
        sheet.require_known(column)
    codes, texts = sheet.distinct(column)
    plain = texts.str.fullmatch(_PLAIN).to_numpy(dtype=bool)
    cells = dict(zip(np.flatnonzero(~plain).tolist(), map(read_cell, texts[~plain]), strict=True))
    figures = np.full((3, len(texts)), np.nan)
    marks, unsure = np.zeros((2, *figures.shape), "U1")
    figures[0, plain] = texts[plain].astype("float64[pyarrow]").to_numpy(dtype=float)
    two_ways = plain & texts.str.fullmatch(TWO_WAYS).to_numpy(dtype=bool)
    unsure[0, two_ways] = "."
    marks[0, plain & ~two_ways & texts.str.contains(".", regex=False).to_numpy(dtype=bool)] = "."
    kinds = pd.Categorical(["number"], get_args(Kind)).repeat(len(texts))
    odd = _odd_units(cells, bool(plain.any()))
    kinds[~plain] = ["garbled" if code in odd else cell.kind for code, cell in cells.items()]
    sides = np.full((2, len(texts)), np.nan)
    for code, cell in cells.items():
        if cell.counts:
            sides[:, code] = cell.counts
        for i, figure in enumerate((cell.figure, cell.low, cell.high)):
            if figure and code not in odd:
                figures[i, code] = figure.value
                marks[i, code], unsure[i, code] = figure.mark, figure.unsure

    by_row = partial(sheet.by_row, codes=codes)
    if strict:
        is_read = (kinds != "garbled") & (fractions | (kinds != "fraction"))
        problem = "is not a number. Correct it, or leave its row out with exclude or where."
        sheet.require(by_row(is_read), column, problem)
        _check_one_mark(sheet, column, {m: by_row((marks == m).any(axis=0)) for m in _NAMES})
    mark = _decimal_mark(sheet.home(column), figures, marks, unsure, whole)
    if mark is None and strict:
        problem = "could be thousands or a decimal, and nothing else in the table settles it."
        row = by_row((unsure != "").any(axis=0)).idxmax()
        sheet.refuse(row, column, f"{problem} Set decimal to point or comma.")
    thousands = (unsure != "") & (unsure != (mark or "."))
    figures[thousands] = np.round(figures[thousands] * 1000)
    if whole:
        for code in (code for code, cell in cells.items() if cell.strict):
            figures[1:, code] = np.floor(figures[1, code]) + 1, np.ceil(figures[2, code]) - 1
    notes: tuple[str, ...] = ()
    if thousands.any() or (mark == "," and (marks == ",").any()):
        name = sheet.named([column])
        notes = (say("read.separator", column=name, mark=mark, thousands=thousands.any()),)
    value = by_row(figures[0])
    empty = pd.Series(np.broadcast_to(np.nan, len(codes)), sheet.cells.index, copy=False)
    low, high, events, out_of = (
        empty if np.isnan(part).all() else by_row(part) for part in (*figures[1:], *sides)
    )
    percent = any(cell.percent for cell in cells.values())
    if percent and strict:
        signed = by_row(texts.str.contains("%").to_numpy(dtype=bool))
        if value[~signed].max() <= 1 < value[signed].max():
            sheet.require(signed | ~(value > 0), column, "is among percentages, but has no sign.")
    return Numbers(value, low, high, by_row(kinds), percent, notes, events, out_of)


def _odd_units(cells: dict[int, Cell], has_plain: bool) -> set[int]:
    """`12 days` is a number only where the whole column is in days. `12p` is only flagged."""
    numbers = {code: cell for code, cell in cells.items() if cell.kind == "number"}
    units = {code: "" if cell.unit in _FLAGS else cell.unit for code, cell in numbers.items()}
    found = {unit.removesuffix("s") for unit in units.values()} | ({""} if has_plain else set())
    if len(found) == 1 and not found & _MULTIPLIERS:
        return set()
    return {code for code, unit in units.items() if unit}


def _check_one_mark(sheet: Sheet, column: int, proof: dict[str, pd.Series]) -> None:
    """`proof` has, for each decimal mark, the rows whose spelling proves it."""
    if sheet.decimal:
        wrong = proof["," if sheet.decimal == "point" else "."]
        if sheet.home(column).delimiter:  # a workbook's own numbers always have points
            sheet.require(~wrong, column, f"does not fit a decimal {sheet.decimal}.")
    elif proof["."].any() and proof[","].any():
        rare, usual = sorted(proof, key=lambda mark: proof[mark].sum())
        problem = "does not fit the column's other numbers, whose decimal mark is a"
        sheet.require(~proof[rare], column, f"{problem} {_NAMES[usual]}.")


def _decimal_mark(
    sheet: Sheet, figures: np.ndarray, marks: np.ndarray, unsure: np.ndarray, whole: bool
) -> str | None:
    """The decimal mark, by the strongest evidence that there is; None if there is none."""
    if sheet.decimal:
        return "." if sheet.decimal == "point" else ","
    if proven := [mark for mark in _NAMES if (marks == mark).any()]:
        return proven[0]
    separators = [mark for mark in _NAMES if (unsure == mark).any()]
    if len(separators) != 1:
        return None if separators else "."
    separator = separators[0]
    other = "," if separator == "." else "."
    has_bare = bool((~np.isnan(figures) & (unsure == "")).any())
    all_noughts = bool((figures[unsure != ""] % 1 == 0).all())  # 12.000 may be twelve
    point_in_csv = separator == "." and sheet.delimiter == ","
    if whole and (has_bare or not (all_noughts or point_in_csv)):
        return other
    if point_in_csv:
        return "."
    if elsewhere := _table_mark(sheet):
        return elsewhere
    if separator == ",":
        return "." if sheet.delimiter == "," and (has_bare or whole) else None
    return None if sheet.delimiter == ";" or has_bare else "."


def _table_mark(sheet: Sheet) -> str | None:
    own = (column for column in sheet.numeric if column not in sheet.origins)
    figures = [read_cell(text).figure for column in own for text in sheet.sample[column]]
    marks = {figure.mark for figure in figures if figure and figure.mark}
    return marks.pop() if len(marks) == 1 else None


def read_figures(
    sheet: Sheet, column: int, whole: bool = False, fractions: bool = False
) -> Numbers:
    """Return `read_numbers`, unless words outnumber figures: then it is the wrong column."""
    numbers = read_numbers(sheet, column, whole, fractions=fractions)
    words = numbers.kind == "word"
    if words.sum() > numbers.kind.isin(["number", "fraction", "bounded"]).sum():
        word = "a word" if sheet.holds_people else quoted(sheet.text(column)[words].iloc[0])
        raise InputError(
            f"{sheet.place(words.idxmax(), column)} holds {word}, where numbers are needed. "
            f"The columns of numbers are {sheet.named(sheet.numeric, 12) or 'none'}."
        )
    return numbers


def require_no_codes(sheet: Sheet, column: int, values: pd.Series) -> None:
    """Refuse a few values at either end that stand apart from the rest, as no real tail does."""
    found, counts = np.unique(values.dropna(), return_counts=True)
    for ordered, uses in ((found, counts), (found[::-1], counts[::-1])):
        for k in range(1, min(_MOST_CODES, len(found) - 2) + 1):
            if _are_codes(ordered[:k], ordered[k:], uses[:k].sum(), uses[k:]):
                sheet.require(~values.isin(ordered[:k]), column, LOOKS_LIKE_A_CODE)


def _are_codes(ends: np.ndarray, rest: np.ndarray, uses: int, counts: np.ndarray) -> bool:
    """Both run inwards from the end. `uses` and `counts` are their numbers of rows."""
    gap, step = abs(rest[0] - ends[-1]), np.median(np.abs(np.diff(rest)))
    is_negative = ends.max() < 0 <= rest.min() and not (ends % 1).any()
    if not is_negative and not all(_USUAL.fullmatch(f"{end:.10g}") for end in ends):
        return bool(len(ends) == 1 and uses > 2 and len(rest) >= _MANY and gap > np.ptp(rest))

    def reach(rows: int) -> float:
        """How far in the next so many rows reach: a thin tail has wide gaps of its own."""
        return abs(rest[np.searchsorted(counts.cumsum()[:-1], rows)] - rest[0])

    if uses < 3:
        return gap > (2 if is_negative else 3) * max(reach(_MANY), step)
    if is_negative and len(ends) == 1:  # -1 may lie next to a real 0, if it is no tail of the rest
        is_stray = len(rest) >= 2 * _MANY and _MANY <= uses < counts.sum() / 10
        return gap > max(step, reach(uses) / 2) or is_stray
    if is_negative and gap > step and ends[0] == -9:  # -9 and -8 lie far out, though -1 does not
        gap = max(gap, np.ptp(ends))
    return gap > max(3 * step, reach(uses) / 2, np.ptp(rest) / 4 if ends[0] > 0 else 0)


def read_shares(sheet: Sheet, column: int) -> pd.Series:
    """Return a column of shares or percentages, from 0 to 1."""
    numbers = read_figures(sheet, column)
    shares = numbers.value.fillna(numbers.high)  # `<50%` is at best 50%
    shares = shares / (100 if numbers.percent or shares.max() > 1 else 1)
    sheet.require(~((shares < 0) | (shares > 1)), column, "is not a share from 0 to 100%.")
    return shares
