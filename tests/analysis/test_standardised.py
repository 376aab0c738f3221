"""Directly standardised rates. Every table that is not from ../shared is simulated."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

import reportkit
from benchmarks.simulated_evidence import EvidenceCell
from reportkit import InputError, steps
from reportkit.data.measures.ages import OPEN_END, STANDARDS, read_age_group
from reportkit.data.roster.unranked import units_left_out
from reportkit.parameters import validate
from reportkit.present import about, terms
from tests.present.test_audit_arithmetic import captioned, frame_of, near, printed

ROLES = {"unit": "unit", "events": "deaths", "exposure": "people", "age": "age", "better": "lower"}
ROLES |= {"standard": "esp2013"}
ESP = np.array([50, 55, 55, 55, 60, 60, 65, 70, 70, 70, 70, 65, 60, 55, 50, 40, 25, 15, 10]) / 1000


def areas(replicate=0, units=8, scenario="standardised, common deaths"):
    return EvidenceCell(units, scenario).simulate(replicate).rows


def weigh(frame, **given):
    settings = validate("rank-intervals", ROLES | given)
    return steps.latest_period(steps.weigh_evidence(steps.read_units(settings, frame)))


def by_hand(frame, weights=ESP):
    rates = (frame["deaths"] / frame["people"]).to_numpy().reshape(-1, len(weights))
    return rates @ weights / weights.sum()


def with_nation(frame, name="England"):
    nation = frame.groupby("age", sort=False, as_index=False)[["deaths", "people"]].sum()
    return pd.concat([nation.assign(unit=name), frame], ignore_index=True)


def at(frame, unit, age):
    return (frame["unit"] == unit) & (frame["age"] == age)


@pytest.mark.parametrize("method", ["calibrated", "published"])
@pytest.mark.parametrize(("level", "suffix"), [(0.95, "95"), (0.998, "998")])
def test_rates_and_limits_are_the_agencys(shared, level, suffix, method):
    frame = pd.read_csv(shared / "reference/standardised_rates_input.csv")
    theirs = pd.read_csv(shared / "reference/standardised_rates.csv")
    roles = {"unit": "area", "events": "events", "exposure": "population"}
    evidence = weigh(frame, **roles, level=level, method=method)
    own = steps.flag_outliers(steps.fit_model(evidence)).table
    ours = 1e5 * np.transpose([evidence.compared, own["own_low"], own["own_high"]])
    np.testing.assert_allclose(ours, theirs[["rate", f"low_{suffix}", f"high_{suffix}"]], 1e-9)
    assert "No rate is given for 1 area with under 10 events" in about.small_counts(evidence)


def test_a_flag_is_given_exactly_where_dobsons_limits_clear_the_line():
    evidence = weigh(areas(units=200, scenario="standardised, uneven ages"))
    flags = steps.flag_outliers(steps.fit_model(evidence))
    shown = flags.table.dropna()
    assert shown["flag"].nunique() == 3
    assert (shown["flag"] == "worse").equals(shown["own_low"] > flags.reference)
    assert (shown["flag"] == "better").equals(shown["own_high"] < flags.reference)


def test_the_standards_are_whole():
    assert [sum(people.values()) for people in STANDARDS.values()] == [10**5, 10**6, 10**6]


@pytest.mark.parametrize(
    ("labels", "group"),
    [
        (["5-9", "05-09", "5 to 9 years", "Aged 5–9", "Y5-9", "5_9", "[5,10)", "5-<10"], (5, 10)),
        (["0-4", "<5", "Under 5 years", "Y_LT5", "4 and under", "<=4", "00-04 yrs"], (0, 5)),
        (["90+", "90 and over", "≥90", "Y_GE90", "90plus", "90-120", "[90,Inf)"], (90, OPEN_END)),
        (["All ages", "Total", "0+", "Not Stated"], None),
    ],
)
def test_spellings_of_age_groups(labels, group):
    assert {read_age_group(label) for label in labels} == {group}


def test_order_spelling_and_totals_change_nothing():
    frame = areas()
    everyone = frame.groupby("unit", as_index=False)[["deaths", "people"]].sum()
    messy = pd.concat([frame, everyone.assign(age="All ages"), frame[:1]]).sample(
        frac=1, random_state=1
    )
    messy.loc[at(messy, "u0001", "5-9"), "age"] = "05-09"
    for table in (frame, messy, with_nation(frame), with_nation(frame, "Total")):
        evidence = weigh(table)
        np.testing.assert_allclose(evidence.compared, by_hand(frame))
        assert evidence.pooled == pytest.approx(by_hand(with_nation(frame))[0])


def test_coarser_and_finer_groups_are_matched_by_their_bounds():
    frame = areas()
    wide = frame.assign(age=np.tile(["0-14"] * 3 + ["15-64"] * 10 + ["65+"] * 6, 8))
    wide = wide.groupby(["unit", "age"], as_index=False).sum()
    weights = np.add.reduceat(ESP, [0, 3, 13])
    np.testing.assert_allclose(weigh(wide).compared, by_hand(wide, weights))
    split = frame[frame["age"] == "70-74"]
    empty = split.assign(age="74", deaths=0, people=0)
    narrow = pd.concat([frame.drop(split.index), split.assign(age="70-73"), empty])
    np.testing.assert_allclose(weigh(narrow).compared, by_hand(frame))


def test_a_column_of_weights_and_a_limited_range():
    frame = areas().assign(weight=np.tile(ESP * 1e5, 8))
    np.testing.assert_allclose(weigh(frame, standard="weight").compared, by_hand(frame))
    young = frame[frame.index % 19 < 15]
    ranking = reportkit.rank(young, **ROLES, draws=200)
    np.testing.assert_allclose(ranking.table["observed"], by_hand(young, ESP[:15]))
    assert "for ages under 75 only" in about.case_mix(ranking)
    assert terms.terms_of(ranking).display.label.endswith("at ages under 75")


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        (None, "no usable row"),
        ({"people": np.nan}, "no usable row"),
        ({"deaths": np.nan}, "no usable row"),
        ({"people": 0, "deaths": 0}, "no population"),
        ({"people": 0, "deaths": 2}, "no population"),
    ],
)
def test_a_unit_that_lacks_an_age_is_listed_and_the_rest_go_on(cells, reason):
    frame = areas().astype({"deaths": float})
    whole, gap = by_hand(frame), at(frame, "u0002", "80-84")
    for column, value in (cells or {}).items():
        frame.loc[gap, column] = value
    evidence = weigh(frame if cells else frame[~gap])
    np.testing.assert_allclose(evidence.compared, np.delete(whole, 2))
    listed = evidence.data.excluded.set_index("reason")["unit"]
    assert listed[f"it has {reason} for ages 80 to 84"] == "u0002"
    assert units_left_out(evidence.data, evidence.data.excluded)["name"].tolist() == ["u0002"]


def test_rows_by_sex_are_added_only_where_all_are_there():
    frame = areas()
    men = frame.assign(sex="M", deaths=frame["deaths"] // 2, people=frame["people"] // 3)
    women = frame.assign(sex="F", **(frame[["deaths", "people"]] - men[["deaths", "people"]]))
    both = pd.concat([men[~at(men, "u0000", "90+") & (men["unit"] != "u0007")], women])
    evidence = weigh(both, sum=True)
    np.testing.assert_allclose(evidence.compared[:-1], by_hand(frame)[1:-1])
    assert evidence.data.excluded["reason"].tolist() == [
        "it has fewer rows to add up for ages 90 and over"
    ]
    assert "Fewer rows were added up for u0007" in evidence.data.cautions[0]
    with pytest.raises(InputError, match="'sex'"):
        weigh(both)
    with pytest.raises(InputError, match="'Persons' already adds up"):
        weigh(pd.concat([men, women, frame.assign(sex="Persons")]), sum=True)


@pytest.mark.parametrize(
    ("renamed", "given", "message"),
    [
        ({"15-19": "15-17", "20-24": "18-24"}, {}, "do not fit esp2013: 18 to 24"),
        ({"90+": "90"}, {}, "do not fit esp2013: 90"),
        ({"5-9": "0-9"}, {}, "overlap: under 5 and under 10"),
        ({"5-9": "Unknown"}, {}, "in any unit, for ages 5 to 9"),
        ({"5-9": "05-Sep"}, {}, "turned it into a date"),
        ({}, {"standard": "esp213"}, "Did you mean 'esp2013'"),
        ({}, {"standard": "people"}, "must share one standard"),
        ({}, {"standard": None}, "needs a standard population"),
        ({}, {"exposure": None, "trials": "people"}, "population as exposure"),
    ],
)
def test_groups_that_do_not_fit_are_named(renamed, given, message):
    with pytest.raises(InputError, match=message):
        weigh(areas().replace({"age": renamed}), **given)


def test_a_benchmark_is_standardised_too_in_each_period():
    years = [with_nation(areas(n)).assign(year=2020 + n) for n in (0, 1)]
    years[1].loc[:18, "deaths"] *= 2
    evidence = weigh(pd.concat(years), period="year", benchmark="England")
    assert len(evidence) == 8
    found = [each.benchmark for each in (*evidence.past, evidence)]
    assert found == pytest.approx([by_hand(year)[0] for year in years])
    assert evidence.pooled == pytest.approx(found[1] / 2)
    with pytest.raises(InputError, match=r"benchmark: 'England'.*ages 5 to 9"):
        weigh(years[0].drop(1), benchmark="England")


def test_a_suppressed_cell_is_a_range():
    frame = areas()
    small = frame["deaths"].between(1, 4)
    for mark in ("<5", "Suppressed"):
        evidence = weigh(frame.assign(deaths=frame["deaths"].astype(str).mask(small, mark)))
        np.testing.assert_allclose(evidence.compared, by_hand(frame), 0.08)
        assert evidence.figures["events"].isna().all()
        assert "are approximate" in about.small_counts(evidence)


def test_no_output_depends_on_an_age_groups_small_count(blocks_of):
    frame = areas(units=10, scenario="standardised, uneven ages")
    small = frame["deaths"].between(1, 5)
    other = frame.assign(deaths=frame["deaths"].mask(small, frame["deaths"] % 5 + 1))
    given = ROLES | {"suppress_below": 6, "benchmark": "England", "draws": 200}
    first, second = (
        [
            b.model_dump_json()
            for b in blocks_of("rank-intervals", with_nation(f), draw=False, **given)
        ]
        for f in (frame, other)
    )
    assert first == second


@pytest.mark.parametrize("given", [{}, {"suppress_below": 6, "design_effect": 1.5}])
def test_a_reviewer_can_repeat_a_rate_and_its_test(blocks_of, given):
    blocks = blocks_of("expected-rank", areas(0), draw=False, draws=200, **ROLES, **given)
    v, ages = printed(blocks), frame_of(captioned(blocks, ", by age"))
    w, d, u, people = ages.iloc[:, 1:].to_numpy().T
    assert (v.observed, v.root_V**2 * 1e6) == near(
        (w @ (d / people), 1e6 * w**2 @ ((d + u) / people**2))
    )
    assert v.y == near(v.observed * v.n)
    assert near(v.O + (v.reference - v.observed) * (v.O / v.design_effect) ** 0.5 / v.root_V) == v.E
    z = 3 * v.O**0.5 * (np.cbrt(v.E / v.O) - 1 + 1 / (9 * v.O))
    assert v.p_above == near(ndtr(z), 1e-3)


def test_wonders_absent_rows_are_ranges(shared):
    path = shared / "data/sources/wonder_deaths_by_age_1999_2010.txt"
    roles = {"unit": "County Code", "age": "Age Group", "events": "Deaths", "standard": "us2000"}
    evidence = weigh(None, **roles, exposure="Population", data=str(path))
    rates = evidence.figures.set_index("unit")["observed"] * 1e5
    rows = pd.read_csv(path, sep="\t", dtype={"County Code": str}).query("`County Code` == '01003'")
    weights = np.add.reduceat(list(STANDARDS["us2000"].values()), [*range(7), *range(8, 19, 2)])
    known = rows[:13][["Deaths", "Population"]].astype(float)
    assert rates["01003"] == pytest.approx((known["Deaths"] / known["Population"]) @ weights / 10)
    assert len(rates) > 3100 and rates.max() < 2000
    assert "15005" in set(evidence.data.excluded["unit"])  # Kalawao shows only those over 85
    assert "its population was estimated" in evidence.data.cautions[1]
