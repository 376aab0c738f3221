"""The manual's examples run, its names are the templates', and its links lead somewhere."""

import ast
import pkgutil
import re
import shlex
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

from reportkit.blocks import Dataset, Prose
from reportkit.bundled import TEMPLATES
from reportkit.parameters import TEMPLATE_NAMES

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
SAVED_AS = re.compile(r"(?:#|<!--) ([\w-]+\.\w+)(?: -->)?\n")
ON_TEMPLATES = (ROOT / "docs" / "templates.md").read_text(encoding="utf-8")
IN_A_COPY = "# In a copy of"


def commands_in(block):
    lines = (line.removeprefix("uv run ") for line in block.replace("\\\n", " ").splitlines())
    found = (shlex.split(line, comments=True) for line in lines if line.startswith("reportkit "))
    return [words[1:] for words in found if words[1] != "lab"]  # lab starts a server


def has_examples(page):
    blocks = FENCE.findall(page.read_text(encoding="utf-8"))
    return any(kind == "python" or (kind == "sh" and commands_in(text)) for kind, text in blocks)


@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, command, shared, tmp_path):
    for path in [
        *ROOT.glob("inputs/**/*.csv"),
        *ROOT.glob("inputs/*/*json"),
        *shared.glob("data/*/*"),
    ]:
        if not (link := tmp_path / path.name).exists():
            link.symlink_to(path)
    (tmp_path / "inputs").symlink_to(ROOT / "inputs")
    script, environment = [], {"REPORTKIT_DATA": str(shared / "data/sources")}
    for kind, text in FENCE.findall(page.read_text(encoding="utf-8")):
        if named := SAVED_AS.match(text):
            content = text[named.end() :] if named[1].endswith(".csv") else text
            (tmp_path / named[1]).write_text(content, encoding="utf-8")
        elif kind == "python" and not text.startswith(IN_A_COPY):
            script.append(text)
        for words in commands_in(text) if kind == "sh" else ():
            done = command(*words, cwd=tmp_path, env=environment)
            assert done.returncode == 0, f"{words}: {done.stderr}"
    done = subprocess.run(
        [sys.executable, "-c", "\n".join(script)], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def test_a_model_of_ones_own_serves_an_index(blocks_of):
    _, example = (text for _, text in FENCE.findall(ON_TEMPLATES) if text.startswith(IN_A_COPY))
    line = "posterior = models.WeightedIndex(model, score, measures=steps.true_measures(model))"
    blocks = blocks_of("quartile-certainty", draw=False, draws=500, edits={line: example})
    assert any("a unit's errors go together" in str(b) for b in blocks if isinstance(b, Prose))


def test_a_model_of_ones_own_makes_the_numbers_and_the_sentence(blocks_of, tmp_path):
    example, _ = (text for _, text in FENCE.findall(ON_TEMPLATES) if text.startswith(IN_A_COPY))
    notebook = nbformat.read(TEMPLATES / "rank-intervals.ipynb", 4)
    (cell,) = (cell for cell in notebook.cells if "= steps.true_levels(" in cell.source)
    cell.source = example
    nbformat.write(notebook, tmp_path / "mine.ipynb")

    def report(template):
        blocks = blocks_of(template, draw=False, draws=1000)
        (ranks,) = (b for b in blocks if isinstance(b, Dataset) and b.name == "ranks")
        words = " ".join(text for b in blocks if isinstance(b, Prose) for text in b.paragraphs)
        return words, ranks.columns["estimate"]

    (our_words, ours), (their_words, theirs) = map(report, ("rank-intervals", tmp_path / "mine"))
    assert re.search(r'assumptions = "(.+)"', example)[1] in their_words
    for sentence in ("figure is pulled towards", "The calibrated model allows for"):
        assert sentence in our_words and sentence not in their_words
    assert theirs != pytest.approx(ours, rel=1e-3)
    assert theirs == pytest.approx(ours, rel=0.1)


def documented_names():
    """In the tables under "Names". Each is headed by a module, or else is of attributes."""
    section = ON_TEMPLATES.split("\n## Names\n")[1].split("\n## ")[0]
    names = {"reportkit", "reportkit.new_run"}
    for module, rows in re.findall(r"^\| `(reportkit\.\w+)`.*\n((?:\|.*\n)+)", section, re.M):
        if module != "reportkit.steps":
            rows = " ".join(line.split("|")[1] for line in rows.splitlines())
        found = set(re.findall(r"`(\w+)`", rows)) - {"settings"}
        names |= {module, *(f"{module}.{name}" for name in found)}
    return names


def names_used(template):
    cells = nbformat.read(TEMPLATES / f"{template}.ipynb", 4).cells
    nodes = list(ast.walk(ast.parse("\n".join(c.source for c in cells if c.cell_type == "code"))))
    imported = {
        alias.asname or alias.name: ".".join(filter(None, [getattr(n, "module", ""), alias.name]))
        for n in nodes
        if isinstance(n, ast.Import | ast.ImportFrom)
        for alias in n.names
    }
    paths = (ast.unparse(n).partition(".") for n in nodes if isinstance(n, ast.Attribute))
    reached = (f"{imported[root]}.{rest}" for root, _, rest in paths if root in imported)
    return {name for name in (*imported.values(), *reached) if name.startswith("reportkit")}


@pytest.mark.parametrize("template", [*TEMPLATE_NAMES, "sheet"])
def test_a_template_uses_only_documented_names(template):
    used = names_used(template)
    assert used
    for name in used:
        owner = name.rpartition(".")[0]
        is_block = name.startswith("reportkit.present.") and owner in documented_names()
        assert name in documented_names() or is_block, name
        assert pkgutil.resolve_name(name).__doc__, f"help() has nothing on {name}"


def test_every_documented_name_exists():
    for name in documented_names():
        pkgutil.resolve_name(name)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text(encoding="utf-8"))
    for name, anchor in links:
        text = (page.parent / (name or page.name)).read_text(encoding="utf-8")
        headings = re.findall(r"^#+ (.+)", text.lower(), re.MULTILINE)
        anchors = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
        assert not anchor or anchor in anchors, name


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
