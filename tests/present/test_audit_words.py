"""The audit edition's notes say what ran."""

import numpy as np
import pandas as pd
import pytest

import reportkit
from reportkit import models, steps
from reportkit.present import audit, risk_model
from tests.comparisons.test_risk_model import ROLES, patients
from tests.data.test_table_shapes import BY_SEX, case
from tests.present.test_change_report import COUNTS, table

LATEST = {"unit": "id", "better": "higher", "draws": 200}
SHARE = {"events": "y", "trials": "n"}
LIMITS = {"estimate": "rate", "ci_low": "lo", "ci_high": "hi"}


def said(*blocks):
    flat = (each for block in blocks for each in (block if isinstance(block, list) else [block]))
    return " ".join(block.model_dump_json(exclude={"image", "data"}) for block in flat)


def test_smoothed_estimates():
    ranking = reportkit.rank(table(periods=["2020"]), **LATEST, **LIMITS, smoothed=True)
    assert "recovered and not fitted" in said(audit.fit(ranking.model))
    assert "The publisher's smoothing" in said(audit.on_trust(ranking))


def test_the_dutch_method_and_a_model_of_ones_own():
    given = LATEST | SHARE | {"method": "published"}
    paper = reportkit.rank(table(periods=["2020"]), "expected-rank", **given).posterior
    assert "ranks come from these" in said(audit.shrinkage(paper, np.ones(8), paper))
    own = steps.rank_units(models.PlugIn(paper.model, 2 * paper.mean, paper.sd**2))
    assert "Nothing in reportkit validates it" in said(audit.on_trust(own))


def test_borrowing_over_years():
    ranking = reportkit.rank(table(), **COUNTS, borrow="years")
    assert "Markov chain's error" in said(audit.monte_carlo(ranking))
    trusted = said(audit.on_trust(ranking))
    assert "chain behind borrowing" in trusted and "statuses of earlier periods" in trusted


def test_each_period_has_its_own_rows_by_age():
    ages = case("age_and_sex")
    frame = pd.concat([ages.assign(year=year) for year in (2020, 2021)])
    given = LATEST | BY_SEX | {"unit": "#1", "period": "year", "method": "published"}
    assert "by age: 2021" in said(audit.one_unit(reportkit.rank_change(frame, **given)))


def test_change_over_several_periods(blocks_of):
    frame = table(10, periods=("2019", "2020", "2021", "2022"))
    given = COUNTS | {"size_trend": "yes", "draws": 2000}
    words = said(blocks_of("rank-change", frame, draw=False, audit_only=True, **given))
    for part in (
        "10 units are ranked in both",
        "Each period's maximum-likelihood fit",
        "The distribution of true changes",
        "Did all follow one trend?",
        "distributions and spread evenly",
        "the worst of 4 tables",
        "less the trend",
        "from the coefficients that all units share",
        "only checked to be wide enough",
        "The model of change, and its draws",
        "each slope and its interval",
    ):
        assert part in words


def test_change_by_the_papers_method_with_a_hidden_count():
    frame = table(periods=("2019", "2020", "2021"))
    frame.loc[16, "y"] = 3
    given = {"method": "published", "suppress_below": 6, "focus": "Unit 0"}
    result = reportkit.rank_change(frame, **COUNTS | given)
    assert "because method is published" in said(audit.change_model(result.naive, result.model))
    assert "A count is hidden" in said(audit.one_change(result))
    trusted = said(audit.on_trust(result))
    assert "behind the places gained" in trusted and "tables of the other periods" in trusted


def test_a_trend_in_estimates():
    given = LATEST | LIMITS | {"period": "year", "smoothed": False, "method": "published"}
    panel = reportkit.rank_change(table(periods=("2019", "2020", "2021")), **given).panel
    assert "I times y less the level" in said(audit.trend_tests(panel, steps.fit_trends(panel)))


def test_ids_that_may_be_one_unit():
    frame = table().assign(id=[*"ABCDEFG", "Oak Hospital", *"ABCDEFG", "Oak Hospitals"])
    panel = reportkit.rank_change(frame, **COUNTS, method="published").panel
    assert "Ids with similar names" in said(audit.lining_up(panel))


def test_change_with_nearly_every_count_hidden():
    frame = table().assign(y=lambda t: t["y"].where(t["id"] == "Unit 0", 3))
    result = reportkit.rank_change(frame, **COUNTS, method="published", suppress_below=6)
    assert "So many counts are hidden" in said(audit.scatter(result.luck))


def test_an_index_by_the_papers_method_draws_in_mirrored_pairs():
    given = {"measures": {"share": SHARE | {"better": "lower"}}, "method": "published"}
    ranking = reportkit.rank_composite(table(periods=["2020"]), unit="id", draws=200, **given)
    words = said(audit.monte_carlo(ranking))
    assert "200 draws in mirrored pairs" in words and "verdict of high certainty" in words


@pytest.fixture
def index(tmp_path, monkeypatch):
    monkeypatch.setattr("reportkit.stats.composite.joint.MOST_SWEEPS", 40)
    monkeypatch.setattr("reportkit.stats.composite.joint.KEPT_STATES", 4)
    frame = table(12, periods=["2020"])
    ages = pd.DataFrame({"id": frame["id"].repeat(2), "age": ["0-44", "45-74"] * 12})
    ages.assign(d=["Suppressed", *range(21, 44)], n=7777).to_csv(tmp_path / "ages.csv", index=False)
    measures = {
        "survey": LIMITS | {"family": "binomial", "smoothed": False},
        "days": LIMITS | {"family": "lognormal", "smoothed": False},
        "modelled": {"estimate": "rate", "se": "se", "smoothed": True},
        "lost": {"data": tmp_path / "ages.csv", "age": "age", "events": "d", "exposure": "n"},
    }
    measures = {name: spec | {"better": "lower"} for name, spec in measures.items()}
    given = {"unit": "id", "covariates": "region", "focus": "Unit 0", "draws": 200}
    return reportkit.rank_composite(frame, measures=measures, **given)


def test_an_index_and_a_score_of_ones_own(index):
    words = said(audit.likelihoods(index.indicators), audit.index_fit(index.posterior.model))
    words += said(audit.first_rows(index), audit.one_score(index), audit.on_trust(index))
    for part in (
        "with effective sample sizes",
        "normal, on logs",
        "normal; smoothed, so not shrunk",
        "Poisson, on log rates",
        "The weights of the age groups",
        "a Gibbs sampler ran",
        "Below the diagonal",
        "(against North)",
        "Scores and ranks",
        "a suppressed count stands at the middle",
        "The fit of the nested model",
    ):
        assert part in words
    worst = steps.rank_index(models.WeightedIndex(index.posterior.model, lambda z: z.min(axis=0)))
    assert said(audit.one_score(worst)).count("follows this notebook's own rule") == 2


@pytest.mark.parametrize(("gaps", "ending"), [(0, "adjustment."), (8, "people who have gaps.")])
def test_an_adjustment_that_changes_no_verdict(gaps, ending):
    frame = patients(6, 60).query("id != 'H00'")
    frame.loc[frame.index[:gaps], "frail"] = np.nan
    verdicts = risk_model(reportkit.rank(frame, adjust="frail", **ROLES))[-1].paragraphs[0]
    assert verdicts.startswith("No unit's verdict would change") and verdicts.endswith(ending)
