"""Figures that show why ranks move: chance, the choice of method, and case mix."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Canvas
from scipy.special import ndtr

from reportkit.blocks import Block, Figure, Heading, Prose
from reportkit.likelihoods.likelihood import Likelihood
from reportkit.present.figure import CONTEXT, NAVY, ORANGE, RULE, canvas, finish, styled
from reportkit.present.figures.intervals import (
    MOST_AS_VECTORS,
    MOST_LABELLED,
    call_out,
    height_for,
    label_rows,
    legend_above,
    rank_axis,
)
from reportkit.present.tables.league_table import sure_places
from reportkit.present.terms import terms_of
from reportkit.ranks.ranking import Ranking, naive_ranks
from reportkit.text.words import number, places, places_in_words, shortened

MOST_PANELS = 6
MOST_BARS = 60
SMOOTHING = np.hanning(9) / np.hanning(9).sum()  # hides the steps of the grid behind a posterior


def chosen_units(ranking: Ranking) -> list[int]:
    """Those in focus; or else the first, middle and last of the table."""
    order, focus = ranking.best_first, ranking.evidence.focus
    if len(focus):
        return order[np.isin(order, focus)][:MOST_PANELS].tolist()
    return list(dict.fromkeys(order[[0, len(order) // 2, -1]].tolist()))


def draw_plausible(
    names: Sequence[str], quantiles: np.ndarray, shares: np.ndarray, ranks: np.ndarray, heading: str
) -> Canvas:
    """A row a unit: its density, from `quantiles` at `shares`, then its chance of each rank."""
    figure, panels = canvas(
        0.7 + 0.95 * len(names), nrows=len(names), ncols=2, sharex="col", squeeze=False
    )
    units = ranks.shape[1]
    bands = np.array_split(np.arange(units), min(units, MOST_BARS))
    edges = np.array([band[0] for band in bands] + [units]) + 0.5
    for (left, right), name, values, chances in zip(
        panels, shortened(names, 44), quantiles, ranks, strict=True
    ):
        density = np.diff(shares) / np.maximum(np.diff(values), 1e-12 * (np.ptp(quantiles) or 1))
        middles = (values[1:] + values[:-1]) / 2
        left.fill_between(
            middles, np.convolve(density, SMOOTHING, "same"), color=NAVY, alpha=0.85, lw=0
        )
        left.set_title(name)
        right.stairs(
            [chances[band].mean() for band in bands], edges, fill=True, color=NAVY, alpha=0.85
        )
        rank_axis(right, units)
        for axes in (left, right):
            axes.set(yticks=[], ylim=(0, None))
            axes.spines["left"].set_visible(False)
    panels[-1, 0].set_xlabel(shortened([heading], 52)[0])
    panels[-1, 1].set_xlabel("Rank (1 is best)")
    if units > 200:
        panels[-1, 1].set_xticks(panels[-1, 1].get_xticks()[::2])
    return figure


@styled
def plausible_values(ranking: Ranking) -> Figure:
    """The figure of the UK paper's appendix, for chosen units."""
    terms, units, ranks = terms_of(ranking.evidence), chosen_units(ranking), ranking.ranks
    shares = ndtr(np.linspace(-3, 3, 49))
    levels = ranking.posterior.quantiles(shares)[:, units].T
    values = ranking.evidence.scale.back(levels) * terms.display.multiplier
    chances = np.array([ranks.distribution(unit) for unit in units])
    names = [terms.opening([unit]) for unit in units]
    widest = max(units, key=lambda unit: ranks.high[unit] - ranks.low[unit])
    which = (
        "those in focus" if len(ranking.evidence.focus) else "the table's top, middle and bottom"
    )
    parts = [
        ("quantile of the figure", shares, values),
        ("chance of the rank", np.arange(chances.shape[1]) + 1, chances),
    ]
    data = pd.concat(
        pd.DataFrame({"name": terms.names[unit], "quantity": quantity, "at": at, "value": row})
        for quantity, at, rows in parts
        for unit, row in zip(units, rows, strict=True)
    )
    return finish(
        draw_plausible(names, values, shares, chances, terms.display.heading),
        ranking.settings,
        name="plausible-values",
        headline=f"{terms.opening([widest])} could truly be "
        f"{places_in_words(ranks.low[widest], ranks.high[widest])}",
        subtitle=f"Plausible true figures (left) and the ranks that they lead to (right), for "
        f"{which}. Taller means likelier.",
        description="Distributions of true figures and ranks. "
        + " ".join(
            f"{name}: ranks {places(ranks.low[unit], ranks.high[unit])}."
            for name, unit in zip(names, units, strict=True)
        ),
        data=data,
    )


@styled
def choice_of_method(ranking: Ranking, other: Ranking | None) -> list[Block]:
    """How much it matters, for these data, which method is used."""
    if other is None:
        why = "Here it makes no difference: smoothed estimates are used as published under both."
        return [Prose(paragraphs=[why])]
    terms, both = terms_of(ranking.evidence), (ranking, other)
    names = [each.posterior.name for each in both]
    spans = [float(np.mean(each.ranks.high - each.ranks.low + 1)) for each in both]
    sure = [sure_places(each.ranks.low, each.ranks.high) for each in both]
    placed = [int(part["top half"].sum() + part["bottom half"].sum()) for part in sure]
    moves = np.abs(ranking.ranks.rank - other.ranks.rank)
    ours, theirs = (name.lower() for name in names)
    text = (
        f"This report uses the {ours}. Under the {theirs}, a rank interval would span "
        f"{number(spans[1], 1)} places on average instead of {number(spans[0], 1)}, and "
        f"{terms.noun.count(placed[1])} would be placed in one half of the table"
        + (", as here. " if placed[0] == placed[1] else f" instead of {placed[0]:,}. ")
    )
    text += (
        (
            f"Ranks would move by {number(moves.mean(), 1)} places on average, and by "
            f"{moves.max():,} at most."
        )
        if moves.any()
        else "No rank would move."
    )
    order = ranking.best_first
    data = ranking.table.iloc[order][["unit", "name"]]
    figure, panels = canvas(2.7, ncols=2, sharex=True, sharey=True)
    for axes, each, name in zip(panels, both, names, strict=True):
        low, high = each.ranks.low[order], each.ranks.high[order]
        data[f"{each.posterior.approach}_low"], data[f"{each.posterior.approach}_high"] = low, high
        edges = np.arange(len(order) + 1) + 0.5
        axes.stairs(high + 0.5, edges, baseline=low - 0.5, fill=True, color=CONTEXT, lw=0)
        size = 3 if len(order) <= MOST_LABELLED else 1
        axes.plot(edges[1:] - 0.5, each.ranks.median[order], "o", color=NAVY, ms=size, mew=0)
        axes.set_title(name + " (used here)" * (each is ranking))
        for which in "xy":
            rank_axis(axes, len(order), which)
    if len(order) > 200:
        panels[0].set_xticks(panels[0].get_xticks()[::2])
    figure.supxlabel("Place in this report's table", size=9)
    chart = finish(
        figure,
        ranking.settings,
        name="choice-of-method",
        headline=(
            f"Intervals span {number(spans[0], 1)} places here, and {number(spans[1], 1)} by "
            f"the {theirs}"
        ),
        subtitle=(
            f"Each {terms.noun.one}'s median rank (dot) and {terms.level} interval (band), with "
            "rank 1 at the top."
        ),
        description=text,
        data=data,
        dense=len(order) > MOST_AS_VECTORS,
    )
    return [Prose(paragraphs=[text]), chart]


@styled
def case_mix(evidence: Likelihood) -> list[Block]:
    """A section on how adjustment moves each unit; nothing where there is no adjustment."""
    if not evidence.adjusted or evidence.compared.isna().all():
        return []
    terms, higher = terms_of(evidence), evidence.higher_is_better
    data = evidence.figures[["unit", "name", "observed", "adjusted"]].dropna()
    data[["observed", "adjusted"]] *= terms.display.multiplier
    data = data.sort_values("adjusted", ascending=not higher, kind="stable")
    moves = (naive_ranks(data["adjusted"], higher) - naive_ranks(data["observed"], higher)).abs()
    focus = np.flatnonzero(data.index.isin(evidence.focus))
    figure, axes = canvas(height_for(len(data)))
    if len(data) <= MOST_LABELLED:
        rows = np.arange(1, len(data) + 1)
        axes.hlines(rows, data["observed"], data["adjusted"], CONTEXT, lw=1.6)
        axes.plot(data["observed"], rows, "o", mfc="white", mec=ORANGE, ms=4.5, label="Crude")
        axes.plot(data["adjusted"], rows, "o", color=NAVY, ms=4, label="Adjusted for case mix")
        label_rows(axes, data["name"].tolist(), focus)
        axes.set(ylim=(len(data) + 0.7, 0.3), xlabel=terms.display.heading)
        axes.grid(axis="x")
        legend_above(axes)
    else:
        axes.axline((data["observed"].mean(),) * 2, slope=1, color=RULE, lw=0.8, ls="--")
        axes.plot(data["observed"], data["adjusted"], "o", color=NAVY, ms=3, mew=0, alpha=0.5)
        axes.set(xlabel=f"Crude{terms.display.units}", title=f"Adjusted{terms.display.units}")
        call_out(axes, *(data.iloc[focus][c].tolist() for c in ("name", "observed", "adjusted")))
    hidden = " Those with small counts are not shown." * (len(data) < len(evidence))
    chart = finish(
        figure,
        evidence.settings,
        name="case-mix",
        headline=(
            f"Adjustment changes the naive place of {int((moves > 0).sum()):,} of "
            f"{terms.noun.count(len(data))}"
        ),
        subtitle=(
            f"Each {terms.noun.one}'s own figure, crude and adjusted, before shrinkage.{hidden}"
        ),
        description=f"Crude and adjusted figures of {terms.noun.count(len(data))}. Adjustment "
        f"moves them by {number(moves.mean(), 1)} places on average and {moves.max():,} at most.",
        data=data,
        dense=len(data) > MOST_AS_VECTORS,
    )
    return [Heading(text="What case mix changes"), chart]
