"""Words for the person at the terminal."""

import re
import shlex
import shutil
import sys
import textwrap
from collections.abc import Iterable
from contextlib import suppress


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
