import argparse
import io
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from reportkit.commands import init
from reportkit.errors import InputError
from reportkit.parameters import require_filled, validate
from reportkit.parameters.report_file import read_report_file
from tests.data.one_measure import read_flat

COUNTS = "hospital,# of Deaths,cases\nA,3,40\nB,7,55\nC,2,61\n"
ESTIMATES = "country,reading,reading se\nA,503.1,1.6\nB,484.2,2.7\n"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run `init` in an empty folder, on a path or on text, and return the report file's values."""
    monkeypatch.chdir(tmp_path)
    parser = argparse.ArgumentParser()
    init.add_parser(parser.add_subparsers())

    def run_init(data, *arguments):
        if isinstance(data, str):
            (tmp_path / "table.csv").write_text(data)
            data = "table.csv"
        options = parser.parse_args(["init", str(data), *arguments])
        options.handler(options)
        return read_report_file(next(tmp_path.rglob("*.yaml")))

    return run_init


def units_of(values, **answers):
    values = values | {"better": "lower"} | answers
    return read_flat(validate(values.pop("template"), values)).units


def test_it_shows_columns_and_leaves_better_open(run, capsys):
    values = run(COUNTS)
    assert (values["template"], values["events"]) == ("expected-rank", "# of Deaths")
    assert values["better"] is None
    assert "smoothed" not in values
    assert len(units_of(values)) == 3
    shown = " ".join(capsys.readouterr().out.split())
    assert "#3 numbers trials cases" in shown
    assert "would rank 3 units" in shown
    assert "fill in better" in shown


def test_it_never_guesses_smoothed(run):
    values = run(ESTIMATES, "-p", "better", "higher")
    assert (values["se"], values["better"], values["smoothed"]) == ("reading se", "higher", None)


def test_it_asks_at_a_terminal(run, monkeypatch):
    terminal = io.StringIO("up\nh\nno\n")
    terminal.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", terminal)
    values = run(ESTIMATES)
    assert (values["better"], values["smoothed"]) == ("higher", "no")


def test_it_never_overwrites(run, tmp_path):
    (tmp_path / "table.yaml").write_text("mine")
    for arguments in ((), ("--out", "table.csv")):
        with pytest.raises(InputError, match="exists already"):
            run(COUNTS, *arguments)
    assert (tmp_path / "table.yaml").read_text() == "mine"
    assert (tmp_path / "table.csv").read_text() == COUNTS


def test_the_data_path_is_relative_to_the_report_file(run, tmp_path):
    assert len(units_of(run(COUNTS, "--out", "reports/first.yaml"))) == 3
    assert "data: ../table.csv\n" in (tmp_path / "reports/first.yaml").read_text()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no pseudo-terminals")
def test_a_real_terminal_settles_every_choice(tmp_path):
    rows = (f"{u},{sex},{n + 2},{38 - n},40\n" for n, u in enumerate("ABC") for sex in "fm")
    (tmp_path / "t.csv").write_text("clinic,sex,deaths,survivors,cases\n" + "".join(rows))
    ours, theirs = os.openpty()
    os.write(ours, b"nonsense\n2\ndeaths\nlower\n")
    done = subprocess.run(
        [sys.executable, "-m", "reportkit", "init", "t.csv"],
        stdin=theirs,
        capture_output=True,
        text=True,
        cwd=tmp_path,
        timeout=300,
    )
    os.close(ours), os.close(theirs)
    values = read_report_file(tmp_path / "t.yaml")
    assert (values["where"], values["events"], values["better"]) == ("sex=m", "deaths", "lower")
    assert None not in values.values() and "would rank 3 units" in done.stdout


def by_row(head, *rows):
    return "\n".join([head, *(f"{name},{row}" for name, row in zip("ABCDEF", rows, strict=False))])


CONTROL = ["52,40.1,21.1,59.1", "70,81.3,54.2,108.4", "31,25.0,10.0,40.0", "99,120.2,87.3,153.1"]
STANDARDISED = ["30,1000,24.1", "45,1200,41.0", "22,900,30.2"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            by_row("school,kand,gesl,perc", "40,30,75", "55,50,90.9", "61,47,77"),
            {"unit": "school", "events": "gesl", "trials": "kand"},
        ),
        (
            by_row("u,deaths_2019,cases_2019,deaths_2020,cases_2020", "1,9,2,9", "3,8,2,7"),
            {"unit": "u", "events": "deaths_{period}", "trials": "cases_{period}"},
        ),
        (
            "u,year,deaths,cases\nA,2019,1,9\nA,2020,2,9\nB,2019,3,9\nB,2020,4,9\n",
            {"unit": "u", "period": "year", "events": "deaths", "trials": "cases"},
        ),
        (
            "_id,u,sex,deaths,cases\n1,A,f,1,9\n2,A,m,2,9\n3,B,f,3,9\n4,B,m,4,9\n",
            {"where": None, "unit": "u", "events": "deaths", "trials": "cases"},
        ),
        ("ward,smoker,died\n" + "A,1,0\nB,0,1\n" * 5, {"unit": "ward", "outcome": "died"}),
        ("ward,smoker,status\n" + "A,1,Dead\nB,0,Alive\n" * 5, {"unit": "ward", "outcome": None}),
        (
            by_row("Trust,Observed deaths,Expected deaths,Lower limit,Upper limit", *CONTROL),
            {"unit": "Trust", "events": "Observed deaths", "expected": "Expected deaths"},
        ),
        (
            by_row(
                "Clinic,Region,Passed,Infections,Line days",
                *(f"{'NS'[n % 2]},{'YN'[n // 3]},{n + 2},{90 + n}" for n in range(6)),
            ),
            {"unit": "Clinic", "events": "Infections", "exposure": "Line days"},
        ),
        (
            by_row("Name,Region,Passed", *(f"{'NS'[n % 2]},{'YN'[n // 3]}" for n in range(6))),
            {"unit": None, "outcome": None},
        ),
        (
            "Seen,u,deaths,cases\n03/01/2020,A,1,9\n04/02/2020,B,2,9\n05/03/2020,A,3,9\n",
            {"where": None, "unit": "u", "events": "deaths", "trials": "cases"},
        ),
        (
            "State,County,deaths,cases\nOH,Lake,1,9\nOH,Erie,2,9\nIN,Lake,3,9\nIN,Cass,4,9\n",
            {"unit": "State,County", "events": "deaths", "trials": "cases"},
        ),
        (
            by_row("Area,Deaths,Population,Standardised rate", *STANDARDISED),
            {"unit": "Area", "events": None, "exposure": None},
        ),
        (
            by_row("Hospital,Beds,Patients", "30,900", "45,700", "20,810"),
            {"unit": "Hospital", "events": None, "trials": None},
        ),
        (
            by_row("School,Passed,Failed", "30,9", "45,7", "20,8"),
            {"unit": "School", "events": None, "trials": "Passed,Failed"},
        ),
    ],
)
def test_it_writes_only_what_the_file_supports(run, text, expected):
    values = run(text)
    assert {k: v for k, v in values.items() if k not in ("template", "data", "better")} == expected
    if None not in expected.values():
        assert len(units_of(values))


def test_a_blank_lists_its_candidates_and_is_never_guessed(run, command, tmp_path):
    values = run(
        by_row("Area,Deaths,Population,Standardised rate", *STANDARDISED), "-p", "better", "lower"
    )
    assert "#   events: 'Deaths', exposure: 'Population'\n" in (tmp_path / "table.yaml").read_text()
    done = command("run", "table.yaml", cwd=tmp_path)
    assert done.returncode == 2 and "leaves events and exposure blank" in done.stderr
    filled = values | {"events": "Deaths", "trials": "Population"}
    require_filled(filled, "table.yaml")
    assert len(units_of(filled)) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (by_row("Area,Deaths,Population,Standardised rate", *STANDARDISED), "crude counts"),
        (by_row("Area,Count,Denominator,Value", *STANDARDISED), "crude counts"),
        (by_row("Area,Rate,LCL,UCL", "5,1,9", "8,2,8.5", "3,2.5,7.5"), "control limits"),
        ("Date,deaths,cases\n2020-01-03,1,9\n2020-02-04,2,9\n", "set unit"),
    ],
)
def test_a_run_with_no_roles_is_as_careful(tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        units_of({"template": "expected-rank", "data": tmp_path / "t.csv"})


def test_a_table_that_cannot_be_ranked_gets_no_file(run, tmp_path):
    with pytest.raises(InputError, match="need denominators or errors"):
        run("town,height\nA,3.5\nB,4.5\n")
    assert not list(tmp_path.glob("*.yaml"))


INTENDED = yaml.load(
    (Path(__file__).parent / "intended_roles.yaml").read_text("utf-8"), yaml.BaseLoader
)


@pytest.mark.parametrize("file", INTENDED)
def test_no_role_is_wrong(run, shared, capsys, file):
    intended = dict(INTENDED[file])
    blanks = set(intended.pop("blank", "").split())
    values = run(shared / file)
    written = {k: v for k, v in values.items() if k not in ("data", "better", "smoothed")}
    if entries := written.get("measures"):
        assert all(entry["better"] is None for entry in entries.values())
        written["measures"] = str(len(entries))
    if "template" not in intended:
        del written["template"]
    assert written == intended | dict.fromkeys(blanks)
    assert "would not run" not in capsys.readouterr().out


def test_a_long_table_offers_its_scales_and_its_benchmark(run, tmp_path):
    rows = [
        f"{indicator},{per},{code},{name},{value},{value - 1},{value + 2}"
        for indicator, per in (("Falls", "per 1000"), ("Smoking", "%"), ("Stay", "days"))
        for code, name, value in ((7, "All hospitals", 9), (11, "Ash", 8), (12, "Elm", 13))
    ]
    heading = "Indicator,Unit of measure,Hospital ID,Hospital name,Value,Lower CI,Upper CI"
    entries = run("\n".join([heading, *rows]))["measures"]
    assert [entry.get("per") for entry in entries.values()] == ["1000", "100", None]
    assert "# benchmark: '7'" in (tmp_path / "table.yaml").read_text()


def test_from_a_table_to_a_report_in_two_commands(command, tmp_path):
    (tmp_path / "table.csv").write_text(COUNTS)
    assert command("init", "table.csv", "-p", "better", "lower", cwd=tmp_path).returncode == 0
    done = command("run", "table.yaml", "--format", "html", "--out", "out", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert len((tmp_path / "out/ranks.csv").read_text().splitlines()) == 4
