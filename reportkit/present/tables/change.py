"""The tables of a report on change."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from reportkit import text
from reportkit.blocks import Block, Column, Table
from reportkit.likelihoods.panel import Panel
from reportkit.present.looks import CHANGE_LOOKS
from reportkit.present.sections import for_readers
from reportkit.present.tables.columns import (
    captioned_table,
    estimate_column,
    number_column,
    row_columns,
    text_column,
)
from reportkit.present.tables.league_table import (
    label_columns,
    ordered_table,
    outside_interval,
    ranks_column,
)
from reportkit.present.terms import (
    USUAL,
    change_terms,
    in_order_of_change,
    most_improved_first,
    surest_first,
    terms_of,
    trend_terms,
    usual_range,
    verdict_counts,
)
from reportkit.ranks.change.naive import correlation_between
from reportkit.ranks.change.result import RankChange
from reportkit.ranks.change.trends import UnitTrends
from reportkit.text.language import N_, gettext
from reportkit.text.words import capital, chance, number, roughly, share_in_words

PERIODS_ACROSS = 5
MOST_CELLS_SHOWN = 25_000  # of ranks by period; past that, earlier periods are in ranks.csv alone
LIKELIEST = 5
COIN_TOSS = 0.25  # a chance any nearer to a half names nobody
SUPPORT = {
    "none": "none",
    "weak": "mostly chance",
    "partial": "uncertain",
    "reasonable": "reasonable",
}

_correlation = partial(number, decimals=2)
MOST_LISTED, MOST_WITHOUT_SEARCH = 400, 30
_FOR_A_REVIEWER: dict[str, Any] = {"explained_in": "how-much-movement-is-chance"}


def by_chance(result: RankChange) -> list[Table]:
    """Return the movement in the table, beside that which chance gives."""
    if not (luck := result.luck):
        return []
    seen, simulated = luck.seen, luck.simulated
    rows = [
        _beside_luck("Average move, in places", seen.mean_move, simulated.mean_move, roughly),
        _beside_luck("Largest move, in places", seen.largest_move, simulated.largest_move),
        _beside_luck("“Significant” changes", result.naive.significant, luck.significant),
    ]
    correlations = simulated.correlation[~np.isnan(simulated.correlation)]
    if len(correlations) and not np.isnan(result.correlation):
        rows += [_beside_luck("Rank correlation", result.correlation, correlations, _correlation)]
    labels = ["At face value", "In these data", "By chance alone", f"In {USUAL:.0%} of simulations"]
    facts = {"shown": result.naive.shown.sum(), "replicates": luck.replicates}
    columns = row_columns(labels, rows, numeric=(1, 2, 3))
    return [change_terms(result.panel).table("table.by-chance", columns, **facts)]


def _beside_luck(
    label: str, seen: Any, simulated: np.ndarray, show: Callable[[float], str] | None = None
) -> list[str]:
    """With no `show` these are counts, of which only the average needs a decimal."""
    each, average = show or number, show or roughly
    usual = " to ".join(map(each, usual_range(simulated)))
    return [label, each(float(seen)), average(simulated.mean()), usual]


def periods(result: RankChange) -> Table:
    """Return a summary of each period's table."""
    panel, models = result.panel, result.standings.models.values()
    terms, averages = change_terms(panel), [model.average for model in models]
    correlations = [
        correlation_between(panel, earlier, period) if (earlier := panel.before(period)) else np.nan
        for period in panel.periods
    ]
    columns = [
        text_column("Period", panel.periods, names_row=True),
        number_column(capital(terms.noun.many), [len(m.evidence) for m in models], number),
        number_column("Average" + terms.display.units, averages, terms.display.cell),
        number_column("Rankability", [m.rankability for m in models], share_in_words),
        text_column("Ranking", (SUPPORT[m.support] for m in models)),
        number_column("Correlation with the one before", correlations, _correlation),
    ]
    return terms.table("table.periods", columns)


def verdict_column(verdicts: pd.Series) -> Column:
    """Return whether each unit improved, in a reader's words."""
    shades = [CHANGE_LOOKS[verdict].pale for verdict in verdicts]
    words = verdicts.replace("unclear", N_("no clear change")).map(gettext)
    return text_column(gettext("Result"), words, filter=True, shades=shades)


def _changes(
    result: RankChange, passage: str, rows: pd.DataFrame, *more: Column, **facts: Any
) -> Table:
    """Return rows of `changes.csv`, under a passage that includes `table.change-notes`."""
    terms = change_terms(result.panel)
    sides = zip(result.panel.compared, ("observed_earlier", "observed_later"), strict=True)
    label = gettext("Change (%(level)s interval)", level=terms.level)
    chances = {
        gettext("Chance it improved"): rows["p_improved"],
        gettext("Chance it beat the typical"): rows["p_beat_trend"],
    }
    columns = [
        *label_columns(terms, rows),
        *(number_column(when, rows[own], terms.display.cell, terms.hidden) for when, own in sides),
        estimate_column(label, rows, terms.display.signed, "change"),
        *(number_column(*each, chance, **_FOR_A_REVIEWER) for each in chances.items()),
    ]
    facts |= {"adjusted": result.evidence.adjusted, "modelled": result.model is not None}
    return terms.table(passage, [*columns, *more], blanks=not result.naive.shown.all(), **facts)


def likeliest(result: RankChange) -> list[Table]:
    """Return the two ends of the table of changes, where that is long."""
    order = most_improved_first(result)
    rows = result.changes.iloc[[*order[:LIKELIEST], *order[-LIKELIEST:]]]
    rows = rows[(rows["p_improved"] - 0.5).abs() >= COIN_TOSS]
    if len(order) <= 4 * LIKELIEST or rows.empty:
        return []
    rows = rows.drop(columns="group", errors="ignore")
    return [_changes(result, "table.likeliest", rows, each_end=LIKELIEST)]


@for_readers
def all_changes(result: RankChange) -> Table:
    """Return every unit's change between the two periods."""
    terms, rows = change_terms(result.panel), in_order_of_change(result)
    label, moves = gettext("Apparent places gained"), rows["observed_places_gained"].astype(float)
    gained = number_column(label, moves, _signed, terms.hidden, **_FOR_A_REVIEWER)
    verdicts = verdict_column(rows["verdict"])
    table = _changes(result, "table.all-changes", rows, gained, verdicts, unjudged=result.unjudged)
    return _in_order(table, unclear_together(rows), result.panel)


def _in_order(table: Table, rows: pd.DataFrame, panel: Panel) -> Table:
    focus = np.flatnonzero(rows["unit"].isin(panel.focus))
    return ordered_table(table, rows, panel.settings.order, focus)


def unclear_together(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the rows with one `rank` for all with no verdict, whose order is a coin toss."""
    has_verdict = rows["verdict"].isin(["improved", "worsened"])
    middle = rows["rank"][~has_verdict].median()
    return rows.assign(rank=rows["rank"].where(has_verdict, middle))


def _signed(places: float) -> str:
    return f"+{number(places)}" if places > 0 else number(places)


def ranks_by_period(result: RankChange) -> list[Table]:
    """Return every unit's ranks in each period, latest first, if there are over two."""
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
    ranks = result.table[result.table["period"].isin(run)]
    units = units[units["unit"].isin(ranks["unit"])]
    columns = label_columns(terms, units)
    for period in run:
        table = result.standings.of(period).set_index("unit")
        columns.append(ranks_column(f"{period}, of {len(table):,}", table.reindex(units["unit"])))
    cut_short, outside = run[0] == first != panel.periods[0], outside_interval(ranks, "rank").any()
    facts = {"periods": run, "cut_short": cut_short, "outside": outside}
    return _in_order(terms.table("table.ranks-by-period", columns, **facts), units, panel)


@for_readers
def all_trends(trends: UnitTrends) -> Table:
    """Return every unit's trend."""
    terms, figure = trend_terms(trends), terms_of(trends.panel.evidence).display.cell
    rows = trends.table.assign(rank=np.argsort(surest_first(trends)))[trends.judged]
    rows, step = rows.reset_index(drop=True), gettext(trends.step)
    label = gettext("Change a %(step)s (%(level)s interval)", step=step, level=terms.level)
    columns = [
        *label_columns(terms, rows),
        number_column(gettext("Start"), rows["fitted_first"], figure),
        number_column(gettext("End"), rows["fitted_last"], figure),
        estimate_column(label, rows, terms.display.signed, "trend"),
        verdict_column(rows["verdict"]),
    ]
    unlucky = (rows["significant"] & (rows["verdict"] == "unclear")).any()
    table = terms.table("table.trends", columns, unlucky=unlucky, **verdict_counts(trends.table))
    return _in_order(table, unclear_together(rows), trends.panel)


def comings_and_goings(result: RankChange) -> list[Block]:
    """Return who joined, left, missed a period or was renamed."""
    terms, events = change_terms(result.panel), result.roster
    (earlier, later), compared = result.panel.compared, len(result.changes)
    is_long = events["unit"].nunique() > MOST_LISTED
    words = terms.prose(
        "roster",
        unchanged=events.empty,
        compared=compared,
        gone=len(result.standings.of(earlier)) - compared,
        new=len(result.standings.of(later)) - compared,
        renamed=events["unit"][events["event"] == "renamed"].nunique(),
        both_ways={"left", "joined"} <= set(events["event"]),
        unlisted=is_long,
    )
    if events.empty or is_long:
        return [words]
    rows = sorted((_story(own) for _, own in events.groupby("unit")), key=lambda r: r[0].casefold())
    columns = row_columns([terms.heading, "What happened"], rows)
    searchable = len(rows) > MOST_WITHOUT_SEARCH
    return [
        words,
        captioned_table(terms.paragraphs("table.roster"), columns, searchable=searchable),
    ]


def _story(events: pd.DataFrame) -> tuple[str, str]:
    """One unit's name, and what happened to it."""
    name = events["name"].iloc[0]
    when = {event: part["period"].tolist() for event, part in events.groupby("event")}
    former = [f"“{other}”" for other in events["former_name"].dropna().unique() if other != name]
    return name, text.say("roster.story", when=when, former=former)
