"""The outlier policy in words, who is out, and `outliers.csv`."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from reportkit.blocks import Block, Column, Dataset, Heading, Prose, Table
from reportkit.data.roster.unranked import fewest_cases
from reportkit.present.about import Report, common_line, line_of, once_each
from reportkit.present.looks import STATUS_LOOKS
from reportkit.present.sections import Exercise, for_readers, set_exercise
from reportkit.present.tables.columns import captioned_table, number_column, text_column
from reportkit.present.tables.league_table import noted, ordered_table, row_order, size_column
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
from reportkit.text.language import gettext
from reportkit.text.words import (
    capital,
    number,
    span,
)

__all__ = [
    "download",
    "every_unit",
    "exercise",
    "heading",
    "statement",
    "status_counts",
    "statuses_of",
    "who_is_out",
]

MOST_NAMED = 8  # in a sentence
MOST_LISTED = 100  # in the table of alarms and alerts


def statuses_of(ranking: Ranking, flags: Flags | None = None) -> Outliers:
    """Return the policy applied to `flags`, or to the usual ones if the notebook made none."""
    return apply_policy(flags or _usual_flags(ranking))


@lru_cache(maxsize=1)
def _usual_flags(ranking: Ranking) -> Flags:
    return flag_outliers(ranking.model, target_of(ranking.evidence))


def _by_name(outliers: Outliers, *kinds: Sequence[str]) -> list[list[int]]:
    """For each set of statuses, who has one. Any other order would be a ranking."""
    order = row_order(outliers.table, "name")
    return [order[np.isin(order, outliers.having(*statuses))].tolist() for statuses in kinds]


def facts_of(outliers: Outliers) -> dict[str, Any]:
    evidence, flags, table = outliers.evidence, outliers.flags, outliers.table
    settings, benchmark = evidence.settings, evidence.data.benchmark
    printed = (
        printed_sides(evidence, flags.reference, level) is not None
        for level in (settings.alert, settings.alarm)
    )
    runs = table["periods_running"].to_numpy()
    worse, alarms, alerts, better = _by_name(outliers, WORSE, ["alarm"], ["alert"], BETTER)
    repeated = [unit for unit in worse if runs[unit] > 1]
    terms = terms_of(evidence)
    return {
        "line": line_of(flags),
        "against": flags.against,
        "reference": flags.reference,
        "period": evidence.period,
        "alert": settings.alert,
        "alarm": settings.alarm,
        "judged": outliers.count(*GRADED),
        "alarms": alarms,
        "alerts": alerts,
        "better": better,
        "surest": outliers.count("alarm", "much better"),
        "repeated": repeated,
        "periods": len(outliers.periods),
        "unlined": len(evidence.past) + 1 - len(outliers.periods),
        "overlap": outliers.overlap,
        "most": MOST_NAMED,
        "lucky_alerts": outliers.by_luck(settings.alert),
        "lucky_alarms": outliers.by_luck(settings.alarm),
        "test": "interval" if any(printed) else evidence.family,
        "smoothed": bool(settings.smoothed),
        "overdispersion": settings.overdispersion,
        "conventional": settings.overdispersion and settings.method == "published",
        "fewest": fewest_cases(settings, evidence.size_role),
        "role": evidence.size_role,
        "too_few": table["name"][table["status"] == TOO_FEW].map(terms.noun.called).tolist(),
        "withheld": outliers.count(WITHHELD),
        "approximate": bool(benchmark and np.any(benchmark.rows.get("rounded", False))),
    }


def words(outliers: Outliers, passage: str) -> list[str]:
    return terms_of(outliers.evidence).paragraphs(f"policy.{passage}", **facts_of(outliers))


@for_readers
def statement(outliers: Outliers) -> Prose:
    """Return how each unit is judged."""
    return Prose(paragraphs=words(outliers, "statement"))


def stated(report: Report, judged: Sequence[Outliers], **instead: Any) -> list[str]:
    """Return the policy, said once as far as it can be, and without any benchmark's value."""
    every = [facts_of(outliers) | instead for outliers in judged]
    shared = {name: max(facts[name] for facts in every) for name in ("periods", "overlap")}
    if len({facts["test"] for facts in every}) > 1:
        shared["test"] = None
    exact = {
        "line": common_line(report) if isinstance(report, Scorecard) else every[0]["line"],
        "against": None,
    }
    said = (
        terms_of(outliers.evidence).paragraphs(
            "policy.statement", **facts | shared | ({} if facts["approximate"] else exact)
        )
        for outliers, facts in zip(judged, every, strict=True)
    )
    return once_each(report, said)


def for_a_sheet(report: Report, judged: Sequence[Outliers]) -> list[str]:
    """Return the policy and what luck does under it, naming no unit."""
    luck = (terms_of(o.evidence).paragraphs("focus.sheet-luck", **facts_of(o)) for o in judged)
    return [*stated(report, judged, too_few=[], unlined=0), *once_each(report, luck)]


def results(outliers: Outliers) -> pd.DataFrame:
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
    columns = [text_column(terms.heading, noted(rows["name"], rows), names_row=True)]
    if terms.grouped:
        columns.append(text_column(terms.group_label, rows["group"], filter=True))
    columns += [
        shown(number_column(heading, rows["value"], display.cell), "value"),
        shown(
            text_column(gettext("%(level)s interval", level=terms.level), spans, numeric=True),
            "own_low",
        ),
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
    rows, terms = results(outliers), terms_of(outliers.evidence)
    caption, *notes = words(outliers, "every-unit")
    columns, focus = _columns(rows, outliers, terms), outliers.evidence.focus.tolist()
    return ordered_table(rows, terms.settings, columns, caption, notes, focus)


def who_is_out(outliers: Outliers) -> list[Block]:
    """Return a table of the units beyond the limits, if they are too many for a sentence."""
    alarms, alerts = _by_name(outliers, ["alarm"], ["alert"])
    if max(len(alarms), len(alerts)) <= MOST_NAMED:
        return []
    terms, rows = terms_of(outliers.evidence), results(outliers).iloc[alarms + alerts]
    if len(rows) > MOST_LISTED:
        rows = rows.iloc[: len(alarms) * (len(alarms) <= MOST_LISTED)]
    passage = terms.paragraphs("policy.who-is-out", listed_here=len(rows), **facts_of(outliers))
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
    return set_exercise(terms_of(outliers.evidence), "exercise.policy", **facts_of(outliers))


def download(outliers: Outliers) -> Dataset:
    """Return `outliers.csv`, for a notebook that does not give `downloads` its outliers."""
    from reportkit.present.views.files import outliers_file

    return outliers_file(terms_of(outliers.evidence), outliers.table, words(outliers, "statement"))
