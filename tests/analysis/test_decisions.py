"""Tiers, wrong picks and reliability. Every table here is simulated."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import reportkit
from reportkit.present import exercises
from reportkit.ranks.decisions import end_of
from reportkit.stats.ranks import summarise_ranks

ROLES = {"unit": "id", "events": "y", "trials": "n", "better": "higher", "draws": 1000}


def clinics(units, spread, seed=1, size=400):
    rng = np.random.default_rng(seed)
    truth, n = expit(rng.normal(-1, spread, units)), rng.integers(size // 4, 2 * size, units)
    ids = [f"C{unit:04}" for unit in range(units)]
    return pd.DataFrame({"id": ids, "y": rng.binomial(n, truth), "n": n, "truth": truth})


def text_of(blocks):
    return " ".join(p for block in blocks if block.kind == "prose" for p in block.paragraphs)


@pytest.mark.parametrize("units", [40, 600])
def test_tiers_and_wrong_picks_hold_against_the_truth(units):
    wrong, separated, stated, missed = np.zeros(4)
    for seed in range(1200 // units // 2 + 2):
        table = clinics(units, 0.25, seed)
        ranking = reportkit.rank(table, top=units // 4, **ROLES)
        tier, truth = ranking.table["tier"].to_numpy(), table["truth"].to_numpy()
        assert (np.diff(tier[ranking.best_first]) >= 0).all() and ranking.tiers.wrong <= 0.05
        apart = tier[:, None] < tier
        wrong, separated = wrong + (truth[:, None] < truth)[apart].sum(), separated + apart.sum()
        true_rank, k = table["truth"].rank(ascending=False), units // 4
        stated += ranking.results["expected_wrong_top"] + ranking.results["expected_wrong_bottom"]
        missed += (true_rank[ranking.best_first[:k]] > k).sum()
        missed += (true_rank[ranking.best_first[-k:]] <= units - k).sum()
    assert 0.03 < wrong / separated < 0.065
    assert stated == pytest.approx(missed, rel=0.15)


@pytest.mark.parametrize("method", ["calibrated", "published"])
def test_equal_units_make_one_tier_and_an_outlier_another(method):
    table = clinics(60, 0)
    results = reportkit.rank(table, method=method, **ROLES).results
    assert (results["tiers"], results["periods_needed"]) == (1, None)
    table.loc[7, "y"] = 2
    tier = reportkit.rank(table, method=method, **ROLES).table["tier"]
    assert tier[7] == 2 and (tier.drop(7) == 1).all()


def test_units_with_the_same_data_share_a_tier():
    table = clinics(12, 0.8, size=5000)
    twice = pd.concat([table, table.assign(id=table["id"] + "b")])
    ranked = reportkit.rank(twice, **ROLES).table
    assert ranked["tier"].max() > 4
    assert (ranked.groupby(["events", "trials"])["tier"].nunique() == 1).all()


def test_the_bottom_is_the_top_of_the_table_turned_over():
    up, down = (
        reportkit.rank(clinics(30, 0.3), **ROLES | {"better": b}) for b in ("higher", "lower")
    )
    assert up.table["p_bottom"].sum() == pytest.approx(5)
    for ours, theirs in (("p_bottom", "p_top"), ("p_worst", "p_best")):
        assert np.allclose(up.table[ours], down.table[theirs])
    assert up.sets()["may_be_bottom"].equals(down.sets()["may_be_top"])
    assert (up.possible_ends["may_be_bottom"] == down.possible_ends["may_be_top"]).all()
    assert up.results["expected_wrong_bottom"] == pytest.approx(down.results["expected_wrong_top"])
    assert up.table["p_bottom"][~up.possible_ends["may_be_bottom"]].sum() <= 0.05


def test_so_many_periods_together_do_reach_a_reasonable_rankability():
    table = clinics(400, 0.07)
    one = reportkit.rank(table, **ROLES)
    assert one.table["reliability"].median() == pytest.approx(one.results["rankability"], abs=1e-3)
    assert one.table["reliability"].corr(table["n"], "spearman") > 0.9
    needed = one.periods_needed
    assert 2 < needed.fewest < needed.estimate < needed.most

    def pooled(periods):
        n = table["n"] * periods
        more = table.assign(n=n, y=np.random.default_rng(2).binomial(n, table["truth"]))
        return reportkit.rank(more, **ROLES).results["rankability"]

    assert pooled(needed.fewest - 1) < 0.7 < pooled(needed.most)


@pytest.mark.parametrize(
    "template", ["expected-rank", "rank-intervals", "rank-change", "quartile-certainty"]
)
def test_every_template_has_them(blocks_of, template):
    table, roles = clinics(24, 0.4), ROLES | {"top": 4, "draws": 400}
    if template == "rank-change":
        table = pd.concat([clinics(24, 0.4, 2).assign(year=2021), table.assign(year=2022)])
        roles["period"] = "year"
    elif template == "quartile-certainty":
        roles["measures"] = {"m": {r: roles.pop(r) for r in ("events", "trials", "better")}}
    blocks = blocks_of(template, table, draw=False, **roles)
    (ranks,) = (b.columns for b in blocks if b.kind == "dataset" and b.name == "ranks")
    ranks = pd.DataFrame(ranks).tail(24)
    (results,) = (b.values for b in blocks if b.kind == "results")
    assert results["tiers"] == ranks["tier"].max() > 1
    assert results["expected_wrong_bottom"] == pytest.approx(4 - ranks["p_bottom"].tail(4).sum())
    assert ranks["may_be_bottom"].tail(4).all() and ranks["reliability"].between(0, 1).all()
    league = next(
        b for b in blocks if b.kind == "table" and "Tier" in [c.label for c in b.columns[1:]]
    )
    assert league.rows == 24
    assert "not for two neighbours on either side of a boundary" in text_of(blocks)


def test_with_no_ranking_nobody_is_named_for_inspection(blocks_of):
    blocks = blocks_of("expected-rank", clinics(30, 0), draw=False, **ROLES)
    assert "30 units form one tier" in text_of(blocks)
    assert "perhaps no amount would do" in text_of(blocks)
    assert not [b for b in blocks if b.kind == "table" and b.columns[0].label in ("Pick", "Tier")]


def test_those_who_could_belong_allow_for_units_that_no_draw_put_there():
    """Among 3,000 equal units, 300 draws put most in no top five. Any of them could belong."""
    scores = np.random.default_rng(1).normal(size=(300, 3000))
    end = end_of(summarise_ranks([scores], 3000, 0.95, top=5), "top", 5)
    assert (end.p_inside == 0).mean() > 0.5
    assert end.could_belong(0.95).all()


def test_the_exercise_on_the_top_two_names_them_in_a_long_table():
    ranking = reportkit.rank(clinics(900, 0.4), **ROLES)
    first, second = ranking.table["name"].iloc[ranking.best_first[:2]]
    assert ranking.best_first[1] not in ranking.paired
    words = exercises.first_against_second(ranking).question.model_dump_json()
    assert first in words and second in words
