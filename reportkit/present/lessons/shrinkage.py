"""The lesson `shrinkage`. Its table has each clinic's `cycles`, `rate`, `noise` and `truth`."""

from functools import partial

import numpy as np
import pandas as pd

from reportkit.blocks import Figure, Prose
from reportkit.present.figure import CONTEXT, NAVY, ORANGE, RULE, canvas, styled
from reportkit.present.lessons.widgets import Explorer, picture, slider
from reportkit.present.lessons.widgets import answer_from as answer
from reportkit.stats.pairwise import normal_expected_ranks

REPEATS = 300
STOPS = (0, 1, 2, 3, 4, 5, 7, 10, 15, 30)  # τ, in percentage points


def pull(clinics: pd.DataFrame, average: float) -> Explorer:
    return Explorer(
        partial(pulled, clinics, average), points=slider("Assumed τ, in points", STOPS, 4)
    )


def _shrunk(clinics: pd.DataFrame, rates: np.ndarray, average: float, points: float) -> np.ndarray:
    variance = (points / 100) ** 2
    return average + variance / (variance + clinics["noise"].to_numpy()) * (rates - average)


def _miss(estimates: np.ndarray, truth: np.ndarray) -> float:
    """The average, in percentage points."""
    return 100 * float(np.abs(estimates - truth).mean())


def _new_sets(
    clinics: pd.DataFrame, average: float, tau: float, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """True and observed rates, as (repeats, clinics)."""
    rng, cycles = np.random.default_rng(seed), clinics["cycles"].to_numpy()
    truth = np.clip(rng.normal(average, tau, (REPEATS, len(cycles))), 0, 1)
    return truth, rng.binomial(cycles, truth) / cycles


@styled
def pulled(clinics: pd.DataFrame, average: float, points: float) -> Figure:
    rates, truth = clinics["rate"].to_numpy(), clinics["truth"].to_numpy()
    shrunk = _shrunk(clinics, rates, average, points)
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
    return picture(
        figure,
        "pull",
        data.assign(cycles=clinics["cycles"]),
        "shrinkage.pull",
        points=points,
        clinics=len(clinics),
        own=_miss(rates, truth),
        left=_miss(shrunk, truth),
    )


def smallest_miss(clinics: pd.DataFrame, average: float, tau: float, seed: int) -> Prose:
    def misses(truth: np.ndarray, rates: np.ndarray) -> pd.Series:
        return pd.Series({p: _miss(_shrunk(clinics, rates, average, p), truth) for p in STOPS})

    rates, truth = clinics["rate"].to_numpy(), clinics["truth"].to_numpy()
    here = misses(truth, rates).round(2)  # as the picture prints them
    return answer(
        "shrinkage.smallest-miss",
        best=here.index[here == here.min()].astype(str),
        least=here.min(),
        pooled=here[0],
        own=_miss(rates, truth),
        repeats=REPEATS,
        usual=misses(*_new_sets(clinics, average, tau, seed)).idxmin(),
        actual=100 * tau,
    )


def half_weight(average: float, tau: float) -> Prose:
    cycles = average * (1 - average) / tau**2
    return answer("shrinkage.half-weight", average=average, tau=tau, cycles=cycles)


def no_differences(clinics: pd.DataFrame) -> Prose:
    count = len(clinics)
    ranks = normal_expected_ranks(np.zeros(count), np.ones(count))
    return answer("shrinkage.no-differences", clinics=count, rank=ranks[0], total=ranks.sum())


def over_many_years(clinics: pd.DataFrame, average: float, tau: float, seed: int) -> Prose:
    noise, misses = clinics["noise"].to_numpy(), []
    weight = tau**2 / (tau**2 + noise)
    for truth, rate in zip(*_new_sets(clinics, average, tau, seed), strict=True):
        true, naive = (pd.Series(values).rank(ascending=False) for values in (truth, rate))
        expected = normal_expected_ranks(weight * (rate - average), weight * noise)
        misses.append([np.mean((ranks - true) ** 2) for ranks in (naive, expected)])
    naive_miss, expected_miss = np.sqrt(np.mean(misses, axis=0))
    return answer(
        "shrinkage.many-years",
        repeats=REPEATS,
        naive=naive_miss,
        expected=expected_miss,
        wins=np.mean(np.diff(misses) < 0),
    )
