"""The data files of every report, its results, and what it hands on to the reports of a batch."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from reportkit.blocks import Block, Dataset, Summaries
from reportkit.present import about, maps, policy, printed, summary, trend_summary
from reportkit.present.about import Result, ranking_of
from reportkit.present.cards import cards
from reportkit.present.change_terms import in_order_of_change, most_improved_first, surely
from reportkit.present.datasets import dataset, meanings_of, publishable
from reportkit.present.sentences import standing_rows, unit_sentences
from reportkit.present.sheet.carried import for_sheets
from reportkit.present.tables.columns import plain_columns
from reportkit.present.tables.league_table import outside_interval, row_order
from reportkit.present.terms import Terms, terms_of
from reportkit.ranks.borrowed import rank_alone
from reportkit.ranks.change.result import RankChange
from reportkit.ranks.index import IndexRanking
from reportkit.ranks.policy import Outliers
from reportkit.ranks.ranking import rank_columns
from reportkit.ranks.sets import top_count

CARRIED = {
    "noun",
    "age",
    "score",
    "better",
    "level",
    "order",
    "simulated",
    "status",
    "source",
    "estimate",
    "smoothed",
}


def downloads(
    result: Result, *further: pd.DataFrame, outliers: Outliers | None = None
) -> list[Block]:
    """`further` frames add their columns to `ranks.csv`, and `outliers` adds `outliers.csv`."""
    terms, ranking = terms_of(result), ranking_of(result)
    ranks = pd.concat([result.table, *further], axis=1)
    if ranking.posterior.borrowing and terms.settings.show_ranks:
        ranks = ranks.assign(**rank_columns("rank_alone", rank_alone(ranking).ranks))
    by_sets = any("may_be_top" in frame for frame in further)
    if "may_be_top" not in ranks:
        ranks = ranks.assign(**ranking.possible_ends)
    stated = outliers if terms.settings.has_policy else None
    if stated:
        ranks = ranks.join(stated.table["status"])
    note = terms.say(
        "downloads.interval", index=about.index_name(result), promise=about.promise(ranking)
    )
    cautions = about.cautions(result, by_name=False).paragraphs
    assumed = [about.trends(result), about.small_counts(result)]
    if not result.data.is_index:
        assumed.insert(1, about.dependence(result.evidence))
    notes = [*cautions, *filter(None, [about.borrowed(result), *assumed])]
    scale = terms.paragraphs("downloads.multiplier")
    opening = terms.paragraphs(
        "downloads.ranks",
        note=note,
        top=top_count(ranking.data),
        by_sets=by_sets,
        k_varies=isinstance(result, RankChange) and not result.settings.top,
        outside=outside_interval(ranks).any(),
    )
    meanings, others = meanings_of(terms, "ranks"), []
    carried: dict[str, Any] = _of_model(ranking.model)
    if result.data.outlines:  # the others need not load the maps
        carried["map"] = maps.carried(ranking)
    if outliers:
        carried |= for_sheets({terms.display.label: (ranking, outliers)})
    if isinstance(result, IndexRanking):
        domains = {name: domain for domain, name in result.domain_columns.items()}
        meanings |= meanings_of(terms, "index", domains=domains)
        others = [dataset(terms, "measures", result.measures)]
    elif isinstance(result, RankChange):
        others, of_change = _of_change(result, terms, [*notes, *scale])
        carried |= of_change
    ordered = ranks.iloc[row_order(ranks, terms.settings.order)]
    shared = {
        "settings": terms.settings.model_dump(mode="json", include=CARRIED),
        "title": summary.title(result).title,
        "index": about.index_name(result),
        "hidden": terms.hidden,
        "borrowed": bool(ranking.posterior.borrowing),
        "group_label": terms.group_label,
        "rank_note": f"{about.case_mix(result)} {note}",
        "cautions": notes,
        "display": asdict(terms.display),
    }
    sentences = unit_sentences(result, ranks, outliers=stated)
    said = standing_rows(result, ordered)[["unit", "name"]]
    return [
        dataset(terms, "ranks", ordered, [*opening, *notes, *scale], meanings),
        *others,
        *([policy.download(outliers)] if outliers else []),
        dataset(terms, "sentences", said.assign(sentence=said["unit"].map(sentences))),
        dataset(terms, "excluded", about.excluded_from(result)),
        cards(result, ranks, sentences, [note, about.case_mix(result)], stated),
        printed.results(publishable(result.results, terms.settings), terms),
        Summaries(values=shared | carried),
    ]


def _of_model(model: Any) -> dict[str, Any]:
    return {
        "support": model.support,
        "differ": bool(model.differ),
        "rankability": float(model.rankability),
        "real_share": float(model.real_share),
        "average": None if model.data.is_index else model.average,
        "standouts": model.data.units["unit"].iloc[model.standouts].tolist(),
    }


def _of_change(
    result: RankChange, terms: Terms, notes: list[str]
) -> tuple[list[Dataset], dict[str, Any]]:
    (earlier, later), order = result.panel.compared, terms.settings.order
    rows = result.changes.iloc[row_order(in_order_of_change(result), order)]
    series, trends = result.series, result.trends
    surest = trend_summary.surest_first(series) if series else most_improved_first(result)
    trends = trends.iloc[row_order(trends.assign(rank=np.argsort(surest)), order)]
    of_trends = dataset(
        terms, "trends", trends, [trend_summary.method(series), *notes] if series else notes
    )
    notes = [terms.say("promise.change", **about.change_method(result)), *notes]
    files = [
        dataset(terms, "changes", rows, notes, earlier=earlier, later=later),
        of_trends,
        dataset(terms, "roster", result.roster),
    ]
    by_period = {period: _of_model(model) for period, model in result.standings.models.items()}
    carried = {
        name: {p: facts[name] for p, facts in by_period.items()} for name in by_period[later]
    }
    return files, carried | {
        "periods": list(result.panel.periods),
        "surely": surely(result),
        "compared": [earlier, later],
        "change_notes": notes,
        "changes": plain_columns(result.changes),
        "trends": series
        and plain_columns(
            trends[["unit", "verdict"]].assign(
                said=trends["unit"].map(trend_summary.sentences(series))
            )
        ),
    }
