"""The words and number formats of trends over all the periods."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from reportkit.present.terms import terms_of
from reportkit.text.terms import Terms
from reportkit.text.words import decimals_for

if TYPE_CHECKING:  # a batch's reports fit nothing, and start sooner without SciPy
    from reportkit.ranks.change.trends import UnitTrends


def trend_terms(trends: UnitTrends) -> Terms:
    """Positions are those of `trends.csv`. A change in one year needs more digits than a figure."""
    terms, table = terms_of(trends.panel.evidence), trends.table
    widths = (table["trend_high"] - table["trend_low"]).dropna() * terms.display.multiplier
    display = replace(terms.display, decimals=max(decimals_for(widths), terms.display.decimals))
    return replace(terms, names=table["name"].tolist(), display=display)


def span(trends: UnitTrends) -> dict[str, Any]:
    periods = trends.periods
    return {
        "earlier": periods[0],
        "later": periods[-1],
        "periods": len(periods),
        "step": trends.step,
    }


def tally(rows: pd.DataFrame) -> dict[str, Any]:
    """Return how many rows of `trends.csv` or `changes.csv` have each verdict."""
    counts = rows["verdict"].value_counts()
    better, worse, unclear, unjudged = (
        int(counts.get(word, 0)) for word in ("improved", "worsened", "unclear", "withheld")
    )
    judged = better + worse + unclear
    short = len(rows) - judged - unjudged
    return {
        "better": better,
        "worse": worse,
        "judged": judged,
        "unjudged": unjudged,
        "short": short,
    }


def surest_first(trends: UnitTrends) -> np.ndarray:
    """Positions in `trends.csv`, from the surest improvement to the surest worsening."""
    table, sign = trends.table, 1 if trends.panel.evidence.higher_is_better else -1
    verdict = table["verdict"].map({"improved": 1, "worsened": -1}).fillna(0)
    evidence = np.sign(sign * table["trend"]) * -np.log(table["p_value"] + 1e-300)
    return np.argsort(-(2000 * verdict + evidence).to_numpy(), kind="stable")


def sentences(trends: UnitTrends) -> dict[str, str]:
    """By id: what may be said of each unit's trend."""
    terms, rows = trend_terms(trends), trends.table.to_dict("records")
    said = terms.paragraphs("trend.units", rows=rows)
    return dict(zip(trends.table["unit"], said, strict=True))


def method(trends: UnitTrends) -> str:
    scatter = trends.slopes.scatter
    return trend_terms(trends).say(
        "method.trend",
        **span(trends),
        scale=trends.panel.evidence.scale.name,
        used=trends.periods if len(trends.periods) < len(trends.panel.periods) else (),
        scatter=scatter.variance > 0,
        smoothed=trends.panel.settings.smoothed,
    )
