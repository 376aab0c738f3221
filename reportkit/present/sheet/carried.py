"""What a main report hands on to its sheets. It is all as published: nothing withheld is in it."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import pandas as pd

from reportkit.analyst import is_batch
from reportkit.likelihoods.likelihood import Likelihood
from reportkit.present import about, policy
from reportkit.present.figures.intervals import axis_heading
from reportkit.present.figures.values import funnel_limits, size_label, sizes_of
from reportkit.present.tables.columns import plain_columns
from reportkit.present.terms import terms_of
from reportkit.ranks.flags import own_limits
from reportkit.ranks.policy import Outliers
from reportkit.ranks.ranking import Ranking


def for_sheets(indicators: Mapping[str, tuple[Ranking, Outliers]]) -> dict[str, Any]:
    """More values for a `Summaries` block. They are many, so only a batch has them."""
    if not is_batch():
        return {}
    tables = (ranking.data for ranking, _ in indicators.values())
    labels = pd.concat(part for data in tables for part in (data.units, data.unranked) if len(part))
    return {
        "sheets": [_indicator(name, *results) for name, results in indicators.items()],
        "groups": labels.set_index("unit")["group"].dropna().to_dict() if "group" in labels else {},
    }


def _indicator(name: str, ranking: Ranking, outliers: Outliers) -> dict[str, Any]:
    evidence, flags, terms = outliers.evidence, outliers.flags, terms_of(outliers.evidence)
    periods, judged = (*evidence.past, evidence), outliers.latest
    lines = {each.evidence.period: each.reference for each in outliers.periods}
    figures = pd.concat(_figures(each, flags.reference) for each in periods)
    statuses = outliers.history[["unit", "period", "status", "periods_running"]]
    rows = figures.merge(statuses, "outer", ["unit", "period"])
    limits, shown = None, evidence.compared.notna().to_numpy()
    if not evidence.settings.smoothed and shown.any():
        sizes = pd.Series(sizes_of(judged.funnel), evidence.units["unit"])[shown]
        rows["size"] = rows["unit"].map(sizes).where(rows["period"] == evidence.period)
        limits = funnel_limits(flags, sizes, judged.limits)._asdict()
    facts: dict[str, Any] = policy.facts_of(outliers) | {
        "too_few": [],
        "against": None,
        "unlined": 0,
    }
    return {
        "name": name,
        "display": asdict(terms.display),
        "hidden": terms.hidden,
        "line": policy.line_of(flags),
        "periods": [each.period for each in periods],
        "references": [lines.get(each.period) for each in periods],
        "up": axis_heading(terms, evidence.adjusted),
        "across": size_label(flags, terms),
        "denominator": terms.size_label,
        "limits": limits,
        "rows": plain_columns(rows),
        "reading": [
            *terms.paragraphs("policy.statement", **facts),
            terms.say("focus.sheet-luck", **facts),
            about.case_mix(ranking),
        ],
    }


def _figures(evidence: Likelihood, reference: float) -> pd.DataFrame:
    figures, role = evidence.figures, evidence.size_role
    rows = figures.filter(["unit", "events"]).assign(period=evidence.period)
    if role:
        rows["denominator"] = figures[role]
    if "expected_rate" in evidence.measure.columns:
        rows["expected"] = figures["expected"]
    if evidence.adjusted:
        rows["crude"] = figures["observed"]
    return rows.assign(value=evidence.compared).join(own_limits(evidence, reference))
