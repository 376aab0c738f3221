"""Does borrowing across years and neighbours give better ranks, and do its intervals hold?

Arguments: the parts to run, of glasgow, clinics, coverage, composite, report and fit. By default,
all. `--only` picks simulated worlds by the start of their names, and `--tables` sets how many.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from scipy.stats import rankdata, spearmanr

import reportkit
from benchmarks.county_frame import SHARED
from benchmarks.simulated_panels import World, simulate, write_grid
from benchmarks.timing import hardware, print_table, time_call, time_command
from reportkit import steps
from reportkit.data.publishers.us_census import county_polygons
from reportkit.ranks.ranking import settings_for

PROVIDERS = SHARED / "data" / "providers"
BOTH = ["years", "neighbours"]
CHOICES = {"Alone": [], "Years": ["years"], "Neighbours": ["neighbours"], "Both": BOTH}
AREAS = {"unit": "area", "period": "year"}
RATE = {"events": "y0", "trials": "cases", "better": "lower"}
DRAWS, THINNED_TO, THINNINGS = 2000, 0.05, 10

ABRUPT = World("A tenth change abruptly", abrupt=0.1, persistence=0.97)
ASKED = [
    World("Lasting and smooth"),
    World("No persistence", persistence=0),
    World("No spatial pattern", smooth=0),
    World("Neither", persistence=0, smooth=0),
    World("Sharp border", border=3, smooth=0.8),
    ABRUPT,
    World("Near-equal", sd=0.03),
]
WORLDS: list[tuple[World, list[str]]] = [
    *((world, BOTH) for world in ASKED),
    (replace(ABRUPT, name="A tenth changed the year before", when=-2), BOTH),
    (World("Skewed", skewed=True, smooth=0), BOTH),
    (World("Rare events", rate=0.01, sd=0.8), BOTH),
    (World("Very rare events", rate=0.002, sd=1.2), BOTH),
    (World("Trend with size", size_trend=0.5), BOTH),
    (World("Gaps", missing=0.4), BOTH),
    (World("Wholly smooth", smooth=1), BOTH),
    (World("Few areas", areas=16), BOTH),
    (World("Years alone: no persistence", persistence=0), ["years"]),
    (replace(ABRUPT, name="Years alone: abrupt"), ["years"]),
    (World("Neighbours alone: no pattern", smooth=0), ["neighbours"]),
    (World("Neighbours alone: border", border=3, smooth=0.8), ["neighbours"]),
]
COMPOSITES = [
    *ASKED,
    World("Unrelated measures", correlation=0, change_correlation=0),
    World("Changes more alike than levels", correlation=0.3, change_correlation=0.9),
]


def mean_and_error(values: Any, digits: int = 1) -> str:
    error = np.std(values, ddof=1) / len(values) ** 0.5
    return f"{np.mean(values):.{digits}f} ± {error:.{digits}f}"


def rank_error(table: pd.DataFrame, true_rank: np.ndarray) -> float:
    return float(np.sqrt(np.mean((table["rank"] - true_rank) ** 2)))


def glasgow(_: argparse.Namespace, __: Path) -> None:
    """The last three years, thinned. The truth is the rest of the last year's admissions."""
    whole = pd.read_csv(PROVIDERS / "glasgow_admissions.csv").sort_values(["year", "zone"])
    whole = whole[whole["year"] > whole["year"].max() - 3]
    roles = {"unit": "zone", "period": "year", "events": "admissions", "expected": "expected"}
    roles |= {"better": "lower", "shapes": str(PROVIDERS / "glasgow_zones.geojson")}
    errors: dict[str, list[float]] = {name: [] for name in CHOICES}
    for seed in range(THINNINGS):
        kept = np.random.default_rng(seed).binomial(whole["admissions"], THINNED_TO)
        thinned = whole.assign(admissions=kept, expected=THINNED_TO * whole["expected"])
        rest = ((whole["admissions"] - kept) / whole["expected"])[
            whole["year"] == whole["year"].max()
        ]
        for name, borrow in CHOICES.items():
            table = reportkit.rank(thinned, **roles, borrow=borrow, draws=DRAWS).table
            errors[name].append(rank_error(table, rankdata(rest)))
    rows = [
        (name, mean_and_error(found), mean_and_error(100 - 100 * np.divide(found, errors["Alone"])))
        for name, found in errors.items()
    ]
    print_table(["Glasgow", "Rank error, places", "Cut, %"], rows)


def clinics(_: argparse.Namespace, __: Path) -> None:
    """Each year is ranked on the years up to it, and set against the next year's rates."""
    whole = pd.read_csv(PROVIDERS / "cdc_art_under35_2005_2012.csv")
    roles = {"unit": "clinic", "period": "year", "events": "live_births", "trials": "cycles"}
    rows, gains = [], []
    for year in sorted(whole["year"].unique())[1:-1]:
        following = whole[whole["year"] == year + 1].set_index("clinic")
        rates, found = (following["live_births"] / following["cycles"]).dropna(), []
        for borrow in ([], ["years"]):
            known = whole[whole["year"] <= year]
            table = reportkit.rank(known, **roles, better="higher", borrow=borrow).table
            table = table[table["unit"].isin(rates.index)]
            found.append(spearmanr(-table["expected_rank"], rates[table["unit"]]).statistic)
        gains.append(found[1] - found[0])
        rows.append((year + 1, len(table), *(f"{value:.3f}" for value in (*found, gains[-1]))))
    rows.append(("Mean", "", "", "", mean_and_error(gains, 3)))
    print_table(["Year predicted", "Clinics", "Alone", "With years", "Gain"], rows)


def calibrate(
    worlds: list[tuple[World, list[str]]], options: argparse.Namespace, folder: Path
) -> None:
    def row(world: World, borrow: list[str]) -> tuple[str, ...]:
        shapes = write_grid(world.areas, folder / "grid.geojson")
        seeds = range(options.tables * (3 if world.areas < 50 else 1))
        alone, ours = (
            pd.DataFrame(assess(world, seed, asked, shapes) for seed in seeds)
            for asked in ([], borrow)
        )
        cut = 100 - 100 * ours["error"] / alone["error"]
        cells = [alone["ranks"], ours["ranks"], ours["levels"], cut]
        cells += [each[name] for name in ("their_ranks", "their_levels") for each in (alone, ours)]
        return world.name, *("" if c.isna().all() else mean_and_error(c.dropna()) for c in cells)

    header = ["Simulated", "Ranks covered, alone", "Borrowing", "Estimates", "Rank error cut, %"]
    header += [
        "Jumped or on the border: ranks, alone",
        "Borrowing",
        "Estimates, alone",
        "Borrowing",
    ]
    print_table(header, (row(*each) for each in worlds if each[0].name.startswith(options.only)))


def assess(world: World, seed: int, borrow: list[str], shapes: str) -> dict[str, float]:
    """The rank error, and the percent of true ranks and rates covered: all, and the exposed."""
    frame, rates = simulate(world, seed)
    exposed = frame["exposed"].to_numpy()[-world.areas :]
    z = (rates - rates.mean(axis=1, keepdims=True)) / rates.std(axis=1, keepdims=True)
    true_rank = rankdata(z.sum(axis=0))
    settings = AREAS | {"borrow": borrow, "draws": DRAWS, "level": 0.95}
    settings |= {"shapes": shapes} if "neighbours" in borrow else {}
    if world.measures == 1:
        estimates = table = reportkit.rank(frame, **settings, **RATE).table
        truth = rates[0]
    else:
        ranking = reportkit.rank_composite(frame, **settings, measures=measures_of(world))
        table, estimates, truth = ranking.table, ranking.measures, 100 * rates.T.ravel()
    ranks = 100 * ((table["rank_low"] <= true_rank) & (true_rank <= table["rank_high"]))
    levels = 100 * ((estimates["estimate_low"] <= truth) & (truth <= estimates["estimate_high"]))
    return {
        "error": rank_error(table, true_rank),
        "ranks": ranks.mean(),
        "levels": levels.mean(),
        "their_ranks": ranks[exposed].mean(),
        "their_levels": levels[np.repeat(exposed, world.measures)].mean(),
    }


def measures_of(world: World) -> dict[str, dict[str, str]]:
    return {f"y{m}": RATE | {"events": f"y{m}"} for m in range(world.measures)}


def coverage(options: argparse.Namespace, folder: Path) -> None:
    calibrate(WORLDS, options, folder)


def composite(options: argparse.Namespace, folder: Path) -> None:
    calibrate([(replace(world, measures=3), BOTH) for world in COMPOSITES], options, folder)


def counties(measures: int = 1) -> tuple[World, pd.DataFrame]:
    """Simulated figures under real counties' codes, so that their outlines are the real ones."""
    world = World("Counties", areas=3141, years=5, measures=measures)
    frame, codes = simulate(world, 0)[0], sorted(county_polygons())[: world.areas]
    return world, frame.assign(area=np.tile(codes, world.years)).rename(columns={"area": "fips"})


def report(_: argparse.Namespace, folder: Path) -> None:
    rows = []
    for template, count in (("rank-intervals", 1), ("quartile-certainty", 5)):
        world, frame = counties(count)
        frame.to_csv(folder / "counties.csv", index=False)
        settings = {"template": template, "data": "counties.csv", "unit": "fips", "period": "year"}
        settings |= RATE if count == 1 else {"measures": measures_of(world)}
        timings = []
        for borrow in ([], BOTH):
            path = folder / f"{template}-{len(borrow)}.yaml"
            path.write_text(yaml.safe_dump(settings | {"borrow": borrow, "simulated": True}))
            timings.append(
                time_command([sys.executable, "-m", "reportkit", "run", path], 1, folder)
            )
        for name, timing in zip(("plain", "both"), timings, strict=True):
            times = (f"{timing[i]:.1f} ({timing[i] / timings[0][i]:.1f}×)" for i in (0, 1))
            rows.append((f"{template}, {name}", *times, f"{timing.peak_megabytes:.0f}"))
    print_table(["3,141 counties, five years", "Seconds", "CPU seconds", "Peak MB"], rows)


def fit(_: argparse.Namespace, folder: Path) -> None:
    frame = counties()[1]
    frame.to_csv(folder / "counties.csv", index=False)
    given = RATE | {"unit": "fips", "period": "year", "borrow": "years"}
    table = steps.read_units(*settings_for("rank-intervals", frame, given))
    evidence = steps.latest_period(steps.weigh_evidence(table))
    timing = time_call(lambda: steps.true_levels(steps.fit_model(evidence)), 1)
    ours = steps.true_levels(steps.fit_model(evidence)).mean
    command = ["Rscript", Path(__file__).with_name("borrowing_peer.R"), folder / "counties.csv"]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    seconds, *theirs = np.array(printed.split(), float)
    gap = np.sqrt(np.mean((ours - theirs) ** 2)) / ours.std()
    rows = [
        ("reportkit", f"{timing.cpu_seconds:.1f}", ""),
        ("glmmTMB", f"{seconds:.1f}", f"{gap:.3f}"),
    ]
    print_table(["Fit across years", "CPU seconds", "Gap from our levels, in their SDs"], rows)


PARTS: dict[str, Callable[[argparse.Namespace, Path], None]] = {
    part.__name__: part for part in (glasgow, clinics, coverage, composite, report, fit)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="part", type=PARTS.__getitem__)
    parser.add_argument("--only", default="")
    parser.add_argument("--tables", type=int, default=8)
    options = parser.parse_args()
    print(hardware())
    with tempfile.TemporaryDirectory() as scratch:
        for part in options.parts or PARTS.values():
            print()
            part(options, Path(scratch))
