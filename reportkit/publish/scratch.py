"""Temporary folders. They can hold private rows, so even a killed run's do not stay."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from reportkit.publish.errors import explained

_PREFIX = "reportkit-"
_LOCK = ".lock"  # the system releases it however its holder ends
_CLAIMED = ".claimed"  # made once the lock is held


@contextmanager
def scratch_folder() -> Iterator[Path]:
    from filelock import FileLock

    with explained("write in", Path(gettempdir())):
        temporary = TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True)
    folder = Path(temporary.name)
    with temporary, FileLock(folder / _LOCK, thread_local=False):
        (folder / _CLAIMED).touch()
        try:
            yield folder
        finally:
            (folder / _CLAIMED).unlink(missing_ok=True)


def clear_abandoned_scratch() -> None:
    from filelock import FileLock

    for claim in Path(gettempdir()).glob(f"{_PREFIX}*/{_CLAIMED}"):
        with suppress(OSError):  # it is in use, or another user's
            with FileLock(claim.with_name(_LOCK), blocking=False):
                pass
            shutil.rmtree(claim.parent)
