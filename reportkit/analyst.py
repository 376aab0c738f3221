"""A private line from the kernel to the command that runs it.

Its messages are Jupyter comms. They are no cell's output, so no notebook keeps them.
"""

import os
from collections.abc import Sequence
from html import escape
from typing import Any

LINE = "reportkit"  # the comms' target
LISTENING = "REPORTKIT_RUNNER"  # in the environment of the runner's kernel: its scratch folder
BATCH = "REPORTKIT_EACH"  # there too, under `--each`
WIDGET = "application/vnd.jupyter.widget-view+json"
LIVE = "reportkit_live"  # in an output's metadata: its widget means nothing once it is saved


def is_live() -> bool:
    """Whether this runs outside the runner's kernel, as in JupyterLab, with no output folder."""
    return LISTENING not in os.environ


def is_batch() -> bool:
    """Whether `--each` will make more reports from this one."""
    return BATCH in os.environ


def tell_analyst(paragraphs: Sequence[str]) -> None:
    """Tell whoever runs the report what may not be published: on the terminal, or in a widget.

    A saved notebook has only the id of a widget, and not its words.
    """
    _send(paragraphs=list(paragraphs))
    if paragraphs and _is_attended():
        from IPython.display import display
        from ipywidgets import HTML

        widget = HTML("".join(f"<p>{escape(words)}</p>" for words in paragraphs))
        view = {WIDGET: widget._repr_mimebundle_()[WIDGET], "text/plain": ""}
        display(view, raw=True, metadata={LIVE: True})


def _is_attended() -> bool:
    """Whether a person ran this cell. Papermill takes no input, and saves what widgets hold."""
    from IPython import get_ipython

    kernel = getattr(get_ipython(), "kernel", None)
    return bool(kernel and kernel.get_parent()["content"].get("allow_stdin"))


def note_withholding() -> None:
    """Say that the small-count rule is in force, so that no table's hash is published."""
    _send(withheld=True)


def _send(**facts: Any) -> None:
    """Outside the runner's kernel nobody listens, and this does nothing."""
    if not is_live():
        from comm import create_comm

        create_comm(target_name=LINE, data=facts).close()
