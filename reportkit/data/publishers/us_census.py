"""The Census Bureau's geography: county codes, divisions and outlines."""

import re
from functools import cache
from typing import Any

import numpy as np
import orjson
import pandas as pd

from reportkit.bundled import INPUTS

DIVISIONS = {
    "New England": "09 23 25 33 44 50",
    "Middle Atlantic": "34 36 42",
    "East North Central": "17 18 26 39 55",
    "West North Central": "19 20 27 29 31 38 46",
    "South Atlantic": "10 11 12 13 24 37 45 51 54",
    "East South Central": "01 21 28 47",
    "West South Central": "05 22 40 48",
    "Mountain": "04 08 16 30 32 35 49 56",
    "Pacific": "02 06 15 41 53",
}
# Counties that took a new code and kept their boundaries.
FORMER_CODES = {"02270": "02158", "46113": "46102", "12025": "12086"}
SHARE_RECOGNISED = 0.7


@cache
def _topology() -> dict[str, Any]:
    return orjson.loads((INPUTS / "shapes" / "us-counties.json").read_bytes())


def names_by_code(layer: str) -> dict[str, str]:
    shapes = _topology()["objects"][layer]["geometries"]
    return {shape["id"]: shape["properties"]["name"] for shape in shapes}


def are_county_codes(ids: pd.Series, names: pd.Series | None, heading: str) -> bool:
    """Whether these ids are FIPS codes. Other countries' codes look alike, so names must agree."""
    if not ids.str.fullmatch(r"\d{4,5}").all():
        return False
    if re.search(r"fips", heading, re.IGNORECASE):
        return bool(state_of(ids.str.zfill(5)).notna().all())
    known = ids.str.zfill(5).map(names_by_code("counties"))
    if names is None:
        agrees = known.notna() & bool(re.search(r"geoid|county", heading, re.IGNORECASE))
        return bool(agrees.mean() >= SHARE_RECOGNISED)
    pairs = zip(known.fillna("\0").str.casefold(), names.str.casefold(), strict=True)
    return bool(np.mean([ours in theirs for ours, theirs in pairs]) >= SHARE_RECOGNISED)


def state_of(codes: pd.Series) -> pd.Series:
    return codes.str[:2].map(names_by_code("states"))


def division_of(codes: pd.Series) -> pd.Series:
    by_state = {state: name for name, states in DIVISIONS.items() for state in states.split()}
    return codes.str[:2].map(by_state).fillna("Territories")


@cache  # each state's sheet asks for them
def county_polygons() -> dict[str, list[list[np.ndarray]]]:
    """By code, each county's polygons, each a list of rings of longitude and latitude."""
    topology = _topology()
    scale, shift = (topology["transform"][key] for key in ("scale", "translate"))
    arcs = [np.cumsum(arc, axis=0) * scale + shift for arc in topology["arcs"]]

    def ring(numbers: list[int]) -> np.ndarray:
        # TopoJSON writes an arc that runs backwards as its number's complement.
        parts = [arcs[number] if number >= 0 else arcs[~number][::-1] for number in numbers]
        return np.concatenate([parts[0][:1], *(part[1:] for part in parts)])

    polygons = {}
    for shape in topology["objects"]["counties"]["geometries"]:
        several = shape["arcs"] if shape["type"] == "MultiPolygon" else [shape["arcs"]]
        polygons[shape["id"]] = [[ring(numbers) for numbers in rings] for rings in several]
    return polygons
