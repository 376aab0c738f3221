"""Do a composite's intervals hold the truth, and are its figures unbiased? On simulated counties.

Arguments: the start of a scenario's name, and `published` to assess that method instead.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from benchmarks.decision_calibration import wrong_way_round
from benchmarks.simulated_counties import Counties, Scenario, simulate
from benchmarks.timing import print_table
from reportkit.ranks.decisions import end_of, find_tiers
from reportkit.ranks.ranking import MOST_PAIRED
from reportkit.stats.composite.checks import rankability
from reportkit.stats.composite.fit import Method, fit_composite
from reportkit.stats.composite.ranking import CompositeRanks, rank_composite
from reportkit.stats.ranks import quartile_of

LEVEL, DRAWS, CERTAIN = 0.9, 1000, 0.8
LEAST_COVERAGE = {LEVEL: 0.88, 0.95: 0.93}
METHODS: tuple[Method, ...] = ("published", "calibrated")

PLAIN = Scenario("Plain", 0, by_age=False)
KINDS = {
    "Plain": {},
    "Near-equal": {"spread": 0.15},
    "Near-equal, correlation 0.9": {"spread": 0.25, "correlation": 0.9},
    "Independent": {"correlation": 0, "shared_error": 0},
    "Skewed": {"shape": "skewed"},
    "Heavy tails": {"shape": "heavy"},
    "Size trend": {"size_trend": 0.5},
    "Nothing withheld": {"withheld": False},
}
TABLES = {3: 20, 10: 20, 30: 14, 500: 6}  # for each number of counties

# Each with its number of tables.
SCENARIOS = [
    *(
        (replace(PLAIN, name=name, counties=counties, **changes), tables)  # type: ignore[arg-type]
        for counties, tables in TABLES.items()
        for name, changes in KINDS.items()
    ),
    (Scenario("Ages, covariates", 15, covariates=8), 16),
    (Scenario("Ages, near-equal", 100, spread=0.25), 8),
    (Scenario("Ages, states, size trend, skewed", 500, 8, shape="skewed", size_trend=0.5), 4),
    (Scenario("Ages, states, covariates", 3141, 51, covariates=8), 3),
]


class Accuracy(NamedTuple):
    """Of one table. Each coverage has an entry for each level of `LEAST_COVERAGE`."""

    rank_covered: np.ndarray
    score_covered: np.ndarray
    measures_covered: np.ndarray  # (levels, measures)
    rankability: float
    true_rankability: float
    small_bias: float  # of the smallest quarter's expected ranks, as a share of the table
    squared_error: float  # of the expected rank
    certain: float
    certain_and_right: float
    pairs: np.ndarray  # the shares of all pairs in 95% tiers' wrong order, and separated
    picks: np.ndarray  # wrong picks at both ends: stated, and realised


def assess(counties: Counties, method: Method) -> Accuracy:
    truth, units = counties.true_rank, len(counties.true_rank)
    fit = fit_composite(counties.measures, units, counties.design, counties.group, method)
    top, paired = max(1, min(5, units // 4)), np.arange(units) if units <= MOST_PAIRED else None
    results = [
        rank_composite(fit, DRAWS, 1, level, overall_only=True, threads=1, top=top, paired=paired)
        for level in LEAST_COVERAGE
    ]

    def covered(part: str, true: np.ndarray) -> np.ndarray:
        found = [getattr(result, part) for result in results]
        return np.mean([(one.low <= true) & (true <= one.high) for one in found], axis=-1)

    ranks = results[0].overall
    certain, error = ranks.p_quartile >= CERTAIN, ranks.expected_rank - truth
    # A report also makes one tier where the data support no ranking, which this leaves out.
    tier = find_tiers(ranks, results[0].pairwise, 0.95).tier
    ends = [(end_of(ranks, "top", top), truth), (end_of(ranks, "bottom", top), units + 1 - truth)]
    picks = [(end.expected_wrong, np.sum(place[end.order[:top]] > top)) for end, place in ends]
    return Accuracy(
        covered("overall", truth),
        covered("score", counties.true_score),
        covered("values", counties.true_values),
        rankability(fit).share,
        true_rankability(counties, results[0]),
        error[np.argsort(counties.population)[: max(units // 4, 1)]].mean() / units,
        np.mean(error**2),
        np.mean(certain),
        np.mean(certain & (ranks.quartile == quartile_of(truth, units))),
        np.divide(wrong_way_round(tier, truth), units * (units - 1) / 2),
        np.sum(picks, axis=0),
    )


def true_rankability(counties: Counties, result: CompositeRanks) -> float:
    """The share of the true scores' variance that the estimates do recover, for typical units."""
    third = len(counties.true_score) // 3
    typical = np.argsort(result.score.sd)[third:-third]
    errors = (result.score.mean - counties.true_score)[typical]
    return 1 - np.mean(errors**2) / counties.true_score.var()


def summarise(scenario: Scenario, tables: int, method: Method) -> tuple[Accuracy, Accuracy]:
    """The mean over seeded tables, and its Monte Carlo error."""
    # Each scenario has seeds of its own, so that one unlucky table cannot run through them all.
    found = [
        assess(simulate(scenario, [seed, scenario.counties, *scenario.name.encode()]), method)
        for seed in range(tables)
    ]
    columns = list(zip(*found, strict=True))
    return (
        Accuracy(*(np.mean(column, axis=0) for column in columns)),
        Accuracy(*(np.std(column, axis=0, ddof=1) / np.sqrt(tables) for column in columns)),
    )


def rows(starts: str, method: Method) -> Iterator[tuple[str, ...]]:
    def percent(mean: float, error: float) -> str:
        return f"{100 * mean:.0f} ± {100 * error:.0f}"

    for scenario, tables in SCENARIOS:
        if not scenario.name.startswith(starts):
            continue
        mean, error = summarise(scenario, tables, method)
        cells = []
        for at, least in enumerate(LEAST_COVERAGE.values()):
            measures = mean.measures_covered[at]
            worst = measures.argmin()
            for figure, doubt in (
                (mean.rank_covered[at], error.rank_covered[at]),
                (mean.score_covered[at], error.score_covered[at]),
                (measures.mean(), error.measures_covered[at].mean()),
                (measures[worst], error.measures_covered[at, worst]),
            ):
                cells.append(percent(figure, doubt) + (" !" if round(figure, 3) < least else ""))
        yield (
            scenario.name,
            f"{scenario.counties:,}",
            *cells,
            percent(mean.rankability, error.rankability),
            percent(mean.true_rankability, error.true_rankability),
            percent(mean.small_bias, error.small_bias),
            f"{100 * mean.certain_and_right / mean.certain:.0f}" if mean.certain else "none",
            " of ".join(f"{100 * share:.1f}" for share in mean.pairs),
            " against ".join(f"{count:.2f}" for count in mean.picks),
        )


def main(starts: str = "", method: Method = "calibrated") -> None:
    covered = ("ranks", "scores", "measures", "worst measure")
    header = ["Simulated", "Counties"]
    header += [f"{level:.0%}: {name}" for level in LEAST_COVERAGE for name in covered]
    header += ["Rankability", "Recovered", "Bias of the smallest", "Certain calls right"]
    header += ["Pairs wrong, of those separated", "Wrong picks: stated, realised"]
    print_table(header, rows(starts, method))


if __name__ == "__main__":
    main(*sys.argv[1:])  # type: ignore[arg-type]
