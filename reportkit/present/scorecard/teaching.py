"""A scorecard's exercises, on its own figures."""

from dataclasses import replace

import numpy as np

from reportkit.present import borrowing
from reportkit.present.about import common_line
from reportkit.present.exercises.decisions import acting_on_it
from reportkit.present.exercises.exercise import Exercise, set_exercise
from reportkit.present.terms import terms_of
from reportkit.ranks.policy import BETTER, WORSE
from reportkit.ranks.scorecard import Scorecard, Scored
from reportkit.text import say


def luck_exercise(card: Scorecard) -> Exercise:
    return set_exercise(
        terms_of(card),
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
    return set_exercise(terms_of(card), "exercise.no-overall-rank", precise=precise, vague=vague)


def acting_exercise(card: Scorecard) -> Exercise | None:
    """On the indicator that can best be ranked."""
    scored = max(card, key=lambda each: each.ranking.model.real_share)
    return _on(scored, acting_on_it(scored.ranking))


def borrowing_exercise(card: Scorecard) -> Exercise | None:
    """On the first indicator that borrows, if any does."""
    borrowers = (each for each in card if each.ranking.posterior.borrowing)
    return next((_on(each, borrowing.exercise(each.ranking)) for each in borrowers), None)


def _on(scored: Scored, exercise: Exercise | None) -> Exercise | None:
    return exercise and replace(
        exercise, asked=say("exercise.on", name=scored.name, asked=exercise.asked)
    )
