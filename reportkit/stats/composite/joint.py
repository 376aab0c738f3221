"""The joint model: correlated effects, with their covariances learned by Gibbs sampling.

The prior is a scaled inverse Wishart: covariance = D @ shape @ D, where the diagonal D is
half-normal. Unlike a plain inverse Wishart, it lets a variance be as near zero as the data ask.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations, compress, pairwise

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from reportkit.stats.composite.gaussian import Covariances, Layout, SiteSums, condition, gather
from reportkit.stats.composite.measures import Part, Separate, approximate
from reportkit.stats.mixed import is_nested

Progress = Callable[[int, int], None]  # steps done, steps in all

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

# Where the prior is centred. Age groups share most of a unit's effect, and a unit that is good on
# one measure of an index tends to be good on the next. Taking them as unrelated narrows intervals.
STRATUM_CORRELATION, MEASURE_CORRELATION = 0.7, 0.5
# Prior SDs of the two correlations. They decide the split only where units are few or equal.
TRUE_SD, ERROR_SD = 0.6, 0.25
SMALLEST_EIGENVALUE = 0.1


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
    parts: Sequence[Part], layout: Layout, separate: Separate, progress: Progress | None
) -> CovarianceDraws:
    """Return states of the chain, which starts from the separate fits."""
    chain, (sweeps, wanted) = _Chain(parts, layout, separate), plan_chain(parts, separate)
    states, warm_up = [chain.state()], sweeps // 10
    for start, stop in pairwise([*(warm_up * np.arange(WARM_UP_ROUNDS + 1)).tolist(), sweeps]):
        chain.approximate_at(average(states))
        states = []
        for sweep in range(start, stop):
            states.append(chain.sweep())
            if progress:
                progress(sweep + 1, sweeps)
    chain.approximate_at(mean := average(states))
    spaced = np.linspace(0, len(states) - 1, wanted).astype(int)
    kept = tuple(states[index] for index in spaced) if wanted > 1 else (mean,)
    errors = np.std([np.diag(state.unit) for state in (kept if wanted > 1 else states)], axis=0)
    return CovarianceDraws(chain.evidence, kept, chain.error_correlation, sweeps, errors)


class _Chain:
    def __init__(self, parts: Sequence[Part], layout: Layout, separate: Separate) -> None:
        self.parts, self.layout = parts, layout
        self.rng = np.random.default_rng(SEED)
        true, self.error_correlation = split_correlations(parts, layout, separate)
        shared = may_share_errors(parts, len(layout.group))
        self.error_precision = error_precision(self.error_correlation, shared)
        self.evidence = gather(separate.sites, self.error_precision)

        slopes = separate.modes.coefficients[1:]
        self.learned = [True, is_nested(layout.group), len(slopes) > 0]
        unit, group, _ = map(np.diag, separate.covariances)
        slope = np.sum(slopes**2, axis=0) / max(len(slopes), 1)
        # A chain that starts at a variance of zero is slow to leave it.
        noise = 1 / np.maximum(separate.sites.precision.sum(axis=0), 25)
        centre = prior_correlation(parts)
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

    def sweep(self) -> Covariances:
        layout = self.layout
        posterior = condition(layout, self.evidence, self.state())
        draw = posterior.departures(self.rng.standard_normal, 1)
        coefficients, groups, predictors = (
            mean + departure[..., 0] for mean, departure in zip(posterior.mean, draw, strict=True)
        )
        explained, inherited = layout.design[:, 1:] @ coefficients[1:], groups[layout.group]
        own = predictors - coefficients[0] - explained - inherited
        effects = ((own, own), (groups, inherited), (coefficients[1:], explained))
        for level, (members, share) in compress(
            zip(self.levels, effects, strict=True), self.learned
        ):
            level.update_from_effects(members)
            predictors = level.stretch(share, predictors, self.evidence)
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
        freedom = self.degrees + len(effects) - np.arange(parts)
        bartlett += np.diag(self.rng.chisquare(freedom) ** 0.5)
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


def prior_correlation(parts: Sequence[Part]) -> np.ndarray:
    measure, sign = np.transpose([(part.measure, part.whole.sign) for part in parts])
    correlation = np.where(measure[:, None] == measure, STRATUM_CORRELATION, MEASURE_CORRELATION)
    np.fill_diagonal(correlation, 1)
    return correlation * np.outer(sign, sign)


def may_share_errors(parts: Sequence[Part], units: int) -> np.ndarray:
    """(units, parts). Age groups hold different people, and a smoothed figure is not a sample's."""
    cells = np.zeros((units, len(parts)), bool)
    for index, part in enumerate(parts):
        if part.stratum is None and not part.whole.smoothed:
            cells[part.unit, index] = ~part.observations.censored
    return cells


def split_correlations(
    parts: Sequence[Part], layout: Layout, separate: Separate
) -> tuple[np.ndarray, np.ndarray]:
    """Return moment estimates of the correlations of unit effects, and of sampling errors.

    Measures taken on the same people, as in one survey, err together. That part of the covariance
    of two measures shrinks as units grow, while the part due to their true values stays, so a
    regression over units of different sizes separates the two.
    """
    precision, (score, noise_share) = separate.sites.precision, separate.residuals(layout)
    informed = precision > 1e-3
    residual = np.where(informed, score, 0)
    residual *= np.sqrt(noise_share / np.where(informed, precision, 1))
    shares = np.array([1 - noise_share, noise_share * may_share_errors(parts, len(score))])
    loadings = np.sqrt(shares) * informed

    estimates = np.array([prior_correlation(parts), np.eye(len(parts))])
    penalty = np.diag([TRUE_SD**-2, ERROR_SD**-2])
    for one, other in combinations(range(len(parts)), 2):
        x = loadings[:, :, one] * loadings[:, :, other]
        surprise = residual[:, one] * residual[:, other] - estimates[:, one, other] @ x
        form, lean = x @ x.T + penalty, x @ surprise
        pair = estimates[:, one, other] + np.linalg.solve(form, lean)
        # Shared people push errors the way that truths go. The opposite sign comes from truths
        # that are less alike in small units, and believing it would narrow intervals falsely.
        if pair[0] * pair[1] < 0:
            pair[:] = estimates[0, one, other] + lean[0] / form[0, 0], 0
        estimates[:, one, other] = estimates[:, other, one] = pair
    return _repair(estimates[0]), _repair(estimates[1])


def error_precision(correlation: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """(units, parts, parts): the inverse correlation of the errors of the cells each unit has."""
    patterns, pattern = np.unique(shared, axis=0, return_inverse=True)
    both = patterns[:, :, None] & patterns[:, None, :]
    return np.linalg.inv(np.where(both, correlation, np.eye(len(correlation))))[pattern.ravel()]


def to_correlation(covariance: np.ndarray) -> np.ndarray:
    sds = np.sqrt(np.diag(covariance))
    return covariance / np.outer(sds, sds)


def _repair(correlation: np.ndarray) -> np.ndarray:
    """Estimates made pair by pair need not form a correlation matrix."""
    values, vectors = np.linalg.eigh(correlation)
    return to_correlation((vectors * np.maximum(values, SMALLEST_EIGENVALUE)) @ vectors.T)
