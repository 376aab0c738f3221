"""`reportkit.scorecard()`: the template's steps, with no notebook."""

from os import PathLike
from typing import Any

import pandas as pd

from reportkit import steps
from reportkit.data.table import UnitTable
from reportkit.parameters import SCORECARD
from reportkit.ranks.policy import Outliers
from reportkit.ranks.ranking import Ranking, settings_for


def scorecard(data: pd.DataFrame | str | PathLike[str], **parameters: Any) -> steps.Scorecard:
    """Rank and judge units on each of several indicators, with no notebook.

    Args:
        data: A DataFrame, or the path of a file.
        **parameters: Those of `scorecard`, as docs/parameters.md lists them.

    Returns:
        The `table` of ranks, with `grid`, `outliers`, `unranked` and `results`.
    """
    tables = steps.read_indicators(*settings_for(SCORECARD, data, parameters))
    rankings = tables.each(_rank, threads=2)
    return steps.Scorecard(rankings, rankings.each(_judge))


def _rank(table: UnitTable) -> Ranking:
    evidence = steps.latest_period(steps.weigh_evidence(table))
    return steps.rank_units(steps.true_levels(steps.fit_model(evidence)))


def _judge(ranking: Ranking) -> Outliers:
    return steps.apply_policy(steps.flag_outliers(ranking.model, steps.target_of(ranking.evidence)))
