"""People's scores within units: how widely they vary, and the plain mixed model of them."""

from typing import NamedTuple

import numpy as np

from reportkit.stats.case_mix import Slopes
from reportkit.stats.own import unit_means

PRIOR_PEOPLE = 10  # that the usual variance counts for, beside a unit's own
SKEWED = 0.5  # scores with less skewness than this are modelled as they are
MOST_SKEWED = 3  # any more comes from scores too rare to shape most units' errors
STEEPEST = 3  # the slope at which a log goes on as a straight line, so that every mean has a level


class Unskewed(NamedTuple):
    """A shifted log, m + c log(1 + (x - m)/c), on which the error of a mean is symmetric.

    To first order that takes c to be three SDs over the skewness, for any number of people.
    """

    middle: float
    reach: float

    def slope(self, x: np.ndarray) -> np.ndarray:
        return 1 / np.maximum(1 + (x - self.middle) / self.reach, 1 / STEEPEST)

    def forward(self, x: np.ndarray) -> np.ndarray:
        slope = self.slope(x)
        beyond = x - self.middle - self.reach * (1 / slope - 1)
        return self.middle - self.reach * np.log(slope) + STEEPEST * beyond

    def back(self, level: np.ndarray) -> np.ndarray:
        steps = (level - self.middle) / self.reach
        curved = np.clip(steps, -np.log(STEEPEST), 50)
        return self.middle + self.reach * (np.expm1(curved) + (steps - curved) / STEEPEST)


class ScoreSpread(NamedTuple):
    """How people's scores lie about their units' means."""

    sd: float
    skewness: float
    relative_se: float  # the standard error of their variance, as a share of it

    @classmethod
    def of(cls, residuals: np.ndarray, people: np.ndarray) -> "ScoreSpread":
        sd = float(np.sqrt(np.average(residuals**2, weights=people)))
        third, fourth = (np.average((residuals / sd) ** n, weights=people) for n in (3, 4))
        return cls(sd, float(third), float(np.sqrt(max(fourth - 1, 0) / people.sum())))

    @property
    def prior_people(self) -> float:
        """Skewed scores say less of their own spread, since most samples miss the long tail."""
        return PRIOR_PEOPLE * (1 + self.skewness**2)

    def curve(self, middle: float) -> Unskewed | None:
        if abs(self.skewness) < SKEWED:
            return None
        return Unskewed(middle, 3 * self.sd / max(-MOST_SKEWED, min(self.skewness, MOST_SKEWED)))

    def blended(self, own: np.ndarray, freedom: np.ndarray) -> tuple[np.ndarray, float]:
        """Each unit's variance drawn towards the usual one; and that, which is taken one standard
        error high, because too low a guess does more harm."""
        trust = freedom / (freedom + self.prior_people)
        usual = (1 + self.relative_se) * float(freedom @ own / freedom.sum())
        return trust * own + (1 - trust) * usual, usual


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
