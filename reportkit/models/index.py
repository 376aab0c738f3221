"""The nested model of an index's measures, and the ranks that ignore chance."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from reportkit.data.table import CovariateColumn, UnitTable
from reportkit.errors import InputError
from reportkit.likelihoods.indicator import Indicator
from reportkit.models.fitted import UNEQUAL, Fitted
from reportkit.models.mixed import Model, fit_model
from reportkit.stats.composite.checks import equality_p_value, official_ranks, rankability
from reportkit.stats.composite.fit import CompositeFit, Method, fit_composite
from reportkit.stats.composite.joint import Progress
from reportkit.stats.own import Rankability

PROGRESS_DELAY = 1  # seconds: a quick step shows no bar


def naive_index(indicators: Sequence[Indicator], applies: np.ndarray) -> np.ndarray:
    """Return the weighted mean z-score of the raw figures, with a gap at the mean.

    Higher is better. A unit with no figure at all has no score.
    """
    values = np.array([indicator.naive for indicator in indicators])
    known = ~np.isnan(values).all(axis=0)
    shares = np.array([indicator.share for indicator in indicators])
    higher = [indicator.measure.higher_is_better for indicator in indicators]
    plain = official_ranks(values, shares, higher, None, known, np.zeros_like(known))
    return (0 - plain.score) / (1 - shares @ ~applies)


def publishers_ranks(table: UnitTable) -> pd.DataFrame | None:
    """By unit: the in-state rank `recomputed`, as `published` in the file, and what it is `out_of`.

    They are taken among all the file's counties, whichever of them this report ranks. The
    recipe takes every figure at face value, so under a small-count rule it is not followed.
    """
    if table.official is None:
        return None
    values, counties = table.official.values, table.official.counties
    out_of = counties.groupby("group")["ranked"].transform("sum")
    ranks = counties[["published"]].assign(out_of=out_of)
    if table.settings.small_count_rule <= 1:
        ranks["recomputed"] = official_ranks(
            values.to_numpy().T,
            table.official.weights,
            np.zeros(values.shape[1], bool),
            pd.factorize(counties["group"])[0],
            counties["ranked"].to_numpy(bool),
            counties["small"].to_numpy(bool),
        ).rank
    elif ranks["published"].isna().all():
        return None
    return ranks.reindex(table.units["unit"]).reset_index(drop=True)


class Term(NamedTuple):
    covariate: str
    level: str
    against: str  # the reference category, or "" for a number


@dataclass(frozen=True, eq=False, repr=False)
class IndexModel(Fitted):
    """Its levels are scores, on which higher is better."""

    table: UnitTable
    indicators: tuple[Indicator, ...]
    terms: tuple[Term, ...]
    fit: CompositeFit
    alone: "IndexModel | None" = None  # the nested model, where another gives the draws
    shown_to_differ: bool = False  # by more data than that has
    higher_is_better = True

    @property
    def data(self) -> UnitTable:
        return self.table

    @cached_property
    def figures(self) -> pd.DataFrame:
        units, score = self.data.units, naive_index(self.indicators, self.fit.applies)
        return units.filter(["unit", "name", "group", "population"]).assign(observed=score)

    @property
    def twins(self) -> np.ndarray:
        return self.fit.twins

    @cached_property
    def spread(self) -> Rankability:
        return rankability(self.fit)

    @cached_property
    def _one_measure(self) -> Model | None:
        """An index of one whole measure is that measure, and is judged as it would be."""
        first, *others = self.indicators
        is_whole = not self.alone and len(first.evidence) == len(self.data) and not first.table.ages
        is_plain = is_whole and not (others or first.measure.smoothed)
        return fit_model(first.evidence) if is_plain else None

    @cached_property
    def differ(self) -> bool:
        if self.alone:
            return self.shown_to_differ or self.alone.differ
        one = self._one_measure
        return one.differ if one else equality_p_value(self.fit) < UNEQUAL

    @property
    def real_share(self) -> float:
        return self._one_measure.real_share if self._one_measure else self.rankability

    @property
    def standouts(self) -> np.ndarray:
        return self._one_measure.standouts if self._one_measure else super().standouts

    @property
    def part_labels(self) -> list[str]:
        """A name for each measure, or for each of its age groups."""
        labels = []
        for part in self.fit.inputs:
            indicator = self.indicators[part.measure]
            ages = None if part.stratum is None else indicator.table.ages[part.stratum]
            labels.append(f"death rate, age {ages.label}" if ages else indicator.label)
        return labels


@contextmanager
def progress_bar(task: str) -> Iterator[Progress]:
    from tqdm import tqdm  # few reports need it

    with tqdm(desc=task, leave=False, delay=PROGRESS_DELAY) as bar:

        def show(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield show


def fit_index(
    table: UnitTable,
    indicators: Sequence[Indicator],
    covariates: bool = True,
    method: Method | None = None,
) -> IndexModel:
    """Return the nested model of the table's `indicators`, with or without its `covariates`.

    `method` is by default that of the settings. A single group is no level of the model.
    """
    terms, design = design_matrix(table.covariates if covariates else ())
    groups = table.units.get("group")
    codes = None if groups is None or groups.nunique() < 2 else pd.factorize(groups, sort=True)[0]
    measures = [indicator.measure for indicator in indicators]
    method = method or table.settings.method
    people = table.units["population"].to_numpy() if "population" in table.units else None
    with progress_bar("Fitting the model") as progress:
        fit = fit_composite(measures, len(table.units), design, codes, method, progress, people)
    if method == "published" and not all(part.converged for part in fit.separate):
        raise InputError("A measure's model did not converge, so its ranks could be wrong.")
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
