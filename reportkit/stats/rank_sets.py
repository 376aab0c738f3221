"""Confidence sets for ranks (Mogstad, Romano, Shaikh and Wilhelm), with no model of the units.

A unit's best possible rank is 1 plus the number surely better, and its worst is the number of
units less the number surely worse. A marginal set holds for its own unit, whichever that is.
The simultaneous sets hold for all units at once.

`evidence[i, k]` is the evidence that unit i is better than unit k. A stepdown rejects what
passes a critical value, works that value out again for the comparisons left, and repeats.
Critical values are of two kinds: one for each unit's own comparisons, and one for all jointly.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil
from typing import Literal

import numpy as np
from scipy.special import ndtr, ndtri, xlogy

from reportkit.errors import InputError
from reportkit.stats.families import BINOMIAL, POISSON, Limits, Observations
from reportkit.stats.own import count_range, offset_of
from reportkit.stats.ranks import identical_units
from reportkit.stats.tally import CELLS_IN_CACHE, runs
from reportkit.stats.threads import one_thread

_TERMS = 24  # of a tail's series; what is left is bounded by a geometric series
STEPDOWN_UNITS = 1000  # past this, Holm's method stands in for simulation
PAIRWISE_UNITS = 5000  # and past this, intervals that do not overlap stand in for tests of pairs
_SIMULATED_PAIRS = 200_000_000  # units x units x draws; large tables get fewer draws
_INTEGRATED_UNITS = 100  # past this, simulating marginal sets is the quicker way

Construction = Literal["stepdown", "holm", "bonferroni", "exact-holm", "exact-bonferroni"]
Sets = tuple[Limits, Limits]  # marginal and simultaneous

_CROWDING = 0.1  # in standard errors


def conditional_p(high: Observations, low: Observations, terms: int = _TERMS) -> np.ndarray:
    """The one-sided p-value that `high` has the higher level, given the pair's total count.

    This is Fisher's test for proportions and the binomial test for rates. The tail is summed for
    `terms` terms and the rest is bounded above, so any number of terms gives a valid test.
    The arrays of the two sides must broadcast.
    """
    family, odds = high.family, np.exp(offset_of(high) - offset_of(low))
    if family is POISSON:
        odds = odds * high.size / low.size
        total = high.y + low.y
        log_chance = BINOMIAL.log_base(high.y, total)
        log_chance += high.y * np.log(odds) - total * np.log1p(odds)
    else:
        log_chance = BINOMIAL.log_base(high.y, high.size) + BINOMIAL.log_base(low.y, low.size)
        if np.all(odds == 1):
            log_chance -= BINOMIAL.log_base(high.y + low.y, high.size + low.size)
        else:
            log_chance += _tilt(high, low, odds)

    def next_ratio(moved: int) -> np.ndarray:
        """What moving one more event from `low` to `high` multiplies the chance by."""
        ratio = odds * np.maximum(low.y - moved, 0) / (high.y + (1 + moved))
        if family.is_bounded:
            ratio *= np.maximum(high.size - high.y - moved, 0) / (low.size - low.y + (1 + moved))
        return ratio

    first_ratio = ratio = next_ratio(0)
    series, term = 0.0, 1.0
    for moved in range(1, terms + 1):
        series, term, ratio = series + term, term * np.minimum(ratio, 1), next_ratio(moved)
    tail = np.exp(log_chance) * (series + term / np.maximum(1 - ratio, 1e-12))
    # While the chances still rise, the count is below its mode, and nowhere near significant.
    return np.where(first_ratio < 1, np.minimum(tail, 1), 1)


def _tilt(high: Observations, low: Observations, odds: np.ndarray) -> np.ndarray:
    """The rest of the log chance when the two sides' odds differ by a known factor.

    Take the two rates with those odds under which the total is the expected one. The total is
    then at its mode, whose chance is at least 1 / sqrt(1 + 6.5 variance).
    """
    size = high.size + low.size
    total = np.clip(high.y + low.y, 1e-9 * size, (1 - 1e-9) * size)
    square, linear = odds * (size - total), odds * (high.size - total) + low.size - total
    root = np.sqrt(linear**2 + 4 * square * total) + np.abs(linear)
    low_odds = np.where(linear > 0, 2 * total / root, root / (2 * square))
    log_chance, variance = np.zeros((2, *total.shape))
    for side, side_odds in ((high, odds * low_odds), (low, low_odds)):
        log_chance += xlogy(side.y, side_odds) - side.size * np.log1p(side_odds)
        variance += side.size * side_odds / (1 + side_odds) ** 2
    return log_chance + np.log1p(6.5 * variance) / 2


@dataclass(frozen=True, eq=False)
class RankSets:
    """One entry per unit. Rank 1 is best."""

    marginal_low: np.ndarray
    marginal_high: np.ndarray
    simultaneous_low: np.ndarray
    simultaneous_high: np.ndarray
    may_be_top: np.ndarray  # these units include all of the true top k, at the stated level
    may_be_bottom: np.ndarray
    construction: Construction


@one_thread()
def normal_rank_sets(
    scores: np.ndarray,
    variance: np.ndarray,
    level: float = 0.95,
    top: int | None = None,
    draws: int = 10_000,
    seed: int = 0,
) -> RankSets:
    """For normal estimates, higher being better. `variance` may be a full covariance matrix."""
    scores, variance, units = np.asarray(scores, float), np.asarray(variance, float), len(scores)
    _check(scores, variance)
    own = variance if variance.ndim == 1 else np.diag(variance)
    if np.count_nonzero(variance) == np.count_nonzero(own):
        variance = own
    if not 1 < units <= PAIRWISE_UNITS:

        def limits(tail: float) -> Limits:
            return scores + ndtri(tail) * np.sqrt(own), scores - ndtri(tail) * np.sqrt(own)

        return _assemble(_from_intervals(limits, units, level), top, "bonferroni")

    # In units of the largest error, single precision is ample whatever the scale of the data.
    size = np.sqrt(own.max()) or 1
    scale = _difference_scale(variance / size**2)
    evidence = np.empty(scale.shape, np.float32)
    for rows in runs(units, units, CELLS_IN_CACHE):
        evidence[rows] = (scores[rows, None] - scores) / size * scale[rows]
    fewest_draws = max(1000, ceil(10 / (1 - level)))
    if units**2 * fewest_draws > STEPDOWN_UNITS**2 * 1000:
        critical_values = holm(evidence, level, lambda p: -ndtri(p))
        return _assemble(_from_tests(evidence, *critical_values), top, "holm")

    draws = max(fewest_draws, min(draws, _SIMULATED_PAIRS // units**2))
    errors = _errors(variance / size**2, draws, seed)
    if scores.argmax() < scores.argmin():
        errors = -errors  # so that reversed scores give exactly mirrored sets
    joint = simulated_joint(evidence, scale, errors, level)
    if variance.ndim == 1 and units <= _INTEGRATED_UNITS:
        critical = integrated_own(evidence, variance / size**2, level)
    else:
        critical = simulated_own(evidence, scale, errors, level)
    twins = identical_units(scores, own)
    strictest = np.zeros(units)
    np.maximum.at(strictest, twins, critical)
    return _assemble(_from_tests(evidence, strictest[twins], joint), top, "stepdown")


def count_rank_sets(
    counts: Observations, higher_is_better: bool, level: float = 0.95, top: int | None = None
) -> RankSets:
    """For binomial or Poisson counts, however small, by exact tests of every pair.

    A censored count is taken at whichever of its bounds makes a difference less sure. Offsets
    enter the tests as known odds or rate ratios. `effective_counts` makes one row a unit from
    people's rows.
    """
    if 1 < len(counts) <= PAIRWISE_UNITS:
        evidence = _count_evidence(counts, level)
        evidence = evidence if higher_is_better else evidence.T
        critical_values = holm(evidence, level, lambda p: -np.log(p))
        return _assemble(_from_tests(evidence, *critical_values), top, "exact-holm")

    def limits(tail: float) -> Limits:
        rates = counts.family.exact_limits(*count_range(counts), counts.size, tail)
        with np.errstate(divide="ignore"):
            low, high = (counts.family.link(rate) - offset_of(counts) for rate in rates)
        return (low, high) if higher_is_better else (-high, -low)

    return _assemble(_from_intervals(limits, len(counts), level), top, "exact-bonferroni")


def _check(scores: np.ndarray, variance: np.ndarray) -> None:
    units = len(scores)
    if not units:
        raise InputError("There are no estimates to rank.")
    if variance.shape not in ((units,), (units, units)):
        raise InputError(
            f"{units} estimates need {units} variances or a {units} by {units} covariance matrix, "
            f"not an array of shape {variance.shape}."
        )
    if not (np.isfinite(scores).all() and np.isfinite(variance).all()):
        raise InputError("Estimates and their variances must be finite numbers.")
    if (variance if variance.ndim == 1 else np.diag(variance)).min() < 0:
        raise InputError("A variance cannot be negative.")
    if variance.ndim == 2 and np.abs(variance - variance.T).max() > 1e-8 * variance.max():
        raise InputError("A covariance matrix must be symmetric.")


def _difference_scale(variance: np.ndarray) -> np.ndarray:
    """One over the standard error of each difference."""
    own = variance if variance.ndim == 1 else np.diag(variance)
    scale = np.empty((len(own), len(own)), np.float32)
    for rows in runs(len(own), len(own), CELLS_IN_CACHE):
        separate = own[rows, None] + own
        difference = separate - 2 * variance[rows] if variance.ndim == 2 else separate
        scale[rows] = 1 / np.sqrt(np.maximum(difference, 1e-10 * separate + 1e-40))
    return scale


def _errors(variance: np.ndarray, draws: int, seed: int) -> np.ndarray:
    normals = np.random.default_rng(seed).standard_normal((len(variance), draws))
    if variance.ndim == 1:
        return (normals * np.sqrt(variance)[:, None]).astype(np.float32)
    values, vectors = np.linalg.eigh(variance)
    if values[0] < -1e-6 * values[-1]:
        raise InputError("The covariance matrix is impossible: it is not positive semi-definite.")
    root = vectors * np.sqrt(np.maximum(values, 0)) @ vectors.T
    return (root @ normals).astype(np.float32)


def _count_evidence(counts: Observations, level: float) -> np.ndarray:
    """Minus the log p-value that i's level is above k's, wherever that could matter."""
    units, offset = len(counts), offset_of(counts)
    least, most = (Observations(counts.family, y, counts.size, offset) for y in count_range(counts))
    with np.errstate(divide="ignore"):
        floor, ceiling = (counts.family.link(c.y / c.size) - offset for c in (least, most))
    order = np.argsort(ceiling, kind="stable")
    # Holm's critical p-values all lie between these two.
    strictest, loosest = (1 - level) / units**2, (1 - level) / (units - 1)
    evidence = np.zeros((units, units), np.float32)
    for rows in runs(units, units, CELLS_IN_CACHE):
        high = order[rows]
        low = order[: np.searchsorted(ceiling[order], floor[high].max())]
        p = conditional_p(least.take(high[:, None]), most.take(low), terms=0)
        i, k = np.nonzero((p > strictest) & (p < 3 * loosest))
        p[i, k] = conditional_p(least.take(high[i]), most.take(low[k]))
        evidence[np.ix_(high, low)] = -np.log(p + 1e-300) * (floor[high, None] > ceiling[low])
    return evidence


def _from_tests(evidence: np.ndarray, own: np.ndarray, joint: float) -> Sets:
    def limits(critical: np.ndarray) -> Limits:
        better = np.count_nonzero(evidence > critical, axis=0)
        worse = np.count_nonzero(evidence > critical[:, None], axis=1)
        return 1 + better, len(evidence) - worse

    return limits(own), limits(np.full(len(own), max(joint, own.max()), own.dtype))


def _from_intervals(limits: Callable[[float], Limits], units: int, level: float) -> Sets:
    """A unit is surely better when its interval lies wholly above the other's.

    For all units at once, every limit shares the risk. For one unit, its own two limits take half
    of it, and each other unit can mislead through only one of its limits.
    """
    shared = limits((1 - level) / (2 * units))
    lows, highs = map(np.sort, shared)

    def ranks(low: np.ndarray, high: np.ndarray) -> Limits:
        return 1 + units - np.searchsorted(lows, high, "right"), units - np.searchsorted(highs, low)

    return ranks(*limits((1 - level) / 4)), ranks(*shared)


def _assemble(sets: Sets, top: int | None, name: Construction) -> RankSets:
    k, (marginal, (low, high)) = top or 1, sets
    return RankSets(*marginal, low, high, low <= k, high > len(high) - k, name)


def holm(
    evidence: np.ndarray, level: float, evidence_of: Callable[[np.ndarray], np.ndarray]
) -> tuple[np.ndarray, float]:
    """Return Holm's critical values. `evidence_of` puts a one-sided p-value on their scale."""
    units = len(evidence)

    def critical(left: np.ndarray | np.integer) -> np.ndarray:
        return evidence_of(np.asarray((1 - level) / left)).astype(evidence.dtype)

    own = critical(np.full(units, 2 * (units - 1)))
    for rows in runs(units, units):
        both_ways = np.hstack([evidence[rows], evidence[:, rows].T])
        while True:
            rejected = np.sum(both_ways > own[rows, None], axis=1, dtype=np.int32)
            previous, own[rows] = own[rows].copy(), critical(2 * (units - 1) - rejected)
            if np.array_equal(previous, own[rows]):
                break
    joint, pairs = np.inf, units * (units - 1)
    while (lower := float(critical(pairs - np.count_nonzero(evidence > joint)))) < joint:
        joint = lower
    return own, joint


def integrated_own(evidence: np.ndarray, variance: np.ndarray, level: float) -> np.ndarray:
    """Each unit's critical z for independent estimates, with no simulation.

    Given a unit's own error its comparisons are independent (Dunnett), which leaves one integral.
    Starting from Bonferroni's value, every pass stays on the safe side of the answer.
    """
    units, sd = len(variance), np.sqrt(np.maximum(variance, 1e-30))
    others = ~np.eye(units, dtype=bool)
    reach = np.hypot(sd[:, None], sd) / sd
    critical = np.full(units, -ndtri((1 - level) / (2 * units - 2)))
    for _ in range(100):
        error, weight = _own_errors(critical)
        shift = (error * sd)[:, :, None] / sd
        limit = critical[:, None]
        below, above = (
            ndtr(sign * shift - np.where(others & (side <= limit), limit * reach, np.inf))
            for sign, side in ((1, evidence), (-1, evidence.T))
        )
        risk = np.sum(weight * (1 - np.prod(1 - below - above, axis=2)), axis=0)
        previous, critical = critical, -ndtri((1 - level) * ndtr(-critical) / risk)
        if np.abs(previous - critical).max() < 1e-3:
            break
    return critical


def _own_errors(critical: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(nodes, units) points and weights for a standard normal. They crowd around the critical
    value, where the risk jumps for a unit that is far less precise than the rest."""
    nodes, weights = np.polynomial.legendre.leggauss(28)
    first, last = np.arcsinh(-critical / _CROWDING), np.arcsinh(4 / _CROWDING)
    steps = first + (last - first) * (nodes[:, None] + 1) / 2
    error = critical + _CROWDING * np.sinh(steps)
    weight = weights[:, None] * (last - first) / 2 * _CROWDING * np.cosh(steps)
    weight *= np.exp(-(error**2) / 2) / np.sqrt(2 * np.pi)
    return np.vstack([error, -error]), np.vstack([weight, weight])


def simulated_own(
    evidence: np.ndarray, scale: np.ndarray, errors: np.ndarray, level: float
) -> np.ndarray:
    """Each unit's critical z by Romano and Wolf's method. `scale` is one over each difference's
    standard error, and `errors` (units, draws) are draws of the estimates' errors."""
    critical = np.empty(len(evidence))
    for unit in range(len(evidence)):
        differences = errors[unit] - errors
        differences *= scale[unit, :, None]
        maxima = _Maxima(np.maximum(differences.max(axis=0), -differences.min(axis=0)), level)
        differences = differences.take(maxima.watched, axis=1)
        while maxima.rejects_more(np.abs(evidence[unit])):
            above = differences[evidence[unit] <= maxima.critical].max(axis=0)
            below = differences[evidence[:, unit] <= maxima.critical].min(axis=0)
            maxima.update(np.maximum(above, -below))
        critical[unit] = maxima.critical
    return critical


def simulated_joint(
    evidence: np.ndarray, scale: np.ndarray, errors: np.ndarray, level: float
) -> float:
    """The critical z for all comparisons at once. The arguments are those of `simulated_own`."""

    def largest(draws: np.ndarray, critical: float) -> np.ndarray:
        result = np.zeros(draws.shape[1], draws.dtype)
        for unit in range(1, len(draws)):
            differences = draws[unit] - draws[:unit]
            differences *= scale[unit, :unit, None]
            for sign, side in ((1, evidence[unit, :unit]), (-1, evidence[:unit, unit])):
                left = differences if side.max() <= critical else differences[side <= critical]
                extreme = (np.max if sign > 0 else np.min)(left, axis=0, initial=0)
                np.maximum(result, sign * extreme, out=result)
        return result

    maxima = _Maxima(largest(errors, np.inf), level)
    watched = errors.take(maxima.watched, axis=1)
    while maxima.rejects_more(evidence):
        maxima.update(largest(watched, maxima.critical))
    return maxima.critical


class _Maxima:
    """Each draw's largest error among the comparisons left, and the critical value they give.

    Dropping comparisons can only lower a maximum, so only the highest draws are worked out
    again. The others keep their first value, which can only err on the safe side.
    """

    def __init__(self, values: np.ndarray, level: float) -> None:
        self.values, self.rejected = values, 0
        self.place = min(ceil(level * (len(values) + 1)), len(values)) - 1
        cut = max(0, len(values) - 4 * (len(values) - self.place))
        self.watched = np.flatnonzero(values >= np.partition(values, cut)[cut])
        self.update(values[self.watched])

    def update(self, watched_values: np.ndarray) -> None:
        self.values[self.watched] = watched_values
        self.critical = float(np.partition(self.values, self.place)[self.place])

    def rejects_more(self, evidence: np.ndarray) -> bool:
        before, self.rejected = self.rejected, int(np.count_nonzero(evidence > self.critical))
        return self.rejected > before
