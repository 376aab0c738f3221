"""The rarer things that are said of how a table was read. All are made up."""

import numpy as np
import pandas as pd
import pytest

from reportkit.data.composite.read import read_composite
from reportkit.data.indicators import read_indicators
from reportkit.data.read import read_units
from reportkit.parameters import validate

GIVEN = {"unit": "u", "better": "lower"}


def table_of(frame, **given):
    return read_units(validate("rank-intervals", GIVEN | given), frame)


def people():
    rng = np.random.default_rng(0)
    columns = {"died": rng.integers(0, 2, 300), "stay": rng.normal(9, 1, 300).round(1)}
    return pd.DataFrame({"u": [*"ABCDE"] * 60, "age": rng.integers(20, 70, 300)} | columns)


def test_case_mix_that_is_the_same_for_everyone():
    table = table_of(people().assign(sex="F"), outcome="died", adjust="sex,age")
    assert "Case mix: 'sex' is the same for everyone, so it adjusts nothing." in table.reading


def test_a_rare_category_beside_a_score():
    frame = people().assign(route=["air"] * 2 + ["road", "foot"] * 149)
    notes = " ".join(table_of(frame, score="stay", adjust="route").reading)
    assert "In 'route', any category of under 6 people was counted with the commonest" in notes


def test_a_unit_that_lacks_much_of_its_case_mix():
    frame = people().astype({"age": float})
    frame.loc[:100:5, "age"] = np.nan
    (caution,) = table_of(frame, outcome="died", adjust="age").cautions
    assert "more people lack part of their case mix in A (35%)" in caution


def test_a_mean_that_lost_a_few_people_since_the_last_edition(edition_of):
    previous = edition_of("expected-rank", people(), **GIVEN, score="stay", draws=200)
    excluded = table_of(people()[1:], score="stay", previous=previous).excluded
    assert excluded["unit"].tolist() == ["A"]
    assert "differs from the last edition by under 6 people" in excluded["reason"][0]


def test_a_minimum_of_cases_where_none_are_given():
    frame = pd.DataFrame({"u": [*"ABC"], "mean": [500, 510, 490], "se": [3, 4, 5]})
    (caution,) = table_of(frame, estimate="mean", se="se", smoothed=False, min_cases=20).cautions
    assert "no minimum could be applied" in caution


def test_an_indicator_with_no_row_that_passes():
    rows = {"u": [*"ABC"] * 2, "what": np.repeat(["falls", "sores"], 3), "e": [9, 20, 14] * 2}
    frame = pd.DataFrame(rows).assign(n=200, ward=np.repeat(["Day", "Night"], 3))
    given = GIVEN | {"indicator": "what", "events": "e", "trials": "n", "where": "ward=Day"}
    tables = read_indicators(validate("scorecard", given), frame)
    assert tables.unranked == {"sores": "it has no row with ward=Day"}


def test_years_of_life_lost_from_too_few_ages():
    rows = {"u": [*"AABBCC"], "age": ["0-44", "45-64"] * 3, "deaths": [20, 90, 31, 75, 26, 140]}
    roles = {"events": "deaths", "exposure": "people", "age": "age", "better": "lower"}
    settings = validate("quartile-certainty", {"unit": "u", "measures": {"m": roles}})
    (caution,) = read_composite(settings, pd.DataFrame(rows).assign(people=9000)).cautions
    assert "covers 65 of the 75 years of age" in caution


@pytest.mark.parametrize(
    ("standard", "words"),
    [("us2000", "the US standard population of 2000"), ("who2000", "the WHO world standard")],
)
def test_the_standard_is_named(standard, words):
    rows = {"u": [*"AABB"], "age": ["0-64", "65+"] * 2, "deaths": [20, 90, 31, 75], "n": 9000}
    roles = {"events": "deaths", "exposure": "n", "age": "age", "standard": standard}
    table = table_of(pd.DataFrame(rows), **roles)
    assert f"Rates are standardised to {words}" in " ".join(table.reading)
