"""Whether a table has a column of age groups, or people's scores."""

import re
from itertools import pairwise

from reportkit.data.layout.sheet import Sheet
from reportkit.data.measures.ages import read_age_group
from reportkit.data.roster.unit_column import holds_times, is_code

_SCORE = re.compile(r"score|\b(exam|marks?|grade|result|los|wait(ing)?|cost|days|minutes)\b|\bstay")
_FEWEST_GROUPS = 3


def find_ages(sheet: Sheet) -> int | None:
    """The first column that is named for age and holds one run of groups, and any totals."""
    for column in sheet.columns:
        if re.search(r"\bage", sheet.words(column)):
            try:
                groups = sorted(set(filter(None, map(read_age_group, sheet.text(column).unique()))))
            except ValueError:
                continue
            if len(groups) >= _FEWEST_GROUPS and all(a.end == b.start for a, b in pairwise(groups)):
                return column
    return None


def find_scores(sheet: Sheet) -> tuple[list[str], bool]:
    """Values for `score`, those named like one first; and whether just one is so named."""
    columns = [c for c in sheet.numeric if not (is_code(sheet, c) or holds_times(sheet, c))]
    named = [column for column in columns if _SCORE.search(sheet.words(column))]
    return [sheet.headings[c] for c in dict.fromkeys(named + columns) if named], len(named) == 1
