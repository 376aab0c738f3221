"""The numbers of every template, method and kind of input, pinned. Every table here is simulated.

After a change that is meant to move them, write them again with REPORTKIT_SNAPSHOTS=write.
"""

import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

FOLDER = Path(__file__).parent / "snapshots"


def providers(years=(2021, 2022)):
    rng, units = np.random.default_rng(1), 16
    size, risk = np.geomspace(20, 2000, units).round(), rng.uniform(0.5, 1.5, units)
    level = rng.normal(0, 0.3, units)
    tables = []
    for year in years:
        rate = expit(-1.5 + level + np.log(risk) + rng.normal(0, 0.2, units))
        y = rng.binomial(size.astype(int), rate)
        error = 1 / np.sqrt(y + 1)
        columns = {"id": [f"P{n:02}" for n in range(units)], "year": year, "y": y, "n": size}
        columns |= {
            "region": ["North", "South"] * (units // 2),
            "due": (0.19 * risk * size).round(2),
        }
        columns |= {"risk": (19 * risk).round(2), "rare": rng.poisson(0.1 * size * rate)}
        columns |= {"rare_risk": (1.9 * risk).round(3), "mean": 500 * (y + 1) / size}
        table = pd.DataFrame(columns)
        ends = {"low": table["mean"] / np.exp(2 * error), "high": table["mean"] * np.exp(2 * error)}
        tables.append(table.assign(se=table["mean"] * error, **ends).round(3))
    return pd.concat(tables)


def people():
    rng = np.random.default_rng(2)
    unit = np.repeat(np.arange(12), np.geomspace(8, 600, 12).astype(int))
    age, year = (
        rng.normal(rng.normal(0, 0.5, 12)[unit]).round(1),
        rng.choice([2021, 2022], len(unit)),
    )
    died = rng.random(len(unit)) < expit(-1 + rng.normal(0, 0.4, 12)[unit] + 0.6 * age)
    columns = {"id": [f"P{n:02}" for n in unit], "year": year, "age": age, "died": died * 1}
    stay = np.exp(rng.normal(1 + rng.normal(0, 0.3, 12)[unit] + 0.2 * age, 0.5)).round(1)
    return pd.DataFrame(columns).assign(patient=np.arange(len(unit)) // 2, stay=stay)


def deaths_by_age():
    rng, ages = np.random.default_rng(3), ["0-44", "45-64", "65-74", "75+"]
    table = providers()[["id", "year", "n", "risk"]].merge(pd.DataFrame({"age": ages}), how="cross")
    table["people"] = (table["n"] * rng.uniform(5, 15, len(table))).round()
    rates = np.resize([0.001, 0.006, 0.02, 0.07], len(table)) * table["risk"] / 19
    return table.assign(deaths=rng.poisson(table["people"] * rates))


COUNTS = {"events": "y", "trials": "n"}
INTERVALS = {"estimate": "mean", "ci_low": "low", "ci_high": "high"}
INPUTS = {
    "proportion": COUNTS | {"group": "region", "better": "higher"},
    "withheld": COUNTS | {"suppress_below": 10},
    "rate": {"events": "y", "exposure": "n", "design_effect": 1.5},
    "ratio": {"events": "y", "expected": "due"},
    "expected-rate": COUNTS | {"expected_rate": "risk"},
    "rare-expected-rate": {"events": "rare", "trials": "n", "expected_rate": "rare_risk"},
    "error": {"estimate": "mean", "se": "se", "smoothed": False},
    "interval": INTERVALS | {"smoothed": False},
    "smoothed": INTERVALS | {"smoothed": True},
    "people": {"outcome": "died", "adjust": "age", "cluster": "patient"},
    "scores": {"score": "stay", "adjust": "age", "cluster": "patient"},
    "standardised": {"events": "deaths", "exposure": "people", "age": "age", "standard": "esp2013"}
    | {"suppress_below": 3},
}
MEASURES = {
    "share": COUNTS | {"better": "lower", "weight": 2, "domain": "counts"},
    "rate": {"events": "rare", "exposure": "n", "better": "lower", "domain": "counts"},
    "mean": INTERVALS | {"smoothed": False, "better": "higher", "domain": "survey"},
}
RUNS = {
    f"{template}-{method}-{name}": (template, {"method": method, "better": "lower"} | roles)
    for template, methods in {
        "expected-rank": ["published"],  # its default is that of rank-intervals
        "rank-intervals": ["calibrated", "published"],
        "rank-change": ["calibrated", "published"],
    }.items()
    for method in methods
    for name, roles in INPUTS.items()
    if template != "rank-change" or name in ("withheld", "expected-rate", "smoothed", "people")
}
for name in ("scores", "standardised"):
    RUNS[f"rank-change-calibrated-{name}"] = "rank-change", {"better": "lower"} | INPUTS[name]
RUNS["expected-rank-calibrated-example"] = "expected-rank", None
for method in ("calibrated", "published"):
    index = {"method": method, "measures": MEASURES, "group": "region", "covariates": "risk"}
    RUNS[f"quartile-certainty-{method}"] = "quartile-certainty", index | {"suppress_below": 3}
RUNS["quartile-certainty-example"] = "quartile-certainty", None
RUNS["scorecard-example"] = "scorecard", None
LOWER = {"better": "lower", "period": "year"}
RUNS["rank-intervals-borrowed"] = "rank-intervals", LOWER | COUNTS | {"borrow": "years"}
RUNS["rank-intervals-unranked"] = "rank-intervals", LOWER | COUNTS | {"show_ranks": False}
RUNS["rank-change-trends"] = "rank-change", LOWER | COUNTS | {"group": "region"}
RUNS["quartile-certainty-borrowed"] = (
    "quartile-certainty",
    {"period": "year", "measures": MEASURES, "borrow": "years"},
)
RUNS["scorecard-rounded"] = (
    "scorecard",
    LOWER | {"suppress_below": 6, "measures": {n: INPUTS[n] for n in ("rate", "expected-rate")}},
)
# Those whose words are pinned too.
WORDED = re.compile("example|borrowed|unranked|trends|rounded|intervals-calibrated-people")


@pytest.mark.parametrize("run", RUNS)
def test_the_numbers_hold(batch_of, run):
    template, parameters = RUNS[run]
    table = None
    if parameters:
        make = deaths_by_age if "standard" in parameters else providers
        table = people() if "adjust" in parameters else make()
        table = providers(range(2018, 2023)) if "trends" in run else table
        if template != "rank-change" and "period" not in parameters:
            table = table[table["year"] == 2022]
        parameters = {
            "unit": "id",
            "period": "year" if template == "rank-change" else None,
        } | parameters
    given = {name: value for name, value in (parameters or {}).items() if value is not None}
    is_unworded = not WORDED.search(run)
    blocks, units, sheet = batch_of(template, table, draws=1000, publish_only=is_unworded, **given)
    files = {block.name: block.columns for block in blocks if block.kind == "dataset"}
    files = {name: files[name] for name in files.keys() - {"sentences", "excluded", "roster"}}
    words = FOLDER / f"{run}.words.txt"
    if WORDED.search(run):
        blocks = [*blocks, *sheet(units[0])]
    if os.environ.get("REPORTKIT_SNAPSHOTS") == "write":
        for name, columns in files.items():
            frame = pd.DataFrame(columns).assign(simulated=True)
            frame.to_csv(FOLDER / f"{run}.{name}.csv", index=False, float_format="%.6g")
        if WORDED.search(run):
            words.write_text(words_of(blocks), "utf-8")
    assert {path.suffixes[0][1:] for path in FOLDER.glob(f"{run}.*.csv")} == set(files)
    for name, columns in files.items():
        pinned = pd.read_csv(FOLDER / f"{run}.{name}.csv").drop(columns="simulated")
        found = pd.DataFrame(columns).drop(columns="simulated", errors="ignore").replace("", np.nan)
        assert list(found) == list(pinned)
        for column in pinned:
            assert_alike(found[column], pinned[column])
    if WORDED.search(run):
        assert words_of(blocks) == words.read_text("utf-8")


def words_of(blocks):
    """A line for each paragraph. Digits are masked, since the data files pin those, with slack."""
    lines = ["Simulated data"]
    for block in blocks:
        for field in ("title", "text", "caption", "headline", "subtitle", "description"):
            lines += [f"{block.kind}: {getattr(block, field)}"] if getattr(block, field, "") else []
        if block.kind != "cards":
            lines += [*getattr(block, "paragraphs", ()), *getattr(block, "notes", ())]
        lines += map(" ".join, getattr(block, "figures", ()))
        lines += getattr(block, "sentences", ())[:3]
        if block.kind == "table":
            lines.append(" | ".join(column.label for column in block.columns))
    return re.sub(r"[−-]?\d[\d,.]*(e[−-]\d+)?(st|nd|rd|th)?", "#", "\n".join(lines)) + "\n"


def assert_alike(found, pinned):
    """A library's rounding can move a draw, and so a limit by one place or a chance a little."""
    if pinned.dtype.kind not in "fi":
        assert found.fillna("").astype(str).tolist() == pinned.fillna("").astype(str).tolist()
        return
    name = str(pinned.name)
    counted = "rank" in name or name.startswith(("places", "guaranteed", "simultaneous"))
    slack = 1 if counted and name != "expected_rank" else 0.005 if name.startswith("p_") else 0
    gaps = (found.astype(float) - pinned).abs()
    assert found.isna().equals(pinned.isna()), name
    assert not (gaps > slack + 2e-3 * np.nan_to_num(pinned.abs().mean())).any(), name
    assert not counted or np.nan_to_num(gaps.mean()) < 0.1, name
