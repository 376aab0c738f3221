"""The default posterior: a hierarchical model with exact likelihoods and an uncertain prior.

    y[i] ~ family(level[i]),  level[i] = x[i] @ b + sd * e[i],  e[i] ~ G

G is averaged over the forms in `population`. Likelihoods are tabulated at the fitted coefficients.
How a change in them would move each unit's level is then taken as linear, which is exact for normal
data and a normal prior.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from math import ceil, isqrt

import numpy as np
from numpy.typing import ArrayLike

from reportkit.stats.families import Array, Observations
from reportkit.stats.mixed import MixedFit, fit_mixed
from reportkit.stats.own import Design, OwnEstimates, own_estimates, shifted, unit_of_rows
from reportkit.stats.pairwise import histogram_expected_ranks
from reportkit.stats.posterior.grid import LikelihoodGrid, tabulate
from reportkit.stats.posterior.population import (
    PRIORS_AVERAGED,
    SD_PRIOR_SCALE,
    Population,
    Scales,
    learn_population,
)
from reportkit.stats.tally import in_chunks, runs, shuffled, stratified_uniforms
from reportkit.stats.threads import one_thread
from reportkit.stats.trend import Curve

MOST_DRAWS_A_PRIOR = 100
UNLIKELY = 0.001  # the share of each tail that one unit's bands leave out
_FURTHEST_RESIDUAL = 4  # in SDs: an outlier pulls on the coefficients no harder than this


@one_thread()
def calibrated_posterior(
    observations: Observations,
    fit: MixedFit,
    unit: np.ndarray | None = None,
    design: Design | None = None,
    curve: Curve | None = None,
    rival: Curve | None = None,
) -> "CalibratedPosterior":
    """`fit` is `fit_mixed(observations, unit)`, and `design` is as in `own_estimates`.

    A `curve` informs and does not adjust: each unit is shrunk towards its own point on it, and the
    curve's effect stays in its level. A `rival` is a curve that the data neither show nor rule out.
    """
    with_rival = partial(calibrated_posterior, observations, fit, unit, design, rival)
    unit, units = unit_of_rows(observations, unit), len(fit.unit_modes)
    trend, known = (curve or Curve.flat(units)).columns, np.zeros(units)
    if trend.size:
        fit = fit_mixed(observations, unit, trend[unit], prior_sd=1)
        known = trend @ fit.coefficients[1:]
        observations = shifted(observations, known[unit])
    own = own_estimates(observations, unit, design)
    loading = np.empty((units, 0)) if own.loading is None else own.loading
    own = OwnEstimates(own.mean, own.separate_variance)
    scales = rough_scales(observations, own, fit)
    shared, correction = None, None
    if trend.size or loading.size:
        shared = SharedCoefficients(observations, unit, fit, trend, loading)
        sds = np.geomspace(scales.faintest_sd / 10, 30 * (scales.sd + scales.noise), 48)
        correction = shared.log_correction(sds) if trend.size else None
    finest = np.hypot(scales.robust_sd, scales.faintest_sd / 2) / 2
    grid = tabulate(observations, unit, own, scales.robust_centre, finest)
    population = learn_population(grid, scales, correction)
    grid = grid.sloped(population.weight @ population.masses)
    return CalibratedPosterior(grid, population, shared, known, with_rival if rival else None)


def rough_scales(observations: Observations, own: OwnEstimates, fit: MixedFit) -> Scales:
    noise = float(np.sqrt(np.median(own.variance)))
    if observations.family.is_count:
        # However noisy the counts, a factor of e between units is already a large difference.
        noise = min(noise, 1 / SD_PRIOR_SCALE)
    middle = np.median(fit.unit_modes)
    # Modes are shrunk: their variance is the true variance times the rankability.
    shrunk = (1.4826 * np.median(np.abs(fit.unit_modes - middle))) ** 2
    robust_variance = shrunk / 2 + np.sqrt(shrunk**2 / 4 + shrunk * noise**2)
    return Scales(
        units=len(own.mean),
        noise=noise,
        pooled_noise=float(np.sum(1 / own.variance) ** -0.5),
        centre=float(fit.coefficients[0]),
        sd=float(np.sqrt(fit.unit_variance)),
        robust_centre=float(fit.coefficients[0] + middle),
        robust_sd=float(np.sqrt(robust_variance)),
    )


class SharedCoefficients:
    """How doubt about the coefficients moves every level, given the SD of the true levels.

    `rows` have the fitted coefficients in their offset. Those of the `trend`, a curve's columns,
    are learnt between units. Those of case mix are not, since units' levels may go with their case
    mix: their doubt, `loading` (units, terms) on each own estimate, is taken as it comes.
    """

    def __init__(
        self, rows: Observations, unit: np.ndarray, fit: MixedFit, trend: Array, loading: Array
    ) -> None:
        score, weight, _ = rows.derivatives((fit.coefficients[0] + fit.unit_modes)[unit])
        self.information = np.maximum(np.bincount(unit, weight), 1e-300)
        self.trend, self.slopes, self.loading = trend, fit.coefficients[1:], loading
        effects = fit.unit_modes - np.median(fit.unit_modes)
        self.residual = effects + np.bincount(unit, score) / self.information

    def log_correction(self, sds: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """What the trend adds to the SD's log posterior, tabulated at these SDs.

        A trend is used only when it looks strong, so it tends to explain too much, and then the
        ranks follow it too surely. So the prior is weighted by the square of the share that it
        leaves unexplained.
        """
        fits = (self._trend_fit(sd)[2:] for sd in sds)
        gains = [np.log(np.diag(root)).sum() + score @ score / 2 for root, score in fits]
        explained = np.var(self.trend @ self.slopes)
        gain = partial(np.interp, xp=np.log(sds), fp=gains)
        return lambda sd: gain(np.log(sd)) - 2 * np.log1p(explained / sd**2)

    def effect(self, sd: float) -> tuple[np.ndarray, np.ndarray]:
        """The mean shift of each level, and its (units, terms) loading on standard normals."""
        weight, centred, root, score = self._trend_fit(sd)
        reliability, line = sd**2 * weight[:, None], centred @ root.T
        # A level follows its own estimate by its reliability, and otherwise the fitted line.
        slopes = (weight * line.T) @ self.loading
        through_line = weight @ self.loading / weight.sum() + line @ slopes
        case_mix = reliability * self.loading + (1 - reliability) * through_line
        along_line = (1 - reliability) * line
        return along_line @ score, np.hstack([case_mix, along_line])

    def average_effect(self, sds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance that the coefficients add to each level, over these SDs."""
        effects = map(self.effect, sds)
        shifts, variances = np.stack([(s, np.sum(load**2, axis=1)) for s, load in effects], axis=1)
        return shifts.mean(axis=0), variances.mean(axis=0) + shifts.var(axis=0)

    def _trend_fit(self, sd: float) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Units' weights and centred trend; the slopes change by root.T @ (score + normals)."""
        weight = self.information / (1 + sd**2 * self.information)
        centred = self.trend - weight @ self.trend / weight.sum()
        precision = (weight * centred.T) @ centred + np.eye(len(self.slopes))
        root = np.linalg.inv(np.linalg.cholesky(precision))
        limit = _FURTHEST_RESIDUAL * np.sqrt(weight)
        score = root @ (centred.T @ np.clip(weight * self.residual, -limit, limit) - self.slopes)
        return weight, centred, root, score


class CalibratedPosterior:
    """Given a prior, units are independent histograms. The posterior averages over priors."""

    def __init__(
        self,
        grid: LikelihoodGrid,
        population: Population,
        shared: SharedCoefficients | None,
        known: np.ndarray,
        rival: "Callable[[], CalibratedPosterior] | None" = None,
    ) -> None:
        self._rival = rival
        self._grid, self._population, self._shared, self._known = grid, population, shared, known
        self._priors = population.masses[population.spaced(PRIORS_AVERAGED)]
        self._mass = self._average_cells()

        widths = np.diff(grid.cell_edges, axis=1)
        middles = grid.cell_edges[:, :-1] + widths / 2
        self._grid_mean = np.einsum("uc,uc->u", self._mass, middles)
        middles -= self._grid_mean[:, None]
        self._grid_sd = np.sqrt(np.einsum("uc,uc->u", self._mass, middles**2 + widths**2 / 12))
        self.mean, self.sd = self._grid_mean + known, self._grid_sd
        shift = variance = np.zeros(len(known))
        if shared:
            shift, variance = shared.average_effect(population.sd[population.spaced(16)])
            self.mean, self.sd = self.mean + shift, np.sqrt(self.sd**2 + variance)
        effect = shared and shared.effect
        self.prior = population.describe(grid.edges, known, shift, variance, effect)

    def quantiles(self, probabilities: ArrayLike) -> np.ndarray:
        shares = np.tile(probabilities, (len(self.mean), 1))
        values = inverse_cdf(self._grid.cell_edges, self._mass, shares).T
        return self.mean + (values - self._grid_mean) * (self.sd / self._grid_sd)

    def interval(self, level: float) -> np.ndarray:
        """(2, units): limits that hold whether the spread is as fitted or somewhat wider.

        Too small a spread widens rank intervals, which is safe, but narrows these. So they also
        span the limits under the larger of two draws of the spread, and under any rival curve.
        """
        shares = [(1 - level) / 2, (1 + level) / 2]
        wider = [each._generous() for each in (self, self._rival and self._rival()) if each]
        self.prior.wider[:] = [each.prior for each in wider]
        limits = np.stack([each.quantiles(shares) for each in (self, *wider)])
        return np.array([limits[:, 0].min(axis=0), limits[:, 1].max(axis=0)])

    def prior_for(self, unit: int) -> tuple[np.ndarray, np.ndarray, float]:
        """What the other units say of this one: the middles of some bands of levels, its chance of
        lying in each before its own data are seen, and the shift that shared coefficients add."""
        grid, mass = self._grid, self._mass[unit]
        cells, bins, so_far = grid.cell_edges[unit], grid.cell_bin[unit], np.cumsum(mass)
        density = self._average_bins(slice(unit, unit + 1))[0]
        chances = (density / density.sum() / np.diff(grid.edges))[bins] * np.diff(cells)
        likely = (so_far > UNLIKELY) & (so_far - mass < 1 - UNLIKELY)
        levels = (cells[1:] + cells[:-1]) / 2 + self._known[unit]
        return levels[likely], chances[likely], self.prior.shift[unit]

    def _generous(self) -> "CalibratedPosterior":
        """With each SD weighted by its posterior CDF. That leans on the spread in proportion to
        the doubt about it, which is large for rare events even among thousands of units."""
        weight = self._population.weight
        weight = weight * (np.cumsum(weight) - weight / 2)
        wider = replace(self._population, weight=weight / weight.sum())
        return CalibratedPosterior(self._grid, wider, self._shared, self._known)

    @one_thread()
    def expected_ranks(self) -> np.ndarray | None:
        if self._shared:
            return None
        grid, priors = self._grid, self._priors
        blocks = grid.blocks(len(priors))
        occupancy = priors * sum(self._scaling(u).T @ grid.likelihood[u] for u in blocks)
        weighted = (priors * _units_above(occupancy)).T
        by_bin = [np.mean(grid.likelihood[u] @ weighted * self._scaling(u), axis=1) for u in blocks]
        # That treats units in one bin as tied. Their order there does not depend on the prior,
        # so it can be added from the averaged histograms.
        in_bins = [self._average_bins(units) * grid.likelihood[units] for units in blocks]
        above = _units_above(occupancy.mean(axis=0))
        tied = np.concatenate([mass @ above for mass in in_bins])
        return np.concatenate(by_bin) - tied + histogram_expected_ranks(grid.cell_edges, self._mass)

    def draws(self, count: int, seed: int) -> Iterator[np.ndarray]:
        rng, population = np.random.default_rng(seed), self._population
        each = min(isqrt(count), MOST_DRAWS_A_PRIOR)
        priors = ceil(count / each)
        members = population.at(shuffled(rng, stratified_uniforms(rng, 1, priors))[0])
        for some in runs(priors, self._mass.size):
            yield from in_chunks(self._draw(members[some], each, rng)[: count - some.start * each])

    @one_thread()
    def _draw(self, members: np.ndarray, each: int, rng: np.random.Generator) -> np.ndarray:
        """`each` draws under each of these priors, as (draws, units)."""
        grid, population = self._grid, self._population
        block = np.empty((len(members), each, len(self.mean)))
        for units in grid.blocks(4 * self._mass.shape[1]):
            edges, bins = grid.cell_edges[units], grid.cell_bin[units]
            values = stratified_uniforms(rng, len(members) * len(edges), each)
            values = values.reshape(len(members), -1, each)
            for shares, prior in zip(values, population.masses[members], strict=True):
                shares[:] = inverse_cdf(
                    edges, prior.take(bins) * grid.cell_likelihood[units], shares
                )
            block[:, :, units] = shuffled(rng, values).swapaxes(1, 2)
        if self._shared:
            for draws, member in zip(block, members, strict=True):
                shift, loading = self._shared.effect(population.sd[member])
                noise = rng.standard_normal((each, loading.shape[1]))
                draws += self._known + shift + noise @ loading.T
        return block.reshape(-1, len(self.mean))

    def _scaling(self, units: slice) -> np.ndarray:
        """(units, priors): what turns likelihood times prior into a posterior."""
        return 1 / (self._grid.likelihood[units] @ self._priors.T)

    def _average_bins(self, units: slice) -> np.ndarray:
        """(units, bins): the posterior, averaged over priors, divided by the likelihood."""
        return self._scaling(units) @ self._priors / len(self._priors)

    def _average_cells(self) -> np.ndarray:
        grid = self._grid
        mass = grid.cell_likelihood.copy()
        for units in grid.blocks(len(self._priors)):
            mass[units] *= np.take_along_axis(self._average_bins(units), grid.cell_bin[units], 1)
        return mass


def _units_above(occupancy: np.ndarray) -> np.ndarray:
    """How many units lie above the middle of each bin."""
    return occupancy.sum(axis=-1, keepdims=True) - occupancy.cumsum(axis=-1) + occupancy / 2


def inverse_cdf(edges: np.ndarray, mass: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Each row's quantiles at its row of `shares`. Rows are laid end to end, to take one call."""
    cdf, row = np.zeros(edges.shape), np.arange(len(edges))[:, None]
    np.cumsum(mass, axis=1, out=cdf[:, 1:])
    cdf /= cdf[:, -1:].copy()
    cdf += row
    return np.interp(shares + row, cdf.ravel(), edges.ravel())
