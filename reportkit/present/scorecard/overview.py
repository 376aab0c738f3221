"""The grid of units by indicators, its key, and what luck alone would put in it."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import pdtrc

from reportkit.blocks import Block, Column, KeyFigures, Prose, Table
from reportkit.models.fitted import UNEQUAL
from reportkit.present.about import common_line, line_of
from reportkit.present.looks import NO_FIGURE, STATUS_LOOKS
from reportkit.present.sections import for_readers
from reportkit.present.tables.columns import captioned_table, plain_values, row_columns, text_column
from reportkit.present.tables.league_table import (
    notes_table,
    ordered_table,
    row_order,
    with_excerpt,
    without_groups,
)
from reportkit.present.terms import terms_of
from reportkit.present.views.build import release_of
from reportkit.present.views.cards import unit_tables
from reportkit.ranks.policy import BETTER, GRADED, WORSE
from reportkit.ranks.scorecard import Scorecard, Scored
from reportkit.release.terms import line_heading
from reportkit.text.words import number, shortened

_MARKS = {status: look.mark or "·" for status, look in STATUS_LOOKS.items()}
MOST_IN_WORDS = 6  # indicators whose figures fit across a page. More get a mark each.
MOST_CELLS_PRINTED, MOST_ROWS_PRINTED = 10_000, 500
MOST_ROWS = 240  # in the profiles that a report shows: 40 units by 6 indicators, or 12 by 20


def key_figures(card: Scorecard) -> KeyFigures:
    """Return the numbers of units and of results beyond each limit."""
    words = terms_of(card).paragraphs(
        "key-figures.scorecard",
        units=len(card.units),
        indicators=len(card.indicators),
        alarms=card.count("alarm"),
        alerts=card.count("alert"),
        better=card.count(*BETTER),
        line=common_line(card),
    )
    return KeyFigures(figures=list(zip(words[::2], words[1::2], strict=True)))


def indicators(card: Scorecard) -> Table:
    """Return what each is, how its units fared, and whether they can be ranked on it."""
    terms, rows = terms_of(card), []
    for place, scored in enumerate(card, 1):
        outliers, model = scored.outliers, scored.ranking.model
        rows.append(
            (
                f"{place}. {scored.name}",
                scored.evidence.period,
                str(scored.settings.better),
                terms_of(model).display.text(outliers.flags.reference),
                *(number(outliers.count(*some)) for some in (GRADED, WORSE, BETTER)),
                terms.say("scorecard.supported", support=model.support),
            )
        )
    lines: dict[str, list[str]] = {}
    for place, scored in enumerate(card, 1):
        lines.setdefault(line_of(scored.outliers.flags), []).append(str(place))
    against = sorted({scored.outliers.flags.against for scored in card})
    line = terms.say(
        "scorecard.line-heading", line=common_line(card), lines=len(lines), against=against
    )
    labels = [
        "Indicator",
        "Period",
        "Good is",
        line,
        "Judged",
        "Worse",
        "Better",
        "Can they be ranked?",
    ]
    columns = row_columns(labels, rows, range(3, 7))[: None if card.settings.show_ranks else -1]
    columns = [column for column in columns if any(column.cells)]
    return captioned_table(terms.paragraphs("table.indicators", lines=lines), columns)


@for_readers
def grid(card: Scorecard) -> list[Table]:
    """Return the grid of units by indicators; and if too long to print, those furthest out."""
    terms, statuses, units = terms_of(card), card.grid.fillna(NO_FIGURE), card.units
    in_words = len(card.indicators) <= MOST_IN_WORDS
    if not terms.grouped:
        units = units.drop(columns="group", errors="ignore")
    columns = [text_column(terms.heading, without_groups(units), names_row=True)]
    if terms.grouped:
        columns.append(text_column(terms.group_label, units["group"], filter=True))
    periods = {scored.evidence.period for scored in card}
    for place, scored in enumerate(card, 1):
        column = _column(scored, place, statuses[scored.name], in_words)
        if in_words and len(periods) > 1 and (period := scored.evidence.period):
            column = column.model_copy(update={"label": f"{column.label}, {period}"})
        columns.append(column)
    found = set(statuses.to_numpy().ravel())
    caption, *notes = terms.paragraphs(
        "table.grid",
        units=len(units),
        indicators=len(card.indicators),
        line=common_line(card),
        period=min(periods) if len(periods) == 1 else None,
        in_words=in_words,
        marks={status: mark for status, mark in _MARKS.items() if status in found},
    )
    order = "group" if terms.grouped and terms.settings.order == "group" else "name"
    settings = terms.settings.model_copy(update={"order": order})
    table = ordered_table(units, settings, columns, caption, notes, card.highlighted.tolist())
    if statuses.size <= MOST_CELLS_PRINTED:
        return [_under_benchmark(table, card) if in_words else table]
    in_order = statuses.loc[table.units or []]
    for shown in ([*WORSE, *BETTER], list(WORSE), ["alarm"]):
        rows = np.flatnonzero(in_order.isin(shown).any(axis=1))
        if len(rows) <= MOST_ROWS_PRINTED:
            break
    facts = {"rows": len(rows), "most": MOST_ROWS_PRINTED, "units": len(units)}
    caption, note = terms.paragraphs(
        "table.grid-excerpt", shown=shown, line=common_line(card), **facts
    )
    whole, printed = with_excerpt(table, rows[:MOST_ROWS_PRINTED].tolist(), note)
    both = whole, printed.model_copy(update={"caption": caption})
    return [_under_benchmark(each, card) if in_words else each for each in both]


def _under_benchmark(table: Table, card: Scorecard) -> Table:
    """Return the grid with a first row for what its units are compared with."""
    lines = [terms_of(s.evidence).display.cell(s.outliers.flags.reference) for s in card]
    blanks = [""] * (len(table.columns) - len(lines) - 1)
    firsts = [line_heading(common_line(card)), *blanks, *lines]
    columns = [
        column.model_copy(
            update={
                "cells": [first, *column.cells],
                "shades": column.shades and ["", *column.shades],
                "sort_by": column.sort_by and [None, *column.sort_by],
            }
        )
        for first, column in zip(firsts, table.columns, strict=True)
    ]
    changes = {"units": ["", *(table.units or ())], "highlight": [n + 1 for n in table.highlight]}
    return table.model_copy(update=changes | {"columns": columns, "pinned": 1})


def _column(scored: Scored, place: int, statuses: pd.Series, in_words: bool) -> Column:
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
    return text_column(scored.name + display.units, cells, **looks)


@for_readers
def luck(card: Scorecard) -> Prose:
    """Return how many results chance alone would put beyond the limits."""
    paragraphs = terms_of(card).paragraphs(
        "scorecard.luck",
        line=common_line(card),
        judged=card.count(*GRADED),
        luck=card.luck,
        worse=card.count(*WORSE),
        alarms=card.count("alarm"),
        beyond_luck=_is_beyond(card.count(*WORSE), card.luck.worse),
        alarms_beyond_luck=_is_beyond(card.count("alarm"), card.luck.alarms),
        smoothed=any(scored.settings.smoothed for scored in card),
    )
    return Prose(paragraphs=paragraphs)


def _is_beyond(count: int, by_luck: float) -> bool:
    return count > 0 and pdtrc(count - 1, by_luck) < UNEQUAL


def profiles(card: Scorecard) -> list[Block]:
    """Return the table of a unit's card for each unit in focus; or for all, if they are few."""
    terms, units, most = terms_of(card), card.units, MOST_ROWS // len(card.indicators)
    wanted = card.highlighted if len(card.highlighted) or len(units) > most else units.index
    drawn = units.loc[wanted]
    drawn = drawn.iloc[row_order(drawn, "name")[:most]]
    facts = {"drawn": len(drawn), "wanted": len(wanted), "units": len(units)}
    blocks: list[Block] = [Prose(paragraphs=terms.paragraphs("scorecard.profiles", **facts))]
    for unit in drawn["unit"]:
        own = release_of(card, None).unit(unit)
        blocks += [t.model_copy(update={"caption": own.subject}) for t in unit_tables(own)]
    return blocks


@for_readers
def notes(card: Scorecard) -> list[Table]:
    """Return each note once, with the units that it is about."""
    rows = card.units.assign(note=[card.notes.get(unit, "") for unit in card.units["unit"]])
    return notes_table(terms_of(card), rows, card.units["unit"].iloc[card.highlighted])
