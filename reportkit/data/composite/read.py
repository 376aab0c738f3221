"""Files, or a DataFrame, become the units, measures and covariates of a composite index."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from reportkit.data.composite.covariates import read_covariate
from reportkit.data.composite.measure import NoFigures, read_one_measure
from reportkit.data.composite.roster import Period, Roster, find_periods, read_roster, require_two
from reportkit.data.files.formats import open_file
from reportkit.data.layout.find_table import find_table
from reportkit.data.layout.open_sheet import open_sheet
from reportkit.data.publishers import PLACE, Preset, health_rankings, us_census, wonder
from reportkit.data.roster.join import Linked, find_among, link, open_joined
from reportkit.data.roster.labels import find_focus
from reportkit.data.roster.notes import noted, notes_by_unit, read_notes, withhold_notes
from reportkit.data.shapes import find_outlines
from reportkit.data.small_counts import rule_of_index, with_hidden_counts, withheld_in
from reportkit.data.table import CovariateColumn, MeasureTable, UnitTable
from reportkit.data.values.cells import split_list
from reportkit.data.values.ids import among, read_ids
from reportkit.errors import InputError
from reportkit.parameters import Measure, Parameters
from reportkit.text.language import N_
from reportkit.text.words import quoted

LEAST_WEIGHT = 0.5  # under this share, a rank would say more of other units than of the unit


def read_composite(settings: Parameters, frame: pd.DataFrame | None = None) -> UnitTable:
    """Return the table of an index, from `frame` or `settings.data` and any further tables."""
    preset = _open(settings, frame)
    settings, file_name = _with_preset(settings, preset), preset.sheet.file_name
    figures = _figure_names(*settings.measures.values())
    joined = open_joined(settings, [*settings.covariates, *figures, settings.population or ""])
    preset = replace(preset, further=(*preset.further, *joined))
    *earlier, latest = periods = find_periods(preset.sheet, settings)
    settings = settings.model_copy(update={"measures": latest.measures})
    roster, rule = read_roster(preset, latest, settings), rule_of_index(settings)
    people = _population(roster)
    shown = people.where(people > rule.largest).pipe(rule.nearest)
    units = roster.units.assign(population=shown) if shown.notna().any() else roster.units
    own = {name: _own_table(spec, roster) for name, spec in settings.measures.items()}
    found = [
        read_one_measure(name, spec, [*map(latest.of, own[name]), *roster.tables], units, settings)
        for name, spec in settings.measures.items()
    ]
    tables, sources = zip(*found, strict=True)
    reason = _why_not_ranked(roster, tables, people)
    ranked = (reason == "").to_numpy()
    require_two(int(ranked.sum()), reason, file_name)
    units, unranked = units[ranked], _unranked(roster, reason)
    measures = tuple(_of_ranked(table, ranked) for table in tables)
    left = [unranked, roster.not_in(latest)] if latest.heading else [unranked]
    if "years" in settings.borrow:
        pasts = _pasts(roster, earlier, own, units)
        measures = tuple(replace(measure, past=pasts[measure.name]) for measure in measures)
    covariates = _covariates(roster, people[ranked], measures)
    units = _with_setting(units.reset_index(drop=True), roster, covariates)
    sheets = [table.sheet for table in (*roster.tables, *sources)]
    as_published = [n for n, spec in preset.measures.items() if settings.measures.get(n) is spec]
    table = UnitTable(
        settings=_with_place(settings, units),
        units=units.assign(period=latest.label) if latest.label else units,
        periods=tuple(period.label for period in periods if period.label),
        measures=measures,
        covariates=covariates,
        excluded=_excluded(roster, pd.concat(left), sources),
        unranked=unranked,
        overlapping=rule.multiple > 1,
        file_name=file_name,
        group_label=roster.group_label,
        label_columns=roster.label_columns,
        reading=tuple(dict.fromkeys(note for sheet in sheets for note in sheet.notes)),
        cautions=tuple(dict.fromkeys(words for sheet in sheets for words in sheet.cautions)),
        focus=find_focus(settings, units, unranked),
        outlines=find_outlines(settings.shapes, units, roster.are_us_counties),
        official=preset.official,
        survey_checks=tuple(c for c in preset.survey_checks if c.measure in as_published),
    )
    return _with_notes(table, roster, earlier, settings.note) if settings.note else table


def _with_notes(
    table: UnitTable, roster: Roster, earlier: Sequence[Period], name: str
) -> UnitTable:
    """Return the table with each unit's notes, of every period, as one."""
    found, periods = [], table.periods or ("",)
    by_period = [*map(roster.tables_in, earlier), roster.tables]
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
    return [name for s in specs for name in split_list(s.names_from or s.events or s.estimate)]


def _open(settings: Parameters, frame: pd.DataFrame | None) -> Preset:
    """Return the main table, with whatever its publisher's layout says about it."""
    path = settings.data if frame is None else None
    sheets = open_file(path, encoding=settings.encoding) if path else {}
    if (name := health_rankings.data_sheet_name(sheets)) and not settings.sheet:
        sheet = replace(find_table(sheets[name]()), decimal=settings.decimal)
    else:
        wanted = [*_figure_names(*settings.measures.values()), *split_list(settings.unit)]
        sheet = open_sheet(settings, frame, wanted)
    preset = health_rankings.recognise(sheet, sheets) or wonder.recognise(sheet) or Preset(sheet)
    if all(spec.data for spec in settings.measures.values()):
        return preset
    # Measures chosen from the file itself make another index than the publisher's.
    untitled = {name: value for name, value in preset.defaults.items() if name != "title"}
    return replace(preset, defaults=untitled, measures={}, official=None, survey_checks=())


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
    roster: Roster, earlier: Sequence[Period], own: Mapping[str, list[Linked]], units: pd.DataFrame
) -> dict[str, dict[str, MeasureTable]]:
    """Return them by measure and period. A table with no periods serves the latest alone."""
    pasts: dict[str, dict[str, MeasureTable]] = {name: {} for name in own}
    for period in earlier:
        shared = roster.tables_in(period)
        for name, spec in period.measures.items():
            with suppress(NoFigures):
                tables = [*map(period.of, own[name]), *shared]
                table, source = read_one_measure(name, spec, tables, units, roster.settings)
                if not period.heading or period.is_in(source.sheet):
                    pasts[name][period.label] = table
    return pasts


def _own_table(spec: Measure, roster: Roster) -> list[Linked]:
    """Return the table that the measure names, if any."""
    if not spec.has_own_table:
        return []
    settings, is_main = roster.settings, not (spec.data or spec.sheet)
    shared = ("data", "decimal", "encoding", *["sheet"] * is_main)
    source = spec.model_copy(update={n: getattr(spec, n) or getattr(settings, n) for n in shared})
    sheet = open_sheet(source, wanted=_figure_names(spec), others=[settings] * is_main)
    return [link(sheet, roster.everyone, spec.unit).where(settings.where if is_main else None)]


def _population(roster: Roster) -> pd.Series:
    """Return it by key, before any is withheld; NaN where it is not known."""
    if name := roster.settings.population:
        table, column = find_among(roster.tables, name, "population")
        return table.numbers(column, whole=True).reindex(roster.units.index)
    published = roster.preset.population
    return roster.units["unit"].map({} if published is None else published).astype(float)


def _unranked(roster: Roster, reason: pd.Series) -> pd.DataFrame:
    """Return the units that have a reason, indexed by their first rows in the main table."""
    units = roster.units.filter(["unit", "name", "group"]).assign(reason=reason.to_numpy())
    units, keys = units[units["reason"] != ""], roster.tables[0].keys.drop_duplicates()
    return units.set_axis(keys.index[pd.Index(keys).get_indexer(units.index)])


def _covariates(
    roster: Roster, people: pd.Series, measures: Sequence[MeasureTable]
) -> tuple[CovariateColumn, ...]:
    """A covariate may be a column of counts itself, and then its small ones are not known."""
    settings = roster.settings
    below, population = rule_of_index(settings).largest + 1, None
    if settings.population:
        table, column = find_among(roster.tables, settings.population, "population")
        population = table.sheet.headings[column]

    def withheld(heading: str) -> np.ndarray:
        few_people = (people < below).to_numpy() & (heading == population)
        return few_people | withheld_in(heading, measures, below)

    keys = people.index.to_series().reset_index(drop=True)
    specs = settings.covariates.items()
    return tuple(read_covariate(name, spec, roster.tables, keys, withheld) for name, spec in specs)


def _with_setting(
    units: pd.DataFrame, roster: Roster, covariates: Sequence[CovariateColumn]
) -> pd.DataFrame:
    """Add the region and whether each unit is rural, where they are known."""
    if roster.are_us_counties and (divisions := us_census.division_of(units["unit"])).nunique() > 2:
        units = units.assign(region=divisions)
    for covariate in covariates:
        if (rural := covariate.values.astype(str).str.casefold() == "rural").any():
            return units.assign(rural=rural)
    if (published := roster.preset.rural) is not None:
        return units.assign(rural=published.reindex(units["unit"], fill_value=False).to_numpy())
    return units


def _excluded(roster: Roster, unranked: pd.DataFrame, sources: Sequence[Linked]) -> pd.DataFrame:
    """The main table's other rows, and the ids that have figures elsewhere but no row there."""
    main = roster.everyone.sheet.file_name
    parts = [pd.concat([roster.excluded, unranked]).sort_index().assign(file=main)]
    parts.append(roster.everyone.sheet.unread_rows().set_index("row").assign(file=main))
    for source in sources:
        unknown = ~among(source.keys, roster.everyone.keys) & (source.keys != "")
        if unknown.any():
            ids = read_ids(source.sheet.take(unknown), source.unit_columns).drop_duplicates()
            about = {"reason": f"its id is not in {main}", "file": source.sheet.file_name}
            parts.append(pd.DataFrame({"unit": ids, "name": ids, **about}))
    return pd.concat(parts).reset_index(names="row").drop_duplicates(ignore_index=True)


def _why_not_ranked(
    roster: Roster, measures: Sequence[MeasureTable], people: pd.Series
) -> pd.Series:
    """Return, for each unit, the reason or "".

    The paper's method ranks any unit that exists, even on its group and covariates alone. And a
    unit that has an official rank stays if it has any figure, so that the two can be compared.
    """
    units, settings, official = len(people), roster.settings, roster.preset.official
    weights = np.array([measure.spec.weight for measure in measures])
    known = [np.bincount(m.rows["unit"], minlength=units) / max(len(m.ages), 1) for m in measures]
    share = weights @ known / weights.sum()
    exempt = np.array([measure.exempt for measure in measures])
    hidden = np.any([measure.blanked for measure in measures], axis=0)
    little = (share < LEAST_WEIGHT - 1e-9) & (settings.method == "calibrated")
    if official:
        ranked = official.counties["ranked"].reindex(roster.units["unit"], fill_value=False)
        little &= ~(ranked.to_numpy() & (share > 0))
    is_mostly_exempt = weights @ exempt > (1 - LEAST_WEIGHT) * weights.sum()
    reasons = {
        # A publisher's own file may put zero for a population that it does not know.
        N_("it has no population"): (people == 0).to_numpy() & bool(settings.population),
        N_("none of the measures applies to it"): exempt.all(axis=0),
        N_("it has too few cases to show, so under half of the index is known"): little & hidden,
        N_("under half of the index, by weight, applies to it"): little & is_mostly_exempt,
        N_("it has no figure for any measure"): little & (share == 0),
        N_("it has figures for under half of the index, by weight"): little,
    }
    return pd.Series(np.select(list(reasons.values()), list(reasons), ""), dtype="str")


def _of_ranked(measure: MeasureTable, ranked: np.ndarray) -> MeasureTable:
    if (measure := measure.take(ranked)).rows.empty:
        problem = f"No unit with enough data to be ranked has a figure for {quoted(measure.name)}."
        raise InputError(f"{problem} Leave that measure out.")
    return measure
