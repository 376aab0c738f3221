"""A small, seeded run of the calibration benchmarks, through the public API."""

import pandas as pd
import pytest

from benchmarks import crossed_calibration, split_half
from benchmarks.calibration import COVERAGE_TARGET, by_scenario, rank, rank_like, run
from benchmarks.simulated_evidence import EvidenceCell
from benchmarks.simulated_patients import Cell
from benchmarks.simulated_providers import KINDS, Scenario, simulate

# The corners where the papers' methods, or a normal prior, go wrong; and how many tables of each.
CORNERS = {
    Scenario(13, "common events", 0.5, "unequal", "normal"): 12,
    Scenario(52, "estimates", 0.01, "unequal", "heavy-tailed"): 8,
    Scenario(52, "rates", 0.9, "equal", "skewed"): 8,
    Scenario(400, "rare events", 1.2, "unequal", "skewed"): 3,
    Scenario(400, "estimates", 0.5, "unequal", "skewed"): 3,
    Scenario(400, "common events", 0.5, "unequal", "size-related"): 3,
}


@pytest.fixture(scope="module")
def tables():
    return pd.concat([run(*corner) for corner in CORNERS.items()])


def test_default_intervals_cover_and_score_near_the_oracle(tables):
    scenarios = by_scenario(tables)
    assert (scenarios["cover"] >= COVERAGE_TARGET).all()
    assert (scenarios["ratio"] <= scenarios["target"]).all()
    assert tables["counted"].mean() == pytest.approx(tables["calibrated cover"].mean(), abs=0.02)


@pytest.mark.parametrize("kind", KINDS)
def test_skipping_the_reader_changes_nothing(kind):
    first, second = (simulate(Scenario(13, kind, 0.5, "unequal", "normal"), k) for k in (0, 1))
    pd.testing.assert_frame_equal(rank_like(rank(first), second).table, rank(second).table)


def test_the_benchmark_can_tell_a_method_that_fails(tables):
    assert tables.loc[tables["spread"] == 0.01, "independent cover"].mean() < 0.85


def test_guaranteed_sets_and_quartile_calls_hold(tables):
    assert tables[["set best", "set worst", "set any", "set all"]].mean().min() >= 0.95
    assert tables["calibrated right"].sum() >= 0.8 * tables["calibrated calls"].sum() > 0


def test_one_half_of_real_data_predicts_the_other(shared):
    shares = pd.DataFrame(split_half.splits(shared / "data/providers", "CDC IVF clinics", 2))
    assert split_half.TARGET[0] <= shares["calibrated"].mean() <= split_half.TARGET[1]


@pytest.mark.parametrize(
    ("cell", "tables"),
    [
        (Cell(52, "rare", "confounded case mix", "smallest worse", withheld=True), 8),
        (Cell(400, "common", "confounded case mix", "steady trend", True, episodes=4), 2),
    ],
    ids=str,
)
def test_intervals_hold_when_features_are_crossed(cell, tables):
    found = crossed_calibration.run(cell, tables)
    assert found[["ranks", "estimates"]].mean().min() >= 0.92  # the target, less one error
    assert abs(found["smallest"].mean()) < 20


@pytest.mark.parametrize("scenario", ["scores, skewed", "standardised, uneven ages, withheld"])
def test_intervals_hold_for_scores_and_standardised_rates(scenario):
    found = crossed_calibration.run_evidence(EvidenceCell(400, scenario), 3)
    assert found[["ranks", "estimates", "own", "sets"]].mean().min() >= 0.92  # less one error
