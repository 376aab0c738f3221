"""A unit in several rows: copies are counted once, and anything else needs `where` or `sum`.

Adding up must count no case twice: not in overlapping periods, nor in a whole and its parts.
"""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise

import pandas as pd

from reportkit.data.layout.sheet import Sheet
from reportkit.data.roster.labels import key_names
from reportkit.data.roster.sums import CLOSE
from reportkit.data.roster.totals import is_total_label
from reportkit.data.values.cells import fold
from reportkit.data.values.periods import Span, one_spelling_each, period_spans
from reportkit.errors import InputError
from reportkit.text.language import N_
from reportkit.text.words import capital, listed, quoted

COPY, LISTED_AGAIN = N_("an exact copy of an earlier row"), N_("it repeats its unit's figures")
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


def find_copies(sheet: Sheet, keys: pd.DataFrame, key_columns: Collection[int]) -> pd.Series:
    """For each row that repeats an earlier one exactly, that reason; else "".

    `keys` identifies each row's unit (and period), as read from `key_columns`.
    """
    reason = pd.Series("", keys.index, dtype="str")
    repeated = keys.duplicated(keep=False)
    if repeated.any():
        rows = sheet.take(repeated)
        cells = {f"#{c}": rows.text(c) for c in rows.columns if c not in key_columns}
        copies = pd.DataFrame(cells, rows.cells.index).join(keys).duplicated()
        reason[copies.index[copies]] = COPY
    return reason


def find_listed_again(sheet: Sheet, labels: pd.DataFrame, figures: Collection[int]) -> pd.Series:
    """The rows that repeat a unit's `figures` under another label, such as a second network.

    Two sexes may have equal figures by chance, so the label must make no difference in any unit.
    """
    rows = labels.join(sheet.cells[sorted(set(figures))])
    again = rows.duplicated()
    if not again.any():
        return again
    alike = sheet.cells[rows.duplicated(keep=False)].groupby(rows.groupby(list(rows)).ngroup())
    differs = alike.nunique().max() > 1
    shared = [c for c in sheet.columns if not differs[c] and c not in sheet.numeric]
    return again & again.equals(labels.join(sheet.cells[shared]).duplicated())


def telling_columns(sheet: Sheet, keys: pd.DataFrame, ignore: Collection[int] = ()) -> list[int]:
    """The fewest columns that tell a unit's rows apart, or as nearly as any do."""
    repeated = keys.duplicated(keep=False)
    rows, groups = sheet.take(repeated), keys[repeated].groupby(list(keys)).ngroup()
    texts = {column: rows.text(column) for column in rows.columns if column not in ignore}
    kinds = {column: text.nunique() for column, text in texts.items()}
    chosen: list[int] = []
    while groups.duplicated().any() and texts and len(chosen) < 4:
        split = {c: groups.groupby([groups, text]).ngroup() for c, text in texts.items()}
        gain = {c: int(parts.max() - groups.max()) for c, parts in split.items()}
        # A year splits every unit with a few values. A column of figures does so with many.
        best = max(texts, key=lambda column: gain[column] / (kinds[column] + 10))
        if not gain[best]:
            break
        chosen.append(best)
        groups = split[best]
        del texts[best]
    return chosen


def repeats_of(
    sheet: Sheet, labels: pd.DataFrame, unit: list[int], figures: list[int], may_add: bool = True
) -> pd.Series:
    """Return why each row only repeats an earlier one, or "". A unit may have no other."""
    keys = labels[key_names(labels)]
    reason = find_copies(sheet, keys, unit)
    reason[find_listed_again(sheet, labels, figures) & (reason == "")] = LISTED_AGAIN
    _require_one_row_each(sheet.take(reason == ""), keys[reason == ""], figures + unit, may_add)
    return reason


def _require_one_row_each(
    sheet: Sheet, keys: pd.DataFrame, figures: list[int], may_add: bool
) -> None:
    """Refuse a unit that has several rows, naming the column that tells them apart."""
    repeated = keys.duplicated(keep=False)
    if not repeated.any():
        return
    first = keys[repeated].iloc[0]
    same = (keys == first).all(axis=1)
    columns = telling_columns(sheet, keys, figures)
    opening = (
        f"{sheet.file_name} has {' in '.join(map(quoted, first))} more than once, "
        f"in rows {listed(keys.index[same], 4)}."
    )
    ways = ["set sum to yes to add up each unit's rows"] * may_add
    if not columns:
        advice = ", or ".join([*ways, "correct the file", "narrow it with where"])
        raise InputError(f"{opening} Only their figures differ. {capital(advice)}.")
    rows = sheet.take(repeated)
    if sheet.cells.loc[same, sorted(set(figures))].duplicated(keep=False).all():
        ways = ["as their figures are the same, delete all but one"]
    told = listed(
        f"{sheet.named([c])} ({listed(map(quoted, sorted(rows.text(c).unique())), 4)})"
        for c in columns
    )
    example = ";".join(f"{sheet.headings[c]}={sheet.take(same).text(c).iloc[0]}" for c in columns)
    advice = "; or ".join([f"Choose with where, such as {example}", *ways])
    raise InputError(
        f"{opening} The rows are told apart by {told}. {advice}; or, if they are different units, "
        "add the column to unit."
    )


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
    spans = {}
    for column in parts:
        years = re.search(r"(19|20)\d\d( ?[-–/] ?\d{2,4})*", " ".join(sheet.parts[column]))
        if years and (span := _spans([years[0]], sheet.words(column)).get(years[0])):
            spans[span] = column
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
    bare = {t: _RUNNING.sub("", _WINDOW.sub("", fold(spelt[t]))).strip() for t in labels}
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
