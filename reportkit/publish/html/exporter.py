"""A report as one self-contained page."""

import re
from base64 import b64encode
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from hashlib import sha256
from itertools import count
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers.python import PythonLexer

from reportkit.blocks import Cards, Comparison, Figure, Prose, Table
from reportkit.bundled import FONTS
from reportkit.publish.assets import ASSETS
from reportkit.publish.edition.data_files import figure_data_name
from reportkit.publish.edition.document import Contents, Document, in_its_language
from reportkit.publish.edition.exporter import ReportExporter
from reportkit.publish.edition.maths import to_mathml
from reportkit.publish.edition.parts import Part, Section, paragraph_nodes
from reportkit.publish.html.parts import (
    cell_looks,
    map_data,
    pack,
    packed_cards,
    sort_keys,
    table_rows,
)
from reportkit.publish.request.job import FIGURES, page_name, sheet_folders
from reportkit.text import say, unfilled
from reportkit.text.language import gettext, speaking
from reportkit.text.words import Noun, number

_FONT_FACES = {
    "ReportkitSans-Regular": ("", 'font-family:"Reportkit Sans"'),
    "ReportkitSans-Bold": ("", 'font-family:"Reportkit Sans";font-weight:700'),
    "ReportkitSans-Italic": ("<em>", 'font-family:"Reportkit Sans";font-style:italic'),
    "ReportkitMath-Regular": ("<math", 'font-family:"Reportkit Math"'),
}
_STYLES = ("page.css", "map.css", "grid.css")
_SCRIPTS = ("page", "address", "search", "choice", "card", "table", "compare", "map")
_EMBED = "embed.html.j2"
_ALLOWANCE = 300_000  # bytes for the fonts, the style sheet and the script
PAGE_BYTES = 5_900_000
PLAIN_BYTES = 150_000  # up to here a file is a plain link, which needs no script

_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


class HtmlExporter(ReportExporter):
    export_from_notebook = "reportkit page"
    extension = ".html"
    output_mimetype = "text/html"
    interactive = True
    beside: Collection[str] = ()  # the folder's other pages, to link to
    in_batch = False  # it lies two folders below its main report
    each = ""  # the role of the column by which it has a batch of sheets

    @in_its_language
    def from_document(self, document: Document, files: Mapping[str, bytes]) -> str:
        workbook = next((name for name in files if name.endswith(".xlsx")), None)
        return self._with_downloads("report.html.j2", document, files, workbook=workbook)

    @in_its_language
    def embed(self, document: Document, files: Mapping[str, bytes]) -> str | None:
        """Return the first table of most units, under the first map or each indicator's, if any."""
        if not (cards := document.cards):
            return None
        most = (len(cards.units) - cards.left_out) / 2
        tables = [t for t in document.all(Table) if t.searchable and len(t.units or ()) >= most]
        if not tables:
            return None
        maps: Sequence[Part] = [figure for figure in document.all(Figure) if figure.areas][:1]
        cautions = [prose for prose in document.all(Prose) if prose.style == "caution"]
        if maps and (choices := [*_choices(document)]):
            maps = [*choices, Section(2, [say("page.results")], "results")]  # which ends the last
        body = [*cautions[:1], *maps, tables[0]]
        alone = replace(document, summary=[], body=body, datasets=[])
        pictured = {name: data for name, data in files.items() if name.startswith(f"{FIGURES}/")}
        return self._with_downloads(_EMBED, alone, pictured, headline=document.headline)

    def _sheets(self, cards: Cards | None) -> dict[str, Any] | None:
        """Return where a card finds the sheet of its unit or group."""
        if not (cards and self.each):
            return None
        units = zip(cards.units[: len(cards.units) - cards.left_out], cards.names, strict=False)
        labels = {g: g for g in cards.groups if g} if self.each == "group" else dict(units)
        folders = sheet_folders(labels, self.each)
        return {"by": self.each, "folders": folders, "page": page_name(self.edition, "html")}

    def _with_downloads(
        self, template: str, document: Document, files: Mapping[str, bytes], **values: Any
    ) -> str:
        ours = {figure_data_name(figure, files) for figure in document.all(Figure)}
        files = {n: c for n, c in files.items() if n in ours or not n.startswith(f"{FIGURES}/")}
        # What the downloads may weigh depends on the rest, so they are filled in afterwards.
        slots = {name: Markup(f"<!--download {name}-->") for name in files}
        values |= {"slots": slots, "exporter": self, "sheets": self._sheets(document.cards)}
        content = _render(template, document, **values)
        carried = downloads(files, PAGE_BYTES - _ALLOWANCE - len(content.encode(errors="replace")))
        link = _environment().get_template("parts.html.j2").module.download  # type: ignore[attr-defined]
        content = re.sub(r"<!--download (\S+)-->", lambda slot: link(carried[slot[1]]), content)
        return _page(document, content, embedded=template == _EMBED)


def _choices(document: Document) -> Iterator[Part]:
    """Yield the heading, words and map of each indicator."""
    is_within = False
    for part in document.body:
        if isinstance(part, Section):
            if is_within := part.is_choice:
                yield replace(part, level=2)
        elif is_within and (isinstance(part, Prose) or getattr(part, "areas", None)):
            yield part


def index_page(
    notebook: dict[str, Any], entries: list[dict[str, Any]], noun: str, main_page: str
) -> str:
    """The page that lists a batch's reports, under the main report's title and imprint."""
    document = HtmlExporter().compose(Contents.read(notebook))
    with speaking(document.language):
        noun = Noun.of(noun).one
        content = _render(
            "index.html.j2", document, entries=entries, noun=noun, main_page=main_page
        )
        return _page(document, content, noun=noun)


def _page(document: Document, content: str, embedded: bool = False, noun: str = "") -> str:
    script = _assets(*(f"{name}.js" for name in _SCRIPTS))
    faces = (_font_face(name) for name, (sign, _) in _FONT_FACES.items() if sign in content)
    return _render(
        "page.html.j2",
        document,
        content=Markup(content),
        style=Markup("".join(faces) + _assets(*_STYLES)),
        embedded=embedded,
        noun=noun,
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


@cache
def _assets(*names: str) -> str:
    return "".join((ASSETS / name).read_text("utf-8") for name in names)


def _render(template: str, document: Document, **values: Any) -> str:
    labels, serial = {} if template == _EMBED else document.labels(), count(1)
    page = _environment().get_template(template)
    return page.render(
        document=document,
        imprint=document.imprint,
        sections=[section for section in document.all(Section) if section.level <= 3],
        label_of=lambda part: labels.get(id(part), ""),
        new_id=lambda: next(serial),
        **values,
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(ASSETS),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.globals |= {"say": say, "unfilled": unfilled, "page_name": page_name}
    environment.filters |= {
        "mathml": lambda node: Markup(to_mathml(node["latex"], node["display"])),
        "highlighted": _highlighted,
        "rows": table_rows,
        "paragraph_nodes": paragraph_nodes,
        "sort_keys": sort_keys,
        "cell_looks": cell_looks,
        "map_data": map_data,
        "packed_cards": packed_cards,
        "data_name": figure_data_name,
        "comparison_data": _comparison_data,
        "css_text": lambda text: Markup("".join(f"\\{ord(letter):06x}" for letter in text)),
    }
    return environment


@cache
def _font_face(name: str) -> str:
    font = b64encode((FONTS / f"{name}.woff2").read_bytes()).decode()
    return f"@font-face{{{_FONT_FACES[name][1]};src:url(data:font/woff2;base64,{font})}}\n"


def _highlighted(source: str) -> Markup:
    return Markup(highlight(source, PythonLexer(), HtmlFormatter(nowrap=True)).rstrip())


def _comparison_data(comparison: Comparison) -> dict[str, Any]:
    data = comparison.model_dump(exclude={"kind"}, exclude_none=True)
    if comparison.chances:
        data["chances"] = [[round(chance, 5) for chance in row] for row in comparison.chances]
    for name in ("means", "own_sds", "shared_sds"):
        if name in data:
            data[name] = [float(f"{value:.7g}") for value in data[name]]
    return data


@dataclass(frozen=True)
class Download:
    name: str
    size: str
    address: str  # the content itself, or the file beside the page
    packed: str = ""  # gzipped content, which the page's script unpacks

    @property
    def file_name(self) -> str:
        return self.name.rpartition("/")[2]

    @property
    def is_inside(self) -> bool:
        return self.address != self.name or bool(self.packed)

    @property
    def weight(self) -> int:
        return len(self.address) + len(self.packed)


def downloads(files: Mapping[str, bytes], room: int) -> dict[str, Download]:
    """Carry what fits in `room`: the tables first, and last the workbook that repeats them."""
    carried = {}
    for name in sorted(files, key=lambda name: name.endswith(".xlsx")):
        content = files[name]
        download = beside = Download(name, _size(len(content)), name)
        if len(content) < 10 * room:  # no use packing what cannot fit
            download = _inside(beside, content)
        if download.weight > room:
            download = beside
        room -= download.weight
        carried[name] = download
    return carried


def _inside(beside: Download, content: bytes) -> Download:
    is_workbook = beside.name.endswith(".xlsx")
    if is_workbook or len(content) <= PLAIN_BYTES:
        media = _XLSX if is_workbook else "text/csv;charset=utf-8"
        address = f"data:{media};base64,{b64encode(content).decode()}"
        return Download(beside.name, beside.size, address)
    return Download(beside.name, beside.size, beside.address, pack(content))


def _size(count: int) -> str:
    if count >= 1e6:
        return gettext("%(size)s MB", size=number(count / 1e6, 1))
    return gettext("%(size)s KB", size=number(max(count / 1e3, 1)))
