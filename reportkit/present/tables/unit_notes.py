"""The notes on particular units, for a reader who has no cards to open."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from reportkit.blocks import Table
from reportkit.present.tables.columns import captioned_table, row_columns
from reportkit.present.terms import terms_of
from reportkit.text.terms import Terms
from reportkit.text.words import listed

if TYPE_CHECKING:  # a batch's reports fit nothing, and start sooner without SciPy
    from reportkit.present.about import Result

MOST_NOTES, MOST_NAMED = 40, 12


def notes(result: Result) -> list[Table]:
    """Each note once, with the units that it is about. Those in focus come first."""
    units = result.data.units
    return notes_table(terms_of(result), units, units["unit"].iloc[result.data.highlighted])


def notes_table(terms: Terms, units: pd.DataFrame, focus: pd.Series) -> list[Table]:
    if "note" not in units or (units["note"] == "").all():
        return []
    rows = units[units["note"] != ""].assign(other=lambda rows: ~rows["unit"].isin(focus))
    if "period" in rows and units["period"].nunique() > 1:
        periods = rows.groupby(["unit", "note"])["period"].transform(lambda some: listed(some, 3))
        rows = rows.assign(name=rows["name"] + " in " + periods)
    rows = rows.drop_duplicates(["unit", "note"], keep="last").sort_values(["other", "name"])
    whose = rows.groupby("note", sort=False)["name"].agg(list)
    shown = whose.head(MOST_NOTES)
    cells = [(listed(names, MOST_NAMED), str(note)) for note, names in shown.items()]
    passage = terms.paragraphs("table.notes", left_out=len(whose) - len(shown))
    return [captioned_table(passage, row_columns([terms.heading, "Note"], cells))]
