"""What a ranking lets one decide: tiers, picks at either end, and what more data would do."""

from dataclasses import dataclass, replace
from math import ceil, comb
from typing import Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from reportkit.models.fitted import REASONABLE, Fitted
from reportkit.stats.own import signal_interval
from reportkit.stats.ranks import RankSummary
from reportkit.stats.threads import one_thread

PAIR_STEPS = 2000  # pairs are counted one by one up to this many, and past it in this many steps
MOST_BLOCKS, WIDEST_GAPS = 100, 20
# Precise data would give a long table a tier for every unit. So many separate 95% of all pairs.
MOST_TIERS, LONG_TABLE = 20, 50

Side = Literal["top", "bottom"]
_SUREST = 1 - 1e-9  # a reliability of 0 or 1 has no odds


@dataclass(frozen=True, eq=False)
class Tiers:
    tier: np.ndarray  # of each unit, or block of units: 1 is best
    separated: float  # the share of all pairs that are in different tiers
    wrong: float  # the share of those that are expected to be in the wrong order

    @property
    def count(self) -> int:
        return int(self.tier.max())


def blocks_of(expected_rank: np.ndarray) -> np.ndarray:
    """Each unit's block, from 0 for the best. Units that tie share one.

    In a long table so do neighbours, except at its ends and across its widest gaps.
    """
    values, tie, counts = np.unique(expected_rank, return_inverse=True, return_counts=True)
    if len(values) <= MOST_BLOCKS:
        return tie
    spread = np.sin(np.linspace(0, np.pi / 2, MOST_BLOCKS - WIDEST_GAPS)) ** 2 * len(tie)
    gaps = np.argsort(-np.diff(values), kind="stable")[:WIDEST_GAPS]
    last_in_block = np.union1d(np.searchsorted(counts.cumsum(), np.rint(spread)), gaps)
    return np.searchsorted(last_in_block, np.arange(len(values)))[tie]


def worse_by_distribution(distributions: np.ndarray) -> np.ndarray:
    """[a, b]: the expected pairs in which a unit of block a is worse than one of block b.

    `distributions` (blocks, places) adds up each block's chances of each place. Taking two units'
    ranks as independent is exact for neighbours that only swap, and close in any long table.
    """
    return distributions @ (distributions.cumsum(axis=1) - distributions / 2).T


def cut_into_tiers(sizes: np.ndarray, worse: np.ndarray, most_wrong: float) -> Tiers:
    """Return the runs of blocks that separate the most pairs (after Kline, Rose and Walters).

    The expected share of separated pairs that are in the wrong order is at most `most_wrong`.
    `sizes` (blocks,) counts units, and `worse` is as from `worse_by_distribution`.
    """
    worse, pairs = np.triu(worse, 1), np.triu(np.outer(sizes, sizes), 1)
    shared, excused = _within_runs(pairs), _within_runs(worse - most_wrong * pairs)
    cost = np.rint(shared / max(1, pairs.sum() / PAIR_STEPS)).astype(int)
    tier, price = _cheapest(cost, excused), max(1, cost.max() // MOST_TIERS**2)
    while tier[-1] > MOST_TIERS and sizes.sum() > LONG_TABLE:
        tier, price = _cheapest(cost + price, excused), price + max(1, price // 2)
    apart = tier[:, None] < tier
    separated, every_pair = int(pairs[apart].sum()), comb(int(sizes.sum()), 2)
    return Tiers(tier, separated / every_pair, float(worse[apart].sum()) / max(separated, 1))


def _within_runs(by_pair: np.ndarray) -> np.ndarray:
    """[start, end]: the sum over pairs of blocks from `start` up to but not including `end`."""
    return np.pad(by_pair[::-1].cumsum(axis=0)[::-1].cumsum(axis=1), ((0, 0), (1, 0)))


def _cheapest(cost: np.ndarray, excused: np.ndarray) -> np.ndarray:
    """The runs of least total cost that excuse as much as one run of all the blocks does.

    A pair that shares a run cannot be in the wrong order, so its excess risk is excused.
    """
    blocks, budget = len(cost), cost[0, -1] + 1
    # best[end, budget + spent]: the most that runs up to `end`, at that cost, can excuse.
    best = np.full((blocks + 1, 2 * budget), -np.inf)
    best[0, budget] = 0
    shifted = sliding_window_view(best, budget, axis=1)
    for end in range(1, blocks + 1):
        options = shifted[np.arange(end), budget - cost[:end, end]]
        options += excused[:end, end, None]
        best[end, budget:] = options.max(axis=0)
    spent, end = budget + np.argmax(best[-1, budget:] >= excused[0, -1] - 1e-9), blocks
    opens = np.zeros(blocks, int)
    while end:
        start = int(np.argmax(best[np.arange(end), spent - cost[:end, end]] + excused[:end, end]))
        opens[start], spent, end = 1, spent - cost[start, end], start
    return opens.cumsum()


@one_thread()
def find_tiers(
    ranks: RankSummary, worse: np.ndarray | None, level: float, only: np.ndarray | None = None
) -> Tiers:
    """`worse` holds every pair's chances, in order of id, where the table is short enough.

    Where the data support no ranking, `only` lists the standouts, which alone may be set apart.
    """
    block = blocks_of(ranks.expected_rank)
    if only is not None:
        block = _standouts_alone(ranks.expected_rank, only)
    if worse is None:
        by_block = worse_by_distribution(ranks.distribution_by(block))
    else:
        members = np.eye(block.max() + 1)[block]
        by_block = members.T @ worse @ members
    tiers = cut_into_tiers(np.bincount(block), by_block, 1 - level)
    return replace(tiers, tier=tiers.tier[block])


def _standouts_alone(expected_rank: np.ndarray, standouts: np.ndarray) -> np.ndarray:
    """Blocks in which all the units that the data cannot rank are one."""
    rest = np.delete(expected_rank, standouts)
    among_rest = (rest.min() <= expected_rank) & (expected_rank <= rest.max())
    return np.unique(np.where(among_rest, rest.min(), expected_rank), return_inverse=True)[1]


@dataclass(frozen=True, eq=False)
class End:
    """The best or worst `k` by expected rank. Arrays have one entry for each unit."""

    side: Side
    k: int
    order: np.ndarray  # positions of the units, from this end inwards
    picked: np.ndarray  # over k of them, where some tie for the last place
    p_outermost: np.ndarray  # the chance of truly being the very best, or worst
    p_inside: np.ndarray  # and of truly being among the k
    draws: int  # that those were counted in

    @property
    def expected_wrong(self) -> float:
        """How many of the k are expected not to belong."""
        return float(self.k - self.p_inside[self.order[: self.k]].sum())

    def could_belong(self, level: float) -> np.ndarray:
        """The fewest units that hold all of the true k with at least this chance.

        Units that were seldom drawn there have more of a chance than their counts show: by Good
        and Turing's rule, that of the units drawn once more. So the cut is one draw lower.
        """
        chances = np.sort(self.p_inside)
        least = chances[np.argmax(chances.cumsum() > 1 - level)]
        return self.picked | (self.p_inside >= least - 1.001 / self.draws)


def end_of(ranks: RankSummary, side: Side, k: int) -> End:
    inwards = ranks.expected_rank if side == "top" else -ranks.expected_rank
    order = np.argsort(inwards, kind="stable")
    chances = (ranks.p_best, ranks.p_top) if side == "top" else (ranks.p_worst, ranks.p_bottom)
    return End(side, k, order, inwards <= inwards[order[k - 1]], *chances, ranks.draws)


class PeriodsNeeded(NamedTuple):
    """Whole periods like this one, in all. None where no number of them need be enough."""

    estimate: int | None
    fewest: int
    most: int | None


def periods_needed(model: Fitted) -> PeriodsNeeded:
    """For a reasonable rankability, of all but any standouts, if true levels stood still."""
    share = min(model.real_share, _SUREST)
    signal, reliability = share / (1 - share), np.clip(model.reliability, 1 - _SUREST, _SUREST)
    noise = (1 - reliability) / reliability
    low, high = signal_interval(signal, noise / np.median(noise), model.settings.level)

    def periods(signal: float) -> int:
        return max(1, ceil(REASONABLE / (1 - REASONABLE) / signal - 1e-9))

    if not (model.differ and signal):
        return PeriodsNeeded(None, periods(high) if high else 1, None)
    return PeriodsNeeded(periods(signal), periods(high), periods(low) if low else None)
