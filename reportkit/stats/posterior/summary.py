"""What every posterior offers, and everything a report needs from it in one pass."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from reportkit.stats.confidence import ConfidenceDistribution, OwnRanks
from reportkit.stats.mixed import MixedFit
from reportkit.stats.own import OwnEstimates
from reportkit.stats.pairwise import PairwiseTally, drawable_sd, normal_expected_ranks
from reportkit.stats.ranks import RankSummary, RankTally
from reportkit.stats.tally import (
    CHUNK_CELLS,
    Tally,
    in_chunks,
    shuffled,
    stratified_normals,
    tally_all,
)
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


@dataclass(frozen=True, eq=False)
class NormalPosterior:
    """Normal levels, independent but for any loading on shared coefficients."""

    levels: OwnEstimates

    @property
    def mean(self) -> np.ndarray:
        return self.levels.mean

    @property
    def sd(self) -> np.ndarray:
        return np.sqrt(self.levels.variance)

    def quantiles(self, probabilities: ArrayLike) -> np.ndarray:
        return self.mean + ndtri(np.asarray(probabilities))[:, None] * self.sd

    def interval(self, level: float) -> np.ndarray:
        return self.quantiles([(1 - level) / 2, (1 + level) / 2])

    def expected_ranks(self) -> np.ndarray | None:
        if self.levels.loading is not None:
            return None
        return normal_expected_ranks(self.mean, self.levels.variance)

    def draws(self, count: int, seed: int) -> Iterator[np.ndarray]:
        rng, units, loading = np.random.default_rng(seed), len(self.mean), self.levels.loading
        sd = drawable_sd(self.mean, self.levels.separate_variance)
        step = max(50, CHUNK_CELLS // units)
        for start in range(0, count, step):
            size = min(step, count - start)
            block = shuffled(rng, stratified_normals(rng, units, size))
            block *= sd[:, None]
            block += self.mean[:, None]
            if loading is not None:
                with one_thread():
                    block += loading @ rng.standard_normal((loading.shape[1], size))
            yield from in_chunks(block.T)


def independent_posterior(own: OwnEstimates) -> NormalPosterior:
    """Each unit around its own estimate, with no shrinkage (Marshall and Spiegelhalter)."""
    return NormalPosterior(own)


def plug_in_posterior(fit: MixedFit) -> NormalPosterior:
    """Empirical Bayes, taking the fitted mean and variance as known (Lingsma and others)."""
    return NormalPosterior(OwnEstimates(fit.coefficients[0] + fit.unit_modes, fit.unit_sds**2))
