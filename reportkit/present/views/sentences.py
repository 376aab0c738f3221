"""What may fairly be said of each unit, or of a group."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import Any

from reportkit.blocks import OWN_NAMES, Value
from reportkit.release.model import Release, Result, Unit

MOST_QUOTED = 8  # a finding quotes no more, and an author may reword those


def answers(release: Release, units: Sequence[Unit], in_full: bool = False) -> list[str]:
    """Return for each unit the few sentences with which its card and its sheet open.

    `in_full` adds all its figures, for a reader who has no table.
    """
    terms, several = release.terms, len(release.indicators) > 1
    say = terms.say_in_bulk if len(units) > MOST_QUOTED else terms.say
    passage, gather = ("scorecard.unit", _statuses) if several else ("unit-sentence", _one_measure)

    def of(unit: Unit) -> str:
        if not (results := release.current.get(unit.unit)):
            return say("unit-left-out", unit=unit)
        facts = gather(release, results) | {"changes": release.changes_of[unit.unit]}
        return say(passage, unit=unit, in_full=in_full, several=several, **facts)

    return list(map(of, units))


def _statuses(release: Release, results: list[Result]) -> dict[str, Any]:
    having, trends, repeated = defaultdict(list), defaultdict(list), []
    for result in results:
        having[result.status].append(name := release.measures[result.measure].name)
        if trend := release.trend_of.get((result.unit, result.measure)):
            trends[trend.verdict].append(name)
        if result.status in ("alarm", "alert") and (result.periods_running or 0) > 1:
            repeated.append(name)
    peers = Counter(result.peer_status for result in results if result.peer_value is not None)
    facts = {"having": having, "peers": peers, "repeated": repeated, "trends": trends}
    return facts | {"line": release.line}


def _one_measure(release: Release, results: list[Result]) -> dict[str, Any]:
    row, *parts = results
    measure = release.measures[0]
    by_effect = sorted(parts, key=lambda part: part.contribution or 0)
    return {
        "row": row,
        "measure": measure,
        "period": measure.period(row.period),
        "trend": release.trend_of.get((row.unit, 0)),
        "by_period": release.by_period,
        "surely": release.surely,
        "borrowed": release.borrowed,
        "index": release.is_index,
        "parts": [(release.measures[part.measure].name, part) for part in by_effect],
        "exempt": len(release.measures) - len(results),
        "alert": release.settings.alert,
        "alarm": release.settings.alarm,
    }


def of_group(release: Release) -> list[str]:
    """Return the finding for the units of a release that holds one group."""
    current = chain.from_iterable(release.current.values())
    rows = [row for row in current if not release.measures[row.measure].is_part]
    latest = release.measures[0].periods[-1]
    placed = [row for row in rows if row.rank and row.period == latest.name]
    return release.terms.paragraphs(
        "focus.group",
        name=release.subject,
        members=len(release.units),
        scorecard=len(release.indicators) > 1,
        line=release.line,
        statuses=Counter(row.status for row in rows if row.status),
        trends=Counter(trend.verdict for trend in release.trends) if release.by_period else None,
        surely=release.surely,
        support=latest.support,
        units=placed and placed[0].units_ranked,
        top=sum(2 * (row.rank_high or 0) <= (row.units_ranked or 0) for row in placed),
        bottom=sum(2 * (row.rank_low or 0) >= (row.units_ranked or 0) + 2 for row in placed),
    )


def own_names(sheet: Release) -> dict[str, Value]:
    """Return what a sheet's `text` can print of its subject. A rank comes with its interval."""
    names: dict[str, Value] = dict.fromkeys(OWN_NAMES) | {"name": sheet.subject}
    if sheet.is_group:
        return names | {"group": sheet.subject}
    (unit,), terms = sheet.units, sheet.terms
    names |= {"unit": unit.unit, "group": unit.group or None}
    if len(sheet.indicators) > 1:
        return names
    row = sheet.current[unit.unit][0]
    own = row.value if row.crude is None else row.crude
    rank, estimate, observed = terms.paragraphs("focus.own-names", row=row, observed=own)
    rank_if_shown = rank if terms.settings.show_ranks else None
    return names | {"rank": rank_if_shown, "estimate": str(estimate), "observed": str(observed)}
