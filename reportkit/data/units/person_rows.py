"""A table with one row per person. Rows that are left out are counted, never listed."""

from dataclasses import replace

import numpy as np
import pandas as pd

from reportkit.data.layout.sheet import Sheet
from reportkit.data.units.case_mix import (
    adjust_columns,
    check_roles_apart,
    gather_people,
    outcome_column,
    read_clusters,
    read_covariate,
    read_outcome,
)
from reportkit.data.units.labels import LabelColumns, in_order, key_names, one_label_each
from reportkit.data.units.totals import find_totals_of_people, settle_totals
from reportkit.data.units.unit_rows import Found, not_wanted
from reportkit.data.values.ids import split_list
from reportkit.data.values.row_filter import read_where
from reportkit.errors import InputError
from reportkit.parameters import Parameters
from reportkit.text import say


def columns_used(sheet: Sheet, settings: Parameters) -> list[int]:
    """Only these are held in memory. A name that is not found is reported later."""
    names = [settings.name, settings.group, settings.period, settings.outcome, settings.cluster]
    names += [(settings.outcome or "").partition("=")[0], settings.note]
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
    outcome_name, adjust = settings.outcome or "", adjust_columns(sheet, settings)
    outcome_at = outcome_column(sheet, outcome_name)[0]
    check_roles_apart(sheet, adjust, {"unit": columns.unit[-1:], "outcome": [outcome_at]})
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

    outcome = read_outcome(sheet, outcome_name)
    covariates = {column: read_covariate(sheet, column) for column in adjust}
    complete, gaps = np.ones(len(sheet), bool), {}
    for column, values in {outcome_at: outcome, **covariates}.items():
        absent = np.asarray(pd.isna(values)) & complete
        gaps[f"people with no value in {sheet.named([column])}"] = absent.sum()
        complete &= ~absent
    counts = np.bincount(kind[complete], minlength=len(kinds))
    keys = key_names(kinds)
    nobody = pd.Series(counts).groupby([kinds[key] for key in keys]).transform("sum") == 0
    left_out.append(kinds[nobody & (why == "")].assign(reason="nobody in it has a full record"))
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
    if not complete.all():
        covariates = {column: values[complete] for column, values in covariates.items()}
    cluster = None
    if settings.cluster:
        cluster = read_clusters(sheet, sheet.find(settings.cluster, "cluster"))[complete]
    people, notes = gather_people(
        sheet,
        position[kind[complete]],
        outcome[complete],
        covariates,
        cluster,
        settings.small_count_rule,
    )
    units["events"] = np.bincount(people.unit, people.events)
    units["trials"] = np.bincount(people.unit, people.trials)
    cautions = [say("caution.incomplete_people")] if (~complete).mean() > 0.05 else []
    notes = [say("read.people"), *notes]
    return Found("proportion", units, excluded, notes, cautions, people=people)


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
