"""A report as a typeset, tagged PDF, and each figure as a picture that can stand alone."""

from collections.abc import Mapping
from textwrap import shorten
from typing import Any

from reportkit.blocks import Figure, Prose, Table
from reportkit.publish.document import Document
from reportkit.publish.exporter import ReportExporter
from reportkit.publish.job import FIGURES
from reportkit.publish.markup import Node
from reportkit.publish.maths import to_tree
from reportkit.publish.parts import (
    AnswerSection,
    Code,
    Markup,
    Part,
    Printed,
    Section,
    paragraph_nodes,
)
from reportkit.publish.pdf_table import lay_out
from reportkit.publish.pictures import Picture
from reportkit.publish.svg_figure import editable_svg
from reportkit.publish.table_layout import APPENDIX_ROWS, rows_shown
from reportkit.publish.text_width import breakable
from reportkit.publish.typesetter import Typesetter

PAPERS = {"a4": ("a4", 595.3), "letter": ("us-letter", 612.0)}  # Typst's name, and the width
MARGIN = 60.0  # points
MONO_WIDTH = 0.61  # of a letter, in ems
TITLE_EMS, LINE_EMS = 19, 34  # what fits on a line of the title, and of the largest other text
FIGURE_PPI = 200
SHORT_CODE_LINES = 6

_EXHIBITS = ("figure", "table", "picture")


class PdfExporter(ReportExporter):
    export_from_notebook = "reportkit PDF"
    output_mimetype = "application/pdf"
    interactive = False

    def _file_extension_default(self) -> str:
        return ".pdf"

    def from_document(self, document: Document, files: Mapping[str, bytes]) -> bytes:
        layout = _Layout(document)
        return layout.typesetter.compile(
            "report.typ", layout.report(), format="pdf", pdf_standards=["ua-1"]
        )


def _notice_lacking(figure: Figure, document: Document) -> str:
    notice = document.title.notice
    return "" if figure.stamped in (True, notice) or notice in figure.source else notice


def figure_files(figures: list[Figure], document: Document) -> dict[str, bytes]:
    """Each figure with its headline, source and notice, as PNG and, if it is a drawing, as SVG."""
    if not figures:
        return {}
    layout, files = _Layout(document), {}
    notices = [_notice_lacking(figure, document) for figure in figures]
    pages = [
        layout.part(figure) | {"label": "", "notice": notice}
        for figure, notice in zip(figures, notices, strict=True)
    ]
    drawn = layout.typesetter.compile(
        "figures.typ", layout.style() | {"figures": pages}, format="png", ppi=FIGURE_PPI
    )
    pictures = drawn if len(figures) > 1 else [drawn]
    for figure, notice, picture in zip(figures, notices, pictures, strict=True):
        files[f"{FIGURES}/{figure.name}.png"] = picture
        if figure.format == "svg":
            credit = ". ".join(filter(None, [notice, document.imprint.publisher]))
            files[f"{FIGURES}/{figure.name}.svg"] = editable_svg(figure, credit)
    return files


def _loosened(value: Any) -> Any:
    """With no word, such as a name without spaces, too long for a line."""
    if isinstance(value, dict):
        return {key: _loosened(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_loosened, value))
    return breakable(value, LINE_EMS) if isinstance(value, str) else value


def _leads_in(flow: list[dict[str, Any]], position: int) -> bool:
    """Whether a part must share a page with the next, as a sentence with its formula must."""
    part, after = flow[position : position + 2]
    if part["kind"] == "code":
        return part["text"].count("\n") < SHORT_CODE_LINES and after["kind"] in _EXHIBITS
    if part["kind"] not in ("markup", "prose") or _is_formula(part):
        return False
    opens_section = position > 0 and flow[position - 1]["kind"] == "section"
    return _is_formula(after) or (opens_section and after["kind"] in (*_EXHIBITS, "code"))


def _is_formula(part: dict[str, Any]) -> bool:
    return part["kind"] == "markup" and part["nodes"][0]["tag"] == "formula"


class _Layout:
    """A document as the JSON that our Typst files draw."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.labels = document.labels()
        self.typesetter = Typesetter()
        self.appendix: list[dict[str, Any]] = []
        self.paper, width = PAPERS[document.imprint.paper]
        self.room = width - 2 * MARGIN

    def style(self) -> dict[str, Any]:
        imprint = self.document.imprint
        colours = {"colour": imprint.colour, "ink": imprint.ink, "tint": imprint.tint}
        return colours | {
            "publisher": _loosened(imprint.publisher),
            "notice": self.document.title.notice,
        }

    def report(self) -> dict[str, Any]:
        document, imprint = self.document, self.document.imprint
        return self.style() | {
            "title": breakable(document.title.title, TITLE_EMS),
            "short_title": shorten(document.title.title, 90, placeholder="…"),
            "subtitle": _loosened(document.title.subtitle),
            "headline": document.headline,
            "edition": document.edition_label,
            "date": imprint.date,
            "logo": imprint.logo and self.part(imprint.logo),
            "facts": _loosened(document.facts),
            "paper": self.paper,
            "margin": MARGIN,
            "text_width": self.room,
            "contents_depth": document.contents_depth,
            "summary": self._flow(document.summary),
            "body": self._flow(document.body),
            "answers": [
                {"number": answer.number, "parts": list(map(self.part, answer.parts))}
                for answer in document.all(AnswerSection)
            ],
            "appendix": self.appendix,
        }

    def part(self, part: Part) -> dict[str, Any]:
        return {"kind": part.kind, "label": self.labels.get(id(part), "")} | self._content(part)

    def _flow(self, parts: list[Part]) -> list[dict[str, Any]]:
        """The parts in order, with a pointer in the place of each long table."""
        flow = list(map(self.part, parts))
        for position, part in enumerate(parts):
            if isinstance(part, Table) and part.rows > APPENDIX_ROWS:
                self.appendix.append(flow[position] | {"anchor": f"long-{len(self.appendix)}"})
                pointer = {key: self.appendix[-1][key] for key in ("label", "caption", "anchor")}
                flow[position] = pointer | {"kind": "pointer", "rows": rows_shown(part)}
        for position, drawn in enumerate(flow[:-1]):
            drawn["sticky"] = _leads_in(flow, position)
        return flow

    def _content(self, part: Part) -> dict[str, Any]:
        match part:
            case Section():
                return {"level": part.level, "nodes": self._nodes(part.nodes)}
            case Markup():
                return {"nodes": self._nodes(part.nodes)}
            case Prose():
                paragraphs = list(map(self._nodes, paragraph_nodes(part)))
                return {"style": part.style, "paragraphs": paragraphs}
            case Code():
                return {"text": breakable(part.text, 50)}
            case Printed():  # its columns line up only if its lines do not wrap
                longest = max(map(len, part.text.splitlines()))
                size = min(max((self.room - 16) / (MONO_WIDTH * longest), 5.5), 7.3)
                return {"text": breakable(part.text, 65), "size": size}
            case AnswerSection():
                return {"number": part.number}
            case Table():
                return lay_out(part, self.room)
            case Figure() | Picture():
                file = self.typesetter.add_image(part.image, part.format)
                return _loosened(part.model_dump(exclude={"image", "data"})) | {"file": file}
        return _loosened(part.model_dump())

    def _nodes(self, nodes: list[Node]) -> list[Node]:
        return [_loosened(n) if isinstance(n, str) else n | self._node(n) for n in nodes]

    def _node(self, node: dict[str, Any]) -> dict[str, Any]:
        match node["tag"]:
            case "formula":
                return {"tree": to_tree(node["latex"], node["display"])}
            case "picture":
                return {"picture": self.part(node["picture"])}
            case "table":
                rows = [list(map(self._nodes, row)) for row in node["rows"]]
                return {"labels": list(map(self._nodes, node["labels"])), "rows": rows}
        return {"children": self._nodes(node["children"])} if "children" in node else {}
