"""Age groups, standard populations, and the weights of years of life lost before 75."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from reportkit.data.layout.sheet import Sheet
from reportkit.data.measures.roles import count_columns, role_columns
from reportkit.data.roster.repeats import require_separate_parts
from reportkit.data.roster.sums import add_columns
from reportkit.data.values.ids import read_ids
from reportkit.errors import InputError
from reportkit.parameters import Measure, Names, Parameters
from reportkit.text.language import gettext
from reportkit.text.words import (
    listed,
    span,
)

AGE_LIMIT = 75
OPEN_END = 200
MODELLED_CUTS = (0, 1, 5, 15, 25, 35, 45, 55, 65, AGE_LIMIT)
OLDEST = 110  # a group that reaches this age, such as 85-120, has no end

# The US standard million of 2000, by the age at which each group starts.
US_2000 = dict(zip([0, 1, *range(5, 90, 5)], [
    13_818, 55_317, 72_533, 73_032, 72_169, 66_478, 64_529, 71_044, 80_762, 81_851,
    72_118, 62_716, 48_454, 38_793, 34_264, 31_773, 26_999, 17_842, 15_508,
], strict=True))  # fmt: skip
_STANDARD_GROUPS = np.array([people for age, people in US_2000.items() if age < AGE_LIMIT])
_WIDTHS = np.array([1, 4, *[5] * 14])
_STANDARD_BY_YEAR = np.repeat(_STANDARD_GROUPS / _WIDTHS, _WIDTHS) / _STANDARD_GROUPS.sum()

UNKNOWN_AGE = (
    r"(age )?(not (stated|known|recorded|specified)|unknown|unk|missing|unspecified)( age)?|ns"
)
_NOT_AN_AGE = re.compile(
    rf"{UNKNOWN_AGE}|(total[ ,:(]*)?all([ _-]?ages?( groups)?)?( combined)?\)?|total"
)

_AND_OVER = r"\+|plus|(?:and|or|&) ?(?:over|older|above|more|up)"
_OVER = re.compile(r"(?:>|over|above|older than)(?=\W*\d)(?!=)", re.IGNORECASE)

# Each way to write a group, with `#` for a number, and the birthdays that bound it.
_SPELLINGS: dict[str, Callable[..., tuple[int, int]]] = {
    r"(?:<|under|less than|lt)\s*#": lambda end: (0, end),
    r"(?:<=|≤)\s*#|#\s*(?:and|or|&) (?:under|younger|less)": lambda last: (0, last + 1),
    rf"#\s*(?:{_AND_OVER})|(?:>=|≥|ge)\s*#": lambda start: (start, OPEN_END),
    r"#\s*(?:[-‐‑–—− ]|to)\s*#|\[#, ?#\]": lambda start, last: (start, last + 1),
    r"\[#, ?#\)|#\s*(?:-|to)\s*(?:<|under)\s*#": lambda start, end: (start, end),
    r"\[#, ?inf[\])]": lambda start: (start, OPEN_END),
    rf"{_OVER.pattern}\s*#": lambda last: (last + 1, OPEN_END),
    r"#": lambda age: (age, age + 1),
}


class AgeGroup(NamedTuple):
    """From one birthday up to, but not including, another."""

    start: int
    end: int

    @property
    def label(self) -> str:
        if self.end == OPEN_END:
            return gettext("%(age)s and over", age=self.start)
        if self.start == 0:
            return gettext("under %(age)s", age=self.end)
        first, last = str(self.start), str(self.end - 1)
        return first if first == last else span(first, last)

    @property
    def years_lost(self) -> float:
        """By a death at the group's midpoint."""
        return AGE_LIMIT - (self.start + self.end) / 2

    @property
    def standard_share(self) -> float:
        """Its share of the standard population under 75."""
        return float(_STANDARD_BY_YEAR[self.start : self.end].sum())


class AgesOverlap(InputError):
    def __init__(self, place: str, earlier: AgeGroup, later: AgeGroup) -> None:
        super().__init__(
            f"{place} has age groups that overlap: {earlier.label} and {later.label}. "
            "Choose one set of groups with where."
        )


def age_columns(sheet: Sheet, names: Names | None) -> list[int]:
    """Return the column of ages, and then any of sex, in whichever order they were named."""
    columns = sheet.find_all(names, "age")
    return sorted(columns, key=lambda c: not sheet.cells[c].str.contains(r"\d\d").any())


def read_strata(sheet: Sheet, roles: Measure | Parameters, keys: pd.DataFrame) -> pd.DataFrame:
    """Return each row's `age` group or None, whether it is `unknown`, and any `sex`.

    `keys` says whose each row is. A row for both sexes together is refused.
    """
    age, *others = age_columns(sheet, roles.age)
    groups = read_age_groups(sheet, age)
    unknown = sheet.text(age).str.fullmatch(UNKNOWN_AGE, case=False)
    if not others:
        return pd.DataFrame({"age": groups, "unknown": unknown})
    size = add_columns(sheet, count_columns(role_columns(sheet, roles))[0])
    keys = keys.assign(age=sheet.text(age))
    require_separate_parts(sheet, keys, {*sheet.columns} - {*others}, size)
    sex = read_ids(sheet, others)
    sex = sex.groupby(sex.str.casefold()).transform("min")  # as ids, `f` and `F` would differ
    unknown |= groups.notna() & sex.str.fullmatch(f"{UNKNOWN_AGE}|", case=False)
    return pd.DataFrame({"age": groups.mask(unknown, None), "unknown": unknown, "sex": sex})


def read_age_groups(sheet: Sheet, column: int) -> pd.Series:
    """Each row's `AgeGroup`, or None."""
    text, groups = sheet.text(column), {}
    for label in text.unique():
        try:
            groups[label] = read_age_group(label)
        except ValueError:
            advice = "If a spreadsheet has turned it into a date, type it again as text."
            problem = f"is not an age group such as 5-14, Under 1 or 85+. {advice}"
            sheet.require(text != label, column, problem)
    groups |= _met_up({label: group for label, group in groups.items() if group})
    return pd.Series([groups[label] for label in text.tolist()], text.index, dtype=object)


def _met_up(groups: dict[str, AgeGroup]) -> dict[str, AgeGroup]:
    """Those that their neighbours explain: `0-1` before `1-4`, and `Over 85` after `80-84`."""
    starts, ends = ({group[side] for group in groups.values()} for side in (0, 1))
    ranges = {label: g for label, g in groups.items() if g.start + 1 < g.end < OPEN_END}
    shared = {label: g for label, g in ranges.items() if g.end - 1 in starts}
    inner = {label: g for label, g in ranges.items() if g.end <= max(starts) + 1}
    if len(shared) > 1 and inner.keys() <= shared.keys():  # 0-5, 5-10, and so the last as well
        shared |= {label: g for label, g in ranges.items() if g.start == max(starts)}
    met = {label: AgeGroup(start, end - 1) for label, (start, end) in shared.items()}
    for label, (start, end) in groups.items():
        if _OVER.search(label) and start - 1 in ends and start not in ends:
            met[label] = AgeGroup(start - 1, end)
    return met


def read_age_group(label: str) -> AgeGroup | None:
    """From `< 1 year`, `5-14`, `85+` and the like. None for a total or an unknown age."""
    # Quotes keep a spreadsheet from making a date of it, and R's names have `X` and points.
    text = re.sub(r"^[=x](?=[\"\d])|['\"‘’“”`]|(?<=\d)\.0$", "", label.casefold())
    text = re.sub(r"^(\d+)\.$", r"\1+", text).replace(".", " ").strip()
    if not text or _NOT_AN_AGE.fullmatch(text):
        return None
    text = re.sub(r"^y_?(?=\d|lt|ge)", "", text).replace("_", " ")  # Eurostat's `Y_LT5`
    plain = re.sub(r"\b(aged?s?|years?|yrs?|old|of)\b|(?<=\d)(y|yrs?|years?)\b", "", text).strip()
    for pattern, bounds in _SPELLINGS.items():
        if found := re.fullmatch(pattern.replace("#", r"(\d{1,3})"), plain):
            start, end = bounds(*map(int, filter(None, found.groups())))
            group = AgeGroup(start, OPEN_END if end > OLDEST and end > start + 1 else end)
            if group.start < group.end <= OPEN_END:
                return None if group == (0, OPEN_END) else group
    raise ValueError(label)


def merge_age_groups(groups: Iterable[AgeGroup], place: str) -> dict[AgeGroup, AgeGroup]:
    """The modelled group of each group under 75. Narrow groups merge into ten-year ones."""
    ordered = sorted(group for group in set(groups) if group.start < AGE_LIMIT)
    if not ordered:
        raise InputError(f"{place} has no age group under {AGE_LIMIT}.")
    if straddling := next((group for group in ordered if group.end > AGE_LIMIT), None):
        raise InputError(
            f"{place} has an age group that starts at {straddling.start} and runs past "
            f"{AGE_LIMIT}. Years of life lost need a group that ends at {AGE_LIMIT - 1}."
        )
    for earlier, later in pairwise(ordered):
        if later.start < earlier.end:
            raise AgesOverlap(place, earlier, later)
    runs = [[ordered[0]]]
    for group in ordered[1:]:
        run = runs[-1]
        crosses = any(run[0].start < cut < group.end for cut in MODELLED_CUTS)
        if crosses or run[-1].end != group.start:
            runs.append([group])
        else:
            run.append(group)
    return {group: AgeGroup(run[0].start, run[-1].end) for run in runs for group in run}


# The people in each group, by the age at which it starts. The last has no end.
STANDARDS: dict[str, dict[int, int]] = {
    "esp2013": dict(zip([0, 1, *range(5, 100, 5)], [
        1_000, 4_000, 5_500, 5_500, 5_500, 6_000, 6_000, 6_500, 7_000, 7_000, 7_000,
        7_000, 6_500, 6_000, 5_500, 5_000, 4_000, 2_500, 1_500, 800, 200,
    ], strict=True)),
    "us2000": US_2000,
    "who2000": dict(zip(range(0, 105, 5), [
        88_569, 86_870, 85_970, 84_670, 82_171, 79_272, 76_073, 71_475, 65_877, 60_379, 53_681,
        45_484, 37_187, 29_590, 22_092, 15_195, 9_097, 4_398, 1_500, 400, 50,
    ], strict=True)),
}  # fmt: skip


@dataclass(frozen=True, eq=False)
class Standard:
    """The age groups that a rate is made of, youngest first, and their weights, which add to 1.

    A measure's rows hold each group's figures side by side: `events 0`, `events 1` and so on.
    With `sexes`, the groups and their weights run through one sex and then the next.
    """

    name: str  # one of `STANDARDS`, or empty for the file's own weights
    groups: tuple[AgeGroup, ...]
    weights: np.ndarray
    sexes: tuple[str, ...] = ("",)

    @property
    def labels(self) -> list[str]:
        return [f"{g.label} ({sex})" if sex else g.label for sex in self.sexes for g in self.groups]

    @property
    def ages(self) -> AgeGroup:
        return AgeGroup(self.groups[0].start, self.groups[-1].end)

    @property
    def is_limited(self) -> bool:
        return self.ages != (0, OPEN_END)

    def columns(self, role: str) -> list[str]:
        return [f"{role} {position}" for position in range(len(self.weights))]

    def by_age(self, rows: pd.DataFrame, role: str) -> np.ndarray:
        """(units, groups)."""
        return rows[self.columns(role)].to_numpy(float)

    def with_cells(self, rows: pd.DataFrame, **cells: np.ndarray) -> pd.DataFrame:
        """The rows with these (units, groups) figures, and each one's total under its own name."""
        parts = [pd.DataFrame(v, rows.index, self.columns(role)) for role, v in cells.items()]
        rows = rows.drop(columns=[name for part in parts for name in part], errors="ignore")
        totals = {role: values.sum(axis=1) for role, values in cells.items()}
        return pd.concat([rows.assign(**totals), *parts], axis=1)


def match_standard(groups: Collection[AgeGroup], name: str, place: str) -> Standard:
    """Return one of `STANDARDS`, fitted to the groups.

    Narrow groups are added up into the standard's, and a wide one takes the sum of its weights.
    """
    first, last = min(group.start for group in groups), max(group.end for group in groups)
    people, cuts = STANDARDS[name], [*STANDARDS[name], OPEN_END]
    split = {cut for cut in cuts for group in groups if group.start < cut < group.end}

    def fits(group: AgeGroup) -> bool:
        is_wide = any(group.start < cut < group.end for cut in cuts)
        return all(age in cuts for age in group if is_wide or age in (first, last))

    if misfits := sorted(group for group in groups if not fits(group)):
        theirs = (AgeGroup(*ages).label for ages in pairwise(cuts))
        raise InputError(
            f"{place} has age groups that do not fit {name}: "
            f"{listed((group.label for group in misfits), 8)}. Its groups are "
            f"{listed(theirs, 25)}. Each of yours must be a run of those, or with others make up "
            "one of them. Write an open last group as 90+. For other groups, set standard to a "
            "column of weights."
        )
    kept = [cut for cut in cuts if first <= cut <= last and cut not in split]
    bands = tuple(AgeGroup(*ages) for ages in pairwise(kept))
    weights = np.array([sum(n for age, n in people.items() if a <= age < b) for a, b in bands])
    return Standard(name, bands, weights / weights.sum())
