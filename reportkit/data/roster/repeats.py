"""A unit in several rows: copies are counted once, and anything else needs `where` or `sum`."""

from collections.abc import Collection

import pandas as pd

from reportkit.data.layout.sheet import Sheet
from reportkit.data.roster.labels import key_names
from reportkit.errors import InputError
from reportkit.text.language import N_
from reportkit.text.words import capital, listed, quoted

COPY, LISTED_AGAIN = N_("an exact copy of an earlier row"), N_("it repeats its unit's figures")


def find_copies(sheet: Sheet, keys: pd.DataFrame, key_columns: Collection[int]) -> pd.Series:
    """For each row that repeats an earlier one exactly, that reason; else "".

    `keys` identifies each row's unit (and period), as read from `key_columns`.
    """
    reason = pd.Series("", keys.index, dtype="str")
    repeated = keys.duplicated(keep=False)
    if repeated.any():
        rows = sheet.take(repeated)
        cells = {f"#{c}": rows.text(c) for c in rows.columns if c not in key_columns}
        copies = pd.DataFrame(cells, rows.cells.index).join(keys).duplicated()
        reason[copies.index[copies]] = COPY
    return reason


def find_listed_again(sheet: Sheet, labels: pd.DataFrame, figures: Collection[int]) -> pd.Series:
    """The rows that repeat a unit's `figures` under another label, such as a second network.

    Two sexes may have equal figures by chance, so the label must make no difference in any unit.
    """
    rows = labels.join(sheet.cells[sorted(set(figures))])
    again = rows.duplicated()
    if not again.any():
        return again
    alike = sheet.cells[rows.duplicated(keep=False)].groupby(rows.groupby(list(rows)).ngroup())
    differs = alike.nunique().max() > 1
    shared = [c for c in sheet.columns if not differs[c] and c not in sheet.numeric]
    return again & again.equals(labels.join(sheet.cells[shared]).duplicated())


def telling_columns(sheet: Sheet, keys: pd.DataFrame, ignore: Collection[int] = ()) -> list[int]:
    """The fewest columns that tell a unit's rows apart, or as nearly as any do."""
    repeated = keys.duplicated(keep=False)
    rows, groups = sheet.take(repeated), keys[repeated].groupby(list(keys)).ngroup()
    texts = {column: rows.text(column) for column in rows.columns if column not in ignore}
    kinds = {column: text.nunique() for column, text in texts.items()}
    chosen: list[int] = []
    while groups.duplicated().any() and texts and len(chosen) < 4:
        split = {c: groups.groupby([groups, text]).ngroup() for c, text in texts.items()}
        gain = {c: int(parts.max() - groups.max()) for c, parts in split.items()}
        # A year splits every unit with a few values. A column of figures does so with many.
        best = max(texts, key=lambda column: gain[column] / (kinds[column] + 10))
        if not gain[best]:
            break
        chosen.append(best)
        groups = split[best]
        del texts[best]
    return chosen


def repeats_of(
    sheet: Sheet, labels: pd.DataFrame, unit: list[int], figures: list[int], may_add: bool = True
) -> pd.Series:
    """Return why each row only repeats an earlier one, or "". A unit may have no other."""
    keys = labels[key_names(labels)]
    reason = find_copies(sheet, keys, unit)
    reason[find_listed_again(sheet, labels, figures) & (reason == "")] = LISTED_AGAIN
    _require_one_row_each(sheet.take(reason == ""), keys[reason == ""], figures + unit, may_add)
    return reason


def _require_one_row_each(
    sheet: Sheet, keys: pd.DataFrame, figures: list[int], may_add: bool
) -> None:
    """Refuse a unit that has several rows, naming the column that tells them apart."""
    repeated = keys.duplicated(keep=False)
    if not repeated.any():
        return
    first = keys[repeated].iloc[0]
    same = (keys == first).all(axis=1)
    columns = telling_columns(sheet, keys, figures)
    opening = (
        f"{sheet.file_name} has {' in '.join(map(quoted, first))} more than once, "
        f"in rows {listed(keys.index[same], 4)}."
    )
    ways = ["set sum to yes to add up each unit's rows"] * may_add
    if not columns:
        advice = ", or ".join([*ways, "correct the file", "narrow it with where"])
        raise InputError(f"{opening} Only their figures differ. {capital(advice)}.")
    rows = sheet.take(repeated)
    if sheet.cells.loc[same, sorted(set(figures))].duplicated(keep=False).all():
        ways = ["as their figures are the same, delete all but one"]
    told = listed(
        f"{sheet.named([c])} ({listed(map(quoted, sorted(rows.text(c).unique())), 4)})"
        for c in columns
    )
    example = ";".join(f"{sheet.headings[c]}={sheet.take(same).text(c).iloc[0]}" for c in columns)
    advice = "; or ".join([f"Choose with where, such as {example}", *ways])
    raise InputError(
        f"{opening} The rows are told apart by {told}. {advice}; or, if they are different units, "
        "add the column to unit."
    )
