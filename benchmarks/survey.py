"""Every feature through every interface: python -m benchmarks.survey [--units N N N] [FEATURE]...

All tables are simulated. A cost is out of proportion if it grows faster than the table, or stands
far above the plain report's with no arithmetic to explain it.
"""

import argparse
import json
import sys
from collections.abc import Callable, Iterator
from compileall import compile_dir
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

import reportkit
from benchmarks.page_speed import visit
from benchmarks.simulated_panels import write_grid
from benchmarks.timing import hardware, print_table, time_call, time_command

YEARS, PEOPLE, AGES = (2021, 2022, 2023, 2024), 200, 19  # the last two for each unit
COUNTS = {"events": "deaths", "trials": "cases"}
RATE = {"events": "falls", "exposure": "nights", "per": 1000}
ESTIMATE = {"estimate": "wait", "se": "error", "smoothed": "no"}
LIMITS = {"estimate": "wait", "ci_low": "low", "ci_high": "high", "smoothed": "yes"}
HISTORY = COUNTS | {"data": "years.csv", "period": "year"}
PATIENTS = {"data": "people.csv", "adjust": ["age", "urgent", "ward"]}
BY_AGE = {"data": "ages.csv", "events": "deaths", "exposure": "people", "age": "age"}
THREE = {n: m | {"better": "lower"} for n, m in {"a": COUNTS, "b": RATE, "c": ESTIMATE}.items()}
CALLS: dict[str, Callable[..., Any]] = {
    "rank-intervals": reportkit.rank,
    "expected-rank": partial(reportkit.rank, template="expected-rank"),
    "rank-change": reportkit.rank_change,
    "quartile-certainty": reportkit.rank_composite,
    "scorecard": reportkit.scorecard,
}


@dataclass(frozen=True)
class Feature:
    roles: dict[str, Any] = field(default_factory=lambda: COUNTS)
    template: str = "rank-intervals"
    options: tuple[str, ...] = ()  # of `run`
    command: tuple[str, ...] = ()  # in place of `run`
    has_call: bool = True  # False where a Python call would do just what the plain one does


OF_THE_REPORT = partial(Feature, has_call=False)
FEATURES = {
    "plain": Feature(),
    "expected-rank": Feature(template="expected-rank"),
    "rank-change": Feature(HISTORY, "rank-change"),
    "index": Feature({"measures": THREE, "group": "region"}, "quartile-certainty"),
    "scorecard": Feature({"measures": THREE}, "scorecard"),
    "published": Feature(COUNTS | {"method": "published"}),
    "rate": Feature(RATE),
    "ratio": Feature({"events": "deaths", "expected": "expected"}),
    "estimate": Feature(ESTIMATE),
    "smoothed": Feature(LIMITS),
    "withheld": Feature(COUNTS | {"suppress_below": 10}),
    "people": Feature(PATIENTS | {"outcome": "died"}),
    "scores": Feature(PATIENTS | {"score": "stay"}),
    "ages": Feature(BY_AGE | {"standard": "esp2013"}),
    "history": Feature(HISTORY),
    "groups": Feature(COUNTS | {"group": "region"}),
    "peers": Feature(COUNTS | {"peers": "deprivation"}),
    "borrow-years": Feature(HISTORY | {"borrow": "years"}),
    "borrow-neighbours": Feature(COUNTS | {"borrow": "neighbours", "shapes": "shapes.json"}),
    "map": OF_THE_REPORT(COUNTS | {"shapes": "shapes.json"}),
    "previous": OF_THE_REPORT(COUNTS | {"previous": "earlier"}),
    "french": OF_THE_REPORT(COUNTS | {"language": "fr"}),
    "sheets": OF_THE_REPORT(HISTORY | {"group": "region"}, options=("--each", "region")),
    "html": OF_THE_REPORT(options=("--format", "html")),
    "word": OF_THE_REPORT(options=("--format", "docx")),
    "audit": OF_THE_REPORT(options=("--edition", "audit")),
    "teach": OF_THE_REPORT(options=("--edition", "teach")),
    "init": OF_THE_REPORT(command=("init", "years.csv", "--out", "proposed.yaml")),
    "verify": OF_THE_REPORT(command=("verify", "earlier", "--data", "units.csv")),
}


def write_tables(folder: Path, units: int) -> None:
    """Write one table of each kind, about the same hospitals."""
    rng, ids = np.random.default_rng(units), np.array([f"a{n:04}" for n in range(units)])
    level, size = rng.normal(0, 0.3, units), rng.lognormal(5.5, 0.9, units).astype(int) + 20
    fixed = {"id": ids, "hospital": [f"St Hospital number {n}" for n in range(units)]}
    fixed |= {"region": np.char.add("Region ", (np.arange(units) // 30).astype(str))}
    fixed |= {"deprivation": rng.normal(20 + 10 * level, 6).round(1), "cases": size}
    fixed |= {"nights": 9 * size, "expected": (size * rng.uniform(0.06, 0.1, units)).round(1)}
    years, error = [], (12 / np.sqrt(size)).round(2)
    for year in YEARS:
        now = level + rng.normal(0, 0.1, units)
        wait = rng.normal(30 + 4 * now, error).round(1)
        figures = {"deaths": rng.binomial(size, expit(now - 2.4)), "wait": wait, "error": error}
        figures |= {"low": (wait - 2 * error).round(1), "high": (wait + 2 * error).round(1)}
        figures |= {"falls": rng.poisson(0.06 * size * np.exp(now))}
        years.append(pd.DataFrame(fixed | {"year": year} | figures))
    pd.concat(years).to_csv(folder / "years.csv", index=False)
    years[-1].to_csv(folder / "units.csv", index=False)

    def rows_of(unit: np.ndarray, **columns: Any) -> pd.DataFrame:
        return years[-1][["id", "hospital"]].iloc[unit].assign(**columns)

    unit = rng.choice(units, PEOPLE * units, p=size / size.sum())
    age, urgent = rng.integers(18, 100, len(unit)), rng.random(len(unit)) < 0.3
    risk = level[unit] + 0.03 * (age - 60) + 0.7 * urgent
    outcomes = {"died": rng.binomial(1, expit(risk - 2.4)), "stay": rng.lognormal(risk).round(1)}
    ward = rng.choice(list("ABCDEFGH"), len(unit))
    people = rows_of(unit, age=age, urgent=urgent, ward=ward, **outcomes)
    people.to_csv(folder / "people.csv", index=False)

    unit, band = np.indices((units, AGES)).reshape(2, -1)
    labels = np.array([*(f"{5 * n}-{5 * n + 4}" for n in range(AGES - 1)), "90+"])
    alive = rng.poisson(10 * size[unit] * (1.1 - band / AGES))
    deaths = rng.poisson(alive * np.exp(level[unit] + 0.4 * band - 9))
    ages = rows_of(unit, age=labels[band], people=alive, deaths=deaths)
    ages.to_csv(folder / "ages.csv", index=False)
    write_grid(units, folder / "shapes.json")


def parameters(feature: Feature, folder: Path) -> dict[str, Any]:
    values = {"data": "units.csv", "unit": "id", "name": "hospital", "simulated": True}
    values |= feature.roles | ({} if "measures" in feature.roles else {"better": "lower"})
    return values | {n: str(folder / values[n]) for n in ("data", "shapes") if n in values}


def by_command(name: str, folder: Path) -> float:
    feature = FEATURES[name]
    values = {"template": feature.template, **parameters(feature, folder)}
    (folder / f"{name}.yaml").write_text(json.dumps(values))
    run = "run", f"{name}.yaml", "--quiet", "--out", name, *feature.options
    command = [sys.executable, "-P", "-m", "reportkit", *(feature.command or run)]
    return time_command(command, cwd=folder).seconds


def by_call(feature: Feature, folder: Path) -> float:
    call = partial(CALLS[feature.template], **parameters(feature, folder))
    return time_call(lambda: call().table, 1).seconds


def survey(names: list[str], folders: list[Path]) -> Iterator[list[str]]:
    if {"previous", "verify"} & set(names):
        for folder in folders:
            by_command("plain", folder)
            (folder / "plain").rename(folder / "earlier")
    for name in names:
        feature, page = FEATURES[name], folders[-1] / name / "report.html"
        row = [name, " / ".join(f"{by_command(name, folder):.1f}" for folder in folders), "", ""]
        if feature.has_call:
            by_call(feature, folders[0])  # for its imports
            row[2] = " / ".join(f"{by_call(feature, folder):.2f}" for folder in folders)
        if page.exists():
            row[3] = " / ".join(f"{median(ms):.0f}" for ms in visit(page, 1).values())
        yield row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", nargs="*", metavar="FEATURE", help=", ".join(FEATURES))
    parser.add_argument("--units", nargs="+", type=int, default=[30, 300, 3000])
    options = parser.parse_args()
    if unknown := set(options.features) - set(FEATURES):
        parser.error(f"there is no feature {unknown.pop()}")
    compile_dir(Path(reportkit.__file__).parent, quiet=1)
    print(f"{hardware()}. Seconds for {options.units} units, and the last one's page in ms.\n")
    with TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(units)) for units in options.units]
        for folder, units in zip(folders, options.units, strict=True):
            folder.mkdir()
            write_tables(folder, units)
        header = "Feature", "Command", "Python call", "Page: open / search / find / card"
        print_table(header, survey(options.features or list(FEATURES), folders))


if __name__ == "__main__":
    main()
