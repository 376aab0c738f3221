"""Adjustment from people's rows, and rows that are not independent."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import reportkit
from benchmarks.simulated_patients import SLOPE, Cell, simulate_patients
from reportkit import InputError

CASES = Path(__file__).parents[1] / "cases"
ROLES = {"unit": "unit", "outcome": "died", "better": "lower", "draws": 500}


@pytest.mark.parametrize("method", ["calibrated", "published"])
def test_with_everyones_case_mix_the_adjusted_rate_is_the_crude_one(method):
    ranking = reportkit.rank(
        CASES / "same_case_mix.csv", adjust="high_risk", method=method, **ROLES
    )
    table, average = ranking.table.set_index("unit"), ranking.model.average
    assert table["adjusted"].tolist() == pytest.approx(table["observed"].tolist(), abs=1e-4)
    assert table.loc["U9", "adjusted"] == pytest.approx(0.22, abs=1e-4)
    assert average < table.loc["U9", "estimate"] <= 0.2201


def test_an_estimate_is_each_draws_average_risk_over_everyone():
    cell = Cell(13, case_mix="varied case mix")
    rows = simulate_patients(cell, 0).rows
    ranking = reportkit.rank(rows, **cell.parameters)
    offsets, people = ranking.evidence.rows[0].offset, ranking.evidence.rows[0].size
    draws = np.vstack(list(ranking.posterior.draws(2000, 1)))[:, 3]
    rates = expit(draws[:, None] + offsets) @ people / people.sum()
    assert ranking.table["estimate"][3] == pytest.approx(np.median(rates), abs=0.003)
    assert ranking.model.average == pytest.approx(rows["died"].mean())


@pytest.mark.parametrize("withheld", [False, True])
def test_coefficients_are_right_when_better_units_treat_sicker_people(withheld):
    cell = Cell(400, case_mix="confounded case mix", withheld=withheld)
    patients = simulate_patients(cell, 0)
    ranking = reportkit.rank(patients.rows, draws=500, **cell.parameters)
    assert ranking.evidence.adjustment.slopes.values[0] == pytest.approx(SLOPE, abs=0.025)
    sickest = patients.severity > np.quantile(patients.severity, 0.75)
    assert abs(np.mean((ranking.table["expected_rank"] - patients.true_rank)[sickest])) < 12
    assert ranking.posterior.leans_on == ("risk",)


@pytest.mark.parametrize("as_read", [lambda beds: beds, lambda beds: beds.map("size {}".format)])
@pytest.mark.parametrize("strays", [0, 3])
def test_a_trait_of_the_units_is_refused(as_read, strays):
    people = pd.read_csv(CASES / "adjust_for_a_unit_trait.csv")
    people.loc[: strays - 1, "beds"] = people["beds"].iloc[-1]
    with pytest.raises(InputError, match="constant within each unit"):
        reportkit.rank(people.assign(beds=as_read(people["beds"])), adjust="beds", **ROLES)


def test_case_mix_cannot_come_from_withheld_units_alone():
    people = pd.DataFrame({"unit": np.repeat([*"abc"], 40), "age": np.arange(120) % 37})
    with pytest.raises(InputError, match="Case mix cannot be estimated"):
        reportkit.rank(people.assign(died=(people.index % 20 == 0) * 1), adjust="age", **ROLES)


@pytest.mark.parametrize("adjust", [None, "severity"])
def test_every_row_three_times_over_says_no_more_than_once(adjust):
    rows = simulate_patients(Cell(13, case_mix="varied case mix"), 0).rows
    roles = ROLES | {"adjust": adjust, "suppress_below": 0}
    once, thrice = reportkit.rank(rows, **roles), pd.concat([rows] * 3)
    for told in ({"cluster": "patient"}, {"design_effect": 3}):
        ranking = reportkit.rank(thrice, **roles, **told)
        assert ranking.evidence.design_effect == pytest.approx(3, rel=0.05)
        assert ranking.evidence.own.variance == pytest.approx(once.evidence.own.variance, rel=0.06)
        assert ranking.table["trials"].equals(3 * once.table["trials"])
    assert ranking.sets().equals(once.sets())
    assert ranking.flags().table["flag"].equals(once.flags().table["flag"])


def test_independent_rows_that_share_a_label_have_no_design_effect():
    rows = simulate_patients(Cell(52), 0).rows
    ranking = reportkit.rank(rows.assign(patient=rows.index // 3), cluster="patient", **ROLES)
    assert ranking.evidence.cluster_correlation < 0.03


def test_a_design_effect_multiplies_an_estimates_variance():
    table = pd.DataFrame({"unit": [*"abcd"], "m": [1.0, 2, 4, 7], "s": 1.0})
    roles = {"unit": "unit", "estimate": "m", "se": "s", "smoothed": False, "better": "lower"}
    inflated = reportkit.rank(table, design_effect=4, **roles).table
    pd.testing.assert_frame_equal(inflated, reportkit.rank(table.assign(s=2.0), **roles).table)


def test_the_report_states_the_design_effect_and_names_no_cluster(blocks_of):
    rows = simulate_patients(Cell(13, episodes=4), 0).rows
    rows["patient"] = "PRIVATE-" + rows["patient"].astype(str)
    blocks = blocks_of("rank-intervals", rows, draw=False, cluster="patient", **ROLES)
    text = "".join(block.model_dump_json() for block in blocks)
    assert "multiplied by its design effect" in text and "PRIVATE" not in text
