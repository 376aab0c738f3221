"""The measures of an index, and the parts that the model sees: a measure, or one age group."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportkit.errors import InputError
from reportkit.stats.families import NORMAL, POISSON, Family, Observations

# Counties differ by about a third on a log scale, so three SDs of a measure that has no such
# scale play the part of one log unit in the priors.
SDS_PER_LOG_UNIT = 3.0
NEARLY_EXACT = 1e-3


@dataclass(frozen=True, eq=False)
class IndexMeasure:
    """One measure, with at most one row per unit and stratum. A unit may have no row."""

    observations: Observations
    unit: np.ndarray  # (rows,)
    higher_is_better: bool
    weight: float = 1.0
    domain: str | None = None
    logged: bool = False  # normal observations are the logs of the measure
    stratum: np.ndarray | None = None  # (rows,), such as the age group
    stratum_weights: np.ndarray | None = None  # the measure is the weighted sum of their rates
    smoothed: bool = False  # the publisher has shrunk these estimates, so they are left alone
    withheld: bool = False  # the report's own rule made some of its ranges
    exempt: np.ndarray | None = None  # the units that have no such value, known or unknown

    @property
    def link_family(self) -> Family:
        """The family whose link leads from this measure's own scale to the model's."""
        return POISSON if self.logged else self.observations.family

    @property
    def value_family(self) -> Family:
        """The same, but for the whole measure: a weighted sum of proportions may pass one."""
        summed = self.stratum is not None and self.link_family.is_bounded
        return POISSON if summed else self.link_family

    @property
    def sign(self) -> int:
        return 1 if self.higher_is_better else -1


@dataclass(frozen=True, eq=False)
class Part:
    """The model works on (linear predictor - centre) / scale, so one set of priors serves all."""

    measure: int
    stratum: int | None
    weight: float  # within its measure
    observations: Observations
    unit: np.ndarray
    whole: IndexMeasure

    @cached_property
    def modelled(self) -> Observations:
        """A smoothed estimate carries no sampling noise to remove, so it is fitted as exact."""
        if not self.whole.smoothed:
            return self.observations
        eta, variance = self.observations.empirical()
        return Observations(NORMAL, eta, variance * NEARLY_EXACT)

    @cached_property
    def centre(self) -> float:
        rows = self.observations
        if not rows.family.is_count:
            return float(rows.y.mean())
        pooled = Observations(rows.family, rows.midpoints.sum(keepdims=True), rows.size.sum())
        return float(pooled.empirical()[0][0])

    @cached_property
    def scale(self) -> float:
        if not self.whole.link_family.is_count:
            return SDS_PER_LOG_UNIT * self.observations.link_scale
        return 1.0


def split_into_parts(measures: Sequence[IndexMeasure]) -> tuple[Part, ...]:
    """A part for each measure, or for each of its strata that has any rows."""
    parts = []
    for index, measure in enumerate(measures):
        if not len(measure.observations):
            raise InputError(f"Measure {index + 1} has no data for any unit. Leave it out.")
        if measure.observations.offset is not None:
            raise ValueError("A measure of a composite cannot have an offset.")
        strata = [None] if measure.stratum is None else np.unique(measure.stratum).tolist()
        parts += [_part(index, measure, stratum) for stratum in strata]
    return tuple(parts)


def _part(index: int, measure: IndexMeasure, stratum: int | None) -> Part:
    rows, weight = np.arange(len(measure.observations)), 1.0
    if stratum is not None:
        if measure.stratum_weights is None:
            raise ValueError("A measure with strata needs stratum_weights.")
        rows = rows[np.asarray(measure.stratum) == stratum]
        weight = float(measure.stratum_weights[stratum])
    unit = np.asarray(measure.unit, np.intp)[rows]
    if np.bincount(unit).max() > 1:
        raise ValueError("A measure may have only one row for each unit and stratum.")
    return Part(index, stratum, weight, measure.observations.take(rows), unit, measure)
