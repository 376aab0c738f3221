"""Do ranks, estimates and flags hold when case mix, withholding, size and clusters are crossed?

Every table is simulated: people's outcomes or scores, or deaths by age. Coverage is counted against
its one truth.
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd
from tqdm import tqdm

import reportkit
from benchmarks.calibration import rank_with
from benchmarks.simulated_evidence import SCENARIOS, EvidenceCell
from benchmarks.simulated_patients import Cell, Patients, cells, simulate_patients
from benchmarks.timing import hardware, print_table
from reportkit.data.table import People
from reportkit.models import Calibrated
from reportkit.ranks.flags import flag_outliers
from reportkit.ranks.ranking import Ranking, rank_units

REPLICATES = {13: 48, 52: 18, 400: 6}
DRAWS = 1000


def rank_like(first: Ranking, patients: Patients) -> Ranking:
    """`reportkit.rank` without its reader, which is most of the cost."""
    settings, rows = first.settings, patients.rows
    keys = ["unit", *["patient"] * bool(settings.cluster), "severity"]
    pooled = rows.groupby(keys, as_index=False)["died"].agg(["sum", "size"])
    unit, terms = pd.factorize(pooled["unit"])[0], ["severity"] * bool(settings.adjust)
    events, trials = pooled["sum"].to_numpy(float), pooled["size"].to_numpy(float)
    cluster = np.asarray(pooled["patient"]) if settings.cluster else None
    people = People(unit, events, trials, pooled[terms].to_numpy(float), tuple(terms), cluster)
    totals = {"events": np.bincount(unit, events), "trials": np.bincount(unit, trials)}
    rows = first.evidence.measure.rows[["unit"]].assign(**totals)
    return rank_with(first.data, rows=rows, people=people)


def measure(ranking: Ranking, patients: Patients) -> dict[str, float]:
    """Bias is in places, and is positive where units are placed too well."""
    table, rank, rate = ranking.table, patients.true_rank, patients.true_rate
    covered = (table["rank_low"] <= rank) & (rank <= table["rank_high"])
    flattered, hidden = rank - table["expected_rank"], ranking.evidence.hidden
    smallest = patients.size <= np.quantile(patients.size, 0.25)
    width = ranking.results["mean_rank_width"]
    unshrunk_by_size = ranking
    if "size" in ranking.posterior.leans_on:
        data = replace(
            ranking.data, settings=ranking.settings.model_copy(update={"size_trend": "no"})
        )
        model = replace(ranking.model, evidence=replace(ranking.evidence, data=data))
        unshrunk_by_size = rank_units(Calibrated(model))
    return {
        "ranks": covered.mean(),
        "estimates": np.mean((table["estimate_low"] <= rate) & (rate <= table["estimate_high"])),
        "smallest covered": covered[smallest].mean(),
        "smallest": flattered[smallest].mean(),
        "sickest": flattered[patients.severity >= np.quantile(patients.severity, 0.75)].mean(),
        "hidden": flattered[hidden].mean(),
        "trend used": float("size" in ranking.posterior.leans_on),
        "widening": width / unshrunk_by_size.results["mean_rank_width"] - 1,
    }


def run(cell: Cell, replicates: int) -> pd.DataFrame:
    """One row a table. The first goes through the reader."""
    rows, first = [], None
    for number in range(replicates):
        patients = simulate_patients(cell, number)
        try:
            if first:
                ranking = rank_like(first, patients)
            else:
                ranking = first = reportkit.rank(patients.rows, draws=DRAWS, **cell.parameters)
        except reportkit.InputError:  # no count may be shown, so case mix cannot be estimated
            continue
        rows.append({"cell": str(cell)} | vars(cell) | measure(ranking, patients))
    return pd.DataFrame(rows)


def run_evidence(cell: EvidenceCell, replicates: int) -> pd.DataFrame:
    """The same for standardised rates and scores. Units too small to rank have no true rank."""
    rows = []
    for number in range(replicates):
        whole = cell.simulate(number)
        ranking = reportkit.rank(whole.rows, draws=DRAWS, **cell.parameters)
        kept = ranking.table["unit"].str[1:].astype(int).to_numpy()
        truth = Patients(whole.rows, whole.true_rate[kept], whole.size[kept], whole.severity[kept])
        own = flag_outliers(ranking.model).table.assign(true=truth.true_rate).dropna()
        sets = ranking.sets().assign(true=truth.true_rank)
        promises = {
            "own": own["true"].between(own["own_low"], own["own_high"]).mean(),
            "sets": sets["true"].between(sets["guaranteed_low"], sets["guaranteed_high"]).mean(),
        }
        rows.append(vars(cell) | measure(ranking, truth) | promises)
    return pd.DataFrame(rows)


def _with_error(values: pd.Series, factor: float = 100) -> str:
    if values.isna().all():
        return "none"
    return f"{factor * values.mean():z.1f} ± {factor * values.sem():.1f}"


def _worst(tables: pd.DataFrame, column: str, lowest: bool) -> pd.Series:
    """The tables of the cell with the lowest mean, or with the mean that is furthest from 0."""
    means = tables.groupby("cell")[column].mean()
    return tables.loc[
        tables["cell"] == (means.idxmin() if lowest else means.abs().idxmax()), column
    ]


def report(tables: pd.DataFrame) -> None:
    shares = {"ranks": "Ranks covered, %", "estimates": "Estimates covered, %"}
    biases = {"smallest": "Bias, smallest quarter", "sickest": "Bias, sickest quarter"}
    biases["hidden"] = "Bias, withheld units"
    print("\n### The worst cell of each size of table\n")
    print_table(
        ["Units", *shares.values(), *biases.values()],
        (
            [units]
            + [_with_error(_worst(part, column, True)) for column in shares]
            + [_with_error(_worst(part, column, False), 1) for column in biases]
            for units, part in tables.groupby("units")
        ),
    )
    labels = (
        tables["case_mix"],
        tables["trend"],
        tables["withheld"].map({True: "withheld", False: "nothing withheld"}),
        (tables["episodes"] > 1).map({True: "repeated episodes", False: "one episode each"}),
    )
    shares |= {"smallest covered": "Smallest quarter's ranks covered, %"}
    shares |= {"trend used": "Size trend used, %", "widening": "Which widens intervals by, %"}
    for units, part in tables.groupby("units"):
        print(f"\n### {units} units\n")
        print_table(
            ["Cells with", *shares.values(), *biases.values()],
            (
                [name]
                + [_with_error(rows[column]) for column in shares]
                + [_with_error(rows[column], 1) for column in biases]
                for label in labels
                for name, rows in part.groupby(label)
            ),
        )


def report_evidence(tables: pd.DataFrame) -> None:
    shares = {"estimates": "Estimates", "own": "Own intervals", "sets": "Guaranteed sets"}
    print("\n### Standardised rates and scores: coverage, %\n")
    print_table(
        ["Scenario", *(f"Ranks of {n}" for n in tables["units"].unique()), *shares.values()],
        (
            [name]
            + [_with_error(rows["ranks"]) for _, rows in part.groupby("units", sort=False)]
            + [_with_error(part[column]) for column in shares]
            for name, part in tables.groupby("scenario", sort=False)
        ),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--units", type=int, nargs="+", choices=REPLICATES, default=REPLICATES)
    parser.add_argument("--only", default="", help="text that a cell's name must hold")
    parser.add_argument("--effort", type=float, default=1, help="multiplies the number of tables")
    parser.add_argument("--save", help="a CSV file for every table's results")
    options = parser.parse_args()
    every = [[*cells(n), *(EvidenceCell(n, name) for name in SCENARIOS)] for n in options.units]
    chosen = [cell for some in every for cell in some if options.only in str(cell)]
    if not chosen:
        parser.error(f"Cells have names like '{cells(13)[-1]}' and '{every[0][-1]}'.")
    crossed, others = [], []
    for cell in tqdm(chosen, disable=None):
        replicates = round(options.effort * REPLICATES[cell.units])
        if isinstance(cell, Cell):
            crossed.append(run(cell, replicates))
        else:
            others.append(run_evidence(cell, replicates))
    tables = pd.concat(crossed + others, ignore_index=True)
    if options.save:
        tables.to_csv(options.save, index=False)
    print(f"Simulated data: {len(tables):,} tables in {len(chosen)} cells. {hardware()}.")
    for parts, show in ((crossed, report), (others, report_evidence)):
        if parts:
            show(pd.concat(parts, ignore_index=True))


if __name__ == "__main__":
    main()
