"""Boundary files, read by GDAL.

GDAL follows links to other files and addresses. So it is given only a copy, under a name of ours
that admits one driver, with no CRS and no view or virtual table in it.
"""

import json
import re
import sqlite3
import zipfile
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reportkit.data.files.formats import readable
from reportkit.data.limits import check_limit
from reportkit.errors import InputError
from reportkit.parameters.fields import SHAPEFILE, parts_of

MAX_BYTES = 100_000_000
FEATURE_ID = "the feature's id"
_WHOLE_FILES = (".gpkg", ".geojson", ".topojson", ".json")
_PLAIN_TABLE = re.compile(r'(?i)CREATE (TABLE |VIRTUAL TABLE ("[^"]+"|\w+) USING rtree\()')
# For GDAL, each layer's source and name; and its CRS as WKT, or "".
Sources = list[tuple[str, str, str]]


class Layer(NamedTuple):
    properties: pd.DataFrame
    geometry: np.ndarray  # WKB, or None
    is_projected: bool  # by its own declaration


def read_layers(path: Path) -> Iterator[Layer]:
    from pyogrio import errors, raw

    with readable(path), TemporaryDirectory() as scratch, suppress(errors.DataSourceError):
        files, sources = _files(path), []
        for at, (name, content) in enumerate(files.items()):
            copy = Path(scratch, str(at))
            if name.endswith(".shp"):
                sources += _shapefile(path, name[:-4], files, copy)
            elif content.startswith(b"SQLite format 3\0"):
                sources += _geopackage(path, content, copy.with_suffix(".gpkg"))
            elif not name.endswith(SHAPEFILE):
                with suppress(errors.DataSourceError):  # a zip may hold other JSON too
                    sources += _json(content, copy.with_suffix(".json"))
        for source, name, crs in sources:
            about, _, geometry, fields = raw.read(
                source, name, force_2d=True, datetime_as_string=True
            )
            properties = pd.DataFrame(dict(zip(about["fields"], fields, strict=True)))
            is_projected = re.search(r"\b(PROJCS|PROJCRS)\b", crs.upper())
            yield Layer(properties.reindex(range(len(geometry))), geometry, bool(is_projected))


def _files(path: Path) -> dict[str, bytes]:
    """Return the file and its parts, or the outlines in a zip, by their names in lower case."""
    parts = [Path(part) for part in parts_of(str(path))]
    check_limit(path.name, sum(part.stat().st_size for part in parts), MAX_BYTES, "bytes")
    files = {part.name.lower(): part.read_bytes() for part in parts}
    if not files[path.name.lower()].startswith(b"PK"):
        return files
    with zipfile.ZipFile(path) as archive:
        members = {m.filename.lower(): m for m in archive.infolist() if "/._" not in m.filename}
        ends = SHAPEFILE if any(name.endswith(".shp") for name in members) else _WHOLE_FILES
        wanted = {name: member for name, member in members.items() if name.endswith(ends)}
        size = sum(member.file_size for member in wanted.values())
        check_limit(path.name, size, MAX_BYTES, "bytes unzipped")
        return {name: archive.read(member) for name, member in wanted.items()}


def _geopackage(path: Path, content: bytes, copy: Path) -> Sources:
    copy.write_bytes(content)
    with closing(sqlite3.connect(copy)) as database, database:
        schema = database.execute("SELECT type, name, sql FROM sqlite_master").fetchall()
        for kind, name, sql in schema:
            if kind == "view":
                database.execute('DROP VIEW "{}"'.format(name.replace('"', '""')))
            elif kind == "table" and not _PLAIN_TABLE.match(sql):
                raise InputError(
                    f"{path.name} holds a virtual table, {name!r}, which could read other files. "
                    "Export the outlines to a GeoPackage of their own."
                )
        layers = database.execute(
            "SELECT table_name, definition FROM gpkg_geometry_columns "
            "JOIN sqlite_master ON name = table_name LEFT JOIN gpkg_spatial_ref_sys USING (srs_id)"
        ).fetchall()
        database.execute("DROP TABLE gpkg_spatial_ref_sys")
        database.execute("CREATE TABLE gpkg_spatial_ref_sys (srs_id INTEGER)")
    return [(f"GPKG:{copy}", name, crs or "") for name, crs in layers]


def _shapefile(path: Path, stem: str, files: dict[str, bytes], copy: Path) -> Sources:
    parts = {end: files[stem + end] for end in SHAPEFILE if stem + end in files}
    if lacking := [end for end in SHAPEFILE[:3] if end not in parts]:
        raise InputError(f"{path.name} lacks its {lacking[0]} file. Keep its parts together.")
    crs = parts.pop(".prj", b"").decode("latin-1")
    with suppress(UnicodeError):  # where no .cpg says so, GDAL would take UTF-8 for Latin-1
        parts[".dbf"][int.from_bytes(parts[".dbf"][8:10], "little") :].decode()
        parts.setdefault(".cpg", b"UTF-8")
    for end, content in parts.items():
        copy.with_suffix(end).write_bytes(content)
    return [(str(copy.parent), copy.name, crs)]  # of a folder, no driver sniffs the content


def _json(content: bytes, copy: Path) -> Sources:
    from pyogrio import list_layers, raw

    declared = []

    def mended(item: dict[str, Any]) -> dict[str, Any]:
        if isinstance(item.get("crs"), dict):
            declared.append(str(item.pop("crs")))
        if isinstance(item.get("geometry"), dict) or {"type", "arcs"} <= item.keys():
            properties = {**(item.get("properties") or {}), FEATURE_ID: item.pop("id", None)}
            return {"type": "Feature"} | item | {"properties": properties}
        if item.get("type") == "MultiPolygon":  # simplifying leaves islets that GEOS refuses
            polygons = (rings for rings in item["coordinates"] if rings and len(rings[0]) > 2)
            item["coordinates"] = [[r for r in rings if len(r) > 2] for rings in polygons]
        return item

    try:
        found = json.loads(content, object_hook=mended)
        kind = "TopoJSON" if found.get("type") == "Topology" else "GeoJSON"
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return []
    copy.write_text(json.dumps({"type": "FeatureCollection"} | found))
    crs, source = "", f"{kind}:{copy}"
    if code := re.search(r"EPSG:(?:[\d.]*:)?(\d{4,6})\b", "".join(declared[-1:]), re.IGNORECASE):
        # pyogrio spells out a code only in the files that it writes.
        empty, nothing = copy.with_suffix(".shp"), np.array([], object)
        raw.write(empty, nothing, [], [], geometry_type="Polygon", crs=f"EPSG:{code[1]}")
        crs = copy.with_suffix(".prj").read_text("latin-1")
    return [(source, name, crs) for name, _ in list_layers(source)]
