"""People's scores within units: how widely they vary, and the plain mixed model of them."""

from typing import NamedTuple

import numpy as np

from reportkit.stats.case_mix import Slopes
from reportkit.stats.own import unit_means

# Each unit's own variance is blended with the usual one, which counts for so many people.
PRIOR_PEOPLE = 10


class Spreads(NamedTuple):
    """Variances of one person's score about their unit's mean."""

    own: np.ndarray  # (units,)
    usual: float
    blended: np.ndarray  # (units,)


def spreads(squares: np.ndarray, people: np.ndarray, design_effect: np.ndarray) -> Spreads:
    """From each unit's sum of squared residuals. A few scores say little of their own spread."""
    freedom = people / design_effect - 1
    known = freedom > 1e-6
    own = np.divide(squares, people - design_effect, out=np.zeros(len(people)), where=known)
    trust = known * freedom / (freedom + PRIOR_PEOPLE)
    usual = float(trust @ own / max(trust.sum(), 1e-300))
    return Spreads(own, usual, trust * own + (1 - trust) * usual)


def fit_scores(
    score: np.ndarray, people: np.ndarray, unit: np.ndarray, design: np.ndarray
) -> tuple[Slopes, float]:
    """The slopes and the one residual variance of a random-intercept model, by maximum likelihood.

    Given the share of the variance that lies between units, the rest is least squares on sums
    within and between units. So the people are passed over once.
    """
    from scipy.optimize import minimize_scalar

    columns, size = np.column_stack([design, score]), np.bincount(unit, people)
    columns -= people @ columns / size.sum()
    scale = np.sqrt(people @ columns**2 / size.sum())
    columns /= np.where(scale > 0, scale, 1)
    means = unit_means(columns, people, unit)
    columns -= means[unit]
    within = columns.T @ (people[:, None] * columns)

    def fit(share: float) -> tuple[float, np.ndarray, np.ndarray, float]:
        inflation = 1 + size * share / (1 - share)
        weight = size / inflation
        between = means - weight @ means / weight.sum()
        sums = within + between.T @ (weight[:, None] * between)
        # The small ridge settles columns that repeat each other.
        inverse = np.linalg.inv(sums[:-1, :-1] + 1e-9 * np.diag(np.diag(sums)[:-1] + 1))
        slopes = inverse @ sums[:-1, -1]
        residual = max(sums[-1, -1] - slopes @ sums[:-1, -1], 1e-12) / size.sum()
        return size.sum() * np.log(residual) + np.log(inflation).sum(), slopes, inverse, residual

    best = minimize_scalar(lambda s: fit(s)[0], bounds=(0, 1 - 1e-9), options={"xatol": 1e-10})
    _, slopes, inverse, residual = fit(best.x)
    back = scale[-1] / np.where(scale > 0, scale, 1)[:-1]
    root = back[:, None] * np.linalg.cholesky(residual * (inverse + inverse.T) / 2)
    return Slopes(back * slopes, root), float(residual * scale[-1] ** 2)
