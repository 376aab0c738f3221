"""A thread for work that Typst does, which is outside the interpreter's lock."""

from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager


@contextmanager
def worker() -> Iterator[Executor]:
    thread = ThreadPoolExecutor(1)
    try:
        yield thread
    finally:
        thread.shutdown(cancel_futures=True)  # an interruption should not wait for the queue
