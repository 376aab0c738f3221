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
from reportkit.present.sheet.saved import Batch, SavedIndicator, Sheets
from reportkit.present.tables.columns import plain_columns
from reportkit.text.words import shortened

# For up to so many panels in a figure: how many stand side by side, and each row's inches.
GRIDS = {6: (3, 1.55), 12: (4, 1.25), 20: (5, 0.72)}
MOST_WITH_TRENDS = 6  # indicators. With more, two pages have room only for the profile's trends.
_DRAWN = ["value", "own_low", "own_high", "reference"]


class Backdrop(NamedTuple):
    figure: Figure
    panels: dict[Any, Axes]


def profile(sheet: Sheets) -> list[Figure]:
    """Its place among the rest. With one measure, that figure has the funnel and trend too."""
    if not sheet.batch.is_scorecard:
        return _of_one_measure(sheet)
    if sheet.by == "group":
        return []
    from reportkit.present.figures.spine import spine_chart

    batch = sheet.batch
    return spine_chart(_profiles(batch), batch.terms, sheet.value, sheet.name, on_sheet=True)


def funnels_and_trends(sheet: Sheets) -> list[Figure]:
    """Of a scorecard, with a panel for each indicator."""
    if not sheet.batch.is_scorecard:
        return []
    own = {s: _shown(s, rows) for s, rows in zip(sheet.batch.indicators, sheet.rows, strict=True)}
    now = {s: r[r["period"] == s.about["periods"][-1]] for s, r in own.items() if s.about["limits"]}
    figures = _panels(sheet, "funnels", now)
    if sheet.by == "unit" and len(own) <= MOST_WITH_TRENDS:
        figures += _panels(sheet, "trends", {s: own[s] for s in own if s.about["periods"][1:]})
    return figures


@lru_cache(maxsize=1)
def _profiles(batch: Batch) -> Any:
    from reportkit.present.profiles import Profiles

    return Profiles.from_saved(batch.saved.shared["profiles"])


def _shown(series: SavedIndicator, rows: pd.DataFrame) -> pd.DataFrame:
    """The rows that have a figure, on the display scale."""
    rows = rows[rows["value"].notna()]
    return rows.assign(**{name: rows[name] * series.display.multiplier for name in _DRAWN})


@lru_cache(maxsize=64)
def _bulk(series: SavedIndicator) -> Bulk:
    rows = _shown(series, series.rows)
    keep = rows["reference"].dropna().unique()
    return Bulk.of(rows["own_low"], rows["own_high"], rows["value"], keep=keep)


def _bulk_with(series: SavedIndicator, own: pd.DataFrame) -> Bulk:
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
        marks += _trend(panels["trend"], own)
    facts = {"panels": list(panels), "now": len(now), "line": series.about["line"]}
    return [_marked(sheet, backdrop, "place", marks, own, **facts)]


def _panels(sheet: Sheets, kind: str, own: dict[SavedIndicator, pd.DataFrame]) -> list[Figure]:
    figures: list[Figure] = []
    most = max(GRIDS)
    for start in range(0, len(own), most):
        some = {series: own[series] for series in list(own)[start : start + most]}
        bulks = tuple((series, _bulk_with(series, rows)) for series, rows in some.items())
        backdrop, marks = _grid_backdrop(sheet.batch, kind, bulks, sheet.by == "unit"), []
        for series, rows in some.items():
            axes = backdrop.panels[series]
            is_trend = kind == "trends"
            marks += _trend(axes, rows) if is_trend else _rings(axes, rows["size"], rows["value"])
        data = pd.concat(rows.assign(measure=series.about["name"]) for series, rows in some.items())
        facts = {"count": len(some), "absent": sum(rows.empty for rows in some.values())}
        figure = _marked(sheet, backdrop, kind, marks, data, line=sheet.batch.line, **facts)
        name = f"{kind}-{len(figures) + 1}" if len(own) > most else kind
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
    line = f'<path d="{"".join(steps)}" stroke-width="1.5"/>'
    return [*_intervals(axes, rows["at"], rows), line, *dots] if len(rows) else []


def _draw_funnel(axes: Axes, series: SavedIndicator, bulk: Bulk, **look: Any) -> None:
    points, limits = _shown(series, series.latest), Limits(**series.about["limits"])
    kinds, dense = by_status(points["status"]), len(points) > MOST_AS_VECTORS / 3
    draw_funnel(axes, points, kinds, limits, bulk, rasterized=dense, **look)


def _lines(series: SavedIndicator) -> np.ndarray:
    return np.array(series.about["references"], float) * series.display.multiplier


def _upright_ends(series: SavedIndicator, bulk: Bulk) -> np.ndarray:
    """Room for every unit's figure and the line, in every period."""
    ends = np.append(np.clip(_shown(series, series.rows)["value"], *bulk), _lines(series))
    pad = 0.08 * (np.nanmax(ends) - np.nanmin(ends)) or 1
    return np.array([np.nanmin(ends) - pad, np.nanmax(ends) + pad])


def _draw_line_over_time(axes: Axes, series: SavedIndicator) -> None:
    periods = series.about["periods"]
    count = len(periods)
    ticks = range(count - 1, -1, -max(1, -(-count * max(map(len, periods)) // 22)))
    axes.plot(_lines(series), color=INK, lw=0.8)
    axes.set_xticks(ticks, shortened([periods[at] for at in ticks], 14))
    axes.set(xlim=(-0.5, count - 0.5))


@lru_cache(maxsize=2)
@styled
def _one_backdrop(batch: Batch, bulk: Bulk, is_unit: bool) -> Backdrop:
    """The funnel, the range of all units and the line over time, on one upright axis."""
    (series,) = batch.indicators
    about = series.about
    widths = {"funnel": 5 * bool(about["limits"]), "range": 1}
    widths["trend"] = 4 * (is_unit and len(about["periods"]) > 1)
    widths = {panel: width for panel, width in widths.items() if width}
    ratios = list(widths.values())
    figure, row = canvas(3.3, ncols=len(widths), sharey=True, squeeze=False, width_ratios=ratios)
    panels = dict(zip(widths, row[0], strict=True))
    ends = _upright_ends(series, bulk)
    if funnel := panels.get("funnel"):
        _draw_funnel(funnel, series, bulk)
        funnel.set(title="Funnel", xlabel=shortened([about["across"]], 40)[0])
        ends = np.append(ends, funnel.get_ylim())
    spread = np.clip(_shown(series, series.latest)["value"].quantile([0, 0.25, 0.75, 1]), *bulk)
    least, lower, upper, most = spread
    panels["range"].vlines([0, 0], [least, lower], [most, upper], [GRID, CONTEXT], lw=20)
    panels["range"].axhline(_lines(series)[-1], color=INK, lw=0.8)
    panels["range"].set(title="Profile", xticks=[], xlim=(-1, 1))
    if trend := panels.get("trend"):
        _draw_line_over_time(trend, series)
        trend.set(title="Trend")
    row[0, 0].set(ylim=(ends.min(), ends.max()), ylabel=fill(shortened([about["up"]], 70)[0], 36))
    _add_key(figure, batch, is_unit)
    return Backdrop(_finished(figure, batch), panels)


@lru_cache(maxsize=16)
@styled
def _grid_backdrop(
    batch: Batch, kind: str, bulks: tuple[tuple[SavedIndicator, Bulk], ...], is_unit: bool
) -> Backdrop:
    across, height = GRIDS[min(most for most in GRIDS if len(bulks) <= most)]
    is_trend, is_small = kind == "trends", len(bulks) > min(GRIDS)
    across = min(across, len(bulks))
    down = -(-len(bulks) // across)
    inches = 0.15 + 1.2 * down if is_trend else 0.5 + height * down
    figure, grid = canvas(inches, nrows=down, ncols=across, squeeze=False)
    panels = {}
    for axes, (series, bulk) in zip(grid.flat, bulks, strict=False):
        if is_trend:
            _draw_line_over_time(axes, series)
            axes.set_ylim(*_upright_ends(series, bulk))
        else:
            _draw_funnel(axes, series, bulk, ms=3.5 - is_small)
        if not (is_trend or is_small):
            axes.set_xlabel(shortened([series.about["across"]], 34)[0], size=7)
        letters = 100 // across
        heading = shortened([series.about["name"]], min(50, 2 * letters - 12))[0]
        heading = fill(heading + series.display.units, letters)
        if height < 1:  # there is room for one line, and none for a scale of sizes
            heading = shortened([series.about["name"]], letters + 2)[0]
            axes.tick_params(labelbottom=False)
        axes.set_title(heading, size=8 - is_small, pad=3)
        axes.tick_params(labelsize=7 - is_small)
        panels[series] = axes
    for axes in grid.flat[len(bulks) :]:
        axes.set_axis_off()
    if not is_trend:
        _add_key(figure, batch, is_unit)
    return Backdrop(_finished(figure, batch), panels)


def _add_key(figure: Canvas, batch: Batch, is_unit: bool) -> None:
    ours = batch.terms.say("focus.figure-key", is_group=not is_unit)
    figure.axes[0].plot([], [], "o", ms=8, mfc="none", mec=ORANGE, mew=1.6, label=ours)
    keys = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    spacing = {"handletextpad": 0.3, "columnspacing": 1.1, "fontsize": 8}
    figure.legend(keys.values(), keys, loc="outside upper center", ncols=5, **spacing)


def _finished(figure: Canvas, batch: Batch) -> Figure:
    figure.set_dpi(190)  # for the dots of a crowded funnel
    blank: dict[str, Any] = dict.fromkeys(("headline", "subtitle", "description"), "")
    return finish(figure, batch.terms.settings, name="backdrop", data=pd.DataFrame(), **blank)
