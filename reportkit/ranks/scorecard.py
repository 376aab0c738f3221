"""Several indicators side by side. Each is ranked and judged alone, and nothing is added up."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reportkit.data.indicators import ByIndicator, roster_of
from reportkit.data.roster.labels import find_focus
from reportkit.data.table import Chosen, UnitTable
from reportkit.likelihoods.likelihood import Likelihood
from reportkit.parameters import Parameters
from reportkit.ranks.policy import BETTER, GRADED, WORSE, Outliers
from reportkit.ranks.ranking import Ranking


@dataclass(frozen=True, eq=False, repr=False)
class Scored:
    """One indicator of a scorecard."""

    name: str
    key: str  # the name for results and files, such as `EarlyDeaths`
    ranking: Ranking
    outliers: Outliers

    @property
    def evidence(self) -> Likelihood:
        return self.ranking.evidence

    @property
    def settings(self) -> Parameters:
        return self.ranking.settings

    @cached_property
    def table(self) -> pd.DataFrame:
        """Its rows of `ranks.csv`, in order of id."""
        ranking, judged = self.ranking, self.outliers.table[["status", "periods_running"]]
        table = ranking.with_rank_alone.assign(**ranking.possible_ends, period=self.evidence.period)
        table = table.join([self.outliers.flags.table, judged[: len(table)]])
        table.insert(2, "measure", self.name)
        table.insert(3, "period", table.pop("period"))
        return table


class GridLuck(NamedTuple):
    """The most to expect of a grid, were every unit truly on the line."""

    worse: float  # alerts and alarms. As many would be better.
    alarms: float
    units: float  # that are worse on at least one indicator, if the indicators are independent


@dataclass(frozen=True, eq=False, repr=False)
class Scorecard:
    """`table` has the columns of `ranks.csv`, and `outliers` those of `outliers.csv`."""

    rankings: ByIndicator[Ranking]
    judged: ByIndicator[Outliers]

    def __repr__(self) -> str:
        return f"<Scorecard of {len(self.indicators)} indicators: see .grid, .table and .outliers>"

    def __iter__(self) -> Iterator[Scored]:
        return iter(self.indicators)

    @property
    def settings(self) -> Parameters:
        return self.rankings.settings

    @cached_property
    def indicators(self) -> list[Scored]:
        names = [name for name in self.rankings if name in self.judged]
        pairs = zip(names, _keys(names), strict=True)
        return [Scored(name, key, self.rankings[name], self.judged[name]) for name, key in pairs]

    @property
    def unranked(self) -> dict[str, str]:
        """Why each of the other indicators could not be ranked."""
        return self.rankings.unranked | self.judged.unranked

    @cached_property
    def units(self) -> pd.DataFrame:
        """All that have a status in the latest period of some indicator, in order of id."""
        return roster_of([scored.ranking.data for scored in self], self.settings)

    @cached_property
    def data(self) -> UnitTable:
        """Return the units and the rows left out, with no measure."""
        tables = [scored.ranking.data for scored in self]
        grouped = next((table for table in tables if "group" in table.units), tables[0])
        empty = replace(grouped, measures=(), settings=self.settings)
        return replace(empty, units=self.units, excluded=self.excluded)

    @cached_property
    def notes(self) -> pd.Series:
        """Return each unit's notes as one, by id. One on only some indicators says which."""
        rows = self.table.reindex(columns=["unit", "measure", "note"]).astype("str").fillna("")
        is_general = rows.groupby("unit")["note"].transform("nunique") == 1
        rows["said"] = rows["note"].where(is_general, rows["measure"] + ": " + rows["note"])
        rows = rows[rows["note"] != ""].drop_duplicates(["unit", "said"])
        return rows.groupby("unit")["said"].agg(" ".join)

    @cached_property
    def focus(self) -> Chosen:
        """Positions in `units`. A unit in focus that has no result at all is refused."""
        gone = self.excluded[~self.excluded["unit"].isin(["", *self.units["unit"]])]
        return find_focus(self.settings, self.units, gone[["unit", "name", "reason"]])

    @property
    def highlighted(self) -> np.ndarray:
        return self.focus.among(self.units)

    @cached_property
    def table(self) -> pd.DataFrame:
        return pd.concat([scored.table for scored in self], ignore_index=True)

    @cached_property
    def outliers(self) -> pd.DataFrame:
        tables = (scored.outliers.table.assign(measure=scored.name) for scored in self)
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def excluded(self) -> pd.DataFrame:
        tables = (scored.ranking.data.excluded.assign(measure=scored.name) for scored in self)
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def grid(self) -> pd.DataFrame:
        """Each unit's status on each indicator, by id and name; NaN where it has no figure."""
        grid = self.outliers.set_index(["unit", "measure"])["status"].unstack()
        return grid.reindex(index=self.units["unit"], columns=[scored.name for scored in self])

    def count(self, *statuses: str) -> int:
        return int(self.outliers["status"].isin(statuses).sum())

    @cached_property
    def luck(self) -> GridLuck:
        chances = [(1 - scored.settings.alert) / 2 for scored in self]
        spared = np.prod(1 - self.grid.isin(GRADED).to_numpy() * chances, axis=1)
        return GridLuck(
            sum(scored.outliers.by_luck(scored.settings.alert) for scored in self),
            sum(scored.outliers.by_luck(scored.settings.alarm) for scored in self),
            float(np.sum(1 - spared)),
        )

    @property
    def results(self) -> dict[str, Any]:
        """Those of the grid; then each indicator's, with its name after each."""
        results = {
            "units": len(self.units),
            "indicators": len(self.indicators),
            "indicators_unranked": len(self.unranked),
            "judged": self.count(*GRADED),
            "alarms": self.count("alarm"),
            "alerts": self.count("alert"),
            "better": self.count(*BETTER),
            "flags": self.count(*WORSE, *BETTER),
            "flags_by_luck": 2 * self.luck.worse,
            "worse_by_luck": self.luck.worse,
            "alarms_by_luck": self.luck.alarms,
        }
        for scored in self:
            own = scored.ranking.results | {
                "support": scored.ranking.model.support,
                "worse": scored.outliers.count(*WORSE),
                "better": scored.outliers.count(*BETTER),
            }
            results |= {f"{name}_{scored.key}": value for name, value in own.items()}
        return results


def _keys(names: list[str]) -> list[str]:
    words = ["".join(re.findall("[A-Za-z0-9]+", name.title()))[:60] for name in names]
    if all(words) and len(set(map(str.lower, words))) == len(words):
        return words
    return [f"{place}_{text}".rstrip("_") for place, text in enumerate(words, 1)]
