"""Each indicator's own section: what it shows, its funnel, its league table and its map."""

from numpy.typing import ArrayLike

from reportkit.blocks import Block, Figure, Heading, Prose, Table
from reportkit.present import borrowing, figures, maps, policy
from reportkit.present.sections import for_readers, section
from reportkit.present.tables.league_table import excerpt, with_excerpt
from reportkit.present.tables.main_league import league
from reportkit.present.terms import terms_of
from reportkit.ranks.ranking import Ranking
from reportkit.ranks.scorecard import Scorecard, Scored
from reportkit.text import say

# Of all the league tables together. Past this, each gives only its two ends.
MOST_ROWS_PRINTED, MOST_ROWS_ON_PAGE = 1_000, 30_000
AT_EACH_END = 5


@for_readers
def each_indicator(card: Scorecard) -> list[Block]:
    """Return a section for each: who is out, a map or else a chart, and its league table."""
    blocks: list[Block] = []
    for place, scored in enumerate(card, 1):
        heading = Heading(text=f"{place}. {scored.name}", level=3, is_choice=True)
        drawn = maps.status_map(scored.outliers, f"map-{scored.key.lower()}", f"{scored.name}.")
        chart = [] if scored.ranking.data.outlines else [_chart(scored)]
        blocks += [heading, _words(scored), *drawn, *chart, *_league(scored, len(card.table))]
    return blocks


def each_in_detail(card: Scorecard) -> list[Block]:
    """Return, for a reviewer, any charts that maps took the place of, and what borrowing did."""
    blocks: list[Block] = []
    for scored in card:
        chart = _chart(scored) if scored.ranking.data.outlines else None
        blocks += section(say("scorecard.in-detail", name=scored.name), chart, _borrowing(scored))
    return blocks


def _borrowing(scored: Scored) -> list[Block]:
    if not scored.ranking.posterior.borrowing:
        return []
    moved = borrowing.moved(scored.ranking) if scored.settings.show_ranks else []
    return [borrowing.learnt(scored.ranking), *moved]


def held_out(name: str, ranking: Ranking, losses: ArrayLike | None) -> list[Block]:
    """Return whether borrowing predicted one indicator better."""
    return section(say("scorecard.held-out", name=name), borrowing.held_out(ranking, losses))


def _words(scored: Scored) -> Prose:
    model, facts = scored.ranking.model, policy.facts_of(scored.outliers)
    paragraphs = terms_of(model).paragraphs(
        "scorecard.indicator",
        better_is=scored.settings.better,
        support=model.support,
        **facts,
    )
    return Prose(paragraphs=paragraphs)


def _chart(scored: Scored) -> Block:
    """A publisher's smoothed estimates have no funnel."""
    if scored.settings.smoothed:
        chart = figures.against_average(scored.outliers.flags)
    else:
        chart = figures.funnel_plot(scored.outliers)
    if not isinstance(chart, Figure):
        return chart
    return chart.model_copy(update={"name": f"{chart.name}-{scored.key.lower()}"})


def _league(scored: Scored, rows_in_all: int) -> list[Table]:
    """Without ranks it has no ends, and the grid names those that are out."""
    table = league(scored.ranking, None, scored.outliers.flags)
    on_page = rows_in_all <= MOST_ROWS_ON_PAGE
    if rows_in_all <= MOST_ROWS_PRINTED or table.rows <= 4 * AT_EACH_END:
        return [table]
    if not scored.settings.show_ranks:
        return [table.model_copy(update={"only": "screen"})] if on_page else []
    ids = scored.table["unit"].to_numpy()[scored.ranking.best_first]
    ends = {*ids[:AT_EACH_END], *ids[-AT_EACH_END:]}
    rows = [row for row, unit in enumerate(table.units or []) if unit in ends]
    note = terms_of(scored.ranking).say("table.league-excerpt", ends=AT_EACH_END, on_page=on_page)
    return with_excerpt(table, rows, note) if on_page else [excerpt(table, rows, note)]
