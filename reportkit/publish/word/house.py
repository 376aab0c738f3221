"""What a report takes from a publisher's own Word file: its look, and none of its content."""

from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile
from zlib import error as CorruptStream

from docx.opc.constants import RELATIONSHIP_TYPE as RELATION
from docx.opc.exceptions import OpcError
from docx.oxml import parse_xml
from docx.oxml.ns import qn
from docx.package import Package
from lxml import etree

from reportkit.errors import InputError
from reportkit.publish.errors import explained

MAX_BYTES = 100_000_000  # once unpacked

_LOOK = (RELATION.STYLES, RELATION.NUMBERING, RELATION.THEME, RELATION.FONT_TABLE)
_REVISIONS = (
    ".//w:del | .//w:moveFrom | .//w:moveFromRangeStart | .//w:moveFromRangeEnd"
    " | .//w:moveToRangeStart | .//w:moveToRangeEnd | .//w:r[w:rPr/w:vanish[not(@w:val)]]"
    " | .//*[@w:author and substring-after(local-name(), 'Pr') != '']"  # such as rPrChange
    " | .//w:commentRangeStart | .//w:commentRangeEnd | .//w:commentReference"
    " | .//w:sdtPr/w:placeholder"  # which lies in a part that is left behind
)


@dataclass(frozen=True)
class HouseStyle:
    """Parts to put in another package. Whatever is not named here stays behind."""

    parts: dict[str, Any] = field(default_factory=dict)  # by relationship
    page: list[Any] = field(default_factory=list)  # its size and margins
    # By ("header" or "footer", "default", "first" or "even"): those that are in use.
    edges: dict[tuple[str, str], Any] = field(default_factory=dict)
    kinds_of_page: tuple[str, ...] = ("default",)


def read_house_style(path: Path) -> HouseStyle:
    with explained("read", path), path.open("rb") as file:
        content = BytesIO(file.read(MAX_BYTES + 1))
    try:
        packed = len(content.getbuffer())
        if packed > MAX_BYTES or sum(e.file_size for e in ZipFile(content).filelist) > MAX_BYTES:
            raise InputError(f"The style file {path.name} unpacks to over {MAX_BYTES:,} bytes.")
        # `docx.Document` would refuse a template, which is how most house styles are kept.
        main = Package.open(content).main_document_part
        (body,) = parse_xml(main.blob).findall(qn("w:body"))
        return _taken_from(main, body.xpath("./w:p/w:pPr/w:sectPr | ./w:sectPr"))
    except InputError:
        raise
    except (
        BadZipFile,
        CorruptStream,
        OpcError,
        etree.LxmlError,
        KeyError,
        ValueError,
        RuntimeError,
    ):
        raise InputError(
            f"The style file {path.name} cannot be read as a Word file. Open it in Word or "
            "LibreOffice, and save it as .docx or .dotx, with no password."
        ) from None


def _taken_from(main: Any, sections: list[Any]) -> HouseStyle:
    related = {rel.reltype: rel.target_part for rel in main.rels.values() if not rel.is_external}
    parts = {kind: related[kind] for kind in _LOOK if kind in related}
    if not sections:
        return HouseStyle(parts)
    # A cover comes first, and a wide table may come last.
    upright = [s for s in sections if not s.xpath("./w:pgSz[@w:orient='landscape']")]
    section = (upright or sections)[-1]
    settings = related.get(RELATION.SETTINGS)
    in_use = {
        "default": True,
        "first": section.titlePg_val,
        "even": settings and settings.element.evenAndOddHeaders_val,
    }
    edges = {  # a section with none of its own goes on with those before it
        (edge, kind): main.related_parts[reference.rId]
        for earlier in sections[: sections.index(section) + 1]
        for edge in ("header", "footer")
        for reference in earlier.findall(qn(f"w:{edge}Reference"))
        if in_use.get(kind := reference.get(qn("w:type")))
    }
    for part in (*edges.values(), *parts.values()):
        if hasattr(part, "element"):
            _keep_what_shows(part)
    page = section.xpath("./w:pgSz | ./w:pgMar")
    return HouseStyle(parts, page, edges, tuple(kind for kind in in_use if in_use[kind]))


def _keep_what_shows(part: Any) -> None:
    """Tracked changes, hidden text and links to files can name people and their folders."""
    root = part.element
    for element in root.xpath(_REVISIONS):
        element.getparent().remove(element)
    etree.strip_tags(root, qn("w:ins"), qn("w:moveTo"))
    for key, relation in list(part.rels.items()):
        if relation.is_external and not relation.target_ref.startswith(("http", "mailto:")):
            del part.rels[key]
            for use in root.xpath(f".//@r:*[. = '{key}']"):
                del use.getparent().attrib[use.attrname]
