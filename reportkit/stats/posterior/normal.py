"""The papers' posteriors, in which every unit's level is normal."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from reportkit.stats.mixed import MixedFit
from reportkit.stats.own import OwnEstimates
from reportkit.stats.pairwise import drawable_sd, normal_expected_ranks
from reportkit.stats.posterior.strata import CHUNK_CELLS, in_chunks, shuffled, stratified_uniforms
from reportkit.stats.threads import one_thread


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
            block = shuffled(rng, ndtri(stratified_uniforms(rng, units, size)))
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
