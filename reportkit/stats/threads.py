"""Threaded matrix products round differently, and the same seed must give the same bytes."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from os import cpu_count
from threading import Lock

from threadpoolctl import ThreadpoolController

THREADS = min(2, cpu_count() or 1)  # ours. Each holds large arrays, and more would only queue
_controller = cache(ThreadpoolController)
# The limit is the whole process's, so it stands from the first block's start to the last one's end.
_lock, _limit, _blocks = Lock(), ExitStack(), 0


@contextmanager
def one_thread() -> Iterator[None]:
    """Run a block, or a decorated function, with single-threaded linear algebra."""
    global _blocks
    with _lock:
        if not _blocks:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _blocks += 1
    try:
        yield
    finally:
        with _lock:
            _blocks -= 1
            if not _blocks:
                _limit.close()
