"""Outlines with no more detail than a map can show, and in whole numbers."""

import numpy as np
import pandas as pd

from reportkit.data.shapes import Rings

MOST_POINTS = 110_000  # about 0.6 MB on a page
FEWEST_POINTS_EACH = 8
CELLS_ACROSS_MAP, CELLS_ACROSS_SHAPE = 800, 30  # the detail wanted, at least
STEPS_ACROSS_SMALL_SHAPE = 20
ORIGIN = 100  # so that no point can be taken for a latitude


def simplified(shapes: dict[str, Rings]) -> dict[str, Rings]:
    """Points that share a cell of a grid become one, so neighbours still share their borders.

    Small shapes get small cells. Cells are doubled until the points are few enough.
    """
    if not shapes:
        return {}
    rings = [ring for shape in shapes.values() for ring in shape]
    shape_of_ring = np.repeat(np.arange(len(shapes)), list(map(len, shapes.values())))
    ring_of = np.repeat(np.arange(len(rings)), list(map(len, rings)))
    points, owner = np.concatenate(rings), shape_of_ring[ring_of]
    first = np.flatnonzero(np.diff(owner, prepend=-1))
    width = (np.maximum.reduceat(points, first) - np.minimum.reduceat(points, first)).max(axis=1)
    span = np.ptp(points, axis=0).max() or 1.0
    step = np.clip(np.quantile(width, 0.02) / STEPS_ACROSS_SMALL_SHAPE, span / 1e6, span / 4000)
    points = np.rint((points - points.min(axis=0)) / step).astype(int) + ORIGIN
    wanted = np.minimum(width / CELLS_ACROSS_SHAPE, span / CELLS_ACROSS_MAP) / step
    place, distinct = pd.factorize(_packed(points))
    # A cell is 2 ** level steps wide. On a border, the smaller shape has its way.
    level = np.full(len(distinct), 20)
    np.minimum.at(level, place, np.log2(np.maximum(wanted, 1)).astype(int)[owner])
    level = level[place]
    for _ in range(8):
        cell, _ = pd.factorize(_packed(points >> level[:, None]) * 32 + level)
        kept = np.flatnonzero((np.diff(cell, prepend=-1) != 0) | (np.diff(ring_of, prepend=-1) > 0))
        if len(kept) <= max(MOST_POINTS, FEWEST_POINTS_EACH * len(shapes)):
            break
        level += 1
    lowest = np.full(cell.max() + 1, np.iinfo(np.int64).max)
    np.minimum.at(lowest, cell, _packed(points))  # whatever the order of the shapes
    merged = np.column_stack(np.divmod(lowest[cell[kept]], 1 << 21))
    found: list[Rings] = [[] for _ in shapes]
    for at, ring in enumerate(np.split(merged, np.flatnonzero(np.diff(ring_of[kept])) + 1)):
        if len(ring) > 3:
            found[shape_of_ring[at]].append(ring)
    # A shape too small to outlast that is still there, as a speck.
    speck = np.array([[0, 0], [2, 0], [2, 2], [0, 2], [0, 0]])
    return {code: found[at] or [points[first[at]] + speck] for at, code in enumerate(shapes)}


def _packed(points: np.ndarray) -> np.ndarray:
    return (points[:, 0].astype(np.int64) << 21) + points[:, 1]
