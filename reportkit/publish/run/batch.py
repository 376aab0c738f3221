"""Many reports from one of our own templates, in parallel. One failure does not stop the rest."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import as_completed
from contextlib import ExitStack, contextmanager
from queue import SimpleQueue
from typing import TypeVar

from reportkit.errors import InputError
from reportkit.publish.run.build import import_papermill
from reportkit.publish.run.kernel import Kernel, Loan
from reportkit.publish.run.progress import Progress
from reportkit.publish.terminal import RunError
from reportkit.workers import workers

MAX_WORKERS = 6  # past this, exporting in one process is what holds a batch up
EXPORTING = 2  # tasks in hand that need no kernel
FILES_PER_WORKER, SPARE_FILES = 45, 70  # a kernel's sockets take 30 on Linux, and 40 on macOS
_SHEETS = ["reportkit.present.sheet"]

T = TypeVar("T")
Failure = InputError | RunError


def start_kernels(stack: ExitStack, most: int = MAX_WORKERS) -> list[Kernel]:
    """One for each core, as far as the limit on open files allows."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    count = min(cores or 1, MAX_WORKERS, most)
    if sys.platform != "win32" and (files := os.sysconf("SC_OPEN_MAX")) > 0:
        count = min(count, max((files - SPARE_FILES) // FILES_PER_WORKER, 1))
    return [stack.enter_context(Kernel(_SHEETS, for_batch=True, shared=True)) for _ in range(count)]


def run_batch(
    tasks: Mapping[str, Callable[[Loan], T]], *, quiet: bool, started: Sequence[Kernel] = ()
) -> dict[str, T | Failure]:
    """Each task's result, or its error, from new kernels unless some have been `started`.

    Starting a kernel and its imports take longer than a short report, so the tasks borrow them in
    turn. A task gives its kernel back before it exports, and another then keeps that one busy.
    """
    if not tasks:
        return {}
    idle: SimpleQueue[Kernel] = SimpleQueue()
    outcomes: dict[str, T | Failure] = {}
    with ExitStack() as stack:
        kernels = started or start_kernels(stack, len(tasks))
        pool = stack.enter_context(workers(len(kernels) + EXPORTING))
        for kernel in kernels:
            idle.put(kernel)
            stack.callback(kernel.abandon)  # first, so that an interrupted worker stops waiting
        import_papermill()
        progress = stack.enter_context(Progress(len(tasks), quiet=quiet))
        names = {pool.submit(_attempt, task, idle): name for name, task in tasks.items()}
        for number, done in enumerate(as_completed(names), 1):
            outcomes[names[done]] = done.result()
            progress.step(f"{number:,} of {len(tasks):,}: {names[done]}")
            progress.advance()
    return {name: outcomes[name] for name in tasks}


def _attempt(task: Callable[[Loan], T], idle: SimpleQueue[Kernel]) -> T | Failure:
    try:
        return task(_borrowed(idle))
    except (InputError, RunError) as error:
        return error


@contextmanager
def _borrowed(idle: SimpleQueue[Kernel]) -> Iterator[Kernel]:
    kernel = idle.get()
    try:
        if kernel.is_suspect:
            kernel.restart()
        kernel.is_suspect = True  # unless the notebook runs to its end
        yield kernel
        kernel.is_suspect = False
    finally:
        idle.put(kernel)
