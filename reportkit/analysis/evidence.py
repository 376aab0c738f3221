"""What each unit's own data say: a table of any shape becomes one statistical model's input."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logit

from reportkit.analysis.scale import (
    NATURAL,
    Scale,
    errors_from_intervals,
    log_odds_scale,
    log_scale,
    symmetric_scale,
)
from reportkit.analysis.withhold import withhold_small_counts
from reportkit.data.table import People, UnitTable
from reportkit.data.units.nouns import with_noun
from reportkit.data.values.ids import match_units
from reportkit.errors import InputError
from reportkit.parameters import Parameters
from reportkit.stats.families import Family, Observations, inverse_link, link
from reportkit.stats.funnel import pooled_level
from reportkit.stats.own import OwnEstimates, effective_counts, own_estimates
from reportkit.stats.ranks import identical_units
from reportkit.stats.threads import one_thread

# Below this rate, observed over expected is a ratio of Poisson counts, as publishers treat it.
# Above it, that would overstate the errors and could put an adjusted rate over 100%.
RARE = 0.1


class Rows(NamedTuple):
    """A model's input. Only case mix gives a unit several rows and a design."""

    observations: Observations
    unit: np.ndarray | None = None
    design: np.ndarray | None = None

    def __repr__(self) -> str:
        return "<Rows>"


@dataclass(frozen=True, eq=False, repr=False)
class Evidence:
    """Every array has one entry per row of `table.units`, in which small counts are ranges."""

    table: UnitTable
    settings: Parameters
    rows: Rows
    scale: Scale  # between the model's link scale and the units of `ranks.csv`
    own: OwnEstimates
    per_unit: Observations  # one row a unit, for tests
    everyone: Rows | None  # case-mix rows before withholding: for the overall fit alone

    def __len__(self) -> int:
        return len(self.table.units)

    @property
    def higher_is_better(self) -> bool:
        return self.settings.better == "higher"

    @property
    def adjusted(self) -> bool:
        """Whether units are ranked on a case-mix adjusted rate, with the crude one beside it."""
        has_expected = self.table.shape == "proportion" and "expected" in self.table.units
        return has_expected or self.rows.design is not None

    @property
    def suppress_below(self) -> int:
        return self.settings.small_count_rule

    @cached_property
    def focus(self) -> np.ndarray:
        """Positions of the units to highlight."""
        ids = match_units(self.settings.focus, self.table.units, groups=True)
        return np.flatnonzero(self.table.units["unit"].isin(ids))

    @cached_property
    def size(self) -> np.ndarray:
        """Cases, exposure or expected count; for bare estimates, their precision."""
        units = self.table.units
        for column in ("trials", "exposure", "expected"):
            if column in units and (units[column] > 0).any():
                return units[column].where(units[column] > 0, units[column].median()).to_numpy()
        return 1 / self.own.variance

    @cached_property
    def twins(self) -> np.ndarray:
        """A label shared by units with identical data."""
        data = self.per_unit
        columns = [c for c in (data.y, data.size, data.offset, data.y_max) if c is not None]
        return identical_units(
            *columns, *([self.size] if self.settings.size_trend == "yes" else [])
        )

    @cached_property
    def figures(self) -> pd.DataFrame:
        """Labels, counts, `observed` and any `adjusted` rate, blank wherever a count is hidden."""
        units, factor = self.table.units, self.table.file_scale or 1
        labels = units.filter(["unit", "name", "group", "period"])
        if self.table.shape == "estimate":
            return labels.assign(observed=units["estimate"]).join(units.filter(["trials"]))
        counts = units.filter(["events", "trials", "exposure", "expected"])
        counts = counts.mask(units["size_withheld"], axis=0)
        counts["events"] = counts["events"].mask(self.per_unit.censored | units["withheld"])
        share = counts["events"] / counts.iloc[:, 1]
        figures = labels.assign(observed=factor * share)
        if "expected" in counts and self.adjusted:
            average = factor * pooled_level(_totals(units, "trials"))
            figures["adjusted"] = average * counts["events"] / counts["expected"]
        elif self.adjusted:
            adjusted = self.scale.back(self.own.mean)
            figures["adjusted"] = figures["observed"].where(
                ~share.between(0, 1, "neither"), adjusted
            )
        return figures.join(counts)

    @property
    def compared(self) -> pd.Series:
        """The unshrunk figure that a naive table would rank."""
        return self.figures["adjusted" if self.adjusted else "observed"]

    @property
    def reportable_terms(self) -> np.ndarray:
        """Whether each case-mix term splits people into parts with no small count."""
        observations, _, design = self.everyone or self.rows
        assert design is not None
        counts = np.stack([observations.y, observations.size - observations.y])

        def is_safe(column: np.ndarray) -> bool:
            if len(np.unique(column)) != 2:
                return True
            parts = [counts[:, side].sum(axis=1) for side in (column > 0, column <= 0)]
            sizes = np.append(parts, np.sum(parts, axis=1))
            return not ((sizes > 0) & (sizes < self.suppress_below)).any()

        return np.array([is_safe(column) for column in design.T])

    @cached_property
    def pooled(self) -> float:
        """The figure for all units taken together."""
        return float(self.from_natural(np.array(pooled_level(self.per_unit))))

    def from_natural(self, values: np.ndarray) -> np.ndarray:
        """From the model's proportion, rate, ratio or mean to the units of `ranks.csv`."""
        with np.errstate(divide="ignore"):
            return self.scale.back(link(self.per_unit.family, values))

    def to_natural(self, value: float) -> float:
        """The reverse, or NaN for a value that the measure cannot take."""
        with np.errstate(all="ignore"):
            level = self.scale.forward(np.array(value))
        return float(inverse_link(self.per_unit.family, level)) if np.isfinite(level) else np.nan


@one_thread()
def weigh_evidence(table: UnitTable, settings: Parameters) -> Evidence:
    """Withhold small counts, choose the model's family and scale, and estimate each unit alone."""
    public = withhold_small_counts(table, settings)
    if problem := why_unrankable(public, settings):
        raise InputError(f"Nothing in {table.file_name} can be ranked: {problem}.")
    settings = with_noun(settings, table.columns)
    everyone = None
    if public.people and table.people and public.people.terms:
        rows = _case_mix(public.people, public.units)
        everyone = _case_mix(table.people, table.units) if public.units["withheld"].any() else None
        per_unit = effective_counts(*rows)
        scale = _at_average_risk(per_unit, public)
    else:
        build = _estimates if table.shape == "estimate" else _counts
        per_unit, scale = build(public, settings)
        rows = Rows(per_unit)
    own = own_estimates(*rows)
    if table.shape != "estimate" and (blank := public.units["size_withheld"]).any():
        # Of these nothing is known, and the middle of their range would be a verdict on them.
        average = link(per_unit.family, pooled_level(per_unit))
        own = replace(own, mean=np.where(blank, average, own.mean))
    evidence = Evidence(public, settings, rows, scale, own, per_unit, everyone)
    _ = evidence.focus  # a mistyped name should stop the run now, before the slow steps
    return evidence


def why_unrankable(table: UnitTable, settings: Parameters) -> str | None:
    units = table.units
    if len(units) < 2:
        return f"it has only one unit, {units['name'].iloc[0]}, and a rank needs two"
    if "events" not in units:
        return None
    if not units.get("events_max", units["events"]).any():
        return "no unit has any events, so nothing tells them apart"
    if "trials" in units and (units["events"] >= units["trials"]).all():
        return "every case in every unit is an event, so nothing tells them apart"
    if units["size_withheld"].all():
        return f"every unit has under {settings.small_count_rule} cases, so all are withheld"
    return None


def _totals(units: pd.DataFrame, size: str) -> Observations:
    most = units["events_max"].to_numpy() if "events_max" in units else None
    family: Family = "binomial" if size == "trials" else "poisson"
    return Observations(family, units["events"].to_numpy(), units[size].to_numpy(), y_max=most)


def _counts(table: UnitTable, _: Parameters) -> tuple[Observations, Scale]:
    units, factor = table.units, table.file_scale or 1
    if table.shape != "proportion":
        return _totals(units, "exposure" if table.shape == "rate" else "expected"), log_scale(
            factor
        )
    crude = _totals(units, "trials")
    if "expected" not in units:
        return crude, log_odds_scale(factor)
    average = pooled_level(crude)
    if average < RARE:
        return _totals(units, "expected"), log_scale(factor * average)
    risk = np.clip(units["expected"].to_numpy() / crude.size, 1e-9, 1 - 1e-9)
    return replace(crude, offset=logit(risk) - logit(average)), log_odds_scale(factor)


def _estimates(table: UnitTable, settings: Parameters) -> tuple[Observations, Scale]:
    units, scale = table.units, NATURAL
    estimate = units["estimate"].to_numpy()
    if "se" in units:
        errors = units["se"].to_numpy()
    else:
        limits = estimate, units["ci_low"].to_numpy(), units["ci_high"].to_numpy()
        scale = symmetric_scale(*limits)
        estimate, low, high = map(scale.forward, limits)
        errors = errors_from_intervals(estimate, low, high, settings.ci_level)
    if not errors.any():
        raise InputError(f"Every error in {table.file_name} is zero, so chance cannot be weighed.")
    # An error that was rounded to zero is small, not absent.
    errors = np.maximum(errors, errors[errors > 0].min() / 2)
    return Observations("normal", estimate, errors**2), scale


def _case_mix(people: People, units: pd.DataFrame) -> Rows:
    most = None
    if "events_max" in units:
        most = np.where(
            units["withheld"].to_numpy()[people.unit],
            units["events_max"].to_numpy()[people.unit],
            people.events,
        )
    design = people.design - np.average(people.design, axis=0, weights=people.trials)
    return Rows(
        Observations("binomial", people.events, people.trials, y_max=most), people.unit, design
    )


def _at_average_risk(per_unit: Observations, table: UnitTable) -> Scale:
    """Log odds, shifted so that adjusted and crude rates have the same average."""
    shift = logit(pooled_level(_totals(table.units, "trials"))) - logit(pooled_level(per_unit))
    plain = log_odds_scale()
    return replace(
        plain, forward=lambda x: plain.forward(x) - shift, back=lambda x: plain.back(x + shift)
    )
