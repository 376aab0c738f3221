"""Figures of change."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import MaxNLocator

from reportkit.blocks import Figure
from reportkit.present.change_summary import movement
from reportkit.present.change_terms import (
    change_terms,
    focus_positions,
    from_to,
    surely,
)
from reportkit.present.figure import NAVY, RULE, TEAL, canvas, finish, styled
from reportkit.present.figures.history import draw_histories
from reportkit.present.figures.intervals import (
    BETTER,
    MOST_AS_VECTORS,
    MOST_LABELLED,
    NEUTRAL,
    WORSE,
    Mark,
    call_out,
    draw_intervals,
    height_for,
    legend_above,
    rank_axis,
)
from reportkit.ranks.change.result import RankChange
from reportkit.text.words import agree, capital, number, percent, roughly, some_or_none

HIDDEN = Mark("#9C7A1E", "D")
MOVERS_SHOWN = 20
MOST_PANELS, PANELS_IN_SAMPLE = 45, 20
_PLOTTED = [
    *("unit", "name", "change", "change_low", "change_high", "observed_change", "verdict"),
    *("places_gained", "places_gained_low", "places_gained_high", "observed_places_gained"),
]


def changes(result: RankChange) -> list[Figure]:
    """The UK paper's Figure 3. Where names do not fit, a second one names the furthest movers."""
    crowded = len(result.changes) > MOST_LABELLED and result.naive.rankable
    return [_all_changes(result), *([_furthest_movers(result)] if crowded else [])]


@styled
def _all_changes(result: RankChange) -> Figure:
    terms, table = change_terms(result.panel), result.changes
    sign = 1 if result.naive.higher_is_better else -1
    order = np.argsort(-sign * table["change"].to_numpy(), kind="stable")
    better, worse, how = result.count("improved"), result.count("worsened"), surely(result)
    unclear = len(table) - better - worse - result.unjudged
    hidden = terms.say("change.not-judged", unjudged=result.unjudged)
    these = terms.noun.count(len(table) - result.unjudged) + (" judged" if hidden else "")
    return finish(
        _change_beside_rank(result, order),
        result.settings,
        name="changes",
        headline=f"Of the {these}, {some_or_none(better + worse)} {how} changed"
        if result.unjudged < len(table)
        else f"Hidden counts leave every {terms.noun.one}'s change open",
        subtitle=f"Change {from_to(result.panel)}, and places gained among these "
        f"{terms.noun.many}. Lines are {terms.level} intervals for the true values."
        + _raw_table_is_shorter(result),
        description=f"Changes of {terms.noun.count(len(table))}: {some_or_none(better)} {how} "
        f"improved, {some_or_none(worse)} {how} worsened, and {unclear:,} "
        f"{agree(unclear, 'has an interval that includes', 'have intervals that include')} zero."
        + f" {hidden}".rstrip(),
        data=table.iloc[order][_PLOTTED],
        dense=len(table) > MOST_AS_VECTORS / 2,
    )


@styled
def _furthest_movers(result: RankChange) -> Figure:
    terms, table = change_terms(result.panel), result.changes
    moves = table["observed_places_gained"].dropna().astype(int)
    furthest = moves.abs().sort_values(ascending=False, kind="stable").index[:MOVERS_SHOWN]
    order = moves[furthest].sort_values(ascending=False, kind="stable").index.to_numpy()
    real = int(result.changed[order].sum())
    return finish(
        _change_beside_rank(result, order),
        result.settings,
        name="furthest-movers",
        headline=f"Of the {terms.noun.count(len(order))} that moved furthest on the raw figures, "
        f"{some_or_none(real)} {surely(result)} changed",
        subtitle=f"True change and places gained, with their {terms.level} intervals."
        + _raw_table_is_shorter(result),
        description=f"{capital(terms.noun.count(len(order)))} that moved from "
        f"{moves[order].abs().min():,} to {moves[order].abs().max():,} places on the raw figures. "
        f"The intervals of {len(order) - real:,} include zero.",
        data=table.iloc[order][_PLOTTED],
    )


def _raw_table_is_shorter(result: RankChange) -> str:
    naive = result.naive
    if naive.shown.all() or not naive.rankable:
        return ""
    return f" Raw places are among only the {naive.shown.sum():,} whose figures can be shown."


def _change_beside_rank(result: RankChange, order: np.ndarray) -> Canvas:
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
    for axes, name, scale in (
        (left, "change", terms.display.multiplier),
        (right, "places_gained", 1),
    ):
        low, point, high = (scale * rows[name + end] for end in ("_low", "", "_high"))
        if result.model or axes is right:
            _raw_figures(axes, scale * rows[f"observed_{name}"].astype(float).to_numpy())
        draw_intervals(axes, names, low, point, high, kinds, focus)
        axes.axvline(0, color=RULE, lw=0.8, zorder=1)
        if len(rows) > MOST_LABELLED:
            _bring_forward(axes, low, point, high, kinds.values())
        axes.xaxis.set_major_locator(
            MaxNLocator(7 if axes is left else 4, integer=axes is right, steps=[1, 2, 5, 10])
        )
        axes.xaxis.set_major_formatter(lambda x, _: f"{x:+,.10g}".replace("-", "−") if x else "0")
    units = terms.display.change_units.strip()
    left.set_xlabel(
        f"Change{f' ({units})' * bool(units)}\n{capital(result.settings.better or '')} is better"
    )
    right.set_xlabel("Places gained")
    right.tick_params(axis="y", labelleft=False, length=0)
    right.spines["left"].set_visible(False)
    if len(rows) > MOST_LABELLED:
        left.set_title(f"{capital(terms.noun.many)}, from most to least improved")
    legend_above(right)
    for key in figure.legends[0].get_lines():
        key.set(alpha=1, markeredgewidth=1)
    return figure


def _bring_forward(
    axes: Axes,
    low: pd.Series,
    point: pd.Series,
    high: pd.Series,
    kinds: Iterable[tuple[Mark, pd.Series]],
) -> None:
    """A few clear changes would be lost among hundreds of unclear ones."""
    for mark, mask in kinds:
        if mark in (BETTER, WORSE) and 0 < mask.sum() <= MOST_LABELLED:
            rows = np.flatnonzero(mask) + 1
            axes.hlines(rows, low[mask], high[mask], mark.colour, lw=0.8, zorder=3)
            axes.plot(point[mask], rows, mark.marker, color=mark.colour, ms=5, mew=0, clip_on=False)


def _raw_figures(axes: Axes, values: np.ndarray) -> None:
    few = len(values) <= MOST_LABELLED
    size, alpha = (4, 1) if few else (2.4, 0.8) if len(values) < 1000 else (1.2, 0.4)
    mark = {
        "mec": TEAL,
        "mfc": "none",
        "mew": size / 4,
        "ms": size,
        "alpha": alpha,
        "zorder": 2.5 if few else 1.5,
    }
    axes.plot(values, np.arange(1, len(values) + 1), "s", label="Raw figures", **mark)  # type: ignore[arg-type]


@styled
def real_beside_chance(result: RankChange) -> list[Figure]:
    """The two naive tables against each other, and the same for a world in which nothing moved."""
    if not (luck := result.luck):
        return []
    terms, (earlier, later) = change_terms(result.panel), result.panel.compared
    data = result.changes[result.naive.shown][["unit", "name"]]
    real = result.changes[result.naive.shown][["observed_rank_earlier", "observed_rank_later"]]
    figure, (left, right) = canvas(3.5, ncols=2)
    panels = {
        left: ("These data", real.to_numpy(float).T),
        right: ("Simulated: no true rank changed", luck.example),
    }
    for axes, (heading, ranks) in panels.items():
        _one_against_other(axes, ranks)
        axes.set(title=f"{heading}\nRank in {later}", xlabel=f"Rank in {earlier}")
    chosen = data["unit"].isin(result.panel.focus).to_numpy()
    call_out(left, data["name"][chosen].tolist(), *panels[left][1][:, chosen])
    moved = np.abs(luck.example[1] - luck.example[0]).mean()
    simulated = pd.DataFrame(luck.example.T, data.index, ["simulated_earlier", "simulated_later"])
    return [
        finish(
            figure,
            result.settings,
            name="real-beside-chance",
            headline=terms.say("change.movement", movement=movement(result, luck)),
            subtitle=f"Each dot is one {terms.noun.one}, ranked on its raw figures (1 is best). "
            "On the dashed line, it kept its place.",
            description=f"Two scatter plots of ranks in {later} against {earlier}. The average "
            f"move is {roughly(float(luck.seen.mean_move))} places in these data, and {roughly(moved)} "
            "in one simulation of chance alone.",
            data=pd.concat([data, real, simulated], axis=1),
            dense=len(data) > MOST_AS_VECTORS / 2,
        )
    ]


def _one_against_other(axes: Axes, ranks: np.ndarray) -> None:
    units = ranks.shape[1]
    axes.plot([1, units], [1, units], "--", color=RULE, lw=0.8)
    size = float(np.clip(45 / units**0.5, 1.2, 6))
    axes.plot(*ranks, "o", color=NAVY, ms=size, mew=0, alpha=0.65 if units < 1000 else 0.3)
    for which in "xy":
        rank_axis(axes, units, which)
    if units >= 1000:
        axes.set_xticks(axes.get_xticks()[::2])


@styled
def histories(result: RankChange) -> Figure:
    """Every unit, or from a long table those in focus and an even sample of the rest."""
    panel, terms, ranks = result.panel, change_terms(result.panel), result.table
    place = ranks.groupby("unit")["pcer"].mean().sort_values(kind="stable")
    units = panel.names[place.index].sort_values(key=lambda names: names.str.casefold()).index
    which = f"Every {terms.noun.one}, by name"
    if len(units) > MOST_PANELS:
        units = place.index
        compared = units[units.isin(result.changes["unit"])]
        chosen = panel.focus[:PANELS_IN_SAMPLE]
        rest = compared[~compared.isin(chosen)]
        spread = np.linspace(0, len(rest) - 1, min(len(rest), PANELS_IN_SAMPLE - len(chosen)))
        units = units[units.isin([*chosen, *rest[np.rint(spread).astype(int)]])]
        which = f"A sample of {len(units)} of the {terms.noun.count(len(place))}, best first"
    spans = (ranks["rank_high"] - ranks["rank_low"] + 1) / ranks["units_ranked"]
    data = ranks[ranks["unit"].isin(units)].filter(
        ["unit", "name", "period", "units_ranked", "expected_rank", "rank_low", "rank_high"]
    )
    return finish(
        draw_histories(ranks, units.tolist(), panel.periods, panel.focus),
        result.settings,
        name="ranks-over-time",
        headline=f"In any one period, a typical rank interval covers {percent(spans.median())} "
        "of the table",
        subtitle=f"{which}. A dot is the expected rank and a bar the "
        f"{terms.level} rank interval, in that period's table.",
        description=f"Small charts of the ranks of {terms.noun.count(len(units))} in "
        f"{number(len(panel.periods))} periods. Over all {terms.noun.many}, intervals cover from "
        f"{percent(spans.min())} to {percent(spans.max())} of the table.",
        data=data,
    )
