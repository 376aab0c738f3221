"""The lesson `why-ranks-wobble`."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from reportkit.blocks import Figure
from reportkit.present.exercises.exercise import Answer
from reportkit.present.figure import CONTEXT, NAVY, ORANGE, PLUM, TEAL, canvas, finish, styled
from reportkit.present.figures.intervals import rank_axis
from reportkit.present.lessons.widgets import SIMULATED, Explorer, answer, slider
from reportkit.text.words import agree, number, ordinal, percent

REPEATS = 2000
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
    order = ", then ".join(ranks.iloc[-1].sort_values().index)
    return finish(
        figure,
        SIMULATED,
        name="draw-by-draw",
        headline=f"In draw {count:,}, the order is {order}",
        subtitle="A curve shows what the data leave plausible, and its dot the latest draw.",
        description=f"After {count:,} draws, the shares in first place are "
        + ", ".join(f"{name} {percent(share)}" for name, share in shares.iloc[0].items())
        + ".",
        data=shares.assign(rank=places),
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


def who_is_best(ranks: pd.DataFrame) -> Answer:
    best, worst = (ranks == 1).mean(), (ranks == ranks.shape[1]).mean()
    first, last = str(ranks.mean().idxmin()), str(ranks.mean().idxmax())
    return answer(
        f"Clinic {last} is the best in {best[last]:.1%} of the draws. Clinic {first} is the "
        f"worst in {worst[first]:.1%}.",
        "The two differ because one clinic's curve is much wider than the other's: the less we "
        "know of a clinic, the more easily it lands at either end.",
    )


def _two_years(
    hospitals: int, patients: int, risk: float, spread: float, seed: int, repeats: int
) -> tuple[np.ndarray, np.ndarray]:
    """Deaths and ranks, as (years, repeats, hospitals). Ties are broken at random."""
    rng = np.random.default_rng(seed)
    risks = risk * np.exp(spread / 100 * rng.standard_normal((repeats, hospitals)))
    deaths = rng.binomial(patients, np.minimum(risks, 1), (2, repeats, hospitals))
    return deaths, (deaths + rng.random(deaths.shape)).argsort().argsort() + 1


def year_on_year(hospitals: int, risk: float, seed: int) -> Explorer:
    return Explorer(
        partial(two_tables, hospitals, risk, seed),
        patients=slider("Patients a year", [50, 200, 1000, 5000, 50_000], 200),
        spread=slider("Real differences (%)", [0, 5, 10, 20, 40, 80], 0),
    )


@styled
def two_tables(hospitals: int, risk: float, seed: int, patients: int, spread: float) -> Figure:
    first, second = _two_years(hospitals, patients, risk, spread, seed, repeats=1)[1][:, 0]
    figure, axes = canvas(3.8)
    axes.plot([first, second], "o-", color=CONTEXT, lw=1, ms=4)
    for place, colour in ((1, NAVY), (hospitals, ORANGE)):
        after = second[first == place][0]
        axes.plot([place, after], "o-", color=colour, lw=2.2, ms=6)
        axes.text(1.03, after, f"{ordinal(place)} becomes {ordinal(after)}", va="center")
    rank_axis(axes, hospitals, "y")
    axes.set(xlim=(-0.05, 1.35), xticks=[0, 1], xticklabels=["This year", "Next year"])
    axes.set_title("Rank (1 is best)")
    moved = number(np.abs(second - first).mean(), 1)
    truth = f"True risks differ by about {spread:g}%" if spread else "All have the same true risk"
    return finish(
        figure,
        SIMULATED,
        name="two-tables",
        headline=f"The average hospital moves {moved} places, though none has changed",
        subtitle=f"{truth}, and each treats {patients:,} patients a year.",
        description=f"Lines join the ranks of {hospitals} hospitals in two years. The average "
        f"move is {moved} places.",
        data=pd.DataFrame({"this_year": first, "next_year": second}),
    )


def twice_as_deadly(hospitals: int, patients: int, risk: float, seed: int) -> Answer:
    deaths = _two_years(hospitals, patients, risk, 0, seed, REPEATS)[0][0]
    share = np.mean(deaths.max(axis=1) >= 2 * deaths.min(axis=1))
    return answer(
        f"In {percent(share)} of {REPEATS:,} simulated years. In the typical year the best "
        f"hospital has {np.median(deaths.min(axis=1)):g} deaths and the worst "
        f"{np.median(deaths.max(axis=1)):g}. The ends of a table are picked for their luck."
    )


def more_patients(hospitals: int, patients: int, risk: float, seed: int) -> Answer:
    def moved(size: int, spread: float) -> str:
        ranks = _two_years(hospitals, size, risk, spread, seed, REPEATS)[1]
        return number(np.abs(ranks[1] - ranks[0]).mean(), 1)

    many = 100 * patients
    return answer(
        f"No. Identical hospitals move {moved(patients, 0)} places on average with {patients:,} "
        f"patients, and {moved(many, 0)} with {many:,}. Their rates draw closer together, but "
        "their order is still a shuffle.",
        f"More data help only if there is something to find. With real differences of 20%, the "
        f"average move falls from {moved(patients, 20)} places to {moved(many, 20)}.",
    )
