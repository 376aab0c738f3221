"""A reviewer with a calculator, who has only what the audit edition prints."""

import math
import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

import reportkit
from reportkit.present import audit
from tests.present.test_change_report import BASE, COUNTS, ESTIMATE, people, table

NUMBER = r"−?\d[\d,]*(?:\.\d+)?"


def calculate(formula):
    python = formula.translate(str.maketrans({"−": "-", "×": "*", ",": "", "²": "**2", "Φ": "Phi"}))
    python = re.sub(r"√([\d.]+)", r"√(\1)", python).replace("√", "sqrt").replace("³", "**3")
    return eval(python, {"sqrt": math.sqrt, "log": math.log, "Phi": ndtr})


def assert_gives(value, printed):
    """To within one in the last digit printed."""
    assert abs(value - calculate(printed)) <= 1.001 * 0.1 ** len(printed.partition(".")[2]), printed


def redo(*tables):
    """Check every equation in these tables, and return the names of the rows that have one."""
    rows = []
    for each in tables:
        for name, *cells in zip(*(column.cells for column in each.columns), strict=True):
            for part in "; ".join(cells).split("; "):
                *_, formula, result = ["", *part.split(" = ")]
                if re.search(r"\d", formula):
                    assert_gives(calculate(formula), result)
                    rows.append(name)
    return rows


def results(worked, column):
    return [cell.rpartition(" = ")[2] for cell in worked.columns[column].cells]


WITH_A_ZERO = table(6, size=40).assign(y=lambda t: t["y"].mask(t.index == 0, 0))
CHANGES = {
    "share": (table(6), COUNTS),
    "no events": (WITH_A_ZERO, COUNTS | {"focus": "Unit 0"}),
    "huge and nearly still": (table(4, size=10**7, drift=0), COUNTS),
    "design effect": (table(6), COUNTS | {"design_effect": 1.7}),
    "rate": (table(6), BASE | {"events": "y", "exposure": "n", "per": 100_000}),
    "ratio": (table(6), BASE | {"events": "y", "expected": "e"}),
    "expected rate": (table(6).assign(r=[21, 33, 27] * 4), COUNTS | {"expected_rate": "r"}),
    "standard error": (table(6).assign(rate=lambda t: t["rate"] - 30), ESTIMATE | {"se": "se"}),
    "interval": (table(6), ESTIMATE | {"ci_low": "lo", "ci_high": "hi"}),
    "people": (people(), BASE | {"outcome": "died", "adjust": "age", "focus": "108"}),
}


@pytest.mark.parametrize(("better", "method"), [("lower", "calibrated"), ("higher", "published")])
@pytest.mark.parametrize("shape", CHANGES)
def test_one_units_change_can_be_repeated(shape, better, method):
    frame, roles = CHANGES[shape]
    result = reportkit.rank_change(
        frame, **roles | {"better": better, "method": method, "draws": 200}
    )
    worked = audit.one_change(result)
    last = "Own evidence r, positive for better" if result.model else "Lower limit"
    wanted = {"2020: error of x, slope × s", "Difference d", "Its error", "z", last}
    if shape != "people":
        wanted.add("2021: its variance s²")
    assert wanted <= set(redo(worked))

    # Each step takes up what the one before it gave, and the last is the report's own figure.
    steps = dict(zip(worked.columns[0].cells, worked.columns[1].cells, strict=True))
    gave = dict(zip(steps, results(worked, 1), strict=True))
    figures = [gave[step] for step in steps if "own figure" in step]
    errors = [gave[step] for step in steps if "error of x" in step]
    for step, inputs in {"Difference d": figures[::-1], "Its error": errors}.items():
        for taken, given in zip(re.findall(NUMBER, steps[step])[:2], inputs, strict=True):
            shorter, longer = sorted([taken, given], key=len)
            assert_gives(calculate(longer), shorter)
    gain = calculate(gave["z"]) * (1 if better == "higher" else -1)
    if result.model:
        assert calculate(gave[last]) * gain >= 0
    else:
        assert_gives(ndtr(gain), gave["Normal probability of z, positive for better"])
        low = re.findall(NUMBER, steps["True change, and its interval"])[1]
        assert_gives(calculate(gave[last]), low)


@pytest.mark.parametrize(("better", "method"), [("lower", "calibrated"), ("higher", "published")])
def test_one_units_score_can_be_repeated(better, method, tmp_path, monkeypatch):
    monkeypatch.setattr("reportkit.stats.composite.joint.MOST_SWEEPS", 40)
    monkeypatch.setattr("reportkit.stats.composite.joint.KEPT_STATES", 4)
    frame = table(12).query("year == '2020'")
    frame = frame.assign(years=frame["n"] * 1.234567, span=80 + frame["rate"] / 50, tiny=0.05)
    ages = pd.DataFrame({"id": frame["id"].repeat(2), "age": ["0-44", "45-74"] * 12})
    ages.assign(d=np.arange(20, 44), n=7777).to_csv(tmp_path / "ages.csv", index=False)
    interval = {"estimate": "rate", "ci_low": "lo", "ci_high": "hi", "smoothed": False}
    measures = {
        "share": {"events": "y", "trials": "n", "weight": 3},
        "rate": {"events": "y", "exposure": "years"},
        "span": {"estimate": "span", "se": "tiny", "smoothed": False},
        "survey": interval | {"family": "binomial"},
        "days": interval | {"family": "lognormal"},
        "lost": {"data": tmp_path / "ages.csv", "age": "age", "events": "d", "exposure": "n"},
    }
    measures = {name: spec | {"better": better} for name, spec in measures.items()}
    ranking = reportkit.rank_composite(
        frame, unit="id", measures=measures, method=method, draws=200
    )
    by_age, to_score, draws, to_rank = audit.one_score(ranking)
    assert [len(redo(each)) for each in (by_age, to_score, draws, to_rank)] == [2, 12, 18, 1]

    assert_gives(sum(map(calculate, results(by_age, 3))), results(to_score, 2)[-1])
    assert_gives(sum(map(calculate, results(to_score, 4))), re.search(NUMBER, to_score.notes[0])[0])
    weights = [calculate(weight) for weight in results(draws, 1)[:-2]]
    for draw in (2, 3, 4):
        *z, score, _ = results(draws, draw)
        assert_gives(np.dot(weights, list(map(calculate, z))), score)
