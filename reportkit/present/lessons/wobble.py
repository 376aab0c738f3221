"""The lesson `why-ranks-wobble`."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from reportkit.blocks import Figure, Prose
from reportkit.present.figure import CONTEXT, NAVY, ORANGE, PLUM, TEAL, canvas, styled
from reportkit.present.figures.marks import rank_axis
from reportkit.present.lessons.widgets import Explorer, picture, slider
from reportkit.present.lessons.widgets import answer_from as answer
from reportkit.text.words import agree, ordinal, percent

REPEATS = 2000
MORE, REAL_SPREAD = 100, 20  # the exercise's multiple of patients, and its differences in %
COLOURS = (NAVY, TEAL, PLUM)


def draw_by_draw(clinics: pd.DataFrame, draws: pd.DataFrame) -> Explorer:
    stops = [*range(1, 21), 50, 100, 200, 500, 1000, len(draws)]
    return Explorer(partial(tally, clinics, draws), count=slider("Draws so far", stops, 5))


@styled
def tally(clinics: pd.DataFrame, draws: pd.DataFrame, count: int) -> Figure:
    """The latest draw on each clinic's curve, beside the ranks that it has had so far."""
    ranks = draws.head(count).rank(axis=1, ascending=False)
    places = np.arange(1, len(clinics) + 1)
    shares = pd.DataFrame({name: [(ranks[name] == p).mean() for p in places] for name in draws})
    figure, panels = canvas(3.4, nrows=len(clinics), ncols=2, sharex="col", width_ratios=[3, 2])
    for (left, right), name, colour in zip(
        panels, draws.columns, COLOURS * len(clinics), strict=False
    ):
        _curve(left, clinics, name, draws[name].iloc[count - 1], colour)
        bars = right.bar(places, shares[name], color=colour)
        right.bar_label(bars, [percent(share) for share in shares[name]], padding=1)
        right.set(
            ylim=(0, 1.3), yticks=[], xticks=places, xticklabels=map(ordinal, places.tolist())
        )
        right.spines["left"].set_visible(False)
    panels[-1, 0].set_xlabel("Plausible true success rate (%)")
    panels[-1, 1].set_xlabel(f"Share of ranks, in {count:,} {agree(count, 'draw', 'draws')}")
    return picture(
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


def who_is_best(ranks: pd.DataFrame) -> Prose:
    best, worst = (ranks == 1).mean(), (ranks == ranks.shape[1]).mean()
    first, last = str(ranks.mean().idxmin()), str(ranks.mean().idxmax())
    return answer("wobble.best", first=first, last=last, best=best[last], worst=worst[first])


def _two_years(
    hospitals: int, patients: int, risk: float, spread: float, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Deaths and ranks, as (years, repeats, hospitals). Ties are broken at random."""
    rng = np.random.default_rng(seed)
    risks = risk * np.exp(spread / 100 * rng.standard_normal((REPEATS, hospitals)))
    deaths = rng.binomial(patients, np.minimum(risks, 1), (2, REPEATS, hospitals))
    return deaths, (deaths + rng.random(deaths.shape)).argsort().argsort() + 1


def _typical_years(
    hospitals: int, patients: int, risk: float, spread: float, seed: int
) -> tuple[float, np.ndarray]:
    """The average move in the long run, and two years' ranks that move by as much."""
    ranks = _two_years(hospitals, patients, risk, spread, seed)[1]
    moves = np.abs(ranks[1] - ranks[0]).mean(axis=1)
    # Identical hospitals are shuffled afresh, for which the average is known exactly.
    average = round(float(moves.mean()) if spread else (hospitals**2 - 1) / (3 * hospitals), 1)
    # The picture marks the first and the last, so their moves should be typical too.
    ends = np.take_along_axis(ranks[1], ranks[0].argsort()[:, [0, -1]], axis=1)
    oddness = np.abs(ends - ends.mean(axis=0)).sum(axis=1)
    return average, ranks[:, np.lexsort([oddness, np.abs(moves - average)])[0]]


def year_on_year(hospitals: int, risk: float, seed: int, patients: int = 200) -> Explorer:
    sizes = sorted({50, 1000, 5000, 50_000, patients, MORE * patients})
    return Explorer(
        partial(two_tables, hospitals, risk, seed),
        patients=slider("Patients a year", sizes, patients),
        spread=slider("Real differences (%)", sorted({0, 5, 10, 40, 80, REAL_SPREAD}), 0),
    )


@styled
def two_tables(hospitals: int, risk: float, seed: int, patients: int, spread: float) -> Figure:
    moved, (first, second) = _typical_years(hospitals, patients, risk, spread, seed)
    figure, axes = canvas(3.8)
    axes.plot([first, second], "o-", color=CONTEXT, lw=1, ms=4)
    for place, colour in ((1, NAVY), (hospitals, ORANGE)):
        after = second[first == place][0]
        axes.plot([place, after], "o-", color=colour, lw=2.2, ms=6)
        axes.text(1.03, after, f"{ordinal(place)} becomes {ordinal(after)}", va="center")
    rank_axis(axes, hospitals, "y")
    axes.set(xlim=(-0.05, 1.35), xticks=[0, 1], xticklabels=["This year", "Next year"])
    axes.set_title("Rank (1 is best)")
    return picture(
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


def twice_as_deadly(hospitals: int, patients: int, risk: float, seed: int) -> Prose:
    deaths = _two_years(hospitals, patients, risk, 0, seed)[0][0]
    fewest, most = deaths.min(axis=1), deaths.max(axis=1)
    return answer(
        "wobble.twice",
        share=np.mean(most >= 2 * fewest),
        years=REPEATS,
        fewest=np.median(fewest),
        most=np.median(most),
    )


def more_patients(hospitals: int, patients: int, risk: float, seed: int) -> Prose:
    few, many = patients, MORE * patients
    alike, unlike = (
        [_typical_years(hospitals, size, risk, spread, seed)[0] for size in (few, many)]
        for spread in (0, REAL_SPREAD)
    )
    return answer(
        "wobble.more-patients", few=few, many=many, alike=alike, unlike=unlike, spread=REAL_SPREAD
    )
