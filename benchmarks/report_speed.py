"""Whole reports against their peers and each other: python -m benchmarks.report_speed [PART]...

The `release` part needs uv and a clone, from which it installs release 0.2.0.
The `peers` part needs `quarto` on the PATH (for conda-forge's, activate its environment).
"""

import argparse
import json
import os
import shutil
import sys
from collections.abc import Iterator
from compileall import compile_dir
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.county_frame import SHARED
from benchmarks.patient_speed import TERMS, patients
from benchmarks.timing import Timing, hardware, print_table, time_command, verdict
from reportkit.bundled import TEMPLATES

HOSPITALS = {
    "unit": "provider_id",
    "name": "hospital",
    "group": "state",
    "where": "condition=Pneumonia",
    "estimate": "rate_pct",
    "ci_low": "lower_pct",
    "ci_high": "upper_pct",
    "smoothed": "yes",
    "better": "lower",
}
WORKBOOK = SHARED / "data" / "sources" / "chr_2010_national.xlsx"
SAMPLED_STATES = ("Texas", "Ohio", "Vermont")
MAX_MEGABYTES = 2000
RELEASE = "c7a0095"  # 0.2.0

Row = tuple[str, ...]


def report(
    *arguments: object, repeats: int = 1, python: object = sys.executable, **parameters: str
) -> Timing:
    run = python, "-P", "-m", "reportkit", "run", "--quiet"
    options = [word for pair in parameters.items() for word in ("-p", *pair)]
    timings = []
    for _ in range(repeats):
        with TemporaryDirectory() as out:
            timings.append(time_command([*run, *arguments, *options, "--out", out]))
    return min(timings)


def row(work: str, ours: Timing, peer: str, theirs: Timing, most: float) -> Row:
    ratio = ours.seconds / theirs.seconds
    seconds = (f"{timing.seconds:.1f} ({timing.cpu_seconds:.1f})" for timing in (ours, theirs))
    target = f"at most {most:.2g}: {verdict(ratio <= most)}"
    memory = f"{ours.peak_megabytes:,.0f}"
    return work, next(seconds), memory, peer, next(seconds), f"{ratio:.2f}", target


@cache
def dutch() -> Timing:
    return report("expected-rank", repeats=5)


def peers(scratch: Path) -> Iterator[Row]:
    work = "The Dutch report, HTML and PDF"
    shutil.copy(TEMPLATES / "expected-rank.ipynb", scratch / "dutch.ipynb")
    execute = time_command(
        [sys.executable, "-m", "papermill", "dutch.ipynb", "ran.ipynb"], 3, scratch
    )
    convert = time_command(
        [sys.executable, "-m", "nbconvert", "--to", "html", "ran.ipynb"], 3, scratch
    )
    stock = Timing(execute.seconds + convert.seconds, execute.cpu_seconds + convert.cpu_seconds)
    yield row(work, dutch(), "papermill, then nbconvert: HTML alone", stock, 0.75)

    os.environ["QUARTO_PYTHON"] = sys.executable
    time_command(["quarto", "convert", "dutch.ipynb"], cwd=scratch)
    render = ["quarto", "render", "dutch.qmd", "--to", "html,typst", "--no-execute-daemon"]
    yield row(work, dutch(), "Quarto: HTML and PDF", time_command(render, 3, scratch), 1 / 3)


def large(_: Path) -> Iterator[Row]:
    table = SHARED / "data" / "providers" / "cms_30day_mortality.csv"
    hospitals = report("rank-intervals", table, repeats=2, **HOSPITALS)
    yield row("rank-intervals, 4,233 hospitals", hospitals, "The Dutch report", dutch(), 2.5)
    counties = report("quartile-certainty", WORKBOOK, repeats=2)
    yield row("quartile-certainty, the 2010 workbook", counties, "The Dutch report", dutch(), 3)


def word(_: Path) -> Iterator[Row]:
    ours = report("expected-rank", "--format", "html,pdf,docx", repeats=5)
    most = 1 + 1 / dutch().seconds  # a second more
    yield row("The Dutch report, with Word", ours, "Without", dutch(), most)


def each(_: Path) -> Iterator[Row]:
    batch = report("quartile-certainty", WORKBOOK, "--each", "State")
    singles = [report("quartile-certainty", WORKBOOK, focus=state) for state in SAMPLED_STATES]
    separate = Timing(*(51 * np.mean([single[:2] for single in singles], axis=0)))
    peer = f"51 separate runs, from the mean of {len(singles)}"
    yield row("51 state reports with --each", batch, peer, separate, 0.4)


def scorecard(scratch: Path) -> Iterator[Row]:
    ours = report(_indicators(scratch), repeats=2)
    *cells, target = row("20 simulated indicators, 300 units", ours, "The Dutch report", dutch(), 5)
    yield *cells, f"{target}; under 1.5 GB: {verdict((ours.peak_megabytes or 0) < 1500)}"


def _indicators(scratch: Path, units: int = 300, count: int = 20) -> Path:
    """A long table of three years: proportions, rates and published estimates, in turn."""
    rng = np.random.default_rng(3)
    size, parts, measures = rng.lognormal(6.5, 0.8, units).astype(int) + 30, [], {}
    kinds = (
        {"events": "count", "trials": "cases"},
        {"events": "count", "exposure": "cases", "per": 1000},
        {"estimate": "value", "se": "se", "smoothed": "no"},
    )
    for n in range(count):
        name, level = f"Indicator number {n + 1}", rng.normal(-2.5 + n / 20, n / 80, units)
        measures[name] = kinds[n % 3] | {"better": ("lower", "higher")[n % 2]}
        for year in (2022, 2023, 2024):
            events, se = rng.binomial(size, expit(level)), 30 / np.sqrt(size)
            columns = {"count": events, "cases": size, "se": se.round(2)}
            columns["value"] = rng.normal(80 + 10 * level, se).round(2)
            labels = {"hospital": [f"Hospital {u + 1}" for u in range(units)], "year": year}
            parts.append(pd.DataFrame({"indicator": name, **labels, **columns}))
    roles = {"indicator": "indicator", "unit": "hospital", "period": "year", "measures": measures}
    return _report_file(scratch, pd.concat(parts), "scorecard", roles)


def _hospitals(scratch: Path) -> Path:
    rng, shape = np.random.default_rng(3), (5, 100)
    cases = rng.poisson(rng.lognormal(6, 0.7, shape[1]), shape) + 20
    deaths = rng.binomial(cases, expit(-3 + rng.normal(0, 0.25, shape[1])))
    year, hospital = np.indices(shape).reshape(2, -1)
    table = pd.DataFrame({"hospital": [f"Hospital {n}" for n in hospital], "year": 2019 + year})
    table = table.assign(deaths=deaths.ravel(), cases=cases.ravel())
    roles = {"unit": "hospital", "period": "year", "events": "deaths", "trials": "cases"}
    return _report_file(scratch, table, "rank-intervals", roles | {"better": "lower"})


def sheets(scratch: Path) -> Iterator[Row]:
    batch = report(_hospitals(scratch), "--each", "hospital", repeats=2)
    yield row(
        "100 simulated hospitals' sheets, over five years", batch, "The Dutch report", dutch(), 5
    )


def scale(scratch: Path) -> Iterator[Row]:
    for noun, write, count in (("areas", _areas, 31_000), ("person rows", _people, 5_000_000)):
        usual, tenfold = (report(write(scratch, size)) for size in (count // 10, count))
        *cells, target = row(f"{count:,} simulated {noun}", tenfold, "A tenth of them", usual, 13)
        fits = (tenfold.peak_megabytes or 0) < MAX_MEGABYTES
        yield *cells, f"{target}; under 2 GB: {verdict(fits)}"


def _areas(scratch: Path, count: int) -> Path:
    rng = np.random.default_rng(1)
    region = rng.integers(count // 60, size=count)
    health = rng.normal(size=count) + rng.normal(size=count // 60)[region]
    population = rng.lognormal(10, 1.2, count).astype(int) + 500
    table = pd.DataFrame({"area": [f"Area {n}" for n in range(count)], "region": region})
    measures = {}
    for name, centre in zip("abcde", (-4, -1.7, -1.2, -2, -2.5), strict=True):
        chance = expit(centre + 0.15 * (health + rng.normal(size=count)))
        table[f"{name} of"] = population // 25
        table[name] = rng.binomial(population // 25, chance)
        measures[name] = {"events": name, "trials": f"{name} of", "better": "lower"}
    roles = {"unit": "area", "group": "region", "measures": measures}
    return _report_file(scratch, table, "quartile-certainty", roles)


def _people(scratch: Path, count: int) -> Path:
    rng = np.random.default_rng(2)
    hospital, age = rng.integers(400, size=count), rng.integers(18, 100, count)
    urgent = rng.random(count) < 0.3
    risk = expit(-5 + 0.035 * age + 0.8 * urgent + rng.normal(0, 0.25, 400)[hospital])
    columns = {"hospital": hospital, "age": age, "urgent": np.where(urgent, "yes", "no")}
    table = pd.DataFrame(columns | {"died": rng.binomial(1, risk)})
    roles = {"unit": "hospital", "outcome": "died", "adjust": ["age", "urgent"], "better": "lower"}
    return _report_file(scratch, table, "rank-intervals", roles)


def _patients(scratch: Path) -> Path:
    roles = {"unit": "hospital", "outcome": "died", "adjust": TERMS, "better": "lower"}
    return _report_file(scratch, patients(), "rank-intervals", roles)


def _us_hospitals(scratch: Path) -> Path:
    """The scorecard that the manual gives."""
    manual = (TEMPLATES.parent / "docs" / "scorecard.md").read_text("utf-8")
    shutil.copy(SHARED / "data" / "as_saved" / "cms_outcome_of_care.csv", scratch)
    (path := scratch / "cms.yaml").write_text(manual.split("# cms.yaml")[1].split("```")[0])
    return path


def release(scratch: Path) -> Iterator[Row]:
    time_command(["uv", "venv", "--python", sys.executable, scratch / "release"])
    old, source = scratch / "release/bin/python", f"git+{TEMPLATES.parent.as_uri()}@{RELEASE}"
    time_command(["uv", "pip", "install", "--compile-bytecode", "--python", old, source])
    compile_dir(TEMPLATES.parent / "reportkit", quiet=1)
    table = SHARED / "data" / "providers" / "cms_30day_mortality.csv"
    options = [word for pair in HOSPITALS.items() for word in ("-p", *pair)]
    for work, arguments, most in (
        ("The Dutch report", lambda: ["expected-rank"], 0.8),
        ("4,233 hospitals", lambda: ["rank-intervals", table, *options], 0.75),
        ("The 2010 county workbook", lambda: ["quartile-certainty", WORKBOOK], 0.75),
        ("100 simulated sheets", lambda: [_hospitals(scratch), "--each", "hospital"], 0.75),
        ("Six measures of US hospitals", lambda: [_us_hospitals(scratch)], 0.5),
        ("A million simulated patients, 25 terms", lambda: [_patients(scratch)], 0.5),
    ):
        given = arguments()
        # In turn, so that a slow spell of the machine falls on both.
        pairs = [[report(*given, python=p) for p in (sys.executable, old)] for _ in range(3)]
        ours, theirs = map(min, zip(*pairs, strict=True))
        yield row(work, ours, "Release 0.2.0", theirs, most)


def _report_file(scratch: Path, table: pd.DataFrame, template: str, roles: dict) -> Path:
    table.to_csv(scratch / "table.csv", index=False)
    values = {"template": template, "data": "table.csv", "simulated": True, **roles}
    (path := scratch / "report.yaml").write_text(json.dumps(values))
    return path


def main() -> None:
    every = peers, release, word, large, each, sheets, scorecard, scale
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)}")
    chosen = parser.parse_args().parts or list(parts)
    if unknown := set(chosen) - set(parts):
        parser.error(f"there is no part {unknown.pop()}")
    print(f"{hardware()}. Seconds on the clock (of CPU); peak memory of the largest process.\n")
    header = "Work", "Seconds", "MB", "Against", "Its seconds", "Ratio", "Target"
    with TemporaryDirectory() as scratch:
        print_table(header, (line for name in chosen for line in parts[name](Path(scratch))))


if __name__ == "__main__":
    main()
