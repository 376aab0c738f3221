"""A table of several periods, of which the latest is ranked and the rest are its past."""

from contextlib import suppress
from dataclasses import replace

import pandas as pd

from reportkit.data.units.notes import notes_by_unit
from reportkit.errors import InputError, Unrankable
from reportkit.likelihoods.likelihood import Likelihood
from reportkit.likelihoods.weigh import weigh, why_unrankable
from reportkit.text import say
from reportkit.text.words import quoted


def one_period(evidence: Likelihood, period: str) -> Likelihood:
    """Return that period weighed alone, so that no other period moves its figures.

    One that has too little in it for that takes the scale and coefficients of them all.
    """
    table = evidence.source.of_period(period)
    if len(table) == len(evidence):
        return evidence
    if not why_unrankable(table.measures[0].rows, table):
        with suppress(InputError):
            return weigh(table)
    part = evidence.take((evidence.units["period"] == period).to_numpy())
    return replace(part, data=evidence.data.of_period(period))


def latest_period(evidence: Likelihood) -> Likelihood:
    """With the earlier ones as its `past`. Evidence with no periods is returned as it is."""
    table = evidence.data
    if not table.periods:
        return evidence
    *past, latest = (one_period(evidence, period) for period in table.periods)
    if problem := why_unrankable(latest.units, latest.data):
        raise Unrankable(
            f"The latest period of {table.file_name}, {quoted(table.periods[-1])}, cannot be "
            f"ranked: {problem}. To rank an earlier one, leave it out with where.",
            f"in {table.periods[-1]}, {problem}",
        )
    units, excluded = latest.data.units, _excluded(evidence)
    if "note" in units:
        notes = notes_by_unit(pd.concat([table.units, table.excluded]), table.periods[-1])
        units, excluded = (
            rows.assign(note=rows["unit"].map(notes).fillna("")) for rows in (units, excluded)
        )
    data = replace(latest.data, units=units, excluded=excluded)
    return replace(latest, data=data, past=tuple(past), private=evidence.private)


def _excluded(evidence: Likelihood) -> pd.DataFrame:
    """The rows left out, and the units that simply have none in the latest period."""
    table, latest = evidence.data, evidence.data.periods[-1]
    last = table.units.drop_duplicates("unit", keep="last")[["unit", "name", "period"]]
    explained = table.excluded.loc[table.excluded["period"] == latest, "unit"]
    gone = last[(last["period"] != latest) & ~last["unit"].isin(explained)]
    gone = gone.assign(reason=say("read.not_in_latest", latest=latest))
    return pd.concat([table.excluded, gone], ignore_index=True) if len(gone) else table.excluded
