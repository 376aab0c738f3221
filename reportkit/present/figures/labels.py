"""Names beside points, placed where they cover no point and no other label."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.path import Path
from matplotlib.text import Annotation, Text
from matplotlib.transforms import Bbox

from reportkit.present.figure import ORANGE, RULE
from reportkit.text.words import shortened

MOST_CALLED_OUT = 6
CLEARANCE = 6  # printer's points from a label to the middle of a dot
PLACES_TRIED = 50  # each way
MOST_PASSED_OVER = 150  # free places, after which a crossed leader is better than a longer one


def call_out(axes: Axes, names: Sequence[str], x: Any, y: Any) -> None:
    """Ring some points among many, and name them if they are few."""
    if not len(names):
        return
    axes.plot(x, y, "o", ms=6, mfc="none", mec=ORANGE, mew=1.2, zorder=5, clip_on=False)
    if len(names) <= MOST_CALLED_OUT:
        for name, *point in zip(shortened(names, 40), x, y, strict=True):
            axes.add_artist(Label(name, point, beside=True))


class Label(Annotation):
    """It takes the nearest free place as it is drawn, since only then is the layout known.

    It would like to stand `beside` its point, or else on it. With no room at all it is left out.
    """

    axes: Axes

    def __init__(self, text: str, point: Any, beside: bool = False) -> None:
        super().__init__(
            text,
            point,
            (0.5, 0.5),
            textcoords="axes fraction",
            ha="center",
            va="center",
            size=8,
            zorder=6,
            in_layout=False,
            clip_on=False,
            bbox={"fc": "white", "ec": "none", "alpha": 0.85, "pad": 1},
            arrowprops={"arrowstyle": "-", "color": RULE, "lw": 0.6, "shrinkA": 0, "shrinkB": 3},
        )
        self.beside = beside

    def draw(self, renderer: RendererBase) -> None:
        if (middle := self._free_place(renderer)) is None:
            self.set_visible(False)
        else:
            self.xyann = tuple(self.axes.transAxes.inverted().transform(middle))
        super().draw(renderer)

    def _free_place(self, renderer: RendererBase) -> np.ndarray | None:
        """By preference, one where no leader runs through a label."""
        axes, clearance = self.axes, CLEARANCE * self.axes.figure.dpi / 72
        labels = [text for text in axes.texts if isinstance(text, Label)]
        placed = [label for label in labels[: labels.index(self)] if label.get_visible()]
        others = [c for c in axes.get_children() if isinstance(c, Text) and c not in labels]
        # Text's own extent leaves out the leader.
        boxes = [Text.get_window_extent(label, renderer) for label in placed]
        taken = [art.get_window_extent(renderer) for art in (*others, *axes.figure.legends)] + boxes
        leaders = [
            p._leader(box.get_points().mean(0)) for p, box in zip(placed, boxes, strict=True)
        ]
        half = np.array(Text.get_window_extent(self, renderer).size) / 2
        dots, free = _dots(axes), []
        for middle in self._places(half, clearance):
            box, leader = Bbox([middle - half, middle + half]), self._leader(middle)
            if box.padded(clearance).count_contains(dots) or box.padded(2).count_overlaps(taken):
                continue
            pairs = [*((leader, other) for other in boxes), *((other, box) for other in leaders)]
            if not any(line.intersects_bbox(words, filled=False) for line, words in pairs):
                return middle
            free.append(middle)
            if len(free) == MOST_PASSED_OVER:
                break
        return free[0] if free else None

    def _leader(self, middle: np.ndarray) -> Path:
        return Path([self.axes.transData.transform(self.xy), middle])

    def _places(self, half: np.ndarray, clearance: float) -> np.ndarray:
        """Where the middle of a label of this half size could go, best first."""
        axes = self.axes
        # A map's axes shrink to its shape, but the room on either side is free, as is any above.
        room = axes.get_position(original=True).transformed(axes.figure.transFigure)
        least, most = room.min + half, (room.x1, axes.figure.bbox.y1) - half
        steps = np.linspace(least, most, PLACES_TRIED).T
        point = axes.transData.transform(self.xy)
        grid = np.stack(np.meshgrid(*steps), -1).reshape(-1, 2)
        places = np.vstack([np.clip(point, least, most), grid])
        wanted = (half + clearance) * self.beside
        return places[np.argsort(np.hypot(*(np.abs(places - point) - wanted).T), kind="stable")]


def _dots(axes: Axes) -> np.ndarray:
    """(dots, 2): where every marker is drawn."""
    marked = [line.get_xydata() for line in axes.lines if line.get_marker() != "None"]
    scattered = [
        c.get_offsets() for c in axes.collections if c.get_offset_transform() == axes.transData
    ]
    dots = np.vstack([np.empty((0, 2)), *marked, *scattered])
    return axes.transData.transform(dots[np.isfinite(dots).all(axis=1)])
