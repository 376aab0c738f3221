"""From any posterior to every unit's rank and its uncertainty."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from reportkit import models
from reportkit.data.read import read_units
from reportkit.data.table import UnitTable
from reportkit.errors import InputError
from reportkit.likelihoods.likelihood import Likelihood
from reportkit.likelihoods.panel import latest_period
from reportkit.likelihoods.weigh import weigh_evidence
from reportkit.models.mixed import fit_model
from reportkit.models.posterior import Posterior
from reportkit.models.risk_model import check_risk_model
from reportkit.parameters import EXPECTED_RANK, RANK_INTERVALS, Parameters, validate
from reportkit.ranks.decisions import (
    End,
    PeriodsNeeded,
    Side,
    Tiers,
    end_of,
    find_tiers,
    periods_needed,
    worse_by_distribution,
)
from reportkit.ranks.flags import Flags, flag_outliers
from reportkit.ranks.sets import guaranteed_sets, top_count
from reportkit.stats import HIGH_CERTAINTY
from reportkit.stats.pairwise import PairwiseTally, normal_pairwise
from reportkit.stats.posterior.summary import PosteriorSummary
from reportkit.stats.ranks import RankSummary, places
from reportkit.stats.tally import tally_all

FEWEST_FOR_QUARTILES = 4
MOST_PAIRED = 200
PAIRWISE_DRAWS = 4000  # where the ranks' own pass counts no pairs
COMPARISON_DRAWS = 2000  # ample for the averages by which methods are compared


@dataclass(frozen=True, eq=False, repr=False)
class Ranking:
    """`table` has the columns of `ranks.csv`, and like every array here it is in order of id."""

    posterior: Posterior
    summary: PosteriorSummary
    paired: np.ndarray  # the units compared in pairs: all, or a sample from top to bottom
    computed: Mapping[str, Any] = field(default_factory=dict)  # a notebook's own columns

    def __repr__(self) -> str:
        return f"<Ranking of {len(self)} units: see .table and .results>"

    def __len__(self) -> int:
        return len(self.data)

    @property
    def model(self) -> Any:
        return self.posterior.model

    @property
    def data(self) -> UnitTable:
        return self.model.data

    @property
    def evidence(self) -> Likelihood:
        """Of a ranking on one measure."""
        return self.model.evidence

    @property
    def settings(self) -> Parameters:
        return self.data.settings

    @property
    def ranks(self) -> RankSummary:
        return self.summary.ranks

    def assign(self, **columns: ArrayLike) -> Self:
        """With columns of `ranks.csv` that a notebook has worked out itself."""
        return replace(self, computed={**self.computed, **columns})

    @cached_property
    def table(self) -> pd.DataFrame:
        model, ranks, summary = self.model, self.ranks, self.summary
        table = model.figures[["unit", "name", "observed"]].assign(
            estimate=model.back(summary.median),
            estimate_low=model.back(summary.low),
            estimate_high=model.back(summary.high),
            **rank_columns("rank", ranks),
            expected_rank=ranks.expected_rank,
            pcer=ranks.pcer,
            quartile=ranks.quartile if self.has_quartiles else np.nan,
            p_quartile=ranks.p_quartile if self.has_quartiles else np.nan,
        )
        table = table.join(model.figures.drop(columns=table.columns, errors="ignore")).assign(
            observed_rank=naive_ranks(model.compared, model.higher_is_better),
            rank_median=ranks.median,
            model_rank_low=ranks.model_low,
            model_rank_high=ranks.model_high,
            **{name: getattr(ranks, name) for name in ("p_best", "p_top", "p_worst", "p_bottom")},
            tier=self.tiers.tier,
            reliability=model.reliability,
        )
        further = self._further_columns() | dict(self.computed)
        return table.assign(**further).join(self.data.units.filter(["note"]))

    @cached_property
    def alone(self) -> "Ranking":
        """Return the ranking of a report that leaves `borrow` out, with the same seed."""
        return rank_units(models.Calibrated(self.model.alone))

    @cached_property
    def with_rank_alone(self) -> pd.DataFrame:
        """Return `table`, with the ranks that it would have had without any borrowing."""
        if not (self.posterior.borrowing and self.settings.show_ranks):
            return self.table
        return self.table.assign(**rank_columns("rank_alone", self.alone.ranks))

    def _further_columns(self) -> dict[str, Any]:
        ranks = self.ranks
        columns: dict[Any, Any] = {}
        as_printed = self.settings.smoothed and isinstance(self.posterior, models.Independent)
        if as_printed and (printed := self.evidence.printed_limits) is not None:
            columns = {"estimate_low": printed[0], "estimate_high": printed[1]}
        columns |= self.data.measures[0].rows.filter(["complete", "case_mix_complete"]).items()
        return columns | (self._group_columns(ranks.within) if ranks.within else {})

    def _group_columns(self, within: RankSummary) -> dict[str, np.ndarray]:
        columns = rank_columns("group_rank", within)
        if self.settings.method == "calibrated":  # so that two units never swap places
            overall = pd.Series(self.ranks.rank).groupby(self.data.units["group"].to_numpy())
            columns["group_rank"] = overall.rank("min").to_numpy(int)
        return columns

    @cached_property
    def tiers(self) -> Tiers:
        every_pair = self._worse if len(self.paired) == len(self) else None
        only = self.model.standouts if self.model.support == "none" else None
        return find_tiers(self.ranks, every_pair, self.settings.level, only)

    def end(self, side: Side) -> End:
        """The top k, or the bottom k."""
        return end_of(self.ranks, side, top_count(self.data))

    @property
    def ends(self) -> tuple[End, End]:
        return self.end("top"), self.end("bottom")

    @property
    def possible_ends(self) -> dict[str, np.ndarray]:
        """By the model, for a report that has no confidence sets to give these columns."""
        return {f"may_be_{end.side}": end.could_belong(self.settings.level) for end in self.ends}

    @cached_property
    def periods_needed(self) -> PeriodsNeeded:
        return periods_needed(self.model)

    @property
    def has_quartiles(self) -> bool:
        return len(self) >= FEWEST_FOR_QUARTILES

    @property
    def certain(self) -> np.ndarray:
        """Whether each unit is highly certain of its quarter."""
        return np.asarray(self.computed.get("certain", self.ranks.p_quartile >= HIGH_CERTAINTY))

    @property
    def widths(self) -> np.ndarray:
        """Return each rank interval's width: its worst place less its best."""
        return (self.table["rank_high"] - self.table["rank_low"]).to_numpy()

    @property
    def results(self) -> dict[str, Any]:
        risk_model = None if self.data.is_index else check_risk_model(self.evidence)
        return {
            "units": len(self),
            "between_unit_variance": self.model.variance,
            "rankability": self.model.rankability,
            **self.precision,
            "tiers": self.tiers.count,
            **{f"expected_wrong_{end.side}": end.expected_wrong for end in self.ends},
            "periods_needed": self.periods_needed.estimate,
            **(risk_model.results if risk_model else {}),
        }

    @property
    def precision(self) -> dict[str, float | None]:
        return {
            "mean_rank_width": float(self.widths.mean()),
            "share_certain": float(self.certain.mean()) if self.has_quartiles else None,
        }

    @property
    def best_first(self) -> np.ndarray:
        """Positions of the units, from rank 1 down."""
        return np.argsort(self.ranks.expected_rank, kind="stable")

    @property
    def shrunken_rank(self) -> np.ndarray:
        """The rank of each shrunken estimate: the Dutch paper's rank by random effects."""
        return places(-self._sign * self.summary.median)[0]

    @cached_property
    def pairwise(self) -> pd.DataFrame:
        """The chance that the row's unit is worse than the column's, by id, best first.

        Past 200 units it holds a sample of 200, evenly spread through the table.
        """
        order = np.argsort(self.ranks.expected_rank[self.paired], kind="stable")
        ids = self.table["unit"].to_numpy()[self.paired[order]]
        return pd.DataFrame(self._worse[np.ix_(order, order)], ids, ids)

    def chance_worse(self, unit: int, other: int) -> float:
        """For any two positions. In a long table it comes from their chances of each rank."""
        if len(self.paired) == len(self):
            return float(self._worse[unit, other])
        distributions = np.array([self.ranks.distribution(at) for at in (unit, other)])
        return float(worse_by_distribution(distributions)[0, 1])

    @cached_property
    def _worse(self) -> np.ndarray:
        """`pairwise`, in order of id."""
        posterior, paired = self.posterior, self.paired
        if isinstance(posterior, models.PlugIn):  # the paper's formula needs no draws
            return normal_pairwise(self._sign * posterior.mean[paired], posterior.sd[paired] ** 2)
        if self.summary.pairwise is not None:
            return self.summary.pairwise
        tally = PairwiseTally(paired, self.model.twins)
        chunks = posterior.draws(min(self.settings.draws, PAIRWISE_DRAWS), self.settings.seed + 1)
        tally_all((self._sign * chunk for chunk in chunks), tally.add)
        return tally.chances()

    @property
    def _sign(self) -> int:
        return 1 if self.model.higher_is_better else -1

    def sets(self) -> pd.DataFrame:
        """Confidence sets for the ranks, which hold for every unit."""
        return guaranteed_sets(self.evidence).table

    def flags(self, target: float | None = None) -> Flags:
        """Who differs from the average, or from a target in the units of `table`."""
        return flag_outliers(self.model, target)


def rank_units(
    posterior: Posterior, expected_rank: np.ndarray | None = None, draws: int | None = None
) -> Ranking:
    """Return the ranking from `draws` plausible tables of the posterior.

    An `expected_rank` from a formula takes the place of the draws' own.
    """
    data = posterior.model.data
    paired = np.arange(len(data))
    if len(data) > MOST_PAIRED:
        guide = posterior.model.compared if data.is_index else posterior.mean
        spread = np.rint(np.linspace(0, len(data) - 1, MOST_PAIRED)).astype(int)
        paired = np.sort(np.argsort(np.asarray(guide), kind="stable")[spread])
    count = draws or data.settings.draws
    # Few reports show a sample's pairs, so those are counted only when they are asked for.
    counted = paired if len(paired) == len(data) else None
    summary = posterior.summarise(count, top_count(data), counted, expected_rank)
    return Ranking(posterior, summary, paired)


def by_other_method(ranking: Ranking) -> Ranking | None:
    """Return the ranking by the UK paper's method, or by the default if that was not used."""
    if ranking.settings.smoothed or not ranking.settings.show_ranks:
        return None
    is_ours = ranking.posterior.approach in ("calibrated", "borrowed")
    other = models.Independent if is_ours else models.Calibrated
    return rank_units(other(ranking.model), draws=min(ranking.settings.draws, COMPARISON_DRAWS))


def rank(
    data: pd.DataFrame | str | PathLike[str], template: str = RANK_INTERVALS, **parameters: Any
) -> Ranking:
    """Rank units on one measure, with no notebook.

    Args:
        data: A DataFrame, or the path of a file.
        template: Whose paper `method="published"` follows.
        **parameters: Those of the template, as docs/parameters.md lists them.

    Returns:
        A ranking, whose `table` has the columns of `ranks.csv`.
    """
    if template not in (EXPECTED_RANK, RANK_INTERVALS):
        raise InputError(f"rank() takes the template {EXPECTED_RANK} or {RANK_INTERVALS}.")
    table = read_units(*settings_for(template, data, parameters))
    model = fit_model(latest_period(weigh_evidence(table)))
    published = models.PlugIn(model) if template == EXPECTED_RANK else None
    return rank_units(models.true_levels(model, published))


def settings_for(
    template: str, data: pd.DataFrame | str | PathLike[str], parameters: Mapping[str, Any]
) -> tuple[Parameters, pd.DataFrame | None]:
    """What a reader takes: the settings, and the DataFrame if there is no file."""
    if isinstance(data, pd.DataFrame):
        return validate(template, parameters), data
    return validate(template, {**parameters, "data": data}), None


def rank_columns(name: str, ranks: RankSummary) -> dict[str, np.ndarray]:
    return {name: ranks.rank, f"{name}_low": ranks.low, f"{name}_high": ranks.high}


def naive_ranks(figures: pd.Series, higher_is_better: bool) -> pd.Series:
    """Places by the figures alone. Ties share the best place, and a hidden figure has none."""
    # Twelve digits, so that 1/3 and 2/6 of 100 tie however they were rounded on the way.
    rounded = figures.map("{:.12g}".format).astype(float)
    return rounded.rank(method="min", ascending=not higher_is_better).astype("Int64")
