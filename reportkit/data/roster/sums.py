"""Rows that are the sum of other rows. In a frame of counts, the denominator comes first."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from reportkit.data.layout.sheet import Sheet
from reportkit.data.values.numbers import read_numbers

CLOSE = 0.02  # a publisher's total may include a few units that the table omits
ROUNDED = 0.005
_MOST_HIDDEN = 0.2


def add_columns(sheet: Sheet, columns: Sequence[int], whole: bool = True) -> pd.Series:
    """A count from its parts, unchecked: impossible ones are refused later."""
    parts = [read_numbers(sheet, column, whole, strict=False).value for column in columns]
    return sum(parts[1:], parts[0]).clip(0, 1e15)


def _is_sum(
    rows: np.ndarray, total: np.ndarray, gaps: np.ndarray, slack: float = 0, unseen: float = 0
) -> np.ndarray:
    """Return whether each of (rows, counts) is the sum of the others in `total`.

    Where the total has `gaps`, hidden counts leave a row larger. `unseen` is the share of it that
    may lie in rows whose size is hidden too.
    """
    excess = 2 * rows - total
    agrees = (np.abs(excess) <= slack * rows + 1e-6) | ((gaps > 0) & (excess > 0))
    return (agrees & (rows > 0)).all(axis=1) & (excess[:, 0] <= (CLOSE + unseen) * rows[:, 0])


def group_sums(figures: np.ndarray, group: np.ndarray, is_namesake: np.ndarray) -> np.ndarray:
    """Return which of (rows, counts) are the sum of the others that have their `group` number.

    A row may equal two others by chance, but not in most groups, nor under its group's name.
    """

    def in_group(values: np.ndarray) -> np.ndarray:
        return np.bincount(group, np.nan_to_num(values))[group]

    total, gaps = (np.apply_along_axis(in_group, 0, x) for x in (figures, np.isnan(figures)))
    members = in_group(~np.isnan(figures[:, 0]))
    hits = _is_sum(figures, total, gaps) & (members > 2)
    if hits.sum() >= max(2, 0.6 * len(set(group[members > 2]))) and (members[hits] - 2).sum() > 2:
        return hits
    return hits & is_namesake & (in_group(is_namesake) == 1)


def table_sums(figures: pd.DataFrame) -> tuple[pd.Index, pd.Index]:
    """The grand total and the subtotals; and any row that is only nearly the sum of the rest."""
    hidden = figures.iloc[:, 0].isna()
    figures = figures[~hidden]
    size, none = figures.iloc[:, 0], figures.index[:0]
    if len(figures) < 4:
        return none, none
    rows = figures.to_numpy(float)
    total, gaps = np.nansum(rows, axis=0), np.isnan(rows).sum(axis=0)
    found = near = _is_sum(rows, total, gaps)
    at_an_end = figures.index.isin(figures.index[[0, -1]])
    if len(figures) < 7:  # among few small units, one can equal the rest by chance
        least = figures.min(axis=1)
        found = near = found & ((least >= 100) | ((least >= 10) & at_an_end))
    else:  # near enough, for a row that dwarfs the rest: counts get rounded, small units hidden
        times_next = size / size.nlargest(2).iloc[1]
        dwarfs = ((times_next > 4) & (len(figures) > 10)) | ((times_next > 2) & at_an_end)
        unseen = min(hidden.sum() * size.median() / max(size.max(), 1), _MOST_HIDDEN)
        near = _is_sum(rows, total, gaps + hidden.sum(), CLOSE, unseen) & dwarfs
        found = found | (near & ((2 * size - size.sum()).abs() <= ROUNDED * size))
    if found.sum() == 1:
        return figures.index[found], none
    figures, top = figures.fillna(0), size == size.max()
    closing = _subtotals(figures)
    is_grand = np.allclose(3 * figures[top].sum(), figures.sum())
    if not closing and is_grand and (closing := _subtotals(figures[~top])):
        closing += figures.index[top].tolist()
    return pd.Index(closing), figures.index[near]


def pooled_estimate(estimate: pd.Series, error: pd.Series) -> pd.Index:
    """A row that is as precise as the others put together, and lies at their average."""
    precision = (error**-2.0).dropna()
    if len(precision) < 7:
        return precision.index[:0]
    top = precision.nlargest(1).index
    rest = precision.drop(top)
    others = estimate[rest.index]
    gap = abs(estimate[top].iloc[0] - np.average(others, weights=rest))
    dwarfs = precision.max() > max(4 * rest.max(), 0.7 * rest.sum())
    return top if dwarfs and gap < 0.5 * others.std() else top[:0]


def _subtotals(figures: pd.DataFrame) -> list[int]:
    """The rows that end (or begin) a run and equal its sum, if such runs make up the table."""
    rows = list(zip(figures.index.tolist(), figures.to_numpy(), strict=True))
    for order in (rows, rows[::-1]) if len(rows) > 6 else ():
        closing, running = [], np.zeros(figures.shape[1])
        for label, row in order:
            if abs(row[0] - running[0]) < 1e-6 < row[0] and np.allclose(row, running, rtol=1e-9):
                closing.append(label)
                running = running * 0
            else:
                running = running + row
        if not running.any() and 2 <= len(closing) <= len(rows) / 3:
            return closing
    return []
