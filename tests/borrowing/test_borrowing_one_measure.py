"""Borrowing for one measure, on simulated areas."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from scipy.stats import rankdata

import reportkit
from benchmarks.simulated_panels import World, simulate
from reportkit import InputError, steps
from reportkit.blocks import Dataset, Prose, Table
from reportkit.present import audit

RATE = {"unit": "area", "period": "year", "events": "y0", "trials": "cases", "better": "lower"}
BOTH = ["years", "neighbours"]


def rank(frame, borrow="years", **parameters):
    return reportkit.rank(frame, **RATE | {"borrow": borrow, "draws": 500} | parameters)


def small(**changes):
    return simulate(World("small", **{"areas": 36, "years": 3} | changes), 0)[0]


def error_and_coverage(ranking, rates):
    table, true = ranking.table, rankdata(rates)
    covered = (table["rank_low"] <= true) & (true <= table["rank_high"])
    return np.sqrt(np.mean((table["rank"] - true) ** 2)), covered.mean()


@pytest.mark.parametrize("borrow", ["years", "neighbours"])
def test_it_ranks_better_where_there_is_something_to_borrow(grid, borrow):
    frame, rates = simulate(World("gain", smooth=0.9, persistence=0.95, missing=0.2), 0)
    alone, borrowed = (rank(frame, asked, shapes=grid(196)) for asked in ([], borrow))
    error, coverage = error_and_coverage(borrowed, rates[0])
    assert error < 0.85 * error_and_coverage(alone, rates[0])[0] and coverage > 0.9
    assert borrowed.model.rankability > alone.model.rankability + 0.1
    pd.testing.assert_frame_equal(borrowed.flags().table, alone.flags().table)
    pd.testing.assert_frame_equal(borrowed.sets(), alone.sets())
    policies = (steps.apply_policy(each.flags()).table for each in (borrowed, alone))
    pd.testing.assert_frame_equal(*policies)


def test_it_learns_that_there_is_nothing_to_borrow(grid):
    frame, _ = simulate(World("nothing", smooth=0, persistence=0), 0)
    borrowed, alone = rank(frame, BOTH, shapes=grid(196)), rank(frame, [])
    assert np.abs(borrowed.posterior.levels.sweeps.rank_correlation.mean(axis=0)).max() < 0.25
    assert borrowed.table["rank"].corr(alone.table["rank"]) > 0.97


def test_an_outlier_among_equal_units_is_kept_and_the_rest_are_not_ranked():
    frame = small(areas=200, sd=0)
    odd = (frame["area"] == "a0007") & (frame["year"] == frame["year"].max())
    frame.loc[odd, ["cases", "y0"]] = 100, 55
    ranking = rank(frame)
    row = ranking.table.iloc[7]
    assert row["rank_low"] == 200 and row["estimate_low"] < 0.55 < row["estimate_high"]
    assert ranking.model.support == "none" and ranking.model.standouts.tolist() == [7]
    assert ranking.posterior.levels.sweeps.abrupt[:, 7].mean() > 0.9


def test_a_trend_with_size_is_kept():
    frame, rates = simulate(World("size", size_trend=0.8, cases=30, years=2), 0)
    ranking = rank(frame)
    smallest = np.argsort(ranking.table["trials"])[:50]
    bias = (ranking.table["expected_rank"] - rankdata(rates[0]))[smallest].mean()
    assert ranking.posterior.leans_on == ("size",) and abs(bias) < 12


def test_differences_that_one_period_cannot_show_support_a_ranking():
    frame = small(areas=40, years=10, sd=0.12, persistence=1, cases=40)
    assert rank(frame, []).model.support == "none" != rank(frame).model.support


def test_time_is_real_time_and_no_case_counts_twice():
    frame = small(years=4)
    labels = dict(
        zip(range(2015, 2019), ["2001-2003", "2013-2015", "2015-2017", "2016-2018"], strict=True)
    )
    loan = rank(frame.assign(year=frame["year"].map(labels))).posterior.borrowing.loans[0]
    assert {name: period.age / 12 for name, period in loan.periods.items()} == {
        "2001-2003": 15,
        "2013-2015": 3,
        "2016-2018": 0,
    }
    assert loan.unused == {"2015-2017": "overlap"}


def test_the_same_seed_gives_the_same_numbers_in_any_row_order(grid):
    frame, shapes = small(missing=0.2), grid(36)
    shuffled = frame.sample(frac=1, random_state=0)
    first, second = (rank(rows, BOTH, shapes=shapes).table for rows in (frame, shuffled))
    pd.testing.assert_frame_equal(first, second, check_exact=True)


def test_twins_share_a_rank_only_if_their_pasts_agree():
    frame = small()
    for area, events in {"a0000": [9, 14, 10], "a0001": [9, 14, 10], "a0002": [19, 22, 10]}.items():
        frame.loc[frame["area"] == area, ["cases", "y0"]] = np.c_[[60] * 3, events]
    ranks = rank(frame).table["rank"]
    assert ranks[0] == ranks[1] < ranks[2]


def test_withheld_counts_change_nothing():
    frame = small(cases=25)
    other = frame.assign(y0=frame["y0"].mask(frame["y0"].between(1, 4) & (frame["cases"] > 12), 2))
    pd.testing.assert_frame_equal(*(rank(f, suppress_below=5).table for f in (frame, other)))


def test_a_design_effect_widens_the_intervals():
    plain, clustered = (rank(small(), design_effect=effect) for effect in (1, 3))
    assert clustered.widths.mean() > 1.1 * plain.widths.mean()


@pytest.mark.parametrize("role", ["outcome", "score"])
def test_people_s_rows_with_case_mix(role):
    rng = np.random.default_rng(0)
    area, truth = rng.integers(30, size=9000), rng.normal(0, 0.4, 30)
    age = rng.normal(np.linspace(-1, 1, 30)[area])
    score = truth[area] + age + rng.logistic(size=9000)
    frame = pd.DataFrame({"area": area, "year": rng.integers(2019, 2023, 9000), "age": age})
    frame["y"] = score if role == "score" else (score > 0).astype(int)
    given = {"events": None, "trials": None, role: "y", "adjust": "age"}
    errors = [error_and_coverage(rank(frame, b, **given), truth) for b in ("years", [])]
    assert errors[0][0] < errors[1][0] and errors[0][1] >= 0.9


def rolling(frame):
    sums = frame.groupby("area")[["cases", "y0"]].transform(lambda c: c.rolling(5).sum())
    return frame.assign(**sums).dropna()


@pytest.mark.parametrize(
    ("frame", "parameters", "message"),
    [
        (small(years=1).drop(columns="year"), {"period": None}, "period is not set"),
        (small(years=1), {}, "only one period"),
        (small(years=2).replace({"year": {2015: "2015-2017", 2016: "2016-2018"}}), {}, "overlaps"),
        (rolling(small(years=6, persistence=1)), {}, "rolling averages"),
        (small(years=2).assign(area=[f"u{n}" for n in range(72)]), {}, "earlier period"),
        (small(), {"borrow": "neighbours"}, "Set shapes"),
        (small(), {"method": "published"}, "needs method calibrated"),
        (
            small().assign(se=2),
            {"events": None, "trials": None, "estimate": "y0", "se": "se", "smoothed": "yes"},
            "borrowed already",
        ),
    ],
)
def test_what_cannot_be_borrowed_is_refused(frame, parameters, message):
    with pytest.raises(InputError, match=message):
        rank(frame, **parameters)


def words_of(blocks):
    return " ".join(text for b in blocks if isinstance(b, Prose) for text in b.paragraphs)


def test_the_report_says_what_it_borrowed_and_who_could_not(blocks_of, grid):
    frame, path = small(), Path(grid(36))
    frame = frame[(frame["area"] != "a0003") | (frame["year"] == 2017)]  # joins
    frame = frame[(frame["area"] != "a0020") | (frame["year"] < 2017)]  # leaves
    shapes = json.loads(path.read_text())
    ring = shapes["features"][0]["geometry"]["coordinates"][0]
    ring[:] = [[x - 5000, y] for x, y in ring]
    del shapes["features"][9]
    path.write_text(json.dumps(shapes))
    given = RATE | {"borrow": BOTH, "shapes": str(path), "draws": 500}
    blocks = blocks_of("rank-intervals", frame, draw=False, **given)
    league = next(b for b in blocks if isinstance(b, Table) and b.searchable)
    ranks = next(b for b in blocks if isinstance(b, Dataset) and b.name == "ranks")
    said = "rank for 2017 also depends on its own earlier figures and on those of its neighbours"
    assert said in " ".join(league.notes) and said in " ".join(ranks.notes)
    for words in (
        "a0003 has no earlier",
        "a0000 borders no other",
        "a0009 has no outline",
        "On this table, borrowing predicted",
        "where to send help",
    ):
        assert words in words_of(blocks)
    table, alone = pd.DataFrame(ranks.columns).set_index("unit"), rank(frame, []).table
    assert (
        len(table) == 35 and table["rank_alone"][alone["unit"]].tolist() == alone["rank"].tolist()
    )
    movers = next(b for b in blocks if isinstance(b, Table) and "moves most" in b.caption)
    moves = (table["rank"] - table["rank_alone"]).abs()
    assert moves[movers.units].tolist() == moves.nlargest(10).tolist()


def test_no_verdict_in_any_file_borrows_and_a_report_without_ranks_says_what_does(blocks_of, grid):
    frame = small(areas=16).eval("se = 2 / cases ** 0.5").eval("figure = 20 * y0 / cases")
    given = {"unit": "area", "period": "year", "estimate": "figure", "se": "se", "smoothed": "no"}
    given |= {"better": "lower", "shapes": grid(16), "overdispersion": "yes", "show_ranks": "no"}
    alone, borrowed = (
        blocks_of("rank-intervals", frame, draw=False, draws=200, borrow=asked, **given)
        for asked in (None, BOTH)
    )
    plain, ours = (
        {b.name: pd.DataFrame(b.columns) for b in blocks if isinstance(b, Dataset)}
        for blocks in (alone, borrowed)
    )
    assert plain["ranks"]["flag"].nunique() == 3
    pd.testing.assert_frame_equal(plain["outliers"], ours["outliers"])
    pd.testing.assert_frame_equal(*(d["ranks"].filter(regex="flag|status") for d in (plain, ours)))
    assert not plain["ranks"]["estimate"].equals(ours["ranks"]["estimate"])
    league = next(b for b in borrowed if isinstance(b, Table) and b.searchable)
    assert "estimate for 2017 also depends on its own earlier figures" in " ".join(league.notes)


def printed(blocks, caption):
    table = next(b for b in blocks if isinstance(b, Table) and b.caption.startswith(caption))
    cells = pd.DataFrame({column.label: column.cells for column in table.columns}).set_index("Area")
    return cells.replace("−", "-", regex=True).replace("n/a", "nan").astype(float), table.notes


def test_a_reviewer_can_repeat_the_audit_from_the_file(blocks_of, grid):
    frame = small(areas=14)
    frame.loc[(frame["area"] == "a0004") & (frame["year"] == 2017), "y0"] = 2
    frame.loc[frame["area"] != "a0004", ["y0", "cases"]] += [5, 25]
    given = RATE | {"borrow": BOTH, "shapes": grid(14), "suppress_below": 3, "draws": 200}
    blocks = blocks_of("rank-intervals", frame, draw=False, **given)

    inputs, first = printed(blocks, "What there is to borrow")[0], frame.query("year == 2015")
    own = logit(first["y0"] / first["cases"]) - logit(first["y0"].sum() / first["cases"].sum())
    np.testing.assert_allclose(inputs["2015"], own, atol=0.01)
    assert inputs.index[inputs["2017"].isna()].tolist() == ["a0004"]
    # The corner's neighbours are the next area and the one above, whose figure is withheld.
    assert inputs.loc["a0000", ["Neighbours", "Their mean"]].tolist() == [
        2,
        inputs["2017"]["a0001"],
    ]

    rows, notes = printed(blocks, "The test, for 13 areas of the 14")
    *shared, level = map(float, re.findall(r"-?\d+\.\d+", " ".join(notes).replace("−", "-")))
    last = frame.query("year == 2017").set_index("area").loc[rows.index]
    expected = last["cases"] * expit(level)
    noise = 1 / (expected * expit(-level))
    np.testing.assert_allclose(rows["s²"], noise, rtol=0.01)
    np.testing.assert_allclose(rows["y"], level + (last["y0"] - expected) * noise, atol=0.003)
    for name, error in zip(("without", "with"), shared, strict=True):
        loss = (rows["y"] - rows[f"p, {name}"] - error) ** 2 / (rows["s²"] + rows["v"])
        np.testing.assert_allclose(rows[f"Loss, {name}"], loss, atol=0.02, rtol=0.02)


def test_the_stated_monte_carlo_error_takes_in_the_chain_s():
    frame = small(abrupt=0.1)
    first, second = (rank(frame, seed=seed, draws=20_000) for seed in (1, 2))
    moved = (first.table["expected_rank"] - second.table["expected_rank"]).abs().max() / 2**0.5
    stated = float(re.search(r"at most ([\d.]+),", audit.monte_carlo(first).paragraphs[0])[1])
    assert 5 * first.ranks.expected_rank_error.max() < moved < 2 * stated < 10 * moved


def test_the_chain_finds_the_variation_that_was_put_in():
    frame = small(areas=300, years=4, smooth=0, persistence=0.6, sd=0.4, cases=400)
    lasting, fading, kept, *_ = np.median(rank(frame).posterior.levels.sweeps.variation, axis=0)
    whole = np.hypot(lasting, fading)
    assert whole == pytest.approx(0.4, rel=0.15)
    assert (lasting**2 + kept * fading**2) / whole**2 == pytest.approx(0.6, abs=0.1)


@pytest.mark.parametrize("better", [True, False])
def test_the_held_out_test_can_go_either_way(better):
    frame = small(areas=150, years=3, persistence=0.98, cases=40)
    if not better:  # the order turns over in the last year
        last = frame["year"] == 2017
        frame.loc[last, "y0"] = frame["cases"][last] - frame["y0"][last]
    test = rank(frame).posterior.borrowing.held_out
    error = test.figure - test.predicted
    without, with_it = np.sum(
        test.weight * (error - np.average(error, 1, test.weight, keepdims=True)) ** 2, axis=1
    )
    assert (with_it < without) == better


def test_the_chain_settles_before_it_draws_where_most_counts_are_zero():
    """Stopped early, it left the spread too small, and these intervals covered 85%."""
    covered = []
    for seed in range(4):
        frame, (rates,) = simulate(World("x", rate=0.001, sd=1.5, years=3), seed)
        table = rank(frame, draws=2000).table
        covered.append((table["estimate_low"] <= rates) & (rates <= table["estimate_high"]))
    assert np.mean(covered) > 0.88
