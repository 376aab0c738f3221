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
    "observed": "Its score on its raw figures, with a missing measure at the mean",
    "estimate": f"The best estimate of its true score: {SCORE}",
    "population": "Its population",
    "measures_imputed": "How many of its measures the model filled in",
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
    if not table["rank"].between(table["rank_low"], table["rank_high"]).all():
        notes.append("Ranks are the order of the expected ranks, so one can miss its interval.")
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
    if ranking.imputed.any():
        count = len(ranking.indicators)
        own = (count - table["measures_imputed"]).map(lambda n: f"{n} of {count}" if n else "none")
        figures.append(text_column("Own data", own, filter=True, optional=True))
        marks = {
            " †": "† The model filled in a measure that is missing.",
            " ‡ no data": f"‡ The rank rests on no data of the {terms.noun.one}'s own.",
        }
        level = (table["measures_imputed"] > 0).astype(int) + ~table["own_data"]
        names = names + level.map(dict(enumerate(["", *marks])))
        notes += [note for at, note in enumerate(marks.values(), start=1) if (level == at).any()]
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
            for value, margin, gap in zip(rows["estimate"], margins, rows["imputed"], strict=True)
        ]
        order = rows["estimate"].tolist()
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
            "z": "The estimate's mean z-score; higher is better",
            "imputed": "The model had no data of the unit's own for this measure",
        },
    )
