"""Simulated league tables whose true ranks are known, and an oracle that knows how they arose."""

from dataclasses import dataclass
from functools import cache
from itertools import product
from zlib import crc32

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit, logit

UNITS = (5, 13, 52, 400, 3000)
RANKABILITIES = (0.01, 0.2, 0.5, 0.9)
RARE_SPREADS = (0.1, 0.4, 0.8, 1.2)  # SD of the log odds: zeros leave rankability ill defined
SIZE_SPREAD = 1.1  # SD of log size: the middle 95% of units span a factor of 75
SIZE_CORRELATION = 0.5  # between the truth and log size, where they are related


@dataclass(frozen=True)
class Kind:
    level: float  # on the link scale
    size: float  # the median
    noise: float  # a median unit's standard error
    columns: dict[str, str]


_PROPORTION = {"events": "y", "trials": "size"}
KINDS = {
    "common events": Kind(logit(0.3), 150, (150 * 0.3 * 0.7) ** -0.5, _PROPORTION),
    "rare events": Kind(logit(0.01), 80, np.nan, _PROPORTION),  # about half the units have none
    "rates": Kind(np.log(0.001), 25_000, 25**-0.5, {"events": "y", "exposure": "size"}),
    "estimates": Kind(500, 100, 3, {"estimate": "y", "se": "se", "smoothed": "no"}),
}
# Each has mean 0 and SD 1. Neither gamma nor t is among the forms that the default model fits.
TRUTHS = {
    "normal": stats.norm(),
    "skewed": stats.gamma(2, loc=-np.sqrt(2), scale=np.sqrt(0.5)),
    "heavy-tailed": stats.t(3, scale=np.sqrt(1 / 3)),
    "size-related": stats.norm(scale=np.sqrt(1 - SIZE_CORRELATION**2)),
}


@dataclass(frozen=True)
class Scenario:
    units: int
    kind: str
    spread: float  # the rankability, or for rare events the SD itself
    sizes: str
    truth: str

    @property
    def sd(self) -> float:
        if self.kind == "rare events":
            return self.spread
        return KINDS[self.kind].noise * np.sqrt(self.spread / (1 - self.spread))

    def __str__(self) -> str:
        spread = f"{'SD' if self.kind == 'rare events' else 'rankability'} {self.spread}"
        return f"{self.units} units, {self.kind}, {spread}, {self.sizes} sizes, {self.truth}"


def scenarios(units: int) -> list[Scenario]:
    """The whole cross. Truths can go with size only where sizes differ."""
    return [
        Scenario(units, kind, spread, sizes, truth)
        for kind, sizes, truth in product(KINDS, ("equal", "unequal"), TRUTHS)
        for spread in (RARE_SPREADS if kind == "rare events" else RANKABILITIES)
        if (sizes, truth) != ("equal", "size-related")
    ]


@dataclass(frozen=True)
class Table:
    scenario: Scenario
    frame: pd.DataFrame  # `unit`, `y`, `size` and `se`
    true_rank: np.ndarray  # higher is better
    centres: np.ndarray  # of each unit's true distribution
    truth: np.ndarray  # on the link scale


def simulate(scenario: Scenario, replicate: int) -> Table:
    """Tables with no events at all, which nobody would rank, are drawn again."""
    rng = np.random.default_rng([crc32(str(scenario).encode()), replicate])
    kind, units = KINDS[scenario.kind], scenario.units
    while True:
        log_size = rng.normal(size=units) * (scenario.sizes == "unequal")
        size = np.ceil(kind.size * np.exp(SIZE_SPREAD * log_size))
        trend = SIZE_CORRELATION * log_size * (scenario.truth == "size-related")
        centres = kind.level + scenario.sd * trend
        truth = centres + scenario.sd * TRUTHS[scenario.truth].rvs(units, random_state=rng)
        se = kind.noise * np.sqrt(kind.size / size)
        if scenario.kind == "estimates":
            y = rng.normal(truth, se)
        elif scenario.kind == "rates":
            y = rng.poisson(size * np.exp(np.minimum(truth, 10)))
        else:
            y = rng.binomial(size.astype(int), expit(truth))
        if y.any():
            ids = [f"u{unit:05}" for unit in range(units)]
            frame = pd.DataFrame({"unit": ids, "y": y, "size": size, "se": se})
            return Table(scenario, frame, (-truth).argsort().argsort() + 1, centres, truth)


@cache
def _cells(truth: str) -> tuple[np.ndarray, np.ndarray]:
    edges = 2 * np.sinh(np.linspace(-3, 3, 301))
    return edges, np.diff(TRUTHS[truth].cdf(edges))


def oracle_ranks(table: Table, draws: int) -> np.ndarray:
    """(units, draws) of the true ranks given the data. This shares no code with the product."""
    scenario, rng = table.scenario, np.random.default_rng(0)
    edges, prior = _cells(scenario.truth)
    eta = table.centres[:, None] + scenario.sd * (edges[1:] + edges[:-1]) / 2
    y, size, se = (table.frame[name].to_numpy()[:, None] for name in ("y", "size", "se"))
    if scenario.kind == "estimates":
        log_likelihood = -(((y - eta) / se) ** 2) / 2
    else:
        cumulant = np.exp(eta) if scenario.kind == "rates" else np.logaddexp(0, eta)
        log_likelihood = y * eta - size * cumulant
    cdf = np.cumsum(prior * np.exp(log_likelihood - log_likelihood.max(1, keepdims=True)), axis=1)
    shares = (np.arange(draws) + 0.5) / draws
    effects = np.array([np.interp(shares * row[-1], np.append(0, row), edges) for row in cdf])
    # Without a jitter, units with the same data would tie.
    effects = rng.permuted(effects, axis=1) + rng.normal(0, 1e-9, effects.shape)
    order = np.argsort(-(table.centres + scenario.sd * effects.T), axis=1)
    ranks = np.empty(order.shape, np.int32)
    np.put_along_axis(ranks, order, np.arange(1, len(cdf) + 1), axis=1)
    return np.sort(ranks.T, axis=1)
