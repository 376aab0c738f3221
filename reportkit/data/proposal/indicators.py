"""Signs that a table holds several indicators: a column that names them, or columns for each."""

import re
from collections.abc import Collection

import pandas as pd

from reportkit.data.layout.sheet import Sheet
from reportkit.data.measures.column_evidence import figures_in, some_rows
from reportkit.data.proposal.measures import Candidate
from reportkit.data.roster.unit_column import is_code, label_columns
from reportkit.data.values.ids import id_key, read_ids
from reportkit.data.values.rate_scale import SCALES
from reportkit.parameters.indicators import MAX_INDICATORS

MOST_SIDE_BY_SIDE = 20  # more columns than this are a statistical table, to be chosen from

_INDICATOR = re.compile(
    r"((performance|quality|outcome) )?(indicator|measure|metric|procedure|condition|outcome|kpi)s?"
    r"( (name|title|label|description|id|code))?"
)
_SCALE = re.compile(r"per|multiplier|(value )?units?( of measure(ment)?)?")
_DIRECTION = re.compile(r"\b(polarity|direction|better)\b")


def find_indicator(sheet: Sheet, units: pd.Series, taken: Collection[int]) -> int | None:
    """The column by that name in which most units have several values; words before codes."""
    named = [c for c in sheet.columns if c not in taken and _INDICATOR.fullmatch(sheet.words(c))]
    several = [c for c in named if sheet.text(c).groupby(units).nunique().median() > 1]
    return min(several, key=lambda column: is_code(sheet, column), default=None)


def indicators_in(sheet: Sheet, column: int) -> dict[str, str]:
    """Each one's name, with anything that the file says of its direction. Too many give none."""
    names = read_ids(sheet, [column])
    said = dict.fromkeys(sorted(set(names) - {""}, key=id_key), "")
    for other in (c for c in label_columns(sheet, [column]) if _DIRECTION.search(sheet.words(c))):
        said |= {name: text for name, text in _one_each(sheet, other, names).items() if name}
    return said if len(said) <= MAX_INDICATORS else {}


def scales_in(sheet: Sheet, column: int) -> dict[str, str]:
    """The `per` of each indicator for which a column says `1000`, `per 1,000` or `%`."""
    names = read_ids(sheet, [column])
    scales: dict[str, str] = {}
    for other in (c for c in sheet.columns if _SCALE.fullmatch(sheet.words(c))):
        for name, text in _one_each(sheet, other, names).items():
            per = re.sub(r"(?i)^per|[ ,]", "", text).replace("%", "100")
            scales |= {name: per} if per in map(str, SCALES[1:]) else {}
    return scales


def _one_each(sheet: Sheet, column: int, names: pd.Series) -> dict:
    """What a column says of each indicator, if it says one thing."""
    texts = sheet.text(column).groupby(names)
    return texts.first().to_dict() if (texts.nunique() == 1).all() else {}


def stand_side_by_side(sheet: Sheet, candidates: list[Candidate]) -> bool:
    """Whether these are separate indicators, and not readings of one, such as lives and deaths."""
    leads = [next(iter(candidate.columns.values())) for candidate in candidates]
    if not 1 < len(set(leads)) == len(leads) <= MOST_SIDE_BY_SIDE:
        return False
    if not all(c.is_sure and "trials (2)" not in c.columns for c in candidates):
        return False
    sizes = {candidate.columns.get("trials") for candidate in candidates}
    if len(sizes) > 1 or (size := sizes.pop()) is None:
        return True
    rows = some_rows(sheet)
    return not figures_in(rows, size).eq(sum(figures_in(rows, lead) for lead in leads)).all()
