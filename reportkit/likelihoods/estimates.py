"""Published estimates, as normal on the scale where their intervals are symmetric."""

from dataclasses import replace

import numpy as np

from reportkit.data.table import MeasureTable
from reportkit.errors import Unrankable
from reportkit.likelihoods.scale import NATURAL, Scale, errors_from_intervals, symmetric_scale
from reportkit.parameters import Parameters
from reportkit.stats.families import NORMAL, Observations


def observe(measure: MeasureTable, _: Parameters) -> tuple[Observations, Scale]:
    scale = NATURAL if "se" in measure.rows else symmetric_scale(*limits_of(measure))
    if scale is NATURAL and "ci_low" in measure.rows and measure.rows["ci_low"].min() == 0:
        scale = replace(scale, back=lambda level: np.maximum(level, 0))  # as the publisher's stop
    estimate = scale.forward(measure.rows["estimate"].to_numpy())
    return Observations(NORMAL, estimate, errors_on(scale, measure) ** 2), scale


def limits_of(measure: MeasureTable) -> np.ndarray:
    """(3, rows): each estimate, with its lower and upper limits."""
    return measure.rows[["estimate", "ci_low", "ci_high"]].to_numpy().T


def errors_on(scale: Scale, measure: MeasureTable) -> np.ndarray:
    """The file's standard errors, or those that its intervals imply on this scale."""
    if "se" in measure.rows:
        errors = measure.rows["se"].to_numpy()
    else:
        estimate, low, high = map(scale.forward, limits_of(measure))
        errors = errors_from_intervals(estimate, low, high, measure.spec.ci_level)
    if not errors.any():
        raise Unrankable(
            f"Every error in {measure.file_name} is zero, so chance cannot be weighed.",
            "every error is zero, so chance cannot be weighed",
        )
    # An error that was rounded to zero is small, not absent.
    return np.maximum(errors, errors[errors > 0].min(initial=np.inf) / 2)
