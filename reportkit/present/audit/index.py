"""The intermediate results of an index."""

import numpy as np
import pandas as pd

from reportkit.blocks import Block, Table
from reportkit.likelihoods.indicator import Indicator
from reportkit.models.index import IndexModel
from reportkit.present.tables.columns import number_column, text_column
from reportkit.present.terms import terms_of
from reportkit.ranks.index import IndexRanking
from reportkit.text.words import capital, number, significant

FAMILIES = {
    "binomial": "binomial, on log odds",
    "poisson": "Poisson, on log rates",
    "lognormal": "normal, on logs",
    "normal": "normal",
}
MOST_SIDE_BY_SIDE = 8


def likelihoods(indicators: tuple[Indicator, ...]) -> list[Block]:
    rows = [indicator.measure.observations for indicator in indicators]
    kinds = (
        FAMILIES[i.family]
        + ", with effective sample sizes" * (i.family == "binomial" and i.table.shape == "estimate")
        + "; smoothed, so not shrunk" * i.measure.smoothed
        for i in indicators
    )
    errors = [np.sqrt(np.median(row.empirical()[1])) for row in rows]
    table = Table(
        caption="How each measure enters the model",
        columns=[
            text_column("Measure", (capital(i.label) for i in indicators), names_row=True),
            text_column("Likelihood", kinds),
            number_column("Rows", list(map(len, rows)), number),
            number_column("Known only as a range", [row.censored.sum() for row in rows], number),
            number_column("Median error, on that scale", errors, significant),
        ],
    )
    return [table, *(_age_weights(i) for i in indicators if i.table.ages)]


def _age_weights(indicator: Indicator) -> Table:
    ages = indicator.table.ages
    return Table(
        caption=f"The weights of the age groups in {indicator.label}",
        columns=[
            text_column("Age", (capital(age.label) for age in ages), names_row=True),
            number_column("Years lost, 75 − t", [age.years_lost for age in ages], "{:g}".format),
            number_column("Standard share, q", [a.standard_share for a in ages], "{:.4f}".format),
            number_column("Product", indicator.measure.stratum_weights, "{:.3f}".format),
        ],
    )


def index_fit(model: IndexModel) -> list[Block]:
    parts, terms = model.fit.parts, terms_of(model.table)
    columns = [
        text_column("Part", map(capital, model.part_labels), names_row=True),
        number_column("Rows used", [part.rows for part in parts], number),
        number_column("Intercept", [part.coefficients[0] for part in parts], significant),
        number_column(f"Variance of {terms.noun.many}", [p.unit_variance for p in parts], _small),
    ]
    if terms.grouped:
        between = [part.group_variance for part in parts]
        columns.append(number_column(f"Variance of {terms.group.many}", between, _small))
    outcomes = (f"{'yes' if p.converged else 'NO'}, in {p.iterations}" for p in parts)
    columns.append(text_column("Converged, in iterations", outcomes))
    notes = []
    if model.fit.sweeps:
        notes.append(
            "Convergence is that of each part's own maximum-likelihood fit. From there a Gibbs "
            f"sampler ran for {model.fit.sweeps} sweeps, and the variances are its means."
        )
    table = Table(caption="The fitted model", columns=columns, notes=notes)
    return [table, *_correlations(model), *_coefficients(model)]


def _small(variance: float) -> str:
    return "0" if variance < 1e-6 else significant(variance)


def _correlations(model: IndexModel) -> list[Block]:
    count, terms = len(model.indicators), terms_of(model.table)
    if model.fit.method == "published" or not 1 < count <= MOST_SIDE_BY_SIDE:
        return []
    matrix = np.tril(model.fit.measure_correlation) + np.triu(model.fit.error_correlation, 1)
    names = (f"{n}. {capital(i.label)}" for n, i in enumerate(model.indicators, start=1))
    table = Table(
        caption="Correlations between the measures",
        columns=[
            text_column("Measure", names, names_row=True),
            *(
                number_column(str(n + 1), matrix[:, n], lambda r: number(r, 2))
                for n in range(count)
            ),
        ],
        notes=[
            f"Below the diagonal: of the {terms.noun.one} effects. Above it: of the sampling "
            "errors, which measures from one survey share."
        ],
    )
    return [table]


def _coefficients(model: IndexModel) -> list[Block]:
    if not model.terms:
        return []
    count = len(model.terms)
    parts = model.fit.parts
    terms = [
        f"{term.covariate}: {term.level}" + f" (against {term.against})" * bool(term.against)
        for term in model.terms
    ]
    table = Table(
        caption="The covariates' coefficients, on each part's scale",
        columns=[
            text_column(
                "Part", np.repeat([capital(p) for p in model.part_labels], count), filter=True
            ),
            text_column("Term", terms * len(parts), names_row=True),
            number_column("Coefficient", _slopes(model, "coefficients"), lambda b: number(b, 3)),
            number_column("Standard error", _slopes(model, "coefficient_errors"), "{:.3f}".format),
        ],
        searchable=count * len(parts) > 40,
    )
    return [table]


def _slopes(model: IndexModel, field: str) -> np.ndarray:
    return np.concatenate([getattr(part, field)[1:] for part in model.fit.parts])


def first_rows(ranking: IndexRanking) -> Table:
    """The score and ranks of the first few units, as in `ranks.csv`."""
    rows: pd.DataFrame = ranking.table.head(MOST_SIDE_BY_SIDE)
    figures = {"Naive score": "observed", "Score": "estimate", "Expected rank": "expected_rank"}
    places = {"Rank": "rank", "From": "rank_low", "To": "rank_high"}
    return Table(
        caption=f"Scores and ranks of the first {terms_of(ranking).noun.count(len(rows))}, by id",
        columns=[
            text_column(terms_of(ranking).heading, rows["name"], names_row=True),
            *(
                number_column(k, rows[v], lambda x: number(x, 2), "none")
                for k, v in figures.items()
            ),
            *(number_column(label, rows[name], number) for label, name in places.items()),
        ],
    )
