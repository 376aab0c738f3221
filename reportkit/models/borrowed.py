"""One measure's latest levels, in the light of each unit's past and of its neighbours."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from reportkit.likelihoods.likelihood import Likelihood
from reportkit.likelihoods.scale import Scale
from reportkit.models.borrowing import Borrowing, refuse_smoothed
from reportkit.models.mixed import Model
from reportkit.models.posterior import Posterior
from reportkit.models.trends import Trends
from reportkit.stats.borrowing.chain import BorrowedLevels
from reportkit.stats.borrowing.series import PeriodData
from reportkit.stats.composite.checks import Rankability, share_recovered
from reportkit.stats.confidence import ConfidenceDistribution
from reportkit.stats.families import NORMAL, Observations
from reportkit.stats.own import unit_of_rows
from reportkit.stats.ranks import identical_units
from reportkit.text import Passage


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BorrowedModel(Model):
    """The latest period's model, but with the spread judged on all that the ranks rest on."""

    alone: Model
    borrowing: Borrowing

    @property
    def levels(self) -> BorrowedLevels:
        return self.borrowing.loans[0].levels

    @property
    def twins(self) -> np.ndarray:
        return identical_units(self.alone.twins, self.borrowing.twins)

    def _spread_without(self, units: np.ndarray) -> Rankability:
        return share_recovered(*np.delete([self.levels.mean, self.levels.variance], units, axis=1))

    @cached_property
    def variance(self) -> float:
        return self._spread_without(np.arange(0)).variance

    @cached_property
    def rankability(self) -> float:
        return self._spread_without(np.arange(0)).share

    @property
    def reliability(self) -> np.ndarray:
        return self._spread_without(np.arange(0)).by_unit

    @property
    def real_share(self) -> float:
        return self._spread_without(self.standouts).share

    @property
    def differ(self) -> bool:
        return self.alone.differ or self.borrowing.differ

    @property
    def edited(self) -> bool:
        return False

    @property
    def standouts(self) -> np.ndarray:
        """Those of the latest period that are still at an end of the table."""
        apart, mean = self.alone.standouts, self.levels.mean
        rest = np.delete(mean, apart)
        return apart[(mean[apart] > rest.max()) | (mean[apart] < rest.min())]

    @property
    def trends(self) -> Trends:
        return self.alone.trends


class Borrowed(Posterior[BorrowedModel]):
    """The latest levels, in the light of earlier periods and neighbours, as `borrow` says.

    `stats.borrowing.chain` has the equation. Its `model.alone` is the model that it was given.
    """

    approach = "borrowed"
    name = "Borrowing model"
    promise = Passage("promise.calibrated", {})
    borrowing: Borrowing

    def __init__(self, model: Model) -> None:
        evidence, trends = model.evidence, model.trends
        refuse_smoothed(evidence.settings.smoothed, f"in {evidence.data.file_name}")
        self.borrowing, ids = Borrowing(evidence.data), pd.Index(evidence.units["unit"])
        periods = {each.period: _period(each, evidence, ids) for each in (*evidence.past, evidence)}
        # A line's prior is vague, which would cut the latest period's line loose from the past's.
        columns, widest = trends.curve.columns, np.sqrt(model.variance + model.noise)
        columns = columns / np.maximum(columns.std(axis=0) / widest, 1)
        self.loan = self.borrowing.add("", periods, columns)
        self.borrowing.fit()
        self.levels, self.leans_on = self.loan.levels, tuple(trends.used)
        self.assumptions = Passage("method.borrowed", self.borrowing.facts)
        super().__init__(BorrowedModel(evidence, model.fit, alone=model, borrowing=self.borrowing))

    def draws(self, count: int, seed: int) -> Iterator[np.ndarray]:
        return self.levels.draws(count, seed)

    @property
    def mean(self) -> np.ndarray:
        return self.levels.mean

    @property
    def sd(self) -> np.ndarray:
        return np.sqrt(self.levels.variance)

    def own_data(self) -> ConfidenceDistribution:
        return ConfidenceDistribution.mid_p(self.model.evidence.per_unit)

    @property
    def twins(self) -> np.ndarray:
        return self.model.twins


def _on_scale(evidence: Likelihood, scale: Scale) -> tuple[Observations, np.ndarray]:
    """Return its own estimates on another period's scale, and whose those are that fit on it."""
    own = evidence.own
    levels = own.mean + np.array([[-0.01], [0], [0.01]]) * np.sqrt(own.separate_variance)
    with np.errstate(all="ignore"):
        low, mean, high = scale.forward(evidence.scale.back(levels))
        unit = np.flatnonzero(np.isfinite(high - low) & (high > low))
        return Observations(NORMAL, mean, ((high - low) / 0.02) ** 2).take(unit), unit


def _period(evidence: Likelihood, latest: Likelihood, ranked: pd.Index) -> PeriodData:
    """Its rows for the units that are ranked. One that has left lends nothing."""
    observations, unit, _ = evidence.rows
    if evidence is not latest and not (evidence.family.is_count and latest.family.is_count):
        observations, unit = _on_scale(evidence, latest.scale)
    place, loading = ranked.get_indexer(pd.Index(evidence.units["unit"])), None
    if (shared := evidence.own.loading) is not None:
        loading = np.zeros((len(ranked), shared.shape[1]))
        loading[place[place >= 0]] = shared[place >= 0]
    unit = place[unit_of_rows(observations, unit)]
    hidden = ranked.isin(evidence.units["unit"][evidence.hidden])
    return PeriodData(observations, unit, loading=loading, hidden=hidden).take(unit >= 0)
