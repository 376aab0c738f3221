"""Estimates that are shares of their trials, and so give a count away."""

import re

import numpy as np
import pandas as pd
from scipy.special import ndtri

from reportkit.parameters import Measure

SHARE_WORDS = re.compile(r"%|\b(per ?cent(age)?|pct|proportion|share|prevalence)\b", re.IGNORECASE)
USUAL_SCALES = (1, 100, 1_000, 10_000, 100_000)
DESIGN_EFFECTS = 0.7, 5  # between these, an estimate's variance is that of a share of its trials


def is_named_a_share(heading: str) -> bool:
    return bool(SHARE_WORDS.search(heading.replace("_", " ")))


def scale_of_shares(figures: pd.DataFrame, spec: Measure, heading: str) -> float | None:
    """Return the value that stands for all, if estimates times denominators are counts."""
    size = figures.get("trials", figures.get("exposure"))
    if size is None or "estimate" not in figures or spec.smoothed:
        return None
    estimate = figures["estimate"]
    possible = [
        s for s in ([spec.per] if spec.per else USUAL_SCALES) if estimate.between(0, s).all()
    ]
    if spec.per or spec.family == "binomial" or is_named_a_share(heading):
        return next(iter(possible), None)
    if "se" in figures:
        errors = figures["se"]
    else:
        errors = (figures["ci_high"] - figures["ci_low"]) / (2 * ndtri((1 + spec.ci_level) / 2))
    for scale in possible:
        effect = size * errors**2 / (estimate * (scale - estimate)).replace(0, np.nan)
        if DESIGN_EFFECTS[0] < effect.median() < DESIGN_EFFECTS[1]:
            return scale
    return None
