"""What a sheet does to its values before a reader sees them. Rows and columns count from 0."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from reportkit.data import limits
from reportkit.data.limits import check_limit

Area = tuple[tuple[int, int], tuple[int, int]]  # top left and bottom right, as (row, column)
# From a cell's number to its text; None where the number stands as it is.
Show = Callable[[float], str | None]


@dataclass(repr=False)
class Look:
    # By row, then by column.
    formats: dict[int, dict[int, Show]] = field(default_factory=lambda: defaultdict(dict))
    texts: dict[tuple[int, int], str] = field(default_factory=dict)  # whatever the value is
    rules: list[tuple[Area, Show]] = field(default_factory=list)  # the last one wins
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    merges: list[Area] = field(default_factory=list)


def check_extent(file_name: str, rows: int, columns: int) -> None:
    """A sheet is loaded as a full rectangle, however few of its cells hold anything."""
    check_limit(file_name, rows * columns, limits.MAX_SHEET_CELLS, "cells in a sheet")
