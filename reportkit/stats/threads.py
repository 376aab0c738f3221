"""Threaded matrix products round differently, and the same seed must give the same bytes."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from os import cpu_count

from threadpoolctl import ThreadpoolController

THREADS = min(2, cpu_count() or 1)  # ours. Each holds large arrays, and more would only queue
_controller = cache(ThreadpoolController)


@contextmanager
def one_thread() -> Iterator[None]:
    """Run a block, or a decorated function, with single-threaded linear algebra."""
    with _controller().limit(limits=1, user_api="blas"):
        yield
