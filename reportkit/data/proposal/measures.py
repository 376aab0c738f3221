"""Every measure that a table's columns could hold, by their headings and their arithmetic."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import permutations, product

import pandas as pd

from reportkit.data.layout.sheet import Sheet
from reportkit.data.measures.column_evidence import (
    ADJUSTED,
    crude_fit,
    figures_in,
    is_interval,
    limit_pairs,
    other_rates,
    signs_of_adjustment,
    some_rows,
)
from reportkit.data.measures.estimates import kind_of_error, stated_level
from reportkit.data.measures.roles_by_name import has_intervals, plainly_named
from reportkit.data.roster.unit_column import holds_times, is_id
from reportkit.data.values.rate_scale import stated_scale

YEARS = re.compile(r"(?<!\d)(19|20)\d\d(?: ?[-/_] ?(?:\d{4}|\d\d))?(?!\d)")

_EXPECTED = re.compile(r"\b(expected|predicted|exp)\b")
_OBSERVED = re.compile(r"\b(observed|actual|obs)\b")
_RATE = re.compile(r"\b(rate|proportion|prevalence|incidence|share)\b|^p$")
_ERROR_WORDS = re.compile(
    r"\b(se|s e|sem|std ?err(or)?|standard error|margin of error|moe|estimate|est|of|the)\b|\W"
)
_OPPOSITES = re.compile(r"(pass|success).*fail|(died|deaths).*surviv")
_GENERAL = re.compile(r"count|numerator|denominator|n|total")
_MOST_COLUMNS = 400
_NEAR = 3

Columns = dict[str, int]


@dataclass(frozen=True)
class Candidate:
    columns: Columns  # role -> column
    is_sure: bool = True  # the file supports it, as against merely allowing it
    scale: int | None = None  # that of a crude rate printed beside counts


def find_measures(sheet: Sheet) -> list[Candidate]:
    """Where two candidates are one measure in two forms, only the better form is given."""
    table = _Figures(sheet)
    counts, ratios = table.counts(), list(table.ratios())
    estimates = [*table.intervals(), *table.errors()]
    estimates = list({found.columns["estimate"]: found for found in estimates[::-1]}.values())[::-1]
    adjusted = {found.columns["events"] for found in ratios}
    counts = [
        table.with_adjustment(c, estimates) for c in counts if c.columns["events"] not in adjusted
    ]
    estimates = [e for e in estimates if not any(table.repeats(e, c) for c in counts + ratios)]
    counts = [kept for found in counts if (kept := table.beside(found, estimates))]
    found = [*estimates, *ratios, *counts]
    if not any(candidate.is_sure for candidate in found):
        found += [c for c in table.rates() if not estimates] or (
            [] if found else table.any_counts()
        )
    if len(sheet.own) > _MOST_COLUMNS:  # some were not looked at
        return [replace(candidate, is_sure=False) for candidate in found]
    return found


class _Figures:
    def __init__(self, sheet: Sheet) -> None:
        self.sheet, rows = sheet, some_rows(sheet)
        years = plainly_named(sheet, "period")
        columns = [c for c in sheet.numeric if not is_id(sheet, c) and c not in years]
        self.values = {column: figures_in(rows, column) for column in columns[:_MOST_COLUMNS]}
        self.limits = [pair for pair in limit_pairs(sheet) if set(pair) <= self.values.keys()]
        self.error_kinds = {c: kind for c in self.values if (kind := kind_of_error(sheet, c))}
        apart = {*self.error_kinds, *(column for pair in self.limits for column in pair)}
        self.figures = [column for column in self.values if column not in apart]
        self.whole = [
            c for c in self.figures if _are_counts(self.values[c]) and not self.is_rate(c)
        ]
        # `deaths_2019` is a plain name, but for the year.
        undated = replace(sheet, own=tuple(YEARS.sub("", heading) for heading in sheet.own))
        self.named = {
            role: [column for column in plainly_named(undated, role) if column in self.figures]
            for role in ("events", "trials", "exposure", "estimate")
        }
        self.adjustments = signs_of_adjustment(sheet)
        self.said_in_cells = any(column not in sheet.numeric for column in self.adjustments)

    def is_rate(self, column: int) -> bool:
        words = self.sheet.words(column)
        has_signs = self.sheet.sample[column].str.fullmatch(r"[^(]*%").any()
        is_count = re.search(r"\b(number|count|n|cases|deaths)\b|#", self.sheet.own[column].lower())
        return bool(has_signs or stated_scale(words) or (_RATE.search(words) and not is_count))

    def year(self, column: int) -> str | None:
        return found[0] if (found := YEARS.search(self.sheet.words(column))) else None

    def go_together(self, first: int, second: int) -> bool:
        """Not where they are for different years, or under different headings."""
        above = [self.sheet.parts[column][:-1] for column in (first, second)]
        years = {self.year(first), self.year(second)} - {None}
        return first != second and len(years) < 2 and (above[0] == above[1] or not all(above))

    def fits_within(self, events: int, size: int) -> bool:
        over = self.values[events] > self.values[size]
        return bool(over.mean() < 0.02 and (self.values[events] < self.values[size]).any())

    def near(self, *columns: int) -> list[int]:
        span = range(min(columns) - _NEAR, max(columns) + _NEAR + 1)
        return [column for column in span if column in self.figures and column not in columns]

    def scale_of(self, events: int, size: int, rates: list[int], share: float = 0.85) -> int | None:
        ours = self.values[events] / self.values[size]
        fits = (crude_fit(self.values[rate], ours) for rate in rates)
        return next((scale for scale, agree in fits if agree >= share), None)

    def counts(self) -> list[Candidate]:
        """Plainly named pairs, and pairs whose quotient is printed near them in any language."""
        sizes = self.named["trials"] + self.named["exposure"]
        cases = [c for c in sizes if re.search("cases|admissions|births", self.sheet.words(c))]
        named = [
            *product(self.named["events"], sizes),
            *product([] if self.named["events"] else cases, self.named["exposure"]),
        ]
        near = [(a, b) for a in self.whole for b in self.near(a) if b in self.whole]
        # Among many other figures, a rate that comes with its counts need not be the subject.
        is_mixed = len(self.figures) > 12
        found: dict[tuple[int, int], Candidate] = {}
        for events, size in dict.fromkeys(named + near):
            is_named, is_exposure = (events, size) in named, size in self.named["exposure"]
            if events not in self.whole or not self.go_together(events, size):
                continue
            if not (is_exposure or self.fits_within(events, size)):
                continue
            if not is_named and any(e == events and c.scale for (e, _), c in found.items()):
                continue
            rates = [c for c in self.near(events, size) if c not in self.whole or size in sizes]
            rates = [c for c in self.figures if c not in self.whole] + rates if is_named else rates
            scale = self.scale_of(events, size, rates or self.near(events, size))
            if is_named or (scale and not _EXPECTED.search(self.sheet.words(size))):
                is_exposure |= size not in self.whole or (
                    (scale or 0) > 100 and self.is_general(size, sizes)
                )
                columns = {"events": events, "exposure" if is_exposure else "trials": size}
                found[events, size] = Candidate(columns, is_named or not is_mixed, scale)
        return list(found.values())

    def is_general(self, column: int, named: list[int]) -> bool:
        """`Denominator` does not say what it counts."""
        return column not in named or bool(_GENERAL.fullmatch(self.sheet.words(column)))

    def ratios(self) -> Iterator[Candidate]:
        for expected in self.figures:
            words = self.sheet.words(expected)
            if not _EXPECTED.search(words) or self.is_rate(expected) or _OBSERVED.search(words):
                continue
            due = self.values[expected]
            close = [
                column
                for column in self.whole
                if self.go_together(column, expected)
                and not _EXPECTED.search(self.sheet.words(column))
                and 0.5 < self.values[column][due.notna()].sum() / max(due.sum(), 1e-9) < 2
            ]
            observed = [c for c in close if _OBSERVED.search(self.sheet.words(c))]
            named = observed or [
                c for c in close if c in self.named["events"] + self.named["trials"]
            ]
            stem = _EXPECTED.sub("", words).split()
            alike = [c for c in close if _OBSERVED.sub("", self.sheet.words(c)).split() == stem]
            for events in alike or named or close:
                yield Candidate({"events": events, "expected": expected}, bool(alike or named))

    def intervals(self) -> Iterator[Candidate]:
        for column in self.figures:
            if has_intervals(self.sheet, column):
                yield Candidate({"estimate": column})
        usual_first = sorted(
            self.limits, key=lambda pair: stated_level(self.sheet, pair[0]) != 0.95
        )
        for low, high in usual_first:
            ends = self.values[low], self.values[high]
            inside = [c for c in self.figures if is_interval(self.values[c], *ends)]
            inside = [column for column in inside if self.go_together(column, low)] or inside
            is_between = (
                low - 1 in self.figures and self.values[low - 1].between(*ends).mean() > 0.9
            )
            if is_between and not inside:
                yield Candidate({"estimate": low - 1, "ci_low": low, "ci_high": high}, False)
            beside = [c for c in inside if min(low, high) - 1 <= c < max(low, high)]
            for column in beside or inside:
                # Control limits are centred too, on what was expected.
                if (
                    not _EXPECTED.search(self.sheet.words(column))
                    and self.values[column].nunique() > 1
                ):
                    yield Candidate({"estimate": column, "ci_low": low, "ci_high": high})

    def errors(self) -> Iterator[Candidate]:
        def stem(column: int) -> str:
            return _ERROR_WORDS.sub("", self.sheet.words(column))

        sizes = self.named["trials"] + self.named["exposure"]
        others = [c for c in self.figures if c not in sizes + self.named["events"]]
        stems = {column: stem(column) for column in others}
        for error, role in self.error_kinds.items():
            if role in ("se", "margin"):
                own = stem(error)
                alike = [c for c in others if own and stems[c] == own]
                alike = alike or [c for c in others if own and own in stems[c]]
                before = [c for c in alike or others if c == error - 1]
                plain = [c for c in others if c in self.named["estimate"]]
                for column in before or alike or plain or others:
                    yield Candidate({"estimate": column, role: error})

    def with_adjustment(self, counts: Candidate, estimates: list[Candidate]) -> Candidate:
        """A publisher's expected rate, or its risk-adjusted one if that has no interval."""
        if "trials" not in counts.columns:
            return counts
        published = [found.columns["estimate"] for found in estimates]
        rates = [
            c
            for c in self.figures
            if self.is_rate(c) and self.go_together(c, counts.columns["events"])
        ]
        for role, pattern in (("expected_rate", "expected"), ("adjusted_rate", "risk.adjusted")):
            found = [c for c in rates if re.search(pattern, self.sheet.words(c))]
            if len(found) == 1 and (role == "expected_rate" or found[0] not in published):
                return replace(counts, columns=counts.columns | {role: found[0]})
        return counts

    def repeats(self, estimate: Candidate, counts: Candidate) -> bool:
        """Whether an estimate was worked out from these counts, which then say more."""
        column, (events, size, *more) = estimate.columns["estimate"], counts.columns.values()
        if more and ADJUSTED.search(self.sheet.words(column)):
            return True
        # `Count` may give some indicators in a table, and not those that are standardised.
        share = 0.98 if self.is_general(events, self.whole) else 0.5
        return not self.said_in_cells and bool(self.scale_of(events, size, [column], share))

    def beside(self, counts: Candidate, estimates: list[Candidate]) -> Candidate | None:
        """Crude counts give way to a standardised figure, and are in doubt if it has no error."""
        if len(counts.columns) > 2:
            return counts
        events, size = counts.columns.values()
        published = [found.columns["estimate"] for found in estimates]
        if published and (self.said_in_cells or self.is_general(events, self.whole)):
            return None
        if any(c in self.adjustments and self.go_together(c, events) for c in published):
            return None
        in_doubt = self.adjustments or (counts.is_sure and other_rates(self.sheet, events, size))
        return replace(counts, is_sure=counts.is_sure and not in_doubt)

    def rates(self) -> list[Candidate]:
        """A rate with its denominator, which gives its error only if the rate is crude."""
        sizes = [(role, c) for role in ("trials", "exposure") for c in self.named[role]]
        # Beside other figures, it may only describe the units, as `% female` does.
        is_sure = not self.adjustments and len(self.figures) == 2
        return [
            Candidate({"estimate": rate, role: size}, is_sure)
            for rate in self.figures
            for role, size in sizes
            if self.is_rate(rate) and self.go_together(rate, size) and rate not in self.adjustments
        ]

    def any_counts(self) -> list[Candidate]:
        """Passes and failures; or else any count within another, as beds are within patients."""
        named = self.named["events"]
        if len(named) == 2 and any(
            _OPPOSITES.search(" ".join(map(self.sheet.words, pair))) for pair in permutations(named)
        ):
            return [
                Candidate({"events": c, "trials": named[0], "trials (2)": named[1]}) for c in named
            ]
        whole = [c for c in self.whole[:12] if not holds_times(self.sheet, c)]
        return [
            Candidate(
                {"events": a, "exposure" if b in self.named["exposure"] else "trials": b}, False
            )
            for a, b in permutations(whole, 2)
            if self.fits_within(a, b) and self.values[a].max() > 1
        ]


def _are_counts(values: pd.Series) -> bool:
    known = values.dropna()
    return bool(len(known) and ((known % 1 == 0) & (known >= 0)).all())
