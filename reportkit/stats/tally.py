"""The one pass over a posterior's draws. No chunk is kept, so memory does not grow with them.

Each draw is still an exact draw, but a unit's averages and tail shares are far less noisy.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from threading import Lock
from typing import Any, Protocol, TypeVar

import numpy as np

from reportkit.stats.threads import one_thread
from reportkit.workers import workers

Piece = TypeVar("Piece")
Count = Callable[[str, np.ndarray], None]  # adds (draws, units) scores to the tally of that name
Sums = dict[str, np.ndarray]
CHUNK_CELLS = 300_000  # small enough to stay in the processor's cache


class Tally(Protocol):
    def add(self, chunk: Any) -> None: ...


@one_thread()
def run_tallies(
    work: Callable[[Piece, Count], Sums],
    pieces: Iterable[Piece],
    tallies: Mapping[str, Tally],
    threads: int = 1,
    progress: Callable[[int, int], None] | None = None,
) -> Sums:
    """Have `work` count each piece's scores, and add up the sums that it returns.

    The result does not depend on the number of threads: tallies are whole numbers, so their order
    is free, and sums are added in the pieces' order.
    """
    locks = {name: Lock() for name in tallies}

    def count(name: str, scores: np.ndarray) -> None:
        with locks[name]:
            tallies[name].add(scores)

    totals: Sums = {}
    with workers(threads) as pool:
        results = (pool.map if threads > 1 else map)(lambda piece: work(piece, count), pieces)
        for done, sums in enumerate(results, start=1):
            totals = {name: totals.get(name, 0) + values for name, values in sums.items()}
            if progress and isinstance(pieces, Sized):
                progress(done, len(pieces))
    return totals


def tally_all(chunks: Iterable[Any], tallies: Mapping[str, Tally]) -> None:
    """The simplest pass: every tally counts every chunk, while the next one is being drawn."""

    def add(chunk: Any) -> None:
        for tally in tallies.values():
            tally.add(chunk)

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
    return (np.arange(draws) + rng.uniform(1e-9, 1 - 1e-9, (rows, 1))) / draws


def shuffled(rng: np.random.Generator, values: np.ndarray) -> np.ndarray:
    """Each row in its own random order, in place."""
    return rng.permuted(values, axis=-1, out=values)


def in_chunks(block: np.ndarray) -> Iterator[np.ndarray]:
    """Contiguous pieces of a (draws, units) block."""
    step = max(8, CHUNK_CELLS // block.shape[1])
    for start in range(0, len(block), step):
        yield np.ascontiguousarray(block[start : start + step])
