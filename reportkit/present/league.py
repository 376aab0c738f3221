"""What every template makes of a frame with the columns of `ranks.csv`."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from reportkit.blocks import Bars, Column, Dataset, Table
from reportkit.parameters import Parameters
from reportkit.present.tables import plain_columns, text_column
from reportkit.present.words import Noun, capital, level_text, places
from reportkit.stats.ranks import quartile_of

FEWEST_FOR_QUARTER_CLAIMS = 8

LEADING_COLUMNS = {
    "unit": "The unit's id",
    "name": "Its name",
    "observed": "Its own figure, before any shrinkage",
    "estimate": "The best estimate of its true figure",
    "estimate_low": "The lower limit of that estimate's interval",
    "estimate_high": "The upper limit of that estimate's interval",
    "rank": "The rank of its expected rank. 1 is best; ties share the best place",
    "rank_low": "The best rank in its rank interval",
    "rank_high": "The worst rank in its rank interval",
    "expected_rank": "Its average rank over all plausible tables",
    "pcer": "The expected rank as a percentile: 100 (expected rank − 0.5) / units",
    "quartile": "The quarter of the table in which its rank lies. 1 is best",
    "p_quartile": "The chance that its true rank lies in that quarter",
}
FURTHER_COLUMNS = {
    "group": "The group to which it belongs",
    "period": "The period",
    "observed_rank": "Its place in the naive table, which ignores chance",
    "rank_median": "Its median rank over all plausible tables",
    "group_rank": "Its rank within its group",
    "group_rank_low": "The best rank in its interval within its group",
    "group_rank_high": "The worst rank in its interval within its group",
}


def ranks_dataset(
    ranks: pd.DataFrame,
    settings: Parameters,
    meanings: Mapping[str, str] | None = None,
    notes: Sequence[str] = (),
) -> Dataset:
    """`ranks.csv`. `meanings` describes the columns that only this template has."""
    columns = [*LEADING_COLUMNS, *(name for name in ranks if name not in LEADING_COLUMNS)]
    frame = ranks.iloc[row_order(ranks, settings.order)][columns]
    counts = frame.columns.intersection(["events", "trials", "exposure"])
    frame = frame.astype({c: "Int64" for c in counts if (frame[c].dropna() % 1 == 0).all()})
    if settings.simulated:
        frame = frame.assign(simulated=True)
    known = {**LEADING_COLUMNS, **FURTHER_COLUMNS, "simulated": "These data are simulated"}
    known |= meanings or {}
    return Dataset(
        name="ranks",
        title="Every rank, with its interval",
        columns=plain_columns(frame),
        meanings={str(name): known[str(name)] for name in frame},
        notes=[
            f"Intervals are at the {level_text(settings.level)} level.",
            "Do not quote a rank without its interval.",
            *notes,
        ],
    )


def excluded_dataset(excluded: pd.DataFrame) -> Dataset:
    return Dataset(
        name="excluded", title="Rows that were not ranked, and why", columns=plain_columns(excluded)
    )


def row_order(ranks: pd.DataFrame, order: str) -> np.ndarray:
    """Positions of the rows, ordered by `rank`, `name` or `group`."""
    keys = {"rank": ["rank", "name"], "name": ["name"], "group": ["group", "name"]}[order]
    keys = [key for key in (*keys, "unit", "period") if key in ranks]
    if order == "rank" and "period" in ranks:
        keys = ["period", *keys[:-1]]
    frame = ranks[keys].reset_index(drop=True)
    for key in frame.columns.intersection(["name", "group"]):
        frame[key] = frame[key].str.normalize("NFKD").str.casefold()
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


def rank_column(label: str, ranks: pd.Series) -> Column:
    """Ranks, with an equals sign on those that are shared."""
    shared = ranks.duplicated(keep=False)
    cells = [f"{'=' * tied}{int(rank):,}" for rank, tied in zip(ranks, shared, strict=True)]
    return Column(label=label, cells=cells, numeric=True, sort_by=ranks.tolist())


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


def league_table(
    ranks: pd.DataFrame,
    settings: Parameters,
    figures: Sequence[Column],
    *,
    caption: str,
    notes: Sequence[str] = (),
    focus: Collection[int] = (),
    group_label: str = "Group",
    limit: int | None = None,
) -> Table:
    """Name, rank and rank interval, then `figures`, in the order that the settings ask for.

    `figures` and `focus` follow the rows of `ranks`. `limit` is the number of units ranked, where
    the frame holds only some of them.
    """
    columns = [text_column(capital(Noun.of(settings.noun).one), ranks["name"], names_row=True)]
    if "group" in ranks:
        columns.append(text_column(group_label, ranks["group"], filter=True))
    columns += [
        rank_column("Rank", ranks["rank"]),
        interval_column(
            f"{level_text(settings.level)} rank interval",
            ranks["rank_low"],
            ranks["rank_high"],
            ranks["expected_rank"],
            limit or len(ranks),
        ),
        *figures,
    ]
    key = "Rank 1 is best. Each bar is the rank interval, and its mark the expected rank."
    tied = " An equals sign marks a shared rank." * bool(ranks["rank"].duplicated().any())
    return ordered_table(ranks, settings, columns, caption, [key + tied, *notes], focus)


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
    )


def _reordered(column: Column, order: np.ndarray) -> Column:
    def pick(values: list) -> list:
        return [values[position] for position in order]

    bars = column.bars and column.bars.model_copy(
        update={end: pick(getattr(column.bars, end)) for end in ("low", "point", "high")}
    )
    sort_by = column.sort_by and pick(column.sort_by)
    return column.model_copy(update={"cells": pick(column.cells), "sort_by": sort_by, "bars": bars})
