"""Simulated areas on a grid, over several years, whose true ranks in the last are known.

No truth here is the borrowing model's own: its smooth patterns are blurred noise, and its changes
wander or jump.
"""

import json
from dataclasses import dataclass
from math import ceil
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter
from scipy.special import expit

FIRST_YEAR = 2015


@dataclass(frozen=True)
class World:
    name: str
    areas: int = 196
    years: int = 4
    persistence: float = 0.85  # of the true levels, from one year to the next
    smooth: float = 0.5  # the share of their variance that is a smooth pattern
    sd: float = 0.25  # of the log odds
    cases: float = 100  # the median; with a rate of 20%, chance then has an SD of 0.25
    rate: float = 0.2
    border: float = 0.0  # the step at a line across the map, in SDs
    abrupt: float = 0.0  # the share of areas that jump by three SDs
    when: int = -1  # the year in which they do
    skewed: bool = False
    size_trend: float = 0.0  # the correlation of levels with log size
    missing: float = 0.0  # the share of earlier rows that are left out
    measures: int = 1
    correlation: float = 0.7  # between measures' true levels
    change_correlation: float = 0.7  # and between their changes


def simulate(world: World, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """A row for each area and year, and the last year's true rates as (measures, areas).

    The column `exposed` marks those that borrowing may wrong: they jumped, or line the border.
    """
    rng, areas = np.random.default_rng([seed, *world.name.encode()]), world.areas
    side = ceil(areas**0.5)

    def pattern() -> np.ndarray:
        smooth = gaussian_filter(rng.normal(size=(side, side)), 1.5).ravel()[:areas]
        own = rng.exponential(size=areas) - 1 if world.skewed else rng.normal(size=areas)
        return world.smooth**0.5 * smooth / smooth.std() + (1 - world.smooth) ** 0.5 * own

    def patterns(correlation: float) -> np.ndarray:
        apart = np.array([pattern() for _ in range(world.measures)])
        if world.measures == 1:
            return apart
        return correlation**0.5 * pattern() + (1 - correlation) ** 0.5 * apart

    levels, kept = [patterns(world.correlation)], world.persistence
    for _ in range(world.years - 1):
        levels.append(kept * levels[-1] + (1 - kept**2) ** 0.5 * patterns(world.change_correlation))
    log_size = rng.normal(size=areas)
    truth = (1 - world.size_trend**2) ** 0.5 * np.array(levels) + world.size_trend * log_size
    east = np.arange(areas) % side - side // 2 + 0.5
    jump = 3 * rng.choice([-1, 1], areas) * (rng.random(areas) < world.abrupt)
    truth += world.border * np.sign(east) / 2
    truth[world.when :] += jump
    exposed = (jump != 0) | ((np.abs(east) < 1) & (world.border != 0))
    drift = 0.05 * np.arange(world.years)[:, None, None]
    rates = expit(np.log(world.rate / (1 - world.rate)) + world.sd * truth + drift)
    cases = np.ceil(world.cases * np.exp(0.8 * log_size)).astype(int)
    frame = pd.DataFrame(
        {
            "area": np.tile([f"a{area:04}" for area in range(areas)], world.years),
            "year": np.repeat(FIRST_YEAR + np.arange(world.years), areas),
            "cases": np.tile(cases, world.years),
            "exposed": np.tile(exposed, world.years),
            **{f"y{m}": rng.binomial(cases, rates[:, m]).ravel() for m in range(world.measures)},
        }
    )
    kept_rows = (rng.random(len(frame)) >= world.missing) | (frame["year"] == frame["year"].max())
    return frame[kept_rows], rates[-1]


def write_grid(areas: int, path: Path) -> str:
    """The areas' outlines. Alternate rows are shifted like bricks, so each has six neighbours."""
    side, features = ceil(areas**0.5), []
    for area in range(areas):
        y, x = divmod(area, side)
        steps = [(0, 0), (1, 0), (2, 0), (2, 2), (1, 2), (0, 2), (0, 0)]
        ring = [[500 * (2 * x + y % 2 + right), 500 * (2 * y + up)] for right, up in steps]
        geometry = {"type": "Polygon", "coordinates": [ring]}
        features.append({"type": "Feature", "id": f"a{area:04}", "geometry": geometry})
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return str(path)
