"""The ranking beside others: by part of the table, region, model, domain, weights and publisher."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from reportkit.blocks import Block, Column, Prose, Table
from reportkit.present.maps.drawing import QUARTERS
from reportkit.present.maps.ranking import CERTAIN
from reportkit.present.tables.columns import number_column, text_column
from reportkit.present.terms import Terms, terms_of
from reportkit.ranks.index import IndexRanking
from reportkit.ranks.ranking import HIGH_CERTAINTY
from reportkit.stats.ranks import RankSummary, places, quartile_of
from reportkit.text.words import agree, capital, listed, number, percent, places_text

MOST_REGIONS = 60


class Compared(NamedTuple):
    name: str
    ranks: RankSummary
    members: np.ndarray | slice = slice(None)


def by_quarter(ranking: IndexRanking) -> Table | None:
    terms = terms_of(ranking)
    if not terms.quarters:
        return None
    parts = _precision_by(ranking, ranking.ranks.quartile)
    names = [capital(QUARTERS[quartile - 1]) for quartile in parts.index]
    return Table(
        caption="Certainty in each quarter of the ranking",
        columns=[text_column("Quarter", names, names_row=True), *_precision_columns(parts, terms)],
        notes=[f"High certainty is {CERTAIN} of truly being in that quarter."],
    )


def by_region(ranking: IndexRanking) -> Table | None:
    """By census division for US counties, and otherwise by group."""
    terms, units = terms_of(ranking), ranking.units
    level = "region" if "region" in units else "group"
    if not terms.grouped or not terms.quarters or units[level].nunique() > MOST_REGIONS:
        return None
    label = "census division" if level == "region" else terms.group.one
    parts = _precision_by(ranking, units[level]).sort_values("width", ascending=False)
    return Table(
        caption=f"Certainty by {label}, widest intervals first",
        columns=[
            text_column(capital(label), parts.index, names_row=True),
            *_precision_columns(parts, terms),
        ],
    )


def _precision_by(ranking: IndexRanking, key: np.ndarray | pd.Series) -> pd.DataFrame:
    rows = pd.DataFrame({"width": ranking.widths, "certain": ranking.certain}).groupby(key)
    return rows.mean().assign(units=rows.size())


def _precision_columns(parts: pd.DataFrame, terms: Terms) -> list[Column]:
    decimals = int(parts["width"].max() < 30)
    columns = [
        number_column("Mean width, in places", parts["width"], lambda w: number(w, decimals))
    ]
    if "units" in parts:
        columns.insert(0, number_column(capital(terms.noun.many), parts["units"], number))
    if terms.quarters:
        columns.append(number_column("With high certainty", parts["certain"], percent))
    return columns


def _side_by_side(
    ranking: IndexRanking, caption: str, rankings: Sequence[Compared], note: str = ""
) -> Table:
    terms, main = terms_of(ranking), ranking.ranks.expected_rank
    parts = pd.DataFrame(
        {
            "width": np.mean((ranks.high - ranks.low)[members]),
            "certain": np.mean(ranks.p_quartile[members] >= HIGH_CERTAINTY),
            "move": np.median(np.abs(ranks.rank[members] - places(main[members])[0])),
        }
        for _, ranks, members in rankings
    )
    return Table(
        caption=caption,
        columns=[
            text_column("Ranking", (row.name for row in rankings), names_row=True),
            *_precision_columns(parts, terms),
            number_column("Median move from this report's rank", parts["move"], number),
        ],
        notes=[note] if note else [],
    )


def covariate_gain(ranking: IndexRanking) -> list[Block]:
    """What the covariates add, and the ranks with their effects taken out."""
    plain, terms = ranking.without_covariates, terms_of(ranking)
    if plain is None:
        return []
    before, after = plain.widths.mean(), ranking.widths.mean()
    change = abs(after - before) / max(before, 1e-9)
    effect = (
        f"{'narrow' if after < before else 'widen'} the mean rank interval by {percent(change)}"
    )
    text = (
        f"The covariates help to estimate each {terms.noun.one}'s true figures. They do not adjust "
        f"them. Here they {effect if change >= 0.005 else 'make no difference to the mean width'}."
    )
    rankings = [
        Compared("Without covariates", plain.ranks),
        Compared("With covariates (this report)", ranking.ranks),
    ]
    note = ""
    if ranking.index.adjusted:
        rankings.append(Compared("Risk-adjusted", ranking.index.adjusted))
        note = (
            f"Risk-adjusted ranks ask how {terms.noun.many} would compare if all had the same "
            "covariates. They are in ranks.csv, with their intervals."
        )
    return [Prose(paragraphs=[text]), _side_by_side(ranking, "Ranks by model", rankings, note)]


def domains(ranking: IndexRanking) -> Table | None:
    if not ranking.index.domains:
        return None
    rankings = [Compared("The whole index", ranking.ranks)]
    for name, ranks in ranking.index.domains.items():
        rankings.append(Compared(f"{capital(name)} alone", ranks, ranking.model.fit.members(name)))
    note = f"ranks.csv has every {terms_of(ranking).noun.one}'s rank and interval on each part."
    return _side_by_side(ranking, "Ranks on the parts of the index", rankings, note)


def weights(ranking: IndexRanking) -> list[Block]:
    other, terms, units = ranking.reweighted, terms_of(ranking), len(ranking)
    if other is None:
        return []
    labels = [indicator.label for indicator in ranking.indicators]
    rankings = ["Equal weights", *(f"Double the weight of {label}" for label in labels)]
    rankings += [f"Leave out {label}" for label in labels]
    ranks = np.vstack([other.equal, other.doubled, other.without])
    moves = np.abs(ranks - other.rank)
    changed = (quartile_of(ranks, units) != quartile_of(other.rank, units)).mean(axis=1)
    text = (
        "The weights are a choice, and no rank interval allows for that. When every weight is "
        f"multiplied at random by between a half and two, the middle {terms.level} of each "
        f"{terms.noun.one}'s ranks is on average {places_text(np.mean(other.high - other.low))} "
        f"wide. The rank interval averages {places_text(ranking.widths.mean())}."
    )
    columns = [
        text_column("Change", rankings, names_row=True),
        number_column("Median move, in places", np.median(moves, axis=1), number),
        number_column("Largest move", moves.max(axis=1), number),
        *[number_column("Change quarter", changed, percent)] * terms.quarters,
    ]
    return [Prose(paragraphs=[text]), Table(caption="Ranks under other weights", columns=columns)]


def groups_heading(ranking: IndexRanking) -> str:
    terms = terms_of(ranking)
    return (
        f"Between and within {terms.group.many}" if terms.grouped else "Beside the official ranks"
    )


def within_groups(ranking: IndexRanking) -> Prose | None:
    """How precise the ranks inside groups are, and how the publisher's compare."""
    terms, table, paragraphs = terms_of(ranking), ranking.table, []
    if terms.grouped:
        sizes = table.groupby("group")["unit"].transform("size")
        span = ((table["group_rank_high"] - table["group_rank_low"]) / sizes)[sizes > 1]
        if len(span):
            paragraphs.append(
                f"The league table also ranks each {terms.noun.one} within its {terms.group.one}. "
                f"On average that rank's interval covers {percent(span.mean())} of the "
                f"{terms.group.one}'s places, where the overall one covers "
                f"{percent(ranking.widths.mean() / len(ranking))} of the whole table."
            )
        if alone := table["group"][sizes == 1].tolist():
            paragraphs.append(
                f"{listed(alone)} {agree(len(alone), 'has', 'each have')} only one "
                f"{terms.noun.one}, and so no ranking within."
            )
    paragraphs = list(filter(None, [" ".join(paragraphs), _official(ranking, terms)]))
    return Prose(paragraphs=paragraphs) if paragraphs else None


def _official(ranking: IndexRanking, terms: Terms) -> str:
    if ranking.official is None:
        return ""
    table, official = ranking.table, ranking.table["official_rank"].astype(float)
    origin = "recomputed here by its method"
    if ranking.official["published"].notna().any():
        origin = "as the file gives it"
    text = (
        f"The official rank is the publisher's own, within the state, {origin}. It takes each "
        "figure at face value, puts a missing one at the state's mean, and has no interval."
    )
    sizes = table.groupby("group")["unit"].transform("size")
    ranked = official.groupby(table["group"]).transform("count")
    alike = (ranking.official["out_of"] == sizes) & (ranked == sizes) & (sizes > 1)
    if unranked := int(official.isna().sum()):
        text += f" The publisher leaves {terms.noun.count(unranked)} unranked."
    if not alike.any():
        return text
    outside = (official < table["group_rank_low"]) | (official > table["group_rank_high"])
    where = "" if alike.all() else " in states where both rankings cover the same counties"
    count = int(outside[alike].sum())
    return (
        f"{text} Of the {alike.sum():,} official ranks{where}, {f'{count:,}' if count else 'none'} "
        f"{agree(count, 'lies', 'lie')} outside our {terms.level} interval."
    )
