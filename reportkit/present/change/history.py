"""One unit's ranks over the periods, as a panel of a figure."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from reportkit.present.figure import NAVY
from reportkit.present.words import shortened

BAND = "#A9BCCB"


def draw_history(axes: Axes, rows: pd.DataFrame, periods: Sequence[str], size: float = 4) -> None:
    """`rows` are one unit's in `ranks.csv`. Tables differ in length, so each is drawn as 0 to 1.

    A bar covers the places of the rank interval, and a dot marks the expected rank.
    """
    rows = rows.set_index("period").reindex(periods)
    across, units = np.arange(len(periods)), rows["units_ranked"].to_numpy(float)
    top, bottom = (rows["rank_low"] - 1) / units, rows["rank_high"] / units
    axes.vlines(across, top, bottom, BAND, lw=size * 1.1)
    middle = (rows["expected_rank"].to_numpy(float) - 0.5) / units
    axes.plot(across, middle, "o-", color=NAVY, lw=size / 5, ms=size * 0.8, mew=0, clip_on=False)
    axes.set(xlim=(-0.5, len(periods) - 0.5), ylim=(1, 0))
    axes.set_yticks([0, 0.5, 1], ["Best", "Middle", "Worst"])
    axes.grid(axis="y")
    axes.tick_params(length=0)
    axes.spines[["left", "bottom"]].set_visible(False)


def period_axis(axes: Axes, periods: Sequence[str], letters: int) -> None:
    """Label as many periods as fit level in a width of so many letters, always with the last."""
    labels = shortened(periods, max(6, letters // 2 - 1))
    step = int(np.ceil((max(map(len, labels)) + 1) * len(labels) / letters))
    shown = list(range(len(labels) - 1, -1, -step))
    if len(shown) < 3:
        shown = [0, len(labels) - 1]
    axes.set_xticks(shown, [labels[position] for position in shown])
