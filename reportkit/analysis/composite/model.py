"""The nested model of every measure, with or without the covariates."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from tqdm import tqdm

from reportkit.analysis.composite.indicators import Indicator
from reportkit.data.composite.table import CompositeTable, CovariateColumn
from reportkit.parameters import Parameters
from reportkit.stats.composite import CompositeFit, fit_composite
from reportkit.stats.composite.fit import Method, Progress

PROGRESS_DELAY = 1  # seconds: a quick step shows no bar


class Term(NamedTuple):
    covariate: str
    level: str
    against: str  # the reference category, or "" for a number


@dataclass(frozen=True, eq=False, repr=False)
class IndexModel:
    table: CompositeTable
    indicators: tuple[Indicator, ...]
    terms: tuple[Term, ...]
    fit: CompositeFit

    @property
    def settings(self) -> Parameters:
        return self.table.settings

    @property
    def part_labels(self) -> list[str]:
        """A name for each measure, or for each of its age groups."""
        labels = []
        for part in self.fit.parts:
            indicator = self.indicators[part.measure]
            ages = None if part.stratum is None else indicator.table.ages[part.stratum]
            labels.append(f"death rate, age {ages.label}" if ages else indicator.label)
        return labels


@contextmanager
def progress_bar(task: str) -> Iterator[Progress]:
    with tqdm(desc=task, leave=False, delay=PROGRESS_DELAY) as bar:

        def show(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield show


def fit_index(
    table: CompositeTable,
    indicators: Sequence[Indicator],
    covariates: bool = True,
    method: Method | None = None,
) -> IndexModel:
    """A single group, such as one state, is no level of the model."""
    terms, design = design_matrix(table.covariates if covariates else ())
    groups = table.units.get("group")
    codes = None if groups is None or groups.nunique() < 2 else pd.factorize(groups, sort=True)[0]
    measures = [indicator.measure for indicator in indicators]
    with progress_bar("Fitting the model") as progress:
        method = method or table.settings.method
        people = table.units["population"].to_numpy() if "population" in table.units else None
        fit = fit_composite(measures, len(table.units), design, codes, method, progress, people)
    if fit.layout.sized:
        terms += (Term("Size", "2.7 times as large", ""),)
    return IndexModel(table, tuple(indicators), terms, fit)


def design_matrix(
    covariates: Sequence[CovariateColumn],
) -> tuple[tuple[Term, ...], np.ndarray | None]:
    """Each category is set against the commonest. A number counts in steps of two SDs.

    That puts both on one footing under the prior, whatever the number's units.
    """
    columns: list[tuple[Term, np.ndarray]] = []
    for covariate in covariates:
        label, values = covariate.label, covariate.values
        if values.dtype == float:
            if values.nunique() > 1:
                standard = (values - values.mean()) / (2 * values.std())
                columns.append((Term(label, "two SDs higher", ""), standard.fillna(0).to_numpy()))
            if values.isna().any():
                columns.append((Term(label, "not known", "known"), values.isna().to_numpy(float)))
            continue
        counts = values.value_counts(sort=False)
        usual = counts.idxmax()
        for level in counts.index[(counts > 0) & (counts.index != usual)]:
            columns.append((Term(label, level, str(usual)), (values == level).to_numpy(float)))
    if not columns:
        return (), None
    terms, design = zip(*columns, strict=True)
    return terms, np.column_stack(design)
