"""Are rank-change's trends honest? Simulated series, with known true trends.

python -m benchmarks.trend_calibration [TABLES]
"""

import sys
from dataclasses import dataclass, replace
from zlib import crc32

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from reportkit.data.read import read_units
from reportkit.likelihoods.panel import Panel, line_up
from reportkit.parameters import RANK_CHANGE, validate
from reportkit.ranks.change.trends import fit_trends

FLOOR, MOST_FALSE = 0.93, 0.07


@dataclass(frozen=True)
class SeriesCase:
    name: str
    units: int = 40
    years: tuple[int, ...] = tuple(range(2010, 2020))
    size: float = 400  # the median
    rate: float = 0.1
    moving: float = 0.2  # the share of units with a trend
    by: float = 0.8  # how far it takes their log odds, from first year to last
    scatter: float = 0  # the SD of true log odds about the line
    kind: str = "normal"  # of scatter
    persistence: float = 0  # the correlation between one year's scatter and the next's
    missing: float = 0
    suppress_below: int = 0


FEW = (2017, 2018, 2019)
CASES = [
    SeriesCase("Chance alone, no trends", moving=0),
    SeriesCase("Chance alone"),
    SeriesCase("All improve", moving=1, by=0.4),
    SeriesCase("3 years", years=FEW),
    SeriesCase("3 years, scatter", years=FEW, scatter=0.2),
    SeriesCase("6 units, 4 years, scatter", 6, (2016, *FEW), scatter=0.2),
    SeriesCase("2 events a year", size=100, rate=0.02, by=1.5),
    SeriesCase("4 events a year, withheld under 5", size=200, rate=0.02, by=1.5, suppress_below=5),
    SeriesCase(
        "Uneven years, a third missing", years=(2005, 2010, 2015, *FEW), missing=0.3, scatter=0.1
    ),
    SeriesCase("Scatter, no trends", moving=0, scatter=0.2),
    SeriesCase("500 units, scatter, no trends", 500, moving=0, scatter=0.2),
    SeriesCase("Heavy-tailed scatter", scatter=0.2, kind="heavy"),
    SeriesCase("A tenth of units scatter five times more", scatter=0.1, kind="uneven"),
    SeriesCase("Clustered cases: three times the variance", kind="clustered"),
    SeriesCase("Scatter that lasts (0.6 a year)", scatter=0.2, persistence=0.6),
    SeriesCase("Scatter that lasts, no trends", moving=0, scatter=0.2, persistence=0.6),
    SeriesCase("3 years, scatter that lasts", years=FEW, scatter=0.2, persistence=0.6),
    SeriesCase("3 years, lasting, no trends", years=FEW, moving=0, scatter=0.2, persistence=0.6),
    SeriesCase("Lasting longer (0.8), no trends", moving=0, scatter=0.2, persistence=0.8),
    SeriesCase("3 years, longer, no trends", years=FEW, moving=0, scatter=0.2, persistence=0.8),
    SeriesCase("Scatter that all share", scatter=0.15, kind="shared"),
    SeriesCase("3 years, scatter that all share", years=FEW, scatter=0.15, kind="shared"),
]


def simulate(case: SeriesCase, replicate: int) -> tuple[pd.DataFrame, np.ndarray]:
    """The table, and the (units, years) true rates on each unit's line."""
    rng = np.random.default_rng([crc32(case.name.encode()), replicate])
    years, shape = np.array(case.years), (case.units, len(case.years))
    way = -1 if case.moving == 1 else rng.choice([-1, 1], case.units)
    rise = case.by * way * (rng.random(case.units) < case.moving)
    line = logit(case.rate) + rng.normal(0, 0.3, (case.units, 1))
    line = line + np.outer(rise, (years - years.mean()) / np.ptp(years))
    strays = rng.standard_t(3, shape) / 3**0.5 if case.kind == "heavy" else rng.normal(size=shape)
    if case.kind == "uneven":
        strays[::10] *= 5
    elif case.kind == "shared":
        strays[:] = strays[0]
    kept = case.persistence
    for year in range(1, len(years)):
        strays[:, year] = kept * strays[:, year - 1] + (1 - kept**2) ** 0.5 * strays[:, year]
    together = 3 if case.kind == "clustered" else 1
    sizes = case.size * rng.lognormal(0, 0.7, (case.units, 1)) * rng.lognormal(0, 0.15, shape)
    sizes = np.ceil(sizes / together).astype(int)
    events = rng.binomial(sizes, expit(line + case.scatter * strays))
    frame = pd.DataFrame(
        {
            "id": np.repeat([f"T{replicate}U{unit:04}" for unit in range(case.units)], len(years)),
            "year": np.tile(years, case.units),
            "n": together * sizes.ravel(),
            "y": together * events.ravel(),
        }
    )
    return frame[rng.random(len(frame)) >= case.missing], expit(line)


def score_table(case: SeriesCase, panel: Panel, true: np.ndarray) -> dict[str, float]:
    trends = fit_trends(panel)
    assert trends
    rows = trends.table[trends.judged]
    unit, (first, last) = (
        rows["unit"].str[-4:].astype(int),
        rows[["first", "last"]].astype(int).T.values,
    )
    start, end = (true[unit, np.searchsorted(case.years, year)] for year in (first, last))
    trend = (end - start) / (last - first)
    called = rows["verdict"].map({"improved": -1, "worsened": 1}).fillna(0).to_numpy()
    wrong = (called != 0) & (called != np.sign(trend))
    flat = case.moving == 0
    return {
        "covered": np.mean((rows["trend_low"] <= trend) & (trend <= rows["trend_high"])),
        "false": wrong.sum() / max(np.count_nonzero(called), 1),
        "found": np.mean(called[trend != 0] == np.sign(trend[trend != 0]))
        if trend.any()
        else np.nan,
        "overall": float(trends.overall[0] <= 0 <= trends.overall[2]) if flat else np.nan,
    }


def score(case: SeriesCase, tables: int) -> pd.DataFrame:
    """One row a table. All are read as one file, since reading takes longer than fitting."""
    frames, truths = zip(*(simulate(case, replicate) for replicate in range(tables)), strict=True)
    roles = {"unit": "id", "period": "year", "events": "y", "trials": "n", "better": "lower"}
    settings = validate(RANK_CHANGE, roles | {"suppress_below": case.suppress_below})
    whole = line_up(read_units(settings, pd.concat(frames, ignore_index=True), periods=True))
    scores = []
    for frame, true in zip(frames, truths, strict=True):
        own = whole.evidence.units["unit"].isin(frame["id"]).to_numpy()
        panel = replace(whole, evidence=whole.evidence.take(own))
        scores.append(score_table(case, panel, true))
    return pd.DataFrame(scores)


def main(tables: int) -> int:
    """Fails if any coverage or false share misses its bound by over two Monte Carlo errors."""
    print("| Simulated case | Covered | False share of verdicts | Trends found | Overall covered |")
    print("|---" * 5 + "|")
    short = 0
    for case in CASES:
        # With no trends a table is wholly right or wrong, so the hardest cases need many more.
        effort = 6 if case.persistence and not case.moving else np.clip(40 / case.units, 0.3, 2)
        scores = 100 * score(case, round(tables * effort))
        cells = (f"{scores[c].mean():.1f} ± {scores[c].sem():.1f}" for c in scores)
        print(f"| {case.name} | {' | '.join(cells).replace('nan ± nan', 'n/a')} |", flush=True)
        short += scores["covered"].mean() + 2 * scores["covered"].sem() < 100 * FLOOR
        short += scores["false"].mean() - 2 * scores["false"].sem() > 100 * MOST_FALSE
    return int(short > 0)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 50))
