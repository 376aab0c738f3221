"""Tables with a row for each unit, from the data files' rows alone, so that a sheet has them."""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd

from reportkit.blocks import Column, Frozen, Table
from reportkit.present.tables.columns import number_column, row_columns, text_column
from reportkit.release.terms import FEWEST_FOR_QUARTER_CLAIMS, Terms
from reportkit.stats.ranks import quartile_of
from reportkit.text import again
from reportkit.text.language import gettext
from reportkit.text.words import capital, decimals_for, in_period, listed, number, places

MOST_IN_EXCERPT = 100  # of the rows in focus
MOST_NOTES, MOST_NAMED = 40, 12
_BAR, _CELL = ("low", "point", "high"), ("cells", "sort_by", "shades")  # these go by row


def label_columns(terms: Terms, rows: pd.DataFrame, optional: bool = True) -> list[Column]:
    """Return the units' names, and any groups, which a PDF may leave out if `optional`."""
    columns = [text_column(terms.heading, rows["name"], names_row=True)]
    if "group" in rows:
        columns += [text_column(terms.group_label, rows["group"], filter=True, optional=optional)]
    return columns


def size_column(sizes: pd.Series, terms: Terms, **options: Any) -> Column:
    decimals = 0 if (sizes.dropna() % 1 == 0).all() else decimals_for(sizes)
    label = capital(terms.size_label) if len(terms.size_label) <= 16 else gettext("Size")
    missing = terms.hidden if terms.settings.small_count_rule > 1 else "n/a"
    return number_column(label, sizes, lambda size: number(size, decimals), missing, **options)


def noted(names: pd.Series, rows: pd.DataFrame) -> pd.Series:
    if "note" not in rows:
        return names
    return names.mask(rows["note"].fillna("") != "", names + f" ({gettext('see note')})")


def without_groups(rows: pd.DataFrame) -> pd.Series:
    """The names, for a table where any group has a column of its own."""
    if "group" not in rows:
        return rows["name"]
    pairs = zip(rows["name"], rows["group"], strict=True)
    return pd.Series([name.removesuffix(f" ({group})") for name, group in pairs], rows.index)


def outside_interval(ranks: pd.DataFrame, *kinds: str) -> pd.Series:
    """The rows with a rank outside its own interval: one of these kinds, or else of any kind."""
    names = list(kinds) or [n for n in ranks.columns if n.endswith("rank") and f"{n}_low" in ranks]
    rank, low, high = (
        ranks[[f"{name}{end}" for name in names]].astype(float).to_numpy()
        for end in ("", "_low", "_high")
    )
    return pd.Series(((rank < low) | (rank > high)).any(axis=1), ranks.index)


def pilcrows(rows: pd.DataFrame, name: str) -> np.ndarray:
    """Return the mark for each rank that lies outside its own interval."""
    return np.where(outside_interval(rows, name), " ¶", "")


def ranks_column(label: str, rows: pd.DataFrame, name: str = "rank") -> Column:
    """Ranks, each with its interval in brackets. The table needs the passage `marked-outside`."""
    ends = (rows[name + end] for end in ("", "_low", "_high"))
    cells = [
        gettext("not ranked") if pd.isna(rank) else f"{number(rank)} ({places(low, high)}){mark}"
        for rank, low, high, mark in zip(*ends, pilcrows(rows, name), strict=True)
    ]
    return number_column(label, rows[name], str).model_copy(update={"cells": cells})


def interval_column(label: str, rows: pd.DataFrame, name: str, **options: Any) -> Column:
    """Return the runs of ranks from `NAME_low` to `NAME_high`."""
    low, high = rows[f"{name}_low"], rows[f"{name}_high"]
    middles = ((low + high) / 2).tolist()
    return text_column(label, map(places, low, high), numeric=True, sort_by=middles, **options)


def ordered_table(table: Table, rows: pd.DataFrame, order: str, focus: Iterable[int]) -> Table:
    """Return a table of units, searchable and in this `order`. It and `focus` follow `rows`."""
    units = {"units": rows["unit"].tolist(), "highlight": list(focus), "searchable": True}
    return _take(table.model_copy(update=units), row_order(rows, order).tolist())


def _take(table: Table, rows: list[int], **changes: Any) -> Table:
    """Return the table with the rows at these positions."""

    def taken(part: Frozen, *names: str) -> dict[str, Any]:
        lists = {name: getattr(part, name) for name in names}
        return {name: values and [values[row] for row in rows] for name, values in lists.items()}

    columns = []
    for column in table.columns:
        bars = column.bars and column.bars.model_copy(update=taken(column.bars, *_BAR))
        columns.append(column.model_copy(update=taken(column, *_CELL) | {"bars": bars}))
    changes["highlight"] = np.flatnonzero(np.isin(rows, table.highlight)).tolist()
    return table.model_copy(update=taken(table, "units") | changes | {"columns": columns})


def excerpt(table: Table, rows: Collection[int], note: str, only: str | None = None) -> Table:
    """Return these rows and those in focus, with a note that says so."""
    kept = sorted({*rows, *table.highlight[:MOST_IN_EXCERPT]})
    return _take(table, kept, notes=[note, *table.notes], searchable=False, only=only)


def with_excerpt(table: Table, rows: Collection[int], note: str) -> list[Table]:
    """Return the whole for the screen, and an excerpt for paper."""
    return [table.model_copy(update={"only": "screen"}), excerpt(table, rows, note, "paper")]


def row_order(ranks: pd.DataFrame, order: str) -> np.ndarray:
    """Positions of the rows, ordered by `rank`, `name` or `group`."""
    keys = {"rank": ["rank", "name"], "name": ["name"], "group": ["group", "name"]}[order]
    keys = [key for key in (*keys, "unit", "period") if key in ranks]
    if order == "rank" and "period" in ranks:
        keys = ["period", *keys[:-1]]
    frame = ranks[keys].reset_index(drop=True)
    for key in frame.columns.intersection(["name", "group"]):
        plain = frame[key].str.normalize("NFKD").str.replace("[\u0300-\u036f]", "", regex=True)
        frame[key] = plain.str.casefold()
    if "period" in frame:
        frame["period"] = pd.factorize(frame["period"])[0]  # they come in time order
    return frame.sort_values(keys).index.to_numpy()


def sure_places(low: np.ndarray, high: np.ndarray) -> dict[str, np.ndarray]:
    """Whether each interval lies wholly in each half or outer quarter of the table."""
    units = len(low)
    parts = {
        "top quarter": quartile_of(high, units) == 1,
        "top half": high <= units / 2,
        "bottom half": low >= units / 2 + 1,
        "bottom quarter": quartile_of(low, units) == 4,
    }
    enough = units >= FEWEST_FOR_QUARTER_CLAIMS
    return {part: inside for part, inside in parts.items() if enough or "half" in part}


def notes_table(terms: Terms, units: pd.DataFrame, focus: pd.Series) -> list[Table]:
    if "note" not in units or (units["note"] == "").all():
        return []
    rows = units[units["note"] != ""].assign(other=lambda rows: ~rows["unit"].isin(focus))
    if "period" in rows and units["period"].nunique() > 1:
        periods = rows.groupby(["unit", "note"])["period"].transform(lambda some: listed(some, 3))
        rows = rows.assign(name=list(map(in_period, rows["name"], periods)))
    rows = rows.drop_duplicates(["unit", "note"], keep="last").sort_values(["other", "name"])
    whose = rows.groupby("note", sort=False)["name"].agg(list)
    shown = whose.head(MOST_NOTES)
    cells = [(listed(names, MOST_NAMED), again(str(note))) for note, names in shown.items()]
    columns = row_columns([terms.heading, gettext("Note")], cells)
    return [terms.table("table.notes", columns, left_out=len(whose) - len(shown))]
