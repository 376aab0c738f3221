"""Codes such as -9 and 99, which stand for a missing value among people's numbers."""

import re

import numpy as np
import pandas as pd

from reportkit.data.layout.sheet import Sheet

LOOKS_LIKE_A_CODE = (
    "lies far from the column's other figures, and looks like a code for a missing one. Empty the "
    "cell, or leave its row out with exclude or where."
)
_USUAL = re.compile(r"-?(9+[6-9]?(\.9+)?|88+|77+|666+)|-[78]")
_MOST_CODES = 4  # in one column, as -9, -8, -7 and -1 are in a survey
_MANY = 10


def require_no_codes(sheet: Sheet, column: int, values: pd.Series) -> None:
    """Refuse a few values at either end that stand apart from the rest, as no real tail does."""
    found, counts = np.unique(values.dropna(), return_counts=True)
    for ordered, uses in ((found, counts), (found[::-1], counts[::-1])):
        for k in range(1, min(_MOST_CODES, len(found) - 2) + 1):
            if _are_codes(ordered[:k], ordered[k:], uses[:k].sum(), uses[k:]):
                sheet.require(~values.isin(ordered[:k]), column, LOOKS_LIKE_A_CODE)


def _are_codes(ends: np.ndarray, rest: np.ndarray, uses: int, counts: np.ndarray) -> bool:
    """Both run inwards from the end. `uses` and `counts` are their numbers of rows."""
    gap, step = abs(rest[0] - ends[-1]), np.median(np.abs(np.diff(rest)))
    is_negative = ends.max() < 0 <= rest.min() and not (ends % 1).any()
    if not is_negative and not all(_USUAL.fullmatch(f"{end:.10g}") for end in ends):
        return bool(len(ends) == 1 and uses > 2 and len(rest) >= _MANY and gap > np.ptp(rest))

    def reach(rows: int) -> float:
        """How far in the next so many rows reach: a thin tail has wide gaps of its own."""
        return abs(rest[np.searchsorted(counts.cumsum()[:-1], rows)] - rest[0])

    if uses < 3:
        return gap > (2 if is_negative else 3) * max(reach(_MANY), step)
    if is_negative and len(ends) == 1:  # -1 may lie next to a real 0, if it is no tail of the rest
        is_stray = len(rest) >= 2 * _MANY and _MANY <= uses < counts.sum() / 10
        return gap > max(step, reach(uses) / 2) or is_stray
    if is_negative and gap > step and ends[0] == -9:  # -9 and -8 lie far out, though -1 does not
        gap = max(gap, np.ptp(ends))
    return gap > max(3 * step, reach(uses) / 2, np.ptp(rest) / 4 if ends[0] > 0 else 0)
