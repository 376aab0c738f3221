"""The chance that one unit is worse than another, and the expected ranks that follow.

Higher scores are better. In every matrix, entry [i, k] is the chance that i is worse than k,
and the diagonal is one half, so an expected rank is a row's sum plus one half.
"""

import numpy as np
from scipy.special import ndtr

from reportkit.stats.tally import runs

# Past this many units, expected ranks come from quadrature, whose cost is not quadratic.
CLOSED_FORM_UNITS = 3000


def normal_pairwise(
    mean: np.ndarray, variance: np.ndarray, rows: slice = slice(None)
) -> np.ndarray:
    """Return the (units, units) chances for independent normal scores, or these rows of them."""
    variance = drawable_sd(mean, variance) ** 2
    return ndtr((mean - mean[rows, None]) / np.sqrt(variance + variance[rows, None]))


def normal_expected_ranks(mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Expected ranks of independent normal scores, without holding every pair."""
    if len(mean) > CLOSED_FORM_UNITS:
        steps = np.linspace(-5, 5, 101)
        edges = mean[:, None] + drawable_sd(mean, variance)[:, None] * steps
        mass = np.diff(ndtr(steps)) / (2 * ndtr(5) - 1)
        return histogram_expected_ranks(edges, np.tile(mass, (len(mean), 1)))
    blocks = (normal_pairwise(mean, variance, rows) for rows in runs(len(mean), len(mean)))
    return 0.5 + np.concatenate([block.sum(axis=1) for block in blocks])


def drawable_sd(mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """SDs with a floor far below any real one, so that equal scores are ranked at random."""
    return np.maximum(np.sqrt(variance), 1e-9 * (np.abs(mean).max() or 1))


def histogram_expected_ranks(edges: np.ndarray, mass: np.ndarray) -> np.ndarray:
    """Expected ranks of independent scores, each uniform between neighbouring edges of its row.

    `edges` is (units, cells + 1) and `mass` is (units, cells).
    """
    points, at = np.unique(edges, return_inverse=True)
    at, steps = at.reshape(edges.shape), np.diff(points)
    density = np.diff(edges, axis=1)
    np.divide(mass, density, out=density, where=density > 0)
    jumps = np.diff(density, axis=1, prepend=0, append=0)
    crowding = np.cumsum(np.bincount(at.ravel(), jumps.ravel()))[:-1]
    del jumps
    # The expected number of units below a point is piecewise linear, so its integral is exact.
    between = crowding * steps
    area = np.append(0, np.cumsum(steps * (np.cumsum(between) - between / 2)))
    return len(mass) + 0.5 - np.einsum("uc,uc->u", density, np.diff(area[at], axis=1))


class PairwiseTally:
    """Counts, chunk by chunk, how often each of the `chosen` units is worse than each other."""

    def __init__(self, chosen: np.ndarray, twins: np.ndarray | None = None) -> None:
        self.chosen, self.draws = chosen, 0
        self.twins = np.arange(len(chosen)) if twins is None else twins[chosen]
        self.worse = np.zeros((len(chosen), len(chosen)))

    def add(self, chunk: np.ndarray) -> None:
        """Compare within each row of a (draws, units) array of scores."""
        scores = chunk.take(self.chosen, axis=1)
        for part in runs(len(scores), 1, 255):  # the most that a byte can count
            worse = scores[part, :, None] < scores[part, None, :]
            self.worse += worse.view(np.uint8).sum(axis=0, dtype=np.uint8)
        self.draws += len(chunk)

    def chances(self, expected_rank: np.ndarray | None = None) -> np.ndarray:
        """The (chosen, chosen) chances.

        Where every unit was chosen, their exact `expected_rank` removes the part of the
        Monte Carlo error that would keep the rows from adding up to it.
        """
        same = self.twins[:, None] == self.twins
        pool = same / same.sum(axis=1, keepdims=True)
        lead = pool @ (self.worse - self.worse.T) @ pool / (2 * self.draws)
        if expected_rank is not None and len(expected_rank) == len(lead):
            noise = np.maximum(0.25 - lead**2, 0)
            missing = expected_rank[self.chosen] - (len(lead) + 1) / 2 - lead.sum(axis=1)
            shift = np.linalg.lstsq(np.diag(noise.sum(axis=1)) - noise, missing, rcond=1e-9)[0]
            lead += noise * np.clip(shift[:, None] - shift, -1, 1)
        return 0.5 + np.round((lead - lead.T) / 2, 12)
