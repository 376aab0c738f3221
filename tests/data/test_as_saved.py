"""Publishers' files, as they saved them, each read from a short report file."""

import csv
from collections import defaultdict
from pathlib import Path

import pytest

from reportkit.data.roster.unranked import units_left_out
from reportkit.errors import InputError
from reportkit.parameters import validate
from reportkit.parameters.report_file import read_report_file
from tests.data.one_measure import read_flat

REPORT_FILES = Path(__file__).parent / "report_files"


@pytest.fixture
def load(shared):
    def load_report(name, **changes):
        values = read_report_file(REPORT_FILES / f"{name}.yaml") | changes
        return read_flat(validate(values.pop("template"), values))

    return load_report


@pytest.fixture
def raw(shared):
    """The file's rows by the plainest means, to check ours against."""

    def rows(name, **dialect):
        with (shared / "data/as_saved" / name).open(encoding="latin-1", newline="") as file:
            return list(csv.reader(file, **dialect))

    return rows


def figures(table, *columns):
    return {row[0]: row[1:] for row in table.units[["unit", *columns]].itertuples(index=False)}


def test_new_york(load, raw):
    table = load("new_york")
    rows = [r for r in raw("ny_cardiac_by_hospital.csv") if r[4:6] == ["CABG", "2019"]]
    hospitals = [row for row in rows if not row[1].startswith("NYS")]
    assert len(table.units) == len(hospitals) == 36
    found = figures(table, "events", "trials", "expected")
    for row in hospitals:
        expected = float(row[9]) * float(row[6]) / 100
        assert found[row[0].zfill(4)] == pytest.approx((int(row[7]), int(row[6]), expected))
    assert table.excluded["name"].tolist() == ["NYS - All Hospitals"]


def test_new_york_joins_ids_over_the_years(load):
    table = load("new_york_change")
    assert table.periods == tuple(f"{year}-{year + 2}" for year in range(2008, 2018))
    assert (table.units["unit"] == "0001").sum() == len(table.excluded) == 10


def test_new_yorks_expected_rate_is_refused_as_a_count(load):
    with pytest.raises(InputError, match="expected_rate"):
        load("new_york", trials=None, expected_rate=None, expected="Expected Mortality Rate")


def test_california_counts_its_copied_rows_once(load, raw):
    table = load("california")
    rows = raw("california_cabg_2011_2018.csv")
    rows = {r[3]: r for r in rows if (r[0], r[4].strip()) == ("2013", "CABG Operative Mortality")}
    del rows[""]
    assert len(table.units) == len(rows) == 124
    assert table.excluded["reason"].str.contains("copy").sum() == 124
    for unit, (events, trials, expected) in figures(table, "events", "trials", "expected").items():
        assert (events, trials) == (int(rows[unit][6]), int(rows[unit][5]))
        assert 100 * events / expected == pytest.approx(float(rows[unit][7]))


def test_cms(load, raw):
    table = load("cms")
    rows = raw("cms_outcome_of_care.csv")[1:]
    rated = {r[0]: tuple(map(float, (r[10], r[12], r[13]))) for r in rows if r[10][0] != "N"}
    assert figures(table, "estimate", "ci_low", "ci_high") == rated
    assert (len(rated), len(table.excluded)) == (2720, len(rows) - 2720)
    assert table.units["name"].is_unique


def test_fingertips_ranks_only_the_districts(load, raw):
    table = load("fingertips")
    rows = [row for row in raw("fingertips_export.csv") if row[11] == "2017"]
    areas = {r[4]: (float(r[17]), float(r[18])) for r in rows if r[6] == "County & UA" and r[17]}
    assert figures(table, "events", "exposure") == areas
    assert (len(areas), len(table.excluded)) == (150, len(rows) - 150)


def test_fingertips_names_the_column_that_repeats_its_areas(load):
    with pytest.raises(InputError, match="told apart by 'Age'"):
        load("fingertips", where="Time period=2015")


def test_pisa(load, shared):
    table = load("pisa")
    with (shared / "data/providers/pisa_2018_oecd.csv").open() as file:
        tidy = {row["jurisdiction"]: row for row in csv.DictReader(file)}
    tidy["Turkey"] = next(row for name, row in tidy.items() if name.endswith("rkiye"))
    assert len(table.units) == 36
    for unit, pair in figures(table, "estimate", "se").items():
        assert pair == pytest.approx([float(tidy[unit][f"reading_{k}"]) for k in ("score", "se")])
    assert table.excluded["unit"].tolist() == ["Spain"]
    with pytest.raises(InputError, match="Set sheet to 'Report 1- Table', 'Report 2"):
        load("pisa", sheet=None)


def test_nci(load, raw):
    table = load("nci")
    rows = [r for r in raw("nci_incidence_by_county.csv")[10:] if r[1].isdigit()]
    shown = {r[1].zfill(5): tuple(map(float, r[3:6])) for r in rows if "*" not in r[3]}
    assert figures(table, "estimate", "ci_low", "ci_high") == shown
    assert (len(shown), len(table.excluded)) == (1709, len(rows) - 1709 + 1)
    assert figures(table, "name")["01001"] == ("Autauga County, Alabama",)
    assert len(units_left_out(table, table.excluded)) == len(rows) - 1709


def test_who(load, raw):
    table = load("who")
    cells = {row[0]: row[4] for row in raw("who_obesity.csv")[4:]}
    assert (len(table.units), len(table.excluded)) == (191, len(cells) - 191)
    written = {"{:.1f} [{:.1f}-{:.1f}]".format(*row) for row in table.units.iloc[:, 2:].to_numpy()}
    assert written == set(cells.values()) - {"No data"}
    assert figures(table, "estimate")["Albania"] == (float(cells["Albania"].split()[0]),)
    with pytest.raises(InputError, match="smoothed"):
        load("who", smoothed=None)


def test_duo(load, raw):
    table = load("duo")
    assert table.periods == tuple(f"{year}/{year + 1}" for year in range(2019, 2024))
    sums = defaultdict(lambda: [0, 0, 0])
    for row in raw("duo_exam_results.csv", delimiter=";"):
        if row[4] == "HAVO" and row[-3].isdigit() and int(row[-3]):
            least, most = (1, 4) if row[-2] == "<5" else (int(row[-2]),) * 2
            for i, count in enumerate((least, most, int(row[-3]))):
                sums[row[1]][i] += count
    last = table.units[table.units["period"] == "2023/2024"].set_index("unit")
    assert last[["events", "events_max", "trials"]].T.to_dict("list") == sums


@pytest.mark.parametrize(("year", "sheet_column", "count"), [(2017, 8, 133), (2020, 4, 125)])
def test_one_measure_of_county_health_rankings(load, shared, year, sheet_column, count):
    from python_calamine import CalamineWorkbook

    table = load(f"virginia_{year}")
    path = next((shared / "data/as_saved").glob(f"chr_{year}*"))
    sheet = CalamineWorkbook.from_path(path).get_sheet_by_name(
        "Ranked Measure Data", load_merged_cells=False
    )
    rows = [(row[0], tuple(row[sheet_column:][:3])) for row in sheet.to_python()[3:]]
    assert figures(table, "estimate", "ci_low", "ci_high") == {k: v for k, v in rows if v[0]}
    assert len(table.units) == count
    assert table.excluded["unit"][0] == "51000"


def test_wonder_needs_no_roles(load, raw):
    table = load("wonder")
    rows = [r for r in raw("wonder_with_suppressed_cells.txt", delimiter="\t")[1:] if not r[0]]
    shown = {r[2]: (int(r[3]), int(r[4])) for r in rows if r[3].isdigit()}
    hidden = {r[2]: (9, int(r[4])) for r in rows if r[3] == "Suppressed" and r[4].isdigit()}
    assert figures(table, "events_max", "exposure") == shown | hidden
    assert (len(shown), len(hidden)) == (2172, 975)
    assert set(table.inferred) == {"unit", "name", "events", "exposure"}


def test_r_data_with_unmarked_names(shared):
    values = {"data": shared / "data/sources/hfea_clinics_1995.RData", "better": "higher"}
    values |= {"estimate": "p", "trials": "n", "per": 100}
    table = read_flat(validate("rank-intervals", values))
    assert (table.shape, table.file_scale, len(table.units)) == ("proportion", 100, 52)
    assert table.units["trials"].sum() == 24_361
    assert "King’s College Hospital" in table.units["name"].tolist()
