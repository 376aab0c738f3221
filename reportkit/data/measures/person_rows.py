"""A table with one row per person. Rows that are left out are counted, never listed."""

import re
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from reportkit.data.layout.sheet import Sheet
from reportkit.data.measures.case_mix import (
    adjust_columns,
    check_roles_apart,
    gather_people,
    measured_column,
    read_clusters,
    read_covariate,
    read_outcome,
    read_risks,
    read_scores,
)
from reportkit.data.measures.unit_rows import Found, not_wanted
from reportkit.data.roster.labels import LabelColumns, in_order, key_names, one_label_each
from reportkit.data.roster.totals import find_totals_of_people, settle_totals
from reportkit.data.small_counts import share_complete
from reportkit.data.table import Shape
from reportkit.data.values.cells import split_list
from reportkit.data.values.periods import periods_overlap
from reportkit.data.values.row_filter import read_where
from reportkit.errors import InputError
from reportkit.parameters import Parameters
from reportkit.text import say
from reportkit.text.language import N_

_FEWEST_IN_GROUP = 10  # rows in a typical cluster, for it to be a class or a ward and not a person
_PERSON = re.compile(
    r"patient|person|pupil|student|child|client|subject|participant|resident|respondent|^id$|mrn"
)


def columns_used(sheet: Sheet, settings: Parameters) -> list[int]:
    """Only these are held in memory. A name that is not found is reported later."""
    names = [settings.name, settings.group, settings.period, settings.outcome, settings.cluster]
    names += [(settings.outcome or "").partition("=")[0], settings.score, settings.note]
    names += [settings.complete, settings.peers, settings.risk]
    names += [*split_list(settings.unit, sheet.has), *split_list(settings.adjust, sheet.has)]
    used = [column for name in filter(None, names) for column in sheet.matches(name)]
    return [*used, *(condition.column for condition in read_where(sheet, settings.where))]


def read_person_rows(
    sheet: Sheet, everyone: pd.DataFrame, columns: LabelColumns, settings: Parameters
) -> Found:
    if others := [
        r
        for r in ("trials", "exposure", "expected", "expected_rate", "adjusted_rate")
        if getattr(settings, r)
    ]:
        raise InputError(f"With one row per person, each row is one trial: leave out {others[0]}.")
    outcome_at, adjust = measured_column(sheet, settings), adjust_columns(sheet, settings)
    role = "score" if settings.score else "outcome"
    check_roles_apart(sheet, adjust, {"unit": columns.unit[-1:], role: [outcome_at]})
    if settings.score and outcome_at in columns.all():  # a label is published
        raise InputError(f"{sheet.named([outcome_at])} is the score, so it cannot be a label too.")
    labels = everyone if len(everyone) == len(sheet) else everyone.loc[sheet.cells.index]
    # Work on the few distinct labels, not on millions of people.
    kind = labels.groupby(list(labels), sort=False).ngroup().to_numpy()
    firsts = np.unique(kind, return_index=True)[1]
    kinds = labels.iloc[firsts].reset_index(drop=True)
    _check_not_people(sheet, kinds, np.bincount(kind), columns)
    why = not_wanted(kinds, everyone, settings)
    one_each = replace(sheet, cells=sheet.cells.iloc[firsts].reset_index(drop=True))
    totals = find_totals_of_people(one_each, kinds, columns.unit, pd.Series(np.bincount(kind)))
    totals = totals.set_axis(labels.index[firsts]).mask((why != "").to_numpy(), "")
    why = why.mask(why == "", settle_totals(totals, everyone, settings).to_numpy())
    wanted = (why == "").to_numpy()[kind]
    left_out = [kinds.assign(reason=why, people=np.bincount(kind))[why != ""]]
    sheet, kind = sheet.take(wanted), kind[wanted]

    if settings.score:
        outcome, notes = read_scores(sheet, outcome_at, settings)
    else:
        outcome, notes = read_outcome(sheet, settings.outcome or ""), []
    read = partial(read_risks, outcome=outcome) if settings.risk else read_covariate
    covariates = {column: read(sheet, column) for column in adjust}
    complete = ~np.isnan(outcome)
    gaps = {f"people with no value in {sheet.named([outcome_at])}": (~complete).sum()}
    counts = np.bincount(kind[complete], minlength=len(kinds))
    keys, cluster = key_names(kinds), None
    if settings.cluster:
        cluster = read_clusters(sheet, sheet.find(settings.cluster, "cluster"))
    nobody = pd.Series(counts).groupby([kinds[key] for key in keys]).transform("sum") == 0
    lack = (
        N_("nobody in it has any score") if settings.score else N_("nobody in it has any outcome")
    )
    left_out.append(kinds[nobody & (why == "")].assign(reason=lack))
    if settings.score and complete.any():
        few, reason = _too_few(sheet, kinds, kind, complete, cluster, settings)
        left_out.append(kinds.assign(reason=reason, people=counts)[few])
        complete, counts = complete & ~few[kind], counts * ~few
    left_out.append(pd.DataFrame({"reason": list(gaps), "people": list(gaps.values())}))
    excluded = _pooled(pd.concat(left_out), keys)
    if not complete.any():
        return Found("proportion", kinds.iloc[:0], excluded)

    units = in_order(
        one_label_each(kinds[counts > 0], sheet.file_name, counts[counts > 0]), settings
    )
    position = pd.MultiIndex.from_frame(units[keys]).get_indexer(
        pd.MultiIndex.from_frame(kinds[keys])
    )
    owner = position[kind]
    lacking = {"complete": ~complete}
    if covariates:
        lacking["case_mix_complete"] = np.any([pd.isna(v) for v in covariates.values()], axis=0)
    for column, lacks in lacking.items():
        absent, known = (np.bincount(owner + 1, n, len(units) + 1)[1:] for n in (lacks, ~lacks))
        units[column] = share_complete(absent, known, settings.small_count_rule)
    if not complete.all():
        covariates = {column: values[complete] for column, values in covariates.items()}
    people, on_case_mix = gather_people(
        sheet,
        owner[complete],
        outcome[complete],
        covariates,
        None if cluster is None else cluster[complete],
        settings.small_count_rule,
        is_score=bool(settings.score),
    )
    units["events"] = np.bincount(people.unit, people.events)
    units["trials"] = np.bincount(people.unit, people.trials)
    if settings.score:
        units["estimate"] = units.pop("events") / units["trials"]
    notes = [say("read.people"), *notes, *on_case_mix]
    shape: Shape = "estimate" if settings.score else "proportion"
    members = None
    if sheet.is_part:  # of a scorecard
        person = _persons(sheet, owner, cluster, settings)
        columns_kept = {"unit": owner, "person": person, "event": outcome == 1}
        members = pd.DataFrame(columns_kept, sheet.cells.index)[complete]
    return Found(shape, units, excluded, notes, people=people, members=members)


def _persons(
    sheet: Sheet, unit: np.ndarray, cluster: np.ndarray | None, settings: Parameters
) -> np.ndarray:
    """Return a number that only one person's rows share. A cluster may be a class or a ward."""
    if cluster is not None:
        rows = np.unique(unit * (cluster.max() + 1) + cluster, return_counts=True)[1]
        heading = sheet.words(sheet.find(settings.cluster or ""))
        if np.median(rows) < _FEWEST_IN_GROUP or _PERSON.search(heading):
            return -1 - cluster
    return sheet.cells.index.to_numpy()


def _too_few(
    sheet: Sheet,
    kinds: pd.DataFrame,
    kind: np.ndarray,
    complete: np.ndarray,
    cluster: np.ndarray | None,
    settings: Parameters,
) -> tuple[np.ndarray, str]:
    """Which `kinds` are in a unit so small that its mean would tell of a person, and the reason.

    A mean has no range to hide in, so such a unit is left out. A patient's many rows count once.
    """
    unit = kinds.groupby(key_names(kinds), sort=False).ngroup().to_numpy()
    person, rule = _persons(sheet, unit[kind], cluster, settings), settings.small_count_rule
    reason = say("read.too_few_scores", below=rule)
    if person[0] < 0:
        reason += f", counted by {sheet.named([sheet.find(settings.cluster or '')])}"
    people = pd.Series(person[complete]).groupby(unit[kind[complete]]).nunique()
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
        raise InputError(
            f"In {sheet.file_name}, {sheet.named([columns.name])} differs from person to person, "
            "so it is not the unit's name. Change name, or leave it out."
        )


def _pooled(left_out: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """One row for each reason, or for each whole unit that is left out."""
    left_out = left_out[left_out["people"] != 0].fillna(dict.fromkeys([*keys, "name"], ""))
    unlabelled = left_out["reason"].isin(["it has no id", "it has no period"])
    left_out.loc[unlabelled, [*keys, "name"]] = ""
    left_out["reason"] = left_out["reason"].str.replace("it has no", "people with no")
    groups = left_out.groupby([*keys, "reason"], as_index=False)
    return groups.agg(name=("name", "min"), people=("people", lambda n: n.sum(min_count=1)))
