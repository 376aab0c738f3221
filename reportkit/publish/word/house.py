"""What a report takes from a publisher's own Word file: its look, and none of its content."""

import re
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
from reportkit.publish.terminal import explained

MAX_BYTES = 100_000_000  # once unpacked

_LOOK = (RELATION.STYLES, RELATION.NUMBERING, RELATION.THEME, RELATION.FONT_TABLE)
_REVISIONS = (
    ".//w:del | .//w:moveFrom | .//w:moveFromRangeStart | .//w:moveFromRangeEnd"
    " | .//w:moveToRangeStart | .//w:moveToRangeEnd"
    " | .//*[@w:author and substring-after(local-name(), 'Pr') != '']"  # such as rPrChange
    " | .//w:commentRangeStart | .//w:commentRangeEnd | .//w:commentReference"
    " | .//w:sdtPr/w:placeholder"  # which lies in a part that is left behind
    " | .//w:drawing[*/wp:docPr[@hidden='1' or @hidden='true']]"
)
_OFF = "@w:val='0' or @w:val='false' or @w:val='off'"
_HIDES = f"w:rPr/w:vanish[not({_OFF})]"
_STYLES_OF = (  # the last two are a run's paragraph's and its table's
    "w:rPr/w:rStyle/@w:val | ancestor::w:p[1]/w:pPr/w:pStyle/@w:val"
    " | ancestor::w:tbl[1]/w:tblPr/w:tblStyle/@w:val"
)
_LOCAL_PATH = re.compile(r"(\bfile:[/\\]|\b[a-z]:[\\/](?!/)|\\\\\w|(?<!\S)/(Users|home)/).*", re.I)
# Any other field points at something that is left behind, or at a file.
_LIVE_FIELD = re.compile(
    r'\s*(=|HYPERLINK\s+"?(http|mailto:)|(IF|PAGE|NUMPAGES|SECTIONPAGES|DATE|TIME|STYLEREF|SYMBOL)\b)',
    re.I,
)
_OWN_PATH_FIELD = re.compile(r"\s*(FILENAME|TEMPLATE)\b", re.I)


@dataclass(frozen=True)
class HouseStyle:
    """Parts to put in another package. Whatever is not named here stays behind."""

    parts: dict[str, Any] = field(default_factory=dict)  # by relationship
    page: list[Any] = field(default_factory=list)  # its size and margins
    # By ("header" or "footer", "default", "first" or "even"): those that are in use.
    edges: dict[tuple[str, str], Any] = field(default_factory=dict)
    kinds_of_page: tuple[str, ...] = ("default",)
    binding: list[Any] = field(default_factory=list)  # settings: which margin has the gutter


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
    hiding = _hiding_styles(parts.get(RELATION.STYLES))
    for part in (*edges.values(), *parts.values()):
        if hasattr(part, "element"):
            _keep_what_shows(part, hiding)
    page = section.xpath("./w:pgSz | ./w:pgMar")
    binding = (
        settings.element.xpath(f"(w:mirrorMargins | w:gutterAtTop)[not({_OFF})]")
        if settings
        else []
    )
    return HouseStyle(parts, page, edges, tuple(kind for kind in in_use if in_use[kind]), binding)


def _hiding_styles(part: Any) -> set[str]:
    """The ids of those that hide their text, themselves or through one that they are based on."""
    styles = part.element.xpath(f"w:style[not(w:rPr/w:vanish[{_OFF}])]") if part else []
    hiding = {style.styleId for style in styles if style.xpath(_HIDES)}
    while heirs := {style.styleId for style in styles if style.basedOn_val in hiding} - hiding:
        hiding |= heirs
    return hiding


def _keep_what_shows(part: Any, hiding: set[str]) -> None:
    """Tracked changes, hidden text and links to files can name people and their folders."""
    root = part.element
    used = set(root.xpath(".//@r:*"))
    _remove(root.xpath(_REVISIONS))
    etree.strip_tags(root, qn("w:ins"), qn("w:moveTo"))
    _unlink_fields(root)
    runs = root.xpath(f".//w:r[not(w:rPr/w:vanish[{_OFF}])]")
    _remove([run for run in runs if run.xpath(_HIDES) or hiding & set(run.xpath(_STYLES_OF))])
    for element in root.iter(etree.Element):  # Word describes a picture by its path
        element.attrib.update({name: _LOCAL_PATH.sub("", v) for name, v in element.items()})
        if element.tag in (qn("w:t"), qn("w:instrText")):
            element.text = _LOCAL_PATH.sub("", element.text or "")
    unused = used - set(root.xpath(".//@r:*"))  # such as a hidden picture
    for key, relation in list(part.rels.items()):
        is_local = relation.is_external and not relation.target_ref.startswith(("http", "mailto:"))
        if is_local or key in unused:
            del part.rels[key]
            for use in root.xpath(f".//@r:*[. = '{key}']"):
                del use.getparent().attrib[use.attrname]


def _unlink_fields(root: Any) -> None:
    """Leave what a field last showed, unless it would still work in a report."""
    for simple in root.xpath(".//w:fldSimple"):
        if _OWN_PATH_FIELD.match(code := simple.get(qn("w:instr"), "")):
            simple.clear()
        if not _LIVE_FIELD.match(code):
            simple.tag = "unlinked"
    etree.strip_tags(root, "unlinked")
    # Each open field's code, the elements that hold that, and then those that hold its result.
    nest: list[tuple[list[str], list[list[Any]]]] = []
    for element in root.xpath(".//w:r/*[not(self::w:rPr)]"):
        mark = element.get(qn("w:fldCharType"))
        if mark == "begin":
            nest.append(([], [[]]))
        for _, stages in nest:
            stages[-1].append(element)
        if nest and element.tag == qn("w:instrText"):
            nest[-1][0].append(element.text or "")
        elif nest and mark == "separate":
            nest[-1][1].append([])
        elif nest and mark == "end":
            words, (coded, *shown) = nest.pop()
            if not _LIVE_FIELD.match(code := "".join(words)):
                _remove(
                    [*coded, element, *(shown[0] if shown and _OWN_PATH_FIELD.match(code) else ())]
                )
                if nest and len(nest[-1][1]) == 1:  # a field that computes with it goes too
                    nest[-1][0].insert(0, "QUOTE ")


def _remove(elements: list[Any]) -> None:
    for element in elements:
        if (parent := element.getparent()) is not None:
            parent.remove(element)
