"""For a reviewer: how good the risk model is, and what hangs on it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import ndtri

from reportkit.blocks import Block, Figure, Prose, Table
from reportkit.likelihoods.likelihood import Likelihood
from reportkit.likelihoods.weigh import weigh
from reportkit.models.mixed import Model
from reportkit.models.risk_model import (
    RiskModel,
    check_risk_model,
    people_of,
    unadjusted,
    without_gaps,
)
from reportkit.present import about, policy
from reportkit.present.figure import NAVY, RULE, canvas, captioned, styled
from reportkit.present.sections import section
from reportkit.present.tables.columns import captioned_table, row_columns, with_interval
from reportkit.present.terms import terms_of
from reportkit.ranks.flags import Flags, average_of
from reportkit.ranks.policy import Outliers, judge
from reportkit.ranks.scorecard import Scorecard
from reportkit.text import say
from reportkit.text.words import number, significant


def risk_model(report: about.Report, flags: Flags | None = None) -> list[Block]:
    """Return a section on the adjustment for case mix; nothing unless it is from people's rows."""
    if isinstance(report, Scorecard):
        each = [section(one.name, *_blocks(one.outliers, f"-{one.key.lower()}")) for one in report]
        return section(say("risk-model.heading"), each, level=2)
    outliers = policy.statuses_of(about.ranking_of(report), flags)
    return section(say("risk-model.heading"), *_blocks(outliers), level=2)


def _blocks(outliers: Outliers, suffix: str = "") -> Iterator[Block | None]:
    if not (evidence := outliers.evidence).adjustment:
        return
    terms, found = terms_of(evidence), check_risk_model(evidence)
    reach = ndtri((1 + evidence.settings.level) / 2)
    yield terms.prose("risk-model", found=found, given=evidence.settings.risk, reach=reach)
    if found and len(found.bands) > 1:
        yield _calibration(evidence, found).model_copy(update={"name": f"calibration{suffix}"})
    yield None if evidence.settings.risk else _coefficients(outliers.flags.model, reach)
    yield _gaps(evidence)
    yield _sensitivity(outliers)


@styled
def _calibration(evidence: Likelihood, found: RiskModel) -> Figure:
    terms = terms_of(evidence)
    bands = found.bands * terms.display.multiplier
    figure, axes = canvas(3.2)
    ends = [bands.min(axis=None), bands.max(axis=None)]
    axes.plot(ends, ends, color=RULE, lw=0.8, ls="--")
    axes.plot(bands["predicted"], bands["observed"], "o", color=NAVY)
    axes.set(xlabel=f"Predicted{terms.display.units}", ylabel=f"Observed{terms.display.units}")
    return captioned(terms, "calibration", figure, bands, found=found)


def _coefficients(model: Model, reach: float) -> Table:
    """That of a rare category would tell what became of its few people."""
    evidence, adjustment, fit = model.evidence, model.evidence.adjustment, model.fit
    assert adjustment
    values, root = adjustment.slopes.values, adjustment.slopes.root
    covariance = root @ root.T
    if refitted := len(fit.coefficients) > 1:  # the papers' model moves them, in units of `root`
        values = values + root @ fit.coefficients[1:]
        covariance = root @ fit.coefficient_covariance[1:, 1:] @ root.T
    spans = values[:, None] + np.sqrt(np.diag(covariance))[:, None] * [0, -reach, reach]
    spans = spans if evidence.settings.score else np.exp(spans)
    reportable = adjustment.reportable()
    rows = [
        (term, with_interval(significant, *span)) if is_shown else ("A rare category", "withheld")
        for term, span, is_shown in zip(adjustment.terms, spans, reportable, strict=True)
    ]
    label, *words = terms_of(evidence).paragraphs("table.odds-ratios", refitted=refitted)
    return captioned_table(words, row_columns(["Term", label], rows, [1]))


def _gaps(evidence: Likelihood) -> Table:
    people, below = people_of(evidence), evidence.settings.small_count_rule
    lacking = people.take(people.has_gap)
    counts = pd.Series(lacking.trials @ np.isnan(lacking.design), people.columns)
    rows = [
        (str(column), f"under {below}" if 0 < count < below else number(count))
        for column, count in counts.groupby(level=0, sort=False).first().items()
    ]
    columns = row_columns(["Column", "People with no value"], rows, [1])
    return terms_of(evidence).table("table.gaps", columns)


def _sensitivity(outliers: Outliers) -> Block:
    evidence, flags, terms = outliers.evidence, outliers.flags, terms_of(outliers.evidence)
    statuses = pd.DataFrame({"As published": outliers.latest.status})
    for label, table in (
        ("Without adjustment", unadjusted(evidence)),
        ("Without people who have gaps", without_gaps(evidence)),
    ):
        if table and len(table) == len(evidence):
            other = weigh(table)
            line = flags.reference if flags.is_target else average_of(other)
            statuses[label] = judge(other, line, flags).status
    changed = statuses[statuses.nunique(axis=1) > 1].map(terms.verdict)
    words = terms.paragraphs("table.sensitivity", changed=len(changed), gaps=statuses.shape[1] > 2)
    if changed.empty:
        return Prose(paragraphs=words[:1])
    rows = changed.set_axis(evidence.units["name"][changed.index]).itertuples()
    return captioned_table(words, row_columns([terms.heading, *changed], rows))
