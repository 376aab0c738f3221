"""The tables, exercise and downloads of a report on one unit or group."""

import pandas as pd

from reportkit.blocks import Block, Column, Results, Table, Value
from reportkit.present.datasets import dataset
from reportkit.present.exercises.exercise import Exercise
from reportkit.present.focus.saved import Focus
from reportkit.present.printed import own_names
from reportkit.present.tables.columns import (
    captioned_table,
    estimate_column,
    number_column,
    text_column,
)
from reportkit.present.tables.league_table import (
    league_table,
    outside_interval,
    own_columns,
    rank_and_interval,
    ranks_column,
    within_group_column,
)
from reportkit.present.tables.unit_notes import notes_table
from reportkit.text.words import capital, number

# The runs of ranks that a report may give, by the start of their columns' names.
_RUNS = {
    "rank": "Overall",
    "group_rank": "Within its group",
    "adjusted_rank": "Adjusted for the covariates",
    "reweighted_rank": "Under other weights",
    "guaranteed": "Confidence set for this one",
    "simultaneous": "Confidence set for all at once",
}


def tables(focus: Focus) -> list[Table]:
    notes = notes_table(focus.terms, focus.rows.fillna({"note": ""}), focus.members["unit"])
    if focus.by == "group":
        return [_members(focus), *notes]
    return [
        *([_by_period(focus)] if focus.periods else _standings(focus)),
        *_measures(focus),
        *notes,
    ]


def _measures(focus: Focus) -> list[Table]:
    """An index's table from the unit's card, which shows the figures that were filled in."""
    if not focus.shared["index"] or not focus.shared.get("card_tables"):
        return []
    table = focus.shared["card_tables"][0]
    rows = [row for row, unit in enumerate(table["units"]) if unit == focus.value]
    columns = [Column(**c | {"cells": [c["cells"][row] for row in rows]}) for c in table["columns"]]
    return [Table(caption=table["caption"], columns=columns, notes=table["notes"])]


def _figures(focus: Focus, rows: pd.DataFrame) -> list[Column]:
    label = f"Estimate ({focus.terms.level} interval)"
    own = own_columns(rows, focus.terms).values()
    return [*own, estimate_column(label, rows, focus.terms.display.cell)]


def _members(focus: Focus) -> Table:
    members, columns, marked = focus.members, _figures(focus, focus.members), False
    if within := "group_rank" in members and len(members) > 1:
        columns.insert(0, within_group_column(members, focus.terms))
        marked = any(outside_interval(members, "group_rank"))
    blanks = members["observed"].isna().any()
    caption, *notes = focus.paragraphs("focus.members", within=within, blanks=blanks)
    ranks, units = members.drop(columns="group"), len(focus.table)
    return league_table(ranks, focus.terms, columns, caption, notes, limit=units, marked=marked)


def _by_period(focus: Focus) -> Table:
    rows = focus.history
    columns = [
        text_column("Period", rows["period"], names_row=True),
        ranks_column(f"Rank ({focus.terms.level} interval)", rows),
        number_column("Out of", rows["units_ranked"], number),
        *_figures(focus, rows),
    ]
    outside, blanks = outside_interval(rows, "rank").any(), rows["observed"].isna().any()
    return captioned_table(
        focus.paragraphs("focus.by-period", outside=outside, blanks=blanks), columns
    )


def _standings(focus: Focus) -> list[Table]:
    """Every run of ranks that the main report gives the unit, if there is more than one."""
    row = focus.unit.dropna()
    parts = [name.removesuffix("_low") for name in row.index if name.endswith("_rank_low")]
    domains = {part: capital(part.removesuffix("_rank").replace("_", " ")) for part in parts}
    labels = _RUNS | {part: label for part, label in domains.items() if part not in _RUNS}
    names = [name for name in labels if f"{name}_low" in row]
    if len(names) < 2:
        return []
    ends = ("", "_low", "_high")
    runs = pd.DataFrame({f"rank{end}": [row.get(name + end) for name in names] for end in ends})
    columns = [
        text_column("Ranking", map(labels.get, names), names_row=True),
        *rank_and_interval(runs, f"{focus.terms.level} interval"),
    ]
    outside = outside_interval(runs).any()
    return [
        captioned_table(focus.paragraphs("focus.standings", runs=names, outside=outside), columns)
    ]


def overlap_exercise(focus: Focus) -> Exercise:
    row, others = focus.unit, focus.table["rank"].drop(focus.position)
    within = others.between(row["rank_low"], row["rank_high"]).sum()
    return Exercise(*focus.paragraphs("focus.exercise", others=within))


def _results(focus: Focus) -> Results:
    values: dict[str, Value] = {"units": len(focus.table), "units_in_focus": len(focus.members)}
    own = own_names(focus.opening, focus.unit.to_dict() if focus.by == "unit" else {}, focus.terms)
    return Results(values=values, printed=focus.shared.get("printable", {}) | values | own)


def downloads(focus: Focus) -> list[Block]:
    """The subject's rows, exactly as the main report saved them."""
    terms, shared = focus.terms, focus.shared
    # As objects, so that whole numbers with blanks among them stay whole.
    ranks = pd.DataFrame(shared["ranks"], dtype=object).loc[focus.rows.index]
    notes, meanings = shared.get("notes", ()), shared.get("meanings")
    blocks: list[Block] = [
        dataset(terms, "ranks", ranks, notes, meanings, whose=focus.name),
        _results(focus),
    ]
    if not focus.changes.empty:
        changes = pd.DataFrame(shared["changes"], dtype=object).loc[focus.changes.index]
        blocks.append(dataset(terms, "changes", changes, shared["change_notes"], whose=focus.name))
    return blocks
