"""Markdown's tree of nodes as Word paragraphs, and the pictures that a report shows."""

from base64 import b64decode
from collections.abc import Iterator
from io import BytesIO
from itertools import groupby
from typing import Any

from PIL import Image

from reportkit.blocks import Figure
from reportkit.publish.markup import Node, plain_text
from reportkit.publish.pictures import Picture
from reportkit.publish.typesetter import Typesetter
from reportkit.publish.word.maths import equation
from reportkit.publish.word.package import LIST_INDENT, WordPackage
from reportkit.publish.word.table import cell, heading_cell, table_of
from reportkit.publish.word.xml import indent, run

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
    file = typesetter.add_image(drawing.image, "svg")
    shown = {"file": file, "room": room, "fill": fill or bool(drawing.width)}
    return typesetter.compile("picture.typ", shown, format="png", ppi=PICTURE_PPI)
