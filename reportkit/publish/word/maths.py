"""A formula as an equation that Word can edit, from the MathML that the other formats draw."""

from typing import Any

from reportkit.publish.maths import to_tree
from reportkit.publish.word.xml import escaped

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
