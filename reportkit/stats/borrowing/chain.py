"""A space-time model of true levels, sampled by Metropolis within Gibbs.

    level[i, t] = mean[t] + x[i] @ b + lasting[i] + fading[i, t] + field[i, t] + departures[i, t]

`lasting` is a random intercept and `fading` is AR(1). `field` is an intrinsic conditional
autoregression on the map (Besag, York and Mollié, 1991), with a persistence of its own. Metropolis
steps move the variance components with every level integrated out, and Gibbs steps draw the
departures. Each sweep keeps the normal posterior of the latest levels.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import expit, log_expit

from reportkit.stats.borrowing.levels import BorrowedLevels, Sweeps
from reportkit.stats.borrowing.normal import (
    Departure,
    Frame,
    Groups,
    Shared,
    VarianceComponents,
    Weight,
)
from reportkit.stats.borrowing.series import PeriodData
from reportkit.stats.mixed import fit_mixed
from reportkit.stats.own import OwnEstimates
from reportkit.stats.posterior.calibrated import rough_scales
from reportkit.stats.posterior.population import SD_PRIOR_SCALE
from reportkit.stats.threads import one_thread

# Many units leave little doubt about what is learnt, so their chain can be shorter.
MOST_SWEEPS, FEWEST_SWEEPS, UNIT_SWEEPS = 240, 100, 100_000
WARM_UP_ROUNDS, WARM_UP_SWEEPS = 4, 4  # the likelihoods' stand-ins are made anew after each round
# With one event or none, a stand-in and the spread each lean on the other, and they settle slowly.
SPARSE_ROUNDS, SPARSE_VARIANCE = 12, 0.75  # the variance is that of a typical unit's own level
CENTRES = 2000  # about so many draws of what units share are kept
# Beta priors of the lasting share, its persistence, the field's share and its persistence.
BETA_PRIORS = np.array([[1, 1], [1, 1], [0.5, 0.5], [1, 0.5]])
FURTHEST = 12.0  # in logs or logits

# In SDs of a typical unit's own figure. The lopsided two give skew, and the last an outlier.
SLAB_MEANS = np.array([1.0, -1.0, 0.0, 0.0])
SLAB_SDS = np.array([0.7, 0.7, 3.0, 12.0])
# A Dirichlet prior: before the data are seen, about 1 unit in 20 departs in each way.
ORDINARY, DEPARTING = 20.0, np.array([0.3, 0.3, 0.3, 0.15])
SLAB_ROUNDS = 3  # of drawing the kinds and their shares in turn


class Sources(NamedTuple):
    """What the latest levels may be learnt from."""

    periods: Sequence[PeriodData]  # from the earliest; they share no cases
    columns: np.ndarray  # (units, terms), scaled so that coefficients' priors are standard normal
    adjacency: sparse.csr_array | None
    groups: Groups | None


@one_thread()
def borrow(sources: Sources, seed: int, sweeps: int | None = None) -> BorrowedLevels:
    """Return the posterior of the latest levels, from a chain of so many `sweeps`."""
    chain, latest = _Chain(sources, np.random.default_rng(seed)), sources.periods[-1]
    few = latest.observations.family.is_count and np.median(latest.own[1]) > SPARSE_VARIANCE
    for warmed in range(SPARSE_ROUNDS if few else WARM_UP_ROUNDS):
        chain.warm_up(settle=warmed > 0)
    sweeps = sweeps or int(np.clip(UNIT_SWEEPS // len(sources.columns), FEWEST_SWEEPS, MOST_SWEEPS))
    kept = [chain.sweep(CENTRES // max(sweeps, FEWEST_SWEEPS) // 2) for _ in range(sweeps)]
    stacked = Sweeps(*map(np.array, zip(*kept, strict=True)))
    return BorrowedLevels(stacked, chain.origins[-1], chain.gain_over_equal_units())


class _State(NamedTuple):
    point: np.ndarray  # the log of the whole SD, then the logits that `BETA_PRIORS` lists
    variation: VarianceComponents
    ordinary: Weight  # with no departures
    shared: Shared
    log_density: float


class _Chain:
    """It works on (level - the period's origin) / scale, so one set of priors serves all data."""

    def __init__(self, sources: Sources, rng: np.random.Generator) -> None:
        periods, columns, adjacency, groups = sources
        self.periods, self.rng, latest = periods, rng, periods[-1]
        units, count = len(columns), len(periods)
        fit = fit_mixed(latest.observations, np.searchsorted(latest.present, latest.unit))
        rough = rough_scales(latest.observations, OwnEstimates(*latest.own), fit)
        self.scale = float(np.hypot(rough.robust_sd, rough.noise))
        self.prior_sd = SD_PRIOR_SCALE * rough.noise / self.scale
        self.origins = np.array([period.pooled for period in periods])

        ages = np.array([period.age for period in periods])
        ages = ages / np.median(-np.diff(ages)) if count > 1 else ages
        groups = groups and Groups(groups.code, groups.sd / self.scale)
        self.frame = Frame(ages, columns / self.scale, adjacency, groups)
        self.pairs = None if adjacency is None else np.array(adjacency.nonzero())
        mapped = adjacency is not None
        self.free = np.array([True, count > 1, count > 1, mapped, mapped and count > 1])

        own, variance = np.zeros((units, count)), np.full((units, count), np.inf)
        terms = max((p.loading.shape[1] for p in periods if p.loading is not None), default=0)
        self.loading = np.zeros((units, count, terms))
        for index, period in enumerate(periods):
            own[period.present, index] = (period.own[0] - self.origins[index]) / self.scale
            variance[period.present, index] = period.own[1] / self.scale**2
            if period.loading is not None:
                self.loading[:, index] = period.loading / self.scale
        self.approximate(own / (1 + variance), 1 / (2 + 1 / variance))
        widest = float(np.max(np.abs(own) - 3 * np.sqrt(variance)))
        self.kinds = [Departures.lasting(units, count, widest)]
        if count > 1:
            self.kinds.append(Departures.abrupt(units, count, widest))
        sd = np.hypot(rough.robust_sd, rough.faintest_sd) / self.scale
        self.state = self.at(np.array([np.log(sd), 0, 0, 0, 1]))
        self.steps = np.diag(np.where(self.free, 0.3, 0))

    def approximate(self, mean: np.ndarray, variance: np.ndarray) -> None:
        levels, sds = self.origins + self.scale * mean, self.scale * np.sqrt(variance)
        found = map(PeriodData.stand_in, self.periods, levels.T, sds.T)
        figures, precision = np.transpose(list(found), (1, 2, 0))
        self.figures = (figures - self.origins) / self.scale
        self.precision, self.level_means = np.minimum(precision * self.scale**2, 1e8), mean

    @property
    def departures(self) -> list[Departure]:
        return [kind.current for kind in self.kinds]

    def at(self, point: np.ndarray, ordinary: Weight | None = None) -> _State:
        total, (lasting, kept, mapped, field_kept) = np.exp(2 * point[0]), expit(point[1:])
        field = total * mapped * (self.frame.adjacency is not None)
        own = (total - field) * np.array([lasting, 1 - lasting])
        variation = VarianceComponents(own[0], own[1], kept, 2 * field, field_kept)
        ordinary = ordinary or Weight.of(self.precision, variation.own_covariance(self.frame.ages))
        departures = self.departures
        residual = self.figures - _shift(departures)
        shared = Shared(self.frame, variation, ordinary.allowing(departures), residual)
        log_sd = point[0] - np.log(self.prior_sd)
        log_prior = np.sum(BETA_PRIORS * log_expit(point[1:, None] * [1, -1]))
        log_prior -= np.logaddexp(log_sd, -log_sd)
        return _State(point, variation, ordinary, shared, shared.log_evidence + log_prior)

    def warm_up(self, settle: bool) -> None:
        if settle:
            self.newton_step()
        means, variances = [], []
        for _ in range(WARM_UP_SWEEPS):
            shared = self.state.shared
            effects = shared.effects(shared.score, self.rng, 1)
            gain, covariance = self.own_posterior()
            means.append(self.levels(gain, effects)[:, :, 0])
            variances.append(np.maximum(np.einsum("utt->ut", covariance), 0))
            self.redraw_departures(effects[:, :, 0])
        mean, variance = np.mean(means[1:], axis=0), np.mean(variances[1:], axis=0)
        variance += np.var(means[1:], axis=0)
        if self.periods[-1].observations.family.is_count:  # Newton's step can overshoot a count
            mean = mean.clip(self.level_means - 1 / self.scale, self.level_means + 1 / self.scale)
            variance = np.minimum(variance, 1 / self.scale**2)
        self.approximate(mean, variance)
        self.state = self.at(self.state.point)

    def newton_step(self) -> None:
        """A Newton step towards the mode. The curvature there also shapes the chain's steps."""
        point, here, step = self.state.point, self.state.log_density, 0.1
        axes = step * np.eye(len(point))[self.free]
        up, down = (np.array([self.at(point + a).log_density for a in s * axes]) for s in (1, -1))
        curvature = np.diag(2 * here - up - down)
        for one, other in zip(*np.triu_indices(len(axes), 1), strict=True):
            both = self.at(point + axes[one] + axes[other]).log_density
            curvature[one, other] = curvature[other, one] = up[one] + up[other] - here - both
        values, vectors = np.linalg.eigh(curvature / step**2)
        # The symmetric root, because an eigenvector's sign differs between processors.
        root = vectors / np.sqrt(np.maximum(np.abs(values), 0.3)) @ vectors.T
        self.steps = axes.T @ root / step * 2 / len(axes) ** 0.5
        move = axes.T @ root @ root.T @ (up - down) / (2 * step**2)
        move /= max(1, np.abs(move).max() / 2)
        tried = [self.at(np.clip(point + s * move, -FURTHEST, FURTHEST)) for s in (0.3, 1, 1.8)]
        self.state = max([self.state, *tried], key=lambda state: state.log_density)

    def sweep(self, pairs: int) -> Sweeps:
        point = self.state.point + self.steps @ self.rng.normal(size=self.steps.shape[1])
        if np.abs(point).max() < FURTHEST:
            tried = self.at(point)
            if self.state.log_density - tried.log_density < self.rng.standard_exponential():
                self.state = tried
        kept, effects = self.keep(pairs)
        self.redraw_departures(effects)
        return kept

    def own_posterior(self) -> tuple[np.ndarray, np.ndarray]:
        """How each unit's own effects follow its residuals, and their covariance."""
        usual = self.state.variation.own_covariance(self.frame.ages)
        prior = np.tile(usual, (len(self.figures), 1, 1))
        for pattern, _, variance in self.departures:
            few = np.flatnonzero(variance)
            prior[few] += variance[few, None, None] * pattern[few, None] * pattern[few, :, None]
        gain = prior @ self.state.shared.weight
        # Where there are data, this form has no difference of large numbers.
        with np.errstate(divide="ignore", invalid="ignore"):
            through_data = gain / self.precision[:, None]
        return gain, np.where(self.precision[:, None] > 1e-3, through_data, prior - gain @ prior)

    def levels(self, gain: np.ndarray, effects: np.ndarray) -> np.ndarray:
        """(units, periods, k): each level's mean, given k sets of shared effects."""
        residual = self.state.shared.residual[:, :, None]
        return self.figures[:, :, None] + gain @ (residual - effects) - (residual - effects)

    def keep(self, pairs: int) -> tuple[Sweeps, np.ndarray]:
        shared, rng, (gain, covariance) = self.state.shared, self.rng, self.own_posterior()
        # The model is linear, so errors in the figures can be followed through it: first their
        # sampling errors, then any that they share through the coefficients of case mix.
        noise = rng.normal(size=self.figures.shape) / np.sqrt(np.maximum(self.precision, 1e-30))
        case_mix = self.loading @ rng.normal(size=(self.loading.shape[2], pairs))
        errors = np.concatenate([noise[:, :, None], case_mix], axis=2)
        scores = np.concatenate([shared.score, shared.weight @ errors, shared.score], axis=2)
        centre, effects, drawn = np.split(shared.effects(scores, rng, pairs + 1), [1, -1], axis=2)
        mean = self.levels(gain, centre)[:, :, 0]
        shifts = effects[:, -1] + (gain[:, -1:] @ (errors - effects))[:, 0]
        centres = mean[:, -1] + np.vstack([shifts[:, 1:].T, -shifts[:, 1:].T])
        variance = np.maximum(covariance[:, -1, -1], 1e-30)

        along = covariance[:, :, -1] / np.sqrt(variance)[:, None]
        apart = np.sqrt(np.maximum(np.einsum("utt->ut", covariance) - along**2, 0))
        levels = self.levels(gain, drawn)[:, :, 0] + along * rng.normal(size=(len(along), 1))
        levels += apart * rng.normal(size=apart.shape)

        abrupt = self.kinds[-1]
        kept = Sweeps(
            np.float32(self.scale) * centres.astype(np.float32),
            (self.scale * np.sqrt(variance)).astype(np.float32),
            self.scale * shared.expected,
            (self.scale * shifts[:, 0]) ** 2,
            self._rank_correlation(levels),
            self._hyperparameters(),
            (abrupt.chosen > 0) & (abrupt.pattern_of[abrupt.chosen] == 0) & (len(self.kinds) > 1),
        )
        return kept, drawn[:, :, 0]

    def _hyperparameters(self) -> np.ndarray:
        """The variance components as SDs on the link scale, then the share that depart."""
        lasting, fading, kept, field, field_kept = self.state.variation
        lasting, fading, field = self.scale * np.sqrt([lasting, fading, field])
        departing = np.any([kind.chosen for kind in self.kinds], axis=0).mean()
        return np.array([lasting, fading, kept, field, field_kept, departing])

    def _rank_correlation(self, levels: np.ndarray) -> np.ndarray:
        """In one plausible set of true levels: the rank correlation of each earlier period with
        the latest, and last that between neighbours in the latest."""
        ranks = levels.argsort(axis=0).argsort(axis=0)
        ranks = (ranks - ranks[:, 0].mean()) / ranks[:, 0].std()
        rank_correlation = ranks[:, -1] @ ranks / len(ranks)
        if self.pairs is not None:
            first, second = ranks[self.pairs, -1] - ranks[self.pairs, -1].mean()
            rank_correlation[-1] = first @ second / (first @ first)
        return rank_correlation

    def redraw_departures(self, effects: np.ndarray) -> None:
        for kind in self.kinds:
            others = [other.current for other in self.kinds if other is not kind]
            weight = self.state.ordinary.allowing(others).matrix
            kind.update(weight, self.figures - effects - _shift(others), self.rng)
        self.state = self.at(self.state.point, self.state.ordinary)

    def gain_over_equal_units(self) -> float:
        equal = self.at(np.append(-FURTHEST, self.state.point[1:]))
        return self.state.shared.log_evidence - equal.shared.log_evidence


def _shift(departures: Sequence[Departure]) -> np.ndarray | int:
    return sum(departure.mean[:, None] * departure.pattern for departure in departures)


class Departures:
    """Heavy tails, as a spike-and-slab mixture: a few units stand apart, or change abruptly.

    A unit has one departure at most, from one of a few normal slabs, and it is drawn with the
    unit's other effects integrated out. The slabs' shares have a Dirichlet prior, and patterns with
    the same `family` are equally common.
    """

    def __init__(self, units: int, patterns: np.ndarray, family: np.ndarray, widest: float) -> None:
        sizes, count = len(SLAB_MEANS), len(patterns)
        self.patterns, self.sds = patterns, np.append(SLAB_SDS[:-1], max(SLAB_SDS[-1], widest))
        self.pattern_of = np.append(0, np.repeat(np.arange(count), sizes))
        self.means = np.append(0, np.tile(SLAB_MEANS, count))
        self.variances = np.append(0, np.tile(self.sds**2, count))
        self.kind = np.append(0, 1 + (sizes * family[:, None] + np.arange(sizes)).ravel())
        self.prior = np.append(ORDINARY, np.tile(DEPARTING, family.max() + 1))
        self.shares, self.chosen = self.prior / self.prior.sum(), np.zeros(units, np.intp)

    @classmethod
    def lasting(cls, units: int, periods: int, widest: float) -> Self:
        return cls(units, np.ones((1, periods)), np.zeros(1, np.intp), widest)

    @classmethod
    def abrupt(cls, units: int, periods: int, widest: float) -> Self:
        """A change in the latest period; an earlier one that stayed; or one that passed."""
        steps = np.triu(np.ones((periods, periods)))[:0:-1]
        family = np.repeat([0, 1, 2], [1, periods - 2, periods - 1])
        patterns = np.vstack([steps, np.eye(periods)[:-1]])
        return cls(units, patterns, np.unique(family, return_inverse=True)[1], widest)

    @property
    def current(self) -> Departure:
        chosen = self.chosen
        pattern = self.patterns[self.pattern_of[chosen]]
        return Departure(pattern, self.means[chosen], self.variances[chosen])

    def update(self, weight: np.ndarray, residual: np.ndarray, rng: np.random.Generator) -> None:
        """`weight` (units, periods, periods) is the precision of `residual` with no departure."""
        squares = (self.patterns[:, :, None] * self.patterns[:, None]).reshape(-1, weight[0].size)
        information = (squares @ weight.reshape(len(weight), -1).T)[self.pattern_of]
        score = (self.patterns @ np.einsum("ust,ut->su", weight, residual))[self.pattern_of]
        mean, variance = self.means[:, None], self.variances[:, None]
        growth, left = 1 + variance * information, score - mean * information
        gain = (mean * (score + left) + variance * left**2 / growth - np.log(growth)) / 2
        likelihood = np.exp(gain - gain.max(axis=0))
        for _ in range(SLAB_ROUNDS):
            prior = (self.shares / np.bincount(self.kind))[self.kind]
            total = np.cumsum(likelihood * prior[:, None], axis=0)
            self.chosen = np.sum(total < rng.random(len(weight)) * total[-1], axis=0)
            counts = np.bincount(self.kind[self.chosen], minlength=len(self.prior))
            self.shares = np.maximum(rng.dirichlet(self.prior + counts), 1e-12)
