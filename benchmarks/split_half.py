"""A check on real data: split every unit's cases in two, fit one half, and predict the other.

A 95% predictive interval for a unit's rank in the unseen half should hold that rank 93 to 98% of
the time. Ties, which are common where deaths are rare, are broken at random on both sides.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import reportkit
from benchmarks.calibration import LEVEL, METHODS, POSTERIORS
from benchmarks.county_frame import SHARED
from benchmarks.timing import print_table, verdict
from reportkit.stats.ranks import summarise_ranks

DRAWS = 1000
SPLITS = 20  # of each period
TARGET = 0.93, 0.98
# Each source's file, and its columns of periods, events and cases.
SOURCES = {
    "CDC IVF clinics": ("cdc_art_under35_2009_2010.csv", "year", "live_births", "cycles"),
    "New York bypass surgery": ("ny_cabg_2010_2019.csv", "period", "deaths", "cases"),
}


def coverage(events: np.ndarray, cases: np.ndarray, rng: np.random.Generator) -> dict[str, float]:
    """Each method's share of units covered, in one random split."""
    seen_cases = cases // 2
    seen = rng.hypergeometric(events, cases - events, seen_cases)
    ids = [f"u{unit:05}" for unit in range(len(cases))]
    frame = pd.DataFrame({"unit": ids, "events": seen, "cases": seen_cases})
    columns = {"unit": "unit", "events": "events", "trials": "cases"}
    model = reportkit.rank(frame, better="higher", draws=200, **columns).model

    def rates(counts: np.ndarray) -> np.ndarray:
        return counts / (cases - seen_cases) + rng.uniform(0, 1e-9, counts.shape)

    unseen_rank = (-rates(events - seen)).argsort().argsort() + 1
    shares = {}
    for method in METHODS:
        levels = POSTERIORS[method](model).draws(DRAWS, int(rng.integers(2**32)))
        predicted = (rates(rng.binomial(cases - seen_cases, expit(chunk))) for chunk in levels)
        ranks = summarise_ranks(predicted, len(cases), LEVEL)
        shares[method] = np.mean((ranks.low <= unseen_rank) & (unseen_rank <= ranks.high))
    return shares


def splits(folder: Path, source: str, repeats: int) -> Iterator[dict[str, float]]:
    file, period, events, cases = SOURCES[source]
    rng = np.random.default_rng(1)
    for _, table in pd.read_csv(folder / file).groupby(period):
        counts = table.loc[table[cases] >= 2, [events, cases]].dropna().to_numpy(int).T
        for _ in range(repeats):
            yield coverage(*counts, rng)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=SHARED / "data/providers")
    folder, rows = parser.parse_args().folder, []
    for source in SOURCES:
        shares = pd.DataFrame(splits(folder, source, SPLITS))
        cells = [f"{100 * shares[m].mean():.1f} ± {100 * shares[m].sem():.1f}" for m in METHODS]
        met = TARGET[0] <= shares["calibrated"].mean() <= TARGET[1]
        rows.append([source, len(shares), *cells, verdict(met)])
    print_table(["Data", "Splits", *METHODS.values(), "Verdict"], rows)


if __name__ == "__main__":
    main()
