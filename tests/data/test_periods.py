import pytest

from reportkit.data.values.periods import in_time_order, match_periods, periods_overlap
from reportkit.errors import InputError


@pytest.mark.parametrize(
    "labels",
    [
        ("1999/00", "2000/01", "2009-10"),
        ("2008-10", "2009-11", "2010-12"),
        ("2023-9", "2023-10", "2024-1"),
        ("Q4 2019", "2020 Q1", "Q2 2020"),
        ("2019/20 Q3", "2019/20 Q4", "2020/21 Q1"),
        ("Nov 2019", "December 2019", "Feb 2020"),
        ("Dec-19", "Jan-20"),
        ("31/12/2023", "02/01/2024", "01/02/2024"),
        ("12/31/2023", "1/2/2024", "2/1/2024"),
        ("Apr 2019 - Mar 2020", "Apr 2020 to Mar 2021"),
        ("Spring 2020", "Autumn 2020"),
        ("Wave 2", "Wave 10"),
        ("FY19", "FY20"),
        ("before", "after"),
    ],
)
def test_time_order(labels):
    assert in_time_order(reversed(labels)) == labels


@pytest.mark.parametrize("labels", [("old", "new"), ("01/02/2024", "02/01/2024")])
def test_an_unclear_order_must_be_stated(labels):
    with pytest.raises(InputError, match="not clear"):
        in_time_order(labels)
    assert in_time_order(labels[::-1], stated=labels) == labels


@pytest.mark.parametrize(
    ("first", "second", "overlap"),
    [
        ("2016-2018", "2017-2019", True),
        ("2016 - 18", "2018 - 20", True),
        ("2013-2014", "2014-2015", True),
        ("2014-2016", "2017-2019", False),
        ("2019/20", "2020/21", False),
        ("2019-20", "2020-21", False),
        ("2019/2020", "2020/2021", False),
        ("2019", "2020", False),
        ("2019", "2019 Q2", True),
        ("2019", "2019/20", True),
        ("2016/17-2018/19", "2018/19 - 20/21", True),
        ("2016/17 - 18/19", "2019/20 - 21/22", False),
        ("Jul 2018 - Jun 2021", "Jul 2021 - Jun 2024", False),
        ("Year ending March 2020", "Year ending June 2020", True),
        ("before", "after", False),
    ],
)
def test_overlap(first, second, overlap):
    assert periods_overlap(first, second) == periods_overlap(second, first) == overlap


def test_typed_periods():
    assert match_periods("2020-21,2019_20", ["2019/20", "2020/21"]) == ["2020/21", "2019/20"]
    with pytest.raises(InputError, match="The periods are '2019' and '2020'"):
        match_periods("2021", ["2019", "2020"])


@pytest.mark.parametrize(
    ("head", "events", "trials"),
    [
        ("u,d_2020,n_2020,d_2019,n_2019,d_per_100", "d_{period}", "n_{period}"),
        (",2020,,2019,,\nu,Deaths,Cases,Deaths,Cases,x", "{period} deaths", "{period} cases"),
        (",2020,,2019,,\nu,Deaths,Cases,Deaths,Cases,x", "deaths {period}", "cases {period}"),
    ],
)
def test_periods_side_by_side(read, head, events, trials):
    table = read(f"{head}\nA,1,10,2,20,5\nB,3,30,,,5\n", events=events, trials=trials)
    assert table.units[["unit", "period", "events"]].to_numpy().tolist() == [
        ["A", "2019", 2],
        ["A", "2020", 1],
        ["B", "2020", 3],
    ]
    assert table.excluded[["unit", "period"]].to_numpy().tolist() == [["B", "2019"]]


def test_a_change_needs_periods(read):
    text = "u,year,deaths,cases\nA,2019,1,9\nA,2020,2,9\n"
    assert read(text, periods=True).periods == ("2019", "2020")
    with pytest.raises(InputError, match="two periods"):
        read(text, periods=True, where="year=2019")
    with pytest.raises(InputError, match="set period"):
        read(text.replace("year", "t"), periods=True)
