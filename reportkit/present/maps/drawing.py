"""How a map is drawn as a still picture.

Shades differ in lightness and hatching marks doubt. A category is also printed in its shape or,
where shapes are too small, given a small map of its own, so no meaning rests on colour.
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

from reportkit.blocks import Category
from reportkit.data.shapes import Rings
from reportkit.present.figure import INK, ORANGE, RULE, WIDTH, canvas, styled
from reportkit.present.figures.labels import MOST_CALLED_OUT, Label, call_out
from reportkit.present.maps.geometry import Shapes, as_path, label_point, outside
from reportkit.present.maps.shading import Shading
from reportkit.text import say

EMPTY, FAINT = "white", "#ECECEC"
MOST_NUMBERED = 260
MOST_NAMED = 40
MOST_HATCHED = 10_000  # past it, a shape is narrower than the gap between two strokes
MOST_IN_KEY = 12
DIGIT_ROOM = 0.05  # inches from a digit's centre to its shape's edge
LETTER_ROOM = 0.028  # the same, for each letter of a name


@styled
def draw_map(
    shading: Shading, shapes: Shapes, limits: np.ndarray, focus: Collection[str], boxes: Rings
) -> Canvas:
    """Shapes without a row are drawn empty, as far as `limits` go. `boxes` frame insets."""
    rows, span = shading.rows, limits[1] - limits[0]
    inches = min(WIDTH / span[0], (4.6 if len(rows) > MOST_NAMED else 3.3) / span[1]) * 0.96
    panels = shading.panels if len(rows) > MOST_NUMBERED else {}
    unranked = sorted(shapes.keys() - set(rows["unit"]))
    key = _key(shading, bool(unranked))
    lines = -(-len(key) // 4)
    heights = [inches * span[1], *[min(1.5 * span[1] / span[0], 1.5)] * bool(panels)]
    figure, first = canvas(sum(heights) + 0.4 + 0.2 * lines + 0.3 * bool(panels))
    first.remove()
    grid = figure.add_gridspec(len(heights), len(panels) or 1, height_ratios=heights)
    axes = _blank(figure.add_subplot(grid[0, :]), limits)
    _fill(axes, shapes, unranked, fc=EMPTY, ec="#BBBBBB", lw=0.3)
    if shading.categories:
        _shade(axes, shading, shapes)
        in_rows = [entry for column in range(4) for entry in key[column::4]]
        figure.legend(handles=in_rows, loc="outside lower center", ncols=4)
    else:
        _fill(axes, shapes, rows["unit"], fc=FAINT, ec=RULE, lw=0.6)
    if borders := outside(shapes, rows) + boxes:
        is_bold = len(rows) <= MOST_NUMBERED and "group" in rows and rows["group"].nunique() > 1
        look: dict[str, Any] = {"ec": INK, "lw": 1.1 if is_bold else 0.5, "capstyle": "round"}
        axes.add_artist(PathPatch(as_path(borders), fill=False, **look)).set_in_layout(False)
    _label(axes, shading, shapes, inches)
    for column, (title, members) in enumerate(panels.items()):
        panel = _blank(figure.add_subplot(grid[1, column]), limits)
        _fill(panel, shapes, rows["unit"], fc=FAINT, lw=0)
        _fill(panel, shapes, rows["unit"][members[rows.index]], fc=INK, lw=0)
        panel.set_title(title, size=8, loc="center")
    _point_out(axes, rows[rows["unit"].isin(focus)], shapes, named=bool(shading.categories))
    return figure


def _blank(axes: Axes, limits: np.ndarray) -> Axes:
    (left, bottom), (right, top) = limits
    axes.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    axes.set_axis_off()
    return axes


def _fill(axes: Axes, shapes: Shapes, ids: Collection[str], **style: Any) -> None:
    """One path for all the shapes, so that no seam shows between neighbours."""
    if len(ids):
        path = as_path(ring for code in np.asarray(ids) for ring in shapes[code])
        axes.add_artist(PathPatch(path, **style)).set_in_layout(False)


def _shade(axes: Axes, shading: Shading, shapes: Shapes) -> None:
    rows = shading.rows
    few, hatched = len(rows) <= MOST_NUMBERED, len(rows) <= MOST_HATCHED
    hatch = {"hatch": "/" * (5 if few else 9), "hatch_linewidth": 0.35 if few else 0.3}
    width = 0.4 if few else 0.15 if len(rows) < 1000 else 0.1 * hatched
    for position, category in enumerate(shading.categories):
        members = rows[rows["category"] == position]
        _fill(axes, shapes, members["unit"], fc=category.shade, ec="#777777", lw=width)
        doubtful = members["unit"][members["doubtful"] & hatched]
        _fill(axes, shapes, doubtful, fill=False, ec=category.ink, lw=0, **hatch)


def _label(axes: Axes, shading: Shading, shapes: Shapes, inches: float) -> None:
    rows, few = shading.rows, len(shading.rows) <= MOST_NUMBERED
    rows = rows.assign(own_data=rows.get("own_data", True))
    for row in (rows if few else rows[~rows["own_data"]]).to_dict("records"):
        (x, y), room = label_point(shapes[row["unit"]])
        if not shading.categories:
            if small := room * inches < LETTER_ROOM * row["label"].index("\n"):
                axes.plot(x, y, "o", color=INK, ms=2)
            axes.add_artist(Label(row["label"], (x, y), beside=small))
        elif not row["own_data"]:
            axes.plot(x, y, "X", ms=6 if few else 4, mfc="white", mec=INK, mew=0.4)
        else:
            category = shading.categories[row["category"]]
            named = len(rows) <= MOST_NAMED
            named &= room * inches >= LETTER_ROOM * max(len(row["name"]), 5)
            text = f"{row['name']}\n{category.symbol}".strip() if named else category.symbol
            size = 8 if len(rows) <= MOST_NAMED else 6.5
            if room * inches < DIGIT_ROOM:  # better that it spills over than is left to colour
                size = 5
            box = {"boxstyle": "round,pad=0.08", "fc": category.shade, "ec": "none"}
            axes.text(x, y, text, c=category.ink, size=size, ha="center", va="center", bbox=box)


def _point_out(axes: Axes, rows: pd.DataFrame, shapes: Shapes, named: bool) -> None:
    paths = [as_path(shapes[code]) for code in rows["unit"]]
    axes.add_collection(PathCollection(paths, fc="none", ec=ORANGE, lw=1.4, zorder=3), False)
    if named and 0 < len(rows) <= MOST_CALLED_OUT:
        x, y = np.transpose([label_point(shapes[code])[0] for code in rows["unit"]])
        call_out(axes, rows["name"].tolist(), x, y)


def _key(shading: Shading, has_unranked: bool) -> list[Patch | Line2D]:
    """Of very many steps in one ramp, an even sample."""
    rows, categories = shading.rows, shading.categories
    shown = np.linspace(0, len(categories) - 1, min(len(categories), MOST_IN_KEY)).round()
    key: list[Patch | Line2D] = [
        Patch(fc=categories[at].shade, ec=RULE, lw=0.5, label=_in_key(categories[at], len(rows)))
        for at in shown.astype(int)
    ]
    if rows["doubtful"].any() and len(rows) <= MOST_HATCHED:
        hatch: dict[str, Any] = {"hatch": "//////", "hatch_linewidth": 0.35}
        key.append(Patch(fc="white", ec=INK, lw=0.5, label=shading.doubt, **hatch))
    if "own_data" in rows and not rows["own_data"].all():
        mark: dict[str, Any] = {"marker": "X", "mfc": "white", "mec": INK, "mew": 0.5, "ls": ""}
        key.append(Line2D([], [], label=say("script.no-own-data"), **mark))
    if has_unranked:
        key.append(Patch(fc=EMPTY, ec="#BBBBBB", lw=0.5, label=say("script.not-included")))
    return key


def _in_key(category: Category, units: int) -> str:
    is_printed = units <= MOST_NUMBERED and category.symbol not in category.label
    return f"{category.label} ({category.symbol})" if is_printed else category.label
