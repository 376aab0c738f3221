"""What one cell of text says: a number, an interval, a bound, a mark, or none of these."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Literal

Kind = Literal["number", "fraction", "blank", "bounded", "suppressed", "missing", "word", "garbled"]

FOOTNOTE_SIGNS = "*†‡§¶⁰¹²³⁴⁵⁶⁷⁸⁹ᵃᵇᶜᵈᵉ"
NOTE_REFERENCE = re.compile(r" ?[\[(]notes? [\d, ]+[\])]", re.IGNORECASE)
# `1,234` and `1.234`: a thousand, or one and a bit.
TWO_WAYS = r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}"
# What stands for a workbook's cell when only a spreadsheet could say what it shows.
UNCALCULATED = "=(formula)"
UNDECIDED = "=(conditional format)"

_LONGEST = 100
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\x7f\xad\u200b\u200e\u200f\u2060\ufeff]")
# Windows text labelled as Latin-1, as R labels it, has its quotes and dashes among the controls.
_WINDOWS_LETTERS = {code: bytes([code]).decode("cp1252", "ignore") for code in range(0x80, 0xA0)}
_SIGNS = str.maketrans("−–—‐‑’", "-----'", FOOTNOTE_SIGNS + "#^$£€¥")
_QUOTES = str.maketrans("‘’“”–—", "''\"\"--")
_NUMBER = (
    r"([-+]?(?:(?:\d{1,3}(?:[ ,.']\d{3})+|\d{1,2}(?:,\d\d)+,\d{3}|\d+)(?:[.,]\d+|\.)?|[.,]\d+)"
    r"(?:e[-+]?\d{1,3})?) ?%?"
)
_RANGE = rf"{_NUMBER} ?(?:-|to|;|,) ?{_NUMBER}"
# Eurostat's flags, which it joins in alphabetical order. `bn` is a billion, `ci` an interval.
_LETTERS = r"(?!(?:bn|ci)\b)(?=[a-z])a?b?c?d?e?f?i?n?p?r?s?u?v?z?\b"
_FLAG = (
    r" ?\[(?:note )?\w{1,2}(?:, ?\w{1,2})*\]"
    rf"| ?\((?:[a-z]|{_LETTERS}|unreliable|provisional|estimated?)\)| {_LETTERS}"
)
_COUNT = r"(\d{1,3}(?:,\d{3})+|\d+)"
_SPELT = {"three": "3", "five": "5", "six": "6", "ten": "10", "eleven": "11", "twenty": "20"}


_pattern = partial(re.compile, flags=re.ASCII)
_PLAIN = _pattern(rf"{_NUMBER}(?:{_FLAG}| ?\(\d+(?:[.,]\d+)? ?%\))?")
_NEGATIVE = _pattern(rf"\((?![-+]){_NUMBER}\)|(?![-+]){_NUMBER}-")
_INTERVAL = _pattern(
    rf"{_NUMBER} ?[\[(] ?(?:(?:\d\d ?% ?)?[cu]i[:,]? ?)?{_RANGE} ?[\])](?:{_FLAG})?"
)
_BETWEEN = _pattern(rf"(?![\d.,]+$)[\[(]? ?{_RANGE} ?[\])]?")
_FRACTION = _pattern(rf"{_COUNT}(?: ?/ ?| (?:out )?of ){_COUNT}(?: ?\([\d.,]+ ?%?\))?")
_WITH_UNIT = _pattern(rf"{_NUMBER} ?(per [\d, ]+[a-z ]*|[a-z][a-z /-]*\.?)")
# The pattern, whether it bounds from above, and whether the bound itself is ruled out.
_BOUNDS = [
    (_pattern(rf"(?:<|(?:less|fewer) than|under|below) ?{_NUMBER}"), True, True),
    (_pattern(rf"(?:<=|=<|≤|up to|at most) ?{_NUMBER}"), True, False),
    (_pattern(rf"{_NUMBER} (?:or|and) (?:fewer|less|under|below)"), True, False),
    (_pattern(rf"(?:>|(?:more|greater) than|over|above) ?{_NUMBER}"), False, True),
    (_pattern(rf"(?:>=|≥|at least) ?{_NUMBER}"), False, False),
    (_pattern(rf"{_NUMBER}(?:\+| (?:or|and) (?:more|over|above))"), False, False),
]
# What surrounds a bound without changing it: `<under 6>`, `(<5)`, `fewer than 5 cases`.
_AROUND_BOUND = _pattern(
    r"(?:count |[\[(] ?|<(?=.*>$))?(.+?)"
    r"(?: (?:cases|deaths|events|patients|people|pupils|students|records))?(?: ?[\])>])?"
)
_SUPPRESSED = _pattern(
    r"(?:: ?@?)?[\[(<]?(?:[csx]|supp?|n\.?p\.?|ds|dsu|low|lne)[\])>]?|: ?b?c[d-z]{0,3}"
    r"|[\[(]?n ?(?:<=?|≤) ?\d+[\])]?"  # the cases are few, which does not bound this cell
    r"|(?:\D*|< ?\d+\D+)(?:suppress|withheld|confidential|redacted|masked|censored"
    r"|too (?:few|small))(?:\D*|\D*(?:<=?|≤|than|under|below) ?\d+\D*)"
)
_MISSING = _pattern(
    r"[-.:_?~/ ]*|[\[(]?(?:n[./]? ?[adr]\.?|[uz]|nan|nat|null|none|nil|<na>|\\n)[\])]?"
    r"|#[a-z/0]+[!?]?|missing|unknown|closed|merged|pending|exempt|refused"
    r"|unreliable|unavailable|no data\D*|: ?[abd-z]{1,3}"
    r"|(?:data )?not (?:available|applicable|reported|known|recorded|calculated)\D*"
)


@dataclass(frozen=True)
class Numeral:
    """A number as written."""

    value: float  # where the separator could go either way, it is taken as a decimal mark
    mark: str = ""  # the decimal mark that this spelling proves
    unsure: str = ""  # the separator that could go either way


@dataclass(frozen=True)
class Cell:
    kind: Kind
    figure: Numeral | None = None
    low: Numeral | None = None  # a number's interval, or the bounds on a hidden one
    high: Numeral | None = None
    strict: bool = False  # `<5` rules out 5
    percent: bool = False
    unit: str = ""  # words after the number
    counts: tuple[int, int] | None = None  # the two sides of `4 / 11`


def tidy(text: str) -> str:
    """Text with single spaces, composed accents and no invisible characters."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text.translate(_WINDOWS_LETTERS)))
    return " ".join(text.split())


def fold(text: str) -> str:
    """Text for comparison, whatever its case, spacing, width or style of quotes."""
    text = tidy(text)
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKC", text).casefold().translate(_QUOTES)


@lru_cache(maxsize=20_000)
def read_cell(text: str) -> Cell:
    text = tidy(text)
    if not text:
        return Cell("blank")
    if text.isdigit() and text.isascii() and len(text) < 16:
        return Cell("number", Numeral(float(text)))
    if text in (UNCALCULATED, UNDECIDED):  # most likely a number, though of no known value
        return Cell("number")
    if _MISSING.fullmatch(fold(text)):
        return Cell("missing")
    bare = fold(text.translate(_SIGNS))
    if not bare:
        return Cell("missing" if text == "†" else "suppressed")
    if _SUPPRESSED.fullmatch(bare):
        return Cell("suppressed")
    if bare.endswith(tuple(_SPELT)) and (spelt := re.fullmatch(r"(.*(?:than|under) )(\w+)", bare)):
        bare = spelt[1] + _SPELT.get(spelt[2], spelt[2])
    if not any(character.isdigit() for character in bare):
        return Cell("missing" if _MISSING.fullmatch(bare) else "word")
    try:
        return _read_figures(bare) if len(bare) <= _LONGEST else Cell("garbled")
    except ValueError:
        return Cell("garbled")


def _read_figures(text: str) -> Cell:
    percent = "%" in text.split("(")[0].split("[")[0]
    if match := _PLAIN.fullmatch(text):
        return Cell("number", _figure(match[1]), percent=percent)
    if match := _NEGATIVE.fullmatch(text):
        return Cell("number", _figure("-" + (match[1] or match[2])), percent="%" in text)
    if match := _INTERVAL.fullmatch(text):
        figure, low, high = map(_figure, match.groups())
        return Cell("number", figure, low, high, percent=percent)
    if match := _FRACTION.fullmatch(text):
        events, size = (int(side.replace(",", "")) for side in match.groups())
        is_years = 1900 < events < 2100 and size == events + 1
        if events <= size and not is_years:
            return Cell("fraction", counts=(events, size))
    inner = _AROUND_BOUND.fullmatch(text)
    for pattern, from_above, strict in _BOUNDS:
        if inner and (match := pattern.fullmatch(inner[1])):
            ends = (None, _figure(match[1])) if from_above else (_figure(match[1]), None)
            return Cell("bounded", None, ends[0], ends[1], strict, percent)
    if match := _BETWEEN.fullmatch(text):
        return Cell("bounded", None, _figure(match[1]), _figure(match[2]), percent=percent)
    if match := _WITH_UNIT.fullmatch(text):
        return Cell("number", _figure(match[1]), percent=percent, unit=match[2])
    return Cell("garbled")


def _figure(written: str) -> Numeral:
    if re.fullmatch(TWO_WAYS, written):
        return Numeral(float(written.replace(",", ".")), unsure=written[-4])
    marks = [character for character in written if character in ".,"]
    mark = marks[-1] if marks else ""
    if marks.count(mark) > 1:  # only a thousands separator repeats
        if not re.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d\d)*([.,]\d{3})+", written):
            raise ValueError(written)
        mark = "," if mark == "." else "."
    whole, _, fraction = written.partition(mark) if mark else (written, "", "")
    value = float(re.sub(r"[ ,.']", "", whole) + (f".{fraction}" if fraction else ""))
    if not math.isfinite(value):
        raise ValueError(written)
    return Numeral(value, mark)


def none_known(_: str) -> bool:
    return False


def split_list(
    typed: str | Sequence[str] | None, is_known: Callable[[str], bool] = none_known
) -> list[str]:
    """The names in a list. A comma that belongs to a known name does not split it."""
    if not isinstance(typed, str):
        return list(typed or ())
    pieces = typed.split(",")
    names: list[str] = []
    while pieces:
        longest = len(pieces) if not names else min(len(pieces), 6)
        sizes = [longest, *range(min(longest, 6), 1, -1)]
        size = next((n for n in sizes if is_known(",".join(pieces[:n]).strip())), 1)
        names.append(",".join(pieces[:size]).strip())
        del pieces[:size]
    return [name for name in names if name]
