"""A private line from the kernel to the command that runs it.

Its messages are Jupyter comms. They are no cell's output, so no notebook keeps them.
"""

import os
from collections.abc import Sequence
from typing import Any

LINE = "reportkit"  # the comms' target
LISTENING = "REPORTKIT_RUNNER"  # in the environment of the runner's kernel: its scratch folder
BATCH = "REPORTKIT_EACH"  # there too, under `--each`


def is_live() -> bool:
    """Whether this runs outside the runner's kernel, as in JupyterLab, with no output folder."""
    return LISTENING not in os.environ


def is_batch() -> bool:
    """Whether `--each` will make more reports from this one."""
    return BATCH in os.environ


def tell_analyst(paragraphs: Sequence[str]) -> None:
    """Say on the terminal of whoever runs the report, and in no file, what may not be published."""
    if paragraphs:
        _send(paragraphs=list(paragraphs))


def note_withholding() -> None:
    """Say that the small-count rule is in force, so that no table's hash is published."""
    _send(withheld=True)


def _send(**facts: Any) -> None:
    """Outside the runner's kernel nobody listens, and this does nothing."""
    if not is_live():
        from comm import create_comm

        create_comm(target_name=LINE, data=facts).close()
