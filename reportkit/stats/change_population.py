"""Learn how true changes are distributed, and how that goes with a unit's level and size.

Every form is a bulk of units about one centre, and perhaps a share that break away from it.
Units fall in three classes by level and three by size. Everything is on the link scale.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtr, softmax

from reportkit.stats.posterior.grid import LikelihoodGrid
from reportkit.stats.posterior.importance import WeightedSample, integrate
from reportkit.stats.posterior.population import Scales, outlier_cdf

CLASSES = np.array([-1.0, 0.0, 1.0])  # low to high, or small to large
SMALLNESS = np.array([1.0, 0.35, 0.0])  # how much of the small units' extra spread each size has
_LEVEL, _SIZE = CLASSES[:, None], CLASSES[None, :]

# The parameters of each form, which start with equal chances.
_BULK = ("spread", "small_spread")
_BREAKAWAY = ("share", "jump", "jump_spread", "share_by_level", "share_by_size")
FORMS = {
    "all move about one trend": (*_BULK, "trend", "trend_by_level", "trend_by_size"),
    "some move and the rest do not": (*_BULK, *_BREAKAWAY),
    "some break away from a trend": (*_BULK, "trend", *_BREAKAWAY[:-1]),
}
_SPREADS = ("spread", "small_spread", "jump_spread")
_BY_SIZE = ("trend_by_size", "share_by_size")


class Shape(NamedTuple):
    """Distributions of change. Each array broadcasts to (distributions, levels, sizes)."""

    centre: np.ndarray
    spread: np.ndarray
    share: np.ndarray  # that break away
    jump_centre: np.ndarray
    jump_spread: np.ndarray

    def take(self, members: np.ndarray) -> "Shape":
        return Shape(*(part[members] for part in self))


@dataclass(frozen=True, eq=False)
class ChangeEvidence:
    """Each unit's likelihood of change, and the classes that it may be in."""

    grid: LikelihoodGrid
    scales: Scales
    level_chances: np.ndarray  # (units, 3)
    size_class: np.ndarray  # (units,) from 0 to 2

    @cached_property
    def reach(self) -> float:
        """The size of a typical unit's own change, apart from any trend."""
        return float(np.hypot(self.scales.sd, self.scales.noise))

    @cached_property
    def class_shares(self) -> np.ndarray:
        """(levels, sizes): each class's share of the units."""
        return self.level_chances.T @ np.eye(3)[self.size_class] / len(self.size_class)

    @cached_property
    def _by_size(self) -> list[tuple[int, np.ndarray, np.ndarray]]:
        members = ((size, self.size_class == size) for size in np.unique(self.size_class))
        return [(s, self.grid.likelihood[units], self.level_chances[units]) for s, units in members]

    def masses(self, shape: Shape) -> np.ndarray:
        """(distributions, levels, sizes, bins). Any form allows the odd unit to go its own way."""
        edges, odd = self.grid.edges[1:-1], 0.5 / max(self.scales.units, 25)

        def in_bins(cdf: np.ndarray) -> np.ndarray:
            return np.diff(cdf, prepend=0, append=1)

        centre, spread, share, jump_centre, jump_spread = (part[..., None] for part in shape)
        bulk = (1 - odd) * in_bins(ndtr((edges - centre) / spread))
        jumps = (1 - odd) * in_bins(ndtr((edges - jump_centre) / jump_spread))
        outliers = odd * in_bins(outlier_cdf((edges - self.scales.robust_centre) / self.reach))
        return (bulk + outliers + 1e-150) + share * (jumps - bulk)

    def log_marginal(self, masses: np.ndarray) -> np.ndarray:
        """The log likelihood of all the data under each distribution."""
        total = np.zeros(len(masses))
        for size, likelihood, chances in self._by_size:
            by_level = likelihood @ masses[:, :, size].transpose(1, 2, 0)
            marginal = np.einsum("ul,lud->ud", chances, by_level)
            total += np.log(np.maximum(marginal, 1e-300)).sum(axis=0)
        return total


@dataclass(frozen=True, eq=False)
class ChangePopulation(WeightedSample):
    """Plausible distributions of true changes."""

    mean: np.ndarray
    shapes: Shape


def learn_changes(evidence: ChangeEvidence, by_size: bool) -> ChangePopulation:
    """The posterior over every form and its parameters."""
    forms = [_ChangeForm(names, evidence, by_size) for names in FORMS.values()]
    samples = [integrate(form.log_density, *form.start()) for form in forms]
    chances = softmax([sample.log_evidence for sample in samples])
    weight = np.concatenate([c * s.weights for c, s in zip(chances, samples, strict=True)])
    shapes = (form.unpack(sample.points)[0] for form, sample in zip(forms, samples, strict=True))
    shape = Shape(*np.concatenate([np.broadcast_arrays(*each) for each in shapes], axis=1))
    mean, sd = _moments(shape, evidence.class_shares)
    order, named = np.argsort(sd, kind="stable"), dict(zip(FORMS, chances.tolist(), strict=True))
    return ChangePopulation(named, weight[order], sd[order], mean[order], shape.take(order))


def _moments(shape: Shape, class_shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    def average(bulk: np.ndarray, jumps: np.ndarray) -> np.ndarray:
        return np.sum(class_shares * (bulk + shape.share * (jumps - bulk)), (1, 2), keepdims=True)

    mean = average(shape.centre, shape.jump_centre)
    in_bulk = (shape.centre - mean) ** 2 + shape.spread**2
    in_jumps = (shape.jump_centre - mean) ** 2 + shape.jump_spread**2
    return mean.ravel(), np.sqrt(average(in_bulk, in_jumps).ravel())


class _ChangeForm:
    """A point holds the logs of spreads, and the other parameters in rough standard errors."""

    def __init__(self, names: tuple[str, ...], evidence: ChangeEvidence, by_size: bool) -> None:
        self.names = [name for name in names if by_size or name not in _BY_SIZE]
        self.evidence, self.scales = evidence, evidence.scales

    def start(self) -> tuple[np.ndarray, np.ndarray]:
        scales = self.scales
        spread = np.hypot(scales.robust_sd, scales.faintest_sd) / self.evidence.reach
        guesses = {"spread": np.log(spread / 1.5), "small_spread": -1.5, "jump_spread": -0.7}
        centre = np.array([guesses.get(name, 0.0) for name in self.names])
        return centre, np.ones(len(centre))

    def unpack(self, points: np.ndarray) -> tuple[Shape, np.ndarray]:
        """Each point's distribution, and the log of its prior density.

        The data pin down the average change far better than its parts. So the jump and the trend
        are measured from where that average puts them, and the density allows for the rescaling.
        """
        scales, reach = self.scales, self.evidence.reach
        given = dict(zip(self.names, np.clip(points.T[..., None, None], -40, 40), strict=True))
        zero = np.zeros((len(points), 1, 1))
        spread, small, jump_spread = (reach * np.exp(given.get(name, zero)) for name in _SPREADS)
        log_prior = zero + sum(_half_cauchy(given[name]) for name in _SPREADS if name in given)
        error, far = scales.centre_error(scales.sd), np.hypot(1.5 * reach, scales.centre)
        share, overall, jump, centre = zero + 0 * _LEVEL * _SIZE, zero, zero, zero
        if "share" in given:
            by_level, by_size = given["share_by_level"], given.get("share_by_size", zero)
            share = expit(-1.2 + 1.5 * (given["share"] + by_level * _LEVEL + by_size * _SIZE))
            overall = np.sum(share * self.evidence.class_shares, (1, 2), keepdims=True)
            log_prior += sum(_normal(given[name]) for name in given if name.startswith("share"))
            # With no trend, the jumps alone must make the average change.
            seen = zero if "trend" in given else overall / error**2
            width = (overall * seen + far**-2) ** -0.5
            jump = seen * scales.centre * width**2 + given["jump"] * width
            log_prior += _normal(jump / far) + np.log(width / far)
        if "trend" in given:
            centre = scales.centre + error * given["trend"] - overall * jump
            log_prior += _normal(centre / far) + np.log(error / far)
        jump_centre = centre + jump
        for name, classes in (("trend_by_level", _LEVEL), ("trend_by_size", _SIZE)):
            if name in given:
                usual = np.hypot(spread, scales.faintest_sd)
                width = (usual**-2 + (3 * error) ** -2) ** -0.5
                centre = centre + width * given[name] * classes
                log_prior += _normal(width * given[name] / usual) + np.log(width / usual)
        shape = Shape(centre, np.hypot(spread, small * SMALLNESS), share, jump_centre, jump_spread)
        return shape, log_prior.ravel()

    def log_density(self, points: np.ndarray) -> np.ndarray:
        shape, log_prior = self.unpack(points)
        return log_prior + self.evidence.log_marginal(self.evidence.masses(shape))


def _normal(z: np.ndarray) -> np.ndarray:
    return -(z**2 + np.log(2 * np.pi)) / 2


def _half_cauchy(log_ratio: np.ndarray) -> np.ndarray:
    """The log density of the log of a standard half-Cauchy variable."""
    return np.log(2 / np.pi) - np.logaddexp(log_ratio, -log_ratio)
