"""Each period is on its own scale, and a later one moves nothing. Made-up data, but New York's."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import reportkit
from reportkit import steps
from tests.test_snapshots import INPUTS, deaths_by_age, people, providers

FALLING = Path(__file__).parents[1] / "cases" / "numbers" / "falling_national_rate.csv"
ROLES = {"unit": "hospital", "period": "year", "events": "deaths", "trials": "cases"}
ROLES |= {"expected_rate": "expected_pct", "better": "lower", "draws": 200}


def periods_of(frame, **parameters):
    return steps.apply_policy(reportkit.rank(frame, **parameters).flags()).periods


@pytest.mark.parametrize("benchmark", ["All hospitals", None])
@pytest.mark.parametrize("fixed", [False, True])
def test_each_year_s_line_is_its_own_rate(benchmark, fixed):
    frame = pd.read_csv(FALLING)
    if fixed:  # a risk model that is not fitted afresh
        frame["expected_pct"] = frame.groupby("hospital")["expected_pct"].transform("first")
    nation = frame[frame["hospital"] == "All hospitals"]
    lines = [each.reference for each in periods_of(frame, **ROLES, benchmark=benchmark)]
    assert lines == pytest.approx((nation["deaths"] / nation["cases"]).tolist(), rel=1e-3)
    assert f"{lines[-1]:.2%}" == "2.46%"


@pytest.mark.parametrize("kind", [*INPUTS, "adjusted-rate"])
def test_a_period_s_figures_and_statuses_stay_when_a_later_one_is_added(kind):
    roles = INPUTS.get(kind, {"events": "y", "trials": "n", "adjusted_rate": "printed"})
    frame = people() if "adjust" in roles else deaths_by_age() if "age" in roles else providers()
    if kind == "adjusted-rate":
        frame["printed"] = (1900 * frame["y"] / frame["n"] / frame["risk"]).round(2)
    roles = {"better": "lower", "unit": "id", "period": "year", "draws": 200} | roles
    (alone,), (then, _) = (periods_of(f, **roles) for f in (frame.query("year == 2021"), frame))
    pd.testing.assert_frame_equal(alone.evidence.figures, then.evidence.figures)
    assert alone.reference == pytest.approx(then.reference) and all(alone.status == then.status)
    if kind == "adjusted-rate":
        printed = frame.query("year == 2021")["printed"]
        assert np.allclose(100 * then.evidence.figures["adjusted"], printed)


def test_so_does_its_league_table_in_a_report_on_change():
    frame = pd.read_csv(FALLING)
    tables = (reportkit.rank_change(f, **ROLES).table for f in (frame.query("year < 2023"), frame))
    pd.testing.assert_frame_equal(*(table.query("period != '2023'") for table in tables))


def test_borrowing_joins_periods_whose_intervals_suit_different_scales():
    frame = providers()
    even = frame["year"] == 2021
    frame.loc[even, "low"] = frame["mean"][even] - 2 * frame["se"][even]
    frame.loc[even, "high"] = frame["mean"][even] + 2 * frame["se"][even]
    roles = INPUTS["interval"] | {"unit": "id", "period": "year", "better": "lower", "draws": 500}
    mixed, alike = (reportkit.rank(f, **roles, borrow="years") for f in (frame, providers()))
    assert mixed.evidence.past[0].scale.name != mixed.evidence.scale.name
    assert np.allclose(mixed.table["estimate"], alike.table["estimate"], rtol=0.1)


def test_new_york_s_statewide_rates_are_the_file_s_own(shared):
    path = shared / "data" / "as_saved" / "ny_cardiac_by_hospital.csv"
    card = reportkit.scorecard(
        path,
        indicator="Procedure",
        unit="Facility ID",
        name="Hospital Name",
        period="Year of Hospital Discharge",
        events="Number of Deaths",
        trials="Number of Cases",
        expected_rate="Expected Mortality Rate",
        benchmark="NYS - All Hospitals",
        better="lower",
        draws=200,
    )
    file = pd.read_csv(path, dtype={"Year of Hospital Discharge": str})
    file = file.set_index(["Procedure", "Year of Hospital Discharge", "Facility ID"]).sort_index()
    assert sum(len(each.outliers.periods) for each in card) == len(file.xs(0, level=2))
    for each in card:
        for judged in each.outliers.periods:
            rows, figures = file.loc[each.name, judged.evidence.period], judged.evidence.figures
            theirs = rows["Risk-Adjusted Mortality Rate"]
            assert round(100 * judged.reference, 2) == theirs[0]
            gaps = 100 * figures["adjusted"] - theirs[figures["unit"].astype(int)].to_numpy()
            assert gaps.abs().median() < 0.01
