"""How often the policy marks an ordinary unit: python -m benchmarks.false_alarms [TABLES]"""

import sys
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from scipy.stats import chi2

from benchmarks.timing import print_table
from reportkit import steps
from reportkit.parameters import validate

UNITS, RATE = 100, 0.05
COUNTS = {"events": "y", "trials": "n"}
PRINTED = {"estimate": "rate", "ci_low": "low", "ci_high": "high", "smoothed": False}

Spread = Callable[[np.random.Generator], np.ndarray]


def _alike(_: np.random.Generator) -> np.ndarray:
    return np.zeros(UNITS)


def _bell(rng: np.random.Generator) -> np.ndarray:
    return rng.normal(0, 0.25, UNITS)


def _skewed(rng: np.random.Generator) -> np.ndarray:
    return (rng.gamma(4, size=UNITS) - 4) / 8


# Each has the units' true log odds about the nation's, their typical size, and the parameters.
CASES: dict[str, tuple[Spread, int, dict]] = {
    "Alike, about 25 events each": (_alike, 500, COUNTS),
    "Alike, about 2 events each": (_alike, 40, COUNTS),
    "Alike, counts under 6 withheld": (_alike, 150, COUNTS | {"suppress_below": 6}),
    "Alike, from printed exact intervals": (_alike, 500, PRINTED),
    "Spread on a bell curve, limits for chance alone": (_bell, 500, COUNTS),
    "Spread on a bell curve, `overdispersion`": (_bell, 500, COUNTS | {"overdispersion": True}),
    "Skewed to the worse side, `overdispersion`": (_skewed, 500, COUNTS | {"overdispersion": True}),
}


def shares(case: str, tables: int) -> tuple[float, float]:
    """Of units that are an alert or an alarm, and of those that are an alarm."""
    (spread, typical, roles), rng, marked = CASES[case], np.random.default_rng(14), []
    given = {"unit": "id", "better": "lower", "benchmark": "Nation", **roles}
    for _ in range(tables):
        n = np.append(rng.lognormal(np.log(typical), 0.7, UNITS).astype(int) + 10, 10**7)
        y = np.append(rng.binomial(n[:-1], expit(logit(RATE) + spread(rng))), RATE * n[-1])
        low, high = np.nan_to_num(chi2.ppf([[0.025], [0.975]], [2 * y, 2 * y + 2]) / 2 / n)
        rows = {"y": y, "n": n, "rate": y / n, "low": low, "high": high}
        frame = pd.DataFrame({"id": [*(f"U{unit}" for unit in range(UNITS)), "Nation"], **rows})
        evidence = steps.weigh_evidence(steps.read_units(validate("rank-intervals", given), frame))
        outliers = steps.apply_policy(steps.flag_outliers(steps.fit_model(evidence)))
        marked.append([outliers.count("alert", "alarm"), outliers.count("alarm")])
    either, alarms = np.mean(marked, axis=0) / UNITS
    return float(either), float(alarms)


def main() -> None:
    tables = int(sys.argv[1]) if sys.argv[1:] else 100
    print(f"{tables} simulated tables of {UNITS} units. The limits promise 2.5% and 0.1%.\n")
    rows = ((case, *(f"{share:.2%}" for share in shares(case, tables))) for case in CASES)
    print_table(("True rates", "Alert or alarm", "Alarm"), rows)


if __name__ == "__main__":
    main()
