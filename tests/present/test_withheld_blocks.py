"""Every file is made from blocks, and no block depends on a withheld count, whatever is crossed."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.simulated_panels import write_grid

AREAS, YEARS, AGES = 9, (2020, 2021, 2022), ("0-39", "40-64", "65+")
COUNTS = {"unit": "area", "period": "year", "events": "falls", "better": "lower"}
SHARE = COUNTS | {"trials": "people"}
BY_AGE = COUNTS | {"exposure": "people", "age": "age", "standard": "esp2013"}
ITS_RATE = {"events": "falls", "estimate": "percent", "better": "lower"}
STANDARDISED = ITS_RATE | {"estimate": "standardised", "exposure": "people", "per": 100_000}
PARTS = {"events": "early,late", "trials": "people", "better": "lower"}
SHAPES = {"measures": {"Rate": ITS_RATE, "Standardised": STANDARDISED, "Parts": PARTS}}
BY_SEX = BY_AGE | {"age": "age,sex", "standard": "weight"}
POLICY = {"benchmark": "Region", "min_cases": 60, "overdispersion": "yes"}
BOTH = {"borrow": ["years", "neighbours"]}


def table(version, split):
    """The versions differ in every small count, and so in the region's total and in the notes."""
    names = [f"a{area:04}" for area in range(AREAS)]
    levels = {"area": names, "year": YEARS, **split}
    rows = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    rng = np.random.default_rng(5)
    people = rows["area"].map(dict(zip(names, [15, 70, 90, *range(300, 900, 100)], strict=True)))
    falls = rng.binomial(people, 0.04 + 0.005 * rows["area"].str[-1].astype(int))
    small = (falls > 0) & (falls < 6)
    assert small.any()
    falls = np.where(small, 1 + (falls + version) % 5, falls)
    rows = rows.assign(people=people, falls=falls, note=[f"It had {n} falls." for n in falls])
    total = rows.groupby(["year", *split], as_index=False)[["people", "falls"]].sum()
    total = total.assign(area="Region", note=[f"All {n} of them." for n in total["falls"]])
    rows = pd.concat([rows, total])
    share, older = rows["falls"] / rows["people"], 1 + rows["people"] % 7 / 20
    rows = rows.assign(early=rows["falls"] // 2, late=rows["falls"] - rows["falls"] // 2, weight=1)
    return rows.assign(percent=(100 * share).round(4), standardised=(1e5 * share * older).round(4))


@pytest.mark.parametrize(
    ("template", "split", "parameters"),
    [
        ("rank-intervals", {}, SHARE | POLICY | BOTH),
        ("rank-intervals", {"age": AGES}, BY_AGE | POLICY | {"show_ranks": "no"}),
        ("rank-intervals", {}, COUNTS | ITS_RATE | POLICY | {"focus": "a0008"}),
        ("rank-change", {}, COUNTS | STANDARDISED | {"exclude": "Region"}),
        ("rank-intervals", {"age": AGES, "sex": ("F", "M")}, BY_SEX | POLICY),
        ("scorecard", {}, {"unit": "area", "period": "year"} | SHAPES | POLICY),
        (
            "quartile-certainty",
            {},
            {"unit": "area", "period": "year", "exclude": "Region"} | SHAPES,
        ),
        ("rank-change", {}, SHARE | {"exclude": "Region"}),
        ("scorecard", {"ward": ("Day", "Night")}, SHARE | POLICY | {"indicator": "ward"}),
        (
            "quartile-certainty",
            {},
            {"unit": "area", "period": "year", "exclude": "Region", "borrow": "years"}
            | {"measures": {"Falls": {"events": "falls", "trials": "people", "better": "lower"}}},
        ),
    ],
)
def test_blocks_are_the_same(blocks_of, tmp_path, monkeypatch, template, split, parameters):
    monkeypatch.setenv("REPORTKIT_EACH", "1")  # so that what sheets are made of is shown too
    shapes = write_grid(AREAS, tmp_path / "grid.geojson")
    parameters = parameters | {"note": "note", "shapes": shapes, "suppress_below": 6, "draws": 200}
    parameters.setdefault("focus", "a0001")  # the audit edition works through its small counts
    first, second = (
        blocks_of(template, table(version, split), draw=False, **parameters) for version in (0, 1)
    )
    assert len(first) == len(second) > 20
    for one, other in zip(first, second, strict=True):
        assert one._repr_mimebundle_() == other._repr_mimebundle_()
