"""The templates as notebooks: their form, and running them with no help from the runner."""

import ast
import subprocess
import sys

import nbformat
import pytest
from bs4 import BeautifulSoup

from reportkit.blocks import MIME
from reportkit.bundled import TEMPLATES
from reportkit.parameters import TEMPLATE_NAMES, names_for


@pytest.mark.parametrize("path", sorted(TEMPLATES.rglob("*.ipynb")), ids=lambda path: path.stem)
def test_a_template_holds_no_outputs(path):
    assert not any(cell.get("outputs") for cell in nbformat.read(path, 4).cells)


@pytest.mark.parametrize("template", TEMPLATE_NAMES)
def test_a_template_is_short_and_its_parameters_cell_names_only_ours(template):
    cells = nbformat.read(TEMPLATES / f"{template}.ipynb", 4).cells
    (cell,) = (cell for cell in cells if "parameters" in cell.metadata.get("tags", []))
    names = {line.targets[0].id for line in ast.parse(cell.source).body if hasattr(line, "targets")}
    assert "data" in names and names <= set(names_for(template))
    assert len(cells) <= 60 and len(cell.source.splitlines()) <= 20


def papermill(template, folder, *options):
    notebook = TEMPLATES / f"{template}.ipynb"
    arguments = [sys.executable, "-m", "papermill", notebook, "out.ipynb", *options]
    return subprocess.run(arguments, cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize("template", ["rank-intervals", "quartile-certainty"])
def test_plain_papermill_runs_it(template, tmp_path):
    done = papermill(template, tmp_path, "-p", "draws", "500", "-p", "title", "2019")
    assert done.returncode == 0, done.stderr
    cells = nbformat.read(tmp_path / "out.ipynb", 4).cells
    blocks = [
        o.data[MIME] for c in cells for o in c.get("outputs", []) if MIME in o.get("data", {})
    ]
    assert [block["title"] for block in blocks if block["kind"] == "title"] == ["2019"]
    assert [path.name for path in tmp_path.iterdir()] == ["out.ipynb"]


def test_plain_papermill_is_as_strict_as_we_are(tmp_path):
    done = papermill("expected-rank", tmp_path, "-p", "levle", "0.9")
    assert done.returncode != 0
    assert "Did you mean 'level'?" in done.stderr


@pytest.mark.parametrize("template", ["expected-rank", "rank-change"])
def test_the_command_says_which_columns_it_took(template, command, tmp_path):
    years = (2020, 2021) if template == "rank-change" else (2020,)
    rows = [
        f"{name},{year},{len(name) + year % 3},90" for year in years for name in ("Ash", "Birch")
    ]
    (tmp_path / "t.csv").write_text("\n".join(["Hospital,Year,Deaths,Cases", *rows]))
    options = ("-p", "better", "lower", "-p", "draws", "200", "--format", "html")
    done = command("run", template, "t.csv", *options, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "“Deaths” as events" in " ".join(done.stdout.split())


def test_the_teach_edition_shows_exercises_without_their_plumbing(command, tmp_path):
    options = ("--edition", "teach", "--format", "html", "-p", "draws", "200", "--out", tmp_path)
    assert command("run", "expected-rank", *options).returncode == 0
    text = BeautifulSoup((tmp_path / "teach.html").read_text(), "html.parser").get_text()
    assert "A coin toss would be 50%" in text and "three_rankings" in text
    template = (TEMPLATES / "expected-rank.ipynb").read_text("utf-8")
    assert "exercises.percentile" in template and "exercises.percentile" not in text
