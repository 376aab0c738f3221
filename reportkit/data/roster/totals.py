"""Rows that are not units: totals, averages, and areas that contain the units.

A row is set aside on evidence: arithmetic, its code's place in a hierarchy, or a label that can
mean nothing else. What is only suggested is a doubt, which the user settles.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from reportkit.data.layout.sheet import Sheet
from reportkit.data.roster.area_codes import (
    contains_others,
    country_names,
    is_country_code,
    us_names,
)
from reportkit.data.roster.labels import Labelled
from reportkit.data.roster.sums import CLOSE, add_columns, group_sums, pooled_estimate, table_sums
from reportkit.data.values.cells import fold
from reportkit.data.values.ids import JOINER, among, match_units
from reportkit.data.values.row_filter import read_where, rows_meeting
from reportkit.errors import InputError
from reportkit.text.language import N_
from reportkit.text.words import listed, quoted

_TOTAL = (
    r"(?:grand |sub-? ?)?(?:totals?|totaal|totale|totalt|totaux)|gesamt|insgesamt|summe|ogółem"
    r"|合计|总计|合計|итого|всего|overall|state-?wide|average|gemiddelde?"
)
_UNITS = (
    r"(?:units|hospitals|clinics|schools|providers|centres|centers|sites|trusts|facilities"
    r"|practices|areas|regions|districts|counties|states|countries|authorities)"
)
_SURELY = (
    rf"(?:{_TOTAL})(?: ?\(.*|:.*|[ ,-]+(?:for|of|all) .*)?|(?:.* )?(?:sub-?total|state-?wide)"
    rf"|.* average(?: \(.*)?|(?:.*[-:,(] ?)?all {_UNITS}(?: combined|\))?"
    r"|(?:national|state|overall) (?:rate|mean|figure|result|total|target|benchmark)s?"
    r"|mean|median|minimum|maximum|standard deviation|(?:lower|upper) quartile"
    r"|oecd|eu ?-?\d\d(?:[_ ].*)?|european union(?: ?[-(].*)?|euro area\b.*"
)
_PERHAPS = (
    rf".*[ (](?:{_TOTAL})\)?|(?:total|totaal) \w+(?:[ -](?:east|west|region|area))?"
    rf"|(?:.*[-:,(] ?)?all (?:\w+ ){{1,2}}{_UNITS}\)?|all|sum|combined|state|nation(?:al|-?wide)?"
    r"|world|global|target|benchmark"
)
_COUNTRY_GROUP = (
    r"\b(?:world|global|income|countries|members|oecd|ea ?\d\d|euro|union|africa|asia|europe"
    r"|americas?|oceania|caribbean|pacific|middle east|mediterranean|small states)\b"
)
_NOBODY = (
    r"(?:(?:all )?others?|unknown|unassigned|unallocated|unspecified|missing"
    r"|not (?:known|recorded|stated|specified|assigned))"
    r"(?: ?(?:/|or|and) ?(?:other|unknown|missing|not \w+))?"
    r"(?: (?:unit|hospital|clinic|school|provider|site|trust|area|region|district|county)s?)?"
    r"|\(blank\)|of which\b.*"
)
_CODE_HEADING = re.compile(r"fips|code|geo|iso|nuts|\bid\b")
_GROUP_HEADING = re.compile(r"\b(code|id|fips|year|region|group|parent)")
_LEVEL_HEADING = re.compile(
    r"\b(area|geo\w*|location|aggregation|summary) ?(type|level)\b|\bsumlev\b|\borg\w* level\b"
)
_MOST_ABOVE_SUM = 1.25

TOTALS = _LABEL, _LARGER_AREA, _SUM, _PARENT, _COUNTRIES, _SIZE, _NO_ONE, _SETTLED, NO_COUNTY = (
    N_("a total or average, by its label"),
    N_("a larger area that contains other rows"),
    N_("a total: it is the sum of other rows"),
    N_("the parent of other rows"),
    N_("a group of countries"),
    N_("a total, by its label and its size"),
    N_("it stands for no one unit, by its label"),
    N_("it looks like a total, and is left out by exclude or has no id"),
    N_("a state or the nation, not a county"),
)
_NAMED_SO, _CODED_SO = "named like a total or a larger area", "coded unlike the other areas"
_NEARLY_SUM = "nearly the sum of the other rows"
_POOLED = "at the average of the other rows, and as precise as all of them together"
DOUBTS = (_NAMED_SO, _CODED_SO, _NEARLY_SUM, _POOLED)


def is_total_label(text: str) -> bool:
    """`Total`, `OECD average` and `All clinics`; not `Total Fertility Clinic` or `All Saints`."""
    return len(text) < 200 and bool(re.fullmatch(_SURELY, fold(text).strip("*:.-= ")))


def find_totals(
    sheet: Sheet, labels: pd.DataFrame, unit: Sequence[int], counts: Sequence[Sequence[int]] = ()
) -> pd.Series:
    """For each row: why it is not a unit, or one of `DOUBTS`, or "".

    `labels` has `unit`, `name` and perhaps `period` for the sheet's rows. `unit` lists the id's
    columns, and `counts` those of each count that a total would add up, the denominator first.
    """
    added = [add_columns(sheet, parts) for parts in counts]
    search = _TotalsSearch(sheet, labels, unit, pd.DataFrame(dict(enumerate(added)), labels.index))
    search.by_label_and_code()
    search.by_arithmetic([column for parts in counts for column in parts])
    return search.by_suggestion(add_up=True)


def totals_among(source: Labelled, counts: Sequence[Sequence[Sequence[int]]]) -> pd.Series:
    """Return `find_totals` for the rows that `where` leaves, by each set of `counts`."""
    whole, sheet, everyone, columns, settings, _ = source
    # `Cases>=30` drops rows that a total includes, so look for totals without it too.
    equalities = (c for c in read_where(whole, settings.where) if c.operator == "=")
    meeting = [rows_meeting(whole, condition) for condition in equalities]
    wider = whole.take(np.all([np.ones(len(whole), bool), *meeting], axis=0))
    totals = pd.Series("", sheet.cells.index, dtype="str")
    for rows, added in product([sheet] if len(wider) == len(sheet) else [sheet, wider], counts):
        more = find_totals(rows, everyone.loc[rows.cells.index], columns.unit, added)
        totals = totals.mask(totals.isin(["", *DOUBTS]), more)  # the fullest view has the say
    return totals


def find_totals_of_people(
    sheet: Sheet, labels: pd.DataFrame, unit: Sequence[int], people: pd.Series
) -> pd.Series:
    """The same, where each row stands for some `people`. Their number can only clear a unit."""
    ids_alone = replace(sheet, cells=sheet.cells[list(unit)])
    search = _TotalsSearch(ids_alone, labels, unit, people.to_frame())
    search.by_label_and_code()
    return search.by_suggestion(add_up=False)


def find_pooled(rows: pd.DataFrame) -> pd.Series:
    """Among checked estimates, with no counts to add up, a doubt for each that may be the whole."""
    error = rows["se"] if "se" in rows else rows["ci_high"] - rows["ci_low"]
    found = pd.Series("", rows.index, dtype="str")
    for _, some in rows.groupby(rows.get("period", found.copy())):
        found[pooled_estimate(some["estimate"], error[some.index])] = _POOLED
    return found


def settle_totals(totals: pd.Series, source: Labelled) -> pd.Series:
    """The reasons from `find_totals`, less those that `keep` overrules. A doubt stops the run."""
    everyone, settings = source.everyone, source.settings
    if (totals == "").all() and not settings.keep:
        return totals
    given = {r: match_units(getattr(settings, r), everyone, r) for r in ("exclude", "keep")}
    rows = everyone.loc[totals.index]
    settled = totals.isin(DOUBTS) & rows["unit"].isin(["", *given["exclude"]])
    totals = totals.mask(settled, _SETTLED).mask(rows["unit"].isin(given["keep"]), "")
    doubtful = rows.assign(why=totals)[totals.isin(DOUBTS)].drop_duplicates("unit")
    if doubtful.empty:
        return totals
    found = (
        f"  {listed(map(quoted, some['name']), 60)}: {why}.\n"
        for why, some in doubtful.groupby("why")
    )
    as_list = partial(json.dumps, ensure_ascii=False)
    exclude, keep = (as_list([*ids, *doubtful["unit"]]) for ids in given.values())
    raise InputError(
        f"These rows may not be units to rank, and the table does not settle it:\n{''.join(found)}"
        f"To leave them out, put this line in the report file:\n  exclude: {exclude}\n"
        f"To rank them, put this one, or share them between the two:\n  keep: {keep}\n"
        "After -p exclude or -p keep, write the ids with commas between them."
    )


class _TotalsSearch:
    def __init__(
        self, sheet: Sheet, labels: pd.DataFrame, unit: Sequence[int], figures: pd.DataFrame
    ) -> None:
        self.sheet, self.labels, self.unit, self.figures = sheet, labels, unit, figures
        self.ids, self.names = labels["unit"], _plain(labels["name"])
        self.size = figures.iloc[:, 0] if figures.size else None
        self.reason = pd.Series("", labels.index, dtype="str")
        self.period = labels.get("period", self.reason.copy())
        self.is_lowest = self.no_country = pd.Series(False, labels.index)  # both by their codes
        # What a row without a name stands for may be in any cell that no named row shares.
        nameless = (self.ids == "") | self.ids.str.endswith(JOINER)
        if (has_name := labels["name"] != self.ids).mean() > 0.5:
            nameless |= ~has_name
        columns = sheet.cells.items() if nameless.any() else ()
        own = (cells[nameless & ~among(cells, cells[~nameless])] for _, cells in columns)
        self.elsewhere = [_plain(cells) for cells in own if len(cells)]

    def open(self) -> pd.Series:
        return self.reason.isin(["", *DOUBTS])

    def mark(self, rows: pd.Series, why: str) -> None:
        """The first evidence stands, and any evidence ends a doubt."""
        free = self.reason == "" if why in DOUBTS else self.open()
        self.reason[rows.reindex(free.index, fill_value=False) & free] = why

    def by_label_and_code(self) -> None:
        sheet, ids, size = self.sheet, self.ids, self.size
        own = [self.names, *(_plain(sheet.text(column)) for column in self.unit)]
        for text in own + self.elsewhere:
            self.mark(text.str.fullmatch(_SURELY), _LABEL)
        named = [column for column in sheet.columns if _CODE_HEADING.search(sheet.words(column))]
        for column in dict.fromkeys([self.unit[-1], *named]):
            codes = sheet.text(column)
            if codes.nunique() < 0.9 * ids.nunique():  # it has no code for each unit
                continue
            contains = contains_others(sheet, column)
            above = contains == 1
            if size is not None and codes.str.isdigit().any():  # hospital 2000 is no state
                above &= ~(size < size[contains == 0].median())
            are_few = ids[above].nunique() < ids[~above].nunique()
            self.mark(above, _LARGER_AREA if are_few else _CODED_SO)
            self.is_lowest = self.is_lowest | (contains == 0)
            if codes[is_country := is_country_code(codes)].nunique() > max(2, codes.nunique() / 2):
                self.no_country = ~is_country & ~self.names.isin(country_names())

    def by_arithmetic(self, counts: list[int]) -> None:
        if len(self.unit) > 1:
            self.without_last_part()
        used = [*counts, *(self.unit if len(self.unit) == 1 else ())]
        others = [c for c in self.sheet.columns if c not in used and _groups_rows(self.sheet, c)]
        groups = {column: self.sheet.text(column) for column in others}
        for column, group in groups.items():
            self.parents(group, declared="parent" in self.sheet.words(column))
        if not counts:
            return
        for group in groups.values():
            numbers, is_open = pd.factorize(self.period + "\t" + group)[0], self.open().to_numpy()
            columns = self.figures.to_numpy(), numbers, (group == self.labels["name"]).to_numpy()
            sums = group_sums(*(column[is_open] for column in columns))
            self.reason.loc[group.index[is_open][sums]] = _SUM
        for _, rows in self.figures[self.open()].groupby(self.period):
            ids = self.ids.loc[rows.index]  # a nation may be split over rows, as its parts are
            for key in [rows.index.to_series(), ids][: 1 if ids.is_unique else 2]:
                exact, near = table_sums(rows.groupby(key, sort=False).sum(min_count=1))
                self.mark(key.isin(exact), _SUM)
                self.mark(key.isin(near), _NEARLY_SUM)

    def without_last_part(self) -> None:
        """A state's row among its counties, where the id is the state and the county."""
        keys = [self.period, *map(self.sheet.text, self.unit[:-1])]
        empty = self.sheet.text(self.unit[-1]) == ""
        found = empty & ((~empty).groupby(keys).transform("sum") > 1)
        if self.size is not None:
            found &= ~(self.size < 0.9 * self.size.mask(empty).groupby(keys).transform("sum"))
        self.mark(found, _LARGER_AREA)

    def parents(self, parent: pd.Series, declared: bool) -> None:
        """Rows whose id or name stands in other rows' `Parent` or `Region` column."""
        for own in (self.ids, self.labels["name"]):
            child = (parent != own) & (parent != "")
            if not (named := among(own, parent[child])).any():
                continue
            # A town may have its county's name, but it lies in a county, and few counties have one.
            in_each = max(2, parent[child & ~named].nunique()) <= own[named].nunique()
            may_be = named & ((parent == "") | in_each) & ~self.is_lowest
            found = named & declared & (parent != own)
            if (size := self.size) is not None:
                children = size[child].groupby([self.period, parent]).agg(["sum", "count"])
                at = pd.MultiIndex.from_arrays([self.period, own])
                below = children.reindex(at).set_axis(own.index)
                may_be = (may_be | found) & (size > below["sum"])
                found = (size - below["sum"]).abs() <= CLOSE * size
                found &= (below["count"] > 4) | declared
                found |= (size == below["sum"]) & (below["count"] > 1)
            self.mark(found, _PARENT)
            self.mark(may_be, _NAMED_SO)

    def by_suggestion(self, add_up: bool) -> pd.Series:
        """A suggestive name is a doubt, unless the row's code or size settles it."""
        is_group, is_place = _larger_places(self.names, self.elsewhere)
        is_world = self.names.isin(["world", "global"])
        self.mark(is_group & (self.no_country | is_world), _COUNTRIES)
        self.mark(self.no_country, _CODED_SO)
        self.mark(is_group, _NAMED_SO)
        is_place &= ~self.is_lowest
        perhaps = self.names.str.fullmatch(_PERHAPS) & ~self.is_lowest
        suspect = is_place | perhaps
        if self.size is not None and suspect.any():
            figures = self.figures[self.open()]
            # Subtotals make up the table between them, and a nation does so by itself.
            whose = [self.period, self.ids.mask(perhaps, "")]
            own = figures.groupby(whose).transform("sum", min_count=1)
            rest = figures.mask(suspect, axis=0).groupby(self.period)
            share = own / rest.transform("sum")
            covers = (share >= 1 - CLOSE).all(axis=1) & (rest.transform("count").iloc[:, 0] > 2)
            covers &= is_place | (share.iloc[:, 0] <= _MOST_ABOVE_SUM)
            self.mark(suspect & covers & add_up, _SIZE)
            largest = own.mask(suspect, axis=0).groupby(self.period).transform("max")
            suspect &= ~(own < largest).any(axis=1)
        self.mark(suspect, _NAMED_SO)
        # Last, because totals include these.
        self.mark(self.names.str.fullmatch(_NOBODY), _NO_ONE)
        return self.reason


def _plain(texts: pd.Series) -> pd.Series:
    return texts.str.lower().str.strip("*:.-= ")


def _larger_places(names: pd.Series, elsewhere: list[pd.Series]) -> tuple[pd.Series, pd.Series]:
    """Names of groups among countries; and names of countries or US states among lesser units."""
    bare = names.str.replace(r"^all | ?\(.*| excl\w*\.? .*", "", regex=True)
    bare = bare.astype(object)  # Arrow would convert thousands of names for each `isin`
    distinct, no = bare.drop_duplicates(), pd.Series(False, names.index)
    is_group = bare.str.contains(_COUNTRY_GROUP) & ~bare.isin(country_names())
    ungrouped = len(distinct) - bare[is_group].nunique()
    if distinct.isin(country_names()).sum() > max(1, 0.4 * ungrouped):
        unions = bare.isin(["uk", "united kingdom", "great britain", "england and wales"])
        return is_group | (unions & bool((distinct == "england").any())), no
    places = country_names() | us_names("states")
    for layer in ("states", "counties"):  # Georgia is a state, and Scotland a county
        if distinct.isin(us_names(layer)).mean() > 0.5:
            places -= us_names(layer)
    is_place = bare.isin(places)
    for text in (text for text in elsewhere if len(set(text)) < 3):
        is_place |= text.isin(country_names()).reindex(names.index, fill_value=False)
    return no, is_place


def _groups_rows(sheet: Sheet, column: int) -> bool:
    """Whether a column could sort the rows into groups."""
    is_label = column not in sheet.numeric or _GROUP_HEADING.search(sheet.words(column))
    return bool(is_label) and 1 < sheet.cells[column].nunique() <= 0.67 * len(sheet)


def check_one_level(source: Labelled) -> None:
    """Refuse to rank regions among districts, unless a label or `where` names their column."""
    sheet = source.sheet
    chosen = [c.column for c in read_where(sheet, source.settings.where)] + source.columns.all()
    for column in sheet.columns:
        if column not in chosen and _LEVEL_HEADING.search(sheet.words(column)):
            levels = sheet.text(column).value_counts().drop("", errors="ignore")
            is_setting = any(re.search("urban|rural", fold(str(level))) for level in levels.index)
            if len(levels) > 1 and not is_setting:
                found = listed(f"{quoted(level)} ({rows:,})" for level, rows in levels.items())
                raise InputError(
                    f"{sheet.file_name} mixes kinds of area: {sheet.named([column])} holds "
                    f"{found}. Choose with where, such as {sheet.headings[column]}="
                    f"{levels.index[0]}. To rank several kinds together, join them with |."
                )
