"""The units that a table has and does not rank, from its list of the rows that were left out."""

import pandas as pd

from reportkit.data.publishers.wonder_notes import NOT_EXPORTED
from reportkit.data.table import UnitTable
from reportkit.data.units.repeats import COPY, LISTED_AGAIN
from reportkit.data.units.totals import TOTALS, is_total_label
from reportkit.data.units.unit_rows import NO_ID
from reportkit.text import say

NO_AGE = "it is for all ages, or for no known age"


def units_left_out(table: UnitTable, excluded: pd.DataFrame) -> pd.DataFrame:
    """`name`, `reason` and `is_absent` for each, where `table` holds the period that is ranked.

    A unit is absent if it has rows for other periods alone. Totals are not units, nor are the ids
    that only a joined file has. Any other row with no id stands for one, unless it is people's.
    """
    period = table.units["period"].iloc[0] if "period" in table.units else ""
    rows = excluded.reindex(columns=["row", "unit", "name", "period", "reason", "file"])
    rows = rows.astype("str").fillna({"file": table.file_name}).fillna("")
    rows["is_absent"] = ~rows["period"].isin(["", period])
    rows["is_absent"] |= rows["reason"] == say("read.not_in_latest", latest=period)
    unnamed = ("row " + rows["row"]).where(rows["reason"] == NO_ID, "")
    rows["name"] = rows["name"].mask(rows["name"] == "", unnamed)
    rows["unit"] = rows["unit"].mask(rows["unit"] == "", rows["name"])
    # An export's missing places are known for the whole file, and not for a part of it.
    unknown = [NOT_EXPORTED] if table.settings.where else []
    rows = rows[~rows["reason"].isin([COPY, LISTED_AGAIN, *unknown])]
    rows = rows[~rows["unit"].isin(table.units["unit"]) & (rows["file"] == table.file_name)]
    rows = rows.loc[[any(map(str.isalnum, unit)) for unit in rows["unit"]]]
    # A unit's own rows say more than its subtotal does, and that more than a row for all ages.
    rows["ageless"] = rows["reason"] == NO_AGE
    is_named_so = rows["name"].map(is_total_label).astype(bool)
    rows["total"] = rows["reason"].isin(TOTALS) | (rows["ageless"] & is_named_so)
    rows = rows.sort_values(["is_absent", "ageless", "total", "reason"]).drop_duplicates("unit")
    return rows.loc[~rows["total"], ["name", "reason", "is_absent"]]
