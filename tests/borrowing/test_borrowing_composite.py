"""Periods, borrowing and a user's own model of the measures, in an index."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata

import reportkit
from benchmarks.simulated_panels import World, simulate
from reportkit import InputError, models, steps
from reportkit.blocks import Dataset, Prose, Table
from reportkit.ranks.ranking import settings_for

RATE = {"trials": "cases", "better": "lower"}
MEASURES = {name: RATE | {"events": name} for name in ("y0", "y1")}
INDEX = {"unit": "area", "period": "year", "measures": MEASURES, "draws": 500}


def small(**changes):
    return simulate(World("small", **{"areas": 25, "years": 3, "measures": 2} | changes), 0)[0]


def read(frame, **parameters):
    given = INDEX | {"borrow": "years"} | parameters
    return steps.read_composite(*settings_for("quartile-certainty", frame, given))


def test_the_latest_period_is_ranked_and_leavers_are_listed():
    frame = small()
    frame = frame[(frame["area"] != "a0004") | (frame["year"] < 2017)]
    ranking = reportkit.rank_composite(frame, **INDEX)
    latest = reportkit.rank_composite(frame[frame["year"] == 2017], **INDEX | {"period": None})
    pd.testing.assert_frame_equal(ranking.table, latest.table)
    (left,) = ranking.data.excluded.itertuples()
    assert left.unit == "a0004" and "no figure for 2017" in left.reason


def test_periods_side_by_side_or_in_another_file_read_the_same(tmp_path):
    frame = small()
    wide = frame.pivot(index="area", columns="year")
    wide.columns = [f"{name} {year}" for name, year in wide.columns]
    named = {n: RATE | {"events": n + " {period}", "trials": "cases {period}"} for n in MEASURES}
    frame.drop(columns="y0").to_csv(path := tmp_path / "other.csv", index=False)
    apart = MEASURES | {"y1": MEASURES["y1"] | {"data": str(path)}}
    long, *others = (
        read(frame),
        read(wide.reset_index(), period=None, measures=named),
        read(frame.drop(columns="y1"), measures=apart),
        read(frame.drop(columns="y1"), join=[str(path)]),
    )
    for table in others:
        assert table.periods == long.periods and list(table.measures[1].past) == ["2015", "2016"]
        for ours, theirs in zip(table.measures, long.measures, strict=True):
            pd.testing.assert_frame_equal(ours.rows, theirs.rows)
            pd.testing.assert_frame_equal(ours.past["2015"].rows, theirs.past["2015"].rows)


def test_a_figure_with_no_period_or_copied_to_every_period_counts_once(tmp_path):
    frame = small(measures=3, cases=200)
    frame.query("year == 2017").drop(columns="year").to_csv(path := tmp_path / "b.csv", index=False)
    frame["y2"] = frame.groupby("area")["y2"].transform("last")
    measures = {name: RATE | {"events": name} for name in ("y0", "y1", "y2")}
    measures["y1"]["data"] = str(path)
    ranking = reportkit.rank_composite(frame, **INDEX | {"measures": measures, "borrow": "years"})
    assert [loan.past for loan in ranking.posterior.borrowing.loans] == [["2015", "2016"], [], []]


def test_borrowing_ranks_better_and_keeps_the_measures_correlation():
    frame, rates = simulate(
        World("index", measures=2, correlation=0.9, change_correlation=0.9, cases=40), 0
    )
    alone, borrowed = (reportkit.rank_composite(frame, **INDEX, borrow=b) for b in ([], "years"))
    true = rankdata(np.sum(rates / rates.std(axis=1, keepdims=True), axis=0))
    errors = [np.std(ranking.table["rank"] - true) for ranking in (alone, borrowed)]
    assert errors[1] < 0.9 * errors[0] and borrowed.model.rankability > alone.model.rankability
    assert pd.Series(true).between(borrowed.ranks.low, borrowed.ranks.high).mean() > 0.85
    values = borrowed.posterior.tables(40).values
    assert np.corrcoef((values - values.mean(axis=1, keepdims=True)).reshape(2, -1))[0, 1] > 0.3


def test_a_newcomer_with_few_cases_is_taken_to_be_like_its_group():
    frame = small(areas=40, sd=0.1)
    east = frame["area"] >= "a0020"
    frame = frame.assign(side=np.where(east, "east", "west"), y0=frame["y0"] * (1 + east))
    frame = frame[~(new := frame["area"].isin(["a0000", "a0039"])) | (frame["year"] == 2017)]
    frame.loc[new[frame.index], ["cases", "y0", "y1"]] = 3, 1, 1
    ranking = reportkit.rank_composite(frame, **INDEX, group="side", borrow="years")
    estimates = ranking.measures.query("measure == 'y0'")["estimate"]
    np.testing.assert_allclose(estimates.iloc[[0, -1]], [21.5, 43], rtol=0.1)


def test_deaths_by_age_and_survey_estimates_borrow(tmp_path):
    frame, ages = small(years=2, cases=2000, rate=0.02), {"0-44": "y0", "45-74": "y1"}
    deaths = pd.concat(frame.assign(age=age, deaths=frame[column]) for age, column in ages.items())
    deaths.to_csv(path := tmp_path / "deaths.csv", index=False)
    survey = frame.assign(days=np.random.default_rng(0).normal(4, 0.4, len(frame)), se=0.2)
    measures = {
        "lost": {
            "data": str(path),
            "events": "deaths",
            "exposure": "cases",
            "age": "age",
            "better": "lower",
        },
        "days": {
            "estimate": "days",
            "se": "se",
            "better": "lower",
            "family": "lognormal",
            "smoothed": "no",
        },
    }
    given = INDEX | {"measures": measures, "borrow": "years"}
    ranking = reportkit.rank_composite(survey, **given)
    loans = ranking.posterior.borrowing.loans
    assert (
        loans[1].periods["2015"].observations.y.tolist()
        == frame.query("year == 2015")["y1"].tolist()
    )
    assert loans[2].periods["2015"].pooled == pytest.approx(np.log(4), abs=0.1)
    measures["days"]["smoothed"] = "yes"
    with pytest.raises(InputError, match="borrowed already"):
        reportkit.rank_composite(survey, **given)


def test_withheld_counts_of_any_period_change_nothing():
    frame = small(cases=25)
    other = frame.assign(y0=frame["y0"].mask(frame["y0"].between(1, 4) & (frame["cases"] > 12), 2))
    given = INDEX | {"borrow": "years", "suppress_below": 5}
    pd.testing.assert_frame_equal(
        *(reportkit.rank_composite(f, **given).table for f in (frame, other))
    )


def test_the_report_with_groups_and_covariates(blocks_of, grid):
    frame = small()
    number = frame["area"].str[1:].astype(int)
    frame = frame.assign(region="r" + (number // 7).astype(str), poverty=number % 4 * 2.5)
    given = {
        "group": "region",
        "covariates": {"poverty": {}},
        "shapes": grid(25),
    }
    blocks = blocks_of(
        "quartile-certainty", frame, draw=False, borrow=["years", "neighbours"], **INDEX, **given
    )
    words = " ".join(text for b in blocks if isinstance(b, Prose) for text in b.paragraphs)
    league = next(block for block in blocks if isinstance(block, Table) and block.searchable)
    assert (
        "rank for 2017 also depends" in " ".join(league.notes)
        and "borrows at its own pace" in words
    )
    captions = " ".join(block.caption for block in blocks if isinstance(block, Table))
    assert "learnt of each measure" in captions and "moves most" in captions
    assert "What the Markov chain learnt of y0" in captions
    ranks = next(b for b in blocks if isinstance(b, Dataset) and b.name == "ranks").columns
    plain = reportkit.rank_composite(frame, **INDEX, **given).table.set_index("unit")
    for end in ("", "_low", "_high"):
        assert ranks[f"rank_alone{end}"] == plain[f"rank{end}"][ranks["unit"]].tolist()


def test_neither_the_order_of_rows_nor_the_number_of_threads_changes_anything(grid, monkeypatch):
    frame, tables = small(missing=0.3), []
    given = INDEX | {"borrow": ["years", "neighbours"], "shapes": grid(25)}
    for threads in (1, 2):
        monkeypatch.setattr("reportkit.models.borrowing.THREADS", threads)
        tables.append(reportkit.rank_composite(frame.sample(frac=1, random_state=threads), **given))
    pd.testing.assert_frame_equal(*(each.table for each in tables), check_exact=True)


def test_an_index_takes_its_measures_from_any_model():
    class Known(models.MeasureModel):
        shape = None

        def values(self, count, rng):
            return rng.normal(10 + np.arange(25), 0.01, self.shape or (2, count, 25))

    table = read(small(), borrow=None)
    model = steps.fit_index(table, steps.prepare_indicators(table))
    ranking = steps.rank_index(models.WeightedIndex(model, measures=Known(model)))
    assert (
        ranking.table["rank_low"].tolist() == ranking.table["rank_high"].tolist() == [*range(1, 26)]
    )
    np.testing.assert_allclose(ranking.measures["estimate"], np.repeat(10 + np.arange(25), 2), 1e-3)
    assert ranking.model.rankability > 0.99
    Known.shape = (2, 25)
    with pytest.raises(InputError, match="every measure, draw and unit"):
        models.WeightedIndex(model, measures=Known(model))
