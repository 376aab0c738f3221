"""The look of an xlsx sheet, from the parts that ECMA-376 describes."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from xml.etree import ElementTree
from xml.parsers import expat
from zipfile import ZipFile

from reportkit.data.files.look import COMPARISONS, Area, Look, Show, check_extent, number_format
from reportkit.data.values.cells import UNCALCULATED, UNDECIDED

_BUILT_IN = {"9": "0%", "10": "0.00%"}  # the other built-in formats change no meaning
_TRUE = ("1", "true")
_BLOCK = 1 << 22
_LAST_ROW, _LAST_COLUMN = 1_048_575, 16_383
_FILLED_COLUMN = re.compile(rb' r="([A-Z]+)[0-9]+"[^>/]*>')
_FILLED_ROW = re.compile(rb'.* r="[A-Z]+([0-9]+)"[^>/]*>', re.DOTALL)
_SIGNS = (b"hidden=", b' ht="0"', b' width="0"', b"<f>", b"<f ", b":f>", b":f ", b"dxfId=")
_OPERATORS = {
    "lessThan": ["<"],
    "lessThanOrEqual": ["<="],
    "greaterThan": [">"],
    "greaterThanOrEqual": [">="],
    "equal": ["="],
    "notEqual": ["<>"],
    "between": [">=", "<="],
}
_NUMBER = r"-?\d+(?:\.\d+)?"


class XlsxLooks:
    def __init__(self, file_name: str, archive: ZipFile) -> None:
        self.file_name, self.archive = file_name, archive
        self.members = {name.lower().replace("\\", "/"): name for name in archive.namelist()}
        main = next(iter(self._related("", "officeDocument").values()), "xl/workbook.xml")
        book, parts = self._tree(main), self._related(main, "worksheet")
        self.parts = {
            sheet.get("name"): parts.get(value, "")
            for sheet in book.iterfind(".//{*}sheet")
            for key, value in sheet.items()
            if key.endswith("}id")
        }
        self.is_stale = any(e.get("fullCalcOnLoad") in _TRUE for e in book.iterfind("{*}calcPr"))
        styles = self._tree(next(iter(self._related(main, "styles").values()), "xl/styles.xml"))
        codes = _BUILT_IN | {
            e.get("numFmtId"): e.get("formatCode", "") for e in styles.iterfind("{*}numFmts/*")
        }
        of_cells = (codes.get(e.get("numFmtId"), "") for e in styles.iterfind("{*}cellXfs/*"))
        of_rules = (e.findall("{*}numFmt") for e in styles.iterfind("{*}dxfs/*"))
        self.formats = _by_style(of_cells)
        self.rule_formats = _by_style(e[0].get("formatCode", "") if e else "" for e in of_rules)

    def __call__(self, name: str) -> Look:
        member = self.members[self.parts[name].lower()]
        if self._is_plain(member):
            return Look()
        sheet = _SheetParser(self)
        with self.archive.open(member) as file:
            sheet.parser.ParseFile(file)
        return sheet.finish()

    def _tree(self, part: str) -> ElementTree.Element:
        member = self.members.get(part.lower())
        return ElementTree.fromstring(self.archive.read(member) if member else "<absent/>")

    def _related(self, part: str, kind: str) -> dict[str, str]:
        folder, name = posixpath.split(part)
        links = self._tree(posixpath.join(folder, "_rels", f"{name}.rels"))
        found = (link for link in links if link.get("Type", "").endswith(f"/{kind}"))
        paths = {e.get("Id", ""): posixpath.join("/", folder, e.get("Target", "")) for e in found}
        return {key: posixpath.normpath(path).lstrip("/") for key, path in paths.items()}

    def _blocks(self, member: str) -> Iterator[bytes]:
        overlap = b""
        with self.archive.open(member) as file:
            for block in iter(partial(file.read, _BLOCK), b""):
                yield overlap + block
                overlap = block[-200:]

    def _is_plain(self, member: str) -> bool:
        """Most sheets need no parsing, which a search of their bytes shows ten times as fast."""
        styled = re.compile(rf""" s=["']({"|".join(self.formats)})["']""".encode())
        is_plain, rows, columns, values = "0" not in self.formats, 0, 0, 0
        for block in self._blocks(member):
            values += block.count(b"<v>")
            check_extent(self.file_name, values, 1)
            if letters := set(_FILLED_COLUMN.findall(block)):
                columns = max(columns, *(_column(text.decode()) + 1 for text in letters))
                rows = int(last[1]) if (last := _FILLED_ROW.match(block)) else rows
                check_extent(self.file_name, rows, columns)
            is_plain = is_plain and not (any(s in block for s in _SIGNS) or styled.search(block))
        return is_plain and rows > 0  # cells need not state their places


class _SheetParser:
    def __init__(self, book: XlsxLooks) -> None:
        self.book, self.look = book, Look()
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self.start
        self.row = self.column = self.right = -1
        self.element = ""
        self.is_text = self.is_formula = False
        self.results: dict[tuple[int, int], list[str]] = {}  # what each formula last gave
        self.areas: list[Area] = []
        self.rules: list[tuple[dict[str, str], list[Area], list[list[str]]]] = []

    def start(self, name: str, attributes: dict[str, str]) -> None:
        self.parser.CharacterDataHandler = None
        previous, name = self.element, name.rpartition(":")[2]
        self.element = name
        if name == "c":
            place = attributes.get("r")
            self.column = _column(place.rstrip("0123456789")) if place else self.column + 1
            self.is_text, self.is_formula = attributes.get("t") == "str", False
            if show := self.book.formats.get(attributes.get("s", "0")):
                self.look.formats[self.row][self.column] = show
        elif name in ("v", "is"):
            self.right = max(self.right, self.column)
            if self.is_formula and self.is_text:  # an empty text is a result too
                del self.results[self.row, self.column]
            elif self.is_formula:
                self.parser.CharacterDataHandler = self.results[self.row, self.column].append
            check_extent(self.book.file_name, self.row + 1, self.right + 1)
        elif name == "f" and previous == "c":  # sparklines and drop-down lists have them too
            self.is_formula, self.results[self.row, self.column] = True, []
        elif name == "row":
            self.row, self.column = int(attributes.get("r", self.row + 2)) - 1, -1
            if attributes.get("hidden") in _TRUE or attributes.get("ht") == "0":
                self.look.hidden_rows.add(self.row)
        elif name == "col":
            if attributes.get("hidden") in _TRUE or attributes.get("width") == "0":
                last = min(int(attributes["max"]), _LAST_COLUMN + 1)
                self.look.hidden_columns.update(range(int(attributes["min"]) - 1, last))
        elif name == "conditionalFormatting":
            self.areas = [_area(text) for text in attributes.get("sqref", "A1").split()]
        elif name == "cfRule":
            self.rules.append((attributes, self.areas, []))
        elif name == "formula" and self.rules:
            self.rules[-1][2].append([])
            self.parser.CharacterDataHandler = self.rules[-1][2][-1].append

    def finish(self) -> Look:
        results = {place: "".join(parts).strip() for place, parts in self.results.items()}
        # Libraries that cannot calculate write 0 for every result, and ask Excel to do it.
        unknown = {"", "0"} if self.book.is_stale and set(results.values()) <= {"", "0"} else {""}
        for row, column in (place for place in results if results[place] in unknown):
            self.look.texts[row][column] = UNCALCULATED
        for rule, areas, parts in sorted(self.rules, key=lambda r: -int(r[0].get("priority", 0))):
            if show := self.book.rule_formats.get(rule.get("dxfId", "")):
                applies = _test(rule, ["".join(part).strip() for part in parts], areas[0][0])
                self.look.rules += [(area, partial(_by_rule, applies, show)) for area in areas]
        return self.look


def _by_style(codes: Iterable[str]) -> dict[str, Show]:
    """Return the number formats that matter, by their styles' numbers."""
    return {str(style): show for style, code in enumerate(codes) if (show := number_format(code))}


def _by_rule(applies: Callable[[float], bool] | None, show: Show, value: float) -> str | None:
    if applies is None:
        shown = show(value)
        return UNDECIDED if shown is not None and not re.fullmatch(f"{_NUMBER}%?", shown) else None
    return show(value) if applies(value) else None


def _test(
    rule: dict[str, str], formulas: list[str], corner: tuple[int, int]
) -> Callable[[float], bool] | None:
    """A rule that compares each cell with fixed numbers. Any other needs Excel to work it out."""
    signs = _OPERATORS.get(rule.get("operator", ""), []) if rule.get("type") == "cellIs" else []
    tests = list(zip(signs, formulas, strict=False))
    if rule.get("type") == "expression" and formulas:
        terms = re.sub(r"^AND\((.*)\)$", r"\1", formulas[0].replace(" ", "")).split(",")
        found = [re.fullmatch(r"\$?([A-Z]+\d+)(<=|>=|<>|[<>=])(.+)", term) for term in terms]
        tests = [(match[2], match[3]) for match in found if match and _area(match[1])[0] == corner]
        tests = tests if len(tests) == len(terms) else []
    if not tests or not all(re.fullmatch(_NUMBER, limit) for _, limit in tests):
        return None
    return lambda value: all(COMPARISONS[sign](value, float(limit)) for sign, limit in tests)


@cache
def _column(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**i for i, letter in enumerate(reversed(letters))) - 1


def _area(text: str) -> Area:
    """`B2`, `B2:D9`, `B:D` or `2:9`."""
    ends = [re.findall(r"([A-Z]*)\$?(\d*)", end.lstrip("$"))[0] for end in text.split(":")]
    (left, top), (right, bottom) = ends[0], ends[-1]
    return (
        (int(top or 1) - 1, _column(left or "A")),
        (int(bottom) - 1 if bottom else _LAST_ROW, _column(right) if right else _LAST_COLUMN),
    )
