"""Markdown and HTML as one small tree, which both exporters draw and neither can be tricked by.

A node is text, or a dict with a `tag` from a short list and its `children`.
"""

import re
from base64 import b64decode
from collections.abc import Iterable, Mapping
from functools import cache
from html import escape
from typing import Any
from urllib.parse import unquote

from bs4 import BeautifulSoup, NavigableString, Tag
from markdown_it import MarkdownIt
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin

from reportkit.publish.edition.pictures import picture_from
from reportkit.text import say

Node = str | dict[str, Any]
Attachments = Mapping[str, Mapping[str, str]]

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_INLINE = ("strong", "em", "code", "sub", "sup", "s", "br")
_KEPT = (*_INLINE, *HEADINGS, "p", "ul", "ol", "li", "blockquote", "hr")
_RENAMED = {"b": "strong", "i": "em", "del": "s", "tt": "code", "dt": "p", "dd": "p"}
_DROPPED = ("script", "style", "head", "template", "iframe", "object", "svg", "form")
_LINK = re.compile(r"(https?://|mailto:)\S+", re.IGNORECASE)
MAX_DEPTH = 40


@cache
def _parser(indents_are_code: bool = True) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    if not indents_are_code:
        parser.disable("code")
    # As in Pandoc, "$5 and $6" is not a formula.
    parser.use(dollarmath_plugin, allow_space=False, allow_digits=False, double_inline=True)
    parser.use(amsmath_plugin)

    def formula(_: Any, tokens: Any, index: int, *__: Any) -> str:
        display = "" if tokens[index].type == "math_inline" else " display"
        return f"<x-formula{display}>{escape(tokens[index].content.strip())}</x-formula>"

    for rule in ("inline", "inline_double", "block", "block_label"):
        parser.add_render_rule(f"math_{rule}", formula)
    parser.add_render_rule("amsmath", formula)
    return parser


def from_markdown(text: str, attachments: Attachments | None = None) -> list[Node]:
    return from_html(_parser().render(text), attachments)


def from_prose(text: str) -> list[Node]:
    """Markdown by a writer, to whom an indent starts a paragraph and not a block of code."""
    return from_html(_parser(indents_are_code=False).render(text))


def top_headings(prose: str) -> list[int]:
    """Return the line, from 0, on which each level-1 heading starts."""
    tokens = _parser(indents_are_code=False).parse(prose)
    return [t.map[0] for t in tokens if t.tag == "h1" and t.map and t.nesting > t.level == 0]


def pictures_in(prose: str) -> list[str]:
    """Return the address of each picture that it shows."""
    lines = _parser(indents_are_code=False).parse(prose)
    tokens = (token for line in lines for token in line.children or ())
    return [unquote(str(token.attrs["src"])) for token in tokens if token.type == "image"]


def from_html(html: str, attachments: Attachments | None = None) -> list[Node]:
    nodes = _children(BeautifulSoup(html, "html.parser"), attachments or {}, 0)
    return _in_paragraphs(nodes)


def plain_text(nodes: Iterable[Node]) -> str:
    return "".join(
        node if isinstance(node, str) else node.get("latex") or plain_text(node.get("children", ()))
        for node in nodes
    )


def _in_paragraphs(nodes: list[Node]) -> list[Node]:
    grouped: list[Node] = []
    loose: list[Node] = []
    end: Node = {"tag": "hr"}
    for node in [*nodes, end]:
        if isinstance(node, str) or node["tag"] in (*_INLINE, "a", "span"):
            loose.append(node)
            continue
        if plain_text(loose).strip():
            grouped.append({"tag": "p", "children": loose})
        grouped.append(node)
        loose = []
    return grouped[:-1]


def _children(element: Tag, attachments: Attachments, depth: int) -> list[Node]:
    if depth > MAX_DEPTH:
        return [element.get_text()]
    nodes: list[Node] = []
    for child in element.children:
        if type(child) is NavigableString:
            nodes.append(re.sub(r"[ \t\r\n]+", " ", child))
        elif isinstance(child, Tag) and child.name not in _DROPPED:
            nodes += _convert(child, attachments, depth + 1)
    return nodes


def _convert(element: Tag, attachments: Attachments, depth: int) -> list[Node]:
    tag = _RENAMED.get(element.name, element.name)
    if tag == "x-formula":
        latex = element.get_text()
        return [{"tag": "formula", "latex": latex, "display": element.has_attr("display")}]
    if tag in ("pre", "code"):
        return [{"tag": tag, "children": [element.get_text().rstrip("\n")]}]
    if tag == "img":
        return [_image(element, attachments)]
    if tag == "table":
        return _table(element, attachments, depth)
    children = _children(element, attachments, depth)
    if tag == "a" and _LINK.fullmatch(address := str(element.get("href"))):
        return [{"tag": "a", "address": address, "children": children or [address]}]
    if tag in ("ul", "ol"):
        items = [node for node in children if isinstance(node, dict) and node["tag"] == "li"]
        start = str(element.get("start", "1"))
        return [{"tag": tag, "children": items, "start": int(start) if start.isdecimal() else 1}]
    if tag in HEADINGS and element.find_parent(["li", "blockquote", "td", "th"]):
        return [{"tag": "p", "children": [{"tag": "strong", "children": children}]}]
    if tag == "div":
        return _in_paragraphs(children)
    return [{"tag": tag, "children": children}] if tag in _KEPT else children


def _image(element: Tag, attachments: Attachments) -> Node:
    address, description = str(element.get("src")), str(element.get("alt") or say("page.picture"))
    encoded = address.partition(";base64,")[2] if address.startswith("data:") else ""
    for attached in attachments.get(unquote(address).removeprefix("attachment:"), {}).values():
        encoded = "".join(attached)
    try:
        picture = picture_from(b64decode(encoded), description) if encoded else None
    except ValueError:
        picture = None
    if picture:
        return {"tag": "picture", "picture": picture}
    if _LINK.fullmatch(address):  # a report asks nothing of the network
        return {"tag": "a", "address": address, "children": [description]}
    return {"tag": "span", "file": unquote(address), "children": [description]}


def _table(table: Tag, attachments: Attachments, depth: int) -> list[Node]:
    """One header row and no merged cells, whatever came in."""
    head: list[list[list[Node]]] = []
    body: list[list[list[Node]]] = []
    above: dict[int, tuple[list[Node], int]] = {}  # cells that span down, and for how many rows
    for row in table.select(":scope > tr, :scope > * > tr"):
        cells: list[list[Node]] = []
        pending = list(row.find_all(["td", "th"], recursive=False))
        is_head = not body and all(cell.name == "th" for cell in pending)
        while pending or above.get(len(cells), ([], 0))[1]:
            content, rows_left = above.get(len(cells), ([], 0))
            width = 1
            if not rows_left:
                cell = pending.pop(0)
                content = _children(cell, attachments, depth)
                rows_left, width = _span(cell, "rowspan"), _span(cell, "colspan")
            for _ in range(width):
                above[len(cells)] = (content, rows_left - 1)
                cells.append(content)
        (head if is_head else body).append(cells)
    count = max(map(len, head + body), default=0)
    head, body = ([row + [[]] * (count - len(row)) for row in rows] for rows in (head, body))
    labels = [_joined(row[column] for row in head) for column in range(count)]
    caption = table.caption.get_text().strip() if table.caption else ""
    return [{"tag": "table", "caption": caption, "labels": labels, "rows": body}] if count else []


def _span(cell: Tag, name: str) -> int:
    value = str(cell.get(name, "1"))
    return min(max(int(value), 1), 1000) if value.isdecimal() else 1


def _joined(cells: Iterable[list[Node]]) -> list[Node]:
    filled = [cell for cell in cells if plain_text(cell).strip()]
    return [node for cell in filled for node in (", ", *cell)][1:]
