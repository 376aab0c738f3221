"""The files that raw parameter values name."""

from collections.abc import Callable, Mapping
from os import PathLike
from typing import Any

from reportkit.parameters.fields import as_list


def files_named(values: Mapping[str, Any]) -> list[str]:
    named: dict[str, None] = {}
    map_files(values, lambda path: named.setdefault(path) or path)
    return list(named)


def map_files(values: Mapping[str, Any], change: Callable[[str], str]) -> dict[str, Any]:
    """A copy of raw parameter values, with `change` applied to each path among them."""
    changed = dict(values)
    for name in ("data", "shapes", "logo", "text", "style"):
        if isinstance(values.get(name), str | PathLike):
            changed[name] = change(str(values[name]))
    if isinstance(joined := as_list(values.get("join")), list | tuple):
        changed["join"] = [change(str(path)) for path in joined]
    if isinstance(measures := values.get("measures"), Mapping):
        changed["measures"] = {
            name: map_files(measure, change) if isinstance(measure, Mapping) else measure
            for name, measure in measures.items()
        }
    return changed
