"""Integrate over a few parameters by adaptive importance sampling, with no random numbers.

Each round places an evenly spread set of points under a proposal fitted to the rounds before.
Every point is kept and weighed against the mixture of all the proposals (Cornuet, Marin, Mira
and Robert, 2012).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logit

POINTS_A_ROUND = 192
MOST_ROUNDS = 25
ENOUGH_POINTS = 150  # effective sample size
_LEADERS = 20  # no point may steer the next proposal more than the 20th heaviest does
_LOGISTIC_SCALE = 0.62  # a little wider than the points it is fitted to


@dataclass(frozen=True, eq=False)
class WeightedPoints:
    points: np.ndarray  # (points, parameters)
    weights: np.ndarray  # they sum to 1
    log_evidence: float


@dataclass(frozen=True, eq=False)
class WeightedSample:
    """Plausible distributions of several forms, in order of their SDs."""

    forms: dict[str, float]  # each form's posterior chance
    weight: np.ndarray
    sd: np.ndarray

    def at(self, shares: ArrayLike) -> np.ndarray:
        """Return the members that lie at these shares of the total weight."""
        return np.searchsorted(np.cumsum(self.weight)[:-1], shares)

    def spaced(self, count: int) -> np.ndarray:
        """Return members that stand for the whole sample, with equal weights."""
        return self.at((np.arange(count) + 0.5) / count)


def integrate(
    log_density: Callable[[np.ndarray], np.ndarray], centre: np.ndarray, sd: np.ndarray
) -> WeightedPoints:
    """Sample an unnormalised density, starting from a guess at its centre and SDs."""
    root, proposals = np.diag(sd), []
    points, target, mixture = np.empty((0, len(centre))), np.empty(0), np.empty(0)
    for rounds in range(1, MOST_ROUNDS + 1):
        proposal = _Proposal(centre, _LOGISTIC_SCALE * root)
        proposals.append(proposal)
        fresh = proposal.place(len(points))
        under_all = sum(each.density(fresh) for each in proposals)
        mixture = np.append(mixture + proposal.density(points), under_all)
        points, target = np.vstack([points, fresh]), np.append(target, log_density(fresh))
        log_weights = target - np.log(mixture / rounds)
        heaviest = log_weights.max()
        weights = np.exp(log_weights - heaviest)
        if weights.sum() ** 2 >= ENOUGH_POINTS * (weights @ weights):
            break
        centre, root = _refit(points, log_weights, centre)
    return WeightedPoints(points, weights / weights.sum(), heaviest + np.log(weights.mean()))


def _refit(
    points: np.ndarray, log_weights: np.ndarray, previous: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    weights = np.exp(np.minimum(log_weights - np.partition(log_weights, -_LEADERS)[-_LEADERS], 0))
    weights /= weights.sum()
    # Spread is measured from the previous centre, so a proposal on the move stays long enough.
    deviations = points - previous
    covariance = deviations.T @ (weights[:, None] * deviations)
    return weights @ points, np.linalg.cholesky(covariance + 1e-9 * np.diag(np.diag(covariance)))


class _Proposal:
    """Independent logistic variables, sheared by `root`: tails heavier than a normal's."""

    def __init__(self, centre: np.ndarray, root: np.ndarray) -> None:
        self.centre, self.root, self.inverse = centre, root, np.linalg.inv(root)
        self.volume = np.prod(np.diag(root))

    def place(self, start: int) -> np.ndarray:
        """The next points of a Kronecker sequence, which steps by roots of primes."""
        steps = np.sqrt([2, 3, 5, 7, 11, 13, 17][: len(self.centre)])
        uniform = (np.arange(start + 1, start + 1 + POINTS_A_ROUND)[:, None] * steps) % 1
        return self.centre + logit(uniform) @ self.root.T

    def density(self, points: np.ndarray) -> np.ndarray:
        tail = np.exp(-np.abs(self.inverse @ (points - self.centre).T))
        return np.prod(tail / (1 + tail) ** 2, axis=0) / self.volume
