import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from benchmarks.change_calibration import score
from benchmarks.simulated_changes import SELECTIVE, WORST, Case, simulate
from reportkit import InputError, rank
from reportkit.ranks.change.result import rank_change

COUNTS = {"unit": "id", "events": "y", "trials": "n", "better": "higher", "draws": 1000}


def table(periods=("2020", "2021"), units=12, size=400, drift=0.2, trend=0.0, seed=0):
    rng = np.random.default_rng(seed)
    steps = rng.normal(trend, drift, (len(periods), units))
    levels = rng.normal(-1, 0.4, units) + np.cumsum(steps, axis=0)
    sizes = rng.integers(size // 2, size * 2, levels.shape)
    return pd.DataFrame(
        {
            "id": [f"u{unit:02}" for unit in range(units)] * len(periods),
            "year": np.repeat(periods, units),
            "n": sizes.ravel(),
            "y": rng.binomial(sizes, expit(levels)).ravel(),
        }
    )


def compare(frame, **more):
    return rank_change(frame, **COUNTS | {"period": "year"} | more)


def test_each_period_is_ranked_as_it_would_be_alone():
    frame = table()
    ranks = compare(frame).table
    for period, rows in frame.groupby("year"):
        alone = rank(rows, **COUNTS).table.drop(columns="p_top")
        found = ranks[ranks["period"] == period].reset_index(drop=True)
        pd.testing.assert_frame_equal(found[alone.columns], alone)


def test_row_order_and_layout_make_no_difference():
    frame = table()
    wide = frame.pivot(index="id", columns="year")
    wide = wide.set_axis([" ".join(name) for name in wide.columns], axis=1).reset_index()
    wanted = compare(frame).changes
    pd.testing.assert_frame_equal(compare(frame.sample(frac=1, random_state=1)).changes, wanted)
    side_by_side = rank_change(wide, **COUNTS | {"events": "y {period}", "trials": "n {period}"})
    pd.testing.assert_frame_equal(side_by_side.changes, wanted)


def test_units_with_identical_data_get_identical_changes():
    frame = table()
    twins = pd.concat([frame, frame[frame["id"] == "u03"].assign(id="twin")])
    changes = compare(twins).changes.set_index("unit").drop(columns="name")
    assert changes.loc["twin"].equals(changes.loc["u03"])


def test_the_published_method_adds_variances():
    frame = table()
    changes = compare(frame, method="published").changes
    rate = (frame["y"] / frame["n"]).to_numpy().reshape(2, -1)
    error = np.sqrt(np.sum(rate * (1 - rate) / frame["n"].to_numpy().reshape(2, -1), axis=0))
    np.testing.assert_allclose(
        changes["change_high"], rate[1] - rate[0] + 1.959964 * error, atol=1e-6
    )
    assert (changes["significant"] == (changes["verdict"] != "unclear")).all()


def test_newcomers_and_leavers_move_nobody():
    frame = table()
    extra = pd.DataFrame(
        {"id": ["a", "b", "z"], "year": ["2021", "2021", "2020"], "n": 900, "y": 880}
    )
    result = compare(pd.concat([frame, extra]))
    pd.testing.assert_frame_equal(result.changes, compare(frame).changes)
    assert result.roster[["unit", "event", "period"]].to_numpy().tolist() == [
        ["a", "joined", "2021"],
        ["b", "joined", "2021"],
        ["z", "left", "2020"],
    ]
    assert result.table.groupby("period")["units_ranked"].first().tolist() == [13, 14]


def test_a_gap_and_a_new_name_are_listed():
    frame = table(("2019", "2020", "2021")).assign(name=lambda f: "Saint " + f["id"]).drop(index=13)
    frame.loc[[24, 26], "name"] = ["Royal Infirmary", "SAINT U02."]
    result = compare(frame, name="name")
    assert result.roster.fillna("").to_numpy().tolist() == [
        ["u01", "Saint u01", "missed", "2020", ""],
        ["u00", "Royal Infirmary", "renamed", "2021", "Saint u00"],
    ]
    assert set(result.table["name"][result.table["unit"] == "u00"]) == {"Royal Infirmary"}


def test_overlapping_periods_are_never_compared():
    frame = table(("2013-2015", "2014-2016", "2016-2018", "2017-2019"))
    assert compare(frame).panel.compared == ("2014-2016", "2017-2019")
    with pytest.raises(InputError, match="overlap"):
        compare(frame, compare="2016-2018,2017-2019")
    with pytest.raises(InputError, match="overlap"):
        compare(frame[frame["year"] > "2016"])


@pytest.mark.parametrize(
    ("change", "more", "message"),
    [
        (lambda f: f, {"compare": "2020"}, "two different periods"),
        (lambda f: f, {"compare": "2020,2030"}, "no period '2030'"),
        (lambda f: f[f["year"] == "2020"], {}, "needs two periods"),
        (lambda f: f.assign(id=f["id"] + f["year"]), {}, "No unit .* is ranked in both"),
        (
            lambda f: f.assign(y=f["y"] * (f["year"] == "2020")),
            {},
            "'2021' cannot be ranked: no unit has",
        ),
    ],
)
def test_what_cannot_be_compared_is_refused(change, more, message):
    with pytest.raises(InputError, match=message):
        compare(change(table()), **more)


def test_a_period_that_cannot_be_ranked_is_left_out_and_listed():
    result = compare(table(("2019", "2020", "2021")).iloc[:25])
    assert result.panel.compared == ("2019", "2020")
    assert result.panel.excluded[["unit", "period"]].to_numpy().tolist() == [["u00", "2021"]]


@pytest.mark.parametrize("rates", [(0.04, 0.02), (0.5, 0.3)])
def test_rebased_expected_rates_do_not_cancel_an_overall_change(rates):
    mix = np.linspace(0.7, 1.3, 10)
    expected = np.outer(rates, mix).ravel()
    frame = table(units=10).assign(n=20_000, e=100 * expected, y=np.rint(20_000 * expected))
    changes = compare(frame, expected_rate="e", better="lower").changes
    np.testing.assert_allclose(changes["observed_change"], rates[1] - rates[0], rtol=0.01)
    np.testing.assert_allclose(changes["change"], rates[1] - rates[0], rtol=0.1)
    assert set(changes["verdict"]) == {"improved"}
    assert (changes["against_trend"] == "unclear").mean() >= 0.7


@pytest.mark.parametrize("rates", [(0.02, 0.04), (0.3, 0.5)])
def test_a_fixed_standard_takes_a_shift_in_case_mix_out_of_the_change(rates):
    expected = np.outer(rates, np.linspace(0.7, 1.3, 10)).ravel()
    deaths = np.random.default_rng(0).binomial(5000, expected)
    frame = table(units=10).assign(n=5000, e=100 * expected, y=deaths)
    result = compare(frame, expected_rate="e", better="lower")
    assert not result.panel.rebased and not result.changed.any()
    assert result.summary.trend[0] < 0 < result.summary.trend[2]


def test_a_publishers_adjusted_rates_are_compared_as_printed():
    printed = np.tile(np.linspace(2.5, 3.5, 10), 2)
    frame = table(units=10).assign(n=20_000, y=np.repeat([500, 700], 10), adjusted=printed)
    changes = compare(frame, adjusted_rate="adjusted", better="lower").changes
    np.testing.assert_allclose(changes["observed_change"], 0, atol=1e-9)
    assert set(changes["verdict"]) == {"unclear"}


def test_sicker_people_are_not_a_worsening():
    rng = np.random.default_rng(1)
    people = pd.DataFrame(
        {"id": rng.integers(10, 20, 20_000), "year": rng.choice([2020, 2021], 20_000)}
    )
    people["frail"] = (rng.random(20_000) < np.where(people["year"] == 2020, 0.2, 0.6)).astype(int)
    people["died"] = (rng.random(20_000) < expit(-2 + 1.5 * people["frail"])).astype(int)
    roles = {"unit": "id", "period": "year", "outcome": "died", "better": "lower", "draws": 1000}
    assert rank_change(people, **roles).count("worsened") == 10
    adjusted = rank_change(people, adjust="frail", **roles)
    assert adjusted.count("worsened") == 0 and adjusted.model.shared_sd > 0
    assert adjusted.changes["change"].mean() == pytest.approx(0, abs=0.02)
    stated = [model.average for model in adjusted.standings.models.values()]
    assert stated == pytest.approx(people.groupby("year")["died"].mean().tolist())


@pytest.mark.parametrize(
    "case",
    [
        SELECTIVE,
        Case(WORST, units=40, case_mix=True, withheld=True, size_trend=True),
        Case("the smallest third drifts", 0.4, units=100),
    ],
    ids=str,
)
def test_intervals_hold_when_only_some_units_change(case):
    found = score(case, tables=5).mean()
    assert found["change"] > 0.93 and found["places gained"] > 0.93
    assert found["called wrongly"] < 0.025 * found["unchanged"]
    assert found["width"] < 0.65  # of the paper's


def test_chances_stay_modest_when_changes_are_faint():
    found = score(Case("all drift", 0.07, units=40, size=200, rate=0.3), tables=5).mean()
    assert found["likely"] < 0.06 and found["change"] > 0.93


@pytest.mark.parametrize("method", ["calibrated", "published"])
def test_a_withheld_unit_is_judged_only_where_its_range_settles_it(method):
    frame = table(size=200, drift=0)
    frame.loc[[0, 12, 1, 13], ["y", "n"]] = [[60, 200], [2, 200], [1, 12], [5, 12]]
    result = compare(frame, suppress_below=6, method=method)
    assert result.changes["verdict"][:2].tolist() == ["worsened", "withheld"]
    assert result.changes["against_trend"][1] == "withheld" and result.unjudged == 1


def test_withholding_does_not_bias_what_chance_would_do():
    case, ratios = Case("nothing changes", 0, units=300, size_spread=0, withheld=True), []
    for replicate in range(3):
        frame = simulate(case, replicate)[0]
        luck = rank_change(frame, method="published", draws=200, **case.parameters).luck
        ratios.append(luck.seen.scatter / luck.simulated.scatter.mean())
    assert np.mean(ratios) == pytest.approx(1, abs=0.12)


def test_a_design_effect_and_clusters_undo_repeated_cases():
    frame = table(size=100)
    once, fourfold = compare(frame), frame.assign(y=4 * frame["y"], n=4 * frame["n"])
    pd.testing.assert_frame_equal(compare(fourfold, design_effect=4).changes, once.changes)

    people = frame.loc[frame.index.repeat(frame["n"])].reset_index(drop=True)
    people["died"] = (people.groupby(["id", "year"]).cumcount() < people["y"]).astype(int)
    twice = pd.concat([people.assign(patient=people.index)] * 2)
    roles = {"unit": "id", "period": "year", "outcome": "died", "better": "higher", "draws": 200}
    found = rank_change(twice, cluster="patient", suppress_below=0, **roles).changes
    np.testing.assert_allclose(
        found["observed_change_se"], once.changes["observed_change_se"], 0.02
    )


def test_a_trend_with_size_places_small_units_in_both_periods():
    case = Case("nothing changes", 0, units=150, spread=0.1, size_spread=1.2, size_trend=True)
    frame, true, _ = simulate(case, 0)
    small = (frame["n"] < frame["n"].quantile(0.25))[:150].to_numpy()

    def bias(size_trend):
        result = rank_change(frame, size_trend=size_trend, draws=200, **case.parameters)
        periods = result.table["estimate"].to_numpy().reshape(2, -1)
        levels = np.array([*periods, expit(result.model.levels.mean)])
        return np.abs(np.log(levels / true[0])[:, small].mean(axis=1))

    assert (bias("auto") < bias("no") / 2).all()


def test_smoothed_estimates_are_not_shrunk_again():
    frame = table().assign(rate=lambda f: 100 * f["y"] / f["n"], se=2.0)
    roles = {"unit": "id", "period": "year", "estimate": "rate", "se": "se", "better": "higher"}
    kept, shrunk = (
        rank_change(frame, smoothed=s, draws=500, **roles).changes for s in (True, False)
    )
    np.testing.assert_allclose(kept["change"], kept["observed_change"])
    assert shrunk["change"].std() < 0.95 * kept["change"].std()


def test_the_test_of_reshuffling_holds_its_level_and_has_power():
    quiet = [
        compare(table(drift=0, trend=0.2, size=60, seed=s), draws=200).reshuffled for s in range(12)
    ]
    assert sum(quiet) <= 2
    assert compare(table(drift=0.4)).reshuffled


def test_new_yorks_adjusted_rates_are_the_publishers(shared):
    path = shared / "data" / "providers" / "ny_cabg_2010_2019.csv"
    roles = {"events": "deaths", "trials": "cases", "expected_rate": "expected_rate_pct"}
    result = rank_change(
        path,
        unit="facility_id",
        name="hospital",
        period="period",
        better="lower",
        draws=500,
        **roles,
    )
    published = pd.read_csv(path, dtype={"period": str}).sort_values(["period", "facility_id"])
    # The publisher's rates are rounded, and its statewide rate is observed where ours is expected.
    np.testing.assert_allclose(
        100 * result.table["adjusted"], published["risk_adjusted_rate_pct"], rtol=0.03, atol=0.01
    )
    assert result.table["unit"].nunique() == 41 and len(result.panel.periods) == 10


def test_us_clinics_moved_mostly_by_chance(shared):
    path = shared / "data" / "providers" / "cdc_art_under35_2009_2010.csv"
    roles = {"unit": "clinic_key", "events": "live_births", "trials": "cycles"}
    results = rank_change(path, period="year", better="higher", draws=1000, **roles).results
    frame = pd.read_csv(path).assign(rate=lambda f: f["live_births"] / f["cycles"])
    both = frame.pivot(index="clinic_key", columns="year", values="rate").dropna()
    assert (results["units"], results["units_compared"]) == (441, 356)
    assert results["rank_correlation"] == pytest.approx(both.corr("spearman").iloc[0, 1])
    assert 0.9 < results["mean_move_by_chance"] / results["mean_move"] < 1
