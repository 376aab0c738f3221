"""The small-count rule, applied before any analysis.

Blanking a count is not enough: a shrunken estimate, an expected rank or a point on a funnel plot
can each be solved for it. So a small count is replaced by the range that a reader knows it to lie
in, and everything is computed from that range.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from reportkit.analyst import note_withholding
from reportkit.data.table import People, UnitTable
from reportkit.parameters import Parameters


def withhold_small_counts(table: UnitTable, settings: Parameters) -> UnitTable:
    """The table as it may be published, with the columns `withheld` and `size_withheld` added."""
    below = settings.small_count_rule
    units = table.units.assign(withheld=False, size_withheld=False)
    if below <= 1:
        return replace(table, units=units)
    note_withholding()
    if "trials" in units:
        units["size_withheld"] = units["trials"] < below
    if "events" in units:
        units = _as_ranges(units, below - 1)
        if "adjusted_rate" in table.columns and units["withheld"].any():
            units["expected"] = _expected_without_counts(units, table.units)
    elif "trials" in units:
        units["trials"] = units["trials"].mask(units["size_withheld"])
    people = table.people and _merge_withheld(table.people, units)
    excluded = table.excluded
    if "people" in excluded:
        excluded = excluded.assign(people=excluded["people"].mask(excluded["people"] < below))
    return replace(table, units=units, people=people, excluded=excluded)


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


def _expected_without_counts(public: pd.DataFrame, private: pd.DataFrame) -> pd.Series:
    """Expected counts that were worked back from adjusted rates carry the true counts in their
    last digits, and the true overall rate as a factor. This takes both out."""

    def overall(units: pd.DataFrame) -> float:
        middle = (units["events"] + units.get("events_max", units["events"])) / 2
        return middle.sum() / units["trials"].sum()

    expected = private["expected"] * overall(public) / overall(private)
    expected = expected.mask(public["size_withheld"], public["trials"] * overall(public))
    digits = np.where(public["withheld"], 2, 10)
    rounded = [float(f"{value:.{n}g}") for value, n in zip(expected, digits, strict=True)]
    return pd.Series(rounded, expected.index)


def _merge_withheld(people: People, units: pd.DataFrame) -> People:
    """A withheld unit keeps one row: its range of events, at its average case mix."""
    withheld = units["withheld"].to_numpy()
    kept = ~withheld[people.unit]
    merged = np.flatnonzero(withheld)
    weighted = pd.DataFrame(people.design * people.trials[:, None]).groupby(people.unit).sum()
    mix = weighted.to_numpy()[merged] / np.bincount(people.unit, people.trials)[merged, None]
    # The case mix of five people or fewer would describe them.
    tiny = units["size_withheld"].to_numpy()
    counted = np.where(tiny[people.unit], 0, people.trials)
    mix[tiny[merged]] = counted @ people.design / max(counted.sum(), 1)
    return replace(
        people,
        unit=np.concatenate([people.unit[kept], merged]),
        events=np.concatenate([people.events[kept], units["events"].to_numpy()[merged]]),
        trials=np.concatenate([people.trials[kept], units["trials"].to_numpy()[merged]]),
        design=np.concatenate([people.design[kept], mix]),
    )
