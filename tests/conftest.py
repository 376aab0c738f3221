import ast
import gc
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pytest

from reportkit.analyst import BATCH
from reportkit.bundled import TEMPLATES
from reportkit.commands import each
from reportkit.commands.notebooks import find_template
from reportkit.publish.edition.data_files import to_csv
from reportkit.publish.output.folder import write_folder
from reportkit.publish.output.manifest import Manifest, Recipe
from reportkit.publish.run.build import Built
from reportkit.publish.run.plan import make_job

SHARED = Path(__file__).resolve().parents[2] / "shared"
gc.set_threshold(50_000)  # as in the command and its kernels


@pytest.fixture(scope="session", autouse=True)
def interruptible():
    """A shell's background job ignores SIGINT, as would the commands that the tests interrupt."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and reference results that sits beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("needs the reference data in ../shared")
    return SHARED


@pytest.fixture(autouse=True)
def links_or_skip(monkeypatch):
    """Windows lets only administrators and developers make symbolic links."""

    def symlink_to(link, target, real=Path.symlink_to):
        with suppress(OSError):
            real(link, target, Path(target).is_dir())
        if not link.is_symlink():
            pytest.skip("needs the right to make symbolic links")

    if sys.platform == "win32":
        monkeypatch.setattr(Path, "symlink_to", symlink_to)


@pytest.fixture(scope="session")
def command():
    """Run the real command: command("run", "expected-rank", cwd=folder)."""

    def run(*arguments, cwd=None, env=None):
        return subprocess.run(
            [sys.executable, "-P", "-m", "reportkit", *map(str, arguments)],
            cwd=cwd,
            env=os.environ | (env or {}),
            capture_output=True,
            text=True,
            timeout=900,
        )

    return run


@pytest.fixture(scope="module")
def browser():
    """Chromium; by choice its headless shell, which opens a page in under half the time."""
    found = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    if not (chromium := os.environ.get("CHROMIUM") or found):
        pytest.skip("needs chromium on the PATH, or named by CHROMIUM")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, tmp_path):
    """Open a page that has been sent alone. It may complain of nothing, and ask for nothing
    but the files said to be `beside` it."""
    complaints, opened = [], []

    def open_page(content, width=1280, at="", beside=(), height=800, **options):
        (path := tmp_path / "page.html").write_text(content, "utf-8")

        def is_fault(note):
            return note.type == "error" and not note.location["url"].endswith(tuple(beside))

        page = browser.new_page(viewport={"width": width, "height": height}, **options)
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("dialog", lambda dialog: complaints.append(dialog.message))
        page.on("console", lambda note: is_fault(note) and complaints.append(note.text))
        local = (path.as_uri(), "data:", "blob:", *((tmp_path / n).as_uri() for n in beside))
        page.on("request", lambda r: r.url.startswith(local) or complaints.append(r.url))
        page.goto(path.as_uri() + at)
        opened.append(page)
        return page

    yield open_page
    for page in opened:
        page.close()
    assert not complaints


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI everything a test needs is installed, so a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"A test may not skip in CI: {report.longrepr}"
    return report


@pytest.fixture
def blocks_of(tmp_path, monkeypatch, request):
    """Run a template's cells in this process, on a DataFrame, and return the blocks it shows.

    It is much quicker than a kernel. With `draw=False` figures are built but not rendered.
    `edits` replaces pieces of the cells' code, as a user might in a copy.
    `by_cell` gives a list for each code cell. `audit_only` skips the cells of other editions.
    `publish_only`, which is also a mark, skips what only those show.
    """

    def run(
        template,
        frame=None,
        *,
        draw=True,
        edits=None,
        by_cell=False,
        audit_only=False,
        publish_only=None,
        **parameters,
    ):
        shown, cells, is_computed = [], [], False
        if publish_only is None:
            publish_only = request.node.get_closest_marker("publish_only")
        if frame is not None:
            parameters["data"] = str(tmp_path / "table.csv")
            frame.to_csv(parameters["data"], index=False)
        namespace = {}
        with monkeypatch.context() as patch:
            patch.setattr("IPython.display.display", lambda *blocks: shown.extend(blocks))
            if not draw:
                patch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)
            for cell in nbformat.v4.reads((TEMPLATES / f"{template}.ipynb").read_bytes()).cells:
                tags = cell.metadata.get("tags", [])
                is_shared = "teach" in tags or not {"audit", "parameters"} & {*tags}
                if cell.cell_type != "code" or (audit_only and is_shared):
                    continue
                is_computed |= "summary" in tags
                if publish_only and is_computed and {"audit", "teach"} & {*tags}:
                    cells.append([])
                    continue
                for old, new in (edits or {}).items():
                    cell.source = cell.source.replace(old, new)
                *steps, last = ast.parse(cell.source).body
                exec(compile(ast.Module(steps, []), template, "exec"), namespace)
                if isinstance(last, ast.Expr):
                    shown.append(eval(ast.unparse(last), namespace))
                else:
                    exec(ast.unparse(last), namespace)
                if "parameters" in tags:
                    namespace.update(parameters)
                if "ranks" in tags and not namespace["settings"].show_ranks:
                    shown.clear()  # as in every file
                cells.append([block for block in shown if block is not None])
                shown.clear()
        return cells if by_cell else [block for blocks in cells for block in blocks]

    return run


@pytest.fixture
def batch_of(blocks_of, tmp_path, monkeypatch):
    """As `blocks_of`, under --each. It gives the main report's blocks, the subjects, and a maker
    of each one's sheet."""
    monkeypatch.setenv(BATCH, "yes")

    def batch(template, frame=None, by="unit", *, draw=False, **parameters):
        blocks = blocks_of(template, frame, draw=False, **parameters)
        outputs = [{"data": block._repr_mimebundle_()} for block in blocks]
        notebook = {"cells": [{"outputs": outputs}]}
        job = SimpleNamespace(origin={"each": by})
        main, subjects = each.with_summaries(Built(notebook, {}, Manifest.model_construct(), job))
        (path := tmp_path / "summaries.json").write_bytes(main.files[each.SUMMARIES])

        def sheet(focus):
            return blocks_of("sheet", draw=draw, summaries=str(path), by=by, focus=focus)

        return blocks, [subject.value for subject in subjects.values()], sheet

    return batch


@pytest.fixture
def edition_of(blocks_of, tmp_path):
    """As `blocks_of`, but it gives a folder with the data files and manifest, for `previous`."""

    def publish(template, frame=None, folder="first", **parameters):
        blocks = blocks_of(template, frame, draw=False, publish_only=True, **parameters)
        files = {f"{b.name}.csv": to_csv(b.columns) for b in blocks if b.kind == "dataset"}
        given = parameters | ({} if frame is None else {"data": tmp_path / "table.csv"})
        job = make_job(find_template(template), given)
        manifest = Manifest(**Recipe.of(job).model_dump()).listing(files)
        write_folder(tmp_path / folder, files, manifest)
        return tmp_path / folder

    return publish
