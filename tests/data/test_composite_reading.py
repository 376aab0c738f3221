import numpy as np
import pytest

from reportkit.data.composite.read import read_composite
from reportkit.data.measures.ages import AgeGroup, merge_age_groups, read_age_group
from reportkit.errors import InputError
from reportkit.parameters import validate

MAIN = """Code,Name,Region,Births,Low,Poor,Lo,Hi
03,Cedar,North,400,30,15.1,12.0,18.9
01,Alder,North,200,12,20.2,16.1,25.0
02,Birch,South,900,81,,,
04,Damson,South,150,<5,11.0,8.2,14.6
"""
LOW = {"events": "Low", "trials": "Births", "better": "lower"}
POOR = {"estimate": "Poor", "ci_low": "Lo", "ci_high": "Hi", "smoothed": False, "better": "lower"}
DEATHS = {"age": "Age", "events": "Deaths", "exposure": "Years", "better": "lower"}


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(main=MAIN, files=None, **parameters):
        for name, text in {"main.csv": main, **(files or {})}.items():
            (tmp_path / name).write_text(text)
        given = {"data": "main.csv", "unit": "Code", "measures": {"low": LOW, "poor": POOR}}
        return read_composite(validate("quartile-certainty", given | parameters))

    return run


def test_units_are_in_order_of_id_and_a_missing_measure_keeps_its_unit(read):
    table = read(name="Name", group="Region")
    assert table.units["name"].tolist() == ["Alder", "Birch", "Cedar", "Damson"]
    assert table.group_label == "region"
    low, poor = (measure.rows for measure in table.measures)
    assert low[["events", "events_max"]].to_numpy().tolist() == [
        [12, 12],
        [81, 81],
        [30, 30],
        [0, 4],
    ]
    assert poor["unit"].tolist() == [0, 2, 3]
    assert table.excluded.empty
    assert table.outlines is None


def test_every_row_that_is_not_ranked_is_listed(read):
    more = "03,Cedar,North,400,30,15.1,12.0,18.9\n,Nameless,North,10,1,,,\nTotal,All,,1660,127,,,\n"
    table = read(MAIN + more, exclude="2")
    assert table.units["unit"].tolist() == ["01", "03", "04"]
    assert table.excluded["row"].tolist() == [4, 6, 7, 8]
    for reason, word in zip(
        table.excluded["reason"], ("exclude", "copy", "id", "total"), strict=True
    ):
        assert word in reason


def test_a_subheading_is_not_ranked_as_a_unit_with_no_data(read):
    table = read(MAIN.replace("02,Birch", "Southern districts,,,,,,,\n02,Birch"))
    assert table.excluded[["row", "reason"]].to_numpy().tolist() == [
        [4, "it has nothing but an id"]
    ]


def test_a_joined_table_gives_groups_denominators_and_covariates(read):
    census = "Area id,Zone,People,Old,Kind\n"
    census += "1,A,5000,9.5,Rural\n2,A,8000,20,Town\n3,B,700,,\n9,B,1,1,Town\n"
    table = read(
        files={"census.csv": census},
        join="census.csv",
        group="Zone",
        method="published",  # which keeps the unit that the census lacks
        population="People",
        measures={"low": {"events": "Low", "exposure": "People", "better": "lower"}},
        covariates={"Old": {"cuts": [10, 20]}, "Kind": {}, "People": {}},
    )
    old, kind, people = (covariate.values for covariate in table.covariates)
    assert old.tolist() == ["Under 10", "20 and over", "Not known", "Not known"]
    assert kind.tolist() == ["Rural", "Town", "Not known", "Not known"]
    np.testing.assert_array_equal(people, [5000, 8000, 700, np.nan])
    assert table.units["group"].tolist() == ["A", "A", "B", "(none)"]
    assert table.units["rural"].tolist() == [True, False, False, False]
    assert table.measures[0].rows["exposure"].tolist() == [5000, 8000, 700]


def test_a_long_table_gives_each_measure_its_own_rows(read):
    long = "Code,Topic,n,y\nA1,x,100,10\nA1,z,200,50\nB2,x,100,20\nB2,z,300,60\n"
    spec = {"events": "y", "trials": "n", "better": "higher"}
    table = read(long, measures={t: spec | {"where": f"Topic={t}"} for t in "xz"})
    assert [measure.rows["events"].tolist() for measure in table.measures] == [[10, 20], [50, 60]]
    with pytest.raises(InputError, match=r"told apart by 'Topic'.*Topic=x"):
        read(long, measures={"x": spec})


def test_deaths_by_age_merge_into_the_modelled_groups(read):
    rows = [("0-4", 3), ("5-9", 1), ("10-14", 2), ("15-74", 40), ("75+", 99), ("Not stated", 5)]
    deaths = "Code,Age,Deaths,Years\n" + "".join(
        f"{code},{age},{count},1000\n" for code in (1, 2, 7) for age, count in rows
    )
    table = read(files={"d.csv": deaths}, measures={"lost": DEATHS | {"data": "d.csv"}})
    measure = table.measures[0]
    assert measure.ages == ((0, 5), (5, 15), (15, 75))
    first = measure.rows[measure.rows["unit"] == 0]
    assert first[["events", "exposure"]].to_numpy().tolist() == [[3, 1000], [3, 2000], [40, 1000]]
    left_out = table.excluded[["unit", "file"]].to_numpy().tolist()
    assert left_out == [["03", "main.csv"], ["04", "main.csv"], ["7", "d.csv"]]


def test_a_suppression_mark_is_a_small_count_only_where_that_is_believable(read):
    main = "Code,Births,Low\nA,100,10\nB,200,22\nC,300,29\nD,40,*\nE,90000,*\n"
    rows = read(main, measures={"low": LOW}).measures[0].rows
    assert rows["unit"].tolist() == [0, 1, 2, 3]
    assert rows.loc[3, ["events", "events_max"]].tolist() == [0, 9]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"measures": None}, "list the index's measures"),
        ({"unit": None}, "set unit"),
        ({"where": "Code=01"}, "at least two units"),
        ({"measures": {"low": LOW | {"events": "Lowe"}}}, "Did you mean 'Low'"),
        ({"measures": {"low": LOW | {"events": "Births", "trials": "Low"}}}, "row 2.*more than"),
        ({"measures": {"low": LOW | {"family": "lognormal"}}}, "family is for an estimate"),
        ({"measures": {"poor": POOR | {"thin": 0.5}}}, "thin needs"),
        ({"measures": {"poor": POOR | {"family": "binomial", "per": 1}}}, "not a share of 1"),
        ({"covariates": {"Births": {"cuts": [5, 2]}}}, "must rise"),
        ({"covariates": {"Births": {"cuts": [5], "levels": ["a"]}}}, "one more name"),
        ({"join": "j.csv", "files": {"j.csv": "Code,x\n71,1\n72,2\n"}}, "No id in 'Code'"),
        ({"join": "j.csv", "files": {"j.csv": "a,x\n1,1\n2,2\n"}}, "not clear which column"),
        (
            {"join": "j.csv", "files": {"j.csv": "Code,x\n1,1\n1,2\n"}, "covariates": {"x": {}}},
            "j.csv, row 3.*only one value",
        ),
    ],
)
def test_bad_input_is_named(read, parameters, message):
    with pytest.raises(InputError, match=message):
        read(**parameters)


@pytest.mark.parametrize(
    ("label", "group"),
    [
        ("< 1 year", (0, 1)),
        ("Under 5", (0, 5)),
        ("1-4 years", (1, 5)),
        ("Ages 15 to 24", (15, 25)),
        ("7", (7, 8)),
        ("Not Stated", None),
        ("All ages", None),
    ],
)
def test_age_labels(label, group):
    assert read_age_group(label) == group


def test_age_groups_carry_the_standard_population_of_2000():
    assert AgeGroup(0, 75).standard_share == pytest.approx(1)
    # The standard million has 145,565 aged 5 to 14, of 939,650 under 75.
    assert AgeGroup(5, 15).standard_share == pytest.approx(145_565 / 939_650, rel=1e-5)
    assert (AgeGroup(0, 1).years_lost, AgeGroup(65, 75).years_lost) == (74.5, 5)


@pytest.mark.parametrize(
    ("labels", "message"),
    [(["0-64", "65+"], "runs past 75"), (["0-14", "10-19"], "overlap"), (["85+"], "no age group")],
)
def test_age_groups_that_cannot_give_years_lost_are_refused(labels, message):
    with pytest.raises(InputError, match=message):
        merge_age_groups(map(read_age_group, labels), "deaths.csv")


def test_an_age_group_that_became_a_date_is_refused(read):
    deaths = "Code,Age,Deaths,Years\n1,04-Jan,3,100\n2,5-14,4,100\n"
    with pytest.raises(InputError, match=r"row 2.*turned it into a date"):
        read(files={"d.csv": deaths}, measures={"lost": DEATHS | {"data": "d.csv"}})


@pytest.mark.parametrize(
    ("cells", "spec", "expected"),
    [
        (["<10", "10-20", ">20", "<10"], {}, ["<10", "10-20", ">20", "<10"]),
        (["1", "2", "3", "4+"], {}, ["1", "2", "3", "4+"]),
        (
            ["<5", "12", "<20", ">10"],
            {"cuts": [10]},
            ["Under 10", "10 and over", "Not known", "10 and over"],
        ),
    ],
)
def test_a_covariates_bands_are_not_lost(read, cells, spec, expected):
    rows = "".join(f"0{n},{cell}\n" for n, cell in enumerate(cells, start=1))
    table = read(files={"j.csv": f"Code,Size\n{rows}"}, join=["j.csv"], covariates={"Size": spec})
    assert table.covariates[0].values.tolist() == expected


def test_where_also_chooses_among_a_joined_tables_rows(read):
    def rows(years, cells):
        return "".join(f"0{n},{year},{cells(n, year)}\n" for year in years for n in (1, 2, 3))

    main = "Code,Year,Births,Low\n" + rows((2020, 2021), lambda n, year: f"{97 * n},{n + year % 9}")
    options = {"join": ["j.csv"], "where": "Year=2021;Births>0", "covariates": {"Age": {}}}
    for years, chosen in (((2020, 2021), 21), ((2011,), 11)):
        joined = "Code,Year,Age\n" + rows(years, lambda n, year: n + year % 100)
        table = read(main, {"j.csv": joined}, measures={"low": LOW}, **options)
        assert table.covariates[0].values.tolist() == [chosen + 1, chosen + 2, chosen + 3]


def test_a_total_in_a_long_table_is_not_ranked(read):
    counts = {"Alder": (12, 211), "Birch": (81, 905), "Cedar": (30, 417), "Damson": (9, 150)}
    counts["Wessex"] = (132, 1683)
    rows = [
        f"{k},{n},{y * t},{n_ * t}"
        for k, (y, n_) in counts.items()
        for n, t in (("a", 1), ("b", 2))
    ]
    measures = {name: LOW | {"where": f"Item={name}"} for name in "ab"}
    table = read("\n".join(["Code,Item,Low,Births", *rows]), measures=measures)
    assert table.excluded["unit"].tolist() == ["Wessex", "Wessex"]


def test_a_measure_with_no_error_is_named(read):
    with pytest.raises(InputError, match="poor needs") as refusal:
        read(measures={"low": LOW, "poor": {"estimate": "Poor", "better": "lower"}})
    assert "outcome" not in str(refusal.value)
