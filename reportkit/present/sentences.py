"""What may fairly be said of each unit."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from reportkit.data.table import NO_GROUP
from reportkit.present import policy, trend_summary
from reportkit.present.about import Result, index_name
from reportkit.present.tables.columns import records
from reportkit.present.terms import Terms, on_its_side, terms_of
from reportkit.ranks.change.result import RankChange
from reportkit.ranks.policy import Outliers

MOST_QUOTED = 8  # a finding quotes no more, and an author may reword those


def unit_sentences(
    result: Result,
    ranks: pd.DataFrame,
    wanted: Iterable[str] | None = None,
    outliers: Outliers | None = None,
) -> pd.Series:
    """By id, for the units `wanted` or else all. `ranks` holds the rows of `ranks.csv`.

    With `outliers`, each sentence gives the unit's status.
    """
    terms, rows = terms_of(result), standing_rows(result, ranks)
    if wanted is not None:
        rows = rows[rows["unit"].isin(list(wanted))]
    facts: dict[str, Any] = {"index": index_name(result), "compared": None, "against": None}
    if outliers:
        rows = rows.assign(verdict=rows["unit"].map(policy.verdicts(outliers)))
        if (flags := outliers.flags).is_target:
            facts |= {"against": flags.against, "reference": flags.reference}
    if not isinstance(result, RankChange):
        facts |= result.posterior.borrowing.facts if result.posterior.borrowing else {}
        return _of_one_table(terms, result.model, ranks, rows, {}, facts)
    changes = {row["unit"]: row for row in records(result.changes)}
    facts["trends"] = trend_summary.sentences(result.series) if result.series else {}
    facts["compared"], parts = result.panel.compared, [pd.Series(dtype="str")]
    for period, some in rows.groupby("period"):
        table, model = ranks[ranks["period"] == period], result.standings.models[str(period)]
        words = replace(terms, names=table["name"].tolist())
        parts.append(_of_one_table(words, model, table, some, changes, facts))
    return pd.concat(parts)


def standing_rows(result: Result, ranks: pd.DataFrame) -> pd.DataFrame:
    """One row a unit: of several periods, the later one compared, or else its last."""
    if not isinstance(result, RankChange):
        return ranks
    later = ranks["period"] == result.panel.compared[1]
    return pd.concat([ranks[~later], ranks[later]]).drop_duplicates("unit", keep="last")


def _of_one_table(
    terms: Terms,
    model: Any,
    table: pd.DataFrame,
    rows: pd.DataFrame,
    changes: Mapping[str, dict[str, Any]],
    facts: dict[str, Any],
) -> pd.Series:
    ranked, support, is_index = terms.settings.show_ranks, model.support, model.data.is_index
    by_quarter = ranked and is_index and terms.quarters and support != "none"
    standouts, tied = set(model.standouts.tolist()), set()
    if ranked:
        tied = set(table["rank"][table["rank"].duplicated()])
    facts = facts | {"ranked": ranked, "support": support, "units": len(table)}
    facts["tiers"] = table["tier"].max() if ranked else None
    facts["average"] = None if is_index or facts["against"] else model.average
    settings, peers = terms.settings, {}
    facts["crude"] = not ("expected" in table or settings.age or settings.estimate)
    if ranked and support != "none" and terms.grouped and "group_rank" in table:
        peers = table["group"].value_counts().drop(NO_GROUP, errors="ignore").to_dict()
    positions = table.index.get_indexer(rows.index).tolist()
    say = terms.say_in_bulk if len(rows) > MOST_QUOTED else terms.say
    sentences = [
        say(
            "unit-sentence",
            row=row,
            position=position,
            period=row.get("period"),
            verdict=row.get("verdict"),
            apart=position in standouts,
            better_half=ranked and row["expected_rank"] <= (len(table) + 1) / 2,
            jointly=row.get("rank") in tied,
            peers=peers.get(row.get("group"), 0),
            observed=row["observed"],
            adjusted=row.get("adjusted"),
            chance_of_quarter=on_its_side(row["p_quartile"]) if by_quarter else None,
            change=changes.get(row["unit"]),
            **facts,
        )
        for position, row in zip(positions, records(rows), strict=True)
    ]
    return pd.Series(sentences, rows["unit"].to_numpy(), "str")
