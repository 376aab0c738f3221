"""Intervals, funnels and axes of ranks, drawn from plain values."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from reportkit.blocks import Figure
from reportkit.present.figure import INK, NAVY, ORANGE, PLUM, RULE, WIDTH
from reportkit.present.figures.bulk import WHOLE, Bulk
from reportkit.present.figures.labels import call_out
from reportkit.release.model import Limits
from reportkit.release.terms import Terms
from reportkit.text.language import gettext
from reportkit.text.words import capital, level_text, number, shortened

MOST_LABELLED = 60  # rows that fit on a page with their names
FEW_AMONG_MANY = 30
MOST_AS_VECTORS = 600


class Mark(NamedTuple):
    colour: str
    marker: str
    stands_out: bool = True
    hollow: bool = False

    @property
    def style(self) -> dict[str, Any]:
        """For `plot`."""
        face = {"mfc": "white", "mew": 0.9} if self.hollow else {"mew": 0}
        return {"marker": self.marker, "ls": "none", "color": self.colour, **face}


# Shape repeats what colour says.
BETTER, WORSE, SURE = Mark(NAVY, "^"), Mark(PLUM, "v"), Mark(NAVY, "s")
NEUTRAL = Mark("#8C8C8C", "o", stands_out=False)
STATUS_MARKS = {
    "alarm": WORSE,
    "alert": WORSE._replace(hollow=True),
    "as expected": NEUTRAL,
    "better": BETTER._replace(hollow=True),
    "much better": BETTER,
}


def height_for(rows: int) -> float:
    return 1.1 + 0.19 * rows if rows <= MOST_LABELLED else 4.4


def draw_intervals(
    axes: Axes,
    names: Sequence[str],
    low: Any,
    point: Any,
    high: Any,
    kinds: Mapping[str, tuple[Mark, Any]],
    focus: Collection[int] = (),
    bulk: Bulk = WHOLE,
) -> None:
    """Rows run from the top down. `kinds` gives each legend entry its mark and mask of rows.

    Rows are named if there are `names` and they fit.
    """
    rows, roomy = np.arange(1, len(point) + 1), len(point) <= MOST_LABELLED
    off = np.clip(point, *bulk) != np.asarray(point)
    low, point, high = (bulk.held(axes, values, rows) for values in (low, point, high))
    # A dot at the end of a line that is cut would be read as the unit's figure.
    dots = np.where(off & (low < high), np.nan, point)
    for label, (mark, mask) in kinds.items():
        if not (mask := np.broadcast_to(mask, len(rows))).any():
            continue
        # A few that matter would be lost among hundreds.
        bold = roomy or (mark.stands_out and mask.sum() <= FEW_AMONG_MANY)
        width, size = (1.2, 4.5) if bold else (float(np.clip(200 / len(rows), 0.15, 1)), 2.2)
        line: dict[str, Any] = {"color": mark.colour, "zorder": 2 + mark.stands_out}
        strokes = np.column_stack([low[mask], high[mask], np.full(mask.sum(), np.nan)]).ravel()
        axes.plot(strokes, np.repeat(rows[mask], 3), lw=width, alpha=1 if bold else 0.45, **line)
        line |= {"ms": size, "label": label, "clip_on": False}
        axes.plot(dots[mask], rows[mask], **line | mark.style)
    axes.grid(axis="x")
    if roomy and len(names):
        axes.set_ylim(len(rows) + 0.7, 0.3)
        label_rows(axes, names, focus)
    else:
        rank_axis(axes, len(rows), "y")
        chosen = list(focus)
        axes.hlines(rows[chosen], low[chosen], high[chosen], ORANGE, lw=0.9, zorder=4)
        call_out(axes, [names[row] for row in chosen], point[chosen], rows[chosen])


def strays(rows: pd.DataFrame, point: str, interval: str = "rank") -> bool:
    """Whether any of these ranks would be seen to lie outside its own interval."""
    low, high = rows[f"{interval}_low"] - 0.5, rows[f"{interval}_high"] + 0.5
    return bool(((rows[point] < low) | (rows[point] > high)).any())


def _is_narrow(axes: Axes) -> bool:
    return axes.figure.bbox.width < WIDTH * axes.figure.dpi


def label_rows(axes: Axes, names: Sequence[str], focus: Collection[int] = ()) -> None:
    size = 9 if len(names) <= 35 else 7.5
    labels = shortened(names, 20) if _is_narrow(axes) else shortened(names)
    axes.set_yticks(range(1, len(names) + 1), labels, size=size)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    for row in focus:
        axes.get_yticklabels()[row].set_fontweight("bold")
        axes.axhspan(row + 0.5, row + 1.5, color=ORANGE, alpha=0.14, lw=0, zorder=0)


def rank_axis(axes: Axes, units: int, which: str = "x", quarters: bool = False) -> None:
    """An axis of whole ranks that starts at 1. On a vertical one, 1 is at the top."""
    narrow = which == "x" and axes.get_position().width < 0.5
    most = 4 if narrow and units > 200 else 8
    steps = MaxNLocator(most, integer=True, steps=[1, 2, 5, 10]).tick_values(1, units)
    ticks = range(1, units + 1) if units <= 15 else [1, *(t for t in steps if 1 < t <= units)]
    axis, pad = getattr(axes, f"{which}axis"), max(0.5, units / 100)
    axis.set_ticks(ticks, list(map(number, ticks)))
    ends = (1 - pad, units + pad)
    axes.set(**{f"{which}lim": ends if which == "x" else ends[::-1]})
    if quarters:
        axes.grid(False)
        for quarter in (1, 2, 3):
            axes.axvline(units * quarter / 4 + 0.5, color=RULE, lw=0.7, ls="--", zorder=1)


def rank_against_rank(axes: Axes, across: Any, up: Any, areas: Any = None) -> None:
    """A dot for each unit, and a dashed line where its two ranks would agree."""
    units = len(across)
    axes.plot([1, units], [1, units], "--", color=RULE, lw=0.8)
    areas = np.clip(2000 / units, 1.5, 36) if areas is None else areas
    axes.scatter(across, up, areas, NAVY, alpha=0.55 if units < 1000 else 0.3, lw=0)
    for which in "xy":
        rank_axis(axes, units, which)


def axis_heading(terms: Terms, adjusted: bool) -> str:
    display = terms.display
    label = display.label + display.units
    return gettext("Adjusted %(label)s", label=label) if adjusted else display.heading


def legend_above(axes: Axes, **options: Any) -> None:
    handles, labels = axes.get_legend_handles_labels()
    options = {"ncols": min(len(labels), 4), "handletextpad": 0.3, "columnspacing": 1.2} | options
    options |= {"ncols": 2} if _is_narrow(axes) else {}
    legend = axes.figure.legend(handles, labels, loc="outside upper center", **options)
    for key in legend.get_lines():
        key.set(markersize=5.5, markeredgewidth=1, alpha=1)


Kinds = dict[str, tuple[Mark, np.ndarray]]


def by_status(status: pd.Series, terms: Terms) -> Kinds:
    marks = STATUS_MARKS.items()
    return {capital(terms.verdict(s)): (mark, (status == s).to_numpy()) for s, mark in marks}


def draw_funnel(
    axes: Axes, points: pd.DataFrame, kinds: Kinds, limits: Limits, bulk: Bulk, **look: Any
) -> np.ndarray:
    """`points` has `size` and `value`. Returns the heights at which they are drawn."""
    sizes = points["size"]
    axes.axhline(limits.reference, color=INK, lw=0.8, label=limits.line)
    values = bulk.held(axes, points["value"], sizes, upright=True)
    ends = [limits.reference, values.min(), values.max()]
    for level, style, curves in zip(limits.levels, (":", "--"), limits.curves, strict=True):
        key = gettext("%(level)s limits", level=level_text(level))
        for curve, label in zip(curves, (key, None), strict=True):
            heights = np.array(curve, float)
            axes.plot(limits.sizes, heights, style, color=RULE, lw=0.9, label=label)
            ends.append(np.clip(heights[len(curve) * 2 // 3], *bulk))
    for label, (mark, mask) in kinds.items():
        if mask.any():
            size = (5 if len(points) <= MOST_LABELLED else 3) + mark.stands_out
            marks = {"ms": size, "alpha": 0.8, "label": label, **mark.style, **look}
            axes.plot(sizes[mask], values[mask], **marks)
    # The limits flare without bound for the smallest units, and must not set the scale.
    if min(ends[:3]) >= 0:  # nor take a rate's axis below zero
        ends = [max(end, 0) for end in ends]
    pad = 0.08 * np.ptp(ends) or 1
    axes.set_ylim(min(ends) - pad, max(ends) + pad)
    if sizes.max() > 30 * sizes.min():
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(numticks=5))
        axes.xaxis.set_minor_formatter(NullFormatter())
    else:
        axes.locator_params(axis="x", nbins=4)
    axes.xaxis.set_major_formatter("{x:,.10g}")
    return values


def worded(passage: Sequence[str]) -> dict[str, Any]:
    """Return its three paragraphs as a figure's `headline`, `subtitle` and `description`."""
    return dict(zip(Figure.worded, passage, strict=True))
