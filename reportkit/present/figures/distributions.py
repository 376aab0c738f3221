"""Figures of what is plausible for a few units: their true figures, and their ranks."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from scipy.special import ndtr

from reportkit.blocks import Figure
from reportkit.present.figure import NAVY, canvas, captioned, styled
from reportkit.present.figures.bulk import WHOLE, Bulk
from reportkit.present.figures.marks import axis_heading, rank_axis
from reportkit.present.figures.ranks import best_first
from reportkit.present.sections import about_ranks
from reportkit.present.terms import on_its_side, terms_of
from reportkit.ranks.ranking import Ranking
from reportkit.stats import HIGH_CERTAINTY
from reportkit.text.words import chance, shortened

MOST_PANELS = 6
MOST_BARS = 120
SMOOTHING = np.hanning(9) / np.hanning(9).sum()  # hides the steps of the grid behind a posterior


def chosen_units(ranking: Ranking) -> list[int]:
    """Those in focus; or else the first, middle and last of the table."""
    order, focus = best_first(ranking).index, ranking.data.highlighted
    if len(focus):
        return order[order.isin(focus)][:MOST_PANELS].tolist()
    return order[[0, len(order) // 2, -1]].unique().tolist()


def _draw_chances(axes: Axes, chances: np.ndarray, quarters: bool = False) -> pd.DataFrame:
    """One unit's chance of each rank, and the bars drawn. In a long table ranks share a bar."""
    units = len(chances)
    edges = np.linspace(0, units, min(units, MOST_BARS) + 1).round().astype(int)
    heights = np.add.reduceat(chances, edges[:-1]) / np.diff(edges)
    axes.stairs(heights, edges + 0.5, fill=True, color=NAVY, alpha=0.85)
    axes.set_ylim(0, 1.2 * heights.max())
    rank_axis(axes, units, quarters=quarters)
    return pd.DataFrame({"from_rank": edges[:-1] + 1, "to_rank": edges[1:], "chance": heights})


def draw_plausible(
    names: Sequence[str],
    quantiles: np.ndarray,
    shares: np.ndarray,
    ranks: np.ndarray,
    heading: str,
    bulk: Bulk = WHOLE,
) -> Canvas:
    """A row a unit: its density, from `quantiles` at `shares`, then its chance of each rank."""
    figure, panels = canvas(
        0.7 + 0.95 * len(names), nrows=len(names), ncols=2, sharex="col", squeeze=False
    )
    for (left, right), name, values, chances in zip(
        panels, shortened(names, 44), quantiles, ranks, strict=True
    ):
        density = np.diff(shares) / np.maximum(np.diff(values), 1e-12 * (np.ptp(quantiles) or 1))
        middles, density = (values[1:] + values[:-1]) / 2, np.convolve(density, SMOOTHING, "same")
        across = np.clip(middles, *bulk)
        left.fill_between(across, np.interp(across, middles, density), color=NAVY, alpha=0.85, lw=0)
        bulk.held(left, values[[0, -1]], density.max() / 4)
        left.set_title(name)
        left.set_ylim(0)
        _draw_chances(right, chances)
        for axes in (left, right):
            axes.set_yticks([])
            axes.spines["left"].set_visible(False)
    panels[-1, 0].set_xlabel(shortened([heading], 52)[0])
    panels[-1, 1].set_xlabel("Rank (1 is best)")
    return figure


@about_ranks
@styled
def plausible_values(ranking: Ranking) -> Figure:
    """Return the figure of the UK paper's appendix, for chosen units."""
    terms, units, table = terms_of(ranking), chosen_units(ranking), ranking.table
    shares, multiplier = ndtr(np.linspace(-3, 3, 49)), terms.display.multiplier
    values = ranking.model.back(ranking.posterior.quantiles(shares)[:, units].T) * multiplier
    chances = np.array([ranking.ranks.distribution(unit) for unit in units])
    limits = (table[end] * multiplier for end in ("estimate_low", "estimate_high"))
    bulk = Bulk.of(*limits, keep=np.median(values, axis=1))
    names = [terms.opening([unit]) for unit in units]
    heading = axis_heading(terms, "adjusted" in table)
    parts = [
        ("quantile of the figure", shares, values),
        ("chance of the rank", np.arange(chances.shape[1]) + 1, chances),
    ]
    data = pd.concat(
        pd.DataFrame({"name": terms.names[unit], "quantity": quantity, "at": at, "value": row})
        for quantity, at, rows in parts
        for unit, row in zip(units, rows, strict=True)
    )
    return captioned(
        terms,
        "plausible-values",
        draw_plausible(names, values, shares, chances, heading, bulk),
        data,
        rows=table.loc[units].to_dict("index"),
        widest=(table["rank_high"] - table["rank_low"])[units].idxmax(),
        in_focus=len(ranking.data.highlighted),
        off=bulk.count_off(*values.T),
    )


@styled
def rank_distribution(ranking: Ranking, unit: int) -> Figure:
    """Return a figure of where one unit lands across the draws."""
    terms, row = terms_of(ranking), ranking.table.iloc[unit]
    figure, axes = canvas(2.4)
    data = _draw_chances(axes, ranking.ranks.distribution(unit), terms.quarters)
    axes.set(xlabel="Rank (1 is best)", title="Chance of each place")
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    drawn = ranking.ranks.quartile_probabilities[unit] if terms.quarters else ()
    shares = [on_its_side(row.get(f"p_quartile_{q}", share)) for q, share in enumerate(drawn, 1)]
    for quarter, share in enumerate(shares):
        weight = "bold" if share >= HIGH_CERTAINTY else "normal"
        at = (quarter + 0.5) / 4, 0.93
        axes.annotate(chance(share), at, xycoords="axes fraction", ha="center", weight=weight)
    return captioned(
        terms,
        "one-rank",
        figure,
        data,
        unit=terms.names[unit],
        row=row.to_dict(),
        shares=shares,
        draws=ranking.ranks.draws,
    )
