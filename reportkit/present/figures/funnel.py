"""The drawing of a funnel, from plain values, so that a batch's sheets have it too."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from reportkit.present.figure import INK, RULE
from reportkit.present.figures.bulk import Bulk
from reportkit.present.figures.intervals import MOST_LABELLED, STATUS_MARKS, Mark
from reportkit.release import Limits
from reportkit.text.terms import Terms
from reportkit.text.words import capital, level_text

Kinds = dict[str, tuple[Mark, np.ndarray]]


def by_status(status: pd.Series, terms: Terms) -> Kinds:
    marks = STATUS_MARKS.items()
    return {capital(terms.verdict(s)): (mark, (status == s).to_numpy()) for s, mark in marks}


def draw_funnel(
    axes: Axes, points: pd.DataFrame, kinds: Kinds, limits: Limits, bulk: Bulk, **look: Any
) -> np.ndarray:
    """`points` has `size` and `value`. Returns the heights at which they are drawn."""
    sizes = points["size"]
    axes.axhline(limits.reference, color=INK, lw=0.8, label=limits.line)
    values = bulk.held(axes, points["value"], sizes, upright=True)
    ends = [limits.reference, values.min(), values.max()]
    for level, style, curves in zip(limits.levels, (":", "--"), limits.curves, strict=True):
        for curve, label in zip(curves, (f"{level_text(level)} limits", None), strict=True):
            heights = np.array(curve, float)
            axes.plot(limits.sizes, heights, style, color=RULE, lw=0.9, label=label)
            ends.append(np.clip(heights[len(curve) * 2 // 3], *bulk))
    for label, (mark, mask) in kinds.items():
        if mask.any():
            size = (5 if len(points) <= MOST_LABELLED else 3) + mark.stands_out
            marks = {"ms": size, "alpha": 0.8, "label": label, **mark.style, **look}
            axes.plot(sizes[mask], values[mask], **marks)
    # The limits flare without bound for the smallest units, and must not set the scale.
    if min(ends[:3]) >= 0:  # nor take a rate's axis below zero
        ends = [max(end, 0) for end in ends]
    pad = 0.08 * np.ptp(ends) or 1
    axes.set_ylim(min(ends) - pad, max(ends) + pad)
    if sizes.max() > 30 * sizes.min():
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(numticks=5))
        axes.xaxis.set_minor_formatter(NullFormatter())
    else:
        axes.locator_params(axis="x", nbins=4)
    axes.xaxis.set_major_formatter("{x:,.10g}")
    return values
