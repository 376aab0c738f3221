"""Case mix for a million simulated patients: python -m benchmarks.patient_speed PYTHON

PYTHON is an interpreter that has pyfixest. Each work runs in a process of its own, from a
DataFrame, after a small run has paid for its imports.
"""

import resource
import subprocess
import sys
import time

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.timing import hardware, print_table

TERMS = [f"has_{n}" for n in range(25)]


def patients(count: int = 1_000_000, hospitals: int = 2000) -> pd.DataFrame:
    rng = np.random.default_rng(4)
    table = pd.DataFrame({term: (rng.random(count) < 0.2).astype("int8") for term in TERMS})
    hospital = rng.integers(hospitals, size=count)
    mix = sum(table[term] * rng.normal(0.1, 0.3) for term in TERMS)
    risk = expit(-3.5 + mix + rng.normal(0, 0.25, hospitals)[hospital])
    return table.assign(hospital=hospital, died=rng.binomial(1, risk))


def pyfixest(table: pd.DataFrame) -> float:
    from pyfixest import feglm

    fit = feglm(f"died ~ {' + '.join(TERMS)} | hospital", table, family="logit")
    return fit.coef().iloc[0]


def coefficients(table: pd.DataFrame) -> float:
    from reportkit.stats.case_mix import within_slopes
    from reportkit.stats.families import Observations

    rows = Observations("binomial", table["died"], np.ones(len(table)))
    design = np.ascontiguousarray(table[TERMS], float)
    return within_slopes(rows, table["hospital"].to_numpy(), design).values[0]


def ranking(table: pd.DataFrame) -> float:
    from reportkit import rank

    ranked = rank(table, unit="hospital", outcome="died", adjust=TERMS, better="lower")
    assert len(ranked.table) == table["hospital"].nunique()
    return ranked.evidence.adjustment.slopes.values[0]


def measure(name: str) -> None:
    """Print the work's seconds, the process's peak megabytes, and the first coefficient."""
    work, table = globals()[name], patients()
    work(patients(20_000, 20))
    start = time.perf_counter()
    first = work(table)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    print(time.perf_counter() - start, megabytes, first)


def main(peer: str) -> None:
    found = {}
    for name in ("pyfixest", "coefficients", "ranking"):
        code = f"from benchmarks.patient_speed import measure; measure({name!r})"
        python = peer if name == "pyfixest" else sys.executable
        found[name] = [*map(float, subprocess.check_output([python, "-c", code]).split()[-3:])]
    print(hardware(), end="\n\n")
    theirs = found["pyfixest"][0]
    rows = (
        [name, f"{seconds:.1f}", f"{seconds / theirs:.2f}", f"{mb:,.0f}", f"{first:.4f}"]
        for name, (seconds, mb, first) in found.items()
    )
    print_table(["Work", "Seconds", "Times pyfixest's", "MB", "First coefficient"], rows)


if __name__ == "__main__":
    main(sys.argv[1])
