"""The rank interval holds for the truly outer units too. Every table is simulated."""

import numpy as np
import pandas as pd
import pytest

import reportkit
from benchmarks.calibration import rank
from benchmarks.simulated_counties import Scenario as Nation
from benchmarks.simulated_counties import simulate as simulate_counties
from benchmarks.simulated_panels import World
from benchmarks.simulated_panels import simulate as simulate_panel
from benchmarks.simulated_providers import Scenario, simulate
from reportkit.stats.composite.fit import fit_composite
from reportkit.stats.composite.ranking import rank_composite


def held(ranks, truth, chosen=None):
    """By the interval, and by the model's alone: of the truly outer twentieths, or `chosen`."""
    end = len(truth) // 20
    chosen = (truth <= end) | (truth > len(truth) - end) if chosen is None else chosen
    ends = (ranks.low, ranks.high), (ranks.model_low, ranks.model_high)
    return [((low <= truth) & (truth <= high))[chosen].mean() for low, high in ends]


@pytest.mark.parametrize("kind", ["common events", "rates", "estimates"])
def test_it_holds_where_the_model_s_does_not_and_is_little_wider(kind):
    tables = [simulate(Scenario(300, kind, 0.5, "unequal", "normal"), n) for n in range(5)]
    found = [rank(table).ranks for table in tables]
    ours, models = np.mean([held(r, t.true_rank) for r, t in zip(found, tables, strict=True)], 0)
    assert ours >= 0.93 and models < 0.88
    widths = np.mean([[r.high - r.low, r.model_high - r.model_low] for r in found], axis=(0, 2))
    assert 1 < widths[0] / widths[1] < 1.1


def test_so_do_ranks_within_groups():
    found = []
    for number in range(4):
        table = simulate(Scenario(300, "rates", 0.5, "unequal", "normal"), number)
        frame = table.frame.assign(group=np.arange(300) % 3, truth=table.truth)
        roles = {"unit": "unit", "events": "y", "exposure": "size", "group": "group"}
        ranks = reportkit.rank(frame, **roles, better="lower", draws=1000).ranks.within
        truth = frame.groupby("group")["truth"].rank().to_numpy()
        found.append(held(ranks, truth, (truth <= 5) | (truth > 95)))
    assert np.mean(found, 0)[0] >= 0.93 > np.mean(found, 0)[1]


def test_so_do_estimates_that_their_publisher_has_smoothed():
    rng, found = np.random.default_rng(0), []
    for _ in range(4):
        truth = rng.normal(size=300)
        frame = pd.DataFrame({"unit": range(100, 400), "y": (truth + rng.normal(size=300)) / 2})
        frame["se"] = 0.5**0.5
        roles = {"unit": "unit", "estimate": "y", "se": "se", "smoothed": True, "better": "lower"}
        found.append(held(reportkit.rank(frame, **roles).ranks, truth.argsort().argsort() + 1))
    assert np.mean(found, 0)[0] >= 0.93 > np.mean(found, 0)[1]


@pytest.mark.parametrize("changes", [{"spread": 0.15}, {"shape": "skewed"}])
def test_so_does_an_index(changes):
    found = []
    for seed in range(3):
        nation = simulate_counties(Nation("Test", 400, by_age=False, **changes), seed)
        fit = fit_composite(nation.measures, 400, nation.design, nation.group)
        found.append(held(rank_composite(fit, 1000, 1, 0.95).overall, nation.true_rank))
    assert np.mean(found, 0)[0] >= 0.93 > np.mean(found, 0)[1]


def test_borrowing_covers_a_unit_that_has_just_jumped():
    world, found = World("Abrupt", abrupt=0.1, persistence=0.97), []
    roles = {"unit": "area", "period": "year", "events": "y0", "trials": "cases", "better": "lower"}
    for seed in range(3):
        frame, rates = simulate_panel(world, seed)
        ranks = reportkit.rank(frame, **roles, borrow="years", draws=1000).ranks
        jumped = frame["exposed"].to_numpy()[-world.areas :]
        found.append(held(ranks, rates[0].argsort().argsort() + 1, jumped))
    assert np.mean(found, 0)[0] >= 0.9


def test_a_paper_s_method_keeps_its_own_interval():
    frame = simulate(Scenario(52, "rates", 0.5, "unequal", "normal"), 0).frame
    roles = {"unit": "unit", "events": "y", "exposure": "size", "better": "lower"}
    table = reportkit.rank(frame, "expected-rank", **roles, method="published").table
    assert table["rank_low"].equals(table["model_rank_low"].rename("rank_low"))
    assert table["rank_high"].equals(table["model_rank_high"].rename("rank_high"))
