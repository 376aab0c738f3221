"""The words and number formats of a report on change."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from reportkit.present.terms import terms_of
from reportkit.text.terms import Terms

if TYPE_CHECKING:  # a batch's reports fit nothing, and start sooner without SciPy
    from reportkit.likelihoods.panel import Panel
    from reportkit.ranks.change.naive import Luck
    from reportkit.ranks.change.result import RankChange

MOSTLY = 0.5**0.5  # chance then makes half the variance of the moves
USUAL = 0.95  # the share of replicates inside "the range that chance would give"


@lru_cache(maxsize=1)
def change_terms(panel: Panel) -> Terms:
    """One format for every period. Positions are those of the units compared."""
    ids = panel.evidence.units["unit"].iloc[panel.paired[1]]
    return replace(terms_of(panel.evidence), names=ids.map(panel.names).tolist())


def surely(result: RankChange) -> str:
    """The paper's method tests each unit alone, which luck passes more often."""
    return "clearly" if result.model else "significantly"


def usual_range(simulated: np.ndarray) -> np.ndarray:
    tail = (1 - USUAL) / 2
    return np.quantile(simulated, [tail, 1 - tail], method="nearest")


def focus_positions(result: RankChange) -> np.ndarray:
    return np.flatnonzero(result.changes["unit"].isin(result.panel.focus))


def most_improved_first(result: RankChange) -> np.ndarray:
    """Positions in `changes`, by the chance of improvement and then by its size."""
    changes, sign = result.changes, 1 if result.naive.higher_is_better else -1
    return np.lexsort((-sign * changes["change"], -changes["p_improved"]))


def in_order_of_change(result: RankChange) -> pd.DataFrame:
    """`changes`, with the `rank` by which the settings' default order sorts it."""
    return result.changes.assign(rank=np.argsort(most_improved_first(result)))


def biggest_mover(result: RankChange) -> int:
    """The position of the unit that moved furthest in the naive tables."""
    return int(result.changes["observed_places_gained"].abs().fillna(-1).to_numpy().argmax())


def movement(result: RankChange, luck: Luck) -> str:
    """How much of the movement in rank is real, as the passage `change.movement` takes it."""
    seen, simulated = luck.seen.mean_move, luck.simulated.mean_move
    beyond_chance = seen > usual_range(simulated)[1]
    if seen == 0:
        return "still"
    if not beyond_chance and not result.reshuffled:
        return "chance"
    if simulated.mean() >= MOSTLY * seen:
        return "mostly chance"
    return "real" if beyond_chance and result.reshuffled else "unsure"
