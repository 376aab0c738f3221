"""A sheet's figures.

All sheets have the same funnels, which take longer to draw than the rest of a sheet takes to make.
So they are drawn once, and each sheet adds its own few marks to that drawing.
"""

from base64 import b64decode, b64encode
from functools import lru_cache
from textwrap import fill
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

from reportkit.blocks import Figure
from reportkit.present.figure import CONTEXT, GRID, INK, ORANGE, canvas, finish, styled
from reportkit.present.figures.bulk import WHOLE, Bulk
from reportkit.present.figures.funnel import Limits, by_status, draw_funnel
from reportkit.present.figures.intervals import MOST_AS_VECTORS
from reportkit.present.sheet.saved import Batch, Series, Sheets
from reportkit.present.tables.columns import plain_columns
from reportkit.text.words import shortened

ACROSS, MOST_PANELS = 3, 12  # funnels side by side, and in one figure
_DRAWN = ["value", "own_low", "own_high", "reference"]


class Backdrop(NamedTuple):
    figure: Figure
    panels: dict[Any, Axes]


def charts(sheet: Sheets) -> list[Figure]:
    if not sheet.batch.is_scorecard:
        return _of_one_measure(sheet)
    figures = []
    if sheet.by == "unit":
        from reportkit.present.figures.spine import spine_chart

        figures = spine_chart(_profiles(sheet.batch), sheet.batch.terms, sheet.value, sheet.name)
    return figures + _funnels(sheet)


@lru_cache(maxsize=1)
def _profiles(batch: Batch) -> Any:
    from reportkit.present.profiles import Profiles

    return Profiles.from_saved(batch.saved.shared["profiles"])


def _shown(series: Series, rows: pd.DataFrame) -> pd.DataFrame:
    """The rows that have a figure, on the display scale."""
    rows = rows[rows["value"].notna()]
    return rows.assign(**{name: rows[name] * series.display.multiplier for name in _DRAWN})


@lru_cache(maxsize=64)
def _bulk(series: Series) -> Bulk:
    rows = _shown(series, series.rows)
    keep = rows["reference"].dropna().unique()
    return Bulk.of(rows["own_low"], rows["own_high"], rows["value"], keep=keep)


def _bulk_with(series: Series, own: pd.DataFrame) -> Bulk:
    """An axis may cut off other units, but never the sheet's own."""
    return WHOLE if _bulk(series).count_off(own["value"]) else _bulk(series)


def _of_one_measure(sheet: Sheets) -> list[Figure]:
    (series,), (rows,) = sheet.batch.indicators, sheet.rows
    own = _shown(series, rows)
    if own.empty or series.latest["value"].isna().all():
        return []
    is_unit, now = sheet.by == "unit", own[own["period"] == series.about["periods"][-1]]
    backdrop = _one_backdrop(sheet.batch, _bulk_with(series, own), is_unit)
    panels, marks = backdrop.panels, []
    if "funnel" in panels:
        marks += _rings(panels["funnel"], now["size"], now["value"])
    if is_unit:
        marks += _intervals(panels["range"], 0 * now["at"], now)
    marks += _rings(panels["range"], 0 * now["at"], now["value"])
    if "trend" in panels:
        marks += _intervals(panels["trend"], own["at"], own) + _trend(panels["trend"], own)
    facts = {"panels": list(panels), "now": len(now), "line": series.about["line"]}
    return [_marked(sheet, backdrop, "place", marks, own, **facts)]


def _funnels(sheet: Sheets) -> list[Figure]:
    own = {
        series: _shown(series, rows[rows["period"] == series.about["periods"][-1]])
        for series, rows in zip(sheet.batch.indicators, sheet.rows, strict=True)
        if series.about["limits"]
    }
    figures, funnels = [], list(own)
    for start in range(0, len(funnels), MOST_PANELS):
        some = funnels[start : start + MOST_PANELS]
        axes = tuple((series, _bulk_with(series, own[series])) for series in some)
        backdrop = _grid_backdrop(sheet.batch, axes, sheet.by == "unit")
        marks = [
            m for s in some for m in _rings(backdrop.panels[s], own[s]["size"], own[s]["value"])
        ]
        rows = pd.concat(own[series].assign(measure=series.about["name"]) for series in some)
        name = f"funnels-{len(figures) + 1}" if len(funnels) > MOST_PANELS else "funnels"
        absent = sum(own[series].empty for series in some)
        figure = _marked(sheet, backdrop, "funnels", marks, rows, count=len(some), absent=absent)
        figures.append(figure.model_copy(update={"name": name}))
    return figures


def _marked(
    sheet: Sheets, backdrop: Backdrop, name: str, marks: list[str], rows: pd.DataFrame, **facts: Any
) -> Figure:
    headline, subtitle, description = sheet.paragraphs(f"focus.figure-{name}", **facts)
    drawing, end, _ = b64decode(backdrop.figure.image).decode().rpartition("</svg>")
    image = f'{drawing}<g fill="none" stroke="{ORANGE}">{"".join(marks)}</g>{end}\n'
    return backdrop.figure.model_copy(
        update={
            "name": name,
            "headline": headline,
            "subtitle": subtitle,
            "description": description,
            "image": b64encode(image.encode()).decode(),
            "data": plain_columns(rows.filter(["unit", "measure", "period", "size", *_DRAWN])),
        }
    )


def _on_page(axes: Axes, x: Any, y: Any) -> np.ndarray:
    """(points, 2), in the drawing's units, down from its top, and held within the axes."""
    figure: Any = axes.figure
    data = np.column_stack([x, np.clip(np.asarray(y), *axes.get_ylim())]).astype(float)
    shares = figure.transFigure.inverted().transform(axes.transData.transform(data))
    return np.round(np.abs([0, 1] - shares) * figure.get_size_inches() * 72, 2)


def _rings(axes: Axes, x: Any, y: Any) -> list[str]:
    return [f'<circle cx="{a}" cy="{b}" r="5" stroke-width="2"/>' for a, b in _on_page(axes, x, y)]


def _intervals(axes: Axes, x: Any, rows: pd.DataFrame) -> list[str]:
    low, high = (
        _on_page(axes, x, rows[end].fillna(rows["value"])) for end in ("own_low", "own_high")
    )
    return [
        f'<path d="M{a} {b}V{c}" stroke-width="1"/>'
        for (a, b), c in zip(low, high[:, 1], strict=True)
    ]


def _trend(axes: Axes, rows: pd.DataFrame) -> list[str]:
    """The line breaks where a period has no figure."""
    points, follows = _on_page(axes, rows["at"], rows["value"]), rows["at"].diff() == 1
    steps = (
        f"{'L' if joined else 'M'}{x} {y}" for (x, y), joined in zip(points, follows, strict=True)
    )
    dots = (f'<circle cx="{x}" cy="{y}" r="2" fill="{ORANGE}"/>' for x, y in points)
    return [f'<path d="{"".join(steps)}" stroke-width="1.5"/>', *dots]


def _draw_funnel(axes: Axes, series: Series, bulk: Bulk, **look: Any) -> None:
    points, limits = _shown(series, series.latest), Limits(**series.about["limits"])
    kinds, dense = by_status(points["status"]), len(points) > MOST_AS_VECTORS / 3
    draw_funnel(axes, points, kinds, limits, bulk, rasterized=dense, **look)


@lru_cache(maxsize=2)
@styled
def _one_backdrop(batch: Batch, bulk: Bulk, is_unit: bool) -> Backdrop:
    """The funnel, the range of all units and the line over time, on one upright axis."""
    (series,) = batch.indicators
    about, everyone = series.about, _shown(series, series.rows)
    widths = {"funnel": 5 * bool(about["limits"]), "range": 1}
    widths["trend"] = 4 * (is_unit and len(about["periods"]) > 1)
    widths = {panel: width for panel, width in widths.items() if width}
    ratios = list(widths.values())
    figure, row = canvas(3.3, ncols=len(widths), sharey=True, squeeze=False, width_ratios=ratios)
    panels = dict(zip(widths, row[0], strict=True))
    lines = np.array(about["references"], float) * series.display.multiplier
    ends = np.append(np.clip(everyone["value"], *bulk), lines)
    pad = 0.08 * (np.nanmax(ends) - np.nanmin(ends)) or 1
    ends = np.array([np.nanmin(ends) - pad, np.nanmax(ends) + pad])
    if funnel := panels.get("funnel"):
        _draw_funnel(funnel, series, bulk)
        funnel.set(title="Funnel", xlabel=shortened([about["across"]], 40)[0])
        ends = np.append(ends, funnel.get_ylim())
    spread = np.clip(_shown(series, series.latest)["value"].quantile([0, 0.25, 0.75, 1]), *bulk)
    least, lower, upper, most = spread
    panels["range"].vlines([0, 0], [least, lower], [most, upper], [GRID, CONTEXT], lw=20)
    panels["range"].axhline(lines[-1], color=INK, lw=0.8)
    panels["range"].set(title="Profile", xticks=[], xlim=(-1, 1))
    if trend := panels.get("trend"):
        count = len(lines)
        ticks = range(count - 1, -1, -max(1, -(-count * max(map(len, about["periods"])) // 22)))
        trend.plot(lines, color=INK, lw=0.8)
        trend.set_xticks(ticks, shortened([about["periods"][at] for at in ticks], 14))
        trend.set(title="Trend", xlim=(-0.5, count - 0.5))
    row[0, 0].set(ylim=(ends.min(), ends.max()), ylabel=fill(shortened([about["up"]], 70)[0], 36))
    return Backdrop(_finished(figure, batch, is_unit), panels)


@lru_cache(maxsize=16)
@styled
def _grid_backdrop(
    batch: Batch, funnels: tuple[tuple[Series, Bulk], ...], is_unit: bool
) -> Backdrop:
    across = min(ACROSS, len(funnels))
    down = -(-len(funnels) // across)
    figure, grid = canvas(0.5 + 1.75 * down, nrows=down, ncols=across, squeeze=False)
    panels = {}
    for axes, (series, bulk) in zip(grid.flat, funnels, strict=False):
        _draw_funnel(axes, series, bulk, ms=3.5)
        heading = shortened([series.about["name"]], 50)[0] + series.display.units
        axes.set_title(fill(heading, 100 // across), size=8)
        axes.set_xlabel(shortened([series.about["across"]], 34)[0], size=7)
        axes.tick_params(labelsize=7)
        panels[series] = axes
    for axes in grid.flat[len(funnels) :]:
        axes.set_axis_off()
    return Backdrop(_finished(figure, batch, is_unit), panels)


def _finished(figure: Canvas, batch: Batch, is_unit: bool) -> Figure:
    terms = batch.terms
    ours = terms.say("focus.figure-key", is_group=not is_unit)
    figure.axes[0].plot([], [], "o", ms=8, mfc="none", mec=ORANGE, mew=1.6, label=ours)
    keys = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    spacing = {"handletextpad": 0.3, "columnspacing": 1.1, "fontsize": 8}
    figure.legend(keys.values(), keys, loc="outside upper center", ncols=5, **spacing)
    figure.set_dpi(190)  # for the dots of a crowded funnel
    blank = dict.fromkeys(("headline", "subtitle", "description"), "")
    return finish(figure, terms.settings, name="backdrop", data=pd.DataFrame(), **blank)
