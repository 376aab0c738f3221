"""Exercises on a report of change."""

from typing import Any

import numpy as np
import pandas as pd

from reportkit.present import trend_summary
from reportkit.present.change_terms import biggest_mover, change_terms
from reportkit.present.exercises.exercise import Exercise, set_exercise
from reportkit.ranks.change.result import RankChange


def biggest_move(result: RankChange) -> Exercise:
    unit, luck, gained, as_far = biggest_mover(result), result.luck, 0, 0.0
    row = result.changes.iloc[unit]
    if luck and luck.seen.largest_move:
        gained = int(row["observed_places_gained"])
        as_far = float(np.mean(luck.simulated.largest_move >= abs(gained)))
    facts = {"unit": unit, "gained": gained, "as_far": as_far, "improved": row["p_improved"]}
    return set_exercise(change_terms(result.panel), "exercise.biggest-move", **facts)


def back_to_the_middle(result: RankChange) -> Exercise:
    (earlier, later), rises = result.panel.compared, []
    if result.luck:
        real = result.changes[["observed_rank_earlier", "observed_rank_later"]].dropna()
        rises = [_rise_of_the_worst(r) for r in (real.to_numpy(float).T, result.luck.example)]
    facts = {"earlier": earlier, "later": later, "rises": rises}
    return set_exercise(change_terms(result.panel), "exercise.back-to-the-middle", **facts)


def series_or_last_two(result: RankChange) -> Exercise:
    """On the unit whose figure jumped most; or in general, where there is no series."""
    series, rows = result.series, result.changes.dropna(subset="observed_change")
    judged = series.table[series.judged].set_index("unit")["periods"] if series else pd.Series()
    rows = rows[rows["unit"].isin(judged.index)]
    facts: dict[str, Any] = dict.fromkeys(("unit", "before", "after", "jump", "sentence"))
    facts["periods"] = 5
    if series and len(rows):
        row = rows.iloc[int(rows["observed_change"].abs().argmax())]
        facts = {"unit": row.name, "periods": judged[row["unit"]], "jump": row["observed_change"]}
        facts |= {"before": row["earlier"], "after": row["later"]}
        facts["sentence"] = trend_summary.sentences(series)[row["unit"]]
    share = np.sqrt(6 / (facts["periods"] ** 3 - facts["periods"]))
    return set_exercise(change_terms(result.panel), "exercise.series", share=share, **facts)


def _rise_of_the_worst(ranks: np.ndarray) -> float:
    worst = ranks[0] >= np.quantile(ranks[0], 0.75)
    return float(np.mean(ranks[0, worst] - ranks[1, worst]))
