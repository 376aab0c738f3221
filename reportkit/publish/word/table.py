"""A table in Word: one header row that repeats, no merged cell, and a bar beside each interval.

Word breaks a word or a number that is too wide for its cell, so columns need room to spare.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from reportkit.blocks import Bars, Table
from reportkit.publish.edition.table_layout import (
    BAR_GAP,
    LONGEST_WORD,
    PADDING,
    SIZES,
    UNBROKEN_ROWS,
    SheetColumn,
    TableSheet,
    fit_table,
    width_of,
)
from reportkit.publish.word.package import WordPackage
from reportkit.publish.word.xml import (
    KEEP_WITH_NEXT,
    TAB,
    TWIPS,
    escaped,
    indent,
    run,
    shading,
    tab_stops,
)

KEPT_ROWS = 3  # at each end of a table that may break
MARK_WIDTH = 1.5  # points
BAR_INSETS = 4, 8  # points: before a bar, and for its cell's margins

_FOCUS, _PINNED = shading("FDEBDF"), shading("F5F6F7")
_UPRIGHT = '<w:textDirection w:val="btLr"/><w:vAlign w:val="center"/>'
_MARK = "1D2125"
# Verdana and DejaVu Sans, the widest of the usual fonts, against the one that we measure.
WIDER_BOLD, WIDER = 1.28, 1.16
CELL_MARGINS = 6  # points
SHORTEST_BAR = 7.0  # ems


def table_of(
    package: WordPackage,
    caption: str,
    widths: Sequence[float],
    rows: Iterable[Iterable[str]],
    header_height: float = 0,
) -> str:
    """The first row is the header. Each cell is whole, as `cell` makes it."""
    header, *body = ("".join(cells) for cells in rows)
    twips = [round(width * TWIPS) for width in widths]
    grid = "".join(f'<w:gridCol w:w="{width}"/>' for width in twips)
    name = caption and f'<w:tblCaption w:val="{escaped(caption[:255])}"/>'
    height = f'<w:trHeight w:val="{round(header_height * TWIPS)}"/>' if header_height else ""
    return (
        f'<w:tbl><w:tblPr><w:tblStyle w:val="{package.ids["ReportTable"]}"/>'
        f'<w:tblW w:w="{sum(twips)}" w:type="dxa"/><w:tblLayout w:type="fixed"/>'
        f'<w:tblLook w:val="0420"/>{name}</w:tblPr><w:tblGrid>{grid}</w:tblGrid>'
        f"<w:tr><w:trPr><w:cantSplit/>{height}<w:tblHeader/></w:trPr>{header}</w:tr>"
        + "".join(f"<w:tr><w:trPr><w:cantSplit/></w:trPr>{cells}</w:tr>" for cells in body)
        + "</w:tbl>"
    )


def cell(width: float, content: str, look: str = "") -> str:
    size = f'<w:tcW w:w="{round(width * TWIPS)}" w:type="dxa"/>'
    return f"<w:tc><w:tcPr>{size}{look}</w:tcPr>{content}</w:tc>"


def heading_cell(width: float, content: str) -> str:
    return cell(width, content, '<w:vAlign w:val="bottom"/>')


def _aligned(side: str) -> str:
    return f'<w:jc w:val="{side}"/>'


class SheetWriter:
    def __init__(self, package: WordPackage, table: Table, sheet: TableSheet, noted: bool) -> None:
        """A sheet that is `noted` keeps its last row with the notes that follow."""
        self.package, self.table, self.sheet = package, table, sheet
        self.marked = dict.fromkeys(range(table.pinned), _PINNED)
        self.marked |= dict.fromkeys(table.highlight, _FOCUS)
        rows = sheet.rows
        is_whole = len(rows) <= UNBROKEN_ROWS and sheet.is_short
        kept = rows if is_whole else [*rows[: KEPT_ROWS - 1], *rows[-KEPT_ROWS:]]
        self.kept = set(kept) - set(() if noted else rows[-1:])
        self.size, self.heading_size = map(self._size_for, ("TableText", "TableHeading"))

    def _size_for(self, style: str) -> str:
        """A style is overruled only where its type would not fit."""
        fits = self.package.size_of(style) <= self.sheet.size + 0.01
        return "" if fits else f'<w:sz w:val="{int(2 * self.sheet.size + 0.01)}"/>'

    def write(self) -> str:
        sheet = self.sheet
        widths, columns = [], []
        for fitted in sheet.columns:
            bars = fitted.column.bars
            bar_width = (sheet.bar_room(fitted) - PADDING) * sheet.size if bars else 0
            widths.append(fitted.width * sheet.size - bar_width)
            columns.append(self._words(fitted, widths[-1]))
            if bars:
                widths.append(bar_width)
                columns.append(self._bars(bars, bar_width))
        # Word does not make a row as tall as the headings that run up it.
        upright = (width_of(c.column.label, True) + 2 for c in sheet.columns if c.column.marks)
        height, rows = 1.1 * sheet.size * max(upright, default=0), zip(*columns, strict=True)
        return table_of(self.package, self.table.caption, widths, rows, height)

    def _words(self, fitted: SheetColumn, width: float) -> list[str]:
        column, paragraph = fitted.column, self.package.paragraph
        layout = indent((fitted.indent - PADDING) * self.sheet.size)
        side = "right" if column.numeric else "left"  # LibreOffice's own style centres headings
        label = run(column.label, self.heading_size)
        heading = paragraph("TableHeading", label, layout + _aligned(side))
        cells = [cell(width, heading, _UPRIGHT) if column.marks else heading_cell(width, heading)]
        if column.marks or column.numeric:
            layout += _aligned("center" if column.marks else side)
        for row in self.sheet.rows:
            look = f"<w:b/>{self.size}" if row in self.marked else self.size
            content = paragraph("TableText", run(column.cells[row], look), self._keep(row) + layout)
            shade = column.shades and column.shades[row] and shading(column.shades[row][1:])
            cells.append(cell(width, content, shade or self.marked.get(row, "")))
        return cells

    def _bars(self, bars: Bars, width: float) -> list[str]:
        """A bar is three shaded tabs, which weigh far less than a drawing in each row."""
        paragraph = self.package.paragraph
        start, end = BAR_INSETS
        room = width - start - end
        axis = tab_stops(start + room, align="right") + indent(start) + _aligned("left")
        ends = TAB.join(run(end, self.heading_size) for end in bars.ends)
        cells = [heading_cell(width, paragraph("TableHeading", ends, axis))]
        ink = bytes.fromhex(self.package.document.imprint.ink[1:])
        colour = bytes(round(level + 0.42 * (255 - level)) for level in ink).hex()
        pieces = "".join(
            f"<w:r><w:rPr>{shading(fill)}</w:rPr><w:tab/></w:r>" for fill in (colour, _MARK, colour)
        )
        positions, scale = bars.positions, (room - 2 * MARK_WIDTH) / 100
        for row in self.sheet.rows:
            low, point, high = (start + scale * place for place in positions[row] or (0, 0, 0))
            low, high = min(low, point), max(high, point)
            # Each tab needs some width, or it would run on to the next stop.
            stops = point + MARK_WIDTH / 2, point + 1.5 * MARK_WIDTH, high + 2 * MARK_WIDTH
            layout = self._keep(row) + tab_stops(*stops) + indent(low)
            content = paragraph("IntervalBar", pieces if positions[row] else "", layout)
            cells.append(cell(width, content, self.marked.get(row, "")))
        return cells

    def _keep(self, row: int) -> str:
        return KEEP_WITH_NEXT if row in self.kept else ""


def fit_for_word(table: Table, points: float, size: float) -> tuple[list[TableSheet], list[str]]:
    """In type of up to this size, as long as that costs the table no column."""
    sheets, notes = fit_table(table, points)
    if (scale := size / SIZES[0]) > 1:
        larger, its_notes = fit_table(table, points / scale)
        if (len(larger), its_notes) == (len(sheets), notes):
            sheets = [replace(sheet, size=sheet.size * scale) for sheet in larger]
    return [_eased(sheet, points, bool(table.highlight)) for sheet in sheets], notes


def _eased(sheet: TableSheet, points: float, bold: bool) -> TableSheet:
    """Tight columns take what the bars, the loose columns and the rest of the line can spare.

    If that is too little, the type gets smaller.
    """
    margins = CELL_MARGINS / sheet.size
    gaps = [
        fitted.width - sheet.bar_room(fitted) - _need(fitted, bold) - margins
        for fitted in sheet.columns
    ]
    bars = sum(bool(fitted.column.bars) for fitted in sheet.columns)
    of_bar = max(sheet.bar_width + BAR_GAP - SHORTEST_BAR, 0)
    unused = max(points / sheet.size - sum(fitted.width for fitted in sheet.columns), 0)
    short = -sum(gap for gap in gaps if gap < 0)
    spare = sum(gap for gap in gaps if gap > 0) + bars * of_bar
    if not short:
        return sheet
    if short > unused + spare and sheet.size - 0.5 >= SIZES[-1]:
        return _eased(replace(sheet, size=sheet.size - 0.5), points, bold)
    met = min((unused + spare) / short, 1)
    given = min(max(short - unused, 0) / spare, 1) if spare else 0
    columns = [
        replace(
            fitted,
            width=fitted.width
            - gap * (met if gap < 0 else given)
            - (given * of_bar if fitted.column.bars else 0),
        )
        for fitted, gap in zip(sheet.columns, gaps, strict=True)
    ]
    return replace(sheet, columns=columns, bar_width=sheet.bar_width - given * of_bar)


def _need(fitted: SheetColumn, bold: bool) -> float:
    """In a wide font: its heading's longest word, and its cells unless they were meant to wrap."""
    column = fitted.column
    if column.marks:  # its heading runs upward
        return fitted.width - 2 * PADDING
    cells = max(
        (width_of(text, bold) for text in set("\n".join(column.cells).split("\n"))), default=0
    )
    cells = cells * WIDER if cells <= 1.001 * fitted.room else fitted.room
    word = max((width_of(word, True) for word in column.label.split()), default=0)
    return max(cells, min(word, LONGEST_WORD) * WIDER_BOLD) + fitted.indent - PADDING
