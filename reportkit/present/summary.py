"""The first page of every report: its title, its main points and its cautions."""

from collections.abc import Iterator

from reportkit.blocks import Block, KeyFigures, Prose
from reportkit.present import about, comparisons, policy
from reportkit.present.about import Report, card_terms, cautions, title
from reportkit.present.sections import for_readers
from reportkit.present.terms import (
    change_terms,
    most_improved_first,
    movement,
    surely,
    surest_first,
    terms_of,
    trend_terms,
    verdict_counts,
)
from reportkit.present.views.build import release_of
from reportkit.present.views.sentences import answers, of_group
from reportkit.ranks.change.result import RankChange
from reportkit.ranks.flags import Flags
from reportkit.ranks.index import IndexRanking
from reportkit.ranks.policy import BETTER, GRADED, WORSE, Outliers
from reportkit.ranks.ranking import Ranking
from reportkit.ranks.scorecard import Scorecard
from reportkit.text.language import gettext
from reportkit.text.paragraph import parsed
from reportkit.text.words import percent

__all__ = ["cautions", "finding", "in_focus", "key_figures", "other_comparisons", "title"]

MOST_POINTS, MOST_IN_FOCUS = 6, 4
_ON_THE_ORDER = {"points.order", "scorecard.support"}  # these are never crowded out
LENIENT = 0.9  # below this level, "clearly" needs qualifying


@for_readers
def finding(report: Report, flags: Flags | None = None) -> Prose:
    """Return the main points, of one sentence each. The first is the headline.

    One measure is judged by `flags`. Without them it leads with the Expected Rank.
    """
    if isinstance(report, Scorecard):
        points = _of_a_scorecard(report)
    elif isinstance(report, RankChange):
        points = _of_change(report)
    elif isinstance(report, IndexRanking):
        points = _of_an_index(report)
    else:
        points = _of_one_measure(report, flags)
    most, settings, further = list(filter(None, points)), report.settings, []
    has_peers = any(each.settings.peers for each in about.indicators_of(report).values())
    if settings.previous or has_peers:
        further = list(comparisons.main_points(release_of(report, flags)))
    spare = [p for p in most[1:] if not _ON_THE_ORDER & {q.passage for q in parsed(p).walk()}]
    while len(most) + len(further) >= MOST_POINTS:
        most.remove(spare.pop())
    return Prose(paragraphs=[*most, *further, about.case_mix(report)], style="finding")


def _order(ranking: Ranking, period: str = "") -> str:
    return terms_of(ranking).say(
        "points.order",
        units=len(ranking),
        period=period,
        support=ranking.model.support,
        apart=ranking.model.standouts.tolist(),
        clear=(ranking.widths == 0).sum(),
    )


def _ends(ranking: Ranking, passage: str = "points.ends") -> str:
    table = ranking.table
    first, last = (table[table["rank"] == end] for end in table["rank"].agg(["min", "max"]))
    if ranking.model.support in ("none", "weak") or len(first) == len(table):
        return ""
    return terms_of(ranking).say(
        passage,
        first=first.index.tolist(),
        last=last.index.tolist(),
        as_low=first["rank_high"].max(),
        as_high=last["rank_low"].min(),
        units=len(table),
        expected=[end["expected_rank"].iloc[0] for end in (first, last)],
    )


def _of_one_measure(ranking: Ranking, flags: Flags | None) -> Iterator[str]:
    outliers = policy.statuses_of(ranking, flags)
    verdicts = _verdicts(outliers)
    order = [_order(ranking), _ends(ranking, "points.ends" if flags else "points.expected-rank")]
    leads = flags is None or ranking.model.support in ("none", "weak")
    verdicts += [*policy.words(outliers, "luck"), *policy.words(outliers, "running")]
    yield from [*order, *verdicts] if leads else [*verdicts, *order]


def _verdicts(outliers: Outliers) -> list[str]:
    terms = policy.policy_terms(outliers)
    sides = (
        terms.say("points.side", outer=outer.tolist(), inner=inner.tolist(), side=side)
        for side, statuses in (("worse", WORSE), ("better", BETTER))
        for outer, inner in [map(outliers.having, statuses)]
    )
    return list(filter(None, sides)) or [terms.say("points.nobody")]


def _of_an_index(ranking: IndexRanking) -> Iterator[str]:
    terms, table = terms_of(ranking), ranking.table
    if terms.quarters and ranking.model.support != "none":
        yield terms.say("points.certain", certain=ranking.certain.sum(), units=len(table))
        for quarter, order in ((4, ranking.best_first[::-1]), (1, ranking.best_first)):
            sure = order[(ranking.certain & (table["quartile"] == quarter).to_numpy())[order]]
            yield terms.say("points.quarter", quarter=quarter, sure=sure.tolist())
    else:
        yield _order(ranking)
    yield _ends(ranking)
    heaviest = sorted(ranking.indicators, key=lambda indicator: -indicator.share)
    weights = [f"{indicator.label} ({percent(indicator.share)})" for indicator in heaviest]
    yield terms.say("what-is-ranked", index=about.index_name(ranking), weights=weights)


def _of_change(result: RankChange) -> Iterator[str]:
    series, models = result.series, result.standings.models
    terms = trend_terms(series) if series else change_terms(result.panel)
    rows = result.trends if series else result.changes
    order = surest_first(series) if series else most_improved_first(result)
    sure = gettext("clearly") if series else surely(result)
    terms = terms.knowing(surely=sure, **verdict_counts(rows))
    yield terms.say("points.changed", lenient=result.settings.level < LENIENT)
    if not series and (left := int(result.beyond_luck.sum())) < result.changed.sum():
        yield terms.say("points.many-tests", left=left)
    for verdict, units in (("worsened", order[::-1]), ("improved", order)):
        # A trend's verdict allows for the number of units. Of changes, name only those that do.
        named = (rows["verdict"] == verdict).to_numpy() & (series is not None or result.beyond_luck)
        found = units[named[units]]
        yield terms.say("points.who-changed", verdict=verdict, found=found.tolist())
    yield terms.say("points.unjudged")
    overall = series.overall if series else result.summary.trend
    # Re-based expected counts cancel whatever all have in common.
    if not (result.panel.rebased and result.evidence.measure.shape == "ratio"):
        way = int(overall[0] > 0) - int(overall[2] < 0)
        first, last = (models[terms.facts[end]].average for end in ("earlier", "later"))
        way *= 1 if result.evidence.higher_is_better else -1
        yield terms.say("points.overall", way=way, first=first, last=last)
    if result.luck:
        moved = movement(result, result.luck)
        yield change_terms(result.panel).say("change.movement", movement=moved)
    yield _order(result.standings.later, result.panel.compared[1])


def _of_a_scorecard(card: Scorecard) -> Iterator[str]:
    terms, grid = card_terms(card), card.grid.reset_index(drop=True)
    counts = {"worse": card.count(*WORSE), "better": card.count(*BETTER)}
    smoothed = all(scored.settings.smoothed for scored in card)
    luck = None if smoothed else card.luck.worse
    yield terms.say("scorecard.headline", judged=card.count(*GRADED), luck=luck, **counts)
    for side, statuses in (("worse", WORSE), ("better", BETTER)):
        # Among those that are out equally often, the ones that are furthest out come first.
        times = grid.isin(statuses).sum(axis=1)
        outer = (grid == statuses[0]).sum(axis=1)[times == times.max()]
        most = outer.sort_values(ascending=False, kind="stable").index.tolist()
        yield terms.say("scorecard.most", side=side, found=most, times=times.max())
    shares = grid.isin(WORSE).sum() / grid.isin(GRADED).sum().clip(lower=1)
    widest = grid[shares.idxmax()]
    found = {"worse": widest.isin(WORSE).sum(), "judged": widest.isin(GRADED).sum()}
    if (shares == shares.max()).sum() == 1:
        yield terms.say("scorecard.widest", name=widest.name, **found)
    orderly = sum(each.ranking.model.support in ("partial", "reasonable") for each in card)
    yield terms.say("scorecard.support", orderly=orderly)


@for_readers
def in_focus(report: Report, flags: Flags | None = None) -> Prose | None:
    """Return what may fairly be said of the first few units and groups that `focus` names."""
    focus = report.focus if isinstance(report, Scorecard) else report.data.focus
    if not (focus.units or focus.groups):
        return None
    release, ids = release_of(report, flags), report.data.units["unit"].iloc[focus.units].unique()
    by_id, terms = {unit.unit: unit for unit in release.units}, release.terms
    first = [by_id[unit] for unit in ids[:MOST_IN_FOCUS] if unit in by_id]
    paragraphs = answers(release, first, in_full=True)
    for group in focus.groups[:MOST_IN_FOCUS]:
        paragraphs += of_group(release.group(group))
    if max(len(ids), len(focus.groups)) > MOST_IN_FOCUS:
        paragraphs.append(terms.say("more-in-focus"))
    return Prose(paragraphs=paragraphs)


@for_readers
def other_comparisons(report: Report, flags: Flags | None = None) -> list[Block]:
    """Return a section on the last edition if `previous` is set, and one on any `peers`."""
    release = release_of(report, flags)
    return [*comparisons.since_last_edition(release), *comparisons.with_peers(release)]


def key_figures(result: Report, flags: Flags | None = None) -> KeyFigures:
    """Return a few numbers that sum up the analysis, for a reviewer."""
    terms = terms_of(result)
    if isinstance(result, Scorecard):
        counts = {"alarms": result.count("alarm"), "alerts": result.count("alert")}
        counts["better"] = result.count(*BETTER)
        words = card_terms(result).paragraphs("key-figures.scorecard", **counts)
    elif isinstance(result, RankChange):
        words = _figures_of_change(result)
    elif isinstance(result, IndexRanking):
        words = terms.paragraphs(
            "key-figures.index",
            units=len(result),
            certain=result.certain.mean(),
            width=result.widths.mean(),
            clear=int((result.widths == 0).sum()),
            lacking=result.imputed.any(axis=0).sum(),
            ranges=result.hidden.any(axis=0).sum(),
            measures=len(result.indicators),
            exempt=not result.applies.all(),
        )
    elif result.settings.has_policy:
        words = policy.words(policy.statuses_of(result, flags), "key-figures")
    else:
        model, width = result.model, result.widths.mean()
        facts = {"average": model.average, "rankability": model.rankability, "width": width}
        words = terms.paragraphs("key-figures.measure", **facts)
    return KeyFigures(figures=list(zip(words[::2], words[1::2], strict=True)))


def _figures_of_change(result: RankChange) -> list[str]:
    luck, terms, trend = result.luck, change_terms(result.panel), []
    if result.series:
        trend = terms.paragraphs("key-figures.trend", **verdict_counts(result.trends))
    return trend + terms.paragraphs(
        "key-figures.change",
        dated=bool(result.series),
        **verdict_counts(result.changes),
        surely=surely(result),
        changed=result.changed.sum(),
        moved=luck and float(luck.seen.mean_move),
        by_chance=luck and luck.simulated.mean_move.mean(),
        typical=result.summary.trend[1],
    )
