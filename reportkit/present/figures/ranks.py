"""Figures of ranks."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Canvas

from reportkit.blocks import Figure
from reportkit.models.fitted import REASONABLE
from reportkit.models.mixed import Model
from reportkit.present.figure import CONTEXT, INK, NAVY, ORANGE, RULE, canvas, finish, styled
from reportkit.present.figures.intervals import (
    BETTER,
    MOST_AS_VECTORS,
    MOST_LABELLED,
    NEUTRAL,
    WORSE,
    call_out,
    draw_intervals,
    height_for,
    label_rows,
    legend_above,
    rank_axis,
)
from reportkit.present.tables.league_table import sure_places
from reportkit.present.terms import FEWEST_FOR_QUARTER_CLAIMS, terms_of
from reportkit.ranks.ranking import Ranking, naive_ranks
from reportkit.text.words import agree, capital, number, share_in_words


@styled
def three_rankings(ranking: Ranking) -> Figure:
    """The Dutch paper's Figure 1: rank by fixed effects, by random effects, and expected."""
    terms, evidence = terms_of(ranking.evidence), ranking.evidence
    # Hidden units keep a place, by the middle of their range, so that all three count alike.
    figures = evidence.compared.fillna(pd.Series(evidence.scale.back(evidence.own.mean)))
    own_rank = naive_ranks(figures, evidence.higher_is_better).astype(float)
    data = ranking.table[["unit", "name"]].assign(
        own_rank=own_rank.mask(evidence.compared.isna()),
        shrunken_rank=ranking.shrunken_rank,
        expected_rank=ranking.ranks.expected_rank,
    )
    hidden = " Those with small counts have no rank on their own figure." * bool(
        data["own_rank"].isna().any()
    )
    areas = 6 + 110 * evidence.size / evidence.size.max()
    sized_by = terms.size_label or "precision"
    if len(data) <= MOST_LABELLED:
        figure = _slopes(data, areas * min(1, 25 / len(data)), evidence.focus)
        plotted = "Each line follows one {} from its rank on its own figure to its expected rank."
    else:
        figure = _against_naive(data, areas / 2, evidence.focus)
        plotted = "Each dot is one {}. On the dashed line, allowing for chance changes nothing."
    best, worst = data["expected_rank"].agg(["min", "max"])
    moves = (data["expected_rank"] - data["own_rank"]).abs().fillna(0)
    furthest = int(moves.to_numpy().argmax())
    span = f"{number(best, 1)} to {number(worst, 1)}"
    return finish(
        figure,
        ranking.settings,
        name="expected-ranks",
        headline=f"Allowing for chance, ranks 1 to {len(data):,} become expected ranks of {span}"
        if worst - best >= 0.05
        else (
            f"Allowing for chance, every {terms.noun.one} has an expected rank of {number(best, 1)}"
        ),
        subtitle=f"{plotted.format(terms.noun.one)} A dot's size shows {sized_by}.{hidden}",
        description=f"Naive and expected ranks of {terms.noun.count(len(data))}. Expected ranks "
        f"run from {span}. The largest move is {number(moves[furthest], 1)} places, by "
        f"{terms.name(furthest)}.",
        data=data,
        dense=len(data) > MOST_AS_VECTORS,
    )


def _slopes(data: pd.DataFrame, areas: np.ndarray, focus: np.ndarray) -> Canvas:
    figure, axes = canvas(height_for(len(data)) + 0.1)
    ranks = data[["own_rank", "shrunken_rank", "expected_rank"]].to_numpy()
    start = np.where(np.isnan(ranks[:, 0]), 1, 0)
    first = ranks[np.arange(len(data)), start]
    order = np.lexsort((ranks[:, 2], first))
    slots = np.argsort(order) + 1
    for unit, path in enumerate(ranks):
        colour = ORANGE if unit in focus else NAVY
        # Names keep a row each, so tied units need a leader to their dot.
        axes.plot([-0.25, start[unit]], [slots[unit], first[unit]], ":", color=CONTEXT, lw=0.7)
        axes.plot(path, color=colour, lw=0.8, alpha=0.6)
    colours = np.where(np.isin(np.arange(len(data)), focus), ORANGE, NAVY)
    for column in range(3):
        place = np.full(len(data), column)
        axes.scatter(
            place, ranks[:, column], areas, colours, alpha=0.85, ec="white", lw=0.4, zorder=3
        )
    label_rows(axes, data["name"].iloc[order].tolist(), slots[focus] - 1)
    scale = axes.twinx()
    rank_axis(scale, len(data), "y")
    scale.set_ylabel("Rank", rotation=0, ha="left")
    scale.spines[["left", "bottom"]].set_visible(False)
    scale.spines["right"].set_visible(True)
    axes.set(xlim=(-0.25, 2.2), ylim=scale.get_ylim())
    headings = [
        "Own figure\n(fixed effects)",
        "Shrunken figure\n(random effects)",
        "Expected\nrank",
    ]
    axes.set_xticks(range(3), headings)
    axes.tick_params(axis="x", length=0, labeltop=True, labelbottom=False)
    axes.spines["bottom"].set_visible(False)
    return figure


def _against_naive(data: pd.DataFrame, areas: np.ndarray, focus: np.ndarray) -> Canvas:
    figure, axes = canvas(4.6)
    naive, expected = data["own_rank"], data["expected_rank"]
    axes.plot([1, len(data)], [1, len(data)], "--", color=RULE, lw=0.8)
    axes.scatter(naive, expected, areas, NAVY, alpha=0.45, lw=0)
    for which in "xy":
        rank_axis(axes, len(data), which)
    axes.set(xlabel="Rank on own figure (1 is best)", title="Expected rank")
    axes.grid()
    shown = data.iloc[focus].dropna()
    call_out(axes, shown["name"].tolist(), shown["own_rank"], shown["expected_rank"])
    return figure


@styled
def rank_intervals(ranking: Ranking) -> Figure:
    """The UK paper's Figure 2, but with rank 1 as the best."""
    terms, order = terms_of(ranking.evidence), ranking.best_first
    data = ranking.table.iloc[order][["unit", "name", "rank_median", "rank_low", "rank_high"]]
    units, low, high = len(data), data["rank_low"].to_numpy(), data["rank_high"].to_numpy()
    sure = sure_places(low, high)
    top, bottom = sure["top half"], sure["bottom half"]
    kinds = {
        "Wholly in the top half": (BETTER, top),
        "Could be in either": (NEUTRAL, ~top & ~bottom),
        "Wholly in the bottom half": (WORSE, bottom),
    }
    figure, axes = canvas(height_for(units))
    quarters = units >= FEWEST_FOR_QUARTER_CLAIMS
    rank_axis(axes, units)
    focus = np.flatnonzero(np.isin(order, ranking.evidence.focus))
    draw_intervals(axes, data["name"].tolist(), low, data["rank_median"], high, kinds, focus)
    rank_axis(axes, units, quarters=quarters)
    axes.set_xlabel("Rank (1 is best)")
    if units > MOST_LABELLED:
        axes.set_title(f"{capital(terms.noun.many)}, in the league table's order")
    legend_above(axes)
    placed = int(top.sum() + bottom.sum())
    return finish(
        figure,
        ranking.settings,
        name="rank-intervals",
        headline=f"Of {terms.noun.count(units)}, {placed:,} can be placed in one half of the table"
        if placed
        else f"No {terms.noun.one} can be placed in one half of the table",
        subtitle=f"Median rank and {terms.level} rank interval."
        + " Dashed lines divide the table into quarters." * quarters,
        description=f"Rank intervals of {terms.noun.count(units)}. {top.sum():,} "
        f"{agree(top.sum(), 'lies', 'lie')} wholly in the top half and {bottom.sum():,} in the "
        f"bottom half. The widest covers {(high - low + 1).max():,} of the places.",
        data=data,
        dense=units > MOST_AS_VECTORS,
    )


@styled
def rankability(model: Model) -> Figure:
    terms, share = terms_of(model.evidence), model.rankability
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
    return finish(
        figure,
        model.evidence.settings,
        name="rankability",
        headline=f"Rankability is {share_in_words(share)}",
        subtitle=(
            f"Variation between {terms.noun.many}, split into real differences (dark) and chance."
        ),
        description=f"A bar of which {share_in_words(share)} is real difference and the rest "
        f"chance, with a mark at {REASONABLE:.0%}.",
        data=pd.DataFrame({"part": ["real", "chance"], "share": [share, 1 - share]}),
    )
