"""The runner's end of its line to a kernel."""

from contextlib import suppress
from queue import Empty
from time import monotonic

from jupyter_client.asynchronous.client import AsyncKernelClient


class PromptClient(AsyncKernelClient):
    async def wait_for_ready(self, timeout: float | None = None) -> None:
        """Until both channels answer. The stock client then waits for 0.2 s of silence, which is
        a third of a sheet's time, and needless: nbclient ignores what answers other requests."""
        deadline = monotonic() + (timeout or float("inf"))
        while monotonic() < deadline and await self.is_alive():
            self.kernel_info()
            with suppress(Empty):
                await self.get_shell_msg(timeout=1)
                await self.get_iopub_msg(timeout=0.05)  # a new subscriber may have missed it
                return
        raise RuntimeError("The kernel did not answer.")
