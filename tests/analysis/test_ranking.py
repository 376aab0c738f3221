"""The Python API on one measure: references, awkward tables and invariants."""

import numpy as np
import pandas as pd
import pytest

import reportkit
from reportkit import InputError
from reportkit.bundled import INPUTS

ROLES = {"unit": "id", "events": "y", "trials": "n", "better": "lower", "draws": 2000}
RANKS = ["rank", "rank_low", "rank_high"]
APPROACHES = [
    {},
    {"method": "published", "template": "expected-rank"},
    {"method": "published", "template": "rank-intervals"},
]


def counts(events, trials):
    return pd.DataFrame({"id": [f"u{i:03}" for i in range(len(events))], "y": events, "n": trials})


def random_counts(seed, units=25):
    rng = np.random.default_rng(seed)
    trials = rng.integers(20, 600, units)
    return counts(rng.binomial(trials, rng.beta(8, 40, units)), trials)


def rank(frame, **parameters):
    return reportkit.rank(frame, **(ROLES | parameters))


def test_the_dutch_paper_as_described():
    ranking = reportkit.rank(
        INPUTS / "dutch_ivf_2004.csv",
        "expected-rank",
        unit="clinic",
        events="pregnancies",
        trials="cycles",
        better="higher",
        method="published",
    )
    expected = [
        1.585,
        2.507,
        3.640,
        4.588,
        5.356,
        5.603,
        6.043,
        7.722,
        9.177,
        9.058,
        10.908,
        12.087,
        12.725,
    ]
    assert ranking.table["expected_rank"].tolist() == pytest.approx(expected, abs=1e-3)
    assert ranking.results["between_unit_variance"] == pytest.approx(0.0776, abs=5e-5)
    assert ranking.results["rankability"] == pytest.approx(0.908, abs=5e-4)
    assert ranking.model.effect_range == pytest.approx((0.58, 1.73), abs=5e-3)
    assert ranking.pairwise.loc["A", "D"] == pytest.approx(0.086, abs=5e-4)


@pytest.mark.parametrize(
    ("fit", "file", "roles"),
    [
        (
            "medpar_case_mix",
            "medpar_patients",
            {"unit": "provnum", "outcome": "died", "adjust": "age80,type", "suppress_below": 0},
        ),
        (
            "ny_cabg_2019",
            "ny_cabg_2010_2019",
            {
                "unit": "facility_id",
                "events": "deaths",
                "trials": "cases",
                "expected_rate": "expected_rate_pct",
                "where": "period=2019",
            },
        ),
        (
            "cdc_art_2010",
            "cdc_art_under35_2009_2010",
            {
                "unit": "clinic_key",
                "events": "live_births",
                "trials": "cycles",
                "where": "year=2010",
            },
        ),
    ],
)
def test_the_variance_is_lme4s_from_the_raw_file(shared, fit, file, roles):
    fits = pd.read_csv(shared / "reference/provider_fits.csv").set_index(["fit", "term"])["value"]
    ranking = reportkit.rank(
        shared / f"data/providers/{file}.csv",
        better="lower",
        draws=200,
        method="published",
        **roles,
    )
    assert ranking.results["between_unit_variance"] == pytest.approx(
        fits[fit, "unit_variance"], rel=0.005
    )


def test_intervals_are_within_a_place_of_bugs(shared):
    bugs = pd.read_csv(shared / "reference/bugs_surgical_posterior.csv").query(
        "model == 'random_effects'"
    )
    table = reportkit.rank(
        shared / "data/providers/bugs_surgical.csv",
        unit="hospital",
        events="deaths",
        trials="operations",
        better="lower",
    ).table
    assert (
        np.abs(
            table[["rank_low", "rank_high"]].to_numpy() - bugs[["rank_2_5", "rank_97_5"]].to_numpy()
        ).max()
        <= 1
    )


def test_sets_are_within_a_place_of_csranks(shared):
    path = shared / "reference/pisa_2018_rank_sets.csv"
    theirs = pd.read_csv(path).set_index("jurisdiction")
    ranking = reportkit.rank(
        pd.read_csv(path),
        unit="jurisdiction",
        estimate="math_score",
        se="math_se",
        smoothed=False,
        better="higher",
    )
    from_table = ranking.sets().set_axis(ranking.table["unit"]).loc[theirs.index]
    covariance = pd.DataFrame(np.diag(theirs["math_se"] ** 2), theirs.index, theirs.index)
    from_matrix = reportkit.rank_sets(theirs["math_score"], covariance.iloc[::-1], better="higher")
    for ours in (from_table, from_matrix):
        assert np.abs(ours.iloc[:, :4].to_numpy(int) - theirs.iloc[:, 3:7].to_numpy(int)).max() <= 1
        assert ours["may_be_top"].tolist() == theirs["may_be_top_5"].tolist()


def test_shared_errors_narrow_the_sets():
    estimates, shared_error = pd.Series([0.0, 1, 2]), 0.99 + 0.01 * np.eye(3)
    apart = reportkit.rank_sets(estimates, np.ones(3), better="higher")
    together = reportkit.rank_sets(estimates, shared_error, better="higher")
    assert apart["guaranteed_high"].tolist() == [3, 3, 3]
    assert together["guaranteed_high"].tolist() == [3, 2, 1]


@pytest.mark.parametrize("approach", APPROACHES)
def test_identical_units_share_one_rank(approach):
    ranking = rank(counts([20] * 10, 100), **approach)
    assert ranking.results["rankability"] < 0.001
    assert ranking.table["expected_rank"].tolist() == pytest.approx([5.5] * 10)
    assert set(ranking.table["rank"]) == {1}
    assert ranking.model.support == "none"


@pytest.mark.parametrize("approach", APPROACHES)
def test_none_and_all_keep_an_interval(approach):
    table = rank(counts([0, 22, 8, 11, 14], 22), **approach).table
    assert (table["estimate_low"] > 0).all() and (table["estimate_high"] < 1).all()
    assert (table["estimate_low"] < table["estimate_high"]).all()
    assert table["rank"][:2].tolist() == [1, 5]


@pytest.mark.parametrize(
    ("frame", "reason"),
    [
        (counts([0, 0, 0], 50), "no unit has any events"),
        (counts([50, 50, 50], 50), "every case in every unit"),
        (counts([3], 50), "only one unit"),
    ],
)
def test_nothing_to_rank_says_why(frame, reason):
    with pytest.raises(InputError, match=reason):
        rank(frame)


@pytest.mark.parametrize("units", [2, 3])
def test_a_few_units_have_ranks_but_no_quartiles(units):
    ranking = rank(counts([10, 30, 60][:units], 200))
    assert ranking.table["rank"].tolist() == [1, 2, 3][:units]
    assert ranking.table["quartile"].isna().all()
    assert ranking.results["share_certain"] is None


@pytest.mark.parametrize("approach", APPROACHES)
@pytest.mark.parametrize("seed", range(2))
def test_invariants(seed, approach):
    frame = random_counts(seed)
    frame.loc[1, ["y", "n"]] = frame.loc[0, ["y", "n"]]
    ranking, units = rank(frame, **approach), len(frame)
    table, pairs, sets = ranking.table, ranking.pairwise.to_numpy(), ranking.sets()
    assert table["expected_rank"].sum() == pytest.approx(units * (units + 1) / 2)
    assert np.allclose(pairs + pairs.T, 1)
    assert (sets["simultaneous_low"] <= sets["guaranteed_low"]).all()
    assert (sets["simultaneous_high"] >= sets["guaranteed_high"]).all()
    assert table.loc[0, RANKS].tolist() == table.loc[1, RANKS].tolist()

    shuffled = rank(frame.sample(frac=1, random_state=seed), **approach).table
    pd.testing.assert_frame_equal(shuffled, table, check_exact=True)

    mirror = rank(frame, better="higher", **approach).table
    assert np.allclose(mirror["expected_rank"], units + 1 - table["expected_rank"])
    assert (mirror["rank_low"] == units + 1 - table["rank_high"]).all()


@pytest.mark.parametrize("factor", [100, 100_000])
def test_the_units_of_measurement_change_nothing(factor):
    frame = random_counts(3).assign(m=lambda f: f.y / f.n, s=lambda f: np.sqrt(f.y + 1) / f.n)
    roles = {"unit": "id", "estimate": "m", "se": "s", "smoothed": False, "better": "lower"}
    plain = reportkit.rank(frame, **roles)
    scaled = reportkit.rank(frame.assign(m=frame.m * factor, s=frame.s * factor), **roles)
    assert scaled.table["rank"].equals(plain.table["rank"])
    assert scaled.flags().table["flag"].equals(plain.flags().table["flag"])
    assert np.allclose(scaled.table["estimate"], factor * plain.table["estimate"], rtol=1e-3)


def test_a_lone_outlier_among_four_hundred_stands_out():
    events = np.random.default_rng(0).binomial(143, 0.11, 400)
    events[7] = 41
    ranking = rank(counts(events, 143))
    assert ranking.model.standouts.tolist() == [7]
    assert ranking.flags().table["flag_998"][7] == "worse"
    assert ranking.table["rank"][7] == 400 and ranking.table["rank_low"][7] > 300
    assert ranking.model.support == "none"


def test_the_edge_of_a_wide_spread_is_no_standout(shared):
    ranking = reportkit.rank(
        shared / "data/providers/cdc_art_under35_2009_2010.csv",
        unit="clinic_key",
        events="live_births",
        trials="cycles",
        where="year=2010",
        better="higher",
        draws=200,
    )
    assert ranking.model.standouts.size == 0


@pytest.mark.parametrize(
    ("scale", "back"),
    [
        ("natural", lambda x: 50 + 5 * x),
        ("log", lambda x: 200 * np.exp(x)),
        ("log-odds", lambda x: 100 / (1 + np.exp(-x))),
    ],
)
def test_intervals_are_read_on_the_scale_where_they_are_symmetric(scale, back):
    level, error = np.linspace(-2, 2.5, 12), 0.3
    frame = pd.DataFrame(
        {
            "id": list("abcdefghijkl"),
            "m": back(level),
            "lo": back(level - 1.96 * error),
            "hi": back(level + 1.96 * error),
        }
    )
    roles = {"unit": "id", "estimate": "m", "ci_low": "lo", "ci_high": "hi", "better": "higher"}
    smoothed = reportkit.rank(frame, smoothed=True, **roles)
    assert smoothed.evidence.scale.name == scale
    assert np.allclose(smoothed.table[["estimate", "estimate_low"]], frame[["m", "lo"]], rtol=1e-3)
    assert np.ptp(reportkit.rank(frame, smoothed=False, **roles).table["estimate"]) < np.ptp(
        frame.m
    )


@pytest.mark.parametrize("average", [0.02, 0.4])
def test_a_publishers_adjustment_decides_the_ranks(average):
    risk = average * np.array([0.5, 1, 1.5, 1, 1])
    frame = counts((5000 * risk * [1.3, 1, 0.8, 1.1, 0.9]).round(), 5000).assign(risk=100 * risk)
    table = rank(frame, expected_rate="risk").table
    assert table["rank"].tolist() == table["observed_rank"].tolist() == [5, 3, 1, 4, 2]
    assert np.allclose(table["observed"], frame.y / frame.n)


def test_case_mix_clears_a_unit_that_takes_the_sickest():
    rng = np.random.default_rng(1)
    unit = np.repeat(np.arange(12), 400)
    severity = rng.normal(1.5 * (unit == 0))
    people = pd.DataFrame(
        {"id": unit, "x": severity, "died": rng.binomial(1, 1 / (1 + np.exp(2 - severity)))}
    )
    roles = {"unit": "id", "outcome": "died", "better": "lower", "draws": 1000}
    crude, adjusted = reportkit.rank(people, **roles), reportkit.rank(people, adjust="x", **roles)
    assert crude.flags().table["flag_998"][0] == "worse"
    assert adjusted.flags().table["flag_998"][0] == "unclear"
    assert adjusted.model.average == pytest.approx(people["died"].mean())
    rescaled = reportkit.rank(people.assign(x=1000 * severity), adjust="x", **roles)
    assert rescaled.table["rank"].equals(adjusted.table["rank"])


def test_a_hidden_count_is_a_range_and_not_zero():
    frame = counts(["<5", "0", "4", "9", "14", "20"], 100)
    table = rank(frame).table
    assert np.isnan(table["observed"][0])
    assert table["estimate"][1] < table["estimate"][0] < table["estimate"][2]


def test_a_unit_that_looks_like_a_total_can_be_kept():
    frame = counts([10, 20, 30, 60], [100, 200, 300, 600])
    assert len(rank(frame).table) == 3
    assert len(rank(frame, keep="u003").table) == 4
