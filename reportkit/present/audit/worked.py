"""One unit, as the file gives it and as the report has it; and the steps that need a long table."""

from typing import Any

import numpy as np

from reportkit.blocks import Table
from reportkit.likelihoods.likelihood import Likelihood
from reportkit.likelihoods.standardised import StandardisedRates
from reportkit.models.posterior import Posterior
from reportkit.present.about import Report
from reportkit.present.audit.review import Case, Review
from reportkit.present.audit.steps import listing, moved_unit, rows_shown, variables
from reportkit.present.terms import change_terms, terms_of
from reportkit.ranks.change.result import RankChange, own_z
from reportkit.ranks.flags import Flags
from reportkit.ranks.sets import GuaranteedSets
from reportkit.stats.own import own_estimates

# Of the file, `ranks.csv` and `changes.csv`. A name in two of them has a meaning for each.
GIVEN = {"estimate": "figure", "sd": "sigma"}
GIVEN |= {name: name for name in ("se", "ci_low", "ci_high", "base", "effective")}
FIGURES = r"^(events|trials|exposure|expected|observed|adjusted)$"
RESULTS = r"^(estimate|rank_[lh]|rank$|expected_rank|pcer|model_rank|guaranteed|own_[lh]|flag$)"
CHANGES = r"^(significant|observed_(rank|places)|change|places|p_|verdict)"


def one_unit(
    report: Report, sets: GuaranteedSets | None = None, flags: Flags | None = None
) -> list[Table]:
    """Return the data and results of the first unit in focus, or of an ordinary one."""
    review, columns, ages = Review(report, flags), {}, []
    for case in review.cases:
        if (unit := case.unit) is not None:
            tables = [each.table for each in (case, sets, case.outliers and flags) if each]
            row = case.table[[]].join([table.filter(regex=RESULTS) for table in tables]).iloc[unit]
            columns[case.name] = values = _own(case.evidence, unit) | dict(row)
            if judged := case.outliers and case.outliers.latest:
                values |= {"reference": judged.reference, "status": judged.status[unit]}
            ages += _by_age(case.evidence, unit, case.name)
    main, terms = review.main, terms_of(review.main.model)
    passage = terms.paragraphs("audit.one-unit", unit=main.unit)
    return [*variables(terms, passage, columns), *ages]


def _own(evidence: Likelihood, row: int) -> dict[str, Any]:
    """Of a count that is hidden, only the labelled blank."""
    values = dict(evidence.figures.filter(regex=FIGURES).iloc[row].astype(float))
    if not evidence.hidden[row]:
        given = evidence.units.iloc[row]
        values |= {name: given[column] for column, name in GIVEN.items() if column in given}
        values |= {"design_effect": evidence.design_effect[row]}
        values |= {n: v[row] for n, v in zip(("y", "n", "offset"), evidence.inputs, strict=True)}
        values |= {"theta": evidence.own.mean[row], "s2": evidence.own.variance[row]}
    blank = terms_of(evidence).hidden
    named = {"family": evidence.family, "scale": evidence.scale.name}
    return {name: blank if np.isnan(value) else value for name, value in values.items()} | named


def _by_age(evidence: Likelihood, row: int, table: str) -> list[Table]:
    if not (isinstance(evidence, StandardisedRates) and evidence.units["printed"].iloc[row]):
        return []
    standard, (d, u, n) = evidence.standard, (values[row] for values in evidence.by_age)
    columns = {"Weight w": standard.weights, "Events d": d, "Added variance u": u, "People P": n}
    passage = terms_of(evidence).paragraphs("audit.age-groups", unit=row, table=table)
    return [listing(passage, {"Ages": standard.labels, **columns})]


def by_hand(
    source: Posterior | Case,
    unit: int,
    levels: np.ndarray,
    prior: np.ndarray,
    likelihood: np.ndarray,
    weight: np.ndarray,
    shift: float,
    **further: np.ndarray,
) -> Table:
    """Return Bayes' rule for one unit, on a few bands of levels. `further` are more columns."""
    facts = {"unit": unit, "mean": weight @ levels + shift, "shift": shift}
    columns = {"Level": levels, "Prior": prior, "Likelihood": likelihood, "Weight": weight}
    columns |= {"Weight so far": np.cumsum(weight), **further}
    return listing(terms_of(source.model).paragraphs("audit.by-hand", **facts), columns)


def rivals(case: Case, chances: np.ndarray) -> Table:
    """Return each other unit's chance of being truly better than the one worked through."""
    terms, others = terms_of(case.model), np.setdiff1d(np.arange(len(chances)), [case.unit or 0])
    rows = np.intersect1d(others, rows_shown(len(chances)))
    rest = np.setdiff1d(others, rows)
    facts = {"rest": len(rest), "rest_sum": chances[rest].sum(), "total": chances[others].sum()}
    columns = {terms.heading: np.take(terms.names, rows), "Chance": chances[rows].round(4)}
    columns["Its own expected rank"] = case.table["expected_rank"].to_numpy()[rows]
    return listing(terms.paragraphs("audit.rivals", unit=case.unit, **facts), columns)


def one_change(result: RankChange) -> list[Table]:
    """Return the operands of a change, for the first unit in focus or the one that moved most."""
    panel, naive, model, unit = result.panel, result.naive, result.model, moved_unit(result.naive)
    terms, shown, own = change_terms(panel), naive.shown[unit], {}
    rows, sides = panel.paired[:, unit], (naive.earlier, naive.later)
    periods = {p: _own(result.evidence, row) for p, row in zip(panel.compared, rows, strict=True)}
    if shown:
        for values, side in zip(periods.values(), sides, strict=True):
            values |= {"theta": side.link.mean[unit], "s2": side.link.variance[unit]}
            values |= {"x": side.value[unit], "error_of_x": side.variance[unit] ** 0.5}
        d, error = naive.change[unit], naive.error[unit]
        own = {"d": d, "error": error, "z_of_change": d / error}
    if shown and model:
        pair = naive.pair.take(np.array([unit])).stacked
        apart, common = own_estimates(pair).mean, own_estimates(pair, np.zeros(2, int)).mean[0]
        gain = np.sum(pair.log_likelihood(apart) - pair.log_likelihood(common)).round(9)
        own |= {"common_level": common, "log_ratio": gain, "shared_sd": model.shared_sd}
        own["r"] = own_z(naive, model)[unit].round(6)
    own |= dict(result.changes.filter(regex=CHANGES).iloc[unit])
    first = terms.paragraphs("audit.two-periods", unit=unit, adjusted=result.evidence.adjusted)
    second = terms.paragraphs("audit.one-change", unit=unit, shown=shown, modelled=bool(model))
    return [*variables(terms, first, periods), *variables(terms, second, {"": own})]
