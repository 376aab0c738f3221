"""A table of several periods, of which the latest is ranked and the rest are its past."""

from dataclasses import replace

import pandas as pd

from reportkit.errors import Unrankable
from reportkit.likelihoods.likelihood import Likelihood
from reportkit.likelihoods.weigh import why_unrankable
from reportkit.text import say
from reportkit.text.words import quoted


def one_period(evidence: Likelihood, period: str) -> Likelihood:
    """On the scale of all the periods, and under each unit's latest name."""
    names = evidence.units.groupby("unit")["name"].last()
    part = evidence.take((evidence.units["period"] == period).to_numpy(), names)
    if "period" not in (unranked := part.data.unranked):
        return part
    return replace(part, data=replace(part.data, unranked=unranked[unranked["period"] == period]))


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
    data = replace(latest.data, excluded=_excluded(evidence))
    return replace(latest, data=data, past=tuple(past), private=evidence.private)


def _excluded(evidence: Likelihood) -> pd.DataFrame:
    """The rows left out, and the units that simply have none in the latest period."""
    table, latest = evidence.data, evidence.data.periods[-1]
    last = table.units.drop_duplicates("unit", keep="last")[["unit", "name", "period"]]
    explained = table.excluded.loc[table.excluded["period"] == latest, "unit"]
    gone = last[(last["period"] != latest) & ~last["unit"].isin(explained)]
    gone = gone.assign(reason=say("read.not_in_latest", latest=latest))
    return pd.concat([table.excluded, gone], ignore_index=True) if len(gone) else table.excluded
