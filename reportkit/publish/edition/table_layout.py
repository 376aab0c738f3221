"""Fitting a table to the page: the size of its type, its columns' widths, and where it splits.

Typst and Word can measure columns, but that is slow for thousands of rows and lets a wide table
run off the page. Widths here are in ems unless they are said to be in points.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from heapq import nlargest
from math import ceil
from typing import Self
from unicodedata import east_asian_width

from PIL import ImageFont

from reportkit.blocks import Column, Table
from reportkit.bundled import FONTS
from reportkit.text import say
from reportkit.text.words import number

# Typst takes about a second and 100 MB for each 7,000 cells.
MAX_ROWS, MAX_CELLS = 5_000, 60_000
EXCERPT_ROWS = 200
APPENDIX_ROWS = 120  # a longer table would bury what follows it
OWN_PAGES_ROWS = 1_000  # Typst sets a longer appendix sooner if it starts a page
UNBROKEN_LINES = 26  # a table up to this tall is kept on one page, unless that leaves a wide gap
UNBROKEN_ROWS = 15  # and one this short is, whatever the gap
SIZES = (8.5, 8.0, 7.5, 7.0)  # points
PADDING = 0.45  # on each side of a cell
GUTTER = 1.3  # before words that follow numbers, which would otherwise nearly touch
BAR_GAP = 1.2
BAR_WIDTHS = (7.0, 13.0)
MARK_WIDTHS = (2.2, 2.8)
WORDS_WIDTH = 13.0  # the least for a column of long names
TIGHT_WORDS_WIDTH = 9.0  # unless that would split the table
LONGEST_WORD = 16.0
_LATIN = re.compile(r"[ -~¡-¬®-ſ–—‘’“”−]*")
# A line can surely break at these spaces, and perhaps at others.
_BREAK = re.compile(r"(?<=[\w.,)&%]) (?=[\w(&])")


@dataclass(frozen=True)
class SheetColumn:
    column: Column
    width: float
    indent: float

    @property
    def room(self) -> float:
        return self.width - self.indent - PADDING


@dataclass(frozen=True)
class TableSheet:
    """As many of a table's columns as fit across a page."""

    columns: list[SheetColumn]
    rows: Sequence[int]  # those that are shown
    size: float  # points
    bar_width: float

    def bar_room(self, fitted: SheetColumn) -> float:
        """How much of a column's width is taken by its bars."""
        return self.bar_width + BAR_GAP if fitted.column.bars else 0

    @property
    def is_short(self) -> bool:
        if len(self.rows) > UNBROKEN_LINES:
            return False
        lines = (
            [ceil(width_of(cell) / max(c.room, 1)) + cell.count("\n") for cell in c.column.cells]
            for c in self.columns
        )
        return sum(map(max, zip(*lines, strict=True))) <= UNBROKEN_LINES


@dataclass(frozen=True)
class _Measured:
    column: Column
    least: float
    ample: float
    indent: float
    give: float = 0  # what it can spare of the least, if more of its cells wrap

    @classmethod
    def of(cls, column: Column, before: Column | None, bold: bool) -> Self:
        if column.marks:
            return cls(column, *MARK_WIDTHS, PADDING)
        widest = _widest("\n".join(column.cells).split("\n"), bold)
        word = _widest(" ".join(column.cells).split(), bold)
        least = min(widest, max(WORDS_WIDTH, min(word, LONGEST_WORD)))
        if column.numeric and widest < LONGEST_WORD:
            least = widest
        if column.bars:
            least, widest = (widest + BAR_GAP + bar for bar in BAR_WIDTHS)
        label, label_word = width_of(column.label, True), _widest(column.label.split(), True)
        least = max(least, min(label_word, LONGEST_WORD), min(label / 3.2, 9))
        ample = max(least, widest, min(label, 9))
        indent = GUTTER if before and before.numeric and not column.numeric else PADDING
        give = 0 if column.numeric else max(least - max(TIGHT_WORDS_WIDTH, word, label_word), 0)
        return cls(column, least + indent + PADDING, ample + indent + PADDING, indent, give)


def _widest(texts: Iterable[str], bold: bool) -> float:
    longest = nlargest(200, set(texts), key=lambda text: (len(text), text))
    return max((width_of(text, bold) for text in longest), default=0)


def is_too_long(table: Table) -> bool:
    cells = table.rows * len(table.columns)
    return table.rows > MAX_ROWS or (cells > MAX_CELLS and table.rows > EXCERPT_ROWS)


def pointer_to(table: Table) -> str:
    """Return the sentence that points to the appendix."""
    passage = "page.first-in-appendix" if is_too_long(table) else "page.in-appendix"
    return say(passage, rows=number(table.rows))


def fit_table(table: Table, points: float) -> tuple[list[TableSheet], list[str]]:
    """The table as one or more sheets of that width, each with the rows' names, and its notes."""
    rows: Sequence[int] = range(table.rows)
    notes = list(table.notes)
    if is_too_long(table):
        rows = sorted({*range(EXCERPT_ROWS), *table.highlight[:EXCERPT_ROWS]})
        passage = "page.first-rows-and-focus" if len(rows) > EXCERPT_ROWS else "page.first-rows"
        shown = say(passage, shown=EXCERPT_ROWS, rows=number(table.rows))
        most = say("page.most-rows", rows=number(MAX_ROWS), cells=number(MAX_CELLS))
        notes.insert(0, f"{shown} {most}")
    neighbours = zip(table.columns, [None, *table.columns], strict=False)
    columns = [_Measured.of(*pair, bold=bool(table.highlight)) for pair in neighbours]
    if dropped := _drop_optional(columns, points / SIZES[-2]):
        notes.append(say("page.left-out", columns="; ".join(dropped)))
    groups = _column_groups(columns, points / SIZES[-1])
    return [_sheet(group, rows, points) for group in groups], notes


def _least(columns: Iterable[_Measured]) -> float:
    return sum(measured.least for measured in columns)


def _drop_optional(columns: list[_Measured], room: float) -> list[str]:
    """Remove optional columns, rightmost first, until the rest fit. Returns their labels."""
    dropped: list[str] = []
    for position in reversed(range(1, len(columns))):
        if columns[position].column.optional and _least(columns) > room:
            dropped.insert(0, columns.pop(position).column.label)
    return dropped


def _column_groups(columns: list[_Measured], room: float) -> list[list[_Measured]]:
    lacking, give = _least(columns) - room, sum(measured.give for measured in columns)
    if lacking <= 0:
        return [columns]
    if lacking <= give:
        return [[replace(each, least=each.least - each.give * lacking / give) for each in columns]]
    first = next((at for at, measured in enumerate(columns) if measured.column.names_row), 0)
    # Namesakes are told apart by their group, which follows the name and can be filtered on.
    last = first + any(measured.column.filter for measured in columns[first + 1 : first + 2])
    names = columns[first : last + 1]
    groups = [names.copy()]
    for measured in columns[:first] + columns[last + 1 :]:
        if _least([*groups[-1], measured]) > room and len(groups[-1]) > len(names):
            groups.append(names.copy())
        groups[-1].append(measured)
    return groups


def _sheet(columns: list[_Measured], rows: Sequence[int], points: float) -> TableSheet:
    least, ample = _least(columns), sum(measured.ample for measured in columns)
    size = next((size for size in SIZES if least * size <= points), SIZES[-1])
    share = min((points / size - least) / (ample - least), 1) if ample > least else 1
    widths = [measured.least + share * (measured.ample - measured.least) for measured in columns]
    # A table that nearly fills the line looks better filling it.
    used = sum(widths) * size
    stretch = points / used if used > 0.6 * points else 1.15
    fitted = [
        SheetColumn(measured.column, width * stretch, measured.indent)
        for measured, width in zip(columns, widths, strict=True)
    ]
    bar_width = stretch * (BAR_WIDTHS[0] + share * (BAR_WIDTHS[1] - BAR_WIDTHS[0]))
    return TableSheet(fitted, rows, size, bar_width)


def width_of(text: str, bold: bool = False) -> float:
    return 1.02 * sum(_letter_width(letter, bold) for letter in text)


def breakable(text: str, room: float) -> str:
    """Let a word that is wider than `room` break anywhere, so that it cannot overlap."""
    if len(text) <= room:
        return text

    def loosen(word: re.Match[str]) -> str:
        return "\u200b".join(word[0]) if width_of(word[0]) > room else word[0]

    # A line can already break after a slash, and anywhere in Chinese, Japanese or Korean.
    return re.sub(rf"[^\s/\u2e80-\ud7ff]{{{max(int(room), 1)},}}", loosen, text)


def lines_in(text: str, room: float) -> int | None:
    """How many lines the text will take, or None if only the typesetter can tell."""
    if len(text) <= room and text.isprintable():
        return 1
    if not _LATIN.fullmatch(text):
        return None
    widths = [_word_width(word) for word in _BREAK.split(text)]
    most, fewest = (_lines(widths, room * slack) for slack in (1.001, 1.05))
    return most if most == fewest and max(widths) <= 1.001 * room else None


_word_width = lru_cache(maxsize=10_000)(width_of)


def _lines(widths: list[float], room: float) -> int:
    space = _word_width(" ")
    lines, used = 1, -space
    for width in widths:
        used += space + width
        if used > room:
            lines, used = lines + 1, width
    return lines


@cache
def _letter_width(letter: str, bold: bool) -> float:
    if not letter.isprintable():  # Pillow fails on some, such as a carriage return
        letter = " "
    if east_asian_width(letter) in "WF":
        return 1.0
    if letter > "\u052f" and letter.isalpha():
        return 0.75  # another font will draw it
    return _font(bold).getlength("0" if letter.isdigit() else letter) / 1000


@cache
def _font(bold: bool) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(FONTS / f"ReportkitSans-{'Bold' if bold else 'Regular'}.ttf", 1000)
