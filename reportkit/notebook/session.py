"""A notebook's parameters, and the settings that they give.

A template's `parameters` cell opens with `new_run`. What is set from there to `from_notebook` is a
parameter, and nothing of an earlier run in the same kernel can stand in for this one's.
"""

import ast
import json
from collections.abc import Iterable, Mapping, MutableMapping
from contextlib import suppress
from difflib import SequenceMatcher
from functools import cache
from itertools import takewhile
from pathlib import Path
from types import ModuleType
from typing import Any

from reportkit.analyst import is_live
from reportkit.bundled import EXAMPLE, INPUTS, TEMPLATES, example_named
from reportkit.errors import InputError
from reportkit.notebook.variables import Sum, restore_sum, value_of
from reportkit.parameters import SCORECARD, Parameters, files_named, map_files, names_for, validate
from reportkit.parameters.report_file import read_report_file

Namespace = MutableMapping[str, Any]
_BEFORE = "_reportkit_names"  # those that there were before the parameters


def new_run(namespace: Namespace) -> None:
    """Forget the parameters and results of any earlier run. `namespace` is `globals()`."""
    forget_results(namespace)
    for name in plain_names(namespace) & Parameters.model_fields.keys():
        del namespace[name]
    namespace[_BEFORE] = set(namespace)
    if is_live() and "get_ipython" in namespace:
        namespace["get_ipython"]().set_custom_exc((NameError,), _not_yet_run)


def _not_yet_run(shell: Any, *error: Any, **_: Any) -> None:
    """Run All can go on past a failure, and a traceback in each later cell would bury it."""
    if error[1].name in _variables() and "settings" not in shell.user_ns:
        print("Not run: mend the error above, or start with Run All.")
    else:
        shell.showtraceback(error)


def plain_names(namespace: Namespace) -> set[str]:
    """Return the variables that are no function, class or module."""
    code = {n for n, v in namespace.items() if callable(v) or isinstance(v, ModuleType)}
    return {name for name, value in namespace.items() if name not in code or isinstance(value, Sum)}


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


def resolve(template: str, given: Mapping[str, Any]) -> Parameters:
    """Validate values for a built-in template. Without data, its example fills what is unset."""
    values = {name: value for name, value in given.items() if value is not None}
    # Each of a scorecard's indicators may have a file of its own.
    if not ("data" in values or (template == SCORECARD and _entries_name_data(values))):
        example = read_report_file(INPUTS / f"{template}.yaml")
        del example["template"]
        values = example | values
    return validate(template, values)


def _entries_name_data(values: Mapping[str, Any]) -> bool:
    return bool(files_named({"measures": values.get("measures")}))


def from_notebook(template: str, namespace: MutableMapping[str, Any]) -> Parameters:
    """Return the settings that a notebook's variables give. It is a template's first step.

    `template` is the name of ours whose parameters it takes, and `namespace` is `globals()`.
    """
    forget_results(namespace)
    slips = misspelt(template, newly_set(namespace), loosely=is_live())
    values = {name: namespace.pop(name) for name in slips}  # so that the next run sees them afresh
    given = plain_names(namespace).intersection(names_for(template))
    values |= {name: value_of(namespace, name) for name in given}
    restore_sum(namespace)
    return resolve(template, map_files(values, lambda name: find_input(name, Path.cwd())))


def misspelt(template: str, names: Iterable[str], loosely: bool = False) -> list[str]:
    """Return the names that are not the template's, and are too like ours to be a user's own.

    The command also refuses any that no cell uses. A kernel cannot see that, so it goes `loosely`.
    """

    def resembles(name: str, ours: str) -> bool:
        likeness = SequenceMatcher(None, name.lower(), ours).ratio()
        is_near = (likeness >= 0.75 and name[0] == ours[0]) or (ours.startswith(name) and name[6:])
        return likeness >= 0.8 or sorted(name) == sorted(ours) or bool(loosely and is_near)

    others = sorted(set(names) - set(names_for(template)))
    return [name for name in others if any(resembles(name, n) for n in Parameters.model_fields)]


def find_input(name: str, folder: Path) -> str:
    """The file that a notebook in `folder` names. A published one knows only the file's name."""
    path = folder / Path(name).expanduser()
    if name.startswith(EXAMPLE) and (ours := example_named(name.removeprefix(EXAMPLE))):
        return str(ours)
    with suppress(OSError, ValueError):
        if path.exists() or name != Path(name).name:
            return str(path)
    raise InputError(
        f"There is no file {name} in {folder}. Put it there, beside the notebook, or give its path."
    )
