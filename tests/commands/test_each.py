import json

import pytest
from bs4 import BeautifulSoup

from reportkit.commands import each
from reportkit.commands.notebooks import find_template
from reportkit.errors import InputError
from reportkit.publish.run.kernel import Kernel
from reportkit.publish.run.plan import make_job
from tests.publish.samples import code, contents_of, save

SHEET = """
    import json, os
    from reportkit.blocks import Prose

    assert "seen" not in globals(), "the last report's variables are still here"
    seen = [unit[0 if by == "unit" else 3] for unit in json.load(open(summaries))["units"]]
    if focus in open(os.environ["BROKEN"]).read().split():
        raise ValueError("This one is broken.")
    Prose(style="finding", paragraphs=[f"{focus} is in {seen.count(focus)} rows."])
"""
RUN = "run", "own.ipynb", "towns.csv", "--out", "out", "--format", "html", "-q"


@pytest.fixture(autouse=True)
def broken(here, monkeypatch):
    """A file that lists the values whose reports fail."""
    parameters = code("summaries = None\nby = None\nfocus = None", "parameters")
    monkeypatch.setattr(each, "SHEET", save(here / "t" / "sheet.ipynb", parameters, code(SHEET)))
    (path := here / "broken.txt").write_text("")
    monkeypatch.setenv("BROKEN", str(path))
    return path


def headlines(out):
    return {
        path.parent.name: json.loads(path.read_text())["headline"]
        for path in out.glob("reports/*/manifest.json")
    }


def times(out):
    return {path: path.stat().st_mtime_ns for path in out.rglob("*") if path.is_file()}


def test_each_unit_gets_a_safe_folder_and_one_failure_loses_no_other(
    here, cli, broken, monkeypatch
):
    out = here / "out"
    broken.write_text("01001")
    status, printed = cli(*RUN, "--each", "id", "-p", "publisher", "Us")
    assert status == 1 and "1 of 3 reports could not be made" in printed and "Ash: " in printed
    assert sorted(headlines(out).values()) == ["../x is in 1 rows.", "CON is in 1 rows."]
    assert "could not be made" in (out / "index.html").read_text("utf-8")

    broken.write_text("")
    before = times(out)
    assert cli(*RUN, "--each", "id", "-p", "publisher", "Us")[0] == 0
    changed = {path for path, time in times(out).items() if before.get(path) != time}
    assert {path.parent for path in changed} == {out, out / "reports" / "01001"}
    assert out / "report.html" not in changed
    assert sorted(name[:5] for name in headlines(out)) == ["01001", "con--", "x"]
    links = BeautifulSoup((out / "index.html").read_bytes(), "html.parser").select("tbody th > a")
    assert [link.text for link in links] == ["Ash", "Elm (../x)", "Elm (CON)"]
    assert all("<dd>Us</dd>" in (out / link["href"]).read_text("utf-8") for link in links)
    assert not any(str(here).encode() in content for content in contents_of(out).values())

    before = times(out)
    monkeypatch.setattr(Kernel, "__enter__", lambda _: pytest.fail("a kernel started"))
    assert cli(*RUN, "--each", "id", "-p", "publisher", "Us")[0] == 0
    assert times(out) == before


def test_another_column_becomes_the_group_and_stale_reports_go(here, cli):
    out, table = here / "out", here / "towns.csv"
    assert cli(*RUN, "--each", "region")[0] == 0
    assert sorted(headlines(out).values()) == ["North is in 2 rows.", "南 is in 1 rows."]
    table.write_text(table.read_text("utf-8").replace("南", "North"), "utf-8")
    assert cli(*RUN, "--each", "region")[0] == 0
    assert headlines(out) == {"north": "North is in 3 rows."}
    assert {path.name for path in (out / "reports").iterdir()} == {"north", "summaries.json"}


def test_verify_reaches_into_a_batch(here, cli):
    assert cli(*RUN, "--each", "town")[0] == 0
    status, printed = cli("verify", "out", "--template", "own.ipynb")
    assert status == 0 and "its 3 reports" in printed, printed
    assert cli("verify", "out/reports/ash")[0] == 0
    page = here / "out" / "reports" / "ash" / "report.html"
    page.write_bytes(page.read_bytes().replace(b"in 1 rows", b"in 9 rows"))
    status, printed = cli("verify", "out", "--template", "own.ipynb")
    assert status == 1 and "reports/ash: report.html does not match its hash" in printed


@pytest.mark.parametrize(
    ("column", "role"), [("Code", "unit"), ("hospital", "name"), ("Region", "group")]
)
def test_a_column_keeps_the_role_that_its_heading_gives_it(here, column, role):
    rows = "".join(f"R{n},Ward {n},{'NS'[n % 2]},{n},50\n" for n in range(6))
    (path := here / "plain.csv").write_text("Code,Hospital,Region,Deaths,Cases\n" + rows)
    values = {"data": str(path), "better": "lower"}
    job = each.for_each(make_job(find_template("expected-rank"), values, "html", "publish"), column)
    assert job.origin["each"] == role
    assert job.parameters.get("group") == (column if role == "group" else None)


def test_new_data_replace_a_batch_whole_or_not_at_all(here, cli, broken, monkeypatch):
    assert cli(*RUN, "--each", "region")[0] == 0
    before, table = contents_of(here / "out"), here / "towns.csv"
    table.write_text(table.read_text("utf-8").replace("1.5", "9.5"), "utf-8")
    broken.write_text("North")
    status, printed = cli(*RUN, "--each", "region")
    assert status == 1 and "left as it was" in printed and contents_of(here / "out") == before

    def interrupt(*_):
        raise KeyboardInterrupt

    broken.write_text("")
    monkeypatch.setattr(each, "index", interrupt)  # by then every report has been made
    assert "Interrupted" in cli(*RUN, "--each", "region")[1]
    assert contents_of(here / "out") == before


@pytest.mark.parametrize("column", ["id", "ward"])
def test_too_many_values_are_refused_before_a_kernel_starts(here, cli, monkeypatch, column):
    monkeypatch.setattr(Kernel, "__enter__", lambda _: pytest.fail("a kernel started"))
    rows = "".join(f"U{n},W{n},{n % 9},50\n" for n in range(each.MAX_REPORTS + 1))
    (here / "big.csv").write_text("id,ward,deaths,cases\n" + rows)
    roles = "-p unit id -p name id -p events deaths -p trials cases -p better lower"
    status, printed = cli("run", "expected-rank", "big.csv", *roles.split(), "--each", column)
    assert status == 2 and "this would be 10,001" in printed, printed


def test_too_many_areas_of_a_composite_are_refused_as_early(cli, monkeypatch):
    monkeypatch.setattr(Kernel, "__enter__", lambda _: pytest.fail("a kernel started"))
    monkeypatch.setattr(each, "MAX_REPORTS", 100)
    assert "at most 100 reports" in cli("run", "quartile-certainty", "--each", "unit")[1]


def test_counties_of_one_name_stay_apart_and_the_model_stays_as_it_is(shared):
    values = {"data": str(shared / "data/as_saved/chr_2020_virginia.xlsx")}
    job = make_job(find_template("quartile-certainty"), values)
    for column, role in {"County": "name", "FIPS": "unit", "state": "group"}.items():
        batch = each.for_each(job, column)
        assert (batch.origin["each"], batch.parameters) == (role, job.parameters)
    with pytest.raises(InputError, match="level of the model"):
        each.for_each(job, "Deaths")


def test_a_column_of_names_is_not_taken_for_groups(here):
    rows = "".join(f"R{n},{name},{n},50\n" for n, name in enumerate(["Ash", "Elm", "Oak", "Elm"]))
    (path := here / "plain.csv").write_text("Code,Called,Deaths,Cases\n" + rows)
    values = {"data": str(path), "unit": "Code", "better": "lower"}
    job = each.for_each(make_job(find_template("expected-rank"), values), "Called")
    assert (job.origin["each"], job.settings.name, job.settings.group) == ("name", "Called", None)
