"""What the audit edition of every template shows, and the forms in which it prints numbers."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from reportkit import text
from reportkit.blocks import Block, Prose, Table
from reportkit.data.table import UnitTable
from reportkit.present import about
from reportkit.present.about import Result, ranking_of
from reportkit.present.sections import about_ranks
from reportkit.present.tables.columns import (
    NOT_AVAILABLE,
    captioned_table,
    checks_table,
    row_columns,
    text_column,
)
from reportkit.present.terms import biggest_mover, terms_of
from reportkit.ranks.change.naive import Naive
from reportkit.ranks.change.result import RankChange
from reportkit.ranks.index import IndexRanking
from reportkit.ranks.ranking import Ranking
from reportkit.ranks.sets import GuaranteedSets
from reportkit.release.terms import Terms
from reportkit.stats import HIGH_CERTAINTY
from reportkit.text.words import listed, number, significant

ROWS_SHOWN, MOST_SHOWN_WHOLE = 15, 50
FAMILIES = {"binomial": "binomial", "poisson": "Poisson", "normal": "normal, with known variances"}

Checks = dict[str, tuple[str, Any]]  # what was found, and whether it passed
MOST_SIDE_BY_SIDE = 4
MEANINGS = ("columns.changes", "columns.ranks", "audit.variables")  # lines of "name: meaning"
_NOISE = 1e-13  # what rounding leaves of a zero, which differs between computers


def reading(table: UnitTable) -> list[Block]:
    """Return how the files were read. It shows no values, so no small count can show."""
    rows = [(m, role, heading) for m in table.measures for role, heading in m.columns.items()]
    measures, roles, headings = zip(*rows, strict=True)
    columns = [text_column("Role", roles, names_row=True), text_column("Column", headings)]
    if table.is_index:
        columns.insert(0, text_column("Measure", (measure.name for measure in measures)))
    columns.append(text_column("File", (measure.file_name for measure in measures)))
    steps = [*table.reading, about.exclusions(table.excluded), *table.cautions]
    return [captioned_table(["The columns used"], columns), Prose(paragraphs=steps, style="list")]


@about_ranks
def monte_carlo(result: Result) -> Prose:
    """Return the error that comes from using draws, and the digits that it leaves."""
    ranking, change = ranking_of(result), result.summary if isinstance(result, RankChange) else None
    terms, ranks = terms_of(ranking), ranking.ranks
    mirrored = ranking.data.is_index and not ranking.model.fit.source
    # A draw and its mirror image may fall in the same quarter together, and then count as one.
    independent = ranks.draws / 2 if mirrored else ranks.draws
    if borrowing := ranking.posterior.borrowing:
        independent = 1 / (1 / independent + borrowing.chain_error**2)
    error = ranks.expected_rank_error * (np.sqrt(ranks.draws / independent) if borrowing else 1)
    reach = 2 * np.sqrt(HIGH_CERTAINTY * (1 - HIGH_CERTAINTY) / independent)
    borderline = np.sum(np.abs(ranks.p_quartile - HIGH_CERTAINTY) < reach)
    return terms.prose(
        "audit.monte-carlo",
        style="list",
        integrated=ranking.summary.integrated,
        error=float(error.max()),
        chain=bool(borrowing),
        draws=ranks.draws,
        mirrored=mirrored,
        independent=independent,
        tail=round((1 - ranking.settings.level) / 2, 9),
        borderline=borderline if mirrored and terms.quarters else None,
        pairs=change and change.draws,
        worlds=change and change.worlds,
    )


def agreement(what: str, ours: ArrayLike, theirs: ArrayLike, within: ArrayLike) -> Prose:
    """Return the check that `ours` and `theirs` agree `within` so much, or stop the run."""
    gap = gap_text(widest_gap(what, ours, theirs, within)[0])
    return Prose(paragraphs=text.paragraphs("audit.agreement", what=what, gap=gap), style="note")


def widest_gap(what: str, *operands: ArrayLike) -> tuple[float, float]:
    """Return the largest gap, and the largest share of its tolerance; or stop the run."""
    ours, theirs, within = (each.astype(float).ravel() for each in np.broadcast_arrays(*operands))
    gaps = np.abs(ours - theirs)
    for at in np.flatnonzero(~(gaps <= within))[:1]:
        found = f"{ours[at]:g} against {theirs[at]:g}, where {within[at]:g} is allowed"
        checks_table({what: (found, False)})
    return gaps.max(initial=0), np.max(gaps / np.maximum(within, 1e-300), initial=0)


def gap_text(gap: float) -> str:
    return significant(gap, 2) if gap >= 0.0001 else "under 0.0001"


def checks(result: Result, sets: GuaranteedSets | None = None) -> Table:
    """Return what must hold of any report's numbers. If one fails, there is no report."""
    ranking, table, notes = ranking_of(result), result.table, []
    found = _of_ranks(table)
    if ranking.has_quartiles:
        sizes = ranking.ranks.quartile_probabilities.sum(axis=0)
        shown, gap = listed(number(size, 1) for size in sizes), np.abs(sizes - len(ranking) / 4)
        found["The chances fill each quarter with a quarter of the table"] = shown, gap.max() <= 1
    if sets:
        lower = sets.table["guaranteed_low"] < sets.table["simultaneous_low"]
        higher = sets.table["guaranteed_high"] > sets.table["simultaneous_high"]
        found["Marginal sets lie within simultaneous ones"] = _none_of(lower | higher)
    if isinstance(result, RankChange):
        found |= _of_changes(result)
    if isinstance(result, IndexRanking):
        found |= _of_scores(result)
        notes = _official(result)
    return checks_table(found).model_copy(update={"notes": notes})


def _of_ranks(ranks: pd.DataFrame) -> Checks:
    """Return the check that each period of `ranks.csv` is a whole table."""
    periods = ranks["expected_rank"].groupby(ranks.get("period", np.zeros(len(ranks))))
    gap = (periods.sum() / (periods.size() * (periods.size() + 1) / 2) - 1).abs().max()
    return {"Expected ranks sum to N(N + 1)/2": (f"largest gap {gap:.4%}", gap < 1e-4)}


def _of_changes(result: RankChange) -> Checks:
    changes = result.changes
    excludes_zero = (changes["change_low"] > 0) | (changes["change_high"] < 0)
    unfounded = excludes_zero != result.changed
    contrary = result.changed & (changes["change"] * changes["observed_change"] < 0)
    return {
        "A verdict is given exactly where the interval excludes zero": _none_of(unfounded),
        "No verdict goes against the unit's own figures": _none_of(contrary),
    }


def _none_of(faults: ArrayLike) -> tuple[str, Any]:
    return f"{np.count_nonzero(faults)} at odds", not np.any(faults)


def _of_scores(ranking: IndexRanking) -> Checks:
    if not ranking.posterior.as_weighted:
        return {}
    gap = np.abs(np.sum(ranking.shares * ranking.index.z, axis=0) - ranking.table["estimate"]).max()
    found = f"largest gap {gap:.4f}", gap < 1e-3
    return {"Each score is the weighted sum of its z-scores": found}


def _official(ranking: IndexRanking) -> list[str]:
    """A publisher may change its recipe. That is no fault in these numbers, so it stops nothing."""
    if ranking.official is None or "recomputed" not in ranking.official:
        return []
    given = ranking.official.dropna(subset="published")
    same = (given["published"] == given["recomputed"]).sum()
    return text.paragraphs("audit.official", same=same, published=len(given)) if len(given) else []


def example_unit(ranking: Ranking) -> int:
    """Return the first unit in focus; or else, of those that `rows_shown` gives, one from the upper
    middle with nothing hidden."""
    if ranking.data.focus.units:
        return ranking.data.focus.units[0]
    order = ranking.best_first if ranking.settings.show_ranks else np.arange(len(ranking))
    order = order[np.isin(order, rows_shown(len(order)))]
    figures = ranking.model.compared.to_numpy(float)
    shown = [np.abs(figures) > 0, np.isfinite(figures)]  # a zero would show little of the working
    if isinstance(ranking, IndexRanking):
        complete = np.isfinite([indicator.observed for indicator in ranking.indicators]).all(axis=0)
        shown = [complete & ~ranking.hidden.any(axis=0), complete]
    units = next((order[fits[order]] for fits in shown if fits[order].any()), order)
    return int(units[len(units) // 3])


def moved_unit(naive: Naive) -> int:
    """Return the first compared unit in focus, or the one that moved most in the naive tables."""
    ids = naive.panel.evidence.units["unit"].iloc[naive.panel.paired[1]]
    return int(next(iter(np.flatnonzero(ids.isin(naive.panel.focus))), biggest_mover(naive)))


def rows_shown(units: int, worked: Sequence[int] = ()) -> np.ndarray:
    """Return the positions of all of a short table; or the first few, and the first `worked`."""
    first = range(units if units <= MOST_SHOWN_WHOLE else ROWS_SHOWN)
    return np.unique([*first, *worked[:1]])


def by_unit(
    terms: Terms, passage: Sequence[str], values: Mapping[str, Any], worked: Sequence[int]
) -> Table:
    """Return some units' figures, among them the first of `worked`. Blank notes are left out."""
    rows, (caption, *notes) = rows_shown(len(terms.names), worked), filter(None, passage)
    columns = {terms.heading: [terms.names[row] for row in rows]}
    columns |= {label: np.asarray(column, float)[rows] for label, column in values.items()}
    caption = terms.say("audit.first-rows", caption=caption, units=len(terms.names), rows=len(rows))
    return listing([caption, *notes], columns, terms.hidden)


def operand(value: Any, blank: str = NOT_AVAILABLE) -> str:
    """Return a number to six figures, a pair as a range, and anything else as it stands."""
    if isinstance(value, tuple):
        return " to ".join(dict.fromkeys(map(operand, value)))
    if isinstance(value, str | bool | np.bool_):
        return value if isinstance(value, str) else "yes" if value else "no"
    if pd.isna(value):
        return blank
    digits = ",.0f" if abs(value) >= 1e5 else ",.6g"
    return format(value if abs(value) > _NOISE else 0, digits).replace("-", "−")


def variables(
    terms: Terms, passage: Sequence[str], columns: Mapping[str, Mapping[str, Any]]
) -> list[Table]:
    """Return a row for each variable, with its meaning, and a column for each set of values.

    The passage gives the caption and notes. `audit.variables` has the meanings that the data
    files' own passage lacks.
    """
    meanings, tables = terms.meanings(*MEANINGS), []
    for start in range(0, len(columns), MOST_SIDE_BY_SIDE):
        some = list(columns.items())[start : start + MOST_SIDE_BY_SIDE]
        names = filter(terms.may_show, dict.fromkeys(n for _, values in some for n in values))
        rows = ([n, meanings.get(n, ""), *(operand(v.get(n)) for _, v in some)] for n in names)
        labels = ["Name", "Meaning", *(label or "Value" for label, _ in some)]
        shown = row_columns(labels, rows, range(2, len(labels)))
        tables.append(captioned_table(passage[:1] if start else passage, shown))
    return tables


def listing(
    passage: Sequence[str], columns: Mapping[str, Iterable[Any]], blank: str = NOT_AVAILABLE
) -> Table:
    """Return a column for each array. The first names the rows, and `blank` stands for NaN."""
    rows = ([operand(value, blank) for value in row] for row in zip(*columns.values(), strict=True))
    return captioned_table(passage, row_columns(list(columns), rows, range(1, len(columns))))
