"""Figures of ranks."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Canvas

from reportkit.blocks import Block, Figure, Prose
from reportkit.models.fitted import REASONABLE, Fitted
from reportkit.present.figure import CONTEXT, INK, NAVY, ORANGE, canvas, captioned, styled
from reportkit.present.figures.labels import call_out
from reportkit.present.figures.marks import (
    BETTER,
    MOST_AS_VECTORS,
    MOST_LABELLED,
    NEUTRAL,
    SURE,
    WORSE,
    draw_intervals,
    height_for,
    label_rows,
    legend_above,
    rank_against_rank,
    rank_axis,
    strays,
)
from reportkit.present.sections import about_ranks
from reportkit.present.tables.league_table import sure_places
from reportkit.present.terms import terms_of
from reportkit.ranks.ranking import Ranking, naive_ranks
from reportkit.text.words import capital, shortened


@styled
def three_rankings(ranking: Ranking) -> Figure:
    """Return the Dutch paper's Figure 1: rank by fixed effects, by random effects, and expected."""
    terms, evidence, table = terms_of(ranking), ranking.evidence, ranking.table
    # Hidden units keep a place, by the middle of their range, so that all three count alike.
    figures = evidence.compared.fillna(pd.Series(evidence.scale.back(evidence.own.mean)))
    own_rank = naive_ranks(figures, evidence.higher_is_better).astype(float)
    data = table[["unit", "name"]].assign(
        own_rank=own_rank.mask(evidence.compared.isna()),
        shrunken_rank=naive_ranks(table["estimate"], evidence.higher_is_better).astype(int),
        expected_rank=table["expected_rank"],
    )
    areas, as_lines = 6 + 110 * evidence.size / evidence.size.max(), len(data) <= MOST_LABELLED
    if as_lines:
        figure = _slopes(data, areas * min(1, 25 / len(data)), evidence.focus)
    else:
        figure = _against_naive(data, areas / 2, evidence.focus)
    moves = (data["expected_rank"] - data["own_rank"]).abs()
    return captioned(
        terms,
        "expected-ranks",
        figure,
        data,
        dense=len(data) > MOST_AS_VECTORS,
        units=len(data),
        best=data["expected_rank"].min(),
        worst=data["expected_rank"].max(),
        as_lines=as_lines,
        sized_by=terms.size_label,
        unshown=moves.isna().sum(),
        mover=moves.fillna(0).idxmax(),
        move=moves.max(),
    )


def _slopes(data: pd.DataFrame, areas: np.ndarray, focus: np.ndarray) -> Canvas:
    figure, axes = canvas(height_for(len(data)) + 0.1)
    ranks = data[["own_rank", "shrunken_rank", "expected_rank"]].to_numpy()
    start = np.where(np.isnan(ranks[:, 0]), 1, 0)
    first = ranks[np.arange(len(data)), start]
    order = np.lexsort((ranks[:, 2], first))
    slots = np.argsort(order) + 1
    colours = np.where(np.isin(np.arange(len(data)), focus), ORANGE, NAVY)
    for unit, path in enumerate(ranks):
        # Names keep a row each, so tied units need a leader to their dot.
        axes.plot([-0.25, start[unit]], [slots[unit], first[unit]], ":", color=CONTEXT, lw=0.7)
        axes.plot(path, color=colours[unit], lw=0.8, alpha=0.6)
    for column in range(3):
        places = np.full(len(data), column), ranks[:, column]
        axes.scatter(*places, areas, colours, alpha=0.85, ec="white", lw=0.4, zorder=3)
    label_rows(axes, data["name"].iloc[order].tolist(), slots[focus] - 1)
    scale = axes.twinx()
    rank_axis(scale, len(data), "y")
    scale.set_ylabel("Rank", rotation=0, ha="left")
    scale.spines[["left", "bottom"]].set_visible(False)
    scale.spines["right"].set_visible(True)
    axes.set(xlim=(-0.25, 2.2), ylim=scale.get_ylim())
    headings = "Own figure\n(fixed effects)", "Shrunken figure\n(random effects)", "Expected\nrank"
    axes.set_xticks(range(3), headings)
    axes.tick_params(axis="x", length=0, labeltop=True, labelbottom=False)
    axes.spines["bottom"].set_visible(False)
    return figure


def _against_naive(data: pd.DataFrame, areas: np.ndarray, focus: np.ndarray) -> Canvas:
    figure, axes = canvas(4.6)
    rank_against_rank(axes, data["own_rank"], data["expected_rank"], areas)
    axes.set(xlabel="Rank on own figure (1 is best)", title="Expected rank")
    axes.grid()
    shown = data.iloc[focus].dropna()
    call_out(axes, shown["name"].tolist(), shown["own_rank"], shown["expected_rank"])
    return figure


def best_first(ranking: Ranking) -> pd.DataFrame:
    """The rows of `ranks.csv`, as a notebook may have changed them. The index gives positions."""
    return ranking.table.sort_values(["rank", "expected_rank"], kind="stable")


@about_ranks
@styled
def rank_intervals(ranking: Ranking) -> Figure:
    """The UK paper's Figure 2, but with rank 1 as the best.

    A table that says who is certain of a quarter is marked by that, and any other by halves.
    """
    terms, rows = terms_of(ranking), best_first(ranking)
    units, low, high = len(rows), rows["rank_low"], rows["rank_high"]
    point = "expected_rank" if ranking.data.is_index else "rank_median"
    sure = sure_places(low.to_numpy(), high.to_numpy())
    top, bottom = sure["top half"], sure["bottom half"]
    kinds = {
        "Wholly in the top half": (BETTER, top),
        "Could be in either": (NEUTRAL, ~top & ~bottom),
        "Wholly in the bottom half": (WORSE, bottom),
    }
    if by_quarter := terms.quarters and "certain" in rows:
        certain = rows["certain"].to_numpy(bool)
        kinds = {
            "Quarter highly certain": (SURE, certain),
            "Quarter uncertain": (NEUTRAL, ~certain),
        }
    figure, axes = canvas(height_for(units))
    # A group in an index's focus has figures of its own, and would swamp this one.
    chosen = ranking.data.focus.units if ranking.data.is_index else ranking.data.highlighted
    focus = np.flatnonzero(rows.index.isin(chosen))
    draw_intervals(axes, rows["name"].tolist(), low, rows[point], high, kinds, focus)
    rank_axis(axes, units, quarters=terms.quarters)
    axes.set_xlabel("Rank (1 is best)")
    if units > MOST_LABELLED:
        axes.set_title(f"{capital(terms.noun.many)}, in order of rank")
    legend_above(axes)
    return captioned(
        terms,
        "rank-intervals",
        figure,
        rows[["unit", "name", point, "rank_low", "rank_high", *["p_quartile"] * by_quarter]],
        dense=units > MOST_AS_VECTORS,
        units=units,
        by_quarter=by_quarter,
        medians=point == "rank_median",
        top=top.sum(),
        bottom=bottom.sum(),
        widths=high - low,
        ends=rows["name"].iloc[[0, -1]].tolist(),
        dot_outside=strays(rows, point),
        # Rows without names are numbered, and their numbers are their ranks.
        rank_outside=units > MOST_LABELLED and strays(rows, "rank"),
    )


@styled
def rankability(model: Fitted) -> Figure:
    """Return a figure of the spread between units, beside that of chance."""
    terms, share = terms_of(model), model.rankability
    figure, axes = canvas(1.15)
    axes.barh(0, [100 * share, 100 * (1 - share)], left=[0, 100 * share], color=[NAVY, CONTEXT])
    axes.plot([100 * REASONABLE] * 2, [-0.4, 0.55], color=ORANGE, lw=1.6)
    axes.text(100 * REASONABLE, 0.6, f"Reasonable from {REASONABLE:.0%}", ha="center", color=INK)
    for words, part, place, side, colour in (
        ("Real", share, 1, "left", "white"),
        ("Chance", 1 - share, 99, "right", INK),
    ):
        if part >= 0.085:
            axes.text(place, 0, words, ha=side, va="center", color=colour, weight="bold")
    axes.set(xlim=(0, 100), ylim=(-0.4, 1.1), yticks=[])
    axes.xaxis.set_major_formatter("{x:.0f}%")
    axes.spines["left"].set_visible(False)
    data = pd.DataFrame({"part": ["real", "chance"], "share": [share, 1 - share]})
    return captioned(terms, "rankability", figure, data, share=share, reasonable=REASONABLE)


@about_ranks
@styled
def choice_of_method(ranking: Ranking, other: Ranking | None) -> list[Block]:
    """Return how much it matters, for these data, which method is used."""
    terms = terms_of(ranking)
    if other is None:
        return [terms.prose("choice-of-method.none")]
    ours = best_first(ranking)
    theirs, data = other.table.loc[ours.index], ours[["unit", "name"]].copy()
    figure, panels = canvas(2.7, ncols=2, sharex=True, sharey=True)
    places, methods = np.arange(1, len(ours) + 1), []
    for axes, each, rows in zip(panels, (ranking, other), (ours, theirs), strict=True):
        name, approach = each.posterior.name, each.posterior.approach
        low, high = rows["rank_low"], rows["rank_high"]
        column = "other" if f"{approach}_low" in data else approach
        data[f"{column}_low"], data[f"{column}_high"] = low, high
        edges = np.append(0, places) + 0.5
        axes.stairs(high + 0.5, edges, baseline=low - 0.5, fill=True, color=CONTEXT, lw=0)
        size = 3 if len(rows) <= MOST_LABELLED else 1
        axes.plot(places, rows["rank_median"], "o", color=NAVY, ms=size, mew=0)
        (title,) = shortened([name], 36)
        axes.set_title(f"{title} (used here)" if rows is ours else title)
        for which in "xy":
            rank_axis(axes, len(rows), which)
        sure = sure_places(low.to_numpy(), high.to_numpy())
        placed = np.sum(sure["top half"] | sure["bottom half"])
        methods.append({"name": name, "span": each.widths.mean(), "placed": placed})
    figure.supxlabel("Place in this report's table", size=9)
    chart = captioned(
        terms,
        "choice-of-method",
        figure,
        data,
        len(data) > MOST_AS_VECTORS,
        rank_outside=strays(ours, "rank"),
        ours=methods[0],
        theirs=methods[1],
        moves=(ours["rank"] - theirs["rank"]).abs(),
    )
    return [Prose(paragraphs=[chart.description]), chart]
