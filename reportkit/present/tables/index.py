"""The ranking beside others: by part of the table, region, model, domain, weights and publisher."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from reportkit.blocks import Block, Column, Prose, Table
from reportkit.present.tables.columns import number_column, text_column
from reportkit.present.terms import terms_of
from reportkit.ranks.index import IndexRanking
from reportkit.release.terms import Terms
from reportkit.stats import HIGH_CERTAINTY
from reportkit.stats.ranks import RankSummary, places, quartile_of
from reportkit.text.words import capital, number, percent, quarter_name

MOST_REGIONS = 60


def by_quarter(ranking: IndexRanking) -> Table | None:
    """Return how certain the units in each quarter are of it."""
    terms = terms_of(ranking)
    if not terms.quarters:
        return None
    parts = _precision_by(ranking, ranking.ranks.quartile)
    parts = parts.rename(index=lambda quarter: capital(quarter_name(quarter)))
    return terms.table("table.by-quarter", _precision("Quarter", parts, terms))


def by_region(ranking: IndexRanking) -> Table | None:
    """Return how certain the ranks are: by census division for US counties, or else by group."""
    terms, units = terms_of(ranking), ranking.units
    level = "region" if "region" in units else "group"
    if not terms.grouped or not terms.quarters or units[level].nunique() > MOST_REGIONS:
        return None
    region = "census division" if level == "region" else terms.group.one
    parts = _precision_by(ranking, units[level]).sort_values("width", ascending=False)
    return terms.table("table.by-region", _precision(capital(region), parts, terms), region=region)


def _precision_by(ranking: IndexRanking, key: np.ndarray | pd.Series) -> pd.DataFrame:
    rows = pd.DataFrame({"width": ranking.widths, "certain": ranking.certain}).groupby(key)
    return rows.mean().assign(units=rows.size())


def _precision(heading: str, parts: pd.DataFrame, terms: Terms) -> list[Column]:
    show = partial(number, decimals=int(parts["width"].max() < 30))
    columns = [text_column(heading, parts.index, names_row=True)]
    if "units" in parts:
        columns.append(number_column(capital(terms.noun.many), parts["units"], number))
    columns.append(number_column("Mean width, in places", parts["width"], show))
    if terms.quarters:
        columns.append(number_column("With high certainty", parts["certain"], percent))
    return columns


def _beside(
    ranking: IndexRanking, ranks: RankSummary, members: Any = slice(None)
) -> dict[str, Any]:
    """Return how precise other ranks of these `members` are, and how far from the report's."""
    ours, _ = places(ranking.ranks.expected_rank[members])
    return {
        "width": np.mean((ranks.high - ranks.low)[members]),
        "certain": np.mean(ranks.p_quartile[members] >= HIGH_CERTAINTY),
        "move": np.median(np.abs(ranks.rank[members] - ours)),
    }


def _side_by_side(terms: Terms, passage: str, rows: dict[str, Any], **facts: Any) -> Table:
    parts = pd.DataFrame.from_dict(rows, "index")
    moves = number_column("Median move from this report's rank", parts["move"], number)
    return terms.table(passage, [*_precision("Ranking", parts, terms), moves], **facts)


def covariate_gain(ranking: IndexRanking) -> list[Block]:
    """Return what the covariates add, and the ranks with their effects taken out."""
    plain, terms, adjusted = ranking.without_covariates, terms_of(ranking), ranking.index.adjusted
    if plain is None:
        return []
    before, after = plain.widths.mean(), ranking.widths.mean()
    rankings = {"Without covariates": plain.ranks, "With covariates (this report)": ranking.ranks}
    rankings |= {"Risk-adjusted": adjusted} if adjusted else {}
    rows = {name: _beside(ranking, ranks) for name, ranks in rankings.items()}
    words = terms.prose("covariate-gain", change=(after - before) / max(before, 1e-9))
    return [words, _side_by_side(terms, "table.by-model", rows, adjusted=bool(adjusted))]


def domains(ranking: IndexRanking) -> Table | None:
    """Return the ranks on each domain of the index."""
    if not ranking.index.domains:
        return None
    rows = {"The whole index": _beside(ranking, ranking.ranks)}
    for name, ranks in ranking.index.domains.items():
        rows[f"{capital(name)} alone"] = _beside(ranking, ranks, ranking.model.fit.members(name))
    return _side_by_side(terms_of(ranking), "table.domains", rows)


def weights(ranking: IndexRanking) -> list[Block]:
    """Return how far the ranks depend on the weights."""
    other, terms, units = ranking.reweighted, terms_of(ranking), len(ranking)
    if other is None:
        return []
    labels = [indicator.label for indicator in ranking.indicators]
    rankings = ["Equal weights", *(f"Double the weight of {label}" for label in labels)]
    rankings += [f"Leave out {label}" for label in labels]
    ranks = np.vstack([other.equal, other.doubled, other.without])
    moves = np.abs(ranks - other.rank)
    columns = [
        text_column("Change", rankings, names_row=True),
        number_column("Median move, in places", np.median(moves, axis=1), number),
        number_column("Largest move", moves.max(axis=1), number),
    ]
    if terms.quarters:
        changed = quartile_of(ranks, units) != quartile_of(other.rank, units)
        columns.append(number_column("Change quarter", changed.mean(axis=1), percent))
    widths = {"reweighted": np.mean(other.high - other.low), "usual": ranking.widths.mean()}
    return [terms.prose("other-weights", **widths), terms.table("table.weights", columns)]


def groups_heading(ranking: IndexRanking) -> str:
    """Return the heading of the section on groups, if there are any."""
    return terms_of(ranking).say("groups-heading")


def within_groups(ranking: IndexRanking) -> Prose | None:
    """Return how precise the ranks inside groups are, and how the publisher's compare."""
    terms, table, paragraphs = terms_of(ranking), ranking.table, []
    if "group" not in table:
        return None
    sizes = table.groupby("group")["unit"].transform("size")
    if terms.grouped:
        span = ((table["group_rank_high"] - table["group_rank_low"]) / sizes)[sizes > 1]
        paragraphs += terms.paragraphs(
            "within-groups",
            within=span.mean() if len(span) else None,
            overall=ranking.widths.mean() / len(ranking),
            alone=table["group"][sizes == 1].tolist(),
        )
    if ranking.official is not None:
        official = table["official_rank"].astype(float)
        ranked = official.groupby(table["group"]).transform("count")
        alike = (ranking.official["out_of"] == sizes) & (ranked == sizes) & (sizes > 1)
        outside = (official < table["group_rank_low"]) | (official > table["group_rank_high"])
        paragraphs += terms.paragraphs(
            "official-ranks",
            published=ranking.official["published"].notna().any(),
            unranked=official.isna().sum(),
            alike=alike.sum(),
            everywhere=alike.all(),
            outside=outside[alike].sum(),
        )
    return Prose(paragraphs=paragraphs) if paragraphs else None
