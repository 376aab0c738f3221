"""Tables, cards and maps as a page and its script take them. They are most of its weight."""

import gzip
import re
from base64 import b64encode
from html import escape
from typing import Any

import orjson
from markupsafe import Markup

from reportkit.blocks import Cards, Column, Figure, Table
from reportkit.publish.edition.document import Document

FIRST_ROWS = 50  # of a searchable table, with the rest a click away
WHOLE_TABLE_ROWS = 120

Look = tuple[str, str]  # a cell's shade, and the word that a screen reader says for its mark
_UNDER = re.compile(r"\n(.+)")
_SHARED = ("paths", "borders", "names", "units", "groups", "details")


def table_rows(table: Table) -> Markup:
    """Rows past the first go in a body of their own, which a browser need not lay out."""
    classes = {look: f"<td class=look{n}>" for n, look in enumerate(cell_looks(table))}
    columns = [_cells(column, classes) for column in table.columns]
    starts = dict.fromkeys(range(table.pinned), "<tr class=pinned>")
    starts |= dict.fromkeys(table.highlight, "<tr class=focus>")
    rows = [
        f"{starts.get(position, '<tr>')}{''.join(cells)}\n"
        for position, cells in enumerate(zip(*columns, strict=True))
    ]
    cut = FIRST_ROWS if table.searchable and len(rows) > WHOLE_TABLE_ROWS else len(rows)
    rest = f"<tbody class=rest>{''.join(rows[cut:])}</tbody>" if rows[cut:] else ""
    return Markup(f"<tbody>{''.join(rows[:cut])}</tbody>{rest}")


def sort_keys(table: Table) -> list[list[int | None] | None]:
    """For each column with its own order, each row's place in it: shorter than the values."""
    keys: list[list[int | None] | None] = []
    for column in table.columns:
        values = column.sort_by or []
        places = {value: n for n, value in enumerate(sorted({v for v in values if v is not None}))}
        keys.append([None if value is None else places[value] for value in values] or None)
    return keys


def cell_looks(table: Table) -> list[Look]:
    """Each is a class of cell, in the table's own style sheet."""
    return sorted({look for column in table.columns for look in _looks(column)} - {("", "")})


def _looks(column: Column) -> list[Look]:
    if not (column.shades or column.marks):
        return []
    shades = column.shades or [""] * len(column.cells)
    return [(s, column.marks.get(cell, "")) for s, cell in zip(shades, column.cells, strict=True)]


def _cells(column: Column, classes: dict[Look, str]) -> list[str]:
    if looks := _looks(column):
        # In a grid, a verdict stands under its figure.
        cells = [_UNDER.sub(r" <small>\1</small>", escape(c, quote=False)) for c in column.cells]
        return [classes.get(look, "<td>") + cell for look, cell in zip(looks, cells, strict=True)]
    start = "<th scope=row>" if column.names_row else "<td>"
    cells = [start + escape(cell, quote=False) for cell in column.cells]
    if not column.bars:
        return cells
    rows = zip(cells, column.bars.positions, strict=True)
    return [
        cell + ('<i style="--l:{:g};--p:{:g};--h:{:g}"></i>'.format(*bar) if bar else "")
        for cell, bar in rows
    ]


def packed_cards(cards: Cards, sheets: dict[str, Any] | None) -> str:
    data = cards.model_dump(exclude={"facts", "tables"}) | {"sheets": sheets}
    data["facts"] = list(map(_column, cards.facts))
    data["tables"] = [
        table.model_dump(include={"caption", "notes", "units"})
        | {"columns": list(map(_column, table.columns))}
        for table in cards.tables
    ]
    return pack(orjson.dumps(data))


def _column(column: Column) -> dict[str, Any]:
    bars = column.bars and column.bars.positions
    data = column.model_dump(include={"label", "cells", "numeric", "names_row", "shades"})
    return data | {"bars": bars, "sides": column.bars and column.bars.sides}


def map_data(document: Document) -> dict[str, Any] | None:
    """Each outline or name stands once in `texts`, however many of the maps refer to it."""
    texts: dict[str, int] = {}
    maps = {}
    for figure in document.all(Figure):
        if areas := figure.areas:
            maps[figure.name] = areas.model_dump() | {
                "categories": [dict(each, ink=each.ink) for each in areas.categories],
                **{
                    name: [texts.setdefault(text, len(texts)) for text in getattr(areas, name)]
                    for name in _SHARED
                },
            }
    return {"texts": list(texts), "maps": maps} if maps else None


def pack(content: bytes) -> str:
    """The bytes as text, in the form that the page's script unpacks."""
    return b64encode(gzip.compress(content, compresslevel=5, mtime=0)).decode()
