"""The row, such as the nation's, that units are compared with. It needs a value and no more."""

import numpy as np
import pandas as pd

from reportkit.data.layout.sheet import Sheet
from reportkit.data.measures.printed_rates import size_from_rate
from reportkit.data.measures.role_reader import RoleReader
from reportkit.data.measures.roles import DENOMINATORS, role_columns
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


def benchmark_rows(whole: Sheet, everyone: pd.DataFrame, settings: Parameters) -> pd.DataFrame:
    """The labels of its rows. `where` applies to them, but not where it only chooses units, as
    `Area type=District` does."""
    if not settings.benchmark:
        return everyone.iloc[:0]
    known = everyone[["unit", "name"]].drop_duplicates()
    (unit,) = match_units([settings.benchmark], known[known["unit"] != ""], "benchmark")
    everyone = everyone.loc[whole.cells.index]  # which may be one indicator's rows
    wanted = (everyone["unit"] == unit).to_numpy()
    if not wanted.any():
        raise InputError(f"benchmark: {quoted(settings.benchmark)} has no row for this indicator.")
    for condition in read_where(whole, settings.where):
        meets = wanted & rows_meeting(whole, condition)
        if (
            meets.any()
            or whole.text(condition.column).groupby(everyone["unit"]).nunique().max() > 1
        ):
            wanted = meets
    if not wanted.any():
        raise InputError(
            f"benchmark: no row of {quoted(settings.benchmark)} in {whole.file_name} passes "
            f"where {quoted(settings.where)}."
        )
    return everyone[wanted]


def read_benchmark(
    whole: Sheet,
    labels: pd.DataFrame,
    units: pd.DataFrame,
    settings: Parameters,
    blocks: dict[str, Parameters],
    scale: float | None,
) -> Benchmark | None:
    """`units` has the usable rows of the others, which show how the file writes its numbers."""
    if labels.empty:
        return None
    sheet = whole.take(whole.cells.index.isin([*labels.index, *units.index]))
    rows = pd.concat(
        _figures(sheet, roles, scale)
        .loc[labels.index]
        .assign(period=period or labels.get("period", ""))
        for period, roles in (blocks or {"": settings}).items()
    )
    name = labels["name"].iloc[-1]
    if settings.sum:
        rates = rows.columns.intersection(["value", "expected"])
        rows[rates] = rows[rates].mul(rows["size"], axis=0)
        has_gap = rows.drop(columns="period").isna().groupby(rows["period"]).any()
        rows = rows.groupby("period").sum().mask(has_gap)
        rows[rates] = rows[rates].div(rows["size"], axis=0)
    else:
        rows = rows.dropna(subset="value").drop_duplicates(["period", "value"]).set_index("period")
    for period in rows.index[rows.index.duplicated()]:
        raise InputError(
            f"benchmark: {quoted(name)} has several values in {whole.file_name}"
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
    role = next((role for role in DENOMINATORS if role in columns), None)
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
