import numpy as np
import pandas as pd
import pytest
from scipy.special import gammaincinv

import reportkit
from reportkit.data.composite.read import read_composite
from reportkit.likelihoods.indicator import prepare_indicators
from reportkit.parameters import validate

MEASURES = {
    "deaths": {"events": "y", "trials": "n", "better": "lower", "weight": 2, "domain": "Life"},
    "score": {"estimate": "e", "se": "se", "smoothed": False, "better": "lower", "domain": "group"},
}
INTERVAL = {"estimate": "e", "ci_low": "a", "ci_high": "b", "smoothed": False, "better": "lower"}
RANKS = ["rank", "rank_low", "rank_high", "expected_rank"]


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(4)
    truth, size = rng.normal(size=24), rng.integers(40, 900, 24)
    return pd.DataFrame(
        {
            "id": [f"u{n:02}" for n in range(24)],
            "area": np.resize(["East", "West", "North"], 24),
            "n": size,
            "y": rng.binomial(size, 0.08 * np.exp(0.4 * truth)),
            "e": 5 + truth + rng.normal(0, 0.4, 24),
            "se": 0.4,
            "x": truth + rng.normal(size=24),
        }
    )


def rank(frame, **parameters):
    given = {"unit": "id", "measures": MEASURES, "draws": 400, "method": "published"}
    return reportkit.rank_composite(frame, **given | parameters)


def test_the_table_and_results_have_their_public_names(frame):
    ranking = rank(frame, group="area", covariates={"x": {}}, method="calibrated")
    assert list(ranking.table)[:14] == [
        *("unit", "name", "observed", "estimate", "estimate_low", "estimate_high", "rank"),
        *("rank_low", "rank_high", "expected_rank", "pcer", "quartile", "p_quartile", "group"),
    ]
    assert {"life_rank_low", "domain_2_rank", "group_rank", "adjusted_rank"} <= set(ranking.table)
    assert list(ranking.results) == [
        *("units", "between_unit_variance", "rankability", "mean_rank_width", "share_certain"),
        *("tiers", "expected_wrong_top", "expected_wrong_bottom", "periods_needed"),
        *("mean_rank_width_no_covariates", "share_certain_no_covariates"),
    ]
    assert ranking.table["expected_rank"].sum() == pytest.approx(24 * 25 / 2)
    assert ranking.table["rank"].corr(frame["e"]) > 0.7  # lower is better, and 1 is best
    assert ranking.table["group_rank_high"].max() == 8


def test_places_in_a_group_follow_the_order_of_the_whole(frame):
    noisy = frame.assign(se=np.resize([0.2, 3.0], 24))
    table = rank(noisy, group="area", method="calibrated").table
    assert table["group_rank"].tolist() == table.groupby("group")["rank"].rank("min").tolist()


def test_the_naive_score_is_the_weighted_mean_of_plain_z_scores(frame):
    values = pd.DataFrame({"rate": frame["y"] / frame["n"], "e": frame["e"]})
    expected = -((values - values.mean()) / values.std()) @ [2 / 3, 1 / 3]
    np.testing.assert_allclose(rank(frame).table["observed"], expected)


def test_the_order_of_rows_changes_nothing(frame):
    options = {"group": "area", "covariates": {"x": {"cuts": [0]}}}
    shuffled = frame.sample(frac=1, random_state=1)
    pd.testing.assert_frame_equal(rank(shuffled, **options).table, rank(frame, **options).table)


def test_the_units_of_a_covariate_or_an_estimate_change_nothing(frame):
    scaled = frame.assign(x=frame["x"] * 1000, e=frame["e"] * 100, se=40)
    ours, theirs = (rank(data, covariates={"x": {}}).table[RANKS] for data in (frame, scaled))
    np.testing.assert_allclose(ours, theirs, atol=0.05)


def test_reversing_better_mirrors_the_ranks(frame):
    reverse = {name: spec | {"better": "higher"} for name, spec in MEASURES.items()}
    ours, mirrored = rank(frame).table, rank(frame, measures=reverse).table
    np.testing.assert_allclose(ours["expected_rank"], 25 - mirrored["expected_rank"])
    np.testing.assert_array_equal(ours["rank_low"], 25 - mirrored["rank_high"])


def test_identical_units_share_one_rank(frame):
    ranking = rank(frame.assign(n=100, y=20, e=5), method="calibrated")
    assert set(ranking.table["rank"]) == {1}
    assert ranking.results["rankability"] == pytest.approx(0, abs=1e-6)


def test_rankability_does_not_depend_on_the_seed(frame):
    ours, theirs = (rank(frame, method="calibrated", seed=seed).results for seed in (1, 2))
    for name in ("rankability", "between_unit_variance"):
        assert ours[name] == theirs[name]


def test_the_rankability_of_one_measure_is_the_usual_one(frame):
    results = rank(frame.assign(se=0.8), measures={"score": MEASURES["score"]}).results
    assert results["rankability"] == pytest.approx(1 - 0.8**2 / frame["e"].var(ddof=0), abs=0.04)


def test_the_papers_method_ranks_a_unit_with_no_data_widely_and_marks_it(frame):
    gaps = frame.assign(y=frame["y"].mask(frame.index < 2), e=frame["e"].mask(frame.index == 0))
    ranking = rank(gaps)
    assert ranking.table["measures_imputed"][:3].tolist() == [2, 1, 0]
    assert ranking.table["own_data"][:2].tolist() == [False, True]
    assert np.isnan(ranking.table["observed"][0])
    assert ranking.widths.argmax() == 0


def test_three_units_have_no_quartiles(frame):
    ranking = rank(frame[:3])
    assert ranking.table[["quartile", "p_quartile"]].isna().all(axis=None)
    assert ranking.results["share_certain"] is None


def test_smoothed_estimates_are_not_shrunk_again(frame):
    def estimates(smoothed):
        spec = MEASURES["score"] | {"smoothed": smoothed}
        return rank(frame, measures={"score": spec}).measures["estimate"]

    np.testing.assert_allclose(estimates(True), frame["e"], atol=0.01)
    assert estimates(False).std() < 0.95 * frame["e"].std()


def prepared(frame, spec):
    settings = validate("quartile-certainty", {"unit": "id", "measures": {"m": spec}})
    return prepare_indicators(read_composite(settings, frame))[0]


def test_an_intervals_shape_chooses_the_family():
    spec = INTERVAL | {"per": 100}
    frame = pd.DataFrame({"id": list("PQRS"), "e": [12.0, 30, 55, 80]})
    odds = frame["e"] / (100 - frame["e"])
    shapes = {
        "normal": (frame["e"] - 4, frame["e"] + 4),
        "lognormal": (frame["e"] / 1.5, frame["e"] * 1.5),
        "binomial": (100 * odds / (2 + odds), 200 * odds / (1 + 2 * odds)),
    }
    for family, (low, high) in shapes.items():
        assert prepared(frame.assign(a=low, b=high), spec).family == family


@pytest.mark.parametrize("per", [1, 100_000, 10_000_000])
def test_a_rate_is_not_taken_for_a_percentage_in_any_units(per):
    deaths = np.arange(6, 30)
    exposure = deaths / np.resize([16e-5, 20e-5, 25e-5], 24) / per
    counts = {"e": deaths, "a": gammaincinv(deaths, 0.025), "b": gammaincinv(deaths + 1, 0.975)}
    frame = pd.DataFrame(counts).div(exposure, axis=0).assign(id=[f"u{n}" for n in deaths])
    indicator = prepared(frame, INTERVAL)
    assert (indicator.family, indicator.suffix) == ("lognormal", "")


def test_an_effective_sample_size_gives_the_published_error():
    frame = pd.DataFrame({"id": ["P1", "P2"], "e": [20.0, 0], "se": [2.0, 1]})
    spec = MEASURES["score"] | {"family": "binomial"}
    rows = prepared(frame, spec).measure.observations
    assert (rows.size[0], rows.y[0]) == pytest.approx((400, 80))
    assert rows.size[1] > 0


def test_years_lost_are_standardised_for_age():
    frame = pd.DataFrame(
        {"id": ["P1", "P1", "P2", "P2"], "age": ["0-44", "45-74"] * 2, "d": [10, 80, 90, 40]}
    ).assign(p=[10_000, 10_000, 90_000, 5_000])
    spec = {"events": "d", "exposure": "p", "age": "age", "better": "lower"}
    young = 651_533 / 939_651  # of the standard population under 75
    expected = 100_000 * (52.5 * young * 0.001 + 15 * (1 - young) * 0.008)
    np.testing.assert_allclose(prepared(frame, spec).observed, [expected, expected], rtol=1e-4)


def test_the_2010_workbook_enters_the_model_as_the_reference_frame_has_it(shared):
    settings = validate(
        "quartile-certainty",
        {"data": shared / "data/sources/chr_2010_national.xlsx", "method": "published"},
    )
    reference = pd.read_csv(shared / "reference/county_2010_model_frame.csv")
    columns = [("ypll_log", "ypll_log_var"), ("fair_poor_events", "fair_poor_trials")]
    columns += [(f"{n}_days_log", f"{n}_days_log_var") for n in ("phys", "ment")]
    columns += [("lbw_events", "lbw_trials")]
    for indicator, names in zip(prepare_indicators(read_composite(settings)), columns, strict=True):
        rows, theirs = indicator.measure.observations, reference[list(names)].dropna()
        np.testing.assert_array_equal(indicator.measure.unit, theirs.index)
        whole = 1 if indicator.family == "binomial" else 0  # the reference rounds its counts
        np.testing.assert_allclose(np.c_[rows.y, rows.size], theirs, rtol=1e-4, atol=whole + 1e-6)
