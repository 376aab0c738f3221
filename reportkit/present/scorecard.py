"""A scorecard's sections: what is said of its indicators together, and of each in turn."""

from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import pdtrc

from reportkit.blocks import Block, Figure, Heading, Prose, Table
from reportkit.data.indicators import ByIndicator
from reportkit.data.table import UnitTable
from reportkit.models.fitted import REASONABLE, UNEQUAL
from reportkit.models.mixed import Model
from reportkit.present import about, audit, borrowing, figures, maps, policy
from reportkit.present.about import card_terms, line_of, once_each
from reportkit.present.about import cautions as cautions
from reportkit.present.about import title as title
from reportkit.present.audit.worked import one_unit
from reportkit.present.exercises import acting_on_it
from reportkit.present.sections import Exercise, about_ranks, for_readers, section, set_exercise
from reportkit.present.summary import finding as finding
from reportkit.present.summary import key_figures as key_figures
from reportkit.present.tables.columns import captioned_table, checks_table, row_columns
from reportkit.present.tables.grid import grid as grid
from reportkit.present.tables.league_table import excerpt, notes_table, row_order, with_excerpt
from reportkit.present.tables.main_league import league
from reportkit.present.terms import terms_of
from reportkit.present.views.build import release_of
from reportkit.present.views.cards import unit_tables
from reportkit.present.views.files import downloads as downloads
from reportkit.ranks.policy import BETTER, GRADED, WORSE
from reportkit.ranks.ranking import Ranking
from reportkit.ranks.scorecard import Scorecard, Scored
from reportkit.text import paragraphs, say
from reportkit.text.paragraph import joined
from reportkit.text.words import count_of, number, significant

MOST_IN_PROFILES = 240  # rows: 40 units by 6 indicators, or 12 by 20
# Of all the league tables together. Past this, each gives only its two ends.
MOST_ROWS_PRINTED, MOST_ROWS_ON_PAGE = 1_000, 30_000
AT_EACH_END = 5
worked_statuses = one_unit


def indicators(card: Scorecard) -> Table:
    """Return what each is, how its units fared, and whether they can be ranked on it."""
    terms, rows, lines = card_terms(card), [], defaultdict(list)
    for place, scored in enumerate(card, 1):
        outliers, model = scored.outliers, scored.ranking.model
        lines[line_of(outliers.flags)].append(str(place))
        row = [f"{place}. {scored.name}", scored.evidence.period, str(scored.settings.better)]
        row += [terms_of(model).display.text(outliers.flags.reference)]
        row += [number(outliers.count(*some)) for some in (GRADED, WORSE, BETTER)]
        rows.append([*row, terms.say("scorecard.supported", support=model.support)])
    against = sorted({scored.outliers.flags.against for scored in card})
    line = terms.say("scorecard.line-heading", lines=len(lines), against=against)
    labels = ["Indicator", "Period", "Good is", line, "Judged", "Worse", "Better"]
    *columns, rankable = row_columns([*labels, "Can they be ranked?"], rows, range(3, 7))
    columns = [column for column in columns if any(column.cells)]
    columns += [rankable] if card.settings.show_ranks else []
    return terms.table("table.indicators", columns, lines=lines)


@for_readers
def luck(card: Scorecard) -> Prose:
    """Return how many results chance alone would put beyond the limits."""
    return card_terms(card).prose(
        "scorecard.luck",
        judged=card.count(*GRADED),
        luck=card.luck,
        worse=card.count(*WORSE),
        alarms=card.count("alarm"),
        beyond_luck=_is_beyond(card.count(*WORSE), card.luck.worse),
        alarms_beyond_luck=_is_beyond(card.count("alarm"), card.luck.alarms),
        smoothed=any(scored.settings.smoothed for scored in card),
    )


def _is_beyond(count: int, by_luck: float) -> bool:
    return count > 0 and pdtrc(count - 1, by_luck) < UNEQUAL


def profiles(card: Scorecard) -> list[Block]:
    """Return the table of a unit's card for each unit in focus; or for all, if they are few."""
    terms, units, most = card_terms(card), card.units, MOST_IN_PROFILES // len(card.indicators)
    wanted = card.highlighted if len(card.highlighted) or len(units) > most else units.index
    drawn = units.loc[wanted]
    drawn = drawn.iloc[row_order(drawn, "name")[:most]]
    blocks: list[Block] = [terms.prose("scorecard.profiles", drawn=len(drawn), wanted=len(wanted))]
    for unit in drawn["unit"]:
        own = release_of(card, None).unit(unit)
        blocks += [t.model_copy(update={"caption": own.subject}) for t in unit_tables(own)]
    return blocks


@for_readers
def notes(card: Scorecard) -> list[Table]:
    """Return each note once, with the units that it is about."""
    rows = card.units.assign(note=card.units["unit"].map(card.notes).astype("str").fillna(""))
    return notes_table(terms_of(card), rows, card.units["unit"].iloc[card.highlighted])


@for_readers
def each_indicator(card: Scorecard) -> list[Block]:
    """Return a section for each: who is out, a map or else a chart, and its league table.

    The notes that all the tables have are given once, before the first section.
    """
    outlines = about.outlines_of(card)
    tables = [league(scored.ranking, None, scored.outliers) for scored in card]
    shared = [n for n in tables[0].notes if tables[1:] and all(n in t.notes for t in tables)]
    blocks: list[Block] = []
    for place, (scored, table) in enumerate(zip(card, tables, strict=True), 1):
        facts = {"better_is": scored.settings.better, "support": scored.ranking.model.support}
        blocks.append(Heading(text=f"{place}. {scored.name}", level=3, is_choice=True))
        blocks.append(policy.policy_terms(scored.outliers).prose("scorecard.indicator", **facts))
        if scored.ranking.data.outlines:
            name = f"map-{scored.key.lower()}"
            blocks += maps.status_map(scored.outliers, name, f"{scored.name}.", outlines)
        else:
            blocks.append(_chart(scored))
        own = [note for note in table.notes if note not in shared]
        blocks += _as_fits(table.model_copy(update={"notes": own}), scored, len(card.table))
    if shared and any(isinstance(block, Table) for block in blocks):
        blocks.insert(0, Prose(paragraphs=[joined([say("scorecard.each-table"), *shared])]))
    return blocks


def each_in_detail(card: Scorecard) -> list[Block]:
    """Return, for a reviewer, any charts that maps took the place of, and what borrowing did."""
    blocks: list[Block] = []
    for scored in card:
        chart = _chart(scored) if scored.ranking.data.outlines else None
        ranking, heading = scored.ranking, say("scorecard.in-detail", name=scored.name)
        lent = ranking.posterior.borrowing and [borrowing.learnt(ranking), borrowing.moved(ranking)]
        blocks += section(heading, chart, lent)
    return blocks


def held_out(name: str, ranking: Ranking, losses: ArrayLike | None) -> list[Block]:
    """Return whether borrowing predicted one indicator better."""
    return section(say("scorecard.held-out", name=name), borrowing.held_out(ranking, losses))


def _chart(scored: Scored) -> Block:
    """A publisher's smoothed estimates have no funnel."""
    draw = figures.against_average if scored.settings.smoothed else figures.funnel_plot
    chart = draw(scored.outliers)
    if not isinstance(chart, Figure):
        return chart
    return chart.model_copy(update={"name": f"{chart.name}-{scored.key.lower()}"})


def _as_fits(table: Table, scored: Scored, rows_in_all: int) -> list[Table]:
    """Return a league table, or its two ends. Without ranks the grid names those that are out."""
    on_page = rows_in_all <= MOST_ROWS_ON_PAGE
    if rows_in_all <= MOST_ROWS_PRINTED or table.rows <= 4 * AT_EACH_END:
        return [table]
    if not scored.settings.show_ranks:
        return [table.model_copy(update={"only": "screen"})] if on_page else []
    ids = scored.table["unit"].to_numpy()[scored.ranking.best_first]
    ends = {*ids[:AT_EACH_END], *ids[-AT_EACH_END:]}
    rows = [row for row, unit in enumerate(table.units or []) if unit in ends]
    note = terms_of(scored.ranking).say("table.league-excerpt", ends=AT_EACH_END, on_page=on_page)
    return with_excerpt(table, rows, note) if on_page else [excerpt(table, rows, note)]


@for_readers
def data(card: Scorecard) -> list[Prose]:
    """Return who is in the scorecard, who is not, and what is withheld."""
    tables = [scored.ranking.data for scored in card]
    opening = about.card_terms(card).say(
        "scorecard.data",
        files=list(dict.fromkeys(table.file_name for table in tables)),
        exclusions=about.exclusions(card.excluded),
        repeats=card.excluded["row"].dropna().duplicated().any(),
    )
    said = (
        [
            *paragraphs("scorecard.where", where=each.settings.where),
            about.small_counts(each.ranking),
            about.dependence(each.evidence),
        ]
        for each in card
    )
    return [Prose(paragraphs=[opening, *once_each(card, said)])]


@for_readers
def outlier_policy(card: Scorecard) -> Prose:
    """Return how each unit is judged on each indicator."""
    return Prose(paragraphs=policy.stated(card, [scored.outliers for scored in card]))


@for_readers
def method(card: Scorecard) -> Prose:
    """Return the account of the method, with this run's settings."""
    said = (about.method(each.ranking).paragraphs for each in card)
    return Prose(paragraphs=once_each(card, said))


def checks(card: Scorecard) -> Table:
    """Return what must hold of every ranking. If one fails, there is no report."""
    tables = [audit.checks(scored.ranking) for scored in card]
    made = Counter(check for table in tables for check in table.columns[0].cells)
    return checks_table({check: (count_of(n, "indicator"), True) for check, n in made.items()})


def for_the_analyst(models: ByIndicator[Model]) -> list[str]:
    """Return whom the small-count rule keeps from being flagged. No file may hold this."""
    return [f"{name}: {words}" for name in models for words in about.for_the_analyst(models[name])]


def reading(tables: ByIndicator[UnitTable]) -> list[Block]:
    """Return how the files were read. It shows no values, so no small count can show."""
    rows = [
        (name, table.file_name, "; ".join(map(": ".join, table.measures[0].columns.items())))
        for name, table in tables.items()
    ]
    taken = [f"{n}: {words}" for n, t in tables.items() for words in about.columns_taken(t).words]
    steps = dict.fromkeys(step for table in tables.values() for step in table.reading)
    return [
        captioned_table(["The columns used"], row_columns(["Indicator", "File", "Columns"], rows)),
        Prose(paragraphs=list(steps), style="list"),
        Prose(paragraphs=taken, announce=True),
    ]


def spread(models: ByIndicator[Model]) -> Table:
    """Return each indicator's mixed model."""
    rows = [
        (
            name,
            f"{model.evidence.family}, {model.evidence.scale.name}",
            number(len(model.evidence)),
            *map(significant, (model.centre, model.variance, model.noise, model.rankability)),
        )
        for name, model in models.items()
    ]
    labels = ["Indicator", "Likelihood and scale", "N", "μ", "τ²", "Median s²", "ρ"]
    return captioned_table(paragraphs("table.spreads"), row_columns(labels, rows, range(2, 7)))


@about_ranks
def decisions(card: Scorecard) -> list[Block]:
    """Return the tiers, the wrong picks at both ends, and the periods that a fair ranking needs."""
    terms, rankings, rows = terms_of(card), [scored.ranking for scored in card], []
    for place, (scored, ranking) in enumerate(zip(card, rankings, strict=True), 1):
        level = ranking.settings.level
        ends = [(end, np.sum(end.could_belong(level) & ~end.picked)) for end in ranking.ends]
        cells = terms.paragraphs("scorecard.decided", ends=ends, needed=ranking.periods_needed)
        rows.append([f"{place}. {scored.name}", number(ranking.tiers.count), *cells])
    labels = ["Indicator", "Tiers"]
    for end in ("best", "worst"):
        labels += [f"Wrong among the {end}", "Others who could be"]
    columns = row_columns([*labels, "Periods needed"], rows, range(1, 7))
    terms = terms.knowing(
        most_wrong=round(1 - card.settings.level, 9),
        reasonable=REASONABLE,
        borrowed=any(ranking.posterior.borrowing for ranking in rankings),
        unknown=any(ranking.periods_needed.estimate is None for ranking in rankings),
    )
    return [terms.prose("scorecard.decisions"), terms.table("table.decisions", columns)]


def luck_exercise(card: Scorecard) -> Exercise:
    """Return an exercise on results that are beyond the limits by chance."""
    risk = round((1 - card.settings.alert) / 2, 9)
    return set_exercise(card_terms(card), "exercise.grid-luck", risk=risk)


def overall_exercise(card: Scorecard) -> Exercise:
    """Return an exercise on why flags are not added up."""
    precise = sum(
        np.sum(each.evidence.noise[flagged] <= np.median(each.evidence.noise))
        for each in card
        for flagged in [each.outliers.having(*WORSE, *BETTER)]
    )
    vague = card.count(*WORSE, *BETTER) - precise
    return set_exercise(terms_of(card), "exercise.no-overall-rank", precise=precise, vague=vague)


def acting_exercise(card: Scorecard) -> Exercise | None:
    """Return an exercise on wrong picks, on the indicator that can best be ranked."""
    scored = max(card, key=lambda each: each.ranking.model.real_share)
    return _on(scored, acting_on_it(scored.ranking))


def borrowing_exercise(card: Scorecard) -> Exercise | None:
    """Return an exercise on the first indicator that borrows, if any does."""
    borrowers = (each for each in card if each.ranking.posterior.borrowing)
    return next((_on(each, borrowing.exercise(each.ranking)) for each in borrowers), None)


def _on(scored: Scored, exercise: Exercise | None) -> Exercise | None:
    return exercise and replace(
        exercise, asked=say("exercise.on", name=scored.name, asked=exercise.asked)
    )
