"""Are rank-change's intervals and chances honest? Simulated data, with known true changes.

python -m benchmarks.change_calibration [REPLICATES]
"""

import sys
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import ndtr, ndtri

from reportkit.stats import chance, change
from reportkit.stats.families import Family, Observations, inverse_link, link
from reportkit.stats.mixed import fit_mixed
from reportkit.stats.own import own_estimates
from reportkit.stats.posterior import calibrated_posterior

LEVEL, DRAWS = 0.95, 1000
METHODS = ("calibrated", "published", "separate")  # the last shrinks each period on its own


@dataclass(frozen=True)
class Case:
    name: str
    units: int = 50
    size: float = 200  # the median, of sizes that vary about fourfold either way
    rate: float = 0.3
    spread: float = 0.3  # the SD of true levels, on the link scale
    trend: float = 0.0
    drift: float = 0.15  # the SD of true changes
    family: Family = "binomial"
    jumpers: float = 0.0  # the share of units that change by 1, either way
    growth: float = 1.0  # of sizes, from one period to the next
    hidden: int = 0  # counts from 1 to this are known only as that range
    from_start: bool = False  # changes add to the earlier level, so that the spread grows
    varied: bool = False  # each replicate scales the trend and the drift by its own normal draws


CASES = [
    Case("Nothing changed", drift=0),
    Case("Nothing changed, 2 events a unit", size=100, rate=0.02, drift=0),
    Case("Nothing changed, 13 units", units=13, size=800, drift=0),
    Case("All follow one trend", trend=0.1, drift=0),
    Case("All follow a faint trend", trend=0.04, drift=0),
    Case("Trend and drift differ by table", trend=0.08, varied=True),
    Case("The same, 2 events a unit", size=100, rate=0.02, trend=0.2, drift=0.5, varied=True),
    Case("Small changes", drift=0.07),
    Case("Moderate changes", trend=0.05),
    Case("Large changes", drift=0.5, from_start=True),
    Case("13 units", units=13, size=800, drift=0.1),
    Case("400 units", units=400, size=80),
    Case("2 events a unit", size=100, rate=0.02, drift=0.4),
    Case("Rates, 1 event a unit", 100, 1000, 0.001, drift=0.4, trend=-0.2, family="poisson"),
    Case("Counts of 1 to 5 withheld", size=100, rate=0.05, drift=0.4, hidden=5),
    Case("1 unit in 20 jumps", units=100, drift=0, jumpers=0.05),
    Case("Sizes grow fivefold", size=60, growth=5, from_start=True),
]


def simulate(case: Case, rng: np.random.Generator) -> tuple[change.Pair, np.ndarray]:
    """The data, and the (2, units) true levels."""
    sizes = case.size * rng.lognormal(0, 0.7, case.units) * rng.lognormal(0, 0.15, (2, case.units))
    sizes = np.ceil(sizes * [[1], [case.growth]]) + case.hidden
    trend, drift = [case.trend, case.drift] * (rng.normal(size=2) if case.varied else np.ones(2))
    own = drift * rng.normal(size=case.units)
    own += (rng.random(case.units) < case.jumpers) * rng.choice([-1, 1], case.units)
    start = rng.normal(link(case.family, case.rate), case.spread, case.units)
    start -= 0 if case.from_start else own / 2
    levels = np.array([start, start + trend + own])
    rates = inverse_link(case.family, levels)
    binomial = case.family == "binomial"
    counts = rng.binomial(sizes.astype(int), rates) if binomial else rng.poisson(sizes * rates)
    small = (counts > 0) & (counts <= case.hidden)
    least, most = np.where(small, 1, counts), np.where(small, case.hidden, counts)
    sides = (Observations(case.family, least[t], sizes[t], y_max=most[t]) for t in (0, 1))
    return change.Pair(*sides), levels


def summarise(pair: change.Pair, method: str, seed: int) -> change.ChangeSummary:
    back = partial(inverse_link, pair.earlier.family)
    if method == "calibrated":
        draws = change.fit_change(*change.fit_levels(pair)).draws(DRAWS, seed)
    elif method == "published":
        draws = change.separate_draws(own_estimates(pair.stacked), DRAWS, seed)
    else:
        earlier, later = (
            np.concatenate(list(calibrated_posterior(rows, fit_mixed(rows)).draws(DRAWS, seed + t)))
            for t, rows in enumerate((pair.earlier, pair.later))
        )
        draws = iter([(earlier, later - earlier)])
    summary = change.summarise_change(draws, DRAWS, pair.twins, back, True, LEVEL)
    if method == "published":
        sides = (chance.own_figures(rows, back) for rows in (pair.earlier, pair.later))
        centre, error = chance.difference(*sides)
        summary.change[:] = centre + ndtri([[0.025], [0.5], [0.975]]) * error
        summary.p_improved[:] = ndtr(centre / error)
    return summary


def score(case: Case, method: str, replicates: int) -> dict[str, float]:
    """Shares of all units in all replicates. A unit that did not change counts half each way."""
    rng, rows = np.random.default_rng(1), []
    for seed in range(replicates):
        pair, levels = simulate(case, rng)
        found = summarise(pair, method, 2 * seed)
        true = np.diff(inverse_link(case.family, levels), axis=0)[0]
        gained = np.diff(levels.argsort().argsort(), axis=0)[0]
        (low, _, high), (fewest, _, most) = found.change, found.places_gained
        agreed = np.sign(found.p_improved - 0.5) * np.sign(true)
        sure = np.maximum(found.p_improved, 1 - found.p_improved)
        covered = (low <= true) & (true <= high), (fewest <= gained) & (gained <= most)
        rows.append([*covered, high - low, sure, agreed])
    covered, ranks_covered, width, sure, agreed = np.hstack(rows)
    clear, likely = sure > (1 + LEVEL) / 2, sure >= 0.8
    return {
        "covered": covered.mean(),
        "ranks covered": ranks_covered.mean(),
        "width": width.mean(),
        "clear": clear.mean(),
        "false": (clear & (agreed <= 0)).mean(),
        "likely": likely.mean(),
        "said": sure[likely].mean() if likely.any() else np.nan,
        "right": (1 + agreed[likely].mean()) / 2 if likely.any() else np.nan,
    }


def main(replicates: int) -> None:
    print(
        "| Simulated case | Method | Change covered | Width | Places gained covered "
        "| Called clear | Wrongly | Given 80% or more | Chance given | Right |\n"
        + "|---" * 10
        + "|"
    )
    for case in CASES:
        scores = {method: score(case, method, replicates) for method in METHODS}
        for method, s in scores.items():
            print(
                f"| {case.name * (method == 'calibrated')} | {method} | {s['covered']:.1%} "
                f"| {s['width'] / scores['published']['width']:.2f} | {s['ranks covered']:.1%} "
                f"| {s['clear']:.1%} | {s['false']:.2%} | {s['likely']:.0%} | {s['said']:.0%} "
                f"| {s['right']:.0%} |",
                flush=True,
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
