"""From what the user named to the sheet that holds the table."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from reportkit.data.files.formats import Sheets, find_sheet, open_file
from reportkit.data.files.grid import Keep, grid_of_frame
from reportkit.data.layout.find_table import find_table
from reportkit.data.layout.sheet import Sheet
from reportkit.data.wording import listed, quoted
from reportkit.errors import InputError
from reportkit.parameters import Source

FRAME_NAME = "the table"


def open_sheet(
    source: Source,
    frame: pd.DataFrame | None = None,
    wanted: Sequence[str] = (),
    keep: Keep | None = None,
) -> Sheet:
    """The whole table, before `where`. Among several sheets, the one with the `wanted` columns."""
    if frame is not None:
        sheet = find_table(grid_of_frame(FRAME_NAME, frame, keep))
    elif source.data is None:
        raise InputError("Name the file that holds the table: set data.")
    else:
        name, sheets = Path(source.data).name, open_file(source.data, keep, source.encoding)
        if source.sheet or len(sheets) == 1:
            chosen = find_sheet(name, sheets, source.sheet) if source.sheet else next(iter(sheets))
            sheet = find_table(sheets[chosen]())
        else:
            sheet = _only_fitting(name, tables_in(sheets), wanted)
    if not len(sheet):
        raise InputError(f"There are no rows under the headings of {sheet.file_name}.")
    return replace(sheet, decimal=source.decimal)


def tables_in(sheets: Sheets) -> list[Sheet]:
    """The sheets that hold a table. If none does, the first one's fault is raised."""
    tables, faults = [], []
    for read in sheets.values():
        try:
            tables.append(find_table(read()))
        except InputError as fault:
            faults.append(fault)
    if not tables:
        raise max(faults, key=lambda fault: "holds no table" not in str(fault))
    return tables


def _only_fitting(file_name: str, tables: list[Sheet], wanted: Sequence[str]) -> Sheet:
    scores = [(sum(map(table.has, wanted)), bool(table.numeric)) for table in tables]
    best = [table for table, score in zip(tables, scores, strict=True) if score == max(scores)]
    if len(best) > 1:
        names = listed((quoted(table.sheet_name) for table in best), 12, "or")
        raise InputError(
            f"{file_name} has {len(best)} tables that could be meant. Set sheet to {names}."
        )
    return best[0]
