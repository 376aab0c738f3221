"""Whether each row is a person and, if so, which columns could be the outcome and the unit."""

import re

import numpy as np

from reportkit.data.layout.sheet import Sheet
from reportkit.data.measures.case_mix import yes_or_no
from reportkit.data.roster.unit_column import UnitColumns, is_code, is_provider, label_columns

_OUTCOME = re.compile(
    r"outcome|\b(died|dead|deaths?|events?)\b|mortal|surviv|readmi|\bpass(ed)?\b|success|infect"
    r"|complication|live birth|pregnan"
)
_FEWEST_EACH = 3  # rows for each unit, on average


def find_outcomes(sheet: Sheet) -> tuple[list[str], bool]:
    """Values for `outcome`, those named like one first; and whether just one is so named."""
    named: list[str] = []
    others: list[str] = []
    for column in sheet.columns:
        texts = [text for text in sheet.cells[column].iloc[:5000].unique()[:9] if text]
        answers, heading = [yes_or_no(text) for text in texts], sheet.headings[column]
        is_named = bool(_OUTCOME.search(sheet.words(column)))
        if {0, 1} <= set(answers) and np.isnan(answers).sum() <= 1:
            (named if is_named else others).append(heading)
        elif 1 < len(texts) <= 4 and (is_named or "status" in sheet.words(column)):
            others += [f"{heading}={text}" for text in sorted(texts) if column not in sheet.numeric]
    return named + others, len(named) == 1


def find_unit_of_people(sheet: Sheet, outcomes: list[str]) -> UnitColumns:
    """No candidates if the rows cannot be people: a hospital that has one row is no patient's."""
    taken = [
        c for name in outcomes for c in sheet.matches(name) or sheet.matches(name.partition("=")[0])
    ]
    kinds = {column: sheet.cells[column].nunique() for column in label_columns(sheet, taken)}
    units = [column for column, count in kinds.items() if 1 < count <= len(sheet) / _FEWEST_EACH]
    providers = [column for column in kinds if is_provider(sheet, column)]
    if any(kinds[column] > 0.9 * len(sheet) for column in providers):
        return UnitColumns([], False)
    providers = [column for column in providers if column in units]
    if (
        len(providers) == 2
        and sheet.cells[providers].drop_duplicates().shape[0]
        == kinds[providers[0]]
        == kinds[providers[1]]
    ):
        providers = [column for column in providers if is_code(sheet, column)] or providers
    return UnitColumns(list(dict.fromkeys(providers + units)), len(providers) == 1)


def rows_are_people(sheet: Sheet, unit: UnitColumns) -> bool:
    """Rows that have their own names, or belong to no provider, may be units with a trait."""
    names = [c for c in label_columns(sheet, sheet.numeric) if not is_code(sheet, c)]
    has_names = any(sheet.cells[column].nunique() > 0.9 * len(sheet) for column in names)
    return is_provider(sheet, unit.candidates[0]) and not has_names
