"""The lessons' figures. Each draws what the student's own functions have worked out."""

from collections.abc import Callable, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from numpy.typing import ArrayLike

from reportkit.blocks import Figure
from reportkit.parameters import Parameters
from reportkit.present.figure import (
    CONTEXT,
    INK,
    NAVY,
    ORANGE,
    PLUM,
    RULE,
    TEAL,
    canvas,
    finish,
    styled,
)
from reportkit.present.figures.marks import rank_axis, worded
from reportkit.stats import HIGH_CERTAINTY
from reportkit.text import paragraphs
from reportkit.text.words import agree, ordinal, percent

REPEATS = 2000
COLOURS = (NAVY, TEAL, PLUM)
SIMULATED = Parameters(simulated=True)


def _picture(drawing: Canvas, name: str, data: pd.DataFrame, passage: str, **facts: Any) -> Figure:
    return finish(drawing, SIMULATED, name=name, data=data, **worded(paragraphs(passage, **facts)))


@styled
def tally(clinics: pd.DataFrame, tables: np.ndarray, count: int) -> Figure:
    """The latest draw on each clinic's curve, beside the ranks that it has had so far."""
    draws = pd.DataFrame(tables[:count], columns=clinics.index)
    ranks = draws.rank(axis=1, ascending=False)
    places = np.arange(1, len(clinics) + 1)
    shares = pd.DataFrame({name: [(ranks[name] == p).mean() for p in places] for name in draws})
    figure, panels = canvas(3.4, nrows=len(clinics), ncols=2, sharex="col", width_ratios=[3, 2])
    for (left, right), name, colour in zip(panels, draws.columns, cycle(COLOURS)):
        _curve(left, clinics, name, draws[name].iloc[-1], colour)
        bars = right.bar(places, shares[name], color=colour)
        right.bar_label(bars, [percent(share) for share in shares[name]], padding=1)
        right.set(ylim=(0, 1.3), yticks=[])
        right.set_xticks(places, list(map(ordinal, places.tolist())))
        right.spines["left"].set_visible(False)
    panels[-1, 0].set_xlabel("Plausible true success rate (%)")
    panels[-1, 1].set_xlabel(f"Share of ranks, in {count:,} {agree(count, 'draw', 'draws')}")
    return _picture(
        figure,
        "draw-by-draw",
        shares.assign(rank=places),
        "wobble.draws",
        count=count,
        order=ranks.iloc[-1].sort_values().index,
        first=shares.iloc[0].to_dict(),
    )


def _curve(axes: Axes, clinics: pd.DataFrame, name: str, drawn: float, colour: str) -> None:
    reach = 3.5 * clinics["error"]
    rates = np.linspace((clinics["rate"] - reach).min(), (clinics["rate"] + reach).max(), 200)
    z = (rates - clinics["rate"][name]) / clinics["error"][name]
    axes.fill_between(rates, np.exp(-(z**2) / 2), color=colour, alpha=0.3, lw=0)
    axes.plot(drawn, 0, "o", color=colour, ms=8, clip_on=False, zorder=3)
    axes.set(ylim=(0, 1.1), yticks=[0.5], yticklabels=[f"Clinic {name}"])
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def typical_years(
    hospitals: int, patients: int, risk: float, spread: float, seed: int
) -> tuple[float, np.ndarray]:
    """The average move in the long run, and two years' ranks that move by as much."""
    rng = np.random.default_rng(seed)
    risks = risk * np.exp(spread / 100 * rng.standard_normal((REPEATS, hospitals)))
    deaths = rng.binomial(patients, np.minimum(risks, 1), (2, REPEATS, hospitals))
    ranks = (deaths + rng.random(deaths.shape)).argsort().argsort() + 1  # ties fall at random
    moves = np.abs(ranks[1] - ranks[0]).mean(axis=1)
    # Identical hospitals are shuffled afresh, for which the average is known exactly.
    average = round(float(moves.mean()) if spread else (hospitals**2 - 1) / (3 * hospitals), 1)
    # The picture marks the first and the last, so their moves should be typical too.
    ends = np.take_along_axis(ranks[1], ranks[0].argsort()[:, [0, -1]], axis=1)
    oddness = np.abs(ends - ends.mean(axis=0)).sum(axis=1)
    return average, ranks[:, np.lexsort([oddness, np.abs(moves - average)])[0]]


@styled
def two_tables(hospitals: int, patients: int, risk: float, spread: float, seed: int) -> Figure:
    """The ranks of unchanging hospitals in two years. True risks differ by `spread` per cent."""
    moved, (first, second) = typical_years(hospitals, patients, risk, spread, seed)
    figure, axes = canvas(3.8)
    axes.plot([first, second], "o-", color=CONTEXT, lw=1, ms=4)
    for place, colour in ((1, NAVY), (hospitals, ORANGE)):
        after = second[first == place][0]
        axes.plot([place, after], "o-", color=colour, lw=2.2, ms=6)
        axes.text(1.03, after, f"{ordinal(place)} becomes {ordinal(after)}", va="center")
    rank_axis(axes, hospitals, "y")
    axes.set(xlim=(-0.05, 1.35), xticks=[0, 1], xticklabels=["This year", "Next year"])
    axes.set_title("Rank (1 is best)")
    return _picture(
        figure,
        "two-tables",
        pd.DataFrame({"this_year": first, "next_year": second}),
        "wobble.years",
        moved=moved,
        shown=np.abs(second - first).mean(),
        hospitals=hospitals,
        patients=patients,
        spread=spread,
    )


@styled
def pulled(clinics: pd.DataFrame, shrunk: ArrayLike, average: float, points: float) -> Figure:
    """Each clinic's `rate`, shrunken rate and `truth`, by its `cycles`."""
    data = 100 * clinics[["rate", "truth"]].assign(shrunk=np.asarray(shrunk))
    misses = data.sub(data["truth"], axis=0).abs().mean()
    figure, axes = canvas(3.6)
    axes.axhline(100 * average, color=RULE, lw=0.8, ls="--")
    axes.vlines(clinics["cycles"], data["rate"], data["shrunk"], CONTEXT, lw=1)
    axes.plot(clinics["cycles"], data["rate"], "o", mfc="white", mec=RULE, label="Own rate")
    axes.plot(clinics["cycles"], data["shrunk"], "o", color=NAVY, label="Shrunken rate")
    axes.plot(clinics["cycles"], data["truth"], "x", color=ORANGE, label="True rate")
    axes.set(xscale="log", xlabel="Cycles", title="Pregnancy rate (%)")
    axes.set_xticks([10, 30, 100, 300, 1000], ["10", "30", "100", "300", "1,000"])
    axes.minorticks_off()
    figure.legend(loc="outside lower center", ncols=3)
    facts = {"clinics": len(clinics), "own": misses["rate"], "left": misses["shrunk"]}
    data = data.assign(cycles=clinics["cycles"])
    return _picture(figure, "pull", data, "shrinkage.pull", points=points, **facts)


@styled
def certainties(ranks: ArrayLike, certainty: ArrayLike, people: np.ndarray) -> Figure:
    """Each district's chance of being in the quartile that its rank gives it."""
    import seaborn as sns  # here, so that the other lessons do not wait for it

    data = pd.DataFrame({"rank": ranks, "certainty": np.asarray(certainty), "people": people})
    figure, axes = canvas(3.4)
    axes.axhline(100 * HIGH_CERTAINTY, color=ORANGE, lw=1)
    dots = {"size": "people", "sizes": (8, 118), "color": NAVY, "alpha": 0.8, "ax": axes}
    sns.scatterplot(data, x="rank", y=100 * data["certainty"], **dots).set_ylabel("")
    sns.move_legend(axes, "center left", bbox_to_anchor=(1, 0.5), title="People")
    rank_axis(axes, len(data), quarters=True)
    axes.set(ylim=(0, 105), xlabel="Published rank (1 is healthiest)", title="Certainty (%)")
    high, mean = (data["certainty"] >= HIGH_CERTAINTY).sum(), data["certainty"].mean()
    facts = {"high": high, "districts": len(data), "mean": mean, "line": HIGH_CERTAINTY}
    return _picture(figure, "certainty", data, "index.certainty", **facts)


@styled
def funnel(
    names: Sequence[str],
    observed: np.ndarray,
    expected: ArrayLike,
    limits: Callable[[np.ndarray, float], ArrayLike],
    level: float,
    name: str = "funnel",
) -> Figure:
    """Observed over expected deaths, between the curves that `limits(expected, level)` gives.

    The first two hospitals, which the lesson compares, are labelled.
    """
    sizes = np.asarray(expected, dtype=float)
    data = pd.DataFrame({"hospital": names, "expected": sizes, "ratio": observed / sizes})
    low, high = np.asarray(limits(sizes, level))
    above, below = data[data["ratio"] > high], data[data["ratio"] < low]
    grid = np.geomspace(0.8 * sizes.min(), 1.05 * sizes.max(), 100)
    figure, axes = canvas(3.6)
    axes.plot(grid, np.transpose(limits(grid, level)), color=RULE, lw=0.8, ls="--")
    axes.axhline(1, color=RULE, lw=0.8)
    axes.plot(sizes, data["ratio"], "o", color=CONTEXT, ms=5)
    for outside, colour in ((above, ORANGE), (below, NAVY)):
        axes.plot(outside["expected"], outside["ratio"], "o", color=colour, ms=5)
    for hospital, *place in (pair := list(data.head(2).itertuples(index=False))):
        axes.plot(*place, "o", mfc="none", mec=INK, ms=9)
        axes.annotate(hospital, place, (5, 5), textcoords="offset points", weight="bold")
    axes.set(xlim=0, ylim=0, xlabel="Expected deaths", title="Observed / expected deaths")
    facts = {"above": list(above["hospital"]), "below": list(below["hospital"]), "level": level}
    return _picture(figure, name, data, "funnels.funnel", hospitals=len(data), pair=pair, **facts)
