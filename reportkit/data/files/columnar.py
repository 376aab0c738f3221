"""Parquet, Stata, SPSS, SAS and R data, which store typed columns."""

import bz2
import gzip
import lzma
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportkit.data import limits
from reportkit.data.files.grid import (
    Grid,
    Needs,
    Sheets,
    cell_text,
    from_arrow,
    grid_of_columns,
    grid_of_frame,
    rows_in_a_batch,
)
from reportkit.data.limits import check_limit
from reportkit.text.encoding import encoding_of, unless_unicode

READSTAT = {".dta": "dta", ".sav": "sav", ".zsav": "sav", ".sas7bdat": "sas7bdat", ".xpt": "xport"}
_DECOMPRESSORS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open, b"\xfd7": lzma.open}
_BLOCK = 1 << 22
# R stores a data frame's plain row names as two integers: NA, and minus the number of rows.
_ROW_COUNT = re.compile(rb"\0\0\0\x0d\0\0\0\x02\x80\0\0\0([\x81-\xff]...)", re.DOTALL)
# A list with a class, and its length.
_COLUMN_COUNT = re.compile(rb".{0,100}?\0\0\x03\x13(....)", re.DOTALL)


def open_parquet(path: Path, needs: Needs) -> Sheets:
    from pyarrow import parquet

    file = parquet.ParquetFile(path)
    schema, about = file.schema_arrow, file.metadata

    def load(positions: Sequence[int]) -> Iterator[list[pd.Series]]:
        names = [schema.names[position] for position in positions]
        wanted = set(names)
        groups = (about.row_group(i) for i in range(about.num_row_groups))
        parts = (group.column(i) for group in groups for i in range(group.num_columns))
        size = sum(part.total_uncompressed_size for part in parts if part.path_in_schema in wanted)
        check_limit(path.name, size, limits.MAX_FILE_BYTES, "bytes when uncompressed")
        for batch in file.iter_batches(rows_in_a_batch(len(names)), columns=names):
            yield [from_arrow(batch.column(name)) for name in names]

    return {"": partial(grid_of_columns, path.name, schema.names, about.num_rows, load, needs)}


def open_readstat(path: Path, needs: Needs, encoding: str | None) -> Sheets:
    import pyreadstat

    reader = getattr(pyreadstat, f"read_{READSTAT[path.suffix.lower()]}")
    read = partial(reader, str(path), encoding=encoding)
    about = read(metadataonly=True)[1]
    names, labels = about.column_names, about.variable_value_labels
    singles = {n: "float32" for n, kind in about.readstat_variable_types.items() if kind == "float"}

    def load(positions: Sequence[int]) -> Iterator[list[pd.Series]]:
        chosen = [names[position] for position in positions]
        frame = read(usecols=chosen)[0]
        # Widened, a single-precision 0.1 would gain digits.
        columns = (frame[n].astype(singles.get(n, frame[n].dtype)) for n in chosen)
        yield [_with_labels(column, labels.get(column.name, {})) for column in columns]

    rows = about.number_rows or path.stat().st_size // (8 * len(names))  # xpt does not say
    return {"": partial(grid_of_columns, path.name, names, rows, load, needs)}


def _with_labels(codes: pd.Series, labels: Mapping[Any, str]) -> pd.Series:
    """Codes as their labels. Two codes with one label stay apart: they may be two hospitals."""
    if not labels:
        return codes
    uses = Counter(labels.values())
    texts = {code: cell_text(code) for code in codes.dropna().unique()}
    for code in texts.keys() & labels.keys():
        label = labels[code]
        texts[code] = label if uses[label] == 1 else f"{label} (code {texts[code]})"
    return codes.map(texts).astype("str")


def open_r_data(path: Path, needs: Needs) -> Sheets:
    import rdata

    _check_r_size(path)
    parsed = rdata.parser.parse_file(path)
    # Older R files do not say how their text is encoded.
    encoding = encoding_of(
        b"\n".join(text for text in _strings(parsed.object) if not text.isascii())
    )
    classes: Any = {**rdata.conversion.DEFAULT_CLASS_MAP, **_CLASSES}
    content = rdata.conversion.convert(parsed, classes, default_encoding=encoding)

    def read(frame: pd.DataFrame) -> Grid:
        return replace(grid_of_frame(path.name, frame, needs), encoding=unless_unicode(encoding))

    return {name: partial(read, frame) for name, frame in _tables(content)}


def _tables(content: Any, name: str = "") -> Iterator[tuple[str, pd.DataFrame]]:
    """Each data frame, however deep in lists, under a name such as `results$2023`."""
    if isinstance(content, pd.DataFrame):
        yield name, content
    elif isinstance(content, dict | list):
        parts = content.items() if isinstance(content, dict) else enumerate(content, 1)
        for key, part in parts:
            yield from _tables(part, f"{name}${key}" if name else str(key) or "unnamed")


def _check_r_size(path: Path) -> None:
    """Parsing takes many times the memory and time of this one pass."""
    with path.open("rb") as file:
        opener = _DECOMPRESSORS.get(file.read(2), open)
    size, overlap = 0, b""
    with opener(path, "rb") as file:
        for block in iter(partial(file.read, _BLOCK), b""):
            if not size and (columns := _COLUMN_COUNT.match(block)):
                check_limit(path.name, int.from_bytes(columns[1]), limits.MAX_COLUMNS, "columns")
            size += len(block)
            check_limit(path.name, size, limits.MAX_UNPACKED_BYTES, "bytes when uncompressed")
            for count in _ROW_COUNT.findall(overlap + block):
                check_limit(path.name, -int.from_bytes(count, signed=True), limits.MAX_ROWS, "rows")
            overlap = block[-16:]


def _strings(root: Any) -> Iterator[bytes]:
    waiting = [root]
    while waiting:
        item = waiting.pop()
        if isinstance(item, bytes):
            yield item
        elif isinstance(item, list | tuple):
            waiting.extend(item)
        elif hasattr(item, "attributes"):
            waiting += [item.value, item.attributes]


def _floats(values: Any) -> np.ndarray:
    return np.ma.filled(np.ma.asarray(values).astype(float), np.nan)


def _dates(days: Any, _: Mapping[str, Any]) -> Any:
    return pd.to_datetime(np.floor(_floats(days)), unit="D", errors="coerce").array


def _times(seconds: Any, attributes: Mapping[str, Any]) -> Any:
    """As a clock showed them in the column's own time zone."""
    zone = str(attributes.get("tzone", [""])[0]) or "UTC"
    times = pd.to_datetime(_floats(seconds), unit="s", utc=True, errors="coerce")
    return times.tz_convert(zone).tz_localize(None).array


def _long_integers(bits: Any, _: Mapping[str, Any]) -> Any:
    """bit64 keeps each integer in the bytes of a double, with the lowest standing for NA."""
    values = np.asarray(bits, np.float64).view(np.int64)
    return pd.arrays.IntegerArray(values, values == np.iinfo(np.int64).min)


def _factor(codes: Any, attributes: Mapping[str, Any]) -> Any:
    levels = pd.array(list(attributes["levels"]), dtype="str")
    return levels.take(np.nan_to_num(_floats(codes)).astype(int) - 1, allow_fill=True)


def _data_frame(columns: Mapping[str, Any], attributes: Mapping[str, Any]) -> pd.DataFrame:
    """A column with several values to a row, such as the geometry of `sf`, is left empty."""
    from rdata.conversion import dataframe_constructor

    def flat(column: Any) -> Any:
        if isinstance(column, list | dict | pd.DataFrame) or column.size > len(column):
            return ""
        return (column.values if hasattr(column, "coords") else column).ravel()

    return dataframe_constructor({name: flat(c) for name, c in columns.items()}, attributes)


def _labelled(codes: Any, attributes: Mapping[str, Any]) -> Any:
    """What haven makes of a Stata or SPSS column."""
    named: Any = attributes.get("labels")
    if not hasattr(named, "coords"):
        return codes
    labels = dict(zip(named.values.tolist(), map(str, named[named.dims[0]].values), strict=True))
    return _with_labels(pd.Series(codes), labels).array


_CLASSES = {
    "data.frame": _data_frame,
    "Date": _dates,
    "POSIXct": _times,
    "integer64": _long_integers,
    "factor": _factor,
    "ordered": _factor,
    "haven_labelled": _labelled,
}
