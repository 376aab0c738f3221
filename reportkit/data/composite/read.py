"""Files, or a DataFrame, become the units, measures and covariates of a composite index."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from reportkit.data.composite.covariates import read_covariate
from reportkit.data.composite.measure import FoundMeasure, NoFigures, read_one_measure
from reportkit.data.composite.roster import (
    Period,
    Roster,
    find_periods,
    not_in_latest,
    read_roster,
    require_two,
    tables_in,
)
from reportkit.data.files.formats import open_file
from reportkit.data.layout.find_table import find_table
from reportkit.data.layout.open_sheet import open_sheet
from reportkit.data.layout.sheet import Sheet
from reportkit.data.publishers import health_rankings, us_census, wonder
from reportkit.data.publishers.preset import PLACE, Preset
from reportkit.data.roster.join import Linked, find_among, link
from reportkit.data.roster.labels import find_focus
from reportkit.data.roster.notes import noted, notes_by_unit, read_notes, withhold_notes
from reportkit.data.shapes import find_outlines
from reportkit.data.small_counts import rule_of_index, with_hidden_counts, withheld_in
from reportkit.data.table import CovariateColumn, MeasureTable, UnitTable
from reportkit.data.values.cells import split_list
from reportkit.data.values.ids import read_ids
from reportkit.errors import InputError
from reportkit.parameters import Measure, Parameters, Source
from reportkit.text.language import N_
from reportkit.text.words import quoted

LEAST_WEIGHT = 0.5  # under this share, a rank would say more of other units than of the unit


def read_composite(settings: Parameters, frame: pd.DataFrame | None = None) -> UnitTable:
    """Return the table of an index, from `frame` or `settings.data` and any further tables."""
    preset = _open(settings, frame)
    if not all(spec.data for spec in settings.measures.values()):
        # Measures chosen from the file itself make another index than the publisher's.
        untitled = {name: value for name, value in preset.defaults.items() if name != "title"}
        preset = replace(preset, defaults=untitled, measures={}, official=None, survey_checks=())
    settings = _with_preset(settings, preset)
    wanted = [
        *settings.covariates,
        *_figure_names(*settings.measures.values()),
        settings.population or "",
    ]
    joined = [
        open_sheet(
            Source(data=path, decimal=settings.decimal, encoding=settings.encoding), wanted=wanted
        )
        for path in settings.join
    ]
    whole, further = preset.sheet, [*preset.further, *joined]
    *earlier, latest = periods = find_periods(whole, settings)
    preset = replace(preset, sheet=latest.of_sheet(whole))
    settings = settings.model_copy(update={"measures": latest.measures})
    roster = read_roster(preset, list(map(latest.of_sheet, further)), settings)
    people = _population(roster, preset, settings)
    rule = rule_of_index(settings)
    shown = people.where(people > rule.largest).pipe(rule.nearest)
    units = roster.units.assign(population=shown) if shown.notna().any() else roster.units
    own_tables = {
        name: _own_table(spec, roster, settings) for name, spec in settings.measures.items()
    }
    found = [
        read_one_measure(
            name, spec, [*map(latest.of_table, own_tables[name]), *roster.tables], units, settings
        )
        for name, spec in settings.measures.items()
    ]
    # A publisher's own file may put zero for a population that it does not know.
    empty = (people == 0).to_numpy() & bool(settings.population)
    official = units["unit"].isin(_officially_ranked(preset)).to_numpy()
    tables = [measure.table for measure in found]
    reason = why_not_ranked(tables, empty, official, settings)
    ranked = (reason == "").to_numpy()
    require_two(int(ranked.sum()), reason, preset.sheet.file_name)
    unranked = _unranked(roster, reason)
    measures = tuple(among(table, ranked) for table in tables)
    units, people = units[ranked], people[ranked]
    left = pd.DataFrame()
    if latest.heading:
        left = not_in_latest(whole, latest, roster, settings)
    if "years" in settings.borrow:
        tables_of = partial(
            tables_in, whole=whole, further=further, roster=roster, settings=settings
        )
        pasts = _pasts(earlier, tables_of, own_tables, units, settings)
        measures = tuple(replace(measure, past=pasts[measure.name]) for measure in measures)
    covariates = _covariates(roster, people, measures, settings)
    units = _with_setting(units.reset_index(drop=True), roster.are_us_counties, covariates, preset)
    read: list[Sheet | FoundMeasure] = [*(table.sheet for table in roster.tables), *found]
    table = UnitTable(
        settings=_with_place(settings, units),
        units=units.assign(period=latest.label) if latest.label else units,
        periods=tuple(period.label for period in periods if period.label),
        measures=measures,
        covariates=covariates,
        excluded=_excluded(roster, pd.concat([unranked, left]), found),
        unranked=unranked,
        overlapping=rule.multiple > 1,
        file_name=preset.sheet.file_name,
        group_label=roster.group_label,
        label_columns=roster.label_columns,
        reading=tuple(dict.fromkeys(note for source in read for note in source.notes)),
        cautions=tuple(dict.fromkeys(words for source in read for words in source.cautions)),
        focus=find_focus(settings, units, unranked),
        outlines=find_outlines(settings.shapes, units, roster.are_us_counties),
        official=preset.official,
        survey_checks=tuple(
            check
            for check in preset.survey_checks
            if settings.measures.get(check.measure) is preset.measures[check.measure]
        ),
    )
    if not settings.note:
        return table
    before = [tables_in(period, whole, further, roster, settings) for period in earlier]
    return _with_notes(table, roster, [*before, roster.tables], settings.note)


def _with_notes(
    table: UnitTable, roster: Roster, by_period: Sequence[Sequence[Linked]], name: str
) -> UnitTable:
    found, periods = [], table.periods or ("",)
    for period, tables in zip(periods, by_period, strict=True):
        source, column = find_among(tables, name, "note")
        ids, notes = source.keys.map(roster.units["unit"]), read_notes(source.sheet, column)
        found.append(pd.DataFrame({"unit": ids.astype("str"), "note": notes, "period": period}))
    table = noted(table, notes_by_unit(pd.concat(found), periods[-1]).reset_index())
    hidden = with_hidden_counts(table)
    if table.settings.small_count_rule > 1:  # earlier counts may not have been read
        rows = pd.concat(found).query("note != ''").drop_duplicates(["unit", "note"], keep="last")
        hidden |= set(rows["unit"][rows["period"] != periods[-1]])
    return withhold_notes(table, hidden)


def _figure_names(*specs: Measure) -> list[str]:
    return [
        n
        for s in specs
        for n in split_list(s.names_from or s.events or s.estimate, lambda _: False)
    ]


def _open(settings: Parameters, frame: pd.DataFrame | None) -> Preset:
    """The main table, with whatever its publisher's layout says about it."""
    sheets = (
        open_file(settings.data, encoding=settings.encoding)
        if frame is None and settings.data
        else {}
    )
    name = health_rankings.data_sheet_name(sheets)
    if name and not settings.sheet:
        sheet = replace(find_table(sheets[name]()), decimal=settings.decimal)
    else:
        wanted = [
            *_figure_names(*settings.measures.values()),
            *split_list(settings.unit, lambda _: False),
        ]
        sheet = open_sheet(settings, frame, wanted)
    return health_rankings.recognise(sheet, sheets) or wonder.recognise(sheet) or Preset(sheet)


def _with_preset(settings: Parameters, preset: Preset) -> Parameters:
    measures = _combine_measures(settings.measures, preset.measures)
    if not measures:
        raise InputError(
            f"{preset.sheet.file_name} is not a County Health Rankings file or a CDC WONDER export "
            "by county, so list the index's measures in a report file, such as\n"
            "  measures:\n"
            "    low_birth_weight: {events: Low, trials: Births, better: lower, weight: 20}\n"
            f"Its columns of numbers are {preset.sheet.named(preset.sheet.numeric, 12) or 'none'}."
        )
    defaults = {k: v for k, v in preset.defaults.items() if k not in settings.model_fields_set}
    return settings.model_copy(update=defaults | {"measures": measures})


def _with_place(settings: Parameters, units: pd.DataFrame) -> Parameters:
    if not settings.title or PLACE not in settings.title:
        return settings
    states = us_census.state_of(units["unit"]).dropna().unique()
    place = f"the counties of {states[0]}" if len(states) == 1 else "US counties"
    return settings.model_copy(update={"title": settings.title.replace(PLACE, place)})


def _combine_measures(own: dict[str, Measure], preset: dict[str, Measure]) -> dict[str, Measure]:
    """Measures from other files join a publisher's index, or take the place of its own."""
    if not preset:
        return own
    measures = dict(preset)
    for name, spec in own.items():
        # Deaths by age are years of life lost, which must not count twice.
        old = "premature_death" if spec.age and "premature_death" in measures else name
        if old in measures:
            kept = {"weight", "domain", "label"} - spec.model_fields_set
            spec = spec.model_copy(update={key: getattr(measures[old], key) for key in kept})
            measures = {(name if key == old else key): value for key, value in measures.items()}
        elif "weight" not in spec.model_fields_set:
            total = sum(measure.weight for measure in preset.values())
            raise InputError(
                f"measures.{name}: give its weight. It joins the file's own measures, whose "
                f"weights add up to {total:g}."
            )
        measures[name] = spec
    return measures


def _pasts(
    earlier: Sequence[Period],
    tables_of: Callable[[Period], list[Linked]],
    own_tables: Mapping[str, list[Linked]],
    units: pd.DataFrame,
    settings: Parameters,
) -> dict[str, dict[str, MeasureTable]]:
    """By measure and period. Figures in a table with no periods are the latest's alone."""
    pasts: dict[str, dict[str, MeasureTable]] = {name: {} for name in settings.measures}
    for period in earlier:
        shared = tables_of(period)
        for name, spec in period.measures.items():
            with suppress(NoFigures):
                tables = [*map(period.of_table, own_tables[name]), *shared]
                found = read_one_measure(name, spec, tables, units, settings)
                if not period.heading or period.is_in(found.source.sheet):
                    pasts[name][period.label] = found.table
    return pasts


def _own_table(spec: Measure, roster: Roster, settings: Parameters) -> list[Linked]:
    """If the measure names one."""
    if not spec.has_own_table:
        return []
    lacking = (name for name in ("data", "decimal", "encoding") if not getattr(spec, name))
    source = spec.model_copy(update={name: getattr(settings, name) for name in lacking})
    if is_main := not (spec.data or spec.sheet):
        source = source.model_copy(update={"sheet": settings.sheet})
    sheet = open_sheet(source, wanted=_figure_names(spec), others=[settings] * is_main)
    return [link(sheet, roster.everyone, spec.unit).where(settings.where if is_main else None)]


def _population(roster: Roster, preset: Preset, settings: Parameters) -> pd.Series:
    """By key, before any is withheld; NaN where it is not known."""
    units = roster.units
    if settings.population:
        table, column = find_among(roster.tables, settings.population, "population")
        return table.numbers(column, whole=True).reindex(units.index)
    return units["unit"].map({} if preset.population is None else preset.population).astype(float)


def _covariates(
    roster: Roster, people: pd.Series, measures: Sequence[MeasureTable], settings: Parameters
) -> tuple[CovariateColumn, ...]:
    """A covariate may be a column of counts itself, and then its small ones are not known."""
    below, population = rule_of_index(settings).largest + 1, None
    if settings.population:
        table, column = find_among(roster.tables, settings.population, "population")
        population = table.sheet.headings[column]

    def withheld(heading: str) -> np.ndarray:
        few_people = (people < below).to_numpy() & (heading == population)
        return few_people | withheld_in(heading, measures, below)

    keys = people.index.to_series().reset_index(drop=True)
    return tuple(
        read_covariate(name, spec, roster.tables, keys, withheld)
        for name, spec in settings.covariates.items()
    )


def _officially_ranked(preset: Preset) -> list[str]:
    if preset.official is None:
        return []
    return preset.official.counties.query("ranked").index.tolist()


def _unranked(roster: Roster, reason: pd.Series) -> pd.DataFrame:
    """The units that have a reason, indexed by their first rows in the main table."""
    units = roster.units.filter(["unit", "name", "group"]).assign(reason=reason.to_numpy())
    units = units[units["reason"] != ""]
    keys = roster.tables[0].keys.drop_duplicates()
    return units.set_axis(keys.index[pd.Index(keys).get_indexer(units.index)])


def _with_setting(
    units: pd.DataFrame, us_counties: bool, covariates: Sequence[CovariateColumn], preset: Preset
) -> pd.DataFrame:
    """Add the region and whether each unit is rural, where they are known."""
    if us_counties and (divisions := us_census.division_of(units["unit"])).nunique() > 2:
        units = units.assign(region=divisions)
    for covariate in covariates:
        if (rural := covariate.values.astype(str).str.casefold() == "rural").any():
            return units.assign(rural=rural)
    if preset.rural is not None:
        return units.assign(rural=preset.rural.reindex(units["unit"], fill_value=False).to_numpy())
    return units


def _excluded(
    roster: Roster, unranked: pd.DataFrame, found: Sequence[FoundMeasure]
) -> pd.DataFrame:
    """The main table's other rows, and the ids that have figures elsewhere but no row there."""
    main = roster.everyone.sheet.file_name
    parts = [pd.concat([roster.excluded, unranked]).sort_index().assign(file=main)]
    parts.append(roster.everyone.sheet.unread_rows().set_index("row").assign(file=main))
    for source in (measure.source for measure in found):
        unknown = ~source.keys.isin(roster.everyone.keys) & (source.keys != "")
        if unknown.any():
            ids = read_ids(source.sheet.take(unknown), source.unit_columns).drop_duplicates()
            about = {"reason": f"its id is not in {main}", "file": source.sheet.file_name}
            parts.append(pd.DataFrame({"unit": ids, "name": ids, **about}))
    return pd.concat(parts).reset_index(names="row").drop_duplicates(ignore_index=True)


def why_not_ranked(
    measures: Sequence[MeasureTable], empty: np.ndarray, official: np.ndarray, settings: Parameters
) -> pd.Series:
    """For each unit, the reason or "". `empty` marks those with a population of zero.

    The paper's method ranks any unit that exists, even on its group and covariates alone. And a
    unit that has an `official` rank stays if it has any figure, so that the two can be compared.
    """
    units = len(empty)
    weights = np.array([measure.spec.weight for measure in measures])
    known = [np.bincount(m.rows["unit"], minlength=units) / max(len(m.ages), 1) for m in measures]
    share = weights @ known / weights.sum()
    exempt = np.array([measure.exempt for measure in measures])
    hidden = np.any([measure.blanked for measure in measures], axis=0)
    little = (share < LEAST_WEIGHT - 1e-9) & (settings.method == "calibrated")
    little &= ~(official & (share > 0))
    reasons = {
        N_("it has no population"): empty,
        N_("none of the measures applies to it"): exempt.all(axis=0),
        N_("it has too few cases to show, so under half of the index is known"): little & hidden,
        N_("under half of the index, by weight, applies to it"): little
        & (weights @ exempt > (1 - LEAST_WEIGHT) * weights.sum()),
        N_("it has no figure for any measure"): little & (share == 0),
        N_("it has figures for under half of the index, by weight"): little,
    }
    return pd.Series(np.select(list(reasons.values()), list(reasons), ""), dtype="str")


def among(measure: MeasureTable, ranked: np.ndarray) -> MeasureTable:
    """The measure for the ranked units alone, which are numbered afresh."""
    rows = measure.rows[ranked[measure.rows["unit"]]].reset_index(drop=True)
    if rows.empty:
        raise InputError(
            f"No unit with enough data to be ranked has a figure for {quoted(measure.name)}. "
            "Leave that measure out."
        )
    return replace(
        measure,
        rows=rows.assign(unit=(np.cumsum(ranked) - 1)[rows["unit"]]),
        exempt=measure.exempt[ranked],
        blanked=measure.blanked[ranked],
    )
