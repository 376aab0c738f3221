"""No small count follows from adding and subtracting what is published. All data are made up."""

from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import reportkit
from benchmarks.disclosure import recovered, simulate, solve
from reportkit.data.differencing import isolates

CASES = Path(__file__).parents[1] / "cases" / "privacy"
CALLS = {
    "scorecard": reportkit.scorecard,
    "rank-intervals": reportkit.rank,
    "rank-change": reportkit.rank_change,
    "quartile-certainty": reportkit.rank_composite,
}


def run(case, change=lambda frame: frame, **more):
    given = yaml.safe_load((CASES / f"{case}.yaml").read_text()) | {"draws": 200} | more
    frame = pd.read_csv(CASES / given.pop("data"))
    return CALLS[given.pop("template")](change(frame), **given)


def cedar(table, by="measure", column="events"):
    return table[table["name"] == "Cedar"].set_index(by)[column].astype(float)


@pytest.mark.parametrize("case", ["parts_and_total", "parts_as_percentages"])
def test_parts_and_their_total_are_published_and_leave_the_count_open(case):
    sums = [(["still", "neonatal"], "perinatal")]
    assert solve(cedar(run(case).table), sums, 5) == {"still": (1, 4)}
    exact = cedar(run(case, round_counts=1).table).round()
    assert solve(exact, sums, 1) == {"still": (3, 3)}


def test_a_rate_is_that_of_the_rounded_counts():
    table = run("parts_and_total").table.dropna(subset="events")
    assert not (table[["events", "trials"]] % 5).any(axis=None)
    assert np.allclose(table["observed"], table["events"] / table["trials"])
    rates = cedar(run("parts_in_an_index").measures, column="observed")
    assert np.allclose(rates * 875 / 100, [20, 25, np.nan], equal_nan=True)


def test_a_small_count_is_not_shown_as_another_indicator_s_denominator():
    card = run("count_as_exposure")
    assert cedar(card.table, column="exposure").isna().all()
    assert card.grid.loc["Cedar"].tolist() == ["withheld", "withheld"]


def test_a_longer_period_does_not_give_one_of_its_years_away():
    shown = cedar(run("pooled_period").table, "period")
    assert solve(shown, [(["2020", "2021", "2022"], "2020-2022")], 5) == {"2021": (1, 6)}


def test_nor_does_a_benchmark_over_several_indicators():
    card = run("benchmark_split")
    total = card.indicators[0].outliers.flags.reference * card.table["trials"].sum()
    assert not (card.table["events"].dropna() % 5).any() and round(total) % 5 == 0


def test_nor_do_expected_counts_that_add_up_to_the_observed():
    rows = pd.DataFrame({"id": list("abcde"), "y": [3, 21, 33, 42, 18]}).assign(due=117 / 5)
    roles = {"unit": "id", "events": "y", "expected": "due", "better": "lower"}
    assert reportkit.rank(rows, **roles, suppress_below=6).table["events"].sum() == 115


def test_a_rate_whose_limits_tell_its_count_is_withheld_or_refused():
    row = run("rate_with_interval").table.set_index("name").loc["Cedar"]
    assert np.isnan(row["observed"])
    with pytest.raises(reportkit.InputError, match="give their denominator"):
        run("rate_with_interval", exposure=None)


def test_rounding_takes_flags_away_and_the_report_says_what_was_rounded(blocks_of):
    rows = pd.DataFrame({"id": list("abcde"), "y": [18, 10, 10, 10, 22], "z": 30, "n": 500})
    measures = {"y": {"events": "y", "target": 2.4}, "z": {"events": "z"}}
    given = {"unit": "id", "trials": "n", "better": "lower", "measures": measures, "draws": 200}
    # Shown as 20, which would be an alert if it were exact.
    assert reportkit.scorecard(rows, **given, suppress_below=6).grid["y"]["a"] == "as expected"
    assert reportkit.scorecard(rows.replace(18, 20), **given).grid["y"]["a"] == "alert"
    blocks = blocks_of("scorecard", rows, draw=False, suppress_below=6, **given)
    words = " ".join(p for block in blocks for p in getattr(block, "paragraphs", ()))
    assert "counts from 1 to 7" in words and "rounded to the nearest 5" in words


def test_a_reader_of_the_folder_finds_no_count_unless_rounding_is_off(command, tmp_path):
    release = simulate(2, 0)
    release.frame.to_csv(tmp_path / "table.csv", index=False)
    given = {"template": "scorecard", "data": "table.csv"} | release.parameters(5)
    (tmp_path / "report.yaml").write_text(yaml.safe_dump(given))
    done = command("run", "report.yaml", "--format", "html", "--out", "out", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    found, small = recovered(pd.read_csv(tmp_path / "out" / "ranks.csv"), release, 5)
    assert found == 0 < small
    exact = reportkit.scorecard(release.frame, **release.parameters(1)).table
    assert recovered(exact, release, 1)[0] > small / 2


@pytest.mark.parametrize("seed", range(1, 5))
def test_nor_in_other_releases(seed):
    release = simulate(2, seed)
    table = reportkit.scorecard(release.frame, **release.parameters(5)).table
    assert recovered(table, release, 5)[0] == 0


@pytest.mark.parametrize("case", ["score_subgroup", "outcome_subgroup"])
def test_a_subgroup_that_is_all_but_one_person_is_withheld(case):
    card = run(case)
    assert cedar(card.table, column="trials").to_dict() == {"All": 79}
    assert card.grid.loc["Cedar", "Elective"] == "withheld"
    assert len(card.table.query("measure == 'Elective'")) == len(card.units) - 1


@pytest.mark.parametrize("seed", range(4))
def test_no_sum_of_people_s_figures_leaves_a_few_of_them(seed):
    rng = np.random.default_rng(seed)
    unit = np.repeat(np.arange(15), rng.integers(15, 150, 15))
    urgent = rng.random(len(unit)) < rng.choice([0.02, 0.1, 0.4], 15)[unit]
    died = rng.random(len(unit)) < 0.25
    later = died | (rng.random(len(unit)) < 0.1)
    people = pd.DataFrame({"id": unit + 10, "urgent": urgent, "died": died, "later": later}) * 1
    measures = {name: {"outcome": name} for name in ("died", "later")}
    measures |= {f"died {n}": {"outcome": "died", "where": f"urgent={n}"} for n in (0, 1)}
    card = reportkit.scorecard(people, unit="id", better="lower", measures=measures, draws=200)
    assert card.table["events"].notna().sum() > 20
    for name, rows in card.table.groupby("unit"):
        own, sets = people[people["id"] == int(name)], []
        for row in rows.dropna(subset="trials").itertuples():
            outcome, *urgency = row.measure.split()
            inside = own["urgent"].isin(list(map(int, urgency)) or [0, 1]).to_numpy()
            sets += [inside * 1, *([inside * own[outcome]] if row.events >= 0 else [])]
        left = np.array(list(product((-1, 0, 1), repeat=len(sets)))) @ np.array(sets)
        assert not np.isin(np.count_nonzero(left, axis=1), range(1, 6)).any()


@pytest.mark.parametrize("seed", range(30))
def test_the_search_agrees_with_trying_every_few_people(seed):
    rng = np.random.default_rng(seed)
    sets, people = rng.integers(0, 2, (10, 4)).astype(float), rng.choice([1, 2, 3, 9], 10)
    rank = np.linalg.matrix_rank(sets)
    few = (c for k in (1, 2, 3) for c in combinations(range(10), k) if people[list(c)].sum() <= 3)
    assert isolates(sets, people, 3) == any(
        np.linalg.matrix_rank(np.delete(sets, cells, axis=0)) < rank for cells in few
    )
