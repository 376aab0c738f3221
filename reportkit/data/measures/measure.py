"""The columns of one measure become checked figures, row by row."""

import pandas as pd

from reportkit.data.layout.sheet import Sheet
from reportkit.data.measures.counts import CountReader
from reportkit.data.measures.estimates import EstimateReader
from reportkit.data.measures.role_reader import RoleReader
from reportkit.data.measures.roles import (
    ERRORS,
    PUBLISHED_RATES,
    by_role,
    denominator_of,
    role_columns,
    whole_role,
)
from reportkit.errors import InputError
from reportkit.parameters import Measure, Parameters
from reportkit.text.words import count_of, listed


def read_measure(sheet: Sheet, roles: Measure | Parameters, below: int) -> RoleReader:
    """Return one measure, read and checked. Take out total rows first: they may break its rules.

    `below` is the small-count rule.
    """
    columns = role_columns(sheet, roles)
    _check_distinct(sheet, columns)
    denominator = denominator_of(columns)
    has_error = bool(columns.keys() & ERRORS)
    if "events" in columns and denominator and not has_error:
        counts = CountReader(sheet, roles, columns, below)
        for part in counts.parts("events"):
            counts.bound_suppressed(part)
        if "estimate" in columns and denominator == "exposure":
            return counts.having(counts.with_population())
        return counts.having(counts.read(denominator))
    if "estimate" not in columns:
        raise RolesMissing(sheet)
    if columns.keys() & PUBLISHED_RATES or ("events" in columns and has_error):
        raise InputError(
            "Give an estimate with its events, or with its error: not both. "
            "expected_rate and adjusted_rate go with events and trials."
        )
    if "events" in columns:
        counts = CountReader(sheet, roles, columns, below)
        return counts.having(counts.without_denominator())
    reader = EstimateReader(sheet, roles, columns)
    estimate = reader.numbers("estimate")
    if has_error or (estimate.value.notna() & estimate.low.notna()).any():
        return reader.having(reader.estimate_with_error(estimate))
    if denominator is None:
        raise RolesMissing(sheet)
    return reader.having(reader.rate_with_denominator(estimate, denominator))


def tallied(reason: pd.Series) -> str:
    """Return each reason for leaving rows out with its number of rows, the commonest first."""
    reasons = reason[reason != ""].value_counts().items()
    return listed(f"{words} ({count_of(rows, 'row')})" for words, rows in reasons)


def _check_distinct(sheet: Sheet, columns: dict[str, int]) -> None:
    roles: dict[int, str] = {}
    added = [role for role, parts in by_role(columns).items() if len(parts) > 1]
    for role, column in columns.items():
        other = roles.setdefault(column, role)
        # As passes are of passes and failures.
        is_part = whole_role(other) == "events" and whole_role(role) in {*added} - {"events"}
        if other != role and not is_part and (other, role) != ("ci_low", "ci_high"):
            raise InputError(f"{other} and {role} are both {sheet.named([column])}: change one.")
        roles[column] = role


class RolesMissing(InputError):
    def __init__(self, sheet: Sheet) -> None:
        found = f"Its columns of numbers are {sheet.named(sheet.numeric, 12)}."
        super().__init__(
            f"To rank the units in {sheet.file_name}, their figures need denominators or errors: "
            "without them, chance cannot be told from a real difference. Name one of these:\n"
            "  events, with trials, exposure or expected\n"
            "  estimate, with se, with margin, with ci_low and ci_high, or with trials or events\n"
            "  outcome or score, where each row is a person\n"
            + (found if sheet.numeric else f"Its columns are {sheet.named(sheet.columns, 12)}.")
        )
