"""Units under `min_cases`. They are set aside before any analysis, so they move nobody's place."""

from dataclasses import replace

import numpy as np
import pandas as pd

from reportkit.data.units.labels import time_order
from reportkit.data.units.roles import DENOMINATORS
from reportkit.data.units.unit_rows import Found
from reportkit.errors import Unrankable
from reportkit.parameters import Parameters
from reportkit.text import say


def fewest_cases(settings: Parameters, role: str | None) -> float:
    """A minimum below the small-count rule would tell which withheld sizes are the smallest."""
    if not settings.min_cases or not role:
        return 0
    return max(settings.min_cases, settings.small_count_rule if role == "trials" else 0)


def set_aside_small(found: Found, settings: Parameters) -> tuple[Found, pd.DataFrame]:
    """The rest, and the labels of those set aside, with their `reason`."""
    units = found.units
    role = next((role for role in DENOMINATORS if role in units), None)
    fewest = fewest_cases(settings, role)
    small = (units[role] < fewest).to_numpy() if role else np.zeros(len(units), bool)
    aside = units[small].filter(["unit", "name", "group", "period"])
    if settings.min_cases and not role:
        found = replace(found, cautions=[*found.cautions, say("caution.no_cases")])
    if not small.any():
        return found, aside.assign(reason="")
    latest = np.ones(len(units), bool)
    if "period" in units:
        latest = (units["period"] == time_order(units["period"], settings)[-1]).to_numpy()
    if (left := (latest & ~small).sum()) < 2:
        raise Unrankable(
            f"min_cases is {settings.min_cases:g}, which {'only one' if left else 'no'} unit "
            f"reaches{' in the latest period' if 'period' in units else ''}. Lower it.",
            say("read.too_few_left", fewest=fewest, role=role),
        )
    people = found.people
    if people:
        people = people.take(~small[people.unit])
        people = replace(people, unit=np.cumsum(~small, dtype=int)[people.unit] - 1)
    reason = say("read.too_few", fewest=fewest, role=role)
    return replace(found, units=units[~small], people=people), aside.assign(reason=reason)
