"""What a scorecard's audit and teach editions add: decisions and exercises."""

from dataclasses import replace

import numpy as np

from reportkit.blocks import Block, Prose
from reportkit.models.fitted import REASONABLE
from reportkit.present import borrowing
from reportkit.present.about import common_line
from reportkit.present.exercises import acting_on_it
from reportkit.present.sections import Exercise, about_ranks, set_exercise
from reportkit.present.tables.columns import captioned_table, row_columns
from reportkit.present.terms import terms_of
from reportkit.ranks.policy import BETTER, WORSE
from reportkit.ranks.ranking import Ranking
from reportkit.ranks.scorecard import Scorecard, Scored
from reportkit.release.terms import Terms
from reportkit.text import say
from reportkit.text.words import number


@about_ranks
def decisions(card: Scorecard) -> list[Block]:
    """Return the tiers, the wrong picks at both ends, and the periods that a fair ranking needs."""
    terms, rankings = terms_of(card), [scored.ranking for scored in card]
    rows = (
        (
            f"{place}. {scored.name}",
            number(scored.ranking.tiers.count),
            *_cells(scored.ranking, terms),
        )
        for place, scored in enumerate(card, 1)
    )
    labels = [
        "Indicator",
        "Tiers",
        "Wrong among the best",
        "Others who could be",
        "Wrong among the worst",
        "Others who could be",
        "Periods needed",
    ]
    facts = {
        "most_wrong": round(1 - card.settings.level, 9),
        "reasonable": REASONABLE,
        "borrowed": any(ranking.posterior.borrowing for ranking in rankings),
        "unknown": any(ranking.periods_needed.estimate is None for ranking in rankings),
    }
    return [
        Prose(paragraphs=terms.paragraphs("scorecard.decisions", **facts)),
        captioned_table(
            terms.paragraphs("table.decisions", **facts), row_columns(labels, rows, range(1, 7))
        ),
    ]


def _cells(ranking: Ranking, terms: Terms) -> list[str]:
    level = ranking.settings.level
    ends = [(end, np.sum(end.could_belong(level) & ~end.picked)) for end in ranking.ends]
    return terms.paragraphs("scorecard.decided", ends=ends, needed=ranking.periods_needed)


def luck_exercise(card: Scorecard) -> Exercise:
    """Return an exercise on results that are beyond the limits by chance."""
    return set_exercise(
        terms_of(card),
        "exercise.grid-luck",
        indicators=len(card.indicators),
        risk=round((1 - card.settings.alert) / 2, 9),
        line=common_line(card),
    )


def overall_exercise(card: Scorecard) -> Exercise:
    """Return an exercise on why flags are not added up."""
    precise = sum(
        np.sum(each.evidence.noise[flagged] <= np.median(each.evidence.noise))
        for each in card
        for flagged in [each.outliers.having(*WORSE, *BETTER)]
    )
    vague = card.count(*WORSE, *BETTER) - precise
    return set_exercise(terms_of(card), "exercise.no-overall-rank", precise=precise, vague=vague)


def acting_exercise(card: Scorecard) -> Exercise | None:
    """Return an exercise on wrong picks, on the indicator that can best be ranked."""
    scored = max(card, key=lambda each: each.ranking.model.real_share)
    return _on(scored, acting_on_it(scored.ranking))


def borrowing_exercise(card: Scorecard) -> Exercise | None:
    """Return an exercise on the first indicator that borrows, if any does."""
    borrowers = (each for each in card if each.ranking.posterior.borrowing)
    return next((_on(each, borrowing.exercise(each.ranking)) for each in borrowers), None)


def _on(scored: Scored, exercise: Exercise | None) -> Exercise | None:
    return exercise and replace(
        exercise, asked=say("exercise.on", name=scored.name, asked=exercise.asked)
    )
