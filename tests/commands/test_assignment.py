"""`reportkit lab --assignment`, and nbgrader's marks for what it writes."""

import ast
import json
import os
import re
import subprocess
import sys

import nbformat
import pytest
from nbgrader.api import Gradebook

from reportkit.commands.notebooks import lessons


@pytest.fixture
def written(here, cli):
    assert cli("lab", "--assignment")[0] == 0
    return here


def read(path):
    return nbformat.read(path, 4)


@pytest.mark.parametrize("lesson", lessons())
def test_the_student_s_copy_holds_no_solution(lesson, here, cli):
    before = set(here.iterdir())
    status, printed = cli("lab", lesson, "--assignment")
    copy, solutions = here / f"{lesson}.ipynb", here / f"{lesson}-solutions.ipynb"
    assert status == 0 and set(here.iterdir()) - before == {copy, solutions}
    assert solutions.read_bytes() == lessons()[lesson].read_bytes() and copy.name in printed
    nbformat.validate(notebook := read(copy))
    everything = json.dumps(notebook, ensure_ascii=False)
    for cell in read(solutions).cells:
        hidden = "\n".join(re.findall(r"### BEGIN .*?\n(.*?)### END", cell.source, re.DOTALL))
        if cell.cell_type == "markdown" and "nbgrader" in cell.metadata:
            hidden = cell.source
        for line in (line.strip().removeprefix("return ") for line in hidden.splitlines()):
            assert len(line) < 18 or json.dumps(line, ensure_ascii=False)[1:-1] not in everything
    assert not re.search(
        r'### BEGIN|"answer"|widgets\.answer|reportkit (lab|reproduce)', everything
    )
    code = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")
    modules = {n.module for n in ast.walk(ast.parse(code)) if isinstance(n, ast.ImportFrom)}
    assert all(name.startswith("reportkit.present.lessons") for name in modules - {"io", "scipy"})
    assert not any(cell.get("outputs") for cell in notebook.cells)


def test_a_copy_with_solutions_is_never_left_as_the_students(here, cli):
    copy = here / "funnels.ipynb"
    assert "holds its solutions" in cli("lab", "funnels", "--copy-only")[1]
    assert cli("lab", "funnels", "--assignment")[0] == 0
    assert "BEGIN SOLUTION" not in copy.read_text("utf-8")

    copy.write_text(hers := copy.read_text("utf-8").replace("YOUR ANSWER HERE", "A"), "utf-8")
    assert "left as it is" in cli("lab", "funnels", "--assignment")[1]
    assert "solutions" not in cli("lab", "funnels", "--copy-only")[1]
    assert copy.read_text("utf-8") == hers

    earlier = nbformat.v4.new_code_cell("wobble.who_is_best(ranks)", metadata={"tags": ["answer"]})
    worked_in = lessons()["funnels"].read_text("utf-8").replace("seed = ", "seed = 1")
    for content in (worked_in, nbformat.writes(nbformat.v4.new_notebook(cells=[earlier]))):
        copy.write_text(content, "utf-8")
        status, printed = cli("lab", "--assignment")
        assert status == 2 and "funnels.ipynb is already here and holds solutions" in printed
        assert copy.read_text("utf-8") == content and not (here / "shrinkage.ipynb").exists()


@pytest.mark.parametrize("name", ["expected-rank", "own.ipynb", "funels"])
def test_only_a_lesson_is_an_assignment(name, here, cli):
    status, printed = cli("lab", name, "--assignment")
    assert status == 2 and "takes a lesson's name" in printed and "funnels" in printed


def test_nbgrader_gives_the_solutions_full_marks_and_the_blank_copy_none(written, tmp_path_factory):
    """The five lessons are joined into one notebook, so that two kernels do for ten."""
    course, home = tmp_path_factory.mktemp("course"), tmp_path_factory.mktemp("jupyter")
    folders = {"source": "-solutions", "submitted/full": "-solutions", "submitted/blank": ""}
    for folder, suffix in folders.items():
        first, *rest = (read(written / f"{lesson}{suffix}.ipynb") for lesson in lessons())
        first.cells += [cell for notebook in rest for cell in notebook.cells]
        (course / folder / "ranks").mkdir(parents=True)
        nbformat.write(first, course / folder / "ranks/all.ipynb")
    own = dict.fromkeys(("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR"), str(home))
    for step in ("generate_assignment", "autograde"):
        arguments = [sys.executable, "-m", "nbgrader", step, "ranks"]
        done = subprocess.run(
            arguments, cwd=course, env=os.environ | own, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr

    its, ours = (read(course / f / "ranks/all.ipynb") for f in ("release", "submitted/blank"))
    assert [cell.source for cell in its.cells] == [cell.source for cell in ours.cells]
    with Gradebook(f"sqlite:///{course / 'gradebook.db'}") as book:
        full, blank = (book.find_submission("ranks", student) for student in ("full", "blank"))
        assert (full.score, full.max_score, blank.score) == (52, 52, 0)
    marked = read(course / "autograded/full/ranks/all.ipynb").cells
    assert not [o for cell in marked for o in cell.get("outputs", ()) if o.output_type == "error"]
    # Marking puts back the cells that give the marker the figures of this student's seed.
    assert "Clinic A is the best in" in (course / "autograded/blank/ranks/all.ipynb").read_text(
        "utf-8"
    )
