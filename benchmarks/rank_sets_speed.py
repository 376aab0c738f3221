"""Marginal and simultaneous stepdown sets, against PyPI's `multiple-inference`.

Install the peer anywhere, and name that environment's interpreter with --peer. It runs in a
process of its own, under limits on time and memory, and its imports are not timed.
"""

import argparse
import json
import resource
import subprocess
import sys
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.timing import hardware, print_table, time_call, time_command, verdict
from reportkit.stats.rank_sets import normal_rank_sets

UNITS = (50, 400)
DRAWS = 1000
PEER_SECONDS, PEER_GIGABYTES = 45, 6
PEER = """
import json, sys, time
import numpy as np
from multiple_inference import confidence_set

name, scores, variance, draws = json.load(sys.stdin)
start = time.process_time()
model = getattr(confidence_set, name)(np.array(scores), np.diag(variance))
limits = model.fit(n_samples=draws).conf_int(0.05)
print(json.dumps([time.process_time() - start, limits.T.tolist()]))
"""


def run_peer(python: str, job: list[object], ours: list[np.ndarray]) -> tuple[float | None, str]:
    """Its processor time if it finished, and a description of how it went."""
    try:
        done = subprocess.run(
            [python, "-c", PEER],
            input=json.dumps(job),
            capture_output=True,
            text=True,
            preexec_fn=_limit_peer,
        )
    except OSError as error:
        sys.exit(f"Cannot run {python}: {error.strerror}")
    if done.returncode < 0:
        return None, f"stopped after {PEER_SECONDS} s"
    if "MemoryError" in done.stderr:
        return None, f"needs over {PEER_GIGABYTES} GB"
    if done.returncode:
        sys.exit(f"The peer failed: {done.stderr.splitlines()[-1]}")
    seconds, limits = json.loads(done.stdout)
    return (
        seconds,
        f"{seconds:.2f} s; limits differ by {np.abs(np.subtract(limits, ours)).mean():.1f}",
    )


def _limit_peer() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (PEER_SECONDS, PEER_SECONDS))
    resource.setrlimit(resource.RLIMIT_AS, (PEER_GIGABYTES << 30, PEER_GIGABYTES << 30))


def compare(units: int, python: str, report_seconds: float) -> list[object]:
    rng = np.random.default_rng(units)
    scores, variance = 3 * rng.normal(size=units), rng.lognormal(size=units)
    ours = time_call(lambda: normal_rank_sets(scores, variance, draws=DRAWS)).cpu_seconds
    sets, data = (
        normal_rank_sets(scores, variance, draws=DRAWS),
        [scores.tolist(), variance.tolist()],
    )
    peers = [
        run_peer(python, [name, *data, DRAWS], limits)
        for name, limits in (
            ("MarginalRanking", [sets.marginal_low, sets.marginal_high]),
            ("SimultaneousRanking", [sets.simultaneous_low, sets.simultaneous_high]),
        )
    ]
    peer_seconds = sum(PEER_SECONDS if seconds is None else seconds for seconds, _ in peers)
    met = ours < min(report_seconds, peer_seconds)
    share = f"{ours / report_seconds:.3f}"
    return [units, f"{ours:.3f} s", share, *(note for _, note in peers), verdict(met)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", default=sys.executable, help="a Python with the peer installed")
    python = parser.parse_args().peer
    with TemporaryDirectory() as folder:
        report = time_command(
            [sys.executable, "-m", "reportkit", "run", "expected-rank", "--out", folder]
        )
    print(f"Simulated estimates, {DRAWS:,} draws, processor time. {hardware()}.\n")
    header = ["Units", "Both of our sets", "Of the Dutch report's time", "Peer, marginal"]
    rows = (compare(units, python, report.cpu_seconds) for units in UNITS)
    print_table([*header, "Peer, simultaneous", "Verdict"], rows)


if __name__ == "__main__":
    main()
