"""What the runner learns of a notebook as it runs, so that the manifest records what was used."""

import ast
from collections.abc import Callable, Sequence
from typing import Any

from reportkit.errors import InputError
from reportkit.notebook.session import names_in
from reportkit.parameters import Parameters, names_for
from reportkit.publish.edition.imprint import Imprint
from reportkit.publish.output.manifest import input_digest
from reportkit.publish.request.job import Job
from reportkit.publish.request.parameters_cell import Computed, assignments, overwrites
from reportkit.publish.request.template import (
    INJECTED,
    Cell,
    is_parameters,
    settings_taken_in,
    source_of,
    tags_of,
)
from reportkit.publish.run.plan import as_run

Evaluate = Callable[[str], Any]

_IN_KERNEL = (
    "__import__('importlib').import_module('reportkit.notebook.variables').{}(globals(), {!r})"
)


class Watch:
    def __init__(self, job: Job) -> None:
        self.private: list[str] = []
        self.withheld = False
        self._digests: dict[str, str] = {}
        self._values: dict[str, Any] | None = None  # the parameters, once they are all set
        self._spent: list[str] = []  # those that our template has taken as its settings
        self._adopt(job)
        base = job.template.base
        self._names = [*(names_for(base) if base else ()), *job.template.declared]

    def hear(self, paragraphs: Sequence[str] = (), withheld: bool = False) -> None:
        """Take a message from `reportkit.analyst`."""
        self.private += paragraphs
        self.withheld |= withheld

    def after(self, cell: Cell, place: str, evaluate: Evaluate) -> None:
        """Follow the parameters of a user's notebook. Those of our own hold no surprises."""
        if self.job.template.built_in or cell["cell_type"] != "code":
            return
        if self._values is not None:
            values, _ = evaluate(_IN_KERNEL.format("read_variables", self._names))
            self._check_kept(self._values, values, cell, place)
            self._values = values
        elif INJECTED in tags_of(cell) if self.job.injected else is_parameters(cell):
            values, paths = evaluate(_IN_KERNEL.format("read_variables", self._names))
            self._adopt(as_run(self.job, values, paths))
            located, _ = evaluate(_IN_KERNEL.format("set_variables", self.job.cell_files))
            self._values = values | located

    def check_inputs(self) -> None:
        for file, name in self.job.public_names.items():
            if input_digest(file) != self._digests[file]:
                raise InputError(f"{name} changed while the report was being made. Run it again.")

    def _adopt(self, job: Job) -> None:
        self.job = job
        self._digests = {file: input_digest(file) for file in job.files} | self._digests
        self.imprint = Imprint.from_settings(job.settings, job.part_in_batch)

    def _check_kept(
        self, before: dict[str, Any], after: dict[str, Any], cell: Cell, place: str
    ) -> None:
        for name in self._names:
            if (
                name in after
                and before.get(name) != after[name]
                and self._misleads(name, source_of(cell))
            ):
                raise InputError(
                    f"The parameter {name} is set again in {place}, so the report and its "
                    "manifest would not both follow that value. Set it only in the parameters "
                    "cell, or give the later variable another name."
                )
        if base := settings_taken_in(cell):
            self._spent = names_for(base)

    def _misleads(self, name: str, source: str) -> bool:
        """Whether a change to a parameter does more than work on its value, or reuse its name."""
        from IPython.core.inputtransformer2 import TransformerManager

        python = TransformerManager().transform_cell(source)  # without magics such as %time
        if name in self._spent:  # `level = 0.8` here is meant to count, and would not
            return dict(assignments(python)).get(name, Computed) is not Computed
        if self.job.template.base and name in Parameters.model_fields:
            return True
        code = ast.parse(python)
        return overwrites(code, name) or name not in names_in(code, ast.Load) | names_in(
            code, ast.Store
        )
