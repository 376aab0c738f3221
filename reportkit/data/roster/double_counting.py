"""Adding up must count no case twice: not in overlapping periods, nor in a whole and its parts."""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise

import pandas as pd

from reportkit.data.layout.sheet import Sheet
from reportkit.data.roster.sums import CLOSE
from reportkit.data.roster.totals import is_total_label
from reportkit.data.values.cells import fold
from reportkit.data.values.periods import Span, one_spelling_each, period_spans
from reportkit.errors import InputError
from reportkit.text.words import quoted

_EVERYONE = {"all", "all ages", "all persons", "persons", "both", "both sexes", "combined"}
_PERHAPS_WHOLE = re.compile(r"^(all|any|total)\b|\b(annual|(full|whole) year|total)$|^year$")
_YEAR = r"(?:^|\D)(?:19|20)\d\d|^[A-Za-z]{3,9}[- ]\d\d$"
_WINDOW = re.compile(
    r"(?:(?:rolling|moving) (\d+)?[ -]?(month|quarter|year)s?|(\d+)?[ -]?\b(month|quarter|year)s?"
    r" (?:rolling|moving|ending|ended|to\b(?! date)))(?: to| ending)?"
)
_RUNNING = re.compile(r"\b(ytd|year to date|cumulative)\b")
_START, _END = re.compile(r"\b(start|begin|from|first)"), re.compile(r"\b(end|to|until|last)\b")
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_MOST_LABELS = 5000


def names_everyone(label: str) -> bool:
    return is_total_label(label) or fold(label) in _EVERYONE


def require_separate_parts(
    sheet: Sheet, keys: pd.DataFrame, ignore: Collection[int], size: pd.Series
) -> None:
    """Refuse rows with the same `keys` that share cases. `size` is the denominator."""
    groups = keys.groupby(list(keys)).ngroup()
    columns = [c for c in sheet.columns if c not in ignore and sheet.cells[c].nunique() > 1]
    for column, spans in _spans_by_column(sheet, columns, keys["unit"].nunique()):
        spans = spans.assign(group=groups).drop_duplicates().sort_values(["group", "start", "end"])
        before = spans.groupby("group")["end"].shift()
        if (shared := before > spans["start"] + 1e-9).any():
            at, text = int(shared.argmax()), sheet.text(column)
            earlier, later = spans.index[at - 1 : at + 1].tolist()
            raise InputError(
                f"{sheet.place(later, column)}: the periods {quoted(text[earlier])} and "
                f"{quoted(text[later])} overlap, so sum would count cases twice. Use where to "
                f"choose periods that do not, such as {sheet.headings[column]}={text[later]}."
            )
    for column in columns:
        if (label := _whole_among_parts(sheet, column, groups, size)) is not None:
            heading, row = sheet.headings[column], (sheet.text(column) == label).idxmax()
            raise InputError(
                f"{sheet.place(row, column)}: {quoted(label)} already adds up the unit's other "
                f"rows, which would be counted twice. Set where to {heading}={label}, or to "
                f"{heading}!={label}."
            )


def require_separate_columns(sheet: Sheet, role: str, parts: dict[int, pd.Series]) -> None:
    """The same for a denominator's several columns, given with their values."""
    total = sum(parts.values())
    for column, values in parts.items():
        is_sum = ((2 * values - total).dropna().abs() < 1e-6).tolist()
        if is_total_label(sheet.own[column]) or (len(parts) > 2 < len(is_sum) and all(is_sum)):
            raise InputError(
                f"In {sheet.file_name}, {sheet.named([column])} already adds up the others in "
                f"{role}, which would be counted twice. Give it alone, or leave it out."
            )
    years = {
        c: re.search(r"(19|20)\d\d( ?[-–/] ?\d{2,4})*", " ".join(sheet.parts[c])) for c in parts
    }
    spans = {
        span: column
        for column, found in years.items()
        if found and (span := _spans([found[0]], sheet.words(column)).get(found[0]))
    }
    for earlier, later in pairwise(sorted(spans)):
        if later[0] < earlier[1]:
            both = sheet.named([spans[earlier], spans[later]])
            raise InputError(
                f"In {sheet.file_name}, the periods of {both} "
                f"overlap, so adding them in {role} would count cases twice."
            )


def _spans(labels: list[str], heading: str) -> dict[str, Span]:
    """The time that each label covers, if it names any. A rolling period is named by its end."""
    spelt = one_spelling_each(labels, heading)
    bare = {
        label: _RUNNING.sub("", _WINDOW.sub("", fold(spelt[label]))).strip() for label in labels
    }
    bare = {label: text for label, text in bare.items() if period_spans([text])}
    spans = dict(zip(bare, period_spans(list(bare.values())) or (), strict=False))
    for label, (start, end) in spans.items():
        if window := _WINDOW.search(fold(label)) or _WINDOW.search(heading):
            months = int(window[1] or window[3] or 1) * _MONTHS[window[2] or window[4]]
            end = -(-end // 1)  # the month's end, whatever its length
            start = min(start, end - months)
        elif _RUNNING.search(f"{heading} {fold(label)}"):
            start = min(start, (end - 1e-6) // 12 * 12)
        spans[label] = start, end
    return spans


def _spans_by_column(
    sheet: Sheet, columns: list[int], units: int
) -> Iterator[tuple[int, pd.DataFrame]]:
    """Each row's `start` and `end`, by each column of periods and each pair of starts and ends."""
    starts = None
    for column in columns:
        text, words = sheet.text(column), sheet.words(column)
        labels = text[text.str.contains(_YEAR)].unique().tolist()
        if 2 * len(labels) < text.nunique() or len(labels) > _MOST_LABELS:
            continue
        is_end = starts is not None and bool(_END.search(words))
        by_label = _spans(labels, "" if is_end else words)
        spans = pd.DataFrame(list(by_label.values()), list(by_label), ["start", "end"], float)
        spans = spans.reindex(text).set_axis(text.index).dropna()
        if starts is not None and is_end:
            is_day = spans["end"] - spans["start"] < 0.5  # one period may end as the next begins
            spans = spans.assign(start=starts, end=spans["end"].mask(is_day, spans["start"]))
            if len(spans) < len(spans.drop_duplicates()) * units / 2:
                continue  # units share periods, so these are the dates of separate episodes
        elif _START.search(words):
            starts = spans["start"]
        yield column, spans


def _whole_among_parts(sheet: Sheet, column: int, groups: pd.Series, size: pd.Series) -> str | None:
    """The label whose rows hold the unit's other rows: by its meaning, or by their sizes."""
    text = sheet.text(column)
    if text.nunique() > min(_MOST_LABELS, len(text) / 2) and column in sheet.numeric:
        return None
    sizes = size.groupby([groups, text]).sum()
    by_unit = sizes.groupby(level=0)
    labels = by_unit.transform("size")
    is_sum = ((2 * sizes - by_unit.transform("sum")).abs() <= CLOSE * sizes) & (sizes > 0)
    adds_up = is_sum[labels > 2].groupby(level=1).agg(["mean", "sum"])
    largest = (sizes == by_unit.transform("max"))[labels > 1].groupby(level=1).mean()
    borne_out = set(adds_up.index[(adds_up["mean"] > 0.75) & (adds_up["sum"] > 2)])
    for label, share in zip(largest.index, largest, strict=True):
        is_large = share > 0.9 and _PERHAPS_WHOLE.search(fold(label))
        if names_everyone(label) or label in borne_out or is_large:
            return str(label)
    return None
