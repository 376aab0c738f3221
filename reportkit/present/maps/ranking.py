"""The maps that templates show. Without outlines there are none, and nothing is drawn."""

from collections.abc import Callable
from typing import Any

from reportkit.blocks import Block
from reportkit.present.maps.atlas import shaded_map
from reportkit.present.maps.shading import Shading, by_quarter, by_status, by_tier, by_verdict
from reportkit.present.policy import statuses_of
from reportkit.present.sections import for_readers
from reportkit.present.terms import group_in_view, terms_of, trend_span, trend_terms
from reportkit.ranks.change.result import RankChange
from reportkit.ranks.change.trends import UnitTrends
from reportkit.ranks.policy import Outliers
from reportkit.ranks.ranking import Ranking
from reportkit.release.terms import Terms


def _map(source: Any, shade: Callable[[Terms], Shading], name: str, **options: Any) -> list[Block]:
    data = source.data
    if not data.outlines:
        return []
    terms, focus = terms_of(source), data.units["unit"].iloc[data.focus.units].tolist()
    return shaded_map(terms, data.outlines, shade(terms), name, focus=focus, **options)


def tier_map(ranking: Ranking, name: str = "tier-map", lead: str = "") -> list[Block]:
    """Return a map of the tiers, if there are ranks. `lead` opens the subtitle."""
    if not ranking.settings.show_ranks:
        return []
    table = ranking.table
    return _map(
        ranking, lambda t: by_tier(t, table, len(table), ranking.tiers.count), name, lead=lead
    )


@for_readers
def quartile_map(ranking: Ranking, name: str = "map", lead: str = "") -> list[Block]:
    """Return a map of each unit's quarter. `lead` opens the subtitle."""
    if ranking.model.support == "none":
        return []
    table = ranking.table.assign(certain=ranking.certain)
    return _map(ranking, lambda terms: by_quarter(terms, table, len(table)), name, lead=lead)


@for_readers
def group_map(ranking: Ranking) -> list[Block]:
    """Return a map of the quarters in the group that is in focus."""
    if (group := group_in_view(ranking.data)) is None or ranking.model.support == "none":
        return []
    table = ranking.table.assign(certain=ranking.certain)
    rows, where = table[table["group"] == group], {"group": group, "among": table["unit"]}
    return _map(ranking, lambda terms: by_quarter(terms, rows, len(table)), "group-map", **where)


@for_readers
def status_map(judged: Outliers | Ranking, name: str = "status-map", lead: str = "") -> list[Block]:
    """Return a map of each unit's verdict, unless none is better or worse."""
    outliers = judged if isinstance(judged, Outliers) else statuses_of(judged, None)
    groups = outliers.evidence.units.filter(["unit", "group"])
    rows = outliers.table.merge(groups, "left", "unit").fillna({"group": ""})
    return _map(outliers.evidence, lambda terms: by_status(terms, rows), name, lead=lead)


@for_readers
def change_map(result: RankChange) -> list[Block]:
    """Return a map of the change between two periods; nothing where there are trends."""
    if result.series:
        return []
    earlier, later = result.panel.compared
    facts = {"earlier": earlier, "later": later, "step": ""}
    return _map(result, lambda t: by_verdict(t, result.changes, "change", **facts), "change-map")


@for_readers
def trend_map(trends: UnitTrends) -> list[Block]:
    """Return a map of each unit's verdict on its trend."""

    def shade(_: Terms) -> Shading:
        return by_verdict(trend_terms(trends), trends.table, "trend", **trend_span(trends))

    return _map(trends.panel.evidence, shade, "trend-map")
