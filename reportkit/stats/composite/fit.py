"""Fit the measures of an index: separately, after Athens and others (2013), or jointly.

    link(value[i, k]) = x[i] @ b[k] + group effect[g, k] + unit effect[i, k]

The joint model correlates the effects across the parts k. Size is among the covariates where it
matters, since small units are shrunk most, and would all be misplaced by a wrong average.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Protocol

import numpy as np
from scipy.special import ndtr

from reportkit.errors import InputError
from reportkit.stats.composite.gaussian import Conditional, Layout, condition, gather
from reportkit.stats.composite.intervals import VarianceInflation, clear_skew, variance_inflation
from reportkit.stats.composite.joint import (
    CovarianceDraws,
    Progress,
    average,
    learn_jointly,
    to_correlation,
)
from reportkit.stats.composite.measures import (
    IndexMeasure,
    Part,
    Separate,
    fit_part,
    gather_fits,
    split_into_parts,
    without_censored,
)
from reportkit.stats.mixed import MixedFit, is_nested, standardise
from reportkit.stats.ranks import identical_units
from reportkit.stats.threads import one_thread
from reportkit.stats.trend import informed

Method = Literal["calibrated", "published"]

# Each unit holds several parts-by-parts matrices, and the coefficients one large one.
MAX_UNIT_CELLS = 20_000_000
MAX_COEFFICIENTS = 2_500
FEWEST_UNITS = 10
# The chances of a false alarm: in the index as a whole, and in any one of its parts.
INDEX_LEVEL, PARTS_LEVEL = 0.04, 0.01
# An estimate's error often follows from its value. It shows size only if it varies this much more.
ERROR_SPREAD = 4


class MeasureDraws(Protocol):
    """Another model of the measures, whose draws take the place of a fit's own."""

    adjusts: bool

    def tables(self, count: int, rng: np.random.Generator, adjusted: bool) -> list[np.ndarray]:
        """(measures, draws, units) on the scale of `value_scale`. If `adjusted`, a second has the
        same draws with every unit given the average covariates."""


class PartFit(NamedTuple):
    """One measure or age group, on its link scale."""

    unit_variance: float
    group_variance: float
    coefficients: np.ndarray  # the intercept first, and last any slope on log size
    coefficient_errors: np.ndarray


@dataclass(frozen=True, eq=False)
class CompositeFit:
    measures: tuple[IndexMeasure, ...]
    method: Method
    has_data: np.ndarray  # (measures, units)
    applies: np.ndarray  # (measures, units)
    parts: tuple[PartFit, ...]
    unit_correlation: np.ndarray  # (parts, parts)
    measure_correlation: np.ndarray  # (measures, measures): of unit effects, strata pooled
    error_correlation: np.ndarray  # (measures, measures): of sampling errors
    inflation: VarianceInflation | None  # of the joint model
    skew: float  # of the unit effects, as far as it is clear; 0 in the paper's method
    sweeps: int  # of the joint model's Markov chain
    grouped: bool
    twins: np.ndarray = field(repr=False)  # a label shared by units with identical inputs
    inputs: tuple[Part, ...] = field(repr=False)
    separate: tuple[MixedFit, ...] = field(repr=False)  # each input by maximum likelihood
    posteriors: tuple[Conditional, ...] = field(repr=False)  # draws come from their equal mixture
    source: MeasureDraws | None = field(default=None, repr=False)  # unless they come from this

    @property
    def layout(self) -> Layout:
        return self.posteriors[0].layout

    def members(self, domain: str) -> np.ndarray:
        """The units to which some measure of a domain applies."""
        return self.applies[[measure.domain == domain for measure in self.measures]].sum(axis=0) > 0


@one_thread()
def fit_composite(
    measures: Sequence[IndexMeasure],
    units: int,
    design: np.ndarray | None = None,
    group: np.ndarray | None = None,
    method: Method = "calibrated",
    progress: Progress | None = None,
    population: np.ndarray | None = None,
) -> CompositeFit:
    """Model every measure with group and unit effects. `design` (units, terms) has no intercept.

    The joint model adds log size to it where the data show a trend. `population` (units,), NaN
    where it is not known, helps to say how large each unit is.
    """
    parts = split_into_parts(measures)
    if method == "published":
        parts = tuple(p if measures[p.measure].withheld else without_censored(p) for p in parts)
    standard, to_original = standardise(design, units)
    _check_size(units, len(parts), len(standard))
    codes = np.zeros(units, np.intp) if group is None else np.unique(group, return_inverse=True)[1]
    layout = Layout(np.ascontiguousarray(standard.T), codes)
    separate = gather_fits(parts, layout, [fit_part(part, layout) for part in parts])
    weights, pooling = part_weights(measures, parts), part_pooling(parts)
    if method == "published":
        independent = np.eye(len(parts))
        evidence = gather(separate.sites, independent)
        learned = CovarianceDraws(evidence, (separate.covariances,), independent, sweeps=0)
    else:
        information = separate.sites.precision.sum(axis=1)
        size = informed(log_sizes(measures, units, population), information)
        if shows_trend(weights, layout, separate, size):
            layout, separate = with_size(layout, separate, size)
            columns = size[:, None] if design is None else np.column_stack([design, size])
            to_original = standardise(columns, units)[1]
        learned = learn_jointly(parts, layout, separate, progress)
    posteriors = [condition(layout, learned.evidence, state) for state in learned.states]
    unit, between, _ = average(learned.states)
    variances = np.array([np.diag(unit), np.diag(between) * is_nested(codes)])

    has_data = np.zeros((len(measures), units), bool)
    for part in parts:
        has_data[part.measure, part.unit] = True
    applies = np.ones(has_data.shape, bool)
    for row, measure in zip(applies, measures, strict=True):
        if measure.exempt is not None:
            row[measure.exempt] = False
    return CompositeFit(
        measures=tuple(measures),
        method=method,
        has_data=has_data,
        applies=applies,
        parts=_describe(parts, variances, posteriors, to_original),
        unit_correlation=to_correlation(unit),
        measure_correlation=to_correlation(pooling @ unit @ pooling.T),
        error_correlation=to_correlation(pooling @ learned.error_correlation @ pooling.T),
        inflation=None if method == "published" else variance_inflation(measures, pooling, learned),
        skew=0.0 if method == "published" else clear_skew(posteriors[-1], weights),
        sweeps=learned.sweeps,
        grouped=group is not None,
        twins=_twins(parts, layout, applies),
        inputs=parts,
        separate=separate.fits,
        posteriors=tuple(_for_drawing(posterior, parts) for posterior in posteriors),
    )


def by_likelihood(fit: CompositeFit) -> CompositeFit:
    """For drawing only: the parts fitted alone, with suppressed counts kept as ranges."""
    parts, layout = split_into_parts(fit.measures), fit.layout
    fits = [
        own if len(used.unit) == len(part.unit) else fit_part(part, layout)
        for part, used, own in zip(parts, fit.inputs, fit.separate, strict=True)
    ]
    posterior = gather_fits(parts, layout, fits).posterior(layout)
    return replace(fit, inputs=parts, posteriors=(_for_drawing(posterior, parts),))


def _check_size(units: int, parts: int, terms: int) -> None:
    if units < 2:
        raise InputError("A ranking needs at least two units.")
    if units * parts**2 > MAX_UNIT_CELLS:
        most = int((MAX_UNIT_CELLS / units) ** 0.5)
        raise InputError(
            f"With {units:,} units an index can have at most {most} measures and age groups, "
            f"but this one has {parts}."
        )
    if terms * parts > MAX_COEFFICIENTS:
        raise InputError(
            f"The covariates have {terms - 1:,} levels, but {parts} measures and age groups allow "
            f"at most {MAX_COEFFICIENTS // parts - 1:,}. Use fewer covariates or categories."
        )


def part_weights(measures: Sequence[IndexMeasure], parts: Sequence[Part]) -> np.ndarray:
    """Each part's weight in the index, negative where lower is better."""
    pooling = part_pooling(parts)
    shares = pooling / pooling.sum(axis=1, keepdims=True)
    return np.array([measure.sign * measure.weight for measure in measures]) @ shares


def _describe(
    parts: Sequence[Part], effects: np.ndarray, posteriors: list[Conditional], original: np.ndarray
) -> tuple[PartFit, ...]:
    """`effects` (2, parts) are variances of units and groups. `original` maps coefficients back."""
    means = np.array([original @ posterior.mean.coefficients for posterior in posteriors])
    variances = means.var(axis=0)
    for posterior in posteriors:
        root = original @ posterior.coefficient_root.reshape(len(original), -1)
        variances += np.sum(root.reshape(*variances.shape, -1) ** 2, axis=-1) / len(posteriors)
    centre, scale = np.transpose([(part.centre, part.scale) for part in parts])
    coefficients, errors = scale * means.mean(axis=0), scale * np.sqrt(variances)
    coefficients[0] += centre
    return tuple(map(PartFit, *(effects * scale**2).tolist(), coefficients.T, errors.T))


def part_pooling(parts: Sequence[Part]) -> np.ndarray:
    """(measures, parts): how much each stratum adds to its measure in a typical unit."""
    pooling = np.zeros((parts[-1].measure + 1, len(parts)))
    for index, part in enumerate(parts):
        size = part.weight * part.whole.link_family.inverse_link(part.centre)
        pooling[part.measure, index] = 1 if part.stratum is None else size
    return pooling


def _twins(parts: Sequence[Part], layout: Layout, applies: np.ndarray) -> np.ndarray:
    cells = np.full((len(parts), 3, len(layout.group)), -1.0)
    for values, part in zip(cells, parts, strict=True):
        rows = part.observations
        values[:, part.unit] = rows.y, rows.midpoints, rows.size
    alike = identical_units(*layout.design.T, *np.concatenate(cells), *applies)
    # A group sets its units apart only through its other members.
    is_parted = alike.any() and is_nested(layout.group)
    return identical_units(layout.group, alike) if is_parted else alike


def _for_drawing(posterior: Conditional, parts: Sequence[Part]) -> Conditional:
    """Single precision, which is twice as quick, and smoothed estimates as they were published."""
    names = ("coefficient_root", "group_gain", "group_root", "unit_gain", "unit_root")
    single = {name: getattr(posterior, name).astype(np.float32, order="C") for name in names}
    predictors, sds = posterior.mean.predictors.copy(), posterior.unit_sds
    for index, part in enumerate(parts):
        if part.whole.smoothed:
            eta, variance = part.observations.empirical()
            # A unit with no figure has the error of predicting one, and a typical one's own.
            wanted = sds[:, index] ** 2 + np.median(variance) / part.scale**2
            wanted[part.unit] = variance / part.scale**2
            predictors[part.unit, index] = (eta - part.centre) / part.scale
            single["unit_gain"][part.unit, index] = 0
            single["unit_root"][:, index] *= (np.sqrt(wanted) / sds[:, index])[:, None]
    return replace(posterior, mean=posterior.mean._replace(predictors=predictors), **single)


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
    residuals, damping = separate.residuals(layout)
    scores = np.zeros(residuals.shape)
    for index, root in enumerate(np.sqrt(separate.sites.precision * damping).T):
        slopes = np.linalg.lstsq(root[:, None] * layout.design, root * size)[0]
        left = size - layout.design @ slopes
        residual = residuals[:, index] * damping[:, index]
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
    return layout, replace(separate, modes=separate.posterior(layout).mean)
