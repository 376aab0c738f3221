"""What each unit's own data say: a table of any shape becomes one statistical model's input."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logit

from reportkit.analysis.people import Adjustment, adjust, design_effect_of
from reportkit.analysis.scale import (
    NATURAL,
    Scale,
    errors_from_intervals,
    log_odds_scale,
    log_scale,
    symmetric_scale,
)
from reportkit.analysis.withhold import withhold_small_counts
from reportkit.data.table import UnitTable
from reportkit.data.units.nouns import with_noun
from reportkit.data.values.ids import match_units
from reportkit.errors import InputError
from reportkit.parameters import Parameters
from reportkit.stats.clusters import deflated
from reportkit.stats.families import Family, Observations, inverse_link, link
from reportkit.stats.funnel import pooled_level
from reportkit.stats.own import OwnEstimates, effective_counts, own_estimates
from reportkit.stats.ranges import with_ranges_filled
from reportkit.stats.ranks import identical_units
from reportkit.stats.threads import one_thread

# Below this rate, observed over expected is a ratio of Poisson counts, as publishers treat it.
# Above it, that would overstate the errors and could put an adjusted rate over 100%.
RARE = 0.1


class Rows(NamedTuple):
    """A model's input. Only case mix gives a unit several rows, and a `design`: how each row's
    offset moves with standard normal errors in the coefficients."""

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
    _: KW_ONLY
    adjustment: Adjustment | None = None  # for case mix, from people's rows
    design_effect: np.ndarray | float = 1.0  # by which the counts in `rows` have been divided
    cluster_correlation: float | None = None
    private: UnitTable | None = None  # before withholding: for the analyst's terminal, and no file

    def __len__(self) -> int:
        return len(self.table.units)

    @property
    def higher_is_better(self) -> bool:
        return self.settings.better == "higher"

    @property
    def adjusted(self) -> bool:
        """Whether units are ranked on a case-mix adjusted rate, with the crude one beside it."""
        has_expected = self.table.shape == "proportion" and "expected" in self.table.units
        return has_expected or self.adjustment is not None

    @property
    def suppress_below(self) -> int:
        return self.settings.small_count_rule

    @cached_property
    def focus(self) -> np.ndarray:
        """Positions of the units to highlight."""
        ids = match_units(self.settings.focus, self.table.units, groups=True)
        return np.flatnonzero(self.table.units["unit"].isin(ids))

    @cached_property
    def size_role(self) -> str | None:
        units = self.table.units
        roles = ("trials", "exposure", "expected")
        return next((role for role in roles if role in units and (units[role] > 0).any()), None)

    @cached_property
    def size(self) -> np.ndarray:
        """Cases, exposure or expected count; for bare estimates, their precision."""
        if not self.size_role:
            return 1 / self.own.variance
        sizes = self.table.units[self.size_role]
        return sizes.where(sizes > 0, sizes[sizes > 0].median()).to_numpy()

    @cached_property
    def twins(self) -> np.ndarray:
        """A label shared by units with identical data."""
        data = self.per_unit
        return identical_units(
            *(c for c in (data.y, data.size, data.offset, data.y_max) if c is not None)
        )

    @property
    def with_data(self) -> np.ndarray:
        """Positions of all but the units that are too small for anything of them to be shown."""
        return np.flatnonzero(~(self.table.units["size_withheld"] & self.hidden))

    @property
    def hidden(self) -> np.ndarray:
        """Whether each unit's count is known only as a range, by our rule or the file's."""
        return self.per_unit.censored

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
    def printed_limits(self) -> np.ndarray | None:
        """(2, units): the file's own intervals, where they are those that the report wants."""
        settings, units = self.settings, self.table.units
        as_asked = settings.level == settings.ci_level and (settings.design_effect or 1) == 1
        if "ci_low" in units and as_asked and settings.method == "calibrated":
            return units[["ci_low", "ci_high"]].to_numpy().T
        return None

    @cached_property
    def pooled(self) -> float:
        """The figure for all units taken together."""
        if self.table.people:
            return pooled_level(_totals(self.table.units, "trials"))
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
    observations, scale = (_estimates if table.shape == "estimate" else _counts)(public, settings)
    design_effect, correlation = np.full(len(observations), settings.design_effect or 1.0), None
    if public.people and settings.cluster:
        design_effect, correlation = design_effect_of(public.people, observations)
    rows, adjustment = Rows(deflated(observations, design_effect)), None
    pooled = float(scale.back(link(observations.family, pooled_level(observations))))
    if public.people and public.people.terms:
        adjustment = adjust(public.people, observations, design_effect, pooled, settings)
        rows = Rows(adjustment.observations, adjustment.unit, adjustment.design)
        scale = adjustment.scale
    per_unit = effective_counts(*rows)
    own = with_ranges_filled(own_estimates(*rows), per_unit)
    if table.shape != "estimate" and (blank := public.units["size_withheld"]).any():
        # Of these nothing is known, and any other level would be a verdict on them.
        own = replace(own, mean=np.where(blank, scale.forward(np.array(pooled)), own.mean))
    evidence = Evidence(
        public,
        settings,
        rows,
        scale,
        own,
        per_unit,
        adjustment=adjustment,
        design_effect=design_effect,
        cluster_correlation=correlation,
        private=table if public.units["withheld"].any() else None,
    )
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
