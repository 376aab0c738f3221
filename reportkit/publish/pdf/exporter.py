"""A report as a typeset, tagged PDF, and each figure as a picture that can stand alone."""

from base64 import b64decode
from collections.abc import Mapping
from textwrap import shorten
from typing import Any

from reportkit.blocks import Figure, Prose, Table
from reportkit.publish.edition.document import Document, in_its_language
from reportkit.publish.edition.exporter import ReportExporter
from reportkit.publish.edition.markup import Node
from reportkit.publish.edition.maths import to_tree
from reportkit.publish.edition.parts import (
    AnswerSection,
    Code,
    Markup,
    Part,
    Printed,
    Section,
    paragraph_nodes,
)
from reportkit.publish.edition.pictures import Picture
from reportkit.publish.edition.table_layout import (
    APPENDIX_ROWS,
    OWN_PAGES_ROWS,
    breakable,
    pointer_to,
)
from reportkit.publish.pdf.layout import Flow, PartEnd, fill_pages, lay_out
from reportkit.publish.pdf.svg_figure import editable_svg, layers
from reportkit.publish.pdf.typesetter import Typesetter
from reportkit.publish.request.job import FIGURES
from reportkit.text import say, unfilled

# Typst's name, the width and the height. These and the margins are in points.
PAPERS = {"a4": ("a4", 595.3, 841.9), "letter": ("us-letter", 612.0, 792.0)}
MARGIN, TOP, BOTTOM = 60.0, 68.0, 64.0
FIGURE_WORDS = 140.0  # what a tall figure leaves of a page, for its headline and notes
MONO_WIDTH = 0.61  # of a letter, in ems
TITLE_EMS, LINE_EMS = 19, 34  # what fits on a line of the title, and of the largest other text
FIGURE_PPI = 200
SHORT_CODE_LINES = 6
SHORT_NOTE = 400  # letters

_EXHIBITS = ("figure", "table", "picture")
_ENDS = "query(<end>).map(mark => mark.location().position()).map(at => (at.page, at.y.pt()))"


class PdfExporter(ReportExporter):
    export_from_notebook = "reportkit PDF"
    extension = ".pdf"
    output_mimetype = "application/pdf"
    interactive = False

    @in_its_language
    def from_document(self, document: Document, files: Mapping[str, bytes]) -> bytes:
        layout = _Layout(document)
        return layout.typesetter.compile(
            "report.typ", layout.report(), format="pdf", pdf_standards=["ua-1"]
        )

    @in_its_language
    def rehearse(self, document: Document) -> None:
        """Lay it out and no more, so that Typst remembers how."""
        layout = _Layout(document)
        layout.typesetter.evaluate("report.typ", layout.report(), "none")


def _notice_lacking(figure: Figure, document: Document) -> str:
    notice = document.title.notice
    return "" if figure.stamped in (True, notice) or notice in figure.source else notice


@in_its_language
def figure_files(figures: list[Figure], document: Document) -> dict[str, bytes]:
    """Each figure with its headline, source and notice, as PNG and, if it is a drawing, as SVG."""
    if not figures:
        return {}
    layout, files = _Layout(document), {}
    notices = [_notice_lacking(figure, document) for figure in figures]
    pages = [
        layout.part(figure) | {"label": "", "notice": notice, "source": _loosened(figure.source)}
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


def _leads_in(flow: Flow, position: int) -> bool:
    """Whether a part must share a page with the next, as a sentence with its formula must."""
    part, after = flow[position : position + 2]
    if part["kind"] == "section":
        return True
    if part["kind"] == "code":
        return part["text"].count("\n") < SHORT_CODE_LINES and after["kind"] in _EXHIBITS
    if part["kind"] not in ("markup", "prose") or _is_formula(part):
        return False
    opens_section = position > 0 and flow[position - 1]["kind"] == "section"
    return _is_formula(after) or (opens_section and after["kind"] in (*_EXHIBITS, "code"))


def _is_short_note(part: Part) -> bool:
    if not isinstance(part, Prose) or part.style != "note":
        return False
    return len(part.paragraphs) < 3 and sum(map(len, part.paragraphs)) < SHORT_NOTE


def _is_formula(part: dict[str, Any]) -> bool:
    return part["kind"] == "markup" and part["nodes"][0]["tag"] == "formula"


class _Layout:
    """A document as the JSON that our Typst files draw."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.labels = document.labels()
        self.typesetter = Typesetter()
        self.appendix: Flow = []
        self.paper, width, height = PAPERS[document.imprint.paper]
        self.room, self.height = width - 2 * MARGIN, height - TOP - BOTTOM

    def style(self) -> dict[str, Any]:
        imprint = self.document.imprint
        colours = {"colour": imprint.colour, "ink": imprint.ink, "tint": imprint.tint}
        locale = self.document.language.locale
        return colours | {
            "publisher": _loosened(imprint.publisher),
            "notice": self.document.title.notice,
            "words": unfilled("page"),
            "language": locale.language,
            "region": locale.territory if (locale.territory or "").isalpha() else None,
        }

    def report(self) -> dict[str, Any]:
        document, imprint = self.document, self.document.imprint
        frame = self.style() | {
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
            "top": TOP,
            "bottom": BOTTOM,
            "contents_depth": document.contents_depth,
        }
        flow = self._whole_flow()

        def draft(parts: Flow) -> list[PartEnd]:
            content = frame | {"flow": parts, "draft": True}
            ends = self.typesetter.evaluate("report.typ", content, _ENDS)
            return [PartEnd(page, y - TOP) for page, y in ends]

        fill_pages(flow, self.height, draft)
        return frame | {"flow": flow, "draft": False}

    def part(self, part: Part) -> dict[str, Any]:
        return {"kind": part.kind, "label": self.labels.get(id(part), "")} | self._content(part)

    def _whole_flow(self) -> Flow:
        document = self.document
        flow: Flow = [{"kind": "front"}, *self._flow(document.summary)]
        aside = next((figure for figure in document.all(Figure) if figure.is_locator), None)
        flow[-1]["aside"] = aside and self.part(aside)
        flow += [{"kind": "contents"}] if document.contents_depth else []
        flow += self._flow([part for part in document.body if part is not aside])
        if answers := document.all(AnswerSection):
            flow.append(self.part(Section(2, [say("page.answers")])) | {"gives_away": True})
        for answer in answers:
            heading = self.part(Section(3, [say("page.answer", number=answer.number)]))
            flow += [heading | {"unlisted": True}, *self._flow(answer.parts)]
        flow.append({"kind": "imprint"})
        if self.appendix:
            rows = sum(table.rows for table in document.all(Table) if table.rows > APPENDIX_ROWS)
            heading = self.part(Section(2, [say("page.appendix")], new_page=rows > OWN_PAGES_ROWS))
            flow += [heading, *self.appendix]
        for position, drawn in enumerate(flow[:-1]):
            drawn["sticky"] = _leads_in(flow, position)
        return flow

    def _flow(self, parts: list[Part]) -> Flow:
        """The parts in order, with a pointer in the place of each long table."""
        flow: Flow = []
        for before, part in zip([None, *parts], parts, strict=False):
            drawn = self.part(part)
            if isinstance(part, Table) and part.rows > APPENDIX_ROWS:
                self.appendix.append(drawn | {"anchor": f"long-{len(self.appendix)}"})
                pointer = {key: self.appendix[-1][key] for key in ("label", "caption", "anchor")}
                drawn = pointer | {"kind": "pointer", "words": pointer_to(part)}
            elif isinstance(part, Figure):
                tallest = self.height - FIGURE_WORDS
                scale = min(72, self.room / part.width, tallest / part.height)
                drawn |= {"width": scale * part.width, "height": scale * part.height, "notes": []}
            elif _is_short_note(part) and isinstance(before, Figure):
                flow[-1]["notes"] = [drawn]  # it goes wherever its figure does
                continue
            flow.append(drawn)
        return flow

    def _content(self, part: Part) -> dict[str, Any]:
        match part:
            case Section():
                nodes = self._nodes(part.nodes)
                return {"level": part.level, "nodes": nodes, "new_page": part.new_page}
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
                facts = part.model_dump(exclude={"image", "narrow", "data", "areas"})
                image, add = b64decode(part.image), self.typesetter.add_image
                if isinstance(part, Figure):
                    facts["source"] = self.document.credit(part)
                    image, marks, box = layers(image, part.width)
                    facts["over"] = marks and {"file": add(marks, "svg"), "box": box}
                return _loosened(facts) | {"file": add(image, part.format)}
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
