"""The sheet of one unit or group: its card on paper, from the Release that a batch saves."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import pandas as pd
from pydantic import ValidationError

from reportkit.blocks import Block, Heading, Prose, Results, Table, Title, Value
from reportkit.errors import InputError, did_you_mean
from reportkit.present.comparisons import restated
from reportkit.present.figures.sheet import funnels, trends
from reportkit.present.sections import Exercise, for_readers
from reportkit.present.tables.columns import checks_table
from reportkit.present.tables.league_table import notes_table
from reportkit.present.views.cards import counts_table, every_indicator, results_table, unit_tables
from reportkit.present.views.sentences import answers, of_group, own_names
from reportkit.release.model import Release
from reportkit.text.language import speaking
from reportkit.text.paragraph import joined

__all__ = [
    "checks",
    "downloads",
    "exercise",
    "finding",
    "how_to_read",
    "notes",
    "place",
    "read_sheet",
    "results",
    "title",
]

_CHECKED = dict.fromkeys(("estimate", "rank", "rank_low", "rank_high"), "ranks") | {
    "status": "outliers"
}


def read_sheet(summaries: str | None, by: str, focus: str | None) -> Release:
    """Return the part of a saved Release that is about the unit with this id, or this group."""
    if summaries is None or focus is None:
        raise InputError(
            "This template needs summaries and focus. 'reportkit run ... --each COLUMN' sets both."
        )
    if by not in ("unit", "group"):
        raise InputError(f"by cannot be {by!r}. It should be 'unit' or 'group'.")
    path = Path(summaries)
    try:
        release = _parsed(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path.name}: {error.strerror}.") from None
    except ValidationError:
        raise InputError(
            f"{path.name} is not from this version of reportkit. Make the main report again."
        ) from None
    if focus not in (known := release.subjects(by)):
        raise InputError(f"No {by} in {path.name} is '{focus}'.{did_you_mean(focus, known)}")
    return _part_of(release, by, focus)


def _part_of(release: Release, by: str, focus: str) -> Release:
    with speaking(release.language):
        own = release.unit(focus) if by == "unit" else release.group(focus)
    return replace(own, translated=release.translated and _part_of(release.translated, by, focus))


# A batch's sheets share a kernel.
_parsed = lru_cache(maxsize=1)(Release.from_saved)


@for_readers
def title(sheet: Release) -> Title:
    """Return its subject's name, above the main report's title."""
    settings = sheet.settings
    return Title(
        title=sheet.subject,
        subtitle=str(sheet.title),
        notice=settings.notice,
        ranked=settings.show_ranks,
    )


@for_readers
def finding(sheet: Release) -> Prose:
    """Return the answer: that of the unit's card, or a count of the group's results."""
    terms = sheet.terms
    if sheet.is_group:
        return Prose(paragraphs=of_group(sheet), style="finding")
    (answer,) = answers(sheet, sheet.units)
    return Prose(paragraphs=terms.paragraphs("focus.sheet-finding", answer=answer), style="finding")


@for_readers
def notes(sheet: Release) -> list[Block]:
    """Return the notes on its units."""
    terms, units = sheet.terms, pd.DataFrame(sheet.units)
    if sheet.is_group:
        return [*notes_table(terms, units, units["unit"])]
    return [Prose(paragraphs=terms.paragraphs("focus.note", unit=sheet.units[0]))]


@for_readers
def results(sheet: Release) -> list[Block]:
    """Return the card's table, or one of all a group's units; the counts; and the caveats."""
    rows = every_indicator(sheet)
    tables: Sequence[Table | None]
    if len(sheet.indicators) > 1:
        passage = "focus.members" if sheet.is_group else "card.profile"
        tables = [results_table(sheet, rows, passage, places=False), counts_table(sheet, rows)]
    elif sheet.is_group:
        tables = [results_table(sheet, rows, "focus.members", counts=True)]
    else:
        tables = unit_tables(sheet, counts=True)
    tables = [*tables, restated(sheet)]
    return [*filter(None, tables), Prose(paragraphs=[joined(sheet.caveats)], style="note")]


@for_readers
def place(sheet: Release) -> list[Block]:
    """Return a map, if there are outlines."""
    if not sheet.atlas:
        return []
    from reportkit.present.maps.atlas import sheet_map  # the others need not load the maps

    return sheet_map(sheet, sheet.atlas)


@for_readers
def how_to_read(sheet: Release) -> list[Block]:
    """Return the charts, the policy, and what every reader of the main report is told."""
    terms, charts = sheet.terms, [*funnels(sheet), *trends(sheet)]
    source = terms.say("focus.part-of", title=sheet.title)
    words: list[str] = [
        joined(sheet.policy),
        joined([*(each.words for each in sheet.cautions), source]),
    ]
    heading = Heading(text=terms.say("focus.heading"), new_page=len(sheet.indicators) > 1)
    return [*[heading] * bool(charts), *charts, Prose(paragraphs=words)]


def exercise(sheet: Release) -> Exercise | None:
    """Return one on its first rank interval, if it has any."""
    row = next((row for row in sheet.results if row.current and row.rank), None)
    if row is None:
        return None
    unit = next(unit for unit in sheet.units if unit.unit == row.unit)
    return Exercise(*sheet.terms.paragraphs("focus.exercise", unit=unit, row=row))


def checks(sheet: Release) -> Table | None:
    """Return the checks of what it shows against the data files. If one fails there is no sheet."""
    files, found = {file.name: file.columns for file in sheet.files}, {}
    ours = [row for row in sheet.results if row.current and row.measure < len(sheet.indicators)]
    for column, name in _CHECKED.items():
        if column in files.get(name, ()):
            theirs = set(zip(files[name]["unit"], files[name][column], strict=True))
            shown = {(row.unit, value) for row in ours if (value := getattr(row, column))}
            check = f"Each {column} is that of the main {name}.csv"
            found[check] = f"{len(shown & theirs):,} of {len(shown):,}", shown <= theirs
    return checks_table(found) if found else None


@for_readers
def downloads(sheet: Release) -> list[Block]:
    """Return its rows of the main report's files, and the numbers that an author may print."""
    values: dict[str, Value] = {
        "units": sheet.numbers.values.get("units"),
        "units_in_focus": len(sheet.units),
    }
    printed = sheet.numbers.values | sheet.numbers.printed | values | own_names(sheet)
    return [*sheet.files, Results(values=values, printed=printed)]
