"""Reading the columns of one measure, and keeping the reason why any row is unusable."""

import re
from dataclasses import replace
from typing import Self

import pandas as pd

from reportkit.data.layout.sheet import Sheet
from reportkit.data.measures.roles import whole_role
from reportkit.data.roster.repeats import require_separate_columns
from reportkit.data.table import Shape
from reportkit.data.values.numbers import LOOKS_LIKE_A_CODE, Numbers, read_figures
from reportkit.data.values.rate_scale import settle_scale, stated_multiple
from reportkit.errors import InputError
from reportkit.parameters import Roles
from reportkit.text import say

_SHAPES: dict[str, Shape] = {"trials": "proportion", "exposure": "rate", "expected": "ratio"}
_LARGEST = 1e15
_CENSUS_CODES = [-111_111_111 * digit for digit in range(2, 10)]  # each is a kind of gap
_LONG_NINES = [float("9" * length + end) for length in range(3, 10) for end in ("", ".9", ".99")]
_NINES = [-99, -99.9, -99.99, *_LONG_NINES, *(-nines for nines in _LONG_NINES)]


class RoleReader:
    """One measure, for every row of a sheet. Its frames and series have the sheet's index."""

    figures: pd.DataFrame  # once read: the columns of `MeasureTable.rows`, NaN in an unusable row

    def __init__(self, sheet: Sheet, roles: Roles, columns: dict[str, int], below: int = 0) -> None:
        self.sheet, self.roles, self.columns, self.below = sheet, roles, columns, below
        self.reason = pd.Series("", sheet.cells.index, dtype="str")  # why a row is unusable
        # A row `lacks_count` if it has a denominator, but no count to go with it.
        self.suppressed = self.lacks_count = pd.Series(False, sheet.cells.index)
        self.notes: list[str] = []
        self.cautions: list[str] = []
        self.file_scale: float | None = None

    def having(self, figures: dict[str, pd.Series]) -> Self:
        """Return the reader with its `figures`: events and then their denominator, or estimates."""
        self.figures = pd.DataFrame(figures).mask(self.reason != "", axis=0)
        return self

    @property
    def shape(self) -> Shape:
        return "estimate" if "estimate" in self.figures else _SHAPES[self.figures.columns[1]]

    def name(self, role: str) -> str:
        return self.sheet.named([self.columns[role]])

    def whole_name(self, role: str) -> str:
        return " + ".join(map(self.name, self.parts(role)))

    def require(self, bad: pd.Series, role: str, problem: str) -> None:
        self.sheet.require(~bad, self.columns[role], problem)

    def numbers(self, role: str, whole: bool = False) -> Numbers:
        self.sheet.require_unmerged(self.columns[role])
        fractions = whole_role(role) in ("events", "estimate")
        numbers = read_figures(self.sheet, self.columns[role], whole, fractions=fractions)
        self.require(numbers.value.abs() > _LARGEST, role, "is too large to be a real figure.")
        self.notes += numbers.notes
        return self.without_placeholders(role, numbers)

    def without_placeholders(self, role: str, numbers: Numbers) -> Numbers:
        """A 9999 that stands for a missing figure would take the first place or the last."""
        is_code = numbers.value.isin(_CENSUS_CODES)
        value = numbers.value.mask(is_code)
        nines = value.isin(_NINES)
        others = value[~nines].dropna()
        if nines.any() and len(others) > 1:
            apart = (value.abs() > 3 * others.abs().max()) | ((value < 0) & (others.min() >= 0))
            self.require(nines & apart, role, LOOKS_LIKE_A_CODE)
        return replace(numbers, value=value) if is_code.any() else numbers

    def fraction_events(self, role: str, numbers: Numbers, size: pd.Series) -> pd.Series:
        """The 4 of `4 / 11`, which publishers print where cases are too few for a rate."""
        problem = "is not out of the row's denominator. Name the column that it is out of."
        self.require((numbers.out_of - size).abs() > 0, role, problem)
        if numbers.events.notna().any():
            self.notes.append(say("read.fractions", column=self.name(role)))
        return numbers.events

    def leave_out(self, rows: pd.Series, reason: str | pd.Series) -> None:
        self.reason = self.reason.mask(rows & (self.reason == ""), reason)

    def needed(self, role: str, numbers: Numbers, absent: pd.Series | None = None) -> pd.Series:
        """The values, with a reason noted for each row that has none."""
        absent = numbers.value.isna() if absent is None else absent
        if absent.any():
            hidden = absent & numbers.kind.isin(["suppressed", "bounded"])
            # Suppression explains a row's other gaps, so it is the reason that is given.
            reason = f"{self.name(role)} is suppressed"
            self.reason = self.reason.mask(hidden & ~self.suppressed, reason)
            self.suppressed = self.suppressed | hidden
            self.leave_out(absent & (numbers.kind == "blank"), f"{self.name(role)} is empty")
            text = self.sheet.text(self.columns[role]).str.slice(0, 60)
            self.leave_out(absent, f"{self.name(role)} holds '" + text + "', not a number")
        return numbers.value

    def count(self, role: str, whole: bool) -> Numbers:
        multiple = stated_multiple(self.sheet.words(self.columns[role]))
        if multiple > 1:
            numbers = self.multiplied(role, multiple)
        else:
            numbers = self.numbers(role, whole or self.is_in_thousands(role))
        self.require(numbers.value < 0, role, "is negative, and a count cannot be.")
        if numbers.percent:
            advice = "expected_rate" if role == "expected" else "estimate, with trials"
            marked = self.sheet.text(self.columns[role]).str.contains("%")
            self.require(marked, role, f"is a percentage, not a count. Give a rate as {advice}.")
        if whole:
            problem = "is not a whole number. If the column holds rates, give it as estimate."
            self.require((numbers.value - numbers.value.round()).abs() > 1e-6, role, problem)
        return numbers

    def multiplied(self, role: str, multiple: int) -> Numbers:
        if whole_role(role) == "events":
            raise InputError(
                f"In {self.sheet.file_name}, {self.name(role)} counts in {multiple:,}s. Chance "
                "is judged from the exact number of events, so give a column that holds it."
            )
        numbers = self.numbers(role)
        self.notes.append(say("read.multiplied", column=self.name(role), multiple=multiple))
        return replace(numbers, value=(numbers.value * multiple).round(6))

    def is_in_thousands(self, role: str) -> bool:
        """A denominator need not be whole, but its `12,345` is not twelve and a bit."""
        column = self.columns[role]
        has_points = self.sheet.cells[column].str.contains(".", regex=False).any()
        is_people = re.search(r"\bpop(ulation)?$", self.sheet.words(column))
        points_group_digits = bool(is_people) and self.sheet.delimiter != ","
        return role != "expected" and (not has_points or points_group_digits)

    def parts(self, role: str) -> list[str]:
        return [part for part in self.columns if whole_role(part) == role]

    def added(self, role: str, parts: list[pd.Series]) -> pd.Series:
        """Return the sum of a role's columns. A gap in one is never taken for zero."""
        if len(parts) > 1:
            columns = (self.columns[part] for part in self.parts(role))
            require_separate_columns(self.sheet, role, dict(zip(columns, parts, strict=True)))
            self.notes.append(say("read.columns_added", columns=self.whole_name(role)))
        return sum(parts[1:], parts[0])

    def unchecked(self, role: str, whole: bool = False) -> pd.Series:
        """Return a count, with no row left out for lacking it."""
        return self.added(role, [self.count(part, whole).value for part in self.parts(role)])

    def size(self, role: str, whole: bool) -> pd.Series:
        """Return a denominator."""
        parts = [self.needed(part, self.count(part, whole)) for part in self.parts(role)]
        size = self.added(role, parts)
        self.lacks_count = size.isna() & pd.concat(parts, axis=1).notna().any(axis=1)
        # An age group with nobody in it may yet be added to another that has people.
        if not getattr(self.roles, "standard", None):
            lack = "it has no expected count: " if role == "expected" else ""
            self.leave_out(size == 0, f"{lack}{self.whole_name(role)} is zero")
        return size

    def scale_of(self, rates: Numbers, size: pd.Series, bounded: bool) -> float:
        """Return the `estimate`'s scale, which is 100 for percentages."""
        column, name = self.columns["estimate"], self.name("estimate")
        scale, why = settle_scale(self.sheet, column, rates, size, bounded, self.roles.per)
        self.notes.append(say("read.scale", column=name, scale=scale, evidence=why))
        self.file_scale = float(scale)
        return scale
