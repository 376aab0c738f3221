"""Latin hypercube sampling: in a block of draws, every unit visits each slice of its range once.

Each draw is still an exact draw, but a unit's averages and tail shares are far less noisy.
"""

from collections.abc import Iterator

import numpy as np

CHUNK_CELLS = 300_000  # small enough to stay in the processor's cache


def stratified_uniforms(rng: np.random.Generator, rows: int, draws: int) -> np.ndarray:
    """(rows, draws) numbers between 0 and 1, ascending along each row, one in each slice."""
    return (np.arange(draws) + rng.uniform(1e-9, 1 - 1e-9, (rows, 1))) / draws


def shuffled(rng: np.random.Generator, values: np.ndarray) -> np.ndarray:
    """Each row in its own random order, in place."""
    return rng.permuted(values, axis=-1, out=values)


def in_chunks(block: np.ndarray) -> Iterator[np.ndarray]:
    """Contiguous pieces of a (draws, units) block."""
    step = max(8, CHUNK_CELLS // block.shape[1])
    for start in range(0, len(block), step):
        yield np.ascontiguousarray(block[start : start + step])
