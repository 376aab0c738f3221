"""A composite's tables with several periods. The latest is ranked, and the rest are its past."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from reportkit.data.composite.join import Linked, keys_of, link
from reportkit.data.composite.units import Roster, narrowed
from reportkit.data.layout.sheet import Sheet
from reportkit.data.units.labels import (
    LabelColumns,
    read_labels,
    read_periods,
    side_by_side,
)
from reportkit.data.values.ids import read_ids
from reportkit.data.values.periods import in_time_order, period_key
from reportkit.data.values.row_filter import apply_where
from reportkit.errors import InputError
from reportkit.parameters import Measure, Parameters
from reportkit.text import say
from reportkit.text.words import quoted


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
