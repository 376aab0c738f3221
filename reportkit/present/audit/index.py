"""The intermediate results of an index, and one unit followed from the file to its score."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from reportkit import text
from reportkit.blocks import Block, Table
from reportkit.likelihoods.indicator import Indicator
from reportkit.models.index import IndexModel
from reportkit.present.audit.steps import by_unit, example_unit, listing, rows_shown, variables
from reportkit.present.audit.worked import GIVEN, RESULTS
from reportkit.present.tables.columns import (
    captioned_table,
    number_column,
    row_columns,
    text_column,
)
from reportkit.present.tables.league_table import outside_interval, ranks_column
from reportkit.present.terms import display_of, terms_of
from reportkit.ranks.index import IndexRanking
from reportkit.text.words import capital, number, significant

MOST_SIDE_BY_SIDE, MOST_WITHOUT_SEARCH = 8, 40
DRAWS_SHOWN = 3
NOT_SHOWN = "a small count, not shown"


def likelihoods(indicators: tuple[Indicator, ...]) -> list[Block]:
    """Return how each measure of an index is modelled."""
    rows = [indicator.measure.observations for indicator in indicators]
    errors = [np.sqrt(np.median(row.empirical()[1])) for row in rows]
    columns = [
        text_column("Measure", (capital(i.label) for i in indicators), names_row=True),
        text_column("Likelihood", map(_likelihood, indicators)),
        number_column("Rows", list(map(len, rows)), number),
        number_column("Known only as a range", [row.censored.sum() for row in rows], number),
        number_column("Median error, on that scale", errors, significant),
    ]
    table = captioned_table(text.paragraphs("audit.likelihoods"), columns)
    return [table, *(_age_weights(i) for i in indicators if i.table.ages)]


def _likelihood(indicator: Indicator) -> str:
    facts = {"shape": indicator.table.shape, "smoothed": indicator.measure.smoothed}
    return text.say("audit.likelihood", family=indicator.family, **facts)


def _age_weights(indicator: Indicator) -> Table:
    ages = indicator.table.ages
    columns: dict[str, Iterable] = {
        "Age": [capital(age.label) for age in ages],
        "Years lost, 75 − t": [age.years_lost for age in ages],
        "Standard share, q": [age.standard_share for age in ages],
        "Product": np.asarray(indicator.measure.stratum_weights),
    }
    return listing(text.paragraphs("audit.age-weights", measure=indicator.label), columns)


def index_fit(model: IndexModel) -> list[Block]:
    """Return the fitted model of each part of an index."""
    parts, terms = model.fit.parts, terms_of(model.table)
    columns = [
        text_column("Part", map(capital, model.part_labels), names_row=True),
        number_column("Rows used", [len(part.unit) for part in model.fit.inputs], number),
        number_column("Intercept", [part.coefficients[0] for part in parts], significant),
        number_column(f"Variance of {terms.noun.many}", [p.unit_variance for p in parts], _small),
    ]
    if terms.grouped:
        between = [part.group_variance for part in parts]
        columns.append(number_column(f"Variance of {terms.group.many}", between, _small))
    outcomes = (f"{'yes' if p.converged else 'NO'}, in {p.iterations}" for p in model.fit.separate)
    columns.append(text_column("Converged, in iterations", outcomes))
    table = terms.table("audit.index-fit", columns, sweeps=model.fit.sweeps)
    return [table, *_correlations(model), *_coefficients(model)]


def _small(variance: float) -> str:
    return "0" if variance < 1e-6 else significant(variance)


def _correlations(model: IndexModel) -> list[Block]:
    count = len(model.indicators)
    if model.fit.method == "published" or not 1 < count <= MOST_SIDE_BY_SIDE:
        return []
    matrix = np.tril(model.fit.measure_correlation) + np.triu(model.fit.error_correlation, 1)
    names = [f"{n}. {capital(i.label)}" for n, i in enumerate(model.indicators, start=1)]
    columns = {"Measure": names} | {str(n + 1): matrix[:, n].round(2) for n in range(count)}
    return [listing(terms_of(model.table).paragraphs("audit.correlations"), columns)]


def _coefficients(model: IndexModel) -> list[Block]:
    if not model.terms:
        return []
    names = [text.say("audit.term", **term._asdict()) for term in model.terms]
    parts, rows = [], []
    for label, part in zip(model.part_labels, model.fit.parts, strict=True):
        slopes = zip(names, part.coefficients[1:], part.coefficient_errors[1:], strict=True)
        rows += [(name, number(slope, 3), number(error, 3)) for name, slope, error in slopes]
        parts += [capital(label)] * len(names)
    columns = [
        text_column("Part", parts, filter=True),
        *row_columns(["Term", "Coefficient", "Standard error"], rows, numeric=(1, 2)),
    ]
    passage = text.paragraphs("audit.covariates")
    return [captioned_table(passage, columns, searchable=len(rows) > MOST_WITHOUT_SEARCH)]


def first_rows(ranking: IndexRanking) -> Table:
    """Return the score and ranks of the first few units, as in `ranks.csv`."""
    terms, focus = replace(terms_of(ranking), hidden="none"), ranking.data.focus.units
    rows = ranking.table.iloc[rows_shown(len(ranking), focus)]
    passage = terms.paragraphs("audit.scores", outside=outside_interval(rows, "rank").any())
    figures = {"Naive score": "observed", "Score": "estimate", "Expected rank": "expected_rank"}
    table = by_unit(terms, passage, {k: ranking.table[v] for k, v in figures.items()}, focus)
    ranks = ranks_column(f"Rank ({terms.level} interval)", rows)
    return table.model_copy(update={"columns": [*table.columns, ranks]})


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
