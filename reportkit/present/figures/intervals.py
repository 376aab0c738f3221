"""One interval a row: the drawing behind every ranked figure."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from reportkit.present.figure import INK, NAVY, ORANGE, PLUM, RULE
from reportkit.text.words import shortened

MOST_LABELLED = 60  # rows that fit on a page with their names
MOST_CALLED_OUT = 6
MOST_AS_VECTORS = 600


class Mark(NamedTuple):
    colour: str
    marker: str


# Shape repeats what colour says.
BETTER, WORSE, NEUTRAL = Mark(NAVY, "^"), Mark(PLUM, "v"), Mark("#8C8C8C", "o")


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
) -> None:
    """Rows run from the top down. `kinds` gives each legend entry its mark and mask of rows."""
    low, point, high = (np.asarray(values, dtype=float) for values in (low, point, high))
    rows, labelled = np.arange(1, len(point) + 1), len(point) <= MOST_LABELLED
    width = 1.2 if labelled else float(np.clip(200 / len(rows), 0.15, 1))
    for label, (mark, mask) in kinds.items():
        if (mask := np.asarray(mask)).any():
            layer = 2 if mark is NEUTRAL else 3
            strokes = np.column_stack([low[mask], high[mask], np.full(mask.sum(), np.nan)])
            heights, alpha = np.repeat(rows[mask], 3), 1 if labelled else 0.45
            line: dict[str, Any] = {"color": mark.colour, "zorder": layer}
            axes.plot(strokes.ravel(), heights, lw=width, alpha=alpha, **line)
            size = 4.5 if labelled else 2.2
            axes.plot(point[mask], rows[mask], mark.marker, ms=size, mew=0, label=label, **line)
    axes.set_ylim(len(rows) + 0.7, 0.3)
    axes.grid(axis="x")
    if labelled:
        label_rows(axes, names, focus)
    else:
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        chosen = list(focus)
        axes.hlines(rows[chosen], low[chosen], high[chosen], ORANGE, lw=0.9, zorder=4)
        call_out(axes, [names[row] for row in chosen], point[chosen], rows[chosen])


def label_rows(axes: Axes, names: Sequence[str], focus: Collection[int] = ()) -> None:
    size = 9 if len(names) <= 35 else 7.5
    axes.set_yticks(range(1, len(names) + 1), shortened(names), size=size)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    labels = axes.get_yticklabels()
    for row in focus:
        labels[row].set_fontweight("bold")
        axes.axhspan(row + 0.5, row + 1.5, color=ORANGE, alpha=0.14, lw=0, zorder=0)


def call_out(axes: Axes, names: Sequence[str], x: Any, y: Any) -> None:
    """Ring some points among many, and name them if they are few."""
    if not len(names):
        return
    axes.plot(x, y, "o", ms=6, mfc="none", mec=ORANGE, mew=1.2, zorder=5, clip_on=False)
    if len(names) > MOST_CALLED_OUT:
        return
    axes.autoscale_view()
    at = (axes.transData + axes.transAxes.inverted()).transform(np.column_stack([x, y]))
    labels, ceiling = shortened(names, 40), 1.03
    gap = 0.21 / axes.figure.bbox.height * axes.figure.dpi
    for turn, index in enumerate(np.argsort(-at[:, 1], kind="stable")):
        across, up = at[index]
        # Each label sits below the last, and leaves room for those still to come.
        ceiling = max(min(up + gap / 2, ceiling - gap), gap * (len(names) - turn - 0.4))
        side = -1 if across > 0.6 else 1
        axes.annotate(
            labels[index],
            (across, up),
            (across + 0.035 * side, ceiling),
            xycoords="axes fraction",
            ha="left" if side > 0 else "right",
            va="center",
            size=8,
            color=INK,
            zorder=6,
            bbox={"fc": "white", "ec": "none", "alpha": 0.85, "pad": 1},
            arrowprops={"arrowstyle": "-", "color": RULE, "lw": 0.6, "shrinkB": 3},
        ).set_in_layout(False)


def rank_axis(axes: Axes, units: int, which: str = "x", quarters: bool = False) -> None:
    """An axis of whole ranks that starts at 1. On a vertical one, 1 is at the top."""
    steps = MaxNLocator(8, integer=True, steps=[1, 2, 5, 10]).tick_values(1, units)
    ticks = range(1, units + 1) if units <= 15 else [1, *(t for t in steps if 1 < t <= units)]
    axis, pad = getattr(axes, f"{which}axis"), max(0.5, units / 100)
    axis.set_ticks(ticks, [f"{tick:,.0f}" for tick in ticks])
    ends = (1 - pad, units + pad)
    axes.set(**{f"{which}lim": ends if which == "x" else ends[::-1]})
    if quarters:
        axes.grid(False)
        for quarter in (1, 2, 3):
            axes.axvline(units * quarter / 4 + 0.5, color=RULE, lw=0.7, ls="--", zorder=1)


def legend_above(axes: Axes, **options: Any) -> None:
    handles, labels = axes.get_legend_handles_labels()
    options = {"ncols": min(len(labels), 4), "handletextpad": 0.3, "columnspacing": 1.2} | options
    legend = axes.figure.legend(handles, labels, loc="outside upper center", **options)
    for handle in legend.legend_handles:
        if hasattr(handle, "set_markersize"):
            handle.set_markersize(5.5)  # type: ignore[union-attr]
