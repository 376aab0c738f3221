"""The league table of a composite, and the files that go with it."""

import numpy as np
import pandas as pd

from reportkit.analysis.composite.ranking import CompositeRanking
from reportkit.blocks import Block, Column, Comparison, Dataset, Results, Table
from reportkit.present import league
from reportkit.present.composite import about, finding
from reportkit.present.composite.maps import atlas_of
from reportkit.present.composite.terms import (
    CERTAIN,
    OUTSIDE_ITS_INTERVAL,
    display_of,
    highlighted,
    on_its_side,
    terms_of,
)
from reportkit.present.display import Display
from reportkit.present.summaries import summaries
from reportkit.present.tables import number_column, plain_columns, text_column
from reportkit.present.words import capital, chance, number, places
from reportkit.stats.composite import sample_composite

MOST_IN_DETAIL = 300  # units; past it, the tables of parts and measures are left to the downloads
MOST_MEASURES_IN_DETAIL = 6
MOST_COMPARED_BY_DRAWS, COMPARISON_DRAWS = 20, 4_000
SCORE = "the weighted mean of its measures' z-scores; higher is better"

MEANINGS = {
    "observed": "Its score on its raw figures, with a missing measure at the mean and a withheld "
    "count at the middle of its range",
    "estimate": f"The best estimate of its true score: {SCORE}",
    "population": "Its population",
    "measures_imputed": "How many of its measures the model filled in",
    "measures_withheld": "How many of its measures have a count that is withheld",
    "measures_not_applicable": "How many measures do not apply to it, and are not in its score",
    "certain": f"Whether it has {CERTAIN} of truly being in its quarter",
    "own_data": "False where its rank rests on no data of its own",
    **{f"p_quartile_{q}": f"The chance that it is truly in quarter {q}" for q in range(1, 5)},
    "official_rank": "The publisher's own rank within its state; blank where it gives none",
    "reweighted_rank_low": "The best rank in its range when the weights are varied",
    "reweighted_rank_high": "The worst rank in its range when the weights are varied",
}


def league_table(ranking: CompositeRanking) -> Table:
    terms, table = terms_of(ranking), ranking.table
    figures, notes, names = [], [], table["name"]
    if terms.quarters:
        figures.append(text_column("Quarter", table["quartile"], numeric=True, filter=True))
        chances = table["p_quartile"].map(on_its_side)
        figures.append(number_column("Chance of quarter", chances, chance))
        notes.append(f"Quarter 1 is the top. High certainty is {CERTAIN}.")
    if terms.grouped:
        # The group has a column of its own, so a name need not repeat it.
        pairs = zip(names, table["group"], strict=True)
        names = pd.Series([name.removesuffix(f" ({group})") for name, group in pairs])
        alone = table.groupby("group")["unit"].transform("size") == 1
        figures.append(_ranks(f"Rank in {terms.group.one}", table, "group_rank", alone))
        notes.append(f"The rank in the {terms.group.one} has its interval in brackets.")
    if "official_rank" in table:
        official = table["official_rank"].astype(float)
        figures.append(number_column("Official rank", official, number, "unranked"))
        notes.append("The official rank is the publisher's, within the state.")
    if ranking.imputed.any() or not ranking.applies.all():
        counts = zip(
            ranking.model.fit.has_data.sum(axis=0), ranking.applies.sum(axis=0), strict=True
        )
        own = [f"{known} of {count}" if known else "none" for known, count in counts]
        figures.append(text_column("Own data", own, filter=True, optional=True))
    for mark, units, meaning in _marks(ranking):
        if units.any():
            names = names.mask(units, names + f" {mark}")
            notes.append(f"{mark[0]} {meaning}")
    table = table.assign(name=names)
    return league.league_table(
        table if terms.grouped else table.drop(columns="group", errors="ignore"),
        ranking.settings,
        figures,
        caption=f"All {terms.noun.count(len(ranking))}, with their rank intervals",
        notes=[" ".join(notes)] if notes else [],
        focus=highlighted(ranking).tolist(),
        group_label=capital(terms.group.one),
    )


def _outside_interval(table: pd.DataFrame, *ranks: str) -> np.ndarray:
    """The units with such a rank outside its own interval, as only the paper's method allows."""
    inside = [table[r].between(table[f"{r}_low"], table[f"{r}_high"]) for r in ranks if r in table]
    return ~np.all(inside, axis=0)


def _marks(ranking: CompositeRanking) -> list[tuple[str, np.ndarray, str]]:
    """Each mark that can follow a name, who gets it, and what it means."""
    own, one = ranking.table["own_data"].to_numpy(), terms_of(ranking).noun.one
    exempt = np.sum(~ranking.applies, axis=0) > 0
    return [
        ("†", ranking.imputed.any(axis=0) & own, "The model filled in a measure that is missing."),
        ("‡ no data", ~own, f"The rank rests on no data of the {one}'s own."),
        ("§", ranking.hidden.sum(axis=0) > 0, "A count is withheld for being small."),
        ("*", exempt, "A measure does not apply, and is not in the score."),
        ("¶", _outside_interval(ranking.table, "rank", "group_rank"), OUTSIDE_ITS_INTERVAL),
    ]


def _ranks(label: str, table: pd.DataFrame, name: str, alone: pd.Series | None = None) -> Column:
    rows = zip(table[name], table[f"{name}_low"], table[f"{name}_high"], strict=True)
    cells = pd.Series([f"{rank:,} ({places(low, high)})" for rank, low, high in rows])
    cells = cells if alone is None else cells.mask(alone, "only one")
    return Column(label=label, cells=cells.tolist(), numeric=True, sort_by=table[name].tolist())


def in_detail(ranking: CompositeRanking) -> Table | None:
    """Each unit's estimate of each measure: for a small table, or for those in focus."""
    terms, table = terms_of(ranking), ranking.table
    shown = np.arange(len(table)) if len(table) <= MOST_IN_DETAIL else highlighted(ranking)
    if not 0 < len(shown) <= MOST_IN_DETAIL or len(ranking.indicators) > MOST_MEASURES_IN_DETAIL:
        return None
    columns = [text_column(terms.heading, table["name"].iloc[shown], names_row=True)]
    for indicator in ranking.indicators:
        rows = ranking.measures[ranking.measures["measure"] == indicator.name].iloc[shown]
        display = display_of(indicator)
        margins = (rows["estimate_high"] - rows["estimate_low"]) / 2
        cells = [
            f"{'[' * gap}{display.cell(value)}\u00a0±{display.cell(margin)}{']' * gap}"
            if np.isfinite(value)
            else "does not apply"
            for value, margin, gap in zip(rows["estimate"], margins, rows["imputed"], strict=True)
        ]
        order = rows["estimate"].fillna(rows["estimate"].min()).tolist()
        columns.append(Column(label=display.heading, cells=cells, numeric=True, sort_by=order))
    note = f"The margin is half the {terms.level} interval; measures.csv has its limits."
    if ranking.imputed[:, shown].any():
        note += " Square brackets mark a value that the model filled in."
    whose = terms.noun.one if len(shown) == len(table) else f"{terms.noun.one} in focus"
    focus = np.flatnonzero(np.isin(shown, ranking.focus.units)).tolist()
    caption = f"The model's estimate of each measure, for every {whose}"
    return league.ordered_table(
        table.iloc[shown], ranking.settings, columns, caption, [note], focus
    )


def comparison(ranking: CompositeRanking) -> Comparison:
    """A few units' scores are far from normal, so their chances are counted from draws."""
    ranks, terms, settings = ranking.ranks, terms_of(ranking), ranking.settings
    if len(ranking) <= MOST_COMPARED_BY_DRAWS:
        draws = min(settings.draws, COMPARISON_DRAWS)
        scores = sample_composite(ranking.model.fit, draws, settings.seed).score
        wins = np.sign(scores[:, :, None] - scores[:, None, :]).mean(axis=0, dtype=float)
        return Comparison(names=terms.names, chances=((1 + wins) / 2).round(3).tolist())
    groups = (
        pd.factorize(ranking.units["group"])[0] if terms.grouped else np.zeros(len(ranking), int)
    )
    # Scores are centred in every draw, so one unit's gain is the others' loss.
    spread = np.sqrt(len(ranking) / (len(ranking) - 1))
    return Comparison(
        names=terms.names,
        means=ranks.score.mean.round(4).tolist(),
        own_sds=np.maximum(spread * ranks.own_sd, 1e-4).round(4).tolist(),
        shared_sds=ranks.shared_sd.round(4).tolist(),
        groups=groups.tolist(),
    )


def downloads(ranking: CompositeRanking) -> list[Block]:
    terms, settings, atlas = terms_of(ranking), ranking.settings, atlas_of(ranking)
    meanings = dict(MEANINGS)
    others = {name: f"on {domain} alone" for domain, name in ranking.domain_columns.items()}
    for name, words in (others | {"adjusted": "if all had the same covariates"}).items():
        meanings[f"{name}_rank"] = f"Its rank {words}"
        meanings[f"{name}_rank_low"] = f"The best rank in its interval {words}"
        meanings[f"{name}_rank_high"] = f"The worst rank in its interval {words}"
    cautions = finding.cautions(ranking).paragraphs
    note = (
        f"{capital(terms.noun.many)} are ranked on {finding.index_in_words(ranking)}. "
        f"The {terms.level} rank interval shows where the true rank may lie. "
        f"{about.promise(ranking)}"
    )
    if settings.method == "published":
        note += f" {OUTSIDE_ITS_INTERVAL}"
    return [
        league.ranks_dataset(ranking.table, settings, meanings, [note, *cautions]),
        _measures_dataset(ranking),
        league.excluded_dataset(ranking.excluded),
        summaries(
            settings,
            capital(terms.group.one),
            note,
            cautions,
            Display("score (higher is better)", 1, 2, ""),
            support=finding.support(ranking),
            map=atlas and atlas.carried(),
        ),
        Results(values=ranking.results),
    ]


def _measures_dataset(ranking: CompositeRanking) -> Dataset:
    frame = (
        ranking.measures.assign(simulated=True) if ranking.settings.simulated else ranking.measures
    )
    return Dataset(
        name="measures",
        title="Every measure, raw and estimated",
        columns=plain_columns(frame),
        meanings={
            "observed": "The raw figure; blank where it is missing or suppressed",
            "estimate": "The model's estimate; blank where the measure does not apply",
            "z": "The estimate's mean z-score; higher is better",
            "imputed": "The model had no data of the unit's own for this measure",
        },
    )
