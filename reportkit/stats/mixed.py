"""Generalised linear mixed models of units within groups, by Laplace's approximation.

    link(mean) = offset + design @ b + group effect + unit effect,  with normal effects

It is the model of lme4's `glmer` with nested random intercepts (Bates and others, 2015).
"""

from dataclasses import dataclass

import numpy as np

from reportkit.stats.families import Array, Observations
from reportkit.stats.laplace import Laplace, Nested

# Both in link scales. They bind only where the data have no finite answer: collinear covariates,
# a level with no events, or units that each have all events or none.
VAGUE_PRIOR_SD = 30.0
MAX_EFFECT_SD = 10.0

MAX_ITERATIONS = 100
TOLERANCE = 1e-5  # the distance left to the maximum, in standard errors


@dataclass(frozen=True, eq=False)
class MixedFit:
    """A fitted model. Everything is on the link scale."""

    coefficients: np.ndarray  # the intercept first
    coefficient_covariance: np.ndarray  # given the variances
    unit_variance: float
    group_variance: float
    unit_modes: np.ndarray
    unit_sds: np.ndarray  # given the coefficients: lme4's conditional SDs
    unit_joint_sds: np.ndarray  # from the inverse joint Hessian of coefficients and effects
    group_modes: np.ndarray  # a single zero where there are no groups
    log_likelihood: float
    iterations: int
    converged: bool


def fit_mixed(
    observations: Observations,
    unit: np.ndarray | None = None,
    design: np.ndarray | None = None,
    group: np.ndarray | None = None,
    prior_sd: float | np.ndarray | None = None,
) -> MixedFit:
    """Fit link(mean) = offset + intercept + design @ slopes + group effect + unit effect.

    `unit` (rows,) numbers each row's unit from 0; by default each row is a unit. `design`
    (rows, terms) has no intercept. `group` (units,) numbers each unit's group from 0, and may
    include units that have no rows. `prior_sd`, one number or one a term, gives the slopes a
    normal prior centred on zero.
    """
    rows = len(observations)
    unit = np.arange(rows) if unit is None else np.asarray(unit, np.intp)
    group = np.zeros(unit.max() + 1, np.intp) if group is None else np.asarray(group, np.intp)
    standard, to_original = standardise(design, rows)
    model = Nested(observations, standard, unit, group)
    precision = np.full(len(standard), (VAGUE_PRIOR_SD * observations.link_scale) ** -2)
    if prior_sd is not None:
        precision[1:] = (np.diag(to_original)[1:] / prior_sd) ** 2
    search = _Search(model, precision)
    search.run()
    return _report(search, to_original)


def is_nested(group: np.ndarray) -> bool:
    """Whether group effects differ from the intercept (one group) and the units' (all alone)."""
    return 1 < len(np.unique(group)) < len(group)


def typical_contrasts(design: Array, rows: Array | None = None) -> tuple[Array, Array]:
    """Return each column's centre and typical contrast: 1 for a dummy, 2.5 SDs if it is normal.

    They are those of any `rows`, which are read a few at a time, since a design can be huge.
    """
    rows = np.arange(len(design)) if rows is None else rows
    first, parts = design[rows[:1]].sum(axis=0), np.array_split(rows, len(rows) // 2048 + 1)
    offsets = (np.ones(len(part)) @ (design.take(part, axis=0) - first) for part in parts)
    centre = first + sum(offsets) / max(len(rows), 1)
    gaps = (np.abs(design.take(part, axis=0) - centre) for part in parts)
    total, squares = np.sum([[np.ones(len(g)) @ x for x in (g, g**2)] for g in gaps], axis=0)
    return centre, np.divide(2 * squares, total, out=np.ones(len(total)), where=total > 0)


def standardise(design: np.ndarray | None, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a (terms, rows) design in typical contrasts about its centre, with an intercept; and
    the matrix that maps its coefficients back."""
    design = np.empty((rows, 0)) if design is None else np.asarray(design, float)
    centre, contrast = typical_contrasts(design)
    to_original = np.diag(np.append(1, 1 / contrast))
    to_original[0, 1:] = -centre / contrast
    return np.vstack([np.ones(rows), ((design - centre) / contrast).T]), to_original


def _invert(information: np.ndarray) -> np.ndarray:
    """The inverse, with directions that are lost in rounding left where they are."""
    scale = np.sqrt(np.diag(information))
    scales = np.outer(scale, scale)
    return np.linalg.pinv(information / scales, rtol=1e-14, hermitian=True) / scales


class _Search:
    """Fisher scoring with exact gradients, sharpened by a secant update near the maximum."""

    def __init__(self, model: Nested, precision: np.ndarray) -> None:
        self.model, self.precision = model, precision
        nested = is_nested(model.group[np.bincount(model.unit, minlength=len(model.group)) > 0])
        self.ceiling = (MAX_EFFECT_SD * model.observations.link_scale) ** 2 * np.array([1, nested])
        self.centre, variance = self._start()
        self.point = Laplace(model, self.centre, np.minimum(variance / (1 + nested), self.ceiling))
        self.iterations, self.distance = 0, np.inf

    def _start(self) -> tuple[np.ndarray, float]:
        """The pooled intercept, and a moment estimate of the variance around it."""
        model, observations = self.model, self.model.observations
        eta, variance = observations.empirical()
        intercept = np.average(eta, weights=1 / variance)
        limit = np.inf if not observations.family.is_count else 1
        for _ in range(10):
            score, information, _ = observations.derivatives(intercept)
            step = np.clip(score.sum() / max(information.sum(), 1e-300), -limit, limit)
            if abs(step) < 0.01 * observations.link_scale:
                break
            intercept += step
        score, information = model.by_unit(score), model.by_unit(information)
        damping = (1 + 0.1 * observations.link_scale**2 * information) ** -2.0
        excess = (score**2 - information) @ damping / max(information**2 @ damping, 1e-100)
        centre = np.zeros(len(model.design))
        centre[0] = intercept
        return centre, float(np.clip(excess, 0, observations.link_scale**2))

    def _objective(self, point: Laplace) -> float:
        return point.log_likelihood - self.precision @ (point.coefficients - self.centre) ** 2 / 2

    def coefficient_information(self) -> np.ndarray:
        return self.point.curvature.coefficient_information() + np.diag(self.precision)

    def run(self) -> None:
        previous = None
        while self.iterations < MAX_ITERATIONS:
            point = self.point
            position = np.append(point.coefficients, point.variances)
            gradient = point.gradient()
            gradient[:-2] -= self.precision * (point.coefficients - self.centre)
            information = np.pad(self.coefficient_information(), (0, 2))
            information[-2:, -2:] = point.curvature.variance_information()
            if previous and self.distance < 1:
                information = _secant(information, position - previous[0], previous[1] - gradient)
            step = self._direction(gradient, information)
            self.distance = float(np.sqrt(abs(step @ gradient)))
            if self.distance < TOLERANCE or not self._advance(step, gradient):
                return
            previous = position, gradient
            self.iterations += 1

    def _direction(self, gradient: np.ndarray, information: np.ndarray) -> np.ndarray:
        """The Newton step, with any variance that would leave its bounds held at them."""
        variances = self.point.variances
        at_floor, at_ceiling = variances <= 0, variances >= self.ceiling
        free, heading = np.diag(information) > 0, gradient
        for _ in range(3):
            free[-2:] &= ~(at_floor & (heading[-2:] <= 0) | at_ceiling & (heading[-2:] >= 0))
            heading = np.zeros(len(gradient))
            heading[free] = _invert(information[np.ix_(free, free)]) @ gradient[free]
            if not np.any(at_floor & (heading[-2:] < 0) | at_ceiling & (heading[-2:] > 0)):
                break
        return heading

    def _advance(self, step: np.ndarray, gradient: np.ndarray) -> bool:
        """Move along the step, halving it until the likelihood rises enough."""
        point = self.point
        if self.model.observations.family.is_count:
            step = step / max(1, np.abs(step[:-2] @ self.model.design).max() / 4)
        # So close to the maximum, the rounding of large counts can outweigh the gain.
        slack = 1e-14 * np.abs(self.model.observations.y).sum() if self.distance < 0.1 else 0
        for _ in range(30):
            variances = np.clip(point.variances + step[-2:], 0, self.ceiling)
            trial = Laplace(self.model, point.coefficients + step[:-2], variances, near=point)
            # Far off, a bare rise could be a jump across the maximum, and the next one a jump back.
            moved = np.append(step[:-2], variances - point.variances)
            wanted = 0.1 * max(gradient @ moved, 0) if self.distance > 1 else -slack - 1e-9
            if self._objective(trial) >= self._objective(point) + wanted:
                self.point = trial
                return True
            step = step / 2
        return False


def _secant(information: np.ndarray, step: np.ndarray, change: np.ndarray) -> np.ndarray:
    """The BFGS update: make the information agree with the last change in the gradient."""
    expected = information @ step
    if change @ step <= 1e-3 * (expected @ step):
        return information
    gained, lost = np.outer(change, change), np.outer(expected, expected)
    return information + gained / (change @ step) - lost / (expected @ step)


def _report(search: _Search, to_original: np.ndarray) -> MixedFit:
    point, group = search.point, search.model.group
    curvature = point.curvature
    unit_variance, group_variance = map(float, point.variances)
    covariance = _invert(search.coefficient_information())
    # A unit's effect gives way, by its reliability, to its group's and to the coefficients.
    reliability = unit_variance * curvature.weight
    above = curvature.group_spread[group]
    conditional = unit_variance * curvature.shrinkage + reliability**2 * above
    slopes = reliability * (curvature.unit_design - above * curvature.group_design[:, group])
    return MixedFit(
        coefficients=to_original @ point.coefficients,
        coefficient_covariance=to_original @ covariance @ to_original.T,
        unit_variance=unit_variance,
        group_variance=group_variance,
        unit_modes=unit_variance * point.unit_scores,
        unit_sds=np.sqrt(conditional),
        unit_joint_sds=np.sqrt(conditional + np.sum(slopes * (covariance @ slopes), axis=0)),
        group_modes=group_variance * point.group_scores,
        log_likelihood=point.log_likelihood,
        iterations=search.iterations,
        converged=search.distance < 100 * TOLERANCE,
    )
