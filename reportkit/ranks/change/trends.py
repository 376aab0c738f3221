"""Each unit's trend over all the periods, where there are three or more."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from reportkit.data.values.periods import period_times
from reportkit.likelihoods.panel import Panel
from reportkit.parameters import Parameters
from reportkit.ranks.change.naive import compare_naively
from reportkit.stats.families import Array
from reportkit.stats.funnel import discoveries
from reportkit.stats.slopes import Series, UnitLines, fit_slopes
from reportkit.stats.threads import one_thread

FEWEST_PERIODS = 3
TOO_FEW = "too few periods"


@dataclass(frozen=True, eq=False, repr=False)
class UnitTrends:
    """`table` has the columns of `trends.csv`, in order of id. `slopes` is of the `judged`."""

    panel: Panel
    periods: tuple[str, ...]  # those used, of which no two overlap
    step: str  # the unit of time
    rows: pd.DataFrame  # a unit by period table of positions in the evidence, or -1
    judged: np.ndarray
    slopes: UnitLines

    def __repr__(self) -> str:
        return f"<Trends of {len(self.rows)} units: see .table>"

    @property
    def settings(self) -> Parameters:
        return self.panel.settings

    @cached_property
    def lines(self) -> np.ndarray:
        return self.slopes.lines(self.panel.settings.level)

    @cached_property
    @one_thread()
    def table(self) -> pd.DataFrame:
        evidence, slopes = self.panel.evidence, self.slopes
        (first, last), tails = evidence.scale.back(self.lines[1]), slopes.tails(slopes.flat)
        found = {
            **dict(zip(("trend", "trend_low", "trend_high"), self._trends(), strict=True)),
            "verdict": self._verdicts(tails),
            "significant": pd.array(2 * tails.min(axis=0) < 1 - evidence.settings.level, "boolean"),
            "p_value": 2 * tails.min(axis=0),
            "fitted_first": first,
            "fitted_last": last,
        }
        return self._by_unit(found)

    @property
    def directions(self) -> pd.DataFrame:
        """Return `table` with only its verdicts, which need no line to be found."""
        return self._by_unit({"verdict": self._verdicts(self.slopes.tails(self.slopes.flat))})

    def _by_unit(self, found: dict[str, Any]) -> pd.DataFrame:
        present = self.rows >= 0
        labels = self.panel.evidence.units.filter(["unit", "name", "group"]).groupby("unit").last()
        table = labels.loc[self.rows.index].assign(
            first=present.idxmax(axis=1).where(present.any(axis=1)),
            last=present.iloc[:, ::-1].idxmax(axis=1).where(present.any(axis=1)),
            periods=present.sum(axis=1),
            per=self.step,
        )
        table = table.join(pd.DataFrame(found, self.rows.index[self.judged]))
        return table.fillna({"verdict": TOO_FEW}).rename_axis("unit").reset_index()

    def _trends(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """In the figures' own units, where a slope means more or less at another level. Doubt of
        the level cannot turn a trend round, so it widens only the limit that is away from zero."""
        slopes, back = self.slopes, self.panel.evidence.scale.back

        def rise(lines: np.ndarray) -> np.ndarray:
            return np.diff(back(lines), axis=1)[:, 0] / np.ptp(slopes.series.ends, axis=0)

        low, trend, high = rise(self.lines)
        shifts = np.multiply.outer([[-1], [1]], slopes.level_reach(self.panel.settings.level))
        more = np.maximum(np.abs(rise(self.lines[1] + shifts)).max(axis=0) - np.abs(trend), 0)
        below, above = np.maximum(trend - low, 0), np.maximum(high - trend, 0)
        below, above = np.hypot(below, more * (trend < 0)), np.hypot(above, more * (trend > 0))
        return trend, trend - below, trend + above

    def _verdicts(self, tails: np.ndarray) -> np.ndarray:
        """A verdict must outlast the luck of a long table, and hold across any hidden counts."""
        slopes, level = self.slopes, self.panel.settings.level
        has_range = np.bincount(slopes.series.unit, slopes.series.rows.censored) > 0
        # Beside adjusted rates, a hidden count hides its case mix too.
        is_open = has_range & self.panel.evidence.measure.is_adjusted_by_rate
        above, below = np.where(is_open, 0.5, tails)
        side = discoveries(above, below, level)
        if has_range.any():
            least, most = (slopes.tails(end) < (1 - level) / 2 for end in slopes.range_ends())
            is_open |= has_range & (most[0] | least[1] | (side != 0))
            side = side * (~has_range | np.where(side > 0, least[0], most[1]))
        side = side if self.panel.evidence.higher_is_better else -side
        return verdicts(side, is_open)

    def count(self, *verdicts: str) -> int:
        return int(self.table["verdict"].isin(verdicts).sum())

    @cached_property
    @one_thread()
    def overall(self) -> np.ndarray:
        """The common trend between its limits, for a unit at the average level."""
        evidence, span = self.panel.evidence, np.ptp(self.slopes.series.time)
        middle, rise = evidence.pooled_level, self.slopes.common(evidence.settings.level) * span / 2
        return (evidence.scale.back(middle + rise) - evidence.scale.back(middle - rise)) / span

    @property
    def results(self) -> dict[str, float | int | str]:
        return {
            "trend_periods": len(self.periods),
            "trend_per": self.step,
            "trends_improved": self.count("improved"),
            "trends_worsened": self.count("worsened"),
            "overall_trend": float(self.overall[1]),
        }


@one_thread()
def fit_trends(panel: Panel) -> UnitTrends | None:
    """Return each unit's trend; None if no unit has three periods that do not overlap."""
    periods = [panel.periods[-1]]
    while earlier := panel.before(periods[0]):
        periods.insert(0, earlier)
    evidence, rows = panel.evidence, panel.rows[periods].sort_index()
    blank = evidence.hidden & evidence.units["size_withheld"].to_numpy()
    rows = rows.mask(blank[rows], -1)
    judged = ((rows >= 0).sum(axis=1) >= FEWEST_PERIODS).to_numpy()
    if not judged.any():
        return None
    times, step = period_times(evidence.data.periods)
    positions = rows.to_numpy()[judged]
    observations = evidence.per_unit.take(positions[positions >= 0])
    series = Series(observations, positions >= 0, np.array([times[period] for period in periods]))
    return UnitTrends(panel, tuple(periods), step, rows, judged, fit_slopes(series))


@one_thread()
def directions(panel: Panel) -> pd.DataFrame | None:
    """Return each unit's `first` and `last` period and `verdict`, from its own data alone.

    It is that of its trend; or where there are only two periods, of the change between them.
    """
    if trends := fit_trends(panel):
        return trends.directions
    if not panel.before(panel.periods[-1]) or not panel.paired.size:
        return None
    naive, (first, last) = compare_naively(panel), panel.compared
    z = naive.pair.own_z(0) * (1 if naive.higher_is_better else -1) * naive.shown
    side = discoveries(ndtr(-z), ndtr(z), panel.settings.level)
    units = panel.evidence.units[["unit"]].iloc[panel.paired[1]]
    return units.assign(first=first, last=last, verdict=verdicts(side, ~naive.shown))


def between_two(changes: pd.DataFrame, panel: Panel) -> pd.DataFrame:
    """`trends.csv` where there is no series: each change, over the time that it took."""
    (earlier, later), (times, step) = panel.compared, period_times(panel.evidence.data.periods)
    span = times[later] - times[earlier]
    return changes.filter(["unit", "name", "group"]).assign(
        first=earlier,
        last=later,
        periods=2,
        per=step,
        **{f"trend{end}": changes[f"change{end}"] / span for end in ("", "_low", "_high")},
        verdict=changes["verdict"],
    )


def verdicts(side: Array, is_open: Array, good: str = "improved", bad: str = "worsened") -> Array:
    """Return the word for each side. `is_open` is where a hidden count leaves one in doubt."""
    return np.select([side > 0, side < 0, is_open], [good, bad, "withheld"], "unclear")
