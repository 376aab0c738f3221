"""Boundary files of each format, and what they may not make GDAL open."""

import json
import os
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely
from pyogrio import raw

from reportkit.commands.inputs import Inputs
from reportkit.commands.notebooks import find_template
from reportkit.data.adjacency import adjacency
from reportkit.data.shapes import are_degrees, read_outlines
from reportkit.errors import InputError
from reportkit.publish.output.manifest import Manifest, Recipe
from reportkit.publish.run.plan import make_job

CODES = ["Z0", "Z1", "Z2", "Z3"]
UNITS = pd.DataFrame({"unit": CODES, "name": ["Ash", "Łódź", "Elm", "Oak"]})
BOXES = [shapely.box(x, 50, x + 1, 51) for x in range(4)]
TOPOLOGY = Path(__file__).parents[1] / "cases/zones.topojson"


def write(path, shapes=BOXES, labels=CODES, crs="EPSG:4326", **options):
    fields = [np.array(labels, object)], ["code"]
    raw.write(path, shapely.to_wkb(shapes), *fields, geometry_type="Unknown", crs=crs, **options)
    return path


def read(path):
    return read_outlines(str(path), UNITS)


def borders(path):
    return [(i, j) for i, j in np.argwhere(adjacency(read(path), CODES).toarray()) if i < j]


def zipped(folder):
    write(folder / "Zones.shp")
    write(folder / "country.shp", [shapely.box(0, 50, 4, 51)], ["Z"])
    with zipfile.ZipFile(folder / "all.zip", "w") as archive:
        archive.writestr("__MACOSX/._Zones.shp", "")
        for part in sorted(folder.glob("*.[sdpc]*"), reverse=True):
            archive.write(part, f"maps/{part.name}")
    return folder / "all.zip"


def layered(folder):
    write(folder / "a.gpkg", [shapely.Point(0, 50)] * 4, layer="seats")
    write(folder / "a.gpkg", [shapely.box(0, 50, 4, 51)], ["Z0"], layer="country")
    return write(folder / "a.gpkg", layer="zones")


def in_capitals(folder):
    write(folder / "a.shp", labels=UNITS["name"])
    for part in list(folder.iterdir()):
        part.rename(folder / part.name.upper())
    return folder / "A.SHP"


def bare(folder):
    features = [
        {"id": c, "geometry": b.__geo_interface__} for c, b in zip(CODES, BOXES, strict=True)
    ]
    (folder / "a.txt").write_text(json.dumps({"features": features}), "utf-16")
    return folder / "a.txt"


def with_no_stated_encoding(folder):
    write(folder / "a.shp", labels=UNITS["name"]).with_suffix(".cpg").unlink()
    return folder / "a.shp"


def zipped_geopackage(folder):
    with zipfile.ZipFile(folder / "a.zip", "w") as archive:
        archive.write(layered(folder), "data/a.gpkg")
        archive.writestr("licence.json", '{"name": "Open"}')
    return folder / "a.zip"


MAKERS = [zipped, layered, in_capitals, bare, with_no_stated_encoding, zipped_geopackage]


@pytest.mark.parametrize("make", [*MAKERS, lambda _: TOPOLOGY])
def test_each_format_gives_the_same_outlines(tmp_path, make):
    path = make(tmp_path)
    units = read(path).units
    assert [shapely.Polygon(units[code][0]).bounds for code in CODES] == [b.bounds for b in BOXES]
    assert borders(path) == [(0, 1), (1, 2), (2, 3)]


@pytest.mark.parametrize("suffix", ["shp", "gpkg", "geojson"])
@pytest.mark.parametrize(("code", "is_angular"), [(27700, False), (7844, True)])
def test_a_declared_projection_is_not_taken_for_degrees(tmp_path, suffix, code, is_angular):
    units = read(write(tmp_path / f"a.{suffix}", crs=f"EPSG:{code}")).units
    assert are_degrees(units["Z0"][0]) == is_angular
    assert np.ptp(units["Z0"][0], axis=0).tolist() == [1, 1]


@pytest.mark.parametrize("others", [(170, 171, 172), (-170, 0, 170)], ids=["Pacific", "world"])
@pytest.mark.parametrize("shift", [0, 0.3])
def test_areas_that_meet_at_180_degrees_are_neighbours(tmp_path, others, shift):
    shapes = [shapely.box(179, 0, 180, 1), shapely.box(-180, shift, -179, 1 + shift)]
    shapes += [shapely.box(west, 5, east, 6) for west, east in (others[:2], others[1:])]
    shapes[2] = shapely.segmentize(shapes[2], 10)
    assert borders(write(tmp_path / "a.geojson", shapes)) == [(0, 1), (2, 3)]


def test_a_lost_part_or_a_damaged_file_is_named(tmp_path):
    write(tmp_path / "a.shp").with_suffix(".dbf").unlink()
    with pytest.raises(InputError, match=r"a\.shp lacks its \.dbf file"):
        read(tmp_path / "a.shp")
    for name, start in [("b.gpkg", b"SQLite format 3\0"), ("b.zip", b"PK")]:
        (tmp_path / name).write_bytes(start + b"x" * 200)
        with pytest.raises(InputError, match=name):
            read(tmp_path / name)


def test_only_the_named_formats_are_opened(tmp_path):
    layer = f"<SrcDataSource>{write(tmp_path / 'other.shp')}</SrcDataSource>"
    virtual = (
        f'<OGRVRTDataSource><OGRVRTLayer name="other">{layer}</OGRVRTLayer></OGRVRTDataSource>'
    )
    write(tmp_path / "a.shp")
    for name in ("a.vrt", "a.geojson", "a.gpkg", "a.shp"):
        (tmp_path / name).write_text(virtual)
        assert len(raw.read(tmp_path / "a.vrt")[2]) == 4  # which is what GDAL would do
        with pytest.raises(InputError, match="is not a GeoJSON"):
            read(tmp_path / name)
    with pytest.raises(InputError, match="Cannot read"):
        read(f"/vsizip/{zipped(tmp_path)}/maps/Zones.shp")


def test_a_geopackage_may_hold_a_view_but_no_virtual_table(tmp_path):
    with closing(sqlite3.connect(write(tmp_path / "a.gpkg"))) as database:
        database.execute("CREATE VIEW recent AS SELECT * FROM a")
        assert len(read(tmp_path / "a.gpkg").units) == 4
        database.execute("CREATE VIRTUAL TABLE words USING fts5(text)")
    with pytest.raises(InputError, match="a virtual table, 'words'"):
        read(tmp_path / "a.gpkg")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no named pipes among its files")
def test_no_crs_makes_another_file_be_opened(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")  # to open it is to wait for ever
    wkt = write(tmp_path / "a.shp", crs="EPSG:27700").with_suffix(".prj").read_text()
    wkt = f'{wkt[:-1]},EXTENSION["PROJ4","+init={pipe}:1 +nadgrids={pipe}"]]'
    (tmp_path / "a.prj").write_text(wkt)
    with closing(sqlite3.connect(write(tmp_path / "a.gpkg"))) as database, database:
        database.execute(
            "UPDATE gpkg_spatial_ref_sys SET definition = ?, organization = 'x'", [wkt]
        )
    links = [{"href": pipe.as_uri(), "type": "proj4"}, {"name": f"+init={pipe}:1"}]
    for at, source in enumerate([TOPOLOGY, write(tmp_path / "plain.geojson")]):
        for kind, link in zip(("link", "name"), links, strict=True):
            content = json.loads(source.read_text()) | {"crs": {"type": kind, "properties": link}}
            (tmp_path / f"a.{at}{kind}").write_text(json.dumps(content))
    files = [path for path in tmp_path.glob("a.*") if path.suffix[1:] not in "shx dbf prj cpg"]
    script = "import sys, pathlib, reportkit.data.files.boundaries as b\n"
    script += "print(sum(len([*b.read_layers(pathlib.Path(p))]) for p in sys.argv[1:]))"
    done = subprocess.run([sys.executable, "-c", script, *files], capture_output=True, timeout=300)
    assert int(done.stdout) == len(files) == 6


def test_a_shapefiles_parts_are_inputs_that_verify_finds(tmp_path):
    (maps := tmp_path / "maps").mkdir()
    (data := tmp_path / "t.csv").write_text("code,deaths,cases\nZ0,20,500\n")
    given = {"data": data, "shapes": write(maps / "z.shp"), "better": "lower", "suppress_below": 6}
    template = find_template("expected-rank")
    manifest = Manifest(**Recipe.of(make_job(template, given)).model_dump())
    assert {name for name, sha in manifest.inputs.items() if sha} == {
        p.name for p in maps.iterdir()
    }
    (maps / "z.prj").write_text("")
    inputs = Inputs(manifest, [data, maps / "z.shp"], [])
    values, _ = inputs.placed_in(tmp_path / "copy", template)
    assert len(read(values["shapes"]).units) == 4 and list(inputs.altered()) == ["z.prj"]
