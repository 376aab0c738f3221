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


def draw_histories(
    ranks: pd.DataFrame, units: Sequence[str], periods: Sequence[str], focus: Collection[str] = ()
) -> Canvas:
    """Tables differ in length, so each is drawn to the same height, from best to worst.

    A bar covers the rank interval, and a dot marks the expected rank. All panels share one pair
    of axes, which is many times quicker than a pair each.
    """
    across = min(len(units), 4 if len(units) <= FEW else 5)
    down, alone = -(-len(units) // across), len(units) == 1
    tall = 1.5 if alone else 0.7 if down <= 6 else PANEL_INCHES
    pitch = 1 + (0.05 if alone else NAME_INCHES) / tall
    figure, axes = canvas(0.4 + down * pitch * tall)
    inches = (WIDTH - 0.5) / across * PLOT
    size = float(np.clip(72 * inches / len(periods) * 0.6, 0.5, 8))
    steps = _steps(periods)
    by_unit = ranks[ranks["unit"].isin(units)].groupby("unit")
    for position, unit in enumerate(units):
        row, column = divmod(position, across)
        rows, top = by_unit.get_group(unit), row * pitch
        _panel(axes, rows.set_index("period").reindex(list(periods)), column + steps, top, size)
        axes.hlines(top + np.array([0, 0.5, 1]), column, column + PLOT, GRID, lw=0.6, zorder=0)
        if not alone:
            _name(axes, rows["name"].iloc[-1], column, top, int(inches * 21), unit in focus)
    axes.set(xlim=(0, across - GAP), ylim=((down - 1) * pitch + 1.04, 1 - pitch))
    ends = [row * pitch + end for row in range(down) for end in (0, 1)]
    axes.set_yticks(ends, ["Best", "Worst"] * down, size=9 if alone else 7)
    _label_periods(axes, periods, across, int(inches * (14 if alone else 17)), 9 if alone else 7)
    axes.tick_params(length=0)
    axes.spines[["left", "bottom"]].set_visible(False)
    return figure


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
    axes: Axes, periods: Sequence[str], panels: int, letters: int, size: float
) -> None:
    """As many periods as fit level in a width of so many letters; or else the two ends."""
    labels = shortened(periods, max(6, letters // 2 + 1))
    step = int(np.ceil((max(map(len, labels)) + 1) * len(labels) / letters))
    ends_only = step > 1 and len(labels) < 5 * step
    places, labels = _steps(periods)[::-step], labels[::-step]
    if ends_only:
        places, labels = np.array([0, PLOT]), shortened([periods[0], periods[-1]], letters // 2 + 1)
    axes.set_xticks(np.add.outer(range(panels), places).ravel(), labels * panels, size=size)
    for label, side in zip(
        axes.get_xticklabels(), ["left", "right"] * panels * ends_only, strict=False
    ):
        label.set(ha=side)


def _steps(periods: Sequence[str]) -> np.ndarray:
    """Where each period stands across a panel."""
    return PLOT * (np.arange(len(periods)) + 0.5) / len(periods)
