"""Posterior predictive checks: could the fitted model have produced data as spread out as these?"""

from dataclasses import dataclass

import numpy as np

from reportkit.stats.composite.draws import Chunk, chunk_sizes
from reportkit.stats.composite.fit import CompositeFit
from reportkit.stats.composite.measures import Part
from reportkit.stats.families import inverse_link
from reportkit.stats.threads import one_thread

FEWEST_UNITS = 4  # for an interquartile range


@dataclass(frozen=True, eq=False)
class SpreadCheck:
    """The interquartile range of one measure's raw figures, on its own scale."""

    observed: float
    replicated: np.ndarray
    p_value: float  # the share of replicates at least as spread out; near 0 or 1 is a poor fit
    units: int


def check_spread(
    fit: CompositeFit, seed: int, replicates: int = 200
) -> tuple[SpreadCheck | None, ...]:
    """One check a measure; none where it is smoothed already or too few units have figures."""
    seen = np.zeros(fit.has_data.shape, bool)
    observed = np.zeros(seen.shape)
    for part in fit.inputs:
        seen[part.measure, part.unit] |= ~part.observations.censored & (not part.smoothed)
        observed[part.measure, part.unit] += _figures(part, part.observations.midpoints)
    checked = np.flatnonzero(seen.sum(axis=1) >= FEWEST_UNITS).tolist()
    ranges: dict[int, list[float]] = {measure: [] for measure in checked}
    with one_thread():
        for number, draws in enumerate(chunk_sizes(fit, replicates)):
            tables = _replicate(fit, Chunk(fit, seed, number, draws))
            for measure in checked:
                ranges[measure].extend(_interquartile_range(tables[measure][:, seen[measure]]))

    def check(measure: int) -> SpreadCheck:
        actual = float(_interquartile_range(observed[measure, seen[measure]]))
        replicated = np.array(ranges[measure])
        p_value = float(np.mean(replicated >= actual))
        return SpreadCheck(actual, replicated, p_value, int(seen[measure].sum()))

    return tuple(check(measure) if measure in ranges else None for measure in range(len(seen)))


def _replicate(fit: CompositeFit, chunk: Chunk) -> np.ndarray:
    """(measures, draws, units) of raw figures. A suppressed cell stays at its range's middle."""
    tables = np.zeros((len(fit.measures), *chunk.predictors.shape[1:]))
    for part, predictors in zip(fit.inputs, chunk.predictors, strict=True):
        rows = part.observations
        eta = part.centre + part.scale * predictors[:, part.unit].astype(float)
        mean = inverse_link(rows.family, eta)
        if rows.family == "binomial":
            trials = np.maximum(np.rint(rows.size), 1)  # an effective sample size need not be whole
            y = chunk.rng.binomial(trials.astype(int), mean) * (rows.size / trials)
        elif rows.family == "poisson":
            y = chunk.rng.poisson(mean * rows.size)
        else:
            y = chunk.rng.normal(mean, np.sqrt(rows.size))
        y = np.where(rows.censored, rows.midpoints, y)
        tables[part.measure][:, part.unit] += _figures(part, y)
    return tables


def _figures(part: Part, y: np.ndarray) -> np.ndarray:
    if part.observations.family == "normal":
        return part.weight * inverse_link(part.link_family, y)
    return part.weight * y / part.observations.size


def _interquartile_range(values: np.ndarray) -> np.ndarray:
    lower, upper = np.quantile(values, [0.25, 0.75], axis=-1)
    return upper - lower
