"""A long or wide table, or several, become a table of units for each indicator of a scorecard."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Generic, TypeVar

import numpy as np
import pandas as pd

from reportkit.data.differencing import too_alike
from reportkit.data.layout.sheet import Sheet
from reportkit.data.read import open_for, units_of
from reportkit.data.roster.labels import LabelColumns, find_focus, in_order, read_labels
from reportkit.data.roster.notes import withhold_notes
from reportkit.data.roster.unranked import withhold
from reportkit.data.small_counts import Rounding, with_hidden_counts
from reportkit.data.table import NO_GROUP, Chosen, UnitTable
from reportkit.data.values.ids import distinguish_names, id_key, read_ids
from reportkit.data.values.row_filter import apply_where, clauses_of, read_where
from reportkit.errors import InputError, Unrankable, did_you_mean, naming
from reportkit.parameters import Parameters, Source, indicator_settings
from reportkit.parameters.validation import check_count
from reportkit.text import say
from reportkit.text.words import listed, quoted
from reportkit.workers import workers

T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True, eq=False)
class ByIndicator(Mapping[str, T], Generic[T]):
    """Something for each indicator that can be ranked, by name; and why any other cannot."""

    settings: Parameters  # the scorecard's
    found: dict[str, T]
    unranked: dict[str, str] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<{len(self)} indicators: {listed(self)}>"

    def __getitem__(self, name: str) -> T:
        return self.found[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.found)

    def __len__(self) -> int:
        return len(self.found)

    def each(self, step: Callable[[T], U], threads: int = 1) -> "ByIndicator[U]":
        """Take a step for each. One whose data hold no ranking is set aside, and the rest go on.

        More `threads` speed up a step that spends its time in NumPy, as drawing does.
        """
        found, unranked = {}, dict(self.unranked)
        with workers(threads) as pool:
            begun = {n: pool.submit(step, v) for n, v in self.items()} if threads > 1 else {}
            for name, value in self.items():
                try:
                    with naming(name):
                        found[name] = begun[name].result() if begun else step(value)
                except Unrankable as error:
                    unranked[name] = error.reason
        if not found:
            reasons = (f"\n  {quoted(name)}: {why}." for name, why in unranked.items())
            raise InputError(f"No indicator can be ranked.{''.join(reasons)}")
        return ByIndicator(self.settings, found, unranked)


def read_indicators(
    settings: Parameters, frame: pd.DataFrame | None = None
) -> ByIndicator[UnitTable]:
    """Return each indicator's table, from `frame` or `settings.data`.

    Each has its own settings. A unit has one id and name in them all.
    """
    files = _Files(settings, frame)
    names = list(settings.measures) or files.indicators_named()
    check_count(len(names))
    if not settings.measures and settings.better is None:
        raise InputError(
            f"Say which way is good for {listed(map(quoted, names), 20)}. Set better to higher or "
            "lower: at the top level for all of them, or in each one's entry under measures."
        )
    own = {name: (name, indicator_settings(settings, name)) for name in names}
    tables = ByIndicator(settings, own).each(lambda entry: files.read(*entry))
    return _as_one_roster(_kept_apart(tables))


def _kept_apart(tables: ByIndicator[UnitTable]) -> ByIndicator[UnitTable]:
    """Return the tables such that no small count follows from adding or subtracting them.

    Where the people behind the figures are known, a figure that would single some out is
    withheld. Anywhere else, any figure may be part of any other, so they are marked for rounding.
    """
    below = max(table.settings.small_count_rule for table in tables.values())
    if below <= 1 or len(tables) < 2:
        return tables
    by_file: dict[object, dict[str, UnitTable]] = {}
    for name, table in tables.items():
        own = table.settings
        by_file.setdefault((_place(own), own.unit) if own.by_person else name, {})[name] = table
    linked = (too_alike(some) for some in by_file.values() if len(some) > 1)
    alike = {id(tables[name]): units for found in linked for name, units in found.items()}

    def protected(table: UnitTable) -> UnitTable:
        rows, own = table.measures[0].rows, table.settings
        aside = alike.get(id(table), np.zeros(len(table), bool))
        reason = say("read.too_alike", below=below)
        if len(by_file) > 1 and own.round_counts > 1 and not own.by_person and not own.age:
            exposure = rows.get("exposure", pd.Series([0.5]))
            if (exposure % 1 == 0).all():  # it may be another indicator's small count
                aside = (exposure <= Rounding(below, own.round_counts).largest).to_numpy()
                reason = say("read.small_denominator")
        table = withhold(table, aside, reason)
        return replace(table, overlapping=len(by_file) > 1)

    return tables.each(protected)


def roster_of(tables: list[UnitTable], settings: Parameters) -> pd.DataFrame:
    """Every unit once, in order of id, under its latest name in the first table that names it."""
    parts = [*(table.units for table in tables), *(table.unranked for table in tables)]
    rows = pd.concat(part.drop_duplicates("unit", keep="last") for part in parts if len(part))
    rows = rows.assign(name=rows["name"].mask(rows["name"] == rows["unit"]))
    units = rows.filter(["unit", "name", "group"]).groupby("unit", as_index=False).first()
    units = units.assign(name=units["name"].fillna(units["unit"])).fillna(NO_GROUP)
    return in_order(units.assign(name=distinguish_names(units)), settings)


def _as_one_roster(tables: ByIndicator[UnitTable]) -> ByIndicator[UnitTable]:
    settings, first = tables.settings, next(iter(tables.values()))
    roster = roster_of(list(tables.values()), settings)
    names, (positions, groups) = roster.set_index("unit")["name"], find_focus(settings, roster)
    shared = {"noun": first.settings.noun}
    # A note under one indicator could give away a count that is withheld under another.
    hidden = {unit for table in tables.values() for unit in with_hidden_counts(table)}

    def joined(table: UnitTable) -> UnitTable:
        table = withhold_notes(table, hidden)
        ids, unranked = table.units["unit"], table.unranked
        in_focus = np.flatnonzero(ids.isin(roster["unit"].iloc[positions])).tolist()
        earlier = ids.duplicated(keep="last")  # these rows keep any former names
        units = table.units.assign(name=ids.map(names).mask(earlier, table.units["name"]))
        if len(unranked):
            unranked = unranked.assign(name=unranked["unit"].map(names))
        own = table.settings.model_copy(update=shared)
        focus = Chosen(in_focus, groups if "group" in units else [])
        return replace(table, settings=own, units=units, unranked=unranked, focus=focus)

    return replace(tables.each(joined), settings=settings.model_copy(update=shared))


class _Files:
    """Each is parsed once, and its rows are labelled once, however many indicators it has."""

    def __init__(self, settings: Parameters, frame: pd.DataFrame | None) -> None:
        self.settings, self.frame = settings, frame
        self.readers = [
            indicator_settings(settings, name).model_copy(update={"indicator": self._column(name)})
            for name in settings.measures
        ] or [settings]
        self.sheets: dict[tuple, Sheet] = {}
        self.labels: dict[tuple, pd.DataFrame] = {}
        self.indicators: dict[tuple, pd.Series] = {}
        self.spellings: dict[str, str] = {}

    def indicators_named(self) -> list[str]:
        """Those of the rows that pass `where`, in an order that does not depend on the file's."""
        sheet, column = self._sheet(self.settings), self.settings.indicator or ""
        passing = apply_where(sheet, self.settings.where).cells.index
        names = self._indicators(self.settings, column)
        if (nameless := names[passing] == "").any():
            blank = (sheet.cells.loc[passing, sheet.numeric] == "").all(axis=1)
            sheet.require(~nameless | blank, sheet.find(column), "names no indicator. Fill it in.")
        return sorted(set(names) - {""}, key=id_key)

    def read(self, name: str, own: Parameters) -> UnitTable:
        whole = sheet = self._sheet(own)
        entry = self.settings.measures[name].given if self.settings.measures else {}
        is_apart = _place(own) != _place(self.settings)
        # Another file need not have every column that the main one has.
        lacking = {
            role: None
            for role in ("indicator", "name", "group", "period", "note")
            if is_apart and role not in entry and not whole.has(getattr(self.settings, role) or "")
        }
        if "indicator" not in lacking and (column := self._column(name)):
            sheet = whole.take(self._rows_of(name, own, column))
        inherited = ";".join(self._inherited(whole, entry, is_apart))
        if not apply_where(whole, inherited).cells.index.isin(sheet.cells.index).any():
            reason = say("read.none_passes", where=inherited)
            raise Unrankable(reason, reason)
        where = ";".join(filter(None, [inherited, entry.get("where")])) or None
        apply_where(whole, entry.get("where"))  # which refuses a value that no row has
        own = own.model_copy(update=lacking | {"where": where, "focus": None})
        return units_of(replace(sheet, is_part=True), own, partial(self._labels, own))

    def _inherited(self, sheet: Sheet, entry: dict, is_apart: bool) -> list[str]:
        """The top level's conditions, but for those on a column that the entry has its own for."""
        if "where" in entry and entry["where"] is None:
            return []
        own = {condition.column for condition in read_where(sheet, entry.get("where"))}
        kept = []
        for clause in clauses_of(self.settings.where):
            try:
                if read_where(sheet, clause)[0].column not in own:
                    kept.append(clause)
            except InputError:
                if not is_apart:
                    raise
        return kept

    def _column(self, name: str) -> str | None:
        entry = self.settings.measures[name].given if self.settings.measures else {}
        return entry.get("indicator", self.settings.indicator)

    def _rows_of(self, name: str, own: Parameters, column: str) -> pd.Series:
        names = self._indicators(own, column)
        known = {id_key(text): text for text in names.unique() if text}
        if id_key(name) not in known:
            hint = did_you_mean(name, known.values())
            raise InputError(
                f"no row of {self._sheet(own).file_name} has it in {quoted(column)}.{hint} "
                f"That column holds {listed(map(quoted, known.values()), 10)}."
            )
        return names == known[id_key(name)]

    def _sheet(self, own: Parameters) -> Sheet:
        if (place := _place(own)) not in self.sheets:
            readers = [reader for reader in self.readers if _place(reader) == place]
            self.sheets[place] = open_for(readers, None if own.data else self.frame)
        return self.sheets[place]

    def _indicators(self, own: Parameters, column: str) -> pd.Series:
        if (key := (_place(own), column)) not in self.indicators:
            sheet = self._sheet(own)
            self.indicators[key] = read_ids(sheet, [sheet.find(column, "indicator")])
        return self.indicators[key]

    def _labels(self, own: Parameters, columns: LabelColumns) -> pd.DataFrame:
        """With each id as the first file spells it, so that `01001` and `1001` are one unit."""
        if (key := (_place(own), repr(columns))) not in self.labels:
            labels = read_labels(self._sheet(own), columns)
            ids = labels["unit"]
            spelt = {text: self.spellings.setdefault(id_key(text), text) for text in ids.unique()}
            unit = ids.map(spelt).astype("str")
            name = labels["name"].mask(labels["name"] == ids, unit)
            self.labels[key] = labels.assign(unit=unit, name=name)
        return self.labels[key]


def _place(settings: Parameters) -> tuple[object, ...]:
    return tuple(getattr(settings, n) for n in Source.model_fields if n not in ("unit", "where"))
