"""Events with their denominator, and a publisher's adjustment of them."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from reportkit.data.layout.sheet import Sheet, heading_words
from reportkit.data.measures.role_reader import RoleReader
from reportkit.data.measures.roles import PUBLISHED_RATES
from reportkit.data.small_counts import beside_a_range
from reportkit.data.values.numbers import Numbers
from reportkit.data.values.rate_scale import scale_against_counts, stated_scale
from reportkit.errors import InputError
from reportkit.text import say

_MOST_FOR_NONE = 10  # where more events than this are due, a count is not zero


class CountReader(RoleReader):
    def read(self, denominator: str) -> dict[str, pd.Series]:
        size = self.size(denominator, whole=denominator == "trials")
        least, most = self.events(size, bounded=denominator == "trials")
        # Only trials bound a count. Any other denominator may have been rounded to zero.
        if denominator == "trials" and (over := least > size).any():
            limit = f"{size[over].iloc[0]:,.10g} in {self.whole_name(denominator)}"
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
        return figures

    def events(self, size: pd.Series, bounded: bool) -> tuple[pd.Series, pd.Series]:
        """Return the least and the most that each row's count can be, over all of its columns."""
        least, most = zip(*(self.part(p, size, bounded) for p in self.parts("events")), strict=True)
        has_range = np.greater(most, least).any(axis=0)
        lows, highs = beside_a_range(np.array(least), np.array(most), has_range, self.below)
        total = self.added("events", list(least)).mask(has_range, lows.sum(axis=0))
        return total, total.mask(has_range, np.minimum(highs.sum(0), size if bounded else np.inf))

    def part(self, part: str, size: pd.Series, bounded: bool) -> tuple[pd.Series, pd.Series]:
        numbers = self.count(part, whole=True)
        events = numbers.value.fillna(self.fraction_events(part, numbers, size))
        numbers = replace(numbers, value=events)
        self.check_not_rates(part, events)
        least, most = self.bounds(part, numbers, size if bounded else None)
        lacks_count = most.isna() & (self.reason == "")
        self.lacks_count = self.lacks_count | lacks_count
        self.needed(part, numbers, most.isna())
        self.check_dashes(part, lacks_count, events, size)
        return least.where(most.notna()), most

    def check_not_rates(self, part: str, events: pd.Series) -> None:
        column = self.columns[part]
        is_percent = stated_scale(heading_words(self.sheet.own[column])) == 100
        has_both = self.sheet.text(column).str.contains("[(/]").any()  # `409 (32.4)`
        if _names_a_rate(self.sheet, column) and not (
            has_both or (is_percent and events.max() > 100)
        ):
            raise InputError(
                f"In {self.sheet.file_name}, {self.name(part)} is named as a rate, but events "
                "must be a count. Give a rate as estimate. If it does hold counts, begin its "
                "heading with 'Number'."
            )

    def check_dashes(self, part: str, gaps: pd.Series, events: pd.Series, size: pd.Series) -> None:
        """Were a dash for none read as missing, the units with the lowest counts would vanish."""
        column = self.columns[part]
        dashes = gaps & self.sheet.text(column).isin(["-", "–", "—"])
        if dashes.any() and not (events == 0).any():
            due = size * events.sum() / max(size[events.notna()].sum(), 1e-9)
            self.require(
                dashes & (due < _MOST_FOR_NONE),
                part,
                "could mean none or not known, and the column has no 0 to show which. Write 0 for "
                "none. For not known, empty the cell, or add "
                f"{self.sheet.headings[column]}!=- to where.",
            )

    def bounds(
        self, part: str, numbers: Numbers, trials: pd.Series | None
    ) -> tuple[pd.Series, ...]:
        bounded = numbers.kind == "bounded"
        # A publisher who prints zeros hides only counts from one up.
        floor = numbers.high.clip(upper=float((numbers.value == 0).any()))
        if trials is not None:
            floor = floor.mask(trials == 0, 0)
        least = numbers.value.mask(bounded, numbers.low.fillna(floor))
        most = numbers.value.mask(bounded, numbers.high)
        self.require(bounded & ((least > most) | (least < 0)), part, "is not a possible count.")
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
                f"In {self.sheet.file_name}, {self.whole_name('events')} adds up to "
                f"{observed:,.0f} but {self.name('expected')} to {total:,.1f}, so it cannot hold "
                f"expected counts. {advice}"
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
                f"rate of {self.whole_name('events')} on any scale, so it cannot be the {role}."
            )
        self.notes.append(say("read.scale", column=self.name(role), scale=scale, evidence="counts"))
        rates = rates / scale
        if role == "expected_rate":
            self.require(usable & (rates >= 1), role, "leaves no room for any other outcome.")
            self.leave_out(rates == 0, f"{self.name(role)} is zero")
            return rates * trials
        self.require(
            usable & (rates == 0) & (least > 0), role, "is zero, though there were events."
        )
        # An adjusted rate is observed over expected, times the overall rate.
        unknown = usable & ((least == 0) | (most > least))
        if unknown.any():
            self.cautions.append(say("caution.assumed_case_mix", rows=unknown.sum()))
        return (events / rates).mask(unknown, trials)


def _names_a_rate(sheet: Sheet, column: int) -> bool:
    """`Expected rate` and `% passed`; not `Deaths, n (%)` or `Expected at the UK rate`."""
    words = heading_words(sheet.own[column])
    is_count = re.search(r"\b(count|number|num|numerator|no|n|at|if)\b|#", words)
    words = re.sub(r"\d ?%|\b(heart|flow|respiratory) rate", "", words)  # `Scored 80% or more`
    return bool(re.search(r"\brate\b", words) or stated_scale(words)) and not is_count
