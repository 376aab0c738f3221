"""A report's parts as the body of a Word file, in the PDF's order."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from traitlets import Enum, Unicode

from reportkit.blocks import Figure, KeyFigures, Prose, Table
from reportkit.publish.edition.document import Document, in_its_language
from reportkit.publish.edition.exporter import ReportExporter
from reportkit.publish.edition.parts import Markup, Part, Printed, Section, paragraph_nodes
from reportkit.publish.edition.pictures import Picture
from reportkit.publish.edition.table_layout import APPENDIX_ROWS, pointer_to
from reportkit.publish.word.house import HouseStyle, read_house_style
from reportkit.publish.word.markup import MarkupWriter
from reportkit.publish.word.package import WordPackage
from reportkit.publish.word.table import SheetWriter, fit_for_word
from reportkit.publish.word.xml import (
    KEEP_WITH_NEXT,
    TAB,
    field,
    run,
    tab_stops,
)
from reportkit.text import say

LOGO_SIZE = 220, 34  # points, at most
FIGURE_WORDS = 110  # points, for what stands above and below a figure

_BOLD = "<w:b/>"
_NEW_PAGE = "<w:pageBreakBefore/>"


class WordExporter(ReportExporter):
    export_from_notebook = "reportkit Word file"
    extension = ".docx"
    output_mimetype = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
    interactive = False
    edition = Enum(["publish"], "publish", help="Word has the publish edition alone.")
    style = Unicode("", help="A Word file whose styles, header and footer to take.").tag(
        config=True
    )

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._house()  # to refuse a faulty one at once

    @in_its_language
    def from_document(self, document: Document, files: Mapping[str, bytes]) -> bytes:
        package = WordPackage(document, self._house())
        return package.save("".join(_Body(document, package).write()))

    def _house(self) -> HouseStyle:
        return read_house_style(Path(self.style)) if self.style else HouseStyle()


class _Body:
    def __init__(self, document: Document, package: WordPackage) -> None:
        self.document, self.package = document, package
        self.paragraph = package.paragraph
        self.markup = MarkupWriter(package)
        self.labels = document.labels()
        self.sections = document.all(Section)
        self.long = [table for table in document.all(Table) if table.rows > APPENDIX_ROWS]
        self.places = {id(part): f"_Toc{n:09}" for n, part in enumerate(self.sections + self.long)}

    def write(self) -> Iterator[str]:
        document = self.document
        yield from self._title()
        yield from (xml for part in document.summary for xml in self._part(part))
        yield from self._contents()
        yield from (xml for part in document.body for xml in self._part(part))
        for name, value in document.facts:
            yield self.paragraph("Imprint", run(name, _BOLD) + TAB + run(value), KEEP_WITH_NEXT)
        yield self.paragraph("Imprint", run(say("page.made-with")))
        if self.long:
            heading = self.package.bookmark("_TocAppendix", run(say("page.appendix")))
            yield self.paragraph("Heading1", heading, _NEW_PAGE)
        for table in self.long:
            yield from self._table(table, in_appendix=True)

    def _title(self) -> Iterator[str]:
        title, imprint = self.document.title, self.document.imprint
        if imprint.logo:
            yield self.paragraph("Publisher", self.markup.picture(imprint.logo, *LOGO_SIZE, True))
        if imprint.publisher:
            yield self.paragraph("Publisher", run(imprint.publisher))
        yield self.paragraph("Title", run(title.title))
        if title.subtitle:
            yield self.paragraph("Subtitle", run(title.subtitle))
        if imprint.date:
            yield self.paragraph("Date", run(say("page.published", date=imprint.date)))

    def _contents(self) -> Iterator[str]:
        """Links, each with a field that the program which lays out the pages fills in.

        They are not inside a TOC field, where LibreOffice would leave the numbers blank.
        """
        if not (depth := self.document.contents_depth):
            return
        listed = [section for section in self.sections if section.level - 1 <= depth]
        entries = [(s.level - 1, self.places[id(s)], s.text) for s in listed]
        entries += [(1, "_TocAppendix", say("page.appendix"))] if self.long else []
        right = tab_stops(self.package.width, align="right", leader="dot")
        yield self.paragraph("TOCHeading", run(say("page.contents")))
        for level, place, text in entries:
            line = run(text) + TAB + field(rf"PAGEREF {place} \h", "")
            yield self.paragraph(f"TOC{level}", _link_to(place, line), right)

    def _part(self, part: Part) -> Iterator[str]:
        width, height = self.package.width, self.package.height
        match part:
            case Section():
                words = self.markup.inline(part.nodes, width)
                heading = self.package.bookmark(self.places[id(part)], words)
                yield self.paragraph(
                    f"Heading{part.level - 1}", heading, KEEP_WITH_NEXT + _NEW_PAGE * part.new_page
                )
            case Markup():
                yield from self.markup.blocks(part.nodes, "BodyText", width)
            case Prose():
                yield from self._prose(part)
            case KeyFigures():
                for value, words in part.figures:
                    large = run(value, f'<w:rStyle w:val="{self.package.ids["KeyNumber"]}"/>')
                    yield self.paragraph("KeyFigure", large + run(f" {words}"))
            case Table() if part.rows > APPENDIX_ROWS:
                name = self._label(part, _BOLD) + run(part.caption and f"{part.caption}\n", _BOLD)
                look = f'<w:rStyle w:val="{self.package.ids["Hyperlink"]}"/>'
                words = run(pointer_to(part), look)
                yield self.paragraph("Pointer", name + _link_to(self.places[id(part)], words))
            case Table():
                yield from self._table(part)
            case Figure():
                yield self.paragraph(
                    "Caption", self._label(part) + run(part.headline), KEEP_WITH_NEXT
                )
                yield self.paragraph("FigureSubtitle", run(part.subtitle))
                picture = self.markup.picture(part, width, height - FIGURE_WORDS)
                credit = self.package.document.credit(part)
                yield self.paragraph("Figure", picture, KEEP_WITH_NEXT if credit else "")
                if credit:
                    yield self.paragraph("Note", run(say("page.source", source=credit)))
            case Picture():
                yield self.paragraph("Figure", self.markup.picture(part, width, 0.9 * height))
            case Printed():
                yield self.paragraph("CodeBlock", run(part.text))
            case _:
                raise TypeError(f"A Word file cannot show a {part.kind} block.")

    def _prose(self, prose: Prose) -> Iterator[str]:
        paragraphs = [self.markup.inline(n, self.package.width) for n in paragraph_nodes(prose)]
        layout = ""
        if prose.style == "finding":
            headline, *paragraphs = paragraphs
            yield self.paragraph("FindingHeadline", headline)
        elif prose.style == "caution":
            yield self.paragraph("CautionLabel", run(say("page.take-care")))
        elif prose.style == "list":
            layout = self.package.new_list(0, None)
        style = {"body": "BodyText", "list": "ListBullet"}.get(prose.style, prose.style.title())
        yield from (self.paragraph(style, text, layout) for text in paragraphs)

    def _table(self, table: Table, in_appendix: bool = False) -> Iterator[str]:
        sheets, notes = fit_for_word(table, self.package.width, self.package.size_of("TableText"))
        noted = [self.paragraph("Note", run(note)) for note in notes]
        for sheet in sheets:
            is_first = sheet is sheets[0]
            if is_first and not in_appendix:
                caption = self._label(table) + run(table.caption)
            else:
                further = say("page.further-columns", caption=table.caption).strip()
                caption = self._label_again(table) + run(table.caption if is_first else further)
            if is_first and in_appendix:
                caption = self.package.bookmark(self.places[id(table)], caption)
            if caption:
                yield self.paragraph("Caption", caption, KEEP_WITH_NEXT)
            if in_appendix and is_first:  # the end is pages away
                yield from noted
            after = noted if sheet is sheets[-1] and not in_appendix else []
            yield SheetWriter(self.package, table, sheet, noted=bool(after)).write()
            yield from after or [self.paragraph("AfterTable", "")]

    def _label(self, part: Part, look: str = "") -> str:
        """Numbered by Word, so that a figure which an editor adds takes its turn."""
        if not (label := self.labels.get(id(part))):
            return ""
        before, number, after = re.split(r"(\d+)", label, maxsplit=1)
        counted = field(rf"SEQ {part.kind.title()} \* ARABIC", number, look)
        words = run(before, look) + counted + run(after, look)
        return self.package.bookmark(self._reference(part), words) + run(". ", look)

    def _reference(self, part: Part) -> str:
        return f"_Ref{list(self.labels).index(id(part)):09}"

    def _label_again(self, part: Part) -> str:
        """Word counts in reading order, so an appendix's table is numbered where it is cited."""
        label = self.labels.get(id(part), "")
        return label and field(rf"REF {self._reference(part)} \* MERGEFORMAT", label) + run(". ")


def _link_to(bookmark: str, content: str) -> str:
    return f'<w:hyperlink w:anchor="{bookmark}">{content}</w:hyperlink>'
