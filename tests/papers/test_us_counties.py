import json

import pandas as pd
import pytest

from reportkit.data.composite.read import read_composite
from reportkit.papers.catalogue import REPRODUCTIONS
from reportkit.parameters import validate


@pytest.fixture(scope="module")
def folder(command, shared, watched, tmp_path_factory):
    out = tmp_path_factory.mktemp("us")
    sources = {"REPORTKIT_DATA": str(shared / "data/sources")}
    options = "--out", out, "--format", "html", "-p", "draws", "3000"
    done = command("reproduce", "us-counties", *options, env=sources | watched)
    assert done.returncode == 0, done.stderr
    return out


def test_the_headline_is_the_papers(folder):
    # The tolerances allow for the random thinning of deaths, which differs with NumPy's version.
    results = json.loads((folder / "manifest.json").read_text())["results"]
    assert results["units"] == 3141
    assert results["mean_rank_width_no_covariates"] == pytest.approx(565, rel=0.03)
    assert results["mean_rank_width"] == pytest.approx(480, rel=0.04)
    assert results["share_certain_no_covariates"] == pytest.approx(0.65, abs=0.025)
    assert results["share_certain"] == pytest.approx(0.73, abs=0.025)


def test_the_claims_are_checked_and_the_differences_shown(folder):
    verdicts = pd.read_csv(folder / "claims.csv", index_col="claim")["verdict"]
    assert set(verdicts[:12]) <= {"reproduced", "approximate"}
    assert verdicts["Predictive check of years of life lost before 75"] == "reproduced"
    assert verdicts["Predictive check of days of poor physical health a month"] == "differs"


def test_the_page_holds_both_maps_in_under_six_megabytes(folder):
    first, second = (pd.read_csv(folder / f"figures/paper-figure-{n}.csv") for n in (1, 2))
    assert (first["p_quartile"] >= 0.8).sum() < (second["p_quartile"] >= 0.8).sum()
    assert (folder / "report.html").stat().st_size < 6_000_000
    assert pd.read_csv(folder / "ranks.csv")["official_rank"].count() == 3017


def test_the_covariates_are_the_reference_frames(shared, monkeypatch):
    monkeypatch.setenv("REPORTKIT_DATA", str(shared / "data/sources"))
    values = REPRODUCTIONS["us-counties"].values() | {"measures": None}
    table = read_composite(validate("quartile-certainty", values))
    reference = pd.read_csv(shared / "reference/county_2010_model_frame.csv").loc[
        :, "black":"urban"
    ]
    for covariate, (_, levels) in zip(table.covariates, reference.items(), strict=True):
        assert (covariate.values.cat.codes + 1).tolist() == levels.tolist()
