"""Join measures that each borrowed alone, so that they inform each other and err together.

Each posterior mean is read as a noisy figure for the true level. Part of its noise is sampling
error, which measures share only if they count the same people. The rest is real change, or a real
difference from the neighbours, which measures share as they share their levels.
"""

from collections.abc import Sequence

import numpy as np

from reportkit.stats.borrowing.chain import BorrowedLevels
from reportkit.stats.threads import one_thread

LEAST_RELIABLE, MOST_RELIABLE = 0.05, 0.999
FURTHEST = 3  # in SDs: a mean further out than its reliability allows is taken as more reliable


class Coupled:
    @one_thread()
    def __init__(
        self, parts: Sequence[BorrowedLevels], true: np.ndarray, errors: np.ndarray
    ) -> None:
        """`true` and `errors` are the parts' correlations: of levels, and of sampling errors."""
        mean = np.transpose([part.mean for part in parts])
        variance = np.transpose([part.variance for part in parts])
        from_noise = np.transpose([part.sweeps.from_noise.mean(axis=0) for part in parts])
        own = mean - np.transpose([part.sweeps.expected.mean(axis=0) for part in parts])
        own -= own.mean(axis=0)
        spread = np.sqrt(np.mean(own**2 + variance, axis=0))
        known = np.maximum(1 - variance / spread**2, (own / spread / FURTHEST) ** 2)
        known = np.clip(known, LEAST_RELIABLE, MOST_RELIABLE)
        sampled = np.clip(from_noise / (known * variance), 0, 1)
        noise = errors * _outer(sampled) + true * _outer(1 - sampled)
        with_figures = true * np.sqrt(known)[:, None]
        gain = with_figures @ np.linalg.inv(true * _outer(known) + noise * _outer(1 - known))
        shift = spread * (gain @ (own / spread / np.sqrt(known))[:, :, None])[:, :, 0] - own
        values, vectors = np.linalg.eigh((true - gain @ with_figures.mT) / _outer(1 - known))
        root = (vectors * np.sqrt(np.maximum(values, 0))[:, None]) @ vectors.mT
        mixing = root * np.sqrt(variance[:, :, None] / variance[:, None])
        self.parts, self.mean = parts, (mean + shift).T
        self._mixing = np.ascontiguousarray(mixing.transpose(1, 2, 0), np.float32)
        self._centres = (mean - [part.origin for part in parts]).T.astype(np.float32)

    def departures(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """(parts, draws, units): joint draws, less `mean`."""
        apart = [
            part.around(rng.integers(part.members, size=count), rng) - centre
            for part, centre in zip(self.parts, self._centres, strict=True)
        ]
        return np.einsum("klu,ldu->kdu", self._mixing, np.array(apart))


def _outer(shares: np.ndarray) -> np.ndarray:
    return np.sqrt(shares[:, :, None] * shares[:, None])
