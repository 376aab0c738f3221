import errno
import ntpath
import shutil
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

from reportkit.errors import InputError
from reportkit.publish import terminal as errors
from reportkit.publish.output import folder as folders
from reportkit.publish.output import staging
from reportkit.publish.output.folder import drafting, write_folder
from reportkit.publish.output.manifest import Manifest, read_manifest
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
    def broken():
        raise OSError(errno.EIO, "Input/output error")

    before = contents_of(out)
    failing_at(monkeypatch, step, broken)
    with pytest.raises(InputError, match="output error"):
        write_folder(out, SECOND, BLANK)
    assert contents_of(out) == before


def test_an_interruption_waits_for_the_swap_to_finish(out, monkeypatch):
    failing_at(monkeypatch, 4, lambda: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        write_folder(out, SECOND, BLANK)
    assert set(contents_of(out)) == {*SECOND, "manifest.json"}
    assert read_manifest(out) == BLANK.listing(SECOND)


def write_batch(out, content, names=("a", "b", "c")):
    reports = {f"reports/{name}": name for name in names}
    with drafting(out) as draft:
        for name in reports:
            draft.add({"report.html": content, "figures/a.png": content}, BLANK, name)
        files = {"index.html": content, "reports/summaries.json": content}
        draft.add(files, BLANK.model_copy(update={"reports": reports}))
        draft.publish()


@pytest.mark.parametrize("step", range(1, 8))
def test_a_batch_killed_in_mid_swap_is_never_mixed_and_the_next_run_restores_it(
    out, monkeypatch, step
):
    def killed():
        monkeypatch.setattr(staging, "_empty", lambda *_, **__: None)
        raise SystemExit

    write_batch(out, b"old")
    before = contents_of(out)
    failing_at(monkeypatch, step, killed)
    with pytest.raises(SystemExit):
        write_batch(out, b"new", "bcd")
    monkeypatch.undo()
    shown = {content for name, content in contents_of(out).items() if not name.startswith(".")}
    assert not {b"old", b"new"} <= shown
    folders.check_free(out, ["index.html", "manifest.json"])
    assert contents_of(out) == before and not (out / staging.STAGING).exists()


def test_a_batch_of_any_size_takes_the_same_few_moves(out, monkeypatch):
    write_batch(out, b"old", map(str, range(30)))
    failing_at(monkeypatch, 8, lambda: pytest.fail("an eighth move"))
    write_batch(out, b"new", map(str, range(30)))
    assert b"old" not in contents_of(out).values()


def test_one_edited_report_keeps_the_whole_batch_and_a_user_s_file_keeps_its_place(out):
    write_batch(out, b"old")
    (out / "reports/b/letter.txt").write_bytes(b"mine")
    write_batch(out, b"new")
    assert (out / "reports/b/letter.txt").exists() and b"old" not in contents_of(out).values()
    (out / "reports/c/report.html").write_bytes(b"edited")
    before = contents_of(out)
    with pytest.raises(InputError, match=r"would overwrite reports/c/report\.html"):
        write_batch(out, b"newer")
    assert contents_of(out) == before


def test_a_full_disk_or_an_open_workbook_is_named(out, monkeypatch):
    write_folder(out, {"ranks.xlsx": b"old"}, BLANK)
    before, replace = contents_of(out), Path.replace
    monkeypatch.setattr(errors, "sleep", lambda _: None)

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    def in_use(self, target):
        if self == out / "ranks.xlsx":
            raise PermissionError(errno.EACCES, "It is being used by another process")
        return replace(self, target)

    for method, fault, words in (("write_bytes", full, "No space"), ("replace", in_use, "Excel")):
        with monkeypatch.context() as patch, pytest.raises(InputError, match=f"xlsx: .*{words}"):
            patch.setattr(Path, method, fault)
            write_folder(out, {"ranks.xlsx": b"new"}, BLANK)
        assert contents_of(out) == before


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize(("owner", "name"), [(Path, "replace"), (Path, "open"), (shutil, "rmtree")])
def test_a_batch_outlasts_a_brief_lock(tmp_path, monkeypatch, owner, name, is_first):
    out, tries, real = tmp_path / "out", Counter(), getattr(owner, name)
    if not is_first:
        write_batch(out, b"old")

    def scanned(path, *arguments, **options):
        tries[path] += 1
        if path.exists() and tries[path] < 4:
            raise PermissionError(errno.EACCES, "It is being used by another process", str(path))
        return real(path, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(errors, "sleep", lambda _: None)
        patch.setattr(Path, "rename", lambda *_: scanned(tmp_path))
        patch.setattr(owner, name, scanned)
        write_batch(out, b"new")
    files = contents_of(tmp_path)
    assert len(files) == 12 and {c for n, c in files.items() if "manifest" not in n} == {b"new"}


def test_an_old_file_that_stays_locked_does_not_fail_the_new_report(out, monkeypatch):
    def locked(_):
        raise PermissionError(errno.EACCES, "It is being used by another process")

    with monkeypatch.context() as patch:
        patch.setattr(errors, "sleep", lambda _: None)
        patch.setattr(shutil, "rmtree", locked)
        write_folder(out, SECOND, BLANK)
    assert read_manifest(out) == BLANK.listing(SECOND)
    folders.check_free(out, SECOND)
    assert set(contents_of(out)) == {*SECOND, "manifest.json"}


@pytest.mark.parametrize(
    ("given", "used"),
    [
        (r"C:\Reports\old\..\new", r"\\?\C:\Reports\new"),
        (r"\\server\share\new", r"\\?\UNC\server\share\new"),
        (r"\\?\C:\new", r"\\?\C:\new"),
    ],
)
def test_on_windows_a_folder_may_hold_paths_of_any_length(monkeypatch, given, used):
    monkeypatch.setattr(staging, "sys", SimpleNamespace(platform="win32"))
    assert str(staging.of_any_length(Path(given))) == used
    assert staging.without_verbatim(used) == ntpath.normpath(given.removeprefix("\\\\?\\"))


def test_a_link_to_nowhere_is_refused_and_a_sound_one_is_followed(tmp_path):
    (link := tmp_path / "link").symlink_to(tmp_path / "nowhere")
    (loop := tmp_path / "loop").symlink_to(loop)
    for folder in (link, link / "deeper", loop):
        with pytest.raises(InputError, match="is a link to"):
            folders.check_free(folder, FIRST)
    (tmp_path / "nowhere").mkdir()
    write_folder(link, FIRST, BLANK)
    assert link.is_symlink() and (tmp_path / "nowhere" / "report.html").exists()


def test_a_new_folder_is_made_in_no_private_place(tmp_path):
    """On Windows a folder keeps the permissions that it inherited where it was made."""
    (ordinary := tmp_path / "ordinary").mkdir()
    with staging.staging_for(tmp_path / "out") as place:
        assert (place.parent, place.stat().st_mode) == (tmp_path, ordinary.stat().st_mode)
    assert list(tmp_path.iterdir()) == [ordinary]


def test_runs_into_one_folder_take_turns(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: write_batch(tmp_path / "out", b"%d" % n), range(8)))
    files = contents_of(tmp_path)
    assert len({files[name] for name in files if not name.endswith("manifest.json")}) == 1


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
