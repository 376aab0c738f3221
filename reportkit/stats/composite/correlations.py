"""Tell correlated truths from correlated sampling errors.

Measures taken on the same people, as in one survey, err together. That part of the covariance of
two measures shrinks as units grow, while the part due to their true values stays, so a regression
over units of different sizes separates the two.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from reportkit.stats.composite.gaussian import Layout
from reportkit.stats.composite.measures import Part
from reportkit.stats.composite.separate import Separate

# Where the prior is centred. Age groups share most of a unit's effect, and a unit that is good on
# one measure of an index tends to be good on the next. Taking them as unrelated narrows intervals.
STRATUM_CORRELATION, MEASURE_CORRELATION = 0.7, 0.5
# Prior SDs of the two correlations. They decide the split only where units are few or equal.
TRUE_SD, ERROR_SD = 0.6, 0.25
SMALLEST_EIGENVALUE = 0.1


def prior_correlation(parts: Sequence[Part]) -> np.ndarray:
    measure, sign = np.transpose([(part.measure, part.sign) for part in parts])
    correlation = np.where(measure[:, None] == measure, STRATUM_CORRELATION, MEASURE_CORRELATION)
    np.fill_diagonal(correlation, 1)
    return correlation * np.outer(sign, sign)


def may_share_errors(parts: Sequence[Part], units: int) -> np.ndarray:
    """(units, parts). Age groups hold different people, and a smoothed figure is not a sample's."""
    cells = np.zeros((units, len(parts)), bool)
    for index, part in enumerate(parts):
        if part.stratum is None and not part.smoothed:
            cells[part.unit, index] = ~part.observations.censored
    return cells


def split_correlations(
    parts: Sequence[Part], layout: Layout, separate: Separate
) -> tuple[np.ndarray, np.ndarray]:
    """Moment estimates of the correlations of unit effects, and of sampling errors."""
    modes, (precision, potential) = separate.modes, separate.sites
    expected = layout.design @ modes.coefficients + modes.groups[layout.group]
    noise_share = 1 / (1 + precision * np.diag(separate.covariances.unit))
    informed = precision > 1e-3
    residual = np.where(informed, potential - precision * expected, 0)
    residual *= np.sqrt(noise_share / np.where(informed, precision, 1))
    shares = np.array([1 - noise_share, noise_share * may_share_errors(parts, len(potential))])
    loadings = np.sqrt(shares) * informed

    estimates = np.array([prior_correlation(parts), np.eye(len(parts))])
    penalty = np.diag([TRUE_SD**-2, ERROR_SD**-2])
    for one, other in combinations(range(len(parts)), 2):
        x = loadings[:, :, one] * loadings[:, :, other]
        surprise = residual[:, one] * residual[:, other] - estimates[:, one, other] @ x
        form, lean = x @ x.T + penalty, x @ surprise
        pair = estimates[:, one, other] + np.linalg.solve(form, lean)
        # Shared people push errors the way that truths go. The opposite sign comes from truths
        # that are less alike in small units, and believing it would narrow intervals falsely.
        if pair[0] * pair[1] < 0:
            pair[:] = estimates[0, one, other] + lean[0] / form[0, 0], 0
        estimates[:, one, other] = estimates[:, other, one] = pair
    return _repair(estimates[0]), _repair(estimates[1])


def error_precision(correlation: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """(units, parts, parts): the inverse correlation of the errors of the cells each unit has."""
    patterns, pattern = np.unique(shared, axis=0, return_inverse=True)
    both = patterns[:, :, None] & patterns[:, None, :]
    return np.linalg.inv(np.where(both, correlation, np.eye(len(correlation))))[pattern.ravel()]


def to_correlation(covariance: np.ndarray) -> np.ndarray:
    sds = np.sqrt(np.diag(covariance))
    return covariance / np.outer(sds, sds)


def _repair(correlation: np.ndarray) -> np.ndarray:
    """Estimates made pair by pair need not form a correlation matrix."""
    values, vectors = np.linalg.eigh(correlation)
    return to_correlation((vectors * np.maximum(values, SMALLEST_EIGENVALUE)) @ vectors.T)
