"""Can a reader of ranks.csv solve for a withheld count, and how many statuses does rounding cost?

Every release is simulated. The reader knows the rule, and every sum that holds between the counts.
Argument: the number of releases of each kind.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import Bounds, LinearConstraint, milp

import reportkit
from benchmarks.timing import print_table
from reportkit.ranks.policy import BETTER, GRADED, WORSE

UNITS, BELOW = 20, 6


@dataclass(frozen=True)
class Simulated:
    frame: pd.DataFrame  # `unit`, `what`, `events` and `cases`
    sums: list[tuple[list[str], str]]  # parts, and their total

    def parameters(self, multiple: int) -> dict[str, Any]:
        roles = {"unit": "unit", "indicator": "what", "events": "events", "trials": "cases"}
        rule = {"suppress_below": BELOW, "round_counts": multiple}
        return roles | rule | {"better": "lower", "draws": 200, "simulated": True}


def simulate(parts: int, seed: int, scale: float = 1) -> Simulated:
    """Return a rare part, commoner ones and their total. `scale` multiplies the cases."""
    rng, names = np.random.default_rng([parts, seed]), [f"part {n}" for n in range(parts)]
    cases = np.rint(scale * rng.uniform(200, 900, UNITS)).astype(int)
    risks = np.append(0.008, rng.uniform(0.02, 0.08, parts - 1))[:, None]
    counts = rng.binomial(cases, risks * np.exp(rng.normal(0, 0.25, (parts, UNITS))))
    wide = pd.DataFrame(dict(zip(names, counts, strict=True)) | {"total": counts.sum(axis=0)})
    wide = wide.assign(unit=[f"H{n:02}" for n in range(UNITS)], cases=cases)
    return Simulated(wide.melt(["unit", "cases"], None, "what", "events"), [(names, "total")])


def solve(
    shown: pd.Series, sums: list[tuple[list[str], str]], multiple: int
) -> dict[str, tuple[int, int]]:
    """Return the least and the most that each of one unit's blank counts can be."""
    largest, reach = (BELOW - 1, 0) if multiple == 1 else (BELOW + 1, multiple // 2)
    low = (shown - reach * (shown > 0)).fillna(1).to_numpy(float)
    high = (shown + reach * (shown > 0)).fillna(largest).to_numpy(float)
    rows = [shown.index.isin(parts) * 1 - (shown.index == total) for parts, total in sums]
    known = {"constraints": LinearConstraint(rows, 0, 0), "bounds": Bounds(low, high)}

    def furthest(name: str, sign: int) -> int:
        return sign * round(milp(sign * (shown.index == name), integrality=1, **known).fun)

    return {name: (furthest(name, 1), furthest(name, -1)) for name in shown.index[shown.isna()]}


def recovered(ranks: pd.DataFrame, release: Simulated, multiple: int) -> tuple[int, int]:
    """Return how many counts under the rule the reader finds, and how many there are."""
    true = release.frame.set_index(["unit", "what"])["events"]
    found = 0
    for unit, rows in ranks.groupby("unit"):
        shown = rows.set_index("measure")["events"].astype(float)
        for name, (low, high) in solve(shown, release.sums, multiple).items():
            assert low <= true[unit, name] <= high, "The reader has misunderstood the rule."
            found += low == high < BELOW
    return found, int(true.between(1, BELOW - 1).sum())


def assess(make: Callable[[int], Simulated], releases: int) -> list[str]:
    solved, statuses = np.zeros((2, 2), int), []
    for release in map(make, range(releases)):
        cards = [reportkit.scorecard(release.frame, **release.parameters(m)) for m in (1, 5)]
        solved += [recovered(c.table, release, m) for c, m in zip(cards, (1, 5), strict=True)]
        statuses.append(pd.DataFrame({"exact": cards[0].table["status"]}))
        statuses[-1]["rounded"] = cards[1].table["status"]
    exact, rounded = (column for _, column in pd.concat(statuses).items())
    judged, flags = exact.isin(GRADED), [*WORSE, *BETTER]
    return [
        *(f"{found} of {small}" for found, small in solved),
        f"{np.sum(judged & (exact != rounded))} of {judged.sum()}",
        f"{np.sum(exact.isin(flags) & ~rounded.isin(flags))} of {exact.isin(flags).sum()}",
        str(np.sum(~exact.isin(flags) & rounded.isin(flags))),
    ]


def main(releases: str = "25") -> None:
    kinds: dict[str, Callable[[int], Simulated]] = {
        "Two parts and their total": lambda seed: simulate(2, seed),
        "Three parts": lambda seed: simulate(3, seed),
        "Five parts": lambda seed: simulate(5, seed),
        "Three parts, ten times the cases": lambda seed: simulate(3, seed, 10),
    }
    header = ["Simulated", "Small counts found, unrounded", "Rounded", "Statuses changed"]
    rows = ([name, *assess(make, int(releases))] for name, make in kinds.items())
    print_table([*header, "Flags lost", "Flags gained"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
