"""Whose row each row is: its unit, name, group and period."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from reportkit.data.layout.sheet import Sheet, position
from reportkit.data.limits import MAX_PERIODS, MAX_UNITS, check_limit
from reportkit.data.measures.roles import R, role_names, with_names
from reportkit.data.table import NO_GROUP, Chosen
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
from reportkit.text.language import N_
from reportkit.text.words import listed, quoted

PERIOD = "{period}"
NO_ID, BY_EXCLUDE = N_("it has no id"), N_("left out by exclude")
NOBODY = pd.DataFrame(columns=["unit", "name", "reason"])
NOUNS = (
    *("hospital", "clinic", "school", "provider", "centre", "center", "ward", "practice", "trust"),
    *("facility", "surgeon", "college", "university", "district", "county", "region", "state"),
    *("country", "municipality", "area", "site", "jurisdiction"),
)
_NOUN = re.compile(f"({'|'.join(NOUNS)})([ _]?(name|id|code|key|number))?")
_WORD = (
    r"(?:[qhsyt]|fy|sy|cy|ay|year|wave|period|round|quarter|to|before|after|pre|post|baseline"
    r"|follow.?up|spring|summer|autumn|fall|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6})"
)
_PERIOD_WORDS = re.compile(rf"(?:(?:\d++|{_WORD})[-/_. ]*+)+")


@dataclass(frozen=True)
class LabelColumns:
    unit: list[int]
    name: int | None = None
    group: int | None = None
    period: int | None = None

    @classmethod
    def find(cls, sheet: Sheet, settings: Parameters) -> "LabelColumns":
        if not (unit := sheet.find_all(settings.unit, "unit")):
            raise InputError("Name the column that identifies a unit: set unit.")
        named = {role: getattr(settings, role) for role in ("name", "group", "period")}
        return cls(unit, **{role: sheet.find(name, role) for role, name in named.items() if name})

    def by_role(self) -> dict[str, list[int]]:
        single = {"name": self.name, "group": self.group, "period": self.period}
        return {"unit": self.unit} | {role: [c] for role, c in single.items() if c is not None}

    def all(self) -> list[int]:
        return [column for columns in self.by_role().values() for column in columns]


class Labelled(NamedTuple):
    """A table whose rows have been labelled, and the settings by which to read it."""

    whole: Sheet
    sheet: Sheet  # `whole` after `where`
    everyone: pd.DataFrame  # the labels of the rows of `whole`, and of any others of its file
    columns: LabelColumns
    settings: Parameters
    blocks: dict[str, Parameters]  # the settings of each period side by side, or else of ""

    @property
    def labels(self) -> pd.DataFrame:
        return self.everyone.loc[self.sheet.cells.index]

    def take(self, rows: pd.Series) -> "Labelled":
        return self._replace(sheet=self.sheet.take(rows))

    def not_wanted(self, labels: pd.DataFrame) -> pd.Series:
        """Return why these labels rule each row out, or ""."""
        reason = pd.Series("", labels.index, dtype="str")
        if "period" in labels:
            reason[labels["period"] == ""] = N_("it has no period")
        # It may name a unit that `where` has dropped.
        left_out = match_units(self.settings.exclude, self.everyone, "exclude")
        reason[labels["unit"].isin(left_out)] = BY_EXCLUDE
        reason[labels["unit"] == ""] = NO_ID
        return reason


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


def positions(units: pd.DataFrame, rows: pd.DataFrame) -> np.ndarray:
    """Return the position of each row's unit and period among `units`, or -1."""
    keys = key_names(units)
    return pd.MultiIndex.from_frame(units[keys]).get_indexer(pd.MultiIndex.from_frame(rows[keys]))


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


def in_order(units: pd.DataFrame, settings: Parameters) -> pd.DataFrame:
    """Return the units by period and then by id, with a plain index and a label for no group."""
    units = units.sort_values("unit", key=lambda ids: ids.map(sort_key), kind="stable")
    if "period" in units:
        found = units["period"].unique().tolist()
        place = in_time_order(found, match_periods(settings.compare, found)).index
        units = units.sort_values("period", key=lambda column: column.map(place), kind="stable")
    return units.replace({"group": {"": NO_GROUP}}).reset_index(drop=True)


def side_by_side(sheet: Sheet, settings: R, period: str | None = None) -> dict[str, R]:
    """For names that hold `{period}`: each period, with the settings that read its columns."""
    named = role_names(settings, partial(fits_a_column, sheet))
    patterns = {role: name for role, name in named.items() if PERIOD in name}
    found = {role: period_columns(sheet, name, role) for role, name in patterns.items()}
    if found and period and sheet.has(period):
        raise InputError("Give period for a column of periods, or {period} in names: not both.")
    periods = list(dict.fromkeys(label for columns in found.values() for label in columns))
    for role, columns in found.items():
        lacking = [label for label in periods if label not in columns]
        if lacking and any(len(columns.keys() & other.keys()) < 2 for other in found.values()):
            name = patterns[role].replace(PERIOD, lacking[0])
            raise InputError(f"{sheet.file_name} has no column {quoted(name)} (for {role}).")
        periods = [label for label in periods if label in columns]
    check_limit(sheet.file_name, len(periods), MAX_PERIODS, "periods")
    return {
        as_split_year(label, " ".join(patterns.values())): with_names(
            settings, named | {role: position(columns[label]) for role, columns in found.items()}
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
        # `deaths {period}` must not pick up `deaths per 1000`, nor `deaths 2019 female`.
        if periods := [text for text in matches if _PERIOD_WORDS.fullmatch(fold(text))]:
            found.setdefault(periods[-1], []).append(column)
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
    others = tuple(name for name in typed if name not in named_groups)
    named_units = match_units(others, everyone, groups=True)
    for name, reason in unranked[unranked["unit"].isin(named_units)][["name", "reason"]].to_numpy():
        raise InputError(f"focus: {quoted(name)} is not ranked, because {reason}.")
    places = pd.Index(units["unit"]).get_indexer_for(pd.Index(named_units)).tolist()
    return Chosen(places, list(dict.fromkeys(groups[id_key(name)] for name in named_groups)))


def with_noun(settings: Parameters, columns: Mapping[str, str]) -> Parameters:
    """Unless the user chose a noun, take it from a heading such as `Hospital name`."""
    headings = (columns.get(role, "").casefold() for role in ("name", "unit"))
    found = next(filter(None, map(_NOUN.fullmatch, headings)), None)
    if found is None or "noun" in settings.model_fields_set:
        return settings
    return settings.model_copy(update={"noun": found[1]})
