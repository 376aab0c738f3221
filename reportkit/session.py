"""A kernel that outlives one run, as in JupyterLab: what its cells set, and what they left behind.

Run All can go on past a cell that fails, and so can a user. No later cell may then find the
results of an earlier run.
"""

import ast
import json
import re
from collections.abc import Iterable, MutableMapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from reportkit.bundled import TEMPLATES
from reportkit.errors import InputError
from reportkit.parameters import names_for

_ASSIGNMENTS = (ast.Assign, ast.AnnAssign)
_ASSIGNED = re.compile(r"^(\w+) *=", re.MULTILINE)  # even in a cell that does not parse
_INJECTED = "# Parameters\n"
_KEPT_AS = "_reportkit_session"


@dataclass
class NamesSet:
    """What the `parameters` cell set when it last ran, and what papermill then injected.

    The variables alone cannot tell. They keep a misspelling after it is mended, and a user's own
    pass for misspellings: 12 of 13 benchmark scripts had one such as `units` or `levels`.
    """

    taken: set[str]
    declared: set[str] = field(default_factory=set)
    injected: set[str] = field(default_factory=set)
    deleted: set[str] = field(default_factory=set)  # their lines are gone, but not their values

    def cell_of(self, source: str, names: set[str]) -> str | None:
        """Which of the two cells this is, if either."""
        ours, before = names & self.taken, self.declared & self.taken
        if source.startswith(_INJECTED) and not (ours and ours >= before):
            return "injected"
        # A later cell may set a few of the same names.
        return "parameters" if len(ours) > len(before) / 2 else None

    def follow(self, source: str) -> None:
        statements = [s for s in ast.parse(source).body if isinstance(s, _ASSIGNMENTS)]
        names = {name for statement in statements for name in names_in(statement, ast.Store)}
        match self.cell_of(source, names):
            case "injected":
                self.injected = names
            case "parameters":
                # A user's cell above it, with a name or two of ours, was not an earlier form of it.
                if len(self.declared & names) > len(names) / 2:
                    self.deleted |= self.declared
                self.declared, self.injected = names, set()
        self.deleted -= names_in(ast.parse(source), ast.Store)


class Session:
    def __init__(self, template: str, namespace: MutableMapping[str, Any]) -> None:
        self.template, self.namespace = template, namespace
        self.failed = False
        self.names = self._names_set(())

    def begin(self) -> None:
        self._forget_results()
        if self.failed:
            raise InputError("The parameters cell stopped with an error. Mend it and run it again.")
        self.names = self._names_set(self.namespace.get("In", ()))

    def after_cell(self, result: Any) -> None:
        source = getattr(getattr(result, "info", None), "raw_cell", None) or ""
        if cell := self.names.cell_of(source, set(_ASSIGNED.findall(source))):
            self._forget_results()
            # The injected cell comes second, so it cannot make good the other's failure.
            self.failed = not result.success or (self.failed and cell == "injected")

    def _names_set(self, history: Iterable[str]) -> NamesSet:
        names = NamesSet(set(names_for(self.template)))
        for source in history:
            with suppress(SyntaxError):
                names.follow(source)
        return names

    def _forget_results(self) -> None:
        """Only ours, under our names: a user may keep `before = ranking` to compare with."""
        held = {name for name, value in self.namespace.items() if _is_result(value)} - {_KEPT_AS}
        for name in held and held & _variables_of(self.template):
            del self.namespace[name]


def session_of(template: str, namespace: MutableMapping[str, Any], *, watch: bool) -> Session:
    """With `watch`, a new one is told of each cell that IPython runs."""
    if _KEPT_AS not in namespace:
        namespace[_KEPT_AS] = session = Session(template, namespace)
        if watch and "get_ipython" in namespace:
            namespace["get_ipython"]().events.register("post_run_cell", session.after_cell)
    namespace[_KEPT_AS].template = template
    return namespace[_KEPT_AS]


def _is_result(value: Any) -> bool:
    if isinstance(value, list) and value:
        value = value[0]
    return any(kind.__module__.startswith("reportkit.") for kind in type(value).__mro__)


@cache
def _variables_of(template: str) -> set[str]:
    paths = [TEMPLATES / f"{template}.ipynb", *TEMPLATES.glob("papers/*.ipynb")]
    cells = (cell for path in paths for cell in json.loads(path.read_bytes())["cells"])
    code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    return names_in(ast.parse(code), ast.Store) - set(names_for(template))


def names_in(code: ast.AST, use: type[ast.expr_context]) -> set[str]:
    """The variables that some code sets (`ast.Store`) or reads (`ast.Load`)."""
    nodes = ast.walk(code)
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, use)}
