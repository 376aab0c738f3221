"""Columns of a table, and a DataFrame's way into a block."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from reportkit import text
from reportkit.blocks import Column, Table, Value
from reportkit.text.language import N_, gettext
from reportkit.text.words import span

NOT_AVAILABLE = N_("n/a")


def plain_columns(frame: pd.DataFrame) -> dict[str, list[Value]]:
    """Python values by column, with None for what is missing or infinite."""
    return {str(name): plain_values(column) for name, column in frame.items()}


def records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """With None for what is missing, since a passage cannot test for NaN."""
    columns = plain_columns(frame)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def plain_values(values: Any) -> list[Any]:
    column = pd.Series(values)
    plain = column.to_numpy(object, copy=True)
    plain[~np.isfinite(column) if column.dtype == np.float64 else column.isna()] = None
    return plain.tolist()


def text_column(label: str, cells: Iterable[Any], **options: Any) -> Column:
    cells = cells.tolist() if isinstance(cells, pd.Series) else cells
    return Column(label=label, cells=list(map(str, cells)), **options)


def number_column(
    label: str,
    values: Any,
    show: Callable[[float], str],
    missing: str = NOT_AVAILABLE,
    **options: Any,
) -> Column:
    """Numbers, aligned right and sorted by value."""
    numbers = plain_values(np.asarray(values, dtype=float))
    missing = gettext(missing)
    cells = [missing if value is None else show(value) for value in numbers]
    return Column(label=label, cells=cells, numeric=True, sort_by=numbers, **options)


def with_interval(show: Callable[[float], str], middle: float, low: float, high: float) -> str:
    return f"{show(middle)} ({span(show(low), show(high))})"


def estimate_column(
    label: str, rows: pd.DataFrame, show: Callable[[float], str], name: str = "estimate"
) -> Column:
    """A column of the frame, with the interval that follows it there in brackets."""
    ends = rows[[name, f"{name}_low", f"{name}_high"]].to_numpy(float)
    cells = (with_interval(show, *each) for each in ends)
    return text_column(label, cells, numeric=True, sort_by=rows[name].tolist())


def row_columns(
    labels: Sequence[str], rows: Iterable[Sequence[str]], numeric: Container[int] = ()
) -> list[Column]:
    """From rows of text, each named by its first cell. `numeric` holds positions of columns."""
    columns = zip(labels, zip(*rows, strict=True), strict=True)
    return [
        text_column(label, cells, names_row=at == 0, numeric=at in numeric)
        for at, (label, cells) in enumerate(columns)
    ]


def record_columns(rows: Sequence[Mapping[str, str]], numeric: Container[int] = ()) -> list[Column]:
    """The same, from rows that have each cell under its column's label."""
    return row_columns(list(rows[0]), (list(row.values()) for row in rows), numeric)


def captioned_table(passage: Sequence[str], columns: Sequence[Column], **options: Any) -> Table:
    """A passage's first paragraph is the caption, and the rest are the notes."""
    caption, *notes = passage
    return Table(caption=caption, columns=list(columns), notes=notes, **options)


def facts_table(passage: Sequence[str], facts: Mapping[str, str]) -> Table:
    """Named quantities, one a row."""
    return captioned_table(passage, row_columns(["Quantity", "Value"], facts.items()))


def checks_table(checks: Mapping[str, tuple[str, Any]]) -> Table:
    """Each check, with what was found. If one fails, there is no report."""
    if failed := [f"{check}: {found}" for check, (found, passed) in checks.items() if not passed]:
        raise ArithmeticError(f"A check on this report's numbers failed. {'. '.join(failed)}.")
    rows = ((check, found, "passed") for check, (found, _) in checks.items())
    return captioned_table(
        text.paragraphs("table.checks"), row_columns(["Check", "Found", "Result"], rows)
    )
