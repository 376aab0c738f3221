"""From a ranking, a comparison of periods or a scorecard to its Release."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from reportkit.blocks import Results, Value
from reportkit.data.roster.notes import notes_by_unit
from reportkit.data.table import NO_GROUP
from reportkit.likelihoods.likelihood import Likelihood
from reportkit.likelihoods.panel import Panel
from reportkit.present import about, policy
from reportkit.present.about import Report
from reportkit.present.figures.values import funnel_limits, sizes_of
from reportkit.present.tables.columns import plain_columns, records
from reportkit.present.tables.league_table import row_order
from reportkit.present.terms import (
    change_terms,
    display_of,
    on_its_side,
    surely,
    terms_of,
    trend_sentences,
)
from reportkit.present.views.revisions import with_revisions
from reportkit.ranks.change.result import RankChange
from reportkit.ranks.change.standings import roster
from reportkit.ranks.change.trends import directions
from reportkit.ranks.flags import Flags, own_limits
from reportkit.ranks.index import IndexRanking
from reportkit.ranks.policy import Outliers, Peers, measure_name
from reportkit.ranks.ranking import Ranking
from reportkit.ranks.scorecard import Scorecard
from reportkit.release.model import (
    Caution,
    Dot,
    Measure,
    PeerLine,
    Period,
    Release,
    Result,
    Trend,
    Unit,
)
from reportkit.release.terms import Terms, named_line
from reportkit.text import again
from reportkit.text.language import cached_by_language, spoken
from reportkit.text.words import percent, roughly, share_in_words

Row = TypeVar("Row", Unit, Result, Trend, Dot)
_ESTIMATES = ["estimate", "estimate_low", "estimate_high"]
_COUNTS = ["events", "denominator", "expected", "crude"]


class _Measured(NamedTuple):
    measure: Measure
    rows: pd.DataFrame  # with the fields of `Result`


@cached_by_language(1)  # the finding and the downloads both ask
def release_of(report: Report, flags: Flags | None) -> Release:
    """Return all but the files and outlines. One measure is judged by `flags`, if it has any."""
    terms, judged, trends = terms_of(report), [], []
    if isinstance(report, Scorecard):
        judged = [each.outliers for each in report]
        measured = [_of_one_measure(each.ranking, each.outliers, each.name) for each in report]
    elif isinstance(report, RankChange):
        measured, trends = [_of_each_period(report)], _trends(report)
    elif isinstance(report, IndexRanking):
        measured = list(_of_an_index(report))
    else:
        judged = [policy.statuses_of(report, flags)]
        measured = [_of_one_measure(report, judged[0])]
    for position, outliers in enumerate(judged):
        if (panel := outliers.evidence.panel) and (found := directions(panel)) is not None:
            trends += _typed(Trend, found.assign(measure=position))
    results: list[Result] = []
    for position, (_, rows) in enumerate(measured):
        results += _typed(Result, rows.assign(measure=position))
    panels = [panel for outliers in judged if (panel := outliers.evidence.panel)]
    panels += [report.panel] if isinstance(report, RankChange) else []
    units = _units(report, terms, {result.unit for result in results if result.current}, panels)
    shown = {unit.unit for unit in units}
    cautions = about.cautions(report, by_name=False).paragraphs
    borrowing = report.posterior.borrowing if isinstance(report, Ranking) else None
    release = Release(
        terms=replace(terms, names=[], settings=terms.settings.model_copy(update=_levels(judged))),
        title=about.title(report).title,
        units=units,
        measures=[measure for measure, _ in measured],
        results=[result for result in results if result.unit in shown],
        trends=[trend for trend in trends if trend.unit in shown],
        cautions=[Caution(words, getattr(words, "alone", None)) for words in cautions],
        caveats=about.caveats(report),
        policy=policy.for_a_sheet(report, judged) if judged else [],
        borrowed=terms.say("borrowing.unit", **borrowing.facts) if borrowing else "",
        numbers=_numbers(report.results, terms),
        surely=surely(report) if isinstance(report, RankChange) else "",
        language=spoken(),
    )
    return with_revisions(release, report.settings) if report.settings.previous else release


def _typed(kind: type[Row], frame: pd.DataFrame) -> list[Row]:
    whole = [name for name, hint in kind.__annotations__.items() if hint == int | None]
    frame = frame.filter(kind._fields)
    frame = frame.astype(dict.fromkeys(frame.columns.intersection(whole), "Int64"))
    usual = {name: [value] * len(frame) for name, value in kind._field_defaults.items()}
    columns = usual | plain_columns(frame)
    return list(map(kind, *(columns[name] for name in kind._fields)))


def _levels(judged: Sequence[Outliers]) -> dict[str, float]:
    """Return the levels of an indicator whose author chose them, which the words then follow."""
    chosen = (each.evidence.settings for each in judged if each.evidence.settings.has_limits)
    return next(({"alert": each.alert, "alarm": each.alarm} for each in chosen), {})


def _units(report: Report, terms: Terms, with_result: set[str], panels: list[Panel]) -> list[Unit]:
    excluded = about.excluded_from(report)
    others = excluded[excluded["unit"].fillna("") != ""]
    if "period" in others:
        others = others.sort_values("period", kind="stable")
    others = others.drop_duplicates("unit", keep="last").set_index("unit")
    if isinstance(report, Scorecard):
        units = report.units.assign(note=report.units["unit"].map(report.notes))
    elif isinstance(report, RankChange):
        units = report.table[_is_current(report)]
        if "note" in units:
            notes = notes_by_unit(report.data.units, report.panel.compared[1])
            units = units.assign(note=units["unit"].map(notes))
    else:
        units = report.table.assign(called=[terms.opening([at]) for at in range(len(report))])
        if len(small := report.data.unranked):
            others = others.combine_first(small.set_index("unit").filter(["group"]))
    if panels:
        renamed = pd.concat(map(roster, panels)).dropna(subset="former_name")
        renamed = renamed[renamed["former_name"] != renamed["name"]]
        formerly = renamed.groupby("unit")["former_name"].unique().map("; ".join)
        units = units.assign(formerly=units["unit"].map(formerly))
    units = units.iloc[row_order(units, "name" if "rank" not in units else terms.settings.order)]
    others = others.drop(units["unit"], errors="ignore").reset_index()
    others = others.sort_values("unit", key=lambda ids: ~ids.isin(with_result), kind="stable")
    units = pd.concat([units, others]).reindex(columns=list(Unit._fields)).astype("str").fillna("")
    units["name"] = units["name"].mask(units["name"] == "", units["unit"])
    called = units["called"].mask(units["called"] == "", units["name"].map(terms.noun.opening))
    said = {"reason": units["reason"].map(about.plain_reason), "note": units["note"].map(again)}
    return _typed(Unit, units.assign(called=called, **said))


def _measure(name: str, terms: Terms, rows: pd.DataFrame, **facts: Any) -> _Measured:
    figures = rows["value"].dropna()
    dots = rows[rows["current"] & rows["value"].notna()].sort_values("value", kind="stable")
    dots = dots.rename(columns={"own_low": "low", "own_high": "high"})
    measure = Measure(
        name=name,
        display=terms.display,
        dots=_typed(Dot, dots.reindex(columns=list(Dot._fields))),
        extent=(float(figures.min()), float(figures.max())) if len(figures) else None,
        hidden=terms.hidden,
        counts=[column for column in _COUNTS if column in rows],
        denominator=terms.size_label,
        **facts,
    )
    return _Measured(measure, rows)


def _own_figures(evidence: Likelihood, reference: float) -> pd.DataFrame:
    figures, role = evidence.figures, evidence.size_role
    rows = figures.filter(["unit", "events"]).assign(period=evidence.period)
    if role:
        rows["denominator"] = figures[role]
    if "expected_rate" in evidence.measure.columns:
        rows["expected"] = figures["expected"]
    if evidence.adjusted:
        rows["crude"] = figures["observed"]
    return rows.assign(value=evidence.compared).join(own_limits(evidence, reference))


def _standings(ranks: pd.DataFrame, model: Any) -> pd.DataFrame:
    """Return what may be said of the rows of one league table, which are in order of id."""
    ranks, terms = ranks.reset_index(drop=True), terms_of(model)
    side = np.where(ranks["expected_rank"] <= (len(ranks) + 1) / 2, 1, -1)
    rows = ranks[["unit", *_ESTIMATES]].assign(apart=side * ranks.index.isin(model.standouts))
    if not terms.settings.show_ranks or model.support == "none":
        return rows
    rows = rows.join(ranks.filter(regex=r"^(rank|rank_alone)(_low|_high)?$|^expected_rank$"))
    rows = rows.assign(units_ranked=len(ranks), tied=ranks["rank"].duplicated(keep=False))
    if terms.grouped and "group_rank" in ranks:
        size = ranks.groupby("group")["unit"].transform("size")
        within = ranks.filter(like="group_rank").assign(group_size=size)
        rows = rows.join(within[(size > 1) & (ranks["group"] != NO_GROUP)])
    if model.data.is_index and terms.quarters:
        rows = rows.assign(quartile=ranks["quartile"])
        rows["p_quartile"] = ranks["p_quartile"].map(on_its_side)
    return rows


def _of_one_measure(ranking: Ranking, outliers: Outliers, key: str = "") -> _Measured:
    evidence, flags, latest = outliers.evidence, outliers.flags, outliers.latest
    lines = {each.evidence.period: each.reference for each in outliers.periods}
    periods = [Period(each.period, lines.get(each.period)) for each in evidence.past]
    periods.append(Period(evidence.period, flags.reference, ranking.model.support))
    rows = pd.concat(_own_figures(each, flags.reference) for each in (*evidence.past, evidence))
    rows = rows.merge(outliers.history.drop(columns=["name", "measure"]), "outer")
    standings, limits = _standings(ranking.with_rank_alone, ranking.model), None
    if not evidence.settings.smoothed and (shown := evidence.compared.notna()).any():
        standings["size"] = pd.Series(sizes_of(latest.funnel)).where(shown)
        limits = funnel_limits(flags, standings["size"].dropna(), latest.limits)
    peers = None
    if outliers.peers:
        found = outliers.table.filter(["unit", "period", "peer_value", "peer_status"])
        rows = rows.merge(found.assign(peer=evidence.data.units["peer"][~evidence.hidden]), "left")
        peers = _peer_line(evidence, outliers.peers)
    rows = rows.merge(standings.assign(period=evidence.period), "left")
    rows["last_period"] = rows["period"].map({b.name: a.name for a, b in pairwise(periods)})
    order = pd.Index([period.name for period in periods]).get_indexer(pd.Index(rows["period"]))
    rows = rows.assign(current=rows["period"] == evidence.period).iloc[order.argsort(kind="stable")]
    line = about.line_of(flags)
    return _of_evidence(evidence, rows, key, line=line, periods=periods, limits=limits, peers=peers)


def _of_evidence(
    evidence: Likelihood, rows: pd.DataFrame, key: str = "", **facts: Any
) -> _Measured:
    """`key` is an indicator's name. A measure that stands alone goes by its label."""
    terms = terms_of(evidence)
    facts |= {"key": key or measure_name(evidence), "higher_is_better": evidence.higher_is_better}
    facts["is_adjusted"] = about.may_be_adjusted(evidence)
    return _measure(key or terms.display.label, terms, rows, **facts)


def _peer_line(evidence: Likelihood, peers: Peers) -> PeerLine:
    points = pd.DataFrame({"x": evidence.data.units["peer"], "y": peers.curve})
    points = points[~evidence.hidden & (points["x"].dtype.kind == "f")].dropna().sort_values("x")
    curve = list(points.itertuples(False, None))[:: 1 + len(points) // 200]
    return PeerLine(evidence.measure.columns["peers"].replace("_", " "), curve, peers.explained)


def _is_current(result: RankChange) -> pd.Series:
    """Return which rows of `ranks.csv` are of the later period compared, or else a unit's last."""
    ranks = result.table
    later = ranks["period"] == result.panel.compared[1]
    is_absent = ~ranks["unit"].isin(ranks["unit"][later])
    return later | (is_absent & ~ranks["unit"].duplicated(keep="last"))


def _of_each_period(result: RankChange) -> _Measured:
    tables, periods = [], []
    for name, model in result.standings.models.items():
        standings = _standings(result.standings.of(name), model)
        tables.append(_own_figures(model.evidence, model.average).merge(standings, on="unit"))
        periods.append(Period(name, model.average, model.support))
    rows = pd.concat(tables).assign(current=_is_current(result).to_numpy())
    return _of_evidence(result.evidence, rows, line=named_line("average"), periods=periods)


def _trends(result: RankChange) -> list[Trend]:
    terms, trends = change_terms(result.panel), result.trends
    rows = records(result.changes)
    changes = {row["unit"]: terms.say_in_bulk("change.unit", row=row, name="") for row in rows}
    lines = trend_sentences(result.series) if result.series else {}
    details = [f"{lines.get(u, '')} {changes.get(u, '')}".strip() for u in trends["unit"]]
    return _typed(Trend, trends.assign(measure=0, details=details))


def _of_an_index(ranking: IndexRanking) -> Iterator[_Measured]:
    terms, ranks = terms_of(ranking), ranking.with_rank_alone
    rows = _standings(ranks, ranking.model).assign(period="", current=True)
    own = dict(zip(("value", "own_low", "own_high"), ranks[_ESTIMATES].to_numpy().T, strict=True))
    line = terms.say("line.typical")
    yield _measure(
        about.index_name(ranking),
        terms,
        rows.assign(**own, imputed=~ranks["own_data"]),
        key="",
        higher_is_better=True,
        line=line,
        periods=[Period("", float(ranks["estimate"].median()), ranking.model.support)],
    )
    for position, indicator in enumerate(ranking.indicators):
        rows = ranking.measures.iloc[position :: len(ranking.indicators)]
        status = pd.Series("withheld", rows.index).where(ranking.hidden[position])
        rows = rows.assign(value=rows["observed"], status=status, period="", current=True)
        yield _measure(
            indicator.label,
            replace(terms, display=display_of(indicator)),
            rows[ranking.applies[position]],
            key=indicator.name,
            higher_is_better=indicator.table.spec.better == "higher",
            line=line,
            periods=[Period("", float(rows["estimate"].median()))],
            is_part=True,
        )


def _numbers(results: Mapping[str, Any], terms: Terms) -> Results:
    """Return the manifest's results, with the words in which an author's `text` prints some."""
    values = {name: value for name, value in results.items() if terms.may_show(name)}
    printed: dict[str, Value] = {}
    for name, value in values.items():
        if value is None:
            continue
        if name.partition("_")[0] == "rankability":
            printed[name] = share_in_words(value)
        elif name.startswith("share_"):
            printed[name] = percent(value)
        elif re.match(r"mean_|expected_wrong_|.*_by_(chance|luck)$", name):
            printed[name] = roughly(value)
        elif name == "typical_change":
            printed[name] = terms.display.change(value)
    return Results(values=values, printed=printed)
