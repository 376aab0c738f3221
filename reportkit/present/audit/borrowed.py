"""What a reviewer needs to follow borrowing: what went in, what was learnt, and the test's rows."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from reportkit.blocks import Block, Table
from reportkit.present.audit.blocks import listing
from reportkit.present.audit.steps import ROWS_SHOWN, by_unit
from reportkit.present.tables.columns import (
    NOT_AVAILABLE,
    facts_table,
    with_interval,
)
from reportkit.release.terms import Terms
from reportkit.text.words import significant

if TYPE_CHECKING:
    from reportkit.models.borrowing import Borrowing, Loan
    from reportkit.stats.borrowing.held_out import HeldOut
    from reportkit.stats.borrowing.series import PeriodData

PERIODS_SHOWN = 5


def workings(terms: Terms, borrowing: "Borrowing", focus: list[int]) -> list[Block]:
    """In an index, of the measure that weighs most."""
    loan = borrowing.loans[borrowing.main]
    facts = {
        "measure": loan.label if len(borrowing.loans) > 1 else "",
        "years": bool(loan.past),
        "neighbours": loan.adjacency is not None,
    }
    return [_inputs(terms, loan, facts, focus), _variation(terms, loan, facts)]


def _own(period: "PeriodData", units: int) -> np.ndarray:
    levels = np.full(units, np.nan)
    levels[period.present] = period.own[0] - period.pooled
    return np.where(period.hidden, np.nan, levels)


def _inputs(terms: Terms, loan: "Loan", facts: dict[str, object], focus: list[int]) -> Table:
    units, periods = len(terms.names), list(loan.periods.items())[-PERIODS_SHOWN:]
    values = {name or "Own": _own(period, units) for name, period in periods}
    if loan.adjacency is not None:
        latest = _own(periods[-1][1], units)
        known = loan.adjacency @ np.isfinite(latest)
        values["Neighbours"] = loan.adjacency.sum(axis=1)
        values["Their mean"] = (
            loan.adjacency @ np.nan_to_num(latest) / np.where(known, known, np.nan)
        )
    values["With borrowing"] = loan.levels.mean - loan.levels.origin
    passage = terms.paragraphs("borrowing.inputs", **facts)
    return by_unit(replace(terms, hidden=NOT_AVAILABLE), passage, values, focus)


def _variation(terms: Terms, loan: "Loan", facts: dict[str, object]) -> Table:
    lasting, fading, kept, field, field_kept, departing = loan.levels.variation.T
    if loan.past:
        drawn = {
            "SD of the lasting effect a": lasting,
            "SD of the fading effect f": fading,
            "Its correlation φ across a step of time": kept,
        }
    else:
        drawn = {"SD of the units' own effects, a + f": np.hypot(lasting, fading)}
    if loan.adjacency is not None:
        drawn["Scale σ of the pattern s"] = field
        if loan.past:
            drawn["The pattern's correlation across a step of time"] = field_kept
    drawn["Share of units with a departure d"] = departing
    tail = (1 - terms.settings.level) / 2
    spans = {
        label: with_interval(significant, *np.quantile(values, [0.5, tail, 1 - tail]))
        for label, values in drawn.items()
    }
    caption, *notes = terms.paragraphs("borrowing.variation", sweeps=len(lasting), **facts)
    return facts_table(caption, spans, notes)


def held_out_rows(terms: Terms, loan: "Loan", test: "HeldOut", losses: np.ndarray) -> list[Block]:
    """The first few of the units that were scored, and whose figures may be shown."""
    *_, latest = loan.periods.values()
    hidden = np.broadcast_to(latest.hidden, len(terms.names))[test.units]
    if not len(rows := np.flatnonzero(~hidden)[:ROWS_SHOWN]):
        return []
    values = {terms.heading: np.array(terms.names, object)[test.units]}
    values |= {"y": test.figure, "s²": test.noise, "v": test.level_variance}
    for name, predicted, loss in zip(("without", "with"), test.predicted, losses, strict=True):
        values |= {f"p, {name}": predicted, f"Loss, {name}": loss}
    words = terms.paragraphs(
        "borrowing.held-out-rows",
        shown=len(rows),
        scored=len(test.units),
        shared_errors=np.average(test.figure - test.predicted, 1, test.weight),
        counts=latest.observations.family.is_count,
        pooled=test.pooled,
    )
    return [listing(words, {label: column[rows] for label, column in values.items()})]
