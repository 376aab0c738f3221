"""The small-count rule's two numbers, and what follows from them."""

from typing import Any, NamedTuple

import numpy as np


class Rounding(NamedTuple):
    """Counts from 1 to under `below` are withheld, and the rest go to the nearest `multiple`."""

    below: int
    multiple: int

    @property
    def applies(self) -> bool:
        return self.below > 1 or self.multiple > 1

    @property
    def largest(self) -> int:
        """Return the largest count withheld: the last of those that round as a small one does.

        Were 6 and 7 both shown as 5, a part and its total at 5 would leave exactly 1 between them.
        """
        return int(self.nearest(self.below - 1)) + (self.multiple - 1) // 2 if self.below > 1 else 0

    @property
    def reach(self) -> int:
        """Return how far a count can be from its rounded value."""
        return self.multiple // 2

    @property
    def variance(self) -> float:
        """Return that of a rounding error."""
        return (self.multiple**2 - 1) / 12

    def nearest(self, counts: Any) -> Any:
        """Return counts at the nearest multiple. With a multiple of 1 they stay as they are."""
        if self.multiple == 1:
            return counts
        return np.floor(counts / self.multiple + 0.5) * self.multiple


def share_complete(lacking: np.ndarray, known: np.ndarray, below: int) -> np.ndarray:
    """Return the share that is known. A small count of gaps stands at the middle of its range."""
    lacking = np.where((lacking > 0) & (lacking < below), below / 2, lacking)
    return np.round(1 - lacking / np.maximum(known + lacking, 1e-9), 3)
