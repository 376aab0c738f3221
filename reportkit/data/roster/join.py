"""Tables whose rows are tied to the units, and columns that are looked for among them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from reportkit.data.layout.open_sheet import names_in, open_sheet
from reportkit.data.layout.sheet import Sheet
from reportkit.data.values.ids import id_key, read_ids
from reportkit.data.values.numbers import read_figures
from reportkit.data.values.row_filter import apply_where
from reportkit.errors import InputError, did_you_mean
from reportkit.parameters import Names, Parameters, Source
from reportkit.text import say
from reportkit.text.words import listed, quoted

_IDS = {"code", "id", "fips", "geoid", "fipscode"}


@dataclass(frozen=True, repr=False)
class Linked:
    """A sheet, with each row's unit as the key that matches ids across files."""

    sheet: Sheet
    keys: pd.Series
    unit_columns: list[int]

    @classmethod
    def by(cls, sheet: Sheet, columns: Sequence[int]) -> Self:
        """Return the sheet with the ids in these columns as its keys."""
        return cls(sheet, keys_of(read_ids(sheet, columns)), list(columns))

    def take(self, rows: pd.Series) -> Self:
        return replace(self, sheet=self.sheet.take(rows), keys=self.keys[rows])

    def where(self, conditions: str | None) -> Self:
        sheet = apply_where(self.sheet, conditions)
        return replace(self, sheet=sheet, keys=self.keys.loc[sheet.cells.index])

    def one_each(self, column: int, values: pd.Series) -> pd.Series:
        """By key, a column's one value for each unit. `values` is NaN where a row has none."""
        pairs = pd.DataFrame({"key": self.keys, "value": values}).dropna().drop_duplicates()
        problem = "differs from an earlier row of the same unit, which can have only one value."
        self.sheet.require(~pairs["key"].duplicated(), column, problem)
        return pairs.set_index("key")["value"]

    def lend(self, column: int, sheet: Sheet, keys: pd.Series, heading: str) -> Sheet:
        """Return another sheet, whose rows have these `keys`, with this column at its right."""
        text = self.sheet.text(column)
        values = keys.map(self.one_each(column, text.mask(text == ""))).fillna("")
        rows = keys.map(text.index.to_series()[text != ""].groupby(self.keys).first())
        origins = sheet.origins | {len(sheet.parts): (self.sheet, column, rows)}
        return replace(sheet.with_column(heading, values), origins=origins)

    def numbers(self, column: int, whole: bool = False) -> pd.Series:
        return self.one_each(column, read_figures(self.sheet, column, whole).value)


def keys_of(ids: pd.Series) -> pd.Series:
    return ids.map({text: id_key(text) for text in ids.unique()}).astype("str")


def link(sheet: Sheet, main: Linked, unit: Names | None = None) -> Linked:
    """Return a further table tied to the main one: by the id's heading, or by the ids."""
    known, headings = set(main.keys) - {""}, [main.sheet.own[c] for c in main.unit_columns]
    if unit or all(len(sheet.matches(heading)) == 1 for heading in headings):
        found = Linked.by(sheet, sheet.find_all(unit or tuple(headings), "unit" if unit else ""))
    else:
        found = _by_content(sheet, known, headings)
    column, matched = sheet.named(found.unit_columns), len(known.intersection(found.keys.unique()))
    if not matched:
        raise InputError(
            f"No id in {column} of {sheet.file_name} is among those of {main.sheet.file_name}."
        )
    note = say("read.joined", file=sheet.file_name, column=column, found=matched, ids=len(known))
    return replace(found, sheet=sheet.noting(note))


def _by_content(sheet: Sheet, known: set[str], headings: list[str]) -> Linked:
    """A column of counts may hold many small ids by chance, so it must also be named as an id."""

    named = {column for column in sheet.columns if _IDS.intersection(sheet.words(column).split())}
    columns = (column for column in sheet.columns if column in named or column not in sheet.numeric)
    keys = {column: keys_of(read_ids(sheet, [column])) for column in columns}
    shared = {column: len(known.intersection(keys[column].unique())) for column in keys}
    fitting = [c for c in keys if 2 * shared[c] > min(len(known), keys[c].nunique())]
    best = [c for c in fitting if 2 * shared[c] > max(shared.values())]
    if not best or not all(keys[column].equals(keys[best[0]]) for column in best):
        raise InputError(
            f"It is not clear which column of {sheet.file_name} holds the units' ids. Name it "
            f"{listed(map(quoted, headings))}, as in the main table, or set unit in the measure."
        )
    return Linked(sheet, keys[best[0]], best[:1])


def find_among(tables: Sequence[Linked], name: str, role: str) -> tuple[Linked, int]:
    """The first table that has the column, and its position there."""
    table = next((table for table in tables if table.sheet.has(name)), None)
    if table is None and len(files := dict.fromkeys(t.sheet.file_name for t in tables)) > 1:
        headings = [heading for table in tables for heading in table.sheet.headings]
        raise InputError(
            f"There is no column {quoted(name)} (for {role}) in {listed(files, last='or')}."
            f"{did_you_mean(name, headings)}"
        )
    table = table or tables[0]
    return table, table.sheet.find(name, role)


def open_joined(settings: Parameters, wanted: Sequence[str]) -> Iterator[Sheet]:
    """Yield the table of each file in `join`."""
    for path in settings.join:
        source = Source(data=path, decimal=settings.decimal, encoding=settings.encoding)
        yield open_sheet(source, wanted=wanted)


def with_joined(sheet: Sheet, readers: Sequence[Parameters]) -> Sheet:
    """Return the sheet with the columns that it lacks, and that are named, from each `join`."""
    settings = readers[0]
    if not settings.join:
        return sheet
    if not settings.unit:
        raise InputError("To join another table, name the column of ids: set unit.")
    main = Linked.by(sheet, sheet.find_all(settings.unit, "unit"))
    names = dict.fromkeys(names_in([each.model_dump(exclude_defaults=True) for each in readers]))
    for further in open_joined(settings, list(names)):
        other, keys = link(further, main), main.keys
        if (period := settings.period) and other.sheet.has(period) and sheet.has(period):
            ours, theirs = (keys_of(read_ids(s, [s.find(period)])) for s in (sheet, other.sheet))
            other, keys = replace(other, keys=other.keys + "|" + theirs), keys + "|" + ours
        for name in names:
            if other.sheet.has(name) and not sheet.has(name):
                column = other.sheet.find(name)
                sheet = other.lend(column, sheet, keys, other.sheet.own[column])
        sheet = sheet.cautioning(*other.sheet.cautions).noting(other.sheet.notes[-1])
    return sheet
