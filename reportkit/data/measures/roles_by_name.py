"""Roles that the user left out, taken from plainly named columns where there is no doubt."""

import re
from collections.abc import Collection

from reportkit.data.layout.sheet import Sheet, heading_words
from reportkit.data.measures.column_evidence import (
    figures_in,
    is_interval,
    other_rates,
    signs_of_adjustment,
    some_rows,
)
from reportkit.data.measures.roles import DENOMINATORS, role_columns
from reportkit.data.values.periods import period_spans
from reportkit.errors import InputError
from reportkit.parameters import Parameters

_EVENTS = (
    r"events?|numerator|successes|observed|count|deaths|died|survivors|pregnancies|live births"
    r"|passes|passed|failures|infections|complications|readmissions|adverse events|positives?"
    r"|screened|vaccinated|failed|survived|num"
)
_PLAIN = {
    "events": rf"((observed|actual) )?({_EVENTS})",
    "trials": r"trials|denominator|n|total|cases|patients|operations|procedures|cycles|admissions"
    r"|discharges|births|candidates|entries|pupils|students|attempts|tests|tested|sample size"
    r"|eligible|den|denom",
    "exposure": r"exposure|population|pop"
    r"|(person|patient|resident|bed|catheter|(central )?line|device)"
    r" (years|days)",
    "expected": rf"expected( ({_EVENTS}|cases))?",
    "estimate": r"estimate|mean|average|value|rate|score|percent|percentage|proportion|pct",
    "se": r"se|s e|std err(or)?|stderr|standard error",
    "ci_low": r"(ci )?(low|lower|lo)( ci| limit| bound)?|lcl|lci",
    "ci_high": r"(ci )?(high|upper|hi)( ci| limit| bound)?|ucl|uci",
    "period": r"(\w+ )?year( (?!of (life|birth)).*)?|(time )?period|quarter|month|wave|season",
}
_ID = re.compile(r"\b(id|code|key|fips|geoid|urn|ccn)\b|code$|\w (number|no)$|^provnum$")
_PROVIDER = re.compile(
    r"\b(unit|hospital|clinic|school|provider|cent(re|er)|site|ward|practice|trust|facility|surgeon"
    r"|college|university|board|organi[sz]ation|institution|team)s?\b"
)
_AREA = re.compile(
    r"\b(area|district|county|zone|municipality|authority|council|jurisdiction|location|geo\w*)\b"
)
_GROUP = re.compile(r"\b(state|region|country|province|parent)\b")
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


def _plainly_named(sheet: Sheet, role: str) -> list[int]:
    """The columns whose whole heading is a usual word for this role."""

    def fits(heading: str) -> bool:
        words = re.sub(r"[^\w#%]+", " ", heading_words(heading)).strip()
        bare = re.sub(r"^(number|num|no|n|#|total|sum) (of )?(?=\w)| (count|n)$", "", words)
        return bool(re.fullmatch(_PLAIN[role], bare))

    columns = sheet.columns if role == "period" else sheet.numeric
    return [column for column in columns if fits(sheet.own[column])]


def infer_figures(sheet: Sheet, settings: Parameters) -> dict[str, int]:
    """The columns of figures that complete what was given. Two candidates are refused."""
    if settings.outcome or settings.estimate:
        return {}
    given = {role: name for role in ("events", *DENOMINATORS) if (name := getattr(settings, role))}
    if "{period}" in str(given):
        return {}
    taken = set(role_columns(sheet, settings).values())
    found = {role: [c for c in _plainly_named(sheet, role) if c not in taken] for role in _PLAIN}
    sizes = [(role, c) for role in DENOMINATORS for c in found[role]]
    cases = [c for c in found["trials"] if sheet.words(c).endswith(("cases", "admissions"))]
    if not found["events"] and "events" not in given and (given or len(sizes) > len(cases)):
        found["events"] = cases  # `cases` are events beside a population, and trials beside deaths
        sizes = [(role, column) for role, column in sizes if column not in cases]
    options = {}
    if "events" not in given:
        options["events"] = [("events", column) for column in found["events"]]
    if not given.keys() - {"events"}:
        options["the denominator"] = sizes
    if not all(options.values()):
        errors = ("se",) if found["se"] else ("ci_low", "ci_high")
        options = {role: [(role, c) for c in found[role]] for role in ("estimate", *errors)}
        if given or not all(options.values()):
            return {}
    for what, pairs in options.items():
        if len(pairs) > 1:
            choices = ", or ".join(f"{role} to {sheet.named([column])}" for role, column in pairs)
            problem = f"More than one column of {sheet.file_name} could be {what}."
            raise InputError(f"{problem} Set {choices}.")
    inferred = dict(pairs[0] for pairs in options.values())
    if inferred and not (settings.expected_rate or settings.adjusted_rate):
        _check_figures(sheet, role_columns(sheet, settings) | inferred)
    return inferred


def _check_figures(sheet: Sheet, columns: dict[str, int]) -> None:
    """Plain names are not enough where the table shows that something else is meant."""
    rows = some_rows(sheet)
    if "ci_low" in columns and not is_interval(*(figures_in(rows, c) for c in columns.values())):
        estimate, *limits = columns.values()
        raise InputError(
            f"In {sheet.file_name}, {sheet.named(limits)} are not centred on "
            f"{sheet.named([estimate])}, so they may be control limits and not its confidence "
            "interval. Name the columns to rank by."
        )
    size = columns.get("trials", columns.get("exposure"))
    if size is None:
        return
    others = signs_of_adjustment(sheet) + other_rates(sheet, columns["events"], size)
    if others:
        crude = " and ".join(f"{r} to {sheet.named([c])}" for r, c in columns.items())
        raise InputError(
            f"{sheet.file_name} seems to hold an adjusted or standardised figure beside its crude "
            f"counts: see {sheet.named(sorted(set(others)))}. The two can rank units very "
            f"differently. Use 'reportkit init' to rank by the published figure or, for the crude "
            f"counts, set {crude}."
        )


def infer_labels(
    sheet: Sheet, settings: Parameters, taken: set[int], periods: bool
) -> dict[str, int]:
    """The unit's column, with its name's, and the period's where one is needed."""
    found = {}
    years = [column for column in _plainly_named(sheet, "period") if column not in taken]
    if periods and not settings.period:
        if len(years) != 1:
            raise InputError(
                f"Name the column of {sheet.file_name} that holds the periods: set period. Where "
                "periods stand side by side, put {period} in the names of the columns instead."
            )
        found["period"] = years[0]
    if settings.unit:
        return found
    if settings.name:
        return found | {"unit": sheet.find(settings.name, "name")}
    taken = taken | set(years)
    if len(units := _find_unit(sheet, taken)) != 1:
        could = f" It could be {sheet.named(units, last='or')}." if units else ""
        problem = f"Name the column of {sheet.file_name} that identifies a unit: set unit."
        raise InputError(problem + could)
    name = _find_name(sheet, units[0], taken)
    return found | {"unit": units[0]} | ({} if name is None else {"name": name})


def _is_code(sheet: Sheet, column: int) -> bool:
    return bool(_ID.search(sheet.words(column)))


def _is_id(sheet: Sheet, column: int) -> bool:
    """Whether a column identifies something, even if it holds numbers."""
    is_padded = bool(sheet.sample[column].str.fullmatch(r"0\d{2,}").any())
    return is_padded or _is_code(sheet, column) or bool(_PROVIDER.fullmatch(sheet.words(column)))


def _is_provider(sheet: Sheet, column: int) -> bool:
    words = sheet.words(column)
    return words == "provnum" or bool(_PROVIDER.search(words) and not _SLICE.search(words))


def holds_times(sheet: Sheet, column: int) -> bool:
    texts = [text for text in set(sheet.sample[column]) if text]
    # `Vision 2020 Clinic` is no period.
    times = [t for t in texts if _DATE.fullmatch(t) or (len(t) < 25 and period_spans([t]))]
    return 2 * len(times) > len(texts)


def _label_columns(sheet: Sheet, taken: Collection[int]) -> list[int]:
    """The columns that could say whose row each row is."""
    return [
        column
        for column in sheet.columns
        if column not in taken
        and (column not in sheet.numeric or _is_id(sheet, column))
        and (~sheet.cells[column].isin(["", "NA"])).mean() > 0.5
        and not _NEVER.search(sheet.words(column))
        and (column in sheet.numeric or not holds_times(sheet, column))
    ]


def _find_unit(sheet: Sheet, taken: Collection[int]) -> list[int]:
    """Return the columns that could identify a unit, the likeliest first."""
    labels = _label_columns(sheet, taken)
    for unlikely in (_SLICE, _POSTAL):
        labels = [c for c in labels if not unlikely.search(sheet.words(c))] or labels
    kinds = {column: sheet.cells[column].nunique() for column in labels}
    others = [column for column in labels if not _numbers_the_rows(sheet, column)]
    if others and max(map(kinds.__getitem__, others)) < _NEARLY * len(sheet):
        labels = others
    if not labels:
        return []
    most = max(kinds[column] for column in labels)

    def is_unit_like(column: int) -> bool:
        words = sheet.words(column)
        return bool(_is_code(sheet, column) or _PROVIDER.search(words) or _AREA.search(words))

    # Over the years, names gain spellings that ids do not.
    least = most / 2 if most <= len(sheet) / 2 else _NEARLY * most
    ids = [c for c in labels if _is_code(sheet, c) or c in sheet.numeric]
    finest = [column for column in labels if kinds[column] >= _NEARLY * most]
    best = [c for c in ids if c in finest] or [c for c in finest if _holds_codes(sheet, c)]
    best = best or [c for c in ids if kinds[c] >= least and not _GROUP.search(sheet.words(c))]
    best = sorted(best, key=lambda column: -kinds[column])[:1]
    names = [column for column in labels if _NAME.search(sheet.words(column))]
    best = best or [column for column in finest if _is_provider(sheet, column)]
    best = best or [c for c in finest if is_unit_like(c) or c in names] or finest
    unit = best[0]
    rivals = [c for c in labels if c not in best and not _lies_within(sheet, unit, c)]
    rivals = [c for c in rivals if not (c in names and _lies_within(sheet, c, unit))]
    if is_unit_like(unit):
        # Names vary, and may be shared, but go with their id.
        rivals = [c for c in rivals if is_unit_like(c) and not _lies_within(sheet, c, unit)]
        rivals = [c for c in rivals if unit not in ids or c in ids or c not in names]
    if not _is_provider(sheet, unit) and not _AREA.search(sheet.words(unit)):
        # A record's number is finer than the hospital that it belongs to.
        rivals += [c for c in labels if _is_provider(sheet, c) and kinds[c] <= kinds[unit] / 2]
    return list(dict.fromkeys([*best, *rivals]))


def _find_name(sheet: Sheet, unit: int, taken: Collection[int]) -> int | None:
    """The one column of names that goes with a column of ids."""
    if not (_is_code(sheet, unit) or unit in sheet.numeric or _holds_codes(sheet, unit)):
        return None
    units = sheet.cells[unit].nunique()
    names = [
        column
        for column in _label_columns(sheet, [unit, *taken, *sheet.numeric])
        if not _is_code(sheet, column)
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
