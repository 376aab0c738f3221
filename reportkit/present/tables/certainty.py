"""What can be said for sure: halves, quarters, the top k, and what each interval promises."""

import numpy as np
import pandas as pd

from reportkit.blocks import Prose, Table
from reportkit.present import about
from reportkit.present.tables.columns import number_column, text_column
from reportkit.present.tables.league_table import interval_column, sure_places
from reportkit.present.terms import terms_of
from reportkit.ranks.ranking import Ranking
from reportkit.ranks.sets import GuaranteedSets, top_count
from reportkit.stats.rank_sets import PAIRWISE_UNITS, STEPDOWN_UNITS, Construction
from reportkit.text.words import agree, capital, chance, chance_in_words, number

MOST_LISTED = 60
CONTENDERS_SHOWN = 15

_CONSERVATIVE = "which is conservative: the sets may be wider than they need be"
CONSTRUCTIONS: dict[Construction, str] = {
    "stepdown": "The sets compare every pair by the stepdown method of Mogstad, Romano, Shaikh "
    "and Wilhelm.",
    "holm": f"With over {STEPDOWN_UNITS:,} units, Holm's correction stands in for stepdown, "
    f"{_CONSERVATIVE}.",
    "bonferroni": f"With over {PAIRWISE_UNITS:,} units, Bonferroni intervals stand in for "
    f"stepdown, {_CONSERVATIVE}.",
    "exact-holm": "The sets compare every pair by an exact test with Holm's stepdown correction, "
    "so they hold for small counts and zeros.",
    "exact-bonferroni": f"With over {PAIRWISE_UNITS:,} units, exact Bonferroni intervals stand "
    f"in for tests of pairs, {_CONSERVATIVE}.",
}


def halves_and_quarters(ranking: Ranking, sets: GuaranteedSets) -> Table:
    terms, order = terms_of(ranking.evidence), ranking.best_first
    likely = sure_places(ranking.ranks.low, ranking.ranks.high)
    sure = sure_places(*(sets.table[f"guaranteed_{end}"].to_numpy() for end in ("low", "high")))

    def who(part: str) -> str:
        outermost_first = order if "top" in part else order[::-1]
        return (
            terms.opening(units, 6)
            if (units := [u for u in outermost_first if likely[part][u]])
            else "None"
        )

    return Table(
        caption=(
            f"{capital(terms.noun.many)} whose whole rank interval lies in one part of the table"
        ),
        columns=[
            text_column("Part", map(capital, likely), names_row=True),
            number_column("By rank interval", [m.sum() for m in likely.values()], number),
            number_column("By confidence set", [m.sum() for m in sure.values()], number),
            text_column("Who, by rank interval", map(who, likely)),
        ],
        notes=["A half includes its quarter."] * (len(likely) > 2),
    )


def contenders(ranking: Ranking, sets: GuaranteedSets) -> Prose:
    terms, ranks, top = terms_of(ranking.evidence), ranking.ranks, top_count(ranking.evidence.data)
    likeliest = np.flatnonzero(ranks.p_best == ranks.p_best.max())
    possible, units = int(sets.table["may_be_top"].sum()), len(ranks.rank)
    place = "the best" if top == 1 else f"in the top {top:,}"
    best = chance_in_words(ranks.p_best.max())
    first = (
        f"No {terms.noun.one}'s chance of truly being the best is above {ranks.p_best.max():.0%}."
    )
    if ranks.p_best.max() >= 0.1 and ranking.model.support != "none":
        first = (
            f"{terms.opening(likeliest, 3)} {agree(len(likeliest), 'is', 'are')} the likeliest to "
            f"be truly the best, with a chance of {best}{' each' * (len(likeliest) > 1)}."
        )
    elif ranks.p_best.max() < 0.01:
        first = f"No {terms.noun.one} has even a 1% chance of truly being the best."
    second = (
        f"At the {terms.level} level, {possible:,} of the {units:,} cannot be ruled out from "
        f"being {place}."
        if possible < units
        else (
            f"At the {terms.level} level, none of the {units:,} can be ruled out from being "
            f"{place}."
        )
    )
    return Prose(paragraphs=[f"{first} {second}"])


def chances_and_sets(ranking: Ranking, sets: GuaranteedSets) -> Table:
    """Every unit of a small table; the contenders and the focus of a large one."""
    terms, top = terms_of(ranking.evidence), top_count(ranking.evidence.data)
    shown, focus = ranking.best_first, ranking.evidence.focus
    caption = f"Each {terms.noun.one}'s estimate, chances and confidence sets"
    if len(shown) > MOST_LISTED:
        likeliest = np.argsort(-ranking.ranks.p_top, kind="stable")[:CONTENDERS_SHOWN]
        shown = np.array(list(dict.fromkeys([*likeliest, *focus[:CONTENDERS_SHOWN]])))
        caption = f"The {CONTENDERS_SHOWN} {terms.noun.many} likeliest to be in the top {top:,}"
        caption += ", and those in focus" * bool(len(focus))
    table, display = ranking.table.join(sets.table).iloc[shown], terms.display
    estimates = table[["estimate", "estimate_low", "estimate_high"]].map(display.cell).to_numpy()
    columns = [
        text_column(capital(terms.noun.one), table["name"], names_row=True),
        text_column(
            f"Estimate{display.units} and interval",
            (f"{mid} ({low} to {high})" for mid, low, high in estimates),
            numeric=True,
        ),
        number_column("Chance of best", table["p_best"], chance),
        *[number_column(f"Chance of top {top:,}", table["p_top"], chance)] * (top > 1),
        text_column(
            "May be best" if top == 1 else f"May be top {top:,}",
            np.where(table["may_be_top"], "yes", "no"),
        ),
        interval_column("Set for itself", table["guaranteed_low"], table["guaranteed_high"]),
        interval_column(
            "Set for all at once", table["simultaneous_low"], table["simultaneous_high"]
        ),
    ]
    return Table(
        caption=caption,
        columns=columns,
        highlight=np.flatnonzero(np.isin(shown, focus)).tolist(),
        notes=[
            "“May be” follows the set for all at once. ranks.csv has these figures for "
            f"every {terms.noun.one}."
        ],
    )


def promises(ranking: Ranking, sets: GuaranteedSets) -> Table:
    """Each kind of interval, by what it promises."""
    terms, ranks, table = terms_of(ranking.evidence), ranking.ranks, sets.table
    one, many, level = terms.noun.one, terms.noun.many, terms.level
    smoothed = bool(ranking.settings.smoothed)
    kinds: dict[str, tuple[str, np.ndarray | pd.Series]] = {
        "Rank interval": (about.promise(ranking), ranks.high - ranks.low),
        f"{'Confidence' if smoothed else 'Guaranteed'} set, for itself": (
            f"For any one {one}, the best and worst included, it holds the true rank at least "
            f"{level} of the time. Use it to judge one {one} that was chosen in advance.",
            table["guaranteed_high"] - table["guaranteed_low"],
        ),
        "Set for all at once": (
            f"At least {level} of the time, every {one}'s true rank is in its set together. Use it "
            f"to single out {many} after seeing the table.",
            table["simultaneous_high"] - table["simultaneous_low"],
        ),
    }
    notes = [CONSTRUCTIONS[sets.construction]]
    if smoothed:
        notes.append(
            "The sets' promises are for unshrunk estimates. These were smoothed by their "
            "publisher, so here the sets are a cautious guide and not a guarantee."
        )
    return Table(
        caption="Three kinds of interval, and what each promises",
        columns=[
            text_column("Kind", kinds, names_row=True),
            text_column("Promise", (promise for promise, _ in kinds.values())),
            number_column(
                "Places in a typical one",
                [np.median(w) // 1 + 1 for _, w in kinds.values()],
                number,
            ),
        ],
        notes=notes,
    )


def construction(sets: GuaranteedSets) -> Prose:
    return Prose(paragraphs=[CONSTRUCTIONS[sets.construction]])
