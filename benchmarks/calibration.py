"""Do rank intervals keep their promise? Simulated tables, ranked by `reportkit.rank`.

The oracle knows the distribution that the truths came from, so its draws are exactly the true
ranks that are possible given a table's data. Coverage and interval scores are averaged over those
draws, which estimates the same thing as the table's one true ranking with far less noise.
Coverage of that one ranking is printed beside it as a check.
"""

import argparse
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

import reportkit
from benchmarks.simulated_providers import (
    KINDS,
    UNITS,
    Scenario,
    Table,
    oracle_ranks,
    scenarios,
    simulate,
)
from benchmarks.timing import hardware, print_table, verdict
from reportkit.data.table import UnitTable
from reportkit.likelihoods.weigh import weigh_evidence
from reportkit.models import Calibrated, Independent, PlugIn
from reportkit.models.mixed import fit_model
from reportkit.ranks.ranking import Ranking, rank_units
from reportkit.stats import HIGH_CERTAINTY
from reportkit.stats.ranks import quartile_of

LEVEL = 0.95
REPLICATES = {5: 32, 13: 16, 52: 8, 400: 3, 3000: 2}  # tables of each scenario
METHODS = {"calibrated": "Default", "plug-in": "Dutch paper", "independent": "UK paper"}
POSTERIORS = {model.approach: model for model in (Calibrated, Independent)} | {"plug-in": PlugIn}
FACTORS = ["units", "kind", "spread", "sizes", "truth"]

COVERAGE_TARGET = 0.93
SCORE_TARGET, SIZE_RELATED_SCORE_TARGET = 1.07, 1.25


def interval_score(low: np.ndarray, high: np.ndarray, ranks: np.ndarray) -> float:
    """Width, plus 40 for each place by which a 95% interval misses (Gneiting and Raftery)."""
    missed = np.maximum(low[:, None] - ranks, 0) + np.maximum(ranks - high[:, None], 0)
    return float(np.mean(high - low) + 2 / (1 - LEVEL) * missed.mean())


def rank(table: Table) -> Ranking:
    columns, draws = KINDS[table.scenario.kind].columns, 2000 if len(table.frame) < 100 else 1000
    return reportkit.rank(table.frame, unit="unit", better="higher", draws=draws, **columns)


def rank_with(read: UnitTable, **figures: object) -> Ranking:
    """The default ranking of a table that was read once, with other figures in its measure."""
    table = replace(read, measures=(replace(read.measures[0], **figures),))
    return rank_units(Calibrated(fit_model(weigh_evidence(table))))


def rank_like(first: Ranking, table: Table) -> Ranking:
    """`reportkit.rank` without its reader, which is most of the cost of a small table."""
    read, roles = first.data, KINDS[table.scenario.kind].columns
    figures = {
        role: table.frame[name].astype(float) for role, name in roles.items() if name in table.frame
    }
    return rank_with(read, rows=read.measures[0].rows.assign(**figures))


def measure(table: Table, default: Ranking) -> dict[str, float]:
    """Every method's results on one table."""
    units, truth, draws = table.scenario.units, table.true_rank, default.settings.draws
    possible, tail = oracle_ranks(table, draws), round(draws * (1 - LEVEL) / 2)
    intervals = {"oracle": (possible[:, tail - 1], possible[:, -tail])}
    row = {"trend_noted": float("size" in default.posterior.leans_on)}
    for method in METHODS:
        ranks = (
            default if method == "calibrated" else rank_units(POSTERIORS[method](default.model))
        ).ranks
        intervals[method] = ranks.low, ranks.high
        called = ranks.p_quartile >= HIGH_CERTAINTY
        row[f"{method} calls"] = called.sum()
        row[f"{method} right"] = np.sum(called & (ranks.quartile == quartile_of(truth, units)))
    intervals["model"] = default.ranks.model_low, default.ranks.model_high
    size, end = table.frame["size"].to_numpy(), max(1, round(units / 20))
    chosen = {
        "truly outer": (possible <= end) | (possible > units - end),
        "look outer": np.roll(default.best_first, end)[: 2 * end],
        "smallest quarter": size.argsort()[: units // 4],
    }
    for method in ("model", "calibrated"):
        low, high = intervals[method]
        held = (low[:, None] <= possible) & (possible <= high[:, None])
        row[f"{method} width"] = np.mean(high - low) / units
        row |= {f"{method} {name}": held[some].mean() for name, some in chosen.items()}
    for method, (low, high) in intervals.items():
        row[f"{method} cover"] = np.mean((low[:, None] <= possible) & (possible <= high[:, None]))
        row[f"{method} score"] = interval_score(low, high, possible)

    low, high = intervals["calibrated"]
    sets, ends = default.sets(), [truth.argmin(), truth.argmax()]
    covered = (low <= truth) & (truth <= high)
    marginal = ((sets["guaranteed_low"] <= truth) & (truth <= sets["guaranteed_high"])).to_numpy()
    joint = (sets["simultaneous_low"] <= truth) & (truth <= sets["simultaneous_high"])
    estimates = default.summary
    flattered = (truth - default.ranks.expected_rank)[size <= np.quantile(size, 0.25)]
    return row | {
        "estimates": np.mean((estimates.low <= table.truth) & (table.truth <= estimates.high)),
        "smallest": flattered.mean(),
        "counted": covered.mean(),
        "ends": covered[ends].mean(),
        "set best": float(marginal[ends[0]]),
        "set worst": float(marginal[ends[1]]),
        "set any": marginal.mean(),
        "set all": float(joint.all()),
    }


def run(scenario: Scenario, replicates: int) -> pd.DataFrame:
    """One row a table, indexed by the scenario's name."""
    tables = [simulate(scenario, number) for number in range(replicates)]
    first = rank(tables[0])
    rankings = chain([first], (rank_like(first, table) for table in tables[1:]))
    rows = [vars(scenario) | row for row in map(measure, tables, rankings)]
    return pd.DataFrame(rows, [str(scenario)] * replicates)


def by_scenario(tables: pd.DataFrame) -> pd.DataFrame:
    """Each scenario's default coverage, its model's score ratio, their errors, and a target."""
    rows = [
        (*factors, *_mean(part["calibrated cover"]), *_score_ratio(part, "model"))
        for factors, part in tables.groupby(FACTORS)
    ]
    result = pd.DataFrame(rows, columns=[*FACTORS, "cover", "cover_error", "ratio", "ratio_error"])
    related = result["truth"] == "size-related"
    return result.assign(target=np.where(related, SIZE_RELATED_SCORE_TARGET, SCORE_TARGET))


def _mean(values: pd.Series) -> tuple[float, float]:
    """The mean of the scenarios' means, and its Monte Carlo error."""
    scenario = values.groupby(level=0)
    return scenario.mean().mean(), np.sqrt(np.sum(scenario.sem() ** 2)) / scenario.ngroups


def _ratio(top: pd.Series, bottom: pd.Series) -> tuple[float, float]:
    base = _mean(bottom)[0] or np.nan
    ratio = _mean(top)[0] / base
    return ratio, _mean(top - ratio * bottom)[1] / base


def _score_ratio(tables: pd.DataFrame, method: str) -> tuple[float, float]:
    return _ratio(
        tables[f"{method} score"] / tables["units"], tables["oracle score"] / tables["units"]
    )


def _percent(estimate: tuple[float, float]) -> str:
    return f"{100 * estimate[0]:.1f} ± {100 * estimate[1]:.1f}"


def _times(estimate: tuple[float, float]) -> str:
    return f"{estimate[0]:.3f} ± {estimate[1]:.3f}"


def _section(title: str, header: list[str], rows: Iterable[Iterable[object]]) -> None:
    print(f"\n### {title}\n")
    print_table(header, map(list, rows))


def report_targets(tables: pd.DataFrame) -> None:
    rows = []
    for units, part in by_scenario(tables).groupby("units"):
        related = part["truth"] == "size-related"
        short, over = COVERAGE_TARGET - part["cover"], part["ratio"] - part["target"]
        sure = (short > 2 * part["cover_error"]) | (over > 2 * part["ratio_error"])
        lowest = part.loc[part["cover"].idxmin()]
        highest = (
            part[c].nlargest(1, "ratio")[["ratio", "ratio_error"]] for c in (~related, related)
        )
        rows.append(
            [
                units,
                _percent((lowest["cover"], lowest["cover_error"])),
                *(_times(tuple(worst.max())) for worst in highest),
                f"{np.sum((short > 0) | (over > 0))} of {len(part)}",
                sure.sum(),
                verdict(not sure.any()),
            ]
        )
    header = ["Units", "Lowest coverage, %", "Highest score ratio", "The same, size-related"]
    header += ["Scenarios past a target", "By over 2 errors", "Verdict"]
    _section("The default's worst scenarios", header, rows)


def report_methods(tables: pd.DataFrame) -> None:
    spread = np.where(tables["kind"] == "rare events", "Rare events, SD ", "Rankability ")
    labels = (
        tables["units"].map("{:>4,} units".format).str.rjust(11),
        spread + tables["spread"].astype(str),
        tables["kind"].str.capitalize(),
        tables["sizes"].str.capitalize() + " sizes",
        tables["truth"].str.capitalize() + " truths",
    )
    groups = [(str(name).strip(), part) for label in labels for name, part in tables.groupby(label)]
    scenario_means = tables.groupby(FACTORS)[[f"{method} cover" for method in METHODS]].mean()
    _section(
        "Scenarios in which 95% rank intervals cover under 93%",
        ["Units", *METHODS.values()],
        (
            [
                units,
                *(
                    f"{np.sum(part[m] < COVERAGE_TARGET)} (lowest {part[m].min():.1%})"
                    for m in part
                ),
            ]
            for units, part in scenario_means.groupby("units")
        ),
    )
    _section(
        "Coverage of 95% rank intervals, %",
        ["Scenarios", "Oracle", *METHODS.values(), "Default, counted", "Default, best and worst"],
        (
            [name, *(_percent(_mean(part[f"{method} cover"])) for method in ("oracle", *METHODS))]
            + [_percent(_mean(part[column])) for column in ("counted", "ends")]
            for name, part in groups
        ),
    )
    _section(
        "Interval score over the oracle's",
        ["Scenarios", "Default's model", *METHODS.values()],
        (
            [name, *(_times(_score_ratio(part, m)) for m in ("model", *METHODS))]
            for name, part in groups
        ),
    )


def report_each_unit(tables: pd.DataFrame) -> None:
    """The default's interval, with the model's alone in brackets."""
    kinds = ["truly outer", "look outer", "smallest quarter"]
    by_spread = np.where(tables["kind"] == "rare events", "Rare events, SD ", "Rankability ")
    rows = []
    for label in (tables["units"], by_spread + tables["spread"].astype(str), tables["truth"]):
        for name, part in tables.groupby(label):
            cells = (
                f"{_percent(_mean(part[f'calibrated {k}']))} ({_mean(part[f'model {k}'])[0]:.0%})"
                for k in kinds
            )
            width = _times(_ratio(part["calibrated width"], part["model width"]))
            rows.append([name, *cells, width])
    header = ["Units or scenarios", *map(str.capitalize, kinds), "Width over the model's"]
    _section("Coverage of the units that a table is read for, %", header, rows)
    means = tables.groupby(FACTORS)[[f"calibrated {kind}" for kind in kinds]].mean()
    print(f"Lowest of any scenario: {means.min().round(3).tolist()}.")
    print(f"Scenarios under {COVERAGE_TARGET}: {(means < COVERAGE_TARGET).sum().tolist()}.")


def report_sets(tables: pd.DataFrame) -> None:
    columns = ["set best", "set worst", "set any", "set all"]
    rows = []
    for units, part in tables.groupby("units"):
        estimates = [_mean(part[column]) for column in columns]
        lowest = part.groupby("kind")[columns].mean().min(axis=None)
        met = min(mean for mean, _ in estimates) >= LEVEL
        rows.append(
            [units, len(part), *map(_percent, estimates), f"{100 * lowest:.1f}", verdict(met)]
        )
    header = ["Units", "Tables", "True best", "True worst", "Average unit", "All at once"]
    _section("Coverage of guaranteed sets, %", [*header, "Lowest by kind", "Verdict"], rows)


def report_calls(tables: pd.DataFrame) -> None:
    rows = []
    for units, part in tables[tables["units"] >= 13].groupby("units"):
        shares = [_ratio(part[f"{method} right"], part[f"{method} calls"]) for method in METHODS]
        calls = f"{part['calibrated calls'].sum():,.0f}"
        rows.append([units, calls, *map(_percent, shares), verdict(shares[0][0] >= HIGH_CERTAINTY)])
    header = ["Units", "Default's calls", *METHODS.values(), "Verdict"]
    _section("Quartile calls made with certainty 0.80 or more that are right, %", header, rows)


def report_trends(tables: pd.DataFrame) -> None:
    unequal = tables[tables["sizes"] == "unequal"]
    rows = []
    for units, part in unequal.groupby("units"):
        related = part["truth"] == "size-related"
        rows.append(
            [units, *(_percent(_mean(part["trend_noted"][c])) for c in (related, ~related))]
        )
    header = ["Units", "Truths go with size", "They do not"]
    _section("Reports that allow for a trend with size, %", header, rows)


def report_estimates(tables: pd.DataFrame) -> None:
    """Scenarios are pooled over the kinds of data and of sizes: alone, they are too noisy."""
    rows = []
    for units, part in tables.groupby("units"):
        cells = [_mean(cell["estimates"]) for _, cell in part.groupby(["spread", "truth"])]
        related = part[part["truth"] == "size-related"]
        biases = (
            _mean(related.loc[wanted, "smallest"])
            for wanted in (related["spread"] > 0.1, related["spread"] <= 0.1)
        )
        rows.append(
            [
                units,
                _percent(_mean(part["estimates"])),
                _percent(min(cells)),
                *(f"{mean:.1f} ± {error:.1f}" for mean, error in biases),
            ]
        )
    header = ["Units", "Estimates covered, %", "In the lowest cell"]
    header += ["Bias of the smallest quarter, places", "The same, where units hardly differ"]
    _section("Intervals for estimates, and bias where truths go with size", header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--units", type=int, nargs="+", choices=UNITS, default=UNITS)
    parser.add_argument("--only", default="", help="text that a scenario's name must hold")
    parser.add_argument("--effort", type=int, default=1, help="multiplies the number of tables")
    parser.add_argument("--keep", type=Path, help="a folder to save scenarios in and resume from")
    options = parser.parse_args()
    chosen = [s for units in options.units for s in scenarios(units) if options.only in str(s)]
    if not chosen:
        parser.error(f"Scenarios have names like '{scenarios(5)[0]}'.")
    parts = []
    for scenario in tqdm(chosen, disable=None):
        replicates = options.effort * REPLICATES[scenario.units]
        saved = options.keep and options.keep / f"{scenario}, {replicates} tables.csv"
        if saved and saved.exists():
            parts.append(pd.read_csv(saved).set_axis([str(scenario)] * replicates))
            continue
        parts.append(run(scenario, replicates))
        if saved:
            saved.parent.mkdir(parents=True, exist_ok=True)
            parts[-1].to_csv(saved, index=False)
    tables = pd.concat(parts)
    print(f"Simulated data: {len(tables):,} tables in {len(parts)} scenarios. {hardware()}.")
    for report in (
        report_targets,
        report_each_unit,
        report_methods,
        report_estimates,
        report_sets,
        report_calls,
        report_trends,
    ):
        report(tables)


if __name__ == "__main__":
    main()
