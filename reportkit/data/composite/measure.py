"""One measure of a composite: found among the tables, checked, and lined up with the units."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from reportkit.data.layout.sheet import Sheet, position
from reportkit.data.measures.ages import AGE_LIMIT, AgeGroup, merge_age_groups, read_strata
from reportkit.data.measures.estimates import scale_of_shares
from reportkit.data.measures.measure import RolesMissing, read_measure, tallied
from reportkit.data.measures.role_reader import RoleReader
from reportkit.data.measures.roles import (
    DENOMINATORS,
    by_role,
    denominator_of,
    role_columns,
    role_headings,
    role_names,
    with_names,
)
from reportkit.data.publishers import wonder
from reportkit.data.roster.join import Linked, find_among
from reportkit.data.roster.repeats import repeats_of
from reportkit.data.roster.sums import add_columns
from reportkit.data.small_counts import too_few_cases
from reportkit.data.table import MeasureTable
from reportkit.errors import InputError, naming
from reportkit.parameters import Measure, Parameters
from reportkit.text import say
from reportkit.text.words import quoted

# "n/a" may as well mean "not available", so it is not among these.
DOES_NOT_APPLY = re.compile(
    r"\[z\]|(?:data )?not applicable\D*|does not apply|closed|merged|exempt", re.IGNORECASE
)


class NoFigures(InputError):
    """A measure says nothing of any unit. In an earlier period, that is only a gap."""


def read_one_measure(
    name: str, spec: Measure, tables: Sequence[Linked], units: pd.DataFrame, settings: Parameters
) -> tuple[MeasureTable, Linked]:
    """Return the measure, and the first table with its figures, with notes on how it was read.

    `units` is indexed by key.
    """
    source, roles = _gather_columns(name, spec, tables)
    sheet, cells = _cells(name, source, roles, units)
    read = _read(name, sheet, roles, settings.small_count_rule)
    _check_model(name, spec, sheet, read)
    figures = cells.join(read.figures)[read.reason == ""]
    if "events" in figures and "events_max" not in figures:
        figures["events_max"] = figures["events"]
    if "sex" in cells:  # the sexes are added up, and an age group that lacks one is not known
        sexes, figures = cells.pop("sex").nunique(), figures.sort_values("sex").drop(columns="sex")
        figures = figures.groupby(["unit", "age"], as_index=False).sum(min_count=sexes).dropna()
    if is_wonder := wonder.is_wonder(sheet) and read.shape == "rate":
        figures, added = wonder.add_absent_cells(figures, cells, units, sheet.file_name, read.below)
        read.notes += added
        spec = spec.model_copy(update={"source": spec.source or wonder.source_of(sheet)})
    figures, groups = _by_modelled_age(name, figures, read) if spec.age else (figures, ())
    _require_figures(name, figures, read, sheet.file_name)
    if (read.reason != "").any():
        read.notes.append(say("read.no_figure", measure=name, reasons=tallied(read.reason)))
    columns = role_headings(sheet, read.columns)
    blank = too_few_cases(figures, spec, columns, settings)
    if read.shape == "proportion" and not spec.age:
        blank |= (figures["events"] == 0) & (figures["events_max"] >= figures["trials"])
    if blank.all():
        raise NoFigures(f"Every count of {quoted(name)} is suppressed. Leave that measure out.")
    blanked, figures = np.isin(np.arange(len(units)), figures["unit"][blank]), figures[~blank]
    exempt = _does_not_apply(sheet, read).groupby(cells["unit"]).all()
    exempt &= ~exempt.index.isin(figures["unit"])
    table = MeasureTable(
        name,
        spec,
        read.shape,
        figures.astype({"unit": int, "age": int}).sort_values(["unit", "age"], ignore_index=True),
        sheet.file_name,
        columns,
        exempt.reindex(range(len(units)), fill_value=False).to_numpy(bool),
        blanked,
        groups,
        read.file_scale,
        wonder.FEWEST_SHOWN if is_wonder else 0,
        scale_of_shares(figures, spec, columns.get("estimate", "")),
    )
    sheet = source.sheet.noting(*read.notes).cautioning(*sheet.on_absent_rows, *read.cautions)
    return table, replace(source, sheet=sheet)


def _cells(
    name: str, source: Linked, roles: Measure, units: pd.DataFrame
) -> tuple[Sheet, pd.DataFrame]:
    """Return the units' rows with figures, once each; and their `unit`, `age` and any `sex`."""
    place = units.index.get_indexer(pd.Index(source.keys))
    sheet = source.sheet.take(place >= 0)
    cells = pd.DataFrame({"unit": place[place >= 0], "age": 0}, sheet.cells.index)
    if roles.age:
        cells = cells.assign(**read_strata(sheet, roles, cells).filter(["age", "sex"])).dropna()
    used = list(role_columns(sheet, roles).values())
    cells = cells[(sheet.cells.loc[cells.index, used] != "").any(axis=1)]
    labels = pd.DataFrame({"unit": units["unit"].to_numpy()[cells["unit"]]}, cells.index)
    if roles.age:
        labels = labels.assign(age=[age.label for age in cells["age"]]).join(cells.filter(["sex"]))
    with naming(name):
        sheet = sheet.only(cells.index)
        again = repeats_of(sheet, labels, source.unit_columns, used, may_add=False)
    if (cells := cells[again == ""]).empty:
        raise NoFigures(f"No unit in {sheet.file_name} has a figure for {quoted(name)}.")
    return sheet.only(cells.index), cells


def _does_not_apply(sheet: Sheet, read: RoleReader) -> pd.Series:
    """The rows that have no figure because there is nothing to measure."""
    found = pd.Series(False, sheet.cells.index)
    for role, columns in by_role(read.columns).items():
        found |= np.all([sheet.text(c).str.fullmatch(DOES_NOT_APPLY) for c in columns], axis=0)
        if role in DENOMINATORS:
            found |= add_columns(sheet, columns, whole=False) == 0
    return found & (read.reason != "")


def _read(name: str, sheet: Sheet, roles: Measure, below: int) -> RoleReader:
    try:
        return read_measure(sheet, roles, below)
    except RolesMissing:
        raise InputError(
            f"measures.{name} needs a denominator or an error, or chance cannot be told from a "
            "real difference. Give events with trials, exposure or expected; or estimate with se, "
            "with margin, with ci_low and ci_high, or with trials or events."
        ) from None


def _gather_columns(name: str, spec: Measure, tables: Sequence[Linked]) -> tuple[Linked, Measure]:
    """The table with the measure's figures, and beside them any column that another table holds."""
    named = role_names(spec, lambda heading: any(table.sheet.has(heading) for table in tables))
    leading = next((role for role in ("events", "estimate") if role in named), None)
    if leading is None:
        raise InputError(f"measures.{name}: name its events column, or its estimate column.")
    candidates = tables[:1] if spec.has_own_table else tables
    source = find_among(candidates, named[leading], f"{leading} of {name}")[0].where(spec.where)
    sheet = replace(source.sheet, decimal=spec.decimal or source.sheet.decimal)
    borrowed = {}
    for role, heading in named.items():
        if not sheet.has(heading):
            other, column = find_among(tables, heading, f"{role} of {name}")
            if spec.age:
                sheet.find(heading, f"{role} of {name}, by age group")
            title = f"{heading} (from {other.sheet.file_name})"
            sheet = other.lend(column, sheet, source.keys, title)
            borrowed[role] = position(sheet.columns[-1])
    return replace(source, sheet=sheet), with_names(spec, named | borrowed)


def _check_model(name: str, spec: Measure, sheet: Sheet, read: RoleReader) -> None:
    if spec.age and read.shape not in ("rate", "proportion"):
        raise InputError(f"measures.{name}: age needs deaths as events, with their exposure.")
    if spec.thin and not spec.events:
        raise InputError(f"measures.{name}: thin needs a column of events.")
    if read.shape != "estimate":
        if spec.family and (spec.family, read.shape) != ("binomial", "proportion"):
            raise InputError(f"measures.{name}: family is for an estimate with its error.")
        return
    estimate, column = read.figures["estimate"], read.columns["estimate"]
    if spec.family == "lognormal":
        sheet.require(~(estimate <= 0), column, "has no logarithm. Set family to normal.")
    if spec.family == "binomial":
        whole = spec.per or 100
        problem = f"is not a share of {whole:,g}. Set per to the file's scale, or change family."
        sheet.require(~((estimate < 0) | (estimate > whole)), column, problem)


def _by_modelled_age(
    name: str, figures: pd.DataFrame, read: RoleReader
) -> tuple[pd.DataFrame, tuple[AgeGroup, ...]]:
    """Return the figures added up into the modelled age groups, and those. `read` is told."""
    merged = merge_age_groups(figures["age"], file := read.sheet.file_name)
    groups = tuple(sorted(set(merged.values())))
    named = [group.label for group in groups]
    read.notes.append(say("read.age_groups", measure=name, groups=named, limit=AGE_LIMIT))
    if (years := sum(group.end - group.start for group in groups)) < AGE_LIMIT:
        read.cautions.append(say("caution.ages_short", file=file, covered=years, limit=AGE_LIMIT))
    index = {narrow: groups.index(wide) for narrow, wide in merged.items()}
    young = figures.assign(age=figures["age"].map(index.get)).dropna(subset="age")
    # Sorted first, so that rounding in the sums does not depend on the file's order.
    young = young.sort_values(str(denominator_of(young)))
    return young.groupby(["unit", "age"], as_index=False).sum(), groups


def _require_figures(name: str, figures: pd.DataFrame, read: RoleReader, file_name: str) -> None:
    if figures.empty:
        why = tallied(read.reason)
        raise NoFigures(f"No unit in {file_name} has a usable figure for {quoted(name)}: {why}.")
    if "events" in figures and not figures["events"].any():
        raise NoFigures(
            f"{file_name} shows no events of {quoted(name)} in any unit, so that measure cannot "
            "tell units apart. Leave it out."
        )
