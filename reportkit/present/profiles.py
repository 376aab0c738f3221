"""Each unit's place on every indicator, as plain values: for its card, its chart and its sheet."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from reportkit.present.display import Display
from reportkit.present.tables.columns import plain_columns

FURTHEST = 0.88  # of the spine, which leaves room for some of an interval


@dataclass(frozen=True, eq=False, repr=False)
class Profiles:
    """Figures are in the units of `ranks.csv`, and missing wherever a count is withheld.

    Each of `indicators` has `name`, `better`, `display`, `line` (what units are compared with, in
    words), and its `periods` with the line's value in each, as `references`. `rows` has `unit`,
    `indicator` (a position), `status`, `periods_running`, the latest `value` with its `low` and
    `high`, and `trend`: the values in all of the indicator's periods.
    """

    indicators: list[dict[str, Any]]
    rows: pd.DataFrame

    def saved(self) -> dict[str, Any]:
        return {"indicators": self.indicators, "rows": plain_columns(self.rows)}

    @classmethod
    def from_saved(cls, saved: dict[str, Any]) -> Self:
        figures = dict.fromkeys(["value", "low", "high"], float)
        return cls(saved["indicators"], pd.DataFrame(saved["rows"]).astype(figures))

    @cached_property
    def displays(self) -> list[Display]:
        return [Display(**indicator["display"]) for indicator in self.indicators]

    def of(self, unit: str) -> pd.DataFrame:
        """A row for every indicator, with no `status` where the unit has no figure."""
        rows = self.rows[self.rows["unit"] == unit].set_index("indicator")
        return rows.reindex(range(len(self.indicators)))

    @cached_property
    def _spreads(self) -> np.ndarray:
        """(indicators, 4): the least of the values shown, their quartiles, and the most."""
        spreads = self.rows.groupby("indicator")["value"].quantile(np.array([0, 0.25, 0.75, 1]))
        return spreads.to_numpy().reshape(-1, 4)

    def on_spine(self, indicator: Any, values: Any) -> np.ndarray:
        """From -1, the worst, to 1. The line is at 0, and the furthest unit is near an end."""
        lines = np.array([each["references"][-1] for each in self.indicators])
        signs = np.array([1 if each["better"] == "higher" else -1 for each in self.indicators])
        reach = np.abs(self._spreads - lines[:, None]).max(axis=1)
        steps = FURTHEST * signs / np.where(reach > 0, reach, np.inf)
        return np.clip((np.asarray(values, float) - lines[indicator]) * steps[indicator], -1, 1)

    @cached_property
    def bands(self) -> np.ndarray:
        """(indicators, 4): the worst unit, the middle half and the best, on the spine."""
        places = self.on_spine(np.arange(len(self.indicators))[:, None], self._spreads)
        return np.sort(np.nan_to_num(places))  # every figure may be withheld

    def trends(self, indicator: int, rows: pd.DataFrame) -> np.ndarray:
        """(rows, 2, periods): each unit's values and the line's, from 0 to 1.

        The scale takes in the unit's latest interval, so that noise does not look like a trend.
        """
        own = np.array(rows["trend"].tolist(), float)
        line = np.broadcast_to(np.array(self.indicators[indicator]["references"], float), own.shape)
        shown = np.hstack([own, line, rows[["low", "high"]].to_numpy(float)])
        least, most = (end(shown, axis=1)[:, None, None] for end in (np.nanmin, np.nanmax))
        return 0.5 + (np.stack([own, line], 1) - (least + most) / 2) / np.where(
            most > least, most - least, 1
        )
