"""The columns that most likely hold a measure. These are for `init` to propose, not to act on."""

import re
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise, permutations
from typing import Any

import numpy as np
import pandas as pd

from reportkit.data.layout.sheet import Sheet
from reportkit.data.units.case_mix import yes_or_no
from reportkit.data.units.roles_by_name import has_intervals, infer_figures, is_id, plainly_named
from reportkit.data.values.numbers import read_numbers
from reportkit.data.values.rate_scale import rounding_step, stated_scale
from reportkit.errors import InputError
from reportkit.parameters import Parameters

Columns = dict[str, int]

YEARS = re.compile(r"(?<!\d)(19|20)\d\d(?: ?[-/_] ?(?:\d{4}|\d\d))?(?!\d)")

_LOW = re.compile(r"\b(lower|low|lo|lcl|lci|ll|lb)\b")
_HIGH = re.compile(r"\b(upper|high|hi|ucl|uci|ul|ub)\b")
_ERROR = re.compile(r"\b(se|s e|stderr|std err(or)?|standard error)\b")
_EVERYONE = re.compile(r"\b(total|totaal|gesamt|all|both|persons)\b")
_OUTCOME = re.compile(r"outcome|died|dead|death|event|mortal|surviv|readmi|pass|success|infect")
_ROWS, _COLUMNS = 200, 60


def likely_figures(sheet: Sheet) -> Columns:
    """Role -> column, by the plainest evidence that the table offers; empty if there is none."""
    rows = sheet.take(np.arange(len(sheet)) % max(1, len(sheet) // _ROWS) == 0)
    years = plainly_named(sheet, "period")
    columns = [c for c in sheet.numeric if not is_id(sheet, c) and c not in years][:_COLUMNS]
    values = pd.DataFrame(
        {c: read_numbers(rows, c, _is_count(rows, c), False).value for c in columns}
    )
    for find in (
        _by_name,
        _by_name_and_year,
        _interval,
        _error,
        _rate_of_counts,
        _only_counts,
        _rate_and_size,
    ):
        if found := find(sheet, values):
            return found | _adjustment(sheet, values, found)
    return {}


def likely_outcomes(sheet: Sheet) -> list[int]:
    """The yes-or-no columns, those named like an outcome first."""
    found = []
    for column in sheet.columns:
        answers = [yes_or_no(text) for text in sheet.cells[column].iloc[:5000].unique()[:9] if text]
        if {0, 1} <= set(answers) and np.isnan(answers).sum() <= 1:
            found.append(column)
    return sorted(found, key=lambda column: not _OUTCOME.search(sheet.words(column)))


def _columns(values: pd.DataFrame) -> list[Any]:
    return values.columns.tolist()


def _is_count(sheet: Sheet, column: int) -> bool:
    return bool(sheet.text(column).str.fullmatch("[0-9]+").any())


def _whole(values: pd.DataFrame) -> list[int]:
    known = {column: values[column].dropna() for column in _columns(values)}
    return [c for c, x in known.items() if x.nunique() > 2 and ((x % 1 == 0) & (x >= 0)).all()]


def _by_name(sheet: Sheet, values: pd.DataFrame) -> Columns:
    with suppress(InputError):
        return infer_figures(sheet, Parameters())
    events = plainly_named(sheet, "events")
    sizes = [(role, c) for role in ("trials", "exposure") for c in plainly_named(sheet, role)]
    if len(events) > 1 and len(sizes) == 1:
        return dict([("events", events[-1]), sizes[0]])
    return {}


def _by_name_and_year(sheet: Sheet, values: pd.DataFrame) -> Columns:
    """`deaths_2019` and `cases_2019` are plain names, but for the year."""
    years = {c: match[0] for c in _columns(values) if (match := YEARS.search(sheet.own[c]))}
    if not years:
        return {}
    latest = [column for column, year in years.items() if year == max(years.values())]
    own = tuple(YEARS.sub("", heading) for heading in sheet.own)
    return _by_name(replace(sheet, cells=sheet.cells[latest], own=own), values)


def _interval(sheet: Sheet, values: pd.DataFrame) -> Columns:
    columns = _columns(values)
    if inline := [column for column in columns if has_intervals(sheet, column)]:
        return {
            "estimate": next((c for c in inline if _EVERYONE.search(sheet.words(c))), inline[0])
        }
    for low in (column for column in columns if _LOW.search(sheet.words(column))):
        high = next((c for c in columns if c > low and _HIGH.search(sheet.words(c))), None)
        for estimate in sorted(set(columns) - {low, high}, key=lambda c: (abs(c - low), c)):
            rows = values[[low, estimate, high or low]].dropna().to_numpy().T
            if high and rows.size and ((rows[0] <= rows[1]) & (rows[1] <= rows[2])).mean() > 0.95:
                return {"estimate": estimate, "ci_low": low, "ci_high": high}
    return {}


def _error(sheet: Sheet, values: pd.DataFrame) -> Columns:
    columns = _columns(values)
    for before, column in pairwise(columns):
        if _ERROR.search(sheet.words(column)):
            return {"estimate": before, "se": column}
    return {}


def _rate_of_counts(sheet: Sheet, values: pd.DataFrame) -> Columns:
    """Two counts and, near them, their quotient: this needs no heading to be understood."""
    found = []
    for events, size in permutations(_whole(values), 2):
        if abs(events - size) > 3:
            continue
        share = (values[events] / values[size]).where(lambda x: (x > 0) & (x < 1))
        for rate in (c for c in range(min(events, size) - 3, max(events, size) + 4) if c in values):
            pairs = pd.DataFrame({"ours": share, "printed": values[rate]}).dropna()
            if rate in (events, size) or len(pairs) < 3 or not pairs["printed"].median() > 0:
                continue
            scale = 10 ** np.round(np.log10(pairs["printed"].median() / pairs["ours"].median()))
            gap = (pairs["ours"] * scale - pairs["printed"]).abs()
            if (
                gap <= min(rounding_step(pairs["printed"]), 0.1 * pairs["printed"].median())
            ).mean() > 0.8:
                found.append({"events": events, "trials" if scale <= 100 else "exposure": size})
    everyone = (roles for roles in found if _EVERYONE.search(sheet.words(roles["events"])))
    return next(everyone, found[0] if found else {})


def _only_counts(sheet: Sheet, values: pd.DataFrame) -> Columns:
    pairs = [
        (a, b) for a, b in permutations(_whole(values), 2) if not (values[a] > values[b]).any()
    ]
    if len(pairs) != 1 or likely_outcomes(sheet):
        return {}
    events, size = pairs[0]
    return {
        "events": events,
        "exposure" if size in plainly_named(sheet, "exposure") else "trials": size,
    }


def _rate_and_size(sheet: Sheet, values: pd.DataFrame) -> Columns:
    sizes = [(role, c) for role in ("trials", "exposure") for c in plainly_named(sheet, role)]
    rates = [c for c in _columns(values) if c not in [column for _, column in sizes]]
    rates = [c for c in rates if c not in _whole(values) or stated_scale(sheet.words(c))]
    return dict([("estimate", rates[0]), sizes[0]]) if rates and len(sizes) == 1 else {}


def _adjustment(sheet: Sheet, values: pd.DataFrame, found: Columns) -> Columns:
    if found.keys() != {"events", "trials"}:
        return {}
    for role, pattern in (("expected_rate", "expected"), ("adjusted_rate", r"risk.adjusted")):
        for column in _columns(values):
            words = sheet.words(column)
            if re.search(pattern, words) and (re.search(r"\brate\b", words) or stated_scale(words)):
                return {role: column}
    return {}
