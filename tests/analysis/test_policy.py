"""The benchmark, the minimum of cases, and each unit's status."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import reportkit
from reportkit import steps
from reportkit.errors import InputError
from reportkit.parameters import validate
from reportkit.ranks.policy import periods_running

COUNTS = {"unit": "id", "events": "deaths", "trials": "cases", "better": "lower"}
PRINTED = {"estimate": "value", "ci_low": "low", "ci_high": "high", "smoothed": False}


def judged(frame, **parameters):
    roles = {"unit": "id", "better": "lower"} if "estimate" in parameters else COUNTS
    table = steps.read_units(validate("rank-intervals", roles | parameters), frame)
    evidence = steps.latest_period(steps.weigh_evidence(table))
    flags = steps.flag_outliers(steps.fit_model(evidence), steps.target_of(evidence))
    return steps.apply_policy(flags)


def statuses(outliers):
    return outliers.table.set_index("unit")["status"].to_dict()


def hospitals(deaths=(20, 36, 50, 66, 90), cases=500, nation=(10_000, 100_000)):
    rows = pd.DataFrame({"deaths": deaths, "cases": cases})
    rows.insert(0, "id", [f"H{n}" for n in rows.index])
    if nation:
        rows.loc[len(rows)] = ["England", *(rows.iloc[:, 1:].sum() if nation == "sum" else nation)]
    return rows


def test_status_is_the_exact_test_against_the_benchmark():
    deaths = np.arange(20, 90)
    outliers = judged(hospitals(deaths), benchmark="england")
    above, below = binom.sf(deaths - 1, 500, 0.1), binom.cdf(deaths, 500, 0.1)
    expected = np.select(
        [above <= 0.001, above <= 0.025, below <= 0.001, below <= 0.025],
        ["alarm", "alert", "much better", "better"],
        "as expected",
    )
    assert statuses(outliers) == {f"H{n}": status for n, status in enumerate(expected)}
    assert outliers.flags.reference == 0.1
    assert outliers.evidence.data.excluded.empty
    flags, status = outliers.flags.table, outliers.table["status"]
    assert (flags["flag"] == "worse").equals(status.isin(["alarm", "alert"]))
    assert (flags["flag_998"] == "better").equals(status == "much better")


def test_the_levels_and_the_direction_are_the_publishers():
    found = statuses(judged(hospitals(), benchmark="England", alert=0.99, better="higher"))
    assert list(found.values()) == ["alarm", *["as expected"] * 3, "much better"]


def test_a_benchmark_changes_no_rank():
    with_one = reportkit.rank(hospitals(), benchmark="England", draws=200, **COUNTS)
    assert with_one.table.equals(reportkit.rank(hospitals(nation=None), draws=200, **COUNTS).table)


def test_a_benchmark_needs_no_interval_and_a_limit_that_touches_it_is_not_out():
    rows = pd.DataFrame(
        [["A", 12, 10, 14], ["B", 12, 10.1, 14], ["C", 7, 6, 8], ["State", 10, None, None]],
        columns=["id", "value", "low", "high"],
    )
    found = statuses(judged(rows, benchmark="State", **PRINTED))
    assert found == {"A": "as expected", "B": "alert", "C": "much better"}


def test_where_chooses_the_benchmarks_rows_but_does_not_drop_it_with_other_areas():
    years = [hospitals(nation=(n, 1000)).assign(year=y) for y, n in ((2021, 90), (2022, 120))]
    rows = pd.concat(years).assign(area_type=lambda t: np.where(t["id"] == "England", "all", "one"))
    assert (
        judged(rows, benchmark="England", where="area_type=one;year=2021").flags.reference == 0.09
    )
    with pytest.raises(InputError, match="no row of 'England'"):
        judged(rows.iloc[:-1], benchmark="England", where="year=2022")


def test_each_period_has_its_own_benchmark_in_any_layout():
    years = {2020: 100, 2021: 180, 2022: 100, 2023: 100}
    rows = pd.concat(hospitals(nation=(n, 1000)).assign(year=year) for year, n in years.items())
    long = judged(rows, benchmark="England", period="year")
    assert long.table["periods_running"].tolist() == [4, 4, 0, 2, 2]
    wide = rows.pivot(index="id", columns="year")
    wide = wide.set_axis([f"{a} {b}" for a, b in wide.columns], axis=1).reset_index()
    beside = judged(wide, benchmark="England", events="deaths {period}", trials="cases {period}")
    assert beside.history.drop(columns="measure").equals(long.history.drop(columns="measure"))
    halves = pd.concat([rows.assign(sex="f"), rows.assign(sex="m", deaths=rows["deaths"] + 10)])
    added = judged(halves, benchmark="England", period="year", sum=True)
    assert added.flags.reference == pytest.approx(0.105)


@pytest.mark.parametrize(
    ("rows", "parameters", "message"),
    [
        (hospitals(), {"benchmark": "Englnd"}, "benchmark: .*'Englnd'.*England"),
        (hospitals(nation=(None, None)), {"benchmark": "England"}, "'England' has no value"),
        (hospitals(nation=(0, 900)), {"benchmark": "England"}, "'England' has the value 0"),
        (hospitals(nation=(3, 90)), {"benchmark": "England", "suppress_below": 6}, "under 8"),
        (hospitals(), {"benchmark": "England", "target": 10}, "only one of benchmark and target"),
        (hospitals(), {"benchmark": "H1", "outcome": "x", "events": None}, "each row here is a"),
        (hospitals(), {"alert": 0.999}, "must be a higher level than alert"),
        (hospitals(), {"min_cases": 501}, "reach min_cases, which is 501"),
    ],
)
def test_bad_input_is_named(rows, parameters, message):
    with pytest.raises(InputError, match=message):
        judged(rows, **parameters)


@pytest.mark.parametrize("more", [{}, {"min_cases": 100}, {"expected_rate": "risk"}])
def test_a_total_does_not_give_a_withheld_count_away(more):
    def line(count):
        rows = hospitals([count, 36, 50, 66, 90], [60, 500, 500, 500, 500], "sum").assign(risk=12)
        outliers = judged(rows, benchmark="England", suppress_below=6, **more)
        assert outliers.evidence.data.benchmark.parts is None
        return outliers.flags.reference

    assert line(1) == line(5) == pytest.approx(245 / 2060, rel=0.02)


def test_a_larger_benchmark_is_left_exact_under_the_small_count_rule():
    outliers = judged(hospitals([2, 36, 50]), benchmark="England", suppress_below=6)
    assert outliers.flags.reference == 0.1


def test_too_few_cases_are_listed_and_move_nobody():
    rows = hospitals([9, 36, 50, 66, 4], [10, 500, 500, 500, 30], None)
    outliers = judged(rows, min_cases=30)
    assert outliers.table.iloc[-1][["unit", "status"]].tolist() == ["H0", "too few cases"]
    assert outliers.table.iloc[:-1].equals(judged(rows.iloc[1:]).table)
    assert outliers.evidence.data.excluded["unit"].tolist() == ["H0"]


def test_too_few_people():
    rng = np.random.default_rng(1)
    people = pd.DataFrame({"id": np.repeat(list("ABCD"), [200, 12, 200, 200])})
    people = people.assign(age=rng.normal(size=612), died=rng.binomial(1, 0.3, 612))
    roles = {"outcome": "died", "adjust": "age", "events": None, "trials": None}
    outliers = judged(people, min_cases=20, **roles)
    without = judged(people[people["id"] != "B"], **roles)
    assert statuses(outliers) == statuses(without) | {"B": "too few cases"}
    assert outliers.flags.p_values == pytest.approx(without.flags.p_values)


@pytest.mark.parametrize(
    ("periods", "held", "runs"),
    [
        ("2019 2020 2021 2022", "alert alarm better alert", [1, 2, 1, 1]),
        ("2019 2020 2021 2022", "alert withheld alert alert", [1, 0, 1, 2]),
        ("2018 2019 2021 2022", "alert alert alert alert", [1, 2, 1, 2]),
        ("2016 2018 2020 2022", "better better better better", [1, 2, 3, 4]),
        ("2016-2018 2017-2019 2018-2020 2019-2021", "alert alert alert alert", [1, 1, 1, 2]),
        ("2016-2018 2017-2019 2018-2020 2019-2021", "alert better alert alert", [1, 1, 1, 1]),
        ("before after", "alarm alarm", [1, 2]),
    ],
)
def test_runs_mind_gaps_and_overlaps(periods, held, runs):
    rows = pd.DataFrame({"unit": "A", "period": periods.split(), "status": held.split()})
    assert periods_running(rows, periods.split()).tolist() == runs


def test_alcohol_deaths_against_england(shared):
    outliers = judged(
        pd.read_csv(shared / "data/providers/north_west_indicators.csv"),
        unit="area_code",
        name="area",
        period="year",
        where="indicator=Alcohol-related deaths;year<=2022",
        benchmark="E92000001",
        **PRINTED | {"ci_low": "lower_95", "ci_high": "upper_95"},
    )
    assert (outliers.count("alarm", "alert"), outliers.count("better", "much better")) == (12, 0)
