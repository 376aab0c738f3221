"""One measure's data in each period, and normal stand-ins for their likelihoods."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import chdtr

from reportkit.stats.families import Observations
from reportkit.stats.own import OwnEstimates, levels_of

# Two periods share cases if their figures differ by under this share of chance's variance.
TOO_STEADY, BEYOND_DOUBT = 0.7, 1e-4
NEARLY_NORMAL = 0.1  # the variance of the log of a count of 10


@dataclass(frozen=True, eq=False)
class PeriodData:
    observations: Observations
    unit: np.ndarray  # (rows,): a position among the ranked units
    age: float = 0.0  # time before the latest period, in any unit
    loading: np.ndarray | None = None  # (units, terms), as in `OwnEstimates`
    hidden: np.ndarray | bool = False  # (units,): whose figure a report may not show

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, observations=self.observations.take(rows), unit=self.unit[rows])

    @cached_property
    def present(self) -> np.ndarray:
        return np.unique(self.unit)

    @cached_property
    def own(self) -> tuple[np.ndarray, np.ndarray]:
        """The level and its variance, of each unit that is present."""
        return levels_of(self.observations, np.searchsorted(self.present, self.unit))

    @property
    def pooled(self) -> float:
        return float(levels_of(self.observations, np.zeros_like(self.unit))[0][0])

    def stand_in(self, mean: np.ndarray, sd: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each unit's figure and precision: the best normal likelihood, given this normal belief
        about its level. A unit with no data has no precision."""
        by_row = self.observations.expected_derivatives(mean[self.unit], sd[self.unit])
        score, information = (np.bincount(self.unit, each, len(mean)) for each in by_row)
        informed = information > 1e-6 / self.own[1].max()
        step = np.divide(score, information, out=np.zeros(len(mean)), where=informed)
        return mean + step, information * informed


def share_cases(first: PeriodData, second: PeriodData, design_effect: float = 1) -> bool:
    """Whether figures are steadier than chance allows, as rolling averages and copies are."""
    _, here, there = np.intersect1d(first.present, second.present, return_indices=True)
    change = first.own[0][here] - second.own[0][there]
    variance = (first.own[1][here] + second.own[1][there]) / design_effect
    if first.observations.family.is_count:
        ranges = [period.unit[period.observations.censored] for period in (first, second)]
        clear = (variance < 2 * NEARLY_NORMAL) & ~np.isin(first.present[here], np.hstack(ranges))
        change, variance = change[clear], variance[clear]
    if (freedom := len(change) - 1) < 2:
        return False
    scatter = OwnEstimates(change, variance).cochran_q
    return bool(scatter < TOO_STEADY * freedom and chdtr(freedom, scatter) < BEYOND_DOUBT)
