"""The lesson `shrinkage`. Its table has each clinic's `cycles`, `rate`, `noise` and `truth`."""

from functools import partial

import numpy as np
import pandas as pd

from reportkit.blocks import Figure
from reportkit.present.exercises.exercise import Answer
from reportkit.present.figure import CONTEXT, NAVY, ORANGE, RULE, canvas, finish, styled
from reportkit.present.lessons.widgets import SIMULATED, Explorer, answer, slider
from reportkit.stats.pairwise import normal_expected_ranks
from reportkit.text.words import number, percent

REPEATS = 300


def pull(clinics: pd.DataFrame, average: float) -> Explorer:
    stops = [0, 1, 2, 3, 4, 5, 7, 10, 15, 30]
    return Explorer(
        partial(pulled, clinics, average), points=slider("Assumed τ, in points", stops, 4)
    )


@styled
def pulled(clinics: pd.DataFrame, average: float, points: float) -> Figure:
    variance = (points / 100) ** 2
    shrunk = average + variance / (variance + clinics["noise"]) * (clinics["rate"] - average)
    data = 100 * clinics[["rate", "truth"]].assign(shrunk=shrunk)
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
    own, left = (number((data[c] - data["truth"]).abs().mean(), 1) for c in ("rate", "shrunk"))
    return finish(
        figure,
        SIMULATED,
        name="pull",
        headline=f"With τ = {points:g}, estimates miss the truth by {left} points on average, "
        f"against {own} for the clinics' own rates",
        subtitle="Each grey line pulls one clinic towards the average, which is dashed.",
        description=f"Own, shrunken and true rates of {len(clinics)} clinics, by their size. The "
        f"average miss is {own} points before shrinking and {left} after.",
        data=data.assign(cycles=clinics["cycles"]),
    )


def half_weight(average: float, tau: float) -> Answer:
    cycles = average * (1 - average) / tau**2
    return answer(
        "The weight is one half when the noise p(1 − p)/n equals τ². So n = p(1 − p)/τ² = "
        f"{average:.3f} × {1 - average:.3f} / {tau:g}², or about {cycles:,.0f} cycles. In a "
        "smaller clinic, the other clinics' results say more about it than its own do."
    )


def no_differences(clinics: pd.DataFrame) -> Answer:
    count = len(clinics)
    ranks = normal_expected_ranks(np.zeros(count), np.ones(count))
    return answer(
        f"Every pair becomes a coin toss, so every Expected Rank is 1 + {count - 1} × ½ = "
        f"{number(ranks[0], 1)}. They still add up to {number(ranks.sum())}, as the ranks 1 to "
        f"{count} do. An ordinary league table cannot say that it has nothing to say."
    )


def over_many_years(clinics: pd.DataFrame, average: float, tau: float, seed: int) -> Answer:
    rng, cycles = np.random.default_rng(seed), clinics["cycles"].to_numpy()
    noise, misses = clinics["noise"].to_numpy(), []
    weight = tau**2 / (tau**2 + noise)
    for _ in range(REPEATS):
        truth = np.clip(rng.normal(average, tau, len(cycles)), 0, 1)
        rate = rng.binomial(cycles, truth) / cycles
        true, naive = (pd.Series(values).rank(ascending=False) for values in (truth, rate))
        expected = normal_expected_ranks(weight * (rate - average), weight * noise)
        misses.append([np.mean((ranks - true) ** 2) for ranks in (naive, expected)])
    naive_miss, expected_miss = np.sqrt(np.mean(misses, axis=0))
    wins = float(np.mean(np.diff(misses) < 0))
    return answer(
        f"Over {REPEATS} new sets of clinics, the naive rank misses the true one by "
        f"{number(naive_miss, 1)} places (root mean square), and the Expected Rank by "
        f"{number(expected_miss, 1)}. The Expected Rank is the closer in {percent(wins)} of them. "
        "It is better, but it cannot make up for data that are not there."
    )
