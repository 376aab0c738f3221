"""Small pieces of WordprocessingML.

They are strings, parsed once at the end, because python-docx's calls for a row or a cell take
time in proportion to the whole table. Word wants properties in the order of its schema.
"""

import re
from html import escape

from docx.oxml.ns import nsdecls

from reportkit.publish.pdf.typesetter import printable

NAMESPACES = nsdecls("w", "r", "m")
TWIPS = 20  # in a point
KEEP_WITH_NEXT = "<w:keepNext/>"
TAB = "<w:r><w:tab/></w:r>"

_TEXT = '<w:t xml:space="preserve">'


def escaped(text: str) -> str:
    return escape(printable(text))


def run(text: str, look: str = "") -> str:
    """Text, which Word never takes for a field or for markup."""
    if not text:
        return ""
    content = escaped(text)
    if not text.isprintable():
        content = re.sub(r"\r\n?|\n", f"</w:t><w:br/>{_TEXT}", content)
        content = content.replace("\t", f"</w:t><w:tab/>{_TEXT}")
    return _run_of(f"{_TEXT}{content}</w:t>", look)


def _run_of(content: str, look: str) -> str:
    return f"<w:r>{look and f'<w:rPr>{look}</w:rPr>'}{content}</w:r>"


def paragraph(style_id: str, content: str, layout: str = "") -> str:
    return f'<w:p><w:pPr><w:pStyle w:val="{style_id}"/>{layout}</w:pPr>{content}</w:p>'


def field_start(code: str, look: str = "") -> str:
    instruction = _run_of(f'<w:instrText xml:space="preserve"> {code} </w:instrText>', look)
    return _field_mark("begin") + instruction + _field_mark("separate")


def _field_mark(kind: str) -> str:
    return f'<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>'


FIELD_END = _field_mark("end")


def field(code: str, shown: str, look: str = "") -> str:
    """Something that Word keeps up to date, such as a page's number."""
    return field_start(code, look) + run(shown, look) + FIELD_END


def with_fields(words: str, **fields: str) -> str:
    """Return a sentence with a field in the place of each `{name}`."""
    pieces = enumerate(re.split(r"{(\w+)}", words))
    return "".join(fields[piece] if place % 2 else run(piece) for place, piece in pieces)


def tab_stops(*stops: float, align: str = "left") -> str:
    tabs = (f'<w:tab w:val="{align}" w:pos="{round(stop * TWIPS)}"/>' for stop in stops)
    return f"<w:tabs>{''.join(tabs)}</w:tabs>"


def indent(points: float) -> str:
    return f'<w:ind w:left="{round(points * TWIPS)}"/>' if points else ""


def shading(colour: str) -> str:
    return f'<w:shd w:val="clear" w:color="auto" w:fill="{colour.lstrip("#")}"/>'
