"""A report's data files, its results and its cards."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reportkit.analyst import is_batch
from reportkit.blocks import Block, Dataset, Summaries
from reportkit.present import about, maps, policy
from reportkit.present.about import Report, Result, indicators_of, once_each, ranking_of
from reportkit.present.sections import for_readers
from reportkit.present.tables.columns import plain_columns
from reportkit.present.tables.league_table import outside_interval, row_order
from reportkit.present.terms import (
    change_terms,
    in_order_of_change,
    most_improved_first,
    surest_first,
    terms_of,
    trend_method,
)
from reportkit.present.views.build import release_of
from reportkit.present.views.cards import cards
from reportkit.present.views.revisions import history_of
from reportkit.present.views.sentences import answers
from reportkit.ranks.change.result import RankChange
from reportkit.ranks.index import IndexRanking
from reportkit.ranks.policy import Outliers
from reportkit.ranks.ranking import Ranking
from reportkit.ranks.scorecard import Scorecard
from reportkit.ranks.sets import top_count
from reportkit.release.model import Release, Revision
from reportkit.release.terms import Terms


@for_readers
def downloads(
    report: Report, *further: pd.DataFrame, outliers: Outliers | None = None
) -> list[Block]:
    """Return the data files, the cards and the results; and in a batch, the Release for its sheets.

    `further` frames add their columns to `ranks.csv`, and `outliers` adds `outliers.csv`.
    """
    release = release_of(report, outliers.flags if outliers else None)
    release = replace(release, files=list(_files(report, release, further, outliers)))
    blocks: list[Block] = [*release.files, cards(release), release.numbers]
    if not is_batch():
        return blocks
    if outlines := about.outlines_of(report):  # the others need not load the maps
        release = replace(release, atlas=maps.atlas_of(outlines, release.units))
    return [*blocks, Summaries(values=release.saved())]


def dataset(
    terms: Terms,
    name: str,
    frame: pd.DataFrame,
    notes: Sequence[str] = (),
    also: Sequence[str] = (),
    **facts: Any,
) -> Dataset:
    """Return `NAME.csv`. The passages `columns.NAME`, and those `also` named, say what it holds."""
    frame = frame[list(filter(terms.may_show, frame))]
    counts = frame.columns.intersection(["events", "trials", "exposure", "denominator"])
    frame = frame.astype({c: "Int64" for c in counts if (frame[c].dropna() % 1 == 0).all()})
    if terms.settings.simulated and name not in ("excluded", "roster"):
        frame = frame.assign(simulated=True)
    known = terms.meanings(*(f"columns.{each}" for each in (name, *also, "simulated")), **facts)
    return Dataset(
        name=name,
        title=terms.say("downloads.title", name=name, **{"earlier": "", "later": ""} | terms.facts),
        columns=plain_columns(frame),
        meanings={column: known[column] for column in map(str, frame) if column in known},
        notes=list(notes),
    )


def _files(
    report: Report, release: Release, further: Sequence[pd.DataFrame], outliers: Outliers | None
) -> Iterator[Dataset]:
    terms, statuses = terms_of(report), None
    notes = [caution.words for caution in release.cautions if caution.alone is None]
    notes += once_each(report, map(_assumptions, indicators_of(report).values()))
    if isinstance(report, Scorecard):
        yield _ranks_of_each(report, release, [*release.caveats[:1], *notes])
        statuses = report.outliers
    else:
        yield from _of_one_table(report, further, outliers, notes)
        if isinstance(report, Ranking) and not report.data.is_index:
            statuses = (outliers or policy.statuses_of(report)).table
    if statuses is not None:
        by_name = row_order(statuses.drop(columns="period"), "name")
        yield dataset(terms, "outliers", statuses.iloc[by_name], release.policy)
    if not release.by_period and any(measure.periods[1:] for measure in release.measures):
        scale = terms.paragraphs("downloads.multiplier") if len(release.measures) == 1 else []
        yield dataset(terms, "history", history_of(release), scale)
    if release.since:
        revisions = pd.DataFrame(release.revisions, columns=Revision._fields)
        yield dataset(terms, "revisions", revisions, release.since.notes)
    units = [unit for unit in release.units if unit.unit in release.current]
    said = answers(release, units, in_full=True)
    yield dataset(terms, "sentences", pd.DataFrame(units)[["unit", "name"]].assign(sentence=said))
    yield dataset(terms, "excluded", about.excluded_from(report))


def _assumptions(result: Result) -> list[str]:
    dependence = "" if result.data.is_index else about.dependence(result.evidence)
    return [about.borrowed(result), about.trends(result), dependence, about.small_counts(result)]


def _ranks_of_each(card: Scorecard, release: Release, notes: list[str]) -> Dataset:
    tables = (each.table.iloc[row_order(each.table, each.settings.order)] for each in card)
    pairs = zip(card, release.measures, strict=True)
    scales = (terms_of(each.ranking).say("scorecard.scale", measure=m) for each, m in pairs)
    ranks = pd.concat(tables, ignore_index=True)
    also = ["outliers", "ranks", "scorecard"]
    return dataset(terms_of(card), "ranks", ranks, [*notes, *scales], also)


def _of_one_table(
    result: Result, further: Sequence[pd.DataFrame], outliers: Outliers | None, notes: list[str]
) -> Iterator[Dataset]:
    terms, ranking = terms_of(result), ranking_of(result)
    ranks = result.table if isinstance(result, RankChange) else ranking.with_rank_alone
    ranks = pd.concat([ranks, *further], axis=1)
    by_sets = any("may_be_top" in frame for frame in further)
    if "may_be_top" not in ranks:
        ranks = ranks.assign(**ranking.possible_ends)
    if outliers and terms.settings.has_policy:
        ranks = ranks.join(outliers.table["status"])
    notes = [*notes, *terms.paragraphs("downloads.multiplier")]
    opening = terms.paragraphs(
        "downloads.ranks",
        note=about.interval(result),
        top=top_count(ranking.data),
        by_sets=by_sets,
        k_varies=isinstance(result, RankChange) and not result.settings.top,
        outside=outside_interval(ranks).any(),
    )
    ranks, notes_on_ranks = ranks.iloc[row_order(ranks, terms.settings.order)], [*opening, *notes]
    if isinstance(result, IndexRanking):
        domains = {name: domain for domain, name in result.domain_columns.items()}
        yield dataset(terms, "ranks", ranks, notes_on_ranks, ["index"], domains=domains)
        yield dataset(terms, "measures", result.measures)
    else:
        yield dataset(terms, "ranks", ranks, notes_on_ranks)
    if isinstance(result, RankChange):
        yield from _of_change(result, notes)


def _of_change(result: RankChange, notes: list[str]) -> Iterator[Dataset]:
    terms, order = change_terms(result.panel), result.settings.order
    rows = result.changes.iloc[row_order(in_order_of_change(result), order)]
    promise = terms.say("promise.change", **about.change_method(result))
    yield dataset(terms, "changes", rows, [promise, *notes])
    series, trends = result.series, result.trends
    surest = surest_first(series) if series else most_improved_first(result)
    trends = trends.iloc[row_order(trends.assign(rank=np.argsort(surest)), order)]
    yield dataset(terms, "trends", trends, [trend_method(series), *notes] if series else notes)
    yield dataset(terms, "roster", result.roster)
