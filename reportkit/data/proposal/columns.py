"""What values alone show of a table's columns: their kinds, and which make a row unique."""

import re
from contextlib import suppress
from itertools import combinations, pairwise
from math import prod

import numpy as np
import pandas as pd

from reportkit.data.layout.sheet import Sheet
from reportkit.data.measures.ages import read_age_group
from reportkit.data.measures.case_mix import yes_or_no
from reportkit.data.measures.column_evidence import figures_in
from reportkit.data.measures.roles_by_name import holds_times
from reportkit.data.values.cells import read_cell

FIGURES = ("counts", "numbers", "evenly spaced", "intervals")
LABELS = ("codes", "text")
_COSTS = {"periods": 0.9, "age groups": 0.9, "codes": 0.95, "text": 1}  # these break ties


def kind_of(sheet: Sheet, column: int) -> str:
    uses = sheet.cells[column].value_counts().drop("", errors="ignore")
    texts = pd.Series([t for t in uses.index[:200] if read_cell(t).kind != "missing"], dtype="str")
    if texts.empty or set(map(yes_or_no, texts)) == {0, 1}:
        return "empty" if texts.empty else "yes or no"
    are_years = texts.str.match("19|20").all() and len(uses) <= len(sheet) / 2
    if (are_years or column not in sheet.numeric) and holds_times(sheet, column):
        return "periods"
    with suppress(ValueError):
        ages = sorted(set(filter(None, map(read_age_group, texts))))
        if sum(a.start + 1 < b.start <= a.end <= b.start + 1 for a, b in pairwise(ages)) > 1:
            return "age groups"
    if column not in sheet.numeric:
        return "codes" if texts.str.fullmatch(r"[A-Z]{2,3}|[\w-]*\d\w*").mean() > 0.8 else "text"
    if any(cell.figure and cell.low for cell in map(read_cell, texts)):
        return "intervals"
    values = figures_in(sheet, column).dropna()
    if not ((values % 1 == 0) & (values >= 0)).all() or texts.str.endswith("%").any():
        return "numbers"
    if len(values) > 4 and values.is_unique and values.diff().nunique() == 1:
        return "evenly spaced"
    # Counts that lay this close together would not all occur equally often.
    near = (np.diff(np.unique(values)) <= 2).sum()
    is_crowded = near > len(uses) / 3 and near * uses.min() >= 30 and uses.nunique() == 1
    is_padded = texts.str.fullmatch(r"0\d+").any() or texts.str.fullmatch(r"\d{9,}").all()
    return "codes" if is_crowded or is_padded or (len(uses) == 2 < uses.min()) else "counts"


def describe(sheet: Sheet, column: int, kind: str) -> str:
    """Return its kind, range and an example. Of people, none is a cell that few of them share."""
    cells = sheet.text(column).replace("", None)
    if kind in FIGURES and len(values := figures_in(sheet, column).dropna()):
        low, high, example = values.min(), values.max(), cells[values.index[len(values) // 2]]
        if sheet.holds_people:
            step = 10 ** np.floor(np.log10(max(-low, high) or 1))
            low, high = np.floor(low / step) * step, np.ceil(high / step) * step
            example = f"about {float(f'{values.mean():.2g}'):,.9g}"
        return f"{kind}, within {low:,.9g} to {high:,.9g}, such as {example}"
    example = min(cells.mode(), default="")
    if sheet.holds_people and example not in sheet.quotable(column):
        example = re.sub(r"[^\W\d]", "x", re.sub(r"\d", "9", example[:12])) + " (masked)"
    return kind if kind == "empty" else f"{kind}, {cells.nunique():,} different, such as {example}"


def find_key(labels: pd.DataFrame, kinds: dict[str, str], fixed: list[str]) -> list[str] | None:
    """Return up to four columns that, with the `fixed`, tell all rows apart in the smallest grid.

    A record's id does so alone, so it costs more. Counts can be labels only if they repeat.
    """
    sizes, rows = {name: float(labels[name].nunique()) for name in labels.columns}, len(labels)
    costs = {n: k * _COSTS.get(kinds[n], 1.3) * (1.5 if k == rows else 1) for n, k in sizes.items()}
    names = [n for n in sizes if kinds[n] in _COSTS]
    names += [n for n in sizes if kinds[n] in ("counts", "yes or no") and sizes[n] <= rows / 2]
    names = [name for name in names if name not in fixed and sizes[name] > 1][:16]
    keys = [[*key] for size in range(not fixed, 5) for key in combinations(names, size)]
    keys = [key for key in keys if rows <= prod(sizes[name] for name in fixed + key) <= 200 * rows]
    keys.sort(key=lambda key: prod(costs[name] for name in key))
    return next((key for key in keys if not labels.duplicated(fixed + key).any()), None)


def is_crossed(labels: pd.DataFrame, name: str, unit: list[str]) -> bool:
    """Whether most units share a value of it. They share a sex or a procedure, but no state."""
    pairs = labels.drop_duplicates([name, *unit])
    return pairs[name].value_counts().max() >= 0.75 * len(pairs.drop_duplicates(unit))


def is_name_of(labels: pd.DataFrame, name: str, unit: list[str]) -> bool:
    """Whether it matches the ids one to one, but for respellings and names that are shared."""
    names, units, pairs = (len(labels.drop_duplicates(c)) for c in (name, unit, [name, *unit]))
    return name not in unit and units / 2 < names < 2 * units and pairs <= 1.25 * max(units, names)
