"""Three real scorecards, from the report files that docs/scorecard.md shows."""

import re
from pathlib import Path

import pandas as pd
import pytest

import reportkit
from reportkit.parameters.report_file import read_report_file
from reportkit.present import scorecard
from reportkit.ranks.policy import BETTER, WORSE

MANUAL = (Path(__file__).parents[2] / "docs" / "scorecard.md").read_text("utf-8")


@pytest.fixture
def job(shared, tmp_path):
    """The scorecard of a report file, and its data as the publisher wrote them."""

    def make(name):
        (path := tmp_path / name).write_text(re.search(rf"(?s)# {name}\n.*?(?=```)", MANUAL)[0])
        values = read_report_file(path) | {"draws": 200, "size_trend": "no"}
        for role in values.keys() & {"data", "shapes"}:
            values[role] = str(next(shared.glob(f"data/*/{Path(values[role]).name}")))
        assert values.pop("template") == "scorecard"
        return reportkit.scorecard(**values), pd.read_csv(values["data"])

    return make


def side(statuses):
    return statuses.isin(BETTER).astype(int) - statuses.isin(WORSE)


def test_the_north_west_against_england(job):
    card, _ = job("north-west.yaml")
    assert card.grid.shape == (24, 6) and "E92000001" not in card.grid.index
    alcohol = card.outliers[card.outliers["measure"] == "Alcohol-related deaths"]
    assert set(alcohol["period"]) == {"2022"}
    assert side(alcohol["status"]).value_counts().to_dict() == {-1: 12, 0: 12}
    assert {scored.evidence.period for scored in card} == {"2021", "2022"}
    assert all(scored.ranking.data.outlines for scored in card)


def test_new_yorks_flags_are_the_states_own_but_for_two_limits_rounded_onto_the_line(job):
    card, file = job("new-york.yaml")
    file = file.rename(columns={"Procedure": "measure", "Year of Hospital Discharge": "period"})
    ours = pd.concat(scored.outliers.history.assign(measure=scored.name) for scored in card)
    both = ours.assign(**{"Facility ID": ours["unit"].astype(int)}).merge(file)
    assert len(both) == (file["Facility ID"] != 0).sum() == 2757

    verdict = both["Comparison Results"].str
    differ = both[
        side(both["status"]) != 1 * verdict.contains("lower") - verdict.contains("higher")
    ]
    upper = differ.set_index(["Facility ID", "measure", "period"]).filter(like="Upper").squeeze()
    assert upper.to_dict() == {
        (1458, "All PCI", "2016"): 1.24,
        (541, "Non-Emergency PCI", "2018"): 0.87,
    }
    state = file[file["Facility ID"] == 0].set_index(["measure", "period"])
    lines = state.loc[upper.index.droplevel(0), "Risk-Adjusted Mortality Rate"]
    assert lines.tolist() == upper.tolist()


def test_six_smoothed_measures_of_us_hospitals(job):
    card, file = job("cms.yaml")
    assert card.grid.shape == (4284, 6) and not card.unranked
    assert len(card.outliers) == 21_544 and card.count(*WORSE, *BETTER) == 1284
    assert "luck" not in scorecard.finding(card).paragraphs[0]  # smoothing leaves it less room
    assert (
        scorecard.grid(card)[1].caption
        == "The 114 hospitals with the result “much worse”, against the target"
    )
    file = file.set_index(file["Provider Number"].str.lstrip("0"))
    for scored, (_, verdicts) in zip(card, file.filter(like="Comparison").items(), strict=True):
        rows = scored.table.set_index(scored.table["unit"].str.lstrip("0"))
        theirs = verdicts[rows.index].str[0].map({"B": 1, "N": 0, "W": -1})
        assert side(rows["status"]).tolist() == theirs.tolist()
        assert rows["estimate"].corr(rows["observed"]) > 0.999  # not shrunk again
