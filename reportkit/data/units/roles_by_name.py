"""Roles that the user left out, taken from plainly named columns where there is no doubt."""

import re

from reportkit.data.layout.sheet import Sheet, heading_words
from reportkit.data.units.roles import role_columns
from reportkit.data.values.cells import read_cell
from reportkit.errors import InputError
from reportkit.parameters import Parameters

_EVENTS = (
    r"events?|numerator|successes|observed|count|deaths|died|survivors|pregnancies|live births"
    r"|passes|passed|failures|infections|complications|readmissions|adverse events|positives?"
)
_PLAIN = {
    "events": rf"(observed )?({_EVENTS})",
    "trials": r"trials|denominator|n|total|cases|patients|operations|procedures|cycles|admissions"
    r"|discharges|births|candidates|entries|pupils|students|attempts|tests|tested|sample size",
    "exposure": r"exposure|population|pop|(person|patient|bed|catheter) (years|days)",
    "expected": rf"expected( ({_EVENTS}|cases))?",
    "estimate": r"estimate|mean|average|value|rate|score|percent|percentage|proportion|pct",
    "se": r"se|s e|std err(or)?|stderr|standard error",
    "ci_low": r"(ci )?(low|lower|lo)( ci| limit| bound)?|lcl|lci",
    "ci_high": r"(ci )?(high|upper|hi)( ci| limit| bound)?|ucl|uci",
    "period": r"(\w+ )?year( (?!of (life|birth)).*)?|(time )?period|quarter|month|wave|season",
}
_ID = re.compile(r"\b(id|code|key|fips|geoid|urn|ccn)\b|code$|\w (number|no)$|^provnum$")
_UNIT_NOUN = re.compile(r"unit|hospital|clinic|school|provider|cent(re|er)|site|ward|practice")


def plainly_named(sheet: Sheet, role: str) -> list[int]:
    """The columns whose whole heading is a usual word for this role."""

    def fits(heading: str) -> bool:
        words = re.sub(r"[^\w#%]+", " ", heading_words(heading)).strip()
        bare = re.sub(r"^(number|num|no|n|#|total|sum) (of )?(?=\w)| (count|n)$", "", words)
        return bool(re.fullmatch(_PLAIN[role], bare))

    columns = sheet.columns if role == "period" else sheet.numeric
    return [column for column in columns if fits(sheet.own[column])]


def is_code(sheet: Sheet, column: int) -> bool:
    return bool(_ID.search(sheet.words(column)))


def is_id(sheet: Sheet, column: int) -> bool:
    """Whether a column identifies something, even if it holds numbers."""
    return is_code(sheet, column) or bool(_UNIT_NOUN.fullmatch(sheet.words(column)))


def has_intervals(sheet: Sheet, column: int) -> bool:
    return any(cell.figure and cell.low for cell in map(read_cell, sheet.sample[column]))


def infer_figures(sheet: Sheet, settings: Parameters) -> dict[str, int]:
    """The columns of figures that complete what was given. Two candidates are refused."""
    if settings.outcome or settings.estimate:
        return {}
    given = {
        r: n for r in ("events", "trials", "exposure", "expected") if (n := getattr(settings, r))
    }
    if "{period}" in str(given):
        return {}
    taken = set(role_columns(sheet, settings).values())
    found = {
        role: [column for column in plainly_named(sheet, role) if column not in taken]
        for role in _PLAIN
    }
    sizes = [(role, c) for role in ("trials", "exposure", "expected") for c in found[role]]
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
            raise InputError(
                f"More than one column of {sheet.file_name} could be {what}. Set {choices}."
            )
    return dict(pairs[0] for pairs in options.values())


def unit_candidates(sheet: Sheet, taken: set[int]) -> tuple[list[int], list[int]]:
    """Among the columns that best tell rows apart, those that hold ids and those with names."""
    labels = [
        column
        for column in sheet.columns
        if column not in taken and (column not in sheet.numeric or is_id(sheet, column))
    ]
    kinds = {column: sheet.cells[column].nunique() for column in labels}
    most = max(kinds.values(), default=0)
    best = [column for column in labels if kinds[column] >= 0.9 * most]
    coded = [c for c in labels if c in sheet.numeric or is_code(sheet, c)]
    ids = [column for column in coded if column in best]
    if not ids and most <= len(sheet) / 2:  # over the years, names gain spellings that ids do not
        ids = [column for column in coded if kinds[column] >= most / 2]
    return ids, [column for column in best if column not in ids]


def infer_labels(
    sheet: Sheet, settings: Parameters, taken: set[int], periods: bool
) -> dict[str, int]:
    """The unit's column, with its name's, and the period's where one is needed."""
    found = {}
    years = [column for column in plainly_named(sheet, "period") if column not in taken]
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
    ids, names = unit_candidates(sheet, taken | set(years))
    if len(names) > 1:
        names = [c for c in names if _UNIT_NOUN.match(sheet.words(c))] or names
    if len(ids) > 1 or len(names) > 1 or not ids + names:
        could = f" It could be {sheet.named(ids + names, last='or')}." if ids + names else ""
        raise InputError(
            f"Name the column of {sheet.file_name} that identifies a unit: set unit.{could}"
        )
    return found | dict(zip(("unit", "name"), ids + names, strict=False))
