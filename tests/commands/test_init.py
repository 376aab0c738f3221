import argparse
import io

import pytest

from reportkit.commands import init
from reportkit.data.units import read_units
from reportkit.errors import InputError
from reportkit.parameters import validate
from reportkit.report_file import read_report_file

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
    return read_units(validate(values.pop("template"), values)).units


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


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("school,kand,gesl,perc\nA,40,30,75\nB,55,50,90.9\nC,61,47,77\n", {"events": "gesl"}),
        (
            "u,deaths_2019,cases_2019,deaths_2020,cases_2020\nA,1,9,2,9\n",
            {"trials": "cases_{period}"},
        ),
        ("u,year,deaths,cases\nA,2019,1,9\nA,2020,2,9\n", {"template": "rank-change"}),
        ("u,sex,deaths,cases\nA,f,1,9\nA,m,2,9\nB,f,3,9\nB,m,4,9\n", {"where": "sex=f"}),
        ("ward,smoker,died\n" + "A,1,0\nB,0,1\n" * 5, {"unit": "ward", "outcome": "died"}),
    ],
)
def test_proposals(run, text, expected):
    values = run(text)
    assert values.items() >= expected.items()
    assert len(units_of(values))


def test_a_table_that_cannot_be_ranked_gets_no_file(run, tmp_path):
    with pytest.raises(InputError, match="need denominators or errors"):
        run("town,height\nA,3.5\nB,4.5\n")
    assert not list(tmp_path.glob("*.yaml"))


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("ny_cardiac_by_hospital.csv", {"expected_rate": "Expected Mortality Rate"}),
        ("pisa_2018_export.xls", {"sheet": "Report 1- Table", "se": "Standard Error"}),
        ("nci_incidence_by_county.csv", {"unit": "FIPS", "smoothed": None}),
        ("chr_2017_virginia.xls", {"template": "quartile-certainty"}),
    ],
)
def test_publishers_files(run, shared, capsys, file, expected):
    assert run(shared / "data/as_saved" / file).items() >= expected.items()
    assert "would not run" not in capsys.readouterr().out


def test_from_a_table_to_a_report_in_two_commands(command, tmp_path):
    (tmp_path / "table.csv").write_text(COUNTS)
    assert command("init", "table.csv", "-p", "better", "lower", cwd=tmp_path).returncode == 0
    done = command("run", "table.yaml", "--format", "html", "--out", "out", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert len((tmp_path / "out/ranks.csv").read_text().splitlines()) == 4
