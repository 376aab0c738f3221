"""Indicators that add up, as a total and its parts do, give each other's withheld counts away."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from reportkit.data.composite.small_counts import is_small
from reportkit.data.table import UnitTable
from reportkit.errors import InputError
from reportkit.text.words import listed, quoted

_SPARE_ROWS = 3  # beyond those that any columns would fit exactly


def refuse_sums(tables: Mapping[str, UnitTable]) -> None:
    """Stop if a withheld count follows from the counts and cases that others show."""
    counted = {name: _counts(t) for name, t in tables.items() if "events" in t.measures[0].rows}
    if len(counted) < 2 or not any(rows["small"].any() for rows in counted.values()):
        return
    everything = pd.concat(counted, axis=1)
    small = pd.DataFrame({name: everything[name, "small"].eq(True) for name in counted})
    figures = everything.drop(columns="small", level=1).astype(float)
    for name in (name for name in counted if small[name].any()):
        rows = figures[figures[name, "events"].notna()]
        terms = _adding_up_to(rows[name, "events"], rows.drop(columns=[(name, "events")]))
        if others := [other for other, role in terms if role == "events"]:
            is_shown = ~small[others].all(axis=1)  # a count and its complement are hidden together
        else:  # one indicator's count may be another's cases
            others = [other for other, _ in terms if other != name]
            is_shown = (figures[terms] >= tables[name].settings.small_count_rule).all(axis=1)
        if others and (small[name] & is_shown).any():
            raise InputError(
                f"The counts of {quoted(name)} follow from those of {listed(map(quoted, others))} "
                "by adding or subtracting, so a reader could work out the ones that are withheld. "
                "Give them all one suppress_below or, if they have one, leave an indicator out by "
                "listing the rest under measures."
            )


def _counts(table: UnitTable) -> pd.DataFrame:
    """By unit and period. A count that the file gives as a range is not known."""
    rows = table.measures[0].rows
    events = rows["events"].where(rows["events"] == rows.get("events_max", rows["events"]))
    small = is_small(events, rows.get("trials", np.inf), table.settings.small_count_rule)
    keys = table.units.iloc[rows["unit"]].reindex(columns=["unit", "period"], fill_value="")
    found = rows.filter(["trials"]).assign(events=events, small=small)
    return found.set_axis(pd.MultiIndex.from_frame(keys))


def _adding_up_to(counts: pd.Series, columns: pd.DataFrame) -> list[tuple[str, str]]:
    """The columns of which the counts are an exact combination, in enough rows to rule out luck."""
    columns = columns.loc[:, columns.notna().mean() > 0.5].dropna()
    rows = np.unique(np.column_stack([columns, counts[columns.index]]), axis=0)
    rows = rows[rows.any(axis=1)]
    if not (columns.size and rows.size):
        return []
    weights, _, rank, _ = np.linalg.lstsq(rows[:, :-1], rows[:, -1], rcond=None)
    is_exact = np.abs(rows[:, :-1] @ weights - rows[:, -1]).max() < 1e-4
    if not is_exact or len(rows) < rank + _SPARE_ROWS:
        return []
    return list(columns.columns[np.abs(weights) > 1e-6])
