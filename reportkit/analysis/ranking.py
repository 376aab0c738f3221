"""From a model to every unit's rank and its uncertainty."""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Any, Literal

import numpy as np
import pandas as pd

from reportkit.analysis.evidence import Evidence, weigh_evidence
from reportkit.analysis.flags import Flags, flag_outliers
from reportkit.analysis.model import Model, fit_model
from reportkit.analysis.sets import guaranteed_sets, top_count
from reportkit.data.units import read_units
from reportkit.errors import InputError
from reportkit.parameters import EXPECTED_RANK, RANK_INTERVALS, Parameters, validate
from reportkit.stats.mixed import fit_mixed
from reportkit.stats.pairwise import normal_pairwise
from reportkit.stats.posterior import (
    Posterior,
    PosteriorSummary,
    calibrated_posterior,
    independent_posterior,
    plug_in_posterior,
    summarise_posterior,
)
from reportkit.stats.ranks import RankSummary, identical_units, places

# The default model, the Dutch paper's, and the UK paper's.
Approach = Literal["calibrated", "plug-in", "independent"]

HIGH_CERTAINTY = 0.8
FEWEST_FOR_QUARTILES = 4
MOST_PAIRED = 200
COMPARISON_DRAWS = 2000  # ample for the averages by which methods are compared


def choose_approach(settings: Parameters, template: str) -> Approach:
    """`published` means the template's own paper. Smoothed estimates are never shrunk again."""
    if settings.smoothed:
        return "independent"
    if settings.method == "calibrated":
        return "calibrated"
    return "plug-in" if template == EXPECTED_RANK else "independent"


def true_levels(model: Model, approach: Approach) -> Posterior:
    """What the data say about every unit's true level."""
    evidence = model.evidence
    if approach == "independent":
        return independent_posterior(evidence.own)
    if approach == "plug-in":
        return plug_in_posterior(model.fit)
    observations, unit, design = evidence.rows
    fit = model.fit if len(model.fit.coefficients) == 1 else fit_mixed(observations, unit)
    return calibrated_posterior(
        observations, fit, unit, design, model.trends.curve, model.trends.rival
    )


@dataclass(frozen=True, eq=False, repr=False)
class Ranking:
    """`table` has the columns of `ranks.csv`, and like every array here it is in order of id."""

    model: Model
    approach: Approach
    posterior: Posterior
    summary: PosteriorSummary
    paired: np.ndarray  # the units compared in pairs: all, or a sample from top to bottom

    def __repr__(self) -> str:
        return f"<Ranking of {len(self.evidence)} units: see .table and .results>"

    @property
    def evidence(self) -> Evidence:
        return self.model.evidence

    @property
    def settings(self) -> Parameters:
        return self.evidence.settings

    @property
    def ranks(self) -> RankSummary:
        return self.summary.ranks

    @property
    def trends_used(self) -> list[str]:
        """What, besides its own data, each unit's estimate leans on: `size` or `risk`."""
        return self.model.trends.used if self.approach == "calibrated" else []

    @cached_property
    def table(self) -> pd.DataFrame:
        evidence, ranks, back = self.evidence, self.ranks, self.evidence.scale.back
        figures = evidence.figures
        table = figures[["unit", "name", "observed"]].assign(
            estimate=back(self.summary.median),
            estimate_low=back(self.summary.low),
            estimate_high=back(self.summary.high),
            rank=ranks.rank,
            rank_low=ranks.low,
            rank_high=ranks.high,
            expected_rank=ranks.expected_rank,
            pcer=ranks.pcer,
            quartile=ranks.quartile,
            p_quartile=ranks.p_quartile,
        )
        if self.settings.smoothed and (printed := evidence.printed_limits) is not None:
            table["estimate_low"], table["estimate_high"] = printed
        if len(table) < FEWEST_FOR_QUARTILES:
            table[["quartile", "p_quartile"]] = np.nan
        table = table.join(figures.drop(columns=table.columns, errors="ignore")).assign(
            observed_rank=naive_ranks(evidence.compared, evidence.higher_is_better),
            rank_median=ranks.median,
            p_best=ranks.p_best,
            p_top=ranks.p_top,
        )
        if within := ranks.within:
            table = table.assign(
                group_rank=within.rank, group_rank_low=within.low, group_rank_high=within.high
            )
        return table

    @property
    def results(self) -> dict[str, Any]:
        ranks, units = self.ranks, len(self.evidence)
        certain = float(np.mean(ranks.p_quartile >= HIGH_CERTAINTY))
        return {
            "units": units,
            "between_unit_variance": self.model.variance,
            "rankability": self.model.rankability,
            "mean_rank_width": float(np.mean(ranks.high - ranks.low)),
            "share_certain": certain if units >= FEWEST_FOR_QUARTILES else None,
        }

    @property
    def best_first(self) -> np.ndarray:
        """Positions of the units, from rank 1 down."""
        return np.argsort(self.ranks.expected_rank, kind="stable")

    @property
    def shrunken_rank(self) -> np.ndarray:
        """The rank of each shrunken estimate: the Dutch paper's rank by random effects."""
        return places(-_scores(self.evidence, self.summary.median))[0]

    @cached_property
    def pairwise(self) -> pd.DataFrame:
        """The chance that the row's unit is worse than the column's, by id, best first.

        Past 200 units it holds a sample of 200, evenly spread through the table.
        """
        chances, posterior = self.summary.pairwise, self.posterior
        assert chances is not None
        if self.approach == "plug-in":  # the paper's formula needs no draws
            scores = _scores(self.evidence, posterior.mean)
            chances = normal_pairwise(scores[self.paired], posterior.sd[self.paired] ** 2)
        order = np.argsort(self.ranks.expected_rank[self.paired], kind="stable")
        ids = self.table["unit"].to_numpy()[self.paired[order]]
        return pd.DataFrame(chances[np.ix_(order, order)], ids, ids)

    def sets(self) -> pd.DataFrame:
        """Confidence sets for the ranks, which hold for every unit."""
        return guaranteed_sets(self.evidence).table

    def flags(self, target: float | None = None) -> Flags:
        """Who differs from the average, or from a target in the units of `table`."""
        return flag_outliers(self.model, target)


def rank_units(
    model: Model, approach: Approach, posterior: Posterior | None = None, draws: int | None = None
) -> Ranking:
    """Draw plausible tables from the posterior, rank each, and summarise."""
    evidence, settings = model.evidence, model.evidence.settings
    posterior = posterior or true_levels(model, approach)
    spread = np.linspace(0, len(evidence) - 1, min(len(evidence), MOST_PAIRED))
    paired = np.sort(np.argsort(posterior.mean, kind="stable")[np.rint(spread).astype(int)])
    along = model.trends.curve.columns.T if approach == "calibrated" else []
    summary = summarise_posterior(
        posterior,
        evidence.higher_is_better,
        settings.level,
        draws or settings.draws,
        settings.seed,
        top=top_count(evidence),
        groups=evidence.table.units.get("group"),
        twins=identical_units(evidence.twins, *along),
        chosen=paired,
    )
    return Ranking(model, approach, posterior, summary, paired)


def by_other_method(ranking: Ranking) -> Ranking | None:
    """The same data by the UK paper's method, or by the default if that one was used."""
    if ranking.settings.smoothed:
        return None
    other: Approach = "independent" if ranking.approach == "calibrated" else "calibrated"
    return rank_units(ranking.model, other, draws=min(ranking.settings.draws, COMPARISON_DRAWS))


def rank(
    data: pd.DataFrame | str | PathLike[str], template: str = RANK_INTERVALS, **parameters: Any
) -> Ranking:
    """Rank a DataFrame or a file with no notebook. The parameters are the template's."""
    if template not in (EXPECTED_RANK, RANK_INTERVALS):
        raise InputError(f"rank() takes the template {EXPECTED_RANK} or {RANK_INTERVALS}.")
    frame = data if isinstance(data, pd.DataFrame) else None
    settings = validate(template, parameters if frame is not None else parameters | {"data": data})
    model = fit_model(weigh_evidence(read_units(settings, frame), settings))
    return rank_units(model, choose_approach(settings, template))


def naive_ranks(figures: pd.Series, higher_is_better: bool) -> pd.Series:
    """Places by the figures alone. Ties share the best place, and a hidden figure has none."""
    # Twelve digits, so that 1/3 and 2/6 of 100 tie however they were rounded on the way.
    rounded = figures.map("{:.12g}".format).astype(float)
    return rounded.rank(method="min", ascending=not higher_is_better).astype("Int64")


def _scores(evidence: Evidence, levels: np.ndarray) -> np.ndarray:
    return levels if evidence.higher_is_better else -levels
