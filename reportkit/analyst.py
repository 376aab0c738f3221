"""A private line from the kernel to the command that runs it.

Its messages are Jupyter comms. They are no cell's output, so no notebook keeps them.
"""

import os
from collections.abc import Sequence
from typing import Any

LINE = "reportkit"  # the comms' target
LISTENING = "REPORTKIT_RUNNER"  # set in the environment of the runner's kernel


def tell_analyst(paragraphs: Sequence[str]) -> None:
    """Say on the terminal of whoever runs the report, and in no file, what may not be published."""
    if paragraphs:
        tell_runner(paragraphs=list(paragraphs))


def tell_runner(**facts: Any) -> None:
    """Outside the runner's kernel nobody listens, and this does nothing."""
    if LISTENING in os.environ:
        from comm import create_comm

        create_comm(target_name=LINE, data=facts).close()
