"""Which rows are units: ids, totals, repeats and `where`."""

import random

import pandas as pd
import pytest

from reportkit.data.values.ids import match_units
from reportkit.errors import InputError

HEAD = "clinic,deaths,cases\n"
BODY = "Ash,3,40\nBay,7,55\nCam,2,61\nDee,9,83\n"
LONG = "clinic,year,deaths,cases\nAsh,2023,3,40\nBay,2023,7,55\nAsh,2024,2,61\nBay,2024,9,83\n"


def names(table):
    return table.units["name"].tolist()


def test_ids_stay_text_and_fips_get_five_digits(read):
    found = read("fips,deaths,cases\n1001.0,1,9\n1003,2,9\n51001,3,9\n", unit="fips")
    assert names(found) == ["01001", "01003", "51001"]
    assert names(read(f"{HEAD}NA,1,9\nNO,2,9\nnull,3,9\n007,4,9\n")) == ["007", "NA", "NO", "null"]


def test_one_unit_under_several_spellings(read):
    text = "id,name,year,deaths,cases\n1,Old,2023,1,9\n0001,New,2024,2,9\n"
    found = read(text, unit="id", name="name", period="year")
    assert found.units[["unit", "name"]].to_numpy().tolist() == [["0001", "Old"], ["0001", "New"]]
    found = read(LONG.replace("Ash,2024", "ASH *,2024"), period="year")
    assert names(found) == ["Ash", "Bay", "Ash", "Bay"]


def test_compound_ids_and_shared_names(read):
    text = "state,county,deaths,cases\nOH,Lake,1,9\nIN,Lake,2,9\nOH,Erie,3,9\n"
    found = read(text, unit="state,county", name="county", group="state")
    assert found.units["unit"].tolist() == ["IN / Lake", "OH / Erie", "OH / Lake"]
    assert names(found) == ["Lake (IN)", "Erie", "Lake (OH)"]


def test_numbered_notes_are_taken_off_names_only_if_explained(read):
    text = f"{HEAD}Ward (1),1,9\nWard (2),2,9\n"
    assert names(read(text)) == ["Ward (1)", "Ward (2)"]
    assert names(read(f"{text}\n2 Opened in May.\n")) == ["Ward", "Ward (1)"]


def test_rename_swaps_and_joins(read):
    swapped = read(HEAD + BODY, rename={"Ash": "Bay", "bay": "Ash"})
    assert swapped.units["events"].tolist() == [7, 3, 2, 9]
    joined = read(LONG.replace("Ash,2023", "Elm,2023"), period="year", rename={"Elm": "Ash"})
    assert joined.units["unit"].nunique() == 2
    with pytest.raises(InputError, match="Did you mean 'Ash'"):
        read(HEAD + BODY, rename={"Ashh": "Elm"})


def test_matching_what_the_user_typed():
    units = pd.DataFrame(
        [["01001", "Ely, St Mary", "N"], ["01003", "Rye", "S"], ["01005", "Rye", "S"]],
        columns=["unit", "name", "group"],
    )
    assert match_units("1003", units) == ["01003"]
    assert match_units("ely, st mary", units) == ["01001"]
    assert match_units("1005,Ely, St Mary", units) == ["01005", "01001"]
    assert match_units(("S",), units, groups=True) == ["01003", "01005"]
    with pytest.raises(InputError, match="Did you mean 'Ely, St Mary'"):
        match_units(["Ely St Mary"], units)
    with pytest.raises(InputError, match="2 units are named 'Rye'"):
        match_units("Rye", units)


@pytest.mark.parametrize(
    "row",
    [
        "Total,21,239",
        "TOTAL:,25,300",
        "All clinics,25,300",
        "National average,5,60",
        "Statewide,*,300",
        "National,22,250",
        "Ruritania,21,239",
        ",21,239",
    ],
)
def test_totals_are_listed_not_ranked(read, row):
    for text, number in ((f"{HEAD}{row}\n{BODY}", 2), (f"{HEAD}{BODY}{row}\n", 6)):
        found = read(text)
        assert names(found) == ["Ash", "Bay", "Cam", "Dee"]
        assert found.excluded["row"].tolist() == [number]


@pytest.mark.parametrize(
    "row",
    [
        "Total Fertility Clinic,5,70",
        "National Hospital,50,900",
        "All Saints,5,90",
        "Salud Total,5,70",
        "United States,5,900",
        "Elm,10,95",
        "Elm,20,239",
    ],
)
def test_real_units_are_not_taken_for_totals(read, row):
    assert read(f"{HEAD}{BODY}{row}\n").excluded.empty


def test_sizes_that_double_hold_no_total(read):
    assert read(HEAD + "".join(f"U{i},{2**i},{10 * 2**i}\n" for i in range(14))).excluded.empty


def test_a_state_row_in_a_compound_id(read):
    text = "state,county,deaths,cases\nOH,,4,20\nOH,Lake,1,9\nOH,Erie,2,9\nDC,,3,9\n"
    assert read(text, unit="state,county").excluded["row"].tolist() == [2]


def test_a_small_unit_that_equals_the_rest_by_chance(read):
    assert read(f"{HEAD}A,2,188\nB,0,85\nC,0,11\nD,0,135\nE,2,419\n").excluded.empty


def test_a_unit_that_equals_the_only_two_others(read):
    assert read(f"{HEAD}Ash,3,40\nBay,7,55\nCam,10,95\n").excluded.empty


@pytest.mark.parametrize("grand", ["", "Realm,27,309\n"])
def test_subtotals_by_their_place(read, grand):
    body = BODY.replace("Cam", "South,17,214\nCam")
    text = f"{HEAD}{grand}North,10,95\n{body}Elm,6,70\n"
    assert names(read(text)) == ["Ash", "Bay", "Cam", "Dee", "Elm"]


@pytest.mark.parametrize("regions", [("N", "S"), ("", "")])
def test_subtotals_by_their_group(read, regions):
    rows = ["Ash,N,3,40", "Cam,S,2,61", "Bay,N,7,55", "Dee,S,9,83", "Elm,S,6,70"]
    rows += [f"N,{regions[0]},10,95", f"S,{regions[1]},17,214"]
    found = read("\n".join(["clinic,region,deaths,cases", *rows]), unit="clinic")
    assert found.excluded["unit"].tolist() == ["N", "S"]


def test_a_part_that_equals_its_units_other_parts_by_chance(read):
    rows = [f"{i},School {i},{k},{5 + i * k},{9 + i * k}" for i in (1, 2, 3) for k in (1, 2, 3)]
    rows += ["4,School 4,1,3,5", "4,School 4,2,4,6", "4,School 4,3,7,11"]
    found = read(
        "\n".join(["id,name,class,passed,entries", *rows]), name="name", unit="id", sum=True
    )
    assert found.units["trials"].iloc[-1] == 22


def test_a_total_is_found_though_where_drops_some_of_its_parts(read):
    found = read(f"{HEAD}{BODY}Ruritania,21,239\n", where="cases>=50")
    assert names(found) == ["Bay", "Cam", "Dee"]


def test_states_and_nations_among_estimates(read):
    roles = {"unit": "#1", "estimate": "x", "se": "e", "smoothed": False}
    found = read("FIPS,x,e\n0,5,1\n1000,5,1\n1001,4,2\n1003,6,2\n1005,7,2\n", **roles)
    assert found.excluded["unit"].tolist() == ["00000", "01000"]


def test_mixed_levels_stop_unless_chosen(read):
    text = "area,Area Type,deaths,cases\nAsh,District,3,40\nBay,District,7,55\nWest,Region,30,900\n"
    with pytest.raises(InputError, match=r"mixes kinds of area.*Area Type=District"):
        read(text)
    assert len(read(text, where="Area Type=District|Region").units) == 3


def test_a_unit_twice_names_the_column_that_tells_the_rows_apart(read):
    with pytest.raises(
        InputError, match=r"'Ash' more than once, in rows 2 and 4.*'year'.*where.*sum"
    ):
        read(LONG)
    assert read(LONG, sum=True).units["trials"].tolist() == [101, 138]


@pytest.mark.parametrize("settings", [{"where": "year=2023"}, {"period": "year"}, {"sum": True}])
def test_an_exact_copy_is_counted_once(read, settings):
    found = read(f"{LONG}Ash,2023,3,40\n", **settings)
    pd.testing.assert_frame_equal(found.units, read(LONG, **settings).units)
    assert found.excluded["reason"].tolist() == ["an exact copy of an earlier row"]


def test_equal_records_are_all_added_where_nothing_labels_them(read):
    found = read(f"{HEAD}Ash,0,5\nAsh,0,5\nAsh,1,6\nBay,2,9\n", sum=True)
    assert found.units["trials"].tolist() == [16, 9]


def test_sum_neither_double_counts_nor_drops_hidden_counts(read):
    with pytest.raises(InputError, match="'Total' already adds up"):
        read(LONG.replace("2024", "Total").replace("2023", "Men"), unit="clinic", sum=True)
    assert names(read(LONG.replace(",3,", ",*,"), sum=True)) == ["Bay"]
    bounded = read(LONG.replace(",3,", ",<5,"), sum=True).units
    assert (bounded["events"][0], bounded["events_max"][0]) == (2, 6)


@pytest.mark.parametrize(
    ("where", "cases"),
    [
        ("year=2024", [61, 83]),
        (" YEAR == 2024.0 ; clinic = ash | BAY ", [61, 83]),
        ("year!=2024;cases>40", [55]),
        ("cases>=61", [61, 83]),
        ("#2<2024", [40, 55]),
    ],
)
def test_where(read, where, cases):
    found = read(LONG, where=where)
    assert found.units["trials"].tolist() == cases
    assert found.excluded.empty


def test_where_on_periods_and_on_headings_with_signs(read):
    text = LONG.replace("2023", "2019_20").replace("2024", "2020_21").replace("year", "% < 18")
    for where in ("% < 18=2020_21", "% < 18>=2020/21"):
        assert read(text, where=where).units["trials"].tolist() == [61, 83]


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("yeer=2024", "Did you mean 'year'"),
        ("year=2022", "It holds '2023' and '2024'"),
        ("clinic!=Ashe", "Did you mean 'Ash'"),
        ("year=2023;cases>60", "No row"),
        ("cases>many", "needs a number"),
        ("2024", "not a condition"),
    ],
)
def test_a_faulty_where(read, where, message):
    with pytest.raises(InputError, match=message):
        read(LONG, where=where)


@pytest.mark.parametrize("seed", range(5))
def test_row_order_changes_nothing_and_every_row_is_accounted_for(read, seed):
    chance = random.Random(seed)
    rows = [
        f"{unit:0{chance.choice([1, 3])}},N{unit % 7},{year},"
        f"{chance.choice(['3', '7', '<5', '*', ''])},{chance.randint(9, 99)}"
        for unit in range(1, 15)
        for year in (2023, 2024)
    ]
    settings = {"unit": "id", "name": "name", "period": "year"}
    first = read("\n".join(["id,name,year,deaths,cases", *rows]), **settings)
    chance.shuffle(rows)
    second = read("\n".join(["id,name,year,deaths,cases", *rows]), **settings)
    pd.testing.assert_frame_equal(first.units, second.units)
    assert len(first.units) + len(first.excluded) == len(rows)


def test_cases_of_no_known_unit_are_listed_and_not_ranked(read):
    names = ["Ash", "Other Side Clinic", "Unknown", "Other hospitals", "Not recorded"]
    counts = "u,a,b\n" + "".join(f"{name},{n},{40 + 7 * n}\n" for n, name in enumerate(names))
    people = "u,a\n" + "".join(f"{name},{n % 2}\n" for name in names for n in range(4))
    for content, roles in [(counts, {"events": "a", "trials": "b"}), (people, {"outcome": "a"})]:
        found = read(content, unit="u", **roles)
        assert found.units["name"].tolist() == names[:2]
        assert set(found.excluded["name"]) == set(names[2:])
        assert len(read(content, unit="u", keep="Unknown", **roles).units) == 3


def test_codes_guarded_from_a_spreadsheet_lose_their_guard(read):
    found = read('u,a,b\n="01A",1,9\n="007",2,8\n', unit="u", events="a", trials="b")
    assert set(found.units["unit"]) == {"01A", "007"}


PARTS = "u,a,b\n" + "".join(f"Ward {n},{10 + n},{200 + 30 * n}\n" for n in range(8))  # 108 of 2,440


@pytest.mark.parametrize(
    "below",
    [
        "Yorkshire,110,2445",  # rounded
        "Elm,*,*\nOak,*,*\nEngland,114,2690",
        "Mean,13.5,305\nMinimum,10,200\nMaximum,17,410",
        "of which: day cases,3,80\n(blank),1,9",
    ],
)
def test_rows_that_sum_up_the_table_inexactly_are_not_ranked(read, below):
    found = read(PARTS + below, unit="u", events="a", trials="b")
    assert found.units["name"].tolist() == [f"Ward {n}" for n in range(8)]


def test_a_unit_that_is_merely_large_is_ranked(read):
    for last in ("City,150,2445", "Elm,*,*\nCity,150,3900"):
        assert "City" in set(read(PARTS + last, unit="u", events="a", trials="b").units["name"])


def test_a_pivot_table_needs_no_roles(read):
    found = read(PARTS.replace("u,a,b", "Row Labels,Sum of Deaths,Sum of Cases"))
    assert found.units[["events", "trials"]].sum().tolist() == [108, 2440]
