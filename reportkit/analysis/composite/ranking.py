"""From the model to every unit's rank, quartile and certainty."""

import re
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from reportkit.analysis.composite.indicators import Indicator, prepare_indicators
from reportkit.analysis.composite.model import IndexModel, fit_index, progress_bar
from reportkit.analysis.composite.naive import naive_index, publishers_ranks
from reportkit.analysis.ranking import FEWEST_FOR_QUARTILES, HIGH_CERTAINTY, naive_ranks
from reportkit.data.composite.read import read_composite
from reportkit.data.composite.table import Focus
from reportkit.parameters import QUARTILE_CERTAINTY, Parameters, validate
from reportkit.stats import composite
from reportkit.stats.ranks import RankSummary

# A domain with one of these names would share its columns with another rank.
_TAKEN = {"group", "observed", "expected", "official", "adjusted", "reweighted", "measures", ""}


@dataclass(frozen=True, eq=False, repr=False)
class CompositeRanking:
    """`table` has the columns of `ranks.csv`, and like every array here it is in order of id."""

    model: IndexModel
    ranks: composite.CompositeRanks
    without_covariates: "CompositeRanking | None" = None

    def __repr__(self) -> str:
        return f"<Composite ranking of {len(self)} units: see .table, .measures and .results>"

    def __len__(self) -> int:
        return len(self.units)

    @property
    def settings(self) -> Parameters:
        return self.model.settings

    @property
    def units(self) -> pd.DataFrame:
        return self.model.table.units

    @property
    def indicators(self) -> tuple[Indicator, ...]:
        return self.model.indicators

    @property
    def excluded(self) -> pd.DataFrame:
        return self.model.table.excluded

    @property
    def has_quartiles(self) -> bool:
        return len(self) >= FEWEST_FOR_QUARTILES

    @property
    def certain(self) -> np.ndarray:
        return self.ranks.overall.p_quartile >= HIGH_CERTAINTY

    @property
    def widths(self) -> np.ndarray:
        return self.ranks.overall.high - self.ranks.overall.low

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
        return publishers_ranks(self.model.table)

    @cached_property
    def reweighted(self) -> composite.WeightSensitivity | None:
        """The ranks under other weights."""
        if len(self.indicators) < 2:
            return None
        shares, settings = [indicator.share for indicator in self.indicators], self.settings
        return composite.weight_sensitivity(
            self.ranks.z, shares, settings.level, settings.seed, self.applies
        )

    @cached_property
    def domain_columns(self) -> dict[str, str]:
        """For each domain, the start of its columns' names."""
        names: dict[str, str] = {}
        for number, domain in enumerate(self.ranks.domains, start=1):
            plain = re.sub(r"\W+", "_", domain.casefold()).strip("_")
            names[domain] = f"domain_{number}" if plain in _TAKEN | set(names.values()) else plain
        return names

    @cached_property
    def table(self) -> pd.DataFrame:
        overall, score = self.ranks.overall, self.ranks.score
        table = self.units[["unit", "name"]].assign(
            observed=naive_index(self.indicators, self.applies)[1],
            estimate=score.mean,
            estimate_low=score.low,
            estimate_high=score.high,
            **_rank_columns("rank", overall),
            expected_rank=overall.expected_rank,
            pcer=overall.pcer,
            quartile=overall.quartile if self.has_quartiles else np.nan,
            p_quartile=overall.p_quartile if self.has_quartiles else np.nan,
        )
        table = table.join(self.units.filter(["group", "population"]))
        columns: dict[str, Any] = {
            "observed_rank": naive_ranks(table["observed"], higher_is_better=True),
            "rank_median": overall.median,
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
            columns |= _rank_columns("group_rank", overall.within or overall)
        if (official := self.official) is not None:
            given = "published" if official["published"].notna().any() else "recomputed"
            columns["official_rank"] = official[given].astype("Int64")
        for domain, name in self.domain_columns.items():
            ranks = _rank_columns(f"{name}_rank", self.ranks.domains[domain])
            if not (members := self.model.fit.members(domain)).all():
                columns |= {k: pd.Series(v, dtype="Int64").where(members) for k, v in ranks.items()}
            else:
                columns |= ranks
        if self.ranks.adjusted:
            columns |= _rank_columns("adjusted_rank", self.ranks.adjusted)
        if self.reweighted:
            columns["reweighted_rank_low"] = self.reweighted.low
            columns["reweighted_rank_high"] = self.reweighted.high
        return table.assign(**columns)

    @cached_property
    def measures(self) -> pd.DataFrame:
        """One row for each unit and measure, on the scale that the report shows."""
        values = self.ranks.values
        mean, low, high, z = np.where(
            self.applies, [values.mean, values.low, values.high, self.ranks.z], np.nan
        )
        parts = [
            self.units[["unit", "name"]].assign(
                measure=indicator.name,
                observed=indicator.observed,
                estimate=indicator.multiplier * mean[index],
                estimate_low=indicator.multiplier * low[index],
                estimate_high=indicator.multiplier * high[index],
                z=z[index],
                imputed=self.imputed[index],
            )
            for index, indicator in enumerate(self.indicators)
        ]
        return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)

    @cached_property
    def rankability(self) -> composite.Rankability:
        return composite.rankability(self.model.fit)

    @cached_property
    def equality_p_value(self) -> float:
        return composite.equality_p_value(self.model.fit)

    @property
    def results(self) -> dict[str, Any]:
        results = {
            "units": len(self),
            "between_unit_variance": self.rankability.variance,
            "rankability": self.rankability.share,
            **self._precision(),
        }
        if self.without_covariates:
            results |= self.without_covariates._precision("_no_covariates")
        return results

    def _precision(self, suffix: str = "") -> dict[str, float | None]:
        return {
            f"mean_rank_width{suffix}": float(self.widths.mean()),
            f"share_certain{suffix}": float(self.certain.mean()) if self.has_quartiles else None,
        }

    @property
    def focus(self) -> Focus:
        return self.model.table.focus


def _rank_columns(name: str, ranks: RankSummary) -> dict[str, np.ndarray]:
    return {name: ranks.rank, f"{name}_low": ranks.low, f"{name}_high": ranks.high}


def rank_index(
    model: IndexModel,
    without_covariates: CompositeRanking | None = None,
    overall_only: bool = False,
) -> CompositeRanking:
    """Draw plausible tables from the model, rank each, and summarise."""
    settings = model.settings
    with progress_bar("Drawing ranks") as progress:
        ranks = composite.rank_composite(
            model.fit, settings.draws, settings.seed, settings.level, progress, overall_only
        )
    return CompositeRanking(model, ranks, without_covariates)


def rank_without_covariates(model: IndexModel) -> CompositeRanking | None:
    """The paper's empty model, to show what the covariates gain. None where there are none."""
    if not model.table.covariates:
        return None
    return rank_index(fit_index(model.table, model.indicators, covariates=False), overall_only=True)


def rank_composite(data: pd.DataFrame | str | PathLike[str], **parameters: Any) -> CompositeRanking:
    """Rank a DataFrame or a file with no notebook. The parameters are `quartile-certainty`'s."""
    frame = data if isinstance(data, pd.DataFrame) else None
    values = parameters if frame is not None else parameters | {"data": data}
    table = read_composite(validate(QUARTILE_CERTAINTY, values), frame)
    model = fit_index(table, prepare_indicators(table))
    return rank_index(model, rank_without_covariates(model))
