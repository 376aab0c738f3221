"""Every unit's exact likelihood, tabulated once so that any prior can be tried by one product.

All units share a set of bins, and a prior is the mass it gives to each. The bins are narrow where
most units lie and widen smoothly outwards. Each unit also cuts them into finer cells around its
own estimate, so a unit with ten million trials is resolved as well as one with twenty.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from reportkit.stats.families import Observations
from reportkit.stats.own import OwnEstimates, offset_of
from reportkit.stats.tally import runs

BIN_GROWTH = 0.1  # a distant bin's width over its distance from the centre
MOST_BINS = 250
OWN_CUTS = 2.2 * np.sinh(np.linspace(-1.8, 1.8, 33))  # in standard errors, out to 6.5
OFFSET_RESOLUTION = 0.02  # rows of a unit whose offsets are this close are added together


@dataclass(frozen=True, eq=False)
class LikelihoodGrid:
    """Likelihoods are scaled by a constant for each unit."""

    edges: np.ndarray  # (bins + 1,)
    likelihood: np.ndarray  # (units, bins): the average over each bin
    cell_edges: np.ndarray  # (units, cells + 1)
    cell_bin: np.ndarray  # (units, cells): the bin that holds each cell
    cell_likelihood: np.ndarray  # (units, cells): each cell's part of its bin's average

    def blocks(self, cells_each: int) -> list[slice]:
        """Runs of units small enough to work on in the processor's cache."""
        return runs(len(self.likelihood), cells_each)

    def log_marginal(self, priors: np.ndarray) -> np.ndarray:
        """The log likelihood of all the data under each row of (priors, bins) masses."""
        total = np.zeros(len(priors))
        for units in self.blocks(len(priors)):
            marginal = self.likelihood[units] @ priors.T
            marginal += 1e-300
            total += np.log(marginal, out=marginal).sum(axis=0)
        return total

    def sloped(self, prior: np.ndarray) -> "LikelihoodGrid":
        """A grid in which every prior slopes inside each bin as this (bins,) one does.

        Otherwise a precise unit near the edge of a bin would be pulled across by the step.
        """
        widths = np.diff(self.edges)
        rise = np.pad(np.gradient(np.log(prior / widths)[1:-1]), 1)
        slope = 2 * np.tanh(np.clip(rise / 2, -2, 2)) / widths
        cells = (self.cell_edges[:, 1:] + self.cell_edges[:, :-1]) / 2
        cells -= (self.edges[:-1] + widths / 2)[self.cell_bin]
        cells *= slope[self.cell_bin]
        cells += 1
        cells *= self.cell_likelihood
        likelihood = _by_bin(cells, self.cell_bin, len(widths))
        return replace(self, likelihood=likelihood, cell_likelihood=cells)


def tabulate(
    observations: Observations,
    unit: np.ndarray,
    own: OwnEstimates,
    centre: float,
    width: float,
    more_edges: ArrayLike = (),
) -> LikelihoodGrid:
    """Bins are at their finest within about `width` of `centre`."""
    cuts = own.mean[:, None] + np.sqrt(own.variance)[:, None] * OWN_CUTS
    ends = np.array([min(cuts.min(), centre - width), max(cuts.max(), centre + width)])
    first, last = np.arcsinh((ends - centre) / width)
    step = max(BIN_GROWTH, (last - first) / MOST_BINS)
    # The end bins take a prior's whole tails, so they lie beyond every unit's own cuts.
    steps = np.arange(np.floor(first / step) - 1, np.ceil(last / step) + 2)
    edges = np.union1d(centre + width * np.sinh(step * steps), more_edges)

    units, bins = len(cuts), len(edges) - 1
    cell_edges = np.hstack([np.broadcast_to(edges, (units, bins + 1)), cuts])
    cell_edges.sort(axis=1)
    cell_bin = np.searchsorted(edges, cell_edges[:, :-1], "right").astype(np.int16) - 1
    cells = _log_likelihood(*merge_rows(observations, unit), cell_edges)
    cells -= cells.max(axis=1, keepdims=True)
    # The floor keeps products clear of subnormal numbers, which are slow.
    np.exp(np.maximum(cells, -300, out=cells), out=cells)
    cells *= np.diff(cell_edges, axis=1)
    cells /= np.diff(edges)[cell_bin]
    return LikelihoodGrid(edges, _by_bin(cells, cell_bin, bins), cell_edges, cell_bin, cells)


def _by_bin(cells: np.ndarray, cell_bin: np.ndarray, bins: int) -> np.ndarray:
    places = cell_bin + bins * np.arange(len(cells))[:, None]
    return np.bincount(places.ravel(), cells.ravel(), len(cells) * bins).reshape(-1, bins)


def merge_rows(
    observations: Observations, unit: np.ndarray, resolution: float = OFFSET_RESOLUTION
) -> tuple[Observations, np.ndarray]:
    """Rows in order of unit, and few enough that millions of people cost little."""
    offset = offset_of(observations)
    if not observations.family.is_count or len(unit) == unit.max() + 1:
        order = np.argsort(unit, kind="stable")
        return observations.take(order), unit[order]
    band = np.rint((offset - offset.min()) / resolution).astype(np.int64)
    censored = observations.censored
    band[censored] = band.max() + 1 + np.arange(censored.sum())
    _, first, row = np.unique(unit * (band.max() + 1) + band, True, True)
    y, size = np.bincount(row, observations.y), np.bincount(row, observations.size)
    offset = np.bincount(row, observations.size * offset) / size
    most = None if observations.y_max is None else np.where(censored, observations.y_max, 0)[first]
    return Observations(observations.family, y, size, offset, most), unit[first]


def _log_likelihood(observations: Observations, unit: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """(units, cells), at the middle of each cell. Rows must be in order of unit."""
    total = np.zeros((len(edges), edges.shape[1] - 1))
    for rows in runs(len(unit), edges.shape[1]):
        present, first = np.unique(unit[rows], return_index=True)
        middles = (edges[unit[rows], 1:] + edges[unit[rows], :-1]) / 2
        values = observations.take(rows).log_likelihood(middles.T).T
        total[present] += values if len(first) == len(values) else np.add.reduceat(values, first)
    return total
