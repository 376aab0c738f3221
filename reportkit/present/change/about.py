"""What a reader must be told about the periods, who is in them, and the method."""

from dataclasses import replace
from itertools import pairwise

import pandas as pd

from reportkit.analysis.change import RankChange
from reportkit.analysis.change_periods import Panel
from reportkit.analysis.change_withheld import hidden_findings
from reportkit.blocks import Block, Prose, Table
from reportkit.data.values.periods import periods_overlap
from reportkit.present.change.terms import change_terms, from_to, some_or_none
from reportkit.present.measure import about
from reportkit.present.tables import text_column
from reportkit.present.words import agree, capital, listed

MOST_LISTED = 400


def cautions(result: RankChange) -> Prose:
    panel = result.panel
    paragraphs = [*about.cautions(result.standings.later).paragraphs, _expected_figures(result)]
    paragraphs += [f"{period} is left out: {why}." for period, why in panel.unranked.items()]
    if any(periods_overlap(*neighbours) for neighbours in pairwise(panel.periods)):
        paragraphs.append(
            "Some periods overlap and so share cases, which makes their ranks look steadier than "
            "they are. Change is measured only between {} and {}, which do not.".format(
                *panel.compared
            )
        )
    return Prose(paragraphs=[text for text in paragraphs if text], style="caution")


def _expected_figures(result: RankChange) -> str:
    """What a publisher's adjustment leaves unknown about the change in everyone."""
    panel, many = result.panel, change_terms(result.panel).noun.many
    table = panel.evidence.table
    if "expected" not in table.units:
        return ""
    if not panel.rebased:
        return (
            "“Improved” means improved on the publisher's adjustment for case mix. If the standard "
            "behind it differs between the periods, that need not mean improved outright."
        )
    if table.shape == "proportion":
        return (
            "The expected rates match each period's own total, so they adjust for case mix "
            f"between {many} but say nothing of it between periods. The file cannot tell an "
            "overall change from cases becoming harder or easier everywhere. The chance of "
            "beating the trend is not affected."
        )
    return (
        "Expected counts match each period's observed total, as they do when re-based each period. "
        "An overall change then cannot show, and “improved” means only improved against the other "
        f"{many}."
    )


def for_the_analyst(panel: Panel) -> list[str]:
    """Whom the small-count rule keeps from being judged. No file may hold this."""
    found, terms = hidden_findings(panel), change_terms(panel)
    if found.empty:
        return []
    lines = [
        f"{terms.noun.called(panel.names[unit])}: {verdict} "
        + (f"than the average in {period}." if period else f"{from_to(panel)}.")
        for unit, period, verdict in found.itertuples(index=False)
    ]
    opening = (
        "For you alone, and in no file. Their true counts would flag these withheld "
        f"{terms.noun.many}, at the {terms.level} level:"
    )
    return [opening, *lines]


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


def small_counts(panel: Panel) -> str:
    """The rule works on each unit in each period, so that is what it counts."""
    evidence, noun = panel.evidence, change_terms(panel).noun
    as_entries = replace(evidence, settings=evidence.settings.model_copy(update={"noun": "entry"}))
    text = about.small_counts(as_entries)
    return text + f" An entry is one {noun.one} in one period." * ("entr" in text)


def data(result: RankChange) -> Prose:
    panel, terms = result.panel, change_terms(result.panel)
    table = panel.evidence.table
    kept = f" Only rows with {result.settings.where} were read." * bool(result.settings.where)
    opening = (
        f"The report ranks {terms.noun.count(len(panel.rows))} in {len(panel.periods):,} periods, "
        f"from {table.file_name}.{kept} {about.exclusions(panel.excluded)}"
    )
    paragraphs = [opening, small_counts(panel), about.dependence(panel.evidence)]
    return Prose(paragraphs=[text for text in paragraphs if text])


def promise(result: RankChange) -> str:
    """What the interval for a change means."""
    terms = change_terms(result.panel)
    one, many = terms.noun.one, terms.noun.many
    if result.model:
        return (
            f"Across all {many}, {terms.level} or more of the intervals should hold the true "
            "change. They do so less often for those that truly changed most, which are pulled "
            f"towards the rest. No {one} is said to have changed unless its own figures show it."
        )
    text = (
        f"Each interval holds its own {one}'s true change about {terms.level} of the time. But "
        f"the chances take no account of how much {many} usually change, so they can overstate "
        "the evidence, above all for the largest apparent changes."
    )
    if result.settings.smoothed:
        text = (
            "The publisher smoothed each period on its own, which hides part of any true change. "
            "The intervals are as reliable as the publisher's model."
        )
    return text


def method(result: RankChange) -> Prose:
    one = change_terms(result.panel).noun.one
    change = (
        f"As in Marshall and Spiegelhalter (1998), each {one}'s change is the difference between "
        "its two figures, and their variances add."
    )
    if result.model:
        leaning = "their level" if result.settings.size_trend == "no" else "their level or size"
        change = (
            f"Change has its own model, because each {one} is much the same from one period to the "
            f"next. All may have moved together, or only some, and that may go with {leaning}. "
            f"Each {one}'s change is pulled towards that of others like it, the more so the less "
            "data lie behind it. So it is not the difference between its estimates in the two "
            "league tables. Where the data leave several patterns of change open, the intervals "
            "and chances are the cautious ones."
        )
    draws = f"Places gained come from {result.summary.draws:,} plausible pairs of tables."
    tables, interval = about.method(result.standings.later).paragraphs
    return Prose(
        paragraphs=[
            f"{change} {promise(result)} {draws}",
            f"Each period's league table uses that period's data. {tables}",
            interval,
        ]
    )
