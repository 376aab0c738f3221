"""One unit or group of a finished report, read from the summaries that a batch saves.

Nothing is fitted or drawn here, so every number is the main report's own.
"""

import json
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportkit.errors import InputError, did_you_mean
from reportkit.parameters import Parameters
from reportkit.present.display import Display
from reportkit.present.tables.columns import NOT_AVAILABLE
from reportkit.present.tables.league_table import sure_places
from reportkit.present.terms import Terms
from reportkit.text.words import Noun, capital

_NEEDED = {"settings", "display", "title", "index", "support", "differ", "rankability"}


@dataclass(frozen=True, eq=False, repr=False)
class Focus:
    shared: dict[str, Any]  # the main report's summaries
    everyone: pd.DataFrame  # its `ranks.csv`
    by: str  # "unit" or "group"
    value: str

    def __repr__(self) -> str:
        return f"<Focus on the {self.by} {self.name}>"

    @cached_property
    def settings(self) -> Parameters:
        return Parameters(**self.shared["settings"])

    @cached_property
    def terms(self) -> Terms:
        """Its positions are those of `table`."""
        shared, names = self.shared, self.table["name"].tolist()
        return Terms(
            self.settings,
            Display(**shared["display"]),
            names,
            Noun.of(shared["group_label"].lower()),
            grouped="group" in self.everyone,
            hidden=NOT_AVAILABLE if shared["index"] else shared["hidden"],
        )

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The subject's rows, in every period."""
        return self.everyone[self.everyone[self.by] == self.value]

    @property
    def periods(self) -> list[str]:
        """Earliest first, or none."""
        return self.shared.get("periods", [])

    @cached_property
    def period(self) -> str | None:
        """The latest period in which the subject was ranked."""
        return max(self.rows["period"], key=self.periods.index) if self.periods else None

    @cached_property
    def table(self) -> pd.DataFrame:
        """The league table in which the subject stands, best first."""
        rows = self.everyone
        if self.period is not None:
            rows = rows[rows["period"] == self.period]
        return rows.sort_values(["expected_rank", "name"], kind="stable").reset_index(drop=True)

    @cached_property
    def members(self) -> pd.DataFrame:
        """The subject's part of that table. Its index gives their positions there."""
        return self.table[self.table[self.by] == self.value]

    @property
    def unit(self) -> pd.Series:
        """The one unit's row, or the best placed of the group."""
        return self.members.iloc[0]

    @property
    def position(self) -> int:
        """That row's, in `table`."""
        return int(self.members.index[0])

    @cached_property
    def halves(self) -> tuple[np.ndarray, np.ndarray]:
        """Which members' intervals lie wholly in the top half of the table, and in the bottom."""
        sure = sure_places(self.table["rank_low"].to_numpy(), self.table["rank_high"].to_numpy())
        return sure["top half"][self.members.index], sure["bottom half"][self.members.index]

    @property
    def history(self) -> pd.DataFrame:
        """The subject's rows, earliest first."""
        return self.rows.sort_values("period", key=lambda labels: labels.map(self.periods.index))

    @property
    def name(self) -> str:
        """A bare code gets its noun: `clinic A`, `region 7`."""
        if self.by == "unit":
            return self.terms.name(self.position)
        is_code = len(self.value) < 2 or self.value.isdigit()
        return f"{self.terms.group.one} {self.value}" if is_code else self.value

    @property
    def opening(self) -> str:
        """The name, to start a sentence. A real name keeps its own letter case."""
        return self.name if self.name in (self.value, self.unit["name"]) else capital(self.name)

    def in_period(self, key: str) -> Any:
        """A summary of the model, which a report of several periods gives for each."""
        return self.shared[key][self.period] if self.periods else self.shared[key]

    @cached_property
    def standouts(self) -> pd.Index:
        """Positions in `table` of all the units that stand out."""
        return self.table.index[self.table["unit"].isin(self.in_period("standouts"))]

    def paragraphs(self, passage: str, /, **facts: Any) -> list[str]:
        """A passage, given these facts and those that every passage of this report has."""
        subject = {
            "subject": self.name,
            "is_group": self.by == "group",
            "members": len(self.members),
            "units": len(self.table),
            "period": self.period,
            "support": self.in_period("support"),
            "index": self.shared["index"],
            "row": self.unit.to_dict(),
            "position": self.position,
        }
        return self.terms.paragraphs(passage, **subject | facts)

    @cached_property
    def changes(self) -> pd.DataFrame:
        """The subject's rows of `changes.csv`, if the report has one."""
        changes = pd.DataFrame(self.shared.get("changes", {"unit": []}))
        return changes[changes["unit"].isin(self.rows["unit"])]


@dataclass(frozen=True, eq=False, repr=False)
class Saved:
    """A batch's summaries. Its reports share a kernel, so they are read only once."""

    name: str
    shared: dict[str, Any]

    @cached_property
    def ranks(self) -> pd.DataFrame:
        ranks = pd.DataFrame(self.shared["ranks"]).astype({"observed": float})
        return ranks.astype({by: str for by in ("unit", "group") if by in ranks})


def read_saved(summaries: str | None, by: str, focus: str | None) -> Saved:
    if summaries is None or focus is None:
        raise InputError(
            "This template needs summaries and focus. 'reportkit run ... --each COLUMN' sets both."
        )
    if by not in ("unit", "group"):
        raise InputError(f"by cannot be {by!r}. It should be 'unit' or 'group'.")
    path = Path(summaries)
    try:
        saved = _parsed(path.name, path.read_bytes())
        saved.ranks[by]
    except OSError as error:
        raise InputError(f"Cannot read {path.name}: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path.name} does not hold a report's ranks by {by}.") from None
    return saved


@lru_cache(maxsize=1)
def _parsed(name: str, content: bytes) -> Saved:
    return Saved(name, json.loads(content))


def require_among(values: pd.Series, focus: str, saved: Saved) -> None:
    if not (values == focus).any():
        hint = did_you_mean(focus, values.dropna())
        raise InputError(f"No {values.name} in {saved.name} is '{focus}'.{hint}")


def read_focus(summaries: str | None, by: str, focus: str | None) -> Focus:
    saved = read_saved(summaries, by, focus)
    if not saved.shared.keys() >= _NEEDED:
        raise InputError(
            f"{saved.name} lacks the summaries that reportkit.present.downloads saves. "
            "Make the main report again, from a template that shows them."
        )
    require_among(saved.ranks[by], str(focus), saved)
    return Focus(saved.shared, saved.ranks, by, str(focus))
