"""What a ranking that borrows must say: from what, what was learnt, who moved, and the workings."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from reportkit.blocks import Block, Prose, Table
from reportkit.models.borrowing import Borrowing, Loan
from reportkit.models.posterior import Posterior
from reportkit.present.audit.steps import ROWS_SHOWN, by_unit, listing
from reportkit.present.sections import Exercise, set_exercise
from reportkit.present.tables.columns import (
    NOT_AVAILABLE,
    captioned_table,
    estimate_column,
    facts_table,
    number_column,
    record_columns,
    text_column,
    with_interval,
)
from reportkit.present.terms import terms_of
from reportkit.ranks.ranking import Ranking
from reportkit.release.terms import Terms
from reportkit.stats.borrowing.held_out import HeldOut
from reportkit.stats.borrowing.series import PeriodData
from reportkit.text.words import capital, number, significant

__all__ = ["by_measure", "exercise", "held_out", "learnt", "moved"]

MOST_MOVERS = 10
LIKELY = 0.8  # the chance at which a change is called abrupt
CLEAR = 2  # standard errors

PERIODS_SHOWN = 5
_two_places = partial(number, decimals=2)


def _main_loan(posterior: Posterior) -> tuple[Terms, Borrowing, Loan]:
    """Return the loan of the measure that weighs most, after terms that know which it is."""
    borrowing = posterior.borrowing
    assert borrowing
    loan = borrowing.loans[borrowing.main]
    measure, latest = loan.label if len(borrowing.loans) > 1 else "", list(loan.periods)[-1]
    return terms_of(posterior.model).knowing(measure=measure, latest=latest), borrowing, loan


def _rank_correlation(ranking: Ranking, loan: Loan) -> dict[str, Any]:
    """The median and interval of each rank correlation, where there is one."""
    tail = (1 - ranking.settings.level) / 2
    spans = np.quantile(loan.levels.sweeps.rank_correlation, [0.5, tail, 1 - tail], axis=0).T
    return {
        "previous": spans[-2] if loan.past else None,
        "earliest": spans[0] if len(loan.past) > 1 else None,
        "between": spans[-1] if loan.sources.adjacency is not None else None,
    }


def _correlation(limits: np.ndarray | None) -> str:
    return NOT_AVAILABLE if limits is None else with_interval(_two_places, *limits)


def learnt(ranking: Ranking) -> Prose:
    """Return how much of the past lasts, how alike neighbours are, and who could not borrow."""
    terms, borrowing, loan = _main_loan(ranking.posterior)
    unused: dict[str, list[str]] = {"overlap": [], "steady": [], "old": []}
    for period, why in loan.unused.items():
        unused[why].append(period)
    return terms.prose(
        "borrowing.learnt",
        past=loan.past,
        **_rank_correlation(ranking, loan),
        span=_correlation,
        differ=ranking.model.support != "none",
        abrupt=np.flatnonzero(loan.levels.sweeps.abrupt.mean(axis=0) > LIKELY).tolist(),
        unused=unused,
        without_past=[each.label for each in borrowing.loans if borrowing.years and not each.past],
        newcomers=borrowing.newcomers.tolist(),
        islands=borrowing.islands.tolist(),
        unmapped=borrowing.unmapped.tolist(),
    )


def by_measure(ranking: Ranking) -> Table | None:
    """Return what was learnt of each part of an index."""
    terms, borrowing, _ = _main_loan(ranking.posterior)
    if len(borrowing.loans) < 2:
        return None
    rows = []
    for loan in borrowing.loans:
        spans, row = _rank_correlation(ranking, loan), {"Measure": capital(loan.label)}
        if borrowing.years:
            row["Earlier periods used"] = number(len(loan.past))
            row["With the period before"] = _correlation(spans["previous"])
        if borrowing.adjacency is not None:
            row["Between neighbours"] = _correlation(spans["between"])
        rows.append(row)
    return terms.table("borrowing.by-measure", record_columns(rows, (1, 2, 3)))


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
    summary = terms.prose(
        "borrowing.moves",
        moves=(ranking.table["rank"] - plain.table["rank"]).abs(),
        widths=(plain.widths.mean(), ranking.widths.mean()),
        shares=(plain.model.rankability, ranking.model.rankability),
    )
    if ours.empty:
        return [summary]
    moves = alone["rank"] - ours["rank"]
    columns = [
        text_column(terms.heading, (terms.names[unit] for unit in ours.index), names_row=True),
        estimate_column("Rank without borrowing", alone, number, "rank"),
        estimate_column("Rank in this report", ours, number, "rank"),
        number_column("Moved", moves, lambda n: f"{'up' if n > 0 else 'down'} {number(abs(n))}"),
    ]
    passage = terms.paragraphs("borrowing.movers")
    return [summary, captioned_table(passage, columns, units=ours["unit"].tolist())]


def held_out(ranking: Ranking, losses: ArrayLike | None = None) -> list[Block]:
    """Return whether borrowing predicted better. `losses` (2, units) are without it, then with."""
    terms, _, loan = _main_loan(ranking.posterior)
    if (test := loan.held_out) is None:
        return [terms.prose("borrowing.no-test")]
    without, with_it = np.asarray(losses)
    gain = without - with_it
    error = float(gain.std(ddof=1) / len(gain) ** 0.5)
    verdict, *about = terms.paragraphs(
        "borrowing.held-out",
        kind=test.kind,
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
    rows = _scored_rows(terms, loan, test, np.asarray(losses))
    return [Prose(paragraphs=[verdict]), captioned_table(about, columns), *rows]


def exercise(ranking: Ranking) -> Exercise:
    """Return an exercise on the unit that borrowing moved most."""
    unit = places = None
    if ranking.settings.show_ranks and len((movers := _movers(ranking))[0]):
        unit, places = movers[0].index[0], [rows["rank"].iloc[0] for rows in movers]
    terms, borrowing, _ = _main_loan(ranking.posterior)
    return set_exercise(terms, "exercise.borrowing", unit=unit, ranks=places, **borrowing.facts)


def workings(posterior: Posterior) -> list[Block]:
    """Return, for a reviewer, what went in and the variation that was found."""
    terms, _, loan = _main_loan(posterior)
    terms = terms.knowing(years=bool(loan.past), neighbours=loan.sources.adjacency is not None)
    return [_inputs(terms, loan, posterior.model.data.focus.units), _variation(terms, loan)]


def _own(period: PeriodData, units: int) -> np.ndarray:
    levels = np.full(units, np.nan)
    levels[period.present] = period.own[0] - period.pooled
    return np.where(period.hidden, np.nan, levels)


def _inputs(terms: Terms, loan: Loan, focus: list[int]) -> Table:
    units, periods = len(terms.names), list(loan.periods.items())[-PERIODS_SHOWN:]
    values = {name or "Own": _own(period, units) for name, period in periods}
    if loan.sources.adjacency is not None:
        latest = _own(periods[-1][1], units)
        known = loan.sources.adjacency @ np.isfinite(latest)
        values["Neighbours"] = loan.sources.adjacency.sum(axis=1)
        total = loan.sources.adjacency @ np.nan_to_num(latest)
        values["Their mean"] = total / np.where(known, known, np.nan)
    values["With borrowing"] = loan.levels.mean - loan.levels.origin
    passage = terms.paragraphs("borrowing.inputs")
    return by_unit(replace(terms, hidden=NOT_AVAILABLE), passage, values, focus)


def _variation(terms: Terms, loan: Loan) -> Table:
    lasting, fading, kept, field, field_kept, departing = loan.levels.sweeps.variation.T
    drawn = {}
    if loan.past:
        drawn["SD of the lasting effect a"] = lasting
        drawn["SD of the fading effect f"] = fading
        drawn["Its correlation φ across a step of time"] = kept
    else:
        drawn["SD of the units' own effects, a + f"] = np.hypot(lasting, fading)
    if loan.sources.adjacency is not None:
        drawn["Scale σ of the pattern s"] = field
        if loan.past:
            drawn["The pattern's correlation across a step of time"] = field_kept
    drawn["Share of units with a departure d"] = departing
    tail = (1 - terms.settings.level) / 2
    spans = {
        label: with_interval(significant, *np.quantile(values, [0.5, tail, 1 - tail]))
        for label, values in drawn.items()
    }
    return facts_table(terms.paragraphs("borrowing.variation", sweeps=len(lasting)), spans)


def _scored_rows(terms: Terms, loan: Loan, test: HeldOut, losses: np.ndarray) -> list[Block]:
    """The first few of the units that were scored, and whose figures may be shown."""
    *_, latest = loan.periods.values()
    hidden = np.broadcast_to(latest.hidden, len(terms.names))[test.units]
    if not len(rows := np.flatnonzero(~hidden)[:ROWS_SHOWN]):
        return []
    values = {terms.heading: np.array(terms.names, object)[test.units]}
    values |= {"y": test.figure, "s²": test.noise, "v": test.level_variance}
    for name, predicted, loss in zip(("without", "with"), test.predicted, losses, strict=True):
        values |= {f"p, {name}": predicted, f"Loss, {name}": loss}
    words = terms.paragraphs(
        "borrowing.held-out-rows",
        shown=len(rows),
        scored=len(test.units),
        shared_errors=np.average(test.figure - test.predicted, 1, test.weight),
        counts=latest.observations.family.is_count,
        pooled=test.pooled,
    )
    return [listing(words, {label: column[rows] for label, column in values.items()})]
