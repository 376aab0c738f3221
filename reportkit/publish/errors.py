"""Runs that stop through no fault in the user's data or parameters."""

import errno
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from time import sleep
from typing import Any, TypeVar

from reportkit.errors import InputError

T = TypeVar("T")

LOCK_TRIES = 60  # so 15 seconds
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


def patiently(act: Callable[..., T], *arguments: Any) -> T:
    """On Windows, a file that a virus scanner or OneDrive has open is locked, with its folders."""
    for _ in range(LOCK_TRIES):
        try:
            return act(*arguments)
        except PermissionError as error:
            if not os.access(error.filename or ".", os.R_OK):  # which no lock explains
                raise
            sleep(0.25)
    return act(*arguments)
