"""One measure of a composite: found among the tables, checked, and lined up with the units."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reportkit.data.layout.sheet import Sheet
from reportkit.data.measures.ages import AGE_LIMIT, AgeGroup, merge_age_groups, read_strata
from reportkit.data.measures.estimates import scale_of_shares
from reportkit.data.measures.hidden import add_absent_cells
from reportkit.data.measures.measure import MeasureRows, RolesMissing, read_measure, tallied
from reportkit.data.measures.roles import (
    DENOMINATORS,
    by_role,
    role_columns,
    role_headings,
    role_names,
    with_names,
)
from reportkit.data.publishers import wonder, wonder_notes
from reportkit.data.publishers.preset import position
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


@dataclass(frozen=True, repr=False)
class FoundMeasure:
    table: MeasureTable
    source: Linked  # with the rows that belong to no unit
    notes: tuple[str, ...]
    cautions: tuple[str, ...]


def read_one_measure(
    name: str, spec: Measure, tables: Sequence[Linked], units: pd.DataFrame, settings: Parameters
) -> FoundMeasure:
    """Its rows are those of the first table with its figures. `units` is indexed by key."""
    source, roles = _gather_columns(name, spec, tables)
    below = settings.small_count_rule
    rows = source.take(source.keys.isin(units.index))
    sheet, place = rows.sheet, rows.keys.map(pd.Series(np.arange(len(units)), units.index))
    cells = pd.DataFrame({"unit": place, "age": 0})
    if spec.age:
        cells = cells.assign(**read_strata(sheet, roles, cells).filter(["age", "sex"])).dropna()
    used = list(role_columns(sheet, roles).values())
    cells = cells[(sheet.cells.loc[cells.index, used] != "").any(axis=1)]
    labels = pd.DataFrame({"unit": units["unit"].to_numpy()[cells["unit"]]}, cells.index)
    if spec.age:
        labels = labels.assign(age=[age.label for age in cells["age"]]).join(cells.filter(["sex"]))
    with naming(name):
        sheet = sheet.take(place.index.isin(cells.index))
        cells = cells[repeats_of(sheet, labels, [*rows.unit_columns], used, may_add=False) == ""]
    if cells.empty:
        raise NoFigures(f"No unit in {sheet.file_name} has a figure for {quoted(name)}.")
    sheet, notes = sheet.take(sheet.cells.index.isin(cells.index)), []
    read = _read(name, sheet, roles, below)
    _check_model(name, spec, sheet, read)
    figures = cells.join(read.figures)[read.reason == ""]
    if "events" in figures and "events_max" not in figures:
        figures["events_max"] = figures["events"]
    if "sex" in cells:  # the sexes are added up, and an age group that lacks one is not known
        by_age = (
            figures.sort_values("sex").drop(columns="sex").groupby(["unit", "age"], as_index=False)
        )
        figures, cells = (
            by_age.sum(min_count=cells["sex"].nunique()).dropna(),
            cells.drop(columns="sex"),
        )
    if is_wonder := wonder_notes.is_wonder(sheet) and read.shape == "rate":
        figures, added = add_absent_cells(
            figures, cells.drop_duplicates(), units, sheet.file_name, below
        )
        notes += added
        spec = spec.model_copy(update={"source": spec.source or wonder.source_of(sheet)})
    groups: tuple[AgeGroup, ...] = ()
    cautions = [*sheet.cautions, *sheet.on_absent_rows, *read.cautions]
    if spec.age:
        figures, groups = _by_modelled_age(figures, sheet.file_name)
        named = [group.label for group in groups]
        notes.append(say("read.age_groups", measure=name, groups=named, limit=AGE_LIMIT))
        if (years := sum(group.end - group.start for group in groups)) < AGE_LIMIT:
            cautions.append(
                say("caution.ages_short", file=sheet.file_name, covered=years, limit=AGE_LIMIT)
            )
    _require_figures(name, figures, read, sheet.file_name)
    if (read.reason != "").any():
        notes.append(say("read.no_figure", measure=name, reasons=tallied(read.reason)))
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
        groups,
        sheet.file_name,
        columns,
        exempt.reindex(range(len(units)), fill_value=False).to_numpy(bool),
        blanked,
        read.file_scale,
        wonder_notes.FEWEST_SHOWN if is_wonder else 0,
        scale_of_shares(figures, spec, columns.get("estimate", "")),
    )
    return FoundMeasure(table, source, (*sheet.notes, *read.notes, *notes), tuple(cautions))


def _does_not_apply(sheet: Sheet, read: MeasureRows) -> pd.Series:
    """The rows that have no figure because there is nothing to measure."""
    found = pd.Series(False, sheet.cells.index)
    for role, columns in by_role(read.columns).items():
        found |= np.all([sheet.text(c).str.fullmatch(DOES_NOT_APPLY) for c in columns], axis=0)
        if role in DENOMINATORS:
            found |= add_columns(sheet, columns, whole=False) == 0
    return found & (read.reason != "")


def _read(name: str, sheet: Sheet, roles: Measure, below: int) -> MeasureRows:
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


def _check_model(name: str, spec: Measure, sheet: Sheet, read: MeasureRows) -> None:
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
    figures: pd.DataFrame, file_name: str
) -> tuple[pd.DataFrame, tuple[AgeGroup, ...]]:
    merged = merge_age_groups(figures["age"], file_name)
    groups = tuple(sorted(set(merged.values())))
    index = {narrow: groups.index(wide) for narrow, wide in merged.items()}
    young = figures.assign(age=figures["age"].map(index.get)).dropna(subset="age")
    size = next(role for role in DENOMINATORS if role in young)
    # Sorted first, so that rounding in the sums does not depend on the file's order.
    return young.sort_values(size).groupby(["unit", "age"], as_index=False).sum(), groups


def _require_figures(name: str, figures: pd.DataFrame, read: MeasureRows, file_name: str) -> None:
    if figures.empty:
        why = tallied(read.reason)
        raise NoFigures(f"No unit in {file_name} has a usable figure for {quoted(name)}: {why}.")
    if "events" in figures and not figures["events"].any():
        raise NoFigures(
            f"{file_name} shows no events of {quoted(name)} in any unit, so that measure cannot "
            "tell units apart. Leave it out."
        )
