"""Tables that could be read wrongly without a word, or refused for no need. All are made up."""

import io
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from reportkit.data.composite.read import read_composite
from reportkit.data.files.grid import grid_of_frame
from reportkit.data.layout.open_sheet import open_sheet
from reportkit.data.measures.ages import read_age_groups
from reportkit.data.roster.unranked import units_left_out
from reportkit.data.values.periods import in_time_order, period_times
from reportkit.errors import InputError
from reportkit.parameters import Parameters, Source, validate
from tests.data.one_measure import read_flat

pytestmark = pytest.mark.publish_only
CASES = Path(__file__).parents[1] / "cases"
COUNTS = {"unit": "u", "events": "y", "trials": "n"}
COUNCILS = {"unit": "Code", "name": "Council", "events": "Vaccinated", "trials": "Children"}
LIMITS = {"estimate": "ratio", "ci_low": "lower", "ci_high": "upper", "smoothed": False}


def case(name):
    return (CASES / f"{name}.csv").read_text("utf-8")


def row(table, name, *columns):
    return table.units.set_index("name").loc[name, list(columns)].tolist()


def test_suppression_is_the_reason_whatever_else_a_row_lacks(read):
    table = read(case("suppressed_with_no_denominator"), events="readmissions", trials="discharges")
    assert table.excluded["reason"].tolist() == ["'readmissions' is suppressed"] * 6


@pytest.mark.parametrize("mark", ["", "-", "NA", "*"])
def test_a_zero_is_its_own_lower_limit(read, mark):
    text = case("zero_with_blank_limit").replace(",,", f",{mark},")
    table = read(text, **LIMITS)
    assert len(table.units) == 10
    assert row(table, "Alder", "estimate", "ci_low", "ci_high") == [0, 0, 0.29]
    # Where figures can be negative, zero is no end of the scale.
    assert len(read(text.replace("0.4,0.2", "0.4,-0.2"), **LIMITS).units) == 8


def test_the_whole_is_its_own_upper_limit(read):
    text = "u,ratio,lower,upper\nA,100,91,\nB,90,82,96\nC,80,71,{}\n"
    assert row(read(text.format(88), **LIMITS), "A", "ci_low", "ci_high") == [91, 100]
    assert read(text.format(104), **LIMITS).excluded["unit"].tolist() == ["A"]


@pytest.mark.parametrize(
    "layout", ["as saved", "no subtotals", "after a year", "last", "a DataFrame"]
)
def test_a_group_written_once_under_a_national_row(read, layout):
    frame = pd.read_csv(io.StringIO(case("group_written_once")))
    if layout == "no subtotals":
        frame = frame.dropna(subset="Council")
    elif layout == "last":
        frame = frame.iloc[:, ::-1]
    elif layout == "after a year":
        frame.insert(0, "Year", 2024)
    roles = COUNCILS | {"group": "Region"}
    if layout == "a DataFrame":
        table = read_flat(Parameters(**roles), frame)
    else:
        table = read(frame.to_csv(index=False), **roles)
    assert table.units["group"].tolist() == ["North"] * 4 + ["Middle"] * 4 + ["South"] * 4


def test_where_sees_a_group_written_once(read):
    table = read(case("group_written_once"), where="Region=Middle", **COUNCILS)
    assert table.units["name"].tolist() == ["Elm", "Fir", "Gorse", "Hazel"]


def test_sparse_notes_and_memberships_are_not_filled_down(read):
    text = "Notes,u,chain,y,n\n,A,,1,20\nLate,B,X,2,21\n,C,,3,22\nNew,D,Y,4,23\n,E,,5,24\n"
    table = read(text, note="Notes", group="chain", **COUNTS)
    assert table.units["note"].tolist() == ["", "Late", "", "New", ""]
    assert table.units["group"].tolist() == ["(none)", "X", "(none)", "Y", "(none)"]


def test_a_trend_over_school_year_codes(blocks_of):
    frame = pd.read_csv(CASES / "school_year_codes.csv")
    roles = {"unit": "area", "period": "time_period", "events": "absent", "trials": "pupils"}
    blocks = blocks_of("rank-change", frame, draw=False, better="lower", draws=200, **roles)
    trends = next(b for b in blocks if b.kind == "dataset" and b.name == "trends")
    assert pd.DataFrame(trends.columns).set_index("unit").at["Alder", "trend"] == pytest.approx(
        -0.01, abs=5e-4
    )


@pytest.mark.parametrize(
    ("labels", "step", "unit"),
    [
        ("201819 201920 202021", 1, "year"),
        ("199899 199900 200001 200102", 1, "year"),
        ("200910 201011 201112", 1, "year"),
        ("20182019 20192020 20202021", 1, "year"),
        ("FY1819 FY1920 FY2021", 1, "year"),
        ("9899 9900 0001", 1, "year"),
        ("201618 201719 201820", 1, "year"),
        ("2019 2020 2021", 1, "year"),
        ("202211 202212 202301", 1, "month"),
        ("20223 20224 20231", 3, "month"),
        ("202251 202252 202301", 0.23, "month"),
        ("101 102 103", 1, "period"),
    ],
)
def test_periods_written_as_codes_are_evenly_spaced(labels, step, unit):
    labels = labels.split()
    assert in_time_order(labels[::-1]) == tuple(labels)
    times, found = period_times(labels)
    assert found == unit
    np.testing.assert_allclose(np.diff(list(times.values())), step, atol=0.03)


@pytest.mark.parametrize(
    ("count", "rate"),
    [("deaths", "age_standardised_rate_per_100000"), ("Count", "Value"), ("zgony", "wskaźnik")],
)
def test_a_rate_never_gives_a_count_that_the_file_contradicts(read, count, rate):
    body = case("standardised_rate_with_population").partition("\n")[2]
    roles = {"unit": "area", "estimate": rate, "exposure": "population", "per": 100_000}
    with pytest.raises(InputError, match=r"row 2.*'60' is not the 240 that.*as events"):
        read(f"area,{count},population,{rate}\n{body}", **roles)


def test_a_crude_rate_may_stand_beside_its_own_count_and_others(read):
    rows = "A,70,60,30000,200\nB,800,900,90000,1000\nC,500,420,60000,700\n"
    roles = {"unit": "u", "estimate": "rate 2020", "exposure": "n", "per": 100_000}
    assert read(f"u,cases,deaths,n,rate 2020\n{rows}", **roles).units["events"][0] == 60
    rows = "A,70,30000,200\nB,800,90000,1000\nC,500,60000,700\n"
    assert read(f"u,deaths 2019,n,rate 2020\n{rows}", **roles).units["events"][0] == 60


@pytest.mark.parametrize("add_up", [False, True])
def test_a_unit_listed_under_two_networks_counts_once(read, add_up):
    roles = {"unit": "practice", "events": "vaccinated", "trials": "children", "sum": add_up}
    table = read(case("listed_under_two_networks"), **roles)
    assert row(table, "Alder", "events", "trials") == [88, 100]
    assert table.excluded["reason"].tolist() == ["it repeats its unit's figures"]


def test_a_unit_in_two_groups_is_not_advised_to_add_itself_up(read):
    roles = {"unit": "practice", "events": "vaccinated", "trials": "children", "group": "network"}
    with pytest.raises(InputError, match="delete all but one") as refusal:
        read(case("listed_under_two_networks"), **roles)
    assert "sum" not in str(refusal.value)


def test_two_sexes_with_equal_figures_are_still_added(read):
    text = "u,sex,y,n\nA,F,8,100\nA,M,8,100\nB,F,5,90\nB,M,7,80\nC,F,3,70\nC,M,9,60\n"
    assert row(read(text, sum=True, **COUNTS), "A", "events", "trials") == [16, 200]


@pytest.mark.parametrize(
    ("file", "name"), [("benchmark_without_id", "England"), ("group_written_once", "Whole country")]
)
@pytest.mark.parametrize("names", ["Council", None])
def test_a_benchmark_needs_no_id(read, file, name, names):
    table = read(case(file), **COUNCILS | {"benchmark": name.lower(), "name": names})
    assert (len(table.units), table.benchmark.name) == (12, name)
    assert table.benchmark.rows["value"].tolist() == [6648 / 7374]


@pytest.mark.parametrize("file", ["ages_quoted", "ages_zero_to_one"])
def test_age_groups_as_they_are_saved(read, file):
    roles = {"events": "deaths", "exposure": "population", "age": "age", "standard": "esp2013"}
    table = read(case(file), unit="area", **roles)
    assert len(table.units) == 6
    assert row(table, "Alder", "events") == [150]


@pytest.mark.parametrize(
    ("labels", "cuts"),
    [
        ("Under.40|40.59|60.and.over", [0, 40, 60, 200]),
        ("X0.4|X5.9|X10.", [0, 5, 10, 200]),
        ('="0-4"|\'5-9|“10+”', [0, 5, 10, 200]),
        ("0-1|1-4|5-9", [0, 1, 5, 10]),
        ("0-5|5-10|10-15", [0, 5, 10, 15]),
        ("0-1|2-4|5+", [0, 2, 5, 200]),
        ("0.0|1.0|2.0", [0, 1, 2, 3]),
        ("0-64|65-84|Over 85", [0, 65, 85, 200]),
        ("0-64|65-84|>84", [0, 65, 85, 200]),
    ],
)
def test_spellings_of_age_groups(labels, cuts):
    sheet = open_sheet(Source(), pd.DataFrame({"age": labels.split("|")}))
    assert read_age_groups(sheet, 0).tolist() == list(pairwise(cuts))


def test_stray_lines_and_totals_are_not_counted_as_units(read):
    table = read("u,y,n\nA,1,20\n,count,people\nB,2,30\n```\n,3,40\n", **COUNTS)
    assert units_left_out(table, table.excluded)["name"].tolist() == ["row 6"]
    roles = {"events": "deaths", "exposure": "population", "age": "age", "standard": "esp2013"}
    text = case("ages_quoted") + "Gorse,All ages,9,900\nTotal,,999,99999\n"
    table = read(text, unit="area", **roles)
    assert units_left_out(table, table.excluded)["name"].tolist() == ["Gorse"]


def test_a_unit_with_no_expected_count_is_listed(read):
    table = read(case("zero_expected"), events="observed", expected="expected")
    assert table.excluded[["unit", "reason"]].to_numpy().tolist() == [
        ["Alder", "it has no expected count: 'expected' is zero"]
    ]


def test_an_sf_table():
    assert (
        len(
            read_flat(
                Parameters(data=CASES / "sf_table.rds", trials="patients", events="falls")
            ).units
        )
        == 6
    )


@pytest.mark.parametrize(
    "sheet", ["tables$sf", "tables$odd", "tables$years$named", "tables$parts$1"]
)
def test_r_tables_in_lists_and_with_columns_that_are_not_flat(sheet):
    """R wrote `nested.RData`, with columns that are geometries, matrices, tables and named."""
    roles = {
        "data": CASES / "nested.RData",
        "unit": "ward",
        "events": "falls",
        "trials": "patients",
    }
    table = read_flat(Parameters(sheet=sheet, **roles))
    assert table.units[["unit", "events"]].to_numpy().tolist() == [["Alder", 12], ["Birch", 30]]
    with pytest.raises(InputError, match=r"Set sheet to 'tables\$sf'"):
        read_flat(Parameters(**roles))


def test_the_analyst_is_shown_a_name_from_a_file_that_is_not_unicode(read, monkeypatch):
    told = []
    monkeypatch.setattr("reportkit.data.layout.open_sheet.tell_analyst", told.extend)
    polish, roles = (CASES / "polish_cp1250.csv").read_bytes(), {"events": "e", "trials": "n"}
    read(polish.decode("cp1250"), **roles)
    assert not told
    read(polish, **roles)
    assert "'£ódŸ'" in told[0] and "set encoding" in told[0]
    assert "Łódź" in read(polish, encoding="cp1250", **roles).units["name"].tolist()
    people = "patient,u,died\n" + "".join(f"Zoë {n},{n % 2},{n % 3 % 2}\n" for n in range(40))
    read(people.encode("cp1252"), unit="u", outcome="died")
    assert "Zoë" not in "".join(told)


SHOWN = "u,y,n\nA,10,100\nB,22,200\nC,29,300\nD,11,90\n"


@pytest.mark.parametrize(
    ("text", "bounds"),
    [
        (SHOWN + "E,Suppressed,95\nF,Suppressed,40\n", [[0, 9], [0, 9]]),
        (SHOWN + "E,Suppressed,20\nF,Suppressed,15\n", []),  # perhaps for their few cases
        (SHOWN + "E,Suppressed,250\nF,Suppressed,300\n", []),  # perhaps for poor data
        ("u,y,n\nA,27,30\nB,26,31\nC,25,28\nD,40,44\nE,*,29\n", []),  # perhaps few failed
    ],
)
def test_one_rule_for_a_suppressed_count(read, tmp_path, text, bounds):
    alone = read(text, **COUNTS).rows
    measures = {"m": {"events": "y", "trials": "n", "better": "lower"}}
    given = {"data": tmp_path / "table.csv", "unit": "u", "measures": measures}
    in_index = read_composite(validate("quartile-certainty", given)).measures[0].rows
    for rows in (alone, in_index):
        assert rows.filter(["events", "events_max"])[4:].to_numpy().tolist() == bounds


def test_a_frame_whose_text_is_in_several_chunks():
    half = pd.DataFrame({"u": ["A", "B", "C", "D"] * 50_000, "died": [0, 0, 1, 0, 1] * 40_000})
    table = read_flat(Parameters(unit="u", outcome="died"), pd.concat([half, half]))
    assert table.units[["events", "trials"]].to_numpy().tolist() == [[40_000, 100_000]] * 4


def arrow(values, kind=None):
    return pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values, kind)))


@pytest.mark.parametrize(
    ("column", "text"),
    [
        (arrow([2**53 + 1, None]), "9007199254740993"),
        (arrow([Decimal("1.250"), None]), "1.25"),
        (arrow([[1], None]), "[1]"),
        (arrow([{"a": 1}, None]), "{'a': 1}"),
        (arrow([" a", None], pa.dictionary(pa.int8(), pa.string())), "a"),
        (arrow([1.5, float("nan")]), "1.5"),
        (pd.Series([7, None], dtype="Sparse[float]"), "7"),
        (pd.Series(["Köln".encode(), None]), "Köln"),
        (pd.Series([Decimal("12.000"), None]), "12"),
        (pd.Series(pd.to_datetime(["2020-07-01", None]).tz_localize("CET")), "2020-07-01"),
    ],
)
def test_types_that_pandas_readers_give(column, text):
    frame = pd.concat([column, column], ignore_index=True).to_frame("x")
    assert grid_of_frame("t", frame).cells[0].tolist() == [text, ""] * 2


def people(values, role):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"u": np.arange(len(values)) % 6, "x": values})
    roles = {"score": "x"} if role == "score" else {"outcome": "y", "adjust": "x"}
    return read_flat(Parameters(unit="u", **roles), frame.assign(y=rng.integers(0, 2, len(frame))))


def draws():
    rng = np.random.default_rng(1)
    return {
        "stays": pd.read_csv(CASES / "score_coded_minus_nine.csv").query("stay >= 0")["stay"],
        "centred": rng.normal(0, 1, 600).round(2),
        "changes": rng.normal(2, 4, 600).round(),
        "ages": rng.normal(75, 12, 600).clip(18, 99).round(),
        "marks": rng.normal(70, 15, 600).clip(0, 100).round(),
        "agreement": rng.choice([-2, -1, 1, 2], 600),
        "grades": rng.integers(1, 9, 600),
    }


def test_stays_of_minus_nine(read):
    with pytest.raises(InputError, match=r"the cell lies far.*11 more"):
        read(case("score_coded_minus_nine"), unit="hospital", score="stay")


@pytest.mark.parametrize("role", ["score", "adjust"])
@pytest.mark.parametrize(
    ("kind", "codes"),
    [
        ("stays", [-9]),
        ("stays", [-1] * 12),
        ("stays", [-9, -8, -1, -1]),
        ("stays", [500] * 4),
        ("centred", [-9]),
        ("centred", [99, 98]),
        ("ages", [-1]),
        ("ages", [999]),
        ("marks", [888]),
        ("grades", [99]),
    ],
)
def test_a_code_among_peoples_values_stops_the_run(role, kind, codes):
    with pytest.raises(InputError, match="looks like a code"):
        people(np.r_[draws()[kind], codes], role)


@pytest.mark.parametrize("role", ["score", "adjust"])
@pytest.mark.parametrize("kind", draws())
def test_honest_values_are_no_codes(role, kind):
    assert people(draws()[kind], role).units["trials"].sum() == len(draws()[kind])


@pytest.mark.parametrize("separator", [";", "\t", "|"])
def test_a_separator_among_titles_commas_and_notes(read, separator):
    rows = ["u;y;n", "Kent, East;3;1.200,5", "Kent, West;4;1.100,5", "Kent, Mid;5;900,5"]
    body = "\n".join(rows).replace(";", separator)
    text = f"Falls, by area, 2020\n\n{body}\n\nNotes: rounded, and provisional.\n"
    table = read(text, unit="u", events="y", exposure="n")
    assert row(table, "Kent, East", "events", "exposure") == [3, 1200.5]
