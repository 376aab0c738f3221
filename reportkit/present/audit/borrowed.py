"""What a reviewer needs to follow borrowing: what went in, what was learnt, and the test's rows."""

from typing import TYPE_CHECKING

import numpy as np

from reportkit.blocks import Block, Table
from reportkit.present.audit.steps import ROWS_SHOWN, plain
from reportkit.present.tables.columns import (
    captioned_table,
    facts_table,
    number_column,
    text_column,
    with_interval,
)
from reportkit.release.terms import Terms
from reportkit.text.words import number, significant

if TYPE_CHECKING:
    from reportkit.models.borrowing import Borrowing, Loan
    from reportkit.stats.borrowing.held_out import HeldOut
    from reportkit.stats.borrowing.series import PeriodData

PERIODS_SHOWN = 5


def workings(terms: Terms, borrowing: "Borrowing") -> list[Block]:
    """In an index, of the measure that weighs most."""
    loan = borrowing.loans[borrowing.main]
    facts = {
        "measure": loan.label if len(borrowing.loans) > 1 else "",
        "years": bool(loan.past),
        "neighbours": loan.adjacency is not None,
    }
    return [_inputs(terms, loan, facts), _variation(terms, loan, facts)]


def _own(period: "PeriodData", units: int) -> np.ndarray:
    levels = np.full(units, np.nan)
    levels[period.present] = period.own[0] - period.pooled
    return np.where(period.hidden, np.nan, levels)


def _inputs(terms: Terms, loan: "Loan", facts: dict[str, object]) -> Table:
    units, rows = len(terms.names), slice(ROWS_SHOWN)
    periods = list(loan.periods.items())[-PERIODS_SHOWN:]
    values = {name or "Own": _own(period, units) for name, period in periods}
    if loan.adjacency is not None:
        latest = _own(periods[-1][1], units)
        known = loan.adjacency @ np.isfinite(latest)
        values["Neighbours"] = loan.adjacency.sum(axis=1)
        values["Their mean"] = (
            loan.adjacency @ np.nan_to_num(latest) / np.where(known, known, np.nan)
        )
    values["With borrowing"] = loan.levels.mean - loan.levels.origin
    columns = [text_column(terms.heading, terms.names[rows], names_row=True)]
    columns += [number_column(label, column[rows], _short) for label, column in values.items()]
    caption, *notes = terms.paragraphs("borrowing.inputs", **facts)
    caption = terms.say("audit.first-rows", caption=caption, units=units, shown=ROWS_SHOWN)
    return captioned_table([caption, *notes], columns)


def _short(value: float) -> str:
    return number(value) if value % 1 == 0 else significant(value, 3)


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
        label: with_interval(_short, *np.quantile(values, [0.5, tail, 1 - tail]))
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
    values = {"y": test.figure, "s²": test.noise, "v": test.level_variance}
    for name, predicted, loss in zip(("without", "with"), test.predicted, losses, strict=True):
        values |= {f"p, {name}": predicted, f"Loss, {name}": loss}
    columns = [
        text_column(terms.heading, (terms.names[u] for u in test.units[rows]), names_row=True)
    ]
    columns += [number_column(label, column[rows], plain) for label, column in values.items()]
    words = terms.paragraphs(
        "borrowing.held-out-rows",
        shown=len(rows),
        scored=len(test.units),
        shared_errors=np.average(test.figure - test.predicted, 1, test.weight),
        counts=latest.observations.family.is_count,
        pooled=test.pooled,
    )
    return [captioned_table(words, columns)]
