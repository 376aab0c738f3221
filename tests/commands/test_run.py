import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from pathlib import Path

import nbformat
import pandas as pd
import psutil
import pytest

import reportkit
from reportkit.blocks import MIME
from reportkit.commands.notebooks import find_template
from reportkit.publish.run.kernel import Kernel
from reportkit.publish.run.plan import make_job
from reportkit.publish.scratch import clear_abandoned_scratch, scratch_folder
from reportkit.publish.terminal import as_typed
from tests.publish.samples import SVG, code, contents_of, pages, save, text

PARAMETERS = code("", "parameters")


def test_a_report_in_an_awkward_place_with_a_stale_kernelspec(here, command):
    stale = here / "jupyter" / "kernels" / "python3"
    stale.mkdir(parents=True)
    (stale / "kernel.json").write_text('{"argv": ["no-such-python"], "language": "python"}')
    (here / "csv.py").write_text("raise ImportError('a neighbour shadowed a library')")
    (place := here / "{2024} résultats").mkdir()
    (here / "towns.csv").rename(place / "{year} towns.csv")
    arguments = "run", "../own.ipynb", "{year} towns.csv", "--edition", "audit,publish"
    done = command(*arguments, cwd=place, env={"JUPYTER_PATH": str(here / "jupyter")})

    assert done.returncode == 0, done.stderr
    assert done.stderr.split() == ["Starting", "Rank", "Typesetting"]
    for words in ("There are 3 towns.", "Take care: Towns differ", str(Path("outputs/own"))):
        assert words in done.stdout
    files = contents_of(place / "outputs" / "own")
    manifest = json.loads(files.pop("manifest.json"))
    assert set(files) == {
        *("report.html", "report.pdf", "audit.html", "audit.pdf"),
        *("report.ipynb", "ranks.csv", "ranks.xlsx"),
    }
    assert manifest["outputs"] == {name: sha256(files[name]).hexdigest() for name in files}
    table = (place / "{year} towns.csv").read_bytes()
    assert manifest["inputs"] == {"{year} towns.csv": sha256(table).hexdigest()}
    assert (manifest["results"], manifest["parameters"]["factor"]) == ({"units": 3}, 1.0)
    assert "There are 3 towns." in pages(files["report.pdf"])[0]


def test_ordinary_outputs_come_out_with_no_trace_of_this_machine(here, capsys):
    (here / "helper.py").write_text("ANSWER = 42")
    (here / "a b.svg").write_text(SVG)
    source = """
        import os, sys, warnings, helper
        import matplotlib.pyplot as plt, pandas as pd
        from IPython.display import Markdown
        from tqdm import tqdm
        for _ in tqdm(range(3), desc="Drawing", leave=False):
            print(helper.ANSWER, data, os.getcwd(), object(), flush=True)
        warnings.warn("Mind " + "the gap")
        display(Markdown("**Bold** words"), pd.read_csv(data, usecols=["id", "town"]).style)
        slider = {"application/vnd.jupyter.widget-view+json": {"model_id": os.urandom(8).hex()}}
        display(slider | {"text/plain": "Slider()"}, slider | {"text/html": "A still"}, raw=True)
        plt.plot([1, 2])
    """
    own = save(
        here / "plain.ipynb",
        code("data = extra = None", "parameters"),
        code(source),
        text("![A wedge](a%20b.svg)"),
    )
    first, second = (
        reportkit.run(own, "towns.csv", out=out, extra=here / "helper.py").folder for out in "ab"
    )
    files = contents_of(first)

    assert files == contents_of(second)
    assert "Mind the gap" in capsys.readouterr().err
    for content in files.values():
        assert str(here).encode() not in content and b"Mind the gap" not in content
    published = nbformat.reads(files["report.ipynb"].decode(), 4)
    nbformat.validate(published)
    assert published.cells[1].source == "# Parameters\ndata = 'towns.csv'\nextra = 'helper.py'\n"
    assert published.cells[2].outputs[0].text == "42 towns.csv . <object object>\n" * 3
    assert not re.search(rb"papermill|stderr|\d\d:\d\d:\d\d", files["report.ipynb"])
    page = files["report.html"].decode()
    assert "<strong>Bold</strong>" in page and '<img class="picture"' in page and ">Ash" in page
    assert "A still" in page and "Slider()" not in page
    assert "Line2D" not in page and 'alt="A wedge"' in page
    assert "Bold words" in pages(files["report.pdf"])[0]


def test_the_published_notebook_runs_again_beside_its_data(here):
    first = reportkit.run("own.ipynb", "towns.csv", factor=2, formats="html").folder
    (here / "towns.csv").rename(first / "towns.csv")
    again = reportkit.run(first / "report.ipynb", out="again", formats=["html"], publisher="Us")
    assert (again.folder / "ranks.csv").read_bytes() == (first / "ranks.csv").read_bytes()
    with pytest.raises(reportkit.InputError, match=r"would overwrite report\.ipynb"):
        reportkit.run(first / "report.ipynb", out=first)


def test_a_data_frame_leaves_no_file_behind(here):
    frame = pd.DataFrame(
        {"id": ["007"], "town": ["Oak"], "score": [0.1 + 0.2], "secret": ["xyzzy"]}
    )
    report = reportkit.run("own.ipynb", frame.set_index("id"), formats="html")
    files = contents_of(report.folder)
    assert (report.results, report.headline) == ({"units": 1}, "There are 1 towns.")
    assert b"007,Oak,0.30000000000000004" in files["ranks.csv"]
    assert not any(b"xyzzy" in content or b"reportkit-" in content for content in files.values())


def test_values_reach_the_notebook_as_typed(here, cli):
    names = "focus = None\nwhere = None\ndate = None\nnote = ''\nsum = True\ntimes = 1"
    show = "print([focus, where, date, note, sum, times])"
    save(here / "sub" / "echo.ipynb", code(names, "parameters"), code(show))
    (here / "sub" / "a.yaml").write_text("template: echo.ipynb\ndate: 2024-03-01\ntimes: 5\n")
    typed = {"focus": "01001", "where": "year=2019_20", "note": '"\\é\n', "sum": "no", "times": "7"}
    options = [word for pair in typed.items() for word in ("-p", *pair)]
    assert cli("run", "sub/a.yaml", "--format", "html", *options)[0] == 0
    printed = nbformat.read("outputs/a/report.ipynb", 4).cells[-1].outputs[0].text
    assert printed == f"{['01001', 'year=2019_20', '2024-03-01', typed['note'], False, 7]}\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("expected-rank -p levle 0.9", "Did you mean 'level'?"),
        ("expected-rank -p level 95", "level cannot be '95'"),
        ("expected-rank -p seed 1 -p seed 2", "seed is given twice"),
        ("expected-rnak", "Did you mean 'expected-rank'?"),
        ("towns.csv", "If it is your table, name a template before it"),
        ("expected-rank --edition adit", "Did you mean 'audit'?"),
        ("expected-rank --format odt", "Choose from html, pdf, docx"),
        ("expected-rank --format html,docx --edition audit", "--edition publish,audit"),
        ("expected-rank --format docx --edition publish,teach", "For teach, add another format"),
        ("own.ipynb nowhere.csv", "There is no file"),
        ("own.ipynb -p factr 2 towns.csv", "Did you mean 'factor'?"),
        ("own.ipynb towns.csv -p factor two", "like its default, 1.0"),
        ("own.ipynb towns.csv -p colour red", "colour cannot be 'red'"),
        ("own.ipynb towns.csv -p logo towns.csv", "not a PNG, JPEG or SVG"),
        ("own.ipynb towns.csv --out towns.csv", "is a file"),
        ("own.ipynb towns.csv --out mine", "would overwrite report.html"),
        ("own.ipynb towns.csv -p group region --each score", "unit, name or group column"),
        ("bare.ipynb", "no code cell tagged 'parameters'"),
        ("tagged.ipynb", "unknown tag 'audti'. Did you mean 'audit'?"),
        ("twice.ipynb", "several cells tagged 'parameters'"),
        ("broken.ipynb", "not a Jupyter notebook"),
        ("absent.ipynb", "Cannot read"),
        ("nameless.yaml", "needs a line such as 'template:"),
    ],
)
def test_a_mistake_is_refused_before_a_kernel_starts(here, cli, monkeypatch, arguments, message):
    monkeypatch.setattr(Kernel, "__enter__", lambda _: pytest.fail("a kernel started"))
    save(here / "bare.ipynb", code("1"))
    save(here / "tagged.ipynb", PARAMETERS, code("1", "hide-input"), code("1", "audti"))
    save(here / "twice.ipynb", PARAMETERS, PARAMETERS)
    (here / "broken.ipynb").write_text("[]")
    (here / "nameless.yaml").write_text("level: 0.9")
    (here / "mine").mkdir()
    (here / "mine" / "report.html").write_text("mine")
    status, printed = cli("run", *arguments.split())
    assert status == 2 and message in printed, printed


@pytest.fixture
def previous(here):
    save(here / "fine.ipynb", PARAMETERS, text("Fine."))
    return contents_of(reportkit.run("fine.ipynb", out="out", formats="html").folder)


def test_a_failed_run_leaves_the_previous_report_and_no_kernel(here, cli, previous):
    before = set(psutil.Process().children())
    for source, expected, message in [
        (
            "import reportkit; raise reportkit.InputError('Row 3 is bad.')",
            2,
            "reportkit: Row 3 is bad.",
        ),
        ("1 / 0", 1, "failed in cell 3 of bad.ipynb, under 'Fit'"),
        ("import sys; sys.exit(0)", 1, "called exit in cell 3"),
        ("import os; os._exit(0)", 1, "kernel died in cell 3"),
    ]:
        save(
            here / "bad.ipynb",
            PARAMETERS,
            text("## Fit"),
            code(source, "raises-exception"),
            code("2"),
        )
        status, printed = cli("run", "bad.ipynb", "--out", "out", "-q")
        assert status == expected and message in printed, printed
        assert ("Traceback" in printed) == (source == "1 / 0")
        assert contents_of(here / "out") == previous
        assert set(psutil.Process().children()) <= before


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGKILL", None)])
def test_an_interrupted_run_leaves_the_previous_report_and_no_kernel(
    here, previous, stop, monkeypatch
):
    # The match holds the interpreter's lock, so no thread of the kernel's can end it.
    busy = "import os, re\nos.mkdir(f'pid-{os.getpid()}')\nre.match('(a+)+b', 'a' * 34)"
    (temporary := here / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    save(here / "slow.ipynb", PARAMETERS, code(busy))
    arguments = [sys.executable, "-m", "reportkit", "run", "slow.ipynb", "--out", "out", "-q"]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as run:
        while not (marks := list(here.glob("pid-*"))):
            assert run.poll() is None, run.stderr.read()
            time.sleep(0.05)
        kernel = psutil.Process(int(marks[0].name.removeprefix("pid-")))
        run.send_signal(stop)
        try:
            printed = run.communicate(timeout=60)[1]
        finally:
            run.kill()  # or a failure would wait for the match
    assert run.returncode != 0
    if stop != signal.SIGKILL:
        assert printed == "reportkit: Interrupted. No report was left half written.\n"
    deadline = time.monotonic() + 30 * (stop == signal.SIGKILL)  # then the kernel must notice
    while kernel.is_running() and kernel.status() != psutil.STATUS_ZOMBIE:
        assert time.monotonic() < deadline, "the kernel is still running"
        time.sleep(0.1)
    assert contents_of(here / "out") == previous
    assert any(temporary.iterdir()) == (stop == signal.SIGKILL)
    with scratch_folder() as in_use:
        clear_abandoned_scratch()
        assert list(temporary.iterdir()) == [in_use.parent]


def test_printed_words_and_blocks_keep_their_order_and_a_block_can_be_replaced(here):
    shown = """
        import gc
        from IPython.display import clear_output
        from reportkit.blocks import Prose

        display(Prose(paragraphs=["cleared"]))
        clear_output(wait=True)
        display(Prose(paragraphs=["a"]))
        print("b", gc.isenabled())
        display(Prose(paragraphs=["c"]))
        print("d")
    """
    save(here / "order.ipynb", PARAMETERS, code(shown))
    folder = reportkit.run("order.ipynb", formats="html", quiet=True).folder
    outputs = nbformat.read(folder / "report.ipynb", 4).cells[-1].outputs
    said = [each.get("text") or each.data[MIME]["paragraphs"][0] for each in outputs]
    assert said == ["a", "b True\n", "c", "d\n"]


def test_reports_made_at_once_keep_to_themselves(here):
    def make(factor):
        options = {"out": f"out-{factor}", "formats": "html", "quiet": True}
        return reportkit.run("own.ipynb", "towns.csv", factor=factor, **options).folder

    with ThreadPoolExecutor(6) as pool:
        for factor, folder in enumerate(pool.map(make, range(6))):
            assert pd.read_csv(folder / "ranks.csv")["estimate"][0] == 1.5 * factor


def test_inputs_of_one_name_are_told_apart_without_their_paths():
    files = {"data": "/private/2019/a.csv", "logo": "/private/2020/a.csv"}
    roles = {"events": "e", "trials": "t", "better": "higher"}
    job = make_job(find_template("expected-rank"), files | roles)
    assert job.public(job.given) == {"data": "2019/a.csv", "logo": "2020/a.csv"} | roles


def test_a_parameter_given_as_an_option_is_pointed_to_p(cli, capsys):
    with pytest.raises(SystemExit, match="2"):
        cli("run", "expected-rank", "table.csv", "--better", "lower")
    assert "-p NAME VALUE" in capsys.readouterr().err


def test_progress_does_not_announce_exercises(here, cli):
    cells = text("## Rank"), code("1"), text("## Exercise"), code("2", "answer")
    save(here / "steps.ipynb", PARAMETERS, *cells)
    status, printed = cli("run", "steps.ipynb", "--format", "html")
    assert status == 0 and "Rank" in printed and "Exercise" not in printed


def test_an_input_that_changes_during_the_run_stops_it_even_with_no_hash_to_publish(here):
    parameters = code("data = None\nsuppress_below = 6", "parameters")
    save(here / "meddle.ipynb", parameters, code("open(data, 'a').write('x')"))
    with pytest.raises(reportkit.InputError, match=r"towns\.csv changed while"):
        reportkit.run("meddle.ipynb", "towns.csv", formats="html")


@pytest.mark.parametrize(
    ("system", "typed"),
    [("linux", ["a.yaml", "'R&D 1.yaml'"]), ("win32", ["a.yaml", '"R&D 1.yaml"'])],
)
def test_a_suggested_command_is_quoted_for_the_shell(monkeypatch, system, typed):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", system)
        assert [as_typed("a.yaml"), as_typed("R&D 1.yaml")] == typed


def test_a_scratch_file_that_was_open_goes_with_the_next_run(tmp_path, monkeypatch):
    def unlink(path, real=os.unlink, **options):
        if str(path).endswith("rows.csv"):
            raise PermissionError("It is being used by another process")
        real(path, **options)

    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with monkeypatch.context() as patch:
        patch.setattr(os, "unlink", unlink)
        with scratch_folder() as folder:
            (folder / "rows.csv").write_text("private")
        clear_abandoned_scratch()  # and it is still open
    assert (folder / "rows.csv").exists()
    clear_abandoned_scratch()
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such limit")
def test_a_batch_on_many_cores_keeps_within_the_limit_on_open_files(here):
    script = """
import os, resource, sys
from reportkit.commands.main import main
resource.setrlimit(resource.RLIMIT_NOFILE, (185, 185))
os.sched_getaffinity = lambda _: set(range(8))
sys.exit(main("run rank-intervals --each unit --format html -p draws 500 -q --out out".split()))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    assert len(list(here.glob("out/reports/*/report.html"))) == 13


def test_half_an_emoji_in_a_template_does_not_stop_its_report(here, cli):
    notebook = here / "own.ipynb"
    notebook.write_bytes(notebook.read_bytes().replace(b"## Rank", rb"## Rank \ud83d"))
    status, printed = cli("run", "own.ipynb", "towns.csv", "--out", "out", "--format", "html")
    assert status == 0, printed
    assert "## Rank ?" in (here / "out" / "report.ipynb").read_text("utf-8")
