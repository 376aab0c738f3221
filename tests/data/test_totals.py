"""A row is set aside on evidence. What is only suggested stops the run for the user to settle."""

import pandas as pd
import pytest
import yaml

from reportkit.data.composite.read import read_composite
from reportkit.errors import InputError
from reportkit.parameters import Parameters
from tests.data.one_measure import read_flat

LIMITS = {"estimate": "Value", "ci_low": "Low", "ci_high": "High", "smoothed": False}
ESTIMATE = {"estimate": "x", "se": "e", "smoothed": False}
TOWNS = ["Ash", "Bay", "Cam", "Dee", "Elm"]
COUNTRIES = ["Chad", "Peru", "Nepal", "Spain", "South Africa", "Georgia"]


def estimates(labels, head="area"):
    return f"{head},x,e\n" + "".join(f"{label},{n + 5},1\n" for n, label in enumerate(labels))


def lines_to_paste(error):
    lines = (line for line in str(error.value).splitlines() if line.endswith("]"))
    return [yaml.safe_load(line) for line in lines]


@pytest.mark.parametrize(
    ("file", "settings", "count"),
    [
        ("county_named_like_a_nation", {"unit": "FIPS", "name": "County", "estimate": "Rate"}, 10),
        ("county_named_like_a_nation", {"unit": "State,County", "estimate": "Rate"}, 10),
        ("countries_and_their_groups", {"unit": "Country Code", "name": "Country Name"}, 5),
        ("countries_and_their_groups", {"unit": "Country Name"}, 5),
        ("county_above_its_districts", {"unit": "Code", "name": "Area"}, 6),
        ("county_above_its_districts", {"unit": "Area"}, 6),
    ],
)
def test_codes_show_the_larger_areas(shared, file, settings, count):
    settings = LIMITS | settings
    labels = {role: settings.pop(role, None) for role in ("unit", "name")}
    source = {"data": shared / f"cases/{file}.csv", **labels}
    alone = read_flat(Parameters(**source, **settings))
    composite = read_composite(Parameters(**source, measures={"m": settings | {"better": "lower"}}))
    assert len(alone.units) == count
    assert composite.units["unit"].tolist() == alone.units["unit"].tolist()


@pytest.mark.parametrize("name", ["LocationName", None])
def test_places(shared, name):
    roles = {"estimate": "Data_Value", "ci_low": "#13", "ci_high": "#14", "smoothed": True}
    data = shared / "data/as_saved/cdc_places_heart_disease.csv"
    where = "DataValueTypeID=AgeAdjPrv"
    table = read_flat(Parameters(data=data, where=where, unit="LocationID", name=name, **roles))
    assert (len(table.units), table.excluded["unit"].tolist()) == (3076, ["59"])


@pytest.mark.parametrize("prefix", ["S", "board "])
def test_a_nation_split_by_another_column(read, shared, prefix):
    text = (shared / "cases/nation_split_by_another_column.csv").read_text()
    text = text.replace("S0", f"{prefix}0").replace("S9", f"{prefix}9")
    table = read(text, unit="Board", events="InTime", trials="Referred", sum=True)
    assert table.units["trials"].tolist() == [290, 80, 700, 1100]


def test_scotlands_boards(shared):
    data = shared / "data/as_saved/scotland_cancer_waits.csv"
    roles = {"data": data, "unit": "HB", "events": "#9", "trials": "#7", "sum": True}
    where = "Quarter=2023Q2;CancerType=All Cancer Types"
    assert len(read_flat(Parameters(**roles, where=where)).units) == 14
    with pytest.raises(InputError, match="'All Cancer Types' already adds up"):
        read_flat(Parameters(**roles, where="Quarter=2023Q2"))


@pytest.mark.parametrize(
    ("head", "units", "larger"),
    [
        ("code", ["E12000001", "E12000002", "W92000004", "S92000003"], ["E92000001", "K02000001"]),
        ("code", ["E10000003", "E06000031", "E08000001"], ["E12000006", "W92000004"]),
        ("code", ["E38000006", "E38000007", "E38000008"], ["E54000009"]),
        ("code", ["RGT", "RJ1", "RX4"], ["E40000003"]),
        ("code", ["S08000015", "S08000016", "SB0801"], ["S92000003"]),
        ("GEO_ID", ["0500000US01001", "0500000US01003", "0500000US01005"], ["0400000US01"]),
        ("geo", ["DE11", "DE12", "FR10", "MT00"], ["DE", "DE1"]),
        ("area", COUNTRIES, ["EU27_2020", "World"]),
        ("area", ["Georgia", "Ohio", "Utah", "Puerto Rico"], []),
        ("area", ["Scotland", "Stanly", "Wake", "Washington"], []),
        ("area", [*TOWNS, "All Saints", "Total Renal Care", "Pacific"], []),
    ],
)
def test_hierarchies(read, head, units, larger):
    table = read(estimates(larger + units, head), unit=head, **ESTIMATE)
    assert (set(table.units["unit"]), table.excluded["unit"].tolist()) == (set(units), larger)


@pytest.mark.parametrize(
    ("units", "doubtful"),
    [
        (TOWNS, ["England"]),
        (TOWNS, ["Virginia"]),
        (TOWNS, ["Total North", "Salud Total", "Target"]),
        (COUNTRIES, ["Low income", "Sub-Saharan Africa"]),
        (["England", "Scotland", "Wales"], ["United Kingdom"]),
        (["ALB", "TCD", "NPL", "PER"], ["LIC"]),
        (["E07000008"], ["E10000003", "E10000007"]),
    ],
)
def test_a_doubt_gives_lines_that_settle_it(read, units, doubtful):
    text, roles = estimates(doubtful + units), {"unit": "area", **ESTIMATE}
    with pytest.raises(InputError, match=f"may not be units(?s:.*)'{doubtful[0]}'") as error:
        read(text, **roles)
    exclude, keep = lines_to_paste(error)
    assert set(read(text, **roles, **exclude).units["unit"]) == set(units)
    assert set(read(text, **roles, **keep).units["unit"]) == {*units, *doubtful}


def test_a_row_with_no_name_is_known_by_its_other_cells(read):
    rows = [f"OH,Total,{town},{n}" for n, town in enumerate(TOWNS)] + ["OH,Total,,7", "Total,,,15"]
    table = read(estimates(rows, "state,sex,town,id"), unit="id", name="town", **ESTIMATE)
    assert table.excluded["unit"].tolist() == ["15"]


def test_the_line_to_paste_keeps_what_was_excluded(read):
    with pytest.raises(InputError) as error:
        read(estimates(["England", *TOWNS]), exclude="Bay", **ESTIMATE)
    assert lines_to_paste(error)[0] == {"exclude": ["Bay", "England"]}


def test_regions_among_their_districts_with_no_counts(read):
    rows = ["North,", "South,", "Ash,North", "Bay,North", "Cam,South", "Dee,South", "Elm,South"]
    with pytest.raises(InputError, match="'North' and 'South'"):
        read(estimates(rows, "area,region"), unit="area", **ESTIMATE)
    rows = ["Ash,Ash", "Bay,Ash", "Cam,South", "Dee,South", "Elm,West", "Fir,West"]
    assert read(estimates(rows, "area,region"), unit="area", **ESTIMATE).excluded.empty


def test_counts_clear_or_bear_out_a_name(read):
    text = "town,deaths,cases\n" + "".join(f"{t},{n + 9},{90 + n}\n" for n, t in enumerate(TOWNS))
    assert read(text + "Lebanon,4,50\n").excluded.empty
    assert read(text + "Lebanon,900,9000\n").excluded["unit"].tolist() == ["Lebanon"]
    with pytest.raises(InputError, match="'Lebanon'"):
        read(text + "Lebanon,20,200\n")


def test_a_row_that_is_only_nearly_the_sum_is_a_doubt(read):
    wards = "".join(f"Ward {n},{10 + n},{200 + 30 * n}\n" for n in range(8))
    with pytest.raises(InputError, match="'City': nearly the sum"):
        read(f"u,deaths,cases\n{wards}City,109,2480\n")


def test_an_estimate_that_pools_the_others_is_a_doubt(read):
    text = estimates([f"Ward {n}" for n in range(9)])
    with pytest.raises(InputError, match="'Wessex': at the average"):
        read(f"{text}Wessex,9.1,0.33\n", **ESTIMATE)
    assert read(f"{text}Wessex,9.1,0.33\n", **ESTIMATE, keep="Wessex").excluded.empty
    assert read(f"{text}City,12,0.33\n", **ESTIMATE).excluded.empty


def test_a_composite_stops_at_a_doubt():
    frame = pd.DataFrame({"area": ["England", *TOWNS], "x": range(6), "e": 1})
    settings = {"unit": "area", "measures": {"m": ESTIMATE | {"better": "lower"}}}
    with pytest.raises(InputError, match="exclude: "):
        read_composite(Parameters(**settings), frame)
    assert len(read_composite(Parameters(**settings, exclude="England"), frame).units) == 5


def test_person_rows():
    def units(sizes, **settings):
        areas = [area for area, size in sizes.items() for _ in range(size)]
        frame = pd.DataFrame({"area": areas, "died": [n % 2 for n in range(len(areas))]})
        table = read_flat(Parameters(unit="area", outcome="died", **settings), frame)
        return table.units["unit"].tolist()

    towns = dict.fromkeys(TOWNS, 10)
    assert units(towns | {"Jordan": 6, "Total": 4}) == [*TOWNS, "Jordan"]
    assert units(towns | {"City": 50}) == sorted([*TOWNS, "City"])
    with pytest.raises(InputError, match="'England'"):
        units(towns | {"England": 50})
    assert units(towns | {"England": 50}, exclude="England") == TOWNS
    assert units({"E07000008": 9, "E07000009": 9, "E10000003": 18}) == ["E07000008", "E07000009"]


def by_period(labels, head="period", sizes=(90, 80, 70, 60, 50)):
    rows = (
        f"{unit},{label},{size // 10},{size * (n + 1)}\n"
        for n, unit in enumerate(TOWNS)
        for label, size in zip(labels, sizes, strict=False)
    )
    return f"unit,{head},deaths,cases\n{''.join(rows)}"


@pytest.mark.parametrize(
    ("head", "labels"),
    [
        ("period", ["2015-2017", "2016-2018", "2017-2019"]),
        ("x", ["2016/17 - 18/19", "2017/18 - 19/20"]),
        ("x", ["2018", "2019", "2020", "2018-2020"]),
        ("x", ["2019 Q1", "2019 Q2", "2019", "not known"]),
        ("x", ["12 months to Mar 2020", "12 months to Jun 2020"]),
        ("Year ending", ["2020-03-31", "2020-06-30"]),
        ("Rolling 3 years", ["2018", "2019"]),
        ("Year to date", ["Jan 2020", "Feb 2020"]),
        ("Start Date,End Date", ["2015-07-01,2018-06-30", "2016-07-01,2019-06-30"]),
        ("year_from,year_to", ["2015,2017", "2017,2019"]),
    ],
)
def test_overlapping_periods_are_never_added(read, head, labels):
    with pytest.raises(InputError, match="overlap"):
        read(by_period(labels, head), unit="unit", sum=True)


@pytest.mark.parametrize(
    ("head", "labels"),
    [
        ("period", ["2015-2017", "2018-2020"]),
        ("x", ["2019/20", "2020/21"]),
        ("School year", ["2019-2020", "2020-2021"]),
        ("Year ending", ["2020-03-31", "2021-03-31"]),
        ("Start Date,End Date", ["2015-01-01,2016-01-01", "2016-01-01,2017-01-01"]),
        ("year_from,year_to", ["2015,2017", "2018,2020"]),
        ("age", ["5-9", "10-14"]),
    ],
)
def test_separate_periods_are_added(read, head, labels):
    assert read(by_period(labels, head), unit="unit", sum=True).units["trials"][0] == 170


def test_periods_that_are_kept_apart_may_overlap(read):
    table = read(by_period(["2015-2017", "2016-2018"]), unit="unit", period="period", sum=True)
    assert table.units.query("unit == 'Ash'")["trials"].tolist() == [90, 80]


@pytest.mark.parametrize(
    ("labels", "sizes"),
    [
        (["Q1", "Q2", "Jahr"], (40, 50, 90)),
        (["1", "2", "0"], (40, 50, 90)),
        (["Q1", "Annual"], (40, 170)),
    ],
)
def test_a_whole_is_not_added_to_its_parts(read, labels, sizes):
    head, *rows = by_period(labels, "part", sizes).splitlines()
    rows.sort(key=lambda row: row.split(",")[1])
    with pytest.raises(InputError, match=f"'{labels[-1]}' already adds up"):
        read("\n".join([head, *rows]), unit="unit", sum=True)
