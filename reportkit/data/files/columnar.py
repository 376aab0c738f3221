"""Parquet, Stata, SPSS and SAS, which store typed columns."""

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

READSTAT = {".dta": "dta", ".sav": "sav", ".zsav": "sav", ".sas7bdat": "sas7bdat", ".xpt": "xport"}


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
        yield [with_labels(column, labels.get(column.name, {})) for column in columns]

    rows = about.number_rows or path.stat().st_size // (8 * len(names))  # xpt does not say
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
