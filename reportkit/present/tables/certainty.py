"""What can be said for sure: halves, quarters, the top k, and what each interval promises."""

import numpy as np
import pandas as pd

from reportkit import text
from reportkit.blocks import Prose, Table
from reportkit.present import about
from reportkit.present.tables.columns import captioned, estimate_column, number_column, text_column
from reportkit.present.tables.league_table import interval_column, sure_places
from reportkit.present.terms import terms_of
from reportkit.ranks.ranking import Ranking
from reportkit.ranks.sets import GuaranteedSets, top_count
from reportkit.stats.rank_sets import PAIRWISE_UNITS, STEPDOWN_UNITS
from reportkit.text.words import capital, chance, number

MOST_LISTED = 60
CONTENDERS_SHOWN = 15


def halves_and_quarters(ranking: Ranking, sets: GuaranteedSets) -> Table:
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
    return captioned(terms.paragraphs("table.halves"), columns)


def contenders(ranking: Ranking, sets: GuaranteedSets) -> Prose:
    """Who may be the best. The model names no favourite that the confidence sets rule out."""
    chances, may_be_best = ranking.ranks.p_best, sets.table["simultaneous_low"].to_numpy() == 1
    likeliest = np.flatnonzero(chances == chances.max())
    is_apart = np.isin(likeliest, ranking.model.standouts).all()
    paragraphs = terms_of(ranking).paragraphs(
        "contenders",
        likeliest=likeliest.tolist(),
        highest=chances.max(),
        supported=ranking.model.support != "none" or is_apart,
        ruled_out=not may_be_best[likeliest].all(),
        may_be_best=may_be_best.sum(),
        may_be_top=sets.table["may_be_top"].sum(),
        top=top_count(ranking.data),
        units=len(ranking),
    )
    return Prose(paragraphs=paragraphs)


def chances_and_sets(ranking: Ranking, sets: GuaranteedSets) -> Table:
    """Every unit of a small table; the contenders and the focus of a large one."""
    terms, top = terms_of(ranking), top_count(ranking.data)
    shown, focus = ranking.best_first, ranking.data.highlighted
    if is_long := len(shown) > MOST_LISTED:
        likeliest = np.argsort(-ranking.ranks.p_top, kind="stable")[:CONTENDERS_SHOWN]
        shown = np.array(list(dict.fromkeys([*likeliest, *focus[:CONTENDERS_SHOWN]])))
    table, display = ranking.table.join(sets.table).iloc[shown], terms.display
    columns = [
        text_column(terms.heading, table["name"], names_row=True),
        estimate_column(f"Estimate{display.units} and interval", table, display.cell),
        number_column("Chance of best", table["p_best"], chance),
    ]
    if top > 1:
        columns.append(number_column(f"Chance of top {top:,}", table["p_top"], chance))
    columns += [
        text_column(
            "May be best" if top == 1 else f"May be top {top:,}",
            np.where(table["may_be_top"], "yes", "no"),
        ),
        interval_column("Set for itself", table["guaranteed_low"], table["guaranteed_high"]),
        interval_column(
            "Set for all at once", table["simultaneous_low"], table["simultaneous_high"]
        ),
    ]
    passage = terms.paragraphs(
        "table.chances-and-sets", only=is_long and CONTENDERS_SHOWN, top=top, focus=len(focus)
    )
    return captioned(passage, columns, highlight=np.flatnonzero(np.isin(shown, focus)).tolist())


def promises(ranking: Ranking, sets: GuaranteedSets) -> Table:
    """Each kind of interval, by what it promises."""
    terms, table, smoothed = terms_of(ranking), sets.table, ranking.settings.smoothed
    marginal = "Confidence set, for itself" if smoothed else "Guaranteed set, for itself"
    widths: dict[str, np.ndarray | pd.Series] = {
        "Rank interval": ranking.widths,
        marginal: table["guaranteed_high"] - table["guaranteed_low"],
        "Set for all at once": table["simultaneous_high"] - table["simultaneous_low"],
    }
    typical = [np.median(width) // 1 + 1 for width in widths.values()]
    columns = [
        text_column("Kind", widths, names_row=True),
        text_column("Promise", [about.promise(ranking), *terms.paragraphs("promise.sets")]),
        number_column("Places in a typical one", typical, number),
    ]
    (made,) = construction(sets).paragraphs
    return captioned(terms.paragraphs("table.promises", made=made, smoothed=smoothed), columns)


def construction(sets: GuaranteedSets) -> Prose:
    limits = {"most_for_stepdown": STEPDOWN_UNITS, "most_for_pairs": PAIRWISE_UNITS}
    return Prose(paragraphs=text.paragraphs("sets-made", by=sets.construction, **limits))
