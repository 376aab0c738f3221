"""A table with a row for each statistic becomes one with a column for each."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import pandas as pd

from reportkit.data.layout.sheet import Sheet
from reportkit.data.limits import check_size
from reportkit.data.roster.repeats import telling_columns
from reportkit.data.values.ids import read_ids
from reportkit.errors import InputError
from reportkit.parameters import Source
from reportkit.text import say


def spread(sheet: Sheet, source: Source, named: Collection[int] = ()) -> Sheet:
    """Return the sheet with each set of statistics in one row, which has the first's number.

    Rows belong together if they agree in the `named` columns, and in the fewest others that leave
    no statistic twice. Any other column that differs among them, such as a row's id, is dropped.
    """
    if not (source.names_from and source.values_from):
        raise InputError("Give both names_from and values_from, or neither.")
    label = sheet.find(source.names_from, "names_from")
    values = sheet.find_all(source.values_from, "values_from")
    if len({label, *values}) <= len(values):
        raise InputError("names_from and values_from name one column twice: change one.")
    names, notes = read_ids(sheet, [label]), sheet.matches(getattr(source, "note", None) or "")
    others = sheet.cells.drop(columns=[label, *values])
    texts = {c: read_ids(sheet, [c]) for c in sorted({*named} - {label, *values, *notes})}
    keys = {c: text for c, text in texts.items() if text.all()}
    ids = pd.DataFrame({label: names} | keys)
    for column in telling_columns(sheet, ids, [label, *keys, *values, *notes]):
        ids[column] = read_ids(sheet, [column])
    # A statistic that is given twice makes a second row, which is refused like any other.
    ids = ids[~ids.join(sheet.cells[values]).duplicated()]
    by = [ids.groupby(list(ids)).cumcount(), *(ids[c] for c in ids if c != label)]
    row = ids.index.to_series().groupby(by).transform("first")
    is_stray = (names == "") & (sheet.cells[values] != "").any(axis=1)
    is_alone = (ids[label] == "").groupby(by[1:] or row).transform("all")  # as a total is
    sheet.require(is_alone | ~is_stray[row.index], label, "names no statistic. Fill it in.")
    check_size(sheet.file_name, row.nunique(), width := names.nunique() * len(values), width)
    at = [row, ids[label]]
    wide: Any = sheet.cells.loc[row.index, values].set_index(at).unstack(sort=False)
    wide = wide.loc[:, [name != "" for _, name in wide.columns]]
    rows = row.index.to_series().set_axis(at).unstack()
    origins = {len(sheet.parts) + i: (sheet, c, rows[n]) for i, (c, n) in enumerate(wide.columns)}
    given = others.replace("", None).groupby(row)
    kept = given.first().loc[:, (given.nunique().max() <= 1) | others.columns.isin([*ids, *named])]
    for column in (c for c in notes if c in kept):
        kept[column] = given[column].agg(lambda texts: " ".join(texts.dropna().unique()))
    parts = [(name, *sheet.parts[column] * (len(values) > 1)) for column, name in wide.columns]
    wide.columns = pd.RangeIndex(len(parts)) + len(sheet.parts)
    return replace(
        sheet,
        cells=kept.join(wide).fillna("").astype("str").set_axis(kept.index.astype(int)),
        parts=(*(p if c in kept else () for c, p in enumerate(sheet.parts)), *parts),
        origins=origins,
        own=(*sheet.own, *(part[0] for part in parts)),
    ).noting(say("read.spread", column=sheet.named([label])))
