"""The figures of a report on one unit or group."""

from reportkit.blocks import Block, Figure
from reportkit.present.figure import ORANGE, RULE, canvas, captioned, styled
from reportkit.present.figures.bulk import Bulk
from reportkit.present.figures.history import draw_histories
from reportkit.present.figures.intervals import (
    MOST_AS_VECTORS,
    NEUTRAL,
    Mark,
    axis_heading,
    draw_intervals,
    legend_above,
    rank_axis,
    strays,
)
from reportkit.present.focus import Focus
from reportkit.text.words import capital, shortened

SUBJECT = Mark(ORANGE, "D")
_ESTIMATES = ["estimate", "estimate_low", "estimate_high"]
_RANKS = ["expected_rank", "rank_low", "rank_high"]


def charts(focus: Focus) -> list[Block]:
    figures: list[Block] = [among_all(focus)]
    if focus.by == "group" and focus.shared.get("map"):
        from reportkit.present.maps.atlas import saved_map

        figures += saved_map(focus.shared["map"], focus.members, focus.terms)
    if focus.by == "unit" and len(focus.rows) > 1:
        figures.append(over_time(focus))
    return figures


@styled
def among_all(focus: Focus) -> Figure:
    """The subject against all the rest, who go unnamed."""
    terms, table, members = focus.terms, focus.table, focus.members
    chosen, multiplier = table.index.isin(members.index), terms.display.multiplier
    kinds = {
        f"Other {terms.noun.many}": (NEUTRAL, ~chosen),
        shortened([focus.opening])[0]: (SUBJECT, chosen),
    }
    figure, (left, right) = canvas(3.2, ncols=2, sharey=True)
    point, low, high = table[_ESTIMATES].to_numpy(float).T * multiplier
    keep = list(point[chosen]) if len(members) == 1 else []
    if (average := focus.in_period("average")) is not None:
        keep.append(average * multiplier)
        left.axvline(average * multiplier, color=RULE, lw=0.8, ls="--", label="Average")
    bulk = Bulk.of(low, high, point, keep=keep)
    draw_intervals(left, (), low, point, high, kinds, bulk=bulk)
    draw_intervals(right, (), table["rank_low"], table["expected_rank"], table["rank_high"], kinds)
    rank_axis(right, len(table))
    left.set_yticks([1, len(table)], ["First", "Last"])
    left.set_title(f"{capital(terms.noun.many)}, in order of rank")
    left.set_xlabel(shortened([axis_heading(terms, "adjusted" in table)], 48)[0])
    left.locator_params("x", nbins=5)
    right.set_xlabel("Rank (1 is best)")
    legend_above(left)
    return captioned(
        terms,
        "among-all",
        figure,
        members[["unit", "name", *_ESTIMATES, *_RANKS]],
        dense=len(table) > MOST_AS_VECTORS / 3,
        subject=focus.opening,
        units=len(table),
        members=len(members),
        period=focus.period,
        first=members["rank_low"].min(),
        last=members["rank_high"].max(),
        dot_outside=strays(members, "expected_rank"),
        off=bulk.count_off(low, point, high),
    )


@styled
def over_time(focus: Focus) -> Figure:
    rows = focus.history
    data = rows[["period", "units_ranked", *_RANKS]]
    return captioned(
        focus.terms,
        "over-time",
        draw_histories(rows, [focus.value], focus.periods),
        data,
        ends=data.iloc[[0, -1]].to_dict("records"),
        dot_outside=strays(data, "expected_rank"),
    )
