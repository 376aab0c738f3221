"""A unit's results as tables, for its card on the page and for its sheet."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from operator import attrgetter
from typing import Any

import numpy as np

from reportkit.blocks import Bars, Cards, Column, Table
from reportkit.present.looks import NO_FIGURE, STATUS_LOOKS
from reportkit.present.tables.columns import (
    NOT_AVAILABLE,
    captioned_table,
    plain_values,
    text_column,
    with_interval,
)
from reportkit.present.views.sentences import answers
from reportkit.release.model import Measure, Release, Result
from reportkit.release.terms import Terms
from reportkit.text.language import N_, gettext
from reportkit.text.words import capital, number, out_of, places

MOST_PERIODS = 12  # in a history
SPINE = 101  # steps across a spine, whose middle one is the line
FURTHEST = 0.88  # of the way to a spine's end, which leaves room for some of an interval

Cell = Callable[[Result, Measure], str]


def cards(release: Release) -> Cards:
    """Return what a reader of the page sees on choosing each unit."""
    terms, units, facts = release.terms, release.units, []
    if len(release.indicators) == 1:
        rows = [release.current[unit.unit][0] for unit in units if unit.unit in release.current]
        facts = [*_figures(release, rows), *_travel(release, rows), *_places(release, rows)]
        facts += _counts(release, rows)
    return Cards(
        noun=terms.noun.one,
        units=[unit.unit for unit in units],
        names=[unit.name for unit in units],
        groups=[unit.group if terms.grouped else "" for unit in units],
        notes=[unit.note for unit in units],
        formerly=[unit.formerly for unit in units],
        sentences=answers(release, units),
        left_out=len(units) - len(release.current),
        facts=facts,
        tables=unit_tables(release),
        caveats=release.caveats,
    )


def unit_tables(release: Release, counts: bool = False) -> list[Table]:
    """Return those of the indicators, the history or an index's parts, with every unit's rows."""
    if len(release.indicators) > 1:
        return [results_table(release, every_indicator(release), "card.profile")]
    if release.is_index:
        return [_parts_table(release)]
    recent = {period.name for period in release.measures[0].periods[-MOST_PERIODS:]}
    rows = [result for result in release.results if result.period in recent or result.current]
    if len(recent) == 1 and not counts:
        return []
    return [results_table(release, rows, "card.history", counts)]


def every_indicator(release: Release) -> list[Result]:
    """Return a row for each unit and indicator, even where it has no figure."""
    return [
        own.get(position) or Result(unit.unit, position, measure.periods[-1].name, True)
        for unit in release.units
        if (own := {result.measure: result for result in release.current.get(unit.unit, ())})
        for position, measure in enumerate(release.indicators)
    ]


def _labels(release: Release, rows: list[Result], named: bool = False) -> list[Column]:
    """Return the columns that tell the rows apart."""
    names, periods = {unit.unit: unit.name for unit in release.units}, {r.period for r in rows}
    labels: dict[str, Cell] = {}
    if release.is_group or named:
        labels[release.terms.heading] = lambda row, _: names[row.unit]
    if len(release.indicators) > 1:
        labels[gettext("Indicator")] = lambda _, measure: measure.name + measure.display.units
    if len(periods) > 1 or (not labels and any(periods)):
        labels[gettext("Period")] = lambda row, _: row.period
    return [
        _column(release, rows, label, cell, names_row=position == 0)
        for position, (label, cell) in enumerate(labels.items())
    ]


def counts_table(release: Release, rows: list[Result]) -> Table | None:
    """Return the counts and places of a scorecard's rows, which its results have no room for."""
    travel = [*_travel(release, rows)] if _has_peers(rows) else []
    counts = [*_counts(release, rows)]
    if not (columns := [*counts, *travel, *_places(release, rows)]):
        return None
    facts = {"places": any(row.rank for row in rows), "blanks": _has_blanks(release, rows)}
    words = release.terms.paragraphs("focus.sheet-results", counts=counts, travel=travel, **facts)
    return captioned_table(words, [*_labels(release, rows), *columns])


def _has_peers(rows: list[Result]) -> bool:
    return any(row.peer_status for row in rows)


def _has_blanks(release: Release, rows: list[Result]) -> bool:
    blanks = ((row, release.measures[row.measure]) for row in rows if row.value is None)
    return any(_blank(row, measure) == measure.hidden for row, measure in blanks)


def results_table(
    release: Release, rows: list[Result], passage: str, counts: bool = False, places: bool = True
) -> Table:
    """Return a table of these rows, under the passage's caption."""
    terms, periods = release.terms, {row.period for row in rows}
    travel = passage != "card.history" and (places or not _has_peers(rows))
    columns = [
        *_labels(release, rows, named=passage == "table.peers"),
        *(_counts(release, rows) if counts else ()),
        *_figures(release, rows),
        *(_travel(release, rows) if travel else ()),
        *(_places(release, rows) if places else ()),
    ]
    words = terms.paragraphs(
        passage,
        period=min(periods) if len(periods) == 1 else "",
        line=release.line,
        rows=len(rows),
        spine=any(column.bars and column.bars.sides for column in columns),
        places=places and any(row.rank for row in rows),
        blanks=_has_blanks(release, rows),
        adjusted=any(row.crude is not None for row in rows),
    )
    return captioned_table(words, columns, units=[row.unit for row in rows])


def _column(release: Release, rows: list[Result], label: str, cell: Cell, **looks: Any) -> Column:
    cells = [cell(row, release.measures[row.measure]) for row in rows]
    return Column(label=label, cells=cells, **looks)


def _blank(row: Result, measure: Measure) -> str:
    if row.status in ("too few cases", "incomplete"):
        return gettext("not shown")
    return measure.hidden if row.status or row.estimate is not None else gettext(NO_FIGURE)


def _counts(release: Release, rows: list[Result]) -> Iterator[Column]:
    """Yield the figures that a provider must check against its own records."""
    sizes = {measure.denominator for measure in release.measures} - {""}
    whole = capital(*sizes) if len(sizes) == 1 and len(*sizes) <= 20 else gettext("Out of")
    labels = {"events": gettext("Events"), "denominator": whole, "expected": gettext("Expected")}
    for name, label in (labels | {"crude": gettext("Unadjusted")}).items():

        def cell(row: Result, measure: Measure, name: str = name) -> str:
            if name not in measure.counts:
                return gettext(NOT_AVAILABLE)
            if (value := getattr(row, name)) is None:
                return _blank(row, measure)
            if name == "crude":
                return measure.display.cell(value)
            return number(value, 1 if value % 1 and value < 1000 else 0)

        if any(name in measure.counts for measure in release.measures):
            yield _column(release, rows, label, cell, numeric=True)


def _figure(row: Result, measure: Measure) -> str:
    if row.value is None:
        return _blank(row, measure)
    if row.own_low is None or row.own_high is None:
        return measure.display.cell(row.value)
    return with_interval(measure.display.cell, row.value, row.own_low, row.own_high)


def _reference(row: Result, measure: Measure) -> str:
    reference = measure.period(row.period).reference
    return gettext(NOT_AVAILABLE) if reference is None else measure.display.cell(reference)


def _place(rank: int | None, low: int | None, high: int | None, size: int | None) -> str:
    if not (rank and low and high and size):
        return ""
    could_be = gettext("clear") if low == high == rank else places(low, high)
    return f"{out_of(rank, size)} ({could_be})"


def _figures(release: Release, rows: list[Result]) -> Iterator[Column]:
    """Yield the figure, the line and the verdict."""
    terms, is_alone = release.terms, len(release.indicators) == 1
    units = terms.display.units if is_alone else ""
    label = gettext("Score") if release.is_index else gettext("Figure")
    if all("crude" in measure.counts for measure in release.indicators):
        label = gettext("Adjusted figure")
    spines = None if is_alone and any(row.rank for row in rows) else _spines(release, rows)
    yield _column(release, rows, label + units, _figure, numeric=True, bars=spines)
    yield _column(release, rows, release.line_heading + units, _reference, numeric=True)
    if any(row.status for row in rows):
        statuses = [row.status for row in rows]
        yield _verdicts(terms, gettext("Result"), statuses, N_("not judged"))
    if _has_peers(rows):
        yield _column(release, rows, gettext("Peers") + units, _peers_figure, numeric=True)
        yield _verdicts(terms, gettext("Against peers"), [row.peer_status for row in rows])


def _verdicts(terms: Terms, label: str, statuses: list[str | None], blank: str = "") -> Column:
    shades = [STATUS_LOOKS[status or NO_FIGURE].pale for status in statuses]
    return text_column(label, (terms.verdict(each or blank) for each in statuses), shades=shades)


def _peers_figure(row: Result, measure: Measure) -> str:
    return "" if row.peer_value is None else measure.display.cell(row.peer_value)


def _travel(release: Release, rows: list[Result]) -> Iterator[Column]:
    """Yield the verdict of the period before, and the direction over all the periods."""
    terms, trends = release.terms, [release.trend_of.get((r.unit, r.measure)) for r in rows]
    if before := {row.last_period for row in rows if row.last_status}:
        label = gettext("Previous result")
        if len(before) == 1:
            label = gettext("Result in %(period)s", period=before.pop())
        yield _verdicts(terms, label, [row.last_status for row in rows])
    if any(trends):
        say = cache(lambda since, found: terms.say("card.direction", since=since, found=found))
        cells = [say(trend.first, trend.verdict) if trend else "" for trend in trends]
        yield Column(label=gettext("Direction"), cells=cells)


def _rank_bars(rows: list[Result]) -> Bars:
    return Bars(
        low=[row.rank_low for row in rows],
        point=[row.expected_rank for row in rows],
        high=[row.rank_high for row in rows],
        limit=max(row.units_ranked or 0 for row in rows),
    )


def _places(release: Release, rows: list[Result]) -> Iterator[Column]:
    is_alone = len(release.indicators) == 1
    if any(row.rank for row in rows):
        cells = [_place(r.rank, r.rank_low, r.rank_high, r.units_ranked) for r in rows]
        bars = _rank_bars(rows) if is_alone else None
        yield Column(label=gettext("Place (could be)"), cells=cells, numeric=True, bars=bars)
    if is_alone and any(row.group_rank for row in rows):
        within = attrgetter("group_rank", "group_rank_low", "group_rank_high", "group_size")
        label = gettext("In its %(group)s", group=release.terms.group.one)
        yield Column(label=label, cells=[_place(*within(row)) for row in rows], numeric=True)


@lru_cache(maxsize=64)
def _step(measure: Measure) -> float:
    """Return the steps along a spine for one unit of the measure, towards better."""
    line = measure.periods[-1].reference or 0
    reach = max((abs(dot.value - line) for dot in measure.dots), default=0) or float("inf")
    return FURTHEST * (SPINE - 1) / 2 / reach * (1 if measure.higher_is_better else -1)


def _spines(release: Release, rows: Iterable[Result]) -> Bars:
    """Return each figure and its interval, from the worst unit on the left to the best."""
    line_of = cache(lambda measure, period: release.measures[measure].period(period).reference)
    steps = list(map(_step, release.measures))
    facts = [
        (row.own_low, row.value, row.own_high, line_of(row.measure, row.period), steps[row.measure])
        for row in rows
    ]
    low, value, high, line, step = np.array(facts, dtype=float).reshape(-1, 5).T
    figures = np.where(np.isnan([low, value, high]) | np.isnan(value), value, [low, value, high])
    at = np.sort((SPINE + 1) / 2 + (figures - line) * step, axis=0).round(1)
    low, point, high = map(plain_values, at)
    sides = gettext("Worse"), gettext("Better")
    return Bars(low=low, point=point, high=high, limit=SPINE, sides=sides)


def _parts_table(release: Release) -> Table:
    """Return each unit's measures, from the one that pulls its score down most."""
    terms, parts = release.terms, (row for row in release.results if row.current and row.measure)
    rows = sorted(parts, key=lambda row: row.contribution or 0)

    def figure(row: Result, measure: Measure) -> str:
        if row.value is not None:
            return measure.display.cell(row.value)
        why = gettext(row.status or N_("missing"))
        estimate = measure.display.cell(row.estimate or 0)
        return gettext("%(why)s; put at %(estimate)s", why=why, estimate=estimate)

    def effect(row: Result, _: Measure) -> str:
        return terms.display.signed(row.contribution or 0)

    spines = _spines(release, rows)
    columns = [
        _column(release, rows, gettext("Measure"), lambda _, m: m.display.heading, names_row=True),
        _column(release, rows, gettext("Figure"), figure, numeric=True, bars=spines),
        _column(release, rows, gettext("Typical"), _reference, numeric=True),
        _column(release, rows, gettext("Part of its score"), effect, numeric=True),
    ]
    return captioned_table(terms.paragraphs("card.measures"), columns, units=[r.unit for r in rows])
