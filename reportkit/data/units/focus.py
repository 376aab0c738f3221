"""The units and groups that a report is to highlight."""

import pandas as pd

from reportkit.data.table import Chosen
from reportkit.data.values.ids import id_key, match_units, split_list
from reportkit.errors import InputError
from reportkit.parameters import Parameters
from reportkit.text.words import quoted

NOBODY = pd.DataFrame(columns=["unit", "name", "reason"])


def find_focus(
    settings: Parameters, units: pd.DataFrame, unranked: pd.DataFrame = NOBODY
) -> Chosen:
    """A name that is both a group's and a unit's, as Delaware is, means the group."""
    if not settings.focus:
        return Chosen([], [])
    groups = {id_key(group): group for group in units["group"].unique()} if "group" in units else {}
    everyone = pd.concat([units.filter(["unit", "name", "group"]), unranked]).fillna("")
    known = {*groups, *map(id_key, everyone["name"])}
    typed = split_list(settings.focus, lambda name: id_key(name) in known)
    ids = set(map(id_key, units["unit"]))
    named_groups = [name for name in typed if id_key(name) in groups.keys() - ids]
    named_units = match_units(
        [name for name in typed if name not in named_groups], everyone, groups=True
    )
    for name, reason in unranked[unranked["unit"].isin(named_units)][["name", "reason"]].to_numpy():
        raise InputError(f"focus: {quoted(name)} is not ranked, because {reason}.")
    positions = pd.Index(units["unit"]).get_indexer_for(pd.Index(named_units)).tolist()
    return Chosen(positions, list(dict.fromkeys(groups[id_key(name)] for name in named_groups)))
