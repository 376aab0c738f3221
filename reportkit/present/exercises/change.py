"""Questions about the report's own data, each with a computed answer."""

import numpy as np

from reportkit.present.change_terms import biggest_mover, change_terms
from reportkit.present.exercises.exercise import Exercise
from reportkit.ranks.change.result import RankChange
from reportkit.text.words import agree, chance_in_words, level_text, number, roughly


def false_changes(result: RankChange) -> Exercise:
    terms, tested = change_terms(result.panel), len(result.changes)
    risk = 1 - result.settings.level
    answer = f"Each test risks a false alarm {level_text(risk)} of the time, so {roughly(tested * risk)}."
    if luck := result.luck:
        answer += (
            f" The test is only approximate: simulating the {result.naive.shown.sum():,} whose "
            f"figures are shown gives {roughly(luck.significant.mean())}, against "
            f"{result.naive.significant:,} in the real data."
        )
    return Exercise(
        f"Suppose that none of the {terms.noun.count(tested)} changed at all. How many would "
        f"still show a “significant” change at the {terms.level} level?",
        answer,
    )


def biggest_move(result: RankChange) -> Exercise:
    terms, unit = change_terms(result.panel), biggest_mover(result)
    row, luck = result.changes.iloc[unit], result.luck
    answer = f"The chance that it really improved is {chance_in_words(row['p_improved'])}."
    if not luck or not luck.seen.largest_move:
        return Exercise(f"Guess the chance that {terms.name(unit)} really improved.", answer)
    gained = int(row["observed_places_gained"])
    as_far = float(np.mean(luck.simulated.largest_move >= abs(gained)))
    return Exercise(
        f"On the raw figures, {terms.name(unit)} {'rose' if gained > 0 else 'fell'} "
        f"{abs(gained):,} {agree(abs(gained), 'place', 'places')}, and none moved further. How "
        "often would any of them move that far if no true rank had changed? Did it really improve?",
        f"In {chance_in_words(as_far)} of the simulations, at least one {terms.noun.one} moved "
        f"that far by chance alone. {answer}",
    )


def back_to_the_middle(result: RankChange) -> Exercise:
    terms, (earlier, later) = change_terms(result.panel), result.panel.compared
    question = (
        f"An inspector visits the worst quarter of the {terms.noun.many} in {earlier}, by their "
        f"raw figures, and takes the credit for any rise in {later}. What is wrong with that?"
    )
    answer = (
        "Those placed worst were, on average, unlucky, and luck does not last. They tend to rise "
        "with no help at all: this is regression to the mean."
    )
    if luck := result.luck:
        real = result.changes.filter(like="observed_rank").dropna().to_numpy(float).T
        seen, simulated = (number(_rise_of_the_worst(ranks), 1) for ranks in (real, luck.example))
        answer += (
            f" Here they gained {seen} places on average. In one simulation, in which no true "
            f"rank changed, the worst quarter gained {simulated}."
        )
    return Exercise(question, answer)


def _rise_of_the_worst(ranks: np.ndarray) -> float:
    worst = ranks[0] >= np.quantile(ranks[0], 0.75)
    return float(np.mean(ranks[0, worst] - ranks[1, worst]))
