"""The joint model: correlated effects, with their covariances learned by Gibbs sampling.

The prior is a scaled inverse Wishart: covariance = D @ shape @ D, where the diagonal D is
half-normal. Unlike a plain inverse Wishart, it lets a variance be as near zero as the data ask.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from reportkit.stats.composite import correlations
from reportkit.stats.composite.gaussian import (
    Covariances,
    Layout,
    SiteSums,
    approximate,
    condition,
    gather,
)
from reportkit.stats.composite.measures import Part
from reportkit.stats.composite.separate import Separate
from reportkit.stats.mixed import is_nested

# Few units, or units that barely differ, leave the covariances uncertain, so the chain is long and
# draws mix over its states. Otherwise a short chain's mean serves.
FEW_UNITS = 400
UNCERTAIN = 0.2  # a unit variance's standard error, as a share of it
KEPT_STATES, KEPT_CELLS = 50, 8_000_000  # a state holds parts² cells for each unit
MOST_SWEEPS, FEWEST_SWEEPS, UNIT_SWEEPS = 500, 50, 60_000
UNCERTAIN_SWEEPS = 150
WARM_UP_ROUNDS = 3  # each a tenth of the chain; the likelihoods are approximated anew after each
SEED = 2013  # a fit is a function of the data alone
SCALE_PRIOR_SD = 0.5
# Of each variance's own prior. With 4, a correlation has a prior SD of about 0.4.
DEGREES_OF_FREEDOM = 4
SMALLEST_SCALE = 1e-4


@dataclass(frozen=True, eq=False)
class CovarianceDraws:
    """What the draws are conditioned on."""

    evidence: SiteSums
    states: tuple[Covariances, ...]
    error_correlation: np.ndarray
    sweeps: int
    variance_errors: np.ndarray | float = 0  # (parts,): the SD of each variance between units


def plan_chain(parts: Sequence[Part], separate: Separate) -> tuple[int, int]:
    """How many sweeps to run, and how many states to keep."""
    units = len(separate.sites.potential)
    signal = separate.sites.precision * np.diag(separate.covariances.unit)
    # A measure is known as well as its best-known age group.
    information = np.zeros(parts[-1].measure + 1)
    by_part = np.sum((signal / (1 + signal)) ** 2, axis=0) / 2
    np.maximum.at(information, [part.measure for part in parts], by_part)
    sweeps = int(np.clip(UNIT_SWEEPS // units, FEWEST_SWEEPS, MOST_SWEEPS))
    if units <= FEW_UNITS:
        return sweeps, KEPT_STATES
    if information.min() > UNCERTAIN**-2:
        return sweeps, 1
    states = int(np.clip(KEPT_CELLS // (units * len(parts) ** 2), 1, KEPT_STATES))
    return max(sweeps, UNCERTAIN_SWEEPS), states


def average(states: Sequence[Covariances]) -> Covariances:
    return Covariances(*np.mean(states, axis=0))


def learn_jointly(
    parts: Sequence[Part], layout: Layout, separate: Separate, tick: Callable[[], None]
) -> CovarianceDraws:
    """Run the chain from the separate fits, calling `tick` after each sweep."""
    chain = _Chain(parts, layout, separate, tick)
    sweeps, wanted = plan_chain(parts, separate)
    states = [chain.state()]
    for _ in range(WARM_UP_ROUNDS):
        chain.approximate_at(average(states))
        states = chain.run(sweeps // 10)
    chain.approximate_at(average(states))
    states = chain.run(sweeps - WARM_UP_ROUNDS * (sweeps // 10))
    chain.approximate_at(mean := average(states))
    spaced = np.linspace(0, len(states) - 1, wanted).astype(int)
    kept = tuple(states[index] for index in spaced) if wanted > 1 else (mean,)
    errors = np.std([np.diag(state.unit) for state in (kept if wanted > 1 else states)], axis=0)
    return CovarianceDraws(chain.evidence, kept, chain.error_correlation, sweeps, errors)


class _Chain:
    def __init__(
        self, parts: Sequence[Part], layout: Layout, separate: Separate, tick: Callable[[], None]
    ) -> None:
        self.parts, self.layout, self.tick = parts, layout, tick
        self.rng = np.random.default_rng(SEED)
        true, self.error_correlation = correlations.split_correlations(parts, layout, separate)
        shared = correlations.may_share_errors(parts, len(layout.group))
        self.error_precision = correlations.error_precision(self.error_correlation, shared)
        self.evidence = gather(separate.sites, self.error_precision)

        slopes = separate.modes.coefficients[1:]
        self.learned = [True, is_nested(layout.group), len(slopes) > 0]
        unit, group, _ = map(np.diag, separate.covariances)
        slope = np.sum(slopes**2, axis=0) / max(len(slopes), 1)
        # A chain that starts at a variance of zero is slow to leave it.
        noise = 1 / np.maximum(separate.sites.precision.sum(axis=0), 25)
        centre = correlations.prior_correlation(parts)
        self.levels = []
        for variances, learned in zip((unit, group, slope), self.learned, strict=True):
            sds = np.sqrt(np.minimum(variances + noise, 1) if learned else group)
            self.levels.append(UnknownCovariance(true * np.outer(sds, sds), centre, self.rng))

    def state(self) -> Covariances:
        return Covariances(*(level.matrix for level in self.levels))

    def approximate_at(self, covariances: Covariances) -> None:
        posterior = condition(self.layout, self.evidence, covariances)
        sites = approximate(self.parts, posterior.mean.predictors, posterior.unit_sds)
        self.evidence = gather(sites, self.error_precision)

    def run(self, sweeps: int) -> list[Covariances]:
        return [self._sweep() for _ in range(sweeps)]

    def _sweep(self) -> Covariances:
        layout = self.layout
        posterior = condition(layout, self.evidence, self.state())
        draw = posterior.departures(self.rng.standard_normal, 1)
        coefficients, groups, predictors = (
            mean + departure[..., 0] for mean, departure in zip(posterior.mean, draw, strict=True)
        )
        explained, inherited = layout.design[:, 1:] @ coefficients[1:], groups[layout.group]
        own = predictors - coefficients[0] - explained - inherited
        effects = ((own, own), (groups, inherited), (coefficients[1:], explained))
        for level, learned, (members, share) in zip(
            self.levels, self.learned, effects, strict=True
        ):
            if learned:
                level.update_from_effects(members)
                predictors = level.stretch(share, predictors, self.evidence)
        self.tick()
        return self.state()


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
        left = evidence.potential - np.einsum("ukl,ul->uk", evidence.precision, predictors - share)
        potential = np.einsum("uk,uk->k", basis, left)
        for part, log_chance in enumerate(-self.rng.standard_exponential(len(scales))):
            sd = form[part, part] ** -0.5
            mean = scales[part] + (potential[part] - form[part] @ scales) * sd**2
            above_floor = log_ndtr((mean - SMALLEST_SCALE) / sd)
            scales[part] = max(mean - sd * ndtri_exp(log_chance + above_floor), SMALLEST_SCALE)
        ratio, self.scales = scales / self.scales, scales
        self.matrix = self.matrix * np.outer(ratio, ratio)
        return predictors + share * (ratio - 1)
