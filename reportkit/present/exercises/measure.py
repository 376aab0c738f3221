"""Exercises on a ranking of one measure."""

from reportkit.models.fitted import REASONABLE
from reportkit.models.mixed import Model
from reportkit.present.audit.steps import example_unit
from reportkit.present.exercises.exercise import Exercise, set_exercise
from reportkit.present.sections import about_ranks
from reportkit.present.terms import terms_of
from reportkit.ranks.ranking import Ranking
from reportkit.ranks.sets import GuaranteedSets


@about_ranks
def first_against_second(ranking: Ranking) -> Exercise:
    first, second = ranking.best_first[:2]
    facts = {"first": first, "second": second, "reverse": ranking.chance_worse(first, second)}
    return set_exercise(terms_of(ranking), "exercise.first-against-second", **facts)


def percentile(ranking: Ranking) -> Exercise:
    unit = example_unit(ranking)
    expected = round(ranking.ranks.expected_rank[unit], 2)
    facts = {"unit": unit, "expected": expected, "units": len(ranking)}
    return set_exercise(terms_of(ranking), "exercise.percentile", **facts)


def more_data(model: Model) -> Exercise:
    noise = model.noise
    if model.settings.smoothed and model.rankability:
        noise /= model.rankability  # the error before the publisher shrank it
    facts = {"variance": model.variance, "noise": noise, "rankability": model.rankability}
    return set_exercise(terms_of(model), "exercise.more-data", reasonable=REASONABLE, **facts)


@about_ranks
def which_interval(ranking: Ranking, sets: GuaranteedSets) -> Exercise:
    unit = int(ranking.best_first[-1])
    row = ranking.table.join(sets.table).iloc[unit].to_dict()
    return set_exercise(terms_of(ranking), "exercise.which-interval", unit=unit, row=row)
