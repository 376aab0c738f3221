"""Outlines laid flat for a map, and the lines and points that are drawn over them."""

from collections.abc import Iterable

import numpy as np
from matplotlib.path import Path

from reportkit.data.shapes import Rings, signed_area

Shapes = dict[str, Rings]

# By state code: the scale, and where the middle goes, in Earth radii from the mainland's middle.
US_INSETS = {"02": (0.35, -0.275, -0.2), "15": (1.0, -0.135, -0.205), "72": (1.5, 0.3, -0.215)}
# American Samoa, Guam, the Northern Marianas and the Virgin Islands.
US_TOO_DISTANT = ("60", "66", "69", "78")


def lay_flat(shapes: Shapes, us_counties: bool) -> Shapes:
    """An equal-area projection. Beside the US mainland, distant states become insets."""
    states = {code[:2] for code in shapes}
    if not us_counties or len(states) == 1:
        return _project(shapes)
    away = (*US_INSETS, *US_TOO_DISTANT)
    mainland = {code: rings for code, rings in shapes.items() if not code.startswith(away)}
    flat = _project(mainland, (-125, -67, 24.5, 49.4) if states & set(US_INSETS) else None)
    for state, (scale, *place) in US_INSETS.items():
        inset = _project({code: rings for code, rings in shapes.items() if code[:2] == state})
        flat |= {code: [ring * scale + place for ring in rings] for code, rings in inset.items()}
    return flat


def _project(shapes: Shapes, bounds: tuple[float, ...] | None = None) -> Shapes:
    """Albers' conic projection, fitted to the shapes. Other than degrees are left as they are."""
    if not shapes:
        return {}
    longitude, latitude = np.concatenate([r for rings in shapes.values() for r in rings]).T
    if np.abs(longitude).max() > 360 or np.abs(latitude).max() > 90:
        return shapes
    crosses_date_line = np.ptp(longitude % 360) < np.ptp(longitude) - 90
    if crosses_date_line:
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

    def flat(ring: np.ndarray) -> np.ndarray:
        across = np.radians(ring[:, 0] % 360 if crosses_date_line else ring[:, 0])
        angle, distance = cone * (across - (west + east) / 2), radius(np.radians(ring[:, 1]))
        return np.column_stack([distance * np.sin(angle), centre - distance * np.cos(angle)])

    return {code: [flat(ring) for ring in rings] for code, rings in shapes.items()}


def as_path(rings: Iterable[np.ndarray]) -> Path:
    rings = list(rings)
    codes = np.full(sum(map(len, rings)), Path.LINETO)
    codes[np.cumsum([0, *map(len, rings[:-1])])] = Path.MOVETO
    return Path(np.concatenate(rings), codes)


def border(rings: Rings) -> np.ndarray:
    """The (edges, 2, 2) outside of an area: the edges that only one of its rings has."""
    points = np.concatenate(rings) @ [1, 1j]
    within_ring = np.ones(len(points) - 1, bool)
    within_ring[np.cumsum([len(ring) for ring in rings[:-1]], dtype=int) - 1] = False
    edges = np.sort(np.column_stack([points[:-1], points[1:]])[within_ring], axis=1)
    edges = edges[np.lexsort(edges.T)]
    same = (edges[1:] == edges[:-1]).all(axis=1)
    outside = edges[~(np.r_[same, False] | np.r_[False, same])]
    return np.stack([outside.real, outside.imag], axis=-1)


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
