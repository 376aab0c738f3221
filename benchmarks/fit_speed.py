"""The low-birth-weight fit with covariates against R's fitters, and two large simulated fits."""

import subprocess
from functools import partial
from pathlib import Path

import numpy as np
from scipy.special import expit

from benchmarks.county_frame import COVARIATES, FRAME, SHARED, county_measure, read_frame
from benchmarks.timing import hardware, print_table, time_call, verdict
from reportkit.stats.families import Observations
from reportkit.stats.mixed import MixedFit, fit_mixed

TARGETS = {"glmmTMB": 50, "glmer nAGQ=0": 8}


def peers() -> dict[str, np.ndarray]:
    """For each: seconds, the state and county variances, then the linear predictors."""
    command = ["Rscript", Path(__file__).with_name("fit_peers.R"), SHARED / FRAME, *COVARIATES]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    lines = (line.split(",") for line in printed.splitlines())
    return {name: np.array(values, float) for name, *values in lines}


def ours() -> np.ndarray:
    frame = read_frame()
    observations, unit = county_measure(frame, "lbw")
    design = frame.design[unit]

    def fit_afresh() -> MixedFit:
        # A copy holds none of the constants that an earlier fit worked out.
        return fit_mixed(observations.take(slice(None)), unit, design, frame.group)

    fit = fit_afresh()
    effects = (fit.unit_modes + fit.group_modes[frame.group])[unit]
    eta = fit.coefficients[0] + design @ fit.coefficients[1:] + effects
    return np.r_[time_call(fit_afresh, 5).seconds, fit.group_variance, fit.unit_variance, eta]


def compare() -> None:
    results = {"reportkit": ours(), **peers()}
    rows = []
    for name, result in results.items():
        ratio, gap = result[0] / results["reportkit"][0], np.abs(result - results["glmer"])
        target = (
            f"{TARGETS[name]}: {verdict(ratio >= TARGETS[name])}" if name in TARGETS else "none"
        )
        variance_gap = np.max(gap[1:3] / result[1:3])
        times = f"{result[0]:.3f}", f"{ratio:.0f}"
        rows.append((name, *times, target, f"{variance_gap:.3%}", f"{gap[3:].max():.5f}"))
    header = ["Fitter", "Seconds", "Times ours", "Target"]
    print_table([*header, "Variances, gap from glmer", "Linear predictors, largest gap"], rows)


def large_fit(units: int, rows: int, trials: int) -> tuple[str, ...]:
    rng = np.random.default_rng(0)
    unit, design = np.arange(rows) % units, rng.normal(size=(rows, 5))
    eta = -2 + 0.2 * design.sum(axis=1) + rng.normal(0, 0.3, units)[unit]
    observations = Observations("binomial", rng.binomial(trials, expit(eta)), np.full(rows, trials))
    seconds = time_call(partial(fit_mixed, observations, unit, design), 1).seconds
    return f"{units:,}", f"{rows:,}", f"{seconds:.2f}"


if __name__ == "__main__":
    print(hardware(), end="\n\n")
    compare()
    print()
    print_table(
        ["Simulated units, five covariates", "Rows", "Seconds"],
        [large_fit(100_000, 100_000, 200), large_fit(2_000, 1_000_000, 1)],
    )
