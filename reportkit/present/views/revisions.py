"""How a Release differs from the edition before it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from reportkit.data.earlier import FIGURES, UNLABELLED, Edition, earlier_edition
from reportkit.data.small_counts import Rounding
from reportkit.data.values.ids import id_key
from reportkit.data.values.periods import in_time_order
from reportkit.errors import InputError
from reportkit.parameters import Parameters
from reportkit.parameters.validation import OWN_NAMES
from reportkit.present.tables.columns import records
from reportkit.ranks.policy import BETTER, GRADED, WORSE
from reportkit.release.model import Measure, Release, Result, Revision, Since
from reportkit.text.words import listed, quoted

# The rest say where the data are or how they are shown, or bear on ranks alone.
_BEARING = OWN_NAMES - {"data", "sheet", "encoding", "decimal", "label", "source", "note", "name"}
_BEARING = (_BEARING | {"method"}) - {"group", "top", "rename", "peers", "borrow", "size_trend"}
# By whether a unit was out on one side, and whether it is now.
_SPELL = {(False, True): "newly", (True, True): "still", (True, False): "no longer"}


def history_of(release: Release) -> pd.DataFrame:
    """Return `history.csv`: each unit's own figures and status in every period."""
    rows = pd.DataFrame(release.results, columns=Result._fields)
    value, crude = rows["value"].astype(float), rows["crude"].astype(float)
    rows = rows.assign(
        name=rows["unit"].map({unit.unit: unit.name for unit in release.units}),
        measure=rows["measure"].map({at: m.key for at, m in enumerate(release.measures)}),
        observed=crude.fillna(value),
        adjusted=value.where(crude.notna()),
    )
    rows = rows.astype(dict.fromkeys(FIGURES, float))
    return rows[["unit", "name", "measure", "period", *FIGURES, "status"]]


def with_revisions(release: Release, settings: Parameters) -> Release:
    """Return it with all that differs from the edition in `previous`."""
    edition, now = earlier_edition(settings), history_of(release)
    now = now.assign(key=now["unit"].map(id_key))
    measures = _shared_measures(release, edition, bool(settings.measures or settings.indicator))
    if not edition.rows["key"].isin(now["key"]).any():
        raise InputError(
            f"previous: {edition.folder} is about other units. None of its ids, such as "
            f"{quoted(edition.rows['unit'].iloc[0])}, is in this report."
        )
    changed = sorted(set(_changed(edition.parameters, settings.model_dump(mode="json"))))
    is_old = edition.version != version("reportkit-ranks")
    cause = "setting" if changed else "version" if is_old else "other units"
    found: list[Revision] = []
    latest, is_same = set[str](), True
    for measure, name in measures.items():
        ours = now[now["measure"] == measure.key]
        was = edition.beside(name, ours).assign(measure=measure.key)
        period, ours_latest = was["period"][was["current"]].iloc[0], measure.periods[-1].name
        is_new = period not in (UNLABELLED, *ours["period"])
        if is_new and in_time_order([period, ours_latest])[-1] == period:
            raise InputError(
                f"previous: {edition.folder} runs to {period}, so it is a later edition."
            )
        latest, is_same = latest | {period}, is_same and period == ours_latest
        both = ours.merge(was, on=["key", "measure", "period"], suffixes=("", "_was"))
        both = both.assign(restated=_differs(both, settings))
        found += _restated(both, measure, cause, settings.small_count_rule)
        found += _verdicts(ours[ours["period"] == ours_latest], was[was["current"]], both, cause)
    found += _comings_and_goings(release, edition, now)
    theirs = {name for name in edition.rows["measure"] if None not in measures.values()}
    kept = {id_key(name) for name in measures.values() if name}
    since = Since(
        period=next(iter(latest)) if len(latest) == 1 and UNLABELLED not in latest else "",
        is_same_period=is_same,
        has_verdicts=all(rows["status"].isin(GRADED).any() for rows in (edition.rows, now)),
        notes=release.terms.paragraphs(
            "revisions.causes",
            changed=changed,
            version=is_old and edition.version,
            knock_on=any(each.change == "restated" for each in found),
            rounded=settings.small_count_rule > 1,
            new=[m.name for m in release.measures[release.is_index :] if m not in measures],
            gone=sorted(name for name in theirs if id_key(name) not in kept),
        ),
    )
    return replace(release, since=since, revisions=found)


def _shared_measures(
    release: Release, edition: Edition, several: bool
) -> dict[Measure, str | None]:
    """Return ours that it has too, each with its name there; None for the only one of both."""
    ours, theirs = release.measures[release.is_index :], edition.rows["measure"].unique()
    names = {id_key(name): name for name in theirs}
    if shared := {m: names[id_key(m.key)] for m in ours if id_key(m.key) in names}:
        return dict(shared)
    # A heading may hold its year, or be unknown.
    wordings = {re.sub(r"[\W\d_]", "", name).lower() for name in (ours[0].key, *theirs)}
    if not several and len(theirs) == 1 and len(wordings - {""}) < 2:
        return {ours[0]: None}
    raise InputError(
        f"previous: {edition.folder} is about {listed(map(quoted, theirs))}, and this report about "
        f"{listed(quoted(m.key) for m in ours)}. If that is one indicator under two names, give it "
        "the earlier one as its label."
    )


def _changed(was: Mapping[str, Any], now: Mapping[str, Any]) -> Iterator[str]:
    """Yield the settings that differ, of those that can move a figure or a verdict."""

    def value(given: Mapping[str, Any], name: str) -> Any:
        if name != "where":
            return given[name] or None
        period = id_key(now.get("period") or "year")  # every edition chooses other periods
        return [c for c in (given[name] or "").split(";") if c and not id_key(c).startswith(period)]

    yield from (n for n in _BEARING & was.keys() & now.keys() if value(was, n) != value(now, n))
    entries = was.get("measures") or {}, now.get("measures") or {}
    for name in entries[0].keys() & entries[1].keys():
        yield from _changed(entries[0][name], {"period": now.get("period")} | entries[1][name])


def _differs(both: pd.DataFrame, settings: Parameters) -> pd.Series:
    """Return whether a unit's own data differ, by more than any rounding of its counts."""
    columns = ["observed", "events", "denominator"]
    now, was = (both[[name + end for name in columns]].to_numpy() for end in ("", "_was"))
    differs = np.abs(now - was) > 1e-9 * np.abs(was)
    differs[:, 0] |= np.isnan(now[:, 0]) != np.isnan(was[:, 0])
    rule = Rounding(settings.small_count_rule, settings.round_counts)
    rounded = (rule.nearest(was[:, 1:]) == now[:, 1:]) | (rule.nearest(now[:, 1:]) == was[:, 1:])
    is_small = np.isnan(now[:, 0]) & (np.fmin(was[:, 1], was[:, 2] - was[:, 1]) <= rule.largest)
    is_rounding = (rounded.all(axis=1) | is_small) & (rule.below > 1)
    return pd.Series(differs.any(axis=1) & ~is_rounding, both.index)


def _restated(both: pd.DataFrame, measure: Measure, cause: str, below: int) -> Iterator[Revision]:
    now, then = (both[n].map(measure.display.cell, "ignore") for n in ("adjusted", "adjusted_was"))
    readjusted = (now != then) & now.notna() & then.notna()
    for row in records(both[both["restated"] | (readjusted & (cause != "other units"))]):
        was = {f"was_{name}": row[f"{name}_was"] for name in FIGURES}
        counts = (n for n in (was["was_events"], was["was_denominator"]) if n is not None)
        rest = (was["was_denominator"] or 0) - (was["was_events"] or 0)
        if below > 1 and (row["observed"] is None or any(0 < n < below for n in (*counts, rest))):
            was = dict.fromkeys(was)  # today's rule holds for what was published too
        figures = was | {f"now_{name}": row[name] for name in FIGURES}
        observed = figures.pop("was_observed"), figures.pop("now_observed")
        why = "data" if row["restated"] else cause
        yield Revision(*_whose(row), "restated", *observed, why, **figures)


def _whose(row: Mapping[str, Any]) -> tuple[str, str, str, str]:
    return row["unit"], row["name"], row["measure"], row["period"]


def _verdicts(
    now: pd.DataFrame, was: pd.DataFrame, both: pd.DataFrame, cause: str
) -> Iterator[Revision]:
    """A unit that is not judged now is neither still out nor no longer out."""
    if not was["status"].isin(GRADED).any():
        return
    before = dict(zip(was["key"], was["status"], strict=True))
    # If today's verdict on the same figures is not the published one, data are not the cause.
    again = both[both["current"] & ~both["restated"] & (both["status"] != both["status_was"])]
    rejudged = set(again["key"])
    for row in records(now[now["status"].isin(GRADED)]):
        old, new = before.get(row["key"]) or None, row["status"]
        for side, statuses in (("worse", WORSE), ("better", BETTER)):
            if how := _SPELL.get((old in statuses, new in statuses)):
                why = cause if row["key"] in rejudged and how != "still" else "data"
                yield Revision(*_whose(row), f"{how} {side}", old, new, why)


def _comings_and_goings(
    release: Release, edition: Edition, now: pd.DataFrame
) -> Iterator[Revision]:
    def latest(rows: pd.DataFrame) -> pd.DataFrame:
        last = rows.groupby("measure")["period"].transform(lambda p: in_time_order(p.unique())[-1])
        return rows[rows["period"] == last].drop_duplicates("key")

    was, now = latest(edition.rows), latest(now)
    for change, rows, others in (("joined", now, was), ("left", was, now)):
        rows = rows[~rows["key"].isin(others["key"])]
        rows = rows.assign(measure="", period="") if len(release.measures) > 1 else rows
        yield from (Revision(*_whose(row), change, None, None, "data") for row in records(rows))
