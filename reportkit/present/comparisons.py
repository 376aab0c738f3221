"""What changed since the last edition, and how each unit stands to its peers."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import compress
from textwrap import fill

import numpy as np
import pandas as pd

from reportkit.blocks import Block, Figure, Prose, Table
from reportkit.present.figure import INK, canvas, captioned, styled
from reportkit.present.figures.marks import MOST_AS_VECTORS, by_status, legend_above
from reportkit.present.sections import section
from reportkit.present.tables.columns import row_columns
from reportkit.present.views.cards import results_table
from reportkit.release.model import Measure, Release, Result, Revision
from reportkit.text.language import N_
from reportkit.text.words import capital

MOST_PANELS = 12
WORSE, BETTER = ("alarm", "alert"), ("much better", "better")
_CHANGES = [
    *(N_("newly worse"), N_("still worse"), N_("no longer worse")),
    *(N_("newly better"), N_("still better"), N_("no longer better")),
]


def main_points(release: Release) -> Iterator[str]:
    """Yield one on the last edition, and one on peers, for a report that has them."""
    terms, called = release.terms, {unit.unit: unit.name for unit in release.units}
    if since := release.since:
        counts = Counter(each.change for each in release.revisions)
        newly = [each.name for each in release.revisions if each.change == "newly worse"]
        several = len(release.indicators) > 1
        names = list(map(terms.noun.called, dict.fromkeys(newly)))
        yield terms.say("points.since", since=since, counts=counts, names=names, several=several)
    if measures := [measure for measure in release.measures if measure.peers]:
        rows = [row for row in release.results if row.peer_value is not None]
        worse = Counter(called[row.unit] for row in rows if row.peer_status in WORSE)
        yield terms.say(
            "points.peers",
            peers=measures[0].peers,
            several=len(release.indicators) > 1,
            judged=len(rows),
            worse=worse.total(),
            better=sum(row.peer_status in BETTER for row in rows),
            names=[terms.noun.called(name) for name, _ in worse.most_common()],
        )


def since_last_edition(release: Release) -> list[Block]:
    """Return who is newly, still or no longer out, who came or went, and what was restated."""
    if not (since := release.since):
        return []
    terms, having = release.terms, defaultdict(list)
    for each in release.revisions:
        having[each.change].append(each)
    names = {change: [each.name for each in having[change]] for change in ("joined", "left")}
    count = len(having["restated"])
    said = terms.paragraphs("revisions.summary", since=since, restated=count, **names)
    words = Prose(paragraphs=[*said, *since.notes])
    verdicts = _verdicts(release, [each for change in _CHANGES for each in having[change]])
    return section(terms.say("what-changed.heading"), words, verdicts, restated(release), level=2)


def _verdicts(release: Release, revisions: list[Revision]) -> Table | None:
    terms, rows = release.terms, []
    for each in revisions:
        verdicts = (terms.verdict(str(status or "not judged")) for status in (each.was, each.now))
        change = terms.say_in_bulk("revisions.change", revision=each)
        rows.append((each.name, each.measure, change, *verdicts))
    if not rows:
        return None
    labels = [terms.heading, *terms.paragraphs("revisions.verdict-columns")]
    name, measure, kind, *rest = row_columns(labels, rows)
    first = [name, measure] if len(release.indicators) > 1 else [name]
    columns = [*first, kind.model_copy(update={"filter": True}), *rest]
    return terms.table("table.revised-verdicts", columns)


def restated(release: Release) -> Table | None:
    """Return the figures that the last edition gave otherwise, as they were and as they are."""
    terms, measures = release.terms, {measure.key: measure for measure in release.measures}

    def figure(each: Revision, when: str) -> str:
        parts = (getattr(each, f"{when}_{name}") for name in ("adjusted", "events", "denominator"))
        facts = dict(zip(("adjusted", "events", "size"), parts, strict=True))
        show = measures[each.measure].display.text
        return terms.say_in_bulk("revisions.figure", show=show, value=getattr(each, when), **facts)

    rows = []
    for each in (each for each in release.revisions if each.change == "restated"):
        was, now = figure(each, "was"), figure(each, "now")
        cause = terms.say_in_bulk("revisions.cause", cause=each.cause)
        rows.append((each.name, measures[each.measure].name, each.period, was, now, cause))
    if not rows:
        return None
    columns = row_columns([terms.heading, *terms.paragraphs("revisions.figure-columns")], rows)
    varies = (
        not release.subject or release.is_group,
        len(release.measures) > 1,
        any(columns[2].cells),
    )
    return terms.table("table.restated", [*compress(columns, varies), *columns[3:]])


def with_peers(release: Release) -> list[Block]:
    """Return how peers are chosen, the figure against their number, and who differs from them."""
    if not (measures := [measure for measure in release.measures if measure.peers]):
        return []
    terms, rows = release.terms, [row for row in release.results if row.peer_status]
    lonely = len({row.unit for row in rows if row.peer_status == "too few peers"})
    words = terms.prose("peers.method", peers=measures[0].peers, line=release.line, lonely=lonely)
    out = [row for side in (*WORSE, *BETTER) for row in rows if row.peer_status == side]
    table = results_table(release, out, "table.peers", places=False) if out else None
    if table:  # it is long, and the spines are against the benchmark
        columns = [column.model_copy(update={"bars": None}) for column in table.columns]
        table = table.model_copy(update={"columns": columns})
    curves = [measure for measure in measures if measure.peers and measure.peers.curve]
    figure = _against_the_number(release, curves[:MOST_PANELS]) if curves else None
    return section(terms.say("peers.heading"), words, figure, table, level=2)


@styled
def _against_the_number(release: Release, measures: list[Measure]) -> Figure:
    terms, across = release.terms, min(len(measures), 2 if len(measures) < 7 else 3)
    down = -(-len(measures) // across)
    figure, panels = canvas(1.9 + 1.5 * down, nrows=down, ncols=across, squeeze=False)
    compared = [row for row in release.results if row.peer_value is not None]
    rows, drawn = pd.DataFrame(compared, columns=Result._fields), []
    for axes, measure in zip(panels.flat, measures, strict=False):
        assert measure.peers
        own = rows[rows["measure"] == release.measures.index(measure)].dropna(subset="value")
        times, (x, y) = measure.display.multiplier, np.transpose(measure.peers.curve)
        own = own.assign(measure=measure.name, **times * own[["value", "peer_value"]])
        axes.plot(x, times * y, color=INK, lw=1, label=terms.say("peers.curve"))
        for label, (mark, mask) in by_status(own["peer_status"], terms).items():
            size = 4.5 if len(own) < 100 else 2.5
            axes.plot(own["peer"][mask], own["value"][mask], ms=size, label=label, **mark.style)
        axes.set_title(fill(measure.name + measure.display.units, 90 // across))
        axes.set_xlabel(capital(measure.peers.label))
        axes.grid(axis="y")
        drawn.append(own)
    for axes in panels.flat[len(measures) :]:
        axes.remove()
    legend_above(panels.flat[0], ncols=3)
    data = pd.concat(drawn)[["unit", "measure", "peer", "value", "peer_value", "peer_status"]]
    return captioned(terms, "peers", figure, data, len(data) > MOST_AS_VECTORS, measures=measures)
