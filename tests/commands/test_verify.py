import json
import shutil
import tarfile
from pathlib import Path

import nbformat
import pytest

import reportkit
from reportkit.publish.output.folder import check_free
from reportkit.publish.output.manifest import digest_of_code, read_manifest
from reportkit.publish.run.kernel import Kernel
from tests.publish.samples import contents_of, html, pages, pdf

VERIFY = "verify", "out", "--template", "own.ipynb", "-q"


@pytest.fixture
def out(here):
    return here / reportkit.run("own.ipynb", "towns.csv", out="out", factor=2, quiet=True).folder


def alter(path, old, new):
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new))


def forge(out, **changes):
    """Make the manifest agree with whatever the folder now holds."""
    files = contents_of(out)
    del files["manifest.json"]
    forged = read_manifest(out).model_copy(update=changes).listing(files)
    (out / "manifest.json").write_bytes(forged.to_bytes())


def test_a_sound_report_verifies_wherever_its_data_now_are(here, out, cli):
    before = contents_of(out)
    assert cli(*VERIFY)[0] == 0
    (here / "towns.csv").rename(here / "renamed.csv")
    status, printed = cli(*VERIFY)
    assert status == 2 and "'towns.csv' is needed" in printed
    forge(out, versions=read_manifest(out).versions | {"numpy": "0.1"})
    status, printed = cli(
        "verify", out, "--data", "renamed.csv", "--template", out / "report.ipynb"
    )
    assert status == 0 and "numpy: published 0.1" in printed, printed
    assert contents_of(out) | {"manifest.json": b""} == before | {"manifest.json": b""}


def test_altered_outputs_fail_even_with_hashes_to_match(out, cli):
    alter(out / "ranks.csv", b"Ash,3.0", b"Ash,3.1")
    alter(out / "report.html", b"3 towns", b"4 towns")
    (out / "ranks.xlsx").unlink()
    status, printed = cli(*VERIFY)
    assert status == 1
    assert "ranks.csv does not match its hash" in printed and "ranks.xlsx is missing" in printed

    forge(out, results={"units": 4})
    status, printed = cli(*VERIFY)
    assert status == 1 and "does not match its hash" not in printed
    for words in (
        "ranks.csv, Ash, 01001, estimate: published 3.1, now 3.0.",
        "The result units: published 4, now 3.",
        "report.html, first difference: published There are 4 towns., now There are 3 towns.",
        "ranks.xlsx is not in the manifest",
    ):
        assert words in printed


def test_an_altered_input_cell_fails_and_its_effect_is_named(here, out, cli):
    shutil.copy("towns.csv", "copy.csv")
    alter(here / "copy.csv", b"2.5", b"2.6")
    status, printed = cli(*VERIFY, "--data", "copy.csv")
    assert status == 1 and "The input towns.csv differs" in printed
    assert "estimate: published 5.0, now 5.2." in printed


def test_a_stranger_s_folder_runs_no_code_and_reads_no_path(out, cli, monkeypatch):
    monkeypatch.setattr(Kernel, "__enter__", lambda _: pytest.fail("a kernel started"))
    for template in ("own.ipynb", "out/report.ipynb"):
        forge(out, template=template)
        status, printed = cli("verify", "out")
        assert status == 2 and "--template" in printed
    forge(out, given={"data": "../towns.csv"})
    assert cli(*VERIFY) == (2, "reportkit: The manifest does not list the input '../towns.csv'.")
    forge(out, inputs={"../towns.csv": ""})
    assert "outside any folder" in cli(*VERIFY)[1]
    (out / "manifest.json").write_text("{}")
    assert cli(*VERIFY)[0] == 2


def test_a_reproduction_verifies_with_no_hint_of_where_its_data_are(here, cli):
    assert cli("reproduce", "dutch-ivf", "-p", "method", "calibrated")[0] == 2
    assert "Did you mean 'dutch-ivf'?" in cli("reproduce", "dutch")[1]
    assert cli("reproduce", "dutch-ivf", "-p", "publisher", "Us", "-q")[0] == 0
    out = here / "outputs" / "dutch-ivf"
    assert read_manifest(out).parameters["method"] == "published"
    assert (out / "claims.csv").exists()
    status, printed = cli("verify", out, "-q")
    assert status == 0, printed


def test_a_file_slipped_into_the_folder_is_not_vouched_for(out, cli):
    (out / "audit.html").write_text("Forged")
    status, printed = cli(*VERIFY)
    assert status == 0 and "not checked as outputs: audit.html Verified" in printed, printed


def as_jupyterlab_saves_it(path):
    """Its keys sorted, its text in lines, its metadata filled in, and 1.0 written as 1."""

    def number(text):
        return int(float(text)) if float(text).is_integer() else float(text)

    notebook = nbformat.from_dict(json.loads(path.read_bytes(), parse_float=number))
    notebook.metadata.language_info.version = "3.11.7"
    notebook.cells.append(nbformat.v4.new_code_cell(metadata={"trusted": True}))
    nbformat.write(notebook, path)


def test_a_notebook_that_was_only_opened_and_saved_is_still_ours(here, out, cli):
    alter(out / "report.ipynb", b"[3.0,5.0", b"[3,5")
    as_jupyterlab_saves_it(out / "report.ipynb")
    status, printed = cli(*VERIFY)
    assert status == 0 and "report.ipynb has been saved since" in printed, printed
    check_free(out, ["report.ipynb"])
    saved = (out / "report.ipynb").read_bytes()
    for old, new in ((b"3 towns", b"4 towns"), (b"## Rank", b"## My notes")):
        alter(out / "report.ipynb", old, new)
        with pytest.raises(reportkit.InputError, match="would overwrite"):
            check_free(out, ["report.ipynb"])
        (out / "report.ipynb").write_bytes(saved)


def test_a_folder_made_by_0_1_0_is_read_exported_and_replaced(here, cli):
    with tarfile.open(Path(__file__).parents[1] / "released" / "made-by-0.1.0.tar.xz") as archive:
        archive.extractall(here, filter="data")
    old = read_manifest(here / "report")
    assert old.is_unedited and old.to_bytes() == (here / "report/manifest.json").read_bytes()

    status, printed = cli("verify", "report", "-q")
    assert status == 1 and "does not match its hash" not in printed
    for words in (
        "The template expected-rank is not the one that made this report.",
        "The parameter size_trend: published False, now auto.",
        "made by reportkit 0.1.0 (code 73e7df1c7b009948)",
        "has the hash of wards.csv, from which withheld counts can be guessed",
    ):
        assert words in printed, printed

    notebook = nbformat.read(here / "report/report.ipynb", 4)
    assert old.headline in html(notebook) and old.headline in pages(pdf(notebook))[0]

    (here / "report/.reportkit-staging/old").mkdir(parents=True)  # as a killed run left it
    reportkit.run("own.ipynb", "towns.csv", out="report", formats="html")
    assert set(contents_of(here / "report")) == {
        *read_manifest(here / "report").outputs,
        "manifest.json",
    }
    assert sorted(path.name for path in (here / "report").iterdir() if path.is_dir()) == []


def test_the_code_s_hash_is_the_same_in_a_checkout_and_a_wheel(tmp_path):
    (tmp_path / "a.py").write_bytes(b"a = 1\n")
    checkout = digest_of_code(tmp_path)
    (tmp_path / "_data").mkdir()
    (tmp_path / "_data" / "generate.py").write_text("b = 2")
    (tmp_path / "a.py").write_bytes(b"a = 1\r\n")
    assert digest_of_code(tmp_path) == checkout
    (tmp_path / "a.py").write_bytes(b"a = 2\n")
    assert digest_of_code(tmp_path) != checkout


@pytest.mark.parametrize("name", ["text/passages/finding.j2", "present/__init__.pyi"])
def test_the_code_s_hash_covers_the_passages_and_the_stubs(tmp_path, name):
    (path := tmp_path / name).parent.mkdir(parents=True)
    path.write_bytes((Path(reportkit.__file__).parent / name).read_bytes())
    before = digest_of_code(tmp_path)
    path.write_bytes(path.read_bytes() + b"x")
    assert digest_of_code(tmp_path) != before
