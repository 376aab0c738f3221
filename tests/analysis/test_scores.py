"""Numeric outcomes from people's rows. Every table that is not from ../shared is simulated."""

import numpy as np
import pandas as pd
import pytest

import reportkit
from benchmarks.simulated_evidence import EvidenceCell
from reportkit import InputError, steps
from reportkit.likelihoods.scores import Unskewed
from reportkit.parameters import validate
from tests.present.test_audit_arithmetic import near, printed

ROLES = {"unit": "unit", "score": "score", "better": "lower"}
HARDEST = "scores, all of those with repeats"


def pupils(scenario="scores, confounded case mix", units=12, replicate=0):
    return EvidenceCell(units, scenario).simulate(replicate).rows


def weigh(frame, **given):
    settings = validate("rank-intervals", ROLES | given)
    return steps.latest_period(steps.weigh_evidence(steps.read_units(settings, frame)))


def test_the_published_fit_is_lme4s(shared):
    frame = pd.read_csv(shared / "data/providers/london_exam_pupils.csv")
    fit = pd.read_csv(shared / "reference/london_exam_fit.csv")["value"]
    effects = pd.read_csv(shared / "reference/london_exam_effects.csv")
    roles = {"unit": "school", "score": "exam", "adjust": "reading_at_11,sex"}
    evidence = weigh(frame, **roles, method="published", suppress_below=0)
    model, slopes = steps.fit_model(evidence), evidence.adjustment.slopes.values
    intercept = model.centre - slopes @ [
        frame["reading_at_11"].mean(),
        (frame["sex"] == "M").mean(),
    ]
    ours = [intercept, *slopes, model.variance, evidence.usual_variance]
    np.testing.assert_allclose(ours, fit, 1e-4)
    np.testing.assert_allclose(model.fit.unit_modes, effects["mode"], 1e-3)
    np.testing.assert_allclose(model.fit.unit_sds, effects["sd"], 1e-4)


def test_case_mix_that_goes_with_quality_is_not_mistaken_for_it():
    rng = np.random.default_rng(3)
    unit = np.repeat(np.arange(150), 8)
    intake = rng.normal(size=len(unit)) + (quality := rng.normal(size=150))[unit]
    frame = pd.DataFrame({"unit": unit, "intake": intake})
    frame["score"] = intake + quality[unit] + 2 * rng.normal(size=len(unit))
    ours, papers = (
        weigh(frame, adjust="intake", method=method).adjustment.slopes.values[0]
        for method in ("calibrated", "published")
    )
    assert abs(ours - 1) < 0.13 < 0.3 < papers - 1


def test_estimates_owe_nothing_to_the_scale_or_the_order():
    frame, roles = pupils(HARDEST), {"adjust": "intake", "cluster": "person", "draws": 200}
    other = frame.assign(score=7e4 + 1000 * frame["score"]).sample(frac=1, random_state=0)
    first, second = (reportkit.rank(each, **ROLES, **roles) for each in (frame, other))
    assert first.evidence.curve
    np.testing.assert_allclose(first.table["estimate"], second.table["estimate"] / 1000 - 70, 0.005)
    mirrored = weigh(frame.assign(score=-frame["score"]), **roles)
    np.testing.assert_allclose(mirrored.own.mean, -first.evidence.own.mean)


@pytest.mark.parametrize("reach", [4.0, -4.0])
def test_the_shifted_log_rises_and_can_be_undone_everywhere(reach):
    curve, x = Unskewed(10, reach), np.linspace(-30, 50, 801)
    np.testing.assert_allclose(curve.back(curve.forward(x)), x, atol=1e-9)
    np.testing.assert_allclose(np.gradient(curve.forward(x), x), curve.slope(x), 0.03)


def test_a_copy_of_each_row_adds_nothing_once_it_is_a_cluster():
    frame = pupils()
    twice = weigh(pd.concat([frame, frame]), cluster="person")
    assert twice.cluster_correlation > 0.97
    np.testing.assert_allclose(twice.own.variance, weigh(frame).own.variance, 0.04)


@pytest.mark.parametrize("template", ["rank-intervals", "rank-change"])
def test_no_output_depends_on_a_tiny_units_scores(blocks_of, template):
    def report(scores):
        frame = pupils(units=6)
        tiny = pd.DataFrame({"unit": "Tiny", "score": scores, "intake": scores[::-1]})
        frame = pd.concat(
            [frame.assign(year=2020), frame.assign(year=2021), tiny.assign(year=2021)]
        )
        given = ROLES | {"adjust": "intake", "period": "year", "draws": 200}
        return [b.model_dump_json() for b in blocks_of(template, frame, draw=False, **given)]

    first = report([1.25, 2.5, 3.75])
    assert first == report([40.25, 9.5, 12.25, 0.5, 3.25])
    assert "it has under 6 people with a score (1: Tiny)" in "".join(first)


def test_one_patients_many_rows_are_one_person_but_a_class_is_not():
    frame = pupils().assign(group=lambda f: f["unit"] + (f["person"] % 2).astype(str))
    lone = pd.DataFrame({"unit": "Lone", "person": -1, "group": "x", "score": np.arange(20.0)})
    frame = pd.concat([frame, frame, lone])
    assert "Lone" not in set(weigh(frame, cluster="person").units["unit"])
    assert "Lone" in set(weigh(frame, cluster="group").units["unit"])


def test_a_rare_category_gets_no_coefficient():
    frame = pupils().assign(kind=lambda f: np.where(f.index % 3, "usual", "other"))
    frame.loc[frame["unit"] == frame["unit"].mode()[0], "kind"] = "usual"
    frame.loc[frame.index[frame["unit"] == frame["unit"].mode()[0]][:2], "kind"] = "rare"
    assert weigh(frame, adjust="kind").adjustment.terms == ("kind: other",)


def test_missing_and_odd_scores():
    frame = pupils()
    texts = frame["score"].map("{:.2f}".format).str.replace(".", ",")
    texts[[0, 30, 60, 90]] = ["", "NA", "n/a", "-"]
    evidence = weigh(frame.assign(score=texts), suppress_below=0)
    means = frame.drop([0, 30, 60, 90]).groupby("unit")["score"].mean()
    np.testing.assert_allclose(evidence.compared, means)
    assert evidence.data.excluded["people"].tolist() == [4]
    for odd, message in {"9999": "code for a missing", ">100": "exact", "Smith": "exact"}.items():
        with pytest.raises(InputError, match=f"row .*{message}") as error:
            weigh(frame.assign(score=texts.mask(texts.index == 5, odd)))
        assert odd not in str(error.value)


@pytest.mark.parametrize(
    ("columns", "given", "message"),
    [
        ({"score": lambda f: f["unit"].str[1:].astype(int)}, {}, "do not differ within a unit"),
        ({"twice": lambda f: 2 * f["score"]}, {"adjust": "twice"}, "worked out from it"),
        ({"score": lambda f: 1 * (f["score"] > 25)}, {}, "two values.*Give it as outcome"),
        ({}, {"adjust": "score"}, "is the score, so it cannot be in adjust"),
        ({}, {"group": "score"}, "cannot be a label"),
        ({}, {"unit": "person"}, "identifies people"),
        ({}, {"outcome": "intake"}, "only one of outcome"),
        ({}, {"suppress_below": 5000}, "under 5000 people"),
    ],
)
def test_what_cannot_be_ranked_says_why(columns, given, message):
    with pytest.raises(InputError, match=message):
        weigh(pupils().assign(**columns), **given)


@pytest.mark.parametrize("method", ["calibrated", "published"])
def test_a_reviewer_can_repeat_the_variance_of_a_mean(blocks_of, method):
    roles = ROLES | {"adjust": "intake", "cluster": "person", "draws": 200, "method": method}
    v = printed(blocks_of("expected-rank", pupils(HARDEST), draw=False, **roles))
    assert v.n == near(
        (v.f * (v.g * v.sigma) ** 2 + v.k * v.usual_variance) / (v.f + v.k) / v.people
    )
    assert (v.f == 0) == (method == "published")


def test_one_extreme_case_mix_does_not_set_the_line_for_all():
    """Of the posterior's own ranks, since a reported interval spans the unit's own as well."""
    whole = EvidenceCell(400, "scores, confounded case mix").simulate(14)
    ranking = reportkit.rank(whole.rows, **ROLES, adjust="intake", draws=200)
    true = whole.true_rate[ranking.table["unit"].str[1:].astype(int)].argsort().argsort()
    drawn = ranking.posterior.sample(1000).argsort(axis=1).argsort(axis=1)
    low, high = np.quantile(drawn, [0.025, 0.975], axis=0)
    assert ranking.posterior.leans_on == ("risk",)
    assert np.mean((low <= true) & (true <= high)) > 0.93


def test_a_few_peoples_case_mix_moves_a_unit_less_than_many_peoples():
    people = pd.DataFrame({"intake": [0.0, 1, 2] * 2, "score": [5.0, 20, 25, 15, 10, 30]})
    few, many = people.assign(unit="few"), pd.concat([people.assign(unit="many")] * 20)
    frame = pd.concat([pupils(units=200), few, many])
    model = steps.fit_model(weigh(frame, adjust="intake"))
    line = pd.Series(model.trends.curve.columns[:, 0], model.evidence.units["unit"])
    assert 0 < line["few"] < 0.9 * line["many"]
