"""The units' outlines: from a boundary file, or the US counties that ship with the package."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportkit.data.files.boundaries import Layer, read_layers
from reportkit.data.files.grid import cell_text
from reportkit.data.publishers.us_census import FORMER_CODES, county_polygons, names_by_code
from reportkit.data.values.ids import id_key
from reportkit.errors import InputError
from reportkit.text.words import listed, quoted

FALSE_ORIGIN = 1000  # which moves a small projected map out of the range of degrees

# Closed rings of (x, y). Outer rings run anticlockwise and holes clockwise.
Rings = list[np.ndarray]


@dataclass(frozen=True, eq=False, repr=False)
class Outlines:
    units: dict[str, Rings]  # by unit id; a unit may have none
    unranked: dict[str, Rings]  # the other shapes, which are drawn empty
    us_counties: bool = False
    credit: str = ""
    names: dict[str, str] = field(default_factory=dict)  # of all the shapes, where they are known
    ids: dict[str, str] = field(default_factory=dict)  # of the others, where not their keys


def find_outlines(shapes: str | None, units: pd.DataFrame, us_counties: bool) -> Outlines | None:
    """From the file `shapes`, if there is one. `units` has one row for each."""
    if shapes:
        return read_outlines(shapes, units)
    outlines = us_county_outlines(units["unit"]) if us_counties else None
    return outlines if outlines and outlines.units else None


def us_county_outlines(ids: pd.Series) -> Outlines:
    """Every county of the states in which these counties lie. An id may lack its leading zero."""
    padded = dict(zip(ids, ids.str.zfill(5), strict=True))
    states = {code[:2] for code in padded.values()}
    polygons = county_polygons()
    shapes = {code: _oriented(polygons[code]) for code in polygons if code[:2] in states}
    own = set(padded.values())
    codes = {unit: FORMER_CODES.get(code, code) for unit, code in padded.items()}
    found = {
        unit: shapes.pop(code)
        for unit, code in codes.items()
        if code in shapes and (code == padded[unit] or code not in own)
    }
    called = names_by_code("counties")
    names = {code: called[code] for code in shapes} | {u: called[codes[u]] for u in found}
    return Outlines(found, shapes, True, "Boundaries: US Census Bureau, 2017", names)


def read_outlines(path: str, units: pd.DataFrame) -> Outlines:
    """Match each feature to a unit, by whichever property holds most of the ids or names."""
    name, wanted = Path(path).name, {*units["unit"].map(id_key), *units["name"].map(id_key)}
    layers = [layer for layer in map(_features, list(read_layers(Path(path)))) if layer[1]]
    if not layers:
        raise InputError(f"{name} is not a GeoJSON, TopoJSON, shapefile or GeoPackage of polygons.")

    def fit(layer: tuple[pd.DataFrame, list[Rings]]) -> tuple[int, int]:
        found = (wanted & {*values.dropna().map(id_key)} for _, values in layer[0].items())
        return max(map(len, found), default=0), -len(layer[1])

    texts, shapes = max(layers, key=fit)
    labels: dict[str, Any] = {str(c): texts[c].dropna().map(id_key).to_dict() for c in texts}
    best = _best_match(labels, units, name)
    found: dict[str, Rings] = defaultdict(list)
    for position, unit in best.items():
        found[unit] += shapes[position]
    others = {f"#{i}": rings for i, rings in enumerate(shapes) if i not in best}
    names = dict(zip(units["unit"], units["name"], strict=True))

    def of_others(own: dict[str, str]) -> dict[str, str]:
        """Their values in the property that has these values of the units, if any does."""
        for name, keys in reversed(labels.items()):
            if 2 * sum(keys.get(at) == id_key(own[unit]) for at, unit in best.items()) > len(best):
                return {f"#{at}": texts[name][at] for at in keys if at not in best}
        return {}

    ids = of_others({unit: unit for unit in names})
    return Outlines(dict(found), others, names=names | of_others(names), ids=ids)


def _best_match(
    labels: dict[str, dict[int, str]], units: pd.DataFrame, file_name: str
) -> dict[int, str]:
    """Each feature's unit. `labels` has, for each property, its value in each feature."""
    matches = {}
    for column in ("unit", "name"):
        known = dict(zip(units[column].map(id_key), units["unit"], strict=True))
        for name, keys in labels.items():
            matches[name, column] = {at: known[key] for at, key in keys.items() if key in known}

    def merit(way: tuple[str, str]) -> tuple[bool, int]:
        # A property that only numbers the features in order can match small ids by accident.
        first = next(iter(labels[way[0]].values()))
        counts = all(key == str(at + (first == "1")) for at, key in labels[way[0]].items())
        matched = len(set(matches[way].values()))
        return not counts and 2 * matched > len(units), matched

    top = max(map(merit, matches), default=(False, 0))
    best = [way for way in matches if merit(way) == top]
    if not top[1]:
        raise InputError(
            f"No shape in {file_name} carries a unit's id or name, such as "
            f"{quoted(units['unit'].iloc[0])}. Its properties are "
            f"{listed(map(quoted, labels), 10) or 'empty'}."
        )
    if rival := next((way for way in best if matches[way] != matches[best[0]]), None):
        raise InputError(
            f"In {file_name}, {quoted(best[0][0])} and {quoted(rival[0])} both look like the "
            "units' ids or names, but they disagree. Remove the one that is not."
        )
    return matches[best[0]]


def _features(layer: Layer) -> tuple[pd.DataFrame, list[Rings]]:
    """Return the properties, as text, and the rings of each feature that has any."""
    import shapely

    with np.errstate(invalid="ignore"):
        whole = shapely.from_wkb(layer.geometry, on_invalid="fix")
    parts, owners = shapely.get_parts(whole, return_index=True)
    parts, within = shapely.get_parts(parts, return_index=True)  # a collection's multipolygons
    shapes: dict[int, Rings] = defaultdict(list)
    for part, owner in zip(parts, owners[within], strict=True):
        rings = [shapely.get_coordinates(ring) for ring in shapely.get_rings(part)]
        if rings := _oriented([rings]):
            shapes[owner] += rings
    if shapes and layer.is_projected and are_degrees(shapely.get_coordinates(parts)):
        shapes = {at: [ring + FALSE_ORIGIN for ring in rings] for at, rings in shapes.items()}
    texts = layer.properties.iloc[list(shapes)].map(cell_text, na_action="ignore")
    return texts.dropna(axis=1, how="all").reset_index(drop=True), list(shapes.values())


def _oriented(polygons: list[Any]) -> Rings:
    rings = []
    for polygon in polygons:
        for position, points in enumerate(polygon):
            if len(points) < 3:  # simplifying an outline leaves such rings of its islets
                if position == 0:
                    break
                continue
            ring = np.asarray(points, dtype=float)
            if not np.isfinite(ring).all():
                raise InputError("A coordinate of the outlines in shapes is not a number.")
            if len(ring) < 4:  # there and back again
                ring = np.vstack([ring, ring[:1]])
            rings.append(ring if (signed_area(ring) > 0) == (position == 0) else ring[::-1])
    return rings


def are_degrees(points: np.ndarray) -> bool:
    """Whether these may be longitudes and latitudes, and are not already projected."""
    return bool((np.abs(points).max(axis=0) <= (360.001, 90.001)).all())


def signed_area(ring: np.ndarray) -> float:
    """Positive for a closed ring that runs anticlockwise."""
    x, y = (ring - ring[0]).T
    return float(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2
