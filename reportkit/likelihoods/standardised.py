"""A directly standardised rate, as a Poisson count in its effective population.

Its limits are those of Dobson and others (1991). An age group's count may be only a range.
"""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from reportkit.data.measures.ages import Standard
from reportkit.data.small_counts import Rounding
from reportkit.data.table import Benchmark, MeasureTable
from reportkit.likelihoods.likelihood import Likelihood
from reportkit.likelihoods.scale import Scale, log_scale
from reportkit.parameters import Parameters
from reportkit.stats.case_mix import deflated
from reportkit.stats.families import POISSON, Observations
from reportkit.stats.funnel import Funnel, funnel

_ROUNDS = 40
_PRIOR_EVENTS = 2  # at the usual rate, so that a unit with nothing but ranges has a level

FEWEST_EVENTS = 10  # for a rate to be printed, as in England's public health statistics
LEAST_CERTAIN = 0.5  # the share of a printed rate that its ranges' lower ends must account for


class Dobson(NamedTuple):
    """The Poisson limits of the total count, by Byar's formula, moved and stretched to the rate."""

    rate: np.ndarray
    variance: np.ndarray
    events: np.ndarray

    def limits(self, level: float) -> np.ndarray:
        """(2, units)."""
        count, z = self.events + np.c_[[0, 1]], ndtri((1 + level) / 2) * np.c_[[-1, 1]]
        byar = count * (1 - 1 / (9 * count) + z / (3 * np.sqrt(count))) ** 3
        stretch = np.sqrt(self.variance / self.events)
        return np.maximum(self.rate + stretch * (byar - self.events), 0)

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


def with_rates(measure: MeasureTable, settings: Parameters) -> MeasureTable:
    """With each unit's `rate` and its `variance`, from counts whose ranges have been `filled`."""
    standard = _standard(measure)
    least, most, people = _by_age(measure, "events", "events_max", "exposure")
    filled, range_variance = fill_ranges(least, most, people)
    rounded = measure.rows["rounded"].to_numpy()[:, None] & (most == least) & (least > 0)
    range_variance += rounded * Rounding(0, settings.round_counts).variance
    people = people * _age_known(measure)
    each = standard.weights / people  # what one event adds to the rate
    lowest, rate, highest = (np.sum(each * count, axis=1) for count in (least, filled, most))
    variance, added = (np.sum(each**2 * part, axis=1) for part in (filled, range_variance))
    printed = (least.sum(axis=1) >= FEWEST_EVENTS - 1e-6) & (lowest >= LEAST_CERTAIN * rate)
    # The doubt that ranges add makes a printed rate less precise, and any other a range itself.
    widened = 1 + printed * added / np.maximum(variance, 1e-300)
    reach = ~printed * np.sqrt(3 * added)
    rows = measure.rows.assign(
        rate=rate,
        lowest=np.clip(rate - reach, lowest, rate),
        highest=np.clip(rate + reach, rate, highest),
        variance=variance + added,
        effective=effective_population(standard.weights, people, filled) / widened,
        printed=printed,
    )
    rows = standard.with_cells(rows, filled=filled, range_variance=range_variance)
    return replace(measure, rows=rows)


def pooled_rate(measure: MeasureTable) -> float:
    """The standardised rate of all the units taken as one."""
    events, people = _by_age(measure, "filled", "exposure")
    events = events / _age_known(measure)
    return float(_standard(measure).weights @ (events.sum(axis=0) / people.sum(axis=0)))


def _standard(measure: MeasureTable) -> Standard:
    assert measure.standard
    return measure.standard


def _by_age(measure: MeasureTable, *roles: str) -> list[np.ndarray]:
    """Return each role's (units, age groups) cells."""
    return [_standard(measure).by_age(measure.rows, role) for role in roles]


def _age_known(measure: MeasureTable) -> np.ndarray:
    """Return (units, 1) shares. Events of unknown age are spread like a unit's others."""
    return np.asarray(measure.rows.get("age_known", 1.0)).reshape(-1, 1)


def with_values(benchmark: Benchmark, measure: MeasureTable, settings: Parameters) -> Benchmark:
    """Return the benchmark with each period's standardised rate."""
    rows = benchmark.rows.assign(rounded=benchmark.rows.get("rounded", False))
    rates = (with_rates(replace(measure, rows=rows.loc[[each]]), settings) for each in rows.index)
    return replace(benchmark, rows=rows.assign(value=list(map(pooled_rate, rates))))


def observe(measure: MeasureTable, _: Parameters) -> tuple[Observations, Scale]:
    size, low, high = measure.rows[["effective", "lowest", "highest"]].to_numpy().T
    return Observations(POISSON, size * low, size, y_max=size * high), log_scale()


class StandardisedRates(Likelihood):
    @property
    def standard(self) -> Standard:
        return _standard(self.measure)

    @property
    def by_age(self) -> tuple[np.ndarray, ...]:
        """(units, groups): events, with any range filled; the variance of that; and
        populations, cut in proportion to any events of unknown age."""
        events, variance, people = _by_age(self.measure, "filled", "range_variance", "exposure")
        return events, variance, people * _age_known(self.measure)

    @cached_property
    def figures(self) -> pd.DataFrame:
        units = self.units
        return units.filter(["unit", "name", "group", "period"]).assign(
            observed=units["rate"].where(units["printed"]),
            crude=(units["filled"] / units["exposure"]).mask(self.hidden),
            events=units["events"].mask(units["events_max"] > units["events"]),
            exposure=units["exposure"],
        )

    @cached_property
    def pooled(self) -> float:
        return pooled_rate(self.measure)

    @cached_property
    def dobson(self) -> Dobson:
        """NaN where no rate is printed."""
        printed = self.units[["rate", "variance", "filled"]].where(self.units["printed"], axis=0)
        rate, variance, events = printed.to_numpy().T
        return Dobson(rate, variance * self.design_effect, events / self.design_effect)

    def dobson_test(self, centre: float) -> Funnel:
        """It agrees with Dobson's limits, and puts each unit at the size that their width implies.
        A unit with no printed rate has the exact test of its effective count."""
        (rate, variance, _), data = self.dobson, self.per_unit
        test = funnel(deflated(data, np.nan_to_num(data.size * variance / rate, nan=1)), centre)
        above, below = np.where(np.isnan(rate), test.tails, self.dobson.tails(centre))
        return replace(test, p_above=above, p_below=below)
