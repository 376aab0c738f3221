"""The column of notes on a unit's value, or its reply."""

import re
from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from reportkit.data.layout.sheet import Sheet
from reportkit.data.table import UnitTable
from reportkit.data.units.labels import PERIOD, key_names, period_columns
from reportkit.errors import InputError
from reportkit.text import say

_NO_NOTE = re.compile(r"\W*|#?n/?a|nan|null|none|nil", re.IGNORECASE)
_NUMBER = re.compile(
    r"[\d¹²³¼-¾⅐-⅞]|\b(one|two|three|(four|six|seven|nine)(teen|ty|th)?|five|eight(een|y|h)?|ten"
    r"|eleven|twelve|(thir|fif)(teen|ty)|twenty|forty|dozen|single|sole|lone|only|once|twice|both"
    r"|neither|either|pair|couple|twin|triplet|half|third|quarter|fifth|tenth|first|second)s?\b",
    re.IGNORECASE,
)


def read_notes(sheet: Sheet, column: int) -> pd.Series:
    sheet.require_known(column)
    codes, texts = sheet.distinct(column)
    texts = texts.mask(texts.map(_NO_NOTE.fullmatch).notna(), "")
    return texts.take(codes).set_axis(sheet.cells.index)


def with_notes(table: UnitTable, sheet: Sheet, labels: pd.DataFrame) -> UnitTable:
    """With a column `note` in `units` and `excluded`. `labels` says whose each row is."""
    if not (name := table.settings.note):
        return table
    keys = labels.loc[sheet.cells.index, key_names(labels)]
    if PERIOD in name and table.periods and "period" not in keys:
        columns = period_columns(sheet, name, "note")
        rows = pd.concat(
            keys.assign(period=period, note=read_notes(sheet, column))
            for period, column in columns.items()
        )
    else:
        rows = keys.assign(note=read_notes(sheet, sheet.find(name, "note")))
    rows = rows[rows["unit"] != ""].drop_duplicates()
    if table.measures[0].people and rows.duplicated(key_names(rows)).any():
        raise InputError(
            f"In {sheet.file_name}, {sheet.named([sheet.find(name)])} differs from person to "
            "person, so it may describe them, and cannot be published. Give every row of a unit "
            "the same note, or leave out note."
        )
    return noted(table, rows)


def noted(table: UnitTable, rows: pd.DataFrame) -> UnitTable:
    """`rows` has `note`, `unit` and perhaps `period`. A unit's several notes are all kept."""
    keys = key_names(rows)
    rows = rows[rows["note"] != ""].drop_duplicates().sort_values("note")
    notes = rows.groupby(keys)["note"].agg(_joined)

    def add(frame: pd.DataFrame) -> pd.DataFrame:
        found = notes.reindex(frame.set_index(keys).index)
        return frame.assign(note=found.fillna("").astype("str").array)

    # Whoever is left out of a table of people may be one person.
    excluded = table.excluded if table.measures[0].people else add(table.excluded)
    return replace(table, units=add(table.units), excluded=excluded)


def _joined(notes: pd.Series) -> str:
    *others, last = notes
    return " ".join([*(n if n[-1] in ".!?" else f"{n}." for n in others), last])


def withhold_notes(table: UnitTable, hidden: Collection[str]) -> UnitTable:
    """Without the notes that could give a count away. `hidden` has the ids of those with one.

    Those are the notes with a number in them: the unit's own, in any period, and those of the
    rows left out, which may be small themselves, or a total that gives a count by subtraction.
    """
    if "note" not in table.units or not (hidden or table.settings.small_count_rule > 1):
        return table
    words, units, excluded = say("note.withheld"), table.units, table.excluded

    def without_numbers(notes: pd.Series) -> pd.Series:
        return notes.mask(notes.map(_NUMBER.search).notna(), words)

    theirs = units["unit"].isin(hidden)
    units = units.assign(note=units["note"].mask(theirs, without_numbers(units["note"])))
    if "note" in excluded:
        excluded = excluded.assign(note=without_numbers(excluded["note"]))
    return replace(table, units=units, excluded=excluded)
