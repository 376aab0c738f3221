"""Runs that stop through no fault in the user's data or parameters."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from reportkit.errors import InputError

_ADVICE = {
    errno.ENOSPC: " Free some space on that disk, and run again.",
    errno.EACCES: " If another program, such as Excel, has it open, close it and run again.",
}


class RunError(RuntimeError):
    """A notebook did not run to its end. The message says where and why."""


@contextmanager
def explained(action: str, path: Path) -> Iterator[None]:
    """Turn a fault of the file system into a message that names the file."""
    try:
        yield
    except OSError as error:
        advice = _ADVICE.get(error.errno or 0, "")
        raise InputError(f"Cannot {action} {path}: {error.strerror or error}.{advice}") from None
