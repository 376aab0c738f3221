"""Outlines laid flat for a map, and the lines and points that are drawn over them."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate, compress, pairwise

import numpy as np
import pandas as pd
from matplotlib.path import Path

from reportkit.data.shapes import Outlines, Rings, are_degrees, signed_area

Shapes = dict[str, Rings]

MARGIN = 0.02  # of the data's extent

# By state code: the scale, and where the middle goes, in Earth radii from the mainland's middle.
US_INSETS = {"02": (0.35, -0.275, -0.2), "15": (1.0, -0.135, -0.205), "72": (1.5, 0.3, -0.215)}
# American Samoa, Guam, the Northern Marianas and the Virgin Islands.
US_TOO_DISTANT = ("60", "66", "69", "78")
MAINLAND_SHARE, MOST_INSETS = 0.7, 8
MOST_POINTS = 110_000  # about 0.6 MB on a page
FEWEST_POINTS_EACH = 8
CELLS_ACROSS_MAP, CELLS_ACROSS_SHAPE = 800, 30  # the detail wanted, at least
STEPS_ACROSS_SMALL_SHAPE = 20
ORIGIN = 100  # so that no point can be taken for a latitude


@lru_cache(maxsize=4)
def ready_to_draw(outlines: Outlines, ids: frozenset[str]) -> Shapes:
    """These units' shapes and the others in view: flat, simplified, and in whole numbers.

    Maps of nearly the same units get the very same shapes, which a page then carries once.
    """
    shapes = outlines.unranked | outlines.units
    own = [unit for unit in outlines.units if unit in ids]
    if not own:
        return {}
    if outlines.us_counties:
        states = set(map(_state, own))
        shapes = {code: rings for code, rings in shapes.items() if _state(code) in states}
    elif distant := distant_groups(outlines, ids):
        return _in_view(simplified(_with_insets(shapes, own, distant)), own)
    elif _extent(shapes, own) < _extent(shapes, shapes) / 3:
        shapes = _in_view(shapes, own)  # a nation's detail would crowd out a city's
    flat = simplified(lay_flat(shapes, outlines.us_counties))
    return _in_view(flat, own) if flat.keys() & ids else {}


def frame_of(shapes: Shapes, ids: Iterable[str]) -> np.ndarray:
    """The lower left and upper right corners of a view of these shapes."""
    points = np.concatenate([ring for code in ids for ring in shapes.get(code, [])])
    margin = MARGIN * np.ptp(points, axis=0).max() or 1
    return np.array([points.min(axis=0) - margin, points.max(axis=0) + margin])


def _extent(shapes: Shapes, ids: Iterable[str]) -> float:
    return np.ptp(frame_of(shapes, ids), axis=0).max()


def _in_view(shapes: Shapes, ids: list[str]) -> Shapes:
    (low, high), wanted = frame_of(shapes, ids), set(ids)
    return {
        code: rings
        for code, rings in shapes.items()
        if code in wanted
        or any((r.max(axis=0) > low).all() and (r.min(axis=0) < high).all() for r in rings)
    }


@lru_cache(maxsize=4)
def distant_groups(outlines: Outlines, ids: frozenset[str]) -> list[list[str]]:
    """Return the few groups of units that lie over half the mainland's width from it, if any."""
    own = {unit: rings for unit, rings in outlines.units.items() if unit in ids}
    if outlines.us_counties or not own:
        return []
    points = [np.concatenate(rings) for rings in _project(own).values()]
    low, high = (np.array([end(each, axis=0) for each in points]) for end in (np.min, np.max))
    away = np.abs(low - np.median(low, axis=0)).max(axis=1)
    left, seed, reach = np.ones(len(own), bool), away <= np.quantile(away, MAINLAND_SHARE), 0
    groups: list[list[str]] = []
    while left.any() and len(groups) <= MOST_INSETS:
        least, most = low[seed].min(axis=0), high[seed].max(axis=0)
        reach = reach if groups else (most - least).max() / 2
        near = left & (np.maximum(low - most, least - high).max(axis=1) <= reach)
        if (near == seed).all():
            groups.append(list(compress(own, near)))
            left &= ~near
            near = np.arange(len(own)) == left.argmax()
        seed = near
    return [] if left.any() else groups[1:]


def _with_insets(shapes: Shapes, own: list[str], distant: list[list[str]]) -> Shapes:
    """The mainland laid flat, and each group scaled to one square of a column on its left."""
    mainland = sorted(set(own).difference(*distant))
    flat = _project(_in_view(shapes, mainland))
    low, high = frame_of(flat, mainland)
    cell = (high - low).max() / max(len(distant), 4)
    for place, group in enumerate(distant):
        inset = _project({code: shapes[code] for code in group})
        frame = frame_of(inset, group)
        scale = 0.8 * cell / _extent(inset, group)
        shift = (low[0] - cell / 2, high[1] - (place + 0.5) * cell) - scale * frame.mean(axis=0)
        flat |= {code: [ring * scale + shift for ring in rings] for code, rings in inset.items()}
    return flat


def _state(county: str) -> str:
    return county.zfill(5)[:2]


def lay_flat(shapes: Shapes, us_counties: bool) -> Shapes:
    """An equal-area projection. Beside the US mainland, distant states become insets."""
    states = set(map(_state, shapes))
    if not us_counties or len(states) == 1:
        return _project(shapes)
    away = (*US_INSETS, *US_TOO_DISTANT)
    mainland = {code: rings for code, rings in shapes.items() if _state(code) not in away}
    flat = _project(mainland, (-125, -67, 24.5, 49.4) if states & set(US_INSETS) else None)
    for state, (scale, *place) in US_INSETS.items():
        inset = _project({code: rings for code, rings in shapes.items() if _state(code) == state})
        flat |= {code: [ring * scale + place for ring in rings] for code, rings in inset.items()}
    return flat


def _project(shapes: Shapes, bounds: tuple[float, ...] | None = None) -> Shapes:
    """Albers' conic projection, fitted to the shapes. Other than degrees are left as they are."""
    if not shapes:
        return {}
    points = np.concatenate([ring for rings in shapes.values() for ring in rings])
    if not are_degrees(points):
        return shapes
    longitude, latitude = points.T
    if np.ptp(longitude % 360) < np.ptp(longitude) - 90:  # across the date line
        longitude = longitude % 360
    west, east, south, north = np.radians(
        bounds or (longitude.min(), longitude.max(), latitude.min(), latitude.max())
    )
    first, second = np.sin(np.linspace(south, north, 7)[[1, 5]])
    cone = (first + second) / 2
    cone = np.copysign(max(abs(cone), 1e-4), cone)  # at the equator the cone is a cylinder

    def radius(parallel: np.ndarray) -> np.ndarray:
        return np.sqrt(np.abs(1 + first * second - 2 * cone * np.sin(parallel))) / cone

    centre = radius((south + north) / 2)
    angle = cone * (np.radians(longitude) - (west + east) / 2)
    distance = radius(np.radians(latitude))
    flat = np.column_stack([distance * np.sin(angle), centre - distance * np.cos(angle)])
    ends = accumulate((len(ring) for rings in shapes.values() for ring in rings), initial=0)
    spans = pairwise(ends)
    return {code: [flat[slice(*next(spans))] for _ in rings] for code, rings in shapes.items()}


def as_path(rings: Iterable[np.ndarray]) -> Path:
    rings = list(rings)
    codes = np.full(sum(map(len, rings)), Path.LINETO)
    codes[np.cumsum([0, *map(len, rings[:-1])])] = Path.MOVETO
    return Path(np.concatenate(rings), codes)


def svg_path(rings: Rings) -> str:
    return "".join(svg_lines([ring[:-1]]) + "z" for ring in rings)


def svg_lines(lines: list[np.ndarray]) -> str:
    """For points in whole numbers. On a page, y runs downwards."""
    parts = []
    for line in lines:
        steps = line * (1, -1)
        steps[1:] -= steps[:-1].copy()
        x, y, *rest = steps.ravel().tolist()
        parts.append(f"M{x} {y}l{' '.join(map(str, rest))}")
    return "".join(parts).replace(" -", "-")


def outside(shapes: Shapes, rows: pd.DataFrame) -> list[np.ndarray]:
    """The lines around each group of these units, or around them all."""
    groups = rows["unit"].groupby(rows["group"] if "group" in rows else np.zeros(len(rows)))
    return [line for _, ids in groups for line in border([r for c in ids for r in shapes[c]])]


def border(rings: Rings) -> list[np.ndarray]:
    """The lines around an area: the runs of edges that only one of its rings has."""
    points = np.concatenate(rings)
    places, _ = pd.factorize(points @ [1, 1j])
    starts = np.delete(np.arange(len(points)), np.cumsum(list(map(len, rings))) - 1)
    ends = places[starts], places[starts + 1]
    edges = np.minimum(*ends) * len(points) + np.maximum(*ends)
    starts = starts[~pd.Index(edges).duplicated(keep=False)]
    runs = np.split(starts, np.flatnonzero(np.diff(starts) > 1) + 1)
    return [points[run[0] : run[-1] + 2] for run in runs if len(run)]


def label_point(rings: Rings) -> tuple[np.ndarray, float]:
    """A point deep inside the shape, and its distance from the nearest edge."""
    largest = max(rings, key=signed_area)
    axes = np.linspace(largest.min(axis=0), largest.max(axis=0), 17)[1:-1].T
    grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    inside = np.sum([Path(ring).contains_points(grid) for ring in rings], axis=0) % 2 == 1
    if not inside.any():
        return largest.mean(axis=0), 0.0
    edge = np.concatenate([np.linspace(r[:-1], r[1:], 5).reshape(-1, 2) for r in rings])
    edge = edge[:: 1 + len(edge) // 2000]
    room = np.linalg.norm(grid[inside, None] - edge, axis=-1).min(axis=1)
    return grid[inside][room.argmax()], float(room.max())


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
