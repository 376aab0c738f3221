"""From the model to every unit's rank, quartile and certainty."""

import re
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from reportkit.data.composite.read import read_composite
from reportkit.likelihoods.indicator import Indicator, prepare_indicators
from reportkit.models.index import fit_index, publishers_ranks
from reportkit.models.one_measure import true_measures
from reportkit.models.weighted_index import IndexSummary, WeightedIndex
from reportkit.parameters import QUARTILE_CERTAINTY
from reportkit.ranks.ranking import Ranking, rank_columns, rank_units, settings_for
from reportkit.stats.composite.checks import WeightSensitivity, weight_sensitivity
from reportkit.stats.composite.ranking import CompositeRanks

# A domain with one of these names would share its columns with another rank.
_TAKEN = {"group", "observed", "expected", "official", "adjusted", "reweighted", "measures", ""}


@dataclass(frozen=True, eq=False, repr=False)
class IndexRanking(Ranking):
    """A ranking on an index, with what its draws say of each measure and part."""

    posterior: WeightedIndex
    summary: IndexSummary
    without_covariates: "IndexRanking | None" = None

    @property
    def index(self) -> CompositeRanks:
        return self.summary.index

    @property
    def units(self) -> pd.DataFrame:
        return self.data.units

    @property
    def indicators(self) -> tuple[Indicator, ...]:
        return self.model.indicators

    @property
    def imputed(self) -> np.ndarray:
        """(measures, units): there is a value, but the model had no data of the unit's own."""
        return self.applies & ~self.model.fit.has_data

    @property
    def applies(self) -> np.ndarray:
        """(measures, units): there is such a value, known or not."""
        return self.model.fit.applies

    @property
    def hidden(self) -> np.ndarray:
        """(measures, units): some count is withheld, by the publisher or by the report."""
        return np.array([indicator.hidden for indicator in self.indicators])

    @property
    def shares(self) -> np.ndarray:
        """(measures, units): each measure's part in each unit's score."""
        shares = np.array([[indicator.share] for indicator in self.indicators]) * self.applies
        return shares / shares.sum(axis=0)

    @cached_property
    def official(self) -> pd.DataFrame | None:
        return publishers_ranks(self.data)

    @cached_property
    def reweighted(self) -> WeightSensitivity | None:
        """The ranks under other weights."""
        if len(self.indicators) < 2:
            return None
        shares, settings = [indicator.share for indicator in self.indicators], self.settings
        return weight_sensitivity(self.index.z, shares, settings.level, settings.seed, self.applies)

    @cached_property
    def domain_columns(self) -> dict[str, str]:
        """For each domain, the start of its columns' names."""
        names: dict[str, str] = {}
        for number, domain in enumerate(self.index.domains, start=1):
            plain = re.sub(r"\W+", "_", domain.casefold()).strip("_")
            names[domain] = f"domain_{number}" if plain in _TAKEN | set(names.values()) else plain
        return names

    @cached_property
    def alone(self) -> "IndexRanking":
        return rank_index(WeightedIndex(self.model.alone, self.posterior.score, overall_only=True))

    def _further_columns(self) -> dict[str, Any]:
        overall = self.ranks
        columns: dict[str, Any] = {
            "measures_imputed": self.imputed.sum(axis=0),
            "own_data": self.model.fit.has_data.any(axis=0),
        }
        if self.hidden.any():
            columns["measures_withheld"] = self.hidden.sum(axis=0)
        if not self.applies.all():
            columns["measures_not_applicable"] = (~self.applies).sum(axis=0)
        if self.has_quartiles:
            columns["certain"] = self.certain
            chances = overall.quartile_probabilities.T
            columns |= {f"p_quartile_{q}": chance for q, chance in enumerate(chances, start=1)}
        if "group" in self.units:
            columns |= self._group_columns(overall.within or overall)
        if (official := self.official) is not None:
            given = "published" if official["published"].notna().any() else "recomputed"
            columns["official_rank"] = official[given].astype("Int64")
        for domain, name in self.domain_columns.items():
            ranks = rank_columns(f"{name}_rank", self.index.domains[domain])
            if not (members := self.model.fit.members(domain)).all():
                columns |= {k: pd.Series(v, dtype="Int64").where(members) for k, v in ranks.items()}
            else:
                columns |= ranks
        if self.index.adjusted:
            columns |= rank_columns("adjusted_rank", self.index.adjusted)
        if self.reweighted:
            columns["reweighted_rank_low"] = self.reweighted.low
            columns["reweighted_rank_high"] = self.reweighted.high
        return columns

    @cached_property
    def measures(self) -> pd.DataFrame:
        """One row for each unit and measure, on the scale that the report shows."""
        values, z = self.index.values, np.where(self.applies, self.index.z, np.nan)
        mean, low, high = np.where(self.applies, [values.mean, values.low, values.high], np.nan)
        # A score is the median of its draws, and z their mean: the small gap is shared out too.
        gap = self.table["estimate"].to_numpy() - np.nansum(self.shares * z, axis=0)
        contributions = self.shares * (z + gap)
        parts = [
            self.units[["unit", "name"]].assign(
                measure=indicator.name,
                observed=indicator.observed,
                estimate=indicator.multiplier * mean[index],
                estimate_low=indicator.multiplier * low[index],
                estimate_high=indicator.multiplier * high[index],
                z=z[index],
                imputed=self.imputed[index],
                contribution=contributions[index],
            )
            for index, indicator in enumerate(self.indicators)
        ]
        return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)

    @property
    def results(self) -> dict[str, Any]:
        plain = self.without_covariates.precision if self.without_covariates else {}
        return super().results | {f"{name}_no_covariates": value for name, value in plain.items()}


def rank_index(
    posterior: WeightedIndex, without_covariates: IndexRanking | None = None
) -> IndexRanking:
    """Return the index's ranking, with the ranks of its parts and the estimates of its measures.

    `without_covariates` is a ranking to compare it with.
    """
    ranking = rank_units(posterior)
    assert isinstance(ranking.summary, IndexSummary)
    return IndexRanking(posterior, ranking.summary, ranking.paired, {}, without_covariates)


def rank_without_covariates(posterior: WeightedIndex) -> IndexRanking | None:
    """Return the ranking under the paper's empty model, to show what the covariates gain.

    It is None where there are no covariates, or where the draws are another model's.
    """
    model = posterior.model
    if not model.data.covariates or model.alone:
        return None
    empty = fit_index(model.data, model.indicators, covariates=False)
    return rank_index(WeightedIndex(empty, posterior.score, overall_only=True))


def rank_composite(data: pd.DataFrame | str | PathLike[str], **parameters: Any) -> IndexRanking:
    """Rank units on a weighted index, with no notebook.

    Args:
        data: A DataFrame, or the path of a file.
        **parameters: Those of `quartile-certainty`, as docs/parameters.md lists them.

    Returns:
        A ranking, with its `table`, `measures` and `results`.
    """
    table = read_composite(*settings_for(QUARTILE_CERTAINTY, data, parameters))
    model = fit_index(table, prepare_indicators(table))
    posterior = WeightedIndex(model, measures=true_measures(model))
    return rank_index(posterior, rank_without_covariates(posterior))
