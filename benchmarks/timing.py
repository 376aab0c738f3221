"""Timing helpers that the speed benchmarks share."""

import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple


class Timing(NamedTuple):
    seconds: float  # on the clock
    cpu_seconds: float  # over all threads
    peak_megabytes: float | None = None  # of the largest process; commands only


def time_call(work: Callable[[], object], repeats: int = 3) -> Timing:
    """The quickest of several calls, since other work on the machine only ever adds time."""
    timings = []
    for _ in range(repeats):
        clock, cpu = time.perf_counter(), time.process_time()
        work()
        timings.append(Timing(time.perf_counter() - clock, time.process_time() - cpu))
    return min(timings)


def time_command(arguments: Sequence[object], repeats: int = 1, cwd: Path | None = None) -> Timing:
    """The quickest of several runs of a command, with the processes it waits for. POSIX only."""
    return min(_run([str(argument) for argument in arguments], cwd) for _ in range(repeats))


def _run(arguments: list[str], cwd: Path | None) -> Timing:
    with tempfile.TemporaryFile("w+") as log:
        clock = time.perf_counter()
        process = subprocess.Popen(arguments, cwd=cwd, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - clock
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            raise RuntimeError(f"{' '.join(arguments)} failed:\n{log.read()}")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return Timing(seconds, usage.ru_utime + usage.ru_stime, megabytes)


def hardware() -> str:
    return f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table."""
    for row in chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
