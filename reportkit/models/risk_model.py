"""How good the adjustment for case mix is, going by the people of units whose counts are shown."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pandas as pd

from reportkit.data.table import People, UnitTable
from reportkit.likelihoods.likelihood import Likelihood
from reportkit.stats.case_mix import c_statistic, calibration_slope, held_out_scores
from reportkit.stats.families import BINOMIAL, NORMAL, Observations, expit
from reportkit.stats.own import levels_of, shifted
from reportkit.stats.threads import one_thread

MOST_BANDS, EVENTS_IN_BAND = 10, 25


@dataclass(frozen=True, eq=False, repr=False)
class RiskModel:
    c_statistic: float | None  # of a yes-or-no outcome
    explained: float | None  # of scores: the share of their variance
    slope: float
    slope_error: float
    bands: pd.DataFrame  # of predicted risk or score: the mean `predicted` and `observed`

    @property
    def results(self) -> dict[str, float | None]:
        found = {"c_statistic": self.c_statistic, "calibration_slope": self.slope}
        return found | ({} if self.explained is None else {"share_explained": self.explained})


def people_of(evidence: Likelihood) -> People:
    """Return the people behind it. Those of a withheld unit have no outcomes."""
    people = evidence.source.measures[0].people
    assert people
    return people


@lru_cache(maxsize=64)  # for each indicator, the results and the words both ask
@one_thread()
def check_risk_model(evidence: Likelihood) -> RiskModel | None:
    """Return how well the case mix predicts; None if there is none, or too few people to tell."""
    if not evidence.adjustment:
        return None
    people, is_given = people_of(evidence), bool(evidence.settings.risk)
    withheld = evidence.source.measures[0].rows["withheld"].to_numpy()
    design, kept = people.design, ~withheld[people.unit] & ~people.has_gap
    people = replace(people, design=design[:, :1]).take(kept)  # the design is too large to copy
    unit, size = pd.factorize(people.unit, sort=True)[0], people.trials
    data = Observations(BINOMIAL, people.events, size)
    telling = min(people.events.sum(), (size - people.events).sum())
    if people.score is not None:
        variance = np.cov(people.score, aweights=size, ddof=0)
        data, telling = Observations(NORMAL, people.score, variance / size), size.sum()
    if telling < EVENTS_IN_BAND or not (is_given or unit.max()):
        return None
    scores = people.design[:, 0]
    if not is_given:
        slopes = evidence.adjustment.slopes.values
        scores = held_out_scores(data, unit, design, np.flatnonzero(kept), slopes)
        scores += levels_of(shifted(data, scores), 0 * unit)[0]
    if not np.ptp(scores):
        return None
    concordance, explained = None, None
    if people.score is None:
        concordance = c_statistic(data, scores)
    else:
        explained = max(0.0, float(1 - np.average((data.y - scores) ** 2, weights=size) / variance))
    predicted = scores if people.score is not None else expit(scores)
    count = min(MOST_BANDS, int(telling // EVENTS_IN_BAND))
    bands = _bands(people, predicted, count, evidence.settings.small_count_rule)
    return RiskModel(concordance, explained, *calibration_slope(data, scores), bands)


def _bands(people: People, predicted: np.ndarray, count: int, below: int) -> pd.DataFrame:
    """Means have few digits and no counts beside them, so that no total can be worked back."""
    size, shares = people.trials, np.arange(1, count) / count
    cuts = np.quantile(predicted, shares, method="inverted_cdf", weights=size)
    sums = pd.DataFrame({"predicted": predicted * size, "observed": people.events, "size": size})
    sums = sums.groupby(np.searchsorted(cuts, predicted)).sum()
    rarer = np.minimum(sums["observed"], sums["size"] - sums["observed"])
    fewest = rarer if people.score is None else sums["size"]
    means = sums[fewest >= below].div(sums["size"], axis=0).dropna()[["predicted", "observed"]]
    digits = 2 if people.score is None else 3
    return means.map(lambda mean: float(f"{mean:.{digits}g}"))


def unadjusted(evidence: Likelihood) -> UnitTable:
    """Return its table with no case mix."""
    people = people_of(evidence)
    return _with_people(evidence, replace(people, design=people.design[:, :0], terms=()))


def without_gaps(evidence: Likelihood) -> UnitTable | None:
    """Return its table less the people with a gap in their case mix, if any can be left out.

    A unit keeps them if they or the rest are few, or its counts are hidden: a verdict that then
    changed would tell what became of them.
    """
    people, rows = people_of(evidence), evidence.source.measures[0].rows
    has_gap, fewest = people.has_gap, max(evidence.settings.small_count_rule, 1)
    gaps = np.bincount(people.unit, people.trials * has_gap, len(rows))
    is_exact = ~rows["withheld"] & ~rows["rounded"]
    is_open = is_exact & (np.minimum(gaps, rows["trials"] - gaps) >= fewest)
    if not is_open.any():
        return None
    people = people.take(~(has_gap & np.asarray(is_open)[people.unit]))
    events, size = (np.bincount(people.unit, v, len(rows)) for v in (people.events, people.trials))
    means = events / np.maximum(size, 1)
    totals = {"trials": size, "estimate": means, "events": events, "events_max": events}
    changed = {name: rows[name].mask(is_open, totals[name]) for name in totals if name in rows}
    return _with_people(evidence, people, rows=rows.assign(**changed))


def _with_people(evidence: Likelihood, people: People, **changes: pd.DataFrame) -> UnitTable:
    table = evidence.source
    return replace(table, measures=(replace(table.measures[0], people=people, **changes),))  # type: ignore[arg-type]
