"""The small-count rule, applied before any analysis.

Blanking a count is not enough: a shrunken estimate, an expected rank or a point on a funnel plot
can each be solved for it. So a small count is replaced by the range that a reader knows it to lie
in, and everything is computed from that range.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from reportkit.analyst import note_withholding
from reportkit.data.standards import Standard
from reportkit.data.table import MeasureTable, People, UnitTable
from reportkit.data.units.notes import withhold_notes
from reportkit.errors import InputError
from reportkit.parameters import Parameters


def withhold_small_counts(measure: MeasureTable, settings: Parameters) -> MeasureTable:
    """The measure as it may be published, with the columns `withheld` and `size_withheld` added."""
    below = settings.small_count_rule
    rows = measure.rows.assign(withheld=False, size_withheld=False)
    if below <= 1:
        return replace(measure, rows=rows)
    note_withholding()
    if below == 2:
        raise InputError("suppress_below 2 would hide nothing: a withheld count could only be 1.")
    if settings.score:  # its reader has left out the smallest units
        return replace(measure, rows=rows)
    if measure.standard:
        return replace(measure, rows=_ages_as_ranges(rows, measure.standard, below - 1))
    if "trials" in rows:
        rows["size_withheld"] = rows["trials"] < below
    if measure.whole:  # an estimate that its trials would turn into a count
        rows = _as_ranges(
            rows.assign(events=rows["estimate"] / measure.whole * rows["trials"]), below - 1
        )
        figures = rows.columns.intersection(["estimate", "se", "ci_low", "ci_high"])
        rows.loc[rows["withheld"], figures] = np.nan
    elif "events" in rows:
        rows = _as_ranges(rows, below - 1)
        if "adjusted_rate" in measure.columns and rows["withheld"].any():
            rows["expected"] = _expected_without_counts(rows, measure.rows)
    elif "trials" in rows:
        rows["trials"] = rows["trials"].mask(rows["size_withheld"])
    return replace(
        measure, rows=rows, people=measure.people and _without_outcomes(measure.people, rows)
    )


def withhold_exclusions(table: UnitTable) -> UnitTable:
    """The number of people who were left out is a count too."""
    excluded = table.excluded
    if "people" not in excluded:
        return table
    people = excluded["people"].mask(excluded["people"] < table.settings.small_count_rule)
    return replace(table, excluded=excluded.assign(people=people))


def without_telling_notes(table: UnitTable, public: MeasureTable) -> UnitTable:
    rows = public.rows
    hidden = rows["withheld"] | rows["size_withheld"]
    if "events_max" in rows:
        hidden |= rows["events_max"] > rows["events"]
    return withhold_notes(table, set(table.units["unit"].iloc[rows["unit"][hidden]]))


def _as_ranges(units: pd.DataFrame, largest: int) -> pd.DataFrame:
    """Widen each count that is, or whose complement is, from 1 to `largest`."""
    tiny = units["size_withheld"].to_numpy()
    least = units["events"].to_numpy()
    most = units.get("events_max", units["events"]).to_numpy()
    trials = units["trials"].to_numpy() if "trials" in units else np.full(len(units), np.inf)

    # A count worked back from a rounded rate is not whole, hence the halves.
    few = (most >= 0.5) & (least < largest + 0.5)
    nearly_all = (trials - least >= 0.5) & (trials - most < largest + 0.5)
    # Where the two ranges touch, naming one of them would narrow the count.
    touching = (few | nearly_all) & (trials <= 2 * largest + 1)
    low = np.select([few | touching, nearly_all], [1, trials - largest], least)
    high = np.select([nearly_all | touching, few], [trials - 1, largest], most)
    hidden_by_file = most > least
    low = np.where(hidden_by_file, np.minimum(low, least), low)
    high = np.where(hidden_by_file, np.maximum(high, most), high)

    # Of a unit whose size is withheld nothing is left: any count out of the largest such size.
    units = units.assign(
        events=np.where(tiny, 0.0, low),
        events_max=np.where(tiny, largest, high),
        withheld=few | nearly_all | tiny,
    )
    if "trials" in units:
        units["trials"] = np.where(tiny, largest, trials)
        if "expected" in units:
            usual = units["expected"][~tiny].sum() / max(trials[~tiny].sum(), 1)
            units["expected"] = units["expected"].mask(tiny, largest * usual)
    return units


def _ages_as_ranges(units: pd.DataFrame, standard: Standard, largest: int) -> pd.DataFrame:
    """Each age group's count is judged alone: a rate's digits could be solved for all of them."""
    counts = {role: standard.by_age(units, role).ravel() for role in ("events", "events_max")}
    cells = _as_ranges(pd.DataFrame(counts).assign(size_withheld=False), largest)
    by_age = {name: cells[name].to_numpy().reshape(len(units), -1) for name in cells}
    units = standard.with_cells(units, **{role: by_age[role] for role in counts})
    return units.assign(withheld=by_age["withheld"].sum(axis=1) > 0)


def _expected_without_counts(public: pd.DataFrame, private: pd.DataFrame) -> pd.Series:
    """Expected counts that were worked back from adjusted rates have the true overall rate as a
    factor, which is replaced. A withheld unit's has its count too, so it gets the average."""

    def overall(units: pd.DataFrame) -> float:
        middle = (units["events"] + units.get("events_max", units["events"])) / 2
        return middle.sum() / units["trials"].sum()

    expected = private["expected"] * overall(public) / overall(private)
    expected = expected.mask(public["withheld"], public["trials"] * overall(public))
    return expected.map("{:.10g}".format).astype(float)


def _without_outcomes(people: People, units: pd.DataFrame) -> People:
    """A withheld unit keeps only its case mix, unless that would describe a handful of people."""
    people = people.take(~units["size_withheld"].to_numpy()[people.unit])
    return replace(people, events=people.events * ~units["withheld"].to_numpy()[people.unit])
