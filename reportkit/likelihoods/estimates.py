"""Published estimates: as normal on the scale where their intervals are symmetric, or in an index
as the county paper takes a survey's.
"""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from reportkit.data.measures.estimates import is_named_a_share
from reportkit.data.table import MeasureTable
from reportkit.errors import Unrankable
from reportkit.likelihoods.scale import (
    NATURAL,
    Scale,
    log_odds_scale,
    log_scale,
    symmetric_scale,
)
from reportkit.parameters import Parameters
from reportkit.stats.families import BINOMIAL, NORMAL, Observations

SHARE_SCALES = ("log-odds", "arcsine-root")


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
        # An interval that is cut off at its estimate counts one side only.
        sides = np.where((estimate == low) | (estimate == high), 1, 2)
        errors = (high - low) / (sides * ndtri((1 + measure.spec.ci_level) / 2))
    if not errors.any():
        raise Unrankable(
            f"Every error in {measure.file_name} is zero, so chance cannot be weighed.",
            "every error is zero, so chance cannot be weighed",
        )
    # An error that was rounded to zero is small, not absent.
    return np.maximum(errors, errors[errors > 0].min(initial=np.inf) / 2)


def observe_survey(measure: MeasureTable, _: Parameters) -> tuple[Observations, Scale]:
    estimate, errors = measure.rows["estimate"].to_numpy(), errors_on(NATURAL, measure)
    # Only a count can be a range.
    if measure.whole and measure.rows[["withheld", "rounded"]].any(axis=None):
        return _effective_counts(measure, errors, measure.whole)
    family = measure.spec.family or _family_by_shape(measure)
    if family == "binomial":
        whole = measure.spec.per or (1 if estimate.max() <= 1 else 100)
        return _effective_counts(measure, errors, whole)
    if family == "lognormal":
        return Observations(NORMAL, np.log(estimate), (errors / estimate) ** 2), log_scale()
    return Observations(NORMAL, estimate, errors**2), NATURAL


def _family_by_shape(measure: MeasureTable) -> str:
    if "ci_low" not in measure.rows:
        return "normal"
    figures, per = limits_of(measure), measure.spec.per
    scale = symmetric_scale(*figures)
    is_share = per in (1, 100) if per else is_named_a_share(measure.columns["estimate"])
    if scale.name in SHARE_SCALES and not is_share:
        # A rate's exact intervals can mimic a percentage's, if its units put it under 100.
        scale = symmetric_scale(*(1000 * figures / figures.max()))
    if scale.name in SHARE_SCALES:
        return "binomial"
    return "lognormal" if scale is not NATURAL and figures[0].min() > 0 else "normal"


def _effective_counts(
    measure: MeasureTable, errors: np.ndarray, whole: float
) -> tuple[Observations, Scale]:
    rows = measure.rows
    share, errors = rows["estimate"].to_numpy() / whole, errors / whole
    # At 0 or 1 the formula gives no sample at all, so the middle of the interval stands in.
    inward = np.minimum(ndtri((1 + measure.spec.ci_level) / 2) * errors / 2, 0.5)
    inner = np.where(share * (1 - share) > 0, share, inward)
    size = inner * (1 - inner) / errors**2
    least, most = share * size, None
    if (withheld := rows["withheld"].to_numpy()).any():
        least, most = (np.where(withheld, rows[end], least) for end in ("events", "events_max"))
        size = np.where(withheld, rows["trials" if "trials" in rows else "exposure"], size)
    return Observations(BINOMIAL, least, size, y_max=most), log_odds_scale(whole)
