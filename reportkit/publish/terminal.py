"""What the person at the terminal is told, also of a run that stops through no fault of hers."""

import errno
import os
import re
import shlex
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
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


def wrapped(text: str, first: str = "", rest: str = "") -> str:
    """Fit for a terminal, which would obey any control characters in a name."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    width = min(shutil.get_terminal_size((100, 20)).columns, 100)
    return textwrap.fill(
        printable,
        max(width, 40),
        initial_indent=first,
        subsequent_indent=rest,
        break_long_words=False,
        break_on_hyphens=False,
    )


def as_typed(argument: object) -> str:
    """An argument of a command that we suggest, quoted for this system's shell."""
    text = str(argument)
    if sys.platform != "win32":
        return shlex.quote(text)
    # cmd.exe keeps single quotes. It and PowerShell take double ones, which no file's name has.
    return text if re.fullmatch(r"[\w.:/\\-]+", text) else f'"{text}"'


def show_privately(paragraphs: Iterable[str]) -> None:
    """On standard error. A notebook would save that, so there it goes to Jupyter's terminal."""
    body = [wrapped(text, "  ", "  ") for text in dict.fromkeys(paragraphs)]
    if not body:
        return
    text = "\n".join(["For you alone. This is in no file, and is not for publication:", *body, ""])
    if not type(sys.stderr).__module__.startswith("ipykernel"):
        print(text, file=sys.stderr, flush=True)
        return
    descriptor = 2
    with suppress(OSError):  # where ipykernel has taken over descriptor 2, this is the original
        descriptor = sys.stderr.fileno()
    with open(descriptor, "w", errors="backslashreplace", closefd=False) as terminal:
        print(text, file=terminal)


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
