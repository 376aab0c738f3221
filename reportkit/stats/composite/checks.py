"""What the fitted index can bear: posterior predictive checks, how much of it is real, and its
ranks by other recipes: the publisher's own, and under other weights.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc, ndtri

from reportkit.stats.composite.draws import Chunk, chunk_sizes, draw_values, to_score, to_z
from reportkit.stats.composite.fit import CompositeFit, by_likelihood
from reportkit.stats.composite.intervals import mean_and_sd, power_sums
from reportkit.stats.composite.measures import Part
from reportkit.stats.families import Observations
from reportkit.stats.funnel import pooled_level
from reportkit.stats.mixed import is_nested
from reportkit.stats.own import Rankability, share_recovered
from reportkit.stats.ranks import identical_units, places, pool_twins, summarise_ranks
from reportkit.stats.threads import one_thread

FEWEST_UNITS = 4  # for an interquartile range
FALSE_ALARMS = 0.05  # the chance that a right model has any of its measures called poor
NEGLIGIBLE = 0.05  # of the range. With many units, a far smaller gap can be beyond chance
# Both figures are taken over all units, so many units need few draws.
UNIT_DRAWS, FEWEST_DRAWS, MOST_DRAWS = 800_000, 256, 10_000
SEED = 2009  # they are a function of the data alone

SMALL_UNIT_LIMIT = 3.0  # on the z-scores of a small county
FACTOR = 2.0
WEIGHTINGS, WEIGHTINGS_AT_ONCE = 500, 20


@dataclass(frozen=True, eq=False)
class SpreadCheck:
    """The interquartile range of one measure's raw figures, on its own scale."""

    observed: float
    replicated: np.ndarray
    p_value: float  # the share of replicates at least as spread out; near 0 or 1 is a poor fit
    units: int

    def is_poor(self, checks: int) -> bool:
        """Whether the gap is beyond chance, given how many checks were made, and also matters."""
        gap = abs(self.observed - self.replicated.mean())
        by_chance = ndtri(1 - FALSE_ALARMS / 2 / checks) * self.replicated.std()
        outside = min(self.p_value, float(np.mean(self.replicated <= self.observed)))
        return bool(outside < FALSE_ALARMS and gap > max(by_chance, NEGLIGIBLE * self.observed))


@one_thread()
def check_spread(
    fit: CompositeFit, seed: int, replicates: int = 200
) -> tuple[SpreadCheck | None, ...]:
    """One check a measure; none where it is smoothed already or too few units have figures."""
    seen = np.zeros(fit.has_data.shape, bool)
    observed = np.zeros(seen.shape)
    for part in fit.inputs:
        seen[part.measure, part.unit] |= not part.whole.smoothed
        rows = part.observations
        observed[part.measure, part.unit] += _figures(part, _as_shown(rows, rows.midpoints))
    checked = np.flatnonzero(seen.sum(axis=1) >= FEWEST_UNITS).tolist()
    ranges: dict[int, list[float]] = {measure: [] for measure in checked}
    for number, draws in enumerate(chunk_sizes(fit, replicates)):
        tables = _replicate(fit, Chunk(fit, seed, number, draws))
        for measure in checked:
            ranges[measure].extend(_interquartile_range(tables[measure][:, seen[measure]]))

    def check(measure: int) -> SpreadCheck:
        actual = float(_interquartile_range(observed[measure, seen[measure]]))
        replicated = np.array(ranges[measure])
        p_value = float(np.mean(replicated >= actual))
        return SpreadCheck(actual, replicated, p_value, int(seen[measure].sum()))

    return tuple(check(measure) if measure in ranges else None for measure in range(len(seen)))


def _replicate(fit: CompositeFit, chunk: Chunk) -> np.ndarray:
    """(measures, draws, units) of raw figures."""
    tables = np.zeros((len(fit.measures), *chunk.predictors.shape[1:]))
    for part, predictors in zip(fit.inputs, chunk.predictors, strict=True):
        rows = part.observations
        eta = part.centre + part.scale * predictors[:, part.unit].astype(float)
        y = rows.family.draw(chunk.rng, rows.size, rows.family.inverse_link(eta))
        tables[part.measure][:, part.unit] += _figures(part, _as_shown(rows, y))
    return tables


def _as_shown(rows: Observations, y: np.ndarray) -> np.ndarray:
    """Hide small counts in real and simulated data alike, at the middle of their range.

    Which counts are hidden is itself chance. Holding that fixed would compare real counts that
    were chosen for being large with simulated ones that were not.
    """
    if rows.y_max is None or not rows.censored.any():
        return y
    few = rows.censored & (rows.y <= 1)
    nearly_all = rows.censored & ~few & (rows.family.is_bounded) & (rows.y_max >= rows.size - 1)
    shown = y
    if nearly_all.any():
        most = (rows.size - rows.y)[nearly_all].max()
        shown = np.where(rows.size - y <= most, np.maximum(rows.size - most / 2, 0), shown)
    if few.any():
        most = np.median(rows.y_max[few])
        shown = np.where(y <= most, most / 2, shown)
    return np.where(rows.censored & ~few & ~nearly_all, rows.midpoints, shown)


def _figures(part: Part, y: np.ndarray) -> np.ndarray:
    if not part.observations.family.is_count:
        return part.weight * part.whole.link_family.inverse_link(y)
    return part.weight * y / part.observations.size


def _interquartile_range(values: np.ndarray) -> np.ndarray:
    lower, upper = np.quantile(values, [0.25, 0.75], axis=-1)
    return upper - lower


@one_thread()
def rankability(fit: CompositeFit) -> Rankability:
    """An index has no standard errors, so the share is 1 - (a typical unit's variance) / (all's).

    For one normal measure that is the usual τ² / (τ² + s²).
    """
    units = len(fit.twins)
    draws = 2 * int(np.clip(UNIT_DRAWS // units, FEWEST_DRAWS, MOST_DRAWS) // 2)
    sums = np.zeros((2, units))
    fit = by_likelihood(fit) if fit.method == "published" and not fit.source else fit
    for number, size in enumerate(chunk_sizes(fit, draws)):
        (values,) = draw_values(fit, SEED, number, size)
        sums += power_sums(to_score(fit, to_z(fit, values)), 2)
    mean, sd = mean_and_sd(pool_twins(sums / draws, fit.twins))
    posterior_variance = sd**2 * units / (units - 1)  # scores are centred in every draw
    return share_recovered(mean, posterior_variance)


def equality_p_value(fit: CompositeFit) -> float:
    """Of the claim that all units are alike in every part: likelihood ratios, with Bonferroni."""
    p_values = []
    for part, own in zip(fit.inputs, fit.separate, strict=True):
        rows = part.observations
        level = pooled_level(rows)
        if rows.family.is_count:  # counts that are all zero have no finite level
            level = np.clip(level, 1e-30, 1 - 1e-15 if rows.family.is_bounded else None)
        alike = rows.log_likelihood(rows.family.link(level)).sum()
        if (
            part.whole.smoothed
        ):  # its fit takes it as exact, so each figure is set against its own error
            gain, terms = rows.log_likelihood(rows.empirical()[0]).sum() - alike, len(rows) - 1
        else:
            gain = own.log_likelihood - alike
            terms = len(own.coefficients) + is_nested(fit.layout.group)
        # A variance cannot be negative, so half the time it adds nothing.
        statistic = max(2 * gain, 0)
        p_values.append(sum(chdtrc(n, statistic) for n in (terms - 1, terms) if n > 0) / 2)
    return min(1.0, len(p_values) * float(min(p_values)))


@dataclass(frozen=True, eq=False)
class OfficialRanks:
    """Oriented as the publisher does, so lower is better. NaN where a unit is not ranked."""

    z: np.ndarray  # (measures, units)
    score: np.ndarray  # (units,)
    rank: np.ndarray  # (units,), within the group


def official_ranks(
    values: np.ndarray,
    weights: ArrayLike,
    higher_is_better: ArrayLike,
    group: np.ndarray | None,
    ranked: np.ndarray,
    small: np.ndarray,
) -> OfficialRanks:
    """Standardise (measures, units) within each group, with a missing value at the mean."""
    group = np.zeros(len(ranked)) if group is None else np.asarray(group)
    signs = np.where(higher_is_better, -1, 1)[:, None]
    shares = np.asarray(weights, float)[:, None] / np.sum(weights)
    z, (score, rank) = np.full(values.shape, np.nan), np.full((2, len(ranked)), np.nan)
    for label in np.unique(group[ranked]):
        members = np.flatnonzero(ranked & (group == label))
        limit = np.where(small[members], SMALL_UNIT_LIMIT, np.inf)
        standard = np.array([_z_scores(measure) for measure in values[:, members]])
        z[:, members] = signs * np.clip(standard, -limit, limit)
        score[members] = np.sum(shares * z[:, members], axis=0)
        rank[members] = places(score[members])[0]
    return OfficialRanks(z, score, rank)


def _z_scores(values: np.ndarray) -> np.ndarray:
    known = values[~np.isnan(values)]
    if len(known) < 2 or not np.ptp(known):
        return np.zeros(len(values))
    return np.nan_to_num((values - known.mean()) / known.std(ddof=1))


@dataclass(frozen=True, eq=False)
class WeightSensitivity:
    """Ranks of the weighted mean z-scores. They leave sampling error aside."""

    rank: np.ndarray  # (units,), under the given weights
    equal: np.ndarray  # (units,)
    without: np.ndarray  # (measures, units), each measure left out
    doubled: np.ndarray  # (measures, units), each weight doubled
    low: np.ndarray  # (units,): the central range when every weight is
    high: np.ndarray  # multiplied at random by between a half and two


def weight_sensitivity(
    z: np.ndarray, weights: ArrayLike, level: float, seed: int, applies: np.ndarray | None = None
) -> WeightSensitivity:
    """`z` (measures, units) is oriented so that higher is better, and 0 where not `applies`."""
    given = np.asarray(weights, float)

    def scores(weightings: np.ndarray) -> np.ndarray:
        # Not a matrix product, whose rounding can differ between identical units.
        totals = np.sum(weightings[..., None] * z, axis=-2)
        if applies is None or applies.all():
            return totals
        return totals / np.sum(weightings[..., None] * applies, axis=-2).clip(1e-30)

    def rank(weighting: np.ndarray) -> np.ndarray:
        return places(-scores(weighting))[0]

    shape = (WEIGHTINGS // WEIGHTINGS_AT_ONCE, WEIGHTINGS_AT_ONCE, len(given))
    random = given * FACTOR ** np.random.default_rng(seed).uniform(-1, 1, shape)
    spread = summarise_ranks(map(scores, random), z.shape[1], level, twins=identical_units(*z))
    each = np.diag(given)
    return WeightSensitivity(
        rank=rank(given),
        equal=rank(np.ones(len(given))),
        without=np.array([rank(given - one) for one in each]),
        doubled=np.array([rank(given + (FACTOR - 1) * one) for one in each]),
        low=spread.low,
        high=spread.high,
    )
