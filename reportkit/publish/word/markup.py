"""Markdown's tree of nodes as Word paragraphs, and the pictures that a report shows."""

from base64 import b64decode
from collections.abc import Iterator
from io import BytesIO
from itertools import groupby
from typing import Any

from PIL import Image

from reportkit.blocks import Figure
from reportkit.publish.edition.markup import Node, plain_text
from reportkit.publish.edition.maths import to_tree
from reportkit.publish.edition.pictures import Picture
from reportkit.publish.pdf.typesetter import Typesetter
from reportkit.publish.word.package import LIST_INDENT, WordPackage
from reportkit.publish.word.table import cell, heading_cell, table_of
from reportkit.publish.word.xml import escaped, indent, run

PICTURE_PPI = 200

# In the order that Word wants them.
_LOOKS = {
    "strong": "<w:b/>",
    "em": "<w:i/>",
    "s": "<w:strike/>",
    "sub": '<w:vertAlign w:val="subscript"/>',
    "sup": '<w:vertAlign w:val="superscript"/>',
}
_BLOCKS = ("p", "ul", "ol", "li", "blockquote", "pre", "hr", "table")
Element = dict[str, Any]

_FENCES = ("", *"()[]{}|‖⟨⟩⌈⌉⌊⌋")
_LARGE = tuple("∑∏∫∬∮⋃⋂")
_ACCENTS = {"˜": "\u0303", "ˆ": "\u0302", "¯": "\u0305", "‾": "\u0305", "˙": "\u0307"}
_PLACES = {
    **dict.fromkeys(("msub", "munder"), ("sub",)),
    **dict.fromkeys(("msup", "mover"), ("sup",)),
    **dict.fromkeys(("msubsup", "munderover"), ("sub", "sup")),
}
_SCRIPTS = {"msub": "sSub", "msup": "sSup", "msubsup": "sSubSup"}


class MarkupWriter:
    def __init__(self, package: WordPackage) -> None:
        self.package = package

    def blocks(self, nodes: list[Node], style: str, room: float, depth: int = 0) -> list[str]:
        """Paragraphs and tables, `depth` lists deep and at most `room` points wide."""
        written: list[str] = []
        for is_block, group in groupby(nodes, _is_block):
            members: list[Any] = list(group)
            if is_block:
                written += (
                    xml for node in members for xml in self._block(node, style, room, depth)
                )
            elif any(not isinstance(node, str) or node.strip() for node in members):
                content = self.inline(_trimmed(members), room - depth * LIST_INDENT)
                written.append(self.package.paragraph(style, content, indent(depth * LIST_INDENT)))
        return written

    def inline(self, nodes: list[Node], room: float, within: frozenset[str] = frozenset()) -> str:
        return "".join(self._inline(node, room, within) for node in nodes)

    def picture(
        self, part: Figure | Picture, room: float, tallest: float, fill: bool = False
    ) -> str:
        """At its own size if that fits, or with `fill` as large as fits."""
        png = b64decode(part.image) if part.format == "png" else _rasterised(part, room, fill)
        across, down = Image.open(BytesIO(png)).size
        natural = 72 * (part.width or across / PICTURE_PPI)
        width = min(room if fill else natural, room, tallest * across / down)
        return self.package.picture(png, part.description, width, width * down / across)

    def _inline(self, node: Node, room: float, within: frozenset[str]) -> str:
        if isinstance(node, str):
            style = "Hyperlink" if "a" in within else "Code" if "code" in within else ""
            look = style and f'<w:rStyle w:val="{self.package.ids[style]}"/>'
            shown = within - {"sub"} if "sup" in within else within
            return run(node, look + "".join(_LOOKS[tag] for tag in _LOOKS if tag in shown))
        match node["tag"]:
            case "br":
                return "<w:r><w:br/></w:r>"
            case "formula":
                return equation(node["latex"], node["display"])
            case "picture":
                return self.picture(node["picture"], room, 0.9 * self.package.height)
        content = self.inline(node.get("children", []), room, within | {node["tag"]})
        return self.package.link(node["address"], content) if node["tag"] == "a" else content

    def _block(self, node: dict[str, Any], style: str, room: float, depth: int) -> list[str]:
        match node["tag"]:
            case "ul" | "ol":
                return list(self._list(node, style, room, depth))
            case "pre":
                return [
                    self.package.paragraph(
                        "CodeBlock", run(node["children"][0]), indent(depth * LIST_INDENT)
                    )
                ]
            case "hr":
                return [self.package.paragraph("Rule", "")]
            case "table":
                return [self._table(node, room), self.package.paragraph("AfterTable", "")]
            case "blockquote":
                style = "Quote"
        return self.blocks(node["children"], style, room, depth)

    def _list(self, node: dict[str, Any], around: str, room: float, depth: int) -> Iterator[str]:
        is_numbered = node["tag"] == "ol"
        marker = self.package.new_list(depth, node["start"] if is_numbered else None)
        own = "ListNumber" if is_numbered else "ListBullet"
        for item in node["children"]:
            children = item["children"]
            while (children := _trimmed(children)) and _tag(children[0]) == "p":
                children = [*children[0]["children"], {"tag": "p", "children": []}, *children[1:]]
            end = next((n for n, child in enumerate(children) if _is_block(child)), len(children))
            opening = self.inline(_trimmed(children[:end]), room - (depth + 1) * LIST_INDENT)
            yield self.package.paragraph(own, opening, marker)
            yield from self.blocks(children[end:], around, room, depth + 1)

    def _table(self, node: dict[str, Any], room: float) -> str:
        rows = [node["labels"], *node["rows"]]
        needs = [
            min(max(len(plain_text(nodes)) for nodes in column), 60) + 10
            for column in zip(*rows, strict=True)
        ]
        widths = [room * need / sum(needs) for need in needs]

        def cells(row: list[list[Node]], style: str) -> Iterator[str]:
            for nodes, width in zip(row, widths, strict=True):
                content = "".join(self.blocks(nodes, style, max(width - 8, 1)))
                make = heading_cell if style == "TableHeading" else cell
                yield make(width, content or self.package.paragraph(style, ""))

        drawn = [cells(rows[0], "TableHeading"), *(cells(row, "TableText") for row in rows[1:])]
        caption = node["caption"] and self.package.paragraph("Caption", run(node["caption"]))
        return caption + table_of(self.package, node["caption"], widths, drawn)


def _tag(node: Node) -> str:
    return "" if isinstance(node, str) else node["tag"]


def _is_block(node: Node) -> bool:
    return _tag(node) in _BLOCKS


def _trimmed(nodes: list[Any]) -> list[Any]:
    """Without the space at the start, which a browser would not show."""
    if nodes and isinstance(nodes[0], str):
        return [first, *nodes[1:]] if (first := nodes[0].lstrip(" ")) else _trimmed(nodes[1:])
    return nodes


def _rasterised(drawing: Figure | Picture, room: float, fill: bool) -> bytes:
    """Not every program that opens Word files can draw SVG."""
    typesetter = Typesetter()
    file = typesetter.add_image(b64decode(drawing.image), "svg")
    shown = {"file": file, "room": room, "fill": fill or bool(drawing.width)}
    return typesetter.compile("picture.typ", shown, format="png", ppi=PICTURE_PPI)


def equation(latex: str, display: bool) -> str:
    drawn = _m("oMath", _draw(to_tree(latex, display)))
    return _m("oMathPara", drawn) if display else drawn


def _m(tag: str, *content: str, **settings: str) -> str:
    chosen = "".join(f'<m:{name} m:val="{escaped(value)}"/>' for name, value in settings.items())
    return f"<m:{tag}>{chosen and f'<m:{tag}Pr>{chosen}</m:{tag}Pr>'}{''.join(content)}</m:{tag}>"


def _letters(text: str, **settings: str) -> str:
    font = '<w:rPr><w:rFonts w:ascii="Cambria Math" w:hAnsi="Cambria Math"/></w:rPr>'
    return text and _m("r", font, f'<m:t xml:space="preserve">{escaped(text)}</m:t>', **settings)


def _draw(element: Element) -> str:
    tag, text, children = element["tag"], element["text"], element["children"]
    if tag == "mtext" or (tag in ("mi", "mo") and len(text) > 1):
        return _letters(text, nor="1")
    if tag in ("mi", "mn", "mo"):
        return _letters(text, sty="p") if element.get("mathvariant") == "normal" else _letters(text)
    if tag == "mspace":
        return _letters("\u2009" * round(5 * element["ems"].get("width", 0)), nor="1")
    if tag == "mtable":
        return _matrix(children)
    if tag in _PLACES:
        return _marked(element)
    if tag == "mfrac":
        kind = "noBar" if element.get("linethickness") == "0" else "bar"
        return _m("f", _m("num", _draw(children[0])), _m("den", _draw(children[1])), type=kind)
    if tag == "mroot":
        return _m("rad", _m("deg", _draw(children[1])), _m("e", _draw(children[0])))
    if tag == "msqrt":
        return _m("rad", _m("deg"), _m("e", _row(children)), degHide="1")
    if tag == "mphantom":
        return _m("phant", _m("e", _row(children)), show="0")
    if len(children) > 1 and _is_fence(children[0]) and _is_fence(children[-1]):
        first, *inner, last = children
        return _m("d", _m("e", _row(inner)), begChr=first["text"], endChr=last["text"])
    return _row(children)


def _row(children: list[Element]) -> str:
    """In Word a sum holds what it adds up, and shows an empty box if that is missing."""
    for position, child in enumerate(children):
        if child["tag"] in _PLACES and child["children"][0]["text"] in _LARGE:
            before, after = children[:position], children[position + 1 :]
            return "".join(map(_draw, before)) + _large(child, _row(after) or _letters(" "))
    return "".join(map(_draw, children))


def _large(element: Element, operand: str) -> str:
    sign, *limits = element["children"]
    drawn = dict(zip(_PLACES[element["tag"]], map(_draw, limits), strict=True))
    hidden = {f"{place}Hide": "1" for place in ("sub", "sup") if place not in drawn}
    parts = (_m(place, drawn.get(place, "")) for place in ("sub", "sup"))
    return _m("nary", *parts, _m("e", operand), chr=sign["text"], **hidden)


def _marked(element: Element) -> str:
    """A base with scripts, limits or an accent."""
    tag, (base, *marks) = element["tag"], element["children"]
    drawn, sign = _draw(base), marks[0]["text"]
    places = list(zip(_PLACES[tag], map(_draw, marks), strict=True))
    if tag in _SCRIPTS:
        return _m(_SCRIPTS[tag], _m("e", drawn), *(_m(*placed) for placed in places))
    side = "top" if tag == "mover" else "bot"
    if sign == "\u0332":
        return _m("bar", _m("e", drawn), pos=side)
    if sign in ("⏟", "⏞"):
        return _m("groupChr", _m("e", drawn), chr=sign, pos=side)
    if element.get("accent") == "true" and len(sign) == 1:
        return _m("acc", _m("e", drawn), chr=_ACCENTS.get(sign, sign))
    for place, mark in places:
        drawn = _m("limLow" if place == "sub" else "limUpp", _m("e", drawn), _m("lim", mark))
    return drawn


def _matrix(rows: list[Element]) -> str:
    cells = [[_m("e", _draw(cell)) for cell in row["children"]] for row in rows]
    width = max(map(len, cells), default=0)
    return _m("m", *(_m("mr", *row, *[_m("e")] * (width - len(row))) for row in cells))


def _is_fence(element: Element) -> bool:
    is_sign = element["tag"] == "mo" and element["text"] in _FENCES
    return is_sign and element.get("stretchy") != "false"
