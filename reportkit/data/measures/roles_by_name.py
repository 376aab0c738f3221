"""Roles that the user left out, taken from plainly named columns where there is no doubt."""

import re

from reportkit.data.layout.sheet import Sheet, heading_words
from reportkit.data.measures.column_evidence import (
    figures_in,
    is_interval,
    other_rates,
    signs_of_adjustment,
    some_rows,
)
from reportkit.data.measures.roles import role_columns
from reportkit.data.roster.unit_column import find_name, find_unit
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


def plainly_named(sheet: Sheet, role: str) -> list[int]:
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
    taken = taken | set(years)
    unit = find_unit(sheet, taken)
    if not unit.is_sure:
        could = (
            f" It could be {sheet.named(unit.candidates, last='or')}." if unit.candidates else ""
        )
        raise InputError(
            f"Name the column of {sheet.file_name} that identifies a unit: set unit.{could}"
        )
    name = find_name(sheet, unit.candidates[0], taken)
    return found | {"unit": unit.candidates[0]} | ({} if name is None else {"name": name})
