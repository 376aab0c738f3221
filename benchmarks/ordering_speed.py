"""How the tally orders each draw, against the `argsort` that it stands in for."""

import numpy as np

from benchmarks.timing import hardware, time_call
from reportkit.stats.ranks import ascending_order

UNITS, DRAWS, CHUNKS = 3141, 80, 100


def main() -> None:
    scores = np.random.default_rng(0).standard_normal((DRAWS, UNITS), np.float32)
    ours, numpys = (
        time_call(lambda order=order: [order(scores).size for _ in range(CHUNKS)]).cpu_seconds
        for order in (ascending_order, np.argsort)
    )
    print(f"{hardware()}: {ours / numpys:.2f} of argsort's processor time")


if __name__ == "__main__":
    main()
