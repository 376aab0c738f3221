"""A sheet's funnels and trends.

All sheets have the same funnels, which take longer to draw than the rest of a sheet takes to make.
So they are drawn once, and each sheet adds its own few marks to that drawing.
"""

from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import chain
from textwrap import fill
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from reportkit.blocks import Figure
from reportkit.present.figure import INK, NARROW, ORANGE, WIDTH, canvas, finish, styled
from reportkit.present.figures.bulk import WHOLE, Bulk
from reportkit.present.figures.marks import MOST_AS_VECTORS, by_status, draw_funnel, worded
from reportkit.release.model import Dot, Measure, Release, Result
from reportkit.release.terms import Terms
from reportkit.text.words import shortened

# For up to so many panels in a figure: how many stand side by side, and each row's inches.
GRIDS = {1: (1, 2.3), 6: (3, 1.4), 12: (4, 1.25), 20: (5, 0.72)}
MOST_WITH_TRENDS = 8  # indicators
REACH = 7  # points from a mark's centre, past which it has no ink


class _Point(NamedTuple):
    """One of the sheet's own results, on the display scale."""

    unit: str
    measure: str
    period: str
    size: float | None
    value: float
    own_low: float | None
    own_high: float | None
    at: int | None  # its period's position


class _Backdrop(NamedTuple):
    figure: Figure
    panels: list[Axes]


class _Marks(NamedTuple):
    elements: list[str]  # of SVG
    points: np.ndarray  # (n, 2): no element reaches far beyond these


class _Kind(NamedTuple):
    """A kind of chart: its name, and how to draw what all sheets share and what one adds."""

    name: str
    draw: Callable[[Axes, Measure, Bulk, Terms], None]
    mark: Callable[[Axes, list[_Point]], _Marks]


def funnels(sheet: Release) -> list[Figure]:
    """Return each indicator's funnel, with a ring for each of the sheet's units."""
    measures = [measure for measure in sheet.measures if measure.limits]
    return _charts(sheet, _FUNNELS, measures, [row for row in sheet.results if row.current])


def trends(sheet: Release) -> list[Figure]:
    """Return one unit's figures over time, beside the line's."""
    measures = [measure for measure in sheet.measures if measure.periods[1:] and measure.extent]
    if sheet.is_group or len(measures) > MOST_WITH_TRENDS:
        return []
    return _charts(sheet, _TRENDS, measures, sheet.results)


def _charts(
    sheet: Release, kind: _Kind, measures: list[Measure], results: list[Result]
) -> list[Figure]:
    terms, most, figures = sheet.terms, max(GRIDS), []
    for start in range(0, len(measures), most):
        own = {m: _drawn(sheet, m, results) for m in measures[start : start + most]}
        if not (points := list(chain(*own.values()))):
            continue
        # An axis may cut off other units, but never the sheet's own.
        bulks = [
            WHOLE if _bulk(m).count_off([row.value for row in rows]) else _bulk(m)
            for m, rows in own.items()
        ]
        panels = tuple(zip(own, bulks, strict=True))
        wide, narrow = (_backdrop(kind, panels, terms, sheet.is_group, w) for w in (WIDTH, NARROW))
        words = terms.paragraphs(
            f"focus.figure-{kind.name}",
            name=sheet.subject,
            line=sheet.line,
            absent=sum(not rows for rows in own.values()),
        )
        changes = worded(words) | {
            "name": f"{kind.name}-{start // most + 1}" if len(measures) > most else kind.name,
            "image": _marked(wide, kind, own.values()),
            "narrow": _marked(narrow, kind, own.values()),
            "data": {
                name: [getattr(each, name) for each in points] for name in _Point._fields[:-1]
            },
        }
        figures.append(wide.figure.model_copy(update=changes))
    return figures


def _marked(backdrop: _Backdrop, kind: _Kind, own: Iterable[list[_Point]]) -> str:
    """Return the drawing, with the marks last and their box: publish/pdf draws them apart."""
    elements, points = zip(*map(kind.mark, backdrop.panels, own), strict=True)
    size = 72 * np.array([backdrop.figure.width, backdrop.figure.height])
    places = np.nan_to_num(np.concatenate(points)).clip(0, size).round()
    start, stop = places.min(axis=0) - REACH, places.max(axis=0) + REACH
    box = " ".join(f"{value:g}" for value in (*start, *(stop - start)))
    look = f'class="own-marks" data-box="{box}" fill="none" stroke="{ORANGE}"'
    drawing, end, _ = b64decode(backdrop.figure.image).decode().rpartition("</svg>")
    image = f"{drawing}<g {look}>{''.join(chain(*elements))}</g>{end}\n"
    return b64encode(image.encode()).decode()


def _drawn(sheet: Release, measure: Measure, results: list[Result]) -> list[_Point]:
    """Return the measure's results that have a figure."""
    scale, points = measure.display.multiplier, []
    positions = {period.name: at for at, period in enumerate(measure.periods)}
    for row in results:
        if sheet.measures[row.measure] is measure and row.value is not None:
            low, high = (end and end * scale for end in (row.own_low, row.own_high))
            figures = row.size, row.value * scale, low, high, positions.get(row.period)
            points.append(_Point(row.unit, measure.name, row.period, *figures))
    return points


@lru_cache(maxsize=64)
def _dots(measure: Measure) -> pd.DataFrame:
    dots, figures = pd.DataFrame(measure.dots, columns=Dot._fields), ["value", "low", "high"]
    return dots.assign(**dots[figures].astype(float) * measure.display.multiplier)


def _lines(measure: Measure) -> np.ndarray:
    references = [period.reference for period in measure.periods]
    return np.array(references, float) * measure.display.multiplier


@lru_cache(maxsize=64)
def _bulk(measure: Measure) -> Bulk:
    dots, lines = _dots(measure), _lines(measure)
    return Bulk.of(dots["low"], dots["high"], dots["value"], keep=lines[~np.isnan(lines)])


@lru_cache(maxsize=32)
@styled
def _backdrop(
    kind: _Kind, bulks: tuple[tuple[Measure, Bulk], ...], terms: Terms, is_group: bool, width: float
) -> _Backdrop:
    across, height = GRIDS[min(most for most in GRIDS if len(bulks) <= most)]
    across, height = (across, height) if width == WIDTH else (2, max(height, 1.5))
    across, size = min(across, len(bulks)), 9 if len(bulks) == 1 else 8 if len(bulks) <= 6 else 7
    down, letters = -(-len(bulks) // across), int(100 * width / WIDTH) // across
    inches = 0.5 + height * down if kind is _FUNNELS else 0.15 + 0.8 * height * down
    figure, grid = canvas(inches, width, nrows=down, ncols=across, squeeze=False)
    panels = list(grid.flat[: len(bulks)])
    for axes, (measure, bulk) in zip(panels, bulks, strict=True):
        kind.draw(axes, measure, bulk, terms)
        name = shortened([measure.name], min(70, 2 * letters - 12))[0]
        heading = fill(name[:1].upper() + name[1:] + measure.display.units, letters)
        if height < 1:  # there is room for one line, and none for a scale of sizes
            heading = shortened([measure.name], letters + 2)[0]
            axes.tick_params(labelbottom=False)
        axes.set_title(heading, size=size, pad=3)
        axes.tick_params(labelsize=size - 1)
        axes.xaxis.label.set(size=size - 1, visible=len(bulks) <= 6)
    for axes in grid.flat[len(bulks) :]:
        axes.set_axis_off()
    if kind is _FUNNELS:
        ours = terms.say("focus.figure-key", is_group=is_group)
        panels[0].plot([], [], "o", ms=8, mfc="none", mec=ORANGE, mew=1.6, label=ours)
        pairs = (pair for a in panels for pair in zip(*a.get_legend_handles_labels(), strict=True))
        keys = {label: handle for handle, label in pairs}
        spacing = {"handletextpad": 0.3, "columnspacing": 1.1, "fontsize": 8}
        spacing["ncols"] = 5 if width == WIDTH else 2
        figure.legend(keys.values(), keys, loc="outside upper center", **spacing)
    figure.set_dpi(190)  # for the dots of a crowded funnel
    blank: dict[str, Any] = dict.fromkeys(Figure.worded, "")
    drawn = finish(figure, terms.settings, name="backdrop", data=pd.DataFrame(), **blank)
    return _Backdrop(drawn, panels)


def _draw_funnel(axes: Axes, measure: Measure, bulk: Bulk, terms: Terms) -> None:
    assert measure.limits
    dots = _dots(measure)
    kinds, dense = by_status(dots["status"], terms), len(dots) > MOST_AS_VECTORS / 3
    draw_funnel(axes, dots, kinds, measure.limits, bulk, rasterized=dense, ms=3.5)
    axes.set_xlabel(shortened([measure.limits.across], 34)[0])


def _draw_line_over_time(axes: Axes, measure: Measure, bulk: Bulk, _: Terms) -> None:
    periods, lines = [period.name for period in measure.periods], _lines(measure)
    count, room = len(periods), 11 * axes.bbox.width / axes.figure.dpi
    ticks = range(count - 1, -1, -int(np.ceil(count * (max(map(len, periods)) + 1) / room)))
    axes.plot(lines, color=INK, lw=0.8)
    axes.set_xticks(ticks, shortened([periods[at] for at in ticks], 14))
    ends = np.append(np.clip(np.array(measure.extent) * measure.display.multiplier, *bulk), lines)
    pad = 0.08 * (np.nanmax(ends) - np.nanmin(ends)) or 1
    axes.set(xlim=(-0.5, count - 0.5), ylim=(np.nanmin(ends) - pad, np.nanmax(ends) + pad))


def _on_page(axes: Axes, pairs: list[tuple[Any, Any]]) -> np.ndarray:
    """Return (points, 2), in the drawing's units, down from its top, and held within the axes."""
    figure: Any = axes.figure
    data = np.array(pairs, float).reshape(-1, 2)
    data[:, 1] = np.clip(data[:, 1], *axes.get_ylim())
    shares = figure.transFigure.inverted().transform(axes.transData.transform(data))
    return np.round(np.abs([0, 1] - shares) * figure.get_size_inches() * 72, 2)


def _rings(axes: Axes, rows: list[_Point]) -> _Marks:
    points = _on_page(axes, [(row.size, row.value) for row in rows])
    rings = [f'<circle cx="{x}" cy="{y}" r="5" stroke-width="2"/>' for x, y in points]
    return _Marks(rings, points)


def _series(axes: Axes, rows: list[_Point]) -> _Marks:
    """Return a line that breaks where a period has no figure, with each figure's interval."""
    points = _on_page(axes, [(row.at, row.value) for row in rows])
    ends = [(r.at, r.value if y is None else y) for r in rows for y in (r.own_low, r.own_high)]
    steps = np.diff(np.array([row.at for row in rows], float), prepend=np.nan)
    line = "".join(
        f"{'L' if s == 1 else 'M'}{x} {y}" for s, (x, y) in zip(steps, points, strict=True)
    )
    tips = _on_page(axes, ends)
    elements = [
        *(f'<path d="M{x} {a}V{b}"/>' for x, a, _, b in tips.reshape(-1, 4)),
        *([f'<path d="{line}" stroke-width="1.5"/>'] if line else []),
        *(f'<circle cx="{x}" cy="{y}" r="2" fill="{ORANGE}"/>' for x, y in points),
    ]
    return _Marks(elements, np.concatenate([points, tips]))


_FUNNELS = _Kind("funnels", _draw_funnel, _rings)
_TRENDS = _Kind("trends", _draw_line_over_time, _series)
