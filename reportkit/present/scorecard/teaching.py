"""A scorecard's exercises, on its own figures."""

import numpy as np

from reportkit.present.exercises.exercise import Exercise, set_exercise
from reportkit.present.scorecard.wording import common_line, grid_terms
from reportkit.ranks.policy import BETTER, WORSE
from reportkit.ranks.scorecard import Scorecard


def luck_exercise(card: Scorecard) -> Exercise:
    return set_exercise(
        grid_terms(card),
        "exercise.grid-luck",
        indicators=len(card.indicators),
        risk=round((1 - card.settings.alert) / 2, 9),
        line=common_line(card),
    )


def overall_exercise(card: Scorecard) -> Exercise:
    """Why flags are not added up: the large have more of both kinds."""
    precise = sum(
        np.sum(each.evidence.noise[flagged] <= np.median(each.evidence.noise))
        for each in card
        for flagged in [each.outliers.having(*WORSE, *BETTER)]
    )
    vague = card.count(*WORSE, *BETTER) - precise
    return set_exercise(grid_terms(card), "exercise.no-overall-rank", precise=precise, vague=vague)
