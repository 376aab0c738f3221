"""Where a table prints a crude rate beside its counts, each is a check on the other."""

import re

import pandas as pd

from reportkit.data.layout.sheet import SAMPLE_ROWS, Sheet
from reportkit.data.units.column_evidence import crude_fit, disagrees
from reportkit.data.units.measure import MeasureRows
from reportkit.data.values.numbers import read_numbers
from reportkit.data.values.rate_scale import rounding_step
from reportkit.errors import InputError
from reportkit.text import naming_units, say

_NOT_CRUDE = re.compile(r"adjust|standardi|expect|predict|smooth|\b(low|high|upp|ci\b|limit)")
_MOST_AGREE = 0.7


def check_crude_rate(
    sheet: Sheet, measure: MeasureRows, units: pd.DataFrame, suppress_below: int
) -> tuple[list[str], list[str]]:
    """Notes and cautions from the column, named or not, that repeats events over denominator."""
    if "events" not in measure.columns:
        return [], []
    figures = measure.figures
    events, size = figures["events"], figures.iloc[:, 1]
    rate = (events / size).where(figures.get("events_max", events) == events)
    # What is said here is published, so it may not depend on a count that is withheld.
    for count in (events, size, (size - events) * ("trials" in figures)):
        rate = rate.mask((count > 0) & (count < suppress_below))
    found = _crude_column(sheet, measure, rate)
    if found is None:
        return [], []
    column, scale = found
    printed = read_numbers(sheet, column, strict=False).value
    wrong = disagrees(printed, rate * scale)
    heading, checked = sheet.named([column]), (printed.notna() & rate.notna()).sum()
    note = say("read.crude_rate", column=heading, scale=scale, wrong=wrong.sum(), checked=checked)
    if not wrong.any():
        return [note], []
    step = rounding_step(printed)
    names = units["name"] + " in " + units["period"] if "period" in units else units["name"]
    facts = {"name": names, "events": events, "size": size, "printed": printed}
    rows = pd.DataFrame(facts | {"ours": (rate * scale / step).round() * step})[wrong]
    if suppress_below <= 1:  # or else their counts may be about to be rounded
        rows["name"] = [say("caution.misprint", row=row) for row in rows.to_dict("records")]
    named = rows["name"].sort_values().groupby(units["unit"], sort=False).agg(list)
    return [note], naming_units("caution.misprints", named.to_dict(), column=heading)


def _crude_column(sheet: Sheet, measure: MeasureRows, rate: pd.Series) -> tuple[int, int] | None:
    named = measure.columns.get("estimate")
    used = set(measure.columns.values())
    unused = [c for c in sheet.numeric if c not in used and not _NOT_CRUDE.search(sheet.words(c))]
    # The rows tried do not depend on the file's order.
    telling = rate[(rate > 0) & (rate != 1)].sort_values()
    telling = telling.iloc[:: max(1, len(telling) // SAMPLE_ROWS)]
    rows = sheet.take(rate.index.isin(telling.index))
    best, best_share = None, _MOST_AGREE
    for column in unused if named is None else [named]:
        printed = read_numbers(rows, column, strict=False).value.dropna()
        scale, share = crude_fit(printed, telling[printed.index]) if len(printed) > 2 else (1, 0)
        if share > best_share:
            best, best_share = (column, scale), share
    if named is not None and best is None and len(telling) > 2:
        raise InputError(
            f"In {sheet.file_name}, {sheet.named([named])} is not the events over their "
            "denominator. If it is adjusted for case mix, give it as adjusted_rate. Otherwise "
            "give either events or estimate."
        )
    return best
