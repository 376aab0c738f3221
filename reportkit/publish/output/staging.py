"""A place on the output folder's own disk, from which new files move in all together or not at all.

`new/` holds what is to come and `old/` what has made way. The moves are noted beforehand, so that
the next run can undo those of a run that was killed among them.
"""

import json
import ntpath
import shutil
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from reportkit.errors import InputError
from reportkit.publish.output.manifest import digest
from reportkit.publish.terminal import explained, patiently

STAGING = ".reportkit-staging"
VERBATIM = "\\\\?\\"
_MOVES = "moves.json"
_LOCK = "lock"


def of_any_length(folder: Path) -> Path:
    """On Windows, the form of a path under which others may pass 260 characters."""
    whole = ntpath.abspath(folder)
    if sys.platform != "win32" or whole.startswith(VERBATIM):
        return folder
    return Path(VERBATIM + (f"UNC{whole[1:]}" if whole.startswith("\\") else whole))


def without_verbatim(message: str) -> str:
    return message.replace(f"{VERBATIM}UNC", "\\").replace(VERBATIM, "")


def inside(folder: Path, name: str) -> Path | None:
    """The path of a name from a manifest, unless it leads out of the folder or through a link."""
    with suppress(OSError, ValueError, RuntimeError):
        root = folder.resolve()
        path = root / name
        if path.resolve() == path and root in path.parents:
            return folder / name
    return None


@contextmanager
def staging_for(folder: Path) -> Iterator[Path]:
    """An empty staging folder. Another run for the same output folder waits until it has gone."""
    while True:
        place = _within(folder) if folder.exists() else _beside(folder)
        with _held(place, folder):
            if place == _within(folder) or not folder.exists():
                yield place
                return


def clear_up(folder: Path) -> None:
    """Undo and remove whatever a killed run left."""
    for place in (_within(folder), _beside(folder)):
        if place.exists():
            with _held(place, folder):
                pass


def swap(folder: Path, staging: Path, going: list[str], coming: list[str]) -> None:
    """All that is going leaves before anything comes, so old and new never stand together."""
    with _uninterrupted():
        with explained("write in", folder):
            (staging / "noting").write_text(json.dumps([going, coming]), "utf-8")
            _move(staging / "noting", staging / _MOVES)
        for name in going:
            with explained("replace", folder / name):
                _move(folder / name, staging / "old" / name)
        for name in coming:
            with explained("write", folder / name):
                _move(staging / "new" / name, folder / name)
        patiently((staging / _MOVES).unlink)
        for name in going:
            _prune((folder / name).parent, folder)


def _within(folder: Path) -> Path:
    return folder / STAGING


def _beside(folder: Path) -> Path:
    return folder.parent / f"{STAGING}-{digest(folder.name.encode(errors='replace'))[:12]}"


@contextmanager
def _held(staging: Path, folder: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    if staging.is_symlink():
        raise InputError(f"{staging} is a link, which reportkit does not write through.")
    lock = FileLock(staging / _LOCK)
    with explained("write the report to", folder):
        while not lock.is_locked:
            # Not tempfile's: on Windows the report would keep that folder's private permissions.
            staging.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire(timeout=10)
            except Timeout:
                print(f"Waiting for another run that writes to {folder}.", file=sys.stderr)
            except FileNotFoundError:  # the other run has just removed the staging folder
                continue
    try:
        _empty(staging, folder)
        yield
    finally:
        with _uninterrupted():
            try:
                _empty(staging, folder, is_last=True)
                with suppress(OSError):  # Windows cannot, and removes it on release
                    (staging / _LOCK).unlink()
            finally:
                lock.release()
            with suppress(OSError):
                staging.rmdir()


def _empty(staging: Path, folder: Path, is_last: bool = False) -> None:
    with explained("restore the previous report from", staging / "old"):
        if (staging / _MOVES).exists():
            _undo(staging, folder)
            (staging / _MOVES).unlink()
    # What a finished run cannot remove is no fault in its report, and the next run tries again.
    with explained("clear", staging), suppress(OSError) if is_last else nullcontext():
        (staging / "noting").unlink(missing_ok=True)
        for part in (staging / "new", staging / "old"):
            if part.exists():
                patiently(shutil.rmtree, part)


def _undo(staging: Path, folder: Path) -> None:
    going, coming = json.loads((staging / _MOVES).read_bytes())
    for name in reversed(coming):
        arrived, staged = inside(folder, name), inside(staging, f"new/{name}")
        if arrived and staged and arrived.exists() and not staged.exists():
            _move(arrived, staged)
            _prune(arrived.parent, folder)
    for name in reversed(going):
        home, gone = inside(folder, name), inside(staging, f"old/{name}")
        if home and gone and gone.exists() and not home.exists():
            _move(gone, home)


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    patiently(source.replace, target)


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
    stops = [stop for stop in signal.Signals if stop.name in ("SIGINT", "SIGTERM", "SIGHUP")]
    handlers = [signal.signal(stop, lambda number, _: held.append(number)) for stop in stops]
    try:
        yield
    finally:
        for stop, handler in zip(stops, handlers, strict=True):
            signal.signal(stop, handler)
        for number in held[:1]:
            signal.raise_signal(number)
