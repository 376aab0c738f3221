"""How a map of quartile and certainty is drawn.

Shades step from light to dark and hatching marks doubt. A quartile is also printed in its shape
or, where shapes are too small, given a small map of its own, so no meaning rests on colour.
"""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure as Canvas
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch

from reportkit.present.figure import INK, ORANGE, RULE, WIDTH, canvas, styled
from reportkit.present.figures.labels import MOST_CALLED_OUT, Label, call_out
from reportkit.present.maps.geometry import Shapes, as_path, border, label_point
from reportkit.text.words import capital, places, quarter_name, shortened

SHADES = ("#FBF2BC", "#9BD3B9", "#2B86B0", "#14305E")
ON_SHADE = (INK, INK, "white", "white")
EMPTY, FAINT = "white", "#ECECEC"
MOST_NUMBERED = 260
MOST_HATCHED = 10_000  # past it, a shape is narrower than the gap between two strokes
DIGIT_ROOM = 0.05  # inches from a digit's centre to its shape's edge
LETTER_ROOM = 0.028  # the same, for each letter of a name


@styled
def draw_map(
    rows: pd.DataFrame, shapes: Shapes, quarters: bool = True, focus: Collection[str] = ()
) -> Canvas:
    """`rows` has the columns of `ranks.csv`. Shapes without a row are drawn empty."""
    points = np.concatenate([ring for rings in shapes.values() for ring in rings])
    span = np.maximum(np.ptp(points, axis=0), 1e-12)
    limits = points.min(axis=0) - span / 100, points.max(axis=0) + span / 100
    inches = min(WIDTH / span[0], (4.6 if len(rows) > 20 else 3) / span[1]) * 0.96
    panels = quarters and len(rows) > MOST_NUMBERED
    heights = [inches * span[1], *[min(1.5 * span[1] / span[0], 1.5)] * panels]
    figure, first = canvas(sum(heights) + 0.25 + 0.55 * quarters + 0.3 * panels)
    first.remove()
    grid = figure.add_gridspec(len(heights), 4, height_ratios=heights)
    axes = _blank(figure.add_subplot(grid[0, :]), limits)
    groups = rows["unit"].groupby(rows["group"] if "group" in rows else np.zeros(len(rows)))
    borders = np.concatenate([border([r for c in ids for r in shapes[c]]) for _, ids in groups])
    unranked = list(shapes.keys() - set(rows["unit"]))
    _fill(axes, shapes, sorted(unranked), fc=EMPTY, ec="#BBBBBB", lw=0.3)
    if quarters:
        _shade(axes, rows, shapes)
        figure.legend(handles=_key(rows, bool(unranked)), loc="outside lower center", ncols=4)
    else:
        _fill(axes, shapes, rows["unit"], fc=FAINT, ec=RULE, lw=0.6)
    weight = 0.5 if panels or groups.ngroups == 1 else 1.1
    if len(borders):
        lines = PathPatch(as_path(borders), fill=False, ec=INK, lw=weight, capstyle="round")
        axes.add_artist(lines).set_in_layout(False)
    _label(axes, rows, shapes, quarters, inches)
    for quartile in range(1, 5) if panels else ():
        panel = _blank(figure.add_subplot(grid[1, quartile - 1]), limits)
        _one_quarter(panel, rows, shapes, quartile)
    _point_out(axes, rows[rows["unit"].isin(focus)], shapes, named=quarters)
    return figure


def _blank(axes: Axes, limits: tuple[np.ndarray, np.ndarray]) -> Axes:
    (left, bottom), (right, top) = limits
    axes.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    axes.set_axis_off()
    return axes


def _fill(axes: Axes, shapes: Shapes, ids: Collection[str], **style: Any) -> None:
    """One path for all the shapes, so that no seam shows between neighbours."""
    if len(ids):
        path = as_path(ring for code in ids for ring in shapes[code])
        axes.add_artist(PathPatch(path, **style)).set_in_layout(False)


def _shade(axes: Axes, rows: pd.DataFrame, shapes: Shapes) -> None:
    few, hatched = len(rows) <= MOST_NUMBERED, len(rows) <= MOST_HATCHED
    doubtful = ~rows["certain"] & hatched
    for quartile, (shade, ink) in enumerate(zip(SHADES, ON_SHADE, strict=True), start=1):
        members = rows["quartile"] == quartile
        _fill(axes, shapes, rows["unit"][members], fc=shade, lw=0)
        hatch = {"hatch": "/" * (5 if few else 9), "hatch_linewidth": 0.35 if few else 0.3}
        _fill(axes, shapes, rows["unit"][members & doubtful], fill=False, ec=ink, lw=0, **hatch)
    width = 0.4 if few else 0.08 * hatched
    _fill(axes, shapes, rows["unit"], fill=False, ec="#777777", lw=width)


def _label(axes: Axes, rows: pd.DataFrame, shapes: Shapes, quarters: bool, inches: float) -> None:
    for row in (rows if len(rows) <= MOST_NUMBERED else rows[~rows["own_data"]]).to_dict("records"):
        (x, y), room = label_point(shapes[row["unit"]])
        if not quarters:
            (name,) = shortened([row["name"]])
            text = f"{name}\n{places(row['rank_low'], row['rank_high'])}"
            if small := room * inches < LETTER_ROOM * len(name):
                axes.plot(x, y, "o", color=INK, ms=2)
            axes.add_artist(Label(text, (x, y), beside=small))
        elif not row["own_data"]:
            axes.plot(
                x, y, "X", ms=6 if len(rows) <= MOST_NUMBERED else 4, mfc="white", mec=INK, mew=0.4
            )
        elif room * inches >= DIGIT_ROOM:
            quartile = int(row["quartile"])
            shade, ink = SHADES[quartile - 1], ON_SHADE[quartile - 1]
            box = {"boxstyle": "round,pad=0.08", "fc": shade, "ec": "none"}
            size = 6.5 if len(rows) > 40 else 8
            named = len(rows) <= 40 and room * inches >= LETTER_ROOM * max(len(row["name"]), 5)
            text = f"{row['name']}\n{quartile}" if named else str(quartile)
            axes.text(x, y, text, c=ink, size=size, ha="center", va="center", bbox=box)


def _one_quarter(axes: Axes, rows: pd.DataFrame, shapes: Shapes, quartile: int) -> None:
    """Where one quarter's units are: dark where that is certain."""
    members, certain = rows["quartile"] == quartile, rows["certain"]
    _fill(axes, shapes, rows["unit"], fc=FAINT, lw=0)
    _fill(axes, shapes, rows["unit"][members & certain], fc=INK, lw=0)
    axes.set_title(f"Clearly in the\n{quarter_name(quartile)}", size=8, loc="center")


def _point_out(axes: Axes, rows: pd.DataFrame, shapes: Shapes, named: bool) -> None:
    paths = [as_path(shapes[code]) for code in rows["unit"]]
    axes.add_collection(PathCollection(paths, fc="none", ec=ORANGE, lw=1.4, zorder=3), False)
    if named and 0 < len(rows) <= MOST_CALLED_OUT:
        x, y = np.transpose([label_point(shapes[code])[0] for code in rows["unit"]])
        call_out(axes, rows["name"].tolist(), x, y)


def _key(rows: pd.DataFrame, has_unranked: bool) -> list[Patch | Line2D]:
    """A legend fills column by column, so each quarter is followed by what stands under it."""
    further: list[Patch | Line2D] = []
    if len(rows) <= MOST_HATCHED:
        further.append(
            Patch(
                fc="white", ec=INK, lw=0.5, hatch="//////", hatch_linewidth=0.35, label="Uncertain"
            )
        )
    if not rows["own_data"].all():
        mark = {"marker": "X", "mfc": "white", "mec": INK, "mew": 0.5, "ls": ""}
        further.append(Line2D([], [], label="No data of its own", **mark))  # type: ignore[arg-type]
    if has_unranked:
        further.append(Patch(fc=EMPTY, ec="#BBBBBB", lw=0.5, label="No rank"))
    further += [Patch(visible=False, label=" ")] * (4 - len(further))
    shades = [
        Patch(fc=shade, ec=RULE, lw=0.5, label=f"{q}: {capital(quarter_name(q))}")
        for q, shade in enumerate(SHADES, start=1)
    ]
    return [entry for pair in zip(shades, further, strict=True) for entry in pair]
