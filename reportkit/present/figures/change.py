"""Figures of change."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from reportkit.blocks import Figure
from reportkit.present.figure import RULE, TEAL, canvas, captioned, styled
from reportkit.present.figures.bulk import WHOLE, Bulk
from reportkit.present.figures.labels import call_out
from reportkit.present.figures.marks import (
    BETTER,
    MOST_AS_VECTORS,
    MOST_LABELLED,
    NEUTRAL,
    WORSE,
    Mark,
    draw_intervals,
    height_for,
    legend_above,
    rank_against_rank,
    strays,
)
from reportkit.present.figures.over_time import MOST_PANELS, PANELS_IN_SAMPLE, draw_histories
from reportkit.present.terms import change_terms, focus_positions, movement, surely, verdict_counts
from reportkit.ranks.change.result import RankChange
from reportkit.text.words import capital

HIDDEN = Mark("#9C7A1E", "D", stands_out=False)
MOVERS_SHOWN = 20
_PLOTTED = [
    *("unit", "name", "change", "change_low", "change_high", "observed_change", "verdict"),
    *("places_gained", "places_gained_low", "places_gained_high", "observed_places_gained"),
]
_OVER_TIME = ["unit", "name", "period", "units_ranked", "expected_rank", "rank_low", "rank_high"]


def changes(result: RankChange) -> list[Figure]:
    """Return the UK paper's Figure 3; and where names do not fit, the furthest movers by name."""
    rows, sign = result.changes, 1 if result.naive.higher_is_better else -1
    order = np.argsort(-sign * rows["change"].to_numpy(), kind="stable")
    every = _change_beside_rank(result, "changes", order)
    if len(rows) <= MOST_LABELLED or not result.naive.rankable:
        return [every]
    moves = rows["observed_places_gained"].dropna().astype(int)
    furthest = moves.abs().sort_values(ascending=False, kind="stable").index[:MOVERS_SHOWN]
    order = moves[furthest].sort_values(ascending=False, kind="stable").index.to_numpy()
    return [every, _change_beside_rank(result, "furthest-movers", order, moves=moves[order].abs())]


@styled
def _change_beside_rank(result: RankChange, name: str, order: np.ndarray, **facts: Any) -> Figure:
    terms, rows = change_terms(result.panel), result.changes.iloc[order]
    verdict, names = rows["verdict"], rows["name"].tolist()
    kinds = {
        "Improved": (BETTER, verdict == "improved"),
        "No clear change": (NEUTRAL, verdict == "unclear"),
        "Worsened": (WORSE, verdict == "worsened"),
        "Not judged": (HIDDEN, verdict == "withheld"),
    }
    focus = np.flatnonzero(np.isin(order, focus_positions(result)))
    figure, (left, right) = canvas(height_for(len(rows)) + 0.3, ncols=2, width_ratios=[3, 2])
    low, point, high, own = _with_own(rows, "change") * terms.display.multiplier
    own = own if result.model else point  # the paper's method shows nothing else
    bulk = Bulk.of(np.fmin(low, own), np.fmax(high, own), point, keep=0)
    if result.model:
        _own_figures(left, own, bulk)
    draw_intervals(left, names, low, point, high, kinds, focus, bulk)
    *gained, own_gained = _with_own(rows, "places_gained")
    _own_figures(right, own_gained)
    draw_intervals(right, names, gained[0], gained[1], gained[2], kinds, focus)
    for axes, ticks in ((left, 6), (right, 4)):
        axes.axvline(0, color=RULE, lw=0.8, zorder=1)
        axes.xaxis.set_major_locator(MaxNLocator(ticks, integer=axes is right, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter(lambda x, _: f"{x:+,.10g}".replace("-", "−") if x else "0")
    left.set_xlabel("\n".join(terms.paragraphs("changes.axis", better=result.settings.better)))
    right.set_xlabel("Places gained")
    right.tick_params(axis="y", labelleft=False, length=0)
    right.spines["left"].set_visible(False)
    if len(rows) > MOST_LABELLED:
        left.set_title(f"{capital(terms.noun.many)}, from most to least improved")
    legend_above(right)
    return captioned(
        terms,
        name,
        figure,
        rows[_PLOTTED],
        dense=len(rows) > MOST_AS_VECTORS / 2,
        units=len(rows),
        surely=surely(result),
        unclear=(verdict == "unclear").sum(),
        **verdict_counts(rows),
        compared=len(result.changes),
        ranked=result.changes["observed_places_gained"].count(),
        off=bulk.count_off(low, point, high, own),
        **facts,
    )


def _with_own(rows: pd.DataFrame, name: str) -> np.ndarray:
    """(4, units): an interval's low end, middle and high end, and what the own figures show."""
    columns = [f"{name}_low", name, f"{name}_high", f"observed_{name}"]
    return rows[columns].astype(float).to_numpy().T


def _own_figures(axes: Axes, values: np.ndarray, bulk: Bulk = WHOLE) -> None:
    rows, few = np.arange(1, len(values) + 1), len(values) <= MOST_LABELLED
    size, alpha = (4, 1) if few else (2.4, 0.8) if len(values) < 1000 else (1.2, 0.4)
    mark: dict[str, Any] = {"mec": TEAL, "mfc": "none", "mew": size / 4, "ms": size, "alpha": alpha}
    shown = bulk.held(axes, values, rows)
    axes.plot(shown, rows, "s", label="Own figures", zorder=2.5 if few else 1.5, **mark)


@styled
def real_beside_chance(result: RankChange) -> list[Figure]:
    """Return the two naive tables against each other, beside a world in which nothing moved."""
    if not (luck := result.luck):
        return []
    terms, (earlier, later) = change_terms(result.panel), result.panel.compared
    data = result.changes[result.naive.shown][["unit", "name"]]
    real = result.changes[result.naive.shown][["observed_rank_earlier", "observed_rank_later"]]
    figure, (left, right) = canvas(3.5, ncols=2)
    ranks = real.to_numpy(float).T
    headings = "These data", "Simulated: no true rank changed"
    for axes, heading, both in zip((left, right), headings, (ranks, luck.example), strict=True):
        rank_against_rank(axes, *both)
        axes.set(title=f"{heading}\nRank in {later}", xlabel=f"Rank in {earlier}")
    chosen = data["unit"].isin(result.panel.focus).to_numpy()
    call_out(left, data["name"][chosen].tolist(), *ranks[:, chosen])
    simulated = pd.DataFrame(luck.example.T, data.index, ["simulated_earlier", "simulated_later"])
    chart = captioned(
        terms,
        "real-beside-chance",
        figure,
        pd.concat([data, real, simulated], axis=1),
        dense=len(data) > MOST_AS_VECTORS / 2,
        movement=movement(result, luck),
        ringed=chosen.any(),
        moved=float(luck.seen.mean_move),
        by_chance=np.abs(luck.example[1] - luck.example[0]).mean(),
    )
    return [chart]


@styled
def histories(result: RankChange) -> Figure:
    """Return every unit's ranks over time; from a long table, those in focus and an even sample."""
    panel, terms, ranks = result.panel, change_terms(result.panel), result.table
    place = ranks.groupby("unit")["pcer"].mean().sort_values(kind="stable")
    units = panel.names[place.index].sort_values(key=lambda names: names.str.casefold()).index
    if len(units) > MOST_PANELS:
        units = place.index
        compared = units[units.isin(result.changes["unit"])]
        chosen = panel.focus[:PANELS_IN_SAMPLE]
        rest = compared[~compared.isin(chosen)]
        spread = np.linspace(0, len(rest) - 1, min(len(rest), PANELS_IN_SAMPLE - len(chosen)))
        units = units[units.isin([*chosen, *rest[np.rint(spread).astype(int)]])]
    spans = (ranks["rank_high"] - ranks["rank_low"]) / (ranks["units_ranked"] - 1)
    data = ranks[ranks["unit"].isin(units)].filter(_OVER_TIME)
    return captioned(
        terms,
        "ranks-over-time",
        draw_histories(ranks, units.tolist(), panel.periods, panel.focus),
        data,
        shown=len(units),
        units=len(place),
        periods=len(panel.periods),
        spans=spans,
        dot_outside=strays(data, "expected_rank"),
    )
