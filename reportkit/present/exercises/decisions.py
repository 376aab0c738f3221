"""Exercises on acting on a ranking."""

from reportkit.present.about import Result, ranking_of
from reportkit.present.exercises.exercise import Exercise, set_exercise
from reportkit.present.sections import about_ranks
from reportkit.present.terms import terms_of

MOST_ADDED = 5


@about_ranks
def acting_on_it(result: Result) -> Exercise:
    """Wrong picks by hand, and what the tiers say of the same units."""
    ranking = ranking_of(result)
    bottom = ranking.end("bottom")
    chances = bottom.p_inside[bottom.order[: bottom.k]].round(2).tolist()
    return set_exercise(
        terms_of(ranking),
        "exercise.acting-on-it",
        k=bottom.k,
        chances=chances if bottom.k <= MOST_ADDED else [],
        total=sum(chances),
        tiers=ranking.tiers.count,
        in_last=int((ranking.tiers.tier == ranking.tiers.count).sum()),
    )
