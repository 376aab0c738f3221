"""Questions about the report's own data, each with a computed answer."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from reportkit.blocks import Block, Prose
from reportkit.likelihoods.likelihood import Likelihood
from reportkit.likelihoods.scores import MeanScores
from reportkit.models.fitted import REASONABLE
from reportkit.models.mixed import Model
from reportkit.present.about import Result, ranking_of
from reportkit.present.audit.steps import example_unit
from reportkit.present.sections import Exercise, about_ranks, section, set_exercise
from reportkit.present.terms import biggest_mover, change_terms, terms_of, trend_sentences
from reportkit.ranks.change.result import RankChange
from reportkit.ranks.flags import Flags
from reportkit.ranks.index import IndexRanking
from reportkit.ranks.ranking import Ranking
from reportkit.ranks.sets import GuaranteedSets

MOST_ADDED = 5


def own_figure(evidence: Likelihood) -> list[Block]:
    """Return an exercise on a standardised rate or a mean score; nothing for other evidence."""
    figures = evidence.figures
    facts: dict[str, Any]
    if isinstance(evidence, MeanScores):
        name, sizes = "teach.scores", figures["trials"]
        facts = {"sd": evidence.scatter.sd, "fewest": sizes.min(), "skewed": bool(evidence.curve)}
        facts["adjusted"] = evidence.adjusted
    elif evidence.measure.standard and figures["observed"].notna().any():
        name, gaps = "teach.standardised", np.log(figures["crude"] / figures["observed"].dropna())
        unit = gaps.abs().idxmax()
        facts = {"unit": unit, "crude": figures["crude"][unit], "rate": figures["observed"][unit]}
    else:
        return []
    heading, *idea, asked, answered = terms_of(evidence).paragraphs(name, **facts)
    return section(heading, Prose(paragraphs=idea), Exercise(asked, answered))


@about_ranks
def first_against_second(ranking: Ranking) -> Exercise:
    """Return an exercise on whether the first unit is truly better than the second."""
    first, second = ranking.best_first[:2]
    facts = {"first": first, "second": second, "reverse": ranking.chance_worse(first, second)}
    return set_exercise(terms_of(ranking), "exercise.first-against-second", **facts)


def percentile(ranking: Ranking) -> Exercise:
    """Return an exercise on turning an expected rank into a percentile."""
    unit = example_unit(ranking)
    expected = round(ranking.ranks.expected_rank[unit], 2)
    facts = {"unit": unit, "expected": expected, "units": len(ranking)}
    return set_exercise(terms_of(ranking), "exercise.percentile", **facts)


def more_data(model: Model) -> Exercise:
    """Return an exercise on how rankability grows with more data."""
    noise = model.noise
    if model.settings.smoothed and model.rankability:
        noise /= model.rankability  # the error before the publisher shrank it
    facts = {"variance": model.variance, "noise": noise, "rankability": model.rankability}
    return set_exercise(terms_of(model), "exercise.more-data", reasonable=REASONABLE, **facts)


@about_ranks
def which_interval(ranking: Ranking, sets: GuaranteedSets) -> Exercise:
    """Return an exercise on which kind of rank interval suits a question."""
    unit = int(ranking.best_first[-1])
    row = ranking.table.join(sets.table).iloc[unit].to_dict()
    return set_exercise(terms_of(ranking), "exercise.which-interval", unit=unit, row=row)


def false_alarms(tested: Flags | RankChange) -> Exercise:
    """Return an exercise on false alarms, in tests against the average or of change."""
    facts: dict[str, Any]
    if isinstance(tested, RankChange):
        terms, luck = terms_of(tested), tested.luck
        facts = {"of_change": True, "tests": len(tested.changes), "found": tested.naive.significant}
    else:
        terms, luck = terms_of(tested.model), None
        facts = {"of_change": False, "tests": len(tested.table), "found": len(tested.flagged())}
    risk, shown = round(1 - terms.settings.level, 9), luck and luck.naive.shown.sum()
    facts |= {"risk": risk, "shown": shown, "simulated": luck and luck.significant.mean()}
    return set_exercise(terms, "exercise.false-alarms", **facts)


@about_ranks
def acting_on_it(result: Result) -> Exercise:
    """Return an exercise on wrong picks, and what the tiers say of the same units."""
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


def biggest_move(result: RankChange) -> Exercise:
    """Return an exercise on the unit that moved furthest."""
    unit, luck, gained, as_far = biggest_mover(result.naive), result.luck, 0, 0.0
    row = result.changes.iloc[unit]
    if luck and luck.seen.largest_move:
        gained = int(row["observed_places_gained"])
        as_far = float(np.mean(luck.simulated.largest_move >= abs(gained)))
    facts = {"unit": unit, "gained": gained, "as_far": as_far, "improved": row["p_improved"]}
    return set_exercise(change_terms(result.panel), "exercise.biggest-move", **facts)


def back_to_the_middle(result: RankChange) -> Exercise:
    """Return an exercise on regression to the mean."""
    rises = []
    if result.luck:
        real = result.changes[["observed_rank_earlier", "observed_rank_later"]].dropna()
        rises = [_rise_of_the_worst(r) for r in (real.to_numpy(float).T, result.luck.example)]
    return set_exercise(change_terms(result.panel), "exercise.back-to-the-middle", rises=rises)


def series_or_last_two(result: RankChange) -> Exercise:
    """Return an exercise on a trend against the latest change."""
    series, rows = result.series, result.changes.dropna(subset="observed_change")
    judged = series.table[series.judged].set_index("unit")["periods"] if series else pd.Series()
    rows = rows[rows["unit"].isin(judged.index)]
    facts: dict[str, Any] = dict.fromkeys(("unit", "before", "after", "jump", "sentence"))
    facts["periods"] = 5
    if series and len(rows):
        row = rows.iloc[int(rows["observed_change"].abs().argmax())]
        facts = {"unit": row.name, "periods": judged[row["unit"]], "jump": row["observed_change"]}
        facts |= {"before": row["earlier"], "after": row["later"]}
        facts["sentence"] = trend_sentences(series)[row["unit"]]
    share = np.sqrt(6 / (facts["periods"] ** 3 - facts["periods"]))
    return set_exercise(change_terms(result.panel), "exercise.series", share=share, **facts)


def _rise_of_the_worst(ranks: np.ndarray) -> float:
    worst = ranks[0] >= np.quantile(ranks[0], 0.75)
    return float(np.mean(ranks[0, worst] - ranks[1, worst]))


def build_a_score(ranking: IndexRanking) -> Exercise:
    """Return an exercise on making one unit's score from its measures."""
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
    """Return an exercise on two units that are next to each other in the table."""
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
    """Return an exercise on units that are placed in a quarter, or first, by mistake."""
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
