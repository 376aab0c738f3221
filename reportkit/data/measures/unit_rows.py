"""A table with one row per unit, or per unit and period."""

import re
from dataclasses import dataclass, field

import pandas as pd

from reportkit.data.layout.headings import is_figure
from reportkit.data.layout.sheet import SAMPLE_ROWS
from reportkit.data.measures.ages import Standard
from reportkit.data.measures.benchmark import read_benchmark, without_benchmark
from reportkit.data.measures.column_evidence import crude_fit, disagrees
from reportkit.data.measures.counts import MOST_MISPRINTS
from reportkit.data.measures.measure import read_measure
from reportkit.data.measures.role_reader import RoleReader
from reportkit.data.measures.roles import count_columns, role_columns
from reportkit.data.roster.labels import (
    BY_EXCLUDE,
    NO_ID,
    Labelled,
    key_names,
    one_label_each,
)
from reportkit.data.roster.repeats import (
    LISTED_AGAIN,
    find_copies,
    find_listed_again,
    repeats_of,
    require_separate_parts,
)
from reportkit.data.roster.sums import add_columns
from reportkit.data.roster.totals import (
    DOUBTS,
    check_one_level,
    find_pooled,
    settle_totals,
    totals_among,
)
from reportkit.data.small_counts import beside_a_range
from reportkit.data.table import Benchmark, People, Shape
from reportkit.data.values.numbers import read_numbers
from reportkit.data.values.rate_scale import rounding_step
from reportkit.errors import InputError
from reportkit.parameters import Parameters
from reportkit.text import naming_units, say
from reportkit.text.language import N_

NOTHING = N_("it has no id or figures")
_FEWEST_TELLING = 20  # with fewer cases, the parts of a sum may well be equal
_NOT_CRUDE = re.compile(r"adjust|standardi|expect|predict|smooth|\b(low|high|upp|ci\b|limit)")


@dataclass(repr=False)
class Found:
    """What a reader found, before it is put in order."""

    shape: Shape
    units: pd.DataFrame
    excluded: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    file_scale: float | None = None
    people: People | None = None
    members: pd.DataFrame | None = None
    standard: Standard | None = None
    benchmark: Benchmark | None = None


def read_unit_rows(source: Labelled) -> Found:
    """Return the units' figures, the rows that were left out, and any benchmark."""
    source, compared_with = without_benchmark(source)
    labels, reason, settings = source.labels, _not_units(source), source.settings
    sheet, kept = source.sheet.take(reason == ""), labels[reason == ""]
    parts, measures = [], []
    for period, roles in source.blocks.items():
        measure = read_measure(sheet, roles, settings.small_count_rule)
        rows = (kept.assign(period=period) if period else kept).join(measure.figures)
        if measure.shape == "estimate":
            settle_totals(find_pooled(rows), source)
        _check_crude_rate(measure, rows, settings.suppress_below or 0)
        parts.append(rows.assign(reason=_reasons(rows, measure, settings)))
        measures.append(measure)
    if len({(measure.shape, measure.file_scale) for measure in measures}) > 1:
        raise InputError(
            f"The periods in {sheet.file_name} do not seem to be on one scale, or in one form. "
            "If they are, set per to that scale."
        )
    rows, shape, file_scale = pd.concat(parts), measures[0].shape, measures[0].file_scale
    notes = [note for measure in measures for note in measure.notes]
    cautions = [caution for measure in measures for caution in measure.cautions]
    unusable = rows["reason"] != ""
    excluded = pd.concat([labels.assign(reason=reason)[reason != ""], rows[unusable]])
    units = rows[~unusable].drop(columns="reason")
    benchmark = read_benchmark(source, compared_with, units, file_scale)
    if "events_max" in units:
        units["events_max"] = units["events_max"].fillna(units["events"])
        if bounded := (units["events_max"] > units["events"]).sum():
            cautions.append(say("caution.count_ranges", rows=bounded))
    if settings.sum:
        cautions += _partial_sums(units, rows[unusable])
        units = _add_up(units, sheet.file_name, settings.small_count_rule)
        notes.append(say("read.rows_added"))
    return Found(shape, units, excluded, notes, cautions, file_scale, benchmark=benchmark)


def _not_units(source: Labelled) -> pd.Series:
    """Why each row is not a unit's own row; or ""."""
    sheet, labels, columns = source.sheet, source.labels, source.columns
    figures = [role_columns(sheet, roles) for roles in source.blocks.values()]
    counts = [count_columns(found) for found in figures[:1] + figures[1:][-1:]]  # first and last
    reason, totals = source.not_wanted(labels), totals_among(source, counts)
    used = [column for found in figures for column in found.values()]
    is_empty = (sheet.cells[used] == "").all(axis=1)
    reason = reason.mask((reason == "") & is_empty, N_("it has no figures"))
    unnamed = sheet.cells.loc[labels["name"] == "", used]
    reason[unnamed.index[~unnamed.map(is_figure).any(axis=1)]] = NOTHING
    totals = totals.mask(totals.isin(DOUBTS) & ~reason.isin(["", NO_ID, BY_EXCLUDE]), "")
    check_one_level(source.take((reason == "") & totals.isin(["", *DOUBTS])))
    totals = settle_totals(totals, source)
    reason = reason.mask(totals != "", totals)
    sheet, labels = sheet.take(reason == ""), labels[reason == ""]
    if not source.settings.sum:
        return reason.mask(reason == "", repeats_of(sheet, labels, columns.unit, used))
    keys = labels[key_names(labels)]
    copies = find_copies(sheet, keys, columns.unit)
    again = find_listed_again(sheet, labels, used) & (copies == "")
    for parts in counts[0][:1]:
        size = add_columns(sheet, parts)
        require_separate_parts(sheet, keys, columns.all() + used, size)
        again &= size[again].max() >= _FEWEST_TELLING and again.mean() < 1 / 3
    reason[again.index[again]] = LISTED_AGAIN
    # Where nothing but figures tells any rows apart, equal rows are records, not copies.
    rates = [c for c in sheet.numeric if sheet.cells[c].str.contains("[.,%]").any()]
    if (find_copies(sheet, keys, [*columns.unit, *used, *rates]) != copies).any():
        return reason
    return reason.mask(reason == "", copies)


def _reasons(rows: pd.DataFrame, measure: RoleReader, settings: Parameters) -> pd.Series:
    if not settings.sum:
        return measure.reason
    # A count is often hidden because it is low, so a sum without it would be too high a rate.
    spoilt = measure.lacks_count.groupby([rows[key] for key in key_names(rows)]).transform("any")
    why = N_("another of its rows has no count, so its sum is unknown")
    return measure.reason.mask(spoilt & (measure.reason == ""), why)


def _add_up(rows: pd.DataFrame, file_name: str, below: int) -> pd.DataFrame:
    if "estimate" in rows or "effective" in rows:
        raise InputError("sum adds up counts, and cannot add estimates or standardised rates.")
    figures, keys = rows.select_dtypes("number").columns.tolist(), key_names(rows)
    if "events_max" in rows:
        least, most = rows["events"], rows["events_max"]
        has_range = (most > least).groupby([rows[key] for key in keys]).transform("any")
        rows["events"], rows["events_max"] = beside_a_range(least, most, has_range, below)
    # Sorted first, so that rounding in the sums does not depend on the file's order.
    sums = rows.sort_values(figures).groupby(keys)[figures].sum()
    return one_label_each(rows.drop(columns=figures), file_name).join(sums, on=keys)


def _partial_sums(used: pd.DataFrame, unused: pd.DataFrame) -> list[str]:
    keys = key_names(used)
    partial = used[keys].drop_duplicates().merge(unused[keys].drop_duplicates())["unit"].nunique()
    return [say("caution.partial_sums", units=partial)] if partial else []


def _check_crude_rate(measure: RoleReader, units: pd.DataFrame, suppress_below: int) -> None:
    """Add notes and cautions from any column that repeats events over denominator."""
    if "events" not in measure.columns or "blur" in measure.figures:
        return
    sheet, figures = measure.sheet, measure.figures
    events, size = figures["events"], figures.iloc[:, 1]
    rate = (events / size).where(figures.get("events_max", events) == events)
    # What is said here is published, so it may not depend on a count that is withheld.
    for count in (events, size, (size - events) * ("trials" in figures)):
        rate = rate.mask((count > 0) & (count < suppress_below))
    if (found := _crude_column(measure, rate)) is None:
        return
    column, scale = found
    printed = read_numbers(sheet, column, strict=False).value
    wrong = disagrees(printed, rate * scale)
    heading, checked = sheet.named([column]), (printed.notna() & rate.notna()).sum()
    note = say("read.crude_rate", column=heading, scale=scale, wrong=wrong.sum(), checked=checked)
    measure.notes.append(note)
    if not wrong.any():
        return
    step = rounding_step(printed)
    names = units["name"] + " in " + units["period"] if "period" in units else units["name"]
    facts = {"name": names, "events": events, "size": size, "printed": printed}
    rows = pd.DataFrame(facts | {"ours": (rate * scale / step).round() * step})[wrong]
    if suppress_below <= 1:  # or else their counts may be about to be rounded
        rows["name"] = [say("caution.misprint", row=row) for row in rows.to_dict("records")]
    named = rows["name"].sort_values().groupby(units["unit"], sort=False).agg(list)
    measure.cautions += naming_units("caution.misprints", named.to_dict(), column=heading)


def _crude_column(measure: RoleReader, rate: pd.Series) -> tuple[int, int] | None:
    sheet, named = measure.sheet, measure.columns.get("estimate")
    used = set(measure.columns.values())
    unused = [c for c in sheet.numeric if c not in used and not _NOT_CRUDE.search(sheet.words(c))]
    # The rows tried do not depend on the file's order.
    telling = rate[(rate > 0) & (rate != 1)].sort_values()
    telling = telling.iloc[:: max(1, len(telling) // SAMPLE_ROWS)]
    rows = sheet.only(telling.index)
    best, best_share = None, 1 - MOST_MISPRINTS
    for column in unused if named is None else [named]:
        printed = read_numbers(rows, column, strict=False).value.dropna()
        scale, share = crude_fit(printed, telling[printed.index]) if len(printed) > 2 else (1, 0)
        if share > best_share:
            best, best_share = (column, scale), share
    if named is not None and best is None and len(telling) > 2:
        raise InputError(
            f"In {sheet.file_name}, {sheet.named([named])} is not the events over their "
            "denominator. If it is adjusted for case mix, give it as adjusted_rate. Otherwise "
            "give either events or estimate."
        )
    return best
