"""A user's own copy of a template, with its `parameters` cell edited."""

import json
from pathlib import Path

import pytest

import reportkit
from reportkit.bundled import INPUTS, TEMPLATES
from reportkit.commands.notebooks import find_template
from reportkit.notebook.session import from_notebook
from reportkit.parameters import TEMPLATE_NAMES, Parameters, names_for
from reportkit.publish.output.folder import write_folder
from reportkit.publish.output.manifest import Manifest, Recipe, digest, read_manifest
from reportkit.publish.request.parameters_cell import Computed, assignments, public_source
from reportkit.publish.request.template import (
    Template,
    is_parameters,
    source_of,
    without_mark,
)
from reportkit.publish.run.kernel import Kernel
from reportkit.publish.run.plan import make_job
from tests.publish.samples import code, contents_of, save

ROLES = 'unit = "id"\nevents = "deaths"\ntrials = "cases"\nbetter = "lower"\n'
FIRST_STEP = code("""
    from reportkit.notebook.session import from_notebook
    settings = from_notebook("expected-rank", globals())
""")
SHOW = code("print(open(settings.data).read(), settings.level)")
QUICK = "--format", "html", "-q"


def copy_of(template, folder, lines):
    notebook = json.loads((TEMPLATES / f"{template}.ipynb").read_bytes())
    cell = next(filter(is_parameters, notebook["cells"]))
    cell["source"] = f"{source_of(cell)}\n{lines}"
    (path := folder / f"{template}.ipynb").write_text(json.dumps(notebook))
    return path


def short_copy(path, lines, before=(), after=()):
    """Only the first step of a template, which is all that the runner deals with."""
    return save(path, code(ROLES + lines, "parameters"), *before, FIRST_STEP, SHOW, *after)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('exlude = "0001"', "no parameter 'exlude'. Did you mean 'exclude'?"),
        ("levle = 0.8", "Did you mean 'level'?"),
        ("Level = 0.8", "Did you mean 'level'?"),
        ("confidence = 0.8", "no parameter 'confidence'"),
        ("target = 0.2", "belongs to rank-intervals"),
        ("level = 95", "level cannot be '95'"),
    ],
)
def test_a_mistake_in_the_cell_is_refused_at_once(here, cli, monkeypatch, line, message):
    monkeypatch.setattr(Kernel, "__enter__", lambda _: pytest.fail("a kernel started"))
    status, printed = cli("run", copy_of("expected-rank", here, line))
    assert status == 2 and message in printed, printed


def test_in_jupyterlab_a_misspelling_is_refused_until_it_is_mended():
    namespace = {}

    def run(source):
        exec(source, namespace)

    cell = "import reportkit\nreportkit.new_run(globals())\ndata = None\n"
    run(cell + "cutoff = 3")
    assert from_notebook("expected-rank", namespace).level == 0.95
    run("units = 5; levels = [0.8]; name = None")  # a later cell of the user's own
    run(cell + "levle = 0.8")
    with pytest.raises(reportkit.InputError, match="Did you mean 'level'"):
        from_notebook("expected-rank", namespace)
    run(cell + "level = 0.8")
    assert from_notebook("expected-rank", namespace).level == 0.8


@pytest.mark.parametrize("is_ours", [True, False])
def test_a_published_notebook_finds_our_example_but_never_takes_it_for_a_user_s_table(
    here, cli, monkeypatch, is_ours
):
    table = (INPUTS / "dutch_ivf_2004.csv").read_bytes()
    (here / "dutch_ivf_2004.csv").write_bytes(table if is_ours else table.replace(b"639", b"539"))
    short_copy(here / "mine.ipynb", "data = None")
    assert cli("run", "mine.ipynb", "dutch_ivf_2004.csv", "--out", "out", *QUICK)[0] == 0
    assert cli("verify", "out", "--template", "out/report.ipynb", "-q")[0] == 0
    monkeypatch.chdir(here / "out")
    status, printed = cli("run", "report.ipynb", *QUICK)
    namespace = find_template("report.ipynb").carried | {"better": "higher"}  # as in JupyterLab
    if is_ours:
        assert status == 0, printed
        assert Path(from_notebook("expected-rank", namespace).data).parent == INPUTS
    else:
        assert status == 2 and "There is no file dutch_ivf_2004.csv" in printed
        with pytest.raises(reportkit.InputError, match="Put it there, beside the notebook"):
            from_notebook("expected-rank", namespace)


def test_a_name_that_a_notebook_never_hands_over_stays_its_own(here, cli):
    cell = """
        score = 1
        age = 2.0
        status = "open"
        style = "plain"
        text = None
        unit = 1
        date = 2020
        colour = "red"
        seed = None
        title = "Ours"
    """
    show = "print([score * 2, age, status, style, text, unit * 2, date + 1, colour, seed])"
    save(here / "mine.ipynb", code(cell, "parameters"), code(show))
    (here / "a.yaml").write_text("template: mine.ipynb\nstyle: bold\nage: 40\n")
    typed = "score 4", "status shut", "text a/b", "unit 3", "date 2021", "colour blue", "seed 5"
    options = [word for pair in typed for word in ("-p", *pair.split())]
    status, printed = cli("run", "a.yaml", "--out", "out", *options, *QUICK)
    assert status == 0, printed
    published = json.loads((here / "out/report.ipynb").read_bytes())
    values = [8, 40.0, "shut", "bold", "a/b", 6, 2022, "blue", 5]
    assert published["cells"][-1]["outputs"][0]["text"] == f"{values}\n"
    assert published["metadata"]["reportkit"] == {"title": "Ours"}
    assert cli("verify", "out", "--template", "out/report.ipynb", "-q")[0] == 0


def test_no_later_name_can_take_over_a_notebook_s_parameter(here):
    names = [*Parameters.model_fields]
    cell = code("\n".join(f"{name} = 0.5" for name in names), "parameters")
    template = find_template(str(save(here / "mine.ipynb", cell, code(", ".join(names)))))
    assert make_job(template, dict.fromkeys(names, "7")).given == dict.fromkeys(names, 7.0)


def test_a_status_that_no_cell_reads_is_meant_for_the_report(here):
    path = save(here / "mine.ipynb", code('status = "Draft"', "parameters"))
    assert make_job(find_template(str(path)), {}).settings.status == "Draft"


@pytest.mark.parametrize("template", TEMPLATE_NAMES)
def test_a_copy_records_what_its_template_would(here, template):
    ours = make_job(Template.read(TEMPLATES / f"{template}.ipynb", built_in=True), {"draws": 300})
    copy = make_job(Template.read(copy_of(template, here, "draws = 300"), built_in=False), {})
    assert (copy.parameters, copy.files) == (ours.parameters, ours.files)
    assert copy.parameters["seed"] == 2009
    # Nor may our own cells do what would stop a user's.
    steps = [c for c in copy.template.cells if c["cell_type"] == "code" and not is_parameters(c)]
    fixed = {n for c in steps for n, value in assignments(source_of(c)) if value is not Computed}
    assert fixed.isdisjoint(names_for(template))


@pytest.mark.parametrize(
    "lines",
    [
        'data = "{here}/private/towns.csv"  # not "{here}/private/old.csv"',
        'import pathlib\nhome = "{here}"\ndata = pathlib.Path(home) / "private" / "towns.csv"',
    ],
)
def test_data_named_in_the_cell_are_recorded_found_again_and_never_located(here, cli, lines):
    (here / "private").mkdir()
    (here / "towns.csv").rename(here / "private" / "towns.csv")
    short_copy(here / "mine.ipynb", lines.format(here=here) + "\nlevel = 1 - 0.25")
    assert cli("run", "mine.ipynb", "--edition", "audit", "--out", "out", *QUICK)[0] == 0
    for content in contents_of(here / "out").values():
        assert here.name.encode() not in content and b"private" not in content
    manifest = read_manifest(here / "out")
    assert len(manifest.inputs["towns.csv"]) == 64
    assert (manifest.seed, manifest.parameters["level"]) == (2009, 0.75)

    status, printed = cli("verify", "out", "--template", "out/report.ipynb", "-q")
    assert status == 0, printed
    (here / "private" / "towns.csv").unlink()
    (here / "other.csv").write_text("id\n1\n")
    status, printed = cli("verify", "out", "--template", "mine.ipynb", "--data", "other.csv", "-q")
    assert status == 1 and "The input towns.csv differs" in printed, printed
    assert "The template" not in printed


@pytest.mark.parametrize(
    ("source", "public"),
    [
        (r'old = r"C:\Users\me\a b.csv"', 'old = r"a b.csv"'),
        (r'old = "\\\\server\\share\\a.csv"', 'old = "a.csv"'),
        ('home = "~/secret/"', 'home = "./"'),
        ('é = 1; data = x = (\n  "raw/" + "a.csv")', "é = 1; data = x = (\n  'a.csv')"),
        ('per = "/1000"\nsource = "https://a.org/b/c"', None),
    ],
)
def test_the_published_cell_has_no_path_of_any_system(source, public):
    assert public_source(source, {"data": "a.csv"}, ()) == (public or source)


def test_a_parameter_that_is_set_again_stops_the_run(here, cli):
    again = [code("level = 0.8")]
    short_copy(here / "early.ipynb", 'data = "towns.csv"', before=again)
    short_copy(here / "late.ipynb", 'data = "towns.csv"', after=again)
    save(here / "plain.ipynb", code("level = 0.9", "parameters"), code("%time 1\nlevel = 0.8"))
    for name, cell in (("early", 2), ("late", 4), ("plain", 2)):
        status, printed = cli("run", f"{name}.ipynb", *QUICK)
        assert status == 2 and f"level is set again in cell {cell} of {name}.ipynb" in printed
    assert not (here / "outputs").exists()


def test_working_on_a_parameter_or_reusing_a_spent_name_is_no_fault(here, cli):
    own = code("""
        for name in "ab":
            unit = name
        factor = factor * 2
        if note is None:
            note = "none"
        print(factor)
    """)
    lines = 'data = "towns.csv"\nfactor = 1\nnote = None\nkey = "xyz" + "zy"'
    short_copy(here / "mine.ipynb", lines, after=[own, code("assert key")])
    status, printed = cli("run", "mine.ipynb", "-p", "factor", "21", "--out", "out", *QUICK)
    assert status == 0, printed
    assert read_manifest(here / "out").parameters["factor"] == 21
    assert b"xyzzy" not in (here / "out" / "manifest.json").read_bytes()


def test_our_template_does_not_replace_the_report_of_its_namesake(here, cli):
    short_copy(here / "rank-intervals.ipynb", 'data = "towns.csv"')
    assert cli("run", "rank-intervals.ipynb", *QUICK)[0] == 0
    before = contents_of(here / "outputs")
    status, printed = cli("run", "rank-intervals")
    assert status == 2 and "holds a report made by rank-intervals.ipynb" in printed
    assert contents_of(here / "outputs") == before


def test_the_example_does_not_replace_a_report_on_the_user_s_data(here, cli):
    job = make_job(find_template("expected-rank"), {"data": "towns.csv", "better": "lower"})
    write_folder(here / "outputs/expected-rank", {}, Manifest(**Recipe.of(job).model_dump()))
    status, printed = cli("run", "expected-rank")
    assert status == 2 and "holds a report on towns.csv" in printed


@pytest.mark.parametrize("template", TEMPLATE_NAMES)
def test_no_cell_opens_with_a_banner_or_tests_for_ranks(template):
    for cell in find_template(template).cells:
        assert source_of(cell) == without_mark(source_of(cell))
        assert "settings.show_ranks" not in source_of(cell)


def test_sum_is_a_parameter_and_a_function_and_data_may_be_a_frame(here, cli):
    lines = 'import pandas as pd\ndata = pd.read_csv("towns.csv").head(2)'
    own = code("assert sum([1, 2]) == 3 and len(data) == 2")
    used = code("assert settings.sum and len(pd.read_csv(settings.data)) == 2")
    short_copy(here / "mine.ipynb", lines, before=[own], after=[own, used])
    status, printed = cli("run", "mine.ipynb", "-p", "sum", "yes", "--out", "out", *QUICK)
    assert status == 0, printed
    manifest = read_manifest(here / "out")
    assert manifest.parameters["sum"] is True and manifest.parameters["data"] == "data.csv"
    rows = "".join((here / "towns.csv").read_text("utf-8").splitlines(keepends=True)[:3])
    assert manifest.inputs == {"data.csv": digest(rows.encode())}
    assert b"reportkit-" not in (here / "out/report.ipynb").read_bytes()
    (here / "data.csv").write_bytes(rows.encode())
    status, printed = cli("verify", "out", "--template", "mine.ipynb", "-q")
    assert status == 0, printed

    for name, line in (("sum", "sum = True"), ("data", "data.loc[0, 'score'] = 9")):
        short_copy(here / "again.ipynb", lines, before=[code(line)])
        status, printed = cli("run", "again.ipynb", *QUICK)
        assert status == 2 and f"{name} is set again in cell 2" in printed, printed


def test_a_copy_with_its_own_model_has_a_whole_manifest_and_its_own_method(here, command):
    path = copy_of("expected-rank", here, "draws = 300")
    notebook = json.loads(path.read_bytes())
    (cell,) = (cell for cell in notebook["cells"] if "= steps.true_levels(" in source_of(cell))
    cell |= code("""
        class Halved(models.Posterior):
            name = "Halved"
            assumptions = "Each clinic is moved half of the way to the mean."

            def draws(self, count, seed):
                rng = np.random.default_rng(seed)
                yield rng.normal((theta + mu) / 2, s2**0.5, (count, len(s2)))

        posterior = Halved(model)
    """)
    path.write_text(json.dumps(notebook))
    done = command("run", path.name, "--out", "out", "--edition", "publish,teach", *QUICK, cwd=here)
    assert done.returncode == 0, done.stderr
    manifest = read_manifest(here / "out")
    ours = Recipe.of(make_job(find_template("expected-rank"), {"draws": 300}))
    assert (manifest.parameters, manifest.inputs) == (ours.parameters, ours.inputs)
    assert manifest.seed == 2009 and manifest.results["units"] == 13
    page = (here / "out/report.html").read_text("utf-8")
    assert "moved half of the way to the mean" in page and "calibrated" not in page.lower()
    assert "Shown only in" not in (here / "out/teach.html").read_text("utf-8")


def test_every_kind_of_input_error_leaves_the_kernel_as_one(here, cli):
    limit = "from reportkit.data.limits import check_limit\ncheck_limit('big.csv', 2, 1, 'rows')"
    save(here / "big.ipynb", code("size = 1", "parameters"), code(limit))
    status, printed = cli("run", "big.ipynb", *QUICK)
    assert status == 2 and "big.csv has more than 1 rows" in printed and "failed" not in printed
