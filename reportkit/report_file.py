"""Report files: a template, its data and its parameters, in YAML."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from reportkit.errors import InputError
from reportkit.parameters import map_files

MAX_BYTES = 1_000_000
MAX_NESTING = 10
MAX_VALUES = 200_000

# YAML would take `unit: #5` or `colour: #12436D` for a comment, and drop the value unseen.
_UNQUOTED_HASH = re.compile(r":\s+#(\d+|[0-9a-fA-F]{6})\s*($|#)")


def read_report_file(path: Path, locate: Callable[[str], str] | None = None) -> dict[str, Any]:
    """The file's values, each as typed. Paths are taken from the file's folder, or by `locate`."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path.name} is over {MAX_BYTES:,} bytes, a report file's limit.")
        content = path.read_text(encoding="utf-8-sig")
        _check_depth(content, path.name)
        root = yaml.compose(content, yaml.BaseLoader)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not UTF-8 text. Save it again as UTF-8.") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}," if mark else ""
        problem = getattr(error, "problem", None) or "it holds a control character"
        raise InputError(f"{path.name}{line} is not valid YAML: {problem}.") from None
    if not isinstance(root, yaml.MappingNode):
        raise InputError(f"{path.name} should hold lines such as 'template: expected-rank'.")

    def beside(name: str) -> str:
        return str(path.parent.absolute() / Path(name).expanduser())

    values = map_files(_Builder(path.name, content).build(root), locate or beside)
    if str(values.get("template")).endswith(".ipynb"):
        values["template"] = beside(values["template"])
    return values


def _check_depth(content: str, file: str) -> None:
    # Events come one at a time, so a deep file is refused before anything recurses into it.
    depth = 0
    for event in yaml.parse(content, yaml.BaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_NESTING:
            raise InputError(f"{file} is nested more than {MAX_NESTING} levels deep.")


class _Builder:
    """Nodes to plain values. Scalars stay text, so `01001`, `NO` and dates survive."""

    def __init__(self, file: str, text: str) -> None:
        self.file, self.lines = file, text.splitlines()
        self.built = 0

    def build(self, node: yaml.Node, depth: int = 0) -> Any:
        self.built += 1
        if self.built > MAX_VALUES or depth > MAX_NESTING:
            raise InputError(
                f"With its aliases expanded, {self.file} passes the limit of "
                f"{MAX_VALUES:,} values or {MAX_NESTING} levels."
            )
        if isinstance(node, yaml.ScalarNode):
            return None if not node.style and node.value in ("", "~", "null") else node.value
        if isinstance(node, yaml.SequenceNode):
            return [self.build(item, depth + 1) for item in node.value]
        mapping: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, value in node.value:
            place = f"{self.file}, line {key.start_mark.line + 1}"
            if not isinstance(key, yaml.ScalarNode):
                raise InputError(f"{place}: put quotes round a value that starts with a brace.")
            if key.value in mapping:
                raise InputError(f"{place}: '{key.value}' is given twice.")
            if _UNQUOTED_HASH.match(self.lines[key.end_mark.line], key.end_mark.column):
                raise InputError(f"{place}: put quotes round a value that starts with #.")
            built = self.build(value, depth + 1)
            if key.value == "<<" and isinstance(built, dict):
                merged |= built
            else:
                mapping[key.value] = built
        return merged | mapping
