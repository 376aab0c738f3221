"""How well a case-mix model predicts people whom it has not seen (Steyerberg, 2019).

Rows are people, or several who share a unit and a case mix. A `score` is a linear predictor.
"""

import numpy as np

from reportkit.stats.case_mix import WEAK_PRIOR_SD, within_slopes, within_sums
from reportkit.stats.families import Observations
from reportkit.stats.mixed import typical_contrasts
from reportkit.stats.own import levels_of, shifted, unit_means

FOLDS = 10


def held_out_scores(
    observations: Observations, unit: np.ndarray, design: np.ndarray, slopes: np.ndarray
) -> np.ndarray:
    """Return each row's score from slopes fitted without its tenth of the units.

    Each refit is one Newton step from `slopes`, which is exact for normal data.
    """
    adjusted, fold = shifted(observations, design @ slopes), unit % FOLDS
    score, weight, _ = adjusted.derivatives(levels_of(adjusted, unit)[0][unit])
    means, (centre, contrast) = unit_means(design, weight, unit), typical_contrasts(design)
    parts = [np.flatnonzero(fold == k) for k in range(min(FOLDS, unit.max() + 1))]
    sums = [within_sums(design[r], means, unit[r], score[r], weight[r]) for r in parts]
    prior = np.diag(contrast / (WEAK_PRIOR_SD * observations.link_scale)) ** 2
    whole, scores = prior + sum(information for _, information in sums), np.zeros(len(unit))
    for rows, (gradient, information) in zip(parts, sums, strict=True):
        refitted = slopes - np.linalg.solve(whole - information, gradient)
        scores[rows] = design[rows] @ refitted - centre @ refitted
    return scores


def c_statistic(observations: Observations, scores: np.ndarray) -> float:
    """Return the chance that one who had the event outscores one who did not. A tie is a half."""
    step = np.unique(scores, return_inverse=True)[1]
    events = np.bincount(step, observations.y)
    others = np.bincount(step, observations.size) - events
    return float(events @ (others.cumsum() - others / 2) / (events.sum() * others.sum()))


def calibration_slope(observations: Observations, scores: np.ndarray) -> tuple[float, float]:
    """Return the slope of the outcome on the scores, with its standard error (Cox, 1958)."""
    fit = within_slopes(observations, np.zeros(len(scores), int), scores[:, None], False)
    return float(fit.values[0]), float(fit.root[0, 0])
