"""Units that are listed, and neither ranked nor judged.

They are set aside before any analysis, so they move nobody's place.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from reportkit.data.measures.roles import denominator_of
from reportkit.data.publishers.wonder import NOT_EXPORTED
from reportkit.data.roster.labels import NO_ID
from reportkit.data.roster.repeats import COPY, LISTED_AGAIN
from reportkit.data.roster.totals import TOTALS, is_total_label
from reportkit.data.small_counts import rests_on_withheld, rule_for
from reportkit.data.table import UnitTable
from reportkit.data.values.ids import among
from reportkit.errors import Unrankable
from reportkit.parameters import Parameters
from reportkit.text import naming_units, say
from reportkit.text.language import ENGLISH, N_, speaking
from reportkit.text.words import percent

TOO_FEW, INCOMPLETE, WITHHELD = "too few cases", "incomplete", "withheld"
CLEARLY_MORE = 0.05  # of a unit's records, beyond the typical unit's gaps
NO_AGE = N_("it is for all ages, or for no known age")


def fewest_cases(settings: Parameters, role: str | None) -> float:
    """A minimum below the small-count rule would tell which withheld sizes are the smallest."""
    if not settings.min_cases or not role:
        return 0
    return max(settings.min_cases, settings.small_count_rule if role == "trials" else 0)


def without_thin_units(table: UnitTable, is_one_of_several: bool) -> UnitTable:
    """Return the table less the units under `min_complete` or `min_cases`, or of unknown size."""
    settings = table.settings
    rule = rule_for(settings, is_one_of_several or table.periods_overlap)
    unknown = rests_on_withheld(table.measures[0].rows, rule).to_numpy()
    table = withhold(table, unknown, say("read.from_withheld"))
    rows = table.measures[0].rows
    if "complete" in rows:
        table = replace(table, cautions=(*table.cautions, *_on_gaps(table)))
        shares, least = rows["complete"].to_numpy(), settings.min_complete
        reasons = [say("read.incomplete", share=s, least=least) for s in shares[shares < least]]
        left = say("read.too_few_complete", least=least)
        table = _set_aside(table, shares < least, reasons, INCOMPLETE, left)
    rows = table.measures[0].rows
    if not settings.min_cases:
        return table
    if not (role := denominator_of(rows)):
        return replace(table, cautions=(*table.cautions, say("caution.no_cases")))
    facts = {"fewest": fewest_cases(settings, role), "role": role}
    small = (rows[role] < facts["fewest"]).to_numpy()
    reason, left = say("read.too_few", **facts), say("read.too_few_left", **facts)
    return _set_aside(table, small, reason, TOO_FEW, left)


def withhold(table: UnitTable, units: np.ndarray, reason: str) -> UnitTable:
    """Return the table less the units of this mask, whose figures would give a small count away."""
    return _set_aside(table, units, reason, WITHHELD, say("read.too_few_shown"))


def withheld_whole(table: UnitTable) -> list[str]:
    """Return the ids of the units, once a period, that the small-count rule leaves no figure."""
    aside = table.unranked.reindex(columns=["unit", "status"])
    blanked = (m.blanked for m in table.measures if "blur" in m.rows)
    ids = {unit for mask in blanked for unit in table.units["unit"][mask]}
    return [*aside["unit"][aside["status"] == WITHHELD], *ids]


def _on_gaps(table: UnitTable) -> list[str]:
    """Return words that name the units which lack clearly more than the rest."""
    rows, latest, found = table.measures[0].rows, table.in_latest, []
    for column in rows.columns.intersection(["complete", "case_mix_complete"]):
        gaps = 1 - rows[column][latest]
        usual = gaps.median()
        clear = gaps >= max(usual + CLEARLY_MORE, 2 * usual)
        if table.measures[0].people:  # among few people, luck gives such gaps
            size = rows["trials"][latest].astype(int)
            luck = bdtrc(np.rint(gaps * size).astype(int) - 1, size, max(usual, 0.01))
            clear &= luck < 0.05 / len(gaps)
        worst = gaps[clear].sort_values(ascending=False, kind="stable")
        units = table.units.loc[worst.index, ["unit", "name"]].assign(share=worst).to_numpy()
        named = {unit: [f"{name} ({percent(share)})"] for unit, name, share in units}
        found += naming_units("caution.gaps", named, column=column)
    return found


def _set_aside(
    table: UnitTable, aside: np.ndarray, reason: str | list[str], status: str, too_few_left: str
) -> UnitTable:
    """Return a table of one measure, with these units moved to `unranked` and `excluded`.

    `too_few_left` is the reason to give if fewer than two remain.
    """
    if not aside.any():
        return table
    if (table.in_latest & ~aside).sum() < 2:
        raise Unrankable(f"{table.file_name} cannot be ranked: {too_few_left}.", too_few_left)
    rest, listed = table.take(~aside), table.units[aside].assign(reason=reason)
    unranked = pd.concat([table.unranked, listed.assign(status=status)], ignore_index=True)
    excluded = pd.concat([table.excluded, listed.filter(list(table.excluded))], ignore_index=True)
    periods = tuple(rest.units["period"].unique()) if table.periods else ()
    return replace(rest, periods=periods, unranked=unranked, excluded=excluded)


def units_left_out(table: UnitTable, excluded: pd.DataFrame) -> pd.DataFrame:
    """`name`, `reason` and `is_absent` for each, where `table` holds the period that is ranked.

    A unit is absent if it has rows for other periods alone. Totals are not units, nor are the ids
    that only a joined file has. Any other row with no id stands for one, unless it is people's.
    """
    period = table.units["period"].iloc[0] if "period" in table.units else ""
    rows = excluded.reindex(columns=["row", "unit", "name", "period", "reason", "file"])
    rows = rows.astype("str").fillna({"file": table.file_name}).fillna("")
    rows["is_absent"] = ~rows["period"].isin(["", period])
    with speaking(ENGLISH):  # as the reasons were given
        rows["is_absent"] |= rows["reason"] == say("read.not_in_latest", latest=period)
    unnamed = ("row " + rows["row"]).where(rows["reason"] == NO_ID, "")
    rows["name"] = rows["name"].mask(rows["name"] == "", unnamed)
    rows["unit"] = rows["unit"].mask(rows["unit"] == "", rows["name"])
    # An export's missing places are known for the whole file, and not for a part of it.
    unknown = [NOT_EXPORTED] if table.settings.where else []
    rows = rows[~rows["reason"].isin([COPY, LISTED_AGAIN, *unknown])]
    rows = rows[~among(rows["unit"], table.units["unit"]) & (rows["file"] == table.file_name)]
    rows = rows.loc[[any(map(str.isalnum, unit)) for unit in rows["unit"]]]
    # A unit's own rows say more than its subtotal does, and that more than a row for all ages.
    rows["ageless"] = rows["reason"] == NO_AGE
    is_named_so = rows["name"].map(is_total_label).astype(bool)
    rows["total"] = rows["reason"].isin(TOTALS) | (rows["ageless"] & is_named_so)
    rows = rows.sort_values(["is_absent", "ageless", "total", "reason"]).drop_duplicates("unit")
    return rows.loc[~rows["total"], ["name", "reason", "is_absent"]]
