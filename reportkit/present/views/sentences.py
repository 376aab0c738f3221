"""What may fairly be said of each unit, or of a group."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from reportkit.release.model import Release, Result, Unit

MOST_QUOTED = 8  # a finding quotes no more, and an author may reword those


def answers(release: Release, units: Iterable[Unit]) -> list[str]:
    """Return for each unit the few sentences with which its card and its sheet open."""
    return _said(release, list(units), in_full=False)


def sentences(release: Release, units: Iterable[Unit]) -> list[str]:
    """Return for each unit its answer and all the figures, for a reader who has no table."""
    return _said(release, list(units), in_full=True)


def _said(release: Release, units: list[Unit], in_full: bool) -> list[str]:
    terms = release.terms
    say = terms.say_in_bulk if len(units) > MOST_QUOTED else terms.say

    def of(unit: Unit) -> str:
        if not (results := release.current.get(unit.unit)):
            return say("unit-left-out", unit=unit)
        several = len(release.indicators) > 1
        facts = (_statuses if several else _one_measure)(release, results)
        facts |= {"unit": unit, "in_full": in_full, "several": several}
        passage = "scorecard.unit" if several else "unit-sentence"
        return say(passage, changes=release.changes_of[unit.unit], **facts)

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
    rows = [
        row
        for results in release.current.values()
        for row in results
        if not release.measures[row.measure].is_part
    ]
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
