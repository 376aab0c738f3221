"""The outlier policy in words, and who is out under it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from reportkit.blocks import Block, Column, Heading, Prose, Table
from reportkit.data.roster.unranked import fewest_cases
from reportkit.present.about import Report, common_line, line_of, once_each
from reportkit.present.looks import STATUS_LOOKS
from reportkit.present.sections import Exercise, for_readers, set_exercise
from reportkit.present.tables.columns import captioned_table, number_column, text_column
from reportkit.present.tables.league_table import (
    label_columns,
    noted,
    ordered_table,
    row_order,
    size_column,
)
from reportkit.present.terms import target_of, terms_of
from reportkit.ranks.flags import Flags, flag_outliers, printed_sides
from reportkit.ranks.policy import (
    BETTER,
    GRADED,
    INCOMPLETE,
    STATUSES,
    TOO_FEW,
    WITHHELD,
    WORSE,
    Outliers,
    apply_policy,
)
from reportkit.ranks.ranking import Ranking
from reportkit.ranks.scorecard import Scorecard
from reportkit.release.terms import Terms
from reportkit.text.language import cached_with_subject, gettext
from reportkit.text.words import capital, number, span

__all__ = ["exercise", "heading", "statement", "status_counts", "statuses_of", "who_is_out"]

MOST_NAMED = 8  # in a sentence
MOST_LISTED = 100  # in the table of alarms and alerts


def statuses_of(ranking: Ranking, flags: Flags | Outliers | None = None) -> Outliers:
    """Return the policy applied to `flags`, or to the usual ones if the notebook made none."""
    return flags if isinstance(flags, Outliers) else apply_policy(flags or _usual_flags(ranking))


@lru_cache(maxsize=1)
def _usual_flags(ranking: Ranking) -> Flags:
    return flag_outliers(ranking.model, target_of(ranking.evidence))


@cached_with_subject
def policy_terms(outliers: Outliers) -> Terms:
    """Return the measure's terms, with the policy's facts and who is out under it."""
    evidence, flags, table = outliers.evidence, outliers.flags, outliers.table
    settings, benchmark = evidence.settings, evidence.data.benchmark
    printed = (
        printed_sides(evidence, flags.reference, level) is not None
        for level in (settings.alert, settings.alarm)
    )
    runs = table["periods_running"].to_numpy()
    terms, order = terms_of(evidence), row_order(table, "name")  # any other would be a ranking

    def having(*statuses: str) -> list[int]:
        return order[np.isin(order, outliers.having(*statuses))].tolist()

    return terms.knowing(
        line=line_of(flags),
        against=flags.against,
        reference=flags.reference,
        period=evidence.period,
        alert=settings.alert,
        alarm=settings.alarm,
        judged=outliers.count(*GRADED),
        alarms=having("alarm"),
        alerts=having("alert"),
        better=having(*BETTER),
        surest=outliers.count("alarm", "much better"),
        repeated=[unit for unit in having(*WORSE) if runs[unit] > 1],
        periods=len(outliers.periods),
        unlined=len(evidence.past) + 1 - len(outliers.periods),
        overlap=outliers.overlap,
        most=MOST_NAMED,
        lucky_alerts=outliers.by_luck(settings.alert),
        test="interval" if any(printed) else evidence.family,
        smoothed=bool(settings.smoothed),
        overdispersion=settings.overdispersion,
        conventional=settings.overdispersion and settings.method == "published",
        fewest=fewest_cases(settings, evidence.size_role),
        role=evidence.size_role,
        too_few=table["name"][table["status"] == TOO_FEW].map(terms.noun.called).tolist(),
        withheld=outliers.count(WITHHELD),
        approximate=bool(benchmark and np.any(benchmark.rows.get("rounded", False))),
    )


def words(outliers: Outliers, passage: str) -> list[str]:
    return policy_terms(outliers).paragraphs(f"policy.{passage}")


@for_readers
def statement(outliers: Outliers) -> Prose:
    """Return how each unit is judged."""
    return Prose(paragraphs=words(outliers, "statement"))


def stated(report: Report, judged: Sequence[Outliers], **instead: Any) -> list[str]:
    """Return the policy, said once as far as it can be, and without any benchmark's value."""
    every = [policy_terms(outliers) for outliers in judged]
    instead |= {name: max(each.facts[name] for each in every) for name in ("periods", "overlap")}
    if len({each.facts["test"] for each in every}) > 1:
        instead["test"] = None
    line = common_line(report) if isinstance(report, Scorecard) else every[0].facts["line"]
    exact = instead | {"line": line, "against": None}
    said = (
        each.paragraphs("policy.statement", **(instead if each.facts["approximate"] else exact))
        for each in every
    )
    return once_each(report, said)


def for_a_sheet(report: Report, judged: Sequence[Outliers]) -> list[str]:
    """Return the policy and what luck does under it, naming no unit."""
    luck = (policy_terms(outliers).paragraphs("focus.sheet-luck") for outliers in judged)
    return [*stated(report, judged, too_few=[], unlined=0), *once_each(report, luck)]


def _results(outliers: Outliers) -> pd.DataFrame:
    """`outliers.table`, with each unit's own figures. One with too few cases has none."""
    evidence, own = outliers.evidence, outliers.flags.table[["own_low", "own_high"]]
    figures = evidence.figures.assign(value=evidence.compared).join(own)
    figures = figures.join(evidence.data.units.filter(["note"]))
    if len(unranked := evidence.data.unranked):
        figures = pd.concat([figures, unranked.filter(["group"])], ignore_index=True)
    return outliers.table.join(figures.drop(columns=outliers.table.columns, errors="ignore"))


def status_column(statuses: pd.Series, terms: Terms) -> Column:
    """Return each unit's verdict, in a reader's words."""
    order = [float(STATUSES.index(status)) for status in statuses]
    shades = [STATUS_LOOKS[status].pale for status in statuses]
    verdicts = map(terms.verdict, statuses)
    return text_column(gettext("Result"), verdicts, filter=True, sort_by=order, shades=shades)


def _columns(rows: pd.DataFrame, outliers: Outliers, terms: Terms) -> list[Column]:
    evidence, display = outliers.evidence, terms.display
    blank = np.where(rows["status"].isin([TOO_FEW, INCOMPLETE]), gettext("not shown"), terms.hidden)

    def shown(column: Column, name: str) -> Column:
        cells = np.where(rows[name].isna(), blank, column.cells).tolist()
        return column.model_copy(update={"cells": cells})

    spans = [
        span(display.cell(low), display.cell(high)) if pd.notna(low) else ""
        for low, high in zip(rows["own_low"], rows["own_high"], strict=True)
    ]
    heading = (gettext("Adjusted") if evidence.adjusted else gettext("Figure")) + display.units
    labels = rows.filter(["group"] * terms.grouped).assign(name=noted(rows["name"], rows))
    interval = gettext("%(level)s interval", level=terms.level)
    columns = [
        *label_columns(terms, labels, optional=False),
        shown(number_column(heading, rows["value"], display.cell), "value"),
        shown(text_column(interval, spans, numeric=True), "own_low"),
    ]
    if role := evidence.size_role:
        columns.append(shown(size_column(rows[role], terms), role))
    columns.append(status_column(rows["status"], terms))
    if len(outliers.periods) > 1:
        runs = rows["periods_running"].where(rows["periods_running"] > 0)
        columns.append(number_column(gettext("Periods running"), runs, number, gettext("none")))
    return columns


@for_readers
def heading(outliers: Outliers) -> Heading:
    return Heading(text=terms_of(outliers.evidence).say("every-unit.heading"))


@for_readers
def every_unit(outliers: Outliers) -> Table:
    """In place of a league table, for a report without ranks."""
    rows, terms = _results(outliers), policy_terms(outliers)
    table = terms.table("policy.every-unit", _columns(rows, outliers, terms))
    return ordered_table(table, rows, terms.settings.order, outliers.evidence.focus)


def who_is_out(outliers: Outliers) -> list[Block]:
    """Return a table of the units beyond the limits, if they are too many for a sentence."""
    terms = policy_terms(outliers)
    alarms, alerts = terms.facts["alarms"], terms.facts["alerts"]
    if max(len(alarms), len(alerts)) <= MOST_NAMED:
        return []
    rows = _results(outliers).iloc[alarms + alerts]
    if len(rows) > MOST_LISTED:
        rows = rows.iloc[: len(alarms) * (len(alarms) <= MOST_LISTED)]
    passage = terms.paragraphs("policy.who-is-out", listed_here=len(rows))
    if rows.empty:
        return [Prose(paragraphs=passage[1:], style="note")]
    return [captioned_table(passage, _columns(rows, outliers, terms))]


def status_counts(outliers: Outliers) -> Table:
    """Return each period's line, and how many units have each status."""
    terms, history = terms_of(outliers.evidence), outliers.history
    counts = pd.crosstab(history["period"], history["status"])
    periods = [judged.evidence.period for judged in outliers.periods]
    lines = [judged.reference for judged in outliers.periods]
    columns = [
        text_column("Period", (period or "All" for period in periods), names_row=True),
        number_column("Line", lines, terms.display.text),
        *(number_column(capital(s), counts[s][periods], number) for s in STATUSES if s in counts),
    ]
    return captioned_table(words(outliers, "counts"), columns)


def exercise(outliers: Outliers) -> Exercise:
    """Return an exercise on the outlier policy."""
    return set_exercise(policy_terms(outliers), "exercise.policy")
