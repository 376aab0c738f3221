"""The shapes that the distribution of true levels may take.

Each has mean 0 and SD 1. Its parameters are scaled so that their priors are standard normal.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtr

_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(24)
_NODE_WEIGHTS /= _NODE_WEIGHTS.sum()


@dataclass(frozen=True)
class Form:
    name: str
    chance: float  # before the data are seen
    fewest_units: int
    parameters: int
    cdf: Callable[..., np.ndarray]  # of (priors, points), then each parameter as (priors, 1)
    has_outliers: bool


def _sinh_arcsinh(x: np.ndarray, skew: np.ndarray, tails: np.ndarray) -> np.ndarray:
    """Jones and Pewsey's (2009) family: a normal, bent by a skew and a tail weight."""
    skew, power = np.clip(0.8 * skew, -10, 10), np.exp(np.clip(0.1 + 0.35 * tails, -1.2, 1.4))
    values = np.sinh(power * np.arcsinh(_NODES) + skew)
    mean = values @ _NODE_WEIGHTS[:, None]
    sd = np.sqrt((values - mean) ** 2 @ _NODE_WEIGHTS[:, None])
    return ndtr(np.sinh((np.arcsinh(mean + sd * x) - skew) / power))


def _two_groups(x: np.ndarray, share: np.ndarray, gap: np.ndarray, ratio: np.ndarray) -> np.ndarray:
    """Two normals: the upper one's share, the variance between them, and their SDs' ratio."""
    upper, between = (expit(np.clip(v, -12, 12)) for v in (1.2 * share, 0.8 + 1.5 * gap))
    lower, ratio = 1 - upper, np.exp(0.5 * ratio)
    distance = np.sqrt(between / (upper * lower))
    sd = np.sqrt((1 - between) / (lower + upper * ratio**2))
    below, above = (x + upper * distance) / sd, (x - lower * distance) / (sd * ratio)
    return lower * ndtr(below) + upper * ndtr(above)


NORMAL = Form("normal", 0.5, 0, 0, ndtr, has_outliers=False)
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
    return 0.5 + x / (2 * np.sqrt(2 * 1.5**2 + x**2))
