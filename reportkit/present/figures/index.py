"""Figures of how certain the ranks are, and for whom."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from reportkit.blocks import Figure
from reportkit.present.figure import CONTEXT, NAVY, ORANGE, PLUM, canvas, captioned, styled
from reportkit.present.figures.marks import (
    MOST_AS_VECTORS,
    MOST_LABELLED,
    SURE,
    draw_intervals,
    height_for,
    legend_above,
    rank_axis,
    strays,
)
from reportkit.present.terms import group_in_view, known, terms_of
from reportkit.ranks.ranking import Ranking
from reportkit.text.words import capital

FEWEST_FOR_TRENDS = 30
FEWEST_GROUPS = 3
BANDS = 10
WIDER = 1.1  # times the mean width, before a headline says so
_QUARTILES = ["lower_quartile", "median", "upper_quartile"]


@styled
def what_widens(ranking: Ranking) -> Figure | None:
    """Return interval width against rank and, where it is known, against population."""
    terms, table, units = terms_of(ranking), ranking.table, len(ranking)
    if units < FEWEST_FOR_TRENDS:
        return None
    data = ranking.data.units.filter(["unit", "name", "population"])
    data = data.assign(rank=table["rank"], width=table["rank_high"] - table["rank_low"])
    sized = data.dropna() if "population" in data else data[:0]
    has_sizes = len(sized) >= FEWEST_FOR_TRENDS and sized["population"].nunique() > 1
    figure, panels = canvas(3, ncols=1 + has_sizes, sharey=True, squeeze=False)
    first = panels[0, 0]
    _scatter_with_medians(first, data["rank"], data["width"])
    first.set(xlabel="Rank (1 is best)", title="Width of the rank interval, in places")
    first.set_ylim(0)
    outer, small, large = table["quartile"].isin([1, 4]), None, None
    if has_sizes:
        _scatter_with_medians(panels[0, 1], sized["population"], sized["width"], log=True)
        panels[0, 1].set_xlabel("Population (log scale)")
        by_size = sized.sort_values("population", kind="stable")["width"].to_numpy()
        small, large = by_size[: len(sized) // 4].mean(), by_size[-len(sized) // 4 :].mean()
    return captioned(
        terms,
        "interval-widths",
        figure,
        data,
        dense=units > MOST_AS_VECTORS,
        units=units,
        middle=known(data["width"][~outer].mean()),
        ends=known(data["width"][outer].mean()),
        small=small,
        large=large,
        wider=WIDER,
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


@styled
def clustering(ranking: Ranking) -> Figure | None:
    """Return a figure of where each group's units fall in the whole table."""
    terms, table = terms_of(ranking), ranking.table
    if not terms.grouped or table["group"].nunique() < FEWEST_GROUPS or not terms.quarters:
        return None
    if ranking.model.support == "none":
        return None
    ranks = table.groupby("group")["rank"]
    data = ranks.quantile(np.array([0.25, 0.5, 0.75])).unstack().set_axis(_QUARTILES, axis=1)
    data = data.assign(units=ranks.size()).sort_values("median", kind="stable").reset_index()
    figure, axes = canvas(min(height_for(len(data)), 0.9 + 0.135 * MOST_LABELLED))
    names = data["group"].tolist()
    if len(data) <= MOST_LABELLED:
        rows = table["group"].map(dict(zip(names, data.index + 1, strict=True)))
        axes.plot(table["rank"], rows, "|", color=CONTEXT, ms=5, mew=0.6, zorder=1)
    focus = np.flatnonzero(data["group"] == group_in_view(ranking.data)).tolist()
    low, median, high = (data[column] for column in _QUARTILES)
    draw_intervals(axes, names, low, median, high, {"": (SURE, True)}, focus)
    rank_axis(axes, len(table), quarters=True)
    axes.set_xlabel(f"Rank among all {terms.noun.many} (1 is best)")
    between = table.groupby("group")["estimate"].transform("mean").var()
    total = table["estimate"].var()
    return captioned(
        terms,
        "groups",
        figure,
        data,
        dense=len(table) > MOST_AS_VECTORS,
        between=between / total if total else 0,
        ticks=len(data) <= MOST_LABELLED,
        groups=data.to_dict("records"),
    )


@styled
def within_group(ranking: Ranking) -> Figure | None:
    """Return one group's own ranking, with the publisher's where there is one."""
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
    kinds = {f"Our rank and {terms.level} interval": (SURE, True)}
    focus = np.flatnonzero(data.index.isin(ranking.data.focus.units)).tolist()
    draw_intervals(axes, data["name"].tolist(), low, data["group_rank"], high, kinds, focus)
    axes.set_xlabel(f"Rank within {group} (1 is best)")
    if len(data) > MOST_LABELLED:
        axes.set_title(f"{capital(terms.noun.many)}, in order of our rank")
    official = data.reindex(columns=["official_rank"])["official_rank"].astype(float)
    if official.notna().any():
        style = {"color": PLUM, "ms": 4.5, "mew": 1, "label": "Official rank", "zorder": 4}
        axes.plot(official, np.arange(1, len(data) + 1), "x", **style)
        legend_above(axes)
    return captioned(
        terms,
        "within-group",
        figure,
        data,
        dense=len(data) > MOST_AS_VECTORS,
        within=group,
        names=data["name"].tolist(),
        width=float((high - low).mean()),
        official=official.count(),
        official_outside=((official < low) | (official > high)).sum(),
        rank_outside=strays(data, "group_rank", "group_rank"),
    )
