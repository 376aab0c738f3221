"""Questions about the report's own data, each with a computed answer."""

import numpy as np

from reportkit.models.fitted import REASONABLE
from reportkit.models.mixed import Model
from reportkit.present.audit.steps import example_unit
from reportkit.present.exercises.exercise import Exercise
from reportkit.present.terms import terms_of
from reportkit.ranks.flags import Flags
from reportkit.ranks.ranking import Ranking
from reportkit.ranks.sets import GuaranteedSets
from reportkit.text.words import chance_in_words, number, places, share_in_words, significant


def first_against_second(ranking: Ranking) -> Exercise:
    terms, ids = terms_of(ranking.evidence), ranking.pairwise.index[:2]
    first, second = (int(np.flatnonzero(ranking.table["unit"] == unit)[0]) for unit in ids)
    reversed_ = float(ranking.pairwise.to_numpy()[0, 1])
    return Exercise(
        f"{terms.opening([first])} is listed above {terms.some([second])}. Guess the chance that "
        "their true order is the reverse.",
        f"It is {chance_in_words(reversed_)}. A coin toss would be 50%, so "
        + (
            "their order is close to settled."
            if reversed_ < 0.05
            else "their order is not settled."
        ),
    )


def percentile(ranking: Ranking) -> Exercise:
    terms, unit = terms_of(ranking.evidence), example_unit(ranking)
    expected, units = ranking.ranks.expected_rank[unit], len(ranking.evidence)
    return Exercise(
        f"{terms.opening([unit])} has an expected rank of {number(expected, 2)} among {units:,}. "
        f"What is its PCER, and how many {terms.noun.many} do you expect to be truly better?",
        f"PCER = 100 × ({number(expected, 2)} − 0.5) / {units:,} = "
        f"{number(ranking.ranks.pcer[unit], 1)}. The expected number that are better is the "
        f"expected rank less one: {number(expected - 1, 2)}.",
    )


def more_data(model: Model) -> Exercise:
    variance, noise = model.variance, model.noise
    if model.evidence.settings.smoothed and model.rankability:
        noise /= model.rankability  # the error before the publisher shrank it
    question = (
        f"Here τ² is {significant(variance)} and a typical unshrunk s² is {significant(noise)}. "
        "What would rankability be with a quarter of the data, and how much data would make it "
        f"{REASONABLE:.0%}?"
    )
    if model.rankability < 0.001:
        return Exercise(
            question,
            "It would stay at zero. With no real differences to find, no amount of data gives a "
            "ranking, although more data might show that τ² is not quite zero.",
        )
    needed = REASONABLE / (1 - REASONABLE) * noise / variance
    return Exercise(
        question,
        f"A quarter of the data makes s² four times as large, so τ²/(τ² + 4s²) = "
        f"{share_in_words(variance / (variance + 4 * noise))}. Solving τ²/(τ² + s²/k) = "
        f"{REASONABLE} "
        f"gives k = {significant(needed, 2)} times the present data.",
    )


def false_alarms(flags: Flags) -> Exercise:
    evidence, terms = flags.model.evidence, terms_of(flags.model.evidence)
    level, units = evidence.settings.level, len(evidence)
    return Exercise(
        f"Suppose that all {terms.noun.count(units)} were truly identical, and each had an honest "
        f"{terms.level} interval. How many would be flagged, and what is the chance that at "
        "least one is?",
        f"On average {units:,} × {1 - level:g} = {number(units * (1 - level), 1)}. The chance of "
        f"at least one is 1 − {level:g} to the power {units:,}, which is "
        f"{chance_in_words(1 - level**units)}. This report flags "
        f"{len(flags.flagged()):,}.",
    )


def which_interval(ranking: Ranking, sets: GuaranteedSets) -> Exercise:
    terms, unit = terms_of(ranking.evidence), int(ranking.best_first[-1])
    row = ranking.table.join(sets.table).iloc[unit]
    spans = [
        places(row[f"{kind}_low"], row[f"{kind}_high"])
        for kind in ("rank", "guaranteed", "simultaneous")
    ]
    return Exercise(
        f"A reporter sees {terms.some([unit])} at the foot of the table. Its rank interval is "
        f"{spans[0]}, its set for itself {spans[1]}, and its set for all at once {spans[2]}. Which "
        "should back a claim that must be safe whatever the truth?",
        f"The set for all at once, {spans[2]}. The {terms.noun.one} was picked because it came "
        "last, so the promise must hold for whichever one that happened to be.",
    )
