"""Parquet and Stata, which store typed columns and say how many rows they have."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from reportkit.data import limits
from reportkit.data.files.grid import (
    Needs,
    Sheets,
    cell_text,
    from_arrow,
    grid_of_columns,
    rows_in_a_batch,
)
from reportkit.data.limits import check_limit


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


def open_stata(path: Path, needs: Needs) -> Sheets:
    def reader(**options: Any) -> Any:
        return pd.read_stata(path, convert_categoricals=False, **options)

    with reader(iterator=True) as file:
        names = list(file.variable_labels())
        # pandas has no public name for the number of rows, or for each column's set of labels.
        rows, sets = file._nobs, dict(zip(names, file._lbllist, strict=True))
        labels = file.value_labels()

    def load(positions: Sequence[int]) -> Iterator[list[pd.Series]]:
        chosen = [names[position] for position in positions]
        with reader(columns=chosen, chunksize=rows_in_a_batch(len(names))) as file:
            for frame in file if rows else ():
                yield [with_labels(frame[name], labels.get(sets[name], {})) for name in chosen]

    return {"": partial(grid_of_columns, path.name, names, rows, load, needs)}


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
