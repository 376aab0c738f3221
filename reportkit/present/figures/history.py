"""Units' ranks over the periods, one small panel each, drawn from the rows of `ranks.csv`."""

import textwrap
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

from reportkit.present.figure import GRID, INK, NAVY, ORANGE, WIDTH, canvas
from reportkit.text.words import shortened

BAND = "#B4C5D3"
FEW = 24  # panels that have room to stand four across
PLOT, GAP = 0.86, 0.14  # shares of a panel's width
PANEL_INCHES, NAME_INCHES = 0.5, 0.35


class Panels:
    """A grid of small charts, each 1 high with its top at `corner`.

    All share one pair of axes, which is many times quicker than a pair each.
    """

    def __init__(self, count: int, key: bool = False) -> None:
        self.across = min(count, 4 if count <= FEW else 5)
        self.down, self.alone = -(-count // self.across), count == 1
        tall = 1.5 if self.alone else 0.7 if self.down <= 6 else PANEL_INCHES
        self.pitch = 1 + (0.05 if self.alone and not key else NAME_INCHES) / tall
        self.figure, self.axes = canvas(0.4 + 0.3 * key + self.down * self.pitch * tall)
        self.inches = (WIDTH - 0.5) / self.across * PLOT

    @staticmethod
    def places(times: np.ndarray) -> np.ndarray:
        """Where each period stands across a panel."""
        margin = 0.5 / len(times)
        return PLOT * (margin + (1 - 2 * margin) * (times - times[0]) / (np.ptp(times) or 1))

    def corner(self, panel: int) -> tuple[int, float]:
        return panel % self.across, panel // self.across * self.pitch

    def frame(self, panel: int, name: str, in_focus: bool) -> None:
        left, top = self.corner(panel)
        self.axes.hlines(top + np.array([0, 0.5, 1]), left, left + PLOT, GRID, lw=0.6, zorder=0)
        if name:
            _name(self.axes, name, left, top, int(self.inches * 21), in_focus)

    def finish(self, ends: list[str], periods: Sequence[str], places: np.ndarray) -> None:
        """`ends` are what the top and the bottom of each panel stand for."""
        axes, pitch, size = self.axes, self.pitch, 9 if self.alone else 7
        axes.set(xlim=(0, self.across - GAP), ylim=((self.down - 1) * pitch + 1.04, 1 - pitch))
        ticks = [row * pitch + end for row in range(self.down) for end in (0, 1)]
        axes.set_yticks(ticks, ends * self.down, size=size)
        letters = int(self.inches * (14 if self.alone else 17))
        _label_periods(axes, periods, places, self.across, letters, size)
        axes.tick_params(length=0)
        axes.spines[["left", "bottom"]].set_visible(False)


def draw_histories(
    ranks: pd.DataFrame, units: Sequence[str], periods: Sequence[str], focus: Collection[str] = ()
) -> Canvas:
    """Tables differ in length, so each is drawn to the same height, from best to worst.

    A bar covers the rank interval, and a dot marks the expected rank.
    """
    panels = Panels(len(units))
    size = float(np.clip(72 * panels.inches / len(periods) * 0.6, 0.5, 8))
    steps = panels.places(np.arange(len(periods)))
    by_unit = ranks[ranks["unit"].isin(units)].groupby("unit")
    for position, unit in enumerate(units):
        rows, (left, top) = by_unit.get_group(unit), panels.corner(position)
        _panel(
            panels.axes, rows.set_index("period").reindex(list(periods)), left + steps, top, size
        )
        panels.frame(position, "" if panels.alone else rows["name"].iloc[-1], unit in focus)
    panels.finish(["Best", "Worst"], periods, steps)
    return panels.figure


def _panel(axes: Axes, rows: pd.DataFrame, across: np.ndarray, top: float, size: float) -> None:
    units = rows["units_ranked"].to_numpy(float)
    best, worst = top + (rows["rank_low"] - 1) / units, top + rows["rank_high"] / units
    axes.vlines(across, best, worst, BAND, lw=size)
    middle = top + (rows["expected_rank"].to_numpy(float) - 0.5) / units
    axes.plot(across, middle, "o-", color=NAVY, lw=0.8, ms=max(1.5, size * 0.65), mew=0)


def _name(axes: Axes, name: str, left: float, top: float, letters: int, in_focus: bool) -> None:
    letters = int(letters * (0.85 if name.isupper() else 1))
    lines = textwrap.wrap(name, letters)
    if len(lines) > 2:
        lines = [lines[0], *shortened([" ".join(lines[1:])], letters)]
    label = axes.annotate(
        "\n".join(lines), (left, top), (0, 2), textcoords="offset points", va="bottom", size=7
    )
    label.set(color=INK, in_layout=False)
    if in_focus:
        label.set(weight="bold", bbox={"fc": ORANGE, "alpha": 0.2, "lw": 0, "pad": 1})


def _label_periods(
    axes: Axes, periods: Sequence[str], places: np.ndarray, panels: int, letters: int, size: float
) -> None:
    """As many periods as fit level in a width of so many letters; or else the two ends."""
    labels = shortened(periods, max(6, letters // 2 + 1))
    step = int(np.ceil((max(map(len, labels)) + 1) * len(labels) / letters))
    is_uneven = len(places) > 2 and np.ptp(np.diff(places)) > 0.01
    ends_only = is_uneven or (step > 1 and len(labels) < 5 * step)
    places, labels = places[::-step], labels[::-step]
    if ends_only:
        places, labels = np.array([0, PLOT]), shortened([periods[0], periods[-1]], letters // 2 + 1)
    axes.set_xticks(np.add.outer(range(panels), places).ravel(), labels * panels, size=size)
    for label, side in zip(
        axes.get_xticklabels(), ["left", "right"] * panels * bool(ends_only), strict=False
    ):
        label.set(ha=side)
