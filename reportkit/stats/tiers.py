"""Cut an order into runs that separate the most pairs, with few of them the wrong way round.

After Kline, Rose and Walters. Units come in blocks, best first, and no cut falls inside a block.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

PAIR_STEPS = 2000  # pairs are counted one by one up to this many, and past it in this many steps
MOST_BLOCKS, WIDEST_GAPS = 100, 20
# Precise data would give a long table a tier for every unit. So many separate 95% of all pairs.
MOST_TIERS, LONG_TABLE = 20, 50


class Cuts(NamedTuple):
    tier: np.ndarray  # (blocks,), from 1
    separated: int  # pairs of units in different tiers
    wrong: float  # how many of those are expected to be in the wrong order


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


def cut_into_tiers(sizes: np.ndarray, worse: np.ndarray, most_wrong: float) -> Cuts:
    """The expected share of separated pairs that are in the wrong order is at most `most_wrong`.

    `sizes` (blocks,) counts units, and `worse` is as from `worse_by_distribution`.
    """
    worse, pairs = np.triu(worse, 1), np.triu(np.outer(sizes, sizes), 1)
    shared, excused = _within_runs(pairs), _within_runs(worse - most_wrong * pairs)
    cost = np.rint(shared / max(1, pairs.sum() / PAIR_STEPS)).astype(int)
    tier, price = _cheapest(cost, excused), max(1, cost.max() // MOST_TIERS**2)
    while tier[-1] > MOST_TIERS and sizes.sum() > LONG_TABLE:
        tier, price = _cheapest(cost + price, excused), price + max(1, price // 2)
    apart = tier[:, None] < tier
    return Cuts(tier, int(pairs[apart].sum()), float(worse[apart].sum()))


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
