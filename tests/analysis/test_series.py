"""Each unit's trend over all the periods."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.trend_calibration import SeriesCase, score
from reportkit.data.values.periods import period_times
from reportkit.parameters import RANK_CHANGE, validate
from reportkit.present import about, audit
from reportkit.stats.families import Observations
from reportkit.stats.funnel import discoveries
from reportkit.stats.slopes import Scatter, Series, fit_slopes
from reportkit.steps import fit_trends, line_up, read_units
from tests.present.test_audit_arithmetic import frame_of, near, printed

ROLES = {"unit": "id", "period": "year", "events": "y", "trials": "n", "better": "lower"}


def trends_of(counts, years, size=1000, **more):
    rows = [(u, t, y) for u, ys in counts.items() for t, y in zip(years, ys, strict=True)]
    frame = pd.DataFrame(rows, columns=["id", "year", "y"]).dropna().assign(n=size)
    settings = validate(RANK_CHANGE, ROLES | more)
    return fit_trends(line_up(read_units(settings, frame, periods=True)))


def steady(periods):
    return {f"S{n}": [50 + n] * periods for n in range(6)}


def test_with_no_scatter_the_slope_is_logistic_regressions_and_z_is_armitages():
    y, n, x = np.array([3.0, 0, 9, 14]), np.array([50.0, 20, 60, 55]), np.array([0.0, 1, 2, 5])
    series = Series(Observations("binomial", y, n), np.ones((1, 4), bool), x)
    best = minimize(lambda p: -series.rows.log_likelihood(p[0] + p[1] * x).sum(), [0, 0], tol=1e-10)
    assert series.slope_at(0, Scatter())[0] == pytest.approx(best.x[1], abs=1e-5)
    flat, p, centred = (
        series.score_test(np.zeros(1), Scatter()),
        y.sum() / n.sum(),
        x - n @ x / n.sum(),
    )
    armitage = y @ centred / np.sqrt(p * (1 - p) * n @ centred**2)
    assert flat.slope_score / np.sqrt(flat.variance) == pytest.approx(armitage)


def test_the_scatter_and_its_persistence_are_recovered():
    rng, shape = np.random.default_rng(0), (600, 10)
    strays = rng.normal(size=shape)
    for t in range(1, 10):
        strays[:, t] = 0.5 * strays[:, t - 1] + 0.75**0.5 * strays[:, t]
    y = rng.binomial(2000, expit(-2 + 0.2 * strays + np.outer(strays[::-1, 0], range(10)) / 50))
    rows = Observations("binomial", y.ravel(), np.full(y.size, 2000))
    scatter = fit_slopes(Series(rows, np.ones(shape, bool), np.arange(10.0))).scatter
    assert scatter.variance == pytest.approx(0.04, rel=0.2)
    assert scatter.persistence == pytest.approx(0.5, abs=0.08)
    # Three periods fit any persistence, so it is taken to be high.
    first = rows.take(np.arange(y.size) % 10 < 3)
    short = fit_slopes(Series(first, np.ones((600, 3), bool), np.arange(3.0))).scatter
    assert short.persistence == pytest.approx(0.7, abs=0.02)


@pytest.mark.parametrize(
    "labels, gaps, step",
    [
        (["2010", "2011", "2015"], [1, 4], "year"),
        (["1974-78", "1979-84", "1985-90"], [5.5, 6], "year"),
        (["2019 Q4", "2020 Q1", "2020 Q4"], [0.25, 0.75], "year"),
        (["2020-01", "2020-02", "2020-06"], [1, 4], "month"),
        (["Wave 1", "Wave 2", "Wave 5"], [1, 3], "period"),
        (["before", "during", "after"], [1, 1], "period"),
    ],
)
def test_time_is_read_from_the_labels(labels, gaps, step):
    times, found = period_times(labels)
    assert (np.diff(list(times.values())).tolist(), found) == (pytest.approx(gaps), step)


def test_gaps_joiners_and_zeros():
    counts = steady(5) | {
        "falls": [120, 110, 100, 70, 50],
        "joins": [None, None, 40, 80, 130],
        "brief": [None, None, None, 40, 130],
        "none": [0] * 5,
    }
    table = trends_of(counts, [2010, 2011, 2012, 2016, 2020]).table.set_index("unit")
    assert table["verdict"][["falls", "joins", "brief", "none", "S0"]].tolist() == [
        *("improved", "worsened", "too few periods", "unclear", "unclear")
    ]
    assert table.loc["falls", "trend"] == pytest.approx(-0.007, abs=3e-4)
    assert table.loc["joins", ["first", "last", "periods"]].tolist() == ["2012", "2020", 3]
    assert table.loc["none", "trend_low"] < 0 < table.loc["none", "trend_high"]
    rows = table.drop("brief")
    assert rows["significant"].tolist() == (rows["trend_low"] * rows["trend_high"] > 0).tolist()
    turned = trends_of(counts, [2010, 2011, 2012, 2016, 2020], better="higher").table
    assert turned.set_index("unit").loc["falls", "verdict"] == "worsened"


def test_periods_that_overlap_are_not_counted_twice():
    years = [f"{year}-{year + 2}" for year in range(2010, 2018)]
    assert trends_of(steady(8), years).periods == ("2011-2013", "2014-2016", "2017-2019")
    assert trends_of(steady(5), years[:5]) is None


def test_units_that_join_do_not_make_an_overall_trend():
    joiners = {f"J{n}": [None, None, 200, 200, 200] for n in range(6)}
    low, middle, high = trends_of(steady(5) | joiners, range(2015, 2020)).overall
    assert low < 0 < high and middle == pytest.approx(0, abs=1e-6)


def test_a_verdict_holds_across_a_hidden_counts_range():
    def table(*hidden):
        counts = steady(4) | {"clear": [60, 35, 15, hidden[0]], "open": hidden}
        return trends_of(counts, range(2016, 2020), suppress_below=10).table.set_index("unit")

    rising = table(1, 2, 8, 9)
    assert rising["verdict"][["clear", "open"]].tolist() == ["improved", "withheld"]
    pd.testing.assert_frame_equal(rising, table(9, 5, 5, 1))


def test_only_the_analyst_hears_of_a_trend_in_hidden_counts():
    trends = trends_of(steady(5) | {"A": [1, 1, 9, 12, 14]}, range(2015, 2020), suppress_below=10)
    assert trends.table["verdict"][0] == "withheld"
    assert about.for_the_analyst(trends.panel)[1:] == [
        "unit A: worsened as a trend over 5 periods."
    ]


def test_a_hidden_count_beside_adjusted_rates_leaves_the_trend_open():
    """To drop the periods with few events would pick them by their outcome."""
    counts = steady(5) | {"A": [3, 12, 30, 60, 90], "B": [7, 12, 30, 60, 90]}
    rows = [(u, 2015 + t, y) for u, ys in counts.items() for t, y in enumerate(ys)]
    frame = pd.DataFrame(rows, columns=["id", "year", "y"])
    frame = frame.assign(n=1000, r=[f"{y / 10}%" for y in frame["y"]])
    settings = validate(RANK_CHANGE, ROLES | {"adjusted_rate": "r", "suppress_below": 6})
    table = fit_trends(line_up(read_units(settings, frame, periods=True))).table
    assert table[["periods", "verdict"]][:2].to_numpy().tolist() == [
        [5, "withheld"],
        [5, "worsened"],
    ]


@pytest.mark.parametrize("focus", [None, "none", "S1"])
def test_a_reviewer_can_repeat_a_trend(focus):
    counts = steady(4) | {"S1": [3, 80, 40, 70], "rises": [None, 40, 90, 130], "none": [0] * 4}
    trends = trends_of(counts, [2010, 2011, 2012, 2016], focus=focus, suppress_below=6)
    *_, periods, worked = audit.trend_tests(trends.panel, trends)
    assert worked.caption.startswith(focus or "rises")
    assert ("withheld" in periods.columns[2].cells) == (focus == "S1")
    rows, v = frame_of(periods), printed([worked])
    assert rows["u"] @ rows["s"] == pytest.approx(v.U, rel=1e-3, abs=1e-3)
    assert rows["u"] ** 2 @ rows["I"] == near(v.V_by_chance)
    assert v.widening == near(max(1, (4 + v.S) / (2 + v["T"])))
    assert v.z_of_trend == near(v.U / np.sqrt(v.widening * v.V))
    assert v.trend_a_step == near((v.fitted_last - v.fitted_first) / v.time)


def test_no_output_depends_on_a_hidden_count_in_a_series(blocks_of):
    def report(*hidden):
        counts = steady(3) | {"A": [hidden[0], 14, hidden[1]]}
        rows = [(u, 2015 + t, y, 900) for u, ys in counts.items() for t, y in enumerate(ys)]
        frame = pd.DataFrame(rows, columns=["id", "year", "y", "n"])
        given = ROLES | {"suppress_below": 6, "focus": "A", "draws": 200}
        return [b.model_dump_json() for b in blocks_of("rank-change", frame, draw=False, **given)]

    assert report(1, 5) == report(4, 2)


def test_scatter_makes_no_false_trends_and_real_ones_are_found():
    scores = score(SeriesCase("test", 150, tuple(range(2012, 2020)), scatter=0.2, by=1.5), 3).mean()
    assert scores["covered"] > 0.93 and scores["false"] < 0.1 and scores["found"] > 0.7


@pytest.mark.parametrize("periods, persistence", [(3, 0.6), (3, 0.8), (10, 0.8)])
def test_strays_that_last_are_not_taken_for_trends(periods, persistence):
    rng, shape, time = np.random.default_rng(periods), (40, periods), np.arange(float(periods))
    root = np.linalg.cholesky(persistence ** np.abs(time - time[:, None]))
    false, covered = [], []
    for _ in range(100):
        size = np.ceil(400 * rng.lognormal(0, 0.7, (40, 1))).repeat(periods).astype(int)
        y = rng.binomial(size, expit(-2.2 + 0.2 * rng.normal(size=shape) @ root.T).ravel())
        lines = fit_slopes(Series(Observations("binomial", y, size), np.ones(shape, bool), time))
        tails = lines.tails(lines.flat)
        false.append(discoveries(*tails, 0.95).any())
        covered.append(tails.min(axis=0) > 0.025)
    assert np.mean(false) <= 0.07 and 0.93 < np.mean(covered) < 0.98
