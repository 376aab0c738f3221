"""Covariates: categories, numbers, or numbers that are cut into categories."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from reportkit.data.layout.sheet import Sheet
from reportkit.data.roster.join import Linked, find_among
from reportkit.data.table import CovariateColumn
from reportkit.data.values.ids import read_ids, sort_key
from reportkit.data.values.numbers import read_numbers
from reportkit.errors import InputError
from reportkit.parameters import Covariate
from reportkit.text.words import quoted

NOT_KNOWN = "Not known"
MAX_CATEGORIES = 60
MAX_BANDS = 12
GAPS = ("", "-", ".", "..", "?", "n/a", "#n/a", "nan", "null", "missing", "unknown", "not known")

Withheld = Callable[[str], np.ndarray]  # from a column's heading to the units it must not show


def read_covariate(
    name: str, spec: Covariate, tables: Sequence[Linked], keys: pd.Series, withheld: Withheld
) -> CovariateColumn:
    """One value for each of `keys`. A missing category becomes a category of its own."""
    _check(name, spec)
    table, column = find_among(tables, name, "covariates")
    table = table.take(table.keys.isin(keys))
    values: pd.Series
    if spec.cuts:
        values = keys.map(_numbers_to_cut(table, column, spec.cuts)).astype(float)
    elif column in table.sheet.numeric and not _holds_bands(table.sheet, column):
        values = keys.map(table.numbers(column)).astype(float)
    else:
        text = read_ids(table.sheet, [column])
        absent = [label for label in text.unique() if label.casefold() in GAPS]
        values = keys.map(table.one_each(column, text.mask(text.isin(absent))))
    values = values.mask(withheld(table.sheet.headings[column]))
    place = f"The covariate {quoted(name)} in {table.sheet.file_name}"
    if values.isna().all():
        raise InputError(f"{place} has no value for any unit.")
    if spec.cuts:
        edges = [-np.inf, *spec.cuts, np.inf]
        values = pd.cut(values, edges, right=False, labels=spec.levels or _bands(spec.cuts))
    elif values.dtype != float:
        levels = sorted(values.dropna().unique(), key=sort_key)
        if len(levels) > MAX_CATEGORIES:
            problem = f"has {len(levels):,} categories, and the limit is {MAX_CATEGORIES}."
            raise InputError(f"{place} {problem}")
        values = values.astype(pd.CategoricalDtype(levels))
    if values.dtype != float and values.isna().any():
        levels = list(dict.fromkeys([*values.cat.categories, NOT_KNOWN]))
        values = values.cat.set_categories(levels).fillna(NOT_KNOWN)
    return CovariateColumn(spec.label or table.sheet.headings[column], values)


def _holds_bands(sheet: Sheet, column: int) -> bool:
    """A few labels such as `<10`, `10-20` and `20+` are categories, though they look numeric."""
    if sheet.text(column).nunique() > MAX_BANDS:
        return False
    return bool((read_numbers(sheet, column, strict=False).kind == "bounded").any())


def _numbers_to_cut(table: Linked, column: int, cuts: Sequence[float]) -> pd.Series:
    """A range such as `<5` counts where all of it lies between two cuts."""
    numbers = read_numbers(table.sheet, column)
    low, high = numbers.low.fillna(-np.inf), numbers.high.fillna(np.inf)
    within = np.searchsorted(cuts, low, "right") == np.searchsorted(cuts, high, "left")
    inside = low.clip(lower=cuts[0] - 1).where(within & (numbers.kind == "bounded"))
    ranges, has_numbers = table.one_each(column, inside), (numbers.kind == "number").any()
    return table.numbers(column).combine_first(ranges) if has_numbers else ranges


def _check(name: str, spec: Covariate) -> None:
    if any(lower >= upper for lower, upper in pairwise(spec.cuts)):
        raise InputError(f"covariates.{name}: the cuts must rise from first to last.")
    if spec.levels and not (spec.cuts and len(set(spec.levels)) == len(spec.cuts) + 1):
        raise InputError(f"covariates.{name}: give one more name in levels than there are cuts.")


def _bands(cuts: Sequence[float]) -> list[str]:
    middle = [f"{lower:,.12g} to under {upper:,.12g}" for lower, upper in pairwise(cuts)]
    return [f"Under {cuts[0]:,.12g}", *middle, f"{cuts[-1]:,.12g} and over"]
