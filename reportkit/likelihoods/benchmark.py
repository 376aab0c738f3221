"""The benchmark as it may be published, in the units of `ranks.csv`.

A total, less the counts that are shown, is the count that is withheld. So where the benchmark is
the total of the table, it is added up again, with each withheld count at the middle of its range.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from reportkit.data.table import Benchmark, MeasureTable, UnitTable
from reportkit.data.units.roles import DENOMINATORS
from reportkit.errors import InputError
from reportkit.likelihoods.counts import totals
from reportkit.likelihoods.standardised import pooled_rate, with_rates
from reportkit.likelihoods.withheld import withhold_small_counts
from reportkit.stats.funnel import pooled_level
from reportkit.text.words import quoted

_CLOSE = 0.01  # a total may differ so much from its parts, by rounding or a stray record
_MOST_ABOVE = 1.25  # or be so much larger, if what it adds has hardly any events


def public_benchmark(table: UnitTable, public: MeasureTable) -> Benchmark | None:
    if (given := table.benchmark) is None or given.parts is None:
        return given
    if public.standard:
        return _standardised(table, public)
    values, redone = dict(given.values), []
    role = next((role for role in DENOMINATORS if role in given.parts), None)
    has_counts = "events" in given.parts or public.whole
    if table.settings.small_count_rule > 1 and role and has_counts:
        periods = given.parts.get("period", pd.Series("", given.parts.index))
        for period, parts in given.parts.groupby(periods):
            if period in values:
                total = _added_again(table, replace(public, rows=parts), role, str(period))
                if total is not None:
                    values[str(period)] = total
                    redone.append(str(period))
    if "expected_rate" in public.columns:  # its value is observed over expected, so far
        average = pooled_level(totals(public.rows, "trials"))
        values = {period: average * ratio for period, ratio in values.items()}
    return Benchmark(given.unit, given.name, values, {}, approximate=tuple(redone))


def _standardised(table: UnitTable, public: MeasureTable) -> Benchmark:
    """Its age groups have small counts of their own, as well as being totals."""
    given, below = table.benchmark, table.settings.small_count_rule
    assert given and given.by_age is not None and given.parts is not None and public.standard
    values, redone = {}, []
    for period in given.values:
        rows = given.by_age.loc[[period]]
        parts = given.parts.loc[
            pd.Series(period, given.parts.index).eq(given.parts.get("period", ""))
        ]
        own = rows["events"].sum()
        is_total = abs(own - parts["events"].sum()) < max(below, _CLOSE * own)
        shown = withhold_small_counts(replace(public, rows=rows), table.settings)
        if is_total and below > 1 and len(parts):
            together = withhold_small_counts(replace(public, rows=parts), table.settings)
            if together.rows["withheld"].any():
                shown = together
                redone.append(period)
        values[period] = pooled_rate(with_rates(shown))
    return Benchmark(given.unit, given.name, values, {}, approximate=tuple(redone))


def _added_again(table: UnitTable, parts: MeasureTable, role: str, period: str) -> float | None:
    """None where the benchmark's own value gives nothing away."""
    given, below, true = table.benchmark, table.settings.small_count_rule, parts.rows
    assert given is not None
    factor = parts.whole or parts.file_scale or 1
    base = "expected" if "expected_rate" in parts.columns else role
    events = true["estimate"] / factor * true[role] if parts.whole else true["events"]
    size = given.sizes[period]
    larger = size / true[role].sum() if np.isfinite(size) else 1
    own = given.values[period] / factor * true[base].sum() * larger
    unlisted = abs(own - events.sum())
    if not 1 - _CLOSE <= larger <= _MOST_ABOVE or unlisted >= max(below, _CLOSE * own):
        if np.isfinite(size) and 0.5 <= own < below - 0.5:
            raise InputError(
                f"benchmark: {quoted(given.name)} has a count under {below}, which the "
                "small-count rule withholds, so nothing can be compared with it."
            )
        return None
    shown = withhold_small_counts(parts, table.settings).rows
    if not shown["withheld"].any() and (larger <= 1 or not 0.5 <= unlisted < below):
        return None
    shown = shown[~shown["size_withheld"]]
    middle = (shown["events"] + shown["events_max"]) / 2
    return float(factor * middle.sum() / shown[base].sum())
