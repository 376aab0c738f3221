"""The facts for the title, finding and key figures of a report on one unit or group."""

from collections.abc import Iterator

import pandas as pd

from reportkit.blocks import KeyFigures, Prose, Title
from reportkit.models.fitted import NEGLIGIBLE
from reportkit.present.change_summary import of_group, of_unit
from reportkit.present.focus.saved import Focus
from reportkit.present.terms import known, on_its_side
from reportkit.present.trend_summary import tally


def title(focus: Focus) -> Title:
    return Title(title=focus.opening, subtitle=focus.shared["title"], notice=focus.settings.notice)


def finding(focus: Focus) -> Prose:
    detail = _of_a_unit(focus) if focus.by == "unit" else _of_a_group(focus)
    paragraphs = [
        *_headline(focus),
        _how_far_ranked(focus),
        *detail,
        *_trend(focus),
        *_change(focus),
    ]
    return Prose(paragraphs=list(filter(None, paragraphs)), style="finding")


def key_figures(focus: Focus) -> KeyFigures:
    top, bottom = (side.sum() for side in focus.halves)
    words = focus.paragraphs("focus.key-figures", top=top, bottom=bottom)
    return KeyFigures(figures=list(zip(words[::2], words[1::2], strict=True)))


def cautions(focus: Focus) -> Prose:
    """What every reader of the main report is told."""
    source = focus.paragraphs("focus.part-of", title=focus.shared["title"])
    paragraphs = [focus.shared["rank_note"], *focus.shared["cautions"], *source]
    return Prose(paragraphs=paragraphs, style="note")


def _headline(focus: Focus) -> list[str]:
    top, bottom = (side.sum() for side in focus.halves)
    return focus.paragraphs(
        "focus.headline",
        subject_opening=focus.opening,
        apart=focus.members.index.intersection(focus.standouts).tolist(),
        jointly=(focus.table["rank"] == focus.unit["rank"]).sum() > 1,
        top=top,
        bottom=bottom,
    )


def _how_far_ranked(focus: Focus) -> str:
    """In the main report's own passages, but naming no unit outside the subject."""
    table, ours = focus.table, focus.members.index.intersection(focus.standouts)
    good = table["expected_rank"] <= (len(table) + 1) / 2
    apart = focus.standouts.tolist() if focus.in_period("support") != "reasonable" else []
    paragraphs = focus.paragraphs(
        "focus.how-far-ranked",
        standouts=[{"position": unit, "better": good[unit], "figure": None} for unit in ours],
        average=None,
        apart=apart,
        share=focus.in_period("real_share" if apart else "rankability"),
        rankability=None,
        differ=focus.in_period("differ"),
        smoothed=focus.settings.smoothed,
        negligible=NEGLIGIBLE,
        borrowed=focus.shared["borrowed"],
    )
    return " ".join(paragraphs)


def _of_a_unit(focus: Focus) -> Iterator[str]:
    row, table = focus.unit, focus.table
    yield from focus.paragraphs(
        "own-figure",
        observed=known(row["observed"]),
        adjusted=known(row.get("adjusted")),
        average=focus.in_period("average"),
    )
    is_ranked = focus.in_period("support") != "none"
    by_quarter = is_ranked and focus.terms.quarters
    yield from focus.paragraphs(
        "focus.other-standings",
        chance_of_quarter=on_its_side(row["p_quartile"]) if by_quarter else None,
        peers=(table["group"] == row["group"]).sum() if is_ranked and "group_rank" in row else 0,
    )


def _of_a_group(focus: Focus) -> Iterator[str]:
    members = focus.members
    if members["rank"].nunique() > 1:
        ends = members.iloc[[0, -1]].reset_index(names="position")
        yield from focus.paragraphs("focus.ends", ends=ends.to_dict("records"))


def _trend(focus: Focus) -> list[str]:
    trends = pd.DataFrame(focus.shared.get("trends") or {"unit": []})
    rows = trends[trends["unit"].isin(focus.rows["unit"])]
    if rows.empty:
        return []
    return (
        rows["said"].tolist()
        if focus.by == "unit"
        else focus.paragraphs("trend.group", **tally(rows))
    )


def _change(focus: Focus) -> list[str]:
    if not focus.periods:
        return []
    if focus.changes.empty:
        return focus.paragraphs("focus.no-change", compared=focus.shared["compared"])
    if focus.by == "unit":
        return [of_unit(focus.terms, focus.changes.iloc[0])]
    return [of_group(focus.terms, focus.changes, focus.shared["surely"])]
