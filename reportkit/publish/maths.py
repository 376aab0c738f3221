"""LaTeX formulas as MathML for the page and as Typst for the PDF."""

import json
import re
from functools import cache

import tylax
from math_core import LatexError, LatexToMathML

from reportkit.errors import InputError

_WORDS = re.compile(r"\\(?:text|textrm|textit|textbf|mbox)\s*\{((?:[^{}\\]|\\.)*)\}")
_SLOT = re.compile(r'op\("SLOT([A-J]+)"\)')
_SPACE = re.compile(r"#h\(-?[\d.]+(em|pt|mm|cm)\)")
_NUMBERED = re.compile(r"\\(begin|end)\{equation\*?\}|\\(label|tag)\{[^{}]*\}|\\nonumber")
_SHORT_FRACTION = re.compile(r"\\([dt]?frac)\s*([0-9A-Za-z])\s*([0-9A-Za-z])")


def _unnumbered(latex: str) -> str:
    return re.sub(r"\{align\*?\}", "{aligned}", _NUMBERED.sub("", latex))


@cache
def to_mathml(latex: str, display: bool) -> str:
    converter = LatexToMathML(fancy_error=False, allow_unreliable_rendering=True)
    try:
        return converter.convert_with_local_state(_unnumbered(latex), displaystyle=display)
    except LatexError as error:
        raise InputError(f"Cannot typeset the formula {latex[:200]}: {error}") from None


@cache
def to_typst(latex: str) -> str:
    """Typst maths that holds no code, so that evaluating it can do nothing but typeset."""
    to_mathml(latex, False)  # the stricter parser of the two, with the better messages
    words: list[str] = []

    def set_aside(match: re.Match[str]) -> str:  # tylax would pass words on as Typst markup
        words.append(re.sub(r"\\(.)", r"\1", match[1]))
        return rf"\operatorname{{SLOT{''.join(chr(65 + int(d)) for d in str(len(words) - 1))}}}"

    def put_back(match: re.Match[str]) -> str:
        position = int("".join(str(ord(letter) - 65) for letter in match[1]))
        return f" {json.dumps(words[position], ensure_ascii=False)} "

    prepared = _SHORT_FRACTION.sub(r"\\\1{\2}{\3}", _WORDS.sub(set_aside, _unnumbered(latex)))
    prepared = prepared.replace("{,}", r"\operatorname{COMMA}")
    options = tylax.L2TOptions(frac_to_slash=False)
    converted = tylax.latex_to_typst(prepared, options=options).strip().strip("$")
    if "#" in _SPACE.sub("", re.sub(r"\\.", "", converted)):
        raise InputError(f"Cannot typeset the formula {latex[:200]} in a PDF. Try plainer LaTeX.")
    converted = re.sub(r' *op\("COMMA"\) *', ' class("normal", \\\\,) ', converted)
    return _SLOT.sub(put_back, converted)
