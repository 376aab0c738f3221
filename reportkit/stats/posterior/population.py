"""The distribution of true levels: the forms that it may take, and their posterior.

Each has mean 0 and SD 1. Its parameters are scaled so that their priors are standard normal.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import expit, ndtr, softmax

from reportkit.stats.posterior.grid import LikelihoodGrid
from reportkit.stats.posterior.importance import WeightedSample, integrate

_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(24)
_NODE_WEIGHTS /= _NODE_WEIGHTS.sum()
# The between-unit SD is half-Cauchy, with this scale in standard errors of a typical unit. With
# five units, less makes intervals too wide when rankability is high, and more too narrow when low.
SD_PRIOR_SCALE = 1.5
OUTLIER_SCALE = 1.5
PRIORS_AVERAGED = 256  # for means, quantiles and expected ranks

Correction = Callable[[np.ndarray], np.ndarray]
# Every form is a case of one formula, in SDs x from the centre. The first seven are its terms:
#   (1 - second) Φ(sinh((arcsinh(shift + stretch x) - skew) / tail)) + second Φ(shift2 + stretch2 x)
COLUMNS = "shift,stretch,skew,tail,second,shift2,stretch2,reach,outliers,centre,sd,weight"


@dataclass(frozen=True)
class Form:
    name: str
    chance: float  # before the data are seen
    fewest_units: int
    parameters: int
    terms: Callable[..., tuple]  # of the common formula, from each parameter as (priors, 1)
    has_outliers: bool


def _sinh_arcsinh(skew: np.ndarray, tails: np.ndarray) -> tuple:
    """Jones and Pewsey's (2009) family: a normal, bent by a skew and a tail weight."""
    skew, power = np.clip(0.8 * skew, -10, 10), np.exp(np.clip(0.1 + 0.35 * tails, -1.2, 1.4))
    values = np.sinh(power * np.arcsinh(_NODES) + skew)
    mean = values @ _NODE_WEIGHTS[:, None]
    return mean, np.sqrt((values - mean) ** 2 @ _NODE_WEIGHTS[:, None]), skew, power, 0, 0, 1


def _two_groups(share: np.ndarray, gap: np.ndarray, ratio: np.ndarray) -> tuple:
    """Two normals: the upper one's share, the variance between them, and their SDs' ratio."""
    upper, between = (expit(np.clip(v, -12, 12)) for v in (1.2 * share, 0.8 + 1.5 * gap))
    lower, ratio = 1 - upper, np.exp(0.5 * ratio)
    gap = np.sqrt(between / (upper * lower))
    first = np.sqrt((1 - between) / (lower + upper * ratio**2))
    second = first * ratio
    return upper * gap / first, 1 / first, 0, 1, upper, -lower * gap / second, 1 / second


NORMAL = Form("normal", 0.5, 0, 0, lambda: (0, 1, 0, 1, 0, 0, 1), has_outliers=False)
FORMS = (
    NORMAL,
    Form("skewed or heavy-tailed", 0.4, 4, 2, _sinh_arcsinh, has_outliers=True),
    Form("two groups", 0.1, 30, 3, _two_groups, has_outliers=True),
)


def outlier_share(parameter: np.ndarray) -> np.ndarray:
    """About 1 unit in 200 before the data are seen, and plausibly 1 in 4,000 to 1 in 10."""
    return expit(-5.3 + 1.5 * parameter)


def outlier_cdf(x: np.ndarray) -> np.ndarray:
    """Student's t with 2 degrees of freedom, for `x` in SDs of a typical unit's own estimate."""
    return 0.5 + x / (2 * np.sqrt(2 * OUTLIER_SCALE**2 + x**2))


@dataclass(frozen=True)
class Scales:
    """Rough sizes on the link scale, all in proportion to the data's own units."""

    units: int
    noise: float  # a typical unit's standard error
    pooled_noise: float  # the standard error of all units together
    centre: float  # by maximum likelihood
    sd: float
    robust_centre: float  # untouched by outliers
    robust_sd: float

    @property
    def faintest_sd(self) -> float:
        """About the smallest spread that so many units could detect."""
        return self.pooled_noise * self.units**0.25

    def centre_error(self, sd: np.ndarray | float) -> np.ndarray:
        return np.sqrt(sd**2 / self.units + self.pooled_noise**2)


@dataclass(frozen=True, eq=False)
class FittedPrior:
    """The distribution of true levels, as the data leave it. Outliers are not part of `sd`."""

    forms: dict[str, float]  # each form's posterior chance
    centre: float
    sd: float  # the posterior median
    sd_low: float  # and its 95% interval
    sd_high: float
    outlier_share: float
    distributions: np.recarray  # those that estimates average over, with the fields of `COLUMNS`
    edges: np.ndarray  # of the bins on which the model holds them
    grain: np.ndarray  # (bins,): up to a bin's width, where they bend too sharply for it to follow
    trend: np.ndarray  # (units,): what size and risk add to the centre
    shift: np.ndarray  # (units,): the mean that doubt about any coefficients adds to a level,
    variance: np.ndarray  # and its variance
    effect: Callable[[float], tuple] | None  # `SharedCoefficients.effect`
    wider: "list[FittedPrior]" = field(default_factory=list)  # that the latest intervals also span

    @property
    def form(self) -> str:
        """The likeliest form."""
        return max(self.forms, key=self.forms.__getitem__)


@dataclass(frozen=True, eq=False)
class Population(WeightedSample):
    """Plausible distributions of true levels."""

    centre: np.ndarray
    outliers: np.ndarray
    masses: np.ndarray  # (sample, bins)
    terms: np.ndarray  # (sample, 8): the first of `COLUMNS`

    def describe(self, edges: np.ndarray, *of_units: Any) -> FittedPrior:
        """Return what a report says of the sample. `of_units` are that result's last fields."""
        low, median, high = map(float, self.sd[self.at([0.025, 0.5, 0.975])])
        members, times = np.unique(self.spaced(PRIORS_AVERAGED), return_counts=True)
        rows = np.column_stack([self.terms, self.outliers, self.centre, self.sd])[members]
        table = np.rec.fromarrays([*rows.T, times / times.sum()], formats=None, names=COLUMNS)
        centre, outliers = float(self.weight @ self.centre), float(self.weight @ self.outliers)
        density = self.masses[members] / np.diff(edges)
        sides, middle = density[:, :-2] + density[:, 2:], density[:, 1:-1]
        bend = times @ np.abs(sides - 2 * middle) / (times @ (sides + middle))
        held = table, edges, np.diff(edges) * np.pad(np.minimum(2 * bend, 1), 1)
        return FittedPrior(self.forms, centre, median, low, high, outliers, *held, *of_units)


def learn_population(
    grid: LikelihoodGrid, scales: Scales, correction: Correction | None
) -> Population:
    """Average over every form that there are enough units to fit.

    `correction(sd)` is added to the log likelihood, to allow for fitted coefficients.
    """
    models = [_Model(f, grid, scales, correction) for f in FORMS if scales.units >= f.fewest_units]
    samples = [integrate(model.log_density, *model.start()) for model in models]
    priors = np.log([model.form.chance for model in models])
    chances = softmax(priors + [sample.log_evidence for sample in samples])
    parts = []
    for model, sample, chance in zip(models, samples, chances, strict=True):
        weight = chance * sample.weights
        points = sample.points[weight > 1e-6]
        described = (*model.unpack(points), model.masses(points), model.terms(points))
        parts.append((weight[weight > 1e-6], *described))
    weight, centre, sd, *rest = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(sd, kind="stable")
    forms = {model.form.name: float(chance) for model, chance in zip(models, chances, strict=True)}
    return Population(forms, *(v[order] for v in (weight / weight.sum(), sd, centre, *rest)))


class _Model:
    """One form. A point holds log(SD / noise), the centre in its own standard errors, the
    form's parameters, and last any share of outliers."""

    def __init__(
        self, form: Form, grid: LikelihoodGrid, scales: Scales, correction: Correction | None
    ) -> None:
        self.form, self.grid, self.scales, self.correction = form, grid, scales, correction
        self.origin = scales.centre if form is NORMAL else scales.robust_centre

    def start(self) -> tuple[np.ndarray, np.ndarray]:
        scales, flexible = self.scales, self.form is not NORMAL
        sd = np.hypot(scales.robust_sd if flexible else scales.sd, scales.faintest_sd / 2)
        error = (1 + (scales.noise / sd) ** 2) / np.sqrt(2 * scales.units)
        log_sd_error = min(1.2 * error + 0.15 * flexible, 1.2)
        centre_error = 1.2 + 0.1 * flexible * sd / scales.centre_error(sd)
        rest = np.ones(self.form.parameters + self.form.has_outliers)
        centre = np.array([np.log(sd / scales.noise), 0, *(0 * rest)])
        return centre, np.array([log_sd_error, centre_error, *rest])

    def unpack(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each point's centre, SD and share of outliers."""
        sd = self.scales.noise * np.exp(np.clip(points[:, 0], -40, 40))
        centre = self.origin + points[:, 1] * self.scales.centre_error(sd)
        return centre, sd, self.form.has_outliers * outlier_share(points[:, -1])

    def masses(self, points: np.ndarray) -> np.ndarray:
        """Return the (points, bins) chance of each bin, by the common formula."""
        centre, sd, outliers = (values[:, None] for values in self.unpack(points))
        terms = self.terms(points).T[..., None]
        shift, stretch, skew, tail, second, shift2, stretch2, reach = terms
        distance = self.grid.edges[1:-1] - centre
        cdf = ndtr(np.sinh((np.arcsinh(shift + stretch * distance / sd) - skew) / tail))
        cdf += second * (ndtr(shift2 + stretch2 * distance / sd) - cdf)
        cdf += outliers * (outlier_cdf(OUTLIER_SCALE * distance / reach) - cdf)
        return np.maximum(np.diff(cdf, axis=1, prepend=0, append=1), 1e-150)

    def terms(self, points: np.ndarray) -> np.ndarray:
        """(points, 8): those of the common formula, and the scale of the outliers' t."""
        terms = self.form.terms(*points.T[2 : 2 + self.form.parameters, :, None])
        reach = OUTLIER_SCALE * np.hypot(self.unpack(points)[1], self.scales.noise)
        return np.hstack(np.broadcast_arrays(*terms, reach[:, None]))

    def log_density(self, points: np.ndarray) -> np.ndarray:
        centre, sd, _ = self.unpack(points)
        reach = self.grid.edges[-1] - self.grid.edges[0]
        log_sd = points[:, 0] - np.log(SD_PRIOR_SCALE)
        log_prior = (
            -np.logaddexp(log_sd, -log_sd)
            + np.log(self.scales.centre_error(sd) / self.scales.noise)
            - ((centre - self.scales.robust_centre) / reach) ** 2 / 2
            - np.sum(points[:, 2:] ** 2 + np.log(2 * np.pi), axis=1) / 2
        )
        if self.correction:
            log_prior += self.correction(sd)
        return log_prior + self.grid.log_marginal(self.masses(points))
