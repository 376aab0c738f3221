"""Counts: binomial out of trials, or Poisson over an exposure or an expected count."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import logit

from reportkit.data.table import MeasureTable
from reportkit.likelihoods.scale import Scale, log_odds_scale, log_scale
from reportkit.parameters import Parameters
from reportkit.stats.families import Family, Observations
from reportkit.stats.funnel import pooled_level
from reportkit.stats.own import count_range

# Below this rate, observed over expected is a ratio of Poisson counts, as publishers treat it.
# Above it, that would overstate the errors and could put an adjusted rate over 100%.
RARE = 0.1
SIZES = {"proportion": "trials", "rate": "exposure", "ratio": "expected"}


def observe(measure: MeasureTable, settings: Parameters) -> tuple[Observations, Scale]:
    rows, factor = measure.rows, measure.file_scale or 1
    counts = totals(rows, SIZES[measure.shape])
    if measure.ages:  # years of life lost add up rates
        counts = replace(counts, family="poisson")
    if measure.spec.thin:
        counts = _thinned(counts, measure.spec.thin, settings.seed)
    if counts.family == "poisson":
        return counts, log_scale(factor)
    if "expected" not in rows:
        return counts, log_odds_scale(factor)
    average = pooled_level(counts)
    if average < RARE:
        return totals(rows, "expected"), log_scale(factor * average)
    risk = np.clip(rows["expected"].to_numpy() / counts.size, 1e-9, 1 - 1e-9)
    return replace(counts, offset=logit(risk) - logit(average)), log_odds_scale(factor)


def totals(rows: pd.DataFrame, size: str) -> Observations:
    most = rows["events_max"].to_numpy() if "events_max" in rows else None
    family: Family = "binomial" if size == "trials" else "poisson"
    return Observations(family, rows["events"].to_numpy(), rows[size].to_numpy(), y_max=most)


def _thinned(counts: Observations, share: float, seed: int) -> Observations:
    """A range is kept whole: its thinned likelihood has no simple form."""
    kept = np.random.default_rng(seed).binomial(counts.y.astype(int), share)
    least, most = (np.where(counts.censored, end, kept) for end in count_range(counts))
    size = np.where(counts.censored, counts.size, share * counts.size)
    size = np.maximum(size, most) if counts.family == "binomial" else size
    return Observations(counts.family, least, size, y_max=most)
