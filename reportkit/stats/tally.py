"""The one pass over a posterior's draws. No chunk is kept, so memory does not grow with them."""

from collections.abc import Callable, Iterable, Mapping, Sized
from threading import Lock
from typing import Any, Protocol, TypeVar

import numpy as np

from reportkit.stats.threads import one_thread
from reportkit.workers import workers

Piece = TypeVar("Piece")
Count = Callable[[str, np.ndarray], None]  # adds (draws, units) scores to the tally of that name
Sums = dict[str, np.ndarray]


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
