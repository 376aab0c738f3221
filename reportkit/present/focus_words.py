"""The sentences of a report on one unit or group."""

import pandas as pd

from reportkit.blocks import KeyFigures, Prose, Title
from reportkit.present.change_summary import of_group, of_unit
from reportkit.present.exercises.exercise import Exercise
from reportkit.present.focus import Focus
from reportkit.present.terms import FEWEST_FOR_QUARTER_CLAIMS
from reportkit.text.words import (
    agree,
    capital,
    chance_in_words,
    listed,
    ordinal,
    places,
    places_in_words,
)

QUARTERS = {1: "top", 2: "second", 3: "third", 4: "bottom"}


def title(focus: Focus) -> Title:
    settings = focus.settings
    whole = settings.title or f"{capital(focus.display.label)} by {focus.noun.one}"
    return Title(title=focus.opening, subtitle=whole, notice="Simulated data" * settings.simulated)


def finding(focus: Focus) -> Prose:
    if focus.by == "unit":
        parts = [_unit_headline, _how_far_ranked, _own_figure, _other_standings, _change]
    else:
        parts = [_group_headline, _how_far_ranked, _ends, _change]
    return Prose(paragraphs=[text for part in parts if (text := part(focus))], style="finding")


def key_figures(focus: Focus) -> KeyFigures:
    row, units, display = focus.unit, len(focus.table), focus.display
    if focus.by == "group":
        top, bottom = focus.halves
        figures = [
            (f"{top.sum():,}", "can be placed in the table's top half"),
            (f"{(~top & ~bottom).sum():,}", "could be in either half"),
            (f"{bottom.sum():,}", "can be placed in its bottom half"),
        ]
    else:
        span = display.span(row["estimate_low"], row["estimate_high"])
        figures = [
            (
                places(row["rank_low"], row["rank_high"]),
                f"{focus.level} rank interval, of {units:,}",
            ),
            (display.text(row["estimate"]), f"estimated {display.label}: {span}"),
        ]
    return KeyFigures(figures=figures)


def cautions(focus: Focus) -> Prose:
    """What every reader of the main report is told."""
    return Prose(paragraphs=[focus.shared["rank_note"], *focus.shared["cautions"]], style="note")


def _opening(focus: Focus, row: pd.Series) -> str:
    name = focus.name_of(row)
    return name if name == row["name"] else capital(name)


def _when(focus: Focus) -> str:
    return f" in {focus.period}" if focus.period else ""


def _placing(row: pd.Series, prefix: str = "") -> str:
    low, high = row[f"{prefix}rank_low"], row[f"{prefix}rank_high"]
    if low == high:
        return "and that place is clear"
    return f"but could truly be placed {places_in_words(low, high)}"


def _unit_headline(focus: Focus) -> str:
    row, units = focus.unit, len(focus.table)
    if focus.support == "none" and not _standouts(focus):
        others = focus.noun.count(units - 1) if units > 2 else focus.noun.one
        return f"These data cannot rank {focus.name} against the other {others}{_when(focus)}."
    jointly = "jointly " * bool((focus.table["rank"] == row["rank"]).sum() > 1)
    return (
        f"{_opening(focus, row)} is placed {jointly}{ordinal(row['rank'])} of "
        f"{focus.noun.count(units)}{_when(focus)}, {_placing(row)}."
    )


def _standouts(focus: Focus) -> list[str]:
    apart = focus.members["unit"].isin(focus.in_period("standouts", []))
    return [focus.noun.called(name) for name in focus.members["name"][apart]]


def _how_far_ranked(focus: Focus) -> str:
    many = focus.noun.many
    apart = _standouts(focus)
    text = ""
    if apart:
        who = "It" if focus.by == "unit" else capital(listed(apart))
        text = (
            f"{who} {agree(len(apart), 'stands', 'stand')} out: neither chance nor the usual "
            f"spread between {many} explains such a gap, and these data do not say what does. "
        )
    among = f"the other {many}" if apart else many
    if not apart and focus.in_period("standouts"):
        among = f"all but {len(focus.in_period('standouts'))} of the {many}"
    verdict = {
        "none": f"The differences between {among} are no larger than chance could make. That "
        "does not show that they are all alike, only that these data cannot tell them apart.",
        "weak": f"The order of {among if among != many else f'the {many}'} is mostly chance, so a "
        "place in the table says little.",
        "partial": f"{capital(many)} do differ, but chance plays a large part in their order.",
    }.get(focus.support, "")
    return (text + verdict).strip()


def _own_figure(focus: Focus) -> str:
    row, display = focus.unit, focus.display
    if not row.get("own_data", True):
        own = "It has no data of its own, so its place rests on others like it."
    elif pd.isna(row["observed"]):
        why = "some of its data are lacking" if "own_data" in row else "a small count is withheld"
        own = f"Its own {display.label} is not shown, because {why}."
    else:
        own = f"Its own {display.label} is {display.text(row['observed'])}"
        if pd.notna(row.get("adjusted")):
            own += f", or {display.text(row['adjusted'])} adjusted for case mix"
        own += "."
    text = (
        f"{own} Allowing for chance, the true figure is put at {display.text(row['estimate'])} "
        f"({focus.level} interval {display.span(row['estimate_low'], row['estimate_high'])})."
    )
    if (average := focus.in_period("average")) is not None:
        text += f" The average is {display.text(average)}."
    if imputed := row.get("own_data", True) and row.get("measures_imputed"):
        text += f" It lacks {imputed} of the measures, which the model fills in."
    return text


def _other_standings(focus: Focus) -> str:
    row, table, parts = focus.unit, focus.table, []
    if focus.support == "none":
        return ""
    if len(table) >= FEWEST_FOR_QUARTER_CLAIMS:
        parts.append(
            f"The chance that it truly lies in the {QUARTERS[int(row['quartile'])]} quarter of "
            f"the table, where it is placed, is {chance_in_words(row['p_quartile'])}."
        )
    if "group_rank" in row and (peers := int((table["group"] == row["group"]).sum())) > 1:
        parts.append(
            f"Among the {focus.noun.count(peers)} in {row['group']} it is "
            f"{ordinal(row['group_rank'])}, {_placing(row, 'group_')}."
        )
    return " ".join(parts)


def _group_headline(focus: Focus) -> str:
    members, units = focus.members, len(focus.table)
    if len(members) == 1:
        return f"{focus.opening} has one {focus.noun.one}. {_as_unit(focus)}"
    these = f"the {focus.noun.count(len(members))} in {focus.name}"
    if focus.support == "none":
        if apart := _standouts(focus):
            rest = f"These data support no ranking of the rest{_when(focus)}."
            return f"Of {these}, {listed(apart)} {agree(len(apart), 'stands', 'stand')} out. {rest}"
        return f"These data support no ranking of {these}{_when(focus)}."
    top, bottom = (int(side.sum()) for side in focus.halves)
    if not top + bottom:
        return f"None of {these} can be placed in one half of the table of {units:,}{_when(focus)}."
    return (
        f"Of {these}, {f'{top:,}' if top else 'none'} can be placed in the top half of all "
        f"{units:,}{_when(focus)}, and {f'{bottom:,}' if bottom else 'none'} can be placed in the "
        "bottom half."
    )


def _as_unit(focus: Focus) -> str:
    return _unit_headline(Focus(focus.shared, focus.everyone, "unit", focus.unit["unit"]))


def _ends(focus: Focus) -> str:
    members = focus.members
    if focus.support in ("none", "weak") or members["rank"].nunique() < 2:
        return ""
    first, last = members.iloc[0], members.iloc[-1]
    return " ".join(
        f"{_opening(focus, row)} is placed {end} among them: {ordinal(row['rank'])} overall, "
        f"{_placing(row)}."
        for row, end in ((first, "highest"), (last, "lowest"))
    )


def _change(focus: Focus) -> str:
    if not focus.periods:
        return ""
    earlier, later = focus.shared["compared"]
    if focus.changes.empty:
        who = "It was not" if focus.by == "unit" else "None of them was"
        return f"{who} ranked in both {earlier} and {later}, so no change is given."
    if focus.by == "unit":
        return of_unit(focus.terms, focus.changes.iloc[0])
    return of_group(
        focus.terms, focus.changes, "clearly" if focus.shared["modelled"] else "significantly"
    )


def overlap_exercise(focus: Focus) -> Exercise:
    row, table, name = focus.unit, focus.table, focus.name_of(focus.unit)
    within = int(table["rank"].between(row["rank_low"], row["rank_high"]).sum())
    others = within - (row["rank_low"] <= row["rank"] <= row["rank_high"])
    return Exercise(
        f"A headline calls {name} “{ordinal(row['rank'])} of {len(table):,}”. How many other "
        f"{focus.noun.many} now hold a place that could truly be its own? What would you print?",
        f"Its {focus.level} rank interval is {places_in_words(row['rank_low'], row['rank_high'])}, "
        f"and {focus.noun.count(int(others)).replace(' ', ' other ', 1)} "
        f"{agree(int(others), 'is', 'are')} placed within it. Print the interval: it is what the "
        "data support, and the rank is only its best single guess.",
    )
