"""A figure as an SVG file that can stand alone, and whose text can still be edited."""

import re
from base64 import b64decode
from collections.abc import Iterator
from html import escape

from reportkit.blocks import Figure
from reportkit.publish.edition.table_layout import width_of
from reportkit.text import say

MARGIN = 14  # points, as are all lengths here
DARK, MUTED = "#1d2125", "#545b62"
# Ours is made from Fira Sans. Arial is nearly as wide, and nearly every machine has it.
FONTS = "'Fira Sans', Arial, Helvetica, 'Liberation Sans'"

_OUTLINES = re.compile(r'<g class="as-outlines">.*?<g class="as-text" display="none">', re.DOTALL)
_FAMILIES = re.compile(r"(font-family: )'Reportkit Sans'([^;\"]*)(?=[^<]*>)")  # within a tag
_OWN_MARKS = re.compile(rb'<g class="own-marks" data-box="([-\d. ]+)".*</g>')
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def editable_svg(figure: Figure, credit: str) -> bytes:
    """Under its headline and subtitle, and over its source and the `credit`."""
    width, height = figure.width * 72, figure.height * 72
    parts, y = [], float(MARGIN)

    def write(words: str, size: float, colour: str, bold: bool = False) -> None:
        nonlocal y
        lines = []
        for line in _wrapped(words, width / size, bold):
            y += 1.3 * size
            lines.append(f'<tspan x="{MARGIN}" y="{y - 0.3 * size:.1f}">{escape(line)}</tspan>')
        if lines:
            look = f'font-size="{size}" font-weight="{700 if bold else 400}" fill="{colour}"'
            parts.append(f'<text font-family="{FONTS}, sans-serif" {look}>{"".join(lines)}</text>')
            y += 4

    write(figure.headline, 10.5, DARK, bold=True)
    write(figure.subtitle, 9, MUTED)
    place = f'x="{MARGIN}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}"'
    parts.append(_drawing(figure, place))
    y += height + 6
    write(figure.source and say("page.source", source=figure.source), 8, MUTED)
    write(credit, 8, MUTED)
    across, down = f"{width + 2 * MARGIN:.1f}", f"{y + MARGIN - 4:.1f}"
    lines = [
        '<?xml version="1.0" encoding="utf-8"?>',
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{across}pt" height="{down}pt" '
        f'viewBox="0 0 {across} {down}" role="img">',
        f"<title>{escape(figure.headline)}</title><desc>{escape(figure.description)}</desc>",
        f'<rect width="{across}" height="{down}" fill="#ffffff"/>',
        *parts,
        "</svg>\n",
    ]
    return _NOT_XML.sub(" ", "\n".join(lines)).encode()


def layers(image: bytes, inches: float) -> tuple[bytes, bytes | None, list[float]]:
    """Return it without any marks that `present/figures/sheet.py` added, those, and their box.

    The box is in shares of the drawing's width. Typst remembers a drawing and its pixels, so a
    batch's shared backdrop is then read only once.
    """
    if not (own := _OWN_MARKS.search(image)):
        return image, None, []
    marks = b'<svg xmlns="http://www.w3.org/2000/svg" viewBox="%b">%b</svg>' % (own[1], own[0])
    box = [float(points) / (72 * inches) for points in own[1].split()]
    return image[: own.start()] + image[own.end() :], marks, box


def _drawing(figure: Figure, place: str) -> str:
    """With the text that `present/figures/svg_backend.py` hid, in place of its outlines."""
    content = b64decode(figure.image).decode(errors="replace")
    root, _, rest = content[content.find("<svg") + len("<svg") :].partition(">")
    root = re.sub(r"""\s(width|height|x|y|overflow)=("[^"]*"|'[^']*')""", "", root)
    rest = _FAMILIES.sub(rf"\1{FONTS}\2, sans-serif", _OUTLINES.sub("<g>", rest))
    return f'<svg {place} overflow="visible"{root}>{rest}'


def _wrapped(words: str, room: float, bold: bool) -> Iterator[str]:
    """Lines of at most `room` ems, with some to spare for a wider font."""
    line, used = "", 0.0
    for piece in re.findall(r"[^\s\u2e80-\ud7ff]{1,40}\s*|\S\s*", words):
        if (used := used + width_of(piece, bold)) > 0.96 * room and line:
            yield line
            line, used = "", width_of(piece, bold)
        line += piece
    if line:
        yield line
