"""The row, such as the nation's, that units are compared with. It needs a value and no more."""

import numpy as np
import pandas as pd

from reportkit.data.layout.sheet import Sheet
from reportkit.data.measures.counts import size_from_rate
from reportkit.data.measures.role_reader import RoleReader
from reportkit.data.measures.roles import denominator_of, role_columns
from reportkit.data.roster.labels import Labelled
from reportkit.data.table import Benchmark
from reportkit.data.values.ids import id_key, match_units, read_names
from reportkit.data.values.rate_scale import scale_against_counts
from reportkit.data.values.row_filter import read_where, rows_meeting
from reportkit.errors import InputError
from reportkit.parameters import Parameters
from reportkit.text.words import listed, quoted


def with_benchmark_id(whole: Sheet, everyone: pd.DataFrame, named: str | None) -> pd.DataFrame:
    """A nation's row often has no code. The name that it has, in any column, then serves as one."""
    if not named:
        return everyone
    key, has_id = id_key(named), everyone["unit"] != ""
    known = pd.concat([everyone["unit"], everyone["name"][has_id]]).unique()
    rows = whole.take(~has_id.loc[whole.cells.index])
    if not len(rows) or key in map(id_key, known):
        return everyone
    for names in (everyone["name"][~has_id], *(read_names(rows, c) for c in rows.columns)):
        if len(found := names[names.map(id_key) == key]):
            everyone = everyone.copy()
            everyone.loc[found.index, ["unit", "name"]] = found.iloc[0]
            break
    return everyone


def without_benchmark(source: Labelled) -> tuple[Labelled, pd.DataFrame]:
    """Return the other rows, and the labels of the benchmark's.

    `where` applies to those, but not where it only chooses units, as `Area type=District` does.
    """
    whole, _, everyone, _, settings, _ = source
    if not settings.benchmark:
        return source, everyone.iloc[:0]
    (unit,) = match_units((settings.benchmark,), everyone[everyone["unit"] != ""], "benchmark")
    everyone = everyone.loc[whole.cells.index]  # which may be one indicator's rows
    wanted = (everyone["unit"] == unit).to_numpy()
    if not wanted.any():
        raise InputError(f"benchmark: {quoted(settings.benchmark)} has no row for this indicator.")
    for condition in read_where(whole, settings.where):
        meets = wanted & rows_meeting(whole, condition)
        by_unit = whole.text(condition.column).groupby(everyone["unit"])
        if meets.any() or by_unit.nunique().max() > 1:
            wanted = meets
    if not wanted.any():
        raise InputError(
            f"benchmark: no row of {quoted(settings.benchmark)} in {whole.file_name} passes "
            f"where {quoted(settings.where)}."
        )
    return source.take(source.labels["unit"] != unit), everyone[wanted]


def read_benchmark(
    source: Labelled, labels: pd.DataFrame, units: pd.DataFrame, scale: float | None
) -> Benchmark | None:
    """Return the figures of the rows with these `labels`.

    `units` has the usable rows of the others, which show how the file writes its numbers.
    """
    if labels.empty:
        return None
    sheet = source.whole.only([*labels.index, *units.index])
    rows = pd.concat(
        _figures(sheet, roles, scale)
        .loc[labels.index]
        .assign(period=period or labels.get("period", ""))
        for period, roles in source.blocks.items()
    )
    name = labels["name"].iloc[-1]
    if source.settings.sum:
        rates = rows.columns.intersection(["value", "expected"])
        rows[rates] = rows[rates].mul(rows["size"], axis=0)
        has_gap = rows.drop(columns="period").isna().groupby(rows["period"]).any()
        rows = rows.groupby("period").sum().mask(has_gap)
        rows[rates] = rows[rates].div(rows["size"], axis=0)
    else:
        rows = rows.dropna(subset="value").drop_duplicates(["period", "value"]).set_index("period")
    for period in rows.index[rows.index.duplicated()]:
        raise InputError(
            f"benchmark: {quoted(name)} has several values in {sheet.file_name}"
            f"{f' for {period}' if period else ''}: "
            f"{listed(f'{value:.6g}' for value in rows['value'][period])}. Choose one with where."
        )
    return Benchmark(labels["unit"].iloc[0], name, rows[np.isfinite(rows["value"])])


def _figures(sheet: Sheet, roles: Parameters, scale: float | None) -> pd.DataFrame:
    """Return each row's `value`, its `size` if known, and any `expected` rate or `blur`.

    There is a `scale` where the units are ranked on a printed rate.
    """
    columns = role_columns(sheet, roles)
    reader = RoleReader(sheet, roles, columns)
    role = denominator_of(columns)
    size = reader.size(role, False) if role else pd.Series(np.nan, sheet.cells.index)
    more = {}
    if "events" not in columns or scale:
        value = reader.numbers("estimate").value
        if "events" in columns and scale:
            size, more["blur"] = size_from_rate(reader.unchecked("events", True), value, scale, 0)
    else:
        events = reader.unchecked("events", whole=True)
        value = events / size
        for published in columns.keys() & {"expected_rate", "adjusted_rate"}:
            rates = reader.numbers(published).value
            rates = rates / (scale_against_counts(rates, events, size) or 1)
            if published == "adjusted_rate":
                value = rates.fillna(value)
            else:  # a whole with no expected rate is what sets the expectation
                more["expected"] = rates.fillna(value)
    return pd.DataFrame({"value": value, "size": size, **more})


def require_latest(benchmark: Benchmark, period: str, file_name: str) -> None:
    if period not in benchmark.rows.index:
        raise InputError(
            f"benchmark: {quoted(benchmark.name)} has no value in {file_name}"
            f"{f' for {period}, the latest period' if period else ''}. Fill in its figures, or "
            "leave benchmark out to compare with the average."
        )
