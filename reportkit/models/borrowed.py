"""The latest levels of one measure or of an index's, in the light of the past and neighbours."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from reportkit.errors import InputError
from reportkit.likelihoods.indicator import earlier_indicators
from reportkit.likelihoods.likelihood import Likelihood
from reportkit.likelihoods.scale import Scale
from reportkit.models.borrowing import Borrowing, refuse_smoothed
from reportkit.models.index import IndexModel
from reportkit.models.mixed import Model
from reportkit.models.posterior import Posterior
from reportkit.models.trends import Trends
from reportkit.models.weighted_index import MeasureModel
from reportkit.stats.borrowing.levels import BorrowedLevels, Coupled
from reportkit.stats.borrowing.normal import Groups
from reportkit.stats.borrowing.series import PeriodData
from reportkit.stats.composite.draws import to_values, value_scale
from reportkit.stats.composite.fit import CompositeFit, part_weights
from reportkit.stats.confidence import ConfidenceDistribution
from reportkit.stats.families import NORMAL, Observations
from reportkit.stats.mixed import is_nested
from reportkit.stats.own import Rankability, share_recovered, unit_of_rows
from reportkit.stats.ranks import identical_units
from reportkit.text import Passage
from reportkit.text.words import quoted

MOST_TERMS = 100  # of covariates. The cost grows with their square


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

    @cached_property
    def spread(self) -> Rankability:
        return share_recovered(self.levels.mean, self.levels.variance)

    @property
    def real_share(self) -> float:
        rest = np.delete([self.levels.mean, self.levels.variance], self.standouts, axis=1)
        return share_recovered(*rest).share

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
        self.borrowing.add("", periods, columns, None)
        self.borrowing.fit()
        self.levels, self.leans_on = self.borrowing.loans[0].levels, tuple(trends.used)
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


class BorrowedMeasures(MeasureModel):
    """Each part borrows alone, at its own pace. The joint model's correlations then join them."""

    approach = "borrowed"
    name = "Borrowing model"
    promise = Passage("promise.calibrated", {})
    adjusts = True
    borrowing: Borrowing

    def __init__(self, model: IndexModel) -> None:
        super().__init__(model)
        table, fit = model.data, model.fit
        for indicator in model.indicators:
            refuse_smoothed(indicator.measure.smoothed, f"of {quoted(indicator.name)}")
        self.borrowing = Borrowing(table)
        past = [earlier_indicators(table, indicator) for indicator in model.indicators]
        for index, (part, label) in enumerate(zip(fit.inputs, model.part_labels, strict=True)):
            latest, periods = model.indicators[part.measure], {}
            for period, earlier in past[part.measure].items():
                given = earlier.measure
                rows = PeriodData(given.observations, given.unit, hidden=earlier.hidden)
                if part.stratum is not None:
                    age = latest.table.ages[part.stratum]
                    same = np.array([each == age for each in earlier.table.ages])
                    rows = rows.take(same[given.stratum])
                periods[period] = rows
            period = table.periods[-1] if table.periods else ""
            periods[period] = PeriodData(part.observations, part.unit, hidden=latest.hidden)
            self.borrowing.add(label, periods, _columns(fit, index), _groups(fit, index))
        self.borrowing.main = int(np.argmax(np.abs(part_weights(fit.measures, fit.inputs))))
        self.borrowing.fit()

        levels = [loan.levels for loan in self.borrowing.loans]
        measure = np.array([part.measure for part in fit.inputs])
        errors = fit.error_correlation[np.ix_(measure, measure)]
        errors = np.where(measure[:, None] == measure, np.eye(len(measure)), errors)
        self._coupled = Coupled(levels, fit.unit_correlation, errors)
        self.assumptions = Passage("method.borrowed-measures", self.borrowing.facts)

    def tables(self, count: int, rng: np.random.Generator, adjusted: bool) -> list[np.ndarray]:
        fit, predictors = self.model.fit, self._coupled.departures(count, rng)
        for part, values, mean in zip(fit.inputs, predictors, self._coupled.mean, strict=True):
            values += (mean - part.centre).astype(np.float32)
            values /= np.float32(part.scale)
        wanted = [predictors]
        if adjusted:
            nested, terms = fit.posteriors[rng.integers(len(fit.posteriors))], fit.layout.covariates
            root, centre = nested.coefficient_root, nested.mean.coefficients
            errors = root @ rng.normal(size=(len(root), count))
            slopes = centre + errors.T.reshape(count, *centre.shape)
            explained = slopes[:, terms].transpose(2, 0, 1) @ fit.layout.design[:, terms].T
            wanted.append(predictors - explained.astype(np.float32))
        return [to_values(fit.inputs, each) for each in wanted]

    def values(self, count: int, rng: np.random.Generator) -> np.ndarray:
        origin, unit = value_scale(self.model.fit.inputs)
        values = origin[..., None] + unit[..., None] * self.tables(count, rng, False)[0]
        return values * np.array([each.multiplier for each in self.model.indicators])[:, None, None]

    def serving(self, fit: CompositeFit) -> CompositeFit:
        return replace(fit, source=self, twins=identical_units(fit.twins, self.borrowing.twins))


def _columns(fit: CompositeFit, index: int) -> np.ndarray:
    """The covariates and any size, with the priors that the nested model found."""
    layout, part = fit.layout, fit.parts[index]
    columns = layout.design[:, 1:]
    if columns.shape[1] > MOST_TERMS:
        raise InputError(
            f"With borrow, the covariates may have at most {MOST_TERMS} levels, and these have "
            f"{columns.shape[1]:,}. Use fewer covariates or categories."
        )
    if columns.size:
        slopes = np.array([each.mean.coefficients[1:, index] for each in fit.posteriors])
        variance = np.mean((fit.inputs[index].scale * slopes) ** 2)
        columns = columns * np.sqrt(variance + part.unit_variance / len(columns))
    return columns


def _groups(fit: CompositeFit, index: int) -> Groups | None:
    code = fit.layout.group
    return Groups(code, fit.parts[index].group_variance ** 0.5) if is_nested(code) else None
