"""An axis for the bulk of the values, so that one tiny unit cannot squash the rest."""

from typing import Any, NamedTuple, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.markers import MarkerStyle
from matplotlib.path import Path

from reportkit.present.figure import INK

FEWEST = 5  # units that make a bulk
# How far past the middle half's intervals the axis goes, in multiples of their whole span.
# An outlying figure is worth more room than the end of a vague interval.
REACH_OF_ENDS, REACH_OF_POINTS = 1.5, 3
WORTH_CUTTING = 1.5  # times as long as the cut axis
_ARROW = Path([(0.2, 0), (1, 0), (0.65, 0.25), (1, 0), (0.65, -0.25), (1, 0)])


class Bulk(NamedTuple):
    """The ends of an axis. One that is not cut is infinite."""

    low: float = -np.inf
    high: float = np.inf

    @classmethod
    def of(cls, low: Any, high: Any, *points: Any, keep: Any = ()) -> Self:
        """For units with these intervals and figures. Values to `keep` stay on the axis."""
        if len(low) < FEWEST:
            return cls()
        first = np.nanquantile(low, 0.25, method="higher")
        last = np.nanquantile(high, 0.75, method="lower")
        values = np.concatenate([low, high, *points], dtype=float)
        reach = np.where(np.arange(len(values)) < 2 * len(low), REACH_OF_ENDS, REACH_OF_POINTS)
        near = np.maximum(first - values, values - last) <= reach * (last - first)
        kept, everything = (np.append(values[rows], keep) for rows in (near, ~np.isnan(values)))
        if not last > first or np.ptp(everything) < WORTH_CUTTING * np.ptp(kept):
            return cls()
        gap = 0.05 * np.ptp(kept)  # between the last true value and those held at the end
        return cls(
            kept.min() - gap if everything.min() < kept.min() else -np.inf,
            kept.max() + gap if everything.max() > kept.max() else np.inf,
        )

    def count_off(self, *columns: Any) -> int:
        """How many rows have a value that runs off."""
        values = np.array(columns, dtype=float)
        return int(((values < self.low) | (values > self.high)).any(axis=0).sum())

    def held(self, axes: Axes, values: Any, at: Any, upright: bool = False) -> np.ndarray:
        """The values to draw. Any that run off are held at the end, and given an arrow there.

        `at` is where each stands on the other axis.
        """
        values = np.asarray(values, dtype=float)
        shown = np.clip(values, self.low, self.high)
        x, y = np.broadcast_arrays(*((at, shown) if upright else (shown, at)))
        for off, turn in ((values > self.high, 0), (values < self.low, 180)):
            if off.any():
                arrow = MarkerStyle(_ARROW).rotated(deg=turn + 90 * upright)
                style: dict[str, Any] = {"ms": 17, "mew": 0.8, "mec": INK, "mfc": "none"}
                axes.plot(x[off], y[off], ls="", marker=arrow, clip_on=False, **style)
        return shown


WHOLE = Bulk()
