"""Maps of quartile and certainty.

Shades step from light to dark and hatching marks doubt. A quartile is also printed in its shape
or, where shapes are too small, given a small map of its own, so no meaning rests on colour.
"""

from collections.abc import Collection

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.figure import Figure as Canvas
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch

from reportkit.analysis.composite.ranking import CompositeRanking
from reportkit.analysis.ranking import HIGH_CERTAINTY
from reportkit.blocks import Block, Figure, Prose
from reportkit.data.composite_shapes import Outlines
from reportkit.parameters import Parameters
from reportkit.present.composite.geometry import Shapes, as_path, border, label_point, lay_flat
from reportkit.present.composite.terms import CERTAIN, QUARTERS, group_in_view, terms_of
from reportkit.present.figure import INK, ORANGE, RULE, WIDTH, canvas, finish, styled
from reportkit.present.intervals import MOST_CALLED_OUT, call_out
from reportkit.present.words import Noun, agree, capital, listed, percent, places

SHADES = ("#FBF2BC", "#9BD3B9", "#2B86B0", "#14305E")
ON_SHADE = (INK, INK, "white", "white")
EMPTY, FAINT = "white", "#ECECEC"
MOST_NUMBERED = 260
MOST_MISSING_NAMED = 40
DIGIT_ROOM = 0.05  # inches from a digit's centre to its shape's edge


def quartile_map(ranking: CompositeRanking, name: str = "map", model: str = "") -> list[Block]:
    """All the units. `model` says which model it is, where a report maps two."""
    return _map_of(ranking, ranking.table, name, "", model)


def group_map(ranking: CompositeRanking) -> list[Block]:
    group = group_in_view(ranking)
    if group is None:
        return []
    return _map_of(ranking, ranking.table[ranking.table["group"] == group], "group-map", group, "")


def _map_of(
    ranking: CompositeRanking, rows: pd.DataFrame, name: str, group: str, model: str
) -> list[Block]:
    outlines, terms = ranking.model.table.outlines, terms_of(ranking)
    if outlines is None:
        return []
    shown = rows[rows["unit"].isin(outlines.units)]
    shapes = lay_flat(shapes_for(outlines, shown["unit"], whole=not group), outlines.us_counties)
    drawn = shown[shown["unit"].isin(shapes)]
    blocks: list[Block] = []
    if len(drawn):
        focus = ranking.units["unit"].iloc[ranking.focus.units].tolist()
        figure = draw_map(drawn, shapes, terms.quarters, focus)
        words = _words(rows, terms.noun, len(ranking), terms.quarters, group)
        words["subtitle"] = " ".join(filter(None, [model, words["subtitle"]]))
        blocks.append(_wrap(figure, ranking.settings, name, words, drawn, outlines))
    if len(lacking := rows.drop(drawn.index)):
        names = [f"{terms.names[at]} [{code}]" for at, code in lacking["unit"].items()]  # type: ignore[call-overload]
        note = f"Ranked, but with no outline on this map: {listed(names, MOST_MISSING_NAMED)}."
        blocks.append(Prose(paragraphs=[note], style="note"))
    return blocks


def shapes_for(outlines: Outlines, ids: Collection[str], whole: bool) -> Shapes:
    """These units' shapes, and the unranked ones that belong beside them."""
    states = {code[:2] for code in ids}
    beside = {
        code: rings
        for code, rings in outlines.unranked.items()
        if (code[:2] in states if outlines.us_counties else whole)
    }
    return beside | {code: outlines.units[code] for code in ids}


@styled
def _wrap(
    figure: Canvas,
    settings: Parameters,
    name: str,
    words: dict[str, str],
    rows: pd.DataFrame,
    outlines: Outlines,
) -> Figure:
    source = ". ".join(filter(None, [(settings.source or "").rstrip("."), outlines.credit]))
    return finish(
        figure,
        settings.model_copy(update={"source": source}),
        name=name,
        headline=words["headline"],
        subtitle=words["subtitle"],
        description=words["description"],
        data=rows[["unit", "name", "rank", "rank_low", "rank_high", "quartile", "p_quartile"]],
        dense=True,
    )


def _words(
    rows: pd.DataFrame, noun: Noun, units: int, quarters: bool, group: str
) -> dict[str, str]:
    these = f"{noun.count(len(rows))}{f' in {group}' if group else ''}"
    if not quarters:
        each = (f"{r['name']}, {places(r['rank_low'], r['rank_high'])}" for _, r in rows.iterrows())
        return {
            "headline": f"Where the {these} {agree(len(rows), 'lies', 'lie')}",
            "subtitle": f"Each is marked with its rank interval among the {units}.",
            "description": f"A map of {these}. Rank intervals: {listed(each, 8)}.",
        }
    certain = rows["p_quartile"] >= HIGH_CERTAINTY
    counts = [int((rows["quartile"] == q).sum()) for q in range(1, 5)]
    sure = [int((certain & (rows["quartile"] == q)).sum()) for q in range(1, 5)]
    headline = f"{sum(sure):,} of the {these} can be placed in one quarter with high certainty"
    if not group:
        headline = (
            f"{sure[0]:,} {noun.one if sure[0] == 1 else noun.many} {agree(sure[0], 'is', 'are')} "
            f"clearly in the best quarter and {sure[3]:,} in the worst"
            if sure[0] and sure[3]
            else f"The quarter is uncertain for {percent(1 - certain.mean())} of the {noun.many}"
        )
    elif len(rows) == 1:
        headline = f"{group} has one {noun.one}, placed in the {QUARTERS[counts.index(1)]}"
    split = "; ".join(f"{QUARTERS[q]}, {counts[q]:,} ({sure[q]:,} certain)" for q in range(4))
    return {
        "headline": headline,
        "subtitle": f"Quarter of the ranking of all {noun.count(units)}; lighter is better. A "
        f"plain shape has {CERTAIN} of truly being in its quarter, and a hatched one less.",
        "description": f"A map of {these}, shaded by quarter of the ranking: {split}."
        f"{_where(rows, certain)}",
    }


def _where(rows: pd.DataFrame, certain: pd.Series) -> str:
    if "group" not in rows or rows["group"].nunique() < 2:
        return ""
    text = ""
    for quartile in (1, 4):
        counts = rows["group"][certain & (rows["quartile"] == quartile)].value_counts()
        if len(counts):
            text += (
                f" Those clearly in the {QUARTERS[quartile - 1]} are most numerous in "
                f"{listed(map(str, counts.index[:3]))}."
            )
    return text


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
    axes.add_collection(LineCollection(list(borders), color=INK, lw=0.5, capstyle="round"))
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


def _fill(axes: Axes, shapes: Shapes, ids: Collection[str], **style: object) -> None:
    """One path for all the shapes, so that no seam shows between neighbours."""
    if len(ids):
        path = as_path(ring for code in ids for ring in shapes[code])
        axes.add_artist(PathPatch(path, **style)).set_in_layout(False)  # type: ignore[arg-type]


def _shade(axes: Axes, rows: pd.DataFrame, shapes: Shapes) -> None:
    few, doubtful = len(rows) <= MOST_NUMBERED, rows["p_quartile"] < HIGH_CERTAINTY
    for quartile, (shade, ink) in enumerate(zip(SHADES, ON_SHADE, strict=True), start=1):
        members = rows["quartile"] == quartile
        _fill(axes, shapes, rows["unit"][members], fc=shade, lw=0)
        hatch = {"hatch": "/" * (5 if few else 9), "hatch_linewidth": 0.35 if few else 0.3}
        _fill(axes, shapes, rows["unit"][members & doubtful], fill=False, ec=ink, lw=0, **hatch)
    width = 0.4 if few else 0.08 * (len(rows) < 10_000)
    _fill(axes, shapes, rows["unit"], fill=False, ec="#777777", lw=width)


def _label(axes: Axes, rows: pd.DataFrame, shapes: Shapes, quarters: bool, inches: float) -> None:
    for row in (rows if len(rows) <= MOST_NUMBERED else rows[~rows["own_data"]]).to_dict("records"):
        point, room = label_point(shapes[row["unit"]])
        if not quarters:
            text = f"{row['name']}\n{places(row['rank_low'], row['rank_high'])}"
            box = {"fc": "white", "ec": "none", "alpha": 0.8, "pad": 1.5}
            axes.text(*point, text, ha="center", va="center", bbox=box)
        elif not row["own_data"]:
            size = 5 if len(rows) <= MOST_NUMBERED else 3
            axes.plot(*point, "X", ms=size, mfc="white", mec=INK, mew=0.4)
        elif room * inches >= DIGIT_ROOM:
            shade, ink = SHADES[row["quartile"] - 1], ON_SHADE[row["quartile"] - 1]
            box = {"boxstyle": "circle,pad=0.08", "fc": shade, "ec": "none"}
            size = 6.5 if len(rows) > 40 else 9
            axes.text(*point, row["quartile"], c=ink, size=size, ha="center", va="center", bbox=box)


def _one_quarter(axes: Axes, rows: pd.DataFrame, shapes: Shapes, quartile: int) -> None:
    """Where one quarter's units are: dark where that is certain."""
    members, certain = rows["quartile"] == quartile, rows["p_quartile"] >= HIGH_CERTAINTY
    _fill(axes, shapes, rows["unit"], fc=FAINT, lw=0)
    _fill(axes, shapes, rows["unit"][members & certain], fc=INK, lw=0)
    axes.set_title(f"Clearly in the\n{QUARTERS[quartile - 1]}", size=8, loc="center")


def _point_out(axes: Axes, rows: pd.DataFrame, shapes: Shapes, named: bool) -> None:
    paths = [as_path(shapes[code]) for code in rows["unit"]]
    axes.add_collection(PathCollection(paths, fc="none", ec=ORANGE, lw=1.4, zorder=3), False)
    if named and 0 < len(rows) <= MOST_CALLED_OUT:
        x, y = np.transpose([label_point(shapes[code])[0] for code in rows["unit"]])
        call_out(axes, rows["name"].tolist(), x, y)


def _key(rows: pd.DataFrame, has_unranked: bool) -> list[Patch | Line2D]:
    """A legend fills column by column, so each quarter is followed by what stands under it."""
    further: list[Patch | Line2D] = [
        Patch(fc="white", ec=INK, lw=0.5, hatch="//////", hatch_linewidth=0.35, label="Uncertain")
    ]
    if not rows["own_data"].all():
        mark = {"marker": "X", "mfc": "white", "mec": INK, "mew": 0.5, "ls": ""}
        further.append(Line2D([], [], label="No data of its own", **mark))  # type: ignore[arg-type]
    if has_unranked:
        further.append(Patch(fc=EMPTY, ec="#BBBBBB", lw=0.5, label="Not ranked"))
    further += [Patch(visible=False, label=" ")] * (4 - len(further))
    shades = [
        Patch(fc=shade, ec=RULE, lw=0.5, label=f"{q}: {capital(words)}")
        for q, (shade, words) in enumerate(zip(SHADES, QUARTERS, strict=True), start=1)
    ]
    return [entry for pair in zip(shades, further, strict=True) for entry in pair]
