"""Report files: a template, its data and its parameters, in YAML."""

import re
from collections.abc import Callable
from pathlib import Path, PureWindowsPath
from typing import Any

import yaml

from reportkit.errors import InputError
from reportkit.parameters.fields import map_files

MAX_BYTES = 1_000_000
MAX_NESTING = 10
MAX_VALUES = 200_000

# YAML takes what follows a space and # for a comment, and would drop it unseen.
_HASH_FOR_VALUE = re.compile(r"\s+#(\d+|[0-9a-fA-F]{6})\s*($|[#,])| #(?!.* or )[^,:]{0,30}$")
_HASH_IN_NAME = re.compile(r" #( ?\d|$)")
_HASH_IN_PROSE = re.compile(r" #(\S| of )")
_PROSE = ("title", "label", "source", "status")
_CHOICES = ("template", "better", "smoothed")
_NUMBER_OR_ANSWER = re.compile(r"[-\d.,_]+|yes|no|true|false")
_BACKSLASH_ADVICE = (
    "Between double quotes, a backslash starts a special character. Put a Windows path in single "
    "quotes, or write it with forward slashes."
)


def read_report_file(path: Path, locate: Callable[[str], str] | None = None) -> dict[str, Any]:
    """The file's values, each as typed. Paths are taken from the file's folder, or by `locate`."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path.name} is over {MAX_BYTES:,} bytes, a report file's limit.")
        # Text pasted from a page or a document has spaces that YAML does not know as such.
        content = path.read_text(encoding="utf-8-sig").replace("\xa0", " ")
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
        advice = f" {_BACKSLASH_ADVICE}" if "escape" in problem else ""
        raise InputError(f"{path.name}{line} is not valid YAML: {problem}.{advice}") from None
    if not isinstance(root, yaml.MappingNode):
        raise InputError(f"{path.name} should hold lines such as 'template: expected-rank'.")

    def beside(name: str) -> str:
        if re.search("[\0-\x1f\x85\u2028\u2029]", name):
            raise InputError(f"{path.name} gives the path {name!r}. {_BACKSLASH_ADVICE}")
        if PureWindowsPath(name).is_absolute():
            return name
        return str(path.parent.absolute() / Path(name.replace("\\", "/")).expanduser())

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
        self.file, self.lines = file, [*text.splitlines(), ""]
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
            for item in node.value:
                self.check_hash("", item)
            return [self.build(item, depth + 1) for item in node.value]
        mapping: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, value in node.value:
            place = f"{self.file}, line {key.start_mark.line + 1}"
            if not isinstance(key, yaml.ScalarNode):
                raise InputError(f"{place}: put quotes round a value that starts with a brace.")
            if key.value in mapping:
                raise InputError(f"{place}: '{key.value}' is given twice.")
            self.check_hash(key.value, value)
            built = self.build(value, depth + 1)
            if key.value == "<<" and isinstance(built, dict):
                merged |= built
            else:
                mapping[key.value] = built
        return merged | mapping

    def check_hash(self, key: str, node: yaml.Node) -> None:
        """Refuse a comment that is more likely the value, or the rest of it: `Ward #3`."""
        if not isinstance(node, yaml.ScalarNode) or node.style or key in _CHOICES:
            return
        rest = self.lines[node.end_mark.line][node.end_mark.column :].rstrip()
        if not node.value:
            is_cut = _HASH_FOR_VALUE.match(rest)
        elif _NUMBER_OR_ANSWER.fullmatch(node.value):
            return
        else:
            is_prose = key in _PROSE and _HASH_IN_PROSE.match(rest)
            is_cut = is_prose or _HASH_IN_NAME.match(rest)
        if is_cut:
            raise InputError(
                f"{self.file}, line {node.end_mark.line + 1}: put quotes round a value that holds "
                "#. If that is a comment, put two spaces before it."
            )
