"""The maps that templates show. Without outlines there are none, and nothing is drawn."""

from dataclasses import replace
from typing import Any

from reportkit.blocks import Block
from reportkit.data.shapes import Outlines
from reportkit.data.table import UnitTable
from reportkit.present.maps.atlas import shaded_map
from reportkit.present.maps.shading import Shading, by_quarter, by_status, by_tier, by_verdict
from reportkit.present.policy import statuses_of
from reportkit.present.sections import for_readers
from reportkit.present.terms import change_terms, group_in_view, terms_of, trend_terms
from reportkit.ranks.change.result import RankChange
from reportkit.ranks.change.trends import UnitTrends
from reportkit.ranks.policy import Outliers
from reportkit.ranks.ranking import Ranking


def _map(data: UnitTable, shading: Shading, name: str, **options: Any) -> list[Block]:
    assert data.outlines
    focus = data.units["unit"].iloc[data.focus.units].tolist()
    return shaded_map(data.outlines, shading, name, focus, **options)


def tier_map(ranking: Ranking, name: str = "tier-map", lead: str = "") -> list[Block]:
    """Return a map of the tiers, if there are ranks. `lead` opens the subtitle."""
    if not (ranking.data.outlines and ranking.settings.show_ranks):
        return []
    shading = by_tier(terms_of(ranking), ranking.table, ranking.tiers.count)
    return _map(ranking.data, shading, name, lead=lead)


@for_readers
def quartile_map(ranking: Ranking, name: str = "map", lead: str = "") -> list[Block]:
    """Return a map of each unit's quarter. `lead` opens the subtitle."""
    if not ranking.data.outlines or ranking.model.support == "none":
        return []
    table = ranking.table.assign(certain=ranking.certain)
    return _map(ranking.data, by_quarter(terms_of(ranking), table, len(table)), name, lead=lead)


@for_readers
def group_map(ranking: Ranking) -> list[Block]:
    """Return a map of the quarters in the group that is in focus."""
    group = group_in_view(ranking.data)
    if group is None or not ranking.data.outlines or ranking.model.support == "none":
        return []
    table = ranking.table.assign(certain=ranking.certain)
    shading = by_quarter(terms_of(ranking), table[table["group"] == group], len(table))
    return _map(ranking.data, shading, "group-map", group=group, among=table["unit"])


@for_readers
def status_map(
    judged: Outliers | Ranking,
    name: str = "status-map",
    lead: str = "",
    among: Outlines | None = None,
) -> list[Block]:
    """Return a map of each unit's verdict, unless none is better or worse.

    It takes in all the units of `among`, if it is one of several maps that share those outlines.
    """
    outliers = judged if isinstance(judged, Outliers) else statuses_of(judged, None)
    evidence = outliers.evidence
    if not evidence.data.outlines:
        return []
    rows = outliers.table.merge(evidence.units.filter(["unit", "group"]), "left", "unit")
    shading = by_status(terms_of(evidence), rows.fillna({"group": ""}))
    data = replace(evidence.data, outlines=among or evidence.data.outlines)
    return _map(data, shading, name, lead=lead, among=among.units if among else ())


@for_readers
def change_map(result: RankChange) -> list[Block]:
    """Return a map of the change between two periods; nothing where there are trends."""
    if result.series or not result.data.outlines:
        return []
    terms = change_terms(result.panel).knowing(step="")
    return _map(result.data, by_verdict(terms, result.changes, "change"), "change-map")


@for_readers
def trend_map(trends: UnitTrends) -> list[Block]:
    """Return a map of each unit's verdict on its trend."""
    if not (data := trends.panel.evidence.data).outlines:
        return []
    return _map(data, by_verdict(trend_terms(trends), trends.table, "trend"), "trend-map")
