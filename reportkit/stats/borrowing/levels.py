"""The posterior that a chain leaves, for one measure and for several together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reportkit.stats.tally import runs
from reportkit.stats.threads import one_thread

STRETCHES = 8  # of the chain, whose means differ by its Monte Carlo error
LEAST_RELIABLE, MOST_RELIABLE = 0.05, 0.999
FURTHEST = 3  # in SDs: a mean further out than its reliability allows is taken as more reliable


class Sweeps(NamedTuple):
    """What a sweep of the chain leaves, on the link scale. Several are stacked on a first axis."""

    centres: np.ndarray  # (draws, units): of the latest levels, less their origin
    sds: np.ndarray  # (units,), about those
    expected: np.ndarray  # (units,): see `Shared.expected`; less the origin
    from_noise: np.ndarray  # (units,): the part of each variance that is due to sampling error
    rank_correlation: np.ndarray  # (periods,): of each with the latest, and of neighbours
    variation: np.ndarray  # (6,): the variance components, then the share that depart
    abrupt: np.ndarray  # (units,): whether it changed abruptly in the latest period


@dataclass(frozen=True, eq=False)
class BorrowedLevels:
    """The latest levels, on the link scale: an equal mixture of independent normals."""

    sweeps: Sweeps
    origin: float
    gain: float  # in log likelihood, over units that are all alike but for their departures

    @property
    def members(self) -> int:
        return self.sweeps.centres[:, :, 0].size

    @cached_property
    def mean(self) -> np.ndarray:
        return self.origin + self.sweeps.centres.mean(axis=(0, 1), dtype=float)

    @cached_property
    def variance(self) -> np.ndarray:
        return self.sweeps.centres.var((0, 1), float) + np.mean(self.sweeps.sds**2, axis=0)

    @property
    def chain_error(self) -> np.ndarray:
        """Each mean's Monte Carlo error, in posterior SDs. More draws do not reduce it."""
        means = [part.mean((0, 1)) for part in np.array_split(self.sweeps.centres, STRETCHES)]
        return np.sqrt(np.var(means, axis=0, ddof=1) / STRETCHES / self.variance)

    def draws(self, count: int, seed: int) -> Iterator[np.ndarray]:
        rng = np.random.default_rng(seed)
        members = np.resize(rng.permutation(self.members), count)
        for some in runs(count, len(self.mean), fewest=8):
            yield self.origin + self.around(members[some], rng).astype(float)

    def around(self, members: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A draw from each of these members of the mixture, less `origin`."""
        sweep, draw = np.divmod(members, self.sweeps.centres.shape[1])
        sds = self.sweeps.sds[sweep]
        return self.sweeps.centres[sweep, draw] + sds * rng.standard_normal(sds.shape, np.float32)


class Coupled:
    """Measures that each borrowed alone, joined so that they inform each other and err together.

    Each posterior mean is read as a noisy figure for the true level. Part of its noise is sampling
    error, which measures share only if they count the same people. The rest is real change, or a
    real difference from the neighbours, which measures share as they share their levels.
    """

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
