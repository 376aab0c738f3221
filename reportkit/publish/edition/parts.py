"""A notebook's cells as parts of a document: blocks, and what ordinary outputs become."""

import re
from base64 import b64decode
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

from nbconvert.filters import strip_ansi

from reportkit.blocks import (
    MIME,
    AnyBlock,
    Column,
    Heading,
    Prose,
    Table,
    read_block,
    translation_in,
)
from reportkit.publish.edition.author_file import name_of
from reportkit.publish.edition.markup import HEADINGS, Node, from_html, from_markdown, plain_text
from reportkit.publish.edition.pictures import Picture, picture_from
from reportkit.publish.request.parameters_cell import without_folders
from reportkit.publish.request.template import INJECTED, Cell, source_of, tags_of, without_mark
from reportkit.text import say
from reportkit.text.language import gettext
from reportkit.text.paragraph import parsed

SEARCHABLE_ROWS = 30
MAX_PRINTED = 100_000  # characters from one cell

_NUMBER = re.compile(r"[-−+]?[$£€]?[\d,.]+(e[-+]?\d+)?%?|NaN|\.\.\.|")
_UNSET = re.compile(r"(\w+ = )+None\b.*")
_BARE_OBJECT = re.compile(r"\[?<[\w.]+[ :>].*|Text\(.*", re.DOTALL)


@dataclass(frozen=True)
class Section:
    kind: ClassVar[str] = "section"
    level: int
    nodes: list[Node]
    anchor: str = ""
    passage: str = ""  # the one that gave its words, if they depend on the data
    new_page: bool = False  # on paper
    is_choice: bool = False
    english: str = ""  # if its words are a translation. An author names it by these

    @property
    def text(self) -> str:
        return plain_text(self.nodes).strip()

    @property
    def name(self) -> str:
        """Return its words as `omit` and `include` have them."""
        return name_of(self.english or self.text)


@dataclass(frozen=True)
class Markup:
    kind: ClassVar[str] = "markup"
    nodes: list[Node]


class Superseded(Markup):
    """The wording that an author replaced, for the audit edition."""

    @classmethod
    def of(cls, passage: str, paragraphs: list[str]) -> Self:
        label = f"The author replaced the passage “{passage}”. Its computed wording is:"
        lines: list[Node] = [{"tag": "strong", "children": [label]}, *paragraphs]
        quoted = [{"tag": "p", "children": [line]} for line in lines]
        return cls([{"tag": "blockquote", "children": quoted}])


class Authored(Prose):
    """Prose in which an author's paragraphs have emphasis or links."""

    marked: dict[str, list[Node]]  # by their plain words


def paragraph_nodes(prose: Prose) -> list[list[Node]]:
    marked = prose.marked if isinstance(prose, Authored) else {}
    return [marked.get(paragraph, [paragraph]) for paragraph in prose.paragraphs]


@dataclass(frozen=True)
class Code:
    kind: ClassVar[str] = "code"
    text: str
    folded: bool = False


@dataclass(frozen=True)
class Printed:
    kind: ClassVar[str] = "printed"
    text: str


@dataclass(frozen=True)
class AnswerSection:
    kind: ClassVar[str] = "answer"
    number: int
    parts: list["Part"]


Part = AnyBlock | Section | Markup | Code | Printed | Picture | AnswerSection


@dataclass(frozen=True)
class ReadCell:
    tags: frozenset[str]
    code: Code | None
    parts: list[Part]


def read_cell(cell: Cell) -> ReadCell:
    tags, source = frozenset(tags_of(cell)), without_mark(source_of(cell))
    if cell["cell_type"] == "markdown":
        return ReadCell(tags, None, list(split(from_markdown(source, cell.get("attachments")))))
    if cell["cell_type"] != "code":
        return ReadCell(tags, None, [])
    if tags & {"parameters", INJECTED}:  # papermill or JupyterLab may have run it, and not we
        source = without_folders(source)
    lines = source.strip().splitlines()
    if "parameters" in tags:  # a list of names that are not set tells a reader nothing
        lines = [line for line in lines if not _UNSET.fullmatch(line) and "new_run" not in line]
        if all(line.startswith("#") for line in lines if line.strip()):
            lines = []
    alt = cell["metadata"].get("alt", "")
    parts = [part for output in cell["outputs"] for part in _read_output(output, alt)]
    return ReadCell(tags, Code("\n".join(lines)) if lines else None, parts)


def translated_cell(cell: Cell, english: ReadCell) -> ReadCell:
    """Return the cell in the language spoken. A part with no translation is the very same part."""
    parts, own = [], iter(english.parts)
    for output in cell.get("outputs", ()):
        other = translation_in(output.get("data", {}))
        for part in _read_output({"data": other} if other else output, ""):
            same = next(own)
            parts.append(part if other else same)
    return replace(english, parts=list(map(_with_heading, english.parts, [*parts, *own])))


def _with_heading(english: Part, part: Part) -> Part:
    """A notebook's fixed headings are messages themselves."""
    if not (isinstance(english, Section) and isinstance(part, Section)):
        return part
    words = gettext(part.text) if part.text == english.text else part.text
    return replace(part, nodes=part.nodes if words == part.text else [words], english=english.text)


def _read_output(output: dict[str, Any], alt: str) -> Iterator[Part]:
    data = output.get("data", {})
    if output.get("name") == "stdout":
        yield from _printed("".join(output["text"]))
    elif MIME in data:
        block = read_block(data)
        if isinstance(block, Heading):
            named = (q.passage for q in parsed(block.text).walk() if q.passage.endswith("heading"))
            yield Section(
                block.level, [block.text], "", next(named, ""), block.new_page, block.is_choice
            )
        else:
            yield block
    elif picture := _picture(output, alt):
        yield picture
    elif "text/markdown" in data:
        yield from split(from_markdown("".join(data["text/markdown"])))
    elif "text/html" in data:
        yield from split(from_html("".join(data["text/html"])))
    elif "text/latex" in data:
        yield from split(from_markdown("".join(data["text/latex"])))
    elif not _BARE_OBJECT.fullmatch(text := "".join(data.get("text/plain", ""))):
        yield from _printed(text)


def _printed(text: str) -> Iterator[Printed]:
    lines = strip_ansi(text).replace("\r\n", "\n").split("\n")
    shown = "\n".join(line.rpartition("\r")[2] for line in lines).strip("\n").expandtabs()
    if len(shown) > MAX_PRINTED:
        more = f"[{len(shown) - MAX_PRINTED:,} more characters are in the notebook.]"
        shown = f"{shown[:MAX_PRINTED]}\n{more}"
    if shown.strip():
        yield Printed(shown)


def _picture(output: dict[str, Any], alt: str) -> Picture | None:
    for media in ("image/png", "image/jpeg", "image/svg+xml"):
        if content := "".join(output.get("data", {}).get(media, "")):
            shown = output["metadata"].get(media, {})
            return picture_from(
                content.encode() if "svg" in media else b64decode(content),
                shown.get("alt") or alt,
                shown_pixels=shown.get("width") if isinstance(shown.get("width"), int) else None,
            )
    return None


def split(nodes: list[Node]) -> Iterator[Part]:
    """Headings and plain tables become parts of their own, to be listed and laid out."""
    for node in nodes:
        assert isinstance(node, dict)
        if node["tag"] in HEADINGS:
            if plain_text(node["children"]).strip():
                yield Section(int(node["tag"][1]), node["children"])
        elif node["tag"] == "table" and _is_plain(node):
            yield _table(node)
        else:
            yield Markup([node])


def _is_plain(table: dict[str, Any]) -> bool:
    rows = [table["labels"], *table["rows"]]
    return all(isinstance(node, str) for row in rows for cell in row for node in cell)


def _table(table: dict[str, Any]) -> Table:
    columns: list[Column] = []
    for position, label in enumerate(table["labels"]):
        cells = [plain_text(row[position]).strip() for row in table["rows"]]
        heading = plain_text(label).strip()
        if position == 0 and not heading and cells == [str(row) for row in range(len(cells))]:
            continue  # a DataFrame's default index
        numeric = all(_NUMBER.fullmatch(cell) for cell in cells)
        label = heading or say("page.column" if position else "page.row", number=position + 1)
        columns.append(Column(label=label, cells=cells, numeric=numeric, names_row=not columns))
    searchable = len(table["rows"]) > SEARCHABLE_ROWS
    return Table(caption=table["caption"], columns=columns, searchable=searchable)
