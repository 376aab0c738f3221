"""10,000 draws of five measures for 3,141 counties, against NumPy's bare minimum for that job."""

from functools import partial

import numpy as np

from benchmarks.county_frame import health_outcomes, read_frame
from benchmarks.timing import Timing, hardware, print_table, time_call, verdict
from reportkit.stats.composite.fit import fit_composite
from reportkit.stats.composite.ranking import rank_composite

DRAWS, PEER_CHUNK, TARGET = 10_000, 100, 0.75


def peer(measures: int, units: int) -> None:
    """One thread that generates the normals and argsorts one table of scores a draw."""
    rng = np.random.default_rng(0)
    for _ in range(DRAWS // PEER_CHUNK):
        np.argsort(rng.standard_normal((measures, PEER_CHUNK, units))[0], axis=1)


def main() -> None:
    frame = read_frame()
    measures, units = health_outcomes(frame), len(frame.group)
    fit = fit_composite(measures, units, frame.design, frame.group)
    rank = partial(rank_composite, fit, DRAWS, seed=1, level=0.9)
    baseline = time_call(partial(peer, len(measures), units))

    def row(name: str, timing: Timing, target: float | None = None) -> tuple[str, ...]:
        ratio = timing.seconds / baseline.seconds
        outcome = f"{target}: {verdict(ratio <= target)}" if target else "none"
        return name, f"{timing.seconds:.2f}", f"{timing.cpu_seconds:.2f}", f"{ratio:.2f}", outcome

    index = partial(rank, overall_only=True)
    print(f"{hardware()}; the joint model with covariates\n")
    print_table(
        ["Work", "Seconds", "CPU seconds", "Ratio to NumPy", "Target"],
        [
            row("NumPy: normals and argsort only, one thread", baseline),
            row("Index ranked, measures summarised", time_call(index), TARGET),
            row("The same on one thread", time_call(partial(index, threads=1))),
            row("Also ranks within states, by two domains and adjusted", time_call(rank)),
        ],
    )


if __name__ == "__main__":
    main()
