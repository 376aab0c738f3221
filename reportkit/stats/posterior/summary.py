"""What every posterior offers, and everything a report needs from it in one pass."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from reportkit.stats.confidence import ConfidenceDistribution, OwnRanks
from reportkit.stats.pairwise import PairwiseTally
from reportkit.stats.ranks import RankSummary, RankTally
from reportkit.stats.tally import Tally, tally_all
from reportkit.stats.threads import one_thread


class Levels(Protocol):
    """The units' true levels on the link scale: intercept plus effect, without any offset."""

    @property
    def mean(self) -> np.ndarray: ...

    @property
    def sd(self) -> np.ndarray: ...

    def quantiles(self, probabilities: ArrayLike) -> np.ndarray:
        """(probabilities, units), free of Monte Carlo error."""

    def interval(self, level: float) -> np.ndarray:
        """(2, units): the limits that a report gives for each level."""

    def expected_ranks(self) -> np.ndarray | None:
        """With the highest level first, and free of Monte Carlo error; None if draws are needed."""

    def draws(self, count: int, seed: int) -> Iterator[np.ndarray]:
        """Joint draws, in (draws, units) chunks of varying length that the caller may change."""


@dataclass(frozen=True, eq=False)
class PosteriorSummary:
    """Ranks, with each level's median and interval on the link scale."""

    ranks: RankSummary
    low: np.ndarray
    median: np.ndarray
    high: np.ndarray
    pairwise: np.ndarray | None  # [i, k]: the chance that chosen unit i is worse than k
    integrated: bool  # expected ranks did not come from the draws


@one_thread()
def summarise_posterior(
    posterior: Levels,
    higher_is_better: bool,
    level: float,
    draws: int,
    seed: int,
    top: int | None = None,
    groups: ArrayLike | None = None,
    twins: np.ndarray | None = None,
    chosen: np.ndarray | None = None,
    expected_rank: np.ndarray | None = None,
    own: ConfidenceDistribution | None = None,
) -> PosteriorSummary:
    """Rank the draws. `chosen` lists the units, up to a few hundred, to compare in pairs.

    An `expected_rank` from a formula, with the best first, takes the place of the posterior's.
    With `own`, each rank interval also spans the one from that unit's own data.
    """
    units = len(posterior.mean)
    twins = np.arange(units) if twins is None else np.unique(twins, return_inverse=True)[1]
    tally = RankTally(units, top, groups, twins)
    pairs = None if chosen is None else PairwiseTally(chosen, twins)
    tallies: dict[str, Tally] = {"ranks": tally} | ({"pairs": pairs} if pairs else {})
    # Either makes a new array, so a model may fill its own again while that one is counted.
    as_scores = np.copy if higher_is_better else np.negative
    tally_all(map(as_scores, posterior.draws(draws, seed)), tallies)

    first_twin = np.unique(twins, return_index=True)[1][twins]
    exact = expected_rank
    if exact is None and (exact := posterior.expected_ranks()) is not None and not higher_is_better:
        exact = units + 1 - exact
    if exact is not None:
        # Rounding lets units tie that differ only by the order of adding.
        pooled = (np.bincount(twins, exact) / np.bincount(twins))[twins]
        above_middle = np.round(pooled - (units + 1) / 2, 10)
        exact = (units + 1) / 2 + above_middle
    pairwise = None
    if pairs:
        everyone = len(pairs.chosen) == units
        pairwise = pairs.chances(exact[pairs.chosen] if everyone and exact is not None else None)
    low, high = posterior.interval(level)[:, first_twin]
    median = posterior.quantiles([0.5])[0, first_twin]
    ranks = tally.summary(level, exact)
    if own:
        own_ranks = OwnRanks(own, level, groups)
        tally_all(posterior.draws(own_ranks.tables, seed + 2), {"own": own_ranks})
        ranks = own_ranks.spanning(ranks, twins, higher_is_better)
    return PosteriorSummary(ranks, low, median, high, pairwise, exact is not None)
