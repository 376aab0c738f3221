"""From what the user gave to the settings that a template runs with."""

import ast
from collections.abc import Mapping
from typing import Any

from reportkit.bundled import INPUTS
from reportkit.parameters import Parameters, names_for, validate
from reportkit.report_file import read_report_file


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
    names = [*names_for(template), *_injected_names(namespace)]
    return resolve(template, {name: namespace.get(name) for name in names})


def _injected_names(namespace: Mapping[str, Any]) -> list[str]:
    # papermill only warns of a misspelt name. IPython's history shows what it injected.
    cells = [cell for cell in namespace.get("In", ()) if cell.startswith("# Parameters\n")]
    return [
        node.id
        for cell in cells[-1:]
        for node in ast.walk(ast.parse(cell))
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    ]
