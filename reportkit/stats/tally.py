"""The one pass over a posterior's draws. No chunk is kept, so memory does not grow with them.

Draws are stratified, as in a Latin hypercube (McKay, Beckman and Conover, 1979). Each is still
exact, but a unit's averages and tail shares are far less noisy.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import TypeVar

import numpy as np
from numpy.polynomial import chebyshev

from reportkit.stats.threads import one_thread
from reportkit.workers import workers

Chunk = TypeVar("Chunk")
CHUNK_CELLS = 300_000  # small enough to stay in the processor's cache
CELLS_IN_CACHE = 50_000  # and in a core's own, for work with many temporaries
_DEGREE, _TAIL_SLICES = 13, 2


def tally_all(chunks: Iterable[Chunk], add: Callable[[Chunk], object]) -> None:
    """Have `add` count each chunk in turn, on another thread, while the next is being drawn."""
    with one_thread(), workers() as counter:
        counting = None
        for chunk in chunks:
            if counting:
                counting.result()
            counting = counter.submit(add, chunk)
        if counting:
            counting.result()


def stratified_uniforms(rng: np.random.Generator, rows: int, draws: int) -> np.ndarray:
    """(rows, draws) numbers between 0 and 1, ascending along each row, one in each slice."""
    return (np.arange(draws) + _offsets(rng, rows)) / draws


@one_thread()
def stratified_normals(rng: np.random.Generator, rows: int, draws: int) -> np.ndarray:
    """Return the normal quantiles of `stratified_uniforms`, to about 13 places.

    Away from the tails, a slice's quantile is smooth in the row's offset. So it is interpolated
    from Chebyshev nodes, by one matrix product, which is several times as quick as `ndtri`.
    """
    from scipy.special import ndtri  # a sheet needs no SciPy

    offsets, slices = _offsets(rng, rows), np.arange(draws)
    normals = chebyshev.chebvander(2 * offsets[:, 0] - 1, _DEGREE) @ _quantile_series(draws)
    tails = (slices < _TAIL_SLICES) | (slices >= draws - _TAIL_SLICES)
    normals[:, tails] = ndtri((slices[tails] + offsets) / draws)
    return normals


@lru_cache(maxsize=4)
def _quantile_series(draws: int) -> np.ndarray:
    from scipy.special import ndtri

    nodes = chebyshev.chebpts1(_DEGREE + 1)
    shares = (np.arange(draws) + (nodes[:, None] + 1) / 2) / draws
    return chebyshev.chebfit(nodes, ndtri(shares), _DEGREE)


def _offsets(rng: np.random.Generator, rows: int) -> np.ndarray:
    return rng.uniform(1e-9, 1 - 1e-9, (rows, 1))


def shuffled(rng: np.random.Generator, values: np.ndarray) -> np.ndarray:
    """Each row in its own random order, in place."""
    return rng.permuted(values, axis=-1, out=values)


def runs(length: int, cells_each: int, cells: int = CHUNK_CELLS, fewest: int = 1) -> list[slice]:
    """Return slices that cut `length` items of `cells_each` into runs of about so many `cells`."""
    step = max(fewest, cells // max(cells_each, 1))
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def in_chunks(block: np.ndarray) -> Iterator[np.ndarray]:
    """Return pieces of a (draws, units) block."""
    return (block[rows] for rows in runs(len(block), block.shape[1], fewest=8))


def sum_by(labels: np.ndarray, values: np.ndarray, length: int) -> np.ndarray:
    """Add up the last axis of `values` by label, into at least `length` totals."""
    if values.ndim == 1:
        return np.bincount(labels, values, length)
    return np.array([sum_by(labels, row, length) for row in values])
