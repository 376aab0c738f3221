"""The files of a report on change, and what the runner records."""

from reportkit.analysis.change import RankChange
from reportkit.blocks import Block, Dataset, Results, Summaries
from reportkit.present.change import about
from reportkit.present.change.tables import in_order_of_change
from reportkit.present.change.terms import change_terms, from_to, surely
from reportkit.present.league import (
    FURTHER_COLUMNS,
    LEADING_COLUMNS,
    excluded_dataset,
    ranks_dataset,
    row_order,
)
from reportkit.present.measure.about import promise
from reportkit.present.measure.finding import case_mix
from reportkit.present.measure.tables import MEANINGS
from reportkit.present.summaries import summaries
from reportkit.present.tables import plain_columns

CHANGE_MEANINGS = {
    "unit": LEADING_COLUMNS["unit"],
    "name": "Its latest name",
    "group": FURTHER_COLUMNS["group"],
    "earlier": "The earlier period compared",
    "later": "The later period compared",
    "change": "The best estimate of its true later figure less its true earlier one",
    "change_low": "The lower limit of that change's interval",
    "change_high": "The upper limit of that change's interval",
    "p_improved": "The chance that it truly improved",
    "verdict": "improved or worsened where the interval excludes zero; otherwise unclear, or "
    "withheld where a count is hidden",
    "p_beat_trend": "The chance that its true change was better than the median unit's",
    "against_trend": "ahead or behind where that is clear at the report's level; otherwise "
    "unclear or withheld",
    "places_gained": "The best estimate of its true rise in rank, among the units compared",
    "places_gained_low": "The lower limit of that rise's interval",
    "places_gained_high": "The upper limit of that rise's interval",
    "observed_earlier": "Its own earlier figure, adjusted for any case mix but not shrunk",
    "observed_later": "Its own later figure",
    "observed_change": "The difference between those two",
    "observed_change_se": "The standard error of that difference: the variances add",
    "significant": "Whether that difference, taken alone, is significant at the report's level",
    "observed_rank_earlier": "Its earlier place in a naive table of the units with both figures",
    "observed_rank_later": "Its later place in such a table",
    "observed_places_gained": "The difference between those two, which ignores chance",
    "simulated": "These data are simulated",
}
ROSTER_MEANINGS = {
    "event": "joined, left, missed or renamed",
    "period": "The first period ranked, the last, the one missed, or the first under a new name",
    "former_name": "The name that it had before",
}


def downloads(result: RankChange) -> list[Block]:
    panel, terms, ranks = result.panel, change_terms(result.panel), result.table
    interval = f"The rank interval is at the {terms.level} level. {promise(result.standings.later)}"
    notes = [about.small_counts(panel)]
    if terms.display.multiplier != 1:
        notes.append(f"The report shows these figures times {terms.display.multiplier:,.10g}.")
    meanings = MEANINGS | {"units_ranked": "The number of units ranked in that period"}
    return [
        ranks_dataset(ranks, result.settings, meanings, [interval, *notes]),
        _changes(result, [about.promise(result), *notes]),
        Dataset(
            name="roster",
            title="Who joined, left or changed their name",
            columns=plain_columns(result.roster),
            meanings=ROSTER_MEANINGS,
        ),
        excluded_dataset(panel.excluded),
        Results(values=result.results),
        _for_each(result, f"{case_mix(panel.evidence)} {interval}"),
    ]


def _changes(result: RankChange, notes: list[str]) -> Dataset:
    rows = result.changes.iloc[row_order(in_order_of_change(result), result.settings.order)]
    if result.settings.simulated:
        rows = rows.assign(simulated=True)
    return Dataset(
        name="changes",
        title=f"Every change {from_to(result.panel)}, with its interval",
        columns=plain_columns(rows),
        meanings={name: CHANGE_MEANINGS[name] for name in rows.columns},
        notes=notes,
    )


def _for_each(result: RankChange, rank_note: str) -> Summaries:
    panel, terms, models = result.panel, change_terms(result.panel), result.standings.models
    return summaries(
        result.settings,
        terms.group_label,
        rank_note,
        [*about.cautions(result).paragraphs, about.small_counts(panel)],
        terms.display,
        periods=list(panel.periods),
        compared=list(panel.compared),
        surely=surely(result),
        changes=plain_columns(result.changes),
        support={period: model.support for period, model in models.items()},
        average={period: model.average for period, model in models.items()},
        standouts={
            period: model.evidence.table.units["unit"].iloc[model.standouts].tolist()
            for period, model in models.items()
        },
    )
