"""The maps of a ranking. Without outlines there are none."""

from typing import Any

from reportkit.blocks import Block
from reportkit.present.maps.atlas import Atlas
from reportkit.present.terms import group_in_view
from reportkit.ranks.index import IndexRanking


def carried(ranking: IndexRanking) -> dict[str, Any] | None:
    """What the reports of a batch need to draw their own maps."""
    atlas = atlas_of(ranking)
    return atlas.carried() if atlas else None


def atlas_of(ranking: IndexRanking) -> Atlas | None:
    outlines = ranking.data.outlines
    return Atlas(outlines, ranking.settings, len(ranking)) if outlines else None


def quartile_map(ranking: IndexRanking, name: str = "map", lead: str = "") -> list[Block]:
    """All the units. `lead` opens the subtitle, where a report maps two models."""
    atlas = atlas_of(ranking)
    return atlas.map(ranking.table, name, focus=_in_focus(ranking), lead=lead) if atlas else []


def group_map(ranking: IndexRanking) -> list[Block]:
    atlas, group, table = atlas_of(ranking), group_in_view(ranking.data), ranking.table
    if atlas is None or group is None:
        return []
    return atlas.map(table[table["group"] == group], "group-map", group, _in_focus(ranking))


def _in_focus(ranking: IndexRanking) -> list[str]:
    return ranking.units["unit"].iloc[ranking.data.focus.units].tolist()
