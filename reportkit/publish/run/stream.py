"""The standard output and error of our kernels."""

from ipykernel.iostream import OutStream


class Stream(OutStream):
    """It flushes only what has been written.

    A flush waits for another thread, and each cell and each output asks for several.
    """

    _is_written = False

    def write(self, string: str) -> int | None:  # type: ignore[override]
        count = super().write(string)
        self._is_written = True
        return count

    def flush(self) -> None:
        if self._is_written:
            self._is_written = False
            super().flush()
