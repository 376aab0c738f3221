"""Which rows of an index's main table are units, and which are of each period."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from reportkit.data.layout.sheet import Sheet
from reportkit.data.measures.measure import tallied
from reportkit.data.measures.roles import count_columns, role_columns, role_names
from reportkit.data.measures.unit_rows import not_wanted
from reportkit.data.publishers.preset import Preset, position
from reportkit.data.publishers.us_census import are_county_codes
from reportkit.data.roster.join import Linked, find_among, keys_of, link
from reportkit.data.roster.labels import (
    LabelColumns,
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
from reportkit.data.table import NO_GROUP
from reportkit.data.values.cells import split_list
from reportkit.data.values.ids import distinguish_names, read_ids
from reportkit.data.values.periods import in_time_order, period_key
from reportkit.data.values.row_filter import apply_where, read_where
from reportkit.errors import InputError
from reportkit.parameters import Measure, Parameters
from reportkit.text import say
from reportkit.text.language import N_
from reportkit.text.words import quoted


@dataclass(frozen=True, repr=False)
class Roster:
    units: pd.DataFrame  # `unit`, `name` and perhaps `group`, ordered by id and indexed by key
    excluded: pd.DataFrame  # the same and `reason`, indexed by row
    everyone: Linked  # the main table before `where`
    tables: list[Linked]  # the units' rows of the main table, then the joined tables
    group_label: str
    are_us_counties: bool
    label_columns: dict[str, list[str]]


def read_roster(preset: Preset, further: Sequence[Sheet], settings: Parameters) -> Roster:
    whole = preset.sheet
    if not settings.unit:
        raise InputError(
            "Name the column that identifies a unit: set unit. "
            f"The columns of {whole.file_name} are {whole.named(whole.columns, 15)}."
        )
    unit = tuple(whole.find(name, "unit") for name in split_list(settings.unit, whole.has))
    everyone = Linked(whole, keys_of(read_ids(whole, unit)), unit)
    joined = [narrowed(link(sheet, everyone), whole, settings.where) for sheet in further]
    whole, settings = _borrow_labels(everyone, joined, settings)
    columns = LabelColumns.find(whole, settings)
    labels = read_labels(whole, columns)
    sheet = apply_where(whole, settings.where)
    reason = _not_units(whole, sheet, labels, columns, preset, settings)
    stray = _stray_lines(sheet, columns, settings)
    for table in joined:
        stray &= ~everyone.keys.loc[stray.index].isin(table.keys)
    reason = reason.mask(stray & (reason == ""), N_("it has nothing but an id"))
    labels = labels.loc[sheet.cells.index]
    units = in_order(one_label_each(labels[reason == ""], sheet.file_name), settings)
    require_two(len(units), reason, sheet.file_name)
    names = None if columns.name is None else units["name"]
    counties = are_county_codes(units["unit"], names, whole.words(unit[0]))
    if counties:
        units["unit"] = units["unit"].str.zfill(5)
    if "group" in units:
        units["group"] = units["group"].replace("", NO_GROUP)
    main = Linked(sheet, everyone.keys.loc[labels.index], unit).take(reason == "")
    return Roster(
        units.assign(name=distinguish_names(units)).set_axis(keys_of(units["unit"]).to_numpy()),
        labels.filter(["unit", "name", "group"]).assign(reason=reason)[reason != ""],
        everyone,
        [main, *joined],
        "group" if columns.group is None else _group_label(whole, columns.group, preset, settings),
        counties,
        {role: whole.spellings(found[-1]) for role, found in columns.by_role().items()},
    )


def narrowed(table: Linked, main: Sheet, where: str | None) -> Linked:
    """A joined table with several rows a unit obeys the conditions on columns that it has."""
    for condition in read_where(main, where):
        found = table.sheet.matches(main.own[condition.column])
        if len(found) == 1 and table.keys[table.keys != ""].duplicated().any():
            table = table.where(
                f"{table.sheet.headings[found[0]]}{condition.operator}{condition.value}"
            )
    return table


def _borrow_labels(
    main: Linked, joined: Sequence[Linked], settings: Parameters
) -> tuple[Sheet, Parameters]:
    """The names and groups may stand in a joined table."""
    for role in ("name", "group"):
        if (heading := getattr(settings, role)) and not main.sheet.has(heading):
            table, column = find_among([main, *joined], heading, role)
            main = replace(main, sheet=table.lend(column, main.sheet, main.keys, heading))
            settings = settings.model_copy(update={role: position(main.sheet.columns[-1])})
    return main.sheet, settings


def _not_units(
    whole: Sheet,
    sheet: Sheet,
    everyone: pd.DataFrame,
    columns: LabelColumns,
    preset: Preset,
    settings: Parameters,
) -> pd.Series:
    """Why each row is not a unit's; or ""."""
    labels = everyone.loc[sheet.cells.index]
    reason = not_wanted(labels, everyone, settings)
    if preset.totals is not None:
        reason = reason.mask(preset.totals, NO_COUNTY)
    else:
        totals = settle_totals(
            _totals(whole, sheet, everyone, columns, settings), everyone, settings
        )
        reason = reason.mask(totals != "", totals)
    sheet = sheet.take(reason == "")
    chosen = [condition.column for condition in read_where(sheet, settings.where)]
    check_one_level(sheet, chosen + columns.all())
    copies = find_copies(sheet, labels.loc[reason == "", ["unit"]], columns.unit)
    return reason.mask(reason == "", copies)


def _stray_lines(sheet: Sheet, columns: LabelColumns, settings: Parameters) -> pd.Series:
    """A subheading or a note in the id's column would be ranked as a unit with no data."""
    labelled = columns.name is not None or columns.group is not None
    elsewhere = any(spec.has_own_table for spec in settings.measures.values())
    others = sheet.cells.drop(columns=columns.unit)
    return (others == "").all(axis=1) & (others.size > 0 and (labelled or not elsewhere))


def _totals(
    whole: Sheet, sheet: Sheet, everyone: pd.DataFrame, columns: LabelColumns, settings: Parameters
) -> pd.Series:
    """In a long table, sums are looked for among one measure's rows."""
    (counts, where), labels = _count_columns(sheet, settings), everyone.loc[sheet.cells.index]
    whole, part = (apply_where(rows, where) for rows in (whole, sheet))
    found = totals_among(whole, part, everyone, columns.unit, settings.where, [counts])
    if not where:
        return found
    reason = find_totals(sheet, labels, columns.unit)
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
        raise InputError(
            f"A ranking needs at least two units, and {file_name} gives {units}.{left_out}"
        )


def _group_label(sheet: Sheet, column: int, preset: Preset, settings: Parameters) -> str:
    if settings.group == preset.defaults.get("group"):
        return "state"
    words = re.sub(r"\b(name|code|id)\b", "", sheet.words(column)).strip()
    if len(words) < 4:  # an abbreviation keeps its capitals
        return words.upper() if len(words) > 1 else "group"
    return words


@dataclass(frozen=True)
class Period:
    """Chooses one period's rows in any table that has the column. Others serve every period."""

    label: str
    heading: str | None  # of the column of periods, unless they stand side by side
    measures: dict[str, Measure]  # those that may have figures of their own in it

    def is_in(self, sheet: Sheet) -> bool:
        return bool(self.heading and sheet.has(self.heading))

    def rows(self, sheet: Sheet) -> pd.Series:
        if not self.is_in(sheet):
            return pd.Series(True, sheet.cells.index)
        labels = read_periods(sheet, sheet.find(self.heading or "", "period"))
        return labels.isin([x for x in labels.unique() if period_key(x) == period_key(self.label)])

    def of_sheet(self, sheet: Sheet) -> Sheet:
        return sheet.take(self.rows(sheet)) if self.is_in(sheet) else sheet

    def of_table(self, table: Linked) -> Linked:
        return table.take(self.rows(table.sheet)) if self.is_in(table.sheet) else table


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


def tables_in(
    period: Period, whole: Sheet, further: Sequence[Sheet], roster: Roster, settings: Parameters
) -> list[Linked]:
    """As `Roster.tables`, for an earlier period. The main table keeps rows that are no unit's."""
    everyone = _linked(whole, roster)
    joined = [
        narrowed(period.of_table(link(sheet, everyone)), whole, settings.where) for sheet in further
    ]
    return [period.of_table(everyone.where(settings.where)), *joined]


def not_in_latest(
    whole: Sheet, latest: Period, roster: Roster, settings: Parameters
) -> pd.DataFrame:
    """`unit`, `name` and `reason`, by its last row, for each id that has none in that period."""
    main = _linked(whole, roster).where(settings.where)
    gone = ~main.keys.isin(roster.everyone.keys) & (main.keys != "")
    sheet = main.sheet.take(gone & ~main.keys.duplicated(keep="last"))
    names = sheet.matches(settings.name or "")
    labels = read_labels(
        sheet, LabelColumns(list(main.unit_columns), next(iter(names), None), None, None)
    )
    return labels.assign(reason=say("read.not_in_latest", latest=latest.label))


def _linked(whole: Sheet, roster: Roster) -> Linked:
    columns = roster.everyone.unit_columns
    return Linked(whole, keys_of(read_ids(whole, columns)), columns)
