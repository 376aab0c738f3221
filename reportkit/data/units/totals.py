"""Rows that add up other rows: totals, averages, and areas that contain the units."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from reportkit.data.layout.sheet import Sheet
from reportkit.data.values.cells import fold
from reportkit.data.values.ids import are_counties
from reportkit.data.values.numbers import read_numbers
from reportkit.data.wording import listed, quoted
from reportkit.errors import InputError

_TOTAL = (
    r"(?:grand |sub-? ?)?(?:totals?|totaal|totale|totalt|totaux)|gesamt|insgesamt|summe|ogółem"
    r"|合计|总计|合計|итого|всего|overall|state-?wide|nation-?wide|average|gemiddelde?"
)
_EVERYONE = (
    r"all (?:\w+ ){0,2}(?:units|hospitals|clinics|schools|providers|centres|centers|sites|trusts"
    r"|facilities|practices|areas|regions|districts|counties|states|countries|authorities)"
)
_SURELY = re.compile(
    rf"(?:{_TOTAL})(?: ?\(.*|:.*|[ ,-]+(?:for|of|all) .*)?|(?:.* )?(?:sub-?total|state-?wide)"
    rf"|.* average(?: \(.*)?|(?:.*[-:,(] ?)?{_EVERYONE}(?: combined|\))?"
    r"|(?:national|state|overall) (?:rate|mean|figure|result|total)s?"
    r"|mean|median|minimum|maximum|standard deviation|(?:lower|upper) quartile"
)
_ENDS_IN_TOTAL = re.compile(rf".*[ (](?:{_TOTAL})\)?")  # but `Salud Total` is a provider
_STARTS_WITH_TOTAL = re.compile(r"(?:total|totaal) \w+(?:[ -](?:east|west|region|area))?")
_PERHAPS = re.compile(r"(?:total|totaal|all)\b.*|sum|national|nation|state|combined")
_NATIONS = re.compile(
    r"(?:england|wales|scotland|england and wales|great britain|united kingdom|uk|us|u\.s\.|usa"
    r"|united states|canada|australia|nederland|netherlands|deutschland|france|ireland)"
    r"(?: \(.*| excl\w*\.? .*)?"
)
_BLOCS = re.compile(r"world|global|oecd|eu ?-?\d\d(?:[_ ].*)?|european union\b.*|euro area\b.*")
_COUNTRIES = re.compile(
    r"germany|spain|italy|japan|china|india|brazil|sweden|norway|denmark|poland|belgium|kenya"
    r"|nigeria|austria|finland|chile|korea|northern ireland|new zealand|de|fr|gb|deu|fra|gbr"
)
_UPPER_UK_AREAS = r"(K0[234]|[EWSN]92|E1[123])\d{6}"
_LEVEL_HEADING = re.compile(
    r"\b(area|geo\w*|location|aggregation|summary) ?(type|level)\b|\bsumlev\b|\borg\w* level\b"
)
_NOBODY = re.compile(
    r"(?:(?:all )?others?|unknown|unassigned|unallocated|unspecified|missing"
    r"|not (?:known|recorded|stated|specified|assigned))"
    r"(?: ?(?:/|or|and) ?(?:other|unknown|missing|not \w+))?"
    r"(?: (?:unit|hospital|clinic|school|provider|site|trust|area|region|district|county)s?)?"
    r"|\(blank\)|of which\b.*|(?:national )?(?:target|benchmark)"
)
_CLOSE = 0.02  # a publisher's total may include a few units that the table omits
_MOST_HIDDEN = 0.2
NO_ONE_UNIT = "it stands for no one unit, by its label"


def names_no_unit(names: pd.Series) -> pd.Series:
    """`Unknown` and `Other hospitals`: cases that belong to nobody who could be ranked."""
    return _matching(names, _NOBODY)


def is_total_label(text: str) -> bool:
    """`Total`, `OECD average` and `All clinics`; not `Total Fertility Clinic` or `All Saints`."""
    return len(text) < 200 and bool(_SURELY.fullmatch(fold(text).strip("*:.-= ")))


def find_totals(
    sheet: Sheet, labels: pd.DataFrame, unit: Sequence[int], counts: Sequence[int] = ()
) -> pd.Series:
    """For each row, why it is not a unit; or "".

    `labels` has `unit`, `name` and perhaps `period` for the sheet's rows. `unit` lists the id's
    columns, and `counts` the columns that a total would add up, the denominator first.
    """
    figures = pd.DataFrame(
        {c: read_numbers(sheet, c, whole=True, strict=False).value for c in counts}, labels.index
    ).clip(0, 1e15)  # impossible counts are refused later
    size = figures.iloc[:, 0] if counts else None
    period = labels["period"] if "period" in labels else pd.Series("", labels.index)
    reason = pd.Series("", labels.index, dtype="str")

    def mark(rows: pd.Series, why: str) -> None:
        reason[rows.reindex(reason.index, fill_value=False) & (reason == "")] = why

    mark(_by_label(sheet, labels, unit, size, period), "a total or average, by its label")
    mark(_by_code(sheet, labels, unit, size), "a larger area that contains other rows")
    if len(unit) > 1:
        mark(
            _without_last_part(sheet, unit, size, period), "a larger area that contains other rows"
        )
    whole_id = unit if len(unit) == 1 else ()
    others = [c for c in sheet.columns if c not in (*whole_id, *counts) and _groups_rows(sheet, c)]
    for column in others:
        mark(_parents(sheet, column, labels, size, period), "the parent of other rows")
    if counts:
        adds_up = "a total: it is the sum of other rows"
        for column in others:
            group = sheet.text(column)
            mark(_group_sums(figures[reason == ""], [period, group], labels["name"]), adds_up)
        for _, rows in figures[reason == ""].groupby(period):
            mark(_table_sums(rows), adds_up)
    mark(names_no_unit(labels["name"]), NO_ONE_UNIT)  # last, because totals include these
    return reason


def _matching(texts: pd.Series, pattern: re.Pattern[str]) -> pd.Series:
    return texts.str.lower().str.strip("*:.-= ").str.fullmatch(f"(?:{pattern.pattern})")


def _by_label(
    sheet: Sheet,
    labels: pd.DataFrame,
    unit: Sequence[int],
    size: pd.Series | None,
    period: pd.Series,
) -> pd.Series:
    names = labels["name"]
    sure = _matching(names, _SURELY)
    for column in unit:
        sure |= _matching(sheet.text(column), _SURELY)
    if (nameless := labels["unit"] == "").any():
        rows = sheet.take(nameless)
        for column in rows.columns:
            sure |= _matching(rows.text(column), _SURELY).reindex(sure.index, fill_value=False)
    # The rest are totals only where the figures, or the other names, bear that out.
    ending = _matching(names, _ENDS_IN_TOTAL)
    sure |= ending & (names[ending].nunique() > 1)
    opening = _matching(names, _STARTS_WITH_TOTAL) & ~sure
    places = {name.split()[1] for name in names[opening]}  # `Total Renal Care` has many branches
    sure |= opening & (len(places) > 1) & (len(places) > names[opening].nunique() / 2)
    likely, nations = ending | _matching(names, _BLOCS), _matching(names, _NATIONS)
    few = names[nations].nunique() <= 2 and names.nunique() > 8
    if few and not _matching(names, _COUNTRIES).any():
        likely |= nations
    perhaps = _matching(names, _PERHAPS)
    if size is None:
        return sure | likely | (perhaps & ~names.str.contains(" "))
    rest = size.mask(sure | likely | perhaps).groupby(period)
    covers = (size >= 0.9 * rest.transform("sum")) & (rest.transform("count") > 2)
    return sure | (likely & ~(size < rest.transform("max"))) | (perhaps & covers)


def _by_code(
    sheet: Sheet, labels: pd.DataFrame, unit: Sequence[int], size: pd.Series | None
) -> pd.Series:
    """States and the nation among FIPS codes; countries and regions among the UK's area codes."""
    found = pd.Series(False, labels.index)
    named = [c for c in sheet.columns if re.search(r"fips|code|geo", sheet.words(c))]
    for column in dict.fromkeys([*unit, *named]):
        codes = sheet.text(column).str.removesuffix(".0")
        # Another column speaks for the unit only if it has one code for each.
        if column not in unit and codes.nunique() < 0.9 * labels["unit"].nunique():
            continue
        upper = codes.str.fullmatch(_UPPER_UK_AREAS)
        rounded = codes.str.fullmatch(r"0+|[0-9]{1,2}000")
        if rounded.any() and are_counties(sheet, column, codes.unique().tolist()):
            upper |= rounded
        elif "fips" in sheet.words(column):
            upper |= codes.str.fullmatch("0+")
        lower = ~upper & (codes != "")
        if size is not None:  # an area is no smaller than the typical one inside it
            upper &= ~(size < size[lower].median())
        if codes[upper].nunique() < codes[lower].nunique():
            found |= upper
    return found


def _without_last_part(
    sheet: Sheet, unit: Sequence[int], size: pd.Series | None, period: pd.Series
) -> pd.Series:
    """A state's row among its counties, where the id is the state and the county."""
    keys = [period, *map(sheet.text, unit[:-1])]
    empty = sheet.text(unit[-1]) == ""
    found = empty & ((~empty).groupby(keys).transform("sum") > 1)
    if size is None:
        return found
    return found & ~(size < 0.9 * size.mask(empty).groupby(keys).transform("sum"))


def _groups_rows(sheet: Sheet, column: int) -> bool:
    """Whether a column could sort the rows into groups."""
    if column in sheet.numeric and not re.search(
        r"\b(code|id|fips|year|region|group|parent)", sheet.words(column)
    ):
        return False
    return 1 < sheet.cells[column].nunique() <= 0.67 * len(sheet)


def _parents(
    sheet: Sheet, column: int, labels: pd.DataFrame, size: pd.Series | None, period: pd.Series
) -> pd.Series:
    """Rows whose id or name stands in another row's `Parent` or `Region` column."""
    found = pd.Series(False, labels.index)
    parent, declared = sheet.text(column), "parent" in sheet.words(column)
    for own in (labels["unit"], labels["name"]):
        child = (parent != own) & (parent != "")
        named = own.isin(parent[child].unique())
        if size is None or not named.any():
            found |= named & declared & (parent != own)
            continue
        children = size[child].groupby([period, parent]).agg(["sum", "count"])
        below = children.reindex(pd.MultiIndex.from_arrays([period, own])).set_axis(own.index)
        found |= ((size - below["sum"]).abs() <= _CLOSE * size) & (below["count"] > 4)
        found |= (size == below["sum"]) & (below["count"] > 1)
        found |= ((size - below["sum"]).abs() <= _CLOSE * size) & declared
    return found


def _is_sum(
    row: pd.DataFrame, total: pd.DataFrame, gaps: pd.DataFrame, slack: float, unseen: float = 0
) -> pd.Series:
    """Whether each row is the sum of the others in `total`. Hidden counts leave it larger.

    `unseen` is the share of it that may lie in rows whose size is hidden too.
    """
    excess = 2 * row - total
    agrees = (excess.abs() <= slack * row + 1e-6) | ((gaps > 0) & (excess > 0))
    size = row.columns[0]
    is_near = excess[size] <= (_CLOSE + unseen) * row[size]
    return agrees.all(axis=1) & (row > 0).all(axis=1) & is_near


def _group_sums(figures: pd.DataFrame, keys: list[pd.Series], names: pd.Series) -> pd.Series:
    """A row may equal two others by chance, but not in most groups, nor under its group's name."""
    groups = figures.groupby(keys)
    total, gaps = groups.transform("sum"), figures.isna().groupby(keys).transform("sum")
    members = groups[figures.columns[0]].transform("count")
    hits = _is_sum(figures, total, gaps, 0) & (members > 2)
    eligible = groups.ngroup()[members > 2].nunique()
    if hits.sum() >= max(2, 0.6 * eligible) and (members[hits] - 2).sum() > 2:
        return hits
    namesake = (names == keys[-1]).loc[hits.index]
    return hits & namesake & (namesake.groupby(keys).transform("sum") == 1)


def _table_sums(figures: pd.DataFrame) -> pd.Series:
    """The grand total, and subtotals that stand above or below their rows."""
    hidden = figures.iloc[:, 0].isna()
    figures = figures[~hidden]
    found = pd.Series(False, figures.index)
    if len(figures) < 4:
        return found
    total, gaps = (frame.sum() + 0 * figures.fillna(0) for frame in (figures, figures.isna()))
    found = _is_sum(figures, total, gaps, 0)
    at_an_end = figures.index.isin(figures.index[[0, -1]])
    if len(figures) < 7:  # among few small units, one can equal the rest by chance
        least = figures.min(axis=1)
        found &= (least >= 100) | ((least >= 10) & at_an_end)
    else:  # near enough, for a row that dwarfs the rest: counts get rounded, small units hidden
        size = figures.iloc[:, 0]
        times_next = size / size.nlargest(2).iloc[1]
        dwarfs = ((times_next > 4) & (len(figures) > 10)) | ((times_next > 2) & at_an_end)
        unseen = min(hidden.sum() * size.median() / max(size.max(), 1), _MOST_HIDDEN)
        found |= _is_sum(figures, total, gaps + hidden.sum(), _CLOSE, unseen) & dwarfs
    if found.sum() == 1:
        return found
    figures = figures.fillna(0)
    if not (closing := _subtotals(figures)):
        top = figures.iloc[:, 0] == figures.iloc[:, 0].max()
        is_grand = np.allclose(3 * figures[top].sum(), figures.sum())
        if is_grand and (closing := _subtotals(figures[~top])):
            closing += figures.index[top].tolist()
    return pd.Series(figures.index.isin(closing), figures.index)


def _subtotals(figures: pd.DataFrame) -> list[int]:
    """The rows that end (or begin) a run and equal its sum, if such runs make up the table."""
    rows = list(zip(figures.index.tolist(), figures.to_numpy(), strict=True))
    for order in (rows, rows[::-1]) if len(rows) > 6 else ():
        closing, running = [], np.zeros(figures.shape[1])
        for label, row in order:
            if abs(row[0] - running[0]) < 1e-6 < row[0] and np.allclose(row, running, rtol=1e-9):
                closing.append(label)
                running = running * 0
            else:
                running = running + row
        if not running.any() and 2 <= len(closing) <= len(rows) / 3:
            return closing
    return []


def check_one_level(sheet: Sheet, chosen: Sequence[int]) -> None:
    """Refuse to rank regions among districts, unless a `chosen` column of `where` asks for it."""
    for column in sheet.columns:
        if column not in chosen and _LEVEL_HEADING.search(sheet.words(column)):
            text = sheet.text(column)
            levels = text[text != ""].value_counts()
            is_setting = any(re.search("urban|rural", fold(str(level))) for level in levels.index)
            if len(levels) > 1 and not is_setting:
                found = listed(f"{quoted(level)} ({rows:,})" for level, rows in levels.items())
                raise InputError(
                    f"{sheet.file_name} mixes kinds of area: {sheet.named([column])} holds "
                    f"{found}. Choose with where, such as "
                    f"{sheet.headings[column]}={levels.index[0]}. "
                    "To rank several kinds together, join them with |."
                )
