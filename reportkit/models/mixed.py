"""How much the units truly differ, and whether that is enough to rank them on."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import chdtrc, stdtrit

from reportkit.data.table import UnitTable
from reportkit.errors import Unrankable
from reportkit.likelihoods.likelihood import Likelihood
from reportkit.models.fitted import UNEQUAL, Fitted
from reportkit.models.trends import Trends, find_trends
from reportkit.stats.families import Observations
from reportkit.stats.funnel import funnel, pooled_level, winsorised_spread
from reportkit.stats.mixed import MixedFit, fit_mixed
from reportkit.stats.own import OwnEstimates, Rankability, own_estimates, rankability, unit_of_rows
from reportkit.stats.ranges import as_if_shown, completions
from reportkit.stats.threads import one_thread

ALARM = 0.998


@dataclass(frozen=True, eq=False, repr=False)
class Model(Fitted):
    """The maximum-likelihood mixed model. Variances are on the link scale."""

    evidence: Likelihood
    fit: MixedFit
    given: tuple[float, float] | None = None  # a notebook's own τ² and rankability

    @property
    def data(self) -> UnitTable:
        return self.evidence.data

    @property
    def higher_is_better(self) -> bool:
        return self.evidence.higher_is_better

    @property
    def figures(self) -> pd.DataFrame:
        return self.evidence.figures

    @property
    def twins(self) -> np.ndarray:
        return self.evidence.twins

    def back(self, levels: np.ndarray) -> np.ndarray:
        return self.evidence.scale.back(levels)

    def with_spread(self, variance: float, rankability: float) -> "Model":
        """With a notebook's own τ² and ρ."""
        return replace(self, given=(float(variance), float(rankability)))

    @property
    def edited(self) -> bool:
        """Whether a notebook's τ² or ρ is not the usual one."""
        return not np.allclose(self.spread[:2], replace(self, given=None).spread[:2], 1e-3, 1e-6)

    @cached_property
    def spread(self) -> Rankability:
        own, smoothed = self.evidence.own, self.settings.smoothed
        # Shrunken estimates hold only part of the variance. Their errors hold the rest.
        fitted = own.mean.var() + own.variance.mean() if smoothed else self.fit.unit_variance
        variance = self.given[0] if self.given else float(fitted)
        noise = np.append(self.noise, self.evidence.noise)  # a typical unit's, then each one's
        shares = np.maximum(0, 1 - noise / variance) if smoothed else variance / (variance + noise)
        return Rankability(variance, self.given[1] if self.given else float(shares[0]), shares[1:])

    @property
    def noise(self) -> float:
        """The median variance of a unit's own estimate."""
        return float(np.median(self.evidence.noise))

    @cached_property
    def working(self) -> OwnEstimates:
        """Own estimates as the fit sees them: each likelihood as a normal, taken at its mode."""
        (observations, unit, design), fit = self.evidence.rows, self.fit
        unit, modes = unit_of_rows(observations, unit), fit.coefficients[0] + fit.unit_modes
        slopes = fit.coefficients[1:]
        refitted = design @ slopes if design is not None and slopes.size else 0
        score, information, _ = observations.derivatives(modes[unit] + refitted)
        variance = 1 / np.maximum(np.bincount(unit, information), 1e-12)
        return OwnEstimates(modes + variance * np.bincount(unit, score), variance)

    @property
    def effect_range(self) -> tuple[float, float]:
        """The middle 95% of true effects: odds ratios for proportions, and ratios for rates."""
        reach = 1.96 * np.sqrt(self.variance)
        if not self.evidence.family.is_count:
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
        if self.settings.smoothed:
            return float(self.evidence.own.mean.mean())
        return float(self.fit.coefficients[0])

    @property
    def average(self) -> float:
        """All cases pooled. Estimates have no cases to pool, so theirs is the typical unit's."""
        if not self.evidence.family.is_count and not self.settings.score:
            return float(self.evidence.scale.back(np.array(self.centre)))
        return self.evidence.pooled

    @cached_property
    def standouts(self) -> np.ndarray:
        """Positions of units far beyond both chance and the ordinary spread, if they are few."""
        data = self.evidence.per_unit
        if self.settings.smoothed or len(data) < 5:
            return np.array([], int)
        centre = self.evidence.to_natural(self.average)
        spread = winsorised_spread(data.take(self.evidence.with_data), centre)
        beyond = funnel(data, centre).flags(max(ALARM, 1 - 0.01 / len(data)), spread) != 0
        if not 0 < beyond.sum() <= min(3, len(data) // 5):
            return np.array([], int)
        # Winsorising understates a wide spread, so ask a model of the others too.
        rest, own, modes = fit_mixed(data.take(~beyond)), self.evidence.own, self.fit.unit_modes
        variance = rest.unit_variance + rest.coefficient_covariance[0, 0] + own.variance
        gap = np.abs(own.mean - rest.coefficients[0]) / np.sqrt(variance)
        far = beyond & (gap > stdtrit(len(data) - 2, 1 - 0.025 / len(data)))
        return np.flatnonzero(far & ((modes > modes[~far].max()) | (modes < modes[~far].min())))

    @cached_property
    def others(self) -> "Homogeneity":
        """The spread among all but the standouts, so that one outlier cannot justify a ranking."""
        rest = np.setdiff1d(self.evidence.with_data, self.standouts)
        return _test_homogeneity(self.evidence.per_unit.take(rest))

    @property
    def differ(self) -> bool:
        """Whether any test rejects that all but the standouts are alike."""
        # A publisher's smoothing leaves less scatter than chance, so no test applies.
        return bool(self.settings.smoothed) or self.others.differ or self.trends.found

    @property
    def real_share(self) -> float:
        return self.others.rankability if self.standouts.size else self.rankability

    @cached_property
    def trends(self) -> Trends:
        return find_trends(self.evidence, self.variance**0.5)


@dataclass(frozen=True)
class Homogeneity:
    """Two tests that all units are alike. The first suits many units, and the second few."""

    rankability: float
    likelihood_ratio_p: float
    cochran_p: float

    @property
    def differ(self) -> bool:
        return min(self.likelihood_ratio_p, self.cochran_p) < UNEQUAL


@one_thread()
def fit_model(evidence: Likelihood) -> Model:
    """Return the mixed model of the evidence, with its centre, variance and rankability.

        link(mean[i]) = centre + effect[i],  effect[i] ~ N(0, variance)

    The papers' model refits any case-mix coefficients along with the units' effects.
    """
    observations, unit, design = evidence.rows
    is_published = evidence.settings.method == "published"
    terms = design @ np.eye(design.shape[1]) if is_published and design is not None else None
    fit = fit_mixed(observations, unit, terms)
    if not fit.converged:
        raise Unrankable(
            f"The model of {evidence.data.file_name} did not converge, so its ranks could be "
            "wrong. Look for a figure that is far out of scale with the rest.",
            "its model did not converge",
        )
    return Model(evidence, fit)


@one_thread()
def _test_homogeneity(data: Observations) -> Homogeneity:
    fit, level = fit_mixed(data), float(data.family.link(pooled_level(data)))
    gain = max(0.0, 2 * (fit.log_likelihood - data.log_likelihood(level).sum()))
    scatter = np.mean([own_estimates(table).cochran_q for table in completions(data, level)])
    return Homogeneity(
        rankability(fit.unit_variance, as_if_shown(own_estimates(data).variance, data)),
        # Half the usual p-value, because a variance cannot be negative.
        likelihood_ratio_p=float(chdtrc(1, gain) / 2),
        cochran_p=float(chdtrc(max(len(data) - 1, 1), scatter)),
    )
