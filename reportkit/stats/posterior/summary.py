"""What every posterior offers, and everything a report needs from it in one pass."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from reportkit.stats.confidence import ConfidenceDistribution, own_rank_limits, spanning
from reportkit.stats.mixed import MixedFit
from reportkit.stats.own import OwnEstimates
from reportkit.stats.pairwise import PairwiseTally, drawable_sd, normal_expected_ranks
from reportkit.stats.ranks import (
    Labels,
    RankSummary,
    RankTally,
    first_twins,
    narrow_codes,
    pool_twins,
)
from reportkit.stats.tally import (
    in_chunks,
    runs,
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
        return self.quantiles([(1 - level) / 2, (1 + level) / 2])

    def expected_ranks(self) -> np.ndarray | None:
        """With the highest level first, and free of Monte Carlo error; None if draws are needed."""
        return None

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
    top: int = 1,
    groups: Labels = None,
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
    twins = narrow_codes(np.arange(units) if twins is None else twins)
    tally = RankTally(units, top, groups, twins)
    pairs = None if chosen is None else PairwiseTally(chosen, twins)
    # Either makes a new array, so a model may fill its own again while that one is counted.
    orient = partial(np.positive if higher_is_better else np.negative, order="C")
    scores = map(orient, posterior.draws(draws, seed))
    tally_all(scores, lambda chunk: [each.add(chunk) for each in (tally, pairs) if each])

    exact = expected_rank
    if exact is None and (exact := posterior.expected_ranks()) is not None and not higher_is_better:
        exact = units + 1 - exact
    if exact is not None:  # rounding lets units tie that differ only by the order of adding
        exact = (units + 1) / 2 + np.round(pool_twins(exact, twins) - (units + 1) / 2, 10)
    ranks = tally.summary(level, exact)
    if own:
        limits = own_rank_limits(own, posterior.draws, seed + 2, level, groups)
        ranks = spanning(ranks, limits, groups, twins, higher_is_better)
    low, high = posterior.interval(level)[:, first_twins(twins)]
    median = posterior.quantiles([0.5])[0, first_twins(twins)]
    pairwise = pairs.chances(exact) if pairs else None
    return PosteriorSummary(ranks, low, median, high, pairwise, exact is not None)


@dataclass(frozen=True, eq=False)
class NormalPosterior(Levels):
    """Normal levels, independent but for any loading on shared coefficients.

    Given own estimates, it is each unit alone with no shrinkage (Marshall and Spiegelhalter, 1998).
    """

    levels: OwnEstimates

    @property
    def mean(self) -> np.ndarray:
        return self.levels.mean

    @property
    def sd(self) -> np.ndarray:
        return np.sqrt(self.levels.variance)

    def quantiles(self, probabilities: ArrayLike) -> np.ndarray:
        return self.mean + ndtri(np.asarray(probabilities))[:, None] * self.sd

    def expected_ranks(self) -> np.ndarray | None:
        if self.levels.loading is not None:
            return None
        return normal_expected_ranks(self.mean, self.levels.variance)

    def draws(self, count: int, seed: int) -> Iterator[np.ndarray]:
        rng, units, loading = np.random.default_rng(seed), len(self.mean), self.levels.loading
        sd = drawable_sd(self.mean, self.levels.separate_variance)
        for run in runs(count, units, fewest=50):
            size = run.stop - run.start
            block = shuffled(rng, stratified_normals(rng, units, size))
            block *= sd[:, None]
            block += self.mean[:, None]
            if loading is not None:
                with one_thread():
                    block += loading @ rng.standard_normal((loading.shape[1], size))
            yield from in_chunks(block.T)


def plug_in_posterior(fit: MixedFit) -> NormalPosterior:
    """Empirical Bayes, taking the fitted mean and variance as known (Lingsma and others)."""
    return NormalPosterior(OwnEstimates(fit.coefficients[0] + fit.unit_modes, fit.unit_sds**2))
