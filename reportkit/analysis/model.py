"""How much the units truly differ, and whether that is enough to rank them on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import chdtrc, stdtrit

from reportkit.analysis.evidence import Evidence
from reportkit.stats.families import Observations, link
from reportkit.stats.funnel import funnel, pooled_level
from reportkit.stats.mixed import MixedFit, fit_mixed
from reportkit.stats.own import own_estimates, rankability
from reportkit.stats.posterior import Trend, size_trend
from reportkit.stats.threads import one_thread

Support = Literal["none", "weak", "partial", "reasonable"]

REASONABLE = 0.7  # the rankability that Lingsma and colleagues call reasonable
MOSTLY_REAL = 0.5
NEGLIGIBLE = 0.05
ALARM = 0.998
FEWEST_FOR_TREND = 10


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """The maximum-likelihood mixed model. Variances are on the link scale."""

    evidence: Evidence
    fit: MixedFit  # of what may be published: every unit's figures come from this
    overall_fit: MixedFit  # the same, unless case mix lets withheld units count in full

    @property
    def variance(self) -> float:
        """τ², the variance between units' true levels."""
        own = self.evidence.own
        if self.evidence.settings.smoothed:
            # Shrunken estimates hold only part of the variance. Their errors hold the rest.
            return float(own.mean.var() + own.variance.mean())
        return float(self.overall_fit.unit_variance)

    @property
    def noise(self) -> float:
        """The median variance of a unit's own estimate."""
        return float(np.median(self.evidence.own.variance))

    @property
    def rankability(self) -> float:
        if self.evidence.settings.smoothed:
            return max(0.0, 1 - self.noise / self.variance)
        return rankability(self.variance, self.evidence.own.variance)

    @property
    def effect_range(self) -> tuple[float, float]:
        """The middle 95% of true effects: odds ratios for proportions, and ratios for rates."""
        reach = 1.96 * np.sqrt(self.variance)
        if self.evidence.per_unit.family == "normal":
            return -reach, reach
        return np.exp(-reach), np.exp(reach)

    @property
    def true_range(self) -> np.ndarray:
        """The same range as values of the measure."""
        reach = 1.96 * np.sqrt(self.variance) * np.array([-1, 1])
        return self.evidence.scale.back(self.centre + reach)

    @property
    def centre(self) -> float:
        """The typical unit's level."""
        if self.evidence.settings.smoothed:
            return float(self.evidence.own.mean.mean())
        return float(self.fit.coefficients[0])

    @property
    def average(self) -> float:
        """All cases pooled. Estimates have no cases to pool, so theirs is the typical unit's."""
        if self.evidence.per_unit.family == "normal":
            return float(self.evidence.scale.back(np.array(self.centre)))
        return self.evidence.pooled

    @cached_property
    def standouts(self) -> np.ndarray:
        """Positions of units far beyond both chance and the ordinary spread, if they are few."""
        data = self.evidence.per_unit
        if self.evidence.settings.smoothed or len(data) < 5:
            return np.array([], int)
        limits = funnel(data, self.evidence.to_natural(self.average))
        beyond = limits.flags(max(ALARM, 1 - 0.01 / len(data)), overdispersed=True) != 0
        if not 0 < beyond.sum() <= min(3, len(data) // 5):
            return np.array([], int)
        # Winsorising understates a wide spread, so ask a model of the others too.
        rest, own, modes = fit_mixed(data.take(~beyond)), self.evidence.own, self.fit.unit_modes
        variance = rest.unit_variance + rest.coefficient_covariance[0, 0] + own.variance
        gap = np.abs(own.mean - rest.coefficients[0]) / np.sqrt(variance)
        far = beyond & (gap > stdtrit(len(data) - 2, 1 - 0.025 / len(data)))
        return np.flatnonzero(far & ((modes > modes[~far].max()) | (modes < modes[~far].min())))

    @cached_property
    def others(self) -> "Spread":
        """The spread among all but the standouts, so that one outlier cannot justify a ranking."""
        with_data = np.flatnonzero(~self.evidence.table.units["size_withheld"])
        rest = np.setdiff1d(with_data, self.standouts)
        return _spread(self.evidence.per_unit.take(rest))

    @property
    def support(self) -> Support:
        """How far the data bear a ranking of all but the standouts."""
        share = self.others.rankability if self.standouts.size else self.rankability
        if share < NEGLIGIBLE or not (self.evidence.settings.smoothed or self.others.differ):
            return "none"
        return "weak" if share < MOSTLY_REAL else "partial" if share < REASONABLE else "reasonable"

    @cached_property
    def size_trend(self) -> Trend | None:
        """The change in level with log size, where it is clear."""
        evidence = self.evidence
        if evidence.settings.smoothed or len(evidence) < FEWEST_FOR_TREND:
            return None
        if np.ptp(log_size := np.log(evidence.size)) == 0:
            return None
        trend = size_trend(evidence.per_unit, log_size)
        return trend if trend.p_value < 0.01 else None


@dataclass(frozen=True)
class Spread:
    """Two tests that all units are alike. The first suits many units, and the second few."""

    rankability: float
    likelihood_ratio_p: float
    cochran_p: float

    @property
    def differ(self) -> bool:
        return min(self.likelihood_ratio_p, self.cochran_p) < 0.05


@one_thread()
def fit_model(evidence: Evidence) -> Model:
    fit = fit_mixed(*evidence.rows)
    return Model(evidence, fit, fit_mixed(*evidence.everyone) if evidence.everyone else fit)


@one_thread()
def _spread(data: Observations) -> Spread:
    fit, own = fit_mixed(data), own_estimates(data)
    alike = data.log_likelihood(link(data.family, pooled_level(data))).sum()
    gain = max(0.0, 2 * (fit.log_likelihood - alike))
    weight = 1 / own.variance
    scatter = weight @ (own.mean - np.average(own.mean, weights=weight)) ** 2
    return Spread(
        rankability(fit.unit_variance, own.variance),
        # Half the usual p-value, because a variance cannot be negative.
        likelihood_ratio_p=float(chdtrc(1, gain) / 2),
        cochran_p=float(chdtrc(max(len(data) - 1, 1), scatter)),
    )
