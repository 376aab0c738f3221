"""Each unit's peers' level, with the unit itself left out, and the test against it.

    level[i] = f(peer[i]) + effect[i],  effect[i] ~ N(0, tau2)

For groups, f is free in each. For a number, it is a smoothing spline (Wahba, 1983) in that number,
or in its log if that is less skewed. Fits are by iteratively reweighted least squares, and are
averaged over tau2 and the spline's roughness by their restricted likelihoods. So a peer level's
variance has the peers' own noise, their real differences and the doubt about any bend.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, softmax

from reportkit.stats.families import Array, Observations
from reportkit.stats.funnel import TrueLevels, pooled_level
from reportkit.stats.threads import one_thread

_SPREADS = np.geomspace(0.004, 3, 22)  # of tau, in SDs of the units' own figures
_ROUGHNESSES = np.geomspace(0.02, 10, 7)  # how far the slope wanders in one SD of x, likewise
_UNDERSMOOTHING = 3  # the best smoothing is biased at a bend, and a test cannot afford that
_MOST_KNOTS = 30
_FURTHEST = 8  # link scales from the pooled level, for a group with no events


class PeerLevels(NamedTuple):
    """Arrays are (units,), on the link scale."""

    level: np.ndarray
    variance: np.ndarray  # of that level
    fitted: np.ndarray  # with the unit in, which makes one smooth curve
    own: np.ndarray  # the unit's own level, linear in its data about `fitted`
    noise: np.ndarray  # the variance of that
    left_out: np.ndarray  # `level`, likewise linear in the peers' data
    between: float  # tau2

    @property
    def explained(self) -> float:
        """Return the share of the variation in units' own figures that their peers predict."""
        weight = 1 / (self.noise + self.between)
        about_mean = weight @ (self.own - np.average(self.own, weights=weight)) ** 2
        return max(0.0, 1 - weight @ (self.own - self.left_out) ** 2 / (about_mean or 1))


_Fit = tuple[float, Callable[[], tuple[np.ndarray, np.ndarray]]]  # log evidence; means, variances
_Smoother = Callable[[Array, Array, float], Iterator[_Fit]]  # of figures, weights and their SD


def _by_group(group: np.ndarray, y: np.ndarray, weight: np.ndarray, _: float) -> Iterator[_Fit]:
    total = np.bincount(group, weight)
    mean = (np.bincount(group, weight * y) / total)[group]
    yield -(np.log(total).sum() + weight @ (y - mean) ** 2) / 2, lambda: (mean, 1 / total[group])


def _by_spline(basis: Array, penalty: Array, y: Array, weight: Array, sd: float) -> Iterator[_Fit]:
    gram, score = basis.T @ (weight[:, None] * basis), basis.T @ (weight * y)

    def moments(roughness: float) -> tuple[np.ndarray, np.ndarray]:
        covariance = np.linalg.inv(gram + penalty / (_UNDERSMOOTHING * roughness) ** 2)
        return basis @ (covariance @ score), np.sum(basis @ covariance * basis, axis=1)

    for roughness in sd * _ROUGHNESSES:
        precision = gram + penalty / roughness**2
        fit = score @ np.linalg.solve(precision, score) - np.linalg.slogdet(precision)[1]
        evidence = (fit - weight @ y**2) / 2 - (len(gram) - 2) * np.log(roughness)
        yield evidence, partial(moments, roughness)


def _spline(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a basis of linear pieces, and the penalty on its squared second derivative."""
    scales = [numbers, np.log(numbers)] if numbers.min() > 0 else [numbers]
    x = min(((v - v.mean()) / v.std() for v in scales), key=lambda z: abs(np.mean(z**3)))
    # Knots that nearly touch would make the penalty singular.
    knots = np.unique(np.quantile(x, np.linspace(0, 1, min(len(x), _MOST_KNOTS))).round(2))
    steps, units = np.diff(knots), np.eye(len(knots))
    bends = np.diff(np.diff(units, axis=0) / steps[:, None], axis=0)
    basis = np.transpose([np.interp(x, knots, unit) for unit in units])
    return basis, bends.T @ (2 * bends / (steps[1:] + steps[:-1])[:, None])


@one_thread()
def peer_levels(observations: Observations, peers: np.ndarray) -> PeerLevels:
    """Return the peers' level for each row. `peers` numbers the groups from 0, or is floats."""
    smooth = partial(_by_group, peers)
    if peers.dtype.kind == "f":
        smooth = partial(_by_spline, *_spline(peers))
    family, reach = observations.family, observations.link_scale
    with np.errstate(divide="ignore"):
        centre = float(np.clip(family.link(pooled_level(observations)), -40 * reach, 40 * reach))
    centre = centre if family.is_count else float(observations.y.mean())
    mean = np.zeros(len(peers))
    for _ in range(12):
        fitted = mean
        score, information, _ = observations.derivatives(centre + fitted)
        noise = 1 / np.maximum(information, 1e-12 / reach**2)
        own = fitted + score * noise
        mean, left_out, variance, between = _averaged(smooth, own, noise)
        if family.is_count:
            mean = np.clip(fitted + np.clip(mean - fitted, -1, 1), -_FURTHEST, _FURTHEST)
        if np.max(np.abs(mean - fitted) / np.sqrt(noise)) < 0.02:
            break
    # Counts enter linearly on the natural scale, so that is where a unit is taken out.
    level = centre + left_out
    if family.is_count:
        share = family.inverse_link(centre + fitted) * family.is_bounded
        step = left_out - fitted
        events, others = np.maximum([1 + (1 - share) * step, 1 - share * step], 0.05)
        level = centre + fitted + np.log(events / others)
    return PeerLevels(level, variance, centre + mean, own, noise, left_out, between)


def _averaged(smooth: _Smoother, own: Array, noise: Array) -> tuple[Array, Array, Array, float]:
    """Return the fitted levels, the leave-one-out levels with their variances, and tau2."""
    blended = 1 / (noise + np.median(noise))
    sd = np.sqrt(np.average(own**2, weights=blended) + np.median(noise))
    fits = [
        # The prior on tau is half-Cauchy.
        (evidence + np.log(weight).sum() / 2 + np.log(tau / (sd**2 + tau**2)), tau, weight, moments)
        for tau in sd * _SPREADS
        for weight in [1 / (noise + tau**2)]
        for evidence, moments in smooth(own, weight, sd)
    ]
    chances = softmax([fit[0] for fit in fits])
    chances *= chances > 1e-3 * chances.max()
    sums = np.zeros((4, len(own)))
    for chance, (_, tau, weight, moments) in zip(chances / chances.sum(), fits, strict=True):
        if chance:
            mean, variance = moments()
            rest = np.maximum(1 - weight * variance, 1e-9)
            level = own - (own - mean) / rest
            sums += chance * np.array([mean, level, level**2 + variance / rest, 0 * own + tau**2])
    return sums[0], sums[1], sums[2] - sums[1] ** 2, sums[3, 0]


def peer_tails(
    tested: Observations, peers: PeerLevels, overdispersed: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Return the chances of a result so high, and so low, were the unit on its peers' level.

    The exact test's z is shrunk by the doubt about that level, and may not pass the score test's.
    """
    variance = peers.noise + peers.variance + overdispersed * peers.between
    score = (peers.own - peers.left_out) / np.sqrt(variance)
    exact = -ndtri(TrueLevels(peers.level, 0).tails(tested)) * np.sqrt(peers.noise / variance)
    above, below = ndtr(-np.minimum(exact, [score, -score]))
    return above, below
