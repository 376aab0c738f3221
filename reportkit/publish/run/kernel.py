"""A private kernel of this very Python, whatever kernelspecs and profiles the user has."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path
from queue import Empty
from time import monotonic
from typing import Any, Self

from jupyter_client.asynchronous.client import AsyncKernelClient
from jupyter_client.client import KernelClient
from jupyter_client.kernelspec import KernelSpec, KernelSpecManager
from jupyter_client.manager import KernelManager

from reportkit.analyst import BATCH, LISTENING
from reportkit.publish.scratch import scratch_folder
from reportkit.publish.terminal import RunError, explained

RESET = "get_ipython().reset(new_session=True)"  # it forgets all but the imports
# A sum split between threads rounds differently, and the same seed must give the same bytes.
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_ENVIRONMENT = dict.fromkeys((*_THREAD_LIMITS, "VECLIB_MAXIMUM_THREADS"), "1") | {
    "PYTHONHASHSEED": "0",
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",
}
_OPTIONS = (
    "--HistoryManager.enabled=False",
    "--InlineBackend.figure_formats=retina",
    "--InteractiveShell.colors=nocolor",
    "--IPKernelApp.outstream_class=reportkit.publish.run.stream.Stream",
    # Last on the path, a notebook's neighbours can be imported but cannot shadow a library.
    "--IPKernelApp.exec_lines=__import__('sys').path.append('')",
)
_ONCE_IMPORTED = "__import__('gc').freeze(); __import__('gc').enable()"
# Our templates never read `Out`, and to clear it a reset would collect all garbage.
_NO_OUTPUT_CACHE = "--InteractiveShell.cache_size=0"
_LAUNCH = (
    "import gc, runpy, sys; "
    "gc.set_threshold(50_000); "  # long tables make many objects and little garbage
    "gc.disable(); "  # and what is imported stays, so it is never searched
    "sys.modules['debugpy'] = None; "  # nobody can attach to it, and it is slow to import
    "runpy.run_module('ipykernel_launcher', run_name='__main__', alter_sys=True)"
)


class _ThisPython(KernelSpecManager):
    def get_kernel_spec(self, kernel_name: str) -> KernelSpec:
        return KernelSpec(
            argv=[sys.executable, "-P", "-c", _LAUNCH, "-f", "{connection_file}"],
            language="python",
            metadata={"supported_encryption": ["curve"]},
        )


class PromptClient(AsyncKernelClient):
    """The runner's end of its line to a kernel."""

    def start_channels(self, *_: Any, **__: Any) -> None:
        """Without the heartbeat's thread: the manager knows whether its own process lives."""
        super().start_channels(hb=False)

    async def wait_for_ready(self, timeout: float | None = None) -> None:
        """Until both channels answer. The stock client then waits for 0.2 s of silence, which is
        needless: nbclient ignores what answers other requests."""
        deadline = monotonic() + (timeout or float("inf"))
        while monotonic() < deadline and await self.is_alive():
            self.kernel_info()
            with suppress(Empty):
                await self.get_shell_msg(timeout=1)
                await self.get_iopub_msg(timeout=0.05)  # a new subscriber may have missed it
                return
        raise RuntimeError("The kernel did not answer.")


class Kernel:
    """Starts on entry without waiting, so that it boots while the caller does other work.

    It imports `preload` at once, since it would idle while the command loads papermill.
    A `shared` one runs many of our own notebooks in turn.
    """

    manager: KernelManager
    client: KernelClient | None = None  # connected by its first notebook, and kept for the rest

    def __init__(
        self,
        preload: Sequence[str],
        folder: Path | None = None,
        *,
        for_batch: bool = False,
        shared: bool = False,
    ) -> None:
        self.folder, self._told = folder, (LISTENING, BATCH) if for_batch else (LISTENING,)
        lines = [*(f"__import__({name!r}) and None" for name in preload), _ONCE_IMPORTED]
        self._options = [*_OPTIONS, *(f"--IPKernelApp.exec_lines={line}" for line in lines)]
        self._options += [_NO_OUTPUT_CACHE] * shared
        self.is_suspect = False  # a report failed in it
        self._is_abandoned = False
        self._lifeline: tuple[int, ...] = ()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self.scratch = stack.enter_context(scratch_folder())
            stack.callback(self.stop)
            self._start()
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: Any) -> None:
        self._cleanup.close()

    def restart(self) -> None:
        if self._is_abandoned:
            raise RunError("The run was stopped.")
        self.stop()
        self._start()

    def abandon(self) -> None:
        """Kill it for good. Unlike `stop`, this is safe while another thread is using it."""
        self._is_abandoned = self.is_suspect = True
        self._kill()

    def _kill(self) -> None:
        if process := getattr(self.manager.provisioner, "process", None):
            process.kill()
            process.wait()

    def stop(self) -> None:
        manager, client, self.client = getattr(self, "manager", None), self.client, None
        if client:
            client.stop_channels()
        if manager and manager.has_kernel:
            self._kill()  # or the manager would sleep for 0.1 s before it saw the end
            manager.shutdown_kernel(now=True)
        ends, self._lifeline = self._lifeline, ()
        for end in ends:
            os.close(end)

    def _start(self) -> None:
        self.manager = KernelManager(
            kernel_spec_manager=_ThisPython(),
            client_class="reportkit.publish.run.kernel.PromptClient",
            connection_file=str(self.scratch / "kernel.json"),
            transport_encryption="required",
        )
        self._lifeline = os.pipe() if sys.platform == "linux" else ()
        with explained("start a kernel in", self.scratch):
            self.manager.start_kernel(
                extra_arguments=self._options,
                cwd=str(self.folder or self.scratch),
                env=os.environ
                | _ENVIRONMENT
                | dict.fromkeys(("IPYTHONDIR", *self._told), str(self.scratch)),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=self._lifeline[:1],
            )
        self._tie_to_this_process()

    def _tie_to_this_process(self) -> None:
        """Have Linux kill the kernel and its children when our end of a pipe closes.

        Elsewhere ipykernel's own watch on its parent serves. That needs the interpreter's lock,
        and on Linux it misses a parent that dies while the kernel boots.
        """
        if sys.platform == "linux":
            import fcntl

            far_end, group = self._lifeline[0], self.manager.provisioner.pid  # type: ignore[union-attr]
            fcntl.fcntl(far_end, fcntl.F_SETOWN, -group)
            fcntl.fcntl(far_end, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(far_end, fcntl.F_SETFL, os.O_ASYNC)


Loan = AbstractContextManager[Kernel]  # one that is running, for as long as a notebook needs it
