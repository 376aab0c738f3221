"""The audit edition's intermediate results and checks."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from reportkit.analysis.evidence import Evidence
from reportkit.analysis.flags import Flags
from reportkit.analysis.model import Model
from reportkit.analysis.ranking import Ranking
from reportkit.analysis.sets import GuaranteedSets
from reportkit.blocks import Block, Prose, Table
from reportkit.data.table import UnitTable
from reportkit.present.measure import about
from reportkit.present.measure.closer_look import chosen_units
from reportkit.present.measure.terms import terms_of
from reportkit.present.tables import checks_table, facts_table, number_column, text_column
from reportkit.present.words import capital, chance, number, places, significant
from reportkit.stats.posterior import CalibratedPosterior, Posterior

ROWS_SHOWN = 15
FAMILIES = {"binomial": "binomial", "poisson": "Poisson", "normal": "normal, with known variances"}


def reading(table: UnitTable) -> list[Block]:
    """How the file was read. It shows no values, so it is safe before counts are withheld."""
    columns = Table(
        caption=f"The columns used from {table.file_name}",
        columns=[
            text_column("Role", table.columns, names_row=True),
            text_column("Column", table.columns.values()),
        ],
    )
    steps = [*table.reading, about.exclusions(table.excluded), *table.cautions]
    return [columns, Prose(paragraphs=steps, style="list")]


def own_estimates(evidence: Evidence) -> Table:
    figures, own = evidence.figures, evidence.own
    hidden = evidence.compared.isna()
    counts = figures.filter(["events", "trials", "exposure", "expected", "observed", "adjusted"])
    values = {capital(str(name)): column for name, column in counts.items()}
    values["Level θ̂"] = pd.Series(own.mean).mask(hidden)
    values["Error s"] = pd.Series(own.variance**0.5).mask(hidden)
    notes = [
        f"The model is {FAMILIES[evidence.per_unit.family]}, on the {evidence.scale.name} scale.",
        about.small_counts(evidence),
        about.dependence(evidence),
    ]
    return _by_unit(evidence, "Own estimates", values, list(filter(None, notes)))


def fit(model: Model) -> list[Block]:
    fitted, evidence, spread = model.fit, model.evidence, model.others
    if evidence.settings.smoothed:
        facts = {
            "Variance of the published estimates": significant(evidence.own.mean.var()),
            "Mean squared error": significant(evidence.own.variance.mean()),
            "τ², their sum": significant(model.variance),
            "Median squared error s²": significant(model.noise),
            "Rankability, 1 − s²/τ²": number(model.rankability, 3),
        }
        why = "The estimates are already shrunk, so the variance is recovered and not fitted."
        return [facts_table("The spread between units", facts, [why])]
    facts = {
        "Mean level μ": significant(fitted.coefficients[0], 4),
        "Variance between units τ²": significant(model.variance),
        "Median s²": significant(model.noise),
        "Rankability ρ": number(model.rankability, 3),
        "Log likelihood": number(fitted.log_likelihood, 2),
        "Converged": f"{'yes' if fitted.converged else 'NO'}, in {fitted.iterations} iterations",
        "Distance from the maximum, in standard errors": significant(fitted.gradient_norm, 1),
        "p that all are alike, by likelihood ratio": _p_value(spread.likelihood_ratio_p),
        "p that all are alike, by Cochran's Q": _p_value(spread.cochran_p),
    }
    notes = [
        "The report says that there is no ranking unless one of the two p-values is under 0.05, "
        "or a trend is clear."
    ]
    if model.standouts.size:
        notes.append(f"Both tests leave out {terms_of(evidence).some(model.standouts)}.")
    trends = {"log size": model.trends.size, "mean risk": model.trends.risk}
    for name, trend in trends.items():
        if trend:
            facts[f"Slope on {name}"] = f"{significant(trend.slope)} (p {_p_value(trend.p_value)})"
    return [facts_table("The maximum-likelihood fit", facts, notes), *_coefficients(model)]


def _coefficients(model: Model) -> list[Block]:
    adjustment = model.evidence.adjustment
    if not adjustment:
        return []
    values, root = adjustment.slopes.values, adjustment.slopes.root
    covariance = root @ root.T
    how = (
        "They come from comparisons within units whose counts are shown. Their uncertainty is "
        "shared by all units, and is part of every draw."
    )
    if len(model.fit.coefficients) > 1:
        values = values + root @ model.fit.coefficients[1:]
        covariance = root @ model.fit.coefficient_covariance[1:, 1:] @ root.T
        how = "As in the papers' mixed model, they are fitted along with the units' effects."
    # A coefficient for a rare category would tell what became of its few people.
    shown = adjustment.reportable
    slopes, errors = np.where(shown, [values, np.sqrt(np.diag(covariance))], np.nan)
    names = np.where(shown, adjustment.terms, "A rare category")
    table = Table(
        caption="Case-mix coefficients",
        columns=[
            text_column("Term", names, names_row=True),
            number_column("Log odds", slopes, significant, "withheld"),
            number_column("Standard error", errors, significant, "withheld"),
        ],
        notes=[how],
    )
    return [table]


def true_levels(model: Model, posterior: Posterior) -> list[Block]:
    evidence = model.evidence
    own = pd.Series(evidence.own.mean).mask(evidence.compared.isna())
    values = {"Own level θ̂": own, "Mean m": posterior.mean, "SD √v": posterior.sd}
    blocks: list[Block] = [_by_unit(evidence, "True levels, given the data", values, [])]
    if isinstance(posterior, CalibratedPosterior):
        prior = posterior.prior
        spread = (
            f"{significant(prior.sd)} ({significant(prior.sd_low)} to {significant(prior.sd_high)})"
        )
        facts = {
            "τ by maximum likelihood": significant(model.fit.unit_variance**0.5),
            "τ integrated over: median (95% interval)": spread,
            **{
                f"Weight on the {form} form": chance(weight) for form, weight in prior.forms.items()
            },
            "Share of units that are outliers": f"{prior.outlier_share:.2%}",
        }
        blocks.insert(0, facts_table("The distribution of true levels", facts))
    return blocks


def monte_carlo(ranking: Ranking) -> Prose:
    """The error that comes from using draws, and the digits that it leaves."""
    ranks, draws = ranking.ranks, ranking.ranks.draws
    tail = (1 - ranking.settings.level) / 2
    error = float(ranks.expected_rank_error.max())
    expected = (
        (
            "Expected ranks are integrated, not simulated, so they and the ranks do not depend on "
            "the seed."
        )
        if ranking.posterior.expected_ranks() is not None
        else f"An expected rank has a Monte Carlo error of at most {significant(error, 2)}, so "
        "units closer than about twice that may swap places under another seed."
    )
    return Prose(
        paragraphs=[
            expected,
            f"With {draws:,} draws, a chance has an error of at most "
            f"{significant(50 / draws**0.5, 2)} percentage points, so chances are shown no finer "
            f"than whole percentages. An interval's end cuts off {100 * tail:g}% of the draws, "
            "give or take "
            f"{significant(100 * (tail * (1 - tail) / draws) ** 0.5, 2)} points.",
        ],
        style="list",
    )


def flag_counts(flags: Flags) -> Table:
    terms = terms_of(flags.model.evidence)
    tests = {
        "flag": terms.level,
        "flag_fdr": f"{terms.level}, allowing for the number of {terms.noun.many}",
        "flag_998": "99.8%",
        "flag_998_overdispersed": "99.8%, with overdispersion",
    }
    tests = {column: label for column, label in tests.items() if column in flags.table}
    counts = [
        number_column(capital(verdict), [flags.count(verdict, column) for column in tests], number)
        for verdict in ("better", "unclear", "worse", "withheld")
        if verdict != "withheld" or flags.model.evidence.hidden.any()
    ]
    notes = []
    if spread := flags.spread:
        notes.append(
            f"φ = {significant(spread.dispersion)}; extra variance "
            f"{significant(spread.extra_variance)}."
        )
    return Table(
        caption=f"{capital(terms.noun.many)} against {terms.display.text(flags.reference)}",
        columns=[text_column("Level", tests.values(), names_row=True), *counts],
        notes=notes,
    )


def checks(ranking: Ranking, sets: GuaranteedSets | None = None) -> Table:
    table, units, pairs = ranking.table, len(ranking.table), ranking.pairwise.to_numpy()
    total, wanted = table["expected_rank"].sum(), units * (units + 1) / 2
    tallied = np.array(
        [ranking.ranks.distribution(u) @ np.arange(1, units + 1) for u in ranking.paired]
    )
    gap = np.abs(tallied - ranking.ranks.expected_rank[ranking.paired])
    allowed = 5 * ranking.ranks.expected_rank_error[ranking.paired] + 0.005 * units
    uneven = np.abs(pairs + pairs.T - 1).max()
    found = {
        f"Expected ranks sum to N(N + 1)/2 = {wanted:,.0f}": (
            number(total, 2),
            abs(total - wanted) < 1e-4 * wanted,
        ),
        "The draws' average ranks agree with the expected ranks": (
            f"largest gap {significant(gap.max(), 2)}",
            (gap <= allowed).all(),
        ),
        "Each pair's two chances sum to 1": (f"largest gap {uneven:.6f}", uneven < 1e-6),
    }
    if sets:
        s = sets.table
        outside = (s["guaranteed_low"] < s["simultaneous_low"]) | (
            s["guaranteed_high"] > s["simultaneous_high"]
        )
        found["Marginal sets lie within simultaneous ones"] = (
            f"{outside.sum()} outside",
            not outside.any(),
        )
    return checks_table(found)


def one_unit(
    ranking: Ranking, sets: GuaranteedSets | None = None, flags: Flags | None = None
) -> Table:
    """One unit followed through the whole calculation, with its own numbers."""
    evidence, terms, unit = ranking.evidence, terms_of(ranking.evidence), example_unit(ranking)
    row, posterior, units = ranking.table.iloc[unit], ranking.posterior, len(evidence)
    level, error = evidence.own.mean[unit], evidence.own.variance[unit] ** 0.5
    steps = {}
    if np.isfinite(evidence.compared[unit]):
        counts = row.filter(["events", "trials", "exposure", "expected"]).dropna()
        given = ", ".join(f"{name} {_plain(value)}" for name, value in counts.items())
        steps["From the file"] = given or f"estimate {_plain(row['observed'])}"
        steps["Own figure"] = terms.display.text(evidence.compared[unit])
        steps[f"On the {evidence.scale.name} scale"] = (
            f"θ̂ = {significant(level, 4)}, s = {significant(error)}"
        )
        if ranking.approach != "independent":
            variance = ranking.model.fit.unit_variance
            weight = variance / (variance + error**2)
            centre = ranking.model.centre
            steps["Weight on its own data, τ²/(τ² + s²)"] = number(weight, 3)
            steps["Rough shrunken level, μ + weight × (θ̂ − μ)"] = significant(
                centre + weight * (level - centre), 4
            )
    steps["True level, from the full model"] = (
        f"m = {significant(posterior.mean[unit], 4)}, √v = {significant(posterior.sd[unit])}"
    )
    steps["Back on the report's scale"] = (
        f"{terms.display.text(row['estimate'])} "
        f"({terms.display.span(row['estimate_low'], row['estimate_high'])})"
    )
    worse = row["expected_rank"] - 1
    if len(ranking.paired) == units:
        worse = ranking.pairwise.loc[row["unit"]].sum() - 0.5
    steps[f"Sum of its chances of being worse than the other {units - 1:,}"] = number(worse, 2)
    steps["Expected rank, 1 + that sum"] = number(row["expected_rank"], 2)
    steps["PCER"] = (
        f"100 × ({number(row['expected_rank'], 2)} − 0.5) / {units:,} = {number(row['pcer'], 1)}"
    )
    steps["Rank, 1 + the units with a lower expected rank"] = f"{row['rank']:,}"
    steps[f"Middle {terms.level} of its ranks in the draws"] = places(
        row["rank_low"], row["rank_high"]
    )
    if sets:
        low, high = sets.table.iloc[unit][["guaranteed_low", "guaranteed_high"]]
        steps["Units surely better, and surely worse"] = f"{low - 1:,} and {units - high:,}"
        steps["So its marginal set is"] = places(low, high)
    if flags:
        tails = (_p_value(p[unit]) for p in (flags.funnel.p_above, flags.funnel.p_below))
        steps["Chance of a figure this high, and this low, were it at the line"] = " and ".join(
            tails
        )
        steps["So against the line it is"] = flags.table["flag"].iloc[unit]
    return facts_table(f"{terms.opening([unit])}, from the file to its rank", steps)


def example_unit(ranking: Ranking) -> int:
    """The first in focus; or else one from the upper middle of the table whose figure is shown."""
    if len(ranking.evidence.focus):
        return chosen_units(ranking)[0]
    order = ranking.best_first
    shown = order[ranking.evidence.compared.notna().to_numpy()[order]]
    return int(shown[len(shown) // 3] if len(shown) else order[0])


def _by_unit(
    evidence: Evidence, caption: str, values: Mapping[str, Any], notes: list[str]
) -> Table:
    terms = terms_of(evidence)
    if len(evidence) > ROWS_SHOWN:
        caption += f": the first {ROWS_SHOWN} of {terms.noun.count(len(evidence))}, by id"
    columns = [text_column(capital(terms.noun.one), terms.names[:ROWS_SHOWN], names_row=True)]
    for label, column in values.items():
        columns.append(number_column(label, np.asarray(column)[:ROWS_SHOWN], _plain, terms.hidden))
    return Table(caption=caption, columns=columns, notes=notes)


def _plain(value: float) -> str:
    return number(value) if value % 1 == 0 else significant(value, 4)


def _p_value(p: float) -> str:
    return "under 0.001" if p < 0.001 else number(p, 3)
