"""Who joined, left or was renamed."""

import pandas as pd

from reportkit.blocks import Block, Prose, Table
from reportkit.present.change_terms import change_terms
from reportkit.present.tables.columns import text_column
from reportkit.ranks.change.periods import Panel
from reportkit.ranks.change.result import RankChange
from reportkit.text.words import agree, capital, listed, some_or_none

MOST_LISTED = 400


def comings_and_goings(result: RankChange) -> list[Block]:
    panel, terms, events = result.panel, change_terms(result.panel), result.roster
    noun, (earlier, later), compared = terms.noun, panel.compared, len(result.changes)
    if events.empty:
        return [
            Prose(
                paragraphs=[
                    f"The same {noun.count(compared)} appear throughout, under the same names."
                ]
            )
        ]
    gone, new = (len(result.standings.of(period)) - compared for period in (earlier, later))
    renamed = events["unit"][events["event"] == "renamed"].nunique()
    text = (
        f"{noun.count(compared)} are ranked in both {earlier} and {later}, "
        f"{some_or_none(gone)} in the first but not the second, and {some_or_none(new)} in the "
        f"second but not the first. Places gained are counted among the {compared:,} alone, so "
        "none moves just because another came or went."
    )
    if not gone + new:
        text = f"The same {noun.count(compared)} are ranked in {earlier} and in {later}."
    if renamed:
        text += (
            f" {capital(noun.count(renamed))} kept {agree(renamed, 'its id', 'their ids')} under a "
            f"new name or spelling, and {agree(renamed, 'is', 'are')} shown by the latest."
        )
    if {"left", "joined"} <= set(events["event"]):
        text += f" Any {noun.one} whose id changed counts as one that left and one that joined."
    if events["unit"].nunique() > MOST_LISTED:
        return [Prose(paragraphs=[f"{text} They are listed in roster.csv."])]
    return [Prose(paragraphs=[text]), _roster_table(panel, events)]


def _roster_table(panel: Panel, events: pd.DataFrame) -> Table:
    def story(rows: pd.DataFrame) -> str:
        when = {event: part["period"].tolist() for event, part in rows.groupby("event")}
        parts = [f"First ranked in {period}." for period in when.get("joined", ())]
        parts += [f"Not ranked in {listed(when['missed'])}."] if "missed" in when else []
        parts += [f"Last ranked in {period}." for period in when.get("left", ())]
        former = [n for n in rows["former_name"].dropna().unique() if n != rows["name"].iloc[0]]
        parts += [f"Also listed as {listed((f'“{name}”' for name in former), 9)}."] * bool(former)
        return " ".join(parts)

    noun = change_terms(panel).noun
    stories = pd.DataFrame(
        [(rows["name"].iloc[0], story(rows)) for _, rows in events.groupby("unit")],
        columns=["name", "story"],
    ).sort_values("name", key=lambda names: names.str.casefold())
    return Table(
        caption=f"{capital(noun.many)} that joined, left or changed their name",
        columns=[
            text_column(capital(noun.one), stories["name"], names_row=True),
            text_column("What happened", stories["story"]),
        ],
        searchable=len(stories) > 30,
    )
