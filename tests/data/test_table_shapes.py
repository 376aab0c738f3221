"""A count with its rate, events in parts, statistics in rows and age by sex. All are made up."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from reportkit.data.composite.read import read_composite
from reportkit.data.indicators import read_indicators
from reportkit.data.read import read_units
from reportkit.errors import InputError
from reportkit.likelihoods.panel import latest_period
from reportkit.likelihoods.weigh import weigh_evidence
from reportkit.parameters import validate
from reportkit.present import about

CASES = Path(__file__).parents[1] / "cases"
ITS_RATE = {"events": "Number", "estimate": "%"}
DEATHS = {"events": "deaths", "exposure": "population"}
STANDARDISED = DEATHS | {"estimate": "age_standardised_rate_per_100000"}
PARTS = {"events": "late major,late minor", "trials": "seen major,seen minor"}
IN_ROWS = {"names_from": "Measurement", "values_from": "Value", "smoothed": False}
IN_ROWS |= {"estimate": "Percent", "ci_low": "Lower 95% limit", "ci_high": "Upper 95% limit"}
BY_SEX = DEATHS | {"age": "age,sex", "standard": "weight"}


def case(name):
    return pd.read_csv(CASES / f"{name}.csv", dtype=object)


def weighed(frame, **given):
    given = {"unit": frame.columns[0], "better": "lower"} | given
    return latest_period(weigh_evidence(read_units(validate("rank-intervals", given), frame)))


def with_rows(frame, *rows):
    return pd.concat([frame, pd.DataFrame(rows, columns=frame.columns)], ignore_index=True)


def reasons(evidence):
    return dict(evidence.data.excluded[["unit", "reason"]].to_numpy())


@pytest.mark.parametrize("template", ["rank-intervals", "scorecard", "quartile-certainty"])
@pytest.mark.parametrize(
    ("file", "roles", "alder"),
    [
        ("count_and_rate", ITS_RATE, {"events": 310, "trials": 3000}),
        ("standardised_rate_with_population", STANDARDISED, {"events": 60, "effective": 7500}),
        ("events_in_parts", PARTS, {"events": 1540, "trials": 7000}),
        ("limits_in_rows", IN_ROWS, {"estimate": 20, "ci_low": 16.5, "ci_high": 23.5}),
    ],
)
def test_each_shape_is_read_alike_everywhere(template, file, roles, alder):
    given = {"data": CASES / f"{file}.csv", "unit": "#1"}
    roles = roles | {"better": "lower"}
    if template == "rank-intervals":
        table = read_units(validate(template, given | roles))
    else:
        settings = validate(template, given | {"measures": {"m": roles}})
        table = (
            read_indicators(settings)["m"] if template == "scorecard" else read_composite(settings)
        )
    assert len(table) == case(file).iloc[:, 0].nunique()
    assert table.measures[0].rows.iloc[0][list(alder)].to_dict() == alder


def test_a_zero_or_hidden_count_shows_no_denominator_and_a_total_is_no_unit():
    frame = case("count_and_rate")
    total = ("Shire", frame["Number"].astype(int).sum() + 3, 13.5)
    more = [("Oak", 0, 0), ("Pine", "<5", 0.2), ("Rowan", "*", "*"), ("Teak", 3, 0), ("Yew", 9, "")]
    found = reasons(evidence := weighed(with_rows(frame, *more[:4], total), **ITS_RATE))
    assert "count is zero" in found["Oak"] and "sum of other rows" in found["Shire"]
    assert found["Pine"] == found["Rowan"] == "'Number' is suppressed"
    assert evidence.design_effect[-1] > 4  # Teak's rate of 0 hardly shows its denominator
    assert reasons(weighed(with_rows(frame, more[4]), **ITS_RATE)) == {"Yew": "'%' is empty"}


@pytest.mark.parametrize(
    ("heading", "given", "role", "size"),
    [
        ("Rate per 100,000", {}, "exposure", 3_000_010),
        ("Rate per 100 beds", {}, "exposure", 3000),
        ("Rate", {"per": 100}, "trials", 3000),
    ],
)
def test_the_scale_says_what_a_count_is_out_of(heading, given, role, size):
    frame = case("count_and_rate").rename(columns={"%": heading})
    assert weighed(frame, events="Number", estimate=heading, **given).units[role][0] == size
    with pytest.raises(InputError, match="does not show the scale"):
        weighed(frame.rename(columns={heading: "x"}), events="Number", estimate="x")


def test_the_rounding_of_a_rate_widens_its_interval():
    rng = np.random.default_rng(0)
    truth, people = rng.uniform(0.1, 0.3, 1000), 40_000
    events = rng.binomial(people, truth)
    frame = pd.DataFrame({"u": range(1000), "Number": events, "%": (100 * events / people).round()})
    own = weighed(frame, **ITS_RATE).own
    held = np.abs(own.mean - np.log(truth / (1 - truth))) < 1.96 * own.variance**0.5
    assert 0.93 < held.mean() < 0.985  # it would be about 72%


def test_rows_of_counts_and_rates_are_added_unless_one_lacks_its_denominator():
    rows = [("A", "F", 10, 10), ("A", "M", 60, 20), ("B", "F", 0, 0), ("B", "M", 9, 30)]
    frame = pd.DataFrame([*rows, ("C", "F", 20, 5)], columns=["u", "sex", "Number", "%"])
    assert weighed(frame, **ITS_RATE, sum=True).units["trials"].tolist() == [400, 400]


def test_periods_and_a_benchmark_keep_their_printed_rates():
    frame = with_rows(case("count_and_rate"), ("England", "", 14.2))
    frame = frame.set_axis(["u", "n 2021", "% 2021"], axis=1).assign(
        **{"n 2022": 500, "% 2022": 25}
    )
    evidence = weighed(frame, events="n {period}", estimate="% {period}", benchmark="England")
    assert (evidence.benchmark, evidence.past[0].benchmark) == (25, 14.2)
    assert set(evidence.units["trials"]) == {2000}


def test_a_withheld_count_takes_its_denominator_and_the_notes_on_it():
    frame = with_rows(case("count_and_rate"), ("Oak", 3, 0.7), ("Pine", 98, 98), ("Yew", 6, 1.5))
    frame["note"] = ["Oak had three.", *[""] * 14]
    evidence = weighed(frame, **ITS_RATE, suppress_below=6, note="note")
    assert set(reasons(evidence)) == {"Oak", "Pine"} and len(set(reasons(evidence).values())) == 1
    assert "three" not in evidence.units["note"][0]
    assert "This affects 2 " in about.small_counts(evidence)


def test_a_worked_out_denominator_does_not_undo_the_rounding_of_its_count():
    rng = np.random.default_rng(1)
    events, people = rng.integers(10, 60, 300), rng.integers(2000, 4000, 300)
    frame = pd.DataFrame({"u": range(300), "e": events, "r": (1000 * events / people).round(1)})
    roles = {"events": "e", "estimate": "r", "per": 1000}
    given = {
        "unit": "u",
        "better": "lower",
        "suppress_below": 6,
        "measures": dict.fromkeys("ab", roles),
    }
    shown = weigh_evidence(read_indicators(validate("scorecard", given), frame)["a"]).units
    tried = shown[["events"]].to_numpy() + np.arange(-2, 3)
    sizes = shown[["exposure"]].to_numpy()
    misfit = np.abs(1000 * tried / (1000 * tried / sizes).round(1) - sizes)
    assert (tried[range(300), misfit.argmin(axis=1)] == events).mean() < 0.35  # a guess gets 0.2


def test_a_standardised_rate_has_the_precision_of_its_count():
    frame = with_rows(
        case("standardised_rate_with_population"),
        ("Oak", 0, 900, 0),
        ("Pine", "<5", 800, "*"),
        ("Yew", 15, 2000, "Unreliable"),
    )
    evidence = weighed(frame, **STANDARDISED)
    alder = evidence.figures.iloc[0]
    assert alder[["observed", "events", "exposure"]].tolist() == [800, 60, 30_000]
    assert evidence.own.variance[0] == pytest.approx(1 / 60, rel=0.02)
    assert evidence.figures["observed"][6] == 0 and evidence.hidden[7]
    assert list(reasons(evidence)) == ["Yew"]


def test_a_crude_rate_beside_its_population_stays_a_check():
    frame = case("standardised_rate_with_population").astype({"deaths": int, "population": int})
    frame["crude"] = (1e5 * frame["deaths"] / frame["population"]).round(1)
    assert weighed(frame, **DEATHS, estimate="crude").figures["observed"][0] == 60 / 30_000


def test_what_cannot_be_a_standardised_rate_is_refused():
    frame = case("standardised_rate_with_population")
    with pytest.raises(InputError, match="cannot add estimates or standardised rates"):
        weighed(frame, **STANDARDISED, sum=True)
    with pytest.raises(InputError, match="too far from the events"):
        weighed(frame.set_axis([*frame.columns[:3], "r"], axis=1), **DEATHS, estimate="r", per=1000)


def test_a_part_that_is_hidden_makes_a_range_and_one_that_is_missing_no_count():
    frame = with_rows(case("events_in_parts"), ("Oak", 90, 9, 30, "<5"), ("Yew", 90, 9, 30, ""))
    evidence = weighed(frame, **PARTS)
    assert evidence.units.iloc[-1][["events", "events_max"]].tolist() == [30, 34]
    assert reasons(evidence) == {"Yew": "'late minor' is empty"}
    assert len(weighed(frame, events=PARTS["events"], trials=f"{PARTS['events']},seen major")) == 6


@pytest.mark.parametrize("in_rows", [False, True])
def test_the_range_of_a_sum_does_not_give_away_a_small_part(in_rows):
    def ends(small):
        frame = pd.DataFrame({"u": [*"ABC"], "a": [small, 30, 41], "b": ["<9", 20, 9], "n": 200})
        roles = {"events": "a,b"}
        if in_rows:
            frame, roles = frame.melt(["u", "n"]), {"events": "value", "sum": True}
        units = weighed(frame, **roles, trials="n", suppress_below=6).units
        return units[["events", "events_max"]].iloc[0].tolist()

    assert ends(2) == ends(4) == [1, 13]


def test_a_whole_among_its_parts_and_a_part_as_peers_or_a_covariate_are_refused():
    frame = case("events_in_parts").assign(Total=3000)
    with pytest.raises(InputError, match="counted twice"):
        weighed(frame, events="late minor,Total", trials="seen major")
    with pytest.raises(InputError, match="peers cannot be 'late minor'"):
        weighed(frame, **PARTS, peers="late minor")
    given = {"unit": "trust", "measures": {"m": PARTS | {"better": "lower"}}, "suppress_below": 6}
    with pytest.raises(InputError, match="is a part of the events"):
        read_composite(validate("quartile-certainty", given | {"covariates": "late minor"}), frame)


def test_statistics_in_rows_keep_periods_apart_and_their_notes():
    first = case("limits_in_rows").assign(Year=2021, Sex="F")
    later = first.assign(Year=2022, Value=first["Value"].astype(float) + 1)
    frame = pd.concat([first, later, later.assign(Sex="M", Value=0)]).sample(frac=1, random_state=0)
    frame = frame.assign(Row=range(len(frame)), Units=frame["Measurement"].str[:3])
    is_noted = (frame["Area"] == "Alder") & (frame["Year"] == 2022)
    frame["Note"] = (frame["Units"] + ".").where(is_noted & (frame["Units"] != "Per"))
    evidence = weighed(frame, **IN_ROWS, period="Year", where="Sex=F", note="Note")
    assert evidence.units["estimate"][0] == 21 and evidence.past[0].units["ci_low"][0] == 16.5
    assert sorted(evidence.units["note"][0].split()) == ["Low.", "Upp."]
    with pytest.raises(InputError, match="told apart by 'Sex'"):
        weighed(frame, **IN_ROWS, period="Year")


def test_a_statistic_that_is_absent_lists_its_unit_and_one_given_twice_is_refused():
    frame = case("limits_in_rows")
    assert list(reasons(weighed(frame.drop(index=4), **IN_ROWS))) == ["Birch"]
    assert len(weighed(pd.concat([frame, frame[:1]]), **IN_ROWS)) == 6
    with pytest.raises(InputError, match="'Alder' more than once"):
        weighed(with_rows(frame, ("Alder", "Percent", 21)), **IN_ROWS)
    with pytest.raises(InputError, match="both names_from and values_from"):
        weighed(frame, **IN_ROWS | {"values_from": None})


def test_a_fault_among_statistics_is_named_where_it_stands():
    frame = case("limits_in_rows")
    assert list(reasons(weighed(with_rows(frame, ("Total", "", 9)), **IN_ROWS))) == ["Total"]
    with pytest.raises(InputError, match=r"row 19, .* names no statistic"):
        weighed(with_rows(frame, ("Alder", "", 9)), **IN_ROWS)
    with pytest.raises(InputError, match="row 3, column 'Value': '2x3'"):
        weighed(frame.replace("23.5", "2x3"), **IN_ROWS)
    with pytest.raises(InputError, match="name one column twice"):
        weighed(frame, **IN_ROWS | {"values_from": "Measurement"})


def test_a_joined_table_keeps_its_own_numbers_and_faults(tmp_path):
    (main := tmp_path / "main.csv").write_text("u,e,x\nA,10,0.5\nB,20,1.5\n")
    given = {"data": main, "unit": "u", "events": "e", "exposure": "n", "better": "lower"}
    settings = validate("rank-intervals", given | {"join": [more := tmp_path / "more.csv"]})
    more.write_text("u;n;y\nB;2.500;0,5\nA;1.250;1,5\n")
    assert read_units(settings).measures[0].rows["exposure"].tolist() == [1250, 2500]
    more.write_text("u,n\nB,2500\nA,1x0\n")
    with pytest.raises(InputError, match=r"more\.csv, row 3, column 'n'"):
        read_units(settings)


def test_a_restated_death_is_rounded_beside_a_standardised_rate(edition_of):
    frame = pd.read_csv(CASES / "standardised_rate_with_population.csv")
    given = STANDARDISED | {"unit": "area", "better": "lower", "suppress_below": 6, "draws": 200}
    previous = edition_of("expected-rank", frame, **given)
    frame.iloc[0, [1, 3]] = 62, 827
    units = weighed(frame, **given, previous=previous).units
    assert units["events"][0] == 60 and units["rounded"].tolist() == [True] + [False] * 5


def test_statistics_in_rows_with_periods_side_by_side():
    frame = pd.DataFrame(
        {"u": [*"AABB"], "what": [*"enen"], "2021": [1, 9, 2, 9], "2022": [3, 8, 4, 8]}
    )
    roles = {"events": "e {period}", "trials": "n {period}"}
    evidence = weighed(frame, names_from="what", values_from="2021,2022", **roles)
    assert evidence.units["events"].tolist() == [3, 4] and evidence.past[0].size.tolist() == [9, 9]


def test_age_by_sex():
    frame = case("age_and_sex")
    nation = frame[frame["area"] == "Area A"].assign(area="Nation")
    evidence = weighed(pd.concat([frame.drop(index=7), nation]), **BY_SEX, benchmark="Nation")
    assert 1e5 * evidence.figures["observed"][0] == pytest.approx(1869.6, abs=0.05)
    assert evidence.benchmark == pytest.approx(evidence.figures["observed"][0])
    assert reasons(evidence) == {"Area B": "it has no usable row for ages 40 to 64 (F)"}
    given = {"unit": "area", "better": "lower", "measures": {"m": BY_SEX}}
    assert len(read_indicators(validate("scorecard", given), frame)["m"]) == 8


def test_sex_may_be_named_first_and_spelt_in_either_case():
    frame = case("age_and_sex")
    frame.loc[::5, "sex"] = frame["sex"].str.lower()
    evidence = weighed(frame, **BY_SEX | {"age": "sex,age"})
    assert len(evidence) == 8
    assert 1e5 * evidence.figures["observed"][0] == pytest.approx(1869.6, abs=0.05)


def test_deaths_of_unknown_sex_count_against_completeness():
    frame = with_rows(case("age_and_sex"), ("Area A", "Unknown", "65+", 74, "", ""))
    assert weighed(frame, **BY_SEX).units["complete"][0] == 0.9


@pytest.mark.parametrize("label", ["Persons", "T"])
def test_both_sexes_beside_each_are_refused(label):
    frame = pd.read_csv(CASES / "age_and_sex.csv")
    both = frame.groupby(["area", "age"], as_index=False).sum().assign(sex=label)
    with pytest.raises(InputError, match=f"sex!={label}"):
        weighed(pd.concat([frame, both]), **BY_SEX)
    with pytest.raises(InputError, match="no weights by sex"):
        weighed(frame, **BY_SEX | {"standard": "esp2013"})


def test_years_of_life_lost_add_up_the_sexes():
    frame = case("age_and_sex").replace("65+", "65-74").drop(index=7)
    roles = DEATHS | {"age": "age,sex", "better": "lower"}
    table = read_composite(
        validate("quartile-certainty", {"unit": "area", "measures": {"m": roles}}), frame
    )
    rows = table.measures[0].rows
    assert rows.iloc[0][["events", "exposure"]].tolist() == [29, 4785 + 7307]
    assert rows["age"][rows["unit"] == 1].tolist() == [0, 2]


@pytest.mark.parametrize("ages", [("0-39", "40-64", "65+"), ("0-39", "40-64", "65-74")])
def test_the_report_says_age_and_sex(blocks_of, ages):
    frame = case("age_and_sex").replace("65+", ages[-1])
    blocks = blocks_of("expected-rank", frame, draw=False, unit="area", better="lower", **BY_SEX)
    words = " ".join(block.preview() for block in blocks if block.kind in ("prose", "table"))
    assert "standardised by age and sex" in words and "age- and sex-standardised" in words.lower()
