"""The look of OpenDocument sheets. Each cell holds the text that it shows, beside its value."""

from collections.abc import Callable
from functools import lru_cache
from xml.parsers import expat
from zipfile import ZipFile

from reportkit.data.files.look import Look, as_percent, check_extent, is_plain_zero
from reportkit.data.limits import MAX_COLUMNS
from reportkit.data.values.cells import UNCALCULATED, read_cell

_CELLS = ("table:table-cell", "table:covered-table-cell")
_MOST_ROWS = 1 << 20


def ods_looks(file_name: str, archive: ZipFile) -> Callable[[str], Look]:
    content = _ContentParser(file_name)
    with archive.open("content.xml") as file:
        content.parser.ParseFile(file)
    return content.looks.__getitem__


class _ContentParser:
    def __init__(self, file_name: str) -> None:
        self.file_name, self.look = file_name, Look()
        self.looks: dict[str, Look] = {}
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartElementHandler, self.parser.EndElementHandler = self.start, self.end
        self.rows = self.columns = self.described = range(0)  # a row or a cell may be repeated
        self.width = self.earlier_cells = self.cells = 0
        self.cell: dict[str, str] = {}
        self.shown: list[str] | None = None

    def start(self, name: str, attributes: dict[str, str]) -> None:
        if name in _CELLS:
            self.columns = _following(self.columns, attributes, "columns")
            self.cell, self.shown = attributes, None
        elif name == "text:p":
            self.shown = []  # a comment's paragraphs come before the cell's own
            self.parser.CharacterDataHandler = self.shown.append
        elif name == "table:table-row":
            self.rows, self.columns = _following(self.rows, attributes, "rows"), range(0)
            if _is_hidden(attributes):
                self.look.hidden_rows.update(self.rows[: max(_MOST_ROWS - self.rows.start, 0)])
        elif name == "table:table-column":
            self.described = _following(self.described, attributes, "columns")
            if _is_hidden(attributes):
                self.look.hidden_columns.update(self.described[:MAX_COLUMNS])
        elif name == "table:table":
            self.look = self.looks[attributes.get("table:name", "")] = Look()
            self.rows = self.described = range(0)
            self.width, self.earlier_cells = 0, self.cells

    def end(self, name: str) -> None:
        if name == "text:p":
            self.parser.CharacterDataHandler = None
        elif name in _CELLS and ("office:value-type" in self.cell or "table:formula" in self.cell):
            self.width = max(self.width, self.columns.stop)
            self.cells = self.earlier_cells + self.rows.stop * self.width
            check_extent(self.file_name, self.cells, 1)  # all the sheets are loaded at once
            if (text := self.text()) is not None:
                for row in self.rows:
                    self.look.texts[row] |= dict.fromkeys(self.columns, text)
            if (height := int(self.cell.get("table:number-rows-spanned", 1))) > 1:
                top = self.rows.start
                self.look.merged.append((self.columns.start, top, top + height - 1))

    def text(self) -> str | None:
        """What the cell shows, where that is not its value."""
        kind = self.cell.get("office:value-type")
        if kind is None:
            return UNCALCULATED if self.shown is None else None
        if kind not in ("float", "percentage", "currency") or "office:value" not in self.cell:
            return None
        shown = None if self.shown is None else "".join(self.shown).strip()
        return _number_text(float(self.cell["office:value"]), shown, kind == "percentage")


@lru_cache(maxsize=20_000)
def _number_text(value: float, shown: str | None, is_percent: bool) -> str | None:
    if shown is not None and read_cell(shown).kind not in ("number", "fraction", "garbled"):
        return None if is_plain_zero(value, shown) else shown
    if is_percent or (shown or "").endswith("%"):
        return as_percent(value, int(is_percent))
    is_padded = shown and shown.isdecimal() and shown[0] == "0" and int(shown) == value
    return shown if is_padded else None


def _following(last: range, attributes: dict[str, str], what: str) -> range:
    return range(last.stop, last.stop + int(attributes.get(f"table:number-{what}-repeated", 1)))


def _is_hidden(attributes: dict[str, str]) -> bool:
    return attributes.get("table:visibility", "visible") != "visible"
