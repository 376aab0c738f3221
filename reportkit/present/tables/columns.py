"""Columns of a table, and a DataFrame's way into a block."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from reportkit.blocks import Column, Table, Value

NOT_AVAILABLE = "n/a"


def plain_columns(frame: pd.DataFrame) -> dict[str, list[Value]]:
    """Python values by column, with None for what is missing or infinite."""
    return {str(name): plain_values(column) for name, column in frame.items()}


def plain_values(values: Any) -> list[Any]:
    column = pd.Series(values)
    absent = ~np.isfinite(column) if column.dtype == np.float64 else column.isna()
    return [None if gone else value for value, gone in zip(column.tolist(), absent, strict=True)]


def text_column(label: str, cells: Iterable[Any], **options: Any) -> Column:
    return Column(label=label, cells=[str(cell) for cell in cells], **options)


def number_column(
    label: str, values: Any, show: Callable[[float], str], missing: str = NOT_AVAILABLE
) -> Column:
    """Numbers, aligned right and sorted by value."""
    numbers = plain_values(np.asarray(values, dtype=float))
    cells = [missing if value is None else show(value) for value in numbers]
    return Column(label=label, cells=cells, numeric=True, sort_by=numbers)


def facts_table(caption: str, facts: Mapping[str, str], notes: Sequence[str] = ()) -> Table:
    """Named quantities, one a row."""
    return Table(
        caption=caption,
        columns=[
            text_column("Quantity", facts, names_row=True),
            text_column("Value", facts.values()),
        ],
        notes=list(notes),
    )


def checks_table(checks: Mapping[str, tuple[str, Any]]) -> Table:
    """Each check, with what was found. If one fails, there is no report."""
    if failed := [f"{check}: {found}" for check, (found, passed) in checks.items() if not passed]:
        raise ArithmeticError(f"A check on this report's numbers failed. {'. '.join(failed)}.")
    return Table(
        caption="Checks on this report's numbers",
        columns=[
            text_column("Check", checks, names_row=True),
            text_column("Found", (found for found, _ in checks.values())),
            text_column("Result", ["passed"] * len(checks)),
        ],
    )
