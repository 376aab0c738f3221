"""People within units: case-mix coefficients, how well they predict, and cases that cluster.

People are compared only with others in their own unit, given that unit's total. So the
coefficients do not absorb a unit's quality, even if better units treat sicker people, and they
stay unbiased when units are left out on account of their totals. Prediction is checked on people
whom the model has not seen (Steyerberg, 2019), and a `score` there is a linear predictor.
"""

from dataclasses import dataclass, replace

import numpy as np

from reportkit.stats.families import Array, Observations, expit
from reportkit.stats.mixed import typical_contrasts
from reportkit.stats.own import SLOPE_PRIOR_SD, levels_of, shifted, summing_by, unit_means
from reportkit.stats.tally import CELLS_IN_CACHE, runs

# On a typical contrast, in link scales (Gelman and others, 2008). It tames a rare category.
WEAK_PRIOR_SD = 2.5
_RISK_RESOLUTION = 0.01  # in log odds: people this close in risk are added together
_LEVELS = np.linspace(-20, 20, 2001)

FOLDS = 10


@dataclass(frozen=True, eq=False)
class Slopes:
    values: np.ndarray  # (terms,)
    root: np.ndarray  # (terms, terms): their covariance is root @ root.T


def informative(observations: Observations, unit: np.ndarray) -> np.ndarray:
    """The rows of units in which outcomes are known, and are not all the same."""
    known = ~observations.censored
    if not observations.family.is_count:
        return known
    events, size = (summing_by(unit)(v * known) for v in (observations.y, observations.size))
    return known & ((events > 0) & (events < observations.family.ceiling(size)))[unit]


def within_slopes(
    observations: Observations,
    unit: Array,
    design: Array,
    conditional: bool = True,
    rows: Array | None = None,
    start: Array | None = None,
) -> Slopes:
    """Return the slopes of a regression with a level for each unit.

    Plain maximum likelihood overstates the slopes when units are small. `conditional` removes
    that by Cox and Reid's (1987) approximation to the likelihood given the units' totals.
    `rows` are the observations' in `design`, and `start` is a first guess at the slopes.
    """
    useful, rows = informative(observations, unit), np.arange(len(unit)) if rows is None else rows
    spread = typical_contrasts(design, rows)[1]
    prior_sd = WEAK_PRIOR_SD if conditional else SLOPE_PRIOR_SD
    prior = np.eye(len(spread)) / (prior_sd * observations.link_scale) ** 2
    slopes, information, levels = spread * (0 if start is None else start), prior, None
    data, rows = observations.take(useful), rows[useful]
    unit = (np.cumsum(np.bincount(unit, useful) > 0) - 1)[unit[useful]]
    for _ in range(100 if useful.any() else 0):
        adjusted = shifted(data, (design @ (slopes / spread))[rows])
        levels = levels_of(adjusted, unit, levels)[0]
        score, weight, weight_slope = adjusted.derivatives(levels[unit])
        if conditional:
            score = score + weight_slope / (2 * summing_by(unit)(weight)[unit])
        means = unit_means(design, weight, unit, rows)
        gradient, information = within_sums(design, rows, means, unit, score, weight)
        information = information / np.outer(spread, spread) + prior
        step = np.linalg.solve(information, gradient / spread - prior @ slopes)
        longest = np.abs(step).max() / observations.link_scale
        step /= max(1, longest)
        slopes, levels = slopes + step, levels - means @ (step / spread)
        if longest < 1e-5:  # the next step would be about its square
            break
    return Slopes(slopes / spread, np.linalg.cholesky(np.linalg.inv(information)) / spread[:, None])


def within_sums(
    design: Array, rows: Array, means: Array, unit: Array, score: Array, weight: Array
) -> tuple[np.ndarray, np.ndarray]:
    """Return the slopes' score and information, from `rows` taken about their units' `means`."""
    gradient, information = np.zeros(design.shape[1]), np.zeros((design.shape[1],) * 2)
    for part in runs(len(unit), len(gradient), CELLS_IN_CACHE):
        inside = design.take(rows[part], axis=0)
        inside -= means.take(unit[part], axis=0)
        gradient += score[part] @ inside
        inside *= np.sqrt(weight[part])[:, None]
        information += inside.T @ inside
    return gradient, information


def fill_gaps(
    design: np.ndarray, people: np.ndarray, slopes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the design with each NaN at the value that its row's known terms imply, and the
    variance that this leaves in `design @ slopes`.

    It is a linear regression among the rows with no gap. Neither outcomes nor units enter it, since
    gaps often go with both.
    """
    lacking, variance = np.isnan(design @ np.ones(len(slopes))), np.zeros(len(design))
    if not lacking.any():
        return design, variance
    whole = np.flatnonzero(~lacking)
    weight, as_one = people[whole] / people[whole].sum(), np.zeros(len(whole), int)
    (mean,) = unit_means(design, weight, as_one, whole)
    covariance = within_sums(design, whole, mean[None], as_one, weight, weight)[1]
    precision = np.linalg.inv(covariance + np.diag(1e-6 * np.diag(covariance) + 1e-12))
    filled, rows = design.copy(), np.flatnonzero(lacking)
    packed = np.packbits(np.isnan(design[rows]), axis=1)  # rows sort far faster as strings of bytes
    pattern = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_inverse=True)[1]
    for some in np.split(rows[np.argsort(pattern)], np.bincount(pattern).cumsum()[:-1]):
        absent = np.isnan(design[some[0]])
        left = np.linalg.inv(precision[np.ix_(absent, absent)])
        known = np.nan_to_num(design[some] - mean)
        filled[np.ix_(some, absent)] = mean[absent] - known @ precision[:, absent] @ left
        variance[some] = slopes[absent] @ left @ slopes[absent]
    return filled, variance


def marginal_log_odds(log_odds: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Return the log odds of the mean risk, where log odds are normal with this variance."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(9)
    spread = log_odds[:, None] + np.sqrt(variance)[:, None] * nodes
    return np.log(expit(spread) @ weights) - np.log(expit(-spread) @ weights)


class StandardRate:
    """A level's rate: the average risk that it would give everyone, with their own offsets."""

    def __init__(self, offset: np.ndarray, people: np.ndarray) -> None:
        band = np.unique(np.rint(offset / _RISK_RESOLUTION), return_inverse=True)[1]
        weight = np.bincount(band, people)
        eta = _LEVELS[:, None] + np.bincount(band, people * offset) / weight
        self._log_odds = np.log(expit(eta) @ weight) - np.log(expit(-eta) @ weight)
        # Far from the middle, the rate's log odds run parallel to the level.
        self._gap = self._log_odds - _LEVELS

    def log_odds(self, level: np.ndarray) -> np.ndarray:
        return level + np.interp(level, _LEVELS, self._gap)

    def level(self, log_odds: np.ndarray) -> np.ndarray:
        return log_odds - np.interp(log_odds, self._log_odds, self._gap)


def deflated(observations: Observations, design_effect: np.ndarray | float) -> Observations:
    """The same figures, with each variance multiplied: counts shrink to their effective size."""
    if not observations.family.is_count:
        return replace(observations, size=observations.size * design_effect)
    y_max = None if observations.y_max is None else observations.y_max / design_effect
    y, size = observations.y / design_effect, observations.size / design_effect
    return replace(observations, y=y, size=size, y_max=y_max)


def cluster_correlation(
    observations: Observations, unit: np.ndarray, cluster: np.ndarray, cases: np.ndarray
) -> float:
    """How alike two outcomes in one cluster are, beyond their unit and their case mix.

    It is the correlation that makes the units' variances add up to their cluster-robust ones.
    With nothing to estimate it from it is 1, which counts each cluster as a single case.
    `cases` is how many each row stands for.
    """
    owner = np.zeros(cluster.max() + 1, np.intp)
    owner[cluster] = unit
    score, weight, _ = observations.derivatives(levels_of(observations, unit)[0][unit])
    residual, apart = np.bincount(cluster, score), np.bincount(cluster, weight)
    together = np.bincount(cluster, np.sqrt(weight * cases)) ** 2
    # A cluster draws its unit's level towards itself, which hides part of its residual.
    leverage = apart / np.maximum(np.bincount(unit, weight)[owner], 1e-300)
    usable = (np.bincount(cluster, informative(observations, unit)) > 0) & (leverage < 0.999)
    possible = (together - apart)[usable].sum()
    if possible <= 1e-9 * apart.sum():
        return 1.0
    excess = residual[usable] ** 2 / (1 - leverage[usable]) - apart[usable]
    return float(np.clip(excess.sum() / possible, 0, 1))


def design_effects(
    size: np.ndarray, unit: np.ndarray, cluster: np.ndarray, correlation: float
) -> np.ndarray:
    """Kish's 1 + (m - 1) ρ for each unit, where m is the size of its average case's cluster."""
    mates = np.bincount(unit, size * np.bincount(cluster, size)[cluster]) / np.bincount(unit, size)
    return 1 + (mates - 1) * correlation


def held_out_scores(
    data: Observations, unit: Array, design: Array, rows: Array, slopes: Array
) -> Array:
    """Return each row's score from slopes fitted without its tenth of the units.

    `rows` are the data's in `design`. Each refit is one Newton step from `slopes`, which is exact
    for normal data.
    """

    def sums_in(fold: Array) -> tuple[Array, Array]:
        theirs, own = rows[fold], unit[fold] // FOLDS
        adjusted = shifted(data.take(fold), fitted[theirs])
        score, weight, _ = adjusted.derivatives(levels_of(adjusted, own)[0][own])
        means = unit_means(design, weight, own, theirs)
        return within_sums(design, theirs, means, own, score, weight)

    fitted, tenth = design @ slopes, unit % FOLDS
    folds = [np.flatnonzero(tenth == k) for k in range(min(FOLDS, unit.max() + 1))]
    sums, (centre, contrast) = list(map(sums_in, folds)), typical_contrasts(design, rows)
    prior = np.diag(contrast / (WEAK_PRIOR_SD * data.link_scale)) ** 2
    whole, scores = prior + sum(information for _, information in sums), np.zeros(len(unit))
    for fold, (gradient, information) in zip(folds, sums, strict=True):
        refitted = slopes - np.linalg.solve(whole - information, gradient)
        scores[fold] = design.take(rows[fold], axis=0) @ refitted - centre @ refitted
    return scores


def c_statistic(observations: Observations, scores: np.ndarray) -> float:
    """Return the chance that one who had the event outscores one who did not. A tie is a half."""
    step = np.unique(scores, return_inverse=True)[1]
    events = np.bincount(step, observations.y)
    others = np.bincount(step, observations.size) - events
    return float(events @ (others.cumsum() - others / 2) / (events.sum() * others.sum()))


def calibration_slope(observations: Observations, scores: np.ndarray) -> tuple[float, float]:
    """Return the slope of the outcome on the scores, with its standard error (Cox, 1958)."""
    as_one = np.zeros(len(scores), int)
    fit = within_slopes(observations, as_one, scores[:, None], False, start=np.ones(1))
    return float(fit.values[0]), float(fit.root[0, 0])
