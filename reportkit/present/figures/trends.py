"""Each unit's figures over time, and the line through them."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from reportkit.blocks import Figure
from reportkit.present.figure import CONTEXT, INK, RULE, captioned, styled
from reportkit.present.figures.bulk import Bulk
from reportkit.present.figures.history import Panels
from reportkit.present.figures.intervals import BETTER, WORSE
from reportkit.present.terms import terms_of
from reportkit.present.trend_summary import span, surest_first, tally
from reportkit.ranks.change.result import RankChange
from reportkit.ranks.change.trends import UnitTrends
from reportkit.text.words import decimals_for, number

MOST_PANELS, PANELS_IN_SAMPLE = 45, 20
POINTS_ON_LINE = 9
LINES: dict[str, dict[str, Any]] = {
    "improved": {"label": "Improved", "color": BETTER.colour, "lw": 2.2, "ls": "-"},
    "worsened": {"label": "Worsened", "color": WORSE.colour, "lw": 2.2, "ls": "-"},
    "unclear": {"label": "No verdict", "color": INK, "lw": 0.8, "ls": (0, (3, 1.5))},
}


@styled
def rates_over_time(result: RankChange) -> Figure:
    """Every unit with a trend; or from a long table, those in focus and the surest at each end."""
    trends = result.series
    assert trends
    evidence, table, terms = trends.panel.evidence, trends.table, terms_of(trends.panel.evidence)
    shown, times = _shown(trends), trends.slopes.series.time
    rows = trends.rows.to_numpy()[shown]
    own = np.where(rows >= 0, evidence.compared.to_numpy(float)[rows], np.nan)
    average = np.array([result.standings.models[period].average for period in trends.periods])
    judged = np.cumsum(trends.judged)[shown] - 1
    starts, stops = trends.lines[1][:, judged]
    lines = evidence.scale.back(np.linspace(starts, stops, POINTS_ON_LINE)).T
    low, high = _axis(own, lines, average)
    multiplier, decimals = (
        terms.display.multiplier,
        decimals_for([5 * (high - low) * terms.display.multiplier]),
    )
    panels = Panels(len(shown), key=True)
    across = panels.places(times)

    def placed(panel: int, x: np.ndarray, values: np.ndarray) -> np.ndarray:
        left, top = panels.corner(panel)
        return np.column_stack([left + x, top + np.clip((high - values) / (high - low), 0, 1)])

    axes, every = panels.axes, range(len(shown))
    axes.add_collection(
        LineCollection([placed(n, across, average) for n in every], color=CONTEXT, lw=1.2)
    )
    verdicts = table["verdict"].iloc[shown].replace("withheld", "unclear").to_numpy()
    for n, unit in enumerate(shown):
        present = across[rows[n] >= 0]
        x = np.linspace(present[0], present[-1], POINTS_ON_LINE)
        axes.plot(*placed(n, x, lines[n]).T, **LINES[verdicts[n]])
        panels.frame(n, table["name"].iloc[unit], table["unit"].iloc[unit] in trends.panel.focus)
        if verdicts[n] != "unclear":  # so that no meaning rests on colour
            (left, top), rises = panels.corner(n), lines[n, -1] > lines[n, 0]
            at, side = (across[0], "left") if rises else (across[-1], "right")
            words = LINES[verdicts[n]]["label"]
            axes.text(left + at, top + 0.04, words, size=6.5, ha=side, va="top", weight="bold")
    dots, values = np.vstack([placed(n, across, own[n]) for n in every]), own.ravel()
    size = 2.6 if len(times) <= 15 else 1.5
    for marker, chosen in (
        ("o", (low <= values) & (values <= high)),
        ("^", values > high),
        ("v", values < low),
    ):
        axes.plot(
            *dots[chosen].T,
            marker,
            color=RULE,
            mew=0,
            ms=size * (1 if marker == "o" else 1.7),
            clip_on=False,
            in_layout=False,
        )
    key = [Line2D([], [], label="Own figure", color=RULE, marker="o", ms=3, ls="")]
    key += [Line2D([], [], label="Average of all", color=CONTEXT, lw=1.2)]
    key += [Line2D([], [], **look) for verdict, look in LINES.items() if verdict in verdicts]
    panels.figure.legend(handles=key, loc="outside upper center", ncols=5)
    ends = [
        number(end * multiplier, decimals) + "%" * (terms.display.suffix == "%")
        for end in (high, low)
    ]
    panels.finish(ends, trends.periods, across)
    data = evidence.figures.iloc[rows[rows >= 0]].filter(
        ["unit", "name", "period", "observed", "adjusted"]
    )
    facts: dict[str, Any] = span(trends) | tally(table)
    return captioned(
        terms,
        "rates-over-time",
        panels.figure,
        data.assign(average=data["period"].map(pd.Series(average, trends.periods))),
        **facts,
        shown=len(shown),
        first=average[0],
        last=average[-1],
        adjusted=evidence.adjusted,
        scale=evidence.scale.name,
        off=bool(((values > high) | (values < low)).any()),
        blanks=bool(np.isnan(own[rows >= 0]).any()),
    )


def _shown(trends: UnitTrends) -> np.ndarray:
    """Positions in `trends.csv`."""
    order = surest_first(trends)
    order = order[trends.judged[order]]
    if len(order) <= MOST_PANELS:
        return order
    from_an_end = np.minimum(np.arange(len(order)), np.arange(len(order))[::-1])
    rows = trends.table.iloc[order]
    has_verdict = rows["verdict"].isin(["improved", "worsened"])
    wanted = np.lexsort((from_an_end, ~has_verdict, ~rows["unit"].isin(trends.panel.focus)))
    return order[np.sort(wanted[:PANELS_IN_SAMPLE])]


def _axis(own: np.ndarray, lines: np.ndarray, average: np.ndarray) -> tuple[float, float]:
    """One for all panels, for the bulk of the figures."""
    values = np.concatenate([own[~np.isnan(own)], lines.ravel(), average])
    bulk = Bulk.of(lines.min(axis=1), lines.max(axis=1), values, keep=average)
    low, high = max(values.min(), bulk.low), min(values.max(), bulk.high)
    step = 10 ** np.floor(np.log10(high - low or abs(high) or 1))
    step = step / 2 if (high - low) / step < 3 else step
    return np.floor(low / step) * step, max(np.ceil(high / step), np.floor(low / step) + 1) * step
