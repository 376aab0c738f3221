from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from reportkit.data.composite.read import read_composite
from reportkit.data.publishers.wonder import estimate_populations
from reportkit.parameters import Parameters, validate
from tests.data.one_measure import read_flat


def read(path, **parameters):
    return read_composite(validate("quartile-certainty", {"data": path, **parameters}))


def test_suppressed_cells_are_small_and_never_zero(shared):
    table = read(shared / "data/as_saved/wonder_with_suppressed_cells.txt")
    rows = table.measures[0].rows
    hidden = rows[rows["events_max"] > rows["events"]]
    assert (len(table.units), len(hidden)) == (3147, 975)
    assert (hidden["events_max"] == 9).all()
    assert table.excluded["row"].tolist() == [3149]
    assert table.units["group"].nunique() == 51
    assert table.settings.title == "Crude death rate from X85-Y09 (Assault) in US counties"


def test_absent_rows_come_back_with_populations_that_match_the_files_totals(shared):
    path = shared / "data/sources/wonder_deaths_by_age_1999_2010.txt"
    measure = read(path).measures[0]
    assert [age.start for age in measure.ages] == [0, 1, 5, 15, 25, 35, 45, 55, 65]
    raw = pd.read_csv(path, sep="\t", dtype=str)
    for age, label in enumerate(["< 1 year", "1-4 years"]):
        figures = raw.loc[raw["Age Group"] == label, ["Deaths", "Population"]].astype(float)
        deaths, people = figures.iloc[-1] - figures.iloc[:-1].sum()  # the total less those shown
        restored = measure.rows.query(f"age == {age} and events_max > events")
        assert restored["exposure"].sum() == pytest.approx(people, rel=0.1)
        assert restored["events"].sum() < deaths < restored["events_max"].sum()


def test_an_absent_county_is_small_only_if_the_export_could_have_held_it(tmp_path):
    shown = [f'\t"C{n}"\t"0100{n}"\t{10 + n}\t{10_000 * n}' for n in (1, 3, 5, 7, 9)]
    header = '"Notes"\t"County"\t"County Code"\tDeaths\tPopulation'
    (tmp_path / "w.txt").write_text("\n".join([header, *shown]))
    counties = [f"0100{n},AL,{1000 * n}" for n in (1, 3, 5, 7, 9)]
    counties += ["01011,AL,500", "01013,AL,9000000", "13001,GA,500"]
    (tmp_path / "c.csv").write_text("\n".join(["FIPS,State,People", *counties]))
    deaths = {"data": tmp_path / "w.txt", "events": "Deaths", "exposure": "Population"}
    table = read(
        tmp_path / "c.csv",
        unit="FIPS",
        group="State",
        population="People",
        measures={"deaths": deaths | {"better": "lower"}},
    )
    restored = table.measures[0].rows.iloc[5:]
    assert restored[["unit", "events", "events_max", "exposure"]].to_numpy().tolist() == [
        [5, 0, 9, 5000]
    ]


def test_populations_in_fixed_proportion_are_recovered_exactly():
    whole = pd.DataFrame(np.outer(np.arange(1, 31) * 100, [1, 4, 10]), dtype=float)
    shown = whole.where(whole >= 900)
    assert shown.isna().any(axis=None)
    pd.testing.assert_frame_equal(estimate_populations(shown, whole[0] * np.nan), whole)


DEFAULT_EXPORT = (Path(__file__).parents[1] / "cases/wonder_default_export.txt").read_text()


@pytest.mark.parametrize("county", ["County", "Residence County"])
def test_a_default_export_says_how_many_counties_are_absent(tmp_path, county):
    text = DEFAULT_EXPORT.replace('"County', f'"{county}').replace(
        '"Total"\t\t\t1100\t18500000\t5.9\n', ""
    )
    (path := tmp_path / "w.txt").write_text(text)
    roles = {"unit": f"{county} Code", "events": "Deaths", "exposure": "Population"}
    for table in (read(path), read_flat(Parameters(data=path, **roles))):
        assert "Of the 93 counties in Nebraska, 87 are absent" in table.cautions[0]
        assert (len(table.units), len(table.excluded)) == (6, 87)
        assert "Adams" in table.excluded["name"].tolist()


def test_what_is_absent_follows_the_query(tmp_path):
    def cautions(old, new):
        (tmp_path / "w.txt").write_text(DEFAULT_EXPORT.replace(old, new))
        return " ".join(read(tmp_path / "w.txt").cautions)

    assert "Of the 192 counties in Iowa and Nebraska" in cautions("(31)", '(31);"\n"Iowa (19)')
    four = '(31);"\n"Iowa (19); Kansas (20); Ohio (39)'
    assert "Of the 385 counties in 4 states, 379 are absent" in cautions("(31)", four)
    assert "does not say how many" in cautions("Group By", 'Urbanization: Large"\n"Group By')
    assert "whose count is zero" in cautions("Suppressed: False", "Suppressed: True")
    assert not cautions("False", "True")


def test_an_export_of_births_is_not_said_to_hide_deaths(tmp_path):
    (path := tmp_path / "w.txt").write_text(DEFAULT_EXPORT.replace("Deaths", "Births"))
    roles = {"unit": "County Code", "events": "Births", "exposure": "Population"}
    (caution,) = read_flat(Parameters(data=path, **roles)).cautions
    assert "without its suppressed rows. Of the 93 counties" in caution
