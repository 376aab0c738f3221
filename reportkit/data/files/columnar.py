"""Parquet and Stata, which store typed columns and say how many rows they have."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from reportkit.data import limits
from reportkit.data.files.grid import (
    HEAD_ROWS,
    Grid,
    Needs,
    Sheets,
    cell_text,
    grid_of_columns,
    rows_in_a_batch,
)
from reportkit.data.limits import check_limit, check_size


def open_parquet(path: Path, needs: Needs) -> Sheets:
    from pyarrow import parquet

    file = parquet.ParquetFile(path)
    schema, about = file.schema_arrow, file.metadata
    check_size(path.name, about.num_rows, len(schema), 0)

    def load(positions: Sequence[int]) -> Iterator[list[pd.Series]]:
        names = [schema.names[position] for position in positions]
        wanted = set(names)
        groups = (about.row_group(i) for i in range(about.num_row_groups))
        parts = (group.column(i) for group in groups for i in range(group.num_columns))
        size = sum(part.total_uncompressed_size for part in parts if part.path_in_schema in wanted)
        check_limit(path.name, size, limits.MAX_FILE_BYTES, "bytes when uncompressed")
        for batch in file.iter_batches(rows_in_a_batch(len(names)), columns=names):
            yield [_series(batch.column(name)) for name in names]

    def read() -> Grid:
        batch = next(file.iter_batches(HEAD_ROWS), schema.empty_table())
        first = [_series(batch.column(i)).rename(name) for i, name in enumerate(schema.names)]
        return grid_of_columns(path.name, first, about.num_rows, load, needs)

    return {"": read}


def _series(column: pa.Array) -> pd.Series:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_integer(column.type):  # as floats, which gaps would make them, they lose digits
        column = column.cast(pa.large_string())
    elif pa.types.is_decimal(column.type):  # or 1.250 could pass for a thousand
        whole = column.type.scale == 0
        column = column.cast(pa.large_string() if whole else pa.float64())
    elif pa.types.is_binary(column.type):  # older writers do not mark their text
        column = column.view(pa.string())
    elif pa.types.is_timestamp(column.type):
        return column.to_pandas().dt.tz_localize(None)
    return column.to_pandas()


def open_stata(path: Path, needs: Needs) -> Sheets:
    def reader(**options: Any) -> Any:
        return pd.read_stata(path, convert_categoricals=False, **options)

    def read() -> Grid:
        with reader(iterator=True) as file:
            names = list(file.variable_labels())
            # pandas has no public name for the number of rows, or for each column's set of labels.
            rows, sets = file._nobs, dict(zip(names, file._lbllist, strict=True))
            check_size(path.name, rows, len(names), 0)
            first = file.read(HEAD_ROWS) if rows else pd.DataFrame(columns=names)
            labels = file.value_labels()

        def columns(frame: pd.DataFrame) -> list[pd.Series]:
            return [with_labels(frame[name], labels.get(sets[name], {})) for name in frame]

        def load(positions: Sequence[int]) -> Iterator[list[pd.Series]]:
            chosen = [names[position] for position in positions]
            with reader(columns=chosen, chunksize=rows_in_a_batch(len(names))) as file:
                yield from map(columns, file)

        return grid_of_columns(path.name, columns(first), rows, load, needs)

    return {"": read}


def with_labels(codes: pd.Series, labels: Mapping[Any, str]) -> pd.Series:
    """Codes as their labels. Two codes with one label stay apart: they may be two hospitals."""
    if not labels:
        return codes
    uses = Counter(labels.values())
    texts = {code: cell_text(code) for code in codes.dropna().unique()}
    for code in texts.keys() & labels.keys():
        label = labels[code]
        texts[code] = label if uses[label] == 1 else f"{label} (code {texts[code]})"
    return codes.map(texts).astype("str")
