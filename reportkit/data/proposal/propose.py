"""What `init` proposes for a table: the roles that it supports, and questions about the rest."""

import re
from dataclasses import dataclass, field

import pandas as pd

from reportkit.data.files.formats import open_file
from reportkit.data.layout.open_sheet import open_sheet, tables_in
from reportkit.data.layout.sheet import Sheet
from reportkit.data.measures.ages import STANDARDS
from reportkit.data.measures.estimates import CENSUS_LEVEL, may_be_census, stated_level
from reportkit.data.measures.measure import RolesMissing
from reportkit.data.measures.roles import ERRORS, by_role, role_names
from reportkit.data.measures.roles_by_name import has_intervals, plainly_named
from reportkit.data.proposal.evidence import find_ages, find_scores
from reportkit.data.proposal.indicators import (
    find_indicator,
    indicators_in,
    scales_in,
    stand_side_by_side,
)
from reportkit.data.proposal.measures import YEARS, Candidate, find_measures
from reportkit.data.proposal.people import find_outcomes, find_unit_of_people, rows_are_people
from reportkit.data.publishers.health_rankings import is_health_rankings
from reportkit.data.roster.labels import PERIOD, fits_a_column, side_by_side
from reportkit.data.roster.repeats import find_copies, telling_columns
from reportkit.data.roster.totals import find_totals, is_total_label
from reportkit.data.roster.unit_column import (
    GROUP,
    UnitColumns,
    find_name,
    find_unit,
    holds_times,
    is_code,
    label_columns,
)
from reportkit.data.values.ids import read_ids, split_list
from reportkit.data.values.numbers import read_numbers
from reportkit.data.values.periods import periods_overlap
from reportkit.data.values.rate_scale import SCALES, settle_scale
from reportkit.data.values.row_filter import apply_where
from reportkit.errors import InputError
from reportkit.parameters import (
    EXPECTED_RANK,
    QUARTILE_CERTAINTY,
    RANK_CHANGE,
    RANK_INTERVALS,
    SCORECARD,
    Parameters,
)
from reportkit.text.words import quoted, scale_words

_MOST_CHOICES = 60  # a column of more numbers than this holds figures, not categories

Values = dict[str, str]


@dataclass(frozen=True)
class Question:
    text: str
    blanks: tuple[str, ...]  # the parameters that stay blank until it is answered
    answers: dict[str, Values]  # each answer in words, with the parameters that it sets
    entry: str = ""  # the indicator whose entry of `measures` they go in, if not the top level


@dataclass
class Proposal:
    sheet: Sheet
    template: str = EXPECTED_RANK
    values: Values = field(default_factory=dict)  # what the file supports
    questions: list[Question] = field(default_factory=list)  # what it leaves open
    spare: Values = field(default_factory=dict)  # offered, but not switched on
    measures: dict[str, Values] = field(default_factory=dict)  # a scorecard's entries
    directions: dict[str, str] = field(default_factory=dict)  # what the file says of each

    def ask(self, text: str, name: str, answers: list[str]) -> None:
        self.questions.append(Question(text, (name,), {a: {name: a} for a in answers}))


def propose(given: Parameters) -> Proposal:
    """Complete what the user has `given`. Call it again with each answer."""
    proposal = _with_sheet(given)
    named = role_names(given, lambda name: fits_a_column(proposal.sheet, name))
    if not (named or given.by_person) and is_health_rankings(given.data or ""):
        return Proposal(proposal.sheet, QUARTILE_CERTAINTY)
    if any("unit" in question.blanks for question in proposal.questions):
        return proposal
    sheet = apply_where(proposal.sheet, given.where)
    candidates = [] if given.by_person else _completing(sheet, named)
    if not _propose_people(proposal, sheet, given, candidates, named):
        if not candidates:
            raise RolesMissing(sheet)
        _propose_units(proposal, sheet, given, candidates)
    chosen = {**given.model_dump(), **proposal.values}
    if chosen["indicator"] or proposal.measures:
        proposal.template = SCORECARD
    elif chosen["period"] or PERIOD in str([chosen["events"], chosen["estimate"]]):
        proposal.template = RANK_CHANGE
    if given.better is None:
        _ask_directions(proposal)
    proposal.questions.sort(key=lambda question: question.blanks == ("smoothed",))
    return proposal


def _ask_directions(proposal: Proposal) -> None:
    answers = {answer: {"better": answer} for answer in ("higher", "lower")}
    for name in proposal.measures or [""]:
        text = f"Is a higher or a lower figure better{f' for {quoted(name)}' if name else ''}?"
        if said := proposal.directions.get(name):
            text += f" The file says {quoted(said)}."
        proposal.questions.append(Question(text, ("better",), answers, name))


def _with_sheet(given: Parameters) -> Proposal:
    wanted = [
        *role_names(given, lambda _: False).values(),
        *filter(None, [given.outcome, given.score]),
    ]
    sheets = {} if given.sheet or wanted else open_file(given.data or "", encoding=given.encoding)
    if len(sheets) < 2:
        return Proposal(open_sheet(given, wanted=wanted))
    tables = [table for table in tables_in(sheets) if len(table)]
    if is_health_rankings(given.data or ""):
        return Proposal(max(tables, key=lambda table: table.cells.size))
    usable = [table for table in tables if find_measures(table) or find_outcomes(table)[0]]
    if not usable:
        return Proposal(open_sheet(given))
    proposal, names = Proposal(usable[0]), [table.sheet_name or "" for table in usable]
    if len(names) == 1:
        proposal.values["sheet"] = names[0]
    elif len({table.own for table in usable}) == 1:
        proposal.ask("Which sheet holds the table?", "sheet", names)
    else:
        text = "Which sheet holds the table? With -p sheet NAME, init proposes its roles."
        answers = {name: {"sheet": name} for name in names}
        proposal.questions.append(Question(text, ("sheet", "unit", "events"), answers))
    return proposal


def _completing(sheet: Sheet, named: Values) -> list[Candidate]:
    """The measures that agree with the roles that the user has named."""
    columns = {role: found[0] for role, name in named.items() if (found := sheet.matches(name))}
    is_whole = len(named) > 1 and bool(named.keys() & {"events", "estimate"})
    if is_whole or len(columns) < len(named):
        return [Candidate(columns)]
    fitting = [c for c in find_measures(sheet) if c.columns.items() >= columns.items()]
    return fitting or ([Candidate(columns)] if named else [])


def _propose_people(
    proposal: Proposal, sheet: Sheet, given: Parameters, candidates: list[Candidate], named: Values
) -> bool:
    """Whether each row may be a person."""
    if (named or any(c.is_sure for c in candidates)) and not given.by_person:
        return False
    role, (outcomes, is_plain) = "outcome", find_outcomes(sheet)
    if given.by_person:
        role, outcomes = "score" if given.score else role, [given.score or given.outcome or ""]
    elif not outcomes and not candidates:
        role, (outcomes, is_plain) = "score", find_scores(sheet)
    if not outcomes:
        return False
    unit = find_unit_of_people(sheet, outcomes)
    if not (unit.candidates or given.by_person):
        return False
    proposal.template, proposal.spare["adjust"] = RANK_INTERVALS, ""
    if not given.unit:
        _settle_unit(proposal, sheet, unit)
    if not given.by_person and not (is_plain and rows_are_people(sheet, unit)):
        proposal.ask(f"If each row is one person, which is the {role}?", role, outcomes)
    elif not given.by_person:
        proposal.values[role] = outcomes[0]
    return True


def _settle_unit(proposal: Proposal, sheet: Sheet, unit: UnitColumns) -> list[int]:
    headings = [sheet.headings[column] for column in unit.candidates]
    if unit.is_sure:
        proposal.values["unit"] = headings[0]
        return unit.candidates[:1]
    proposal.ask("Which column identifies a unit?", "unit", headings)
    return []


def _propose_units(
    proposal: Proposal, sheet: Sheet, given: Parameters, candidates: list[Candidate]
) -> None:
    figures = {column for candidate in candidates for column in candidate.columns.values()}
    taken = figures | set(plainly_named(sheet, "period")) | set(sheet.matches(given.period or ""))
    unit = [sheet.find(name, "unit") for name in split_list(given.unit, sheet.has)]
    unit = unit or _settle_unit(proposal, sheet, find_unit(sheet, taken))
    if unit and not given.name and (name := find_name(sheet, unit[-1], taken)) is not None:
        proposal.values["name"] = sheet.headings[name]
    if unit and (counts := _by_age(proposal, sheet, given, unit, candidates)):
        given, candidates = (
            given.model_copy(update={"age": given.age or proposal.values["age"]}),
            counts,
        )
    if unit:
        _propose_rows(proposal, sheet, given, unit, figures)
    _propose_measure(proposal, sheet, given, candidates)


def _by_age(
    proposal: Proposal, sheet: Sheet, given: Parameters, unit: list[int], found: list[Candidate]
) -> list[Candidate]:
    """Where each unit has counts and populations at several ages, those measures."""
    ages = sheet.find(given.age, "age") if given.age else find_ages(sheet)
    counts = [each for each in found if each.columns.keys() == {"events", "exposure"}]
    is_pooled = given.sum and not given.age
    if ages is None or not counts or is_pooled or not sheet.cells[unit].duplicated().any():
        return []
    proposal.template = RANK_INTERVALS
    if not given.age:
        proposal.values["age"] = sheet.headings[ages]
    if not given.standard:
        weights = [h for h in sheet.headings if re.search("(?i)standard pop|weight", h)]
        text = "To which population should the rates be standardised by age?"
        proposal.ask(text, "standard", [*weights, *STANDARDS])
    return counts


def _propose_measure(
    proposal: Proposal, sheet: Sheet, given: Parameters, candidates: list[Candidate]
) -> None:
    options = [_as_values(sheet, candidate) for candidate in candidates]
    is_sure = all(candidate.is_sure for candidate in candidates)
    over_time = _over_time(sheet, options)
    if len(options) == 2 and [periods for _, periods in over_time] == [2]:
        options = [over_time[0][0]]  # two periods make one comparison
    else:
        options = [values for values, _ in over_time] + options
    typed = given.model_dump(exclude_unset=True)
    is_long = given.indicator or "indicator" in proposal.values
    if not (is_long or over_time) and stand_side_by_side(sheet, candidates):
        proposal.measures = {next(iter(option.values())): option for option in options}
        _offer_one(proposal, {_in_words(sheet, option): option for option in options})
    elif len(options) == 1 and is_sure:
        proposal.values |= {name: value for name, value in options[0].items() if name not in typed}
    else:
        # What every candidate has is settled, if each of them is a measure.
        shared = {
            k: v for k, v in options[0].items() if is_sure and all(o.get(k) == v for o in options)
        }
        proposal.values |= {name: value for name, value in shared.items() if name not in typed}
        blanks = [name for name in options[0] if name not in (*shared, *typed, "per", "ci_level")]
        answers = {_in_words(sheet, option): option for option in options}
        text = "Which measure is to be ranked?"
        if not is_sure:
            text = "The file does not show that any of these is the measure to rank. Is one?"
        proposal.questions.append(Question(text, tuple(blanks), answers))
    estimates = [c.columns for c in candidates if "estimate" in c.columns]
    if estimates or given.estimate:
        proposal.template = RANK_INTERVALS
    has_error = any(getattr(given, role) for role in ERRORS) or any(
        roles.keys() & ERRORS or has_intervals(sheet, roles["estimate"]) for roles in estimates
    )
    if has_error and given.smoothed is None:
        text = "Has the publisher already shrunk the estimates towards the average?"
        proposal.ask(text, "smoothed", ["yes", "no"])
    elif len(estimates) == len(options) == 1 and not has_error and given.per is None:
        _propose_scale(proposal, sheet, estimates[0])
    if [roles for roles in estimates if "margin" in roles] and may_be_census(sheet):
        levels = [f"{level:g}" for level in (CENSUS_LEVEL, 0.95)]
        if "ci_level" not in typed and not any("ci_level" in option for option in options):
            proposal.ask(
                "At what level are the margins? The Census Bureau's are at 0.9.", "ci_level", levels
            )


def _offer_one(proposal: Proposal, alone: dict[str, Values]) -> None:
    """Unanswered, it stays a scorecard."""
    text = "The table has several indicators. Are they all to be shown, or one ranked?"
    proposal.questions.insert(0, Question(text, (), {"all, as a scorecard": {}} | alone))


def _as_values(sheet: Sheet, candidate: Candidate) -> Values:
    columns = candidate.columns
    values = {
        r: ",".join(sheet.headings[c] for c in parts) for r, parts in by_role(columns).items()
    }
    levels = (stated_level(sheet, columns[r]) for r in ("margin", "ci_low") if r in columns)
    if (level := next(levels, None)) and level != 0.95:
        values["ci_level"] = f"{level:g}"
    if (candidate.scale or 0) > 100:
        values["per"] = str(candidate.scale)
    return values


def _in_words(sheet: Sheet, values: Values) -> str:
    """Its lines for a report file, and what a heading that is only a code stands for."""
    lines = ", ".join(f"{name}: {quoted(value)}" for name, value in values.items())
    first = next(iter(values.values()))
    rest = [part for c in sheet.matches(first)[:1] for part in sheet.parts[c] if part not in first]
    return f"{lines} ({' / '.join(rest)})" if rest else lines


def _over_time(sheet: Sheet, options: list[Values]) -> list[tuple[Values, int]]:
    """Measures whose periods stand side by side, each with how many periods it has."""
    patterns = [{k: YEARS.sub(PERIOD, v, count=1) for k, v in o.items()} for o in options]
    found = []
    for values in [p for n, p in enumerate(patterns) if patterns.index(p) == n]:
        if patterns.count(values) > 1:
            try:
                found.append((values, len(side_by_side(sheet, Parameters.model_validate(values)))))
            except InputError:
                continue
    return found


def _propose_scale(proposal: Proposal, sheet: Sheet, columns: dict[str, int]) -> None:
    for role in columns.keys() & {"trials", "exposure"}:
        rates, size = (
            read_numbers(sheet, columns[r], r == role, False) for r in ("estimate", role)
        )
        try:
            settle_scale(sheet, columns["estimate"], rates, size.value, role == "trials")
        except InputError:
            answers = {f"{s} for {scale_words(s)}": {"per": str(s)} for s in SCALES}
            text = f"What does {sheet.named([columns['estimate']])} hold?"
            proposal.questions.append(Question(text, ("per",), answers))


def _propose_indicator(
    proposal: Proposal, sheet: Sheet, given: Parameters, units: pd.Series, taken: list[int]
) -> str | None:
    """The heading of the column that names a long table's indicators."""
    if given.indicator:
        column: int | None = sheet.find(given.indicator, "indicator")
    else:
        column = None if given.sum else find_indicator(sheet, units, taken)
    if column is None:
        return None
    heading, proposal.directions = sheet.headings[column], indicators_in(sheet, column)
    scales = {} if given.per else scales_in(sheet, column)
    proposal.measures = {n: {"per": scales[n]} if n in scales else {} for n in proposal.directions}
    if not (given.indicator or "indicator" in proposal.values):
        proposal.values["indicator"], before = heading, f"{given.where};" if given.where else ""
        filters = (f"{heading}={name}" for name in sorted(set(sheet.text(column))))
        _offer_one(proposal, {where: {"where": before + where} for where in filters})
    return heading


def _propose_rows(
    proposal: Proposal, sheet: Sheet, given: Parameters, unit: list[int], figures: set[int]
) -> None:
    """Where a unit has several rows, list the values of each column that tells them apart."""
    units = sheet.cells[unit[-1]].nunique()
    groups = [
        column
        for column in label_columns(sheet, [*unit, *figures])
        if GROUP.search(sheet.words(column)) and 1 < sheet.cells[column].nunique() < units
    ]
    if named := [column for column in groups if not is_code(sheet, column)]:
        proposal.spare["group"] = sheet.headings[named[0]]
    keys = read_ids(sheet, unit).to_frame("unit")
    is_total = find_totals(sheet, keys.assign(name=keys["unit"]), unit) != ""
    is_unit = (keys["unit"] != "") & ~is_total
    if indicator := _propose_indicator(proposal, sheet, given, keys["unit"], [*unit, *figures]):
        keys["indicator"] = sheet.text(sheet.find(indicator, "indicator"))
        for named_by in sheet.matches(given.name or proposal.values.get("name", "")):
            is_total |= sheet.text(named_by).map(is_total_label)
        wholes = keys["unit"][is_total & (keys["unit"] != "")]
        proposal.spare["benchmark"] = next(iter(wholes.mode()), "")
    if given.period:
        keys["period"] = sheet.text(sheet.find(given.period, "period"))
    if given.age:
        keys["age"] = sheet.text(sheet.find(given.age, "age"))
    is_unit &= find_copies(sheet, keys, unit) == ""
    sheet, keys = sheet.take(is_unit), keys[is_unit]
    if given.sum or not keys.duplicated().any():
        return
    measured = [
        c for c in sheet.numeric if sheet.cells[c].nunique() > min(_MOST_CHOICES, len(sheet) / 2)
    ]
    telling = telling_columns(sheet, keys, [*unit, *figures, *measured])
    if (
        not given.unit
        and not is_code(sheet, unit[0])
        and (parents := [c for c in telling if c in groups])
    ):
        # Lake County is in several states.
        both = [parents[0], *unit]
        proposal.values["unit"] = ",".join(sheet.headings[column] for column in both)
        _propose_rows(proposal, sheet, given, both, figures)
        return
    times = [column for column in telling if holds_times(sheet, column)][: 0 if given.period else 1]
    for column in sorted(telling, key=lambda column: (column in times, column)):
        heading, labels = sheet.headings[column], sorted(sheet.text(column).unique())
        is_pair = len(labels) == 2 and column in times and not periods_overlap(*labels)
        if is_pair or (indicator and column in times):
            proposal.values["period"] = heading
            continue
        before = f"{given.where};" if given.where else ""
        answers = {
            f"{heading}={label}": {"where": f"{before}{heading}={label}"} for label in labels
        }
        if column in times:
            answers = {
                f"all, to compare them (template: {RANK_CHANGE}, period: {heading})": {
                    "period": heading
                }
            } | answers
        elif not indicator:
            answers[f"all, as a scorecard (template: {SCORECARD}, indicator: {heading})"] = {
                "indicator": heading
            }
        text = f"A unit has a row for each {quoted(heading)}. Which is to be ranked?"
        proposal.questions.append(Question(text, ("where",), answers))
    if not telling:
        text = "A unit has several rows, and only their figures differ. Are they to be added up?"
        proposal.ask(text, "sum", ["yes"])
