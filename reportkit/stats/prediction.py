"""How well a case-mix model predicts people whom it has not seen (Steyerberg, 2019).

Rows are people, or several who share a unit and a case mix. A `score` is a linear predictor.
"""

import numpy as np

from reportkit.stats.case_mix import WEAK_PRIOR_SD, within_slopes
from reportkit.stats.families import Observations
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
    inside = design - unit_means(design, weight, unit)[unit]
    parts = [np.flatnonzero(fold == k) for k in np.unique(fold)]
    information = [(some := inside[rows]).T @ (weight[rows, None] * some) for rows in parts]
    prior = np.diag(design.var(axis=0) + 1e-12) / (WEAK_PRIOR_SD * observations.link_scale) ** 2
    scores, centred = np.zeros(len(unit)), design - design.mean(axis=0)
    for rows, own in zip(parts, information, strict=True):
        step = np.linalg.solve(sum(information) - own + prior, score[rows] @ inside[rows])
        scores[rows] = centred[rows] @ (slopes - step)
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
