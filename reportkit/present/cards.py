"""Each unit's card: all that the report knows of it, for a reader who comes for one place."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from reportkit.blocks import Bars, Cards, Column, Table
from reportkit.data.units.notes import notes_by_unit
from reportkit.likelihoods.likelihood import Likelihood
from reportkit.present.about import Result, excluded_from
from reportkit.present.sentences import standing_rows
from reportkit.present.tables.columns import (
    captioned_table,
    estimate_column,
    number_column,
    text_column,
    with_interval,
)
from reportkit.present.tables.league_table import (
    interval_column,
    outside_interval,
    own_columns,
    ranks_column,
)
from reportkit.present.terms import Terms, display_of, terms_of
from reportkit.ranks.change.result import RankChange
from reportkit.ranks.flags import own_limits
from reportkit.ranks.index import IndexRanking
from reportkit.ranks.policy import Outliers
from reportkit.text.words import capital, number, places


def cards(
    result: Result,
    ranks: pd.DataFrame,
    sentences: pd.Series,
    caveats: list[str],
    outliers: Outliers | None = None,
) -> Cards:
    """From the rows of `ranks.csv`, and each unit's sentence by id."""
    terms, rows = terms_of(result), standing_rows(result, ranks)
    facts = list(_standings(result, ranks, rows, terms)) if terms.settings.show_ranks else []
    if "status" in rows:
        facts.insert(0, text_column("Status", rows["status"]))
    tables = []
    if isinstance(result, IndexRanking):
        label = f"Score, on which higher is better ({terms.level} interval)"
        facts.append(estimate_column(label, rows, terms.display.text))
        tables.append(_measures(result, terms))
    else:
        facts += _figures(rows, terms)
        if isinstance(result, RankChange):
            tables.append(_ranked_history(ranks, terms))
            facts.append(_former_names(result, rows))
            if "note" in rows:
                notes = notes_by_unit(result.data.units, result.panel.compared[1])
                rows = rows.assign(note=rows["unit"].map(notes))
        elif result.evidence.past:
            tables.append(_own_history(result.evidence, outliers))
    return cards_of(terms, rows, sentences, facts, tables, excluded_from(result), caveats)


def cards_of(
    terms: Terms,
    units: pd.DataFrame,
    sentences: pd.Series,
    facts: Iterable[Column],
    tables: Iterable[Table],
    excluded: pd.DataFrame,
    caveats: Iterable[str] = (),
) -> Cards:
    """A card for each of `units`, whose rows `facts` follow; then one for each unit left out."""
    others = _left_out(excluded, units["unit"])
    reasons = [
        terms.say_in_bulk(
            "unit-left-out", name=name if name == called else capital(called), reason=why
        )
        for name, why in zip(others["name"], others["reason"], strict=True)
        for called in [terms.noun.called(name)]
    ]
    everyone = pd.concat([units, others]).reindex(columns=["unit", "name", "group", "note"])
    if not terms.grouped:
        everyone["group"] = ""
    ids, names, groups, notes = (everyone[c].astype("str").fillna("").tolist() for c in everyone)
    return Cards(
        noun=terms.noun.one,
        units=ids,
        names=names,
        groups=groups,
        notes=notes,
        sentences=[*sentences[units["unit"]], *reasons],
        left_out=len(others),
        facts=list(facts),
        tables=list(tables),
        caveats=list(caveats),
    )


def _left_out(excluded: pd.DataFrame, shown: pd.Series) -> pd.DataFrame:
    """Each unit that has no row in the table, with its latest reason."""
    rows = excluded[(excluded["unit"].fillna("") != "") & ~excluded["unit"].isin(shown)]
    if "period" in rows:
        rows = rows.sort_values("period", kind="stable")
    rows = rows.drop_duplicates("unit", keep="last")
    return rows.assign(name=rows["name"].mask(rows["name"].fillna("") == "", rows["unit"]))


def _standings(
    result: Result, ranks: pd.DataFrame, rows: pd.DataFrame, terms: Terms
) -> Iterator[Column]:
    """Each rank of a unit's, with its interval and the size of its table."""
    period = ranks["period"] if "period" in ranks else pd.Series("", ranks.index)
    sizes = ranks["unit"].groupby(period).transform("size")[rows.index]
    bars = Bars(
        low=rows["rank_low"].tolist(),
        point=rows["expected_rank"].tolist(),
        high=rows["rank_high"].tolist(),
        limit=sizes.max(),
    )
    yield _place("Rank", rows, "rank", sizes, terms).model_copy(update={"bars": bars})
    if terms.grouped and "group_rank" in rows:
        peers = ranks["unit"].groupby([period, ranks["group"]]).transform("size")[rows.index]
        yield _place(f"Rank in its {terms.group.one}", rows, "group_rank", peers, terms)
    if "rank_alone" in rows:
        yield _place("Rank without borrowing", rows, "rank_alone", sizes, terms)
    if isinstance(result, IndexRanking):
        for domain, name in result.domain_columns.items():
            members = pd.Series(rows[f"{name}_rank"].count(), rows.index)
            yield _place(f"Rank on {domain}", rows, f"{name}_rank", members, terms)
    if "guaranteed_low" in rows:
        label = "Confidence set" if terms.settings.smoothed else "Guaranteed set"
        yield interval_column(label, rows["guaranteed_low"], rows["guaranteed_high"])


def _place(label: str, rows: pd.DataFrame, name: str, sizes: pd.Series, terms: Terms) -> Column:
    runs = zip(*(rows[name + end] for end in ("", "_low", "_high")), sizes, strict=True)
    cells = (
        "" if pd.isna(rank) or size < 2 else f"{rank:,.0f} of {size:,} ({places(low, high)})"
        for rank, low, high, size in runs
    )
    return text_column(f"{label} ({terms.level} interval)", cells)


def _figures(rows: pd.DataFrame, terms: Terms) -> Iterator[Column]:
    display = terms.display
    yield from own_columns(rows, terms).values()
    yield estimate_column(f"Estimate ({terms.level} interval)", rows, display.text)
    if role := next((r for r in ("trials", "exposure", "expected") if r in rows), None):
        decimals = 0 if (rows[role].dropna() % 1 == 0).all() else 1
        label = capital(terms.size_label or "size")
        yield number_column(label, rows[role], lambda size: number(size, decimals), "")


def _former_names(result: RankChange, rows: pd.DataFrame) -> Column:
    renamed = result.roster.dropna(subset="former_name").drop_duplicates(["unit", "former_name"])
    names = renamed.groupby("unit")["former_name"].agg("; ".join)
    return text_column("Formerly", names.reindex(rows["unit"], fill_value=""))


def _measures(ranking: IndexRanking, terms: Terms) -> Table:
    rows = []
    for position, indicator in enumerate(ranking.indicators):
        values = ranking.measures.iloc[position :: len(ranking.indicators)]
        display = display_of(indicator)
        spans = values[["observed", "estimate", "estimate_low", "estimate_high"]].to_numpy(float)
        typical, heading = display.cell(values["estimate"].median()), display.heading
        gaps = np.where(ranking.hidden[position], "withheld", "missing").tolist()
        for unit, gap, (own, *span) in zip(values["unit"], gaps, spans.tolist(), strict=True):
            figure = gap if np.isnan(own) else display.cell(own)
            if np.isnan(span[0]):
                rows.append((unit, heading, "does not apply", "", typical))
            else:
                rows.append((unit, heading, figure, with_interval(display.cell, *span), typical))
    units, *cells = zip(*rows, strict=True)
    labels = "Measure", "Own figure", "Estimate", "Typical"
    columns = [
        text_column(label, column, names_row=at == 0, numeric=at > 0)
        for at, (label, column) in enumerate(zip(labels, cells, strict=True))
    ]
    return captioned_table(terms.paragraphs("card.measures"), columns, units=list(units))


def _ranked_history(ranks: pd.DataFrame, terms: Terms) -> Table:
    columns = [
        text_column("Period", ranks["period"], names_row=True),
        *own_columns(ranks, terms).values(),
        ranks_column("Rank", ranks),
        number_column("Out of", ranks["units_ranked"], number),
    ]
    outside = outside_interval(ranks, "rank").any()
    passage = terms.paragraphs("card.history", by_rank=True, outside=outside)
    return captioned_table(passage, columns, units=ranks["unit"].tolist())


def _own_history(evidence: Likelihood, outliers: Outliers | None) -> Table:
    """Each period's own figures, earliest first, and its status under any policy."""
    terms, display = terms_of(evidence), terms_of(evidence).display
    rows = pd.concat(
        each.figures.assign(own=each.compared).join(own_limits(each, evidence.pooled))
        for each in (*evidence.past, evidence)
    )
    spans = rows[["own", "own_low", "own_high"]].to_numpy(float).tolist()
    cells = (terms.hidden if np.isnan(s).any() else with_interval(display.cell, *s) for s in spans)
    columns = [
        text_column("Period", rows["period"], names_row=True),
        text_column(display.heading, cells, numeric=True),
    ]
    if outliers:
        judged = rows[["unit", "period"]].merge(outliers.history, "left", ["unit", "period"])
        columns.append(text_column("Status", judged["status"].fillna("")))
    passage = terms.paragraphs("card.history", by_rank=False, outside=False)
    return captioned_table(passage, columns, units=rows["unit"].tolist())
