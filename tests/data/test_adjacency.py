import json
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from scipy.sparse.csgraph import connected_components

from reportkit.data.adjacency import adjacency
from reportkit.data.publishers.us_census import _topology
from reportkit.data.read import read_units
from reportkit.data.shapes import Outlines, read_outlines, us_county_outlines
from reportkit.parameters import Parameters


def box(x, y, wide=1.0, high=1.0):
    return np.array([[0, 0], [wide, 0], [wide, high], [0, high], [0, 0]]) + np.array([x, y])


def pairs(shapes, ids=None, unranked=None):
    ids = ids or list(shapes)
    matrix = adjacency(Outlines(shapes, unranked or {}), ids)
    assert (matrix != matrix.T).nnz == 0 and set(matrix.data) <= {1}
    return {ids[i] + ids[j] for i, j in zip(*matrix.nonzero(), strict=True) if i <= j}


@pytest.mark.parametrize("scale, shift", [(1, 0), (0.01, 52), (5000, 400_000)])
@pytest.mark.parametrize("sliver", [0, 1e-9, 0.001, 0.004])
def test_a_grid_with_slivers_has_borders_but_no_corners(scale, shift, sliver):
    rng = np.random.default_rng(1)
    shapes = {}
    for x, y in np.ndindex(6, 6):
        ring = box(x, y)[:4] + rng.uniform(-sliver, sliver, (4, 2))
        shapes[f"{x}{y}"] = [ring[[0, 1, 2, 3, 0]] * scale + shift]
    across = {f"{x}{y}{x + 1}{y}" for x, y in np.ndindex(5, 6)}
    assert pairs(shapes) == across | {f"{x}{y}{x}{y + 1}" for x, y in np.ndindex(6, 5)}


def test_islands_corners_and_units_without_a_shape_have_no_neighbour():
    shapes = {"a": [box(0, 0)], "b": [box(1, 0)], "c": [box(2, 1)], "d": [box(0, 1.1)]}
    assert pairs(shapes, ["x", "b", "d", "c", "a"]) == {"ba"}
    assert adjacency(Outlines(shapes, {}), ["x", "y"]).shape == (2, 2)


def test_a_shape_with_no_data_keeps_its_neighbours_apart():
    shapes = {"a": [box(0, 0)], "b": [box(1.01, 0)]}
    assert pairs(shapes) == {"ab"}
    assert pairs(shapes, unranked={"#0": [box(1.001, 0, wide=0.008)]}) == set()


def test_borders_need_not_share_their_points():
    assert pairs({"a": [box(0, 0, 1, 20)], "b": [box(1, 3)], "c": [box(0.9, 8)]}) == {"ab", "ac"}


def test_an_enclave_touches_what_surrounds_it_but_an_island_in_a_lake_does_not():
    shapes = {"a": [box(0, 0, 9, 9), box(1, 1, 3, 3)[::-1]], "b": [box(6, 6)], "c": [box(2, 2)]}
    assert pairs(shapes) == {"ab"}


def test_a_ring_that_crosses_itself():
    bow = np.array([[0, 0], [1, 1], [1, 0], [0, 1], [0, 0]], float)
    shapes = {"a": [bow], "b": [box(1.002, 0)], "c": [box(0, 1, 0.9)], "d": [np.zeros((4, 2))]}
    assert pairs(shapes) == {"ab"}


def test_us_counties_are_neighbours_where_the_census_gives_them_one_line():
    users = defaultdict(set)
    for county in _topology()["objects"]["counties"]["geometries"]:
        for arc in map(int, json.dumps(county["arcs"]).translate({91: "", 93: ""}).split(",")):
            users[max(arc, ~arc)].add(county["id"])
    ids = sorted(
        {code for codes in users.values() for code in codes if code[:2] in "02 04 08 15 35 49"}
    )
    real = [codes for arc, codes in users.items() if np.any(_topology()["arcs"][arc][1:])]
    lines = {"".join(sorted(codes)) for codes in real if len(codes) == 2 and codes <= set(ids)}
    found = pairs(us_county_outlines(pd.Series(ids)).units, ids)
    assert found == lines
    assert "0400108083" not in found  # they meet at the Four Corners
    assert all(p[:2] == p[5:7] for p in found if {p[:2], p[5:7]} & {"02", "15"})


def test_the_clyde_parts_glasgow(shared):
    path = shared / "data/providers/glasgow_zones.geojson"
    ids = [feature["properties"]["zone"] for feature in json.loads(path.read_text())["features"]]
    outlines = read_outlines(str(path), pd.DataFrame({"unit": ids, "name": ids}))
    assert sorted(np.bincount(connected_components(adjacency(outlines, ids))[1])) == [134, 137]


def test_one_measure_knows_us_counties_without_their_leading_zeros():
    frame = pd.DataFrame({"FIPS": [1001, 1021, 1003] * 2, "year": [2020] * 3 + [2021] * 3})
    frame = frame.assign(d=[11, 25, 37, 12, 28, 31], n=[200, 310, 450, 210, 300, 470])
    roles = {"events": "d", "trials": "n", "period": "year", "better": "lower"}
    outlines = read_units(Parameters(unit="FIPS", **roles), frame).outlines
    assert pairs(outlines.units, sorted(outlines.units)) in ({"10011021"}, {"0100101021"})
    other = frame.rename(columns={"FIPS": "hospital"})
    assert read_units(Parameters(unit="hospital", **roles), other).outlines is None
