"""A directly standardised rate, as a Poisson count in its effective population."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from reportkit.data.measures.ages import Standard
from reportkit.data.small_counts import Rounding
from reportkit.data.table import Benchmark, MeasureTable
from reportkit.likelihoods.likelihood import Likelihood
from reportkit.likelihoods.scale import Scale, log_scale
from reportkit.parameters import Parameters
from reportkit.stats.case_mix import deflated
from reportkit.stats.families import POISSON, Observations
from reportkit.stats.funnel import Funnel, funnel
from reportkit.stats.standardised import Dobson, effective_population, fill_ranges

FEWEST_EVENTS = 10  # for a rate to be printed, as in England's public health statistics
LEAST_CERTAIN = 0.5  # the share of a printed rate that its ranges' lower ends must account for


def with_rates(measure: MeasureTable, settings: Parameters) -> MeasureTable:
    """With each unit's `rate` and its `variance`, from counts whose ranges have been `filled`."""
    standard = measure.standard
    assert standard
    least, most, people = (
        standard.by_age(measure.rows, role) for role in ("events", "events_max", "exposure")
    )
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
    return replace(
        measure, rows=standard.with_cells(rows, filled=filled, range_variance=range_variance)
    )


def pooled_rate(measure: MeasureTable) -> float:
    """The standardised rate of all the units taken as one."""
    standard = measure.standard
    assert standard
    events, people = (standard.by_age(measure.rows, role) for role in ("filled", "exposure"))
    events = events / _age_known(measure)
    return float(standard.weights @ (events.sum(axis=0) / people.sum(axis=0)))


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
        assert self.measure.standard
        return self.measure.standard

    @property
    def by_age(self) -> tuple[np.ndarray, ...]:
        """(units, groups): events, with any range filled; the variance of that; and
        populations, cut in proportion to any events of unknown age."""
        events, range_variance, people = (
            self.standard.by_age(self.units, role)
            for role in ("filled", "range_variance", "exposure")
        )
        return events, range_variance, people * _age_known(self.measure)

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
        units, effect = self.units, self.design_effect
        rate, variance, events = (
            units[["rate", "variance", "filled"]].where(units["printed"], axis=0).to_numpy().T
        )
        return Dobson(rate, variance * effect, events / effect)

    def dobson_test(self, centre: float) -> Funnel:
        """It agrees with Dobson's limits, and puts each unit at the size that their width implies.
        A unit with no printed rate has the exact test of its effective count."""
        (rate, variance, _), data = self.dobson, self.per_unit
        test = funnel(deflated(data, np.nan_to_num(data.size * variance / rate, nan=1)), centre)
        above, below = np.where(
            np.isnan(rate), [test.p_above, test.p_below], self.dobson.tails(centre)
        )
        return replace(test, p_above=above, p_below=below)
