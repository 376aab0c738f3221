import pandas as pd
import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

from reportkit.data.composite.read import read_composite
from reportkit.data.publishers.health_rankings import is_health_rankings
from reportkit.errors import InputError
from reportkit.models.index import publishers_ranks
from reportkit.parameters import validate

NAMES = ["premature_death", "poor_health", "physical_days", "mental_days", "low_birth_weight"]
VIRGINIA_2017 = "data/as_saved/chr_2017_virginia.xls"
VIRGINIA_2020 = "data/as_saved/chr_2020_virginia.xlsx"


def read(path, **parameters):
    return read_composite(validate("quartile-certainty", {"data": path, **parameters}))


@pytest.fixture(scope="module")
def nation(shared):
    return read(shared / "data/sources/chr_2010_national.xlsx", method="published")


def test_the_2010_workbook_needs_no_parameter(nation):
    assert (nation.settings.noun, nation.settings.title) == (
        "county",
        "Health outcomes in US counties, 2010",
    )
    assert "County Health Rankings 2010" in nation.settings.source
    assert nation.units["unit"].str.fullmatch(r"\d{5}").all()
    assert [len(measure.rows) for measure in nation.measures] == [3042, 2711, 2904, 2905, 2915]
    assert [measure.spec.weight for measure in nation.measures] == [50, 10, 10, 10, 20]
    assert all(check.slope < -0.2 and not check.model_based for check in nation.survey_checks)
    no_shape = set(nation.units["unit"]) - set(nation.outlines.units)
    assert no_shape == {"02201", "02232", "02280", "51515"}


def test_all_3017_official_ranks_of_2010(nation, shared):
    path = shared / "reference/county_2010_official_ranks.csv"
    published = pd.read_csv(path, dtype={"fips": str}, index_col="fips")["outcomes_rank"]
    published = published[published != 999].sort_index()
    ours = publishers_ranks(nation)["recomputed"].set_axis(nation.units["unit"]).dropna()
    assert len(ours) == 3017
    assert ours.to_dict() == published.to_dict()


@pytest.mark.parametrize("file", [VIRGINIA_2017, VIRGINIA_2020])
def test_a_state_workbook(shared, file):
    table = read(shared / file)
    ranks = publishers_ranks(table)
    assert (ranks["recomputed"] == ranks["published"]).sum() == len(table.units) == 133
    assert table.excluded["unit"].tolist() == ["51000"]
    assert "Virginia" in table.settings.title
    assert [m.name for m in table.measures if m.spec.smoothed] == NAMES[1:4]
    assert all(check.share_narrower > 0.9 for check in table.survey_checks)
    assert is_health_rankings(shared / file)


def test_leaving_counties_out_does_not_change_the_official_ranks(shared):
    table = read(shared / VIRGINIA_2020, where="County=Accomack|Albemarle", title="Mine")
    ranks = publishers_ranks(table)
    assert (ranks["recomputed"].tolist(), table.settings.title) == (
        ranks["published"].tolist(),
        "Mine",
    )
    assert ranks["recomputed"].max() == 99


def test_a_users_measures_join_or_replace_the_publishers(shared, tmp_path):
    (tmp_path / "d.csv").write_text("FIPS,Age,D,P\n51001,0-74,50,9000\n51003,0-74,70,30000\n")
    own = {"data": tmp_path / "d.csv", "events": "D", "exposure": "P", "better": "lower"}
    path = shared / VIRGINIA_2020
    table = read(path, measures={"lost": own | {"age": "Age"}}, covariates={"% Female": {}})
    assert [measure.name for measure in table.measures] == ["lost", *NAMES[1:]]
    assert (table.measures[0].spec.weight, table.measures[0].spec.domain) == (50, "mortality")
    assert table.covariates[0].values.between(30, 60).all()
    with pytest.raises(InputError, match="give its weight"):
        read(path, measures={"crude": own})
    smoking = {"estimate": "% Smokers", "smoothed": True, "better": "lower"}
    smoking |= {f"ci_{end}": f"Adult smoking / 95% CI - {end}" for end in ("low", "high")}
    table = read(path, measures={"smoking": smoking})
    assert [measure.name for measure in table.measures] == ["smoking"]
    assert table.official is None  # the publisher ranks another index


def test_an_analytic_csv_gives_what_its_workbook_gives(shared, tmp_path):
    workbook = read(shared / VIRGINIA_2020)
    units = workbook.units
    columns = {"fipscode": units["unit"], "state": "VA", "county": units["name"], "year": 2020}
    columns |= {"county_ranked": 1, "v051_rawvalue": units["population"]}
    for code, measure in zip(
        ("v001", "v002", "v036", "v042", "v037"), workbook.measures, strict=True
    ):
        whole = 100 if code in ("v002", "v037") else 1
        rows, raw = measure.rows.set_index("unit") / whole, workbook.official.values[measure.name]
        columns |= {f"{code}_rawvalue": raw.to_numpy() / whole, f"{code}_denominator": None}
        columns |= {f"{code}_cilow": rows["ci_low"], f"{code}_cihigh": rows["ci_high"]}
    counties = pd.DataFrame(columns)
    totals = counties[:2].assign(fipscode=["00000", "51000"], county=["United States", "Virginia"])
    labels = ",".join(["5-digit FIPS Code", "State", "Name", *["A label"] * (len(columns) - 3)])
    path = tmp_path / "analytic_data2020.csv"
    path.write_text(f"{labels}\n{pd.concat([totals, counties]).to_csv(index=False)}")

    table = read(path)
    assert table.excluded["unit"].tolist() == ["00000", "51000"]
    assert table.settings.title == workbook.settings.title
    assert set(table.units["group"]) == {"Virginia"}
    assert [m.spec.smoothed for m in table.measures] == [False, True, True, True, False]
    assert table.measures[1].spec.per == 1
    assert [len(m.rows) for m in table.measures] == [len(m.rows) for m in workbook.measures]
    assert publishers_ranks(table)["recomputed"].equals(publishers_ranks(workbook)["published"])


def test_other_files_are_not_recognised(shared):
    assert not is_health_rankings(shared / "data/sources/nchs_urban_rural.xlsx")


@pytest.mark.parametrize("year", [2022, 2024])
def test_later_workbooks(shared, tmp_path, year):
    old = CalamineWorkbook.from_path(shared / VIRGINIA_2020)
    names = ["Ranked Measure Data", "Additional Measure Data", "Outcomes & Factors Rankings"]
    with xlsxwriter.Workbook(path := tmp_path / f"{year} Virginia.xlsx") as book:
        for name in names[: 3 if year < 2024 else 2]:
            rows = old.get_sheet_by_name(name, load_merged_cells=False).to_python(False)
            rows[0] = ["Population" if text == "Demographics" else text for text in rows[0]]
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    table = read(path)
    assert table.units["population"].notna().all()
    if year < 2024:
        assert publishers_ranks(table)["published"].notna().sum() == 133
    else:
        assert table.official is None
