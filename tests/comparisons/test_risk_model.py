"""A publisher's own risks, and the checks of a case mix, against statsmodels and SciPy."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from scipy.stats import mannwhitneyu

import reportkit
from reportkit import InputError
from reportkit.present import risk_model
from reportkit.present.tables.columns import with_interval
from reportkit.stats.families import Observations
from reportkit.stats.mixed import fit_mixed
from reportkit.text.words import significant
from tests.comparisons.test_previous import words

ROLES = {"unit": "id", "outcome": "died", "better": "lower", "draws": 200}


def patients(units=20, each=150, seed=0):
    """Simulated. The first unit takes the oldest people, and is no worse for them."""
    rng, unit = np.random.default_rng(seed), np.repeat(np.arange(units), each)
    age = (rng.normal(size=len(unit)) + 1.5 * (unit == 0)).round(2)
    frail = rng.random(len(unit)) < 0.3
    risk = expit(-1 + 0.8 * age + 0.5 * frail)
    columns = {"age": age, "frail": frail * 1, "risk": risk, "died": rng.binomial(1, risk)}
    stay = 5 + age + rng.normal(size=len(unit))
    return pd.DataFrame({"id": [f"H{n:02}" for n in unit], "stay": stay.round(2)} | columns)


def concordance(scores, died):
    return mannwhitneyu(scores[died == 1], scores[died == 0])[0] / died.sum() / (1 - died).sum()


def slope(scores, died):
    return sm.Logit(died, sm.add_constant(scores)).fit(disp=0).params.iloc[1]


def table_of(blocks, caption):
    table = next(b for b in blocks if b.kind == "table" and caption in b.caption)
    return pd.DataFrame({c.label: c.cells for c in table.columns}).set_index(table.columns[0].label)


def test_the_checks_of_a_publisher_s_risks_are_statsmodels():
    frame = patients().assign(risk=lambda rows: expit(1.5 * logit(rows["risk"])))  # too extreme
    results = reportkit.rank(frame, risk="risk", **ROLES).results
    assert results["c_statistic"] == pytest.approx(concordance(frame["risk"], frame["died"]))
    wanted = slope(logit(frame["risk"]), frame["died"])
    assert results["calibration_slope"] == pytest.approx(wanted, abs=0.002) and wanted < 0.8


def test_held_out_checks_are_those_of_refitting_and_expose_a_model_of_noise():
    frame = patients(each=60)
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(len(frame), 15))).add_prefix("x")
    frame, terms = frame.join(noise), ["age", "frail", *noise]
    fold, scores = pd.factorize(frame["id"])[0] % 10, pd.Series(0.0, frame.index)
    for k in range(10):
        rest = frame[fold != k]
        design = rest[terms].join(pd.get_dummies(rest["id"], dtype=float))
        fitted = sm.Logit(rest["died"], design).fit(disp=0).params[terms]
        scores[fold == k] = (frame[terms] - frame[terms].mean())[fold == k] @ fitted
    results = reportkit.rank(frame, adjust=terms, suppress_below=0, **ROLES).results
    assert results["c_statistic"] == pytest.approx(concordance(scores, frame["died"]), abs=0.003)
    assert results["calibration_slope"] == pytest.approx(slope(scores, frame["died"]), abs=0.04)
    assert reportkit.rank(frame, adjust=list(noise), **ROLES).results["c_statistic"] < 0.55


def test_the_audit_gives_odds_ratios_gaps_and_the_verdicts_that_depend_on_them(blocks_of):
    frame = patients()
    known = frame.join(pd.get_dummies(frame["id"], dtype=float)).drop(index=[*range(150, 190), 500])
    fit = sm.Logit(known["died"], known.filter(regex="^(age|frail|H)")).fit(disp=0)
    frame.loc[150:189, ["age", "died"]] = np.nan, 1
    frame.loc[500, "frail"] = np.nan
    blocks = blocks_of("rank-intervals", frame, draw=False, adjust="age,frail", **ROLES)
    shown = table_of(blocks, "each term").iloc[:, 0].str.extractall(r"([\d.]+)")[0].astype(float)
    wanted = np.exp([fit.params["age"], *fit.conf_int().loc["age"]])
    assert shown["age"].tolist() == pytest.approx(wanted, rel=0.015)
    assert table_of(blocks, "Gaps").iloc[:, 0].tolist() == ["40", "under 6"]
    verdicts = table_of(blocks, "depend on the adjustment")
    assert verdicts.loc["H00"].tolist() == [
        "no clear difference",
        "much worse",
        "no clear difference",
    ]
    assert verdicts.loc["H01"].tolist()[::2] == ["much worse", "no clear difference"]
    assert "of 100 pairs where a coin toss would get 50" in words(blocks)


def test_under_published_the_odds_ratios_are_the_mixed_models():
    frame = patients()
    ranking = reportkit.rank(frame, adjust="age", **ROLES | {"method": "published"})
    people = Observations("binomial", frame["died"].to_numpy(float), np.ones(len(frame)))
    fit = fit_mixed(people, pd.factorize(frame["id"])[0], frame[["age"]].to_numpy(float))
    table = next(b for b in risk_model(ranking) if "each term" in getattr(b, "caption", ""))
    reach = 1.96 * fit.coefficient_covariance[1, 1] ** 0.5 * np.array([0, -1, 1])
    assert table.columns[1].cells == [
        with_interval(significant, *np.exp(fit.coefficients[1] + reach))
    ]
    assert "fitted along with" in table.notes[0]


def test_scores_have_their_counterparts(blocks_of):
    frame, given = patients(), ROLES | {"outcome": None, "score": "stay", "adjust": "age"}
    blocks = blocks_of("expected-rank", frame, draw=False, **given)
    results = next(block.values for block in blocks if block.kind == "results")
    wanted = sm.OLS(frame["stay"], sm.add_constant(frame["age"])).fit().rsquared
    assert results["share_explained"] == pytest.approx(wanted, abs=0.005)
    assert results["calibration_slope"] == pytest.approx(1, abs=0.03)
    assert f"explains {wanted:.0%} of how people" in words(blocks).replace("&#x27;", "'")


@pytest.mark.parametrize("method", ["calibrated", "published"])
def test_true_risks_adjust_as_the_columns_do_in_any_spelling(method):
    frame, given = patients(), ROLES | {"method": method}
    by_columns = reportkit.rank(frame, adjust="age,frail", **given).table["adjusted"]
    by_risk = reportkit.rank(frame, risk="risk", **given).table["adjusted"]
    assert by_risk.tolist() == pytest.approx(by_columns.tolist(), abs=0.015)
    for spelt in (100 * frame["risk"], frame["risk"].map("{:.6%}".format)):
        again = reportkit.rank(frame.assign(risk=spelt), risk="risk", **given).table["adjusted"]
        assert again.tolist() == pytest.approx(by_risk.tolist(), abs=1e-4)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda risk: 1 - risk, "had the outcome less often"),
        (lambda risk: risk / 100, "far from how often"),
        (lambda risk: risk - 0.2, "not a share"),
        (lambda risk: risk.round(), "no risks between"),
    ],
)
def test_risks_that_cannot_be_right_are_refused(spoil, message):
    frame = patients()
    with pytest.raises(InputError, match=message):
        reportkit.rank(frame.assign(risk=spoil(frame["risk"])), risk="risk", **ROLES)


@pytest.mark.parametrize("given", [{"risk": "risk"}, {"adjust": "age,frail"}])
def test_no_block_depends_on_a_withheld_count(blocks_of, given):
    def shown(deaths):
        frame = patients(8)
        frame.loc[150:299, "died"] = (np.arange(150) < deaths) * 1
        return blocks_of("rank-intervals", frame, draw=False, **ROLES | given)

    assert shown(1) == shown(5)


def test_too_few_outcomes_are_not_tested(blocks_of):
    blocks = blocks_of("rank-intervals", patients(2, 24), draw=False, risk="risk", **ROLES)
    assert "Too few people" in words(blocks) and "publisher" in words(blocks)


def test_the_medicare_model_explains_little(shared):
    given = ROLES | {"unit": "provnum", "adjust": "age80,type,white,hmo"}
    results = reportkit.rank(shared / "data/providers/medpar_patients.csv", **given).results
    assert results["c_statistic"] == pytest.approx(0.59, abs=0.02)
