"""Gaps in case mix drop nobody, and gaps in outcomes are published. All data are made up."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import reportkit
from reportkit import steps

GAPS = Path(__file__).parents[1] / "cases" / "numbers" / "gaps_among_deaths.csv"
ROLES = {"unit": "hospital", "better": "lower", "draws": 500}


def patients(units=10, each=2000):
    rng, size = np.random.default_rng(0), units * each
    age = rng.normal(size=size)
    frail = age + rng.normal(size=size)
    risk = -2.5 + 1.2 * age + 0.3 * frail
    columns = {"age": age, "frail": frail, "died": 1 * (rng.random(size) < expit(risk))}
    columns |= {"stay": 20 + 3 * risk + rng.normal(size=size), "ward": rng.choice([*"xyz"], size)}
    return pd.DataFrame(columns).round(2).assign(hospital=np.repeat([*"ABCDEFGHIJ"], each))


@pytest.mark.parametrize("method", ["calibrated", "published"])
def test_deaths_with_no_age_still_count(method):
    ranking = reportkit.rank(GAPS, **ROLES, outcome="died", adjust="over_80", method=method)
    elm = ranking.table.join(ranking.flags().table).set_index("name").loc["Elm"]
    assert (elm["events"], elm["trials"], elm["flag"]) == (41, 150, "unclear")
    assert elm["rank"] > 6 and elm["case_mix_complete"] == pytest.approx(116 / 150, abs=1e-3)
    assert "Elm (23%)" in ranking.data.cautions[0]


@pytest.mark.parametrize("role", [{"outcome": "died"}, {"score": "stay"}])
def test_a_gap_gets_what_the_known_columns_imply(role):
    whole = patients()
    lacking = whole["hospital"].isin([*"ABC"]) & (whole["frail"] > 0)
    gappy = whole.assign(
        age=whole["age"].mask(lacking), ward=whole["ward"].mask(whole.index % 9 < 1)
    )
    full, filled = (
        reportkit.rank(frame, **ROLES, **role, adjust="age,frail,ward").table
        for frame in (whole, gappy)
    )
    assert filled["trials"].equals(full["trials"])
    assert (filled["adjusted"] / full["adjusted"])[:3].mean() == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("role", [{"outcome": "died"}, {"score": "stay"}])
def test_a_unit_with_many_gaps_in_its_outcome_is_named_and_then_not_judged(role):
    frame, (column,) = patients(each=200), role.values()
    frame[column] = frame[column].mask(frame.index.isin([*range(60), *range(200, 230), 400]))
    ranking = reportkit.rank(frame, **ROLES, **role)
    complete = ranking.table.set_index("unit")["complete"]
    assert "A" not in complete and complete["B"] == 0.85 and complete["D"] == 1
    assert complete["C"] == pytest.approx(199 / 202, abs=1e-3)  # one gap stands as three
    assert steps.apply_policy(ranking.flags()).table.iloc[-1]["status"] == "incomplete"
    assert "70% complete" in ranking.data.excluded.set_index("unit")["reason"]["A"]
    assert "A (30%) and B (15%) than" in " ".join(ranking.data.cautions)
    assert len(reportkit.rank(frame, **ROLES, **role, min_complete=0.7)) == 10


@pytest.mark.parametrize(
    "written", [[0.5, 0.9, 1, None], ["50%", "90%", "100%", ""], [50, 90, 100, None]]
)
def test_a_column_gives_completeness_as_a_share_or_a_percentage(written):
    frame = pd.DataFrame({"hospital": [*"ABCD"], "y": [5, 20, 25, 30], "n": 200, "got": written})
    table = reportkit.rank(frame, **ROLES, events="y", trials="n", complete="got").table
    assert np.allclose(table["complete"], [0.9, 1, np.nan], equal_nan=True)


@pytest.mark.parametrize(
    ("target", "meant"), [(85, 0.85), ("85%", 0.85), ("0.85%", 0.0085), ("850 per 1,000", 0.85)]
)
def test_a_target_on_another_scale_is_asked_about(target, meant):
    frame = pd.DataFrame({"hospital": [*"ABCD"], "y": [155, 160, 165, 170], "n": 200})

    def line(target):
        ranking = reportkit.rank(frame, **ROLES, events="y", trials="n", target=target)
        return steps.target_of(ranking.evidence)

    assert line(target) == pytest.approx(meant)
    with pytest.raises(reportkit.InputError, match=r"Set target to 85 .* or to '0\.85%'"):
        line(0.85)


def test_a_note_on_an_earlier_period_is_shown_with_it_and_a_long_one_whole(blocks_of):
    frame = pd.DataFrame({"hospital": [*"ABC"] * 2, "y": [12, 20, 25, 14, 22, 30], "n": 200})
    reply = "We have looked into every case. " * 40
    frame = frame.assign(year=np.repeat([2021, 2022], 3), said=["Ward shut", *[""] * 4, reply])
    given = ROLES | {"events": "y", "trials": "n", "period": "year", "note": "said"}
    for template in ("rank-intervals", "rank-change"):
        blocks = blocks_of(template, frame, draw=False, **given)
        (notes,) = (b for b in blocks if getattr(b, "caption", "").startswith("Notes on"))
        assert reply.strip() in notes.columns[1].cells
        assert next(b for b in blocks if b.kind == "cards").notes[0] == "2021: Ward shut"


def test_deaths_of_unknown_age_are_spread_and_too_many_leave_a_unit_unjudged():
    ages = {"0-64": 20, "65+": 180, "Not stated": 0}
    rows = [(unit, age, deaths, 10_000) for unit in "ABCD" for age, deaths in ages.items()]
    frame = pd.DataFrame(rows, columns=["hospital", "age", "deaths", "people"])
    frame["deaths"] = [10, 90, 100, 18, 162, 20, *frame["deaths"][6:]]
    roles = {"events": "deaths", "exposure": "people", "age": "age", "standard": "esp2013"}
    ranking = reportkit.rank(frame, **ROLES, **roles)
    assert ranking.table["complete"].tolist() == [0.9, 1, 1]
    assert np.allclose(ranking.table["observed"], ranking.model.average)
    assert ranking.data.unranked[["unit", "status"]].to_numpy().tolist() == [["A", "incomplete"]]
