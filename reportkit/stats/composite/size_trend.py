"""Whether small units truly differ from large ones, so that each should be compared with its like.

Small units are pulled hardest towards the average. If theirs is another average, they are all
placed too well or too badly.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from reportkit.stats.composite.gaussian import Layout, condition, gather
from reportkit.stats.composite.measures import IndexMeasure
from reportkit.stats.composite.separate import Separate
from reportkit.stats.mixed import standardise

FEWEST_UNITS = 10
# The chances of a false alarm: in the index as a whole, and in any one of its parts.
INDEX_LEVEL, PARTS_LEVEL = 0.04, 0.01
# An estimate's error often follows from its value. It shows size only if it varies this much more.
ERROR_SPREAD = 4


def log_sizes(
    measures: Sequence[IndexMeasure], units: int, population: np.ndarray | None = None
) -> np.ndarray:
    """Each unit's log size: the mean of its population's and its denominators', each centred."""
    found = [] if population is None else [np.log(population)]
    for measure in measures:
        rows = measure.observations
        size = rows.size
        if not rows.family.is_count:
            size = 1 / size
            logs = rows.y if measure.logged else np.log(rows.y) if rows.y.min() > 0 else 0
            if np.log(size).std() < ERROR_SPREAD * np.std(logs):
                continue
        totals = np.bincount(measure.unit, size, units)
        found.append(np.log(totals, out=np.full(units, np.nan), where=totals > 0))
    # Where small units lack a measure, its own mean is too high a centre, so each follows the rest.
    total, count = np.zeros((2, units))
    for logs in sorted(found, key=lambda logs: np.isnan(logs).sum()):
        known = ~np.isnan(logs)
        both = known & (count > 0)
        centre = np.mean(logs[both] - total[both] / count[both]) if both.any() else np.nanmean(logs)
        total[known] += logs[known] - centre
        count += known
    return total / np.maximum(count, 1)


def shows_trend(weights: np.ndarray, layout: Layout, separate: Separate, size: np.ndarray) -> bool:
    """A score test for log size as a further covariate. `weights` are the parts', signed."""
    if len(size) < FEWEST_UNITS or np.ptp(size) < 1e-6:
        return False
    modes, (precision, pull) = separate.modes, separate.sites
    expected = layout.design @ modes.coefficients + modes.groups[layout.group]
    damping = 1 / (1 + precision * np.diag(separate.covariances.unit))
    scores = np.zeros(pull.shape)
    for index, root in enumerate(np.sqrt(precision * damping).T):
        slopes = np.linalg.lstsq(root[:, None] * layout.design, root * size)[0]
        left = size - layout.design @ slopes
        residual = (pull - precision * expected)[:, index] * damping[:, index]
        if np.abs(root * left).max() > 1e-6 * root.max():
            scores[:, index] = residual * left / np.linalg.norm(root * left)
    scores = np.column_stack([scores @ weights, scores])
    # Units are independent, so their own squares give each sum's SD however the parts correlate.
    # Data that happen to scatter less than chance are held to the model's SD.
    least = np.append(np.linalg.norm(weights), np.ones(len(weights)))
    p_values = 2 * ndtr(-np.abs(scores.sum(axis=0)) / np.linalg.norm(scores, axis=0).clip(least))
    return bool(p_values[0] < INDEX_LEVEL or p_values[1:].min() < PARTS_LEVEL / len(weights))


def with_size(layout: Layout, separate: Separate, size: np.ndarray) -> tuple[Layout, Separate]:
    """Log size as the last term, and the separate fits' effects found again beside it."""
    term = standardise(size[:, None], len(size))[0][1]
    layout = Layout(np.column_stack([layout.design, term]), layout.group, sized=True)
    evidence = gather(separate.sites, np.eye(len(separate.fits)))
    return layout, replace(separate, modes=condition(layout, evidence, separate.covariances).mean)
