"""How wide text will be in the PDF, in ems."""

import re
from functools import cache, lru_cache
from unicodedata import east_asian_width

from PIL import ImageFont

from reportkit.bundled import FONTS

_LATIN = re.compile(r"[ -~¡-¬®-ſ–—‘’“”−]*")
# A line can surely break at these spaces, and perhaps at others.
_BREAK = re.compile(r"(?<=[\w.,)&%]) (?=[\w(&])")


def width_of(text: str, bold: bool = False) -> float:
    return 1.02 * sum(_letter_width(letter, bold) for letter in text)


def breakable(text: str, room: float) -> str:
    """Let a word that is wider than `room` break anywhere, so that it cannot overlap."""
    if len(text) <= room:
        return text

    def loosen(word: re.Match[str]) -> str:
        return "\u200b".join(word[0]) if width_of(word[0]) > room else word[0]

    # A line can already break after a slash, and anywhere in Chinese, Japanese or Korean.
    return re.sub(rf"[^\s/\u2e80-\ud7ff]{{{max(int(room), 1)},}}", loosen, text)


def lines_in(text: str, room: float) -> int | None:
    """How many lines the text will take, or None if only the typesetter can tell."""
    if len(text) <= room and text.isprintable():
        return 1
    if not _LATIN.fullmatch(text):
        return None
    widths = [_word_width(word) for word in _BREAK.split(text)]
    most, fewest = (_lines(widths, room * slack) for slack in (1.001, 1.05))
    return most if most == fewest and max(widths) <= 1.001 * room else None


_word_width = lru_cache(maxsize=10_000)(width_of)


def _lines(widths: list[float], room: float) -> int:
    space = _word_width(" ")
    lines, used = 1, -space
    for width in widths:
        used += space + width
        if used > room:
            lines, used = lines + 1, width
    return lines


@cache
def _letter_width(letter: str, bold: bool) -> float:
    if not letter.isprintable():  # Pillow fails on some, such as a carriage return
        letter = " "
    if east_asian_width(letter) in "WF":
        return 1.0
    if letter > "\u052f" and letter.isalpha():
        return 0.75  # another font will draw it
    return _font(bold).getlength("0" if letter.isdigit() else letter) / 1000


@cache
def _font(bold: bool) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(FONTS / f"ReportkitSans-{'Bold' if bold else 'Regular'}.ttf", 1000)
