"""A reviewer with a calculator, who has only what the audit edition prints."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit, ndtr, xlogy

import reportkit
from reportkit.present import audit
from tests.present.test_change_report import BASE, COUNTS, ESTIMATE, people, table


def read(cell):
    """A number, a range as a pair, or the cell's words."""
    with suppress(ValueError):
        ends = [float(end.replace("−", "-").replace(",", "")) for end in cell.split(" to ")]
        return ends[0] if len(ends) == 1 else tuple(ends)
    return cell


def frame_of(block):
    return pd.DataFrame({c.label: map(read, c.cells) for c in block.columns})


def captioned(blocks, words):
    return next(block for block in blocks if block.kind == "table" and words in block.caption)


def printed(blocks, column="Value"):
    """Every labelled operand in one column of these blocks' tables of variables."""
    found = {}
    for block in blocks:
        cells = {c.label: c.cells for c in block.columns} if block.kind == "table" else {}
        if {"Name", "Meaning", column} <= cells.keys():
            assert all(cells["Meaning"]), block.caption
            given = zip(cells["Name"], cells[column], strict=True)
            found |= {name: read(cell) for name, cell in given if cell != "n/a"}
    return pd.Series(found)


def near(value, within=1e-4):
    return pytest.approx(value, rel=within, abs=within / 100)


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
    given = roles | {"better": better, "method": method, "draws": 200}
    tables = audit.one_change(reportkit.rank_change(frame, **given))
    first, second, v = (printed(tables, column) for column in ("2020", "2021", "Value"))
    assert v.d == pytest.approx(second.x - first.x, abs=1e-5 * max(abs(first.x), abs(second.x)))
    assert v.error == near(np.hypot(first.error_of_x, second.error_of_x))
    assert v.z_of_change == near(v.d / v.error)
    sign = 1 if better == "higher" else -1
    if method == "published":
        assert v.p_improved == near(ndtr(sign * v.z_of_change), 1e-3)
        assert v.change_low == pytest.approx(v.d - 1.959964 * v.error, abs=v.error / 1000)
        return
    r = np.sqrt(2 * v.log_ratio / (1 + v.shared_sd**2 / (first.s2 + second.s2)))
    assert v.r == near(sign * np.sign(v.d) * r, 1e-3)
    if shape in ("share", "no events", "design effect"):
        y, n = np.array([[first.y, second.y], [first.n, second.n]])
        apart, common = (
            np.sum(xlogy(y, p) + xlogy(n - y, 1 - p)) for p in (y / n, sum(y) / sum(n))
        )
        assert v.common_level == near(logit(sum(y) / sum(n)))
        assert v.log_ratio == (
            near(apart - common) if y.all() else pytest.approx(apart - common, abs=0.5)
        )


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
    by_age, *to_score, in_draws, to_rank = audit.one_score(ranking)
    own = [printed(to_score, c.label) for each in to_score for c in each.columns[2:]]
    weights, lost = [each.weight for each in own], frame_of(by_age)
    assert own[-1].observed == near(1e5 * lost["Weight"] @ (lost["Deaths"] / lost["Exposure"]))
    score = np.dot(weights, [each.mean_z for each in own])
    assert printed([to_rank]).estimate == pytest.approx(score, abs=1e-3)

    for draw, rows in frame_of(in_draws).groupby("Draw"):
        z = (rows["Value θ"] - rows["Mean"]) / rows["SD"] * (1 if better == "higher" else -1)
        assert rows["z"].tolist() == pytest.approx(z.tolist(), abs=2e-3)
        said = in_draws.notes[-1].split("the score ")[int(draw)].split()[0]
        assert read(said) == pytest.approx(weights @ z, abs=2e-3)
