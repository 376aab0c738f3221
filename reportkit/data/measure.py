"""The columns of one measure become checked figures, row by row."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportkit.data.numbers import Numbers, read_numbers, require_numbers
from reportkit.data.scale import scale_against_counts, scale_words, settle_scale, stated_scale
from reportkit.data.sheet import Sheet, heading_words
from reportkit.data.table import Shape
from reportkit.data.wording import counted
from reportkit.errors import InputError
from reportkit.parameters import Roles

DENOMINATORS = ("trials", "exposure", "expected")
PUBLISHED_RATES = ("expected_rate", "adjusted_rate")
FIGURE_ROLES = ("events", *DENOMINATORS, "estimate", "se", "ci_low", "ci_high", *PUBLISHED_RATES)

_LARGEST = 1e15
_SHAPES: dict[str, Shape] = {"trials": "proportion", "exposure": "rate", "expected": "ratio"}


@dataclass(frozen=True, repr=False)
class MeasureRows:
    """One measure, for every row of a sheet. The frames and series have the sheet's index."""

    shape: Shape
    figures: pd.DataFrame  # the float columns of `UnitTable.units`; all NaN in an unusable row
    reason: pd.Series  # why a row is unusable, or ""
    suppressed: pd.Series  # it is unusable because the publisher hid a figure
    lacks_count: pd.Series  # it has a denominator, but no count to go with it
    columns: dict[str, int]  # role -> column
    notes: tuple[str, ...]
    cautions: tuple[str, ...]
    file_scale: float | None


def role_columns(sheet: Sheet, roles: Roles) -> dict[str, int]:
    named = {role: getattr(roles, role, None) for role in FIGURE_ROLES}
    return {role: sheet.find(name, role) for role, name in named.items() if name}


def read_measure(sheet: Sheet, roles: Roles) -> MeasureRows:
    """Read and check one measure. Take out total rows first: they may break its rules."""
    reader = _Reader(sheet, roles)
    shape, figures = reader.read()
    unusable = reader.reason != ""
    table = pd.DataFrame(figures).mask(unusable, axis=0)
    return MeasureRows(
        shape,
        table,
        reader.reason,
        reader.suppressed,
        reader.lacks_count,
        reader.columns,
        tuple(reader.notes),
        tuple(reader.cautions),
        reader.file_scale,
    )


class _Reader:
    def __init__(self, sheet: Sheet, roles: Roles) -> None:
        self.sheet, self.roles = sheet, roles
        self.columns = role_columns(sheet, roles)
        self.reason = pd.Series("", sheet.cells.index, dtype="str")
        self.suppressed = self.lacks_count = pd.Series(False, sheet.cells.index)
        self.notes: list[str] = []
        self.cautions: list[str] = []
        self.file_scale: float | None = None

    def read(self) -> tuple[Shape, dict[str, pd.Series]]:
        given = self.columns
        denominator = next((role for role in DENOMINATORS if role in given), None)
        self.check_distinct()
        if "events" in given and denominator and not given.keys() & {"se", "ci_low"}:
            return self.counts(denominator)
        if "estimate" not in given:
            raise InputError(what_is_needed(self.sheet))
        if given.keys() & {"events", *PUBLISHED_RATES}:
            raise InputError(
                "Give events with their denominator, or an estimate with its error: not both. "
                "expected_rate and adjusted_rate go with events and trials."
            )
        estimate = self.numbers("estimate")
        if given.keys() & {"se", "ci_low"} or (estimate.value + estimate.low).notna().any():
            return "estimate", self.estimate_with_error(estimate)
        if denominator is None:
            raise InputError(what_is_needed(self.sheet))
        return _SHAPES[denominator], self.rate_with_denominator(estimate, denominator)

    def check_distinct(self) -> None:
        roles: dict[int, str] = {}
        for role, column in self.columns.items():
            if (other := roles.setdefault(column, role)) != role and role != "ci_high":
                raise InputError(f"{other} and {role} are both {self.name(role)}: change one.")

    def name(self, role: str) -> str:
        return self.sheet.named([self.columns[role]])

    def require(self, bad: pd.Series, role: str, problem: str) -> None:
        self.sheet.require(~bad, self.columns[role], problem)

    def numbers(self, role: str, whole: bool = False) -> Numbers:
        numbers = read_numbers(self.sheet, self.columns[role], whole)
        require_numbers(self.sheet, self.columns[role], numbers)
        self.require(numbers.value.abs() > _LARGEST, role, "is too large to be a real figure.")
        self.notes += numbers.notes
        return numbers

    def leave_out(self, rows: pd.Series, reason: str | pd.Series) -> None:
        self.reason = self.reason.mask(rows & (self.reason == ""), reason)

    def needed(self, role: str, numbers: Numbers, absent: pd.Series | None = None) -> pd.Series:
        """The values, with a reason noted for each row that has none."""
        absent = numbers.value.isna() if absent is None else absent
        if absent.any():
            hidden = absent & numbers.kind.isin(["suppressed", "bounded"])
            self.suppressed = self.suppressed | (hidden & (self.reason == ""))
            self.leave_out(hidden, f"{self.name(role)} is suppressed")
            self.leave_out(absent & (numbers.kind == "blank"), f"{self.name(role)} is empty")
            text = self.sheet.text(self.columns[role]).str.slice(0, 60)
            self.leave_out(absent, f"{self.name(role)} holds '" + text + "', not a number")
        return numbers.value

    def count(self, role: str, whole: bool) -> Numbers:
        numbers = self.numbers(role, whole)
        self.require(numbers.value < 0, role, "is negative, and a count cannot be.")
        if numbers.percent:
            advice = "expected_rate" if role == "expected" else "estimate, with trials"
            marked = self.sheet.text(self.columns[role]).str.contains("%")
            self.require(marked, role, f"is a percentage, not a count. Give a rate as {advice}.")
        if whole:
            self.require(
                (numbers.value - numbers.value.round()).abs() > 1e-6,
                role,
                "is not a whole number. If the column holds rates, give it as estimate.",
            )
        return numbers

    def size(self, role: str, whole: bool) -> pd.Series:
        size = self.needed(role, self.count(role, whole))
        self.leave_out(size == 0, f"{self.name(role)} is zero")
        return size

    def counts(self, denominator: str) -> tuple[Shape, dict[str, pd.Series]]:
        size = self.size(denominator, whole=denominator == "trials")
        numbers = self.count("events", whole=True)
        if _names_a_rate(self.sheet, self.columns["events"]):
            self.cautions.append(
                f"{self.name('events')} is named like a rate, but was read as a count of events."
            )
        least, most = self.bounds(numbers, size if denominator == "trials" else None)
        self.lacks_count = most.isna() & (self.reason == "")
        self.needed("events", numbers, most.isna())
        over = (least > size) if denominator == "trials" else (least > 0) & (size == 0)
        if over.any():
            limit = f"{size[over].iloc[0]:,.10g} in {self.name(denominator)}"
            self.require(over, "events", f"is more than the {limit}, which it should be out of.")
        figures = {"events": least, denominator: size}
        if (most > least)[self.reason == ""].any():
            figures["events_max"] = most
        if denominator == "expected":
            self.check_expected((least + most) / 2, size)
        for role in self.columns.keys() & PUBLISHED_RATES:
            if denominator != "trials":
                raise InputError(f"{role} goes with events and trials, not with {denominator}.")
            figures["expected"] = self.expected_from_rate(role, least, most, size)
        return _SHAPES[denominator], figures

    def bounds(self, numbers: Numbers, trials: pd.Series | None) -> tuple[pd.Series, pd.Series]:
        """The least and the most that each count can be."""
        bounded = numbers.kind == "bounded"
        # A publisher who prints zeros hides only counts from one up.
        floor = numbers.high.clip(upper=float((numbers.value == 0).any()))
        least = numbers.value.mask(bounded, numbers.low.fillna(floor))
        most = numbers.value.mask(bounded, numbers.high)
        self.require(bounded & ((least > most) | (least < 0)), "events", "is not a possible count.")
        if trials is not None:
            most = most.mask(bounded, np.fmin(most, trials))
        return least, most

    def check_expected(self, events: pd.Series, expected: pd.Series) -> None:
        usable = self.reason == ""
        observed, total = events[usable].sum(), expected[usable].sum()
        advice = "If it holds rates, give it as expected_rate, beside events and trials."
        if _names_a_rate(self.sheet, self.columns["expected"]):
            raise InputError(
                f"In {self.sheet.file_name}, {self.name('expected')} is named as a rate, but "
                f"expected must be a count. {advice}"
            )
        if not total / 2 <= observed <= total * 2 and abs(observed - total) > 4 * np.sqrt(total):
            raise InputError(
                f"In {self.sheet.file_name}, {self.name('events')} adds up to {observed:,.0f} but "
                f"{self.name('expected')} to {total:,.1f}, so it cannot hold expected counts. "
                + advice
            )

    def expected_from_rate(
        self, role: str, least: pd.Series, most: pd.Series, trials: pd.Series
    ) -> pd.Series:
        rates, events = self.needed(role, self.numbers(role)), (least + most) / 2
        self.require(rates < 0, role, "is negative, and a rate cannot be.")
        usable = self.reason == ""
        if not events[usable].sum():
            return trials * 0.5  # nothing can be ranked, and the analysis says why
        scale = scale_against_counts(rates.where(usable), events, trials)
        if scale is None:
            raise InputError(
                f"In {self.sheet.file_name}, {self.name(role)} does not agree with the overall "
                f"rate of {self.name('events')} on any scale, so it cannot be the {role}."
            )
        self.notes.append(f"Set against the counts, {self.name(role)} holds {scale_words(scale)}.")
        rates = rates / scale
        if role == "expected_rate":
            self.require(usable & (rates >= 1), role, "leaves no room for any other outcome.")
            self.leave_out(rates == 0, f"{self.name(role)} is zero")
            return rates * trials
        self.require(
            usable & (rates == 0) & (least > 0), role, "is zero, though there were events."
        )
        # An adjusted rate is observed over expected, times the overall rate.
        overall = events[usable].sum() / trials[usable].sum()
        unknown = usable & ((least == 0) | (most > least))
        if unknown.any():
            self.cautions.append(
                "An adjusted rate does not show the case mix of a unit with no events or a hidden "
                f"count. The average case mix was assumed in {counted(unknown.sum(), 'such row')}."
            )
        return (events * overall / rates).mask(unknown, overall * trials).clip(upper=0.99 * trials)

    def rate_with_denominator(self, rates: Numbers, denominator: str) -> dict[str, pd.Series]:
        size = self.size(denominator, whole=False)
        self.lacks_count = rates.value.isna() & (self.reason == "")
        values = self.needed("estimate", rates)
        self.require(values < 0, "estimate", "is negative. Give its se, or ci_low and ci_high.")
        bounded, name = denominator == "trials", self.name("estimate")
        if rates.percent or self.roles.per is None:
            scale, why = settle_scale(self.sheet, self.columns["estimate"], rates, size, bounded)
        else:
            scale, why = self.roles.per, "per says so"
        if why:
            self.notes.append(f"{name} holds {scale_words(scale)}: {why}.")
        else:
            self.cautions.append(
                f"The file does not state the scale of {name}. It was read as percentages."
            )
        if bounded:
            problem = f"is too high for {scale_words(scale)}. Set per to the file's scale."
            self.require(values > scale, "estimate", problem)
        self.file_scale = float(scale)
        return {"events": values / scale * size, denominator: size}

    def estimate_with_error(self, estimate: Numbers) -> dict[str, pd.Series]:
        if self.roles.smoothed is None:
            raise InputError(
                f"{self.name('estimate')} comes with an error or interval. Say whether the "
                "publisher has already shrunk them towards the average: set smoothed to yes or "
                "no. Shrinking twice erases real differences."
            )
        figures = {"estimate": self.needed("estimate", estimate)}
        if "se" in self.columns:
            figures["se"] = self.standard_errors()
        else:
            figures["ci_low"], figures["ci_high"] = self.interval(estimate)
        if "trials" in self.columns:
            figures["trials"] = self.count("trials", whole=False).value
        return figures

    def standard_errors(self) -> pd.Series:
        errors = self.needed("se", self.numbers("se"))
        if (errors < 0).any():  # tables often print errors in brackets, as accounts do losses
            errors = errors.mask(self.sheet.text(self.columns["se"]).str.match(r"\(\d"), -errors)
        self.require(errors < 0, "se", "is negative, and a standard error cannot be.")
        self.leave_out(errors == 0, f"{self.name('se')} is zero")
        return errors

    def interval(self, estimate: Numbers) -> tuple[pd.Series, pd.Series]:
        role = "ci_low" if "ci_low" in self.columns else "estimate"
        if role == "ci_low" and self.columns["ci_low"] != self.columns["ci_high"]:
            low, high = (self.needed(end, self.numbers(end)) for end in ("ci_low", "ci_high"))
        else:
            both = estimate if role == "estimate" else self.numbers(role)
            low, high = both.low, both.high
            self.leave_out(low.isna() | high.isna(), f"{self.name(role)} gives no interval")
            self.notes.append(f"Both ends of each interval were read from {self.name(role)}.")
        usable = self.reason == ""
        self.require(usable & (low > high), role, "gives a lower limit above the upper limit.")
        outside = usable & ((estimate.value < low) | (estimate.value > high))
        if outside.any():
            ends = f"{low[outside].iloc[0]:,.10g} to {high[outside].iloc[0]:,.10g}"
            self.require(outside, "estimate", f"lies outside its interval, {ends}.")
        self.leave_out(low == high, "its interval has no width")
        return low, high


def _names_a_rate(sheet: Sheet, column: int) -> bool:
    """`Expected rate` and `% passed`; not `Deaths, n (%)` or `Expected at the UK rate`."""
    words = heading_words(sheet.own[column])
    is_count = re.search(r"\b(count|number|num|numerator|no|n|at|if)\b|#", words)
    return bool(re.search(r"\brate\b", words) or stated_scale(words)) and not is_count


def what_is_needed(sheet: Sheet) -> str:
    found = f"Its columns of numbers are {sheet.named(sheet.numeric, 12)}."
    return (
        f"To rank the units in {sheet.file_name}, their figures need denominators or errors: "
        "without them, chance cannot be told from a real difference. Name one of these:\n"
        "  events, with trials, exposure or expected\n"
        "  estimate, with se, with ci_low and ci_high, or with trials\n"
        "  outcome, where each row is a person\n"
        + (found if sheet.numeric else f"Its columns are {sheet.named(sheet.columns, 12)}.")
    )
