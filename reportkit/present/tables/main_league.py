"""The league table of a main report, with whatever columns its data allow."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from reportkit.blocks import Bars, Column, Heading, Table
from reportkit.present import about, policy
from reportkit.present.about import Result, ranking_of
from reportkit.present.sections import for_readers
from reportkit.present.tables.columns import (
    captioned_table,
    estimate_column,
    number_column,
    text_column,
)
from reportkit.present.tables.league_table import (
    interval_column,
    label_columns,
    noted,
    notes_table,
    ordered_table,
    outside_interval,
    pilcrows,
    ranks_column,
    size_column,
    without_groups,
)
from reportkit.present.terms import on_its_side, terms_of
from reportkit.ranks.change.result import RankChange
from reportkit.ranks.flags import Flags
from reportkit.ranks.index import IndexRanking
from reportkit.ranks.policy import Outliers
from reportkit.ranks.ranking import Ranking
from reportkit.ranks.sets import GuaranteedSets
from reportkit.release.terms import Terms
from reportkit.text.language import gettext
from reportkit.text.words import Noun, chance, number, out_of


@for_readers
def heading(ranking: Ranking) -> Heading:
    """Return the heading of the main table, which is a league table only if it gives places."""
    passage = "league-table.heading" if about.gives_places(ranking) else "every-unit.heading"
    return Heading(text=terms_of(ranking).say(passage))


@for_readers
def league(
    result: Result, sets: GuaranteedSets | None = None, flags: Flags | Outliers | None = None
) -> Table:
    """Return every unit's rank and rank interval, with whatever else this report knows of it."""
    ranking, terms = ranking_of(result), terms_of(ranking_of(result))
    table, focus = ranking.table, ranking.data.highlighted.tolist()
    is_judged = not (isinstance(result, RankChange) or ranking.data.is_index)
    outliers = policy.statuses_of(ranking, flags) if is_judged else None
    borrowed = list(filter(None, [about.borrowed(result)]))
    if outliers and not about.gives_places(ranking):
        every = policy.every_unit(outliers)
        return every.model_copy(update={"notes": [*every.notes, *borrowed]})
    rows = table if terms.grouped else table.drop(columns="group", errors="ignore")
    if ranking.model.support == "none":
        return _unordered(rows, terms, focus)
    columns, periods, outside = {}, ("", ""), outside_interval(table, "rank").any()

    def explained(section: str) -> dict[str, Any]:
        note = terms.say("league.column", section=section)
        return {"explained_in": section, "note": note, "optional": True}

    if 1 < ranking.tiers.count < len(table):
        looks = explained("tiers") | {"numeric": True, "filter": True}
        columns["tier"] = text_column(gettext("Tier"), table["tier"], **looks)
    if isinstance(result, RankChange):
        periods = result.panel.compared
        earlier = result.standings.of(periods[0])
        facts = {"period": periods[0], "all": number(len(earlier))}
        earlier = earlier.set_index("unit").reindex(table["unit"])
        columns["earlier"] = ranks_column(
            gettext("Rank in %(period)s, of %(all)s", **facts), earlier
        )
        outside |= outside_interval(earlier, "rank").any()
    elif isinstance(ranking, IndexRanking):
        columns |= _of_an_index(ranking, terms)
    elif sets:
        label = gettext("Confidence set") if terms.settings.smoothed else gettext("Guaranteed set")
        looks = explained("what-each-interval-promises")
        columns["set"] = interval_column(label, sets.table, "guaranteed", **looks)
    elif not flags:
        label, show = gettext("Expected Rank"), partial(number, decimals=int(len(table) < 200))
        columns["expected_rank"] = number_column(label, table["expected_rank"], show)
        looks = explained("what-allowing-for-chance-does")
        columns["pcer"] = number_column("PCER", table["pcer"], number, **looks)
    if terms.grouped and not periods[0]:
        columns["group_rank"] = _within_group(table, terms, optional=not ranking.data.is_index)
        outside |= outside_interval(table, "group_rank").any()
    if not ranking.data.is_index:
        columns |= _own_figures(ranking, terms)
    if outliers:
        columns["status"] = policy.status_column(outliers.table["status"][: len(table)], terms)
    caption, *notes = terms.paragraphs(
        "league",
        index=ranking.data.is_index,
        better=ranking.settings.better,
        units=len(table),
        adjusted="adjusted" in table,
        earlier=periods[0],
        period=periods[1],
        shown=list(columns),
        blanks="observed" in columns and table["observed"].isna().any(),
    )
    notes += policy.words(outliers, "key-in-full") if outliers else []
    first, (key, *meanings) = _names_and_ranks(rows, terms, bool(outside))
    words = [caption, key, *notes, *borrowed, *meanings]
    whole = captioned_table(words, [*first, *columns.values()])
    return ordered_table(whole, rows, terms.settings.order, focus)


def _names_and_ranks(
    rows: pd.DataFrame, terms: Terms, outside: bool
) -> tuple[list[Column], list[str]]:
    """Return the columns that every league table starts with, and the key to their marks."""
    names, marks, tied = without_groups(rows), _marks(rows), rows["rank"].duplicated(keep=False)
    for mark, units in marks.items():
        names = names.mask(units, names + f" {mark}")
    ranks = np.where(tied, "=", "") + rows["rank"].map(number) + pilcrows(rows, "rank")
    low, point, high = (rows[end].tolist() for end in ("rank_low", "expected_rank", "rank_high"))
    bars = Bars(low=low, point=point, high=high, limit=len(rows))
    could_be = gettext("Could be (%(level)s interval)", level=terms.level)
    columns = [
        *label_columns(terms, rows.assign(name=noted(names, rows)), optional=False),
        text_column(gettext("Rank"), ranks, numeric=True, sort_by=rows["rank"].tolist()),
        interval_column(could_be, rows, "rank", bars=bars),
    ]
    used = [mark[0] for mark, units in marks.items() if units.any()]
    return columns, terms.paragraphs("league.key", tied=tied.any(), marks=used, outside=outside)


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


def _within_group(table: pd.DataFrame, terms: Terms, optional: bool) -> Column:
    group = terms.group if len(terms.group.one) <= 16 else Noun.of("group")
    column = ranks_column(gettext("Rank in %(group)s", group=group.one), table, "group_rank")
    alone = table.groupby("group")["unit"].transform("size") == 1
    cells = np.where(alone, gettext("only one"), column.cells).tolist()
    return column.model_copy(update={"cells": cells, "optional": optional})


def _unordered(rows: pd.DataFrame, terms: Terms, focus: list[int]) -> Table:
    """Return each unit's estimate, in order of name, where the data support no ranking."""
    units, level = terms.display.units, terms.level
    label = gettext("Estimate%(units)s (%(level)s interval)", units=units, level=level)
    columns = [*label_columns(terms, rows), estimate_column(label, rows, terms.display.cell)]
    table = terms.table("table.unordered", columns)
    return ordered_table(table, rows.drop(columns="rank"), terms.settings.order, focus)


def _of_an_index(ranking: IndexRanking, terms: Terms) -> Iterator[tuple[str, Column]]:
    table = ranking.table
    if terms.quarters:
        quarters, chances = table["quartile"], table["p_quartile"].map(on_its_side)
        yield "quartile", text_column(gettext("Quarter"), quarters, numeric=True, filter=True)
        yield "p_quartile", number_column(gettext("Chance of quarter"), chances, chance)
    if "official_rank" in table:
        label, official = gettext("Official rank"), table["official_rank"].astype(float)
        yield "official_rank", number_column(label, official, number, gettext("unranked"))
    if ranking.imputed.any() or not ranking.applies.all():
        counts = np.sum([ranking.model.fit.has_data, ranking.applies], axis=1).T
        own = [out_of(given, count) if given else gettext("none") for given, count in counts]
        label = gettext("Measures with data")
        yield "own_data", text_column(label, own, filter=True, optional=True)


def _own_figures(ranking: Ranking, terms: Terms) -> Iterator[tuple[str, Column]]:
    """Yield the figures before any shrinkage, crude and adjusted, and the size behind them."""
    table, evidence, display = ranking.table, ranking.evidence, terms.display
    headings = {"observed": gettext("Standardised") if terms.settings.age else gettext("Figure")}
    if "adjusted" in table:
        headings = {"observed": gettext("Unadjusted"), "adjusted": gettext("Adjusted")}
    for name, heading in headings.items():
        yield name, number_column(heading + display.units, table[name], display.cell, terms.hidden)
    if role := evidence.size_role:
        yield "size", size_column(table[role], terms, optional=terms.grouped and evidence.adjusted)


@for_readers
def notes(result: Result) -> list[Table]:
    """Return each note once, with the units that it is about. Those in focus come first."""
    units = result.data.units
    return notes_table(terms_of(result), units, units["unit"].iloc[result.data.highlighted])
