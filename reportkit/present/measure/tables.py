"""The league tables, and the files and tools that go with them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reportkit.analysis.flags import Flags
from reportkit.analysis.ranking import Ranking
from reportkit.analysis.sets import GuaranteedSets, top_count
from reportkit.blocks import Block, Column, Comparison, Results, Table
from reportkit.present.league import excluded_dataset, interval_column, league_table, ranks_dataset
from reportkit.present.measure import about
from reportkit.present.measure.finding import case_mix
from reportkit.present.measure.terms import Terms, terms_of
from reportkit.present.summaries import summaries
from reportkit.present.tables import number_column, text_column
from reportkit.present.words import capital, decimals_for, number

MEANINGS = {
    "adjusted": "Its own figure adjusted for case mix, before any shrinkage",
    "events": "Its count of events; blank where withheld or hidden",
    "trials": "Its count of cases; blank where withheld",
    "exposure": "Its population or time at risk",
    "expected": "Its expected count of events",
    "p_best": "The chance that it is truly the best",
    "p_top": "The chance that it is truly in the top k",
    "guaranteed_low": "The best rank in its marginal confidence set",
    "guaranteed_high": "The worst rank in its marginal confidence set",
    "simultaneous_low": "The best rank in the confidence set that holds for all units at once",
    "simultaneous_high": "The worst rank in the confidence set that holds for all units at once",
    "may_be_top": "Whether it is in the confidence set for the top k",
    "own_low": "The lower limit of the interval about its own, unshrunk figure",
    "own_high": "The upper limit of the interval about its own, unshrunk figure",
    "flag": "Whether it is better or worse than the average or target, at the report's level; "
    "withheld where a small count's range does not settle that",
    "flag_fdr": "The same, with the expected share of false flags held to one less the level",
    "flag_998": "The same at the 99.8% level",
    "flag_998_overdispersed": "The same at 99.8%, allowing for the usual spread between units",
}


def expected_ranks(ranking: Ranking) -> Table:
    """The Dutch paper's Table 1."""
    table, terms = ranking.table, terms_of(ranking.evidence)
    decimals = 1 if len(table) < 200 else 0
    columns = [
        number_column("Expected rank", table["expected_rank"], lambda x: number(x, decimals)),
        number_column("PCER", table["pcer"], number),
        *own_figures(ranking, terms),
    ]
    note = (
        "PCER puts the expected rank on a scale from 0 (best) to 100: roughly the percentage "
        f"chance of being worse than another {terms.noun.one} picked at random."
    )
    return _league(ranking, terms, columns, note)


def rank_intervals(ranking: Ranking, sets: GuaranteedSets, flags: Flags) -> Table:
    terms = terms_of(ranking.evidence)
    line = "target" if flags.is_target else "average"
    columns = [
        interval_column(
            "Confidence set" if ranking.settings.smoothed else "Guaranteed set",
            sets.table["guaranteed_low"],
            sets.table["guaranteed_high"],
        ),
        *own_figures(ranking, terms),
        text_column(f"Against {line}", flags.table["flag"], filter=True),
    ]
    note = f"Unclear: at the {terms.level} level, these data show no difference from the {line}."
    if flags.count("withheld"):
        note += " Withheld: it could not be judged, and may be better or worse."
    return _league(ranking, terms, columns, note)


def own_figures(ranking: Ranking, terms: Terms) -> Iterator[Column]:
    """Crude and adjusted figures side by side, and the size that lies behind them."""
    table, display = ranking.table, terms.display
    headings = {"observed": "Crude", "adjusted": "Adjusted"}
    if not ranking.evidence.adjusted:
        headings = {"observed": "Published" if ranking.settings.estimate else "Observed"}
    for name, heading in headings.items():
        yield number_column(heading + display.units, table[name], display.cell, terms.hidden)
    if terms.size_label:
        sizes = table.filter(["trials", "exposure", "expected"]).iloc[:, 0]
        decimals = 0 if (sizes.dropna() % 1 == 0).all() else decimals_for(sizes)
        label = capital(terms.size_label) if len(terms.size_label) <= 16 else "Size"
        missing = terms.hidden if ranking.evidence.suppress_below > 1 else "n/a"
        column = number_column(label, sizes, lambda size: number(size, decimals), missing)
        yield column.model_copy(update={"optional": "group" in table and "adjusted" in table})


def _league(ranking: Ranking, terms: Terms, columns: list[Column], note: str) -> Table:
    table, evidence = ranking.table, ranking.evidence
    if "group" in table:
        low, high = table["group_rank_low"], table["group_rank_high"]
        within = interval_column("Interval within group", low, high)
        columns = [within.model_copy(update={"optional": True}), *columns]
    notes = [note]
    if table["observed"].isna().any():
        notes.append(f"{capital(terms.hidden)}: a small count, or a figure that would reveal one.")
    return league_table(
        table,
        ranking.settings,
        columns,
        caption=f"{capital(terms.noun.many)} ranked on {'adjusted ' * evidence.adjusted}"
        f"{terms.display.label}",
        notes=notes,
        focus=evidence.focus.tolist(),
        group_label=terms.group_label,
    )


def comparison(ranking: Ranking) -> Comparison:
    """The page's tool for comparing any two units."""
    order = ranking.best_first
    names = ranking.table["name"].iloc[order].tolist()
    if len(ranking.paired) == len(order):
        return Comparison(names=names, chances=ranking.pairwise.T.round(4).to_numpy().tolist())
    posterior, sign = ranking.posterior, 1 if ranking.evidence.higher_is_better else -1
    unit = np.median(posterior.sd)
    means = sign * (posterior.mean - np.median(posterior.mean)) / unit
    return Comparison(
        names=names,
        means=means[order].round(3).tolist(),
        own_sds=np.maximum(posterior.sd / unit, 1e-3)[order].round(3).tolist(),
    )


def downloads(ranking: Ranking, *further: pd.DataFrame) -> list[Block]:
    """`ranks.csv` with any further columns, `excluded.csv`, and what the runner records."""
    evidence, settings, terms = ranking.evidence, ranking.settings, terms_of(ranking.evidence)
    ranks = pd.concat([ranking.table, *further], axis=1)
    promise = f"The rank interval is at the {terms.level} level. {about.promise(ranking)}"
    notes = [promise, f"In 'top k', k is {top_count(evidence)}.", about.small_counts(evidence)]
    if terms.display.multiplier != 1:
        notes.append(f"The report shows these figures times {terms.display.multiplier:,.10g}.")
    assumed = about.trends(ranking), about.dependence(evidence), about.small_counts(evidence)
    return [
        ranks_dataset(ranks, settings, MEANINGS, notes),
        excluded_dataset(evidence.table.excluded),
        Results(values=ranking.results),
        summaries(
            settings,
            terms.group_label,
            f"{case_mix(evidence)} {promise}",
            [*about.cautions(ranking).paragraphs, *filter(None, assumed)],
            terms.display,
            support=ranking.model.support,
            average=ranking.model.average,
            standouts=ranks["unit"].iloc[ranking.model.standouts].tolist(),
        ),
    ]
