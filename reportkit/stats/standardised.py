"""Directly standardised rates: Dobson's limits, and age groups whose counts are only ranges."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from reportkit.stats.families import POISSON, Observations

_ROUNDS = 40
_PRIOR_EVENTS = 2  # at the usual rate, so that a unit with nothing but ranges has a level


class Dobson(NamedTuple):
    """The Poisson limits of the total count, by Byar's formula, moved and stretched to the rate."""

    rate: np.ndarray
    variance: np.ndarray
    events: np.ndarray

    def limits(self, level: float) -> np.ndarray:
        """(2, units)."""
        count, z = (
            self.events + np.array([[0], [1]]),
            ndtri((1 + level) / 2) * np.array([[-1], [1]]),
        )
        byar = count * (1 - 1 / (9 * count) + z / (3 * np.sqrt(count))) ** 3
        return np.maximum(
            self.rate + np.sqrt(self.variance / self.events) * (byar - self.events), 0
        )

    def tails(self, reference: float) -> np.ndarray:
        """(2, units): the tail chances at which the lower and upper limits meet this rate."""
        due = self.events + (reference - self.rate) * np.sqrt(self.events / self.variance)
        count = self.events + np.array([[0], [1]])
        z = 3 * np.sqrt(count) * (np.cbrt(due / count) - 1 + 1 / (9 * count))
        return ndtr(z * np.array([[1], [-1]]))


def fill_ranges(
    least: np.ndarray, most: np.ndarray, people: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance of each count within its range. All are (units, age groups).

    A count is taken to be Poisson, at its age group's rate times its unit's level. Both come from
    the filled table in turn, by expectation and maximisation.
    """
    ranged, events, range_variance = most > least, (least + most) / 2, np.zeros(least.shape)
    if not ranged.any():
        return events, range_variance
    cells = Observations(POISSON, least[ranged], np.ones(ranged.sum()), y_max=most[ranged])
    level = np.ones(len(events))
    for _ in range(_ROUNDS):
        usual = people * np.maximum(events.sum(axis=0), 0.5) / (level @ people)
        level = (events.sum(axis=1) + _PRIOR_EVENTS) / (usual.sum(axis=1) + _PRIOR_EVENTS)
        mean = (level[:, None] * usual)[ranged]
        score, information, _slope = cells.derivatives(np.log(mean))
        events[ranged], range_variance[ranged] = mean + score, np.maximum(mean - information, 0)
    return np.clip(events, least, most), range_variance


def effective_population(weights: np.ndarray, people: np.ndarray, events: np.ndarray) -> np.ndarray:
    """The population in which a plain rate would be as precise as each unit's standardised one.

    It takes all units' pattern of rates by age. A unit's own would make it surest of its rate
    just when, by luck, it had no events in a small and heavily weighted group.
    """
    shares = weights * events.sum(axis=0) / people.sum(axis=0)
    return shares.sum() / ((weights / people) @ shares)
