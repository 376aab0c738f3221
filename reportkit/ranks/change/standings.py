"""A league table for each period, and who joined it, left it or was renamed."""

from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np
import pandas as pd

from reportkit.data.values.cells import fold
from reportkit.likelihoods.panel import Panel
from reportkit.models.mixed import Model, fit_model
from reportkit.models.one_measure import Calibrated, true_levels
from reportkit.models.posterior import Posterior
from reportkit.ranks.ranking import Ranking, rank_units
from reportkit.stats.posterior.population import FittedPrior
from reportkit.stats.threads import THREADS
from reportkit.workers import workers

MOST_MATCHED = 300
ALIKE = 0.85


@dataclass(frozen=True, eq=False, repr=False)
class Standings:
    """Each period's league table, made from that period's data."""

    panel: Panel
    models: dict[str, Model]
    table: pd.DataFrame  # `ranks.csv`
    later: Ranking  # of the later period compared; the others' draws are not kept
    priors: dict[str, FittedPrior]  # of the periods that the calibrated model ranked

    def of(self, period: str) -> pd.DataFrame:
        return self.table[self.table["period"] == period].reset_index(drop=True)


def rank_periods(
    panel: Panel, posterior_of: Callable[[Model], Posterior] = true_levels
) -> Standings:
    """Return a ranking for each period, from the posterior that `posterior_of` gives."""
    models = {period: fit_model(panel.of(period)) for period in panel.periods}

    def rank(period: str) -> tuple[pd.DataFrame, Ranking | None, FittedPrior | None]:
        ranking = rank_units(posterior := posterior_of(models[period]))
        table = ranking.table.assign(**ranking.possible_ends, units_ranked=len(ranking))
        prior = posterior.prior if isinstance(posterior, Calibrated) else None
        return table, ranking if period == panel.compared[1] else None, prior

    with workers(THREADS) as pool:
        tables, kept, found = zip(*pool.map(rank, models), strict=True)
    priors = {period: prior for period, prior in zip(models, found, strict=True) if prior}
    later = kept[panel.periods.index(panel.compared[1])]
    return Standings(panel, models, pd.concat(tables, ignore_index=True), later, priors)


def roster(panel: Panel) -> pd.DataFrame:
    """One row for each `event`: joined, left, missed or renamed.

    Its `period` is the first in which the unit was ranked, the last, one between in which it
    was not, or the first under the name that followed `former_name`.
    """
    present = panel.rows.to_numpy() >= 0
    since = np.maximum.accumulate(present, axis=1)
    until = np.maximum.accumulate(present[:, ::-1], axis=1)[:, ::-1]
    events = {
        "joined": np.diff(since, axis=1, prepend=True) & present,
        "left": np.diff(until, axis=1, append=True) & present,
        "missed": since & until & ~present,
    }
    kind, unit, period = np.nonzero(list(events.values()))
    table = pd.DataFrame({"unit": panel.rows.index[unit], "period": panel.rows.columns[period]})
    table["event"] = pd.Index(list(events))[kind]
    table = pd.concat([table, _renamed(panel)], ignore_index=True)
    table["name"] = table["unit"].map(panel.names)
    return table[["unit", "name", "event", "period", "former_name"]]


def _renamed(panel: Panel) -> pd.DataFrame:
    """A change of capitals or punctuation alone is no new name."""
    units = panel.evidence.units
    units = units[units["period"].isin(panel.periods) & (units["name"] != units["unit"])]
    letters = units["name"].map(fold).astype(str).str.replace(r"[\s.,'’()/-]", "", regex=True)
    before = letters.groupby(units["unit"]).shift()
    former = units["name"].groupby(units["unit"]).shift()
    events = units[["unit", "period"]].assign(event="renamed", former_name=former)
    return events[before.notna() & (before != letters)]


def possible_successors(panel: Panel) -> pd.DataFrame:
    """Units that left, each beside one of a similar name that joined later. Nothing is merged."""
    events = roster(panel)
    events["turn"] = events["period"].map(panel.periods.index)
    events["words"] = events["name"].map(fold)
    left, joined = (events[events["event"] == e].head(MOST_MATCHED) for e in ("left", "joined"))
    pairs = []
    for _, gone in left.iterrows():
        later = joined[joined["turn"] > gone["turn"]].drop_duplicates("words").set_index("words")
        for words in get_close_matches(gone["words"], later.index.tolist(), 1, ALIKE):
            pairs.append([gone["unit"], later.loc[words, "unit"]])
    return pd.DataFrame(pairs, columns=["left", "joined"])
