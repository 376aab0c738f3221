"""A file, or a DataFrame, becomes one validated table of units."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from reportkit.data.earlier import guarded_against_earlier
from reportkit.data.files.grid import Grid
from reportkit.data.layout.find_table import find_table
from reportkit.data.layout.open_sheet import open_sheet
from reportkit.data.layout.sheet import Sheet, position
from reportkit.data.limits import MAX_UNITS, check_limit
from reportkit.data.measures.age_rows import read_age_rows
from reportkit.data.measures.ages import age_columns
from reportkit.data.measures.benchmark import require_latest, with_benchmark_id
from reportkit.data.measures.case_mix import adjust_columns, measured_column
from reportkit.data.measures.estimates import scale_of_shares
from reportkit.data.measures.measure import RolesMissing, tallied
from reportkit.data.measures.person_rows import columns_used, read_person_rows
from reportkit.data.measures.roles import by_role, role_columns, role_headings, role_names
from reportkit.data.measures.roles_by_name import infer_figures, infer_labels
from reportkit.data.measures.unit_rows import Found, read_unit_rows
from reportkit.data.publishers.us_census import are_county_codes
from reportkit.data.roster.join import with_joined
from reportkit.data.roster.labels import (
    PERIOD,
    LabelColumns,
    Labelled,
    find_focus,
    fits_a_column,
    in_order,
    read_labels,
    side_by_side,
    with_noun,
)
from reportkit.data.roster.notes import with_completeness, with_notes, with_peers
from reportkit.data.roster.unranked import without_thin_units
from reportkit.data.shapes import find_outlines
from reportkit.data.table import Chosen, MeasureTable, UnitTable
from reportkit.data.values.cells import split_list
from reportkit.data.values.ids import distinguish_names, renamed
from reportkit.data.values.row_filter import apply_where
from reportkit.errors import InputError, Unrankable
from reportkit.parameters import Measure, Parameters, Roles
from reportkit.text import say
from reportkit.text.words import listed, quoted


def read_units(
    settings: Parameters, frame: pd.DataFrame | None = None, *, periods: bool = False
) -> UnitTable:
    """Return the table of one measure, from `frame` or `settings.data`.

    With `periods`, it must have two or more.
    """
    whole = open_for([settings], frame)
    return units_of(whole, settings, partial(read_labels, whole), periods=periods)


def open_for(readers: Sequence[Parameters], frame: pd.DataFrame | None = None) -> Sheet:
    """One file, opened once for all the measures that are read from it."""
    people = [settings for settings in readers if settings.by_person]
    first, keep = (people or readers)[0], None
    if len(people) == len(readers) and all(settings.unit for settings in people):
        keep = partial(_person_columns, people)
    ids = None if first.unit else partial(_likely_ids, first)
    wanted = dict.fromkeys(name for settings in readers for name in _names_given(settings))
    return with_joined(open_sheet(first, frame, list(wanted), keep, ids, readers), readers)


def units_of(
    whole: Sheet,
    settings: Parameters,
    labels_of: Callable[[LabelColumns], pd.DataFrame],
    *,
    periods: bool = False,
) -> UnitTable:
    """`labels_of` labels the rows of `whole`, and any others of its file."""
    sheet = apply_where(whole, settings.where)
    blocks = side_by_side(sheet, settings, settings.period)
    inferred = _infer(sheet, settings, blocks, periods)
    named = {role: position(column) for role, column in inferred.items()}
    if blocks:
        named["period"] = ""
    given, settings = settings, settings.model_copy(update=named)
    columns = LabelColumns.find(sheet, settings)
    # Spellings are settled on the whole file, so that `where` does not change an id.
    labels = with_benchmark_id(whole, labels_of(columns), settings.benchmark)
    if settings.rename:
        labels = renamed(labels, settings.rename)
        changes = (f"{quoted(old)} to {quoted(new)}" for old, new in settings.rename.items())
        sheet = sheet.noting(say("read.renamed", changes=changes))
    source = Labelled(whole, sheet, labels, columns, settings, blocks or {"": settings})
    read = read_age_rows if settings.age else read_unit_rows
    found = read_person_rows(source) if settings.by_person else read(source)
    headings = _headings(source)
    if settings.complete:
        found.units = with_completeness(found.units, source)
    table = with_notes(_finish(found, sheet, with_noun(given, headings), headings), source)
    table = guarded_against_earlier(with_peers(table, source), sheet.is_part)
    if periods and len(table.periods) < 2:
        only = quoted(table.periods[0])
        raise InputError(f"A change needs two periods, and {sheet.file_name} gives only {only}.")
    if not inferred:
        return table
    taken = listed(f"{quoted(headings[role])} as {role}" for role in inferred)
    note = f"Columns taken by their names: {taken}."
    return replace(table, inferred=tuple(inferred), reading=(*table.reading, note))


def _person_columns(readers: Sequence[Parameters], head: Grid) -> set[int]:
    with suppress(InputError):  # raised again, if this proves to be the sheet that is meant
        sheet = find_table(head)
        return {column for settings in readers for column in columns_used(sheet, settings)}
    return set()


def _likely_ids(settings: Parameters, head: Grid) -> list[int]:
    """The unit's column, going by the first rows, so that too many units are refused early."""
    try:
        inferred = _infer(find_table(head), settings, {}, periods=False)
    except InputError:  # raised again, once the whole table is read
        return []
    return [inferred["unit"]] if "unit" in inferred else []


def _names_given(settings: Parameters) -> list[str]:
    roles = ("name", "group", "period", "outcome", "score", "names_from")
    names = [name for role in roles if (name := getattr(settings, role))]
    names += role_names(settings).values()
    return [*names, *split_list(settings.unit), *split_list(settings.age)]


def _infer(
    sheet: Sheet, settings: Parameters, blocks: dict[str, Parameters], periods: bool
) -> dict[str, int]:
    if settings.by_person and not settings.unit:
        # A guess could make each person a unit, and publish them.
        raise InputError("With one row per person, name the column of their unit: set unit.")
    if settings.by_person:
        if periods and not settings.period:
            raise InputError("Name the column that holds the periods: set period.")
        return {}
    if settings.age and not (settings.events and settings.exposure):
        raise InputError(
            "With age, name the counts and their populations: set events and exposure."
        )
    figures = infer_figures(sheet, settings)
    if not (settings.events or settings.estimate or figures):
        raise RolesMissing(sheet)
    named = (role_columns(sheet, roles) for roles in blocks.values() or [settings])
    taken = {column for columns in (figures, *named) for column in columns.values()}
    others = [settings.group, settings.period, settings.standard]
    others += split_list(settings.age, sheet.has)
    taken |= {column for name in others for column in sheet.matches(name or "")}
    return infer_labels(sheet, settings, taken, periods and not blocks) | figures


def _headings(source: Labelled) -> dict[str, str]:
    """Return, by role, the heading that fills it."""
    sheet, settings, columns = source.sheet, source.settings, source.columns.by_role()
    if settings.age:
        columns["age"] = age_columns(sheet, settings.age)
        columns["standard"] = sheet.matches(settings.standard or "")
    if settings.by_person:
        columns["score" if settings.score else "outcome"] = [measured_column(sheet, settings)]
        columns["risk" if settings.risk else "adjust"] = adjust_columns(sheet, settings)
        columns["cluster"] = [sheet.find(settings.cluster, "cluster")] if settings.cluster else []
    headings = {r: ", ".join(sheet.headings[c] for c in cs) for r, cs in columns.items() if cs}
    if settings.by_person:
        return headings
    headings |= role_headings(sheet, role_columns(sheet, next(iter(source.blocks.values()))))
    given = by_role(role_names(settings, partial(fits_a_column, sheet)))
    typed = {role: " + ".join(names) for role, names in given.items()}
    return headings | {role: name for role, name in typed.items() if PERIOD in name}


def _finish(found: Found, sheet: Sheet, settings: Parameters, columns: dict[str, str]) -> UnitTable:
    excluded = _excluded(found, by_row=not settings.by_person)
    if sheet.unread:
        excluded = pd.concat([excluded, sheet.unread_rows()], ignore_index=True)
        excluded = excluded.fillna({"group": "", "period": ""})
    if found.units.empty:
        why = tallied(excluded["reason"])
        reason = say("read.no_usable_row", why=why)
        raise Unrankable(f"No row of {sheet.file_name} can be ranked: {why}.", reason)
    check_limit(sheet.file_name, found.units["unit"].nunique(), MAX_UNITS, "units")
    units = in_order(found.units, settings)
    names = distinguish_names(units)
    notes = [*sheet.notes, *found.notes]
    if (names != units["name"]).any():
        notes.append(say("read.shared_names"))
    labels = units.assign(name=names).filter(["unit", "name", "group", "period"])
    rows = units.drop(columns=labels.columns).assign(unit=np.arange(len(units)))
    spec = Measure.model_construct(**{role: getattr(settings, role) for role in Roles.model_fields})
    nobody = np.zeros(len(units), bool)
    measure = MeasureTable(
        name="measure",
        spec=spec,
        shape=found.shape,
        rows=rows,
        file_name=sheet.file_name,
        columns=columns,
        exempt=nobody,
        blanked=nobody,
        file_scale=found.file_scale,
        whole=None if found.people else scale_of_shares(rows, spec, columns.get("estimate", "")),
        people=found.people,
        members=found.members,
        standard=found.standard,
    )
    table = UnitTable(
        settings=settings,
        units=labels,
        measures=(measure,),
        excluded=excluded,
        file_name=sheet.file_name,
        group_label=columns.get("group", "group"),
        reading=tuple(dict.fromkeys(notes)),
        cautions=tuple(dict.fromkeys([*sheet.cautions, *sheet.on_absent_rows, *found.cautions])),
        focus=Chosen([], []),
        periods=tuple(units["period"].unique()) if "period" in units else (),
        benchmark=found.benchmark and replace(found.benchmark, parts=units),
    )
    if table.benchmark:
        require_latest(table.benchmark, (table.periods or ("",))[-1], sheet.file_name)
    table = without_thin_units(table, sheet.is_part)
    each = table.units.drop_duplicates("unit", keep="last")
    called = each["name"] if "name" in columns else None
    counties = not settings.shapes and are_county_codes(each["unit"], called, columns["unit"])
    unranked = table.unranked.reindex(columns=["unit", "name", "reason"])
    unranked = unranked[~unranked["unit"].isin(each["unit"])]
    # A map shades those too. They go first, so that a ranked namesake keeps its outline.
    mapped = pd.concat([unranked.drop_duplicates("unit"), each]) if len(unranked) else each
    return replace(
        table,
        focus=find_focus(settings, table.units, unranked),
        outlines=find_outlines(settings.shapes, mapped, counties),
    )


def _excluded(found: Found, by_row: bool) -> pd.DataFrame:
    rows = found.excluded.sort_index(kind="stable")
    texts = ["unit", "name", *(c for c in ("group", "period") if c in found.units), "reason"]
    table = rows.reindex(columns=texts).astype("str").fillna("")
    table.insert(0, "row", pd.Series(rows.index if by_row else None, rows.index, "Int64").array)
    if not by_row:
        table["people"] = rows["people"].astype(float)
    return table.reset_index(drop=True)
