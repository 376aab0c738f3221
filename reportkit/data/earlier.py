"""What an earlier edition published, from the data files in its folder."""

import json
from dataclasses import dataclass, replace
from functools import lru_cache
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportkit.data.roster.unranked import withhold
from reportkit.data.table import UnitTable
from reportkit.data.values.ids import id_key
from reportkit.data.values.periods import in_time_order
from reportkit.errors import InputError
from reportkit.parameters import Parameters
from reportkit.text import say

FIGURES = ["observed", "adjusted", "events", "denominator"]
UNLABELLED = "earlier"  # the period of an edition that names none, if it is not this one's
_LABELS = ["unit", "name", "measure", "period"]
_STATUS_OF_FLAGS = {"worse": "alert", "worseworse": "alarm", "betterbetter": "much better"}


@dataclass(frozen=True, eq=False, repr=False)
class Edition:
    folder: str  # its name alone
    version: str
    parameters: dict[str, Any]
    # `unit`, `name`, `measure`, `period`, `FIGURES` and `status`; and `key`, for ids.
    rows: pd.DataFrame

    def beside(self, measure: str | None, now: pd.DataFrame) -> pd.DataFrame:
        """Return its rows of a measure, or of its only one, with `current` for the latest period.

        `now` has `key`, `period` and `observed`, earliest first. Where either edition names no
        period, they are of the same one if most of the figures agree.
        """
        rows = self.rows
        rows = rows[rows["measure"].map(id_key) == id_key(measure)] if measure else rows
        rows = rows.assign(current=rows["period"].isin(in_time_order(rows["period"].unique())[-1:]))
        latest = now["period"].iloc[-1]
        if latest and all(rows["period"]):
            return rows
        rows = rows[rows["current"]]
        both = rows.merge(now[now["period"] == latest], on="key").filter(like="observed").dropna()
        is_same = 2 * np.isclose(both.iloc[:, 0], both.iloc[:, 1], 1e-6, 0).sum() > len(both)
        return rows.assign(period=latest if is_same else UNLABELLED)


def earlier_edition(settings: Parameters) -> Edition:
    """Return the edition in the folder `previous`, under today's ids."""
    folder = Path(settings.previous or "")
    try:
        manifest = (folder / "manifest.json").read_bytes()
        return _read(folder, manifest, tuple(settings.rename.items()))
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(
            f"previous: {folder.name} is not the output folder of a report. It needs its "
            "manifest.json and ranks.csv, and any other CSV file that it was made with."
        ) from None


@lru_cache(maxsize=1)  # each indicator asks
def _read(folder: Path, manifest: bytes, rename: tuple[tuple[str, str], ...]) -> Edition:
    made = json.loads(manifest)
    hashes, given = made["outputs"], made["parameters"]
    if "summaries" in given:
        raise InputError(f"previous: {folder.name} holds one sheet. Name its main report's folder.")

    def table(name: str) -> pd.DataFrame:
        if sha256(content := (folder / name).read_bytes()).hexdigest() != hashes[name]:
            raise InputError(
                f"previous: {name} in {folder.name} has been changed since it was made, so it may "
                "not be what was published. Restore the published copy."
            )
        rows = pd.read_csv(BytesIO(content), dtype="str", keep_default_na=False)
        labels = rows.columns.intersection(_LABELS)
        return rows.assign(**rows[labels].replace(r"^'(?=[=+@-])", "", regex=True))

    rows = table(next((n for n in ("history.csv", "measures.csv") if n in hashes), "ranks.csv"))
    if "outliers.csv" in hashes and "history.csv" not in hashes:
        judged = table("outliers.csv")
        rows = judged.merge(rows.drop(columns=["name", "status"], errors="ignore"), "left")
    elif "flag_998" in rows:  # release 0.1.0 had no statuses
        flags = (rows["flag"] + rows["flag_998"]).str.replace("unclear", "")
        rows["status"] = flags.replace(_STATUS_OF_FLAGS | {"": "as expected"})
    sizes = rows.filter(["denominator", "trials", "exposure", "expected"]).replace("", np.nan)
    rows = rows.assign(denominator=sizes.bfill(axis=1).iloc[:, 0] if sizes.size else np.nan)
    figures = rows.reindex(columns=FIGURES).replace("", np.nan).astype(float)
    rows = rows.reindex(columns=[*_LABELS, "status"]).astype("str").fillna("").join(figures)
    roles = (given.get(role) for role in ("label", "estimate", "events", "outcome", "score"))
    measure = rows["measure"].replace("", str(next(filter(None, roles), "")))
    keys = rows["unit"].map(id_key).replace({id_key(old): id_key(new) for old, new in rename})
    rows = rows.assign(key=keys, measure=measure)
    return Edition(folder.name, made["versions"]["reportkit"], given, rows)


def guarded_against_earlier(table: UnitTable, is_indicator: bool) -> UnitTable:
    """Return a table of one measure, such that its difference from `previous` shows no small count.

    Counts that were restated by a few are marked `revised`, for rounding. A mean has no such cover,
    so one that gained or lost a few people is withheld.
    """
    settings, measure = table.settings, table.measures[0]
    rows, below = measure.rows, settings.small_count_rule
    sizes = rows.filter(["trials", "exposure", "expected"])
    if not (settings.previous and below > 1 and sizes.size):
        return table
    size, whole = sizes.iloc[:, 0], measure.whole or measure.file_scale or 1
    base = rows.get("effective", size)
    figure = rows["estimate"] if "estimate" in rows else whole * rows["events"] / base
    now = table.units.reindex(columns=["period"], fill_value="")
    now = now.assign(key=table.units["unit"].map(id_key), observed=figure)
    edition = earlier_edition(settings)
    is_among = is_indicator and edition.rows["measure"].nunique() > 1
    was = edition.beside(settings.label if is_among else None, now)
    was = now[["key", "period"]].merge(was.drop_duplicates(["key", "period"]), "left")
    people = size - was["denominator"]
    events = rows.get("events", figure * size / whole)
    events = events - was["events"].fillna(was["observed"] * was["denominator"] / whole)
    # Rounding is itself a sign, so it covers more differences than the small ones.
    differences = people, events, people - events
    few = [each.abs().between(0.5, below + settings.round_counts) for each in differences]
    if settings.score:
        aside = people.abs().between(0.5, below - 0.5).to_numpy()
        return withhold(table, aside, say("read.revised_by_few", below=below))
    revised = np.any(few if "trials" in rows else few[1:2], axis=0)
    return replace(table, measures=(replace(measure, rows=rows.assign(revised=revised)),))
