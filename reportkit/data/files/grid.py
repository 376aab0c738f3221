"""Cells as text, before anything is known about the table among them."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from reportkit.data.limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS, check_limit
from reportkit.data.values.cells import TWO_WAYS, tidy

HEAD_ROWS = 300
_CHUNK_ROWS = 100  # so few that they are gone before the garbage collector looks at them
_BATCH_CELLS = 1_000_000
_ROWS = pa.list_(pa.large_string())


@dataclass(frozen=True, repr=False)
class Grid:
    """`cells` is indexed by row number, from 1, and its columns by position, from 0."""

    file_name: str
    cells: pd.DataFrame
    head: pd.DataFrame  # the first rows, with every column even where `cells` keeps only some
    sheet_name: str | None = None
    delimiter: str | None = None
    lengths: NDArray[np.int32] | None = None  # cells in each row of a text file
    headings: tuple[tuple[str, ...], ...] | None = None  # where the format stores them
    notes: tuple[str, ...] = ()


# Given the first rows, the positions of the columns worth holding in memory.
Keep = Callable[[Grid], Collection[int]]


def grid_of_rows(file_name: str, rows: Iterable[Sequence[str]], keep: Keep | None = None) -> Grid:
    """Gather rows of any lengths into columns."""
    rows = iter(rows)
    first = list(islice(rows, HEAD_ROWS))
    head, lengths = _columns(file_name, iter(first), None)
    grid = Grid(file_name, head, head, lengths=lengths)
    cells, lengths = _columns(file_name, chain(first, rows), keep(grid) if keep else None)
    return replace(grid, cells=cells, lengths=lengths)


def _batches(rows: Iterator[Sequence[str]]) -> Iterator[pa.ListArray]:
    chunks, size = [], 0
    while chunk := list(islice(rows, _CHUNK_ROWS)):
        chunks.append(pa.array(chunk, _ROWS))
        size += len(chunks[-1].values) + len(chunk)
        if size > _BATCH_CELLS:
            yield pa.concat_arrays(chunks)
            chunks, size = [], 0
    if chunks:
        yield pa.concat_arrays(chunks)


def _columns(
    file_name: str, rows: Iterator[Sequence[str]], kept: Collection[int] | None
) -> tuple[pd.DataFrame, NDArray[np.int32]]:
    columns: dict[int, list[pa.Array]] = {}
    lengths, count, width = [np.zeros(0, np.int32)], 0, 1
    for batch in _batches(rows):
        offsets = batch.offsets.to_numpy()
        lengths.append(np.diff(offsets))
        width = max(width, int(lengths[-1].max()))
        check_size(file_name, count + len(batch), width, width if kept is None else len(kept))
        for position in range(width) if kept is None else kept:
            if position not in columns:
                columns[position] = [pa.repeat(pa.scalar("", pa.large_string()), count)]
            places = pa.array(offsets[:-1] + position, mask=lengths[-1] <= position)
            columns[position].append(_trimmed(batch.values.take(places)))
        count += len(batch)
    text = {position: pa.chunked_array(columns[position]) for position in sorted(columns)}
    return _frame(text, count), np.concatenate(lengths)


def check_size(file_name: str, rows: int, width: int, kept: int) -> None:
    check_limit(file_name, rows, MAX_ROWS, "rows")
    check_limit(file_name, width, MAX_COLUMNS, "columns")
    check_limit(file_name, rows * kept, MAX_CELLS, "cells")


def grid_of_frame(file_name: str, frame: pd.DataFrame, keep: Keep | None = None) -> Grid:
    """A DataFrame as text. An index that is named or holds labels becomes a last column."""
    columns = [frame.iloc[:, position] for position in range(frame.shape[1])]
    for level, name in enumerate(frame.index.names):
        labels = frame.index.get_level_values(level)
        if (name is not None or labels.dtype.kind not in "iu") and name not in frame.columns:
            columns.append(labels.to_series(name=name or "row name"))
    first = [column.iloc[:HEAD_ROWS] for column in columns]
    return grid_of_columns(file_name, first, len(frame), columns.__getitem__, keep)


def grid_of_columns(
    file_name: str,
    first: list[pd.Series],
    rows: int,
    load: Callable[[int], pd.Series],
    keep: Keep | None,
) -> Grid:
    """Named, typed columns as text: the `first` rows of each, and a way to `load` all of one."""
    check_size(file_name, rows, len(first), 0)
    names = [c.name if isinstance(c.name, tuple) else (c.name,) for c in first]
    headings = tuple(tuple(filter(None, (tidy(cell_text(p)) for p in name))) for name in names)
    head = _frame(dict(enumerate(map(_as_text, first))), min(rows, HEAD_ROWS))
    grid = Grid(file_name, head, head, headings=headings)
    kept = sorted(keep(grid)) if keep else range(len(first))
    check_size(file_name, rows, len(first), len(kept))
    return replace(grid, cells=_frame({i: _as_text(load(i)) for i in kept}, rows))


def _trimmed(text: pa.Array) -> pa.Array:
    return pc.utf8_trim_whitespace(text.fill_null(""))


def _frame(columns: dict[int, pa.Array], rows: int) -> pd.DataFrame:
    arrays = {position: pd.array(column, dtype="str") for position, column in columns.items()}
    return pd.DataFrame(arrays, index=pd.RangeIndex(1, rows + 1), copy=False)


def _as_text(column: pd.Series) -> pa.Array:
    if column.dtype.kind in "iu":
        return pa.array(column).cast(pa.large_string()).fill_null("")
    if isinstance(column.dtype, pd.StringDtype):
        return _trimmed(pa.array(column, pa.large_string()))
    if column.dtype == object:  # may hold lists, and 1 must not merge with True
        column = column.map(cell_text, na_action="ignore")
    codes, values = pd.factorize(column)
    if column.dtype.kind == "f":
        text = _floats_as_text(pa.array(values))
    else:
        text = pa.array([cell_text(value) for value in values], pa.large_string())
    return text.take(pa.array(codes, mask=codes < 0)).fill_null("")


def _floats_as_text(values: pa.Array) -> pa.Array:
    """`cell_text` for millions of floats."""
    whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 1e15))
    integers = pc.if_else(whole, values, None).cast(pa.int64())
    text = pc.coalesce(integers.cast(pa.large_string()), values.cast(pa.large_string()))
    return pc.replace_substring_regex(text, f"^({TWO_WAYS})$", r"\10")  # group 1, then a zero


def cell_text(value: object) -> str:
    """A typed value as text that reads back in only one way."""
    if isinstance(value, float):
        if value.is_integer() and abs(value) < 1e15:
            return str(int(value))
        text = repr(float(value))
        return f"{text}0" if text[-4:-3] == "." else text  # 1.234 could pass for a thousand
    return str(value).strip().removesuffix(" 00:00:00")
