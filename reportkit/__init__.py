"""League tables that tell the truth about ranks."""

from importlib import import_module
from typing import Any

from reportkit.errors import InputError

# Imported on first use, so that the command starts without loading NumPy or pandas.
_HOMES = {
    "run": "reportkit.commands.run",
    "new_run": "reportkit.notebook.session",
    "rank": "reportkit.ranks.ranking",
    "rank_sets": "reportkit.ranks.sets",
    "rank_change": "reportkit.ranks.change.result",
    "rank_composite": "reportkit.ranks.index",
    "scorecard": "reportkit.commands.scorecard",
}

__all__ = ["InputError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'reportkit' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
