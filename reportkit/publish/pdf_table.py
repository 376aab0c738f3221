"""Fitting a table to the page: the size of its type, its columns' widths, and where it splits.

Typst can measure columns itself, but that is slow for thousands of rows and lets a wide table
run off the page.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from heapq import nlargest
from typing import Any, Self
from unicodedata import east_asian_width

from PIL import ImageFont

from reportkit.blocks import Column, Table
from reportkit.bundled import FONTS
from reportkit.publish.html_table import bar_positions

MAX_ROWS = 5_000
EXCERPT_ROWS = 200
SIZES = (8.5, 8.0, 7.5, 7.0)  # points
PADDING = 0.45  # on each side of a cell. This and what follows are in ems
GUTTER = 1.3  # before words that follow numbers, which would otherwise nearly touch
BAR_GAP = 1.2
BAR_WIDTHS = (7.0, 13.0)
WORDS_WIDTH = 13.0  # the least for a column of long names
LONGEST_WORD = 16.0


@dataclass(frozen=True)
class _Need:
    least: float
    ample: float
    indent: float

    @classmethod
    def of(cls, column: Column, before: Column | None, bold: bool) -> Self:
        longest = nlargest(40, set(column.cells), key=lambda cell: (len(cell), cell))
        widest = max((_width(cell, bold) for cell in longest), default=0)
        words = set(" ".join(column.cells).split())
        long_words = nlargest(40, words, key=lambda word: (len(word), word))
        word = max((_width(word, bold) for word in long_words), default=0)
        least = min(widest, max(WORDS_WIDTH, min(word, LONGEST_WORD)))
        if column.numeric and widest < LONGEST_WORD:
            least = widest
        if column.bars:
            least, widest = (widest + BAR_GAP + bar for bar in BAR_WIDTHS)
        label = max((_width(word, True) for word in column.label.split()), default=0)
        least = max(least, min(label, LONGEST_WORD), min(_width(column.label, True) / 3.2, 9))
        ample = max(least, widest, min(_width(column.label, True), 9))
        indent = GUTTER if before and before.numeric and not column.numeric else PADDING
        return cls(least + indent + PADDING, ample + indent + PADDING, indent)


def lay_out(table: Table, room: float) -> dict[str, Any]:
    """The table as one or more sheets of `room` points, each with the rows' names."""
    total = len(table.columns[0].cells)
    rows: Sequence[int] = range(total)
    notes = list(table.notes)
    if total > MAX_ROWS:
        rows = sorted({*range(EXCERPT_ROWS), *table.highlight[:MAX_ROWS]})
        focus = ", and those in focus" * (len(rows) > EXCERPT_ROWS)
        notes.insert(
            0,
            f"This shows the first {EXCERPT_ROWS} of {total:,} rows{focus}. A PDF holds tables of "
            f"up to {MAX_ROWS:,} rows; the web page and the data files hold them all.",
        )
    neighbours = zip(table.columns, [None, *table.columns], strict=False)
    needs = [_Need.of(column, before, bool(table.highlight)) for column, before in neighbours]
    sheets = [
        _sheet(table, rows, {position: needs[position] for position in group}, room)
        for group in _column_groups(table, needs, room / SIZES[-1])
    ]
    return {"caption": table.caption, "notes": notes, "sheets": sheets}


def _column_groups(table: Table, needs: list[_Need], room: float) -> list[list[int]]:
    key = next((n for n, column in enumerate(table.columns) if column.names_row), 0)
    if sum(need.least for need in needs) <= room:
        return [list(range(len(needs)))]
    groups = [[key]]
    for position in (n for n in range(len(needs)) if n != key):
        if sum(needs[n].least for n in (*groups[-1], position)) > room and len(groups[-1]) > 1:
            groups.append([key])
        groups[-1].append(position)
    return groups


def _sheet(
    table: Table, rows: Sequence[int], needs: dict[int, _Need], room: float
) -> dict[str, Any]:
    least = sum(need.least for need in needs.values())
    ample = sum(need.ample for need in needs.values())
    size = next((size for size in SIZES if least * size <= room), SIZES[-1])
    share = min((room / size - least) / (ample - least), 1) if ample > least else 0
    widths = {n: need.least + share * (need.ample - need.least) for n, need in needs.items()}
    # A table that nearly fills the line looks better filling it.
    used = sum(widths.values()) * size
    stretch = room / used if used > 0.6 * room else 1.15
    columns = [(table.columns[n], width * stretch, needs[n].indent) for n, width in widths.items()]
    cells = [_cells(column, rows, width - indent - PADDING) for column, width, indent in columns]
    bar = BAR_WIDTHS[0] + share * (BAR_WIDTHS[1] - BAR_WIDTHS[0])
    focus = set(table.highlight)
    return {
        "size": size,
        "padding": PADDING * size,
        "bar_width": size * bar * stretch,
        "columns": [
            {
                "label": breakable(column.label, width - indent - PADDING),
                "width": width * size,
                "indent": indent * size,
                "numeric": column.numeric,
                "limit": f"{column.bars.limit:,.0f}" if column.bars else None,
            }
            for column, width, indent in columns
        ],
        "rows": list(zip(*cells, strict=True)),
        "highlight": [place for place, row in enumerate(rows) if row in focus],
    }


def _cells(column: Column, rows: Sequence[int], room: float) -> list[Any]:
    if column.bars:
        bars = bar_positions(column.bars)
        return [(column.cells[row], bars[row]) for row in rows]
    return [breakable(column.cells[row], room) for row in rows]


def breakable(text: str, room: float) -> str:
    """Let a word that is wider than `room` ems break anywhere, so that it cannot overlap."""
    if len(text) <= room:
        return text

    def loosen(word: re.Match[str]) -> str:
        return "\u200b".join(word[0]) if _width(word[0], False) > room else word[0]

    return re.sub(rf"[^\s\u2e80-\ud7ff]{{{max(int(room), 1)},}}", loosen, text)


def _width(text: str, bold: bool) -> float:
    return 1.02 * sum(_letter_width(letter, bold) for letter in text)


@cache
def _letter_width(letter: str, bold: bool) -> float:
    if east_asian_width(letter) in "WF":
        return 1.0
    if letter > "\u052f" and letter.isalpha():
        return 0.75  # another font will draw it
    return _font(bold).getlength("0" if letter.isdigit() else letter) / 1000


@cache
def _font(bold: bool) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(FONTS / f"ReportkitSans-{'Bold' if bold else 'Regular'}.ttf", 1000)
