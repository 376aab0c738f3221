"""The outlier policy: each unit's status against a line and its peers, and how long it held."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np
import pandas as pd

from reportkit.data.roster.notes import FEWEST_IN_GROUP
from reportkit.data.roster.unranked import INCOMPLETE, TOO_FEW, WITHHELD
from reportkit.data.values.periods import period_spans, periods_overlap
from reportkit.likelihoods.likelihood import Likelihood
from reportkit.likelihoods.weigh import why_unrankable
from reportkit.parameters import Parameters
from reportkit.ranks.flags import (
    Flags,
    average_of,
    own_test,
    printed_sides,
    towards_better,
    usual_spread,
)
from reportkit.stats.funnel import Funnel, Overdispersion, sides
from reportkit.stats.peers import peer_levels, peer_tails
from reportkit.stats.threads import one_thread

FEWEST_ON_CURVE = 10  # units

GRADED = ("alarm", "alert", "as expected", "better", "much better")  # grades -2 to 2
STATUSES = (*GRADED, TOO_FEW, INCOMPLETE, WITHHELD)
WORSE, BETTER = GRADED[:2], GRADED[:2:-1]
TOO_FEW_PEERS = "too few peers"
_GAP = 1.5  # times the shortest step between periods: a longer step has skipped one


@dataclass(frozen=True, eq=False, repr=False)
class Peers:
    """Arrays have an entry for each unit. Figures are in the units of `ranks.csv`."""

    value: np.ndarray  # its peers' figure, or NaN if it has too few
    grades: np.ndarray  # from -2, much worse, to 2
    curve: np.ndarray  # the figure that the line through all units gives it
    explained: float  # the share of the variation that goes with the peers' column


def compare_with_peers(evidence: Likelihood) -> Peers:
    """Return how each unit stands to its peer group, or to what its number implies."""
    settings, peers = evidence.settings, evidence.data.units["peer"]
    peers = peers.where(peers.index.isin(evidence.with_data))
    if is_number := peers.dtype.kind == "f":
        judged = peers.notna() & (peers.count() >= FEWEST_ON_CURVE) & (peers.nunique() > 1)
    else:
        judged = peers.map(peers.value_counts()) >= FEWEST_IN_GROUP
    rows, (value, curve) = np.flatnonzero(judged), np.full((2, len(peers)), np.nan)
    side = np.zeros(len(peers), int)
    if not rows.size:
        return Peers(value, side, curve, 0)
    keys = peers[judged].to_numpy() if is_number else pd.factorize(peers[judged])[0]
    found = peer_levels(evidence.per_unit.take(rows), keys)
    tails = peer_tails(evidence.tested.take(rows), found, settings.overdispersion)
    side[rows] = sides(*tails, settings.alert) + sides(*tails, settings.alarm)
    value[rows], curve[rows] = map(evidence.scale.back, (found.level, found.fitted))
    return Peers(value, towards_better(evidence, side), curve, found.explained)


@dataclass(frozen=True, eq=False, repr=False)
class Judged:
    """One period's units, against its line."""

    evidence: Likelihood
    reference: float  # in the units of `ranks.csv`
    funnel: Funnel
    spread: Overdispersion | None  # which the limits allow for, if they do
    grades: np.ndarray  # from -2, an alarm, to 2

    @property
    def status(self) -> np.ndarray:
        unsettled = self.evidence.hidden & (self.grades == 0)
        return np.where(unsettled, WITHHELD, np.array(GRADED, object)[self.grades + 2])

    def limits(self, sizes: np.ndarray, level: float) -> list[np.ndarray]:
        """The funnel's two curves, at sizes like those of `funnel.observations`."""
        curves = self.funnel.limits(sizes, level, self.spread)
        return [self.evidence.from_natural(curve) for curve in curves]


@dataclass(frozen=True, eq=False, repr=False)
class Outliers:
    """`table` has the columns of `outliers.csv` for the latest period: the units in the ranking's
    order, then those with too few cases. `history` has the same for every period."""

    flags: Flags
    periods: tuple[Judged, ...]  # those that could be judged, earliest first

    @property
    def settings(self) -> Parameters:
        return self.flags.settings

    @property
    def latest(self) -> Judged:
        return self.periods[-1]

    @property
    def evidence(self) -> Likelihood:
        return self.latest.evidence

    @cached_property
    def history(self) -> pd.DataFrame:
        evidence = self.evidence
        rows = pd.concat(map(_rows, self.periods), ignore_index=True)
        rows.insert(2, "measure", measure_name(evidence))
        periods = evidence.data.periods or ("",)
        before = rows.assign(period=rows["period"].map(dict(pairwise(periods))).astype("str"))
        last = rows[["unit", "period"]].merge(before, "left", ["unit", "period"])["status"]
        return rows.assign(periods_running=periods_running(rows, periods), last_status=last)

    @cached_property
    def table(self) -> pd.DataFrame:
        rows = self.history[self.history["period"] == self.evidence.period].reset_index(drop=True)
        if not (peers := self.peers):
            return rows
        status = replace(self.latest, grades=peers.grades).status
        status = np.where(np.isnan(peers.value), TOO_FEW_PEERS, status)
        return rows.assign(peer_value=pd.Series(peers.value), peer_status=pd.Series(status))

    @cached_property
    def peers(self) -> Peers | None:
        return compare_with_peers(self.evidence) if self.evidence.settings.peers else None

    @property
    def overlap(self) -> bool:
        return any(periods_overlap(*pair) for pair in pairwise(self.evidence.data.periods))

    def having(self, *statuses: str) -> np.ndarray:
        """Positions of the ranked units with these statuses, the surest first."""
        surest = np.argsort(self.latest.funnel.tails.min(axis=0), kind="stable")
        return surest[np.isin(self.latest.status[surest], statuses)]

    def count(self, *statuses: str) -> int:
        return int(self.table["status"].isin(statuses).sum())

    def by_luck(self, level: float) -> float:
        """The most units that luck alone is expected to put beyond one limit, on one side."""
        return self.count(*GRADED) * (1 - level) / 2


@lru_cache(maxsize=1)  # the finding, the league table and the funnel all ask
@one_thread()
def apply_policy(flags: Flags) -> Outliers:
    """Return each unit's status in each period, against the line of `flags`.

    The limits are those of `alert`, `alarm` and `overdispersion`.
    """
    evidence = flags.model.evidence
    lines = ((past, _line(past, flags)) for past in evidence.past)
    earlier = [judge(past, line, flags) for past, line in lines if line is not None]
    return Outliers(flags, (*earlier, judge(evidence, flags.reference, flags)))


def measure_name(evidence: Likelihood) -> str:
    """Return what the data files call a measure: its label, or else its column's heading."""
    columns, roles = evidence.measure.columns, ("estimate", "events", "outcome", "score")
    return evidence.settings.label or next((columns[r] for r in roles if r in columns), "")


def judge(evidence: Likelihood, reference: float, flags: Flags) -> Judged:
    settings, test, spread = evidence.settings, own_test(evidence, reference), None
    if settings.overdispersion and not settings.smoothed:
        is_latest = evidence is flags.model.evidence
        spread = flags.spread if is_latest else usual_spread(evidence, test.centre, flags.is_target)
    judged = Judged(evidence, reference, test, spread, np.zeros(len(evidence), int))
    alert, alarm = (_sides(judged, level) for level in (settings.alert, settings.alarm))
    return replace(judged, grades=towards_better(evidence, alert + alarm * (alarm == alert)))


def _sides(judged: Judged, level: float) -> np.ndarray:
    sides = printed_sides(judged.evidence, judged.reference, level)
    if sides is None:
        return judged.funnel.flags(level, judged.spread)
    return sides * (sides == judged.funnel.flags(level, judged.spread)) if judged.spread else sides


def _line(past: Likelihood, flags: Flags) -> float | None:
    """An earlier period's line, or None if it has none."""
    if flags.is_target:
        line = past.benchmark if flags.against == "benchmark" else flags.reference
    else:
        line = None if why_unrankable(past.units, past.data) else average_of(past)
    return None if line is None or np.isnan(past.to_natural(line)) else line


def _rows(judged: Judged) -> pd.DataFrame:
    evidence = judged.evidence
    ranked = evidence.figures[["unit", "name"]].assign(status=judged.status)
    small = evidence.data.unranked.reindex(columns=["unit", "name", "status"])
    rows = pd.concat([ranked, small] if len(small) else [ranked])
    return rows.assign(period=evidence.period)[["unit", "name", "period", "status"]]


def periods_running(rows: pd.DataFrame, periods: Sequence[str]) -> np.ndarray:
    """For each row, how many periods running its unit has been out on that side; or 0.

    A period in which it was not judged, or which the table skips, ends a run. Periods that
    overlap share their cases, so only those that do not are counted.
    """
    side = rows["status"].isin(BETTER).astype(int) - rows["status"].isin(WORSE)
    unit, ids = pd.factorize(rows["unit"])
    at = pd.Index(periods).get_indexer(pd.Index(rows["period"]))
    sides = np.zeros((len(periods), len(ids)), int)
    sides[at, unit] = side
    spans = period_spans(periods) or [(n, n + 1) for n in range(len(periods))]
    start, end = np.array(spans, float).T
    steps = np.diff(start)
    skips = (start[1:] > end[:-1] + 1e-9) & (steps > _GAP * steps.min(initial=np.inf))
    runs, unbroken = np.abs(sides), np.abs(sides)
    for now in range(1, len(periods)):
        if not skips[now - 1]:
            unbroken[now] *= 1 + unbroken[now - 1] * (sides[now] == sides[now - 1])
        for before in np.flatnonzero(end[:now] <= start[now] + 1e-9)[-1:]:
            runs[now] += runs[before] * (unbroken[now] > now - before)
    return runs[at, unit]
