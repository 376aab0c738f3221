"""The two forms in which the audit edition prints numbers, with digits enough to use them again."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from reportkit.blocks import Table
from reportkit.present.tables.columns import NOT_AVAILABLE, captioned_table, row_columns
from reportkit.release.terms import Terms

MOST_SIDE_BY_SIDE = 4
MEANINGS = ("columns.changes", "columns.ranks", "audit.variables")  # lines of "name: meaning"
_NOISE = 1e-13  # what rounding leaves of a zero, which differs between computers


def operand(value: Any, blank: str = NOT_AVAILABLE) -> str:
    """Return a number to six figures, a pair as a range, and anything else as it stands."""
    if isinstance(value, tuple):
        return " to ".join(dict.fromkeys(map(operand, value)))
    if isinstance(value, str | bool | np.bool_):
        return value if isinstance(value, str) else "yes" if value else "no"
    if pd.isna(value):
        return blank
    digits = ",.0f" if abs(value) >= 1e5 else ",.6g"
    return format(value if abs(value) > _NOISE else 0, digits).replace("-", "−")


def variables(
    terms: Terms, passage: Sequence[str], columns: Mapping[str, Mapping[str, Any]]
) -> list[Table]:
    """Return a row for each variable, with its meaning, and a column for each set of values.

    The passage gives the caption and notes. `audit.variables` has the meanings that the data
    files' own passage lacks.
    """
    meanings, tables = terms.meanings(*MEANINGS), []
    for start in range(0, len(columns), MOST_SIDE_BY_SIDE):
        some = list(columns.items())[start : start + MOST_SIDE_BY_SIDE]
        names = filter(terms.may_show, dict.fromkeys(n for _, values in some for n in values))
        rows = ([n, meanings.get(n, ""), *(operand(v.get(n)) for _, v in some)] for n in names)
        labels = ["Name", "Meaning", *(label or "Value" for label, _ in some)]
        shown = row_columns(labels, rows, range(2, len(labels)))
        tables.append(captioned_table(passage[:1] if start else passage, shown))
    return tables


def listing(
    passage: Sequence[str], columns: Mapping[str, Iterable[Any]], blank: str = NOT_AVAILABLE
) -> Table:
    """Return a column for each array. The first names the rows, and `blank` stands for NaN."""
    rows = ([operand(value, blank) for value in row] for row in zip(*columns.values(), strict=True))
    return captioned_table(passage, row_columns(list(columns), rows, range(1, len(columns))))
