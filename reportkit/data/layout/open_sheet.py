"""From what the user named to the sheet that holds the table."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import pandas as pd

from reportkit.analyst import tell_analyst
from reportkit.data.files.formats import find_sheet, open_file
from reportkit.data.files.grid import EVERYTHING, Grid, Keep, Needs, NoTable, Sheets, grid_of_frame
from reportkit.data.layout.find_table import find_table, with_groups_filled
from reportkit.data.layout.sheet import Sheet, heading_key
from reportkit.data.layout.spread import spread
from reportkit.data.limits import TooLarge
from reportkit.data.publishers.wonder import with_absent_rows
from reportkit.data.values.cells import split_list
from reportkit.errors import InputError
from reportkit.parameters import Parameters, Source
from reportkit.text import paragraphs, say
from reportkit.text.words import listed, quoted

FRAME_NAME = "the table"
_WIDE, _HELD_OF_WIDE = 1000, 100
_LABELS = ("unit", "name", "group")
_NOT_COLUMNS = ("better", "label", "title", "noun", "source", "sheet", "domain")


def open_sheet(
    source: Source,
    frame: pd.DataFrame | None = None,
    wanted: Sequence[str] = (),
    keep: Keep | None = None,
    ids: Keep | None = None,
    others: Sequence[Source] = (),
    holds_people: bool = False,
) -> Sheet:
    """The whole table, before `where`. Among several sheets, the one with the `wanted` columns.

    `others` will read the same table, so the columns that they name are held too.
    """
    names = [*wanted, *names_in([s.model_dump(exclude_defaults=True) for s in (source, *others)])]
    if keep is None and isinstance(source, Parameters):  # which then name every column in use
        keep = partial(_columns_worth_holding, names)
    needs = Needs(keep or EVERYTHING.columns, ids or partial(_id_columns, source))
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
        problem = f"There are no rows under the headings of {sheet.file_name}."
        raise InputError(" ".join([problem, *sheet.cautions]))
    sheet = _as_shown(sheet, names)
    holds_people |= isinstance(source, Parameters) and source.by_person
    sheet = replace(sheet, decimal=source.decimal, holds_people=holds_people)
    unit, names_at, group = (_held(sheet, getattr(source, role, None)) for role in _LABELS)
    if group and (members := unit or names_at):
        sheet = with_groups_filled(sheet, group[0], members[-1])
    if sheet.encoding:
        tell_analyst(_on_accents(sheet, [*names_at, *unit, *group]))
    if source.names_from or source.values_from:
        sheet = spread(sheet, source, {column for name in names for column in sheet.matches(name)})
    return with_absent_rows(sheet)


def _held(sheet: Sheet, names: str | Sequence[str] | None) -> list[int]:
    found = (column for name in split_list(names, sheet.has) for column in sheet.matches(name))
    return [column for column in found if column in sheet.cells]


def _on_accents(sheet: Sheet, labels: list[int]) -> list[str]:
    """Some accented text as it was read: from the `labels`, or else from anywhere but a person."""
    texts = (sheet.cells[column] for column in (*labels, *sheet.columns))
    if sheet.holds_people:
        texts = (pd.Series(sheet.quotable(c), dtype="str") for c in labels)
    found = (t[t.str.contains("[^\0-\x7f]")] for t in chain(texts, [pd.Series(sheet.own)]))
    examples: list[str] = next((text.unique()[:3].tolist() for text in found if len(text)), [])
    facts = {"file": sheet.file_name, "encoding": sheet.encoding}
    return paragraphs("read.accents", examples=list(map(quoted, examples)), **facts)


def _columns_worth_holding(names: Sequence[str], first: Grid) -> Collection[int]:
    """Columns that are not named only serve checks, for which the first of thousands are enough."""
    width = first.cells.shape[1]
    if width <= _WIDE:
        return range(width)
    try:
        sheet = find_table(first)
    except InputError:  # raised again, if this proves to be the sheet that is meant
        return range(_HELD_OF_WIDE)
    held = {*range(_HELD_OF_WIDE), *(column for name in names for column in sheet.matches(name))}
    for name in (name for name in names if "{" in name):  # such as `deaths_{period}`
        pieces = [heading_key(piece) for piece in re.split(r"\{\w*\}", name) if piece.strip("_ /")]
        keys = (heading_key(" ".join(parts)) for parts in sheet.parts)
        held |= {column for column, key in enumerate(keys) if all(p in key for p in pieces)}
    return held


def _id_columns(source: Source, first: Grid) -> list[int]:
    with suppress(InputError):  # raised again, if this proves to be the sheet that is meant
        columns = find_table(first).find_all(source.unit)
        return columns[-1:] if source.where else columns  # which may leave few combinations
    return []


def names_in(value: object) -> Iterator[str]:
    """Whatever could be a column's name among the settings: alone, in a list or in a condition."""
    if isinstance(value, str):
        yield from filter(str.strip, (value, *re.split(r"[,;=<>!]", value)))
    elif isinstance(value, dict):
        yield from names_in([item for key, item in value.items() if key not in _NOT_COLUMNS])
        yield from value.get("covariates", ())
    elif isinstance(value, list | tuple):
        for item in value:
            yield from names_in(item)


def _as_shown(sheet: Sheet, names: Sequence[str]) -> Sheet:
    """Return the sheet less its hidden columns, but for any that is named. The report says so."""
    say_of = partial(say, file=sheet.file_name)
    if sheet.is_hidden:
        sheet = sheet.cautioning(say_of("caution.hidden_sheet", sheet=sheet.sheet_name))
    hidden = sheet.hidden_columns
    meant = (found for name in names if hidden and (found := set(sheet.matches(name))) <= hidden)
    if used := sorted(set().union(*meant)):
        sheet = sheet.cautioning(say_of("caution.hidden_column", columns=sheet.named(used)))
    if unused := sorted(hidden.difference(used)):
        sheet = sheet.noting(say("read.hidden_columns", columns=sheet.named(unused)))
        sheet = replace(sheet, cells=sheet.cells.drop(columns=unused, errors="ignore"))
    return sheet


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
        raise max(faults, key=lambda fault: not isinstance(fault, NoTable))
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
    hidden = [quoted(table.sheet_name) for table in tables if table.is_hidden]
    return best[0].noting(say("read.hidden_sheets", sheets=hidden)) if hidden else best[0]
