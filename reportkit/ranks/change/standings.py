"""A league table for each period."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from reportkit.likelihoods.panel import Panel
from reportkit.models.choice import true_levels
from reportkit.models.mixed import Model, fit_model
from reportkit.models.posterior import Posterior
from reportkit.ranks.ranking import Ranking, rank_units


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
        models[period] = fit_model(panel.of(period))
        ranking = rank_units(posterior_of(models[period]))
        tables.append(ranking.table.assign(**ranking.possible_ends, units_ranked=len(ranking)))
        if period == panel.compared[1]:
            later = ranking
    return Standings(panel, models, pd.concat(tables, ignore_index=True), later)
