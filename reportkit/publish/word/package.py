"""All of a Word file but its body: styles, lists, pictures, page, header, footer and properties."""

import re
from io import BytesIO
from itertools import count
from textwrap import shorten
from typing import Any
from urllib.parse import quote
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from docx.opc.constants import CONTENT_TYPE as CONTENT
from docx.opc.constants import RELATIONSHIP_TYPE as RELATION
from docx.opc.packuri import PackURI
from docx.opc.part import Part, PartFactory
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.oxml.shape import CT_Inline
from docx.package import Package
from docx.shared import Pt
from jinja2 import Template
from lxml import etree

from reportkit.publish.assets import ASSETS
from reportkit.publish.edition.document import Document
from reportkit.publish.pdf.typesetter import printable
from reportkit.publish.word.house import HouseStyle
from reportkit.publish.word.xml import (
    NAMESPACES,
    TAB,
    TWIPS,
    escaped,
    field,
    paragraph,
    run,
    tab_stops,
)
from reportkit.text import say

PAPER_SIZES = {"a4": (11906, 16838), "letter": (12240, 15840)}  # twips
LIST_INDENT = 18  # points
LIST_LEVELS = 9
NEAREST_EDGE = Pt(28)

_MARGINS = (
    '<w:pgMar w:top="1360" w:right="1200" w:bottom="1280" w:left="1200" w:header="680" '
    'w:footer="620" w:gutter="0"/>'
)
_WORD_2013 = (
    '<w:compat><w:compatSetting w:name="compatibilityMode" '
    'w:uri="http://schemas.microsoft.com/office/word" w:val="15"/></w:compat>'
)
_DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_EDGES = {
    "header": (RELATION.HEADER, CONTENT.WML_HEADER, "hdr"),
    "footer": (RELATION.FOOTER, CONTENT.WML_FOOTER, "ftr"),
}
_PAGE_FIELD = re.compile(r"\s*PAGE\b", re.IGNORECASE)


class WordPackage:
    def __init__(self, document: Document, house: HouseStyle) -> None:
        self.document, self.house = document, house
        self.package = Package()
        body = f"<w:document {NAMESPACES}><w:body/></w:document>"
        self.main = self._part("document", CONTENT.WML_DOCUMENT_MAIN, body)
        self.package.relate_to(self.main, RELATION.OFFICE_DOCUMENT)
        for relation, part in house.parts.items():
            self.main.relate_to(part, relation)
        self.ids = self._add_styles()
        self.numbering = self._related("numbering", RELATION.NUMBERING, CONTENT.WML_NUMBERING)
        settings = self._related("settings", RELATION.SETTINGS, CONTENT.WML_SETTINGS)
        hyphens = "<w:autoHyphenation/>" * (not document.language.is_english)
        settings.extend([*house.binding, *_parsed(hyphens + _WORD_2013)])
        settings.evenAndOddHeaders_val = "even" in house.kinds_of_page
        self.section = section = self._section()
        across = section.page_width - section.left_margin - section.right_margin
        down = section.page_height - abs(section.top_margin) - abs(section.bottom_margin)
        at_top = section.gutter if settings.xpath("w:gutterAtTop") else 0
        self.width, self.height = (
            (across - section.gutter + at_top) / Pt(1),
            (down - at_top) / Pt(1),
        )
        self._add_edges()
        self.package.after_unmarshal()  # so that no picture of ours is named as one of the house's
        self.serial = count(10_000)  # for pictures and bookmarks, past any in a house's header

    def paragraph(self, style: str, content: str, layout: str = "") -> str:
        return paragraph(self.ids[style], content, layout)

    def size_of(self, style: str) -> float:
        """Of its type, in points, which it may inherit."""
        styles = self.main.part_related_by(RELATION.STYLES).element
        by_id = {escaped(str(each.styleId)): each for each in styles.style_lst}
        key = self.ids[style]
        while (found := by_id.pop(key, None)) is not None:
            if size := _size_in(found, "./w:rPr"):
                return size
            key = escaped(found.basedOn_val or "")
        return _size_in(styles, "./w:docDefaults//w:rPr") or 10

    def picture(self, png: bytes, description: str, width: float, height: float) -> str:
        key, _ = self.main.get_or_add_image(BytesIO(png))
        inline = CT_Inline.new_pic_inline(next(self.serial), key, "", Pt(width), Pt(height))
        inline.attrib.update(dict.fromkeys(("distT", "distB", "distL", "distR"), "0"))
        inline.docPr.set("descr", printable(description))
        return f"<w:r><w:drawing>{etree.tostring(inline, encoding='unicode')}</w:drawing></w:r>"

    def link(self, address: str, content: str) -> str:
        target = quote(address, safe="%/:?#[]@!$&'()*+,;=", errors="replace")
        key = self.main.relate_to(target, RELATION.HYPERLINK, is_external=True)
        return f'<w:hyperlink r:id="{key}">{content}</w:hyperlink>'

    def bookmark(self, name: str, content: str) -> str:
        key = f'w:id="{next(self.serial)}"'
        return f'<w:bookmarkStart {key} w:name="{name}"/>{content}<w:bookmarkEnd {key}/>'

    def new_list(self, depth: int, start: int | None) -> str:
        """The layout of its items: with bullets, or numbered from `start`."""
        depth = min(depth, LIST_LEVELS - 1)
        taken = self.numbering.xpath("./w:abstractNum/@w:abstractNumId")
        key = max(map(int, taken), default=0) + 1
        kind, mark = ("bullet", "•–"[depth % 2]) if start is None else ("decimal", f"%{depth + 1}.")
        levels = "".join(
            f'<w:lvl w:ilvl="{level}"><w:start w:val="{1 if start is None else start}"/>'
            f'<w:numFmt w:val="{kind}"/><w:lvlText w:val="{mark}"/><w:pPr><w:ind '
            f'w:left="{(level + 1) * LIST_INDENT * TWIPS}" w:hanging="{LIST_INDENT * TWIPS}"/>'
            "</w:pPr></w:lvl>"
            for level in range(depth + 1)
        )
        (shape,) = _parsed(f'<w:abstractNum w:abstractNumId="{key}">{levels}</w:abstractNum>')
        self.numbering.insert_element_before(shape, "w:num", "w:numIdMacAtCleanup")
        number = self.numbering.add_num(key).numId
        return f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{number}"/></w:numPr>'

    def save(self, body: str) -> bytes:
        """The file, with no trace of when it was made."""
        section = etree.tostring(self.section, encoding="unicode")
        whole = f"<w:document {NAMESPACES}><w:body>{body}{section}</w:body></w:document>"
        self._add_properties()
        self.package.save(dated := BytesIO())
        with ZipFile(dated) as parts, ZipFile(saved := BytesIO(), "w") as archive:
            for name in parts.namelist():
                entry = ZipInfo(name)
                entry.create_system = 0  # which would otherwise differ on Windows
                is_main = name == self.main.partname.membername
                content = (_DECLARATION + whole).encode() if is_main else parts.read(name)
                archive.writestr(entry, content, ZIP_DEFLATED)
        return saved.getvalue()

    def _part(self, name: str, content_type: str, xml: str) -> Any:
        uri = PackURI(f"/word/{name}.xml")
        return PartFactory(uri, content_type, "", xml.encode(), self.package)

    def _related(self, name: str, relation: str, content_type: str) -> Any:
        """The root of the house's part of this kind, or else of an empty one."""
        if relation not in self.house.parts:
            part = self._part(name, content_type, f"<w:{name} {NAMESPACES}/>")
            self.main.relate_to(part, relation)
        return self.main.part_related_by(relation).element

    def _add_styles(self) -> dict[str, str]:
        """Add those that the house lacks, and give the file's own id for each of ours.

        Word keeps the names of its built-in styles in English, and translates only their ids.
        """
        styles = self._related("styles", RELATION.STYLES, CONTENT.WML_STYLES)
        tag = self.document.language.tag
        template = Template((ASSETS / "word-styles.xml.j2").read_text("utf-8"))
        ours = parse_xml(
            template.render(imprint=self.document.imprint, tag=tag, namespaces=NAMESPACES)
        )
        if not len(styles):
            styles.append(ours.find(qn("w:docDefaults")))
        for theirs in styles.xpath(".//w:lang[@w:val]"):
            # Or a screen reader would speak the report in the house style's language.
            if theirs.get(qn("w:val")).partition("-")[0] != tag.partition("-")[0]:
                theirs.set(qn("w:val"), tag)
        present = {_identity(style): style.styleId for style in styles.style_lst}
        taken = {str(style.styleId).lower() for style in styles.style_lst}
        ids, added = {}, []
        for style in ours.style_lst:
            key = style.styleId
            if _identity(style) not in present:
                while style.styleId.lower() in taken:
                    style.styleId += "0"
                if styles.default_for(style.type) is not None:
                    style.default = None
                added.append(style)
            ids[key] = present.get(_identity(style), style.styleId)
        for style in added:
            for reference in style.xpath("./w:basedOn | ./w:next"):
                reference.val = ids[reference.val]
            styles.append(style)
        return {key: escaped(found) for key, found in ids.items()}

    def _section(self) -> Any:
        width, height = PAPER_SIZES[self.document.imprint.paper]
        page = f'<w:pgSz w:w="{width}" w:h="{height}"/>{_MARGINS}'
        (section,) = _parsed(f"<w:sectPr>{page}</w:sectPr>")
        for setting in self.house.page:
            section.find(setting.tag).attrib.update(setting.attrib)
        # LibreOffice puts a header or footer that it lacks at the paper's edge, where none prints.
        for edge in _EDGES.keys() - {edge for edge, _ in self.house.edges}:
            setattr(section, edge, max(getattr(section, edge), NEAREST_EDGE))
        section.titlePg_val = "first" in self.house.kinds_of_page
        return section

    def _add_edges(self) -> None:
        """The house's headers and footers, or ours, with the notice and the number of each page."""
        document, house = self.document, self.house
        keys = {
            edge: self.main.relate_to(part, _EDGES[edge[0]][0])
            for edge, part in house.edges.items()
        }
        right = tab_stops(self.width, align="right")
        pieces = re.split("{(\\w+)}", say("page.number", page="{PAGE}", pages="{NUMPAGES}"))
        number = "".join(field(p, "1") if at % 2 else run(p) for at, p in enumerate(pieces))
        for kind in house.kinds_of_page:
            theirs = [house.edges[edge] for edge in house.edges if edge[1] == kind]
            additions = {"header": "", "footer": ""}
            if not house.edges:
                title = shorten(document.title.title, 90, placeholder="…")
                additions["header"] += self.paragraph("RunningTitle", run(title))
            if document.title.notice:
                additions["header"] += self.paragraph("Notice", run(document.title.notice))
            if not any(map(_has_page_number, theirs)):
                credit = "" if house.edges else document.imprint.publisher
                additions["footer"] = self.paragraph("PageLine", run(credit) + TAB + number, right)
            for edge, (relation, content_type, root) in _EDGES.items():
                if (edge, kind) not in keys:
                    part = self._part(f"{edge}-{kind}", content_type, f"<w:{root} {NAMESPACES}/>")
                    keys[edge, kind] = self.main.relate_to(part, relation)
                element = self.main.related_parts[keys[edge, kind]].element
                element.extend(_parsed(additions[edge] or ("" if len(element) else "<w:p/>")))
                reference = f'<w:{edge}Reference w:type="{kind}" r:id="{keys[edge, kind]}"/>'
                self.section.insert(0, _parsed(reference)[0])

    def _add_properties(self) -> None:
        document = self.document
        facts = {"title": document.title.title, "creator": document.imprint.publisher}
        content = "".join(f"<dc:{name}>{escaped(fact)}</dc:{name}>" for name, fact in facts.items())
        xml = f"<cp:coreProperties {nsdecls('cp', 'dc')}>{content}</cp:coreProperties>"
        uri = PackURI("/docProps/core.xml")
        part = Part(uri, CONTENT.OPC_CORE_PROPERTIES, (_DECLARATION + xml).encode(), self.package)
        self.package.relate_to(part, RELATION.CORE_PROPERTIES)


def _parsed(xml: str) -> list[Any]:
    return list(parse_xml(f"<w:body {NAMESPACES}>{xml}</w:body>"))


def _size_in(element: Any, path: str) -> float:
    half_points = element.xpath(f"number({path}/w:sz/@w:val)")
    return half_points / 2 if half_points > 0 else 0


def _identity(style: Any) -> tuple[str, str]:
    return style.get(qn("w:type"), "paragraph"), (style.name_val or "").lower()


def _has_page_number(part: Any) -> bool:
    codes = part.element.xpath(".//w:instrText/text() | .//w:fldSimple/@w:instr")
    return any(map(_PAGE_FIELD.match, codes))
