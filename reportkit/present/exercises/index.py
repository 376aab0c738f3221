"""Exercises on the report's own data, with computed answers."""

import numpy as np
from scipy.special import ndtr

from reportkit.present.audit.steps import example_unit
from reportkit.present.exercises.exercise import Exercise
from reportkit.present.terms import terms_of
from reportkit.ranks.index import IndexRanking
from reportkit.text.words import agree, chance_in_words, listed, number, ordinal, percent


def build_a_score(ranking: IndexRanking) -> Exercise:
    terms, unit = terms_of(ranking), example_unit(ranking)
    every = zip(ranking.indicators, ranking.shares[:, unit], ranking.index.z[:, unit], strict=True)
    rows = [(indicator.label, share, z) for indicator, share, z in every if share]
    given = listed(
        (f"{number(z, 2)} for {label} (weight {percent(w)})" for label, w, z in rows), 99
    )
    total = " + ".join(f"{share:.3g} × ({number(z, 2)})" for _, share, z in rows)
    largest = max(rows, key=lambda row: abs(row[1] * row[2]))[0]
    return Exercise(
        f"{terms.names[unit]} has mean z-scores, with higher better, of {given}. What is its "
        "score, and which measure moves it most?",
        f"{total} = {number(sum(share * z for _, share, z in rows), 2)}. The largest term is "
        f"that of {largest}. A measure counts for its weight times its distance from the average.",
    )


def neighbours(ranking: IndexRanking) -> Exercise:
    terms, ranks = terms_of(ranking), ranking.ranks
    order = np.argsort(ranks.expected_rank, kind="stable")
    upper, lower = order[len(order) // 2 - 1 :][:2]
    mean, own, shared = (
        x[[upper, lower]]
        for x in (ranking.index.score.mean, ranking.index.own_sd, ranking.index.shared_sd)
    )
    together = not terms.grouped or ranking.units["group"].iloc[[upper, lower]].nunique() == 1
    common = (shared[0] - shared[1]) ** 2 if together else np.sum(shared**2)
    error = np.sqrt(np.sum(own**2) * len(order) / (len(order) - 1) + common)
    return Exercise(
        f"{terms.names[upper]} is placed {ordinal(ranks.rank[upper])} and "
        f"{terms.names[lower]} {ordinal(ranks.rank[lower])}. Their scores differ by "
        f"{number(mean[0] - mean[1], 3)}, and that difference has a standard error of "
        f"{number(error, 3)}. What is the chance that the first is truly the better?",
        f"The normal distribution gives Φ({number((mean[0] - mean[1]) / error, 2)}), which is "
        f"{chance_in_words(ndtr((mean[0] - mean[1]) / error))}. A coin would give 50%.",
    )


def misplaced(ranking: IndexRanking) -> Exercise:
    terms, ranks = terms_of(ranking), ranking.ranks
    if not terms.quarters:
        unit = int(ranks.p_best.argmax())
        return Exercise(
            f"A newspaper calls {terms.names[unit]} the best. How likely is that to be right?",
            f"It comes first in {chance_in_words(ranks.p_best[unit])} of the plausible tables.",
        )
    # Where all tie, every unit has one quartile, so take the last quarter by position.
    last = np.argsort(ranks.expected_rank, kind="stable")[-(len(ranking) // 4) :]
    chances = ranks.quartile_probabilities[last, 3]
    sure = int((ranking.certain[last] & (ranks.quartile[last] == 4)).sum())
    who = {0: "None", len(last): "All"}.get(sure, f"Only {sure:,}")
    return Exercise(
        f"A grant goes to the {terms.noun.count(len(last))} placed last. Their chances of truly "
        f"being in the bottom quarter average {percent(chances.mean())}. How many grants would you "
        "expect to miss their target?",
        f"{len(last):,} × (1 − {chances.mean():.2f}), or about {number((1 - chances).sum())}. "
        f"{who} of the {len(last):,} {agree(sure, 'is', 'are')} there with high certainty. "
        "About as many that truly belong in the bottom quarter would be passed over.",
    )
