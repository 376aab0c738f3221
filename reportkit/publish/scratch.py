"""Temporary folders. They can hold private rows, so even a killed run's do not stay."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import gettempdir, mkdtemp

from reportkit.publish.terminal import explained

_PREFIX = "reportkit-"
_LOCK = ".lock"  # the system releases it however its holder ends
_CLAIMED = ".claimed"  # made once the lock is held
_FILES = "files"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    from filelock import FileLock

    with explained("write in", Path(gettempdir())):
        folder = Path(mkdtemp(prefix=_PREFIX))
    try:
        with FileLock(folder / _LOCK, thread_local=False):
            (folder / _CLAIMED).touch()
            (folder / _FILES).mkdir()
            yield folder / _FILES
    finally:
        _remove(folder)


def clear_abandoned_scratch() -> None:
    from filelock import FileLock

    for claim in Path(gettempdir()).glob(f"{_PREFIX}*/{_CLAIMED}"):
        with suppress(OSError):  # it is in use, or another user's
            with FileLock(claim.with_name(_LOCK), blocking=False):
                pass
            _remove(claim.parent)


def _remove(folder: Path) -> None:
    """Windows keeps a file that is open. The claim then stays too, so the next run finds it."""
    if not folder.is_symlink():
        shutil.rmtree(folder / _FILES, ignore_errors=True)
    if not (folder / _FILES).exists():
        shutil.rmtree(folder, ignore_errors=True)
