"""A scorecard's grid of units by indicators."""

from typing import Any

import numpy as np
import pandas as pd

from reportkit.blocks import Column, Table
from reportkit.present.about import card_terms, common_line
from reportkit.present.looks import NO_FIGURE, STATUS_LOOKS
from reportkit.present.sections import for_readers
from reportkit.present.tables.columns import plain_values, text_column
from reportkit.present.tables.league_table import (
    label_columns,
    ordered_table,
    with_excerpt,
    without_groups,
)
from reportkit.present.terms import terms_of
from reportkit.ranks.policy import BETTER, GRADED, WORSE
from reportkit.ranks.scorecard import Scorecard, Scored
from reportkit.release.terms import line_heading
from reportkit.text.words import shortened

_MARKS = {status: look.mark or "·" for status, look in STATUS_LOOKS.items()}
MOST_IN_WORDS = 6  # indicators whose figures fit across a page. More get a mark each.
MOST_CELLS_PRINTED, MOST_ROWS_PRINTED = 10_000, 500


@for_readers
def grid(card: Scorecard) -> list[Table]:
    """Return the grid of units by indicators; and if too long to print, those furthest out."""
    terms, statuses, units = card_terms(card), card.grid.fillna(NO_FIGURE), card.units
    in_words = len(card.indicators) <= MOST_IN_WORDS
    if not terms.grouped:
        units = units.drop(columns="group", errors="ignore")
    columns = label_columns(terms, units.assign(name=without_groups(units)), optional=False)
    periods = {scored.evidence.period for scored in card}
    for place, scored in enumerate(card, 1):
        columns.append(_column(scored, place, statuses[scored.name], in_words, len(periods) > 1))
    found = set(statuses.to_numpy().ravel())
    marks = {status: mark for status, mark in _MARKS.items() if status in found}
    period = min(periods) if len(periods) == 1 else None
    table = terms.table("table.grid", columns, period=period, in_words=in_words, marks=marks)
    order = "group" if terms.grouped and terms.settings.order == "group" else "name"
    table = ordered_table(table, units, order, card.highlighted)
    if statuses.size <= MOST_CELLS_PRINTED:
        return [_under_benchmark(table, card) if in_words else table]
    in_order = statuses.loc[table.units or []]
    for shown in ([*WORSE, *BETTER], list(WORSE), ["alarm"]):
        rows = np.flatnonzero(in_order.isin(shown).any(axis=1))
        if len(rows) <= MOST_ROWS_PRINTED:
            break
    facts = {"rows": len(rows), "most": MOST_ROWS_PRINTED, "shown": shown}
    caption, note = terms.paragraphs("table.grid-excerpt", **facts)
    whole, printed = with_excerpt(table, rows[:MOST_ROWS_PRINTED].tolist(), note)
    both = whole, printed.model_copy(update={"caption": caption})
    return [_under_benchmark(each, card) if in_words else each for each in both]


def _under_benchmark(table: Table, card: Scorecard) -> Table:
    """Return the grid with a first row for what its units are compared with."""
    lines = [terms_of(s.evidence).display.cell(s.outliers.flags.reference) for s in card]
    blanks = [""] * (len(table.columns) - len(lines) - 1)
    firsts = [line_heading(common_line(card)), *blanks, *lines]
    columns = []
    for first, column in zip(firsts, table.columns, strict=True):
        cells = {"cells": [first, *column.cells], "shades": column.shades and ["", *column.shades]}
        order = column.sort_by and [None, *column.sort_by]
        columns.append(column.model_copy(update=cells | {"sort_by": order}))
    changes = {"units": ["", *(table.units or ())], "highlight": [n + 1 for n in table.highlight]}
    return table.model_copy(update=changes | {"columns": columns, "pinned": 1})


def _column(scored: Scored, place: int, statuses: pd.Series, in_words: bool, dated: bool) -> Column:
    marks, shades = statuses.map(_MARKS), (STATUS_LOOKS[status].pale for status in statuses)
    grades = [GRADED.index(status) if status in GRADED else None for status in statuses]
    looks: dict[str, Any] = {"shades": list(shades), "sort_by": grades}
    terms = terms_of(scored.evidence)
    if not in_words:
        meanings = {mark: terms.verdict(status) for status, mark in _MARKS.items()}
        label = f"{place}. {shortened([scored.name], 32)[0]}"
        return text_column(label, marks, marks=meanings, **looks)
    evidence, display = scored.evidence, terms.display
    values = evidence.compared.set_axis(evidence.units["unit"]).dropna()
    figures = values.map(display.cell).astype("str").reindex(statuses.index, fill_value="")
    words = statuses.replace({"as expected": "", NO_FIGURE: _MARKS[NO_FIGURE]}).map(terms.verdict)
    cells = (figures + "\n" + words.astype("str")).str.strip()
    looks |= {"sort_by": plain_values(values.reindex(statuses.index)), "numeric": True}
    period = f", {evidence.period}" if dated and evidence.period else ""
    return text_column(scored.name + display.units + period, cells, **looks)
