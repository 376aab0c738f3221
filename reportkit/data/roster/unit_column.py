"""Which column identifies a unit, and which names it, where the table leaves no doubt."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from reportkit.data.layout.sheet import Sheet
from reportkit.data.values.periods import period_spans

_ID = re.compile(r"\b(id|code|key|fips|geoid|urn|ccn)\b|code$|\w (number|no)$|^provnum$")
_PROVIDER = re.compile(
    r"\b(unit|hospital|clinic|school|provider|cent(re|er)|site|ward|practice|trust|facility|surgeon"
    r"|college|university|board|organi[sz]ation|institution|team)s?\b"
)
_AREA = re.compile(
    r"\b(area|district|county|zone|municipality|authority|council|jurisdiction|location|geo\w*)\b"
)
GROUP = re.compile(r"\b(state|region|country|province|parent)\b")
_NAME = re.compile(r"name|naam|nom\b|nombre")
_NEVER = re.compile(
    r"date\b|\b(phone|telephone|fax|address|geolocation|latitude|longitude|url|e ?mail|footnotes?"
    r"|notes?|comments?|comparison|rating|timestamp)\b"
)
_POSTAL = re.compile(r"\b(zip|post(al)? ?code)\b")
_SLICE = re.compile(
    r"\b(indicator|measure|metric|variable|sex|gender|age|race|ethnicity|type|category|condition"
    r"|procedure|cause|subject|diagnosis|status|flag)\b"
)
_DATE = re.compile(r"\d{1,4}[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]\d{2,4}([ T].*)?|\d\d?:\d\d.*")
_NEARLY = 0.9


@dataclass(frozen=True)
class UnitColumns:
    candidates: list[int]  # the likeliest first
    is_sure: bool


def is_code(sheet: Sheet, column: int) -> bool:
    return bool(_ID.search(sheet.words(column)))


def is_id(sheet: Sheet, column: int) -> bool:
    """Whether a column identifies something, even if it holds numbers."""
    is_padded = bool(sheet.sample[column].str.fullmatch(r"0\d{2,}").any())
    return is_padded or is_code(sheet, column) or bool(_PROVIDER.fullmatch(sheet.words(column)))


def is_provider(sheet: Sheet, column: int) -> bool:
    words = sheet.words(column)
    return words == "provnum" or bool(_PROVIDER.search(words) and not _SLICE.search(words))


def holds_times(sheet: Sheet, column: int) -> bool:
    texts = [text for text in set(sheet.sample[column]) if text]
    # `Vision 2020 Clinic` is no period.
    times = [t for t in texts if _DATE.fullmatch(t) or (len(t) < 25 and period_spans([t]))]
    return 2 * len(times) > len(texts)


def label_columns(sheet: Sheet, taken: Collection[int]) -> list[int]:
    """The columns that could say whose row each row is."""
    return [
        column
        for column in sheet.columns
        if column not in taken
        and (column not in sheet.numeric or is_id(sheet, column))
        and (~sheet.cells[column].isin(["", "NA"])).mean() > 0.5
        and not _NEVER.search(sheet.words(column))
        and (column in sheet.numeric or not holds_times(sheet, column))
    ]


def find_unit(sheet: Sheet, taken: Collection[int]) -> UnitColumns:
    labels = label_columns(sheet, taken)
    for unlikely in (_SLICE, _POSTAL):
        labels = [c for c in labels if not unlikely.search(sheet.words(c))] or labels
    kinds = {column: sheet.cells[column].nunique() for column in labels}
    others = [column for column in labels if not _numbers_the_rows(sheet, column)]
    if others and max(map(kinds.__getitem__, others)) < _NEARLY * len(sheet):
        labels = others
    if not labels:
        return UnitColumns([], False)
    most = max(kinds[column] for column in labels)

    def is_unit_like(column: int) -> bool:
        words = sheet.words(column)
        return bool(is_code(sheet, column) or _PROVIDER.search(words) or _AREA.search(words))

    # Over the years, names gain spellings that ids do not.
    least = most / 2 if most <= len(sheet) / 2 else _NEARLY * most
    ids = [c for c in labels if is_code(sheet, c) or c in sheet.numeric]
    finest = [column for column in labels if kinds[column] >= _NEARLY * most]
    best = [c for c in ids if c in finest] or [c for c in finest if _holds_codes(sheet, c)]
    best = best or [c for c in ids if kinds[c] >= least and not GROUP.search(sheet.words(c))]
    best = sorted(best, key=lambda column: -kinds[column])[:1]
    for is_fit in (is_provider, lambda s, c: is_unit_like(c) or _NAME.search(s.words(c))):
        best = best or [column for column in finest if is_fit(sheet, column)]
    best = best or finest
    unit = best[0]
    rivals = [c for c in labels if c not in best and not _lies_within(sheet, unit, c)]
    rivals = [
        c for c in rivals if not (_NAME.search(sheet.words(c)) and _lies_within(sheet, c, unit))
    ]
    if is_unit_like(unit):
        # Names vary, and may be shared, but go with their id.
        rivals = [c for c in rivals if is_unit_like(c) and not _lies_within(sheet, c, unit)]
        rivals = [
            c for c in rivals if unit not in ids or c in ids or not _NAME.search(sheet.words(c))
        ]
    if not is_provider(sheet, unit) and not _AREA.search(sheet.words(unit)):
        # A record's number is finer than the hospital that it belongs to.
        rivals += [c for c in labels if is_provider(sheet, c) and kinds[c] <= kinds[unit] / 2]
    candidates = list(dict.fromkeys([*best, *rivals]))
    return UnitColumns(candidates, len(candidates) == 1)


def find_name(sheet: Sheet, unit: int, taken: Collection[int]) -> int | None:
    """The one column of names that goes with a column of ids."""
    if not (is_code(sheet, unit) or unit in sheet.numeric or _holds_codes(sheet, unit)):
        return None
    units = sheet.cells[unit].nunique()
    names = [
        column
        for column in label_columns(sheet, [unit, *taken, *sheet.numeric])
        if not is_code(sheet, column)
        and units / 2 < sheet.cells[column].nunique()
        and not _SLICE.search(sheet.words(column))
        and (_lies_within(sheet, unit, column) or _lies_within(sheet, column, unit))
    ]
    for pattern in (_NAME, _PROVIDER, _AREA):
        names = [column for column in names if pattern.search(sheet.words(column))] or names
    return names[0] if len(names) == 1 else None


def _lies_within(sheet: Sheet, finer: int, coarser: int) -> bool:
    """Whether nearly every value of one column goes with a single value of another."""
    fine, coarse = (sheet.cells[column].str.lstrip("0") for column in (finer, coarser))
    return bool((coarse.groupby(fine).nunique() == 1).mean() >= 0.8)


def _holds_codes(sheet: Sheet, column: int) -> bool:
    return bool(sheet.sample[column].str.fullmatch(r"[A-Z]{1,3}\d{2,}").mean() > _NEARLY)


def _numbers_the_rows(sheet: Sheet, column: int) -> bool:
    cells = sheet.cells[column]
    if not (cells.is_unique and cells.str.fullmatch(r"\d{1,9}").all()):
        return False
    return bool(cells.astype(int).max() - cells.astype(int).min() < len(cells))
