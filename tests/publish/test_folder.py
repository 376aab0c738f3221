import os
import signal
from pathlib import Path

import pytest

from reportkit.errors import InputError
from reportkit.publish import folder as folders
from reportkit.publish.folder import STAGING, write_folder
from reportkit.publish.manifest import Manifest, read_manifest
from tests.publish.samples import contents_of

BLANK = Manifest(
    **dict.fromkeys(("origin", "given", "parameters", "versions", "inputs"), {}),  # noqa: RUF024
    template="t",
    template_sha256="",
    editions=[],
    formats=[],
    seed=None,
)
FIRST = {"report.html": b"one", "figures/a.png": b"a", "audit.html": b"audit"}
SECOND = {"report.html": b"two", "ranks.csv": b"ranks"}


@pytest.fixture
def out(tmp_path):
    write_folder(tmp_path / "out", FIRST, BLANK)
    return tmp_path / "out"


def failing_at(monkeypatch, step, fault):
    replace, calls = Path.replace, []

    def counted(self, target):
        calls.append(self)
        if len(calls) == step:
            fault()
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", counted)


def test_stale_files_go_and_the_users_stay(out):
    (out / "notes.txt").write_text("mine")
    (out / "audit.html").write_text("edited")
    write_folder(out, SECOND, BLANK)
    assert {path.name for path in out.iterdir()} == {
        *SECOND,
        "notes.txt",
        "audit.html",
        "manifest.json",
    }
    assert (out / "audit.html").read_text() == "edited"


@pytest.mark.parametrize("name", ["report.html", "ranks.csv", "manifest.json"])
def test_an_edited_or_foreign_file_is_never_overwritten(out, name):
    path = out / name
    path.write_bytes(path.read_bytes().replace(b'"t"', b'"u"') + b" " if path.exists() else b"mine")
    before = contents_of(out)
    with pytest.raises(InputError, match=f"would overwrite .*{name}"):
        write_folder(out, SECOND, BLANK)
    assert contents_of(out) == before


def test_our_own_file_is_safe_once_it_is_an_input(out):
    with pytest.raises(InputError, match="would overwrite"):
        write_folder(out, SECOND, BLANK, [out / "report.html"])
    write_folder(out, SECOND, BLANK, [out / "audit.html"])
    assert (out / "audit.html").exists()


def test_a_manifest_cannot_reach_outside_its_folder(out, tmp_path):
    (tmp_path / "other").mkdir()
    (victim := tmp_path / "other" / "a.txt").write_bytes(b"a")
    (out / "link").symlink_to(victim.parent)
    claimed = dict.fromkeys(["../other/a.txt", str(victim), "link/a.txt"], b"a")
    (out / "manifest.json").write_bytes(BLANK.listing(FIRST | claimed).to_bytes())
    write_folder(out, SECOND, BLANK)
    assert victim.exists()
    with pytest.raises(InputError, match="would overwrite"):
        write_folder(out, {"link/b.txt": b"b"}, BLANK)


def test_a_file_cannot_be_the_folder(out):
    with pytest.raises(InputError, match="is a file"):
        folders.check_free(out / "report.html" / "deeper", ["report.html"])


@pytest.mark.parametrize("step", range(1, 8))
def test_a_fault_at_any_step_of_the_swap_restores_the_report(out, monkeypatch, step):
    def locked():
        raise PermissionError(13, "Permission denied")

    before = contents_of(out)
    failing_at(monkeypatch, step, locked)
    with pytest.raises(InputError, match="Permission denied"):
        write_folder(out, SECOND, BLANK)
    assert contents_of(out) == before


def test_an_interruption_waits_for_the_swap_to_finish(out, monkeypatch):
    failing_at(monkeypatch, 4, lambda: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        write_folder(out, SECOND, BLANK)
    assert set(contents_of(out)) == {*SECOND, "manifest.json"}
    assert read_manifest(out) == BLANK.listing(SECOND)


@pytest.mark.parametrize("step", range(1, 8))
def test_the_next_run_recovers_from_a_run_killed_in_mid_swap(out, monkeypatch, step):
    def killed():
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        failing_at(patch, step, killed)
        patch.setattr(folders.shutil, "rmtree", lambda *_, **__: None)
        write_folder(out, SECOND, BLANK)
    os.utime(out / STAGING, (0, 0))
    folders.check_free(out, [*SECOND, "manifest.json"])
    write_folder(out, {"report.html": b"three"}, BLANK)
    assert set(contents_of(out)) == {"report.html", "manifest.json"}


def test_a_batch_s_old_reports_go_with_it(out):
    for name in ("a", "b"):
        write_folder(out / "reports" / name, SECOND, BLANK)
    (out / "reports" / "b" / "letter.txt").write_text("mine")
    write_folder(
        out, FIRST, BLANK.model_copy(update={"reports": {"reports/a": "", "reports/b": ""}})
    )
    write_folder(out, FIRST, BLANK)
    assert set(contents_of(out / "reports")) == {"b/letter.txt"}
    assert not (out / "reports" / "a").exists()
