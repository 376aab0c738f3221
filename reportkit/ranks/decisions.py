"""What a ranking lets one decide: tiers, picks at either end, and what more data would do."""

from dataclasses import dataclass
from math import ceil
from typing import Literal, NamedTuple

import numpy as np

from reportkit.models.fitted import REASONABLE, Fitted
from reportkit.stats.own import signal_interval
from reportkit.stats.ranks import RankSummary
from reportkit.stats.threads import one_thread
from reportkit.stats.tiers import blocks_of, cut_into_tiers, worse_by_distribution

Side = Literal["top", "bottom"]
_SUREST = 1 - 1e-9  # a reliability of 0 or 1 has no odds


@dataclass(frozen=True, eq=False)
class Tiers:
    tier: np.ndarray  # (units,): 1 is best
    separated: float  # the share of all pairs that are in different tiers
    wrong: float  # the share of those that are expected to be in the wrong order

    @property
    def count(self) -> int:
        return int(self.tier.max())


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
    cuts = cut_into_tiers(np.bincount(block), by_block, 1 - level)
    pairs = len(block) * (len(block) - 1) / 2
    return Tiers(cuts.tier[block], cuts.separated / pairs, cuts.wrong / max(cuts.separated, 1))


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
