"""Figures that show how ranks move with the choice of method, and with case mix."""

import numpy as np

from reportkit.blocks import Block, Heading, Prose
from reportkit.likelihoods.likelihood import Likelihood
from reportkit.present.figure import CONTEXT, NAVY, ORANGE, RULE, canvas, captioned, styled
from reportkit.present.figures.bulk import Bulk
from reportkit.present.figures.labels import call_out
from reportkit.present.figures.marks import (
    MOST_AS_VECTORS,
    MOST_LABELLED,
    height_for,
    label_rows,
    legend_above,
    rank_axis,
    strays,
)
from reportkit.present.figures.ranks import best_first, halves
from reportkit.present.sections import about_ranks
from reportkit.present.terms import terms_of
from reportkit.ranks.ranking import Ranking, naive_ranks
from reportkit.text.words import shortened


@about_ranks
@styled
def choice_of_method(ranking: Ranking, other: Ranking | None) -> list[Block]:
    """Return how much it matters, for these data, which method is used."""
    terms = terms_of(ranking)
    if other is None:
        return [Prose(paragraphs=terms.paragraphs("choice-of-method.none"))]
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
        placed = np.sum(halves(rows))
        methods.append({"name": name, "span": each.widths.mean(), "placed": placed})
    figure.supxlabel("Place in this report's table", size=9)
    facts = {
        "ours": methods[0],
        "theirs": methods[1],
        "moves": (ours["rank"] - theirs["rank"]).abs(),
    }
    chart = captioned(
        terms,
        "choice-of-method",
        figure,
        data,
        len(data) > MOST_AS_VECTORS,
        rank_outside=strays(ours, "rank"),
        **facts,
    )
    return [Prose(paragraphs=[chart.description]), chart]


@about_ranks
@styled
def case_mix(evidence: Likelihood) -> list[Block]:
    """Return a section on how adjustment moves each unit; nothing where there is no adjustment."""
    if not evidence.adjusted or evidence.compared.isna().all():
        return []
    terms, higher = terms_of(evidence), evidence.higher_is_better
    data = evidence.figures[["unit", "name", "observed", "adjusted"]].dropna()
    data[["observed", "adjusted"]] *= terms.display.multiplier
    data = data.sort_values("adjusted", ascending=not higher, kind="stable")
    moves = (naive_ranks(data["adjusted"], higher) - naive_ranks(data["observed"], higher)).abs()
    focus = np.flatnonzero(data.index.isin(evidence.focus))
    own, crude, adjusted = (
        evidence.own.take(data.index.to_numpy()),
        data["observed"],
        data["adjusted"],
    )
    reach = np.outer([-2, 2], np.sqrt(own.variance))
    low, high = evidence.scale.back(own.mean + reach) * terms.display.multiplier
    bulk = Bulk.of(low, high, crude, adjusted)
    figure, axes = canvas(height_for(len(data)))
    if len(data) <= MOST_LABELLED:
        rows = np.arange(1, len(data) + 1)
        start, end = (bulk.held(axes, values, rows) for values in (crude, adjusted))
        axes.hlines(rows, start, end, CONTEXT, lw=1.6)
        axes.plot(start, rows, "o", mfc="white", mec=ORANGE, ms=4.5, label="Crude")
        axes.plot(end, rows, "o", color=NAVY, ms=4, label="Adjusted for case mix")
        label_rows(axes, data["name"].tolist(), focus)
        axes.set(ylim=(len(data) + 0.7, 0.3), xlabel=terms.display.heading)
        axes.grid(axis="x")
        legend_above(axes)
    else:
        across = bulk.held(axes, crude, np.clip(adjusted, *bulk))
        up = bulk.held(axes, adjusted, across, upright=True)
        axes.axline((across.mean(),) * 2, slope=1, color=RULE, lw=0.8, ls="--")
        axes.plot(across, up, "o", color=NAVY, ms=3, mew=0, alpha=0.5)
        axes.set(xlabel=f"Crude{terms.display.units}", title=f"Adjusted{terms.display.units}")
        call_out(axes, data["name"].iloc[focus].tolist(), across[focus], up[focus])
    chart = captioned(
        terms,
        "case-mix",
        figure,
        data,
        dense=len(data) > MOST_AS_VECTORS,
        moves=moves,
        unshown=len(evidence) - len(data),
        off=bulk.count_off(crude, adjusted),
    )
    return [Heading(text=terms.say("case-mix.heading")), chart]
