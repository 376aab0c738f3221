"""From what the user gave to the settings that a template runs with."""

import ast
from collections.abc import Iterable, Mapping
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from reportkit.bundled import INPUTS
from reportkit.errors import InputError
from reportkit.parameters import Parameters, map_files, names_for, validate
from reportkit.parameters.report_file import read_report_file

_ASSIGNMENTS = (ast.Assign, ast.AnnAssign)


def resolve(template: str, given: Mapping[str, Any]) -> Parameters:
    """Validate values for a built-in template. Without data, its example fills what is unset."""
    values = {name: value for name, value in given.items() if value is not None}
    if "data" not in values:
        example = read_report_file(INPUTS / f"{template}.yaml")
        del example["template"]
        values = example | values
    return validate(template, values)


def from_notebook(template: str, namespace: Mapping[str, Any]) -> Parameters:
    """A template's first step: validate its `parameters` cell and whatever papermill injected."""
    taken = names_for(template)
    declared, injected = _names_set(namespace.get("In", ()), set(taken))
    names = [*taken, *misspelt(template, declared), *(injected - declared)]
    values = {name: namespace.get(name) for name in names}
    return resolve(template, map_files(values, lambda name: find_input(name, Path.cwd())))


def misspelt(template: str, names: Iterable[str]) -> list[str]:
    """The names that the template does not take, and that are too like ours to be a user's own."""
    taken, known = names_for(template), list(Parameters.model_fields)
    return [
        name
        for name in sorted(set(names) - set(taken))
        if get_close_matches(name.lower(), known, 1, cutoff=0.8)
        or any(sorted(name) == sorted(other) for other in known)
    ]


def find_input(name: str, folder: Path) -> str:
    """The file that a notebook in `folder` names. A published one knows only the file's name."""
    path = folder / Path(name).expanduser()
    with suppress(OSError, ValueError):
        if path.exists() or name != Path(name).name:
            return str(path)
        if bundled := next((file for file in INPUTS.rglob("*") if file.name == name), None):
            return str(bundled)
    raise InputError(
        f"There is no file {name} in {folder}. Put it there, beside the notebook, or give its path."
    )


def _names_set(history: Iterable[str], taken: set[str]) -> tuple[set[str], set[str]]:
    """What the `parameters` cell set when it last ran, and what papermill then injected.

    The variables alone cannot tell. They keep a misspelling after it is mended, and a user's own
    pass for misspellings: 12 of 13 benchmark scripts had one such as `units` or `levels`.
    """
    declared: set[str] = set()
    injected: set[str] = set()
    for source in history:
        with suppress(SyntaxError):
            statements = [s for s in ast.parse(source).body if isinstance(s, _ASSIGNMENTS)]
            names = {name for statement in statements for name in names_in(statement, ast.Store)}
            ours, before = names & taken, declared & taken
            if source.startswith("# Parameters\n") and not (ours and ours >= before):
                injected = names
            elif len(ours) > len(before) / 2:  # a later cell may set a few of the same names
                declared, injected = names, set()
    return declared, injected


def names_in(code: ast.AST, use: type[ast.expr_context]) -> set[str]:
    """The variables that some code sets (`ast.Store`) or reads (`ast.Load`)."""
    nodes = ast.walk(code)
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, use)}
