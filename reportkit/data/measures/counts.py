"""Events with their denominator, or with a printed rate that shows what they are out of.

The count over the rate is the denominator or, for a standardised rate, the `effective` population:
the one in which that count would give that rate. Its variance is then rate² / count (Keyfitz 1966).
Counts that a publisher hid for being small become ranges: never zeros, never gaps.
"""

import re

import numpy as np
import pandas as pd
from scipy.special import pdtr

from reportkit.data.layout.sheet import Sheet, heading_words
from reportkit.data.measures.ages import age_columns
from reportkit.data.measures.column_evidence import disagrees
from reportkit.data.measures.estimates import is_named_a_share
from reportkit.data.measures.role_reader import RoleReader
from reportkit.data.measures.roles import PUBLISHED_RATES, count_columns
from reportkit.data.publishers.wonder import FEWEST_SHOWN, could_be_below, is_wonder
from reportkit.data.roster.sums import add_columns
from reportkit.data.small_counts import beside_a_range, is_small
from reportkit.data.values.ids import read_ids
from reportkit.data.values.numbers import read_numbers
from reportkit.data.values.rate_scale import rounding_step, scale_against_counts, stated_scale
from reportkit.errors import InputError
from reportkit.text import say

_MOST_FOR_NONE = 10  # where more events than this are due, a count is not zero
_HIGHEST_THRESHOLD = 50
_LIKELY_SMALL = 0.05  # the least chance of so small a count, for the typical unit that is marked
MOST_MISPRINTS = 0.3  # where more rows than this disagree with the counts, a rate is not crude
_FURTHEST = 5  # times by which standardising is believed to change the overall rate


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

    def bound_suppressed(self, part: str) -> None:
        """Rewrite marks such as `Suppressed` as `<10`: the publisher's rule, or the least shown."""
        sheet, column = self.sheet, self.columns[part]
        events = read_numbers(sheet, column, whole=True, strict=False)
        hidden, threshold, is_inferred = events.kind == "suppressed", FEWEST_SHOWN, False
        if hidden.any() and not is_wonder(sheet):
            threshold = max(events.value[events.value > 0].min(), self.below)
            hidden = self.likely_small(hidden, events.value, threshold)
            is_inferred = threshold != self.below
        if hidden.any():
            bounded = sheet.cells[column].mask(hidden, f"<{threshold:.0f}")
            facts = {"column": self.name(part), "file": sheet.file_name, "cells": hidden.sum()}
            note = say("read.suppressed_under", threshold=threshold, inferred=is_inferred, **facts)
            self.sheet, self.notes = sheet.with_text(column, bounded), [*self.notes, note]

    def likely_small(self, marked: pd.Series, events: pd.Series, threshold: float) -> pd.Series:
        """Return the `marked` rows whose count the table shows to be under the threshold.

        Counts under the small-count rule are about to be withheld, so they have no say.
        """
        sheet, roles, below = self.sheet, self.roles, self.below
        size = add_columns(sheet, count_columns(self.columns)[0], whole=False)
        ages = age_columns(sheet, getattr(roles, "age", None))
        withheld = is_small(events, size if roles.trials else np.inf, below) | (size < below)
        rates = events.mask(withheld) / size
        strata = read_ids(sheet, ages) if ages else np.zeros(len(sheet))
        rate = rates.groupby(strata).transform("median")
        if getattr(roles, "standard", None):  # events may be so rare at an age that all are hidden
            rate = rate.fillna(0)
        due, is_by_size = rate * size, size[marked].max() < size[rates.notna()].min()
        small = marked & could_be_below(threshold, due) & (1 < threshold <= _HIGHEST_THRESHOLD)
        if not ages:
            # Marks may instead be for few cases, for few without the event, or for poor data.
            small &= not (is_by_size or (roles.trials and rates.median() > 0.5))
            small &= pdtr(threshold - 1, due[small].median()) > _LIKELY_SMALL
        return small

    def events(self, size: pd.Series, bounded: bool) -> tuple[pd.Series, pd.Series]:
        """Return the least and the most that each row's count can be, over all of its columns."""
        least, most = zip(*(self.part(p, size, bounded) for p in self.parts("events")), strict=True)
        has_range = np.greater(most, least).any(axis=0)
        lows, highs = beside_a_range(np.array(least), np.array(most), has_range, self.below)
        total = self.added("events", list(least)).mask(has_range, lows.sum(axis=0))
        return total, total.mask(has_range, np.minimum(highs.sum(0), size if bounded else np.inf))

    def part(self, part: str, size: pd.Series, bounded: bool) -> tuple[pd.Series, pd.Series]:
        """Return the least and the most that each count can be, in one of the events' columns."""
        numbers = self.count(part, whole=True)
        events = numbers.value.fillna(self.fraction_events(part, numbers, size))
        self.check_not_rates(part, events)
        # A publisher who prints zeros hides only counts from one up.
        floor = numbers.high.clip(upper=float((events == 0).any())).mask(bounded & (size == 0), 0)
        is_range = numbers.kind == "bounded"
        least = events.mask(is_range, numbers.low.fillna(floor))
        most = events.mask(is_range, numbers.high)
        self.require(is_range & ((least > most) | (least < 0)), part, "is not a possible count.")
        if bounded:
            most = most.mask(is_range, np.fmin(most, size))
        lacks_count = most.isna() & (self.reason == "")
        self.lacks_count = self.lacks_count | lacks_count
        self.needed(part, numbers, most.isna())
        self.check_dashes(part, lacks_count, events, size)
        return least.where(most.notna()), most

    def check_not_rates(self, part: str, events: pd.Series) -> None:
        column = self.columns[part]
        is_percent = stated_scale(heading_words(self.sheet.own[column])) == 100
        has_both = self.sheet.text(column).str.contains("[(/]").any()  # `409 (32.4)`
        holds_counts = has_both or (is_percent and events.max() > 100)
        if _names_a_rate(self.sheet, column) and not holds_counts:
            problem = "is named as a rate, but events must be a count. Give a rate as estimate."
            advice = "If it does hold counts, begin its heading with 'Number'."
            self.sheet.refuse_column(column, f"{problem} {advice}")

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

    def check_expected(self, events: pd.Series, expected: pd.Series) -> None:
        usable = self.reason == ""
        observed, total = events[usable].sum(), expected[usable].sum()
        advice = "If it holds rates, give it as expected_rate, beside events and trials."
        if _names_a_rate(self.sheet, self.columns["expected"]):
            problem = f"is named as a rate, but expected must be a count. {advice}"
            self.sheet.refuse_column(self.columns["expected"], problem)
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
        belied = usable & (rates == 0) & (least > 0)
        self.require(belied, role, "is zero, though there were events.")
        # An adjusted rate is observed over expected, times the overall rate.
        unknown = usable & ((least == 0) | (most > least))
        if unknown.any():
            self.cautions.append(say("caution.assumed_case_mix", rows=unknown.sum()))
        return (events / rates).mask(unknown, trials)

    def without_denominator(self) -> dict[str, pd.Series]:
        """Return the events, with `trials` for a share or else `exposure`, and their `blur`."""
        events, most = self.events(pd.Series(np.nan, self.reason.index), bounded=False)
        self.leave_out(most > events, f"{self.whole_name('events')} is suppressed")
        self.leave_out(events == 0, say("read.no_denominator"))
        size, blur = self.worked_back(events)
        size = size.mask((size - size.round()).abs() <= blur / 2, size.round())
        self.lacks_count = self.reason != ""  # a sum would lack this row's denominator
        self.cautions.append(say("caution.worked_back"))
        words = self.sheet.words(self.columns["estimate"])
        is_share = self.file_scale in (1, 100) and not (events > size).any()
        is_share &= is_named_a_share(words) or not stated_scale(words)  # unlike `per 100 beds`
        return {"events": events, "trials" if is_share else "exposure": size, "blur": blur}

    def with_population(self) -> dict[str, pd.Series]:
        """Return the counts and, unless the rate is their crude one, `effective` and its `blur`."""
        figures, rates = self.read("exposure"), self.numbers("estimate").value
        events, people = figures["events"], figures["exposure"]
        events = events.where((self.reason == "") & (figures.get("events_max", events) == events))
        shown = rates.where((events > 0) & ~is_small(events, np.inf, self.below))
        crude = events / people * (scale_against_counts(shown, events, people) or np.inf)
        agree = np.isfinite(crude) & ~disagrees(shown, crude)
        if not (~agree[shown.notna()]).mean() >= MOST_MISPRINTS:
            return figures
        effective, blur = self.worked_back(events)
        is_far = not 1 / _FURTHEST < (effective / people).median() < _FURTHEST
        problem = "is too far from the events over their population to be their standardised rate."
        self.require(shown.notna() & is_far, "estimate", f"{problem} Check per, and the columns.")
        self.cautions.append(say("caution.precision_from_count"))
        return figures | {"effective": effective, "blur": blur}

    def worked_back(self, events: pd.Series) -> tuple[pd.Series, pd.Series]:
        numbers = self.numbers("estimate")
        rates = self.needed("estimate", numbers, numbers.value.isna() & (events > 0))
        self.require(rates < 0, "estimate", "is negative, and a rate cannot be.")
        self.require((rates > 0) & (events == 0), "estimate", "is not 0, but there were no events.")
        # Taken as vast, the unknown denominators give no hint of the scale.
        scale = self.scale_of(numbers, pd.Series(1e15, rates.index), bounded=False)
        return size_from_rate(events, rates, scale, self.below)


def _names_a_rate(sheet: Sheet, column: int) -> bool:
    """`Expected rate` and `% passed`; not `Deaths, n (%)` or `Expected at the UK rate`."""
    words = heading_words(sheet.own[column])
    is_count = re.search(r"\b(count|number|num|numerator|no|n|at|if)\b|#", words)
    words = re.sub(r"\d ?%|\b(heart|flow|respiratory) rate", "", words)  # `Scored 80% or more`
    return bool(re.search(r"\brate\b", words) or stated_scale(words)) and not is_count


def size_from_rate(
    events: pd.Series, rates: pd.Series, scale: float, below: int
) -> tuple[pd.Series, pd.Series]:
    """Return count over rate, and the width of the range that the rate's rounding leaves for it."""
    step = rounding_step(rates[events >= below], 0.8)
    rates = rates.mask(rates == 0, step / 4)  # the middle of what is printed as zero
    size = events.where(events > 0) * scale / rates
    return size, size * step / rates
