"""A table of several periods: one scale for them all, and a league table for each."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reportkit.data.table import UnitTable
from reportkit.data.values.periods import match_periods, periods_overlap
from reportkit.errors import InputError
from reportkit.likelihoods.counts import is_rebased
from reportkit.likelihoods.likelihood import Likelihood
from reportkit.likelihoods.periods import one_period
from reportkit.likelihoods.weigh import weigh_evidence, why_unrankable
from reportkit.models.choice import true_levels
from reportkit.models.mixed import Model, fit_model
from reportkit.models.posterior import Posterior
from reportkit.parameters import Parameters
from reportkit.ranks.ranking import Ranking, rank_units
from reportkit.text.words import listed, quoted

FEWEST_COMPARED = 2


@dataclass(frozen=True, eq=False, repr=False)
class Panel:
    """`evidence` has a row for each unit and period, with small counts already ranges."""

    evidence: Likelihood
    periods: tuple[str, ...]  # those that can be ranked, earliest first
    unranked: dict[str, str]  # the others, each with the reason
    compared: tuple[str, str]
    rebased: bool  # the file's expected figures were refitted to each period's total

    @property
    def settings(self) -> Parameters:
        return self.evidence.settings

    @cached_property
    def rows(self) -> pd.DataFrame:
        """A unit by period table of positions in the evidence, with -1 where there is none."""
        units = self.evidence.units
        codes, ids = pd.factorize(units["unit"])
        periods = pd.Index(self.evidence.data.periods)
        positions = np.full((len(ids), len(periods)), -1)
        positions[codes, periods.get_indexer(pd.Index(units["period"]))] = np.arange(len(units))
        table = pd.DataFrame(positions, ids, periods)[list(self.periods)]
        return table[(table >= 0).any(axis=1)]

    @cached_property
    def paired(self) -> np.ndarray:
        """(2, units): the earlier and later rows of the units ranked in both, in order of id."""
        both = self.rows[list(self.compared)].to_numpy()
        both = both[(both >= 0).all(axis=1)]
        return both[np.argsort(both[:, 1])].T

    @cached_property
    def names(self) -> pd.Series:
        """Each unit's latest name, by id."""
        return self.evidence.units.groupby("unit")["name"].last()

    @cached_property
    def focus(self) -> list[str]:
        return self.evidence.units["unit"].iloc[self.evidence.focus].unique().tolist()

    @property
    def excluded(self) -> pd.DataFrame:
        table = self.evidence.data
        lost = table.units.loc[
            table.units["period"].isin(self.unranked), ["unit", "name", "period"]
        ]
        lost["reason"] = "its period cannot be ranked: " + lost["period"].map(self.unranked).astype(
            str
        )
        return pd.concat([table.excluded, lost], ignore_index=True) if len(lost) else table.excluded

    def before(self, period: str) -> str | None:
        return _latest_clear_of(period, self.periods)


def line_up(table: UnitTable) -> Panel:
    """Withhold small counts, put every period on one scale, and choose the two to compare."""
    evidence, settings = weigh_evidence(table), table.settings
    rebased = is_rebased(evidence.source)
    unranked = {}
    for period, rows in evidence.units.groupby("period", sort=False):
        if problem := why_unrankable(rows, table):
            unranked[str(period)] = problem
    periods = tuple(period for period in table.periods if period not in unranked)
    panel = Panel(evidence, periods, unranked, _choose_periods(table, settings, unranked), rebased)
    if (shared := panel.paired.shape[1]) < FEWEST_COMPARED:
        raise InputError(
            f"{'Only one' if shared else 'No'} unit of {table.file_name} is ranked in both "
            f"{listed(map(quoted, panel.compared))}, so ranks cannot be compared. If ids changed "
            "between them, set unit to a column that did not, or join them up with rename."
        )
    return panel


def _choose_periods(
    table: UnitTable, settings: Parameters, unranked: dict[str, str]
) -> tuple[str, str]:
    named = sorted(set(match_periods(settings.compare, table.periods)), key=table.periods.index)
    if settings.compare and len(named) != 2:
        example = ",".join(table.periods[-2:])
        raise InputError(f"compare takes two different periods, such as {quoted(example)}.")
    usable = tuple(period for period in named or table.periods if period not in unranked)
    if len(usable) < 2:
        period = next(period for period in named or table.periods if period in unranked)
        raise InputError(
            f"A change needs two periods, and in {table.file_name} {quoted(period)} cannot be "
            f"ranked: {unranked[period]}."
        )
    if earlier := _latest_clear_of(usable[-1], usable):
        return earlier, usable[-1]
    raise InputError(
        f"The periods {quoted(usable[0])} and {quoted(usable[-1])} overlap. They share cases, so "
        "they would look more alike than they are, and no honest interval can be put on the "
        "change. Compare periods that do not overlap. If a label such as 2019-2020 means one "
        "school or financial year, write it as 2019/20."
    )


def _latest_clear_of(period: str, periods: tuple[str, ...]) -> str | None:
    earlier = reversed(periods[: periods.index(period)])
    return next((other for other in earlier if not periods_overlap(other, period)), None)


@dataclass(frozen=True, eq=False, repr=False)
class Standings:
    """Each period's league table, made from that period's data."""

    panel: Panel
    models: dict[str, Model]
    table: pd.DataFrame  # `ranks.csv`
    later: Ranking  # of the later period compared; the others' draws are not kept

    @property
    def results(self) -> dict[str, Any]:
        return self.later.results

    def of(self, period: str) -> pd.DataFrame:
        return self.table[self.table["period"] == period].reset_index(drop=True)


def rank_periods(
    panel: Panel, posterior_of: Callable[[Model], Posterior] = true_levels
) -> Standings:
    models, tables = {}, []
    for period in panel.periods:
        models[period] = fit_model(one_period(panel.evidence, period))
        ranking = rank_units(posterior_of(models[period]))
        tables.append(ranking.table.assign(**ranking.possible_ends, units_ranked=len(ranking)))
        if period == panel.compared[1]:
            later = ranking
    return Standings(panel, models, pd.concat(tables, ignore_index=True), later)
