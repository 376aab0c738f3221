"""Survey estimates as the county paper takes them: effective counts, or logs of positive means."""

import numpy as np
from scipy.special import ndtri

from reportkit.data.table import MeasureTable
from reportkit.data.units.shares import is_named_a_share
from reportkit.likelihoods.estimates import errors_on, limits_of
from reportkit.likelihoods.scale import NATURAL, Scale, log_odds_scale, log_scale, symmetric_scale
from reportkit.parameters import Parameters
from reportkit.stats.families import BINOMIAL, NORMAL, Observations

SHARE_SCALES = ("log-odds", "arcsine-root")


def observe(measure: MeasureTable, _: Parameters) -> tuple[Observations, Scale]:
    estimate, errors = measure.rows["estimate"].to_numpy(), errors_on(NATURAL, measure)
    if measure.whole and measure.rows[["withheld", "rounded"]].any(
        axis=None
    ):  # only a count can be a range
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
