"""The audit edition's intermediate results and checks."""

import numpy as np
import pandas as pd

from reportkit.analysis.composite.indicators import Indicator
from reportkit.analysis.composite.model import IndexModel
from reportkit.analysis.composite.ranking import CompositeRanking
from reportkit.blocks import Block, Prose, Table
from reportkit.data.composite.table import CompositeTable
from reportkit.present.composite.terms import terms_of
from reportkit.present.measure.about import exclusions
from reportkit.present.tables import checks_table, number_column, text_column
from reportkit.present.words import capital, listed, number, significant

FAMILIES = {
    "binomial": "binomial, on log odds",
    "poisson": "Poisson, on log rates",
    "lognormal": "normal, on logs",
    "normal": "normal",
}
MOST_SIDE_BY_SIDE = 8


def reading(table: CompositeTable) -> list[Block]:
    """How the files were read. It shows no values, so it is safe before counts are withheld."""
    used = (
        "; ".join(f"{role}: {heading}" for role, heading in measure.columns.items())
        for measure in table.measures
    )
    columns = Table(
        caption="The columns of each measure",
        columns=[
            text_column("Measure", (measure.name for measure in table.measures), names_row=True),
            text_column("File", (measure.file_name for measure in table.measures)),
            text_column("Columns", used),
        ],
    )
    steps = [*table.reading, exclusions(table.excluded), *table.cautions]
    return [Prose(paragraphs=steps, style="list"), columns]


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


def fit(model: IndexModel) -> list[Block]:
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


def monte_carlo(ranking: CompositeRanking) -> Prose:
    """The error that comes from using draws, and the digits that it leaves."""
    ranks, terms = ranking.ranks.overall, terms_of(ranking)
    error = significant(float(ranks.expected_rank_error.max()), 2)
    # A draw and its mirror image may fall in the same quarter together, and then count as one.
    pairs = ranks.draws / 2
    paragraphs = [
        f"An expected rank has a Monte Carlo error of at most {error}, so {terms.noun.many} closer "
        "than about twice that may swap places under another seed.",
        f"With {ranks.draws:,} draws in mirrored pairs, a chance has an error of at most "
        f"{significant(50 / pairs**0.5, 2)} percentage points, so chances are shown no finer "
        "than whole percentages.",
    ]
    if terms.quarters:
        near = int((np.abs(ranks.p_quartile - 0.8) < 2 * np.sqrt(0.16 / pairs)).sum())
        paragraphs.append(
            f"For {terms.noun.count(near)} the chance of the quarter is within two such errors of "
            "80%, where another seed could change the verdict of high certainty."
        )
    return Prose(paragraphs=paragraphs, style="list")


def checks(ranking: CompositeRanking) -> Table:
    table, units = ranking.table, len(ranking)
    total, wanted = table["expected_rank"].sum(), units * (units + 1) / 2
    gap = np.abs(np.sum(ranking.shares * ranking.ranks.z, axis=0) - table["estimate"]).max()
    found = {
        f"Expected ranks sum to N(N + 1)/2 = {wanted:,.0f}": (
            number(total, 2),
            abs(total - wanted) < 1e-6 * wanted,
        ),
        "Each score is the weighted sum of its z-scores": (f"largest gap {gap:.6f}", gap < 1e-3),
    }
    if ranking.has_quartiles:
        sizes = ranking.ranks.overall.quartile_probabilities.sum(axis=0)
        found["The chances fill each quarter with a quarter of the table"] = (
            listed(number(size, 1) for size in sizes),
            np.abs(sizes - units / 4).max() <= 1,
        )
    # A publisher may change its recipe. That is no fault in these numbers, so it stops nothing.
    notes, official = [], pd.DataFrame() if ranking.official is None else ranking.official
    if "recomputed" in official and (given := official.dropna(subset="published")).size:
        same = int((given["published"] == given["recomputed"]).sum())
        notes.append(f"The publisher's recipe gives {same:,} of {len(given):,} published ranks.")
    return checks_table(found).model_copy(update={"notes": notes})


def first_rows(ranking: CompositeRanking) -> Table:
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
