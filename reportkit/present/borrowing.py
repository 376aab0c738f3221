"""What a ranking that borrows must say: from what, what was learnt, and who moved."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from reportkit.blocks import Block, Prose, Table
from reportkit.models.borrowing import Borrowing, Loan
from reportkit.present.audit.borrowed import held_out_rows
from reportkit.present.sections import Exercise, set_exercise
from reportkit.present.tables.columns import (
    captioned_table,
    estimate_column,
    number_column,
    row_columns,
    text_column,
    with_interval,
)
from reportkit.present.terms import terms_of
from reportkit.ranks.ranking import Ranking
from reportkit.text.words import capital, number, significant

__all__ = ["by_measure", "exercise", "held_out", "learnt", "moved"]

MOST_MOVERS = 10
LIKELY = 0.8  # the chance at which a change is called abrupt
CLEAR = 2  # standard errors


def _of(ranking: Ranking) -> Borrowing:
    assert ranking.posterior.borrowing
    return ranking.posterior.borrowing


def _rank_correlation(ranking: Ranking, loan: Loan) -> dict[str, Any]:
    """The median and interval of each rank correlation, where there is one."""
    tail = (1 - ranking.settings.level) / 2
    spans = np.quantile(loan.levels.rank_correlation, [0.5, tail, 1 - tail], axis=0).T
    return {
        "previous": spans[-2] if loan.past else None,
        "earliest": spans[0] if len(loan.past) > 1 else None,
        "between": spans[-1] if loan.adjacency is not None else None,
    }


def _two_places(value: float) -> str:
    return number(value, 2)


def learnt(ranking: Ranking) -> Prose:
    """Return how much of the past lasts, how alike neighbours are, and who could not borrow."""
    borrowing = _of(ranking)
    loan, several = borrowing.loans[borrowing.main], len(borrowing.loans) > 1
    unused: dict[str, list[str]] = {"overlap": [], "steady": [], "old": []}
    for period, why in loan.unused.items():
        unused[why].append(period)
    paragraphs = terms_of(ranking).paragraphs(
        "borrowing.learnt",
        measure=loan.label if several else "",
        past=loan.past,
        latest=list(loan.periods)[-1],
        **_rank_correlation(ranking, loan),
        span=lambda limits: with_interval(_two_places, *limits),
        differ=ranking.model.support != "none",
        abrupt=np.flatnonzero(loan.levels.abrupt > LIKELY).tolist(),
        unused=unused,
        without_past=[each.label for each in borrowing.loans if borrowing.years and not each.past],
        newcomers=borrowing.newcomers.tolist(),
        islands=borrowing.islands.tolist(),
        unmapped=borrowing.unmapped.tolist(),
    )
    return Prose(paragraphs=paragraphs)


def by_measure(ranking: Ranking) -> Table | None:
    """Return what was learnt of each part of an index."""
    borrowing, rows = _of(ranking), []
    if len(borrowing.loans) < 2:
        return None
    for loan in borrowing.loans:
        found = _rank_correlation(ranking, loan)
        spans = (found[name] for name in ("previous", "between"))
        cells = ("n/a" if span is None else with_interval(_two_places, *span) for span in spans)
        rows.append((capital(loan.label), number(len(loan.past)), *cells))
    labels = ["Measure", "Earlier periods used", "With the period before", "Between neighbours"]
    wanted = [True, borrowing.years, borrowing.years, borrowing.adjacency is not None]
    columns = [
        c for c, shown in zip(row_columns(labels, rows, (1, 2, 3)), wanted, strict=True) if shown
    ]
    return captioned_table(terms_of(ranking).paragraphs("borrowing.by-measure"), columns)


def _movers(ranking: Ranking) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows of those that moved most, with borrowing and without."""
    ours, alone = ranking.table, ranking.alone.table
    moves = (ours["rank"] - alone["rank"]).abs().sort_values(ascending=False, kind="stable")
    most = moves.index[moves > 0][:MOST_MOVERS]
    return ours.loc[most], alone.loc[most]


def moved(ranking: Ranking) -> list[Block]:
    """Return the units that moved most from the ranks that they would have without borrowing."""
    if not ranking.settings.show_ranks:
        return []
    terms, plain, (ours, alone) = terms_of(ranking), ranking.alone, _movers(ranking)
    summary = terms.paragraphs(
        "borrowing.moves",
        moves=(ranking.table["rank"] - plain.table["rank"]).abs(),
        widths=(plain.widths.mean(), ranking.widths.mean()),
        index=ranking.data.is_index,
        shares=(plain.model.rankability, ranking.model.rankability),
    )
    if ours.empty:
        return [Prose(paragraphs=summary)]
    moves = alone["rank"] - ours["rank"]
    columns = [
        text_column(terms.heading, (terms.names[unit] for unit in ours.index), names_row=True),
        estimate_column("Rank without borrowing", alone, number, "rank"),
        estimate_column("Rank in this report", ours, number, "rank"),
        number_column("Moved", moves, lambda n: f"{'up' if n > 0 else 'down'} {number(abs(n))}"),
    ]
    table = captioned_table(
        terms.paragraphs("borrowing.movers"), columns, units=ours["unit"].tolist()
    )
    return [Prose(paragraphs=summary), table]


def held_out(ranking: Ranking, losses: ArrayLike | None = None) -> list[Block]:
    """Return whether borrowing predicted better. `losses` (2, units) are without it, then with."""
    terms, borrowing = terms_of(ranking), _of(ranking)
    loan = borrowing.loans[borrowing.main]
    if (test := loan.held_out) is None:
        return [Prose(paragraphs=terms.paragraphs("borrowing.no-test"))]
    without, with_it = np.asarray(losses)
    gain = without - with_it
    error = float(gain.std(ddof=1) / len(gain) ** 0.5)
    verdict, *about = terms.paragraphs(
        "borrowing.held-out",
        kind=test.kind,
        latest=list(loan.periods)[-1],
        measure=loan.label if len(borrowing.loans) > 1 else "",
        scored=len(gain),
        cut=gain.mean() / without.mean(),
        error=error / without.mean(),
        clear=abs(gain.mean()) > CLEAR * error,
    )
    agreement = pd.DataFrame(test.predicted.T).rank().corrwith(pd.Series(test.figure).rank())
    columns = [
        text_column("Prediction", ["Without borrowing", "With borrowing"], names_row=True),
        number_column("Mean loss", [without.mean(), with_it.mean()], significant),
        number_column("Rank correlation with the held-out figures", agreement, _two_places),
    ]
    rows = held_out_rows(terms, loan, test, np.asarray(losses))
    return [Prose(paragraphs=[verdict]), captioned_table(about, columns), *rows]


def exercise(ranking: Ranking) -> Exercise:
    """Return an exercise on the unit that borrowing moved most."""
    unit = places = None
    if ranking.settings.show_ranks and len((movers := _movers(ranking))[0]):
        unit, places = movers[0].index[0], [rows["rank"].iloc[0] for rows in movers]
    facts = {"unit": unit, "ranks": places, **_of(ranking).facts}
    return set_exercise(terms_of(ranking), "exercise.borrowing", **facts)
