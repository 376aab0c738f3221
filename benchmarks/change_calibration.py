"""Are rank-change's intervals and chances honest? Simulated data, with known true changes.

python -m benchmarks.change_calibration [TABLES]
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import ndtri

from benchmarks.simulated_changes import CASES, Case, simulate
from reportkit.data.read import read_units
from reportkit.likelihoods.panel import line_up
from reportkit.models import Calibrated
from reportkit.models.mixed import fit_model
from reportkit.parameters import RANK_CHANGE, validate
from reportkit.ranks.change.naive import compare_naively
from reportkit.ranks.change.result import draw_changes, model_change
from reportkit.ranks.ranking import rank_units
from reportkit.stats import chance
from reportkit.stats.change_summary import clear_side

LEVEL, FLOOR, DRAWS = 0.95, 0.93, 1000
COVERED = ("change", "places gained", "estimate", "rank")
LIKELY = 0.8


def score_table(case: Case, replicate: int) -> dict[str, float]:
    """Shares of one table's units. The estimate and the rank are those of the later period."""
    frame, true, true_later = simulate(case, replicate)
    settings = validate(RANK_CHANGE, case.parameters | {"draws": DRAWS, "seed": replicate})
    panel = line_up(read_units(settings, frame, periods=True))
    naive = compare_naively(panel)
    found = draw_changes(naive, model_change(naive))
    later = rank_units(Calibrated(fit_model(panel.of(panel.compared[1])))).table
    change, ranks = true[1] - true[0], true.argsort().argsort() + 1

    def holds(low: np.ndarray, value: np.ndarray, high: np.ndarray) -> float:
        return float(np.mean((low <= value) & (value <= high)))

    (low, _, high), (fewest, _, most) = found.change, found.places_gained
    called, sure = clear_side(found.p_improved, LEVEL), 0.5 + np.abs(found.p_improved - 0.5)
    right = (1 - np.sign(found.p_improved - 0.5) * np.sign(change)) / 2
    errors = chance.difference(naive.earlier, naive.later)[1]
    return {
        "change": holds(low, change, high),
        "places gained": holds(fewest, ranks[0] - ranks[1], most),
        "estimate": holds(later["estimate_low"], true_later, later["estimate_high"]),
        "rank": holds(later["rank_low"], ranks[1], later["rank_high"]),
        "width": np.mean(high - low) / np.mean(2 * ndtri((1 + LEVEL) / 2) * errors),
        "unchanged": np.mean(change == 0),
        "called wrongly": np.mean((called != 0) & (change == 0)),
        "called rightly": np.mean(called * change < 0),
        "likely": np.mean(sure >= LIKELY),
        "said": np.mean(sure * (sure >= LIKELY)),
        "right": np.mean(right * (sure >= LIKELY)),  # a unit that did not change is half right
    }


def score(case: Case, tables: int) -> pd.DataFrame:
    """One row a table, since the units of a table err together."""
    return pd.DataFrame([score_table(case, replicate) for replicate in range(tables)])


def _row(case: Case, scores: pd.DataFrame) -> list[str]:
    mean, error = 100 * scores.mean(), 100 * scores.sem()

    def share(part: str, whole: float, decimals: int) -> str:
        return f"{100 * mean[part] / whole:.{decimals}f}" if whole > 1e-9 else "n/a"

    return [
        str(case).capitalize(),
        *(f"{mean[name]:.1f} ± {error[name]:.1f}" for name in COVERED),
        f"{mean['width']:.0f}",
        share("called wrongly", mean["unchanged"], 1),
        share("called rightly", 100 - mean["unchanged"], 0),
        f"{mean['likely']:.0f}: "
        + " → ".join(share(part, mean["likely"], 0) for part in ("said", "right")),
    ]


def main(tables: int) -> int:
    """Fails if any coverage lies more than two Monte Carlo errors under the floor."""
    headings = ["Simulated case", *map(str.capitalize, COVERED), "Width", "Unchanged called"]
    headings += ["Changed called", f"Given {LIKELY:.0%}: stated → right"]
    print(f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    short = 0
    for case in CASES:
        scores = score(case, round(tables * np.clip(200 / case.units, 0.25, 1)))
        print(f"| {' | '.join(_row(case, scores))} |", flush=True)
        short += ((scores.mean() + 2 * scores.sem())[list(COVERED)] < FLOOR).sum()
    return int(short > 0)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 36))
