"""A table with one row per person. Rows that are left out are counted, never listed."""

import re
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from reportkit.data.layout.sheet import Sheet
from reportkit.data.measures.case_mix import (
    adjust_columns,
    gather_people,
    measured_column,
    read_clusters,
    read_covariate,
    read_outcome,
    read_risks,
    read_scores,
)
from reportkit.data.measures.roles import DENOMINATORS, PUBLISHED_RATES
from reportkit.data.measures.unit_rows import Found
from reportkit.data.roster.labels import (
    LabelColumns,
    Labelled,
    in_order,
    key_names,
    one_label_each,
    positions,
)
from reportkit.data.roster.totals import find_totals_of_people, settle_totals
from reportkit.data.small_counts import share_complete
from reportkit.data.values.cells import split_list
from reportkit.data.values.periods import periods_overlap
from reportkit.data.values.row_filter import read_where
from reportkit.errors import InputError
from reportkit.parameters import Parameters
from reportkit.text import say
from reportkit.text.language import N_
from reportkit.workers import workers

_FEWEST_IN_GROUP = 10  # rows in a typical cluster, for it to be a class or a ward and not a person
_NO_SCORE, _NO_OUTCOME = N_("nobody in it has any score"), N_("nobody in it has any outcome")
_PERSON = re.compile(
    r"patient|person|pupil|student|child|client|subject|participant|resident|respondent|^id$|mrn"
)


def columns_used(sheet: Sheet, settings: Parameters) -> list[int]:
    """Only these are held in memory. A name that is not found is reported later."""
    names = [settings.name, settings.group, settings.period, settings.outcome, settings.cluster]
    names += [(settings.outcome or "").partition("=")[0], settings.score, settings.note]
    names += [settings.complete, settings.peers, settings.risk, settings.indicator]
    names += [*split_list(settings.unit, sheet.has), *split_list(settings.adjust, sheet.has)]
    used = [column for name in filter(None, names) for column in sheet.matches(name)]
    return [*used, *(condition.column for condition in read_where(sheet, settings.where))]


def read_person_rows(source: Labelled) -> Found:
    """Return the units' totals and their people, and how many were left out for each reason."""
    settings, outcome_at = source.settings, _check_roles(source)
    # Work on the few distinct labels, not on millions of people.
    labels = source.labels
    kind = labels.groupby(list(labels), sort=False).ngroup().to_numpy()
    _, firsts, people = np.unique(kind, return_index=True, return_counts=True)
    kinds = labels.iloc[firsts].reset_index(drop=True)
    why = _not_units(source, kinds, firsts, people)
    left_out = [kinds.assign(reason=why, people=people)[why != ""]]
    wanted = (why == "").to_numpy()[kind]
    sheet, kind = source.sheet.take(wanted), kind[wanted]
    rows, notes = _read_people(sheet, outcome_at, settings)

    keys, complete = key_names(kinds), rows["outcome"].notna().to_numpy()
    gaps = f"people with no value in {sheet.named([outcome_at])}"
    left_out.append(pd.DataFrame({"reason": [gaps], "people": (~complete).sum()}))
    counts = np.bincount(kind[complete], minlength=len(kinds))
    nobody = pd.Series(counts).groupby([kinds[key] for key in keys]).transform("sum") == 0
    lack = _NO_SCORE if settings.score else _NO_OUTCOME
    left_out.append(kinds[nobody & (why == "")].assign(reason=lack))
    if settings.score and complete.any():
        few, reason = _too_few(sheet, kinds, rows.assign(kind=kind), settings)
        left_out.append(kinds.assign(reason=reason, people=counts)[few])
        complete, counts = complete & ~few[kind], counts * ~few
    excluded = _pooled(pd.concat(left_out), keys)
    if not complete.any():
        return Found("proportion", kinds.iloc[:0], excluded)

    units = one_label_each(kinds[counts > 0], sheet.file_name, counts[counts > 0])
    units = in_order(units, settings)
    owner, lacking = positions(units, kinds)[kind], {"complete": ~complete}
    if adjust := adjust_columns(sheet, settings):
        lacking["case_mix_complete"] = np.any([rows[column].isna() for column in adjust], axis=0)
    for column, lacks in lacking.items():
        absent, known = (np.bincount(owner + 1, n, len(units) + 1)[1:] for n in (lacks, ~lacks))
        units[column] = share_complete(absent, known, settings.small_count_rule)
    rows.insert(0, "unit", owner)
    pooled, on_case_mix = gather_people(sheet, rows[complete], settings)
    units["events"] = np.bincount(pooled.unit, pooled.events)
    units["trials"] = np.bincount(pooled.unit, pooled.trials)
    if settings.score:
        units["estimate"] = units.pop("events") / units["trials"]
    found = Found("estimate" if settings.score else "proportion", units, excluded, people=pooled)
    found.notes = [say("read.people"), *notes, *on_case_mix]
    if sheet.is_part:  # of a scorecard
        person, event = _persons(sheet, owner, rows, settings), rows["outcome"] == 1
        found.members = rows[["unit"]].assign(person=person, event=event)[complete]
    return found


def _check_roles(source: Labelled) -> int:
    """Return the outcome's column or the score's, having refused roles that cannot go with it."""
    _, sheet, _, columns, settings, _ = source
    if other := next((r for r in (*DENOMINATORS, *PUBLISHED_RATES) if getattr(settings, r)), None):
        raise InputError(f"With one row per person, each row is one trial: leave out {other}.")
    outcome, adjust = measured_column(sheet, settings), adjust_columns(sheet, settings)
    measured = "score" if settings.score else "outcome"
    for role, column in (("unit", columns.unit[-1]), (measured, outcome)):
        if column in adjust:
            raise InputError(
                f"{sheet.named([column])} is the {role}, so it cannot be in adjust: that would "
                "adjust away the very differences being ranked."
            )
    if settings.score and outcome in columns.all():  # a label is published
        raise InputError(f"{sheet.named([outcome])} is the score, so it cannot be a label too.")
    return outcome


def _not_units(
    source: Labelled, kinds: pd.DataFrame, firsts: np.ndarray, people: np.ndarray
) -> pd.Series:
    """Return why each of the distinct labels is no unit's, or "". `firsts` are their first rows."""
    _check_not_people(source.sheet, kinds, people, source.columns)
    why, cells = source.not_wanted(kinds), source.sheet.cells.iloc[firsts]
    one_each = replace(source.sheet, cells=cells.reset_index(drop=True))
    totals = find_totals_of_people(one_each, kinds, source.columns.unit, pd.Series(people))
    totals = settle_totals(totals.mask(why != "", "").set_axis(cells.index), source)
    return why.mask(why == "", totals.to_numpy())


def _read_people(sheet: Sheet, column: int, settings: Parameters) -> tuple[pd.DataFrame, list[str]]:
    """Return what `gather_people` takes, but for the unit; and notes. `column` is the outcome's."""
    if settings.score:
        outcome, notes = read_scores(sheet, column, settings)
    else:
        outcome, notes = read_outcome(sheet, settings.outcome or ""), []
    read = partial(read_risks, outcome=outcome) if settings.risk else read_covariate
    adjust = adjust_columns(sheet, settings)
    with workers(2) as pool:
        columns: dict = dict(zip(adjust, pool.map(partial(read, sheet), adjust), strict=True))
    if settings.cluster:
        clusters = read_clusters(sheet, sheet.find(settings.cluster, "cluster"))
        columns = {"cluster": clusters} | columns
    return pd.DataFrame(columns | {"outcome": outcome}, sheet.cells.index, copy=False), notes


def _persons(
    sheet: Sheet, unit: np.ndarray, rows: pd.DataFrame, settings: Parameters
) -> np.ndarray:
    """Return a number that only one person's rows share. A cluster may be a class or a ward."""
    if settings.cluster:
        cluster, heading = rows["cluster"].to_numpy(), sheet.words(sheet.find(settings.cluster))
        sizes = np.unique(unit * (cluster.max() + 1) + cluster, return_counts=True)[1]
        if np.median(sizes) < _FEWEST_IN_GROUP or _PERSON.search(heading):
            return -1 - cluster
    return sheet.cells.index.to_numpy()


def _too_few(
    sheet: Sheet, kinds: pd.DataFrame, rows: pd.DataFrame, settings: Parameters
) -> tuple[np.ndarray, str]:
    """Which `kinds` are in a unit so small that its mean would tell of a person, and the reason.

    A mean has no range to hide in, so such a unit is left out. A patient's many rows count once.
    """
    unit = kinds.groupby(key_names(kinds), sort=False).ngroup().to_numpy()
    owner, complete = unit[rows["kind"]], rows["outcome"].notna().to_numpy()
    person, rule = _persons(sheet, owner, rows, settings), settings.small_count_rule
    reason = say("read.too_few_scores", below=rule)
    if person[0] < 0:
        reason += f", counted by {sheet.named([sheet.find(settings.cluster or '')])}"
    people = pd.Series(person[complete]).groupby(owner[complete]).nunique()
    few = kinds.assign(few=people.reindex(unit, fill_value=0).to_numpy() < rule)
    if "period" in few:  # a longer period, less its other parts, would give the mean of the few
        small = few[few["few"] & np.isin(unit, people.index)].merge(few.reset_index(), on="unit")
        shares = map(periods_overlap, small["period_x"], small["period_y"])
        few.loc[small["index"][np.fromiter(shares, bool)], "few"] = True
    return few["few"].to_numpy(), reason


def _check_not_people(
    sheet: Sheet, kinds: pd.DataFrame, people: np.ndarray, columns: LabelColumns
) -> None:
    """A patient's number or name, given as the unit or its name, would be published."""
    sizes = pd.Series(people).groupby([kinds[key] for key in key_names(kinds)]).sum()
    if (sizes == 1).sum() > people.sum() / 2:
        raise InputError(
            f"In {sheet.file_name}, most rows have a {sheet.named(columns.unit)} of their own, so "
            "it identifies people. Set unit to the column of their hospital, school or the like."
        )
    if columns.name is not None and kinds["name"].nunique() > 3 * len(sizes):
        problem = "differs from person to person, so it is not the unit's name."
        sheet.refuse_column(columns.name, f"{problem} Change name, or leave it out.")


def _pooled(left_out: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """One row for each reason, or for each whole unit that is left out."""
    left_out = left_out[left_out["people"] != 0].fillna(dict.fromkeys([*keys, "name"], ""))
    unlabelled = left_out["reason"].isin(["it has no id", "it has no period"])
    left_out.loc[unlabelled, [*keys, "name"]] = ""
    left_out["reason"] = left_out["reason"].str.replace("it has no", "people with no")
    groups = left_out.groupby([*keys, "reason"], as_index=False)
    return groups.agg(name=("name", "min"), people=("people", lambda n: n.sum(min_count=1)))
