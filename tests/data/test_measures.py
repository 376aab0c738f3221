"""Each shape of input, and what is checked in it."""

import pytest

from reportkit.bundled import INPUTS
from reportkit.errors import InputError

DUTCH = (INPUTS / "dutch_ivf_2004.csv").read_text()
COUNTS = {"unit": "u", "events": "a", "trials": "b"}
RATE = {"unit": "u", "estimate": "a", "trials": "b"}
INTERVAL = {"unit": "u", "estimate": "a", "ci_low": "b", "ci_high": "c", "smoothed": False}


def table(*rows, head="u,a,b"):
    return "\n".join([head, *(f"{'ABCDEFGH'[i]},{row}" for i, row in enumerate(rows))])


@pytest.mark.parametrize(
    ("role", "shape"), [("trials", "proportion"), ("exposure", "rate"), ("expected", "ratio")]
)
def test_counts(read, role, shape):
    found = read(table("3,4,x", "5,9,y", head="u,a,b,private"), unit="u", events="a", **{role: "b"})
    assert found.shape == shape
    assert found.units.to_dict("list") == {
        "unit": ["A", "B"],
        "name": ["A", "B"],
        "events": [3, 5],
        role: [4, 9],
    }


@pytest.mark.parametrize(
    ("row", "settings", "message"),
    [
        ("30,20,0", COUNTS, "row 3, column 'a': '30' is more than the 20 in 'b'"),
        ("-1,20,0", COUNTS, "row 3, column 'a': '-1' is negative"),
        ("1.5,20,0", COUNTS, "row 3, column 'a': '1.5' is not a whole number"),
        ("5%,20,0", COUNTS, "row 3, column 'a': '5%' is a percentage"),
        ("9,1,5", INTERVAL, "row 3, column 'a': '9' lies outside its interval, 1 to 5"),
        ("3,5,1", INTERVAL, "row 3, column 'b': '5' gives a lower limit above"),
        ("3,-1,1", {"estimate": "a", "se": "b", "smoothed": False}, "row 3, column 'b': '-1'"),
    ],
)
def test_impossible_figures(read, row, settings, message):
    with pytest.raises(InputError, match=f"^table.csv, {message}"):
        read(table("2,2,3", row, "4,4,9", head="u,a,b,c"), **settings)


def test_whole_percentages_are_refused_as_events(read):
    with pytest.raises(InputError, match="Give a rate as estimate"):
        read(table("45,200", "52,300", head="u,% passed,b"), events="#2", trials="b")
    found = read(table("45,200", "52,300", head="u,Scored 80% or more,b"), events="#2", trials="b")
    assert found.units["events"].tolist() == [45, 52]


def test_an_impossible_row_can_be_excluded(read):
    assert len(read(table("3,9", "30,20", "4,9"), exclude="B", **COUNTS).units) == 2


def test_a_table_with_no_denominators_or_errors(read):
    for settings in ({}, {"estimate": "a"}, {"events": "a"}):
        with pytest.raises(InputError, match="need denominators or errors"):
            read(table("3.5", "4.5", head="u,a"), **settings)


def test_bounded_counts_stay_and_others_are_listed(read):
    found = read(table("<5,40", "3 or fewer,2", "*,50", "9,60", "<5,<5", "0,0"), **COUNTS)
    assert found.units[["events", "events_max"]].to_numpy().tolist() == [[1, 4], [1, 2], [9, 9]]
    assert found.excluded["reason"].tolist() == [
        "'a' is suppressed",
        "'b' is suppressed",
        "'b' is zero",
    ]


def test_a_dash_is_not_silently_none_or_missing(read):
    with pytest.raises(InputError, match=r"row 2.*none or not known.*a!=-"):
        read(table("-,40", "9,60"), **COUNTS)
    assert len(read(table("-,40", "9,60"), where="a!=-", **COUNTS).units) == 1
    for rows in (["-,40", "9,60", "0,30"], ["-,400", "90,600"]):  # here it cannot be none
        assert read(table(*rows), **COUNTS).excluded["unit"].tolist() == ["A"]


def test_thousands_in_a_denominator(read):
    found = read(table('1,"12,345"', '2,"23,456"'), unit="u", events="a", exposure="b")
    assert found.units["exposure"].tolist() == [12345, 23456]
    found = read(table("1,12.345", "2,23"), unit="u", events="a", exposure="b")
    assert found.units["exposure"].tolist() == [12.345, 23]


def test_a_hidden_count_may_be_zero_where_no_zero_is_printed(read):
    assert read(table("<5,40", "9,60"), **COUNTS).units["events"].tolist() == [0, 9]


def test_a_misprint_is_caught_by_the_printed_rate(read):
    assert not read(DUTCH, trials="cycles").cautions
    (caution,) = read(DUTCH, trials="cycles_as_printed").cautions
    assert "G (177 of 539 gives 32.8, but the file has 27.7)" in caution
    # G's count is now withheld, so nothing that is published may depend on it.
    assert not read(DUTCH, trials="cycles_as_printed", suppress_below=200).cautions


def test_expected_counts_must_be_near_the_observed(read):
    with pytest.raises(InputError, match=r"adds up to 90 but 'b' to 4.0.*expected_rate"):
        read(table("40,1.5", "50,2.5"), unit="u", events="a", expected="b")


@pytest.mark.parametrize("rates", [("2", "4"), ("0.02", "0.04"), ("2%", "4%"), ("20", "40")])
def test_an_expected_rate_on_any_scale(read, rates):
    text = table(f"25,1000,{rates[0]}", f"35,1000,{rates[1]}", head="u,a,b,c")
    assert read(text, expected_rate="c", **COUNTS).units["expected"].tolist() == [20, 40]


def test_an_adjusted_rate_is_recovered(read):
    found = read(
        table("20,1000,2.5", "40,1000,3.2", "0,1000,0", head="u,a,b,c"), adjusted_rate="c", **COUNTS
    )
    adjusted = 100 * found.units["events"] / found.units["expected"]
    assert adjusted.tolist() == pytest.approx([2.5, 3.2, 0])
    assert "average case mix" in found.cautions[0]


@pytest.mark.parametrize(
    ("rows", "heading", "settings", "scale"),
    [
        (["0.5%,9000", "0.7%,8000"], "a", {}, 100),
        (["0.5,9000", "0.7,8000"], "a", {"per": 100}, 100),
        (["5.2,9000", "7.1,8000"], "rate per 1000", {}, 1000),
        (["32.4,9000", "27.1,8000"], "a (%)", {}, 100),
        (["0.31,40", "0.27,55"], "a (%)", {}, 1),
        (["5.61,1426", "7.69,2341", "3.21,1871", "4.55,1099"], "a", {}, 1000),
    ],
)
def test_the_scale_of_a_rate_is_settled(read, rows, heading, settings, scale):
    found = read(table(*rows, head=f"u,{heading},b"), **RATE | {"estimate": "#2"} | settings)
    rate, trials = map(float, rows[0].replace("%", "").split(","))
    assert (found.file_scale, found.cautions) == (scale, ())
    assert found.units["events"][0] == pytest.approx(rate * trials / scale)


def test_an_unsettled_scale_stops(read):
    with pytest.raises(InputError, match=r"Set per .* 1 \(proportions\) or 100"):
        read(table("0.53,9000", "0.71,8000"), **RATE)
    with pytest.raises(InputError, match="Set per"):
        read(table("53.2,9000", "71.4,8000"), unit="u", estimate="a", exposure="b")
    with pytest.raises(InputError, match=r"Set per .* 100 for percentages"):
        read(table("53.2,9000", "71.4,8000"), **RATE)


def test_per_cannot_contradict_the_file(read):
    with pytest.raises(InputError, match="Set per to 1000"):
        read(
            table("5.2,9000", "7.1,8000", head="u,a per 1000,b"), estimate="#2", trials="b", per=1e5
        )
    with pytest.raises(InputError, match="set per to 1"):
        read(table("0.31,40", "0.27,55"), **RATE, per=100)


def test_an_interval_in_one_cell_needs_smoothed(read):
    text = table("5.5 [3.4-8.1]", "No data", "7 [6-9]", head="u,a")
    with pytest.raises(InputError, match="set smoothed"):
        read(text, estimate="a")
    assert read(text, estimate="a", smoothed=True).units["ci_high"].tolist() == [8.1, 9]


def test_both_limits_in_a_column_of_their_own(read):
    found = read(table("5.5,(3.4-8.1)", "7,(6-9)"), **INTERVAL | {"ci_high": "b"})
    assert found.units["ci_low"].tolist() == [3.4, 6]


def test_errors_in_brackets_and_errors_of_zero(read):
    found = read(table("503,(1.6)", "484,(2.7)", "490,0"), estimate="a", se="b", smoothed=False)
    assert found.units["se"].tolist() == [1.6, 2.7]
    assert found.excluded["unit"].tolist() == ["C"]


def test_decimal_settles_what_the_table_cannot(read):
    text, roles = (
        "u;a;b\nA;1,234;2,500\nB;2,345;3,125",
        {"estimate": "a", "se": "b", "smoothed": False},
    )
    with pytest.raises(InputError, match="row 2, column 'a': '1,234' could be"):
        read(text, **roles)
    assert read(text, decimal="comma", **roles).units["estimate"][0] == 1.234
    assert read(text, decimal="point", **roles).units["estimate"][0] == 1234


@pytest.mark.parametrize(
    ("head", "roles"),
    [
        ("Hospital,Number of Deaths,# of Cases", ("unit", "events", "trials")),
        ("County,Cases,Population", ("unit", "events", "exposure")),
        ("Trust,Observed,Expected", ("unit", "events", "expected")),
    ],
)
def test_plain_names_need_no_roles(read, head, roles):
    found = read(table("3,4", "5,9", head=head))
    assert found.columns == dict(zip(roles, head.split(","), strict=True))
    assert set(found.inferred) == set(roles)
    assert "taken by their names" in found.reading[-1]


@pytest.mark.parametrize(
    ("head", "row", "message"),
    [
        ("u,deaths,survivors,cases", "1,8,9", "could be events"),
        ("u,deaths,cases,population", "1,8,9", "could be the denominator"),
        ("u,town,deaths,cases", "{},1,9", "set unit. It could be 'u' or 'town'"),
    ],
)
def test_doubtful_names_are_not_guessed(read, head, row, message):
    with pytest.raises(InputError, match=message):
        read(table(row.format("Ely"), row.format("Rye"), head=head))


@pytest.mark.parametrize(
    ("heading", "size"),
    [
        ("Population (thousands)", 1_500),
        ("Bed days ('000s)", 1_500),
        ("pop_thousands", 1_500),
        ("Residents, in millions", 1_500_000),
        ("Years at risk in towns over 10,000", 1.5),
    ],
)
def test_a_denominator_is_multiplied_as_its_heading_says(read, heading, size):
    found = read(table("3,1.5", "5,2.25", head=f'u,a,"{heading}"'), events="a", exposure="#3")
    assert found.units["exposure"].iloc[0] == size


def test_events_in_thousands_are_refused(read):
    with pytest.raises(InputError, match="exact number of events"):
        read(table("3,40", "5,90", head="u,a (000s),b"), **COUNTS | {"events": "#2"})


@pytest.mark.parametrize(
    ("heading", "level"),
    [("Lower 90% CI", 0.9), ("lcl_90", 0.9), ("Lower CI 99.8 limit", 0.998), ("99% lower", 0.99)],
)
def test_an_interval_is_not_read_at_another_level_than_its_heading_gives(read, heading, level):
    content = table("3,1,5", "4,2,6", head=f"u,a,{heading},c")
    roles = INTERVAL | {"ci_low": "#3"}
    with pytest.raises(InputError, match=f"Set ci_level to {level}"):
        read(content, **roles)
    assert len(read(content, **roles, ci_level=level).units) == 2


@pytest.mark.parametrize("heading", ["Lower 90-day mortality", "Aged 80 lower", "Lower CI 95.0"])
def test_other_numbers_in_a_heading_are_not_its_level(read, heading):
    content = table("3,1,5", "4,2,6", head=f"u,a,{heading},c")
    assert len(read(content, **INTERVAL | {"ci_low": "#3"}).units) == 2


def test_what_is_not_a_standard_error_is_not_taken_for_one(read):
    roles = {"unit": "u", "estimate": "a", "se": "#3", "smoothed": False}
    for heading, message in [
        ("Margin of Error", "Give it as margin"),
        ("B19013_001M", "Give it as margin"),
        ("CI 95%", "Give it as margin"),
        ("RSE (%)", "relative"),
        ("SD", "square root"),
    ]:
        with pytest.raises(InputError, match=message):
            read(table("30,4", "50,9", head=f"u,a,{heading}"), **roles)


def test_errors_on_another_scale_than_their_percentages(read):
    roles = {"unit": "u", "estimate": "#2", "se": "b", "smoothed": False}
    text = table("25.1,0.021", "31.4,0.018", head="u,a (%),b")
    with pytest.raises(InputError, match="seems to hold proportions"):
        read(text, **roles)
    assert read(text, **roles, per=100).units["se"].tolist() == [0.021, 0.018]
    assert len(read(text.replace("0.0", "0."), **roles).units) == 2


@pytest.mark.parametrize(
    ("row", "settings"),
    [
        ("9999,2", {"se": "b"}),
        ("-99,2", {"se": "b"}),
        ("40,999.9", {"margin": "b"}),
        ("4,9999", {}),
    ],
)
def test_a_placeholder_is_not_ranked(read, row, settings):
    roles = {"estimate": "a", "smoothed": False, **settings} if settings else COUNTS
    with pytest.raises(InputError, match=r"row 3.*code for a missing"):
        read(table("30,41", row, "50,90"), **roles)


def test_a_real_999_and_the_census_bureaus_codes(read):
    assert len(read(table("30,410", "40,999", "50,900"), **COUNTS).units) == 3
    found = read(
        table("30,4", "-666666666,-222222222", "50,9"), estimate="a", margin="b", smoothed=False
    )
    assert found.excluded["unit"].tolist() == ["B"]
