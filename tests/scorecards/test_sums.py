"""Simulated indicators that add up must not give a withheld count away."""

import numpy as np
import pandas as pd
import pytest

from reportkit import InputError, steps
from reportkit.parameters import validate


def wards():
    rng = np.random.default_rng(4)
    cases = rng.integers(80, 400, 14)
    mrsa, other, falls = (rng.binomial(cases, chance) for chance in (0.02, 0.15, 0.1))
    assert ((mrsa > 0) & (mrsa < 6)).any() and (other >= 6).all()
    counts = {"mrsa": mrsa, "other": other, "falls": falls, "any": mrsa + other}
    counts |= {"none": cases - mrsa - other, "clear": cases - mrsa}
    return pd.DataFrame({"ward": [f"W{n}" for n in range(14)], "cases": cases, **counts})


def read(names, frame=None, **more):
    roles = {"unit": "ward", "trials": "cases", "better": "lower", "suppress_below": 6}
    given = roles | {"measures": {name: {"events": name} for name in names}} | more
    return steps.read_indicators(validate("scorecard", given), wards() if frame is None else frame)


@pytest.mark.parametrize("whole", ["any", "none"])
def test_a_count_that_follows_from_others_is_refused(whole):
    with pytest.raises(InputError, match=f"'mrsa' follow from those of 'other' and '{whole}' by"):
        read(["mrsa", "falls", "other", whole])


@pytest.mark.parametrize(
    "names",
    [["mrsa", "other", "falls"], ["mrsa", "any"], ["mrsa", "clear"], ["other", "any", "none"]],
)
def test_counts_that_give_nothing_away_are_read(names):
    assert list(read(names)) == names


def test_a_count_that_is_the_next_indicator_s_cases_is_refused_where_those_are_shown():
    frame = wards().assign(died=lambda rows: rows["mrsa"] // 3)
    measures = {"clear": {"events": "clear"}, "falls": {"events": "falls", "trials": "clear"}}
    with pytest.raises(InputError, match="'clear' follow from those of 'falls'"):
        read([], frame, measures=measures)
    measures = {"mrsa": {"events": "mrsa"}, "died": {"events": "died", "trials": "mrsa"}}
    assert len(read([], frame, measures=measures)) == 2


def test_a_count_that_one_indicator_withholds_and_another_shows_is_refused():
    measures = {"share": {"events": "mrsa"}, "open": {"events": "mrsa", "suppress_below": 0}}
    with pytest.raises(InputError, match="one suppress_below"):
        read([], measures=measures)


def test_with_no_rule_a_total_may_stand_beside_its_parts():
    assert len(read(["mrsa", "other", "any"], suppress_below=0)) == 3


def test_outcomes_that_cover_everyone_are_refused_by_default():
    counts = wards().melt("ward", ["mrsa", "other", "none"], "result")
    people = counts.loc[counts.index.repeat(counts["value"]), ["ward", "result"]]
    measures = {name: {"outcome": f"result={name}"} for name in ("mrsa", "other", "none")}
    settings = validate("scorecard", {"unit": "ward", "better": "lower", "measures": measures})
    with pytest.raises(InputError, match="could work out"):
        steps.read_indicators(settings, people)
