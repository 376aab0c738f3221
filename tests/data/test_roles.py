"""Margins of error, and denominators of several columns."""

import pandas as pd
import pytest

from reportkit.data.composite.read import read_composite
from reportkit.errors import InputError
from reportkit.parameters import Parameters, validate
from tests.data.one_measure import read_flat

MARGIN = {"unit": "u", "estimate": "x", "margin": "#3", "smoothed": False}
EXAMS = "school,passed,failed\nAsh,30,10\nBay,45,5\nCam,20,0\n"
BOTH = {"unit": "school", "events": "passed", "trials": "passed,failed"}


@pytest.mark.parametrize("cell", ["0.5", "±0.5", "+/- 0.5", "(0.5)"])
def test_a_margin_becomes_limits(read, cell):
    table = read(f"u,x,m\nA,15.1,{cell}\nB,10,1\nC,9,\n", **MARGIN)
    assert table.units.iloc[:, 2:].to_dict("list") == {
        "estimate": [15.1, 10],
        "ci_low": [14.6, 9],
        "ci_high": [15.6, 11],
    }
    assert table.excluded["reason"].tolist() == ["'m' is empty"]


@pytest.mark.parametrize(
    ("heading", "rest"),
    [
        ("MOE (90%)", ""),
        ("90% margin of error", ""),
        ("moe90", ""),
        ("DP03_0128PM", ""),
        ("Percent!!Margin of Error", ""),
        ("MOE", "\nNote: each margin of error is at the 90 percent confidence level.\n"),
        ("moe,GEOID", ""),
    ],
)
def test_a_margin_is_not_read_at_another_level(read, heading, rest):
    text = f"u,x,{heading}\nA,15,0.5\nB,10,1\nC,12,1\n{rest}"
    with pytest.raises(InputError, match=r"Set ci_level to 0\.9\."):
        read(text, **MARGIN)
    assert len(read(text, **MARGIN, ci_level=0.9).units) == 3


@pytest.mark.parametrize(
    ("file", "stem", "count"),
    [
        ("cases/margin_under_a_code", "X01_001", 5),
        ("data/as_saved/acs_poverty_by_state", "S1701_C03_001", 52),
    ],
)
def test_the_census_bureaus_margins(shared, file, stem, count):
    source = {"data": shared / f"{file}.csv", "unit": "GEO_ID"}
    roles = {"estimate": f"{stem}E", "smoothed": False, "better": "lower"}
    with pytest.raises(InputError, match="Give it as margin"):
        read_flat(Parameters(**source, **roles, se=f"{stem}M"))
    roles["margin"] = f"{stem}M"
    roles["ci_level"] = 0.9
    units = read_flat(Parameters(**source, **roles)).units
    raw = pd.read_csv(source["data"], skiprows=[1])
    assert len(units) == count
    assert units["ci_high"].tolist() == pytest.approx(raw[f"{stem}E"] + raw[f"{stem}M"])


def test_a_margin_in_a_composite(shared):
    source = {"data": shared / "cases/margin_under_a_code.csv", "unit": "GEO_ID"}
    roles = {"estimate": "#3", "margin": "#4", "smoothed": False, "better": "lower"}
    with pytest.raises(InputError, match=r"Set ci_level to 0\.9\."):
        read_composite(Parameters(**source, measures={"poor": roles}))
    table = read_composite(Parameters(**source, measures={"poor": roles | {"ci_level": 0.9}}))
    assert table.measures[0].rows["ci_low"].tolist() == [14.5, 9, 12.1, 14.9, 11.8]


def test_a_margin_has_no_rival_and_is_no_standard_error(read):
    with pytest.raises(InputError, match="only one of se and margin"):
        validate("rank-intervals", MARGIN | {"se": "e", "better": "lower"})
    with pytest.raises(InputError, match="Give it as se"):
        read("u,x,SE\nA,15,0.5\nB,10,1\n", **MARGIN)


@pytest.mark.parametrize("role", ["trials", "exposure"])
@pytest.mark.parametrize("names", ["passed, failed", ["failed", "passed"]])
def test_a_denominator_is_added_up(read, role, names):
    table = read(EXAMS + "Realm,950,150\nDee,855,135\n", events="passed", **{role: names})
    assert table.units[role].tolist() == [40, 50, 20, 990]
    assert table.columns[role] in ("passed + failed", "failed + passed")


def test_a_part_that_is_hidden_or_blank_is_not_zero(read):
    table = read(EXAMS + "Dee,9,*\nElm,9,\nFir,9,<5\n", **BOTH)
    assert table.excluded["reason"].tolist() == [
        "'failed' is suppressed",
        "'failed' is empty",
        "'failed' is suppressed",
    ]
    assert read(EXAMS + "Ash,9,*\n", **BOTH, sum=True).units["unit"].tolist() == ["Bay", "Cam"]


def test_a_comma_in_a_name_does_not_split_it(read):
    text = EXAMS.replace("passed,failed", '"Pupils, passed","Pupils, failed"')
    roles = {"events": "#2", "trials": "Pupils, passed,Pupils, failed"}
    assert read(text, **roles).units["trials"].tolist() == [40, 50, 20]
    assert read(text, events="#3", trials="Pupils, passed").units["trials"][0] == 30


def test_parts_for_each_period(read):
    text = "u,ok_2019,bad_2019,ok_2020,bad_2020\nA,1,2,3,4\nB,5,6,7,8\n"
    table = read(text, events="ok_{period}", trials="ok_{period},bad_{period}")
    assert table.units["trials"].tolist() == [3, 11, 7, 15]
    assert table.columns["trials"] == "ok_{period} + bad_{period}"


@pytest.mark.parametrize(
    ("head", "trials", "message"),
    [
        ("a,b,c", "a,b,b", "are both 'b'"),
        ("a,b,c", "a,b,c", "'c' already adds up"),
        ("a,b,Total", "b,Total", "'Total' already adds up"),
        ("a,n 2015-2017,n 2016-2018", "#3,#4", "overlap"),
    ],
)
def test_no_part_is_counted_twice(read, head, trials, message):
    with pytest.raises(InputError, match=message):
        read(f"u,{head}\nA,1,2,3\nB,2,7,9\nC,4,4,8\n", events="a", trials=trials)


def test_a_composite_adds_parts_from_two_tables(tmp_path):
    (tmp_path / "main.csv").write_text(EXAMS)
    (tmp_path / "more.csv").write_text("school,absent\nBay,2\nAsh,1\nCam,*\n")
    roles = {"events": "passed", "trials": "passed,failed,absent", "better": "higher"}
    settings = {"data": tmp_path / "main.csv", "join": [tmp_path / "more.csv"], "unit": "school"}
    (measure,) = read_composite(Parameters(**settings, measures={"m": roles})).measures
    assert measure.rows["trials"].tolist() == [41, 52]


@pytest.mark.parametrize("words", ["% per 100,000", "age-standardised total", "county/counties"])
def test_display_words_change_no_number(read, words):
    text, roles = "u,a,b\nA,41.5,200\nB,35.0,80\nC,44.0,400\n", {"estimate": "a", "trials": "b"}
    plain, worded = read(text, **roles), read(text, **roles, label=words, noun=words, title=words)
    pd.testing.assert_frame_equal(plain.units, worded.units)
    assert (worded.shape, worded.file_scale) == ("proportion", 100)
