"""Do tiers and wrong picks keep their promises? On the simulated tables of `calibration`.

Everything is counted against each table's one truth.
"""

import argparse
from itertools import chain

import numpy as np
import pandas as pd
from tqdm import tqdm

from benchmarks.calibration import REPLICATES, rank, rank_like
from benchmarks.simulated_providers import UNITS, Scenario, Table, scenarios, simulate
from benchmarks.timing import hardware, print_table
from reportkit.models.fitted import REASONABLE
from reportkit.ranks.ranking import Ranking


def wrong_way_round(tier: np.ndarray, true_rank: np.ndarray) -> tuple[int, int]:
    """The pairs in different tiers that are truly in the other order, and all such pairs."""
    met = tier[np.argsort(true_rank)]
    wrong = sum(np.cumsum(met > t)[met == t].sum() for t in range(1, tier.max()))
    return wrong, (len(tier) ** 2 - np.sum(np.bincount(tier) ** 2)) // 2


def measure(table: Table, ranking: Ranking) -> dict[str, float]:
    truth, units, could = table.true_rank, len(ranking), ranking.possible_ends
    wrong, separated = wrong_way_round(ranking.tiers.tier, truth)
    row = {"wrong": wrong, "separated": separated, "split": ranking.tiers.count > 1}
    for end, place in zip(ranking.ends, (truth, units + 1 - truth), strict=True):
        row[f"stated {end.side}"] = end.expected_wrong
        row[f"missed {end.side}"] = np.sum(place[end.order[: end.k]] > end.k)
        row[f"held {end.side}"] = could[f"may_be_{end.side}"][place <= end.k].all()
    needed, signal = ranking.periods_needed, table.truth.var(ddof=1) / ranking.model.noise
    periods = np.ceil(REASONABLE / (1 - REASONABLE) / signal)
    whole = not ranking.model.standouts.size  # the periods are of all but those
    held = needed.fewest <= periods <= (needed.most or np.inf)
    return row | {"periods held": held if whole else np.nan}


def run(scenario: Scenario, replicates: int) -> pd.DataFrame:
    tables = [simulate(scenario, number) for number in range(replicates)]
    first = rank(tables[0])
    rankings = chain([first], (rank_like(first, table) for table in tables[1:]))
    return pd.DataFrame([vars(scenario) | row for row in map(measure, tables, rankings)])


def _ratio(top: pd.Series, bottom: pd.Series, digits: int, times: int = 1) -> str:
    if not bottom.sum():
        return ""
    ratio = top.sum() / bottom.sum()
    error = (top - ratio * bottom).sem() / bottom.mean()
    return f"{times * ratio:.{digits}f} ± {times * error:.{digits}f}"


def summarise(name: str, part: pd.DataFrame) -> list[str]:
    pairs, held = part["units"] * (part["units"] - 1) / 2, part[["held top", "held bottom"]]
    return [
        name,
        f"{100 * part['split'].mean():.0f}",
        _ratio(part["wrong"] / pairs, part["separated"] / pairs, 1, 100),
        f"{100 * np.mean(part['wrong'] / part['separated'].clip(lower=1)):.1f}",
        *(_ratio(part[f"stated {side}"], part[f"missed {side}"], 2) for side in ("top", "bottom")),
        f"{100 * held.mean(axis=None):.1f}",
        f"{100 * part['periods held'].astype(float).mean():.1f}",
    ]


def report(tables: pd.DataFrame) -> None:
    spread = np.where(tables["kind"] == "rare events", "Rare events, SD ", "Rankability ")
    labels = (
        tables["units"].map("{:>5,} units".format),
        spread + tables["spread"].astype(str),
        tables["kind"].str.capitalize(),
        tables["sizes"].str.capitalize() + " sizes",
        tables["truth"].str.capitalize() + " truths",
    )
    header = ["Scenarios", "Tables with tiers, %", "Separated pairs in the wrong order, %"]
    header += ["The same, as a mean over all tables"]
    header += ["Wrong picks, stated over realised: top", "Bottom"]
    header += ["Those who could belong hold the true k, %", "Periods needed covered, %"]
    parts = (part for label in labels for part in tables.groupby(label))
    print_table(header, (summarise(str(name).strip(), part) for name, part in parts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--units", type=int, nargs="+", choices=UNITS, default=UNITS)
    parser.add_argument("--only", default="", help="text that a scenario's name must hold")
    parser.add_argument("--effort", type=float, default=1, help="multiplies the number of tables")
    options = parser.parse_args()
    chosen = [s for units in options.units for s in scenarios(units) if options.only in str(s)]
    counts = {units: max(1, round(options.effort * n)) for units, n in REPLICATES.items()}
    parts = [run(scenario, counts[scenario.units]) for scenario in tqdm(chosen, disable=None)]
    tables = pd.concat(parts, ignore_index=True)
    print(f"Simulated data: {len(tables):,} tables in {len(parts)} scenarios. {hardware()}.\n")
    report(tables)


if __name__ == "__main__":
    main()
