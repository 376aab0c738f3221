"""Counts: binomial out of trials, or Poisson over an exposure or an expected count."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import logit

from reportkit.data.table import MeasureTable, UnitTable
from reportkit.likelihoods.scale import Scale, log_odds_scale, log_scale
from reportkit.parameters import Parameters
from reportkit.stats.families import BINOMIAL, POISSON, Observations
from reportkit.stats.funnel import pooled_level
from reportkit.stats.own import count_range

# Below this rate, observed over expected is a ratio of Poisson counts, as publishers treat it.
# Above it, that would overstate the errors and could put an adjusted rate over 100%.
RARE = 0.1
# A re-based expected total misses the observed one by rounding alone: by this many of its
# standard errors, or for a very large total by this share of it.
REBASED_ERRORS, REBASED_SHARE = 0.15, 0.002
SIZES = {"proportion": "trials", "rate": "exposure", "ratio": "expected"}


def observe(measure: MeasureTable, settings: Parameters) -> tuple[Observations, Scale]:
    rows, factor = measure.rows, measure.file_scale or 1
    counts = totals(rows, "effective" if "effective" in rows else SIZES[measure.shape])
    if measure.ages:  # years of life lost add up rates
        counts = replace(counts, family=POISSON)
    if measure.spec.thin:
        counts = _thinned(counts, measure.spec.thin, settings.seed)
    if counts.family is POISSON:
        return counts, log_scale(factor)
    if "expected" not in rows:
        return counts, log_odds_scale(factor)
    base = rows["base"].to_numpy()
    if (average := np.average(base, weights=counts.size)) < RARE:
        due = totals(rows, "expected")
        return replace(due, size=due.size * (average / base)), log_scale(factor * average)
    risk = np.clip(rows["expected"].to_numpy() / counts.size, 1e-9, 1 - 1e-9)
    return replace(counts, offset=logit(risk) - logit(base)), log_odds_scale(factor)


def with_base_rates(table: UnitTable) -> MeasureTable:
    """Return the measure with `base`: the rate that turns observed over expected into a rate.

    It is the rate expected of the benchmark, or else of all the units, which makes their adjusted
    rate their own. Expected rates that were fitted afresh to each period get a base for each.
    """
    measure, settings = table.measures[0], table.settings
    rows, is_adjusted = measure.rows, "adjusted_rate" in measure.columns
    periods = table.units.get("period", pd.Series("", rows.index))
    by_period = is_adjusted or is_rebased(table)
    if not by_period and periods.nunique() > 1:
        periods = pd.Series("", rows.index)
    as_observed = by_period or (settings.method == "published" and not table.periods)
    bases = {}
    for period, some in rows.groupby(periods):
        due = some["expected"].sum() / some["trials"].sum()
        bases[period] = pooled_level(totals(some, "trials")) if as_observed else due
    if given := table.benchmark:
        whole = given.rows.reindex(columns=["value", "size", "expected"]).fillna({"size": 0})
        seen, due = (whole[column] * whole["size"] for column in ("value", "expected"))
        bases |= whole["value"].mask(~_match(seen, due, 0), whole["expected"]).dropna().to_dict()
    rows = rows.assign(base=periods.map(bases).clip(1e-9, 1 - 1e-9))
    if is_adjusted:
        rows["expected"] = (rows["expected"] * rows["base"]).clip(upper=0.99 * rows["trials"])
    return replace(measure, rows=rows)


def is_rebased(table: UnitTable) -> bool:
    """Return whether expected totals match the observed more closely than chance allows."""
    measure = table.measures[0]
    if "expected" not in (rows := measure.rows) or "adjusted_rate" in measure.columns:
        return False
    least, most = rows["events"], rows.get("events_max", rows["events"])
    blur = ((most - least) ** 2 + rows["rounded"] * table.settings.round_counts**2) / 12
    parts = pd.DataFrame({"seen": (least + most) / 2, "due": rows["expected"], "blur": blur})
    sums = parts.groupby(table.units.get("period", np.zeros(len(rows)))).sum()
    return bool(_match(sums["seen"], sums["due"], sums["blur"]).mean() > 0.5)


def _match(seen: pd.Series, due: pd.Series, range_variance: pd.Series | float) -> pd.Series:
    allowed = np.maximum(REBASED_ERRORS * due**0.5, REBASED_SHARE * due) + 2 * range_variance**0.5
    return ~((seen - due).abs() > allowed)


def totals(rows: pd.DataFrame, size: str) -> Observations:
    most = rows["events_max"].to_numpy() if "events_max" in rows else None
    family = BINOMIAL if size == "trials" else POISSON
    return Observations(family, rows["events"].to_numpy(), rows[size].to_numpy(), y_max=most)


def _thinned(counts: Observations, share: float, seed: int) -> Observations:
    """A range is kept whole: its thinned likelihood has no simple form."""
    kept = np.random.default_rng(seed).binomial(counts.y.astype(int), share)
    least, most = (np.where(counts.censored, end, kept) for end in count_range(counts))
    size = np.where(counts.censored, counts.size, share * counts.size)
    size = np.maximum(size, most) if counts.family.is_bounded else size
    return Observations(counts.family, least, size, y_max=most)
