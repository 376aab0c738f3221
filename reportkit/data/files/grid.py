"""Cells as text, before anything is known about the table among them."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from decimal import Decimal
from itertools import chain, islice
from typing import TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from reportkit.data import limits
from reportkit.data.limits import check_limit, check_size
from reportkit.data.values.cells import TWO_WAYS, tidy
from reportkit.errors import InputError
from reportkit.workers import workers

_HEAD_ROWS = 300
_CHUNK_ROWS = 100  # so few that they are gone before the garbage collector looks at them
_BATCH_CELLS = 1_000_000
_BATCHES_AHEAD = 2
_NOT_UNITS = 1_000  # titles, totals and notes that may stand among the ids
_STRING = pa.large_string()


class NoTable(InputError):
    """Among the faults of several sheets, any other says more."""


@dataclass(frozen=True, repr=False)
class Cells:
    """`cells` is indexed by row number, from 1, and its columns by position, from 0."""

    file_name: str
    cells: pd.DataFrame
    _: KW_ONLY
    sheet_name: str | None = None
    delimiter: str | None = None
    encoding: str | None = None  # of text that is not Unicode
    notes: tuple[str, ...] = ()  # how it was read
    is_hidden: bool = False  # the whole sheet, in its workbook
    hidden_columns: frozenset[int] = frozenset()
    merged: tuple[tuple[int, int, int], ...] = ()  # a cell's column, first row and last row


@dataclass(frozen=True, repr=False)
class Grid(Cells):
    """All the cells of a file or a worksheet, with any titles, headings and notes among them."""

    head: pd.DataFrame  # the first rows, with every column even where `cells` keeps only some
    headings: tuple[tuple[str, ...], ...] | None = None  # where the format stores them
    lengths: NDArray[np.int32] | None = None  # cells in each row of a text file
    hidden_rows: tuple[int, ...] = ()


# A file's sheets by name, each read when called. A format without sheets has one, named "".
Sheets = dict[str, Callable[[], Grid]]
# Given a grid of the first rows, the positions of some of its columns.
Keep = Callable[[Grid], Collection[int]]
Column = TypeVar("Column")
# The columns at some positions, a batch of rows at a time.
Load = Callable[[Sequence[int]], Iterable[list[Column]]]


@dataclass(frozen=True)
class Needs:
    """What is known about a table's use before it is read."""

    columns: Keep = lambda _: ()  # the only ones worth holding in memory; or none, for all
    ids: Keep = lambda _: ()  # those that identify a unit


EVERYTHING = Needs()


def rows_in_a_batch(width: int) -> int:
    return max(_CHUNK_ROWS, _BATCH_CELLS // max(width, 1))


def grid_of_rows(file_name: str, rows: Iterable[list[str]], count: int, needs: Needs) -> Grid:
    """Gather about `count` rows of any lengths into columns."""
    rows = iter(rows)
    first, width = [], 1
    for row in islice(rows, _HEAD_ROWS):
        first.append(row)
        width = max(width, len(row))
        if len(first) * width > _BATCH_CELLS:
            break
    check_size(file_name, count, width, 0)
    lengths = [np.zeros(0, np.int32)]

    def columns_of(chunks: list[pa.ListArray], kept: Sequence[int]) -> list[pa.Array]:
        batch = pa.concat_arrays(chunks)
        offsets = batch.offsets.to_numpy()
        lengths.append(np.diff(offsets))
        positions = np.array(kept, np.int32)[:, None]
        beyond = (lengths[-1] <= positions).ravel()
        places = pa.array((offsets[:-1] + positions).ravel(), mask=beyond)
        text = _trimmed(batch.values.take(places))
        return [text.slice(i * len(batch), len(batch)) for i in range(len(kept))]

    def load(kept: Sequence[int]) -> Iterator[list[pa.Array]]:
        with workers() as arrow:  # which takes the batches apart, in turn, while Python reads on
            waiting = []
            for chunks in _batches(chain(first, rows), width):
                waiting.append(arrow.submit(columns_of, chunks, kept))
                if len(waiting) > _BATCHES_AHEAD:
                    yield waiting.pop(0).result()
            yield from (columns.result() for columns in waiting)

    padded = [[*map(str.strip, row), *[""] * (width - len(row))] for row in first]
    head = pd.DataFrame(padded, pd.RangeIndex(1, len(first) + 1), range(width), dtype=object)
    grid = _gather(Grid(file_name, head, head), count, load, needs)
    return replace(grid, lengths=np.concatenate(lengths))


def _batches(rows: Iterator[list[str]], width: int) -> Iterator[list[pa.ListArray]]:
    chunks, size = [], 0
    while chunk := list(islice(rows, _CHUNK_ROWS)):
        if max(map(len, chunk)) > width:  # a cell past the first rows' last can have no heading
            chunk = [row if any(row[width:]) else row[:width] for row in chunk]
        chunks.append(pa.array(chunk, pa.list_(_STRING)))
        size += len(chunk)
        if size >= rows_in_a_batch(width):
            yield chunks
            chunks, size = [], 0
    if chunks:
        yield chunks


def grid_of_frame(file_name: str, frame: pd.DataFrame, needs: Needs = EVERYTHING) -> Grid:
    """A DataFrame as text. An index that is named or holds labels becomes a last column."""
    check_size(file_name, *frame.shape, 0)
    columns = [column for _, column in frame.items()]
    for level, name in enumerate(frame.index.names):
        labels = frame.index.get_level_values(level)
        if (name is not None or labels.dtype.kind not in "iu") and name not in frame.columns:
            columns.append(labels.to_series(name=name or "row name"))

    def load(kept: Sequence[int]) -> Iterator[list[pd.Series]]:
        for start in range(0, len(frame), _BATCH_CELLS):
            yield [columns[position].iloc[start : start + _BATCH_CELLS] for position in kept]

    return grid_of_columns(file_name, [column.name for column in columns], len(frame), load, needs)


def grid_of_columns(
    file_name: str, names: Sequence[Hashable], count: int, load: Load[pd.Series], needs: Needs
) -> Grid:
    """Named, typed columns of `count` rows, as text."""
    levels = (name if isinstance(name, tuple) else (name,) for name in names)
    headings = tuple(tuple(filter(None, (tidy(cell_text(p)) for p in name))) for name in levels)
    head = pd.DataFrame(np.empty((0, len(names)), object), dtype=object)
    grid = Grid(file_name, head, head, headings=headings)
    return _gather(grid, count, lambda kept: (list(map(_as_text, b)) for b in load(kept)), needs)


def _gather(first: Grid, count: int, load: Load[pa.Array], needs: Needs) -> Grid:
    """Return the whole grid, of which `first` holds the first rows."""
    width = first.cells.shape[1]
    check_size(first.file_name, count, width, 0)
    kept = sorted(needs.columns(first) or range(width))
    check_size(first.file_name, count, width, len(kept))
    ids = needs.ids(first) if count > limits.MAX_UNITS else ()
    held, seen = [], pa.array([], _STRING)
    for batch in load(kept):
        held.append(batch)
        # Too many units are refused as soon as they are seen, not after the last row.
        if parts := [text for at, text in zip(kept, batch, strict=True) if at in ids]:
            joined = pc.binary_join_element_wise(*parts, pa.scalar("\t", _STRING))
            seen = pc.unique(pa.concat_arrays([seen, joined]))
            check_limit(first.file_name, len(seen) - _NOT_UNITS, limits.MAX_UNITS, "units")
    texts = (pa.chunked_array([batch[i] for batch in held], _STRING) for i in range(len(kept)))
    arrays = {at: pd.array(text, dtype="str") for at, text in zip(kept, texts, strict=True)}
    rows = pd.RangeIndex(1, sum(len(batch[0]) for batch in held if batch) + 1)
    return replace(first, cells=pd.DataFrame(arrays, index=rows, copy=False))


def _trimmed(text: pa.Array) -> pa.Array:
    return pc.utf8_trim_whitespace(text.fill_null("") if text.null_count else text)


def from_arrow(column: pa.Array) -> pd.Series:
    """In a type that keeps every digit."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_integer(column.type):  # as floats, which gaps would make them, they lose digits
        column = column.cast(_STRING)
    elif pa.types.is_decimal(column.type):  # as `cell_text` would, but for millions
        column = column.cast(pa.float64() if column.type.scale else _STRING)
    return column.to_pandas()


def _in_one_chunk(column: pd.Series) -> pa.Array:
    found = pa.array(column)
    return found.combine_chunks() if isinstance(found, pa.ChunkedArray) else found


def _as_text(column: pd.Series) -> pa.Array:
    if isinstance(column.dtype, pd.ArrowDtype):
        column = from_arrow(_in_one_chunk(column))
    elif isinstance(column.dtype, pd.SparseDtype):
        column = pd.Series(column.to_numpy())
    if isinstance(column.dtype, pd.DatetimeTZDtype):  # as a clock there showed it
        column = column.dt.tz_localize(None)
    if column.dtype.kind in "iu":
        return pa.array(column).cast(_STRING).fill_null("")
    if isinstance(column.dtype, pd.StringDtype):
        return _trimmed(_in_one_chunk(column).cast(_STRING))
    if column.dtype == object:  # may hold lists, and 1 must not merge with True
        column = column.map(cell_text, na_action="ignore")
    codes, values = pd.factorize(column)
    if column.dtype.kind == "f":
        text = _floats_as_text(pa.array(values))
    else:
        text = pa.array([cell_text(value) for value in values], _STRING)
    return text.take(pa.array(codes, mask=codes < 0)).fill_null("")


def _floats_as_text(values: pa.Array) -> pa.Array:
    """`cell_text` for millions of floats."""
    whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 1e15))
    integers = pc.if_else(whole, values, None).cast(pa.int64())
    text = pc.coalesce(integers.cast(_STRING), values.cast(_STRING))
    return pc.replace_substring_regex(text, f"^({TWO_WAYS})$", r"\10")  # group 1, then a zero


def cell_text(value: object) -> str:
    """A typed value as text that reads back in only one way."""
    if isinstance(value, bytes):  # SAS, and older writers of Parquet, do not mark their text
        value = value.decode(errors="backslashreplace")
    elif isinstance(value, Decimal) and value.is_finite():
        value = int(value) if value == int(value) else float(value)
    if isinstance(value, float):
        if value.is_integer() and abs(value) < 1e15:
            return str(int(value))
        text = repr(float(value))
        return f"{text}0" if text[-4:-3] == "." else text  # 1.234 could pass for a thousand
    return str(value).strip().removesuffix(" 00:00:00")
