"""Filling the PDF's pages.

A figure or a short table cannot break, so one that does not fit leaves a gap, and Typst has no
setting for that. We lay out drafts, and at each wide gap let a longer table break, or shrink
the figures a little, or let the text run on ahead. The part that `gives_away` the
answers starts a new page only if an exercise is on this one. Lengths are in points.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from reportkit.blocks import Table
from reportkit.publish.edition.table_layout import (
    PADDING,
    UNBROKEN_LINES,
    UNBROKEN_ROWS,
    SheetColumn,
    TableSheet,
    breakable,
    fit_table,
    lines_in,
)

Flow = list[dict[str, Any]]

TOLERATED_GAP = 0.2  # of a page
LEAST_SCALE = 0.72  # which keeps a figure's labels above 6 points
SLACK = 27.0  # for the space above a heading, which the top of a page does not have
LOOK_AHEAD = 6  # figures and tables in a draft, so that time grows only as the report does
TALL_ROW_LINES = 20  # a row that may be taller can run on to the next page


class PartEnd(NamedTuple):
    page: int
    depth: float  # below the top margin


def fill_pages(flow: Flow, height: float, draft: Callable[[Flow], list[PartEnd]]) -> None:
    """Change the flow in place. `draft` says where each part ends, if the first starts a page."""
    start = 0  # a part that is known to start a page
    settled = 0  # nothing before this part is left to decide
    while ahead := [n for n in range(settled, len(flow)) if _is_rigid(flow[n])][:LOOK_AHEAD]:
        parts = flow[start : ahead[-1] + 1]
        if any(part["kind"] == "contents" for part in parts):  # its length depends on the rest
            parts += [part for part in flow[ahead[-1] + 1 :] if part["kind"] == "section"]
        ends = dict(enumerate(draft(parts), start))
        for position in ahead:
            settled, part = position + 1, flow[position]
            first = _first_of_group(flow, ends, position)
            if first == start or flow[first].get("new_page"):
                start = first
                continue
            before = ends[first - 1]
            if part["kind"] == "imprint":
                _save_last_page(flow, ends, position, height)
                continue
            above = [flow[n] for n in range(start, first) if ends[n].page == before.page]
            if before.page == ends[position].page:
                if "gives_away" in part and any(other["kind"] == "answer" for other in above):
                    flow[first - 1]["ends_page"], start = True, first
                    break
                continue
            gap = height - before.depth
            if gap > TOLERATED_GAP * height and part.get("may_break"):
                for sheet in part["sheets"]:
                    sheet["unbroken"] = False
                break
            if gap > TOLERATED_GAP * height and "gives_away" not in part:
                if _shrink(part, above, ends[position].depth + SLACK - gap):
                    start = position + 1
                    break
                if _let_words_pass(flow, position):
                    settled = position
                    break
            if len(part.get("sheets", ())) < 2:  # so it starts on the page where it ends
                start = first


def _save_last_page(flow: Flow, ends: dict[int, PartEnd], imprint: int, height: float) -> None:
    """If it holds only a few lines, the figures on the page before make room for them."""
    before, last = ends[imprint - 1], ends[imprint]
    gap = (height - before.depth) * (before.page < last.page)
    if last.depth < TOLERATED_GAP * height:
        above = [flow[n] for n in ends if ends[n].page == last.page - 1]
        _shrink({"kind": "imprint"}, above, last.depth + SLACK - gap)


def _is_rigid(part: dict[str, Any]) -> bool:
    is_short = any(sheet["unbroken"] for sheet in part.get("sheets", ()))
    return is_short or part["kind"] in ("figure", "imprint") or "gives_away" in part


def _first_of_group(flow: Flow, ends: dict[int, PartEnd], position: int) -> int:
    """The first of the headings and leading words that have come to this part's page with it."""
    first = position
    while first - 1 in ends and ends[first - 1].page == ends[position].page:
        if not flow[first - 1].get("sticky"):
            break
        first -= 1
    return first


def _shrink(late: dict[str, Any], above: Flow, excess: float) -> bool:
    """Bring a figure or table back to the page before, at a like cost to each figure there."""
    figures = [part for part in (late, *above) if part["kind"] == "figure"]
    scale = 1 - excess / (sum(part["height"] for part in figures) or 1e-9)
    if scale < LEAST_SCALE:
        return False
    for part in figures:
        part["width"] *= scale
        part["height"] *= scale
    late["ends_page"] = True
    return True


def _let_words_pass(flow: Flow, position: int) -> bool:
    """Leave some of its own section before the figure. No heading is left with nothing under it."""
    before, after = flow[position - 1], flow[position + 1]
    passing = ("prose", "markup", "table") if flow[position]["kind"] == "figure" else ()
    if before.get("sticky") and before["kind"] != "section":
        before["sticky"] = False
    elif after["kind"] in passing and not after["sticky"]:
        flow[position : position + 2] = after, flow[position]
    else:
        return False
    return True


def lay_out(table: Table, points: float) -> dict[str, Any]:
    sheets, notes = fit_table(table, points)
    drawn = [_sheet(sheet, set(table.highlight), table.pinned) for sheet in sheets]
    may_break = table.rows > UNBROKEN_ROWS or len(sheets) > 1
    return {"caption": table.caption, "notes": notes, "sheets": drawn, "may_break": may_break}


def _sheet(sheet: TableSheet, focus: set[int], pinned: int) -> dict[str, Any]:
    size = sheet.size
    # Typst sets a cell twice if it must find the row's height itself.
    known = sheet.rows if len(sheet.rows) > UNBROKEN_LINES else ()
    return {
        "size": size,
        "padding": PADDING * size,
        "bar_width": sheet.bar_width * size,
        "columns": [
            {
                "label": _label(fitted),
                "upright": bool(fitted.column.marks),
                "shades": (shades := fitted.column.shades) and [shades[row] for row in sheet.rows],
                "width": fitted.width * size,
                "indent": fitted.indent * size,
                "numeric": fitted.column.numeric,
                "ends": fitted.column.bars and fitted.column.bars.ends,
                "spine": bool(fitted.column.bars and fitted.column.bars.sides),
            }
            for fitted in sheet.columns
        ],
        "rows": list(zip(*(_cells(fitted, sheet.rows) for fitted in sheet.columns), strict=True)),
        "highlight": [place for place, row in enumerate(sheet.rows) if row in focus],
        "pinned": pinned,
        "unbroken": sheet.is_short,
        "lines": [None if row in focus or row < pinned else _lines(sheet, row) for row in known],
        "has_tall_row": any(
            len(cell) + fitted.room * cell.count("\n") > TALL_ROW_LINES * fitted.room
            for fitted in sheet.columns
            for cell in fitted.column.cells
        ),
    }


def _label(fitted: SheetColumn) -> str:
    column = fitted.column
    return column.label if column.marks else breakable(column.label, fitted.room)


def _lines(sheet: TableSheet, row: int) -> int | None:
    counts = [
        lines_in(fitted.column.cells[row], fitted.room - sheet.bar_room(fitted))
        for fitted in sheet.columns
        if not fitted.column.marks
    ]
    return None if None in counts else max(filter(None, counts), default=1)


def _cells(fitted: SheetColumn, rows: Sequence[int]) -> list[Any]:
    column, room = fitted.column, fitted.room
    if column.bars:
        bars = column.bars.positions
        return [(column.cells[row], bars[row]) for row in rows]
    if column.marks:
        return [column.cells[row] for row in rows]
    return [breakable(column.cells[row], room) for row in rows]
