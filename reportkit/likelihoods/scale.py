"""The scale on which a measure is modelled, and the way back to the file's units."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from reportkit.stats.families import BINOMIAL, POISSON

Array = NDArray[np.float64]

# Rounding alone makes intervals this lopsided, as a share of their width.
ROUNDING_ASYMMETRY = 0.015


@dataclass(frozen=True)
class Scale:
    name: str
    forward: Callable[[Array], Array]
    back: Callable[[Array], Array]


NATURAL = Scale("natural", lambda x: x, lambda x: x)
ROOT = Scale("square-root", POISSON.stabilised, POISSON.unstabilised)


def log_scale(base: float = 1) -> Scale:
    """Logs of multiples of `base`."""
    return Scale("log", lambda x: np.log(x / base), lambda x: base * np.exp(x))


def log_odds_scale(whole: float = 1) -> Scale:
    """Log odds of shares of `whole`, which is 100 for percentages."""
    return Scale("log-odds", lambda x: logit(x / whole), lambda x: whole * expit(x))


def angular_scale(whole: float) -> Scale:
    """The arcsine of the root of shares of `whole`, which steadies a proportion's variance."""
    forward, back = BINOMIAL.stabilised, BINOMIAL.unstabilised
    return Scale("arcsine-root", lambda x: forward(x / whole), lambda x: whole * back(x))


def symmetric_scale(estimate: Array, low: Array, high: Array) -> Scale:
    """The scale on which the publisher's intervals are most nearly symmetric.

    The file's own scale is kept unless another at least halves the asymmetry. Roots serve the
    exact intervals of small counts, which may reach zero.
    """
    candidates = [log_scale(), ROOT]
    if high.max() <= 100:
        whole = 1 if high.max() <= 1 else 100
        candidates += [log_odds_scale(whole), angular_scale(whole)]

    def asymmetry(scale: Scale) -> float:
        with np.errstate(all="ignore"):
            centre, bottom, top = map(scale.forward, (estimate, low, high))
            lean = (top + bottom - 2 * centre) / (top - bottom)
        if not np.isfinite([centre, bottom, top]).all():
            return np.inf
        return float(np.nanmean(np.abs(lean))) if np.isfinite(lean).any() else 0.0

    # Earlier, plainer scales win near-ties.
    chosen = NATURAL
    for scale in candidates:
        needed = 0.5 if chosen is NATURAL else 0.8
        if asymmetry(chosen) > ROUNDING_ASYMMETRY and asymmetry(scale) < needed * asymmetry(chosen):
            chosen = scale
    return chosen
