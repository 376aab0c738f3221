"""A rank interval that holds for each unit.

A posterior's interval holds for the units that look extreme, and misses those that truly are. One
from a unit's own data does the reverse. The span of the two holds for both.
"""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from reportkit.stats.families import NORMAL, Observations
from reportkit.stats.own import count_range, offset_of
from reportkit.stats.ranks import RankSummary, ascending_order, identical_units, narrow_codes

NODES = np.arange(-4.0, 5)  # normal scores at which quantiles are held
FEWEST_IN_TAIL, TABLE_CELLS, MOST_TABLES = 10, 400_000, 2000
LEAST_RELIABLE, FURTHEST = 1e-3, 6  # the last in SDs
_FAR = 50  # on a log scale, beyond any level


@dataclass(frozen=True, eq=False)
class ConfidenceDistribution:
    """Where each unit's own data put its level: an equal mixture of two distributions."""

    quantiles: np.ndarray  # (2, nodes, units)

    @classmethod
    def mid_p(cls, data: Observations) -> "ConfidenceDistribution":
        """Return the mean of the two exact distributions, which for a count y are those of y and
        y + 1 events (Lancaster's mid-p). A range counts as one outcome."""
        low, high = data.family.exact_limits(*count_range(data), data.size, ndtr(NODES)[:, None])
        with np.errstate(divide="ignore"):
            levels = data.family.link(np.array([low, high[::-1]]))
        return cls((levels.clip(-_FAR, _FAR) if data.family.is_count else levels) - offset_of(data))

    def at(self, score: float, component: int) -> np.ndarray:
        """Return every unit's quantile at one normal score."""
        step = int(np.clip(score - NODES[0], 0, len(NODES) - 2))
        below, above = self.quantiles[component, step : step + 2]
        return below + (score - NODES[step]) * (above - below)


def unshrunk(
    mean: np.ndarray, sd: np.ndarray, distance: np.ndarray, reliability: np.ndarray
) -> Observations:
    """Return the normal likelihood that a posterior implies, once its prior is divided out.

    `distance` is that of each mean from the prior's. With reliability r, the unit's own estimate
    lies (1 - r) / r times as far again, and its variance is sd² / r.
    """
    # A mean that has moved far must have had data to move it, whatever `reliability` says.
    odds = (distance / (FURTHEST * sd)) ** 2 + LEAST_RELIABLE
    share = np.maximum(reliability, odds / (1 + odds))
    return Observations(NORMAL, mean + distance * (1 - share) / share, sd**2 / share)


class OwnRanks:
    """Ranks each unit's own level among the others' in plausible tables, highest first.

    Every unit takes the same quantile of its own distribution in one table, since each is ranked
    apart. Only the outermost ranks are kept.
    """

    def __init__(self, own: ConfidenceDistribution, level: float, groups: ArrayLike | None) -> None:
        units = own.quantiles.shape[-1]
        # Few tables are needed, as each unit's own levels are stratified.
        pairs = max(FEWEST_IN_TAIL / (1 - level), min(TABLE_CELLS / units, MOST_TABLES) / 2)
        self.own, self.tables = own, 2 * ceil(pairs)
        self._tail = ceil(self.tables * (1 - level) / 2 - 1e-6)
        self._turns = iter(np.random.default_rng(0).permutation(self.tables))
        self._group = None if groups is None else narrow_codes(groups)
        self._kept: list[np.ndarray] = []

    def add(self, chunk: np.ndarray) -> None:
        """Count a (draws, units) array of scores."""
        self._kept += map(self._ranks, chunk)
        if len(self._kept) >= 16 * self._tail:
            self._kept = self._outermost()

    def _outermost(self) -> list[np.ndarray]:
        ordered = np.sort(self._kept, axis=0)
        return [*ordered[: self._tail].copy(), *ordered[-self._tail :].copy()]

    def _ranks(self, table: np.ndarray) -> np.ndarray:
        """Return each unit's rank overall, and in any group: (1 or 2, units)."""
        stratum, component = divmod(next(self._turns), 2)
        level, units = self.own.at(ndtri((2 * stratum + 1) / self.tables), component), len(table)
        # Going down both sets of levels at once, count those of the table that have been passed.
        orders = [ascending_order(np.append(level, table))[::-1]]
        if (group := self._group) is not None:
            orders.append(orders[0][np.argsort(group.take(orders[0], mode="wrap"), kind="stable")])
        passed = np.empty((len(orders), 2 * units), np.int32)
        for counts, order in zip(passed, orders, strict=True):
            counts[order] = np.cumsum(order >= units)
        above = passed[:, :units] - (passed[0, units:] <= passed[0, :units])  # less the unit itself
        if group is not None:
            above[1] -= np.append(0, np.bincount(group).cumsum()).take(group)
        return 1 + above

    def spanning(
        self, ranks: RankSummary, twins: np.ndarray, highest_first: bool = True
    ) -> RankSummary:
        """Return `ranks` with its limits widened to span these. Twins get the same."""

        limits = np.array(self._outermost()[self._tail - 1 : self._tail + 1])

        def span(ranks: RankSummary, which: int, alike: np.ndarray) -> RankSummary:
            _, first, label = np.unique(alike, return_index=True, return_inverse=True)
            low, high = limits[:, which, first[label]]
            if not highest_first:
                low, high = ranks.out_of + 1 - high, ranks.out_of + 1 - low
            low, high = np.minimum(ranks.low, low), np.maximum(ranks.high, high)
            return replace(ranks, low=low, high=high, spans_own=True)

        if ranks.within and self._group is not None:
            ranks = replace(
                ranks, within=span(ranks.within, 1, identical_units(self._group, twins))
            )
        return span(ranks, 0, twins)
