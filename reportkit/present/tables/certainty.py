"""What can be said for sure: halves, quarters, the top k, and what each interval promises."""

from functools import partial

import numpy as np
import pandas as pd

from reportkit import text
from reportkit.blocks import Comparison, Prose, Table
from reportkit.present import about
from reportkit.present.sections import about_ranks
from reportkit.present.tables.columns import (
    captioned_table,
    estimate_column,
    number_column,
    text_column,
)
from reportkit.present.tables.league_table import interval_column, sure_places
from reportkit.present.terms import terms_of
from reportkit.ranks.decisions import Side
from reportkit.ranks.index import IndexRanking
from reportkit.ranks.ranking import Ranking
from reportkit.ranks.sets import GuaranteedSets
from reportkit.stats.rank_sets import PAIRWISE_UNITS, STEPDOWN_UNITS
from reportkit.text.words import capital, chance, number, roughly

MOST_LISTED = 60
CONTENDERS_SHOWN = 15
MOST_SCORES_COUNTED = 20  # more units' scores are near enough to normal


@about_ranks
def halves_and_quarters(ranking: Ranking, sets: GuaranteedSets) -> Table:
    """Return which units are surely in a half or a quarter of the table."""
    terms, order = terms_of(ranking), ranking.best_first
    likely = sure_places(ranking.ranks.low, ranking.ranks.high)
    sure = sure_places(*(sets.table[f"guaranteed_{end}"].to_numpy() for end in ("low", "high")))

    def who(inside: np.ndarray) -> str:
        units = order[inside[order]]
        if not len(units):
            return "None"
        is_upper = ranking.ranks.high[units[0]] <= len(order) / 2
        return terms.opening(units if is_upper else units[::-1], 6)  # outermost first

    columns = [
        text_column("Part", map(capital, likely), names_row=True),
        number_column("By rank interval", [inside.sum() for inside in likely.values()], number),
        number_column("By confidence set", [inside.sum() for inside in sure.values()], number),
        text_column("Who, by rank interval", map(who, likely.values())),
    ]
    return terms.table("table.halves", columns)


@about_ranks
def contenders(ranking: Ranking, sets: GuaranteedSets, side: Side = "top") -> Prose:
    """Return who may be the best, or worst. The model names nobody whom the sets rule out."""
    end, limits = ranking.end(side), sets.table[["simultaneous_low", "simultaneous_high"]]
    may_be_last = (limits == (1 if side == "top" else len(ranking))).any(axis=1).to_numpy()
    likeliest = np.flatnonzero(end.p_outermost == end.p_outermost.max())
    is_apart = np.isin(likeliest, ranking.model.standouts).all()
    return terms_of(ranking).prose(
        "contenders",
        side=side,
        likeliest=likeliest.tolist(),
        highest=end.p_outermost.max(),
        supported=ranking.model.support != "none" or is_apart,
        ruled_out=not may_be_last[likeliest].all(),
        may_be_last=may_be_last.sum(),
        may_be_inside=sets.table[f"may_be_{side}"].sum(),
        k=end.k,
        units=len(ranking),
    )


@about_ranks
def chances_and_sets(ranking: Ranking, sets: GuaranteedSets, side: Side = "top") -> Table:
    """Return the chances and sets of the contenders for one `side`, and of the units in focus."""
    terms, end = terms_of(ranking), ranking.end(side)
    shown, focus, k = end.order, ranking.data.highlighted, end.k
    if is_part := len(shown) > (MOST_LISTED if side == "top" else CONTENDERS_SHOWN):
        likeliest = shown[np.argsort(-end.p_inside[shown], kind="stable")][:CONTENDERS_SHOWN]
        shown = np.array(list(dict.fromkeys([*likeliest, *focus[:CONTENDERS_SHOWN]])))
    table, display = ranking.table.join(sets.table).iloc[shown], terms.display
    extreme = "best" if side == "top" else "worst"
    columns = [
        text_column(terms.heading, table["name"], names_row=True),
        estimate_column(f"Estimate{display.units} and interval", table, display.cell),
        number_column(f"Chance of {extreme}", end.p_outermost[shown], chance),
    ]
    if k > 1:
        columns.append(number_column(f"Chance of {side} {k:,}", end.p_inside[shown], chance))
    may_be = f"May be {extreme}" if k == 1 else f"May be {side} {k:,}"
    columns += [
        text_column(may_be, np.where(table[f"may_be_{side}"], "yes", "no")),
        interval_column("Set for itself", table, "guaranteed"),
        interval_column("Set for all at once", table, "simultaneous"),
    ]
    facts = {"side": side, "only": is_part and CONTENDERS_SHOWN, "k": k, "focus": len(focus)}
    in_focus = np.flatnonzero(np.isin(shown, focus)).tolist()
    passage = terms.paragraphs("table.chances-and-sets", **facts)
    return captioned_table(passage, columns, highlight=in_focus)


@about_ranks
def promises(ranking: Ranking, sets: GuaranteedSets) -> Table:
    """Return each kind of interval, by what it promises."""
    terms, table, smoothed = terms_of(ranking), sets.table, ranking.settings.smoothed
    marginal = "Confidence set, for itself" if smoothed else "Guaranteed set, for itself"
    widths: dict[str, np.ndarray | pd.Series] = {
        "Rank interval": ranking.widths,
        marginal: table["guaranteed_high"] - table["guaranteed_low"],
        "Set for all at once": table["simultaneous_high"] - table["simultaneous_low"],
    }
    means = [np.mean(width) for width in widths.values()]
    columns = [
        text_column("Kind", widths, names_row=True),
        text_column("Promise", [about.promise(ranking), *terms.paragraphs("promise.sets")]),
        number_column("Average width, in places", means, roughly),
    ]
    (made,) = construction(sets).paragraphs
    return terms.table("table.promises", columns, made=made, smoothed=smoothed)


def construction(sets: GuaranteedSets) -> Prose:
    """Return how the guaranteed sets were made."""
    limits = {"most_for_stepdown": STEPDOWN_UNITS, "most_for_pairs": PAIRWISE_UNITS}
    return Prose(paragraphs=text.paragraphs("sets-made", by=sets.construction, **limits))


@about_ranks
def comparison(ranking: Ranking) -> Comparison | None:
    """Return the page's control for comparing two units; in a long table it is approximate."""
    if ranking.model.support == "none":
        return None
    order, terms = ranking.best_first, terms_of(ranking)
    ids = ranking.data.units["unit"].iloc[order].tolist()
    names = [terms.names[unit] for unit in order]
    of_these = partial(Comparison, names=names, units=ids, level=ranking.settings.level)
    if isinstance(ranking, IndexRanking) and len(ranking) > MOST_SCORES_COUNTED:
        index, units = ranking.index, len(ranking)
        groups = pd.factorize(ranking.units["group"])[0] if terms.grouped else np.zeros(units, int)
        # Scores are centred in every draw, so one unit's gain is the others' loss.
        own = np.sqrt(units / (units - 1)) * index.own_sd
        return of_these(
            means=index.score.mean[order].round(4).tolist(),
            own_sds=np.maximum(own, 1e-4)[order].round(4).tolist(),
            shared_sds=index.shared_sd[order].round(4).tolist(),
            groups=groups[order].tolist(),
        )
    if len(ranking.paired) == len(order):
        return of_these(chances=ranking.pairwise.T.round(4).to_numpy().tolist())
    posterior, sign = ranking.posterior, 1 if ranking.model.higher_is_better else -1
    unit = np.median(posterior.sd)
    means = sign * (posterior.mean - np.median(posterior.mean)) / unit
    return of_these(
        means=means[order].round(3).tolist(),
        own_sds=np.maximum(posterior.sd / unit, 1e-3)[order].round(3).tolist(),
    )
