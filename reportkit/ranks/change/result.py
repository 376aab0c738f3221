"""Who really changed between two periods, outright and against the others."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from reportkit.data.read import read_units
from reportkit.data.table import UnitTable
from reportkit.errors import InputError
from reportkit.likelihoods.likelihood import Likelihood
from reportkit.likelihoods.panel import Panel, line_up
from reportkit.models.mixed import fit_model
from reportkit.parameters import RANK_CHANGE, Parameters
from reportkit.ranks.change.naive import (
    Luck,
    Naive,
    compare_naively,
    correlation_between,
    play_of_chance,
)
from reportkit.ranks.change.standings import Standings, rank_periods, roster
from reportkit.ranks.change.trends import UnitTrends, between_two, fit_trends, verdicts
from reportkit.ranks.flags import flag_outliers
from reportkit.ranks.ranking import settings_for
from reportkit.stats.change import (
    ChangeModel,
    draws_allowed,
    fit_change,
    separate_draws,
    share_out_draws,
)
from reportkit.stats.change_summary import (
    ChangeSummary,
    clear_side,
    summarise_cautiously,
    summarise_draws,
)
from reportkit.stats.funnel import discoveries
from reportkit.stats.threads import one_thread

REAL = 0.05  # the p-value under which units are said to have changed differently


def model_change(naive: Naive) -> ChangeModel | None:
    """Return the model of true change; None for the paper's method and for smoothed estimates."""
    settings = naive.panel.settings
    if settings.smoothed or settings.method == "published":
        return None
    return fit_change(*naive.levels, _shared_sd(naive), by_size=settings.size_trend != "no")


def _shared_sd(naive: Naive) -> float:
    """If the case mix shifted, doubt about its coefficients is doubt about every change alike."""
    loading, (earlier, later) = naive.panel.evidence.own.loading, naive.panel.paired
    if loading is None:
        return 0
    weights = 1 / naive.pair.own_change.variance
    return float(np.linalg.norm(np.average(loading[later] - loading[earlier], 0, weights)))


@one_thread()
def draw_changes(naive: Naive, model: ChangeModel | None) -> ChangeSummary:
    """Return each unit's interval of change and its chances, from pairs of plausible tables.

    With no `model`, the two periods' figures are taken as independent normals.
    """
    settings, pair = naive.panel.settings, naive.pair
    if model:
        worlds, each = share_out_draws(settings.draws, len(pair), settings.level)
        draws, back = model.worlds(worlds, each, settings.seed), naive.panel.evidence.scale.back
        summary = summarise_cautiously(draws, back, naive.higher_is_better, settings.level)
    else:
        summary = _as_published(naive)
    summary = summary.pooled(pair.twins)
    outright, against_trend = (own_z(naive, model, change) for change in (0, summary.typical))
    if not model:  # where counts are shown, the paper's own test stands
        sure = np.copysign(np.inf, np.array([summary.p_improved, summary.p_beat_trend]) - 0.5)
        outright, against_trend = np.where(naive.shown, sure, [outright, against_trend])
    return summary.within_own_data(outright, against_trend, settings.level)


def own_z(naive: Naive, model: ChangeModel | None, change: float = 0) -> np.ndarray:
    """How far each unit's own data lie on the better side of this change, in standard errors."""
    z = naive.pair.own_z(change) * (1 if naive.higher_is_better else -1)
    if naive.panel.evidence.measure.is_adjusted_by_rate:
        z = z * naive.shown  # a hidden count then hides its case mix too
    shared = model.shared_sd if model and not change else 0
    return z / np.sqrt(1 + shared**2 / naive.pair.own_change.variance)


def _as_published(naive: Naive) -> ChangeSummary:
    evidence, settings, units = naive.panel.evidence, naive.panel.settings, len(naive.pair)
    count = draws_allowed(settings.draws, units)
    draws = separate_draws(evidence.own.take(naive.panel.paired.ravel()), count, settings.seed)
    summary, _ = summarise_draws(draws, evidence.scale.back, naive.higher_is_better, settings.level)
    # The paper's interval needs no draws.
    change, error = naive.change, naive.error
    reach = ndtri((1 + settings.level) / 2) * np.array([[-1], [0], [1]])
    better = change if naive.higher_is_better else -change
    possible = np.ptp(evidence.scale.back(np.array([-np.inf, np.inf])))  # 1, for a proportion
    interval = np.clip(change + reach * error, -possible, possible)
    return replace(summary, change=interval, p_improved=ndtr(better / error))


@dataclass(frozen=True, eq=False, repr=False)
class RankChange:
    """`table` has the columns of `ranks.csv`, and `changes` those of `changes.csv`."""

    standings: Standings
    naive: Naive
    model: ChangeModel | None
    summary: ChangeSummary
    luck: Luck | None
    series: UnitTrends | None = None  # with three periods or more

    def __repr__(self) -> str:
        return f"<Change in {len(self.changes)} units: see .table, .changes and .results>"

    @property
    def panel(self) -> Panel:
        return self.standings.panel

    @property
    def evidence(self) -> Likelihood:
        """With a row for each unit and period."""
        return self.panel.evidence

    @property
    def data(self) -> UnitTable:
        return self.evidence.data

    @property
    def settings(self) -> Parameters:
        return self.panel.settings

    @property
    def table(self) -> pd.DataFrame:
        return self.standings.table

    @cached_property
    def roster(self) -> pd.DataFrame:
        """Units that joined, left, missed a period or were renamed."""
        return roster(self.panel)

    @cached_property
    def changes(self) -> pd.DataFrame:
        """One row for each unit ranked in both of the periods compared, in order of id."""
        panel, summary, is_open = self.panel, self.summary, ~self.naive.shown
        side = partial(clear_side, level=self.settings.level)
        units = panel.evidence.units.iloc[panel.paired[1]].reset_index(drop=True)
        table = units.filter(["unit", "name", "group"]).assign(
            name=units["unit"].map(panel.names),
            earlier=panel.compared[0],
            later=panel.compared[1],
            **_with_interval("change", summary.change),
            p_improved=summary.p_improved,
            verdict=verdicts(side(summary.p_improved), is_open),
            p_beat_trend=summary.p_beat_trend,
            against_trend=verdicts(side(summary.p_beat_trend), is_open, "ahead", "behind"),
            **_with_interval("places_gained", summary.places_gained),
        )
        return table.join(self.naive.table)

    @property
    def trends(self) -> pd.DataFrame:
        """The columns of `trends.csv`."""
        return self.series.table if self.series else between_two(self.changes, self.panel)

    def count(self, verdict: str) -> int:
        """How many units are `improved`, `worsened`, `ahead` of the trend or `behind` it."""
        return int((self.changes[["verdict", "against_trend"]] == verdict).to_numpy().sum())

    @property
    def changed(self) -> np.ndarray:
        return self.changes["verdict"].isin(["improved", "worsened"]).to_numpy()

    @property
    def unjudged(self) -> int:
        """How many units have a hidden count whose range leaves their change open."""
        return int((self.changes["verdict"] == "withheld").sum())

    @property
    def beyond_luck(self) -> np.ndarray:
        """The changed units, less any needed to hold the expected false share to 1 - level.

        The model's chances allow for the length of the table already. The paper's do not.
        """
        if self.model:
            return self.changed
        chances = self.summary.p_improved
        return self.changed & (discoveries(1 - chances, chances, self.settings.level) != 0)

    @property
    def reshuffled(self) -> bool:
        """Whether the data show that units did not all follow one trend."""
        if self.model and self.count("ahead") + self.count("behind"):
            return True
        return self.luck is not None and self.luck.p_value < REAL

    @property
    def correlation(self) -> float:
        return correlation_between(self.panel, *self.panel.compared)

    @property
    def results(self) -> dict[str, Any]:
        """The usual keys describe the later period's league table."""
        luck = self.luck
        return self.standings.later.results | {
            "periods": len(self.panel.periods),
            "earlier": self.panel.compared[0],
            "later": self.panel.compared[1],
            "units_compared": len(self.changes),
            "improved": self.count("improved"),
            "worsened": self.count("worsened"),
            "typical_change": float(self.summary.trend[1]),
            "rank_correlation": None if np.isnan(self.correlation) else self.correlation,
            "significant_changes": self.naive.significant,
            "significant_by_chance": luck and float(luck.significant.mean()),
            "mean_move": luck and float(luck.seen.mean_move),
            "mean_move_by_chance": luck and float(luck.simulated.mean_move.mean()),
            **(self.series.results if self.series else {}),
        }


def _with_interval(name: str, rows: np.ndarray) -> dict[str, np.ndarray]:
    return {name: rows[1], f"{name}_low": rows[0], f"{name}_high": rows[2]}


def rank_change(data: pd.DataFrame | str | PathLike[str], **parameters: Any) -> RankChange:
    """Compare periods, with no notebook.

    Args:
        data: A DataFrame, or the path of a file.
        **parameters: Those of `rank-change`, as docs/parameters.md lists them.

    Returns:
        The `table` of ranks in each period, with `changes`, `trends`, `roster` and `results`.
    """
    panel = line_up(read_units(*settings_for(RANK_CHANGE, data, parameters), periods=True))
    standings, naive = rank_periods(panel), compare_naively(panel)
    model = model_change(naive)
    summary = draw_changes(naive, model)
    luck = play_of_chance(naive, standings)
    return RankChange(standings, naive, model, summary, luck, fit_trends(panel))


def hidden_findings(panel: Panel) -> pd.DataFrame:
    """What their true counts would say of the units that are withheld in some period.

    A row has a `verdict`: improved or worsened, between the periods compared or with `periods` as
    a trend; or with a `period` better or worse than its average. This is for the analyst alone. It
    narrows the counts down, so it must reach no file.
    """
    nothing = pd.DataFrame(columns=["unit", "period", "verdict"])
    units, private = panel.evidence.units, panel.evidence.private
    if private is None:
        return nothing
    unhidden = {"suppress_below": 0, "round_counts": 1, "compare": list(panel.compared)}
    try:
        whole = line_up(replace(private, settings=panel.settings.model_copy(update=unhidden)))
        models = [fit_model(whole.of(period)) for period in panel.compared]
    except InputError:  # the report must not fail, or not, by what is withheld
        return nothing
    withheld, found = units[units["withheld"]], [nothing]
    if trends := fit_trends(whole):
        table = trends.table[["unit", "periods", "verdict"]]
        found.append(table[table["unit"].isin(withheld["unit"])])
    withheld = withheld[withheld["period"].isin(panel.compared)]
    if len(withheld):
        naive = compare_naively(whole)
        side = clear_side(draw_changes(naive, model_change(naive)).p_improved, panel.settings.level)
        changes = whole.evidence.units.iloc[whole.paired[1]][["unit"]]
        changes = changes.assign(period="", verdict=verdicts(side, ~naive.shown))
        found.append(changes[changes["unit"].isin(withheld["unit"])])
        for model in models:
            flags = flag_outliers(model).table["flag"]
            rows = model.evidence.units[["unit", "period"]].assign(verdict=flags)
            found.append(rows.merge(withheld[["unit", "period"]]))
    every = pd.concat(found)
    return every[every["verdict"].isin(["improved", "worsened", "better", "worse"])]
