"""Simulated tables of two periods, whose true changes are known."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from zlib import crc32

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from benchmarks.simulated_patients import CONFOUNDING, SLOPE

# Each takes a generator, and each unit's place from 0 to 1 in the order of starting level and of
# size. A fall is an improvement.
Change = Callable[[np.random.Generator, np.ndarray, np.ndarray], np.ndarray]
CHANGES: dict[str, Change] = {
    "nothing changes": lambda rng, level, size: 0 * level,
    "all improve alike": lambda rng, level, size: 0 * level - 1,
    "all drift": lambda rng, level, size: rng.normal(size=len(level)),
    "skewed drift": lambda rng, level, size: -rng.exponential(size=len(level)),
    "all converge": lambda rng, level, size: 1 - 2 * level,
    "the worst quarter improves": lambda rng, level, size: -1.0 * (level > 0.75),
    "1 in 10 worsens": lambda rng, level, size: 1.0 * (rng.random(len(level)) < 0.1),
    "4 in 5 improve": lambda rng, level, size: -1.0 * (rng.random(len(level)) < 0.8),
    "the smallest third improves": lambda rng, level, size: -1.0 * (size < 1 / 3),
    "the smallest third drifts": lambda rng, level, size: rng.normal(0, 1.0 * (size < 1 / 3)),
}
SICKER = 0.5  # how far everyone's severity rises between the periods, under case mix


@dataclass(frozen=True)
class Case:
    change: str
    by: float = 0.5  # the size of the change, on the link scale
    units: int = 60
    size: float = 100  # the median
    rate: float = 0.08
    spread: float = 0.3  # the SD of true levels, on the link scale
    size_spread: float = 0.7  # the SD of log size
    kind: str = "proportions"  # or rates, or estimates
    growth: float = 1  # of sizes, from one period to the next
    case_mix: bool = False
    withheld: bool = False
    size_trend: bool = False

    def __str__(self) -> str:
        extras = {
            "equal sizes": not self.size_spread,
            f"sizes grow {self.growth:g}-fold": self.growth != 1,
            self.kind: self.kind != "proportions",
            "case mix": self.case_mix,
            "withholding": self.withheld,
            "size trend": self.size_trend,
        }
        change = f"{self.change}, by {self.by:g}" if self.by else self.change
        table = f"{self.units} units, {self.size * self.rate:g} events each"
        return "; ".join([change, table, *(name for name, is_on in extras.items() if is_on)])

    @property
    def parameters(self) -> dict[str, object]:
        roles: dict[str, object] = {
            "proportions": {"events": "y", "trials": "n"},
            "rates": {"events": "y", "exposure": "n"},
            "estimates": {"estimate": "y", "se": "se", "smoothed": False},
        }[self.kind]
        if self.case_mix:
            roles = {"outcome": "y", "adjust": "severity"}
        common = {"unit": "unit", "period": "year", "better": "lower"}
        return roles | common | {"suppress_below": 6 if self.withheld else 0}


WORST = "the worst quarter improves"
SELECTIVE = Case(WORST, units=200, spread=0.15, size_spread=0)
CASES = [
    SELECTIVE,
    *(
        Case(WORST, case_mix=mix, withheld=hidden, size_trend=trend)
        for mix, hidden, trend in product((False, True), repeat=3)
    ),
    Case(WORST, kind="rates", size=4000, rate=0.0005, by=0.7, spread=0.5),
    Case(WORST, kind="estimates", size=200),
    Case(WORST, units=12, size=400),
    Case("nothing changes", 0),
    Case("nothing changes", 0, case_mix=True, withheld=True, size_trend=True),
    Case("all improve alike", 0.2),
    Case("4 in 5 improve"),
    Case("1 in 10 worsens", 0.7, units=200),
    Case("the smallest third improves", withheld=True),
    Case("the smallest third drifts", 0.4, units=200),
    Case("skewed drift", 0.3, rate=0.02),
    Case("all converge", 0.3, growth=5),
    Case("all drift", 0.07, size=200, rate=0.3),
    Case("all drift", 0.15, size=200, rate=0.3),
    Case("all drift", 0.5, size=200, rate=0.3),
    Case("all drift", 0.1, units=13, size=800, rate=0.3),
    Case("all drift", 0.15, units=600, size=80, rate=0.3),
]


def simulate(case: Case, replicate: int) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """The file, the (2, units) true figures on one standard, and the later period's on its own.

    Under case mix, a change is for both periods' people, and a period's figure for its own.
    """
    rng = np.random.default_rng([crc32(str(case).encode()), replicate])
    log_size, effect = rng.normal(size=(2, case.units))
    sizes = np.ceil(case.size * np.exp(case.size_spread * log_size) * [[1], [case.growth]])
    start = case.spread * effect - 0.3 * case.size_trend * case.size_spread * log_size
    places = ((values.argsort().argsort() + 0.5) / case.units for values in (start, log_size))
    levels = np.array([start, start + case.by * CHANGES[case.change](rng, *places)])
    ids = [f"u{unit:04}" for unit in range(case.units)]
    frame = pd.DataFrame({"unit": ids * 2, "year": np.repeat([2020, 2021], case.units)})
    n = sizes.ravel().astype(int)
    if case.kind == "estimates":
        errors = (n * case.rate) ** -0.5
        return frame.assign(y=rng.normal(levels.ravel(), errors), se=errors), levels, levels[1]
    if case.kind == "rates":
        rates = case.rate * np.exp(levels)
        return frame.assign(n=n, y=rng.poisson(n * rates.ravel())), rates, rates[1]
    levels += logit(case.rate)
    if not case.case_mix:
        rates = expit(levels)
        return frame.assign(n=n, y=rng.binomial(n, rates.ravel())), rates, rates[1]

    # Better units treat sicker people, and everyone is sicker in the second period.
    usual = 0.8 * (CONFOUNDING * effect + np.sqrt(1 - CONFOUNDING**2) * rng.normal(size=case.units))
    row = np.repeat(np.arange(len(n)), n)
    severity = np.rint(rng.normal(np.append(usual, usual + SICKER)[row], 1.2))
    died = rng.random(len(row)) < expit(levels.ravel()[row] + SLOPE * severity)
    people = frame.iloc[row].assign(severity=severity, y=died.astype(int))
    later = severity[row >= case.units]
    return people, _mean_risk(levels, severity), _mean_risk(levels[1], later)


def _mean_risk(levels: np.ndarray, severity: np.ndarray) -> np.ndarray:
    steps, people = np.unique(severity, return_counts=True)
    return expit(levels[..., None] + SLOPE * steps) @ people / people.sum()
