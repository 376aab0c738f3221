"""The tables, checks and download of a report on one unit or group."""

import pandas as pd

from reportkit.blocks import Block, Column, Dataset, Results, Table
from reportkit.present.focus import Focus
from reportkit.present.tables.columns import (
    checks_table,
    facts_table,
    number_column,
    plain_columns,
    text_column,
)
from reportkit.present.tables.league_table import interval_column, league_table
from reportkit.text.words import capital, significant

# Other runs of ranks that a report may give, by the start of their columns' names.
_RUNS = {
    "rank": "Overall",
    "group_rank": "Within its group",
    "adjusted_rank": "Adjusted for the covariates",
    "reweighted_rank": "Under other weights",
    "guaranteed": "Confidence set for this one",
    "simultaneous": "Confidence set for all at once",
}
_NO_SINGLE_RANK = {
    "guaranteed": "A confidence set assumes nothing about how the others are spread, and so is "
    "usually wider. It has no single rank.",
    "reweighted_rank": "Other weights for the measures give a run of ranks, and no single one.",
}


def tables(focus: Focus) -> list[Table]:
    if focus.by == "group":
        return [_members(focus)]
    return [_by_period(focus)] if focus.periods else _standings(focus)


def _figures(focus: Focus, rows: pd.DataFrame) -> list[Column]:
    display, hidden = focus.display, "n/a" if "own_data" in rows else "withheld"
    spans = zip(rows["estimate"], rows["estimate_low"], rows["estimate_high"], strict=True)
    cells = ["{} ({} to {})".format(*map(display.cell, span)) for span in spans]
    headings = {"observed": "Crude", "adjusted": "Adjusted"}
    if "adjusted" not in rows:
        headings = {"observed": "Own figure"}
    return [
        *(
            number_column(h + display.units, rows[n], display.cell, hidden)
            for n, h in headings.items()
        ),
        text_column(
            f"Estimate ({focus.level} interval)",
            cells,
            numeric=True,
            sort_by=rows["estimate"].tolist(),
        ),
    ]


def _members(focus: Focus) -> Table:
    members = focus.members.drop(columns="group")
    columns = _figures(focus, members)
    if "group_rank" in members and len(members) > 1:
        low, high = members["group_rank_low"], members["group_rank_high"]
        columns.insert(0, interval_column(f"Interval within {focus.name}", low, high))
    return league_table(
        members,
        focus.terms,
        columns,
        caption=f"{capital(focus.noun.many)} in {focus.name}, ranked among all "
        f"{len(focus.table):,}" + f" in {focus.period}" * bool(focus.period),
        limit=len(focus.table),
    )


def _by_period(focus: Focus) -> Table:
    rows = focus.history
    ranks = zip(rows["rank"], rows["units_ranked"], strict=True)
    return Table(
        caption=f"{focus.opening} in each period",
        columns=[
            text_column("Period", rows["period"], names_row=True),
            text_column("Rank", (f"{rank:,} of {units:,}" for rank, units in ranks), numeric=True),
            interval_column(f"{focus.level} rank interval", rows["rank_low"], rows["rank_high"]),
            *_figures(focus, rows),
        ],
    )


def _standings(focus: Focus) -> list[Table]:
    """Every run of ranks that the main report gives the unit, if there is more than one."""
    row = focus.unit
    parts = [name[:-4] for name in row.index if name.endswith("_rank_low")]
    names = {part: capital(part[:-5].replace("_", " ")) for part in parts if part not in _RUNS}
    runs = {name: label for name, label in (_RUNS | names).items() if f"{name}_low" in row}
    if len(runs) < 2:
        return []
    low, high = (pd.Series([row[f"{name}_{end}"] for name in runs]) for end in ("low", "high"))
    notes = ["Rank 1 is best.", *(note for name, note in _NO_SINGLE_RANK.items() if name in runs)]
    return [
        Table(
            caption=f"The ranks of {focus.name}",
            columns=[
                text_column("Ranking", runs.values(), names_row=True),
                number_column("Rank", [row.get(name) for name in runs], "{:,.0f}".format),
                interval_column(f"{focus.level} interval", low, high),
            ],
            notes=[" ".join(notes)],
        )
    ]


def as_saved(focus: Focus) -> Table:
    """One row of the main report's `ranks.csv`, for a reviewer to hold against it."""

    def shown(value: object) -> str:
        if isinstance(value, float):
            return "blank" if pd.isna(value) else significant(value, 6)
        return "blank" if value is None else str(value)

    return facts_table(
        f"The row of {focus.name_of(focus.unit)} in the main report's ranks.csv",
        {str(name): shown(value) for name, value in focus.unit.items()},
    )


def checks(focus: Focus) -> Table:
    table, members, units = focus.table, focus.members, len(focus.table)
    total, due = table["expected_rank"].sum(), units * (units + 1) / 2
    places = table["expected_rank"].rank(method="min")
    agreed = int((places[members.index] == members["rank"]).sum())
    inside = (members["rank_low"] >= 1) & members["rank_high"].between(members["rank_low"], units)
    return checks_table(
        {
            f"The saved table is whole: its expected ranks sum to {due:,.0f}": (
                f"{total:,.1f}",
                abs(total - due) < 0.5,
            ),
            "Each rank shown here is the order of the expected ranks": (
                f"{agreed:,} of {len(members):,}",
                agreed == len(members),
            ),
            "Each rank interval lies within the table": (
                f"{inside.sum():,} of {len(members):,}",
                inside.all(),
            ),
        }
    )


def downloads(focus: Focus) -> list[Block]:
    """The subject's rows, exactly as the main report saved them."""
    rows, saved = focus.rows.index, focus.shared["ranks"]
    meanings = focus.shared.get("meanings", {})
    blocks: list[Block] = [
        Dataset(
            name="ranks",
            title=f"The ranks of {focus.name}, with their intervals",
            columns={name: [values[row] for row in rows] for name, values in saved.items()},
            meanings={name: meanings[name] for name in saved if name in meanings},
            notes=focus.shared.get("notes", [focus.shared["rank_note"]]),
        ),
        Results(values={"units": len(focus.table), "units_in_focus": len(focus.members)}),
    ]
    if not focus.changes.empty:
        title = f"The changes of {focus.name}"
        blocks.append(Dataset(name="changes", title=title, columns=plain_columns(focus.changes)))
    return blocks
