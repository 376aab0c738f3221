import json
from pathlib import Path

import pandas as pd
import pytest

from reportkit.data.publishers.us_census import are_county_codes
from reportkit.data.shapes import read_outlines, signed_area, us_county_outlines
from reportkit.errors import InputError

UNITS = pd.DataFrame({"unit": ["001", "002", "003"], "name": ["Ash", "Beech", "Cherry"]})


def square(left, size=1):
    return [[left, 0], [left, size], [left + size, size], [left + size, 0], [left, 0]]


def write(folder, properties):
    features = [
        {"id": n + 1, "properties": p, "geometry": {"type": "Polygon", "coordinates": [square(n)]}}
        for n, p in enumerate(properties)
    ]
    features[0]["geometry"]["coordinates"].append(square(0.2, 0.5))
    path = folder / "areas.geojson"
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return str(path)


def test_a_property_beats_the_features_place_in_the_file(tmp_path):
    outlines = read_outlines(write(tmp_path, [{"c": 3}, {"c": 1}, {"c": 2}, {"c": 8}]), UNITS)
    assert {unit: rings[0][:, 0].min() for unit, rings in outlines.units.items()} == {
        "003": 0,
        "001": 1,
        "002": 2,
    }
    assert len(outlines.unranked) == 1
    assert [signed_area(ring) for ring in outlines.units["003"]] == pytest.approx([1, -0.25])


def test_names_beat_the_features_place_in_the_file(tmp_path):
    outlines = read_outlines(
        write(tmp_path, [{"n": "CHERRY"}, {"n": "ash"}, {"n": "Beech"}]), UNITS
    )
    assert outlines.units["003"][0][:, 0].min() == 0


def test_two_properties_that_disagree_are_refused(tmp_path):
    properties = [{"a": 3, "b": 2}, {"a": 2, "b": 3}, {"a": 1, "b": 1}]
    with pytest.raises(InputError, match="'a' and 'b'"):
        read_outlines(write(tmp_path, properties), UNITS)


@pytest.mark.parametrize("text", ["", "[1]", '{"features": [{"geometry": null}]}', "[" * 9999])
def test_what_is_not_geojson_is_refused(tmp_path, text):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(InputError, match="not a GeoJSON"):
        read_outlines(str(tmp_path / "bad.json"), UNITS)


def test_shapes_that_match_no_unit_are_refused(tmp_path):
    with pytest.raises(InputError, match="Its properties are 'code'"):
        read_outlines(write(tmp_path, [{"code": "x"}]), UNITS[1:])


def test_a_renamed_county_keeps_its_shape_and_a_merged_one_has_none():
    outlines = us_county_outlines(pd.Series(["46113", "51515", "51001"]))
    assert set(outlines.units) == {"46113", "51001"}
    assert "46102" not in outlines.unranked
    assert {code[:2] for code in outlines.unranked} == {"46", "51"}


def test_german_district_codes_are_not_taken_for_us_counties():
    codes = pd.Series(["01001", "01003", "01051"])
    assert not are_county_codes(codes, pd.Series(["Flensburg", "Lübeck", "Dithmarschen"]), "code")
    assert not are_county_codes(codes, None, "code")
    assert are_county_codes(codes, pd.Series(["Autauga County", "Baldwin", "Elmore"]), "code")


def test_empty_rings_and_heights_do_not_spoil_a_file(tmp_path):
    path = Path(write(tmp_path, [{"c": 1}, {"c": 2}, {"c": 3}]))
    content = json.loads(path.read_text())
    first, second, third = (feature["geometry"] for feature in content["features"])
    first["coordinates"].append([])
    second |= {"type": "MultiPolygon", "coordinates": [[[]], [], second["coordinates"]]}
    third["coordinates"][0][1].append(30)
    path.write_text(json.dumps(content))
    assert [len(rings) for rings in read_outlines(str(path), UNITS).units.values()] == [2, 1, 1]
