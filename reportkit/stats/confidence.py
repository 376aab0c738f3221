"""A rank interval that holds for each unit.

A posterior's interval holds for the units that look extreme, and misses those that truly are. One
from a unit's own data does the reverse. The span of the two holds for both.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from math import ceil

import numpy as np
from scipy.special import ndtr, ndtri

from reportkit.stats.families import NORMAL, Observations
from reportkit.stats.own import count_range, offset_of
from reportkit.stats.ranks import (
    Labels,
    RankSummary,
    ascending_order,
    first_twins,
    identical_units,
    narrow_codes,
)
from reportkit.stats.tally import CELLS_IN_CACHE, runs, tally_all

Sampler = Callable[[int, int], Iterator[np.ndarray]]  # (draws, units) chunks, from a count and seed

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

    def at(self, score: float | np.ndarray, component: int | np.ndarray) -> np.ndarray:
        """Return (..., units): every unit's quantile at each normal score."""
        step = np.clip(score - NODES[0], 0, len(NODES) - 2).astype(int)
        below, above = self.quantiles[component, step], self.quantiles[component, step + 1]
        return below + (score - NODES[step])[..., None] * (above - below)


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


def own_rank_limits(
    own: ConfidenceDistribution, draws: Sampler, seed: int, level: float, groups: Labels
) -> np.ndarray:
    """Return the limits of each unit's own level, ranked among the others' in plausible tables.

    They are (2, 1, units), with the highest level first, or (2, 2, units) with ranks in `groups`.
    Every unit takes the same quantile of its own distribution in one table, since each is ranked
    apart. Those quantiles are stratified, so few tables are needed.
    """
    units, group = own.quantiles.shape[-1], None if groups is None else narrow_codes(groups)
    tables = 2 * ceil(max(FEWEST_IN_TAIL / (1 - level), min(TABLE_CELLS / units, MOST_TABLES) / 2))
    tail, kept = ceil(tables * (1 - level) / 2 - 1e-6), list[np.ndarray]()
    turns = iter(np.random.default_rng(0).permutation(tables))

    def add(chunk: np.ndarray) -> None:
        for some in runs(len(chunk), units, CELLS_IN_CACHE // 4):
            stratum, component = np.divmod(list(islice(turns, some.stop - some.start)), 2)
            levels = own.at(ndtri((2 * stratum + 1) / tables), component)
            kept.extend(_ranks_among(levels, chunk[some], group))
            if len(kept) > 16 * tail:  # only the outermost are wanted
                kept[:] = np.delete(np.sort(kept, axis=0), np.s_[tail:-tail], axis=0)

    tally_all(draws(tables, seed), add)
    return np.sort(kept, axis=0)[[tail - 1, -tail]]


def _ranks_among(levels: np.ndarray, tables: np.ndarray, group: np.ndarray | None) -> np.ndarray:
    """Return each level's rank among the other units' in its table, overall and in any group.

    They are (tables, 1 or 2, units).
    """
    # Going down both sets of levels at once, count those of the table that have been passed.
    units, orders = tables.shape[1], [ascending_order(np.hstack([levels, tables]))[:, ::-1]]
    if group is not None:
        by_group = np.argsort(np.tile(group, 2).take(orders[0]), kind="stable")
        orders.append(np.take_along_axis(orders[0], by_group, axis=1))
    order = np.stack(orders, axis=1)
    passed = np.empty(order.shape, np.int32)
    np.put_along_axis(passed, order, np.cumsum(order >= units, axis=-1, dtype=np.int32), axis=-1)
    itself = passed[:, :1, units:] <= passed[:, :1, :units]
    above = passed[..., :units] - itself
    if group is not None:
        above[:, 1] -= np.append(0, np.bincount(group).cumsum()).take(group)
    return 1 + above


def spanning(
    ranks: RankSummary, limits: np.ndarray, groups: Labels, twins: np.ndarray, highest_first: bool
) -> RankSummary:
    """Return `ranks`, widened to span those of `own_rank_limits`. Twins get the same."""
    low, high = limits[:, 0, first_twins(twins)]
    if not highest_first:
        low, high = ranks.out_of + 1 - high, ranks.out_of + 1 - low
    if (within := ranks.within) and groups is not None:
        twins = identical_units(narrow_codes(groups), twins)
        within = spanning(within, limits[:, 1:], None, twins, highest_first)
    low, high = np.minimum(ranks.low, low), np.maximum(ranks.high, high)
    return replace(ranks, low=low, high=high, within=within, spans_own=True)
