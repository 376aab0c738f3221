"""An index's measures in the latest period, in the light of their past and of neighbours."""

from dataclasses import replace

import numpy as np

from reportkit.errors import InputError
from reportkit.likelihoods.indicator import earlier_indicators
from reportkit.models.borrowing import Borrowing, refuse_smoothed
from reportkit.models.index import IndexModel
from reportkit.models.posterior import MeasureModel
from reportkit.stats.borrowing.coupling import Coupled
from reportkit.stats.borrowing.normal import Groups
from reportkit.stats.borrowing.series import PeriodData
from reportkit.stats.composite import CompositeFit
from reportkit.stats.composite.draws import to_values, value_scale
from reportkit.stats.composite.fit import part_weights
from reportkit.stats.mixed import is_nested
from reportkit.stats.ranks import identical_units
from reportkit.text import Passage
from reportkit.text.words import quoted

MOST_TERMS = 100  # of covariates. The cost grows with their square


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
            periods[table.periods[-1] if table.periods else ""] = PeriodData(
                part.observations, part.unit, hidden=latest.hidden
            )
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
            slopes = nested.coefficient_root @ rng.normal(
                size=(len(nested.coefficient_root), count)
            )
            slopes = (
                slopes.T.reshape(count, *nested.mean.coefficients.shape) + nested.mean.coefficients
            )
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
