import argparse
import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from reportkit.commands import init
from reportkit.data.indicators import read_indicators
from reportkit.data.read import read_units
from reportkit.errors import InputError
from reportkit.parameters import require_filled, validate
from reportkit.parameters.report_file import read_report_file
from tests.data.one_measure import read_flat

COUNTS = "hospital,# of Deaths,cases\nA,3,40\nB,7,55\nC,2,61\n"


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


def made_up(rows=30, seed=0):
    """Simulated units, under headings that mean nothing."""
    rng = np.random.default_rng(seed)
    n = rng.integers(200, 3000, rows)
    risk = rng.uniform(0.02, 0.08, rows)
    e, mean, error = rng.binomial(n, risk), rng.normal(500, 30, rows), 300 / np.sqrt(n)
    columns = {
        "u": [f"{a}{b}ton" for a in "ABCDEFGH" for b in "aeiou"][:rows],
        "code": [f"K{code}" for code in rng.choice(9000, rows, replace=False)],
        "e": e,
        "n": n,
        "rest": n - e,
        "rate": (100 * e / n).round(2),
        "people": n * 97,
        "per": (1e5 * e / n / 97).round(1),
        "std": (1e5 * risk / 97).round(1),
        "due": (n * risk).round(1),
        "ratio": (e / (n * risk).round(1)).round(2),
        "risk": (100 * risk).round(2),
        "mean": mean.round(1),
        "lo": (mean - 2 * error).round(1),
        "hi": (mean + 2 * error).round(1),
        "error": error.round(2),
    }
    return pd.DataFrame(columns)


def roles(values):
    return {k: v for k, v in values.items() if k not in ("template", "data", "better")}


def as_text(frame, columns):
    return frame[columns.split()].to_csv(index=False)


def by(column, labels):
    parts = [made_up(seed=n).assign(**{column: label}) for n, label in enumerate(labels)]
    return pd.concat(parts, ignore_index=True)


def test_it_shows_columns_and_leaves_better_and_smoothed_open(run, capsys):
    values = run("a,b,c,d\nAsh,5.5,4.5,6.5\nElm,8.0,6.0,10.0\nOak,3.2,2.7,3.7\n")
    assert (values["estimate"], values["better"], values["smoothed"]) == ("b", None, None)
    shown = " ".join(capsys.readouterr().out.split())
    assert "#1 a: text, 3 different, such as Ash #2 b: numbers, within 3.2 to 8, such as" in shown
    assert "fill in smoothed, better" in shown


@pytest.mark.parametrize("columns", ["name ward age died", "name ward e n rate", "name age died"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_no_cell_of_a_person_is_shown(run, tmp_path, capfd, columns, encoding):
    people = made_up(40).assign(ward=["Ash", "Elm"] * 20, died=[0, 0, 1, 0] * 10)
    people = people.assign(name="Zoë " + people["u"], age=[107, *range(41, 80)])
    (tmp_path / "t.csv").write_text(as_text(people, columns), encoding)
    run(tmp_path / "t.csv")
    said = "".join(capfd.readouterr()) + (tmp_path / "t.yaml").read_text().split("t.csv")[1]
    assert "name: text, 40 different" in said
    assert "Zo" not in said and "107" not in said


def test_it_never_overwrites(run, tmp_path):
    (tmp_path / "table.yaml").write_text("mine")
    for arguments in ((), ("--out", "table.csv")):
        with pytest.raises(InputError, match="exists already"):
            run(COUNTS, *arguments)
    assert (tmp_path / "table.yaml").read_text() == "mine"
    assert (tmp_path / "table.csv").read_text() == COUNTS


def test_the_data_path_is_relative_to_the_report_file(run, tmp_path):
    assert len(units_of(run(as_text(made_up(), "u e n rate"), "--out", "reports/first.yaml"))) == 30
    assert "data: ../table.csv\n" in (tmp_path / "reports/first.yaml").read_text()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no pseudo-terminals")
def test_a_real_terminal_settles_every_choice(tmp_path):
    (tmp_path / "t.csv").write_text(as_text(by("sex", "fm"), "u sex e people"))
    ours, theirs = os.openpty()
    os.write(ours, b"nonsense\ncount: e, population\n2\nlower\n\n\n\n")
    done = subprocess.run(
        [sys.executable, "-m", "reportkit", "init", "t.csv"],
        stdin=theirs,
        capture_output=True,
        cwd=tmp_path,
        timeout=300,
    )
    os.close(ours), os.close(theirs)
    assert done.returncode == 0, done.stderr
    values = read_report_file(tmp_path / "t.yaml")
    assert roles(values) == {"events": "e", "exposure": "people", "unit": "u", "where": "sex=m"}
    assert values["better"] == "lower" and len(units_of(values)) == 30


def test_many_answers_are_narrowed_and_each_indicator_has_a_direction(run, monkeypatch):
    terminal = io.StringIO("count: e\nout of: n\nunit: u\nhigher\n2\n\n\n")
    terminal.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", terminal)
    values = run(as_text(by("what", ["falls", "slips", "sores"]), "u what e n people mean"))
    assert (values["events"], values["trials"], values["indicator"]) == ("e", "n", "what")
    assert [entry["better"] for entry in values["measures"].values()] == ["higher", "lower", None]


def by_row(head, *rows):
    return "\n".join([head, *(f"{name},{row}" for name, row in zip("ABCDEF", rows, strict=False))])


CONTROL = ["52,40.1,21.1,59.1", "70,81.3,54.2,108.4", "31,25.0,10.0,40.0", "99,120.2,87.3,153.1"]
STANDARDISED = ["30,1000,24.1", "45,1200,41.0", "22,900,30.2"]


LIMITS = {"estimate": "mean", "ci_low": "lo", "ci_high": "hi", "smoothed": None}


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ("u rate n e", {"events": "e", "trials": "n"}),
        ("u e rest rate", {"events": "e", "trials": "e,rest"}),
        ("u e people per", {"events": "e", "exposure": "people", "per": "100000"}),
        ("u due e ratio", {"events": "e", "expected": "due"}),
        ("u n rate", {"estimate": "rate", "trials": "n", "per": "100"}),
        ("u hi mean lo n", LIMITS),
        ("u code mean lo hi", LIMITS | {"unit": "code", "name": "u"}),
        ("u e n", {"events": None, "trials": None}),
        ("u e due", {"events": None, "expected": None}),
        ("u mean error", {"estimate": None, "se": None, "smoothed": None}),
        ("u e n rate risk", {"events": "e", "trials": "n", "expected_rate": None}),
        ("u e people per std", {"events": None, "exposure": None, "per": None}),
        ("u mean", {"events": None, "trials": None}),
    ],
)
def test_it_fills_in_only_what_the_table_proves(run, columns, expected):
    values = run(as_text(made_up(), columns))
    assert roles(values) == {"unit": "u"} | expected
    if None not in expected.values():
        assert len(units_of(values)) == 30


def test_headings_decide_nothing(run):
    misleading = {"u": "Year", "e": "Population", "n": "Deaths", "rate": "Standard error"}
    values = run(made_up()[[*misleading]].rename(columns=misleading).to_csv(index=False))
    assert roles(values) == {"unit": "Year", "events": "Population", "trials": "Deaths"}


def test_control_limits_are_not_an_interval(run):
    values = run(by_row("u,o,e,low,high", *CONTROL))
    assert roles(values) == {"unit": "u", "events": None, "expected": None}


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["2019/20", "2020/21", "2021/22"], {"period": "x"}),
        (["K", "M"], {"where": None}),
        (["0-19", "20-64", "65-79", "80+"], {"age": "x", "standard": None}),
    ],
)
def test_the_values_that_split_a_unit_settle_their_role(run, labels, expected):
    values = run(as_text(by("x", labels).reset_index(), "index x u e people per"))
    measure = {"events": "e", "exposure": "people", "per": "100000"}
    assert roles(values) == measure | {"unit": "u"} | expected


def test_many_indicators_are_not_taken_for_units(run):
    table = by("place", ["Ash", "Elm", "Oak", "Yew"])
    table[["mean", "lo", "hi"]] += np.tile(np.arange(30.0) * 100, 4)[:, None]
    assert roles(run(as_text(table, "place u mean lo hi"))) == LIMITS | dict.fromkeys(
        ["unit", "indicator"]
    )


def test_an_adjusted_rate_proves_the_expected_one(run):
    table = by("year", [2021, 2022])
    table["adjusted"] = (table["rate"] / table["risk"] * (table["year"] - 2017)).round(2)
    table = table.assign(lo=table["adjusted"] - 0.5, hi=table["adjusted"] + 0.5)
    values = run(as_text(table, "u year n e rate risk adjusted lo hi"))
    counts = {"events": "e", "trials": "n", "expected_rate": "risk"}
    assert roles(values) == counts | {"unit": "u", "period": "year"}


def in_rows(columns):
    return made_up().melt("u", columns.split(), "what", "x").to_csv(index=False)


def test_statistics_in_rows_are_filled_in_only_where_they_prove_a_measure(run, tmp_path):
    spread = {"unit": "u", "names_from": "what", "values_from": "x"}
    assert roles(run(in_rows("lo mean hi"))) == spread | LIMITS
    (tmp_path / "table.yaml").unlink()
    values = run(in_rows("e n"))
    assert roles(values) == dict.fromkeys([*spread, "events", "trials"]) | {"unit": "u"}
    with pytest.raises(InputError, match="names_from and values_from"):
        require_filled(values | {"events": "e", "trials": "n"}, "table.yaml")
    assert len(units_of(values | spread, events="e", trials="n")) == 30


def test_statistics_in_rows_are_found_among_many_other_labels(run):
    table = pd.read_csv(io.StringIO(in_rows("lo mean hi")))
    labels = {
        name: np.where(table["u"] < cut, "in", "out")
        for name, cut in zip("pqrs", "BCDE", strict=True)
    }
    values = run(
        table.assign(flag=np.where(table.index % 7, "", "E"), **labels).to_csv(index=False)
    )
    assert (values["names_from"], values["estimate"], values["unit"]) == ("what", "mean", "u")


def test_two_sexes_are_no_limits_of_everyone(run):
    sexes = in_rows("lo mean hi").replace(",lo,", ",F,").replace(",hi,", ",M,")
    assert "names_from" not in run(sexes.replace(",mean,", ",Persons,"))


def test_a_rate_proves_its_parts_or_its_denominator(run, tmp_path):
    table = made_up().assign(a=lambda t: t.e // 3, b=lambda t: t.e - t.a)
    assert roles(run(as_text(table, "u a b n rate"))) == {
        "unit": "u",
        "events": "a,b",
        "trials": "n",
    }
    (tmp_path / "table.yaml").unlink()
    values = run(as_text(table.assign(exact=(1000 * table.e / table.n).round(4)), "u e exact"))
    assert roles(values) == {"unit": "u", "events": "e", "estimate": "exact", "per": "1000"}
    assert units_of(values)["exposure"].sum() == table["n"].sum()


@pytest.mark.parametrize(
    ("columns", "offers"),
    [
        ("u e rate", ["events: e", "estimate: rate"]),
        ("u e people std", ["exposure: people", "estimate: std", "per: '100000'"]),
        ("u n people e rest", ["events: e,rest", "trials: n,people"]),
    ],
)
def test_what_cannot_be_proven_is_offered(run, tmp_path, columns, offers):
    run(as_text(made_up().round(1), columns))
    assert all(f"#   {offer}\n" in (tmp_path / "table.yaml").read_text() for offer in offers)


def test_what_is_given_is_kept(run):
    given = {"events": "rest", "trials": "n", "unit": "u", "where": "x=K", "better": "higher"}
    arguments = [word for pair in given.items() for word in ("-p", *pair)]
    values = run(as_text(by("x", "KM"), "code u x e rest n"), *arguments)
    assert roles(values) | {"better": values["better"]} == given


def test_a_blank_lists_what_fits_and_stops_the_run(run, command, tmp_path):
    run(COUNTS, "-p", "better", "lower")
    assert "#   events: '# of Deaths'\n" in (tmp_path / "table.yaml").read_text()
    done = command("run", "table.yaml", cwd=tmp_path)
    assert done.returncode == 2 and "leaves events and trials blank" in done.stderr


@pytest.mark.parametrize(
    "text", ["a,b\nx,u\ny,v\n", "a,b,c\nx,1,2\n", "a,b\n1,20\n2,35\n", "a,a\nx,0\nx,0\n"]
)
def test_no_table_is_refused(run, text):
    assert run(text)["events"] is None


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


INTENDED = yaml.load(
    (Path(__file__).parent / "intended_roles.yaml").read_text("utf-8"), yaml.BaseLoader
)


@pytest.mark.parametrize("file", INTENDED)
def test_no_role_is_wrong_and_the_filled_file_runs(run, shared, file):
    intended, values = dict(INTENDED[file]), run(shared / file)
    if "template" in intended:
        assert roles(values) == {} and values["template"] == intended["template"]
        return
    units, template = int(intended.pop("units")), values.pop("template")
    if "measures" in intended:
        assert len(values["measures"]) == int(intended.pop("measures"))
    written = {role: value for role, value in roles(values).items() if value and role != "measures"}
    assert written.items() <= intended.items()
    values |= intended | {"better": "lower"} | ({"smoothed": "no"} if "smoothed" in values else {})
    values |= {"smoothed": "no"} if "margin" in intended else {}
    require_filled(values, file)
    settings = validate(template, values)
    tables = read_indicators(settings).values() if "measures" in values else [read_units(settings)]
    assert len({unit for table in tables for unit in table.units["unit"]}) == units


def test_new_york_needs_only_a_direction(run, shared, tmp_path):
    values = run(shared / "data/as_saved/ny_cardiac_by_hospital.csv")
    assert values["template"] == "scorecard" and None not in roles(values).values()
    assert values["expected_rate"] == "Expected Mortality Rate"
    assert [*values["measures"].values()] == [{"better": None}] * 6
    assert "#   benchmark: NYS - All Hospitals\n" in next(tmp_path.glob("*.yaml")).read_text()


@pytest.mark.parametrize(
    ("file", "absurd"),
    [
        ("cases/files/pass_rate_and_row_number.csv", "num_ligne"),
        ("cases/files/pupil_rows.csv", "trials:"),
        ("data/as_saved/california_cabg_2011_2018.csv", "_rate: Latitude"),
    ],
)
def test_nothing_absurd_is_offered(run, shared, tmp_path, file, absurd):
    run(shared / file)
    assert absurd not in next(tmp_path.glob("*.yaml")).read_text()


def test_from_a_table_to_a_report_in_two_commands(command, tmp_path):
    (tmp_path / "table.csv").write_text(as_text(made_up(), "u e n rate"))
    assert command("init", "table.csv", "-p", "better", "lower", cwd=tmp_path).returncode == 0
    done = command("run", "table.yaml", "--format", "html", "--out", "out", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert len((tmp_path / "out/ranks.csv").read_text().splitlines()) == 31
