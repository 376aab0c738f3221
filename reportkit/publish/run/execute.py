"""Running a template's cells with papermill.

Typst remembers what it has laid out, so the PDF of 4,233 rows then takes 0.7 s and not 3.5.
Nothing else comes of a rehearsal: if it fails, or sets the wrong thing, only that time is lost.
"""

import ast
import asyncio
import json
import logging
import re
from collections.abc import Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import takewhile
from typing import Any

import nbformat
import papermill
from jupyter_core.utils import ensure_event_loop
from nbclient.exceptions import CellExecutionError, DeadKernelError
from nbformat import NotebookNode
from papermill.clientwrap import PapermillNotebookClient
from papermill.engines import Engine, papermill_engines

from reportkit.analyst import LINE
from reportkit.blocks import MIME, TRANSLATED_MIME
from reportkit.bundled import TEMPLATES
from reportkit.errors import InputError
from reportkit.notebook.session import names_in
from reportkit.publish.edition.table_layout import OWN_PAGES_ROWS
from reportkit.publish.request.template import EDITIONS, Cell, Template, source_of, tags_of
from reportkit.publish.run.kernel import RESET, Kernel
from reportkit.publish.run.progress import Progress
from reportkit.publish.run.watch import Watch
from reportkit.publish.terminal import RunError

START_ATTEMPTS = 3
START_SECONDS = 120
OUTPUT_SECONDS = 600  # for a finished cell's outputs to arrive. A cell itself has no limit

_OUTPUT_FIELDS = ("metadata", "data", "execution_count")
_HEADING = re.compile(r"^#{2,6} +(.+)$", re.MULTILINE)
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
# Its warnings are of things that we have checked, or report in our own words.
_LOG = logging.getLogger("papermill")
_LOG.addHandler(logging.NullHandler())


class Rehearsal:
    def __init__(self, watch: Watch, press: Executor) -> None:
        """`press` must do one thing at a time, and be the one that sets the report."""
        self.watch, self.press = watch, press
        self.is_wanted = "pdf" in watch.job.formats

    def after(self, cell: Cell) -> None:
        if self.is_wanted and _shows_long_table(cell):
            self.is_wanted = False
            self.press.submit(self._typeset, cell)

    def _typeset(self, cell: Cell) -> None:
        from reportkit.publish.edition.document import Contents
        from reportkit.publish.pdf.exporter import PdfExporter

        look = self.watch.imprint.model_dump(include={"colour", "paper", "language"})
        exporter = PdfExporter()
        contents = Contents.read({"cells": [cell], "metadata": {"reportkit": look}})
        exporter.rehearse(exporter.compose(contents))


def _shows_long_table(cell: Cell) -> bool:
    """In every edition."""
    blocks = (output.get("data", {}).get(MIME) for output in cell.get("outputs", ()))
    tables = (block for block in blocks if isinstance(block, dict) and block.get("kind") == "table")
    rows = (len(column["cells"]) for table in tables for column in table["columns"])
    return set(tags_of(cell)).isdisjoint(EDITIONS) and max(rows, default=0) > OWN_PAGES_ROWS


@contextmanager
def executing(
    watch: Watch, kernel: Kernel, progress: Progress, rehearsal: Rehearsal
) -> Iterator[Future[NotebookNode]]:
    """The notebook to come. Every cell will have run, or an error will say which did not.

    It runs in a thread of its own, so that Ctrl-C never lands inside the client's event loop.
    """
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(_execute, watch, kernel, progress, rehearsal)
        try:
            yield running
        finally:
            if not running.done():
                kernel.abandon()


def _execute(
    watch: Watch, kernel: Kernel, progress: Progress, rehearsal: Rehearsal
) -> NotebookNode:
    ensure_event_loop(prefer_selector_loop=True)  # zmq cannot use the default loop of Windows
    job = watch.job
    cells = [cell | {"id": f"cell-{n}"} for n, cell in enumerate(job.template.cells, 1)]
    spec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = nbformat.from_dict(
        {"cells": cells, "metadata": {"kernelspec": spec}, "nbformat": 4, "nbformat_minor": 5}
    )
    executed = NotebookNode()
    papermill.execute_notebook(
        notebook,
        None,
        parameters=job.injected,
        engine_name="reportkit",
        progress_bar=False,
        request_save_on_cell_execute=False,
        kernel=kernel,
        progress=progress,
        watch=watch,
        rehearsal=rehearsal,
        executed=executed,
    )
    return executed


class _Client(PapermillNotebookClient):
    progress: Progress
    watch: Watch
    rehearsal: Rehearsal
    step = "Starting"

    def connect(self, kernel: Kernel) -> None:
        # Another program can take a port between its being chosen and the kernel binding it.
        for _ in range(START_ATTEMPTS):
            self.km, self.kc = kernel.manager, kernel.client
            try:
                if self.kc:
                    self.wait_for_reply(self.kc.execute(RESET, silent=True))
                else:
                    kernel.client = self.start_new_kernel_client()
                return
            except RuntimeError:  # which includes a kernel's death
                kernel.restart()
        raise RunError("The Python kernel would not start. Try: python -m ipykernel_launcher")

    def papermill_execute_cells(self) -> None:
        # papermill's own loop takes sys.exit(0) for success, and skips what follows.
        for index, cell in enumerate(self.nb.cells):
            if cell.cell_type == "markdown" and (headings := _HEADING.findall(cell.source)):
                self.step = headings[-1].strip()
            # Every cell runs, but most runs make no lesson and should not announce its exercises.
            if cell.cell_type == "code" and not {"teach", "answer"} & set(tags_of(cell)):
                self.progress.step(self.step)
            try:
                self.execute_cell(cell, index)
            except DeadKernelError:
                raise RunError(
                    f"The kernel died in {self._place(cell)}. It may have run out of memory."
                ) from None
            except CellExecutionError as error:
                raise self._failure(cell, error) from None
            # Such as from a cell tagged raises-exception: a report cannot hold a traceback.
            for output in cell.get("outputs", ()):
                if output.output_type == "error":
                    raise self._failure(cell, output)
            self.watch.after(cell, self._place(cell), self._evaluate)
            self.rehearsal.after(cell)
            self.progress.advance()

    def process_message(self, message: dict[str, Any], *arguments: Any) -> Any:
        if message["msg_type"] == "stream" and message["content"]["name"] == "stderr":
            return self.progress.hear(message["content"]["text"])
        if message["msg_type"] == "comm_open" and message["content"]["target_name"] == LINE:
            return self.watch.hear(**message["content"]["data"])
        return super().process_message(message, *arguments)

    def output(self, outs: Any, message: Any, display_id: Any, cell_index: int) -> Any:
        """A block is checked when it is read, so nbformat's slow check of it would add nothing."""
        content, data = message["content"], message["content"].get("data", {})
        blocks = {kind: data.pop(kind) for kind in (MIME, TRANSLATED_MIME) if kind in data}
        is_routed = self.clear_before_next_output or any(self.output_hook_stack.values())
        if blocks and not (display_id or is_routed):
            fields = {name: content[name] for name in _OUTPUT_FIELDS if name in content}
            outs.append(output := NotebookNode(output_type=message["msg_type"], **fields))
        else:
            output = super().output(outs, message, display_id, cell_index)
        if output:
            dict.update(output.get("data", {}), blocks)
        return output

    def _evaluate(self, expression: str) -> Any:
        """The value of an expression that gives JSON. It leaves no output and no history."""
        assert self.kc
        request = self.kc.execute("", silent=True, user_expressions={"it": expression})
        answer = (self.wait_for_reply(request) or {})["content"]["user_expressions"]["it"]
        if answer["status"] != "ok":
            raise RunError(f"The notebook's parameters could not be read: {answer['evalue']}")
        return json.loads(ast.literal_eval(answer["data"]["text/plain"]))

    def _place(self, cell: NotebookNode) -> str:
        under = f", under '{self.step}'" if self.step != _Client.step else ""
        return f"{cell.id.replace('-', ' ')} of {self.watch.job.template.path.name}{under}"

    def _failure(self, cell: NotebookNode, error: Any) -> Exception:
        traces = [output.traceback for output in cell.outputs if output.output_type == "error"]
        # A subclass has a name of its own, but shows itself as its parent does.
        if traces and traces[-1] == InputError(error.evalue)._render_traceback_():
            return InputError(error.evalue)
        if error.ename == "SystemExit":
            return RunError(f"The notebook called exit in {self._place(cell)}, before its end.")
        trace = "\n".join(traces[-1]) if traces else f"{error.ename}: {error.evalue}"
        return RunError(
            f"The notebook failed in {self._place(cell)}.\n{_COLOUR_CODE.sub('', trace)}"
            + "".join(self._overwritten(cell))
        )

    def _overwritten(self, failed: NotebookNode) -> Iterator[str]:
        """Yield a line for each of our variables that the cell reads and a user's cell has set."""
        base, setters = self.watch.job.template.base, dict[str, NotebookNode]()
        ours = Template.read(TEMPLATES / f"{base}.ipynb", built_in=True).cells if base else ()
        sources = {source_of(cell) for cell in ours if cell["cell_type"] == "code"}
        for cell in takewhile(lambda cell: cell is not failed, self.nb.cells):
            with suppress(SyntaxError):
                setters |= dict.fromkeys(names_in(ast.parse(cell.source), ast.Store), cell)
        for name in sorted(setters) if failed.source in sources else ():
            if setters[name].source not in sources and re.search(rf"\b{name}\b", failed.source):
                place = setters[name].id.replace("-", " ")
                yield f"\nIt uses {name}, which {place} set. If that is yours, rename it."


class _Engine(Engine):
    @classmethod
    def execute_managed_notebook(cls, nb_man: Any, kernel_name: str, **options: Any) -> None:
        client = _Client(nb_man, log=_LOG, record_timing=False, shutdown_kernel="immediate")
        client.startup_timeout, client.iopub_timeout = START_SECONDS, OUTPUT_SECONDS
        client.progress, client.watch = options["progress"], options["watch"]
        client.rehearsal = options["rehearsal"]
        try:
            client.connect(options["kernel"])
            client.papermill_execute_cells()
            # papermill would go on to turn every output into JSON, even with nowhere to write it.
            options["executed"].update(nb_man.nb)
            nb_man.nb.cells = []
        finally:
            _close_event_loop()


def _close_event_loop() -> None:
    loop = ensure_event_loop()
    tasks = asyncio.all_tasks(loop)
    for task in tasks:
        task.cancel()
    if tasks:
        loop.run_until_complete(asyncio.gather(*tasks, return_exceptions=True))
    loop.close()


papermill_engines.register("reportkit", _Engine)
