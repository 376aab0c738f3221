"""A scorecard's data and method, and what its audit edition shows of each step."""

from collections import Counter

from reportkit.blocks import Block, Prose, Table
from reportkit.data.indicators import ByIndicator
from reportkit.data.table import UnitTable
from reportkit.models.mixed import Model
from reportkit.present import about, audit, policy
from reportkit.present.about import once_each
from reportkit.present.sections import for_readers
from reportkit.present.tables.columns import captioned_table, checks_table, row_columns
from reportkit.present.terms import terms_of
from reportkit.ranks.scorecard import Scorecard
from reportkit.text import paragraphs
from reportkit.text.words import count_of, number, significant


@for_readers
def data(card: Scorecard) -> list[Prose]:
    """Return who is in the scorecard, who is not, and what is withheld."""
    tables = [scored.ranking.data for scored in card]
    opening = terms_of(card).say(
        "scorecard.data",
        units=len(card.units),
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
        Table(
            caption="The columns used", columns=row_columns(["Indicator", "File", "Columns"], rows)
        ),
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
