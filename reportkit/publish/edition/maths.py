"""LaTeX formulas as MathML. The page shows it, and `assets/maths.typ` draws it in the PDF.

So the two formats cannot disagree, and no formula is ever run as Typst code.
"""

import re
from functools import cache
from typing import Any

from bs4 import BeautifulSoup, Tag
from math_core import LatexError, LatexToMathML

from reportkit.errors import InputError

_NUMBERING = re.compile(r"\\(begin|end)\{equation\*?\}|\\(label|tag)\{[^{}]*\}|\\nonumber")
_NUMBERED_LINES = re.compile(r"(\\(?:begin|end)\{(?:align|gather|multline))\}")
_INVISIBLE = re.compile("[\u2061-\u2064\ufe00-\ufe0f]")
_EMS = re.compile(r"(-?[\d.]+)em")


@cache
def to_mathml(latex: str, display: bool) -> str:
    converter = LatexToMathML(fancy_error=False, allow_unreliable_rendering=True)
    unnumbered = _NUMBERED_LINES.sub(r"\1*}", _NUMBERING.sub("", latex))
    try:
        return converter.convert_with_local_state(unnumbered, displaystyle=display)
    except LatexError as error:
        raise InputError(f"Cannot typeset the formula {latex[:200]}: {error}") from None


def to_tree(latex: str, display: bool) -> dict[str, Any]:
    """The MathML as JSON: each element's attributes, with its `tag`, `text` and `children`."""
    return _element(BeautifulSoup(to_mathml(latex, display), "html.parser").select("math")[0])


def _element(element: Tag) -> dict[str, Any]:
    is_token = element.name in ("mi", "mn", "mo", "mtext")
    text = _INVISIBLE.sub("", element.get_text()) if is_token else ""
    children = [_element(c) for c in element.children if isinstance(c, Tag) and not is_token]
    lengths = {
        name: float(ems[1])
        for name, value in element.attrs.items()
        if name != "style" and (ems := _EMS.fullmatch(str(value)))
    }
    return {
        **element.attrs,
        "tag": element.name,
        "text": text,
        "children": children,
        "ems": lengths,
    }
