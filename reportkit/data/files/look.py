"""What a worksheet does to its values before a reader sees them. Rows and columns count from 0.

Excel's number formats are read as far as they change what a number means. Rounding does not.
"""

import operator
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cache

from reportkit.data import limits
from reportkit.data.files.grid import cell_text
from reportkit.data.limits import check_limit
from reportkit.data.values.cells import read_cell

Area = tuple[tuple[int, int], tuple[int, int]]  # top left and bottom right, as (row, column)
# From a cell's number to its text; None where the number stands as it is.
Show = Callable[[float], str | None]
COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}
_TOKEN = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]|general|.', re.IGNORECASE | re.DOTALL)
_CONDITION = re.compile(r"\[(<=|>=|<>|[<>=]) ?(-?[\d.]+(?:[eE][-+]?\d+)?)\]")
_DIGITS = {"0", "#", "?", "general", "@"}


@dataclass(repr=False)
class Look:
    # Both by row, then by column. A text stands whatever the value is.
    formats: dict[int, dict[int, Show]] = field(default_factory=lambda: defaultdict(dict))
    texts: dict[int, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))
    rules: list[tuple[Area, Show]] = field(default_factory=list)  # the last one wins
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    merged: list[tuple[int, int, int]] = field(default_factory=list)  # column, first row, last row


def check_extent(file_name: str, rows: int, columns: int) -> None:
    """A sheet is loaded as a full rectangle, however few of its cells hold anything."""
    check_limit(file_name, rows * columns, limits.MAX_SHEET_CELLS, "cells in a sheet")


@dataclass(frozen=True)
class _Section:
    condition: tuple[str, float] | None
    mask: str | None  # the text that stands in for the number
    percents: int  # each multiplies by 100
    has_percent_sign: bool
    thousands: int  # each divides by 1,000
    padding: int


@dataclass(frozen=True)
class NumberFormat:
    sections: tuple[_Section, ...]

    def __call__(self, value: float) -> str | None:
        section = self._section(value)
        if section.mask is not None:
            is_for_zero = self._section(1) is not section and self._section(0.001) is not section
            return "0" if is_for_zero and is_plain_zero(value, section.mask) else section.mask
        if section.has_percent_sign:
            return as_percent(value, section.percents)
        if section.padding and value >= 0 and value == int(value):
            return str(int(value)).zfill(section.padding)
        return None

    def _section(self, value: float) -> _Section:
        """Without conditions, the sections are for positive numbers, negative ones and zero."""
        usual = [(">" if len(self.sections) > 2 else ">=", 0.0), ("<", 0.0), None]
        for section, default in zip(self.sections, usual, strict=False):
            test = section.condition or (None if section is self.sections[-1] else default)
            if test is None or COMPARISONS[test[0]](value, test[1]):
                return section
        return _PLAIN

    @property
    def divisor(self) -> int:
        return int(1000 ** self.sections[0].thousands)


_PLAIN = _Section(None, None, 0, False, 0, 0)


def as_percent(value: float, percents: int = 1) -> str:
    """With every digit that the cell holds, not only those that it shows."""
    return cell_text(float(Decimal(f"{value:.15g}").scaleb(2 * percents))) + "%"


def is_plain_zero(value: float, shown: str) -> bool:
    """Accounts print zero as a dash, or not at all. That hides nothing."""
    return value == 0 and read_cell(shown).kind in ("blank", "missing")


@cache
def number_format(code: str) -> NumberFormat | None:
    """None for a format that shows every number as the number that it is, or as a date."""
    parts: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            parts.append([])
        else:
            parts[-1].append(token)
    is_date = any(re.fullmatch(r"[dmyhs]|\[[hms]+\]", t.lower()) for part in parts for t in part)
    sections = [_read_section(part) for part in parts[:3] if len(parts) == 1 or "@" not in part]
    matters = any(replace(section, condition=None) != _PLAIN for section in sections)
    return NumberFormat(tuple(sections)) if matters and code and not is_date else None


def _read_section(tokens: list[str]) -> _Section:
    found = next(filter(None, map(_CONDITION.fullmatch, tokens)), None)
    # Brackets hold colours and conditions, and `_` and `*` make space.
    shown = [token for token in tokens if token[0] not in "[_*" or len(token) == 1]
    words = "".join(t[1:] if t[0] == "\\" else t.strip('"') for t in shown)
    code = "".join(token for token in shown if len(token) == 1)
    # The dash of an accounting format is lined up by `??`.
    digits = [t for t in shown if t.lower() in _DIGITS and (t != "?" or "-" not in words)]
    is_bound = re.fullmatch(r"[<>≤≥]=? ?[1-9]\d*%?", words.strip())  # its 0 is no placeholder
    commas = re.search(r"[0#?](,+)(?![0#?,])", code)
    return _Section(
        (found[1], float(found[2])) if found else None,
        None if digits and not is_bound else words.replace("?", "").strip(),
        code.count("%"),
        "%" in words,
        len(commas[1]) if commas else 0,
        len(words) if re.fullmatch("00+", words) else 0,
    )
