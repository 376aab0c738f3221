"""Simulated hospitals with their patients: case mix, a trend with size, and repeated episodes."""

from dataclasses import dataclass
from itertools import product
from zlib import crc32

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from benchmarks.simulated_providers import TRUTHS

OUTCOMES = {"common": (0.3, 60), "rare": (0.04, 200)}  # the usual risk, and the median size
SPREAD = 0.3  # the SD of the units' log odds, apart from any trend
SIZE_SPREAD = 1.0  # the SD of log size
SLOPE = 0.6  # log odds for each step of severity
CONFOUNDING = -0.7  # the correlation between a unit's log odds and its patients' severity
SHAPES = ("normal", "skewed", "heavy-tailed")  # successive tables take them in turn
TRENDS = {
    "no trend": lambda log_size: 0 * log_size,
    "steady trend": lambda log_size: -0.3 * log_size,
    "smallest worse": lambda log_size: 0.6 * (log_size < -0.67),  # a step, which no model here has
}
CASE_MIXES = ("one case mix", "varied case mix", "confounded case mix")


@dataclass(frozen=True)
class Cell:
    units: int
    outcome: str = "common"
    case_mix: str = "one case mix"
    trend: str = "no trend"
    withheld: bool = False
    episodes: int = 1  # the most that a patient has. Some repeat the first one's outcome

    def __str__(self) -> str:
        parts = [f"{self.units} units", self.outcome, self.case_mix, self.trend]
        return ", ".join(parts + ["withheld"] * self.withheld + ["repeats"] * (self.episodes > 1))

    @property
    def parameters(self) -> dict[str, object]:
        return {
            "unit": "unit",
            "outcome": "died",
            "better": "lower",
            "adjust": None if self.case_mix == "one case mix" else "severity",
            "cluster": "patient" if self.episodes > 1 else None,
            "suppress_below": None if self.withheld else 0,
        }


def cells(units: int) -> list[Cell]:
    """The whole cross, and repeated episodes with the rest all off or all on."""
    crossed = product(OUTCOMES, CASE_MIXES, TRENDS, (False, True))
    ends = ((CASE_MIXES[0], "no trend", False), (CASE_MIXES[2], "steady trend", True))
    return [
        *(Cell(units, *factors) for factors in crossed),
        *(Cell(units, outcome, *rest, 4) for outcome in OUTCOMES for rest in ends),
    ]


@dataclass(frozen=True)
class Patients:
    rows: pd.DataFrame  # `unit`, `patient`, `severity` and `died`
    true_rate: np.ndarray  # each unit's, were it to treat everyone
    size: np.ndarray
    severity: np.ndarray  # each unit's mean

    @property
    def true_rank(self) -> np.ndarray:
        return self.true_rate.argsort().argsort() + 1


def simulate_patients(cell: Cell, replicate: int) -> Patients:
    """Cells that differ only in withholding have the same tables."""
    name = str(cell).replace(", withheld", "")
    rng, (risk, median) = (
        np.random.default_rng([crc32(name.encode()), replicate]),
        OUTCOMES[cell.outcome],
    )
    log_size = SIZE_SPREAD * rng.normal(size=cell.units)
    effect = TRUTHS[SHAPES[replicate % len(SHAPES)]].rvs(cell.units, random_state=rng)
    level = logit(risk) + SPREAD * effect + TRENDS[cell.trend](log_size)
    link = CONFOUNDING * (cell.case_mix == "confounded case mix")
    severity = 0.8 * (link * effect + np.sqrt(1 - link**2) * rng.normal(size=cell.units))

    unit = np.repeat(np.arange(cell.units), np.ceil(median * np.exp(log_size)).astype(int))
    own = np.rint(2 * rng.normal(severity[unit], 1.2)) / 2 * (cell.case_mix != "one case mix")
    patient = np.repeat(np.arange(len(unit)), rng.integers(1, cell.episodes + 1, len(unit)))
    chance = expit(level[unit] + SLOPE * own)[patient]
    luck = np.where(
        rng.random(len(patient)) < 0.7, rng.random(len(unit))[patient], rng.random(len(patient))
    )
    rows = pd.DataFrame(
        {
            "unit": np.array([f"u{number:04}" for number in range(cell.units)])[unit[patient]],
            "patient": patient,
            "severity": own[patient],
            "died": (luck < chance).astype(int),
        }
    )
    steps, people = np.unique(own[patient], return_counts=True)
    true_rate = expit(level[:, None] + SLOPE * steps) @ people / people.sum()
    return Patients(rows, true_rate, np.bincount(unit[patient]), severity)
