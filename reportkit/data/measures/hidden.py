"""Counts that a publisher hid for being small. They become ranges: never zeros, never gaps."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import pdtr

from reportkit.data.layout.sheet import Sheet
from reportkit.data.measures.ages import age_columns
from reportkit.data.measures.roles import count_columns, role_columns
from reportkit.data.publishers.wonder import estimate_populations
from reportkit.data.publishers.wonder_notes import FEWEST_SHOWN, is_wonder
from reportkit.data.roster.sums import add_columns
from reportkit.data.small_counts import is_small
from reportkit.data.values.ids import read_ids
from reportkit.data.values.numbers import read_numbers
from reportkit.parameters import Measure, Parameters
from reportkit.text import say

HIGHEST_THRESHOLD = 50
_LIKELY_SMALL = 0.05  # the least chance of so small a count, for the typical unit that is marked


def could_be_below(threshold: float, expected: pd.Series) -> pd.Series:
    """Whether so small a count is believable, were the unit's rate a third of the usual one."""
    return pd.Series(pdtr(threshold - 1, expected / 3) > 0.001, expected.index)


def bound_suppressed(
    sheet: Sheet, column: int, roles: Measure | Parameters, below: int
) -> tuple[Sheet, list[str]]:
    """Rewrite marks such as `Suppressed` as `<10`: the publisher's rule, or the least count shown.

    Where the rule is not known, a mark stays a gap unless the table shows it to mean "small".
    Counts under `below` are about to be withheld, so they have no say.
    """
    counts = count_columns(role_columns(sheet, roles))
    events = read_numbers(sheet, column, whole=True, strict=False)
    hidden = events.kind == "suppressed"
    threshold = FEWEST_SHOWN
    if hidden.any() and not is_wonder(sheet):
        threshold = max(events.value[events.value > 0].min(), below)
        size = add_columns(sheet, counts[0], whole=False)
        strata = (
            read_ids(sheet, age_columns(sheet, roles.age)) if roles.age else np.zeros(len(sheet))
        )
        withheld = is_small(events.value, size if roles.trials else np.inf, below) | (size < below)
        rates = events.value.mask(withheld) / size
        rate = rates.groupby(strata).transform("median")
        if getattr(roles, "standard", None):  # events may be so rare at an age that all are hidden
            rate = rate.fillna(0)
        due, is_by_size = rate * size, size[hidden].max() < size[rates.notna()].min()
        hidden &= could_be_below(threshold, due) & (1 < threshold <= HIGHEST_THRESHOLD)
        if not roles.age:
            # Marks may instead be for few cases, for few without the event, or for poor data.
            hidden &= not (is_by_size or (roles.trials and rates.median() > 0.5))
            hidden &= pdtr(threshold - 1, due[hidden].median()) > _LIKELY_SMALL
    if not hidden.any():
        return sheet, []
    cells = sheet.cells.copy()
    cells.loc[hidden, column] = f"<{threshold:.0f}"
    note = say(
        "read.suppressed_under",
        column=sheet.named([column]),
        file=sheet.file_name,
        cells=hidden.sum(),
        threshold=threshold,
        inferred=not is_wonder(sheet) and threshold != below,
    )
    return replace(sheet, cells=cells), [note]


def add_absent_cells(
    figures: pd.DataFrame, listed: pd.DataFrame, units: pd.DataFrame, file_name: str, below: int
) -> tuple[pd.DataFrame, list[str]]:
    """Restore the rows that a WONDER export leaves out, with their populations estimated.

    `listed` has the `unit` and `age` of every row in the file, usable or not.
    """
    ages = sorted(set(figures["age"]))
    index = {age: place for place, age in enumerate(ages)}

    def grid(rows: pd.DataFrame, values: pd.Series | float) -> pd.DataFrame:
        known = rows.assign(age=rows["age"].map(index.get), value=values).dropna()
        table = known.pivot(index="unit", columns="age", values="value")
        return table.reindex(index=range(len(units)), columns=range(len(ages))).astype(float)

    shown, deaths = grid(figures, figures["exposure"]), grid(figures, figures["events"])
    deaths = deaths.mask((deaths > 0) & (deaths < below), below / 2)
    # A unit with no row at all was hidden only if the export covers its part of the country.
    covered = pd.Series(shown.notna().any(axis=1).to_numpy(), units.index)
    in_scope = covered.groupby(units.get("group", np.zeros(len(units)))).transform("any")
    anchor = units.get("population", pd.Series(np.nan, units.index)).where(in_scope)
    people = estimate_populations(shown, anchor.reset_index(drop=True))
    absent = people.where(grid(listed, 1.0).isna())
    expected = (absent * deaths.sum() / shown.sum()).melt(ignore_index=False)["value"]
    cells = absent.melt(ignore_index=False, var_name="age", value_name="exposure")
    cells = cells[could_be_below(FEWEST_SHOWN, expected).to_numpy()].reset_index(names="unit")
    if cells.empty:
        return figures, []
    cells = cells.assign(age=[ages[a] for a in cells["age"]], events=0, events_max=FEWEST_SHOWN - 1)
    note = say("read.restored", file=file_name, fewest=FEWEST_SHOWN, rows=len(cells))
    return pd.concat([figures, cells], ignore_index=True), [note]
