"""Cells as text, before anything is known about the table among them."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, zip_longest

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from reportkit.data.cells import TWO_WAYS, tidy
from reportkit.data.limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS, check_limit

HEAD_ROWS = 300
_CHUNK_CELLS = 30_000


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
    """Gather rows of any lengths into columns, a chunk at a time."""
    rows = iter(rows)
    first = list(islice(rows, HEAD_ROWS))
    head, lengths = _columns(file_name, first, None)
    grid = Grid(file_name, head, head, lengths=lengths)
    cells, lengths = _columns(file_name, chain(first, rows), keep(grid) if keep else None)
    return replace(grid, cells=cells, lengths=lengths)


def _columns(
    file_name: str, rows: Iterable[Sequence[str]], kept: Collection[int] | None
) -> tuple[pd.DataFrame, NDArray[np.int32]]:
    columns: dict[int, list[pa.Array]] = {}
    lengths = [np.zeros(0, np.int32)]
    rows, count, width = iter(rows), 0, 1
    while chunk := list(islice(rows, max(1, _CHUNK_CELLS // width) if count else 1)):
        lengths.append(np.fromiter(map(len, chunk), np.int32, len(chunk)))
        width = max(width, int(lengths[-1].max()))
        check_size(file_name, count + len(chunk), width, width if kept is None else len(kept))
        transposed = list(zip_longest(*chunk, fillvalue=""))
        for position in range(width) if kept is None else kept:
            values = transposed[position] if position < len(transposed) else [""] * len(chunk)
            if position not in columns:
                columns[position] = [pa.repeat(pa.scalar("", pa.large_string()), count)]
            columns[position].append(pc.utf8_trim_whitespace(pa.array(values, pa.large_string())))
        count += len(chunk)
    text = {position: pa.chunked_array(columns[position]) for position in sorted(columns)}
    return _frame(text, count), np.concatenate(lengths)


def check_size(file_name: str, rows: int, width: int, kept: int) -> None:
    check_limit(file_name, rows, MAX_ROWS, "rows")
    check_limit(file_name, width, MAX_COLUMNS, "columns")
    check_limit(file_name, rows * kept, MAX_CELLS, "cells")


def grid_of_frame(file_name: str, frame: pd.DataFrame, keep: Keep | None = None) -> Grid:
    """A DataFrame as text. An index that is named or holds labels becomes a last column."""
    columns = [(name, frame.iloc[:, i]) for i, name in enumerate(frame.columns)]
    for level, name in enumerate(frame.index.names):
        labels = frame.index.get_level_values(level)
        if (name is not None or labels.dtype.kind not in "iu") and name not in frame.columns:
            columns.append((name or "row name", labels.to_series()))
    check_size(file_name, len(frame), len(columns), 0)
    headings = tuple(
        tuple(filter(None, map(tidy, map(str, name if isinstance(name, tuple) else (name,)))))
        for name, _ in columns
    )
    first = {i: _as_text(column.iloc[:HEAD_ROWS]) for i, (_, column) in enumerate(columns)}
    head = _frame(first, min(len(frame), HEAD_ROWS))
    grid = Grid(file_name, head, head, headings=headings)
    kept = sorted(keep(grid)) if keep else range(len(columns))
    check_size(file_name, len(frame), len(columns), len(kept))
    return replace(grid, cells=_frame({i: _as_text(columns[i][1]) for i in kept}, len(frame)))


def _frame(columns: dict[int, pa.Array], rows: int) -> pd.DataFrame:
    arrays = {position: pd.array(column, dtype="str") for position, column in columns.items()}
    return pd.DataFrame(arrays, index=pd.RangeIndex(1, rows + 1), copy=False)


def _as_text(column: pd.Series) -> pa.Array:
    if column.dtype.kind in "iu":
        return pa.array(column).cast(pa.large_string()).fill_null("")
    if isinstance(column.dtype, pd.StringDtype):
        return pc.utf8_trim_whitespace(pa.array(column, pa.large_string()).fill_null(""))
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
