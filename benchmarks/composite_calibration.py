"""Do the composite's 90% intervals hold the truth? Both methods, on simulated counties."""

import sys
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from benchmarks.simulated_counties import Counties, Scenario, simulate
from benchmarks.timing import print_table
from reportkit.stats.composite import fit_composite, rank_composite
from reportkit.stats.composite.fit import Method
from reportkit.stats.ranks import quartile_of

LEVEL, DRAWS, CERTAIN = 0.9, 1000, 0.8
METHODS: tuple[Method, ...] = ("published", "calibrated")

# Each with its number of replicates.
SCENARIOS = [
    (Scenario("Nation", 3141, 51), 4),
    (Scenario("Nation, covariates", 3141, 51, covariates=8), 4),
    (Scenario("Nation, heavy tails", 3141, 51, heavy_tails=True), 4),
    (Scenario("Nation, independent", 3141, 51, correlated=False, shared_error=0), 4),
    (Scenario("Nation, nothing withheld", 3141, 51, withheld=False), 4),
    (Scenario("Region", 500, 8), 10),
    (Scenario("State", 100), 20),
    (Scenario("State, covariates", 100, covariates=8), 20),
    (Scenario("State, near-equal", 100, spread=0.25), 20),
    (Scenario("Small state", 15), 50),
    (Scenario("Small state, covariates", 15, covariates=8), 50),
    (Scenario("Small state, near-equal", 15, spread=0.25), 50),
    (Scenario("Small state, independent", 15, correlated=False, shared_error=0), 50),
    (Scenario("Tiny state", 3), 50),
]


class Accuracy(NamedTuple):
    """Means over the counties of one simulation."""

    rank_covered: float
    score_covered: float
    width: float
    squared_error: float  # of the expected rank
    certain: float
    certain_and_right: float


def assess(counties: Counties, method: Method, draws: int = DRAWS) -> Accuracy:
    truth, score = counties.true_rank, counties.true_score
    fit = fit_composite(counties.measures, len(truth), counties.design, counties.group, method)
    result = rank_composite(fit, draws, seed=1, level=LEVEL, overall_only=True, threads=1)
    ranks = result.overall
    certain = ranks.p_quartile >= CERTAIN
    return Accuracy(
        np.mean((ranks.low <= truth) & (truth <= ranks.high)),
        np.mean((result.score.low <= score) & (score <= result.score.high)),
        np.mean(ranks.high - ranks.low),
        np.mean((ranks.expected_rank - truth) ** 2),
        np.mean(certain),
        np.mean(certain & (ranks.quartile == quartile_of(truth, len(truth)))),
    )


def rows(scenario: Scenario, replicates: int) -> Iterator[tuple[str, ...]]:
    tables = [simulate(scenario, seed) for seed in range(replicates)]
    for method in METHODS:
        results = np.array([assess(counties, method) for counties in tables])
        mean = Accuracy(*results.mean(axis=0))
        error = Accuracy(*results.std(axis=0, ddof=1) / np.sqrt(replicates))
        yield (
            scenario.name,
            f"{scenario.counties:,}",
            method,
            f"{100 * mean.rank_covered:.1f} ± {100 * error.rank_covered:.1f}",
            f"{100 * mean.score_covered:.1f} ± {100 * error.score_covered:.1f}",
            f"{mean.width:.1f}",
            f"{np.sqrt(mean.squared_error):.2f}",
            f"{100 * mean.certain_and_right / mean.certain:.1f}" if mean.certain else "none",
        )


def main(starts: str = "") -> None:
    header = ["Simulated", "Counties", "Method", "Rank covered, %", "Score covered, %"]
    header += ["Mean width", "Rank error (RMS)", "Certain calls right, %"]
    chosen = [
        (scenario, count) for scenario, count in SCENARIOS if scenario.name.startswith(starts)
    ]
    print_table(header, (row for pair in chosen for row in rows(*pair)))


if __name__ == "__main__":
    main(*sys.argv[1:])
