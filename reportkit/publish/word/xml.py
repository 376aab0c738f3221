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

_MARK = '<w:r><w:fldChar w:fldCharType="{}"{}/></w:r>'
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


def field(code: str, shown: str, look: str = "") -> str:
    """Something that Word keeps up to date. With nothing `shown`, it is worked out on opening."""
    instruction = _run_of(f'<w:instrText xml:space="preserve"> {code} </w:instrText>', look)
    start = _MARK.format("begin", "" if shown else ' w:dirty="true"') + instruction
    return start + _MARK.format("separate", "") + run(shown, look) + _MARK.format("end", "")


def tab_stops(*stops: float, align: str = "left", leader: str = "") -> str:
    look = f'w:val="{align}"' + (leader and f' w:leader="{leader}"')
    tabs = (f'<w:tab {look} w:pos="{round(stop * TWIPS)}"/>' for stop in stops)
    return f"<w:tabs>{''.join(tabs)}</w:tabs>"


def indent(points: float) -> str:
    return f'<w:ind w:left="{round(points * TWIPS)}"/>' if points else ""


def shading(colour: str) -> str:
    return f'<w:shd w:val="clear" w:color="auto" w:fill="{colour.lstrip("#")}"/>'
