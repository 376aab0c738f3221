"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
SAVED_AS = re.compile(r"# ([\w-]+\.\w+)\n")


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
        elif kind == "python":
            script.append(text)
        for words in commands_in(text) if kind == "sh" else ():
            done = command(*words, cwd=tmp_path, env=environment)
            assert done.returncode == 0, f"{words}: {done.stderr}"
    done = subprocess.run(
        [sys.executable, "-c", "\n".join(script)], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
