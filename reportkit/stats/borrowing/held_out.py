"""Did borrowing predict better? Fit with and without it, and score both on unseen data."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from reportkit.stats.borrowing.chain import Sources, borrow
from reportkit.stats.borrowing.series import PeriodData
from reportkit.stats.families import POISSON

SWEEPS = 30  # only the means are wanted
FEWEST_SCORED = 10


class HeldOut(NamedTuple):
    """Each of the pairs is without borrowing, and then with it."""

    kind: Literal["period", "half"]  # what was held out: the latest period, or half of its data
    units: np.ndarray  # those that are scored
    figure: np.ndarray  # the held-out level of each
    noise: np.ndarray  # its variance
    level_variance: np.ndarray  # the variance of the true level, without borrowing
    predicted: np.ndarray  # (2, units)
    pooled: float  # the level of all the held-out data together

    @property
    def weight(self) -> np.ndarray:
        return 1 / (self.noise + self.level_variance)


def hold_out(sources: Sources, seed: int) -> HeldOut | None:
    """Return predictions of unseen data; None where too few units could be scored."""
    kind: Literal["period", "half"] = "period" if len(sources.periods) > 2 else "half"
    *seen, unseen = sources.periods
    if kind == "period":
        seen = [replace(period, age=period.age - seen[-1].age) for period in seen]
    elif halves := _halves(unseen, np.random.default_rng([seed, 1])):
        seen, unseen = [*seen, halves[0]], halves[1]
    else:
        return None
    scored = np.intersect1d(seen[-1].present, unseen.present)
    if len(scored) < FEWEST_SCORED:
        return None
    alone = borrow(sources._replace(periods=seen[-1:], adjacency=None), seed, SWEEPS)
    borrowed = borrow(sources._replace(periods=seen), seed, SWEEPS)
    # About the pooled level, a figure is linear in its count, so a zero needs no correction.
    zeros = np.zeros(len(sources.columns))
    figure, precision = unseen.stand_in(zeros + unseen.pooled, zeros)
    precision = np.maximum(precision, 1e-12)
    predicted = np.array([alone.mean, borrowed.mean])
    if unseen.observations.family.is_count:
        predicted += unseen.pooled - seen[-1].pooled
        predicted = np.array([_as_figures(unseen, levels, precision) for levels in predicted])
    by_unit = (figure[scored], 1 / precision[scored], alone.variance[scored], predicted[:, scored])
    return HeldOut(kind, scored, *by_unit, unseen.pooled)


def _as_figures(period: PeriodData, levels: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """The figures that counts at these levels would give, on that same straight scale."""
    rows = replace(period.observations, y_max=None)
    more = rows.derivatives(period.pooled).score - rows.derivatives(levels[period.unit]).score
    return period.pooled + np.bincount(period.unit, more, len(levels)) / precision


def _halves(period: PeriodData, rng: np.random.Generator) -> tuple[PeriodData, PeriodData] | None:
    """Two independent sets of data. A count that is a range, or not whole, stays in the first."""
    rows = period.observations
    if not rows.family.is_count:
        split, noise = np.ones(len(rows), bool), rng.normal(0, np.sqrt(rows.size))
        parts = [replace(rows, y=rows.y + sign * noise, size=2 * rows.size) for sign in (1, -1)]
    else:
        events, cases = np.rint(rows.y).astype(np.int64), np.rint(rows.size).astype(np.int64)
        split = ~rows.censored & np.isclose(rows.y, events, rtol=0)
        if rows.family is POISSON:
            y, size = rng.binomial(events, 0.5), rows.size / 2
        else:
            split &= np.isclose(rows.size, cases, rtol=0)
            y = rng.binomial(events, 0.5)
            size = y + rng.binomial(np.maximum(cases - events, 0), 0.5)
        y, size = np.where(split, y, rows.y), np.where(split, size, rows.size)
        most = None if rows.y_max is None else np.where(split, y, rows.y_max)
        rest = replace(rows, y=rows.y - y, size=rows.size - size, y_max=None)
        parts = [replace(rows, y=y, size=size, y_max=most), rest]
    first, second = (replace(period, observations=part).take(part.size > 0) for part in parts)
    return (first, second) if len(second.unit) and len(first.unit) else None
