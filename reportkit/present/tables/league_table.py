"""League tables and their columns, from rows of `ranks.csv` alone, so that a batch has them too."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from reportkit.blocks import Bars, Column, Table
from reportkit.parameters import Parameters
from reportkit.present.sections import for_readers
from reportkit.present.tables.columns import (
    captioned_table,
    number_column,
    row_columns,
    text_column,
)
from reportkit.present.terms import terms_of
from reportkit.release.terms import FEWEST_FOR_QUARTER_CLAIMS, Terms
from reportkit.stats.ranks import quartile_of
from reportkit.text import again
from reportkit.text.language import N_, gettext
from reportkit.text.words import (
    Noun,
    capital,
    decimals_for,
    in_period,
    listed,
    number,
    places,
)

MOST_IN_EXCERPT = 100  # of the rows in focus
if TYPE_CHECKING:  # a batch's reports fit nothing, and start sooner without SciPy
    from reportkit.present.about import Result

MOST_NOTES, MOST_NAMED = 40, 12


def within_group_column(table: pd.DataFrame, terms: Terms, optional: bool = False) -> Column:
    group = terms.group if len(terms.group.one) <= 16 else Noun.of("group")
    label = gettext("Rank in %(group)s", group=group.one)
    column = ranks_column(label, table, "group_rank")
    alone = table.groupby("group")["unit"].transform("size") == 1
    cells = np.where(alone, gettext("only one"), column.cells).tolist()
    return column.model_copy(update={"cells": cells, "optional": optional})


def own_columns(rows: pd.DataFrame, terms: Terms) -> dict[str, Column]:
    """The figures before any shrinkage: crude and adjusted side by side, where there are both."""
    display, alone = terms.display, N_("Standardised") if terms.settings.age else N_("Figure")
    headings = {"observed": gettext(alone)}
    if "adjusted" in rows:
        headings = {"observed": gettext("Unadjusted"), "adjusted": gettext("Adjusted")}
    return {
        name: number_column(heading + display.units, rows[name], display.cell, terms.hidden)
        for name, heading in headings.items()
    }


def size_column(sizes: pd.Series, terms: Terms) -> Column:
    decimals = 0 if (sizes.dropna() % 1 == 0).all() else decimals_for(sizes)
    label = capital(terms.size_label) if len(terms.size_label) <= 16 else gettext("Size")
    missing = terms.hidden if terms.settings.small_count_rule > 1 else "n/a"
    return number_column(label, sizes, lambda size: number(size, decimals), missing)


def league_table(
    ranks: pd.DataFrame,
    terms: Terms,
    figures: Sequence[Column],
    caption: str,
    notes: Sequence[str] = (),
    focus: Collection[int] = (),
    limit: int | None = None,
    marked: bool = False,
) -> Table:
    """Name, rank and rank interval from rows of `ranks.csv` alone, then `figures`.

    `figures` and `focus` follow the rows of `ranks`. `limit` is the number of units ranked, where
    the frame holds only some of them. `marked` says that one of the `figures` has a rank outside
    its interval.
    """
    names, marks = without_groups(ranks), _marks(ranks)
    for mark, units in marks.items():
        names = names.mask(units, names + f" {mark}")
    names = noted(names, ranks)
    tied, outside = ranks["rank"].duplicated(keep=False), outside_interval(ranks, "rank")
    could_be = gettext("Could be (%(level)s interval)", level=terms.level)
    columns = [
        text_column(terms.heading, names, names_row=True),
        *(
            [text_column(terms.group_label, ranks["group"], filter=True)]
            if "group" in ranks
            else []
        ),
        *rank_and_interval(ranks, could_be, tied, limit or len(ranks)),
        *figures,
    ]
    used = [mark[0] for mark, units in marks.items() if units.any()]
    key, *meanings = terms.paragraphs(
        "league.key", tied=tied.any(), marks=used, outside=marked or outside.any()
    )
    return ordered_table(ranks, terms.settings, columns, caption, [key, *notes, *meanings], focus)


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


def _marks(ranks: pd.DataFrame) -> dict[str, pd.Series]:
    """What an index's ranks rest on. The passage `league.key` explains each mark."""
    if "own_data" not in ranks:
        return {}
    own = ranks["own_data"].astype(bool)
    counts = ranks.reindex(columns=["measures_withheld", "measures_not_applicable"], fill_value=0)
    return {
        "†": (ranks["measures_imputed"] > 0) & own,
        f"‡ {gettext('no data')}": ~own,
        "§": counts["measures_withheld"] > 0,
        "*": counts["measures_not_applicable"] > 0,
    }


def outside_interval(ranks: pd.DataFrame, *kinds: str) -> pd.Series:
    """The rows with a rank outside its own interval: one of these kinds, or else of any kind."""
    names = list(kinds) or [n for n in ranks.columns if n.endswith("rank") and f"{n}_low" in ranks]
    rank, low, high = (
        ranks[[f"{name}{end}" for name in names]].astype(float).to_numpy()
        for end in ("", "_low", "_high")
    )
    return pd.Series(((rank < low) | (rank > high)).any(axis=1), ranks.index)


def _pilcrows(rows: pd.DataFrame, name: str) -> np.ndarray:
    return np.where(outside_interval(rows, name), " ¶", "")


def rank_and_interval(
    rows: pd.DataFrame, label: str, tied: pd.Series | None = None, limit: int = 0
) -> list[Column]:
    """As two columns. With a `limit`, the second has bars on an axis that runs to it."""
    column = number_column(gettext("Rank"), rows["rank"], number)
    cells = pd.Series(column.cells, rows.index) + _pilcrows(rows, "rank")
    if tied is not None:
        cells = cells.mask(tied, "=" + cells)
    point = rows["expected_rank"] if limit else None
    return [
        column.model_copy(update={"cells": cells.tolist()}),
        interval_column(label, rows["rank_low"], rows["rank_high"], point, limit),
    ]


def ranks_column(label: str, rows: pd.DataFrame, name: str = "rank") -> Column:
    """Ranks, each with its interval in brackets. The table needs the passage `marked-outside`."""
    ends = (rows[name + end] for end in ("", "_low", "_high"))
    cells = [
        gettext("not ranked") if pd.isna(rank) else f"{number(rank)} ({places(low, high)}){mark}"
        for rank, low, high, mark in zip(*ends, _pilcrows(rows, name), strict=True)
    ]
    return number_column(label, rows[name], str).model_copy(update={"cells": cells})


def interval_column(
    label: str, low: pd.Series, high: pd.Series, point: pd.Series | None = None, limit: int = 0
) -> Column:
    """Runs of ranks. With a `point`, each is drawn as a bar on an axis from 1 to `limit`."""
    bars = None
    if point is not None:
        bars = Bars(low=low.tolist(), point=point.tolist(), high=high.tolist(), limit=limit)
    return Column(
        label=label,
        cells=[places(*run) for run in zip(low, high, strict=True)],
        numeric=True,
        sort_by=((low + high) / 2).tolist(),
        bars=bars,
    )


def ordered_table(
    ranks: pd.DataFrame,
    settings: Parameters,
    columns: Sequence[Column],
    caption: str,
    notes: Sequence[str] = (),
    focus: Collection[int] = (),
) -> Table:
    """A searchable table of columns that follow the rows of `ranks`, in the settings' order."""
    order = row_order(ranks, settings.order)
    return Table(
        caption=caption,
        columns=[_reordered(column, order) for column in columns],
        notes=list(notes),
        highlight=np.flatnonzero(np.isin(order, list(focus))).tolist(),
        searchable=True,
        units=ranks["unit"].iloc[order].tolist(),
    )


def _reordered(column: Column, order: np.ndarray) -> Column:
    def pick(values: list) -> list:
        return [values[position] for position in order]

    bars = column.bars and column.bars.model_copy(
        update={end: pick(getattr(column.bars, end)) for end in ("low", "point", "high")}
    )
    lists = {name: getattr(column, name) for name in ("cells", "sort_by", "shades")}
    return column.model_copy(update={n: v and pick(v) for n, v in lists.items()} | {"bars": bars})


def excerpt(table: Table, rows: Collection[int], note: str, only: str | None = None) -> Table:
    """These rows and those in focus, with a note that says so."""
    kept = np.array(sorted({*rows, *table.highlight[:MOST_IN_EXCERPT]}), int)
    changes = {
        "columns": [_reordered(column, kept) for column in table.columns],
        "notes": [note, *table.notes],
        "highlight": np.flatnonzero(np.isin(kept, table.highlight)).tolist(),
        "units": table.units and [table.units[row] for row in kept],
        "searchable": False,
        "only": only,
    }
    return table.model_copy(update=changes)


def with_excerpt(table: Table, rows: Collection[int], note: str) -> list[Table]:
    """The whole for the screen, and an excerpt for paper."""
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


@for_readers
def notes(result: Result) -> list[Table]:
    """Return each note once, with the units that it is about. Those in focus come first."""
    units = result.data.units
    return notes_table(terms_of(result), units, units["unit"].iloc[result.data.highlighted])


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
    passage = terms.paragraphs("table.notes", left_out=len(whose) - len(shown))
    return [captioned_table(passage, row_columns([terms.heading, gettext("Note")], cells))]
