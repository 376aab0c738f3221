"""Who joined, left or was renamed."""

import pandas as pd

from reportkit import text
from reportkit.blocks import Block, Prose, Table
from reportkit.present.change_terms import change_terms
from reportkit.present.tables.columns import captioned_table, row_columns
from reportkit.ranks.change.result import RankChange
from reportkit.text.terms import Terms

MOST_LISTED, MOST_WITHOUT_SEARCH = 400, 30


def comings_and_goings(result: RankChange) -> list[Block]:
    terms, events = change_terms(result.panel), result.roster
    (earlier, later), compared = result.panel.compared, len(result.changes)
    is_long = events["unit"].nunique() > MOST_LISTED
    paragraphs = terms.paragraphs(
        "roster",
        unchanged=events.empty,
        earlier=earlier,
        later=later,
        compared=compared,
        gone=len(result.standings.of(earlier)) - compared,
        new=len(result.standings.of(later)) - compared,
        renamed=events["unit"][events["event"] == "renamed"].nunique(),
        both_ways={"left", "joined"} <= set(events["event"]),
        unlisted=is_long,
    )
    tables = [] if events.empty or is_long else [_stories(terms, events)]
    return [Prose(paragraphs=paragraphs), *tables]


def _stories(terms: Terms, events: pd.DataFrame) -> Table:
    rows = sorted((_story(own) for _, own in events.groupby("unit")), key=lambda r: r[0].casefold())
    return captioned_table(
        terms.paragraphs("table.roster"),
        row_columns([terms.heading, "What happened"], rows),
        searchable=len(rows) > MOST_WITHOUT_SEARCH,
    )


def _story(events: pd.DataFrame) -> tuple[str, str]:
    """One unit's name, and what happened to it."""
    name = events["name"].iloc[0]
    when = {event: part["period"].tolist() for event, part in events.groupby("event")}
    former = [f"“{other}”" for other in events["former_name"].dropna().unique() if other != name]
    return name, text.say("roster.story", when=when, former=former)
