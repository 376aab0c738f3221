"""What lets a reviewer hold a report on one unit or group against the main report."""

import pandas as pd

from reportkit.blocks import Table
from reportkit.present.focus.saved import Focus
from reportkit.present.tables.columns import checks_table, facts_table, rank_sums
from reportkit.text.words import significant


def as_saved(focus: Focus) -> Table:
    """One row of the main report's `ranks.csv`."""

    def shown(value: object) -> str:
        return significant(value, 6) if isinstance(value, float) else str(value)

    row = focus.unit
    cells = {str(name): "blank" if pd.isna(value) else shown(value) for name, value in row.items()}
    (caption,) = focus.paragraphs("focus.as-saved")
    return facts_table(caption, cells)


def checks(focus: Focus) -> Table:
    table, members = focus.table, focus.members
    low, high = members["rank_low"], members["rank_high"]
    in_order = table["expected_rank"].rank(method="min")[members.index] == members["rank"]
    inside = (low >= 1) & high.between(low, len(table))
    passed = {
        "Each rank shown here is the order of the expected ranks": in_order,
        "Each rank interval lies within the table": inside,
    }
    found = {check: (f"{ok.sum():,} of {len(ok):,}", ok.all()) for check, ok in passed.items()}
    return checks_table(rank_sums(table) | found)
