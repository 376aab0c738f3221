"""One unknown covariance matrix of effects, and the Markov chain steps that update it.

The prior is a scaled inverse Wishart: covariance = D @ shape @ D, where the diagonal D is
half-normal. Unlike a plain inverse Wishart, it lets a variance be as near zero as the data ask.
"""

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from reportkit.stats.composite.gaussian import SiteSums

SCALE_PRIOR_SD = 0.5
# Of each variance's own prior. With 4, a correlation has a prior SD of about 0.4.
DEGREES_OF_FREEDOM = 4
SMALLEST_SCALE = 1e-4


class UnknownCovariance:
    def __init__(self, start: np.ndarray, centre: np.ndarray, rng: np.random.Generator) -> None:
        self.matrix, self.scales, self.rng = start, np.sqrt(np.diag(start)), rng
        self.prior_scatter = DEGREES_OF_FREEDOM * centre
        self.degrees = DEGREES_OF_FREEDOM + len(start) - 1

    def update_from_effects(self, effects: np.ndarray) -> None:
        """Draw the matrix given (members, parts) effects. This mixes well where data are strong."""
        parts = len(self.matrix)
        scatter = self.prior_scatter * np.outer(self.scales, self.scales) + effects.T @ effects
        bartlett = np.tril(self.rng.standard_normal((parts, parts)), -1)
        bartlett += np.diag(
            self.rng.chisquare(self.degrees + len(effects) - np.arange(parts)) ** 0.5
        )
        root = np.linalg.solve(bartlett, np.linalg.cholesky(scatter).T)
        self.matrix = root.T @ root
        self._update_scales()

    def _update_scales(self) -> None:
        """A Metropolis step for each of the prior's scales, with the matrix held still."""
        scales, parts = self.scales, len(self.scales)
        form = self.prior_scatter * np.linalg.inv(self.matrix) + np.eye(parts) / SCALE_PRIOR_SD**2
        steps = self.rng.normal(0, 1.2 / np.sqrt(self.degrees), parts)
        allowances = (self.degrees + 1) * steps + self.rng.standard_exponential(parts)
        for part, change in enumerate(scales * np.expm1(steps)):
            cost = change * (form[part] @ scales + form[part, part] * change / 2)
            if cost < allowances[part] and scales[part] + change > SMALLEST_SCALE:
                scales[part] += change

    def stretch(self, share: np.ndarray, predictors: np.ndarray, evidence: SiteSums) -> np.ndarray:
        """Rescale each part's effects and scale together. This mixes well where data are weak.

        `share` (units, parts) is what these effects add to `predictors`, returned updated.
        """
        basis, scales = share / self.scales, self.scales.copy()
        form = np.einsum("uk,ukl,ul->kl", basis, evidence.precision, basis)
        form += np.eye(len(scales)) / SCALE_PRIOR_SD**2
        left = evidence.pull - np.einsum("ukl,ul->uk", evidence.precision, predictors - share)
        pull = np.einsum("uk,uk->k", basis, left)
        for part, log_chance in enumerate(-self.rng.standard_exponential(len(scales))):
            sd = form[part, part] ** -0.5
            mean = scales[part] + (pull[part] - form[part] @ scales) * sd**2
            above_floor = log_ndtr((mean - SMALLEST_SCALE) / sd)
            scales[part] = max(mean - sd * ndtri_exp(log_chance + above_floor), SMALLEST_SCALE)
        ratio, self.scales = scales / self.scales, scales
        self.matrix = self.matrix * np.outer(ratio, ratio)
        return predictors + share * (ratio - 1)
