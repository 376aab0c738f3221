"""One unit's profile: a spine for each indicator, and its trend. It needs only saved values."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from reportkit.blocks import Figure
from reportkit.present.figure import CONTEXT, GRID, INK, RULE, WIDTH, canvas, captioned, styled
from reportkit.present.figures.intervals import BETTER, NEUTRAL, STATUS_MARKS
from reportkit.present.profiles import Profiles
from reportkit.present.terms import Terms, known
from reportkit.text.words import shortened

MOST_ROWS = 20  # that fit on a page
MOST_TALL_ON_SHEET = 8  # more rows leave their figures to the sheet's table
TALL, SHORT, HEAD, FOOT = 0.34, 0.19, 0.22, 0.2  # inches, as is every position here
STATUS_AT, SPINE_AT, SPINE_REACH, TREND_FROM = 2.8, 4.6, 0.95, 5.8


@styled
def spine_chart(
    profiles: Profiles,
    terms: Terms,
    unit: str,
    called: str,
    name: str = "profile",
    *,
    on_sheet: bool = False,
) -> list[Figure]:
    """Of the unit with this id. A long profile takes several figures."""
    rows = profiles.of(unit)
    figures: list[Figure] = []
    for part in np.array_split(rows.index, -(-len(rows) // MOST_ROWS)):
        figure = _chart(profiles, terms, rows.loc[part], called, on_sheet)
        suffix = f"-{len(figures) + 1}" if len(rows) > MOST_ROWS else ""
        figures.append(figure.model_copy(update={"name": name + suffix}))
    return figures


def _chart(
    profiles: Profiles, terms: Terms, rows: pd.DataFrame, called: str, on_sheet: bool
) -> Figure:
    step = SHORT if on_sheet and len(rows) > MOST_TALL_ON_SHEET else TALL
    height = HEAD + step * len(rows) + (FOOT if terms.settings.notice else 0.03)
    figure, axes = canvas(height)
    figure.set_layout_engine(None)  # every place is known, and a layout would double the time
    axes.set(position=(0, 0, 1, 1), xlim=(0, WIDTH), ylim=(height, 0))
    axes.set_axis_off()
    middles = HEAD + step * (np.arange(len(rows)) + 0.5)
    facts = [
        _facts(profiles, at, row) for at, row in zip(rows.index, rows.itertuples(), strict=True)
    ]
    axes.hlines(middles - step / 2, 0, WIDTH, GRID, lw=0.6)
    axes.vlines(SPINE_AT, HEAD, middles[-1] + step / 2, INK, lw=0.8, zorder=2.1)
    _draw_words(axes, terms, facts, middles, step == TALL)
    _draw_spines(axes, profiles, rows, middles)
    _draw_trends(axes, profiles, rows, middles, step == TALL)
    data = (
        pd.DataFrame(facts)
        .drop(columns="display")
        .join(rows[["low", "high"]].reset_index(drop=True))
    )
    figures = ["value", "low", "high", "reference"]
    multipliers = [fact["display"].multiplier for fact in facts]
    data[figures] = data[figures].astype(float).mul(multipliers, axis=0)
    lines = list(dict.fromkeys(fact["line"] for fact in facts))
    return captioned(
        terms, "profile", figure, data, called=called, rows=facts, lines=lines, keyed=on_sheet
    )


def _facts(profiles: Profiles, at: int, row: Any) -> dict[str, Any]:
    indicator = profiles.indicators[at]
    return {
        "measure": indicator["name"],
        "period": indicator["periods"][-1],
        "status": None if pd.isna(row.status) else row.status,
        "periods_running": int(known(row.periods_running) or 0),
        "value": known(row.value),
        "line": indicator["line"],
        "reference": indicator["references"][-1],
        "display": profiles.displays[at],
    }


def _draw_words(
    axes: Axes, terms: Terms, facts: list[dict[str, Any]], middles: np.ndarray, is_tall: bool
) -> None:
    small: dict[str, Any] = {"size": 7, "color": RULE, "va": "center"}
    for x, side, words in ((-1, "left", "← Worse"), (1, "right", "Better →")):
        axes.text(SPINE_AT + x * SPINE_REACH, HEAD / 2, words, ha=side, **small)
    names = shortened([fact["measure"] for fact in facts], 50)
    for fact, name, y in zip(facts, names, middles, strict=True):
        figures, status, *run = terms.paragraphs("profile.row", **fact)
        mark = STATUS_MARKS.get(fact["status"], NEUTRAL)
        look: dict[str, Any] = (
            {"color": mark.colour, "weight": "bold"} if mark.stands_out else {"color": RULE}
        )
        axes.text(0, y - 0.065 * is_tall, name, size=8, va="center")
        axes.text(
            STATUS_AT, y - 0.065 * (is_tall and bool(run)), status, size=8, va="center", **look
        )
        for left, words in zip((0, STATUS_AT), [figures, *run] if is_tall else [], strict=False):
            axes.text(left, y + 0.085, words, **small)


def _draw_spines(axes: Axes, profiles: Profiles, rows: pd.DataFrame, middles: np.ndarray) -> None:
    at = rows.index.to_numpy()
    worst, lower, upper, best = SPINE_AT + SPINE_REACH * profiles.bands[at].T
    low, value, high = SPINE_AT + SPINE_REACH * profiles.on_spine(
        at, rows[["low", "value", "high"]].T
    )
    axes.hlines(middles, worst, best, GRID, lw=11)
    axes.hlines(middles, lower, upper, CONTEXT, lw=11)
    axes.hlines(middles, low, high, INK, lw=0.8)
    for status, mark in STATUS_MARKS.items():
        if (these := (rows["status"] == status).to_numpy()).any():
            look = {"ms": 7} if mark.stands_out else {"ms": 5, "color": INK}
            axes.plot(value[these], middles[these], **mark.style | look)


def _draw_trends(
    axes: Axes, profiles: Profiles, rows: pd.DataFrame, middles: np.ndarray, is_tall: bool
) -> None:
    """All go in one line, with gaps, which is much the quickest."""
    parts: list[np.ndarray] = []
    foot, reach = (0.04, 0.17) if is_tall else (0.06, 0.12)
    for at, row, y in zip(rows.index, rows.itertuples(), middles, strict=True):
        periods = profiles.indicators[at]["periods"]
        if isinstance(row.trend, list) and any(value is not None for value in row.trend[:-1]):
            across = np.linspace(TREND_FROM, WIDTH - 0.05, len(periods))
            heights = y + foot - reach * profiles.trends(at, rows.loc[[at]])[0]
            parts += [np.vstack([across, heights]), np.full((3, 1), np.nan)]
            if is_tall:
                since = f"from {shortened(periods[:1], 10)[0]}"
                axes.text(TREND_FROM, y + 0.125, since, size=6, color=RULE, va="center")
    if parts:
        across, own, line = np.hstack(parts)
        axes.plot(across, line, "--", color=RULE, lw=0.6)
        axes.plot(across, own, ".-", color=BETTER.colour, lw=0.9, ms=2.5)
        axes.text(TREND_FROM, HEAD / 2, "Trend", size=7, color=RULE, va="center")
