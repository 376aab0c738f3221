"""A kernel that outlives one run, as in JupyterLab.

A template's `parameters` cell opens with `new_run`. What is set from there to `from_notebook` is
a parameter, and nothing of an earlier run can stand in for this one's.
"""

import ast
import json
from collections.abc import MutableMapping
from functools import cache
from itertools import takewhile
from types import ModuleType
from typing import Any

from reportkit.bundled import TEMPLATES
from reportkit.parameters import Parameters

Namespace = MutableMapping[str, Any]
_BEFORE = "_reportkit_names"  # those that there were before the parameters
_QUEUE_SECONDS = 0.5


def new_run(namespace: Namespace) -> None:
    """Forget the parameters and results of any earlier run. `namespace` is `globals()`."""
    forget_results(namespace)
    for name in plain_names(namespace) & Parameters.model_fields.keys():
        del namespace[name]
    namespace[_BEFORE] = set(namespace)
    if kernel := getattr(namespace.get("get_ipython", dict)(), "kernel", None):
        # Or else Run All goes on past a cell that fails before the rest are queued.
        kernel.stop_on_error_timeout = _QUEUE_SECONDS


def plain_names(namespace: Namespace) -> set[str]:
    """Return the variables that are no function, class or module."""
    return {n for n, v in namespace.items() if not (callable(v) or isinstance(v, ModuleType))}


def newly_set(namespace: Namespace) -> set[str]:
    """Return, once, the variables made since `new_run`; or without it, from `data` on."""
    before = namespace.get(_BEFORE, set(takewhile(lambda name: name != "data", namespace)))
    namespace[_BEFORE] = None
    return set() if before is None else plain_names(namespace) - before


def forget_results(namespace: Namespace) -> None:
    """Delete only ours, under our names: a user may keep `before = ranking` to compare with."""
    held = {name for name, value in namespace.items() if _is_result(value)}
    for name in held and held & _variables():
        del namespace[name]


def _is_result(value: Any) -> bool:
    return any(kind.__module__.startswith("reportkit.") for kind in type(value).__mro__)


@cache
def _variables() -> set[str]:
    paths = [*TEMPLATES.glob("*.ipynb"), *TEMPLATES.glob("papers/*.ipynb")]
    cells = (cell for path in paths for cell in json.loads(path.read_bytes())["cells"])
    code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    return names_in(ast.parse(code), ast.Store)


def names_in(code: ast.AST, use: type[ast.expr_context]) -> set[str]:
    """Return the variables that some code sets (`ast.Store`) or reads (`ast.Load`)."""
    nodes = ast.walk(code)
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, use)}
