"""The second comparison: each unit against units like it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportkit.data.roster.notes import FEWEST_IN_GROUP
from reportkit.likelihoods.likelihood import Likelihood
from reportkit.ranks.flags import towards_better
from reportkit.stats.overdispersion import sides
from reportkit.stats.peers import peer_levels, peer_tails

FEWEST_ON_CURVE = 10  # units


@dataclass(frozen=True, eq=False, repr=False)
class Peers:
    """Arrays have an entry for each unit. Figures are in the units of `ranks.csv`."""

    value: np.ndarray  # its peers' figure, or NaN if it has too few
    grades: np.ndarray  # from -2, much worse, to 2
    curve: np.ndarray  # the figure that the line through all units gives it
    explained: float  # the share of the variation that goes with the peers' column


def compare_with_peers(evidence: Likelihood) -> Peers:
    """Return how each unit stands to its peer group, or to what its number implies."""
    settings, peers = evidence.settings, evidence.data.units["peer"]
    peers = peers.where(peers.index.isin(evidence.with_data))
    if is_number := peers.dtype.kind == "f":
        judged = peers.notna() & (peers.count() >= FEWEST_ON_CURVE) & (peers.nunique() > 1)
    else:
        judged = peers.map(peers.value_counts()) >= FEWEST_IN_GROUP
    rows, (value, curve) = np.flatnonzero(judged), np.full((2, len(peers)), np.nan)
    side = np.zeros(len(peers), int)
    if not rows.size:
        return Peers(value, side, curve, 0)
    keys = peers[judged].to_numpy() if is_number else pd.factorize(peers[judged])[0]
    found = peer_levels(evidence.per_unit.take(rows), keys)
    tails = peer_tails(evidence.tested.take(rows), found, settings.overdispersion)
    side[rows] = sides(*tails, settings.alert) + sides(*tails, settings.alarm)
    value[rows], curve[rows] = map(evidence.scale.back, (found.level, found.fitted))
    return Peers(value, towards_better(evidence, side), curve, found.explained)
