"""How much of the spread in an index is real, and whether any of it must be."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from reportkit.stats.composite.draws import chunk_sizes, draw_values, to_score, to_z
from reportkit.stats.composite.fit import CompositeFit, by_likelihood
from reportkit.stats.composite.moments import mean_and_sd, pool_twins, power_sums
from reportkit.stats.funnel import pooled_level
from reportkit.stats.mixed import is_nested
from reportkit.stats.threads import one_thread

# Both figures are taken over all units, so many units need few draws.
UNIT_DRAWS, FEWEST_DRAWS, MOST_DRAWS = 800_000, 256, 10_000
SEED = 2009  # they are a function of the data alone


class Rankability(NamedTuple):
    variance: float  # of the true scores
    share: float
    by_unit: np.ndarray


def rankability(fit: CompositeFit) -> Rankability:
    """An index has no standard errors, so the share is 1 - (a typical unit's variance) / (all's).

    For one normal measure that is the usual τ² / (τ² + s²).
    """
    units = len(fit.twins)
    draws = 2 * int(np.clip(UNIT_DRAWS // units, FEWEST_DRAWS, MOST_DRAWS) // 2)
    sums = np.zeros((2, units))
    with one_thread():
        fit = by_likelihood(fit) if fit.method == "published" and not fit.source else fit
        for number, size in enumerate(chunk_sizes(fit, draws)):
            (values,) = draw_values(fit, SEED, number, size)
            sums += power_sums(to_score(fit, to_z(fit, values)), 2)
    mean, sd = mean_and_sd(pool_twins(sums / draws, fit.twins))
    doubt = sd**2 * units / (units - 1)  # scores are centred in every draw
    return share_recovered(mean, doubt)


def share_recovered(mean: np.ndarray, doubt: np.ndarray) -> Rankability:
    """From each unit's posterior mean and variance."""
    variance = float(np.var(mean, ddof=1) + doubt.mean())
    shares = 1 - doubt / variance
    return Rankability(variance, max(0.0, float(np.median(shares))), np.maximum(shares, 0))


def equality_p_value(fit: CompositeFit) -> float:
    """Of the claim that all units are alike in every part: likelihood ratios, with Bonferroni."""
    p_values = []
    for part, own in zip(fit.inputs, fit.separate, strict=True):
        rows = part.observations
        level = pooled_level(rows)
        if rows.family.is_count:  # counts that are all zero have no finite level
            level = np.clip(level, 1e-30, 1 - 1e-15 if rows.family.is_bounded else None)
        alike = rows.log_likelihood(rows.family.link(level)).sum()
        if part.smoothed:  # its fit takes it as exact, so each figure is set against its own error
            gain, terms = rows.log_likelihood(rows.empirical()[0]).sum() - alike, len(rows) - 1
        else:
            gain = own.log_likelihood - alike
            terms = len(own.coefficients) + is_nested(fit.layout.group)
        # A variance cannot be negative, so half the time it adds nothing.
        statistic = max(2 * gain, 0)
        p_values.append(sum(chdtrc(n, statistic) for n in (terms - 1, terms) if n > 0) / 2)
    return min(1.0, len(p_values) * float(min(p_values)))
