"""A private line from the kernel to the command that runs it.

Its messages are Jupyter comms. They are no cell's output, so no notebook keeps them.
"""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Any

LINE = "reportkit"  # the comms' target
LISTENING = "REPORTKIT_RUNNER"  # set in the environment of the runner's kernel


def tell_analyst(paragraphs: Sequence[str]) -> None:
    """Say on the terminal of whoever runs the report, and in no file, what may not be published."""
    if paragraphs:
        _send(paragraphs=list(paragraphs))


def note_withholding() -> None:
    """Say that the small-count rule is in force, so that no table's hash is published."""
    _send(withheld=True)


def _send(**facts: Any) -> None:
    """Outside the runner's kernel nobody listens, and this does nothing."""
    if LISTENING in os.environ:
        from comm import create_comm

        create_comm(target_name=LINE, data=facts).close()


def read_variables(namespace: Mapping[str, Any], names: Sequence[str]) -> str:
    """For the runner, as JSON: those of the values that are plain, and which of them are paths."""
    values = {}
    for name in names:
        with suppress(KeyError, TypeError, ValueError, RecursionError):
            values[name] = as_plain(namespace[name])
    return json.dumps([values, [name for name in values if isinstance(namespace[name], PurePath)]])


def set_variables(namespace: dict[str, Any], values: Mapping[str, Any]) -> str:
    """For the runner, which says where the inputs are. A path stays a path."""
    for name, value in values.items():
        namespace[name] = Path(value) if isinstance(namespace[name], PurePath) else value
    return read_variables(namespace, list(values))


def as_plain(value: Any) -> Any:
    """A value as JSON can hold it. Raises TypeError or ValueError if it cannot."""

    def simpler(part: Any) -> Any:
        if hasattr(part, "tolist"):  # from NumPy or pandas
            return part.tolist()
        if isinstance(part, set | frozenset | range):
            return sorted(part)
        if isinstance(part, PurePath) or hasattr(part, "isoformat"):
            return str(part)
        raise TypeError

    return json.loads(json.dumps(value, allow_nan=False, default=simpler))
