"""One unit followed from the file to its score in an index."""

from typing import Any

import numpy as np

from reportkit.blocks import Table
from reportkit.likelihoods.indicator import Indicator
from reportkit.present.audit.blocks import listing, variables
from reportkit.present.audit.steps import example_unit
from reportkit.present.audit.worked import GIVEN, RESULTS
from reportkit.present.terms import display_of, terms_of
from reportkit.ranks.index import IndexRanking
from reportkit.text.words import capital

DRAWS_SHOWN = 3
NOT_SHOWN = "a small count, not shown"


def one_score(ranking: IndexRanking) -> list[Table]:
    """Return the operands of one unit's score: from the file, on average, and in a few draws."""
    terms, unit, index = terms_of(ranking), example_unit(ranking), ranking.index
    draws, facts = ranking.posterior.tables(DRAWS_SHOWN), {"unit": unit}
    facts["as_weighted"], ages, measures, drawn = ranking.posterior.as_weighted, [], {}, []
    for at in np.flatnonzero(ranking.applies[:, unit]):
        each, weight = ranking.indicators[at], ranking.shares[at, unit]
        rows = np.flatnonzero(each.measure.unit == unit)
        if each.table.ages and len(rows):
            ages.append(_by_age(ranking, each, unit, rows))
        own = _given(each, rows[0]) if len(rows) and not each.table.ages else {}
        own |= {"observed": each.observed[unit], "weight": weight, "mean_z": index.z[at, unit]}
        own["mean_value"] = each.multiplier * index.values.mean[at, unit]
        measures[display_of(each).heading] = own
        for draw, values in enumerate(each.multiplier * draws.values[at].astype(float)):
            rivals, z = values[ranking.applies[at]], draws.z[at, draw, unit]
            spread = rivals.mean(), rivals.std(ddof=1)
            drawn.append((capital(each.label), draw + 1, values[unit], *spread, round(float(z), 3)))
    labels = ("Measure", "Draw", "Value θ", "Mean", "SD", "z")
    scores = draws.score[:, unit]
    places = zip(scores, 1 + np.sum(draws.score > scores[:, None], axis=1), strict=True)
    in_draws = terms.paragraphs("audit.in-draws", draws=list(places), **facts)
    to_score = terms.paragraphs("audit.to-score", score=index.score.mean[unit], **facts)
    results = dict(ranking.table.filter(regex=f"{RESULTS}|quartile$").iloc[unit])
    return [
        *ages,
        *variables(terms, to_score, measures),
        listing(in_draws, dict(zip(labels, zip(*drawn, strict=True), strict=True))),
        *variables(terms, terms.paragraphs("audit.one-score", unit=unit), {"": results}),
    ]


def _given(indicator: Indicator, row: int) -> dict[str, Any]:
    """What the model was told of one row. A count that may not be shown never appears, and nor
    does one that was thinned to a few, which would be read as the real one."""
    data, table = indicator.measure.observations, indicator.table
    given, y, rule = table.rows.iloc[row], data.y[row], indicator.evidence.settings.small_count_rule
    is_few = table.shape != "estimate" and (y < table.fewest_shown or 0 < y < rule)
    if data.censored[row] or given["withheld"] or is_few:
        return {"y": NOT_SHOWN}
    values = {name: given[column] for column, name in GIVEN.items() if column in given}
    return values | {"family": indicator.family, "y": y, "n": data.size[row]}


def _by_age(ranking: IndexRanking, indicator: Indicator, unit: int, rows: np.ndarray) -> Table:
    measure, given = indicator.measure, [_given(indicator, row) for row in rows]
    assert measure.stratum is not None and measure.stratum_weights is not None
    columns = {
        "Age": [capital(indicator.table.ages[at].label) for at in measure.stratum[rows]],
        "Deaths": [row["y"] for row in given],
        "Exposure": [row.get("n") for row in given],
        "Weight": measure.stratum_weights[measure.stratum[rows]],
    }
    facts = {"measure": indicator.label, "per": indicator.multiplier, "unit": unit}
    passage = terms_of(ranking).paragraphs("audit.by-age", ranges=indicator.hidden[unit], **facts)
    return listing(passage, columns)
