"""A main report's results, read once for all its sheets; and one unit's or group's part of them."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import pandas as pd

from reportkit.errors import InputError
from reportkit.parameters import Parameters
from reportkit.present.display import Display
from reportkit.present.focus.saved import Saved, read_saved, require_among
from reportkit.present.terms import Terms
from reportkit.text.words import Noun, capital

_FIGURES = ("events", "denominator", "expected", "crude", "value", "own_low", "own_high", "size")


@dataclass(frozen=True, eq=False, repr=False)
class SavedIndicator:
    """One indicator, as `carried.py` saves it."""

    about: dict[str, Any]

    @cached_property
    def display(self) -> Display:
        return Display(**self.about["display"])

    @cached_property
    def rows(self) -> pd.DataFrame:
        """For each unit and period, earliest first. `at` is the period's position."""
        rows, periods = pd.DataFrame(self.about["rows"]), self.about["periods"]
        rows = rows.astype({name: float for name in _FIGURES if name in rows})
        rows["at"] = pd.Index(periods).get_indexer(pd.Index(rows["period"]))
        rows["reference"] = pd.Series(self.about["references"], dtype=float).to_numpy()[rows["at"]]
        return rows.assign(status=rows["status"].fillna("not judged")).sort_values(["at", "unit"])

    @cached_property
    def latest(self) -> pd.DataFrame:
        return self.rows[self.rows["at"] == len(self.about["periods"]) - 1]


@dataclass(frozen=True, eq=False, repr=False)
class Batch:
    """What all the sheets share."""

    saved: Saved

    @cached_property
    def indicators(self) -> list[SavedIndicator]:
        return list(map(SavedIndicator, self.saved.shared["sheets"]))

    @cached_property
    def units(self) -> pd.DataFrame:
        """`unit`, `name`, `group`, `sentence` and `note`."""
        return pd.DataFrame(self.saved.shared["units"])

    @cached_property
    def terms(self) -> Terms:
        shared, first = self.saved.shared, self.indicators[0]
        return Terms(
            Parameters(**shared["settings"]),
            first.display,
            self.units["name"].tolist(),
            Noun.of(shared["group_label"].lower()),
            hidden=first.about["hidden"],
        )

    @property
    def line(self) -> str:
        """What units are compared with, in words."""
        return self.saved.shared.get("line", self.indicators[0].about["line"])

    @property
    def is_scorecard(self) -> bool:
        return "profiles" in self.saved.shared


@dataclass(frozen=True, eq=False, repr=False)
class Sheets:
    """The pages of one unit, or of one group's units."""

    batch: Batch
    by: str  # "unit" or "group"
    value: str

    @cached_property
    def members(self) -> pd.DataFrame:
        return self.batch.units[self.batch.units[self.by] == self.value]

    @property
    def name(self) -> str:
        """To start a sentence."""
        terms = self.batch.terms
        if self.by == "unit":
            return terms.opening(self.members.index)
        called = terms.group.called(self.value)
        return called if called == self.value else capital(called)

    @cached_property
    def rows(self) -> list[pd.DataFrame]:
        """For each indicator, the members' rows in every period."""
        ids = self.members["unit"].tolist()
        return [each.rows[each.rows["unit"].isin(ids)] for each in self.batch.indicators]

    @cached_property
    def latest(self) -> list[dict[Any, Any]]:
        """The members' rows in each indicator's latest period, with that `indicator`."""
        return [
            row | {"indicator": each}
            for each, rows in zip(self.batch.indicators, self.rows, strict=True)
            for row in rows.to_dict("records")
            if row["period"] == each.about["periods"][-1]
        ]

    def paragraphs(self, passage: str, /, **facts: Any) -> list[str]:
        subject = {"subject": self.name, "is_group": self.by == "group"}
        subject["scorecard"] = self.batch.is_scorecard
        return self.batch.terms.paragraphs(passage, **subject | facts)


@lru_cache(maxsize=1)
def _batch(saved: Saved) -> Batch:
    return Batch(saved)


def read_sheet(summaries: str | None, by: str, focus: str | None) -> Sheets:
    saved = read_saved(summaries, by, focus)
    if not saved.shared.keys() >= {"sheets", "units"}:
        raise InputError(f"{saved.name} is not from a batch of rank-intervals or scorecard.")
    batch = _batch(saved)
    require_among(batch.units[by], str(focus), saved)
    return Sheets(batch, by, str(focus))
