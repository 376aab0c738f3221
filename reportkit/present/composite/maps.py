"""The maps of a ranking. Without outlines there are none."""

from reportkit.analysis.composite.ranking import CompositeRanking
from reportkit.blocks import Block
from reportkit.present.composite.map_figure import Atlas
from reportkit.present.composite.terms import CERTAIN, group_in_view, terms_of


def atlas_of(ranking: CompositeRanking) -> Atlas | None:
    outlines, certainty = ranking.model.table.outlines, CERTAIN * terms_of(ranking).quarters
    return Atlas(outlines, ranking.settings, len(ranking), certainty) if outlines else None


def quartile_map(ranking: CompositeRanking, name: str = "map", lead: str = "") -> list[Block]:
    """All the units. `lead` opens the subtitle, where a report maps two models."""
    atlas = atlas_of(ranking)
    return atlas.map(ranking.table, name, focus=_in_focus(ranking), lead=lead) if atlas else []


def group_map(ranking: CompositeRanking) -> list[Block]:
    atlas, group, table = atlas_of(ranking), group_in_view(ranking), ranking.table
    if atlas is None or group is None:
        return []
    return atlas.map(table[table["group"] == group], "group-map", group, _in_focus(ranking))


def _in_focus(ranking: CompositeRanking) -> list[str]:
    return ranking.units["unit"].iloc[ranking.focus.units].tolist()
