"""Two tables that differ only in a withheld count give the same bytes in every file."""

from dataclasses import replace

import pytest

import reportkit
from reportkit.commands.notebooks import find_template
from reportkit.parameters import TEMPLATE_NAMES
from reportkit.publish.output.manifest import Manifest, Recipe, read_manifest
from reportkit.publish.run.plan import make_job
from tests.publish.samples import SVG, code, contents_of, save

ROLES = {"unit": "ward", "events": "falls", "trials": "patients", "better": "lower"}


def table(folder, small, large=25):
    folder.mkdir(exist_ok=True)
    rows = f"Ash,N,12,210\nBirch,N,{small},95\nCedar,N,{large},240\nElm,N,9,180\n"
    (path := folder / "wards.csv").write_text("ward,site,falls,patients\n" + rows)
    return path


def test_a_batch_is_the_same_whatever_a_withheld_count_is(here):
    options = ROLES | {"suppress_below": 6, "draws": 200, "formats": "html", "each": "site"}
    for small in (2, 4):
        data = table(here / f"{small}", small)
        reportkit.run("expected-rank", data, out=f"out{small}", **options)
    assert contents_of(here / "out2") == contents_of(here / "out4")


def test_with_no_hash_verify_tells_tables_apart_by_what_they_publish(here, cli):
    show = """
        import csv
        from reportkit.blocks import Dataset
        falls = [max(int(row["falls"]), suppress_below) for row in csv.DictReader(open(data))]
        Dataset(name="falls", title="Falls", columns={"at_most": falls})
    """
    save(here / "mine.ipynb", code("data = None\nsuppress_below = 6", "parameters"), code(show))
    reportkit.run("mine.ipynb", table(here / "raw", 2), out="out", formats="html")
    verify = "verify", "out", "--template", "mine.ipynb", "-q"
    status, printed = cli(*verify)
    assert status == 0 and "wards.csv has no hash" in printed and "match their" not in printed
    status, printed = cli(*verify, "--data", table(here / "altered", 2, 26).parent)
    assert status == 1 and "published 25, now 26" in printed
    assert "may not be the wards.csv that made this report" in printed


@pytest.mark.parametrize("template", TEMPLATE_NAMES)
def test_under_the_rule_no_table_is_hashed_and_no_report_counts_as_up_to_date(here, template):
    (logo := here / "logo.svg").write_text(SVG)
    job = make_job(find_template(template), {"suppress_below": 6, "logo": logo})
    recipe = Recipe.of(job)
    assert all((sha is None) == name.endswith(".csv") for name, sha in recipe.inputs.items())
    assert not Manifest(**recipe.model_dump()).follows(recipe)
    plain = Recipe.of(replace(job, settings=job.settings.model_copy(update={"suppress_below": 0})))
    assert all(plain.inputs.values()) and Manifest(**plain.model_dump()).follows(plain)


@pytest.mark.parametrize(
    ("parameters", "step"),
    [
        ("suppress_below = 2 * 3", "pass"),
        ("outcome = 'falls'", "pass"),
        ("", f"import reportkit\nreportkit.rank(data, suppress_below=6, draws=200, **{ROLES});"),
    ],
)
def test_the_rule_counts_wherever_a_user_s_notebook_sets_it(here, parameters, step):
    table(here, 2)
    save(here / "mine.ipynb", code(f"data = 'wards.csv'\n{parameters}", "parameters"), code(step))
    folder = reportkit.run("mine.ipynb", formats="html").folder
    assert read_manifest(folder).inputs == {"wards.csv": None}
