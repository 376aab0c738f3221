"""Simulated counties with known true ranks, shaped like the US county health measures."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit

from reportkit.stats.composite.measures import IndexMeasure
from reportkit.stats.families import Family, Observations

# Nine age groups under 75: share of the population, deaths per person-year, years lost by a death.
AGE_SHARES = np.array([0.014, 0.055, 0.146, 0.139, 0.136, 0.163, 0.135, 0.087, 0.066])
DEATH_RATES = np.array([700, 35, 20, 95, 120, 220, 450, 950, 2200]) / 1e5
YEARS_LOST = np.array([74.5, 72, 65, 55, 45, 35, 25, 15, 5])
AGES = len(AGE_SHARES)
ONE_AGE = 6  # the group that stands for all deaths where they are not split by age

# Then fair or poor health, poor physical days, poor mental days, and low birth weight.
CENTRES = np.append(np.log(DEATH_RATES), [-1.7, 1.27, 1.2, -2.5])
UNIT_SDS = np.array([0.2, 0.27, 0.27, 0.32, 0.29, 0.27, 0.23, 0.18, 0.13, 0.25, 0.16, 0.14, 0.14])
# Loadings on general health, on deaths among the young, and on self-reported health.
LOADINGS = np.array(
    [
        [0.55, 0.55, 0.55, 0.55, 0.75, 0.88, 0.92, 0.9, 0.8, 0.75, 0.7, 0.62, 0.55],
        [0.2, 0.6, 0.7, 0.7, 0.55, 0.3, 0.1, -0.1, -0.2, 0, 0, 0, 0],
        [0, 0, 0, 0, 0, 0, 0, 0, 0, 0.5, 0.65, 0.45, -0.1],
    ]
)
WEIGHTS = np.array([50, 10, 10, 10, 20])
FEWEST_EVENTS, FEWEST_RESPONDENTS = 10, 50


@dataclass(frozen=True)
class Scenario:
    name: str
    counties: int
    states: int = 1
    spread: float = 1.0  # of the true effects, relative to the real counties'
    correlation: float | None = None  # between every two effects, in place of the real pattern
    shared_error: float = 0.45  # between the three survey measures
    shape: Literal["normal", "heavy", "skewed"] = "normal"  # of the counties' own effects
    size_trend: float = 0.0  # the fall in every effect, in its SDs, for each e-fold of population
    covariates: int = 0
    withheld: bool = True  # small counts and small samples
    by_age: bool = True  # or else deaths are one count, which is much quicker to fit


@dataclass(frozen=True)
class Counties:
    measures: list[IndexMeasure]
    design: np.ndarray | None
    group: np.ndarray | None
    population: np.ndarray
    true_values: np.ndarray  # (measures, counties)
    true_score: np.ndarray  # higher is better

    @property
    def true_rank(self) -> np.ndarray:
        return np.argsort(np.argsort(-self.true_score)) + 1


def simulate(scenario: Scenario, seed: int | list[int]) -> Counties:
    rng = np.random.default_rng(seed)
    count = scenario.counties
    population = np.clip(rng.lognormal(np.log(25_000), 1.4, count), 300, 1e7)
    group = rng.choice(scenario.states, count, p=rng.dirichlet(np.full(scenario.states, 2)))
    design = (rng.random((count, scenario.covariates)) < 0.3).astype(float)

    own = _effects(rng, count, scenario, skewed=scenario.shape == "skewed")
    if scenario.shape == "heavy":
        own *= np.sqrt(3 / rng.chisquare(5, (count, 1)))
    states = 0.9 * _effects(rng, scenario.states, scenario)[group]
    slopes = 0.5 * _effects(rng, scenario.covariates, scenario)
    eta = CENTRES + own + states + (design - 0.3) @ slopes
    eta -= scenario.size_trend * np.outer(np.log(population / 25_000), UNIT_SDS)

    years_lost = np.exp(eta[:, :AGES]) @ (AGE_SHARES * YEARS_LOST)
    values = np.array(
        [
            years_lost if scenario.by_age else np.exp(eta[:, ONE_AGE]),
            expit(eta[:, AGES]),
            *np.exp(eta[:, AGES + 1 : AGES + 3].T),
            expit(eta[:, -1]),
        ]
    )
    z = (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1, ddof=1, keepdims=True)
    events, respondents = (FEWEST_EVENTS, FEWEST_RESPONDENTS) if scenario.withheld else (0, 1)
    measures = [
        (_deaths_by_age if scenario.by_age else _deaths)(rng, eta[:, :AGES], population, events),
        *_survey(rng, eta[:, AGES:-1], population, respondents, scenario.shared_error),
        _births(rng, eta[:, -1], population, events),
    ]
    return Counties(
        measures,
        design if scenario.covariates else None,
        group if scenario.states > 1 else None,
        population,
        values,
        -WEIGHTS @ z / WEIGHTS.sum(),
    )


def _effects(
    rng: np.random.Generator, count: int, scenario: Scenario, skewed: bool = False
) -> np.ndarray:
    def standard(*shape: int) -> np.ndarray:
        return rng.standard_exponential(shape) - 1 if skewed else rng.standard_normal(shape)

    loadings = LOADINGS
    if scenario.correlation is not None:
        loadings = np.full((1, len(CENTRES)), scenario.correlation**0.5)
    own = standard(count, len(CENTRES)) * np.sqrt(1 - np.sum(loadings**2, axis=0))
    return scenario.spread * UNIT_SDS * (standard(count, len(loadings)) @ loadings + own)


def _suppressed(family: Family, counts: np.ndarray, size: np.ndarray, fewest: int) -> Observations:
    small = counts < fewest
    y, y_max = np.where(small, 0, counts), np.where(small, fewest - 1, counts)
    return Observations(family, y, size, y_max=y_max)


def _deaths(
    rng: np.random.Generator, eta: np.ndarray, population: np.ndarray, fewest: int
) -> IndexMeasure:
    person_years = 3 * population * AGE_SHARES[ONE_AGE]
    counts = rng.poisson(person_years * np.exp(eta[:, ONE_AGE]))
    deaths = _suppressed("poisson", counts, person_years, fewest)
    return IndexMeasure(deaths, np.arange(len(eta)), False, WEIGHTS[0], "mortality")


def _deaths_by_age(
    rng: np.random.Generator, eta: np.ndarray, population: np.ndarray, fewest: int
) -> IndexMeasure:
    person_years = (3 * population[:, None] * AGE_SHARES).ravel()
    counts = rng.poisson(person_years * np.exp(eta).ravel())
    deaths = _suppressed("poisson", counts, person_years, fewest)
    unit, age = np.divmod(np.arange(eta.size), AGES)
    years = AGE_SHARES * YEARS_LOST
    return IndexMeasure(
        deaths, unit, False, WEIGHTS[0], "mortality", stratum=age, stratum_weights=years
    )


def _survey(
    rng: np.random.Generator,
    eta: np.ndarray,
    population: np.ndarray,
    fewest: int,
    shared_error: float,
) -> list[IndexMeasure]:
    """Three measures from the same respondents, withheld where there are few."""
    respondents = np.rint(0.2 * population**0.7 * rng.lognormal(0, 0.6, len(eta)))
    unit = np.flatnonzero(respondents >= min(fewest, respondents.max()))
    size, eta = respondents[unit], eta[unit].T
    errors = rng.normal(0, np.sqrt(1 - shared_error), eta.shape)
    errors += rng.normal(0, np.sqrt(shared_error), len(unit))
    p = expit(eta[0])
    poor = np.clip(size * p + errors[0] * np.sqrt(size * p * (1 - p)), 0, size)
    days = eta[1:] + errors[1:] * np.sqrt(5 / size)
    return [
        IndexMeasure(Observations("binomial", poor, size), unit, False, WEIGHTS[1], "morbidity"),
        *(
            IndexMeasure(
                Observations("normal", y, 5 / size), unit, False, w, "morbidity", logged=True
            )
            for y, w in zip(days, WEIGHTS[2:4], strict=True)
        ),
    ]


def _births(
    rng: np.random.Generator, eta: np.ndarray, population: np.ndarray, fewest: int
) -> IndexMeasure:
    births = np.rint(0.09 * population)
    low = _suppressed("binomial", rng.binomial(births.astype(int), expit(eta)), births, fewest)
    return IndexMeasure(low, np.arange(len(eta)), False, WEIGHTS[4], "morbidity")
