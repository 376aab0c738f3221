"""What `init` proposes for a table: a template, and a role for each column that has one."""

import re
from dataclasses import dataclass, field

import pandas as pd

from reportkit.data.files.formats import open_file
from reportkit.data.layout.open_sheet import open_sheet, tables_in
from reportkit.data.layout.sheet import Sheet
from reportkit.data.proposal.candidates import YEARS, likely_figures, likely_outcomes
from reportkit.data.publishers.health_rankings import is_health_rankings
from reportkit.data.units.labels import PERIOD, side_by_side
from reportkit.data.units.measure import what_is_needed
from reportkit.data.units.repeats import find_copies, telling_columns
from reportkit.data.units.roles import FIGURE_ROLES
from reportkit.data.units.roles_by_name import (
    has_intervals,
    is_code,
    is_id,
    plainly_named,
    unit_candidates,
)
from reportkit.data.units.totals import find_totals
from reportkit.data.values.ids import read_ids, split_list
from reportkit.data.values.periods import in_time_order, period_spans
from reportkit.data.values.row_filter import apply_where
from reportkit.data.wording import listed, quoted
from reportkit.errors import InputError
from reportkit.parameters import (
    EXPECTED_RANK,
    QUARTILE_CERTAINTY,
    RANK_CHANGE,
    RANK_INTERVALS,
    Parameters,
)

_NAME = re.compile(r"name|naam|nom\b|nombre")
_GROUP = re.compile(r"(state|region|country|province|parent)( name)?")
_FEW_PERIODS = 10
_MOST_CHOICES = 60  # a column of more numbers than this holds figures, not categories
_MEASURE_ROLES = (*FIGURE_ROLES, "outcome")


@dataclass
class Proposal:
    sheet: Sheet
    template: str = EXPECTED_RANK
    values: dict[str, str] = field(default_factory=dict)  # proposed parameters
    remarks: dict[str, str] = field(default_factory=dict)  # what to check about some of them
    spare: dict[str, str] = field(default_factory=dict)  # offered, but not switched on
    questions: tuple[str, ...] = ("better",)  # what only the user can say


def propose(given: Parameters) -> Proposal:
    """Complete what the user has `given`. It never proposes `better` or `smoothed`."""
    named = {role: name for role in _MEASURE_ROLES if (name := getattr(given, role))}
    proposal = _with_sheet(given, list(named.values()))
    if not named and is_health_rankings(given.data or ""):
        return Proposal(proposal.sheet, QUARTILE_CERTAINTY, questions=())
    sheet = apply_where(proposal.sheet, given.where)
    figures = {} if named else likely_figures(sheet)
    proposal.values |= {role: sheet.headings[column] for role, column in figures.items()}
    if given.outcome or not (named or figures):
        _propose_people(proposal, sheet, given)
        return proposal
    figures |= {role: found[0] for role, name in named.items() if (found := sheet.matches(name))}
    if "estimate" in figures:
        has_error = bool(figures.keys() & {"se", "ci_low"})
        if has_error or has_intervals(sheet, figures["estimate"]):
            proposal.questions += ("smoothed",)
        proposal.template = RANK_INTERVALS
    if len(events := plainly_named(sheet, "events")) > 1 and "events" in proposal.values:
        proposal.remarks["events"] = f"It could be {sheet.named(events, last='or')}."
    if any(PERIOD in name for name in named.values()) or given.period:
        proposal.template = RANK_CHANGE
    unit = _propose_unit(proposal, sheet, given, set(figures.values()))
    if not (given.sum or given.period):
        _propose_rows(proposal, sheet, given, unit, figures)
    if proposal.template != RANK_CHANGE and not named:
        _offer_periods(proposal, sheet)
    return proposal


def _with_sheet(given: Parameters, wanted: list[str]) -> Proposal:
    sheets = {} if given.sheet or wanted else open_file(given.data or "", encoding=given.encoding)
    if len(sheets) < 2:
        return Proposal(open_sheet(given, wanted=wanted))
    tables = [table for table in tables_in(sheets) if len(table)]
    usable = [table for table in tables if likely_figures(table) or likely_outcomes(table)]
    if not usable:
        return Proposal(open_sheet(given))
    proposal = Proposal(usable[0], values={"sheet": usable[0].sheet_name or ""})
    if others := [quoted(table.sheet_name) for table in usable[1:]]:
        proposal.remarks["sheet"] = f"There are also tables in {listed(others)}."
    return proposal


def _propose_people(proposal: Proposal, sheet: Sheet, given: Parameters) -> None:
    outcomes = likely_outcomes(sheet)
    kinds = {column: sheet.cells[column].nunique() for column in sheet.columns}
    units = [
        column
        for column in sheet.columns
        if column not in outcomes
        and 1 < kinds[column] <= len(sheet) / 3
        and (is_id(sheet, column) or column not in sheet.numeric)
    ]
    if not ((outcomes or given.outcome) and (units or given.unit)):
        raise InputError(what_is_needed(sheet))
    proposal.template = RANK_CHANGE if given.period else RANK_INTERVALS
    if not given.unit:
        unit = max(units, key=lambda column: (is_id(sheet, column), kinds[column]))
        proposal.values["unit"] = sheet.headings[unit]
    if not given.outcome:
        proposal.values["outcome"] = sheet.headings[outcomes[0]]
        proposal.remarks["outcome"] = "Each row was taken to be one person." + (
            f" The outcome could also be {sheet.named(outcomes[1:], last='or')}."
            * (len(outcomes) > 1)
        )
    proposal.spare["adjust"] = ""


def _propose_unit(
    proposal: Proposal, sheet: Sheet, given: Parameters, taken: set[int]
) -> list[int]:
    if given.unit:
        return [sheet.find(name, "unit") for name in split_list(given.unit, sheet.has)]
    ids, names = unit_candidates(sheet, taken | set(plainly_named(sheet, "period")))
    if not ids + names:
        raise InputError(f"No column of {sheet.file_name} seems to identify a unit: set unit.")
    unit = (ids + names)[0]
    proposal.values["unit"] = sheet.headings[unit]
    labels = [c for c in sheet.columns if c not in (unit, *sheet.numeric) and not is_code(sheet, c)]
    kinds = {column: sheet.cells[column].nunique() for column in (unit, *labels)}
    named = [c for c in labels if kinds[c] > kinds[unit] / 2]
    named.sort(key=lambda column: not _NAME.search(sheet.words(column)))
    if named and unit in ids:
        proposal.values["name"] = sheet.headings[named[0]]
    groups = [
        c for c in labels if _GROUP.fullmatch(sheet.words(c)) and 1 < kinds[c] <= kinds[unit] / 3
    ]
    if groups:
        proposal.spare["group"] = sheet.headings[groups[0]]
    return [unit]


def _propose_rows(
    proposal: Proposal, sheet: Sheet, given: Parameters, unit: list[int], figures: dict[str, int]
) -> None:
    """Where a unit has several rows: one value of each column that tells them apart, or periods."""
    keys = read_ids(sheet, unit).to_frame("unit")
    is_unit = (keys["unit"] != "") & (
        find_totals(sheet, keys.assign(name=keys["unit"]), unit) == ""
    )
    is_unit &= find_copies(sheet, keys, unit) == ""
    sheet, keys = sheet.take(is_unit), keys[is_unit]
    measured = [c for c in sheet.numeric if sheet.cells[c].nunique() > _MOST_CHOICES]
    telling = telling_columns(sheet, keys, [*unit, *figures.values(), *measured])
    times = [c for c in telling if period_spans([t for t in sheet.text(c).unique()[:500] if t])][:1]
    conditions, choices = [], []
    for column in (column for column in telling if column not in times):
        text = sheet.text(column)
        so_far = pd.concat([keys.loc[text.index], *map(sheet.text, times)], axis=1)
        if text.nunique() > 1 and so_far.duplicated().any():
            commonest = text.value_counts().sort_index().idxmax()
            conditions.append(f"{sheet.headings[column]}={commonest}")
            choices.append(
                f"{sheet.named([column])} holds {listed(map(quoted, sorted(text.unique())))}."
            )
            sheet = sheet.take(text == commonest)
    if conditions:
        proposal.values["where"] = ";".join(filter(None, [given.where, *conditions]))
        proposal.remarks["where"] = " ".join(
            [
                "A unit has several rows: choose among them, or add up counts with sum: yes.",
                *choices,
            ]
        )
    if times and (periods := in_time_order(filter(None, sheet.text(times[0]).unique())))[1:]:
        heading = sheet.headings[times[0]]
        proposal.template, proposal.values["period"] = RANK_CHANGE, heading
        proposal.remarks["period"] = (
            f"To rank one period alone, change the template to {EXPECTED_RANK}, remove this "
            f"line, and put {heading}={periods[-1]} in where."
        )


def _offer_periods(proposal: Proposal, sheet: Sheet) -> None:
    """Where the proposed columns are one period of several side by side, offer them all."""
    roles = {role: name for role, name in proposal.values.items() if role in FIGURE_ROLES}
    patterns = {role: YEARS.sub(PERIOD, name, count=1) for role, name in roles.items()}
    try:
        periods = side_by_side(sheet, Parameters.model_validate(patterns))
    except InputError:
        return
    if 1 < len(periods) <= _FEW_PERIODS:
        proposal.template = RANK_CHANGE
        role = next(role for role, pattern in patterns.items() if PERIOD in pattern)
        proposal.remarks[role] = (
            f"To rank one period alone, change the template to {EXPECTED_RANK} and write the "
            f"period in place of {PERIOD}, as in {quoted(proposal.values[role])}."
        )
        proposal.values |= patterns
    elif len(periods) > 1:
        role, pattern = next((r, p) for r, p in patterns.items() if PERIOD in p)
        proposal.remarks[role] = (
            f"{len(periods)} periods stand side by side. To compare them, change the template to "
            f"{RANK_CHANGE} and write each such name as in {quoted(pattern)}."
        )
