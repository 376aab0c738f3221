"""A notebook's variables as parameters, for its first step and for the runner that watches it."""

import builtins
import filecmp
import json
import os
from collections.abc import Mapping, MutableMapping, Sequence
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import Any

from reportkit.analyst import LISTENING

FRAME_FILE = "data.csv"


class Sum:
    """Python's `sum`, which remembers the parameter that had taken its name."""

    def __init__(self, parameter: Any) -> None:
        self.parameter = parameter

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return builtins.sum(*arguments, **options)

    def __repr__(self) -> str:
        return repr(self.parameter)

    def __bool__(self) -> bool:
        return bool(self.parameter)


def restore_sum(namespace: MutableMapping[str, Any]) -> None:
    if "sum" in namespace and not callable(namespace["sum"]):
        namespace["sum"] = Sum(namespace["sum"])


def value_of(namespace: Mapping[str, Any], name: str) -> Any:
    """What a variable says as a parameter. A DataFrame as `data` stands for a file of it."""
    value = namespace[name]
    if isinstance(value, Sum):
        return value.parameter
    return _saved(value) if name == "data" and is_frame(value) else value


def is_frame(value: Any) -> bool:
    return hasattr(value, "to_csv")


def write_frame(frame: Any, path: Path) -> None:
    named_index = any(name is not None and name not in frame for name in frame.index.names)
    frame.to_csv(path, index=named_index, lineterminator="\n")


def _saved(frame: Any) -> str:
    """The path follows the contents, so the runner sees a changed frame as a changed parameter."""
    import pandas as pd

    frame = pd.DataFrame(frame)
    rows = pd.util.hash_pandas_object(frame.astype(str)).to_numpy().tobytes()
    key = sha256(rows + repr([*frame.columns, *frame.index.names]).encode()).hexdigest()
    path = Path(os.environ.get(LISTENING) or _own_folder().name, key[:16], FRAME_FILE)
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        write_frame(frame, draft := path.with_suffix(".part"))
        draft.replace(path)
    return str(path)


@cache
def _own_folder() -> TemporaryDirectory[str]:
    """It goes when the kernel does."""
    return TemporaryDirectory(prefix="reportkit-")


def read_variables(namespace: Mapping[str, Any], names: Sequence[str]) -> str:
    """For the runner, as JSON: those of the values that are plain, and which of them are paths."""
    values = {}
    for name in names:
        with suppress(KeyError, TypeError, ValueError, RecursionError):
            values[name] = as_plain(value_of(namespace, name))
    return json.dumps([values, [name for name in values if isinstance(namespace[name], PurePath)]])


def set_variables(namespace: dict[str, Any], values: Mapping[str, Any]) -> str:
    """For the runner, which says where the inputs are. A path stays a path, and a frame a frame."""
    for name, value in values.items():
        held = namespace[name]
        if not (is_frame(held) and filecmp.cmp(_saved(held), value, shallow=False)):
            namespace[name] = Path(value) if isinstance(held, PurePath) else value
    restore_sum(namespace)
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
