"""A user's `parameters` cell: what it sets, what later cells do to that, and its public form."""

import ast
import json
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any

from reportkit.notebook.session import names_in

_LOCAL_PATH = re.compile(r"(?:[A-Za-z]:[\\/]|~[\\/]|\\{2,}\w|/[^/\s'\"][^/'\"\n]*/)[^'\"\n]*")
_QUOTED_PATH = re.compile(rf"(?<=['\"]){_LOCAL_PATH.pattern}(?=['\"])")
_IMPORT_PATH = "from pathlib import Path"


class Computed:
    """Stands for a value that only running the cell can tell."""


def assignments(source: str) -> Iterator[tuple[str, Any]]:
    """Each name that the cell sets, with its value if that is a literal."""
    for statement, target in _targets(ast.parse(source)):
        for name in sorted(names_in(target, ast.Store)):
            yield name, _literal(statement.value) if isinstance(target, ast.Name) else Computed


def without_folder(text: str) -> str:
    """An absolute path, on any system, cut down to its file's name. Other text stays as it is."""
    if not _LOCAL_PATH.fullmatch(text):
        return text
    name = re.split(r"[\\/]", text)[-1]
    return name if "." in name[1:] else "." if name else "./"


def without_folders(source: str) -> str:
    return _QUOTED_PATH.sub(lambda path: without_folder(path[0]), source)


def public_source(source: str, files: Mapping[str, Any], paths: Collection[str]) -> str:
    """The cell with no local path. `files` are the public values of the names that hold inputs,
    and `paths` are those of them that must stay `Path` objects."""
    lines = source.encode().splitlines(keepends=True)  # the parser counts in bytes
    named = {
        statement.value: target.id
        for statement, target in _targets(ast.parse(source))
        if isinstance(target, ast.Name) and target.id in files and statement.value
    }
    for value, name in reversed(named.items()):
        if _literal(value) in (files[name], None):
            continue
        new = f"Path({files[name]!r})" if name in paths else repr(files[name])
        first, last = value.lineno - 1, (value.end_lineno or value.lineno) - 1
        around = lines[first][: value.col_offset], lines[last][value.end_col_offset :]
        lines[first : last + 1] = [new.encode().join(around)]
    public = without_folders(b"".join(lines).decode())
    # Without a mention, these would look like misspellings when the published notebook is run.
    read = {name for value in named for name in names_in(value, ast.Load)}
    if helpers := sorted(read & set(dict(assignments(source)))):
        public += f"\n# The inputs' paths were made from: {', '.join(helpers)}"
    if set(paths) & set(files) and _IMPORT_PATH not in public:
        return f"{_IMPORT_PATH}\n\n{public}"
    return public


def overwrites(code: ast.AST, name: str) -> bool:
    """Whether code gives a variable a value that owes nothing to the one that it had."""
    if isinstance(code, ast.AugAssign | ast.FunctionDef | ast.comprehension):
        return False
    for part in ("test", "value", "iter"):
        read = getattr(code, part, None)
        if isinstance(read, ast.AST) and name in names_in(read, ast.Load):
            return False
    if isinstance(code, ast.Name):
        return code.id == name and isinstance(code.ctx, ast.Store)
    return any(overwrites(child, name) for child in ast.iter_child_nodes(code))


def _targets(cell: ast.Module) -> Iterator[tuple[ast.Assign | ast.AnnAssign, ast.expr]]:
    for statement in cell.body:
        if isinstance(statement, ast.Assign):
            yield from ((statement, target) for target in statement.targets)
        elif isinstance(statement, ast.AnnAssign):
            yield statement, statement.target


def _literal(value: ast.expr | None) -> Any:
    with suppress(ValueError, TypeError):
        return json.loads(json.dumps(ast.literal_eval(value or "None"), allow_nan=False))
    return Computed
