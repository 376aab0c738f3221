"""What a heading says of a column of errors: which kind they are, and at what level."""

import re

from reportkit.data.layout.sheet import Sheet, heading_words

CENSUS_LEVEL = 0.9

STANDARD_ERROR = re.compile(r"\b(se|s e|sem|stderr|std ?err(or)?|standard errors?)\b")
_MARGIN = re.compile(r"margins? of error|error margin|\bmoe(\b|\d)|±|\+/-|half.?width|^margin$")
_RELATIVE = re.compile(r"\b(rse|cv)\b|relative (standard|std|se\b)|coefficient of variation")
_SPREAD = re.compile(r"\b(sd|std ?dev|stdev|standard deviation)\b")
_CENSUS_MARGIN = re.compile(r"[A-Z]{1,2}\d{2,5}[A-Z]{0,3}(_C\d\d)?_\d{3,4}P?M|.*!!.*")
_LEVEL = r"(?<![\d.])(68|80|90|95|98|99|99[. ][589])(?:[. ]0)?"
_LIMIT = (
    r"(?:[lu]?c[il]|cri|ui|conf\w*|credible|interval|limits?|bounds?|lower|upper|low|high"
    r"|moe|margins?(?: of error)?)"
)
_STATED_LEVEL = re.compile(
    rf"{_LEVEL}[ -]?(?:%|percent) ?{_LIMIT}\b"
    rf"|\b{_LIMIT}[ (,]*(?:at )?{_LEVEL}(?: ?%|\)?$| {_LIMIT}\b)"
    rf"|\b{_LEVEL} ?(?:ci|moe)\b|(?:±|\+/-)[ (]*{_LEVEL} ?%"
)


def kind_of_error(sheet: Sheet, column: int) -> str | None:
    """`se`, `margin`, `relative` or `spread`, by the lowest row of the heading that says."""
    for part in reversed(sheet.parts[column]):
        words = heading_words(part)
        if _RELATIVE.search(words):
            return "relative"
        if STANDARD_ERROR.search(words):
            return "se"
        if _MARGIN.search(words) or (_CENSUS_MARGIN.fullmatch(part) and "!!" not in part):
            return "margin"
        if _SPREAD.search(words):
            return "se" if re.search("posterior|of (the )?mean|bootstrap", words) else "spread"
    return "margin" if sheet.sample[column].str.match(r"±|\+/-").any() else None


def stated_level(sheet: Sheet, column: int) -> float | None:
    """The level that a column of limits or margins states, or that its publisher always uses."""
    texts = [*map(heading_words, sheet.parts[column]), sheet.words(column)]
    texts += sheet.text(column).head(5).str.lower().tolist()
    is_margin = kind_of_error(sheet, column) == "margin"
    if is_margin:
        texts += [line.lower() for line in sheet.footer if _MARGIN.search(line.lower())]
    if stated := next(filter(None, map(_STATED_LEVEL.search, texts)), None):
        return round(float(stated[stated.lastindex or 1].replace(" ", ".")) / 100, 3)
    is_census = is_margin and any(map(_CENSUS_MARGIN.fullmatch, sheet.parts[column]))
    return CENSUS_LEVEL if is_census else None


def may_be_census(sheet: Sheet) -> bool:
    """The Bureau's id outlives the renaming of its other columns."""
    return sheet.has("GEOID")
