"""Periods, whatever their spelling: their order in time, and whether two overlap."""

import re
from collections.abc import Iterable, Sequence
from datetime import date, timedelta

from reportkit.data.values.cells import fold, split_list
from reportkit.errors import InputError
from reportkit.text.words import listed, quoted

# From and until, in months since the year 0. The end is not part of the span.
Span = tuple[float, float]

_YEAR = r"(?<!\d)((?:1[89]|2[01])\d\d)(?!\d)"
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_SEASONS = {"spring": 2, "summer": 5, "autumn": 8, "fall": 8}
_EARLIER = ["before", "pre", "baseline", "previous"]
_STAGES = [*_EARLIER, "during", "current", "followup", "post", "after"]
_SPLIT_YEAR = re.compile(r"school|schul|scolaire|academic|fiscal|financial|season|\b[fsa]y\b|\bfy")
_DAY = 1 / 32


def periods_overlap(first: str, second: str) -> bool:
    """2016-2018 and 2017-2019 share time; 2019/20 and 2020/21 do not."""
    spans = period_spans([first, second])
    if spans is None:
        return fold(first) == fold(second)
    (start, end), (other_start, other_end) = spans
    return start < other_end - 1e-9 and other_start < end - 1e-9


def in_time_order(labels: Iterable[str], stated: Sequence[str] = ()) -> tuple[str, ...]:
    """Earliest first. Labels that do not show their order must all be `stated`, in order."""
    labels = sorted(set(labels))
    if len(labels) < 2:
        return tuple(labels)
    for keys in (period_spans(labels), _numbered(labels), _stages(labels), _months(labels)):
        if keys is not None:
            return tuple(label for _, label in sorted(zip(keys, labels, strict=True)))
    if set(stated) == set(labels):
        return tuple(dict.fromkeys(stated))
    raise InputError(
        f"The order in time of the periods {listed(map(quoted, labels))} is not clear. Write "
        "them as years or as dates such as 2024-02-01. In rank-change you may instead name two "
        "in compare, earlier first."
    )


def times_of(periods: Sequence[str]) -> dict[str, float]:
    """The middle of each, or its number. Where labels show neither, they are evenly spaced."""
    spans, labels = period_spans(periods), list(periods)
    times = [sum(span) / 2 for span in spans] if spans else _numbered(labels) or _months(labels)
    return dict(zip(periods, times or range(len(periods)), strict=True))


def period_times(periods: Sequence[str]) -> tuple[dict[str, float], str]:
    """`times_of` some periods in order, in the unit that suits them; and that unit's name."""
    times, spans = times_of(periods), period_spans(periods)
    if spans and spans[-1][1] - spans[0][0] > 12:
        return {period: months / 12 for period, months in times.items()}, "year"
    return times, "month" if spans or _months(list(periods)) else "period"


def match_periods(typed: str | Sequence[str] | None, periods: Sequence[str]) -> list[str]:
    """The periods that a user named, whatever their punctuation."""
    by_key = {period_key(period): period for period in periods}
    names = split_list(typed, lambda name: period_key(name) in by_key)
    for name in names:
        if period_key(name) not in by_key:
            known = listed(map(quoted, periods), 12)
            raise InputError(f"There is no period {quoted(name)}. The periods are {known}.")
    return [name if name in periods else by_key[period_key(name)] for name in names]


def period_key(label: str) -> str:
    return " ".join(re.findall(r"\d+|[^\W\d_]+", fold(label)))


def one_spelling_each(labels: Iterable[str], heading: str) -> dict[str, str]:
    """`2019/20` and `2019-20` in one column are one period."""
    labels = sorted(labels)
    chosen = {period_key(label): as_split_year(label, heading) for label in labels}
    return {label: chosen[period_key(label)] for label in labels}


def as_split_year(label: str, heading: str) -> str:
    """`2019-2020` is two whole years, unless its heading shows it to be one: then `2019/2020`."""
    match = re.fullmatch(r"(\d{4}) ?[-–] ?(\d{4})", label)
    if match and int(match[2]) == int(match[1]) + 1 and _SPLIT_YEAR.search(fold(heading)):
        return f"{match[1]}/{match[2]}"
    return label


def period_spans(labels: Sequence[str]) -> list[Span] | None:
    """The time that each label covers, or None if any is unclear. Labels explain one another."""
    texts = _punctuated([fold(label) for label in labels])
    readings = []
    for day_first in (True, False):
        spans = [_span(text, _are_months(texts), day_first) for text in texts]
        if None not in spans:
            readings.append([span for span in spans if span])
    orders = {tuple(sorted(range(len(texts)), key=spans.__getitem__)) for spans in readings}
    return readings[0] if len(orders) == 1 else None


def _punctuated(texts: list[str]) -> list[str]:
    """Codes such as `201819`, `FY1819`, `20234` and `202352`, whose gaps are no measure of time."""

    def split(pattern: str) -> list[tuple[int, int]]:
        found = [m for text in texts if (m := re.fullmatch(rf"(?:[a-z]y ?)?{pattern}", text))]
        return [(int(m[1]), int(m[2])) for m in found] if len(found) == len(texts) else []

    year = r"((?:19|20)\d\d)"
    pairs = split(year + r"((?:19|20)?\d\d)") or (split(r"(\d\d)(\d\d)") if texts[1:] else [])
    lengths = {(last - first) % 100 for first, last in pairs}
    if lengths == {1}:
        starts = (y if y > 99 else 2000 + y - 100 * (y > 68) for y, _ in pairs)
        return [f"{start}/{start + 1}" for start in starts]
    if pairs := split(year + r"([0-5]\d)"):
        if len(lengths) == 1 and 0 < min(lengths) < 10:
            return [f"{first}-{last:02}" for first, last in pairs]
        if max(week for _, week in pairs) > 12 and texts[1:]:
            return [str(date.fromisocalendar(y, 1, 1) + timedelta(weeks=w - 1)) for y, w in pairs]
    quarters = split(year + "([1-4])") if texts[1:] else []
    return [f"{first} q{quarter}" for first, quarter in quarters] or texts


def _are_months(texts: list[str]) -> bool:
    """`2010-11` is November beside `2010-12`, and a year beside `2011-12`."""
    pairs = [m for text in texts if (m := re.fullmatch(r"(\d{4})[-/_.m]?(\d\d?)", text))]
    lengths = {int(pair[2]) - int(pair[1]) % 100 for pair in pairs}
    steady = len(lengths) == 1 and 0 < min(lengths) < 10
    return all(1 <= int(pair[2]) <= 12 for pair in pairs) and not steady


def _span(text: str, months: bool, day_first: bool) -> Span | None:
    if single := _date(text, months, day_first):
        return single
    text = re.sub(r"^((\d\d)\d\d/\d\d ?(?:-|to) ?)(\d\d/\d\d)$", r"\1\2\3", text)  # 2016/17-18/19
    is_split_year = re.fullmatch(r"\D*\d{4} ?[/_] ?\d{4}(\D.*)?", text)
    if len(re.findall(_YEAR, text)) == 2 and not is_split_year:
        for gap in re.finditer(r" to | ?- ?", text):
            start = _span(text[: gap.start()], months, day_first)
            end = _span(text[gap.end() :], months, day_first) if start else None
            if start and end:
                return (start[0], end[1]) if start[0] < end[1] else None
        return None
    return _within_years(text)


def _date(text: str, months: bool, day_first: bool) -> Span | None:
    day = None
    if m := re.fullmatch(r"(\d{4})([-/.]?)(\d\d?)\2(\d\d?)(?:[ t]\d\d:[\d:.+z-]*)?", text):
        if not m[2] and len(text) != 8:
            return _date(f"{text[:4]}-{text[4:]}", months, day_first)
        year, month, day = int(m[1]), int(m[3]), int(m[4])
    elif m := re.fullmatch(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})", text):
        year, (day, month) = int(m[3]), (int(m[1]), int(m[2]))[:: 1 if day_first else -1]
    elif months and (m := re.fullmatch(r"(\d{4})[-/_.m](\d\d?)", text)):
        year, month = int(m[1]), int(m[2])
    elif m := re.fullmatch(r"(\d\d?)[-/.](\d{4})", text):
        year, month = int(m[2]), int(m[1])
    elif (m := re.fullmatch(r"([a-z]{3})[a-z]*[- ](\d\d)", text)) and m[1] in _MONTHS:
        year, month = 2000 + int(m[2]) - 100 * (int(m[2]) > 68), _MONTHS.index(m[1]) + 1
    else:
        return None
    if not 1 <= month <= 12 or not 1 <= (1 if day is None else day) <= 31:
        return None
    start = 12 * year + month - 1
    return (start, start + 1) if day is None else (start + (day - 1) * _DAY, start + day * _DAY)


def _within_years(text: str) -> Span | None:
    """A year or a run of years, narrowed by any quarter, half, season or months named with it."""
    match = re.search(_YEAR + r"(?: ?([-/_]|to) ?(\d{4}|\d\d)(?!\d))?", text)
    if not match:
        return None
    first = last = int(match[1])
    if match[3]:
        last = int(match[3]) if len(match[3]) == 4 else first + (int(match[3]) - first) % 100
    split = last == first + 1 and (match[2] in "/_" or len(match[3]) == 2)
    split |= last == first + 1 and bool(_SPLIT_YEAR.search(text))
    start, end = (12 * first + 3, 12 * last + 3) if split else (12 * first, 12 * last + 12)
    rest = f"{text[: match.start()]} {text[match.end() :]}"
    if part := re.search(r"\b(q|quarter|h|half|s|semester) ?([1-4])\b|\b([1-4])q\b", rest):
        length = 3 if (part[1] or "q")[0] == "q" else 6
        start += length * (int(part[2] or part[3]) - 1)
        return start, start + length
    words = re.findall(r"[a-z]+", rest)
    if named := [_MONTHS.index(word[:3]) for word in words if word[:3] in _MONTHS]:
        opening, closing = (start + (month - start) % 12 for month in (named[0], named[-1]))
        if day := re.search(r"\d\d?", rest):
            return opening + (int(day[0]) - 1) * _DAY, opening + int(day[0]) * _DAY
        if re.search(r"\b(ending|ended|ye)\b", rest):
            return closing - 11, closing + 1
        return opening - 12 * (opening > closing), closing + 1
    if season := next((_SEASONS[word] for word in words if word in _SEASONS), None):
        start += (season - start) % 12
        return start, start + 3
    return None if re.search(r"\d|winter", rest) or last < first else (start, end)


def _numbered(labels: list[str]) -> list[int] | None:
    """`Wave 2` before `Wave 10`."""
    matches = [re.fullmatch(r"(\D*)([0-9]{1,9})(\D*)", fold(label)) for label in labels]
    found = [match for match in matches if match]
    same = len(found) == len(labels) and len({(match[1], match[3]) for match in found}) == 1
    return [int(match[2]) for match in found] if same else None


def _stages(labels: list[str]) -> list[int] | None:
    words = [re.sub(r"\W", "", fold(label)) for label in labels]
    return [*map(_STAGES.index, words)] if set(words) <= set(_STAGES) else None


def _months(labels: list[str]) -> list[int] | None:
    words = [re.sub(r"\W", "", fold(label)) for label in labels]
    if all(word[:3] in _MONTHS for word in words) and all(map(str.isalpha, words)):
        return [_MONTHS.index(word[:3]) for word in words]
    return None
