import shutil

import pytest

import reportkit
from reportkit.publish.kernel import Kernel
from reportkit.publish.manifest import read_manifest
from tests.publish.samples import contents_of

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
        "ranks.csv, row 2 (01001), estimate: published 3.1, now 3.0.",
        "The result units: published 4, now 3.",
        "report.html, first difference",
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
    assert cli(*VERIFY) == (2, "reportkit: The manifest has no hash for the input '../towns.csv'.")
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
