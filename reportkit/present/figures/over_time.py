"""Units' ranks or figures over the periods, in one small panel each."""

import textwrap
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure as Canvas
from matplotlib.lines import Line2D

from reportkit.blocks import Figure
from reportkit.present.figure import (
    CONTEXT,
    GRID,
    INK,
    NAVY,
    ORANGE,
    RULE,
    WIDTH,
    also_narrow,
    canvas,
    captioned,
)
from reportkit.present.figures.bulk import Bulk
from reportkit.present.figures.marks import BETTER, WORSE
from reportkit.present.sections import for_readers
from reportkit.present.tables.league_table import row_order
from reportkit.present.terms import surest_first, terms_of, trend_terms, verdict_counts
from reportkit.ranks.change.result import RankChange
from reportkit.ranks.change.trends import UnitTrends
from reportkit.text.language import N_, gettext
from reportkit.text.words import decimals_for, shortened

BAND = "#B4C5D3"
FEW = 24  # panels that have room to stand four across
PLOT, GAP = 0.86, 0.14  # shares of a panel's width
PANEL_INCHES, NAME_INCHES = 0.5, 0.35
MOST_PANELS, PANELS_IN_SAMPLE = 45, 20
POINTS_ON_LINE = 9
LINES: dict[str, dict[str, Any]] = {
    "improved": {"label": N_("Improved"), "color": BETTER.colour, "lw": 2.2, "ls": "-"},
    "worsened": {"label": N_("Worsened"), "color": WORSE.colour, "lw": 2.2, "ls": "-"},
    "unclear": {"label": N_("No clear change"), "color": INK, "lw": 0.8, "ls": (0, (3, 1.5))},
}


class Panels:
    """A grid of small charts, each 1 high with its top at `corner`.

    All share one pair of axes, which is many times quicker than a pair each.
    """

    def __init__(self, count: int, key: bool = False, width: float = WIDTH) -> None:
        self.across = min(count, 2 if width < WIDTH else 4 if count <= FEW else 5)
        self.down, self.alone = -(-count // self.across), count == 1
        tall = 1.5 if self.alone else 0.7 if self.down <= 6 else PANEL_INCHES
        self.pitch = 1 + (0.05 if self.alone and not key else NAME_INCHES) / tall
        self.figure, self.axes = canvas(0.4 + 0.3 * key + self.down * self.pitch * tall, width)
        self.inches = (width - 0.5) / self.across * PLOT

    @staticmethod
    def places(times: np.ndarray) -> np.ndarray:
        """Where each period stands across a panel."""
        margin = 0.5 / len(times)
        return PLOT * (margin + (1 - 2 * margin) * (times - times[0]) / (np.ptp(times) or 1))

    def corner(self, panel: int) -> tuple[int, float]:
        return panel % self.across, panel // self.across * self.pitch

    def frame(self, panel: int, name: str, in_focus: bool) -> None:
        """Draw a panel's rules, and its name on up to two lines."""
        left, top = self.corner(panel)
        self.axes.hlines(top + np.array([0, 0.5, 1]), left, left + PLOT, GRID, lw=0.6, zorder=0)
        if not name:
            return
        letters = int(int(self.inches * 21) * (0.85 if name.isupper() else 1))
        lines = textwrap.wrap(name, letters)
        if len(lines) > 2:
            lines = [lines[0], *shortened([" ".join(lines[1:])], letters)]
        label = self.axes.annotate(
            "\n".join(lines), (left, top), (0, 2), textcoords="offset points"
        )
        label.set(va="bottom", size=7, color=INK, in_layout=False)
        if in_focus:
            label.set(weight="bold", bbox={"fc": ORANGE, "alpha": 0.2, "lw": 0, "pad": 1})

    def finish(self, ends: list[str], periods: Sequence[str], places: np.ndarray) -> None:
        """`ends` are what the top and the bottom of each panel stand for."""
        axes, pitch, size = self.axes, self.pitch, 9 if self.alone else 7
        axes.set(xlim=(0, self.across - GAP), ylim=((self.down - 1) * pitch + 1.04, 1 - pitch))
        ticks = [row * pitch + end for row in range(self.down) for end in (0, 1)]
        axes.set_yticks(ticks, ends * self.down, size=size)
        self._label_periods(periods, places, size)
        axes.tick_params(length=0)
        axes.spines[["left", "bottom"]].set_visible(False)

    def _label_periods(self, periods: Sequence[str], places: np.ndarray, size: float) -> None:
        """Label as many periods as fit level under a panel; or else the two ends."""
        letters = int(self.inches * (14 if self.alone else 17))
        labels = shortened(periods, max(6, letters // 2 + 1))
        step = int(np.ceil((max(map(len, labels)) + 1) * len(labels) / letters))
        is_uneven = len(places) > 2 and np.ptp(np.diff(places)) > 0.01
        ends_only = is_uneven or (step > 1 and len(labels) < 5 * step)
        places, labels = places[::-step], labels[::-step]
        if ends_only:
            places = np.array([0, PLOT])
            labels = shortened([periods[0], periods[-1]], letters // 2 + 1)
        ticks = np.add.outer(range(self.across), places).ravel()
        self.axes.set_xticks(ticks, labels * self.across, size=size)
        if ends_only:
            for label, side in zip(self.axes.get_xticklabels(), cycle(["left", "right"])):
                label.set(ha=side)


def draw_histories(
    ranks: pd.DataFrame, units: Sequence[str], periods: Sequence[str], focus: Collection[str] = ()
) -> Canvas:
    """Tables differ in length, so each is drawn to the same height, from best to worst.

    A bar covers the rank interval, and a dot marks the expected rank.
    """
    panels = Panels(len(units))
    size = float(np.clip(72 * panels.inches / len(periods) * 0.6, 0.5, 8))
    steps, dot = panels.places(np.arange(len(periods))), max(1.5, size * 0.65)
    by_unit = ranks[ranks["unit"].isin(units)].groupby("unit")
    for position, unit in enumerate(units):
        rows, (left, top) = by_unit.get_group(unit), panels.corner(position)
        name, rows = rows["name"].iloc[-1], rows.set_index("period").reindex(list(periods))
        ends = rows[["rank_low", "expected_rank", "rank_high"]].to_numpy(float) - [1, 0.5, 0]
        best, middle, worst = top + ends.T / rows["units_ranked"].to_numpy(float)
        panels.axes.vlines(left + steps, best, worst, BAND, lw=size)
        panels.axes.plot(left + steps, middle, "o-", color=NAVY, lw=0.8, ms=dot, mew=0)
        panels.frame(position, "" if panels.alone else name, unit in focus)
    panels.finish(["Best", "Worst"], periods, steps)
    return panels.figure


@for_readers
@also_narrow
def rates_over_time(result: RankChange, width: float) -> Figure:
    """Return each unit's figures and trend; from a long table, those in focus and the surest."""
    trends = result.series
    assert trends
    evidence, table, terms = trends.panel.evidence, trends.table, terms_of(trends.panel.evidence)
    shown, times = _shown(trends), trends.slopes.series.time
    # Among those with no verdict, any order but that of their names would be a coin toss.
    sides = table["verdict"].map({"improved": -1, "worsened": 1}).fillna(0)
    shown = shown[row_order(table.assign(rank=sides).iloc[shown], "rank")]
    rows = trends.rows.to_numpy()[shown]
    own = np.where(rows >= 0, evidence.compared.to_numpy(float)[rows], np.nan)
    average = np.array([result.standings.models[period].average for period in trends.periods])
    judged = np.cumsum(trends.judged)[shown] - 1
    starts, stops = trends.lines[1][:, judged]
    lines = evidence.scale.back(np.linspace(starts, stops, POINTS_ON_LINE)).T
    low, high = _axis(own, lines, average)
    decimals = decimals_for([5 * (high - low) * terms.display.multiplier])
    panels = Panels(len(shown), key=True, width=width)
    across = panels.places(times)

    def placed(panel: int, x: np.ndarray, values: np.ndarray) -> np.ndarray:
        left, top = panels.corner(panel)
        return np.column_stack([left + x, top + np.clip((high - values) / (high - low), 0, 1)])

    axes, every = panels.axes, range(len(shown))
    averages = [placed(n, across, average) for n in every]
    axes.add_collection(LineCollection(averages, color=CONTEXT, lw=1.2))
    verdicts = table["verdict"].iloc[shown].replace("withheld", "unclear").to_numpy()
    for n, unit in enumerate(shown):
        present = across[rows[n] >= 0]
        x = np.linspace(present[0], present[-1], POINTS_ON_LINE)
        axes.plot(*placed(n, x, lines[n]).T, **LINES[verdicts[n]])
        panels.frame(n, table["name"].iloc[unit], table["unit"].iloc[unit] in trends.panel.focus)
        if verdicts[n] != "unclear":  # so that no meaning rests on colour
            (left, top), rises = panels.corner(n), lines[n, -1] > lines[n, 0]
            at, side = (across[0], "left") if rises else (across[-1], "right")
            words = gettext(LINES[verdicts[n]]["label"])
            axes.text(left + at, top + 0.04, words, size=7, ha=side, va="top", weight="bold")
    dots, values = np.vstack([placed(n, across, own[n]) for n in every]), own.ravel()
    size = 2.6 if len(times) <= 15 else 1.5
    # A figure beyond the axis is held at its end, as an arrowhead.
    markers = {"o": (low <= values) & (values <= high), "^": values > high, "v": values < low}
    for marker, chosen in markers.items():
        ms = size * (1 if marker == "o" else 1.7)
        axes.plot(*dots[chosen].T, marker, color=RULE, mew=0, ms=ms, clip_on=False, in_layout=False)
    key = [Line2D([], [], label=N_("Own figure"), color=RULE, marker="o", ms=3, ls="")]
    key += [Line2D([], [], label=N_("Average of all"), color=CONTEXT, lw=1.2)]
    key += [Line2D([], [], **look) for verdict, look in LINES.items() if verdict in verdicts]
    labels = [gettext(str(each.get_label())) for each in key]
    panels.figure.legend(key, labels, loc="outside upper center", ncols=5 if width == WIDTH else 2)
    ends = list(map(replace(terms.display, decimals=decimals).brief, (high, low)))
    panels.finish(ends, trends.periods, across)
    data = evidence.figures.filter(["unit", "name", "period", "observed", "adjusted"])
    data = data.iloc[rows[rows >= 0]]
    return captioned(
        terms.knowing(**trend_terms(trends).facts, **verdict_counts(table)),
        "rates-over-time",
        panels.figure,
        data.assign(average=data["period"].map(pd.Series(average, trends.periods))),
        shown=len(shown),
        first=average[0],
        last=average[-1],
        adjusted=evidence.adjusted,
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
