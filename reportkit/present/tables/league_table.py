"""The league table of every report. Its columns follow from those of `ranks.csv`."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pandas as pd

from reportkit.blocks import Bars, Column, Table
from reportkit.parameters import Parameters
from reportkit.present.about import Result, ranking_of
from reportkit.present.tables.columns import number_column, text_column
from reportkit.present.terms import FEWEST_FOR_QUARTER_CLAIMS, Terms, on_its_side, terms_of
from reportkit.ranks.change.result import RankChange
from reportkit.ranks.flags import Flags
from reportkit.ranks.index import IndexRanking
from reportkit.ranks.ranking import Ranking
from reportkit.ranks.sets import GuaranteedSets
from reportkit.stats.ranks import quartile_of
from reportkit.text.words import capital, chance, decimals_for, number, places

ABSENT = "not ranked"


def league(result: Result, sets: GuaranteedSets | None = None, flags: Flags | None = None) -> Table:
    """Every unit's rank and rank interval, with whatever else this report knows of it."""
    ranking, terms = ranking_of(result), terms_of(ranking_of(result))
    table, columns, periods = ranking.table, {}, ("", "")
    if isinstance(result, RankChange):
        periods = result.panel.compared
        earlier = result.standings.of(periods[0])
        label = f"Rank in {periods[0]}, of {len(earlier):,}"
        columns["earlier"] = ranks_column(label, earlier.set_index("unit").reindex(table["unit"]))
    elif isinstance(ranking, IndexRanking):
        columns |= dict(_of_an_index(ranking, terms))
    elif sets:
        label = "Confidence set" if ranking.settings.smoothed else "Guaranteed set"
        columns["set"] = interval_column(
            label, sets.table["guaranteed_low"], sets.table["guaranteed_high"]
        )
    else:
        decimals = 1 if len(table) < 200 else 0
        columns["expected_rank"] = number_column(
            "Expected rank", table["expected_rank"], lambda x: number(x, decimals)
        )
        columns["pcer"] = number_column("PCER", table["pcer"], number)
    if terms.grouped and not periods[0]:
        columns["group_rank"] = _within_group(table, terms, optional=not ranking.data.is_index)
    if not ranking.data.is_index:
        columns |= dict(_own_figures(ranking, terms))
    if flags:
        label = "Against target" if flags.is_target else "Against average"
        columns["flag"] = text_column(label, flags.table["flag"], filter=True)
    caption, *notes = terms.paragraphs(
        "league",
        index=ranking.data.is_index,
        units=len(table),
        adjusted="adjusted" in table,
        earlier=periods[0],
        period=periods[1],
        shown=list(columns),
        is_target=flags and flags.is_target,
        unjudged=flags and flags.count("withheld"),
        blanks="observed" in columns and table["observed"].isna().any(),
    )
    shown = table if terms.grouped else table.drop(columns="group", errors="ignore")
    focus = ranking.data.highlighted.tolist()
    return league_table(shown, terms, list(columns.values()), caption, notes, focus)


def _of_an_index(ranking: IndexRanking, terms: Terms) -> Iterator[tuple[str, Column]]:
    table = ranking.table
    if terms.quarters:
        yield "quartile", text_column("Quarter", table["quartile"], numeric=True, filter=True)
        chances = table["p_quartile"].map(on_its_side)
        yield "p_quartile", number_column("Chance of quarter", chances, chance)
    if "official_rank" in table:
        official = table["official_rank"].astype(float)
        yield "official_rank", number_column("Official rank", official, number, "unranked")
    if ranking.imputed.any() or not ranking.applies.all():
        counts = zip(
            ranking.model.fit.has_data.sum(axis=0), ranking.applies.sum(axis=0), strict=True
        )
        own = [f"{given} of {count}" if given else "none" for given, count in counts]
        yield "own_data", text_column("Own data", own, filter=True, optional=True)


def _within_group(table: pd.DataFrame, terms: Terms, optional: bool) -> Column:
    label = f"Rank in {terms.group.one if len(terms.group.one) <= 16 else 'group'}"
    column = ranks_column(label, table, "group_rank")
    alone = table.groupby("group")["unit"].transform("size") == 1
    cells = np.where(alone, "only one", column.cells).tolist()
    return column.model_copy(update={"cells": cells, "optional": optional})


def _own_figures(ranking: Ranking, terms: Terms) -> Iterator[tuple[str, Column]]:
    """Crude and adjusted figures side by side, and the size that lies behind them."""
    table, display, evidence = ranking.table, terms.display, ranking.evidence
    headings = {"observed": "Crude", "adjusted": "Adjusted"}
    if not evidence.adjusted:
        headings = {"observed": "Published" if ranking.settings.estimate else "Observed"}
    for name, heading in headings.items():
        yield name, number_column(heading + display.units, table[name], display.cell, terms.hidden)
    if evidence.size_role:
        sizes = table[evidence.size_role]
        decimals = 0 if (sizes.dropna() % 1 == 0).all() else decimals_for(sizes)
        label = capital(terms.size_label) if len(terms.size_label) <= 16 else "Size"
        missing = terms.hidden if ranking.settings.small_count_rule > 1 else "n/a"
        column = number_column(label, sizes, lambda size: number(size, decimals), missing)
        yield "size", column.model_copy(update={"optional": terms.grouped and evidence.adjusted})


def league_table(
    ranks: pd.DataFrame,
    terms: Terms,
    figures: Sequence[Column],
    caption: str,
    notes: Sequence[str] = (),
    focus: Collection[int] = (),
    limit: int | None = None,
) -> Table:
    """Name, rank and rank interval from rows of `ranks.csv` alone, then `figures`.

    `figures` and `focus` follow the rows of `ranks`. `limit` is the number of units ranked, where
    the frame holds only some of them.
    """
    names, marks = ranks["name"], _marks(ranks)
    if "group" in ranks:  # it has a column of its own, so a name need not repeat it
        pairs = zip(names, ranks["group"], strict=True)
        names = pd.Series([name.removesuffix(f" ({group})") for name, group in pairs], ranks.index)
    for mark, units in marks.items():
        names = names.mask(units, names + f" {mark}")
    tied, outside = ranks["rank"].duplicated(keep=False), outside_interval(ranks)
    cells = np.where(tied, "=", "") + ranks["rank"].map("{:,}".format) + np.where(outside, " ¶", "")
    low, high, point = (ranks[name] for name in ("rank_low", "rank_high", "expected_rank"))
    columns = [
        text_column(terms.heading, names, names_row=True),
        *(
            [text_column(terms.group_label, ranks["group"], filter=True)]
            if "group" in ranks
            else []
        ),
        text_column("Rank", cells, numeric=True, sort_by=ranks["rank"].tolist()),
        interval_column(f"{terms.level} rank interval", low, high, point, limit or len(ranks)),
        *figures,
    ]
    used = [mark[0] for mark, units in (marks | {"¶": outside}).items() if units.any()]
    key, *meanings = terms.paragraphs("league.key", tied=tied.any(), marks=used)
    return ordered_table(ranks, terms.settings, columns, caption, [key, *notes, *meanings], focus)


def _marks(ranks: pd.DataFrame) -> dict[str, pd.Series]:
    """What an index's ranks rest on. The passage `league.key` explains each mark."""
    if "own_data" not in ranks:
        return {}
    own = ranks["own_data"].astype(bool)
    counts = ranks.reindex(columns=["measures_withheld", "measures_not_applicable"], fill_value=0)
    return {
        "†": (ranks["measures_imputed"] > 0) & own,
        "‡ no data": ~own,
        "§": counts["measures_withheld"] > 0,
        "*": counts["measures_not_applicable"] > 0,
    }


def outside_interval(ranks: pd.DataFrame) -> pd.Series:
    """The units whose rank, overall or in their group, lies outside its own interval."""
    kinds = ranks.columns.intersection(["rank", "group_rank"])
    inside = [ranks[kind].between(ranks[f"{kind}_low"], ranks[f"{kind}_high"]) for kind in kinds]
    return ~pd.concat(inside, axis=1).all(axis=1)


def ranks_column(label: str, rows: pd.DataFrame, name: str = "rank") -> Column:
    """Ranks, each with its interval in brackets."""
    runs = zip(rows[name], rows[f"{name}_low"], rows[f"{name}_high"], strict=True)
    cells = [ABSENT if pd.isna(r) else f"{r:,.0f} ({places(low, high)})" for r, low, high in runs]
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
    )


def _reordered(column: Column, order: np.ndarray) -> Column:
    def pick(values: list) -> list:
        return [values[position] for position in order]

    bars = column.bars and column.bars.model_copy(
        update={end: pick(getattr(column.bars, end)) for end in ("low", "point", "high")}
    )
    sort_by = column.sort_by and pick(column.sort_by)
    return column.model_copy(update={"cells": pick(column.cells), "sort_by": sort_by, "bars": bars})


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
