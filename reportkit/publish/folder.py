"""The output folder. It changes whole or not at all, and only in the files that we wrote."""

import shutil
import signal
import threading
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from reportkit.errors import InputError
from reportkit.publish.manifest import MANIFEST, Manifest, digest_of_file, read_manifest

STAGING = ".reportkit-staging"
ABANDONED_SECONDS = 30  # a swap takes a moment, so one this old belongs to a killed run


def inside(folder: Path, name: str) -> Path | None:
    """The path of a name from a manifest, unless it leads out of the folder or through a link."""
    with suppress(OSError, ValueError, RuntimeError):
        root = folder.resolve()
        path = root / name
        if path.resolve() == path and root in path.parents:
            return folder / name
    return None


def intact_outputs(folder: Path, manifest: Manifest) -> set[str]:
    """The files that are still as the manifest lists them."""
    return {
        name
        for name, expected in manifest.outputs.items()
        if (path := inside(folder, name)) and path.is_file() and digest_of_file(path) == expected
    }


def check_free(folder: Path, names: Iterable[str], inputs: Collection[Path] = ()) -> None:
    """Refuse if writing these names would destroy anything but our own unedited files."""
    with _explained(folder):
        if blocker := next((p for p in (folder, *folder.parents) if p.is_file()), None):
            raise InputError(f"{blocker} is a file, so it cannot hold the report.")
        ours = _ours(folder, inputs)
        taken = [name for name in names if name not in ours and _is_taken(folder, name)]
    if taken:
        listed = ", ".join(taken[:5]) + (f" and {len(taken) - 5} more" if len(taken) > 5 else "")
        raise InputError(
            f"The report would overwrite {listed} in {folder}. That is an input, or a file that "
            "reportkit did not write, or one that has been edited since. Move it, or choose "
            "another folder with --out. Nothing was changed."
        )


def write_folder(
    folder: Path, files: Mapping[str, bytes], manifest: Manifest, inputs: Collection[Path] = ()
) -> None:
    """Replace the folder's report, if it has one, with these files."""
    everything = {**files, MANIFEST: manifest.listing(files).to_bytes()}
    with _explained(folder):
        if not folder.exists() and _create(folder, everything):
            return
    with _explained(folder), _staging(folder) as staging:
        check_free(folder, everything, inputs)
        previous = read_manifest(folder)
        ours = _ours(folder, inputs)
        changed = [
            name
            for name, content in everything.items()
            if name not in ours or (folder / name).read_bytes() != content
        ]
        _write(staging / "new", everything)
        with _uninterrupted():
            _swap(folder, staging, changed, ours - set(everything))
        for name in set(previous.reports if previous else ()) - set(manifest.reports):
            if subfolder := inside(folder, name):
                _discard(subfolder, inputs)
                _prune(subfolder.parent, folder)


def _create(folder: Path, files: Mapping[str, bytes]) -> bool:
    """A new folder appears in one step. False if another run's has just appeared."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=STAGING, dir=folder.parent) as staging:
        _write(Path(staging) / "new", files)
        with suppress(OSError):
            return bool((Path(staging) / "new").rename(folder))
    return False


def _write(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def _discard(folder: Path, inputs: Collection[Path] = ()) -> None:
    """Remove a report that is out of date, leaving whatever else its folder holds."""
    for name in sorted(_ours(folder, inputs), key=lambda name: name == MANIFEST):
        (folder / name).unlink()
        _prune((folder / name).parent, folder.parent)


def _ours(folder: Path, inputs: Collection[Path]) -> set[str]:
    names: set[str] = set()
    # A run killed in mid-swap leaves some files that only its staged manifest lists.
    for manifest in (read_manifest(folder), read_manifest(folder / STAGING / "new")):
        if manifest and manifest.is_unedited:
            names |= intact_outputs(folder, manifest)
    if (current := read_manifest(folder)) and current.is_unedited:
        names.add(MANIFEST)
    protected = {path.resolve() for path in inputs}
    return {name for name in names if (folder / name).resolve() not in protected}


def _is_taken(folder: Path, name: str) -> bool:
    path = inside(folder, name)
    return not path or path.exists() or (path.parent.exists() and not path.parent.is_dir())


def _swap(folder: Path, staging: Path, names: list[str], stale: set[str]) -> None:
    """Move the old files out and the new ones in, the manifest last; on a fault, move back."""
    moves = [(folder / name, staging / "old" / name) for name in stale]
    for name in names:
        if (folder / name).exists():
            moves.append((folder / name, staging / "old" / name))
        moves.append((staging / "new" / name, folder / name))
    made = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            source.replace(target)
            made.append((source, target))
    except OSError:
        for source, target in reversed(made):
            target.replace(source)
        raise
    for name in stale:
        _prune((folder / name).parent, folder)


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    """A place on the folder's own disk. Making it also locks out another run's swap."""
    staging = folder / STAGING
    while True:
        try:
            staging.mkdir(parents=True)
            break
        except FileExistsError:
            with suppress(FileNotFoundError):
                age = abs(time.time() - staging.lstat().st_mtime)
                if age > ABANDONED_SECONDS and inside(folder, STAGING):
                    _undo_killed_swap(folder, staging)
                elif age > ABANDONED_SECONDS:
                    raise
            time.sleep(0.05)
    try:
        yield staging
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _undo_killed_swap(folder: Path, staging: Path) -> None:
    if unfinished := read_manifest(staging / "new"):
        for name in intact_outputs(folder, unfinished):
            if not (staging / "new" / name).exists():
                (folder / name).unlink()
        for old in [path for path in (staging / "old").rglob("*") if path.is_file()]:
            target = inside(folder, str(old.relative_to(staging / "old")))
            if target and not target.exists():
                old.replace(target)
    shutil.rmtree(staging)


def _prune(folder: Path, stop: Path) -> None:
    """Remove a folder and its parents, short of `stop`, for as long as they are empty."""
    with suppress(OSError):
        while folder != stop:
            folder.rmdir()
            folder = folder.parent


@contextmanager
def _uninterrupted() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield  # signals are only ever raised in the main thread
        return
    held: list[int] = []
    stops = (signal.SIGINT, signal.SIGTERM)
    handlers = [signal.signal(stop, lambda number, _: held.append(number)) for stop in stops]
    try:
        yield
    finally:
        for stop, handler in zip(stops, handlers, strict=True):
            signal.signal(stop, handler)
        for number in held[:1]:
            signal.raise_signal(number)


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write the report to {folder}: {error.strerror}.") from None
