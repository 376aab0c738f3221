"""Which rows of an index's main table are units, and which are of each period."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import pandas as pd

from reportkit.data.layout.sheet import Sheet
from reportkit.data.measures.measure import tallied
from reportkit.data.measures.roles import count_columns, role_columns, role_names
from reportkit.data.publishers import Preset
from reportkit.data.publishers.us_census import are_county_codes
from reportkit.data.roster.join import Linked, find_among, keys_of, link
from reportkit.data.roster.labels import (
    LabelColumns,
    Labelled,
    in_order,
    one_label_each,
    read_labels,
    read_periods,
    side_by_side,
)
from reportkit.data.roster.repeats import find_copies
from reportkit.data.roster.totals import (
    DOUBTS,
    NO_COUNTY,
    check_one_level,
    find_totals,
    settle_totals,
    totals_among,
)
from reportkit.data.values.ids import among, distinguish_names
from reportkit.data.values.periods import in_time_order, period_key
from reportkit.data.values.row_filter import apply_where, read_where
from reportkit.errors import InputError
from reportkit.parameters import Measure, Parameters
from reportkit.text import say
from reportkit.text.language import N_
from reportkit.text.words import quoted

Table = TypeVar("Table", Sheet, Linked)


@dataclass(frozen=True)
class Period:
    """Chooses one period's rows in any table that has the column. Others serve every period."""

    label: str
    heading: str | None  # of the column of periods, unless they stand side by side
    measures: dict[str, Measure]  # those that may have figures of their own in it

    def is_in(self, sheet: Sheet) -> bool:
        return bool(self.heading and sheet.has(self.heading))

    def of(self, table: Table) -> Table:
        """Return the table's rows that serve this period."""
        if not self.is_in(sheet := table.sheet if isinstance(table, Linked) else table):
            return table
        labels = read_periods(sheet, sheet.find(self.heading or "", "period"))
        ours = [label for label in labels.unique() if period_key(label) == period_key(self.label)]
        return table.take(labels.isin(ours))


@dataclass(frozen=True, repr=False)
class Roster:
    """The units of the latest period, and the tables that hold their figures."""

    preset: Preset  # with the tables of every period
    settings: Parameters
    units: pd.DataFrame  # `unit`, `name` and perhaps `group`, ordered by id and indexed by key
    excluded: pd.DataFrame  # the same and `reason`, indexed by row
    everyone: Linked  # the main table before `where`
    tables: list[Linked]  # the units' rows of the main table, then the joined tables
    group_label: str
    are_us_counties: bool
    label_columns: dict[str, list[str]]

    @cached_property
    def of_all_periods(self) -> Linked:
        return Linked.by(self.preset.sheet, self.everyone.unit_columns)

    def tables_in(self, period: Period) -> list[Linked]:
        """Return `tables` for an earlier period. The main one keeps rows that are no unit's."""
        main, where = self.of_all_periods, self.settings.where
        joined = (period.of(link(sheet, main)) for sheet in self.preset.further)
        return [period.of(main.where(where)), *(_narrowed(t, main.sheet, where) for t in joined)]

    def not_in(self, latest: Period) -> pd.DataFrame:
        """Return `unit`, `name` and `reason`, by its last row, for each id that it lacks."""
        main = self.of_all_periods.where(self.settings.where)
        gone = ~main.keys.isin(self.everyone.keys) & (main.keys != "")
        sheet = main.sheet.take(gone & ~main.keys.duplicated(keep="last"))
        columns = LabelColumns(main.unit_columns, *sheet.matches(self.settings.name or "")[:1])
        reason = say("read.not_in_latest", latest=latest.label)
        return read_labels(sheet, columns).assign(reason=reason)


def read_roster(preset: Preset, latest: Period, settings: Parameters) -> Roster:
    whole = latest.of(preset.sheet)
    if not settings.unit:
        raise InputError(
            "Name the column that identifies a unit: set unit. "
            f"The columns of {whole.file_name} are {whole.named(whole.columns, 15)}."
        )
    everyone = Linked.by(whole, whole.find_all(settings.unit, "unit"))
    joined = [
        _narrowed(link(latest.of(s), everyone), whole, settings.where) for s in preset.further
    ]
    for role in ("name", "group"):  # which may stand in a joined table
        if (heading := getattr(settings, role)) and not whole.has(heading):
            table, column = find_among([everyone, *joined], heading, role)
            whole = table.lend(column, whole, everyone.keys, heading)
    columns = LabelColumns.find(whole, settings)
    labels, sheet = read_labels(whole, columns), apply_where(whole, settings.where)
    source = Labelled(whole, sheet, labels, columns, settings, {})
    labels, reason, stray = source.labels, _not_units(source, preset), _stray_lines(source)
    main = replace(everyone, sheet=sheet, keys=everyone.keys.loc[labels.index])
    for table in joined:
        stray &= ~among(main.keys, table.keys)
    reason = reason.mask(stray & (reason == ""), N_("it has nothing but an id"))
    units = in_order(one_label_each(labels[reason == ""], sheet.file_name), settings)
    require_two(len(units), reason, sheet.file_name)
    names = None if columns.name is None else units["name"]
    if counties := are_county_codes(units["unit"], names, whole.words(columns.unit[0])):
        units["unit"] = units["unit"].str.zfill(5)
    return Roster(
        preset,
        settings,
        units.assign(name=distinguish_names(units)).set_axis(keys_of(units["unit"]).to_numpy()),
        labels.filter(["unit", "name", "group"]).assign(reason=reason)[reason != ""],
        everyone,
        [main.take(reason == ""), *joined],
        "group" if columns.group is None else _group_label(whole, columns.group, preset, settings),
        counties,
        {role: whole.spellings(found[-1]) for role, found in columns.by_role().items()},
    )


def _narrowed(table: Linked, main: Sheet, where: str | None) -> Linked:
    """A joined table with several rows a unit obeys the conditions on columns that it has."""
    for condition in read_where(main, where):
        found = table.sheet.matches(main.own[condition.column])
        if len(found) == 1 and table.keys[table.keys != ""].duplicated().any():
            heading = table.sheet.headings[found[0]]
            table = table.where(f"{heading}{condition.operator}{condition.value}")
    return table


def _not_units(source: Labelled, preset: Preset) -> pd.Series:
    """Return why each row is not a unit's, or ""."""
    reason = source.not_wanted(source.labels)
    if preset.totals is not None:
        reason = reason.mask(preset.totals, NO_COUNTY)
    else:
        totals = settle_totals(_totals(source), source)
        reason = reason.mask(totals != "", totals)
    check_one_level(units := source.take(reason == ""))
    copies = find_copies(units.sheet, units.labels[["unit"]], source.columns.unit)
    return reason.mask(reason == "", copies)


def _stray_lines(source: Labelled) -> pd.Series:
    """A subheading or a note in the id's column would be ranked as a unit with no data."""
    _, sheet, _, columns, settings, _ = source
    labelled = columns.name is not None or columns.group is not None
    elsewhere = any(spec.has_own_table for spec in settings.measures.values())
    others = sheet.cells.drop(columns=columns.unit)
    return (others == "").all(axis=1) & (others.size > 0 and (labelled or not elsewhere))


def _totals(source: Labelled) -> pd.Series:
    """In a long table, sums are looked for among one measure's rows."""
    (counts, where), labels = _count_columns(source.sheet, source.settings), source.labels
    whole, part = (apply_where(rows, where) for rows in (source.whole, source.sheet))
    found = totals_among(source._replace(whole=whole, sheet=part), [counts])
    if not where:
        return found
    reason = find_totals(source.sheet, labels, source.columns.unit)
    # Where the counts have been seen, they settle what a label only suggests.
    reason = reason.mask(reason.isin(DOUBTS) & labels["unit"].isin(labels["unit"][found.index]), "")
    by_unit = found[found != ""].groupby(labels["unit"]).first()
    return reason.mask(reason == "", labels["unit"].map(by_unit).astype("str").fillna(""))


def _count_columns(sheet: Sheet, settings: Parameters) -> tuple[list[list[int]], str | None]:
    """Columns in which a total is the sum of other rows, the denominator first; and their rows."""
    for spec in settings.measures.values():
        is_here = not (spec.has_own_table or spec.age)
        is_here &= all(map(sheet.has, role_names(spec, sheet.has).values()))
        if is_here and (counts := count_columns(role_columns(sheet, spec))):
            return counts, spec.where
    return [[column] for column in sheet.matches(settings.population or "")[:1]], None


def require_two(units: int, reason: pd.Series, file_name: str) -> None:
    if units < 2:
        left_out = f" Left out: {why}." if (why := tallied(reason)) else ""
        problem = f"A ranking needs at least two units, and {file_name} gives {units}."
        raise InputError(problem + left_out)


def _group_label(sheet: Sheet, column: int, preset: Preset, settings: Parameters) -> str:
    if settings.group == preset.defaults.get("group"):
        return "state"
    words = re.sub(r"\b(name|code|id)\b", "", sheet.words(column)).strip()
    if len(words) < 4:  # an abbreviation keeps its capitals
        return words.upper() if len(words) > 1 else "group"
    return words


def find_periods(main: Sheet, settings: Parameters) -> list[Period]:
    """Those of the main table, earliest first. A table with none has one, with no label."""
    if wide := _side_by_side(main, settings):
        return wide
    if not settings.period:
        return [Period("", None, settings.measures)]
    column = main.find(settings.period, "period")
    labels = set(read_periods(main, column).loc[apply_where(main, settings.where).cells.index])
    if not labels - {""}:
        raise InputError(f"{main.named([column])} of {main.file_name} gives no period.")
    heading = main.headings[column]
    return [Period(label, heading, settings.measures) for label in in_time_order(labels - {""})]


def _side_by_side(main: Sheet, settings: Parameters) -> list[Period]:
    """From names that hold `{period}`. A measure with none belongs to the latest period alone."""
    specs: dict[str, dict[str, Measure]] = {}
    for name, spec in settings.measures.items():
        for label, own in side_by_side(main, spec, settings.period).items():
            specs.setdefault(label, {})[name] = own
    if not specs:
        return []
    *_, latest = labels = in_time_order(specs)
    if ended := sorted(set().union(*specs.values()) - set(specs[latest])):
        raise InputError(
            f"{main.file_name} has no columns of {quoted(ended[0])} for {latest}, the latest "
            "period. To use an earlier one, name its columns in full."
        )
    specs[latest] = settings.measures | specs[latest]
    return [Period(label, None, specs[label]) for label in labels]
