"""A table with a row for each unit and age group. A unit is ranked only if it has every group."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from reportkit.data.layout.sheet import Sheet
from reportkit.data.measures.ages import (
    STANDARDS,
    AgeGroup,
    AgesOverlap,
    Standard,
    age_columns,
    match_standard,
    read_age_group,
    read_strata,
)
from reportkit.data.measures.benchmark import without_benchmark
from reportkit.data.measures.roles import count_columns, role_columns
from reportkit.data.measures.unit_rows import Found, read_unit_rows
from reportkit.data.publishers.wonder import FEWEST_SHOWN, add_absent_cells, is_wonder
from reportkit.data.roster.labels import Labelled, key_names, one_label_each, positions
from reportkit.data.roster.unranked import NO_AGE
from reportkit.data.small_counts import share_complete
from reportkit.data.table import Benchmark
from reportkit.data.values.numbers import read_figures, read_numbers
from reportkit.errors import InputError, did_you_mean
from reportkit.text import naming_units, say
from reportkit.text.words import listed, quoted

COUNTS = ["events", "events_max", "exposure"]
_USUAL = 0.75  # where this share of units add up as many rows, one with fewer stands out


def read_age_rows(source: Labelled) -> Found:
    """As `read_unit_rows`, with each unit's age groups gathered into its one row."""
    source, chosen = without_benchmark(source)
    whole, sheet, everyone, _, settings, _ = source
    place = f"In {sheet.file_name}, {sheet.named(age_columns(sheet, settings.age)[:1])}"
    settings = settings.model_copy(update={"benchmark": None})
    found, strata = _by_age(source._replace(settings=settings))
    if found.units.empty:
        return found
    units, cells = _units_and_cells(found.units, sheet.file_name)
    _require_apart(cells, place)
    standard = _standard(sheet, strata, cells, settings.standard or "", place)
    if is_wonder(sheet) and "sex" not in strata and cells["parts"].max() == 1:
        cells = _restored(found, cells, units, source)
    if len(chosen):
        alone = whole.only(chosen.index)
        ranked = {"keep": (chosen["unit"].iloc[0],), "exclude": None, "where": None}
        its_own = settings.model_copy(update=ranked)
        own, _ = _by_age(source._replace(whole=alone, sheet=alone, settings=its_own))
        found.benchmark = _benchmark(own.units, standard, chosen["name"].iloc[-1], place)
    units = _gathered(units, cells, standard)
    if len(ageless := sheet.take(strata["unknown"])):
        units = _with_share_known(units, standard, source._replace(sheet=ageless))
    return _of_whole_units(found, units, standard, everyone.loc[strata["age"].dropna().index])


def _with_share_known(units: pd.DataFrame, standard: Standard, source: Labelled) -> pd.DataFrame:
    """Return the units with the share of their events whose age is known, as `age_known`.

    The `source` holds the rows of unknown age.
    """
    ageless, labels, lacking = source.sheet, source.labels, np.zeros(len(units) + 1)
    for period, roles in source.blocks.items():
        owner = positions(units, labels.assign(period=period) if period else labels)
        for column in count_columns(role_columns(ageless, roles))[-1]:
            counts = read_numbers(ageless, column, whole=True, strict=False)
            np.add.at(lacking, owner, counts.value.fillna(counts.high / 2).fillna(0).to_numpy())
    known, below = standard.by_age(units, "events"), roles.small_count_rule
    known = np.where((known > 0) & (known < below), below / 2, known).sum(axis=1)
    share = share_complete(lacking[:-1], known, below).round(2)
    return units.assign(complete=share, age_known=share.clip(0.01))


def _by_age(source: Labelled) -> tuple[Found, pd.DataFrame]:
    """Return the usable figures of each unit and age group, and each row's stratum."""
    whole, sheet, everyone, _, _, blocks = source
    strata = read_strata(sheet, next(iter(blocks.values())), source.labels[key_names(everyone)])
    ages = strata["age"].dropna()
    ageless = sheet.cells.index.difference(ages.index)
    left_out = everyone.loc[ageless].assign(reason=NO_AGE)
    if ages.empty:
        return Found("rate", everyone.iloc[:0], left_out), strata
    whole, sheet = (rows.take(~rows.cells.index.isin(ageless)) for rows in (whole, sheet))
    # Under `sum`, `parts` comes to count the rows that were added.
    labels = everyone.assign(age=ages.map({age: age.label for age in set(ages)}), parts=1.0)
    labels = labels.join(strata.filter(["sex"])).fillna({"age": "", "sex": ""})
    found = read_unit_rows(source._replace(whole=whole, sheet=sheet, everyone=labels))
    return replace(found, excluded=pd.concat([found.excluded, left_out])), strata


def _units_and_cells(rows: pd.DataFrame, file_name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The units' labels; and the rows' figures, with `unit` as a position among those."""
    units = one_label_each(rows.filter(["unit", "period", "name", "group"]), file_name)
    units = units.sort_values(key_names(units), ignore_index=True)
    cells = rows.assign(unit=positions(units, rows), age=_groups(rows), sex=rows.get("sex", ""))
    cells = cells.assign(events_max=rows.get("events_max", rows["events"]))
    return units, cells[["unit", "age", "sex", "parts", *COUNTS]].reset_index(drop=True)


def _groups(rows: pd.DataFrame) -> pd.Series:
    return rows["age"].map({label: read_age_group(label) for label in rows["age"].unique()})


def _bounds(cells: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(cells["age"].tolist(), cells.index, ["start", "end"])


def _require_apart(cells: pd.DataFrame, place: str) -> None:
    """No age may be counted twice in a unit."""
    spans = cells.join(_bounds(cells)).sort_values(["unit", "sex", "start", "end"])
    twice = (spans.groupby(["unit", "sex"])["end"].shift() > spans["start"]).to_numpy()
    if twice.any():
        raise AgesOverlap(place, *spans["age"].iloc[twice.argmax() - 1 : twice.argmax() + 1])


def _require_no_gap(groups: list[AgeGroup], place: str) -> None:
    reached, gaps = min(groups).start, []
    for group in sorted(groups):
        gaps += [AgeGroup(reached, group.start).label] if group.start > reached else []
        reached = max(reached, group.end)
    if gaps:
        raise InputError(
            f"{place} has no usable row, in any unit, for ages {listed(gaps, 6)}. A rate needs "
            "every age from its youngest to its oldest. Write both ends of a group, as 5-9."
        )


def _standard(
    sheet: Sheet, strata: pd.DataFrame, cells: pd.DataFrame, named: str, place: str
) -> Standard:
    groups, sexes = sorted(set(cells["age"])), tuple(sorted(set(cells["sex"])))
    _require_no_gap(groups, place)
    name = "".join(filter(str.isalnum, named.lower()))
    if name in STANDARDS and not sheet.has(named):
        if "sex" in strata:
            raise InputError(
                f"{named} has no weights by sex. Set standard to a column of weights for each age "
                "and sex; or, to standardise by age alone, give age alone and set sum to yes."
            )
        return match_standard(groups, name, place)
    if not sheet.has(named):
        raise InputError(
            f"standard cannot be {quoted(named)}.{did_you_mean(named, [*STANDARDS, *sheet.own])} "
            f"Give {listed(STANDARDS, last='or')}, or a column of {sheet.file_name} with weights."
        )
    column = sheet.find(named, "standard")
    has_fractions = sheet.cells[column].str.contains(r"^0?[.,]").any()
    numbers = read_figures(sheet, column, whole=not has_fractions)
    sheet.require(~(numbers.value <= 0), column, "is not above zero, as a weight must be.")
    sex = strata.get("sex", pd.Series("", strata.index))
    by_group = numbers.value.groupby([sex, strata["age"]])
    problem = "differs from the other weights of its age group. All units must share one standard."
    sheet.require(~((numbers.value - by_group.transform("median")).abs() > 0), column, problem)
    _require_apart(pd.DataFrame({"unit": 0, "sex": "", "age": groups}), place)
    given = by_group.first().to_dict()
    weights = np.array([given.get(stratum, np.nan) for stratum in product(sexes, groups)])
    standard = Standard("", tuple(groups), weights / weights.sum(), sexes)
    if lacking := [standard.labels[at] for at in np.flatnonzero(np.isnan(weights))]:
        raise InputError(f"{place} has no weight in {quoted(named)} for ages {listed(lacking, 6)}.")
    return standard


def _restored(
    found: Found, cells: pd.DataFrame, units: pd.DataFrame, source: Labelled
) -> pd.DataFrame:
    """With the rows that a WONDER export leaves out for having few deaths. Their populations are
    estimated, so a unit must itself show the ages at which most deaths fall."""
    unusable = found.excluded.filter([*key_names(units), "age"]).dropna()
    unusable = unusable.assign(unit=positions(units, unusable), age=_groups(unusable))
    rows, below = pd.concat([cells, unusable])[["unit", "age"]], source.settings.small_count_rule
    more, notes = add_absent_cells(cells, rows, units[["unit"]], source.sheet.file_name, below)
    deaths = cells["events"].clip(lower=below)
    shown = deaths.groupby(cells["age"]).transform("sum").groupby(cells["unit"]).sum()
    added = more.iloc[len(cells) :]
    added = added[added["unit"].map(shown) > deaths.sum() / 2]
    if len(added):
        found.notes += notes
        lacking = added["unit"].nunique()
        found.cautions.append(say("caution.ages_restored", units=lacking, fewest=FEWEST_SHOWN))
    added = added.assign(parts=1.0, sex="", exposure=np.ceil(added["exposure"]))
    return pd.concat([cells, added], ignore_index=True)


def _gathered(units: pd.DataFrame, cells: pd.DataFrame, standard: Standard) -> pd.DataFrame:
    """Each unit's counts in the standard's groups, and the `reason` why any has no rate."""
    # Sorted first, so that rounding in the sums does not depend on the file's order.
    cells = cells.join(_bounds(cells)).sort_values(["unit", "start"])
    starts, ends = np.transpose(standard.groups)
    band = np.searchsorted(starts, cells["start"], "right") - 1
    sex, width = pd.Index(standard.sexes).get_indexer(pd.Index(cells["sex"])), len(standard.weights)
    inside = (band >= 0) & (cells["end"] <= ends[band]) & (sex >= 0)  # a benchmark's may not be
    cells, band = cells[inside], (band + sex * len(starts))[inside]
    at = cells["unit"].to_numpy(np.intp) * width + band

    def added(values: pd.Series) -> np.ndarray:
        return np.bincount(at, values, len(units) * width).reshape(len(units), -1)

    counts, parts = {role: added(cells[role]) for role in COUNTS}, cells.groupby("unit")["parts"]
    faults = {
        "row": added(cells["end"] - cells["start"]) != np.resize(ends - starts, width),
        "parts": added(cells["parts"] < parts.transform("max")) > 0,
        "population": counts["exposure"] <= 0,
    }
    reason = np.full(len(units), "", object)
    for fault, lacking in faults.items():
        for unit in np.flatnonzero(lacking.any(axis=1) & (reason == "")):
            facts = {"fault": fault, "standard": standard, "lacking": lacking[unit]}
            reason[unit] = say("read.ages_lacking", **facts)
    return standard.with_cells(units.assign(reason=reason, parts=parts.max()), **counts)


def _of_whole_units(
    found: Found, units: pd.DataFrame, standard: Standard, labels: pd.DataFrame
) -> Found:
    """Any other is listed once, under its first row."""
    keys, is_whole = key_names(labels), units["reason"] == ""
    first_rows = labels.index.to_series(name="row").groupby([labels[key] for key in keys]).min()
    left_out = units[~is_whole].join(first_rows, on=keys).set_index("row")
    units = units[is_whole]
    usual = units["parts"].mode().max()
    fewer = (units["parts"] < usual) & ((units["parts"] == usual).mean() >= _USUAL)
    named = {unit: [name] for unit, name in units[fewer][["unit", "name"]].to_numpy()}
    found.cautions += naming_units("caution.ages", named)
    found.notes.append(say("read.standard", standard=standard))
    excluded = pd.concat([found.excluded, left_out.filter(["unit", "name", "period", "reason"])])
    units = units.drop(columns=["reason", "parts"])
    return replace(found, units=units, excluded=excluded, standard=standard)


def _benchmark(rows: pd.DataFrame, standard: Standard, name: str, place: str) -> Benchmark:
    """Standardised as the units are."""
    if rows.empty:
        raise InputError(f"benchmark: {quoted(name)} needs a usable row for each age group.")
    units, cells = _units_and_cells(rows, name)
    _require_apart(cells, place)
    units = _gathered(units, cells, standard).set_axis(units.get("period", [""]))
    if (units["reason"] != "").all():
        why = units["reason"].iloc[-1]
        raise InputError(f"benchmark: {quoted(name)} has no standardised rate, since {why}.")
    units = units[units["reason"] == ""]
    return Benchmark(units["unit"].iloc[0], name, units)
