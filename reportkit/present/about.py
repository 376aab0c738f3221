"""What a reader of any report must be told about the data, the method and their limits."""

import re
from collections.abc import Iterable
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from reportkit import text
from reportkit.analyst import is_live
from reportkit.blocks import Prose, Title
from reportkit.bundled import INPUTS
from reportkit.data.roster.unranked import units_left_out, withheld_whole
from reportkit.data.shapes import Outlines, find_outlines
from reportkit.data.small_counts import Rounding
from reportkit.data.table import UnitTable
from reportkit.data.values.periods import periods_overlap
from reportkit.likelihoods.likelihood import Likelihood
from reportkit.likelihoods.panel import Panel
from reportkit.likelihoods.standardised import FEWEST_EVENTS
from reportkit.models.fitted import REASONABLE
from reportkit.models.mixed import Model
from reportkit.models.risk_model import check_risk_model
from reportkit.parameters import TEMPLATE_NAMES
from reportkit.parameters.report_file import read_report_file
from reportkit.present.sections import for_readers
from reportkit.present.terms import change_terms, target_of, terms_of, trend_method
from reportkit.ranks.change.result import RankChange, hidden_findings
from reportkit.ranks.flags import Flags, hidden_outliers
from reportkit.ranks.index import IndexRanking
from reportkit.ranks.ranking import Ranking
from reportkit.ranks.scorecard import Scorecard
from reportkit.release.terms import Terms, named_line
from reportkit.stats.trend import Trend
from reportkit.text.language import N_, cached_by_language, cached_with_subject
from reportkit.text.paragraph import Paragraph, joined

__all__ = ["columns_taken", "data", "for_the_analyst", "in_brief", "method", "rankability"]

Result = Ranking | RankChange
Report = Result | Scorecard
_OF_ONE_MEASURE = ("risk", "found", "columns", "expected", "standard", "published")


def ranking_of(result: Result) -> Ranking:
    """A report on change leads with the later period's."""
    return result.standings.later if isinstance(result, RankChange) else result


def gives_places(result: Result) -> bool:
    """Return whether a reader is shown ranks. A report on change may have some for any period."""
    is_supported = isinstance(result, RankChange) or result.model.support != "none"
    return result.settings.show_ranks and is_supported


def indicators_of(report: Report) -> dict[str, Result]:
    """Return each indicator's ranking, by name. A report on one measure or index has one."""
    if isinstance(report, Scorecard):
        return {scored.name: scored.ranking for scored in report}
    return {"": report}


def once_each(report: Report, said: Iterable[Iterable[str]]) -> list[str]:
    """Return what is said of each indicator, naming those that it is true of, if not all."""
    every, whose = list(indicators_of(report)), dict[str, dict[str, None]]()
    for name, paragraphs in zip(every, said, strict=True):
        for paragraph in filter(None, paragraphs):
            whose.setdefault(paragraph, {})[name] = None

    def true_of(words: str, names: list[str]) -> str:
        left = [name for name in every if name not in names]
        whole = joined([text.say("scorecard.true-of", words=words, names=names, left=left)])
        if isinstance(words, Paragraph) and words.alone is not None:
            whole.alone = {unit: true_of(own, names) for unit, own in words.alone.items()}
        return whole

    return [true_of(w, list(names)) if len(names) < len(every) else w for w, names in whose.items()]


def line_of(flags: Flags) -> str:
    """What units are compared with, for a sentence: `the average`, or `England`."""
    benchmark = flags.model.data.benchmark
    if benchmark and flags.against == "benchmark":
        return benchmark.name
    return named_line(flags.against)


def common_line(card: Scorecard) -> str:
    """Return what units are compared with, such as `England`. Indicators' lines may differ."""
    lines = {line_of(scored.outliers.flags) for scored in card}
    return lines.pop() if len(lines) == 1 else text.say("scorecard.mixed-lines")


@cached_with_subject  # the maps and the sheets both ask, and it may read a file
def outlines_of(report: Report) -> Outlines | None:
    """Return those of all its units, of which any one indicator may lack some."""
    if not isinstance(report, Scorecard):
        return report.data.outlines
    if found := next(filter(None, (scored.ranking.data.outlines for scored in report)), None):
        return find_outlines(report.settings.shapes, report.units, found.us_counties)
    return None


def card_terms(card: Scorecard) -> Terms:
    """Return a scorecard's terms, with its `line` and its numbers of `units` and `indicators`."""
    sizes = {"units": len(card.units), "indicators": len(card.indicators)}
    return terms_of(card).knowing(line=common_line(card), **sizes)


@for_readers
def title(result: Report, subject: str = N_("Ranks and their uncertainty")) -> Title:
    """Return the author's `title` or ours, above a line that says what is compared."""
    terms, settings = terms_of(result), result.settings
    facts: dict[str, Any] = {"units": len(result.data), "subject": subject}
    facts |= dict.fromkeys(("periods", "earlier", "later", "series"))
    if isinstance(result, RankChange):
        facts |= change_terms(result.panel).facts
        facts |= {"units": len(result.changes), "periods": result.panel.periods}
        facts["series"] = result.series and result.series.periods
    if isinstance(result, Scorecard):
        usual, subtitle = card_terms(result).paragraphs("scorecard.title", subject=settings.label)
    else:
        facts["ranked"] = gives_places(result)
        usual, subtitle = terms.paragraphs("title", index=index_name(result), **facts)
    return Title(
        title=settings.title or usual,
        subtitle=subtitle,
        source=settings.source or "",
        notice=settings.notice,
        ranked=settings.show_ranks,
        is_usual=not settings.title or settings.title in _example_titles(),
    )


@cache
def _example_titles() -> set[str]:
    return {read_report_file(INPUTS / f"{name}.yaml")["title"] for name in TEMPLATE_NAMES}


def index_name(result: Result) -> str:
    """Empty for a report on one measure."""
    if not isinstance(result, IndexRanking):
        return ""
    return text.say("index-name", measures=[indicator.label for indicator in result.indicators])


@for_readers
def cautions(report: Report, by_name: bool = True) -> Prose:
    """What could mislead a reader of these data. Often there is nothing.

    Without `by_name`, as for one unit's own report, those that are not ranked are only counted.
    """
    said = (_cautions(result, by_name) for result in indicators_of(report).values())
    unranked = report.unranked if isinstance(report, Scorecard) else {}
    left_out = text.paragraphs("scorecard.unranked", unranked=unranked)
    return Prose(paragraphs=[*left_out, *once_each(report, said)], style="caution")


def _cautions(result: Result, by_name: bool) -> list[str]:
    ranking, terms = ranking_of(result), terms_of(result)
    paragraphs = [*_unranked(result, by_name), *map(text.again, result.data.cautions)]
    if isinstance(ranking, IndexRanking):
        smoothed = [i.share for i in ranking.indicators if i.measure.smoothed]
        paragraphs += terms.paragraphs(
            "caution.index",
            separate=ranking.posterior.approach == "nested" and len(ranking.model.fit.parts) > 1,
            smoothed=len(smoothed),
            smoothed_share=sum(smoothed),
            bare=(~ranking.table["own_data"]).sum(),
        )
    elif ranking.model.trends.size and "size" not in ranking.posterior.leans_on:
        better = _is_upward(ranking.model.trends.size, ranking)
        paragraphs += terms.paragraphs("caution.size", sized=terms.size_label, better=better)
    if isinstance(result, RankChange):
        panel = result.panel
        paragraphs += change_terms(panel).paragraphs(
            "caution.periods",
            expected="expected" in panel.evidence.units and panel.evidence.measure.shape,
            rebased=panel.rebased,
            unranked=panel.unranked,
            overlap=any(periods_overlap(*neighbours) for neighbours in pairwise(panel.periods)),
        )
    return paragraphs


def caveats(report: Report) -> list[str]:
    """Return what a rank or a difference does and does not mean, for one who sees only a part."""
    results = indicators_of(report).values()
    protected = ([small_counts(each)] * (each.settings.small_count_rule > 1) for each in results)
    first = terms_of(report).say("scorecard.no-overall-rank") if len(results) > 1 else ""
    said = ([interval(each) if gives_places(each) else "", borrowed(each)] for each in results)
    words = [first, case_mix(report), *once_each(report, said), *once_each(report, protected)]
    return list(filter(None, words))


def interval(result: Result) -> str:
    """Return what is ranked, and what a rank interval means."""
    facts = {"index": index_name(result), "promise": promise(ranking_of(result))}
    return terms_of(result).say("downloads.interval", **facts)


def may_be_adjusted(evidence: Likelihood) -> bool:
    """Return whether its figures allow for case mix, or are a publisher's, which may."""
    return _is_adjusted(evidence) or bool(evidence.settings.estimate)


def _is_adjusted(evidence: Likelihood) -> bool:
    return evidence.adjusted or "expected" in evidence.units or bool(evidence.settings.age)


@cached_with_subject  # the first page and the Release both ask
def _left_out(result: Result) -> pd.DataFrame:
    table, others = ranking_of(result).data, [excluded_from(result)]
    if isinstance(result, RankChange):
        others.append(result.data.units.assign(reason=""))
    return units_left_out(table, pd.concat(others, ignore_index=True))


def _unranked(result: Result, by_name: bool) -> list[str]:
    table, left_out = ranking_of(result).data, _left_out(result)
    units = left_out[~left_out["is_absent"]]
    reasons = units["reason"].map(plain_reason)
    names = {reason: sorted(some["name"]) for reason, some in units.groupby(reasons) if by_name}
    return terms_of(result).paragraphs(
        "caution.unranked",
        ranked=gives_places(result),
        units=len(table),
        unranked=len(units),
        absent=len(left_out) - len(units),
        period=table.units["period"].iloc[0] if "period" in table.units else "",
        reasons=sorted(names.items(), key=lambda item: -len(item[1])),
    )


def trends(result: Result) -> str:
    """Which units each was compared with, where not simply all, and what that assumes."""
    ranking, terms = ranking_of(result), terms_of(result)
    found = None if ranking.data.is_index else ranking.model.trends
    periods = []
    if isinstance(result, RankChange) and result.model:
        periods = [p for p, model in result.standings.models.items() if "size" in model.trends.used]
    return terms.say(
        "trends",
        leans_on=ranking.posterior.leans_on,
        sized=terms.size_label,
        larger=_is_upward(found and found.size, ranking),
        riskier=_is_upward(found and found.risk, ranking),
        periods=periods,
    )


def borrowed(result: Result) -> str:
    """That ranks rest on more than each unit's latest figures, where they do."""
    if not (borrowing := ranking_of(result).posterior.borrowing):
        return ""
    return terms_of(result).say(
        "borrowing",
        **borrowing.facts,
        latest=next(reversed(result.data.periods), ""),
        ranked=result.settings.show_ranks,
        index=result.data.is_index,
    )


def _is_upward(trend: Trend | None, ranking: Ranking) -> bool | None:
    return None if trend is None else (trend.slope > 0) == ranking.model.higher_is_better


def case_mix(result: Report) -> str:
    """Whether the comparison allows for differences in the cases that units take."""
    if isinstance(result, Scorecard):
        adjusted = [each.name for each in result if _is_adjusted(each.evidence)]
        published = any(each.settings.estimate for each in result)
        return card_terms(result).say("scorecard.case-mix", adjusted=adjusted, published=published)
    if result.data.is_index:
        return terms_of(result).say("case-mix", index=True, **dict.fromkeys(_OF_ONE_MEASURE))
    evidence, measure = result.evidence, result.evidence.measure
    return terms_of(result).say(
        "case-mix",
        index=False,
        columns=evidence.adjustment and measure.columns.get("adjust", "").replace("_", " "),
        risk=evidence.adjustment and result.settings.risk,
        found=check_risk_model(ranking_of(result).evidence),
        expected="expected" in evidence.units,
        standard=measure.standard,
        published=(measure.shape == "estimate" or measure.file_scale) and not result.settings.score,
    )


def promise(ranking: Ranking) -> str:
    """What the rank interval means, in the posterior's own words."""
    return terms_of(ranking).quote(ranking.posterior.promise)


@for_readers
def method(result: Result) -> Prose:
    """Return the account of the method, with this run's settings."""
    ranking, terms, settings = ranking_of(result), terms_of(result), result.settings
    paragraphs = terms.paragraphs(
        "method.ranks" if settings.show_ranks else "method.unranked",
        ranked=gives_places(result),
        by_period=isinstance(result, RankChange),
        assumptions=terms.quote(ranking.posterior.assumptions),
        edited=not result.data.is_index and result.evidence.edited,
        own_spread=not result.data.is_index and ranking.model.edited,
        draws=ranking.ranks.draws,
        seed=settings.seed,
        widened=ranking.ranks.spans_own,
        promise=promise(ranking),
    )
    paragraphs += filter(None, [trends(result)])
    if isinstance(result, RankChange):
        facts = {"by_size": settings.size_trend != "no", "draws": result.summary.draws}
        paragraphs.insert(0, terms.say("method.change", **change_method(result), **facts))
        if result.series:
            paragraphs.insert(0, trend_method(result.series))
    return Prose(paragraphs=paragraphs)


@for_readers
def in_brief(result: RankChange) -> Prose:
    """Return as much of the method as a reader of a report on change needs."""
    facts = change_method(result) | {"series": bool(result.series)}
    return terms_of(result).prose("method.in-brief", **facts)


def change_method(result: RankChange) -> dict[str, Any]:
    return {"modelled": result.model is not None, "smoothed": result.settings.smoothed}


@for_readers
def data(result: Result) -> Prose:
    """Return who is in the table, who is not, and what is withheld."""
    panel = result.panel if isinstance(result, RankChange) else None
    indicators = result.indicators if isinstance(result, IndexRanking) else ()
    return terms_of(result).prose(
        "data",
        units=len(panel.rows if panel else result.data),
        periods=panel and len(panel.periods),
        file=result.data.file_name,
        where=result.settings.where,
        exclusions=exclusions(excluded_from(result)),
        small_counts=small_counts(result),
        dependence="" if indicators else dependence(result.evidence),
        thinned={i.label: i.table.spec.thin for i in indicators if i.table.spec.thin},
    )


def excluded_from(result: Report) -> pd.DataFrame:
    return result.panel.excluded if isinstance(result, RankChange) else result.data.excluded


@cached_by_language(256)  # thousands of rows share a few reasons
def plain_reason(reason: str) -> str:
    """Return why a row was left out, for a reader who has not seen the file's columns."""
    if not re.search(r"(^| )['\"]", reason):
        return text.reason(reason).rstrip(".")
    return text.say("reason.suppressed" if "suppressed" in reason else "reason.unusable")


def exclusions(excluded: pd.DataFrame) -> str:
    reasons = list(excluded["reason"].astype("str").map(plain_reason).value_counts().items())
    return text.say("exclusions", rows=len(excluded), people="people" in excluded, reasons=reasons)


def small_counts(source: Result | Likelihood) -> str:
    """The rule, and how many units it and the file's own suppression bear on."""
    data, bare = source.data, []
    if isinstance(source, IndexRanking):
        measures = [indicator.evidence for indicator in source.indicators]
        bare = [i.label for i in source.indicators if "events" not in i.table.rows]
    else:
        measures = [source if isinstance(source, Likelihood) else source.evidence]
    marks = ["unit", "withheld", "size_withheld", "rounded"]
    rows = pd.concat(each.measure.rows[marks].assign(ranged=each.hidden) for each in measures)
    masks = {
        "withheld": rows["withheld"] | rows["size_withheld"],
        "ranges": rows["withheld"],
        "rounded": rows["rounded"] & ~rows["withheld"],
        "tiny": rows["size_withheld"],
        "by_file": rows["ranged"] & ~rows["withheld"],
    }
    multiple = data.settings.round_counts if rows["rounded"].any() else None
    counts = {name: rows["unit"][mask].nunique() for name, mask in masks.items()}
    counts["withheld"] += len(withheld_whole(data))
    return terms_of(source).say(
        "small-counts",
        ranked=data.settings.show_ranks if isinstance(source, Likelihood) else gives_places(source),
        **counts,
        below=Rounding(data.settings.small_count_rule, multiple or 1).largest + 1,
        multiple=multiple,
        index=data.is_index,
        by_period=data.units["unit"].duplicated().any(),
        adjusted_rate=measures[0].measure.is_adjusted_by_rate,
        bare=bare,
        **_ranges_by_age(measures[0]),
    )


def _ranges_by_age(evidence: Likelihood) -> dict[str, Any]:
    if not evidence.measure.standard:
        return {"filled": 0, "unprinted": 0, "fewest": 0}
    units = evidence.units
    filled = (units["events_max"] > units["events"]) & units["printed"]
    return {"filled": filled.sum(), "unprinted": (~units["printed"]).sum(), "fewest": FEWEST_EVENTS}


def dependence(evidence: Likelihood) -> str:
    """How cases that are not independent were allowed for, if they were."""
    return text.say(
        "dependence",
        correlation=evidence.cluster_correlation,
        cluster=evidence.measure.columns.get("cluster"),
        least=np.min(evidence.design_effect),
        most=np.max(evidence.design_effect),
        given=evidence.settings.design_effect,
    )


def columns_taken(table: UnitTable) -> Prose:
    """Return a note of the columns that were read without being named."""
    roles = {role: table.measures[0].columns[role] for role in table.inferred}
    return Prose(paragraphs=text.paragraphs("columns-taken", roles=roles), announce=True)


def for_the_analyst(source: Model | Panel) -> list[str]:
    """Return whom the small-count rule keeps from being flagged. No file may hold this."""
    benchmark, target = source.evidence.data.benchmark, target_of(source.evidence)
    if isinstance(source, Panel):
        terms, found = change_terms(source), hidden_findings(source)
        found["name"] = found["unit"].map(source.names)
    else:
        terms = terms_of(source).knowing(earlier="", later="")
        found = hidden_outliers(source, target).rename(columns={"flag": "verdict"})
    return terms.paragraphs(
        "for-the-analyst",
        found=found.assign(name=found["name"].map(terms.noun.called)).to_dict("records"),
        # In a notebook, the very presence of these words must not tell that there are any.
        regardless=is_live() and source.evidence.private is not None,
        line=benchmark.name if benchmark else "the average" if target is None else "the target",
    )


def rankability(model: Model) -> Prose:
    """Return what the model's spread and rankability say of these data."""
    apart = model.standouts.tolist()
    return terms_of(model).prose("rankability", model=model, apart=apart, reasonable=REASONABLE)
