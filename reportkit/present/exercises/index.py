"""Exercises on an index."""

import numpy as np
from scipy.special import ndtr

from reportkit.present.audit.steps import example_unit
from reportkit.present.exercises.exercise import Exercise, set_exercise
from reportkit.present.terms import terms_of
from reportkit.ranks.index import IndexRanking


def build_a_score(ranking: IndexRanking) -> Exercise:
    unit = example_unit(ranking)
    # Rounded first, so that the answer follows from the figures in the question.
    shares, scores = ranking.shares[:, unit].round(3), ranking.index.z[:, unit].round(2)
    measures = [
        {"label": indicator.label, "share": share, "z": z}
        for indicator, share, z in zip(ranking.indicators, shares, scores, strict=True)
        if share
    ]
    largest = ranking.indicators[np.abs(shares * scores).argmax()].label
    facts = {"unit": unit, "measures": measures, "score": shares @ scores, "largest": largest}
    return set_exercise(terms_of(ranking), "exercise.build-a-score", **facts)


def neighbours(ranking: IndexRanking) -> Exercise:
    terms, index, units = terms_of(ranking), ranking.index, len(ranking)
    pair = ranking.best_first[units // 2 - 1 :][:2]
    mean, own, shared = (x[pair] for x in (index.score.mean, index.own_sd, index.shared_sd))
    together = not terms.grouped or ranking.units["group"].iloc[pair].nunique() == 1
    common = (shared[0] - shared[1]) ** 2 if together else np.sum(shared**2)
    gap, error = mean[0] - mean[1], np.sqrt(np.sum(own**2) * units / (units - 1) + common)
    facts = {"gap": gap, "error": error, "better": ndtr(gap / error)}
    ranks = ranking.ranks.rank[pair]
    return set_exercise(terms, "exercise.neighbours", pair=pair.tolist(), ranks=ranks, **facts)


def misplaced(ranking: IndexRanking) -> Exercise:
    terms, ranks = terms_of(ranking), ranking.ranks
    if not terms.quarters:
        unit = int(ranks.p_best.argmax())
        return set_exercise(terms, "exercise.called-best", unit=unit, first=ranks.p_best[unit])
    # Where all tie, every unit has one quartile, so take the last quarter by position.
    last = ranking.best_first[-(len(ranking) // 4) :]
    return set_exercise(
        terms,
        "exercise.misplaced",
        grants=len(last),
        right=ranks.quartile_probabilities[last, 3].mean(),
        sure=np.sum(ranking.certain[last] & (ranks.quartile[last] == 4)),
    )
