"""What each unit's own data say of one measure: its figure, its level, its likelihood."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from reportkit.data.table import MeasureTable, UnitTable
from reportkit.likelihoods.counts import totals
from reportkit.likelihoods.scale import Scale
from reportkit.parameters import Parameters
from reportkit.stats.case_mix import Slopes, deflated
from reportkit.stats.families import Family, Observations
from reportkit.stats.funnel import pooled_level
from reportkit.stats.own import (
    Design,
    OwnEstimates,
    columns_of,
    count_range,
    effective_counts,
    offset_of,
    own_estimates,
)
from reportkit.stats.ranges import as_if_shown, with_ranges_filled
from reportkit.stats.ranks import identical_units
from reportkit.stats.threads import one_thread

if TYPE_CHECKING:
    from reportkit.likelihoods.panel import Panel


class Rows(NamedTuple):
    """A model's input. Only case mix gives a unit several rows, and a `design`: how each row's
    offset moves with standard normal errors in the coefficients."""

    observations: Observations
    unit: np.ndarray | None = None
    design: Design | None = None

    def __repr__(self) -> str:
        return "<Rows>"


@dataclass(frozen=True, eq=False, repr=False)
class CaseMix:
    terms: tuple[str, ...]
    slopes: Slopes
    # Whether each term splits people into parts with no small count. Only a printed table asks.
    reportable: Callable[[], np.ndarray]


class Settled(NamedTuple):
    """What would follow from the rows, where it is given instead: by a notebook, or by a whole
    of which this is part."""

    own: OwnEstimates
    per_unit: Observations
    figures: pd.DataFrame
    pooled: float


@dataclass(frozen=True, eq=False, repr=False)
class Likelihood:
    """Every array has one entry per row of `units`. Small counts are already ranges."""

    data: UnitTable  # with this measure alone, as it may be published
    rows: Rows
    scale: Scale  # between the model's link scale and the units of `ranks.csv`
    adjustment: CaseMix | None  # for case mix, from people's rows
    design_effect: np.ndarray  # by which the counts in `rows` have been divided
    cluster_correlation: float | None
    source: UnitTable  # which was weighed, and from which each period can be weighed alone
    private: UnitTable | None = None  # before withholding: for the analyst's terminal, and no file
    settled: Settled | None = None
    edited: bool = False  # a notebook's own estimates are not the usual ones
    panel: "Panel | None" = None  # all the periods, where this is the latest

    def __len__(self) -> int:
        return len(self.measure.rows)

    @property
    def settings(self) -> Parameters:
        return self.data.settings

    @property
    def measure(self) -> MeasureTable:
        return self.data.measures[0]

    @property
    def period(self) -> str:
        """Of one period's evidence. Empty where the table has none."""
        return self.data.units["period"].iloc[-1] if self.data.periods else ""

    @property
    def past(self) -> "tuple[Likelihood, ...]":
        """Return the earlier periods, earliest first."""
        return tuple(map(self.panel.of, self.data.periods[:-1])) if self.panel else ()

    @property
    def benchmark(self) -> float | None:
        """Its value in this period, in the units of `ranks.csv`, if the table has one."""
        given = self.data.benchmark
        return given.rows["value"].get(self.period) if given else None

    @property
    def family(self) -> Family:
        return self.rows.observations.family

    @cached_property
    def units(self) -> pd.DataFrame:
        """The measure's rows, under their units' labels."""
        rows = self.measure.rows
        labels = self.data.units.iloc[rows["unit"]].reset_index(drop=True)
        return labels.join(rows.drop(columns="unit"))

    @cached_property
    @one_thread()
    def per_unit(self) -> Observations:
        """One row a unit, for tests: under case mix, the effective counts."""
        return self.settled.per_unit if self.settled else effective_counts(*self.rows)

    @cached_property
    def tested(self) -> Observations:
        """Return `per_unit` with each rounded count as all that it could be, so that rounding
        can take a flag away and never give one."""
        data, units = self.per_unit, self.units
        if "reach" not in units or not units["reach"].any():
            return data
        data = deflated(data, 1 / units["rounding_effect"].to_numpy())
        least, most = count_range(data)
        reach = (units["reach"] * units["rounding_effect"] / self.design_effect).to_numpy()
        most = np.minimum(most + reach, data.family.ceiling(data.size))
        return replace(data, y=np.maximum(least - reach, 0), y_max=most)

    @property
    def inputs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each unit's count or estimate, its size or variance, and its offset for case mix."""
        return self.per_unit.y, self.per_unit.size, offset_of(self.per_unit)

    @cached_property
    @one_thread()
    def own(self) -> OwnEstimates:
        """Each unit's level on its own data, and its variance: the fixed effects."""
        if self.settled:
            return self.settled.own
        own = with_ranges_filled(own_estimates(*self.rows), self.per_unit)
        # Of the very smallest nothing is known, and any other level would be a verdict on them.
        blank = self.units["size_withheld"] & self.hidden
        if not blank.any():
            return own
        return replace(own, mean=np.where(blank, self.pooled_level, own.mean))

    @property
    def by_formula(self) -> np.ndarray:
        """The units whose own level needs no regression, and has no range to fill in."""
        return ~self.hidden & (self.adjustment is None)

    def with_own(self, level: ArrayLike, variance: ArrayLike) -> Self:
        """With a notebook's own levels and variances, for the units that a formula can serve."""
        mean = np.where(self.by_formula, level, self.own.mean)
        variance = np.where(self.by_formula, variance, self.own.variance)
        own = replace(self.own, mean=mean, variance=variance)
        usual = np.allclose([mean, variance], [self.own.mean, self.own.variance], 1e-6, 1e-8)
        settled = Settled(self.own if usual else own, self.per_unit, self.figures, self.pooled)
        return replace(self, settled=settled, edited=not usual)

    @cached_property
    def noise(self) -> np.ndarray:
        """Each own variance, as it would be with no count hidden."""
        return as_if_shown(self.own.variance, self.per_unit)

    def log_likelihood(self, unit: int, levels: np.ndarray) -> np.ndarray:
        """Of one unit's data, at each of these levels."""
        observations, owner, _ = self.rows
        rows = observations.take(np.array([unit]) if owner is None else owner == unit)
        return np.array([rows.log_likelihood(level).sum() for level in levels])

    def take(self, wanted: np.ndarray) -> Self:
        """Return the units where this mask is true, with the whole's scale and coefficients."""
        figures = self.figures[wanted].reset_index(drop=True)
        (observations, unit, design), per_unit = self.rows, self.per_unit.take(wanted)
        part = Rows(observations.take(wanted) if unit is None else per_unit)
        if unit is not None and design is not None:
            kept = wanted[unit]
            part = Rows(observations.take(kept), np.cumsum(wanted)[unit[kept]] - 1, design[kept])
        return replace(
            self,
            data=self.data.take(wanted),
            rows=part,
            design_effect=self.design_effect[wanted],
            private=None,
            settled=Settled(self.own.take(wanted), per_unit, figures, self.pooled_over(per_unit)),
        )

    @property
    def higher_is_better(self) -> bool:
        return self.measure.spec.better == "higher"

    @property
    def adjusted(self) -> bool:
        """Whether units are ranked on a case-mix adjusted rate, with the crude one beside it."""
        has_expected = self.measure.shape == "proportion" and "expected" in self.units
        return has_expected or self.adjustment is not None

    @property
    def focus(self) -> np.ndarray:
        """Positions of the units to highlight."""
        return self.data.highlighted

    @cached_property
    def size_role(self) -> str | None:
        units = self.units
        roles = ("trials", "exposure", "expected")
        return next((role for role in roles if role in units and (units[role] > 0).any()), None)

    @cached_property
    def size(self) -> np.ndarray:
        """Cases, exposure or expected count; for bare estimates, their precision."""
        if not self.size_role:
            return 1 / self.own.variance
        sizes = self.units[self.size_role]
        return sizes.where(sizes > 0, sizes[sizes > 0].median()).to_numpy()

    @cached_property
    def twins(self) -> np.ndarray:
        """A label shared by units with identical data."""
        return identical_units(*columns_of(self.per_unit))

    @property
    def with_data(self) -> np.ndarray:
        """Positions of all but the units that are too small for anything of them to be shown."""
        return np.flatnonzero(~(self.units["size_withheld"] & self.hidden))

    @property
    def hidden(self) -> np.ndarray:
        """Whether each unit's count is known only as a range, by our rule or the file's."""
        return self.per_unit.censored

    @cached_property
    def figures(self) -> pd.DataFrame:
        """Labels, counts, `observed` and any `adjusted` rate, blank wherever a count is hidden."""
        if self.settled:
            return self.settled.figures
        units, factor = self.units, self.measure.file_scale or 1
        labels = units.filter(["unit", "name", "group", "period"])
        if self.measure.shape == "estimate":
            sizes = units.filter(["trials", "exposure"]).mask(units["size_withheld"], axis=0)
            return labels.assign(observed=units["estimate"]).join(sizes)
        counts = units.filter(["events", "trials", "exposure", "expected"])
        counts = counts.mask(units["size_withheld"], axis=0)
        counts["events"] = counts["events"].mask(self.per_unit.censored | units["withheld"])
        share = counts["events"] / units.get("effective", counts.iloc[:, 1])
        figures = labels.assign(observed=factor * share)
        if "expected" in counts and self.adjusted:
            figures["adjusted"] = factor * units["base"] * counts["events"] / counts["expected"]
        elif self.adjusted:
            adjusted = self.scale.back(self.own.mean)
            figures["adjusted"] = figures["observed"].mask((share > 0) & (share < 1), adjusted)
        return figures.join(counts)

    @property
    def compared(self) -> pd.Series:
        """The unshrunk figure that a naive table would rank."""
        return self.figures["adjusted" if self.adjusted else "observed"]

    @property
    def printed_limits(self) -> np.ndarray | None:
        """(2, units): the file's own intervals, where they are those that the report wants."""
        settings, units = self.settings, self.units
        as_asked = settings.level == settings.ci_level and (settings.design_effect or 1) == 1
        if "ci_low" in units and as_asked and settings.method == "calibrated":
            return units[["ci_low", "ci_high"]].to_numpy().T
        return None

    @cached_property
    def pooled(self) -> float:
        """The figure for all units taken together."""
        if self.settled:
            return self.settled.pooled
        if self.measure.people:
            return pooled_level(totals(self.units, "trials"))
        return self.pooled_over(self.per_unit)

    @property
    def pooled_level(self) -> np.ndarray:
        """The same on the link scale."""
        return self.scale.forward(np.array(self.pooled))

    def pooled_over(self, units: Observations) -> float:
        return float(self.from_natural(np.array(pooled_level(units))))

    def from_natural(self, values: np.ndarray) -> np.ndarray:
        """From the model's proportion, rate, ratio or mean to the units of `ranks.csv`."""
        with np.errstate(divide="ignore"):
            return self.scale.back(self.family.link(values))

    def to_natural(self, value: float) -> float:
        """The reverse, or NaN for a value that the measure cannot take."""
        with np.errstate(all="ignore"):
            level = self.scale.forward(np.array(value))
        return float(self.family.inverse_link(level)) if np.isfinite(level) else np.nan
