"""What can be decided on a ranking: its tiers, the wrong picks, and what more data would do."""

import numpy as np

from reportkit.blocks import Block, Prose, Table
from reportkit.models.fitted import REASONABLE
from reportkit.present.about import Result, ranking_of
from reportkit.present.sections import about_ranks
from reportkit.present.tables.columns import row_columns
from reportkit.present.terms import terms_of
from reportkit.ranks.change.result import RankChange
from reportkit.ranks.decisions import End
from reportkit.ranks.ranking import Ranking
from reportkit.ranks.sets import GuaranteedSets
from reportkit.release.terms import Terms
from reportkit.text.words import chance, listed, number, places, roughly

__all__ = ["tiers", "what_it_would_take", "wrong_picks"]

MOST_NAMED, OTHERS_NAMED = 6, 3


@about_ranks
def tiers(result: Result) -> list[Block]:
    """Return what the tiers promise and, unless the league table says as much, who is in each."""
    ranking = ranking_of(result)
    terms, found, order = terms_of(ranking), ranking.tiers, ranking.best_first
    boundary = order[np.argmax(found.tier[order] > 1) + np.array([-1, 0])]
    words = terms.prose(
        "tiers",
        period=result.panel.compared[1] if isinstance(result, RankChange) else "",
        tiers=found,
        supported=ranking.model.support != "none",
        units=len(ranking),
        most_wrong=round(1 - ranking.settings.level, 9),
        boundary=boundary,
        reversed=ranking.chance_worse(*boundary) if found.count > 1 else None,
    )
    if not 1 < found.count < len(ranking):
        return [words]
    rows = []
    for tier in range(1, found.count + 1):
        members = order[found.tier[order] == tier]
        first, last = ranking.ranks.rank[members[[0, -1]]]
        outermost_first = members[::-1] if first + last > len(ranking) + 1 else members
        who = terms.opening(outermost_first, MOST_NAMED)
        rows.append([f"Tier {tier}", number(len(members)), places(first, last), who])
    columns = row_columns(["Tier", "How many", "Placed", "Who"], rows, numeric=(1, 2))
    return [words, terms.table("table.tiers", columns)]


@about_ranks
def wrong_picks(result: Result, sets: GuaranteedSets | None = None) -> list[Block]:
    """Return what follows if those placed at either end are rewarded or inspected."""
    ranking = ranking_of(result)
    terms, (top, bottom) = terms_of(ranking), ranking.ends
    supported = ranking.model.support != "none"
    wrong = {"top": top.expected_wrong, "bottom": bottom.expected_wrong}
    by_lot = top.k * (1 - top.k / len(ranking))
    words = terms.prose("wrong-picks", k=top.k, by_lot=by_lot, supported=supported, **wrong)
    return [words, _picks(ranking, sets, terms)] if supported else [words]


def _picks(ranking: Ranking, sets: GuaranteedSets | None, terms: Terms) -> Table:
    def row(end: End) -> list[str]:
        could = sets.table[f"may_be_{end.side}"] if sets else end.could_belong(terms.settings.level)
        others = np.flatnonzero(could & ~end.picked)
        likeliest = others[np.argsort(-end.p_inside[others], kind="stable")[:OTHERS_NAMED]]
        named = (f"{terms.names[unit]} ({chance(end.p_inside[unit])})" for unit in likeliest)
        return [
            terms.say("end-of-table", side=end.side, k=end.k),
            terms.opening(end.order[end.picked[end.order]], MOST_NAMED),
            roughly(end.expected_wrong),
            number(len(others)),
            listed(named) or "Nobody",
        ]

    labels = ["Pick", "Who", "Expected wrong picks", "Others who could", "The likeliest of them"]
    columns = row_columns(labels, map(row, ranking.ends), numeric=(2, 3))
    tied = any(end.picked.sum() > end.k for end in ranking.ends)
    return terms.table("table.wrong-picks", columns, guaranteed=sets is not None, tied=tied)


@about_ranks
def what_it_would_take(result: Result) -> Prose:
    """Return how many periods of data a fair ranking would take."""
    ranking = ranking_of(result)
    model = ranking.model
    return terms_of(ranking).prose(
        "what-it-would-take",
        borrowed=bool(ranking.posterior.borrowing),
        reasonable=REASONABLE,
        needed=ranking.periods_needed,
        apart=model.standouts.tolist(),
        reliable=int(np.sum(model.reliability >= REASONABLE)),
        units=len(ranking),
        differ=model.differ,
    )
