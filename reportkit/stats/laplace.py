"""The Laplace approximation to a nested model's likelihood, with its gradient.

The Hessian of the effects is an arrow of blocks. Eliminating the units and then the groups makes
each step linear in the number of rows. Nothing divides by a variance, so zero is an ordinary value.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportkit.stats.families import Observations
from reportkit.stats.tally import sum_by

MAX_MODE_STEPS = 200
MODE_TOLERANCE = 1e-7


@dataclass(frozen=True, eq=False)
class Nested:
    """Rows within units within groups."""

    observations: Observations
    design: np.ndarray  # (terms, rows), the intercept first
    unit: np.ndarray  # (rows,)
    group: np.ndarray  # (units,)

    def by_unit(self, values: np.ndarray) -> np.ndarray:
        """Add up (..., rows) into (..., units)."""
        return sum_by(self.unit, values, len(self.group))

    def by_group(self, values: np.ndarray) -> np.ndarray:
        """Add up (..., units) into (..., groups)."""
        return sum_by(self.group, values, 0)


class Curvature:
    """The Hessian of the effects, factored, given each row's information and the variances."""

    def __init__(self, model: Nested, information: np.ndarray, variances: np.ndarray) -> None:
        self.model, self.row_information = model, information
        self.unit_variance, self.group_variance = variances
        self.information = model.by_unit(information)
        self.shrinkage = 1 / (1 + self.unit_variance * self.information)
        self.weight = self.information * self.shrinkage  # of a unit, as evidence on its group
        self.group_information = model.by_group(self.weight)
        self.group_shrinkage = 1 / (1 + self.group_variance * self.group_information)
        self.group_spread = self.group_variance * self.group_shrinkage  # conditional variance

    def solve(self, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The unit and group effects, each over its variance, that answer these unit scores."""
        groups = self.group_shrinkage * self.model.by_group(totals * self.shrinkage)
        above = self.group_variance * groups[self.model.group]
        return totals * self.shrinkage - self.weight * above, groups

    def combine(self, units: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Each unit's own effect plus its group's, from what `solve` returns."""
        return self.unit_variance * units + self.group_variance * groups[self.model.group]

    @cached_property
    def unit_design(self) -> np.ndarray:
        """(terms, units): the mean of each unit's rows of the design, weighted by information."""
        totals = self.model.by_unit(self.model.design * self.row_information)
        return totals / np.where(self.information > 0, self.information, 1)

    @cached_property
    def group_design(self) -> np.ndarray:
        """(terms, groups): the weighted total of each group's units' designs."""
        return self.model.by_group(self.unit_design * self.weight)

    def coefficient_information(self) -> np.ndarray:
        """The information on the coefficients once the effects are integrated out."""
        # Three sums of squares, because a difference of totals cancels when units are huge.
        model, total = self.model, self.group_information
        group_means = self.group_design / np.where(total > 0, total, 1)
        levels = (
            (model.design - self.unit_design[:, model.unit], self.row_information),
            (self.unit_design - group_means[:, model.group], self.weight),
            (group_means, total * self.group_shrinkage),
        )
        return np.sum([(x * weight) @ x.T for x, weight in levels], axis=0)

    def variance_information(self) -> np.ndarray:
        """The expected information on the two variances, were the data normal."""
        squares, cubes = self.model.by_group(np.array([self.weight**2, self.weight**3]))
        spread = self.group_spread
        unit = np.sum(squares - 2 * spread * cubes + (spread * squares) ** 2)
        cross = squares @ self.group_shrinkage**2
        group = np.sum((self.group_information * self.group_shrinkage) ** 2)
        return np.array([[unit, cross], [cross, group]]) / 2


class Laplace:
    """The approximation at given coefficients and variances. `near` only speeds the search."""

    def __init__(
        self,
        model: Nested,
        coefficients: np.ndarray,
        variances: np.ndarray,
        near: "Laplace | None" = None,
    ) -> None:
        self.model, self.coefficients, self.variances = model, coefficients, variances
        fixed = coefficients @ model.design
        self._find_modes(fixed, self._guess(near) if near else np.zeros(len(model.group)))
        curvature = self.curvature
        self.log_likelihood = float(
            model.observations.log_likelihood(fixed + self.effects[model.unit]).sum()
            - variances @ [self.unit_scores @ self.unit_scores, np.sum(self.group_scores**2)] / 2
            + (np.log(curvature.shrinkage).sum() + np.log(curvature.group_shrinkage).sum()) / 2
        )

    def _guess(self, near: "Laplace") -> np.ndarray:
        """The effects under the neighbour's quadratic approximation to the data."""
        old = near.curvature
        moved = (self.coefficients - near.coefficients) @ old.unit_design
        new = Curvature(self.model, old.row_information, self.variances)
        return new.combine(*new.solve(near.unit_scores + old.information * (near.effects - moved)))

    def _find_modes(self, fixed: np.ndarray, effects: np.ndarray) -> None:
        model = self.model
        for _ in range(MAX_MODE_STEPS):
            self.rows = model.observations.derivatives(fixed + effects[model.unit])
            self.curvature = curvature = Curvature(model, self.rows.information, self.variances)
            totals = model.by_unit(self.rows.score) + curvature.information * effects
            self.unit_scores, self.group_scores = curvature.solve(totals)
            self.effects: np.ndarray = curvature.combine(self.unit_scores, self.group_scores)
            self.last_step = self.effects - effects
            longest = np.abs(self.last_step).max()
            if longest < MODE_TOLERANCE or not model.observations.family.is_count:
                return
            # The information changes by at most a factor e^step, so this much always climbs.
            effects = effects + self.last_step * (np.log1p(longest) / longest)

    def gradient(self) -> np.ndarray:
        """Of the log likelihood: the coefficients, then the unit and group variances."""
        model, curvature, rows = self.model, self.curvature, self.rows
        above = curvature.group_spread[model.group]
        spread = curvature.shrinkage * (curvature.unit_variance + curvature.shrinkage * above)
        # The determinant moves with the modes. One more solve carries that to every parameter.
        gradient_term = rows.information_slope * spread[model.unit] / 2
        unit_term, group_term = curvature.solve(model.by_unit(gradient_term))
        answer = curvature.combine(unit_term, group_term) - self.last_step
        residual = rows.score - gradient_term + rows.information * answer[model.unit]
        # A unit's total is known more exactly than the sum of its rows, which nearly cancels.
        correction = self.unit_scores - unit_term - model.by_unit(residual)
        unit_trace = np.sum(curvature.weight * (1 - curvature.weight * above))
        group_trace = curvature.group_information @ curvature.group_shrinkage
        of_coefficients = model.design @ residual + curvature.unit_design @ correction
        of_units = self.unit_scores @ (self.unit_scores / 2 - unit_term) - unit_trace / 2
        of_groups = self.group_scores @ (self.group_scores / 2 - group_term) - group_trace / 2
        return np.append(of_coefficients, [of_units, of_groups])
