"""How often a unit that lies on its peers' level is flagged against them. All data are simulated.

python -m benchmarks.peer_alarms [TABLES]
"""

import sys
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from reportkit.stats.families import Observations
from reportkit.stats.peers import peer_levels, peer_tails

SHAPES = {
    "straight": lambda x: 0.4 * x,
    "bent": lambda x: 0.3 * x**2,
    "kinked": lambda x: 0.8 * np.maximum(x, 0),
    "stepped": lambda x: 0.6 * (x > 0.3),
}


class Case(NamedTuple):
    peers: str  # "groups", of four, or the shape of the line
    units: int
    cases: int  # in the median unit, of which about a tenth are events
    spread: float = 0  # of the other units about their peers' level, in log odds
    tails: str = "normal"


CASES = [
    Case(peers, units, cases, spread, tails)
    for peers in ("groups", *SHAPES)
    for units in (12, 24, 200)
    for cases in (20, 400, 50_000)
    for spread, tails in ((0, "normal"), (0.25, "normal"), (0.25, "heavy"))
]


def flagged(case: Case, tables: int, shift: float = 0) -> float:
    """The share flagged at the 95% level, of one unit in each four, set `shift` from its peers."""
    rng, found = np.random.default_rng([case.units, case.cases]), []
    for _ in range(tables):
        if case.peers == "groups":
            peers = np.arange(case.units) // 4
            level = rng.normal(0, 0.5, case.units // 4)[peers]
        else:
            level = SHAPES[case.peers](x := rng.normal(size=case.units))
            peers = np.exp(x / 2)
        effect = rng.standard_t(3 if case.tails == "heavy" else 1000, case.units) * case.spread
        # Units that are on the level steady it, so one in a table is the hardest case.
        watched = np.arange(case.units) % (24 if case.spread or shift else 1) == 0
        size = np.ceil(case.cases * rng.lognormal(0, 0.8, case.units)).astype(int)
        events = rng.binomial(size, expit(-2.2 + level + np.where(watched, shift, effect)))
        data = Observations("binomial", events, size)
        found.extend(np.minimum(*peer_tails(data, peer_levels(data, peers)))[watched] <= 0.025)
    return float(np.mean(found))


if __name__ == "__main__":
    tables = int(sys.argv[1]) if sys.argv[1:] else 400
    print("Simulated data. Flagged, %: on the peers' level; 0.7 in log odds above it")
    for case in CASES:
        count = tables // (6 if case.units > 100 else 1)
        print(
            *case,
            f"{100 * flagged(case, count):.1f}",
            f"{100 * flagged(case, count // 4, 0.7):.0f}",
            flush=True,
        )
