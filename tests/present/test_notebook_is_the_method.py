"""The formulas in the templates are what runs: edit one, and the report follows."""

import numpy as np
import pandas as pd
import pytest

import reportkit
from reportkit import text
from tests.present.test_audit_arithmetic import captioned, frame_of, near, printed

PUBLISHED = {"method": "published", "draws": 400, "draw": False}


def ranks(blocks):
    return pd.DataFrame(next(b.columns for b in blocks if getattr(b, "name", "") == "ranks"))


def prose(blocks):
    return " ".join(p for block in blocks if block.kind == "prose" for p in block.paragraphs)


def test_edited_shrinkage_changes_the_ranks_and_the_sentence(blocks_of):
    edit = {"w = tau2 / (tau2 + own.variance)": "w = tau2 / (tau2 + 9 * own.variance)"}
    usual, edited = (blocks_of("expected-rank", edits=e, **PUBLISHED) for e in ({}, edit))
    assert np.ptp(ranks(edited)["expected_rank"]) < np.ptp(ranks(usual)["expected_rank"]) - 1
    assert "As in Lingsma" in prose(usual) and "As in Lingsma" not in prose(edited)
    assert "this notebook's own formulas" in prose(edited)


def test_edited_own_variances_widen_the_intervals(blocks_of):
    edit = {"evidence.with_own(theta, s2)": "evidence.with_own(theta, 9 * s2)"}
    usual, edited = (blocks_of("rank-intervals", edits=e, **PUBLISHED) for e in ({}, edit))
    widths = [(r["rank_high"] - r["rank_low"]).mean() for r in map(ranks, (usual, edited))]
    assert widths[1] > widths[0] + 2
    assert "follows this notebook's formulas" in prose(edited)
    assert "notebook's" not in prose(usual)


def test_edited_rankability_and_pcer_are_what_is_printed(blocks_of):
    edits = {"tau2 / (tau2 + noise)": "0.25", "pcer=100 * (ER - 0.5) / N": "pcer=ER / N"}
    blocks = blocks_of("expected-rank", edits=edits, **PUBLISHED)
    assert "is mostly chance." in prose(blocks) and "25%" in prose(blocks)
    assert "is real is judged by this notebook's own formulas" in prose(blocks)
    assert ranks(blocks)["pcer"].max() < 1


def test_an_edited_rule_for_discoveries_decides_that_column(blocks_of):
    edit = {"p <= (1 - settings.level) * np.arange(1, N + 1) / N": "p <= 0"}
    plain, edited = (blocks_of("rank-intervals", edits=e, **PUBLISHED) for e in ({}, edit))
    assert set(ranks(edited)["flag_fdr"]) == {"unclear"} != set(ranks(plain)["flag_fdr"])


def test_an_edited_score_is_what_is_ranked(blocks_of):
    edit = {"np.tensordot(w, z, 1) / (w @ applies)": "z.min(axis=0)"}
    usual, edited = (blocks_of("quartile-certainty", edits=e, **PUBLISHED) for e in ({}, edit))
    assert ranks(edited)["estimate"].mean() < ranks(usual)["estimate"].mean() - 0.3
    assert "weighted and added" in prose(usual) and "notebook's own rule" in prose(edited)


def test_an_edited_error_of_change_decides_what_is_significant(blocks_of):
    edit = {"np.sqrt(v1 + v2)": "10 * np.sqrt(v1 + v2)"}
    assert "none of 100 counties significantly improved or worsened" in prose(
        blocks_of("rank-change", edits=edit, **PUBLISHED)
    )


def test_a_formula_that_the_draws_contradict_stops_the_run(blocks_of):
    edit = {"c * (m - m[:, None])": "c * (m[:, None] - m)"}
    with pytest.raises(ArithmeticError, match="A check on this report's numbers failed"):
        blocks_of("expected-rank", edits=edit, **PUBLISHED)


TABLE = pd.DataFrame(
    {"id": [*"abcdef"], "y": [0, 9, 31, 14, 60, 25], "n": [20, 90, 150, 60, 300, 170]}
).assign(risk=[15, 12, 17, 22, 19, 16])


@pytest.mark.parametrize("better", ["higher", "lower"])
@pytest.mark.parametrize(
    "roles",
    [
        {"trials": "n", "focus": "a"},
        {"trials": "n", "expected_rate": "risk", "design_effect": 2},
        {"exposure": "n"},
    ],
)
@pytest.mark.parametrize("template", ["expected-rank", "rank-intervals"])
def test_a_calculator_gives_each_printed_figure(blocks_of, template, roles, better):
    blocks = blocks_of(template, TABLE, unit="id", events="y", better=better, **roles, **PUBLISHED)
    v, effect = printed(blocks), roles.get("design_effect", 1)
    half = 0.5 * (v.y == 0)
    rest = v.n - v.y + half if "trials" in roles else v.n
    assert v.y == near(v.events / effect)
    assert v.theta == near(np.log((v.y + half) / rest) - v.offset)
    assert v.s2 == near(1 / (v.y + half) + ("trials" in roles) / rest)
    chances = frame_of(captioned(blocks, "truly better than"))["Chance"]
    assert 1 + chances.sum() == pytest.approx(v.expected_rank, abs=1e-3)


@pytest.mark.parametrize("spread", [0, 0.12, 0.25, 0.6])
def test_one_table_has_one_verdict_in_every_template(spread):
    rng = np.random.default_rng(3)
    events = rng.binomial(150, 0.2 * rng.lognormal(0, spread, 30).clip(max=4))
    table = pd.DataFrame({"id": [f"u{n}" for n in range(30)], "y": events, "n": 150})
    roles = {"events": "y", "trials": "n", "better": "lower"}
    alone = reportkit.rank(table, unit="id", draws=200, **roles)
    index = reportkit.rank_composite(
        table, unit="id", draws=200, method="published", measures={"m": roles}
    )
    assert index.model.support == alone.model.support


def test_a_passage_keeps_a_names_own_spacing_and_braces():
    name = "A  {{ b }}\n\n<c>"
    assert text.paragraphs("columns-taken", roles={"unit": name}) == [
        f"Columns were chosen by their names: “{name}” as unit."
    ]


def test_a_place_that_no_draw_takes_fails_no_check(blocks_of):
    frame = pd.DataFrame({"id": list("abc"), "y": [10, 25, 40], "n": 100})
    roles = {"unit": "id", "events": "y", "trials": "n", "better": "lower"}
    found = ranks(blocks_of("expected-rank", frame, draw=False, draws=200, **roles))
    assert list(found["unit"]) == list("abc")
