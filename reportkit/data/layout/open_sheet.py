"""From what the user named to the sheet that holds the table."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from reportkit.data.files.formats import find_sheet, open_file
from reportkit.data.files.grid import Grid, Keep, Needs, Sheets, grid_of_frame
from reportkit.data.layout.find_table import find_table
from reportkit.data.layout.sheet import Sheet
from reportkit.data.limits import TooLarge
from reportkit.data.publishers.wonder_notes import with_absent_rows
from reportkit.data.values.ids import split_list
from reportkit.data.wording import listed, quoted
from reportkit.errors import InputError
from reportkit.parameters import Source

FRAME_NAME = "the table"
_NOT_COLUMNS = ("label", "title", "noun", "source", "sheet", "domain")


def open_sheet(
    source: Source,
    frame: pd.DataFrame | None = None,
    wanted: Sequence[str] = (),
    keep: Keep | None = None,
) -> Sheet:
    """The whole table, before `where`. Among several sheets, the one with the `wanted` columns."""
    needs = Needs(keep, None if source.where else partial(_id_columns, source))
    if frame is not None:
        sheet = find_table(grid_of_frame(FRAME_NAME, frame, needs))
    elif source.data is None:
        raise InputError("Name the file that holds the table: set data.")
    else:
        name, sheets = Path(source.data).name, open_file(source.data, needs, source.encoding)
        if source.sheet or len(sheets) == 1:
            chosen = find_sheet(name, sheets, source.sheet) if source.sheet else next(iter(sheets))
            sheet = find_table(sheets[chosen]())
        else:
            sheet = _only_fitting(name, _tables(sheets), wanted)
    if not len(sheet):
        raise InputError(
            " ".join(
                [f"There are no rows under the headings of {sheet.file_name}.", *sheet.cautions]
            )
        )
    sheet = _as_shown(sheet, [*wanted, *_names_in(source.model_dump(exclude_defaults=True))])
    holds_people = bool(getattr(source, "outcome", None))
    return with_absent_rows(replace(sheet, decimal=source.decimal, holds_people=holds_people))


def _id_columns(source: Source, first: Grid) -> list[int]:
    try:
        sheet = find_table(first)
        return [sheet.find(name) for name in split_list(source.unit, sheet.has)]
    except InputError:  # raised again, if this proves to be the sheet that is meant
        return []


def _names_in(value: object) -> Iterator[str]:
    """Whatever could be a column's name among the settings: alone, in a list or in a condition."""
    if isinstance(value, str):
        yield from filter(str.strip, (value, *re.split(r"[,;=<>!]", value)))
    elif isinstance(value, dict):
        yield from _names_in([item for key, item in value.items() if key not in _NOT_COLUMNS])
        yield from value.get("covariates", ())
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _names_in(item)


def _as_shown(sheet: Sheet, names: Sequence[str]) -> Sheet:
    """What a workbook hides is read only where it is named, and the report says so."""
    cautions, notes = [], []
    if sheet.is_hidden:
        cautions.append(f"The sheet {quoted(sheet.sheet_name)} is hidden in {sheet.file_name}.")
    if hidden := sheet.hidden_columns:
        meant = (found for name in names if (found := set(sheet.matches(name))) <= hidden)
        used = set().union(*meant)
        if used:
            columns = sheet.named(sorted(used))
            cautions.append(f"{sheet.file_name} hides a column that was read: {columns}.")
        if unused := sorted(hidden - used):
            notes.append(f"Hidden columns were not read: {sheet.named(unused)}.")
            sheet = replace(sheet, cells=sheet.cells.drop(columns=unused, errors="ignore"))
    return replace(sheet, cautions=(*sheet.cautions, *cautions)).noting(*notes)


def tables_in(sheets: Sheets) -> list[Sheet]:
    """The tables that a reader of the file can see."""
    tables = _tables(sheets)
    return [_as_shown(table, ()) for table in [t for t in tables if not t.is_hidden] or tables]


def _tables(sheets: Sheets) -> list[Sheet]:
    """The sheets that hold a table. If none does, the first one's fault is raised."""
    tables, faults = [], []
    for name, read in sheets.items():
        try:
            tables.append(find_table(read()))
        except TooLarge as fault:
            advice = f" If {quoted(name)} is not the table that is meant, set sheet."
            raise InputError(f"{fault}{advice}" if len(sheets) > 1 else str(fault)) from None
        except InputError as fault:
            faults.append(fault)
    if not tables:
        raise max(faults, key=lambda fault: "holds no table" not in str(fault))
    return tables


def _only_fitting(file_name: str, tables: list[Sheet], wanted: Sequence[str]) -> Sheet:
    scores = [(sum(map(t.has, wanted)), bool(t.numeric), not t.is_hidden) for t in tables]
    best = [table for table, score in zip(tables, scores, strict=True) if score == max(scores)]
    names = listed((quoted(table.sheet_name) for table in best), 12, "or")
    if best[0].is_hidden:
        raise InputError(
            f"The table that fits best is on a hidden sheet of {file_name}. To read it, set sheet "
            f"to {names}."
        )
    if len(best) > 1:
        raise InputError(
            f"{file_name} has {len(best)} tables that could be meant. Set sheet to {names}."
        )
    hidden = listed(quoted(table.sheet_name) for table in tables if table.is_hidden)
    return best[0].noting(f"Hidden sheets were not read: {hidden}.") if hidden else best[0]
