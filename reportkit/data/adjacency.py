"""Which areas are neighbours: those that a reader would see share a border, not just a corner.

In a clean file, neighbours have the very same edges. Where slivers or overlaps spoil that, points
are spread along the edges that are left, and each looks for the area that it faces.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import shapely
from scipy import sparse

from reportkit.data.shapes import Outlines, Rings, are_degrees

WIDEST_GAP = 0.015  # of the smaller area's width. A wider one is water
WIDEST_GAP_IF_CLEAN = 0.005  # where most borders match exactly, a gap is meant: a strait
POINTS_APART = 0.025  # of an area's width
MOST_POINTS = 1000  # on one area, however ragged its coast
LENGTH_TO_GAP = 8  # two corners that meet face each other for about 4 times their mean gap
POINTS_AT_ONCE = 100_000


def adjacency(outlines: Outlines, ids: Sequence[str] | pd.Series) -> sparse.csr_array:
    """Symmetric, 1 for neighbours, in the order of `ids`. An id with no shape has an empty row."""
    wanted = list(ids)
    shapes = [outlines.units.get(unit, []) for unit in wanted]
    if not any(shapes):
        return sparse.csr_array((len(wanted), len(wanted)))
    # The other shapes take part, since one that lies between two units keeps them apart.
    others = sorted(outlines.units.keys() - set(wanted))
    shapes += [*(outlines.units[unit] for unit in others), *outlines.unranked.values()]
    pairs = _neighbours(_flat(shapes))
    first, second = pairs[:, (pairs < len(wanted)).all(axis=0) & (pairs[0] != pairs[1])]
    found = sparse.csr_array((np.ones(len(first)), (first, second)), (len(wanted), len(wanted)))
    return (found + found.T).sign()


def _flat(shapes: list[Rings]) -> list[Rings]:
    """Return degrees to scale, and with no seam at 180°. Anything else is flat already."""
    points = np.concatenate([ring for shape in shapes for ring in shape])
    if not are_degrees(points):
        return shapes
    x, scale = points[:, 0], [np.cos(np.radians(points[:, 1].mean())), 1]
    if np.ptp(x % 360) < np.ptp(x) - 90:
        shapes = [[ring + (ring < [0, -np.inf]) * 360 for ring in shape] for shape in shapes]
    elif np.ptp(x) > 359.9:  # a world map's western edge is drawn again in the east
        edge = x.min() + 0.1
        shapes = [
            [*s, *(r + np.array([360, 0]) for r in s if r[:, 0].min() < edge)] for s in shapes
        ]
    return [[ring * scale for ring in shape] for shape in shapes]


def _neighbours(shapes: list[Rings]) -> np.ndarray:
    """(2, pairs) positions, in either order and with repeats."""
    rings = [ring for shape in shapes for ring in shape]
    area_of_ring = np.repeat(np.arange(len(shapes)), list(map(len, shapes)))
    ring_of = np.repeat(np.arange(len(rings)), list(map(len, rings)))
    points = np.concatenate(rings)
    ends = np.sort(np.column_stack([points[:-1] @ [1, 1j], points[1:] @ [1, 1j]]), axis=1)
    starts = np.flatnonzero((ring_of[:-1] == ring_of[1:]) & (ends[:, 0] != ends[:, 1]))
    starts = starts[np.lexsort(ends[starts].T)]
    same = (ends[starts[1:]] == ends[starts[:-1]]).all(axis=1)
    shared = np.stack([starts[:-1][same], starts[1:][same]])
    exact = area_of_ring[ring_of[shared]]
    loose = np.setdiff1d(starts, shared)
    if not len(loose):
        return exact
    outlines = shapely.polygons(shapely.linearrings(points, indices=ring_of))
    width = np.zeros(len(shapes))
    np.maximum.at(width, area_of_ring, np.sqrt(shapely.area(shapely.convex_hull(outlines))))
    edges, area = _simpler_edges(points, loose, area_of_ring[ring_of[loose]], width)
    facing, gap = _facing(edges, area, width, outlines, area_of_ring)
    is_clean = len(np.unique(np.sort(exact, axis=0).T @ [len(shapes), 1])) > 5 * len(gap)
    return np.hstack([exact, facing[:, gap < WIDEST_GAP_IF_CLEAN] if is_clean else facing])


def _simpler_edges(
    points: np.ndarray, starts: np.ndarray, area: np.ndarray, width: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(edges, 2, 2) and each one's area, without detail far finer than the widest gap."""
    last = np.flatnonzero(np.r_[np.diff(starts) > 1, True])  # of each unbroken line
    line = np.searchsorted(last, np.arange(len(starts)))
    vertices = np.insert(starts, last + 1, starts[last] + 1)
    lines = shapely.linestrings(points[vertices], indices=np.insert(line, last + 1, line[last]))
    lines = shapely.simplify(lines, width[area[last]] * WIDEST_GAP / 20, preserve_topology=False)
    kept, line = shapely.get_coordinates(lines, return_index=True)
    within = line[:-1] == line[1:]
    return np.stack([kept[:-1], kept[1:]], axis=1)[within], area[last][line[:-1][within]]


def _facing(
    edges: np.ndarray, area: np.ndarray, width: np.ndarray, rings: np.ndarray, owner: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs that run side by side, or overlap, for far longer than their gap; and that gap."""
    length = np.linalg.norm(edges[:, 1] - edges[:, 0], axis=1)
    apart = np.maximum(width * POINTS_APART, np.bincount(area, length, len(width)) / MOST_POINTS)
    steps = np.divide(length, apart[area], out=np.zeros(len(area)), where=length > 0)
    reached = np.cumsum(steps)
    edge_tree = shapely.STRtree(shapely.linestrings(edges))
    met = []
    for first in range(0, int(reached[-1]) + 1, POINTS_AT_ONCE):
        along = np.arange(first + 0.5, min(first + POINTS_AT_ONCE, reached[-1]))
        on = np.searchsorted(reached, along)
        back = ((reached[on] - along) / steps[on])[:, None]
        probes, own = shapely.points(edges[on, 0] * back + edges[on, 1] * (1 - back)), area[on]
        probe, edge = edge_tree.query(probes, "dwithin", width[own] * WIDEST_GAP)
        probe, edge = (column[own[probe] != area[edge]] for column in (probe, edge))
        gap = shapely.distance(probes[probe], edge_tree.geometries[edge])
        near = pd.DataFrame({"probe": probe, "other": area[edge], "gap": gap})
        near = near[gap <= width[area[edge]] * WIDEST_GAP].sort_values("gap", kind="stable")
        # Inside an odd number of an area's rings is inside the area, even if they cross.
        ring, probe = shapely.STRtree(probes).query(rings, "contains")
        count = pd.DataFrame({"probe": probe, "other": owner[ring]}).value_counts()
        inside = count[count % 2 == 1].index.to_frame(index=False).assign(gap=0.0)
        found = pd.concat([inside[own[inside["probe"]] != inside["other"]], near])
        found = found.drop_duplicates("probe")
        met.append(found.assign(own=own[found["probe"]]))
    sides = pd.concat(met).groupby(["own", "other"])["gap"].agg(["size", "mean"]).reset_index()
    points, gaps = sides["size"].to_numpy(), sides["mean"].to_numpy()
    pairs = sides[["own", "other"]].to_numpy(int).T
    long = (points > 2) & (points * apart[pairs[0]] > LENGTH_TO_GAP * gaps)
    return pairs[:, long], gaps[long] / width[pairs[:, long]].min(axis=0)
