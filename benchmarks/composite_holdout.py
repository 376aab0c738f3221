"""On the real 2010 counties: hide some figures, and see how well each method predicts them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.composite_calibration import LEVEL, METHODS
from benchmarks.county_frame import WEIGHTS, health_outcomes, read_frame
from benchmarks.timing import print_table
from reportkit.stats.composite.draws import sample_composite
from reportkit.stats.composite.fit import fit_composite
from reportkit.stats.composite.measures import IndexMeasure

DRAWS = 400
# Each measure is hidden in one fifth of the counties. The three survey measures go together.
FIFTHS = [0, 1, 1, 1, 2]


def keep(measure: IndexMeasure, rows: np.ndarray) -> IndexMeasure:
    return replace(measure, observations=measure.observations.take(rows), unit=measure.unit[rows])


def rows() -> Iterator[tuple[str, ...]]:
    frame, rng = read_frame(), np.random.default_rng(0)
    measures, units = health_outcomes(frame), len(frame.group)
    fifth = rng.permutation(units) % 5
    masks = [fifth[measure.unit] == one for measure, one in zip(measures, FIFTHS, strict=True)]
    shown = [keep(measure, ~mask) for measure, mask in zip(measures, masks, strict=True)]
    values = {
        method: sample_composite(
            fit_composite(shown, units, frame.design, frame.group, method), DRAWS, seed=1
        ).values
        for method in METHODS
    }
    for index, name in enumerate(WEIGHTS):
        hidden = keep(measures[index], masks[index])
        truth, variance = hidden.observations.empirical()
        for method in METHODS:
            eta = hidden.link_family.link(values[method][index][:, hidden.unit])
            tails = [(1 - LEVEL) / 2, (1 + LEVEL) / 2]
            low, high = np.quantile(rng.normal(eta, np.sqrt(variance)), tails, axis=0)
            covered = np.mean((low <= truth) & (truth <= high))
            error = np.sqrt(np.mean((eta.mean(axis=0) - truth) ** 2))
            yield name, str(len(truth)), method, f"{100 * covered:.1f}", f"{error:.3f}"


if __name__ == "__main__":
    print_table(
        ["IndexMeasure", "Hidden", "Method", "Covered, %", "Error on the link scale"], rows()
    )
