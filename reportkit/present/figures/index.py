"""Figures of how certain the ranks are, and for whom."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from reportkit.blocks import Figure
from reportkit.present.figure import CONTEXT, INK, NAVY, ORANGE, PLUM, canvas, finish, styled
from reportkit.present.figures.intervals import (
    MOST_AS_VECTORS,
    MOST_LABELLED,
    NEUTRAL,
    Mark,
    draw_intervals,
    height_for,
    legend_above,
    rank_axis,
)
from reportkit.present.maps.ranking import CERTAIN
from reportkit.present.terms import group_in_view, terms_of
from reportkit.ranks.index import IndexRanking
from reportkit.ranks.ranking import HIGH_CERTAINTY
from reportkit.text.words import agree, capital, listed, ordinal, percent, places_text

SURE = Mark(NAVY, "s")
FEWEST_FOR_TRENDS = 30
FEWEST_GROUPS = 3
BANDS = 10


@styled
def index_intervals(ranking: IndexRanking) -> Figure:
    terms, units = terms_of(ranking), len(ranking)
    data = ranking.table.sort_values("expected_rank", kind="stable")
    certain = ranking.certain[data.index] & terms.quarters
    kinds = {"Quarter highly certain": (SURE, certain), "Quarter uncertain": (NEUTRAL, ~certain)}
    figure, axes = canvas(height_for(units))
    rank_axis(axes, units)
    focus = np.flatnonzero(data.index.isin(ranking.data.focus.units)).tolist()
    low, high = data["rank_low"], data["rank_high"]
    names = data["name"].tolist()
    kinds = kinds if terms.quarters else {"": (SURE, ~certain)}
    draw_intervals(axes, names, low, data["expected_rank"], high, kinds, focus)
    rank_axis(axes, units, quarters=terms.quarters)
    axes.set_xlabel("Rank (1 is best)")
    if units > MOST_LABELLED:
        axes.set_title(f"{capital(terms.noun.many)}, in order of rank")
    if terms.quarters:
        legend_above(axes)
    widths = ranking.widths
    return finish(
        figure,
        ranking.settings,
        name="rank-intervals",
        headline=f"A rank interval is on average {places_text(widths.mean())} wide"
        if np.median(widths)
        else "Most places are clear",
        subtitle=f"Expected rank and {terms.level} rank interval."
        + f" Dashed lines divide the quarters; high certainty is {CERTAIN}." * terms.quarters,
        description=f"Rank intervals of {terms.noun.count(units)}, from {names[0]} to "
        f"{names[-1]}. Their widths run from {widths.min():,} to {places_text(widths.max())}.",
        data=data[["unit", "name", "expected_rank", "rank_low", "rank_high", "p_quartile"]],
        dense=units > MOST_AS_VECTORS,
    )


@styled
def what_widens(ranking: IndexRanking) -> Figure | None:
    """Interval width against rank and, where it is known, against population."""
    terms, units = terms_of(ranking), len(ranking)
    if units < FEWEST_FOR_TRENDS:
        return None
    data = ranking.units.filter(["unit", "name", "population"])
    data = data.assign(rank=ranking.ranks.rank, width=ranking.widths)
    sized = data.dropna() if "population" in data else data[:0]
    has_sizes = len(sized) >= FEWEST_FOR_TRENDS and sized["population"].nunique() > 1
    figure, panels = canvas(3, ncols=1 + has_sizes, sharey=True, squeeze=False)
    first = panels[0, 0]
    _scatter_with_medians(first, data["rank"], data["width"])
    first.set(xlabel="Rank (1 is best)", title="Width of the rank interval, in places")
    first.set_ylim(0)
    outer = np.isin(ranking.ranks.quartile, (1, 4))
    middle, ends = (data["width"][rows].mean() for rows in (~outer, outer))
    wider = ["in the middle of the table"] * bool(middle > 1.1 * ends)
    text = f"Mean width by position: {middle:,.0f} in the middle half"
    text += f" and {ends:,.0f} in the outer quarters." if outer.any() else "."
    if has_sizes:
        _scatter_with_medians(panels[0, 1], sized["population"], sized["width"], log=True)
        panels[0, 1].set_xlabel("Population (log scale)")
        by_size = sized.sort_values("population", kind="stable")["width"]
        small, large = (
            by_size.iloc[: len(sized) // 4].mean(),
            by_size.iloc[-len(sized) // 4 :].mean(),
        )
        wider += [f"for small {terms.noun.many}"] * bool(small > 1.1 * large)
        text += f" By size: {small:,.0f} in the smallest quarter and {large:,.0f} in the largest."
    return finish(
        figure,
        ranking.settings,
        name="interval-widths",
        headline=f"Ranks are least certain {listed(wider)}"
        if wider
        else "The widths of the rank intervals",
        subtitle=f"Each dot is one {terms.noun.one}, and the line joins the medians. {text}",
        description=f"Scatter plot of the widths of {units:,} rank intervals. {text}",
        data=data,
        dense=units > MOST_AS_VECTORS,
    )


def _scatter_with_medians(axes: Axes, x: pd.Series, y: pd.Series, log: bool = False) -> None:
    size = float(np.clip(100 / len(x) ** 0.5, 1, 10))
    axes.scatter(x, y, size, NAVY, alpha=0.5 if len(x) < 1000 else 0.25, lw=0)
    band = pd.qcut(x.rank(method="first"), min(BANDS, len(x) // 10))
    medians = pd.DataFrame({"x": x, "y": y}).groupby(band, observed=True).median()
    axes.plot(medians["x"], medians["y"], color=ORANGE, lw=1.8)
    if log:
        axes.set_xscale("log")
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.xaxis.set_major_formatter(_short_number)
    else:
        axes.locator_params("x", nbins=5)
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.grid(axis="y")


def _short_number(value: float, _: object) -> str:
    return f"{value / 1e6:g}m" if value >= 1e6 else f"{value:,.0f}"


def share_between_groups(ranking: IndexRanking) -> float:
    """Of the variation in the estimated scores."""
    scores = ranking.table["estimate"]
    total = scores.var()
    return (
        float(scores.groupby(ranking.table["group"]).transform("mean").var() / total)
        if total
        else 0
    )


@styled
def clustering(ranking: IndexRanking) -> Figure | None:
    """Where each group's units fall in the whole table."""
    terms, table = terms_of(ranking), ranking.table
    if not terms.grouped or table["group"].nunique() < FEWEST_GROUPS or not terms.quarters:
        return None
    if ranking.model.support == "none":
        return None
    ranks = table.groupby("group")["rank"]
    data = pd.DataFrame(
        {"lower_quartile": ranks.quantile(0.25), "median": ranks.median()}
        | {"upper_quartile": ranks.quantile(0.75), "units": ranks.size()}
    )
    data = data.sort_values("median", kind="stable").reset_index()
    figure, axes = canvas(min(height_for(len(data)), 0.9 + 0.135 * MOST_LABELLED))
    rank_axis(axes, len(table))
    names = data["group"].tolist()
    if len(data) <= MOST_LABELLED:
        rows = table["group"].map(dict(zip(names, data.index + 1, strict=True)))
        axes.plot(table["rank"], rows, "|", color=CONTEXT, ms=5, mew=0.6, zorder=1)
    focus = np.flatnonzero(data["group"] == group_in_view(ranking.data)).tolist()
    kinds = {"": (SURE, np.ones(len(data), bool))}
    draw_intervals(
        axes, names, data["lower_quartile"], data["median"], data["upper_quartile"], kinds, focus
    )
    rank_axis(axes, len(table), quarters=True)
    axes.set_xlabel(f"Rank among all {terms.noun.many} (1 is best)")
    return finish(
        figure,
        ranking.settings,
        name="groups",
        headline=f"Differences between {terms.group.many} make up "
        f"{percent(share_between_groups(ranking))} of the variation in estimated scores",
        subtitle=f"Each {terms.group.one}'s median rank (square) and the middle half of its "
        f"{terms.noun.many} (line). The line shows their spread, and is not an interval."
        + f" Each tick is one {terms.noun.one}."
        * (len(data) <= MOST_LABELLED),
        description=f"Ranks of {terms.noun.many} in {terms.group.count(len(data))}. Median ranks "
        f"run from {ordinal(data['median'].iloc[0])} in {names[0]} to "
        f"{ordinal(data['median'].iloc[-1])} in {names[-1]}.",
        data=data,
        dense=len(table) > MOST_AS_VECTORS,
    )


@styled
def within_group(ranking: IndexRanking) -> Figure | None:
    """One group's own ranking, with the publisher's where there is one."""
    terms, table, group = terms_of(ranking), ranking.table, group_in_view(ranking.data)
    if not terms.grouped and "official_rank" in table:
        group = table["group"].iloc[0]
    if group is None or (table["group"] == group).sum() < 2:
        return None
    data = table[table["group"] == group].sort_values(["group_rank", "name"])
    data = data.filter(regex="^(unit|name|group_rank.*|official_rank)$")
    figure, axes = canvas(height_for(len(data)))
    rank_axis(axes, len(data))
    low, high = data["group_rank_low"], data["group_rank_high"]
    kinds = {f"Our rank and {terms.level} interval": (SURE, np.ones(len(data), bool))}
    focus = np.flatnonzero(data.index.isin(ranking.data.focus.units)).tolist()
    draw_intervals(axes, data["name"].tolist(), low, data["group_rank"], high, kinds, focus)
    axes.set_xlabel(f"Rank within {group} (1 is best)")
    if len(data) > MOST_LABELLED:
        axes.set_title(f"{capital(terms.noun.many)}, in order of our rank")
    width = places_text(float((high - low).mean()))
    headline, compared = f"Within {group}, a rank interval is on average {width} wide", ""
    if "official_rank" in data and (official := data["official_rank"].astype(float)).notna().any():
        style = {"color": PLUM, "ms": 4.5, "mew": 1, "label": "Official rank", "zorder": 4}
        axes.plot(official, np.arange(1, len(data) + 1), "x", **style)
        legend_above(axes)
        outside = int(((official < low) | (official > high)).sum())
        compared = f" {outside or 'None'} of the {official.count()} official ranks "
        compared += f"{agree(outside, 'lies', 'lie')} outside our interval."
        if unranked := int(official.isna().sum()):
            compared += f" The publisher leaves out {unranked}, so the two do not quite compare."
    return finish(
        figure,
        ranking.settings,
        name="within-group",
        headline=headline,
        subtitle=f"Ranks among the {terms.noun.count(len(data))} in {group} alone.{compared}",
        description=f"Rank intervals within {group}, from {data['name'].iloc[0]} to "
        f"{data['name'].iloc[-1]}. On average one is {width} wide.{compared}",
        data=data,
        dense=len(data) > MOST_AS_VECTORS,
    )


@styled
def rank_distribution(ranking: IndexRanking, unit: int) -> Figure:
    """Where one unit lands across the draws."""
    terms, units, row = terms_of(ranking), len(ranking), ranking.table.iloc[unit]
    chances = ranking.ranks.distribution(unit)
    edges = np.unique(np.linspace(0, units, min(units, 120) + 1).round().astype(int))
    heights = np.add.reduceat(chances, edges[:-1]) / np.diff(edges)
    figure, axes = canvas(2.4)
    axes.stairs(heights, edges + 0.5, fill=True, color=NAVY)
    rank_axis(axes, units, quarters=terms.quarters)
    axes.set(xlabel="Rank (1 is best)", title="Chance of each place", ylim=(0, 1.2 * heights.max()))
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    headline = f"Where {terms.names[unit]} lands in {ranking.settings.draws:,} plausible tables"
    text = f"Its interval runs from {row['rank_low']:,} to {row['rank_high']:,}."
    if terms.quarters:
        shares = ranking.ranks.quartile_probabilities[unit]
        for quarter, share in enumerate(shares):
            weight = "bold" if share >= HIGH_CERTAINTY else "normal"
            at = (quarter + 0.5) / 4, 0.93
            axes.annotate(
                percent(share), at, xycoords="axes fraction", ha="center", c=INK, weight=weight
            )
        text += f" The quarters hold {listed(map(percent, shares))} of the draws."
    return finish(
        figure,
        ranking.settings,
        name="one-rank",
        headline=headline,
        subtitle=text,
        description=f"A histogram of one {terms.noun.one}'s ranks. {text}",
        data=pd.DataFrame({"from_rank": edges[:-1] + 1, "to_rank": edges[1:], "chance": heights}),
    )
