"""A user's day in a real JupyterLab, in headless Chromium. It is one test, to need one server."""

import json
import os
import re
import secrets
import socket
import subprocess
import sys
from itertools import takewhile
from threading import Thread

import pytest
from playwright.sync_api import expect

from reportkit.publish.output.manifest import read_manifest
from tests.publish.samples import contents_of

PATIENCE = 180_000  # milliseconds
COPY = "expected-rank.ipynb"
ROLES = "unit, events, trials, better, draws = 'ward', 'falls', 'beds', 'lower', 200"
OFFLINE = {
    "ServerApp": {"ip": "127.0.0.1", "port_retries": 0},
    "LabApp": {
        "expose_app_in_browser": True,
        "extension_manager": "readonly",
        "news_url": None,
        "check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
    },
}
SETTINGS = {
    "notebook-extension/tracker": {"windowingMode": "none"},  # every cell is in the page
    "apputils-extension/notification": {"fetchNews": "false"},
}


class Lab:
    def __init__(self, page):
        self.page, self.kernel = page, None
        self.notebook = page.locator(".jp-NotebookPanel:visible")

    def js(self, body, value=None):
        names = "const app = window.jupyterapp, panel = app.shell.currentWidget;"
        return self.page.evaluate(f"async (value) => {{ {names} {body} }}", value)

    def open(self, path):
        """All notebooks share a kernel, which saves importing everything again."""
        self.kernel = self.js(
            """
            const kernel = value.kernel ? {id: value.kernel} : {name: 'python3'};
            const opened = await app.commands.execute('docmanager:open', {...value, kernel});
            await opened.context.ready;
            await opened.sessionContext.ready;
            await opened.sessionContext.session.kernel.info;
            app.shell.activateById(opened.id);
            return opened.sessionContext.session.kernel.id;
            """,
            {"path": path, "kernel": self.kernel},
        )
        self.page.wait_for_function(
            "p => jupyterapp.shell.currentWidget?.context?.path == p", arg=path
        )
        self.notebook = self.page.locator(f"#{self.js('return panel.id')}")

    def do(self, command):
        self.js("await app.commands.execute(value)", command)

    def select(self, words):
        """Make active the first cell that holds these words, and give its source."""
        return self.js(
            """
            const sources = panel.content.widgets.map(cell => cell.model.sharedModel.getSource());
            panel.content.activeCellIndex = sources.findIndex(source => source.includes(value));
            return sources[panel.content.activeCellIndex];
            """,
            words,
        )

    def write(self, source):
        self.js("panel.content.activeCell.model.sharedModel.setSource(value)", source)

    def output(self, words):
        return self.notebook.locator(".jp-OutputArea-output", has_text=words)

    def errors(self):
        errors = self.notebook.locator("[data-mime-type='application/vnd.jupyter.stderr']")
        return [text for text in errors.all_inner_texts() if "Error" in text]


@pytest.fixture
def lab(browser, here, tmp_path_factory):
    home, token = tmp_path_factory.mktemp("jupyter"), secrets.token_hex()
    (home / "jupyter_lab_config.json").write_text(json.dumps(OFFLINE))
    for name, values in SETTINGS.items():
        path = home / f"lab/user-settings/@jupyterlab/{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(values))
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    arguments = "lab", "--port", str(port), "--no-browser", "--allow-root"
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "reportkit", *arguments],
        env=os.environ | dict.fromkeys(folders, str(home)) | {"JUPYTER_TOKEN": token},
        stdin=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            log = "".join(takewhile(lambda line: "Control-C" not in line, server.stderr))
            assert f"127.0.0.1:{port}" in log, log
            Thread(target=server.stderr.read, daemon=True).start()  # or the pipe would fill
            page = browser.new_page(viewport={"width": 1280, "height": 1000})
            page.set_default_timeout(PATIENCE)
            (launcher,) = home.glob("jpserver-file-to-run-*.html")  # what a browser is sent to
            page.goto(re.search(r'href="(http://127[^"]+)', launcher.read_text())[1])
            page.wait_for_function("window.jupyterapp?.shell.currentWidget?.context?.isReady")
            yield Lab(page)
            page.close()
        finally:
            server.terminate()


def test_from_the_first_lesson_to_a_verified_report(lab, here, cli):
    assert lab.js("return panel.context.path") == "why-ranks-wobble.ipynb"
    take_a_lesson(lab, here)
    do_an_exercise(lab, cli)

    (here / "private").mkdir()
    rows = (f"Ward {n},{5 + n * 7 % 23},200" for n in range(70))
    (table := here / "private/wards.csv").write_text("\n".join(["ward,falls,beds", *rows]))
    assert cli("lab", COPY, "--copy-only")[0] == 0
    lab.open(COPY)
    cell = f"{lab.select('data = None')}\n{ROLES}"
    lab.write(f"{cell}\nimport pandas as pd\ndata = pd.read_csv('private/wards.csv')")
    lab.do("notebook:insert-cell-below")
    lab.write("print('total', sum([1, 2]))")
    lab.do("notebook:run-all-cells")
    assert not lab.errors() and lab.output("total 3").count() == 1
    read_the_template(lab)
    make_a_mistake(lab, cell)
    hear_of_a_withheld_unit_and_export(lab, here, cell)

    lab.select("data = None")
    lab.write(f"{cell}\nfrom pathlib import Path\ndata = Path({str(table)!r})")
    lab.do("docmanager:save")
    publish(lab, here, cli)


def take_a_lesson(lab, here):
    lab.open(lesson := "why-ranks-wobble.ipynb")
    lab.do("notebook:run-all-cells")
    years, answer = lab.output("Patients a year"), lab.output("the average move is")
    readout = years.locator(".widget-readout").first
    readout.wait_for()
    for stop in ("1,000", "5,000", "20,000"):
        years.locator(".noUi-handle").first.press("ArrowRight")
        expect(readout).to_have_text(stop, timeout=PATIENCE)
    expect(years).to_contain_text("each treats 20,000 patients", timeout=PATIENCE)
    answer.locator("summary").click()
    moved = re.search(r"moves (\S+) places", years.inner_text())[1]
    assert f"of 0%, the average move is {moved}" in answer.inner_text() and not lab.errors()

    lab.do("docmanager:save")
    (here / "reopened.ipynb").write_bytes((here / lesson).read_bytes())
    lab.open("reopened.ipynb")
    still = lab.output("each treats 200 patients").locator("img")
    assert still.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0
    assert "widget-view" not in (here / lesson).read_text("utf-8")


def do_an_exercise(lab, cli):
    assert cli("lab", "shrinkage", "--assignment")[0] == 0
    lab.open("shrinkage.ipynb")
    blank = lab.select("def own_weight")
    for line, told in (
        (stub := "raise NotImplementedError()", "Not yet. Put your code in place"),
        ("return tau / (tau + error)", "Not yet. You used standard deviations"),
        ("return 1 / (1 + (error / tau) ** 2)", "Right: own_weight"),
    ):
        lab.select("def own_weight")
        lab.write(blank.replace(stub, line))
        lab.do("notebook:run-all-cells")
        assert "Traceback" not in lab.output(told).first.inner_text()


def read_the_template(lab):
    league = lab.output("Each bar covers the places")
    bars = league.locator("td:visible", has_text="█")
    assert bars.count() == 60
    league.locator("summary").click()
    assert bars.count() == 70
    (ranks := lab.output("ranks.csv:")).locator("summary").first.click()
    assert "rank_high" in ranks.inner_text()


def make_a_mistake(lab, cell):
    for line, hint in (("exlude = 'Ward 1'", "exclude"), ("sead = 7", "seed")):
        lab.select("data = None")
        lab.write(f"{cell}\n{line}")
        lab.do("notebook:run-all-cells")
        first, *further = lab.errors()
        assert f"Did you mean '{hint}'?" in first and not further
    lab.select("tables.league(")
    lab.do("notebook:run-cell")
    assert not lab.output("Each bar covers the places").count()
    assert lab.output("Not run: mend the error above").count() and len(lab.errors()) == 1


def hear_of_a_withheld_unit_and_export(lab, here, cell):
    rows = (f"Ward {n},{40 + n},400" for n in range(1, 9))
    (here / "few.csv").write_text("\n".join(["ward,falls,beds", "Lonely,5,8", *rows]))
    lab.select("data = None")
    lab.write(f"{cell}\ndata, suppress_below = 'few.csv', 6")
    lab.select("# Expected")
    lab.write("# Falls on our wards")
    lab.do("notebook:run-all-cells")
    told = "Lonely: worse than the average"
    expect(lab.output(told)).to_be_visible(timeout=PATIENCE)
    lab.do("docmanager:save")
    saved = (here / COPY).read_text("utf-8")
    assert "Lonely" in saved and told not in saved and "widget-view" not in saved

    with lab.page.expect_download() as download:
        lab.js(
            "await app.commands.execute('notebook:export-to-format', {format: value})",
            "reportkit-html",
        )
    exported = download.value.path().read_text("utf-8")
    assert "<h1>Falls on our wards</h1>" in exported and told not in exported


def publish(lab, here, cli):
    status, printed = cli("run", COPY, "--format", "html", "--edition", "audit", "-q")
    assert status == 0, printed
    made = contents_of(out := here / "outputs/expected-rank")
    assert not any(here.name.encode() in content for content in made.values())
    assert list(read_manifest(out).inputs) == ["wards.csv"]

    published = "outputs/expected-rank/report.ipynb"
    lab.open(published)
    assert "█" in lab.output("first 60 of 70 rows. Run the notebook").first.inner_text()
    lab.js("await panel.context.save()")  # as autosave does
    assert (here / published).read_bytes() != made["report.ipynb"]
    status, printed = cli("verify", out, "--template", published, "-q")
    assert status == 0, printed
    status, printed = cli("run", "expected-rank")
    assert status == 2 and f"holds a report made by {COPY}" in printed
