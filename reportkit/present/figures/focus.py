"""The figures of a report on one unit or group."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from reportkit.blocks import Block, Figure
from reportkit.present.figure import CONTEXT, ORANGE, RULE, canvas, finish, styled
from reportkit.present.figures.history import draw_histories
from reportkit.present.figures.intervals import (
    MOST_AS_VECTORS,
    MOST_LABELLED,
    legend_above,
    rank_axis,
)
from reportkit.present.focus import Focus
from reportkit.text.words import capital, places_in_words, shortened

_ESTIMATES = ["estimate", "estimate_low", "estimate_high"]
_RANKS = ["expected_rank", "rank_low", "rank_high"]


def charts(focus: Focus) -> list[Block]:
    figures: list[Block] = [among_all(focus)]
    if focus.by == "group" and focus.shared.get("map"):
        from reportkit.present.maps.atlas import saved_map

        figures += saved_map(focus.shared["map"], focus.members, focus.settings)
    if focus.by == "unit" and len(focus.rows) > 1:
        figures.append(over_time(focus))
    return figures


@styled
def among_all(focus: Focus) -> Figure:
    """The subject against all the rest, who go unnamed."""
    table, members, display = focus.table, focus.members, focus.display
    figure, (left, right) = canvas(2.7, ncols=2)
    _caterpillar(left, table[_ESTIMATES] * display.multiplier, members.index, focus)
    _caterpillar(right, table[_RANKS], members.index, focus)
    if (average := focus.in_period("average")) is not None:
        left.axhline(average * display.multiplier, color=RULE, lw=0.8, ls="--", label="Average")
    left.set_title(shortened([display.heading], 48)[0])
    right.set_title("Rank (1 is best)")
    rank_axis(right, len(table), "y")
    figure.supxlabel(f"{capital(focus.noun.many)}, in the league table's order", size=9)
    legend_above(left)
    span = places_in_words(members["rank_low"].min(), members["rank_high"].max())
    whose = "Its rank interval is" if len(members) == 1 else "Their rank intervals run"
    return finish(
        figure,
        focus.settings,
        name="among-all",
        headline=f"{focus.opening} among all {focus.noun.count(len(table))}"
        + f" in {focus.period}" * bool(focus.period),
        subtitle=f"Estimates and expected ranks, with their {focus.level} intervals.",
        description=f"{focus.opening}, in orange, among {focus.noun.count(len(table))} in grey. "
        f"{whose} {span}.",
        data=members[["unit", "name", *_ESTIMATES, *_RANKS]],
        dense=len(table) > MOST_AS_VECTORS / 3,
    )


def _caterpillar(axes: Axes, values: pd.DataFrame, chosen: pd.Index, focus: Focus) -> None:
    point, low, high = values.to_numpy(float).T
    across, few = np.arange(1, len(point) + 1), len(chosen) <= MOST_LABELLED
    width = float(np.clip(110 / len(point), 0.15, 2))
    strokes = np.column_stack([low, high, np.full(len(low), np.nan)]).ravel()
    axes.plot(np.repeat(across, 3), strokes, color=CONTEXT, lw=width, alpha=0.8)
    rest = f"Other {focus.noun.many}"
    axes.plot(across, point, "o", color="#8C8C8C", ms=max(1.2, 1.8 * width), mew=0, label=rest)
    bold = 2.2 if len(chosen) == 1 else max(width, 0.8 if few else 0.4)
    axes.vlines(across[chosen], low[chosen], high[chosen], ORANGE, lw=bold, zorder=3)
    mark = {"color": ORANGE, "mec": "black", "mew": 0.5 * few, "ms": 2 + 1.6 * bold, "zorder": 4}
    axes.plot(across[chosen], point[chosen], "D", label=shortened([focus.opening])[0], **mark)  # type: ignore[arg-type]
    rank_axis(axes, len(point))
    axes.set_xticks([1, len(point)], ["First", "Last"])
    axes.grid(axis="y")


@styled
def over_time(focus: Focus) -> Figure:
    rows = focus.history
    first, last = rows.iloc[0], rows.iloc[-1]
    return finish(
        draw_histories(rows, [focus.value], focus.periods),
        focus.settings,
        name="over-time",
        headline=f"Its place in the table, {first['period']} to {last['period']}",
        subtitle=f"Expected rank and {focus.level} rank interval, in each period's own table.",
        description=" ".join(
            f"In {row['period']} its rank interval is "
            f"{places_in_words(row['rank_low'], row['rank_high'])} of {row['units_ranked']:,}."
            for row in (first, last)
        ),
        data=rows[["period", "units_ranked", *_RANKS]],
    )
