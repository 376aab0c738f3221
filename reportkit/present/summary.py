"""The first page of every report: the facts for its title, finding and key figures."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from reportkit.blocks import KeyFigures, Prose
from reportkit.models.fitted import NEGLIGIBLE
from reportkit.present import about, change_summary, policy
from reportkit.present.about import Result, cautions, title
from reportkit.present.build_release import release_of
from reportkit.present.sentences import sentences
from reportkit.present.terms import known, target_of, terms_of
from reportkit.ranks.change.result import RankChange
from reportkit.ranks.flags import Flags
from reportkit.ranks.index import IndexRanking
from reportkit.ranks.policy import Outliers, apply_policy, policy_set
from reportkit.ranks.ranking import Ranking
from reportkit.ranks.scorecard import Scorecard
from reportkit.text.terms import Terms
from reportkit.text.words import percent

__all__ = ["cautions", "finding", "key_figures", "title"]

MOST_IN_FOCUS = 4


def in_focus(report: Ranking | Scorecard, flags: Flags | None, units: Iterable[int]) -> list[str]:
    """Return what may fairly be said of the units at these positions."""
    if not (ids := report.data.units["unit"].iloc[list(units)].tolist()):
        return []
    release = release_of(report, flags)
    by_id = {unit.unit: unit for unit in release.units}
    return sentences(release, [by_id[unit] for unit in ids])


def finding(result: Result, flags: Flags | None = None) -> Prose:
    """The headline, then what a reader who quotes only this page must know."""
    if isinstance(result, RankChange):
        paragraphs = change_summary.finding(result)
    elif not result.settings.show_ranks:
        return _without_ranks(
            result, apply_policy(flags or result.flags(target_of(result.evidence)))
        )
    else:
        paragraphs = list(_of_a_ranking(result, flags, terms_of(result)))
    paragraphs += [about.borrowed(result), about.trends(result), about.case_mix(result)]
    return Prose(paragraphs=list(filter(None, paragraphs)), style="finding")


def _without_ranks(ranking: Ranking, outliers: Outliers) -> Prose:
    paragraphs = [
        *policy.words(outliers, "headline"),
        *policy.words(outliers, "finding"),
        _gaps(ranking, outliers.flags, terms_of(ranking)),
        *in_focus(ranking, outliers.flags, ranking.data.focus.units[:MOST_IN_FOCUS]),
        about.borrowed(ranking),
        about.case_mix(ranking),
    ]
    return Prose(paragraphs=list(filter(None, paragraphs)), style="finding")


def key_figures(result: Result, flags: Flags | None = None) -> KeyFigures:
    terms = terms_of(result)
    if outliers := policy_set(flags):
        return policy.key_figures(outliers)
    if isinstance(result, RankChange):
        words = change_summary.key_figures(result)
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
    else:
        model, width = result.model, result.widths.mean()
        facts = {"average": model.average, "rankability": model.rankability, "width": width}
        words = terms.paragraphs("key-figures.measure", **facts)
    return KeyFigures(figures=list(zip(words[::2], words[1::2], strict=True)))


def _of_a_ranking(ranking: Ranking, flags: Flags | None, terms: Terms) -> Iterator[str]:
    model, units, index = ranking.model, len(ranking), about.index_name(ranking)
    support = model.support
    apart = model.standouts.tolist() if support != "reasonable" else []
    by_quarter = bool(index) and terms.quarters
    yield terms.say(
        "headline",
        units=units,
        support=support,
        apart=apart,
        certain=int(ranking.certain.sum()) if by_quarter else None,
        clear=(ranking.widths == 0).sum(),
    )
    if isinstance(ranking, IndexRanking):
        heaviest = sorted(ranking.indicators, key=lambda indicator: -indicator.share)
        weights = [f"{indicator.label} ({percent(indicator.share)})" for indicator in heaviest]
        yield terms.say("what-is-ranked", index=index, weights=weights)
    yield terms.say(
        "how-much-is-real",
        index=index,
        support=support,
        apart=apart,
        share=model.real_share if apart else model.rankability,
        rankability=model.rankability,
        differ=model.differ,
        smoothed=ranking.settings.smoothed,
        negligible=NEGLIGIBLE,
        borrowed=bool(ranking.posterior.borrowing),
    )
    yield _standouts(ranking, terms)
    if by_quarter and support != "none":
        best, worst = _sure_of_an_end(ranking, np.ones(units, bool))
        yield terms.say("quarters", best=best, worst=worst, width=ranking.widths.mean())
    yield terms.say("ends", units=units, support=support, ends=_ends(ranking))
    tier = ranking.tiers.tier
    sizes = {"first": np.sum(tier == 1), "last": np.sum(tier == tier.max())}
    if support != "none" and not by_quarter:
        yield terms.say("tiers-in-brief", count=tier.max(), units=units, **sizes)
    if outliers := policy_set(flags):
        yield from policy.words(outliers, "finding")
    elif flags:
        yield _against_the_line(flags, terms)
    yield _gaps(ranking, flags, terms)
    yield from _in_focus(ranking, terms, by_quarter, flags)


def _own_figure(ranking: Ranking, unit: int) -> float | None:
    """A score means nothing to a reader, so it is not quoted."""
    return None if ranking.data.is_index else known(ranking.model.compared[unit])


def _standouts(ranking: Ranking, terms: Terms) -> str:
    good = ranking.ranks.expected_rank <= (len(ranking) + 1) / 2
    standouts = [
        {"position": unit, "better": good[unit], "figure": _own_figure(ranking, unit)}
        for unit in ranking.model.standouts.tolist()
    ]
    average = None if ranking.data.is_index else ranking.model.average
    return terms.say("standouts", standouts=standouts, average=average)


def _sure_of_an_end(ranking: Ranking, members: np.ndarray) -> list[int]:
    sure = ranking.table["quartile"][members & ranking.certain]
    return [int((sure == quarter).sum()) for quarter in (1, 4)]


def _ends(ranking: Ranking) -> list[dict[str, Any]]:
    table, ends = ranking.table, []
    for rank in dict.fromkeys([table["rank"].min(), table["rank"].max()]):
        rows = table[table["rank"] == rank]
        quoted = rows.index[0] in ranking.model.standouts
        ends.append(
            {
                "units": rows.index.tolist(),
                "rank": rank,
                "low": rows["rank_low"].min(),
                "high": rows["rank_high"].max(),
                "figure": None if quoted else _own_figure(ranking, rows.index[0]),
                "own_data": np.any(rows.get("own_data", True)),
            }
        )
    return ends


def _against_the_line(flags: Flags, terms: Terms) -> str:
    """Who differs from the average or the target, once luck in a long table is allowed for."""
    found, settings = flags.flagged("flag_fdr"), terms.settings
    verdicts = flags.table["flag_fdr"].to_numpy()[found]
    return terms.say(
        "against-the-line",
        is_target=flags.is_target,
        reference=flags.reference,
        better=found[verdicts == "better"].tolist(),
        worse=found[verdicts == "worse"].tolist(),
        unjudged=flags.count("withheld"),
        false_share=round(1 - settings.level, 9),
        plain=len(flags.flagged()),
        luck=len(flags.table) * (1 - settings.level),
        smoothed=settings.smoothed,
    )


def _gaps(ranking: Ranking, flags: Flags | None, terms: Terms) -> str:
    if isinstance(ranking, IndexRanking):
        ranges, exempt = (gap.any(axis=0).sum() for gap in (ranking.hidden, ~ranking.applies))
        unjudged = 0  # an index passes no verdict
    else:
        ranges, exempt = ranking.evidence.hidden.sum(), 0
        unjudged = flags.count("withheld") if flags else ranges
    return terms.say("gaps", exempt=exempt, ranges=ranges, unjudged=unjudged)


def _in_focus(
    ranking: Ranking, terms: Terms, by_quarter: bool, flags: Flags | None
) -> Iterator[str]:
    table, (units, groups) = ranking.table, ranking.data.focus
    sets = {group: (table["group"] == group).to_numpy() for group in groups[:MOST_IN_FOCUS]}
    if len(units) > MOST_IN_FOCUS:
        sets[""], units = table.index.isin(units), []
    for name, members in sets.items():
        ranks = table["rank"][members]
        if len(ranks) == 1:
            units = [*units, ranks.index[0]]
            continue
        best, worst = _sure_of_an_end(ranking, members) if by_quarter else (None, None)
        facts = {"first": ranks.min(), "last": ranks.max(), "best": best, "worst": worst}
        better_half = np.mean(ranks <= len(table) / 2)
        yield terms.say(
            "group-in-focus", name=name, members=len(ranks), better_half=better_half, **facts
        )
    yield from in_focus(ranking, flags, dict.fromkeys(units))
    if len(groups) > MOST_IN_FOCUS:
        yield terms.say("more-in-focus")
