"""Whose row each row is: its unit, name, group and period."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from reportkit.data.layout.sheet import Sheet
from reportkit.data.limits import MAX_PERIODS, MAX_UNITS, check_limit
from reportkit.data.measures.roles import R, role_names, with_names
from reportkit.data.table import Chosen
from reportkit.data.values.cells import fold, split_list
from reportkit.data.values.ids import JOINER, id_key, match_units, read_ids, read_names, sort_key
from reportkit.data.values.periods import (
    as_split_year,
    in_time_order,
    match_periods,
    one_spelling_each,
)
from reportkit.errors import InputError, did_you_mean
from reportkit.parameters import Parameters
from reportkit.text.words import listed, quoted

PERIOD = "{period}"
NOBODY = pd.DataFrame(columns=["unit", "name", "reason"])
NOUNS = (
    *("hospital", "clinic", "school", "provider", "centre", "center", "ward", "practice", "trust"),
    *("facility", "surgeon", "college", "university", "district", "county", "region", "state"),
    *("country", "municipality", "area", "site", "jurisdiction"),
)
_NOUN = re.compile(
    f"({'|'.join(NOUNS)})"
    r"([ _]?(name|id|code|key|number))?"
)


@dataclass(frozen=True)
class LabelColumns:
    unit: list[int]
    name: int | None
    group: int | None
    period: int | None

    @classmethod
    def find(cls, sheet: Sheet, settings: Parameters) -> "LabelColumns":
        unit = sheet.find_all(settings.unit, "unit")
        if not unit:
            raise InputError("Name the column that identifies a unit: set unit.")
        named = {role: getattr(settings, role) for role in ("name", "group", "period")}
        return cls(
            unit, *(sheet.find(name, role) if name else None for role, name in named.items())
        )

    def by_role(self) -> dict[str, list[int]]:
        single = {"name": self.name, "group": self.group, "period": self.period}
        return {"unit": self.unit} | {role: [c] for role, c in single.items() if c is not None}

    def all(self) -> list[int]:
        return [column for columns in self.by_role().values() for column in columns]


def read_labels(sheet: Sheet, columns: LabelColumns) -> pd.DataFrame:
    """`unit` and `name` for each row, with `group` and `period` where they were asked for."""
    for column in columns.unit:
        count = sheet.cells[column].nunique()
        check_limit(sheet.file_name, count, MAX_UNITS, f"units in {sheet.named([column])}")
    labels = {"unit": read_ids(sheet, columns.unit)}
    labels["name"] = labels["unit"]
    if columns.name is not None:
        names = read_names(sheet, columns.name)
        labels["name"] = names.where(names != "", labels["unit"])
    if columns.group is not None:
        labels["group"] = read_ids(sheet, [columns.group])
    if columns.period is not None:
        labels["period"] = read_periods(sheet, columns.period)
    return pd.DataFrame(labels, copy=False)


def read_periods(sheet: Sheet, column: int) -> pd.Series:
    check_limit(sheet.file_name, sheet.cells[column].nunique(), MAX_PERIODS, "periods")
    periods = read_ids(sheet, [column])
    return periods.map(one_spelling_each(periods.unique(), sheet.words(column))).astype("str")


def key_names(labels: pd.DataFrame) -> list[str]:
    """The columns that identify a row of the finished table, or one of its age groups."""
    return [key for key in ("unit", "period", "age", "sex") if key in labels]


def one_label_each(labels: pd.DataFrame, file_name: str, weights: ArrayLike = 1) -> pd.DataFrame:
    """One row per unit and period, with its commonest name. A unit has only one group."""
    keys = key_names(labels)
    uses = labels.assign(uses=np.broadcast_to(weights, len(labels)))
    uses = uses.groupby(list(labels), as_index=False).sum()
    uses["named"] = uses["name"] != uses["unit"]
    if "group" in uses:
        grouped = uses[uses["group"] != ""].drop_duplicates([*keys, "group"])
        if (torn := grouped.duplicated(keys, keep=False)).any():
            unit = grouped["unit"][torn].iloc[0]
            groups = listed(map(quoted, grouped["group"][grouped["unit"] == unit].unique()))
            raise InputError(
                f"In {file_name}, {quoted(unit)} is in more than one group: {groups}. If these are "
                f"different units, add the group's column to unit, to get ids such as "
                f"{quoted(grouped['group'][torn].iloc[0] + JOINER + unit)}."
            )
        uses["group"] = uses.groupby(keys)["group"].transform("max")
    best = uses.sort_values(["named", "uses"], ascending=False, kind="stable").drop_duplicates(keys)
    return best[list(labels)].reset_index(drop=True)


def time_order(periods: pd.Series, settings: Parameters) -> tuple[str, ...]:
    found = periods.unique().tolist()
    return in_time_order(found, match_periods(settings.compare, found))


def in_order(units: pd.DataFrame, settings: Parameters) -> pd.DataFrame:
    """By period and then by id, with a plain index."""
    units = units.sort_values("unit", key=lambda ids: ids.map(sort_key), kind="stable")
    if "period" in units:
        place = {period: i for i, period in enumerate(time_order(units["period"], settings))}
        units = units.sort_values("period", key=lambda column: column.map(place), kind="stable")
    return units.reset_index(drop=True)


def side_by_side(sheet: Sheet, settings: R, period: str | None = None) -> dict[str, R]:
    """For names that hold `{period}`: each period, with the settings that read its columns."""
    named = role_names(settings, partial(fits_a_column, sheet))
    patterns = {role: name for role, name in named.items() if PERIOD in name}
    found = {role: period_columns(sheet, name, role) for role, name in patterns.items()}
    if found and period and sheet.has(period):
        raise InputError("Give period for a column of periods, or {period} in names: not both.")
    periods = list(dict.fromkeys(label for columns in found.values() for label in columns))
    for role, columns in found.items():
        if lacking := [label for label in periods if label not in columns]:
            if all(len(columns.keys() & other.keys()) > 1 for other in found.values()):
                periods = [label for label in periods if label in columns]
                continue
            name = patterns[role].replace(PERIOD, lacking[0])
            raise InputError(f"{sheet.file_name} has no column {quoted(name)} (for {role}).")
    check_limit(sheet.file_name, len(periods), MAX_PERIODS, "periods")
    return {
        as_split_year(label, " ".join(patterns.values())): with_names(
            settings, named | {role: f"#{columns[label] + 1}" for role, columns in found.items()}
        )
        for label in periods
    }


def fits_a_column(sheet: Sheet, name: str) -> bool:
    return bool(_fitting(sheet, name)) if PERIOD in name else sheet.has(name)


def _fitting(sheet: Sheet, name: str) -> dict[str, list[int]]:
    before, _, after = (re.findall(r"[^\W_]+|[#%]", fold(part)) for part in name.partition(PERIOD))
    gap = r"[^\w#%]*_?[^\w#%]*"
    pieces = ["", *map(re.escape, before), r"([^\W_].{0,30}?)", *map(re.escape, after), ""]
    pattern = re.compile(gap.join(pieces), re.IGNORECASE)
    found: dict[str, list[int]] = {}
    for column in sheet.columns:
        spellings = [text for text in sheet.spellings(column) if len(text) < 500]
        matches = [match[1] for text in spellings if (match := pattern.fullmatch(text))]
        if period := next((p for p in reversed(matches) if _is_period(p)), None):
            found.setdefault(period, []).append(column)
    return found


def period_columns(sheet: Sheet, name: str, role: str) -> dict[str, int]:
    if not (found := _fitting(sheet, name)):
        near = did_you_mean(name.replace(PERIOD, "2020"), sheet.headings)
        raise InputError(f"No column of {sheet.file_name} fits {quoted(name)} (for {role}).{near}")
    for period, columns in found.items():
        if len(columns) > 1:
            raise InputError(
                f"In {sheet.file_name}, {quoted(name)} fits several columns for {period}: "
                f"{sheet.named(columns)}. Give more of the heading."
            )
    return {period: columns[0] for period, columns in found.items()}


def _is_period(text: str) -> bool:
    """`deaths {period}` must not pick up `deaths per 1000`, nor `deaths 2019 female`."""
    return bool(_PERIOD_WORDS.fullmatch(fold(text)))


_WORD = (
    r"(?:[qhsyt]|fy|sy|cy|ay|year|wave|period|round|quarter|to|before|after|pre|post|baseline"
    r"|follow.?up|spring|summer|autumn|fall|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6})"
)
_PERIOD_WORDS = re.compile(rf"(?:(?:\d++|{_WORD})[-/_. ]*+)+")


def find_focus(
    settings: Parameters, units: pd.DataFrame, unranked: pd.DataFrame = NOBODY
) -> Chosen:
    """A name that is both a group's and a unit's, as Delaware is, means the group."""
    if not settings.focus:
        return Chosen([], [])
    groups = {id_key(group): group for group in units["group"].unique()} if "group" in units else {}
    everyone = pd.concat([units.filter(["unit", "name", "group"]), unranked])
    everyone = everyone.astype("str").fillna("")
    known = {*groups, *map(id_key, everyone["name"])}
    typed = split_list(settings.focus, lambda name: id_key(name) in known)
    ids = set(map(id_key, units["unit"]))
    named_groups = [name for name in typed if id_key(name) in groups.keys() - ids]
    named_units = match_units(
        [name for name in typed if name not in named_groups], everyone, groups=True
    )
    for name, reason in unranked[unranked["unit"].isin(named_units)][["name", "reason"]].to_numpy():
        raise InputError(f"focus: {quoted(name)} is not ranked, because {reason}.")
    positions = pd.Index(units["unit"]).get_indexer_for(pd.Index(named_units)).tolist()
    return Chosen(positions, list(dict.fromkeys(groups[id_key(name)] for name in named_groups)))


def with_noun(settings: Parameters, columns: Mapping[str, str]) -> Parameters:
    """Unless the user chose a noun, take it from a heading such as `Hospital name`."""
    headings = (columns.get(role, "").casefold() for role in ("name", "unit"))
    found = next(filter(None, map(_NOUN.fullmatch, headings)), None)
    if found is None or "noun" in settings.model_fields_set:
        return settings
    return settings.model_copy(update={"noun": found[1]})
