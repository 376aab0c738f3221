"""Which columns the league table of a main report has."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from reportkit.blocks import Column, Heading, Table
from reportkit.present import about, policy
from reportkit.present.about import Result, ranking_of
from reportkit.present.sections import for_readers
from reportkit.present.tables.change import label_columns
from reportkit.present.tables.columns import estimate_column, number_column, text_column
from reportkit.present.tables.league_table import (
    interval_column,
    league_table,
    ordered_table,
    outside_interval,
    own_columns,
    ranks_column,
    size_column,
    within_group_column,
)
from reportkit.present.terms import on_its_side, terms_of
from reportkit.ranks.change.result import RankChange
from reportkit.ranks.flags import Flags
from reportkit.ranks.index import IndexRanking
from reportkit.ranks.ranking import Ranking
from reportkit.ranks.sets import GuaranteedSets
from reportkit.release.terms import Terms
from reportkit.text.language import gettext
from reportkit.text.words import (
    chance,
    number,
    out_of,
)


@for_readers
def heading(ranking: Ranking) -> Heading:
    """Return the heading of the main table, which is a league table only if it gives places."""
    passage = "league-table.heading" if about.gives_places(ranking) else "every-unit.heading"
    return Heading(text=terms_of(ranking).say(passage))


@for_readers
def league(result: Result, sets: GuaranteedSets | None = None, flags: Flags | None = None) -> Table:
    """Return every unit's rank and rank interval, with whatever else this report knows of it."""
    ranking, terms = ranking_of(result), terms_of(ranking_of(result))
    is_judged = not (isinstance(result, RankChange) or ranking.data.is_index)
    outliers = policy.statuses_of(ranking, flags) if is_judged else None
    borrowed = list(filter(None, [about.borrowed(result)]))
    if outliers and not about.gives_places(ranking):
        every = policy.every_unit(outliers)
        return every.model_copy(update={"notes": [*every.notes, *borrowed]})
    table, columns, periods, outside = ranking.table, {}, ("", ""), False

    def explained(column: Column, section: str) -> Column:
        note = terms.say("league.column", section=section)
        return column.model_copy(update={"explained_in": section, "note": note, "optional": True})

    if isinstance(result, RankChange):
        periods = result.panel.compared
        earlier = result.standings.of(periods[0])
        label = gettext(
            "Rank in %(period)s, of %(all)s", period=periods[0], all=number(len(earlier))
        )
        earlier = earlier.set_index("unit").reindex(table["unit"])
        columns["earlier"] = ranks_column(label, earlier)
        outside = any(outside_interval(earlier, "rank"))
    elif isinstance(ranking, IndexRanking):
        columns |= dict(_of_an_index(ranking, terms))
    elif sets:
        label = (
            gettext("Confidence set") if ranking.settings.smoothed else gettext("Guaranteed set")
        )
        runs = interval_column(label, sets.table["guaranteed_low"], sets.table["guaranteed_high"])
        columns["set"] = explained(runs, "what-each-interval-promises")
    elif not flags:
        show = partial(number, decimals=1 if len(table) < 200 else 0)
        columns["expected_rank"] = number_column(
            gettext("Expected Rank"), table["expected_rank"], show
        )
        percentiles = number_column("PCER", table["pcer"], number)
        columns["pcer"] = explained(percentiles, "what-allowing-for-chance-does")
    if 1 < ranking.tiers.count < len(table):
        tier = text_column(gettext("Tier"), table["tier"], numeric=True, filter=True)
        columns = {"tier": explained(tier, "tiers"), **columns}
    if terms.grouped and not periods[0]:
        columns["group_rank"] = within_group_column(
            table, terms, optional=not ranking.data.is_index
        )
        outside = any(outside_interval(table, "group_rank"))
    if not ranking.data.is_index:
        columns |= dict(_own_figures(ranking, terms))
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
    notes += borrowed
    shown = table if terms.grouped else table.drop(columns="group", errors="ignore")
    focus = ranking.data.highlighted.tolist()
    if ranking.model.support == "none":
        return _unordered(shown, terms, focus)
    return league_table(shown, terms, list(columns.values()), caption, notes, focus, marked=outside)


def _unordered(rows: pd.DataFrame, terms: Terms, focus: list[int]) -> Table:
    """Return each unit's estimate, in order of name, where the data support no ranking."""
    label = gettext(
        "Estimate%(units)s (%(level)s interval)", units=terms.display.units, level=terms.level
    )
    columns = [*label_columns(terms, rows), estimate_column(label, rows, terms.display.cell)]
    caption, *notes = terms.paragraphs("table.unordered")
    return ordered_table(rows.drop(columns="rank"), terms.settings, columns, caption, notes, focus)


def _of_an_index(ranking: IndexRanking, terms: Terms) -> Iterator[tuple[str, Column]]:
    table = ranking.table
    if terms.quarters and ranking.model.support != "none":
        yield (
            "quartile",
            text_column(gettext("Quarter"), table["quartile"], numeric=True, filter=True),
        )
        chances = table["p_quartile"].map(on_its_side)
        yield "p_quartile", number_column(gettext("Chance of quarter"), chances, chance)
    if "official_rank" in table:
        official = table["official_rank"].astype(float)
        yield (
            "official_rank",
            number_column(gettext("Official rank"), official, number, gettext("unranked")),
        )
    if ranking.imputed.any() or not ranking.applies.all():
        counts = zip(
            ranking.model.fit.has_data.sum(axis=0), ranking.applies.sum(axis=0), strict=True
        )
        own = [out_of(given, count) if given else gettext("none") for given, count in counts]
        label = gettext("Measures with data")
        yield "own_data", text_column(label, own, filter=True, optional=True)


def _own_figures(ranking: Ranking, terms: Terms) -> Iterator[tuple[str, Column]]:
    """The units' own figures, and the size that lies behind them."""
    table, evidence = ranking.table, ranking.evidence
    yield from own_columns(table, terms).items()
    if evidence.size_role:
        column = size_column(table[evidence.size_role], terms)
        yield "size", column.model_copy(update={"optional": terms.grouped and evidence.adjusted})
