"""The tables of a report on change."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from reportkit.blocks import Column, Table
from reportkit.present.change_terms import (
    USUAL,
    change_terms,
    focus_positions,
    from_to,
    in_order_of_change,
    most_improved_first,
    usual_range,
)
from reportkit.present.tables.columns import number_column, text_column
from reportkit.present.tables.league_table import ordered_table, ranks_column
from reportkit.ranks.change.naive import correlation_between
from reportkit.ranks.change.result import RankChange
from reportkit.text.words import (
    capital,
    chance,
    number,
    roughly,
    share_in_words,
)

PERIODS_ACROSS = 5
MOST_CELLS_SHOWN = 25_000  # of ranks by period; past that, earlier periods are in ranks.csv alone
LIKELIEST = 5
SUPPORT = {
    "none": "none",
    "weak": "mostly chance",
    "partial": "uncertain",
    "reasonable": "reasonable",
}


def by_chance(result: RankChange) -> list[Table]:
    if not (luck := result.luck):
        return []
    terms, seen, simulated = change_terms(result.panel), luck.seen, luck.simulated
    rows: dict[str, tuple[float, np.ndarray, Callable[[float], str]]] = {
        "Average move, in places": (float(seen.mean_move), simulated.mean_move, roughly),
        "Largest move, in places": (float(seen.largest_move), simulated.largest_move, number),
        "“Significant” changes": (result.naive.significant, luck.significant, number),
    }
    correlations = simulated.correlation[~np.isnan(simulated.correlation)]
    if len(correlations) and not np.isnan(result.correlation):
        rows["Rank correlation"] = (result.correlation, correlations, lambda x: number(x, 2))
    cells = [
        (
            show(value),
            (roughly if show is number else show)(luck_.mean()),
            " to ".join(map(show, usual_range(luck_))),
        )
        for value, luck_, show in rows.values()
    ]
    labels = ("In these data", "By chance alone", f"In {USUAL:.0%} of simulations")
    columns = [
        text_column(label, (row[i] for row in cells), numeric=True)
        for i, label in enumerate(labels)
    ]
    note = (
        f"From {luck.replicates:,} simulations of both periods, with every {terms.noun.one} at "
        "its real size and keeping its true rank. For “significant” changes, the overall trend "
        "is taken away too."
    )
    ranked = terms.noun.count(int(result.naive.shown.sum()))
    caption = f"Movement among {ranked}, and what chance would make"
    return [
        Table(
            caption=caption,
            columns=[text_column("On the raw figures", rows, names_row=True), *columns],
            notes=[note],
        )
    ]


def periods(result: RankChange) -> Table:
    panel, terms, models = (
        result.panel,
        change_terms(result.panel),
        result.standings.models.values(),
    )
    correlations = [
        correlation_between(panel, earlier, period) if (earlier := panel.before(period)) else np.nan
        for period in panel.periods
    ]
    return Table(
        caption="Each period on its own",
        columns=[
            text_column("Period", panel.periods, names_row=True),
            number_column(capital(terms.noun.many), [len(m.evidence) for m in models], number),
            number_column(
                "Average" + terms.display.units, [m.average for m in models], terms.display.cell
            ),
            number_column("Rankability", [m.rankability for m in models], share_in_words),
            text_column("Ranking", (SUPPORT[m.support] for m in models)),
            number_column("Correlation with the one before", correlations, lambda x: number(x, 2)),
        ],
        notes=[
            f"Rankability is the share of the variation between {terms.noun.many} that is real. "
            "The correlation is of ranks on the raw figures, with the latest earlier period that "
            "does not overlap; n/a where there is none, or too few to compare."
        ],
    )


def _change_columns(result: RankChange, rows: pd.DataFrame) -> list[Column]:
    terms = change_terms(result.panel)
    display = terms.display
    intervals = zip(rows["change"], rows["change_low"], rows["change_high"], strict=True)
    return [
        *(
            number_column(period, rows[f"observed_{side}"], display.cell, terms.hidden)
            for period, side in zip(result.panel.compared, ("earlier", "later"), strict=True)
        ),
        text_column(
            f"True change ({terms.level} interval)",
            (
                f"{display.signed(c)} ({display.signed_span(low, high)})"
                for c, low, high in intervals
            ),
            numeric=True,
            sort_by=rows["change"].tolist(),
        ),
        number_column("Chance it improved", rows["p_improved"], chance),
        number_column("Chance it beat the trend", rows["p_beat_trend"], chance),
    ]


def _change_notes(result: RankChange) -> list[str]:
    terms, evidence = change_terms(result.panel), result.panel.evidence
    display, units = terms.display, terms.display.change_units
    notes = [
        f"Each period shows the raw {display.label}{display.units}"
        + ", which allows for case mix but not for chance" * evidence.adjusted
        + "."
        + f" Changes are in{units}." * (display.suffix == "%")
        + f" The trend is the change of the typical {terms.noun.one}: one can improve and still "
        "fall behind it."
    ]
    if result.model:
        notes[0] += " Chances are cautious: 50% means that the data cannot tell."
    if not result.naive.shown.all():
        notes.append(f"{capital(terms.hidden)}: a small count, or a figure that would reveal one.")
    return notes


def likeliest(result: RankChange) -> list[Table]:
    """The two ends of the table of changes, where that is long."""
    terms, order = change_terms(result.panel), most_improved_first(result)
    if len(order) <= 4 * LIKELIEST:
        return []
    rows = result.changes.iloc[[*order[:LIKELIEST], *order[-LIKELIEST:]]]
    return [
        Table(
            caption=f"The {LIKELIEST} {terms.noun.many} most likely to have improved, and the "
            f"{LIKELIEST} least likely",
            columns=[
                text_column(capital(terms.noun.one), rows["name"], names_row=True),
                *_change_columns(result, rows),
            ],
            notes=_change_notes(result),
        )
    ]


def _labels(result: RankChange, rows: pd.DataFrame) -> list[Column]:
    terms = change_terms(result.panel)
    columns = [text_column(capital(terms.noun.one), rows["name"], names_row=True)]
    if "group" in rows:
        columns.append(text_column(terms.group_label, rows["group"], filter=True, optional=True))
    return columns


def all_changes(result: RankChange) -> Table:
    terms, rows = change_terms(result.panel), in_order_of_change(result)
    moves = rows["observed_places_gained"].astype(float)
    columns = [
        *_labels(result, rows),
        *_change_columns(result, rows),
        number_column(
            "Raw places gained", moves, lambda x: "+" * (x > 0) + number(x), terms.hidden
        ),
        text_column("Verdict", rows["verdict"], filter=True, optional=True),
    ]
    caption = f"Change in {terms.display.label} {from_to(result.panel)}"
    verdict = f"Unclear: the {terms.level} interval includes zero."
    if result.unjudged:
        verdict += " Withheld: a count is hidden, so the change could not be judged."
    notes = [*_change_notes(result), verdict]
    return ordered_table(
        rows, result.settings, columns, caption, notes, focus_positions(result).tolist()
    )


def _rank_in(result: RankChange, period: str, units: pd.Series, label: str) -> Column:
    return ranks_column(label, result.standings.of(period).set_index("unit").reindex(units))


def ranks_by_period(result: RankChange) -> list[Table]:
    """With more than two periods: every unit's ranks, a few periods to a table, latest first."""
    panel = result.panel
    if len(panel.periods) < 3:
        return []
    units = result.table.groupby("unit", as_index=False).last().filter(["unit", "name", "group"])
    latest = result.standings.of(panel.periods[-1]).set_index("unit")["rank"]
    units["rank"] = units["unit"].map(latest)
    shown = panel.periods[-max(3, min(4 * PERIODS_ACROSS, MOST_CELLS_SHOWN // len(units))) :]
    runs = np.array_split(np.array(shown, object), -(-len(shown) // PERIODS_ACROSS))
    return [_some_periods(result, units, run.tolist(), shown[0]) for run in reversed(runs)]


def _some_periods(result: RankChange, units: pd.DataFrame, run: Sequence[str], first: str) -> Table:
    panel, terms = result.panel, change_terms(result.panel)
    units = units[units["unit"].isin(result.table["unit"][result.table["period"].isin(run)])]
    columns = [
        _rank_in(
            result, period, units["unit"], f"{period}, of {len(result.standings.of(period)):,}"
        )
        for period in run
    ]
    notes = [f"Rank, with its {terms.level} interval in brackets. Rank 1 is best."]
    if run[0] == first != panel.periods[0]:
        notes.append("Earlier periods are in ranks.csv.")
    focus = np.flatnonzero(units["unit"].isin(panel.focus)).tolist()
    caption = f"Ranks from {run[0]} to {run[-1]}"
    columns = [*_labels(result, units), *columns]
    return ordered_table(units, result.settings, columns, caption, notes, focus)
