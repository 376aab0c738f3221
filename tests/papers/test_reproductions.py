import json
import re

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from reportkit.papers import uk_appendix
from reportkit.papers.claims import compare


def claims_of(command, name, folder, **environment):
    done = command("reproduce", name, "--out", folder, env=environment)
    assert done.returncode == 0, done.stderr
    assert json.loads((folder / "manifest.json").read_text())["parameters"]["method"] == "published"
    claims = pd.read_csv(folder / "claims.csv", dtype=str)
    assert list(claims) == ["claim", "printed", "computed", "verdict", "note"]
    return claims.set_index("claim")


@pytest.mark.parametrize(
    ("computed", "more", "verdict"),
    [
        (1.44, {}, "reproduced"),
        (1.46, {}, "differs"),
        (1.46, {"near": 0.1}, "approximate"),
        (2.0, {"near": 0.1, "explained": 1.41}, "erratum"),
        (2.0, {"near": 0.1, "explained": 1.5}, "differs"),
    ],
)
def test_a_verdict_follows_from_its_tolerance(computed, more, verdict):
    assert compare("claim", "1.4", computed, **more).verdict == verdict


def test_the_dutch_paper(command, watched, tmp_path):
    claims = claims_of(command, "dutch-ivf", tmp_path / "out", **watched)
    verdicts = claims["verdict"]
    assert claims.index.str.startswith("Table 2").sum() == 156
    assert (
        verdicts[["Variance between clinics, τ²", "Median s²", "Rankability, ρ"]]
        .eq("reproduced")
        .all()
    )
    assert verdicts[verdicts.index.str.endswith(": cycles")].eq("erratum").tolist() == [
        c == "G" for c in "ABCDEFGHIJKLM"
    ]
    assert "should read 59%" in claims["note"]["Table 2: chance that E is worse than D"]
    assert "should read 90%" in claims["note"]["Table 2: chance that I is worse than G"]
    assert claims.loc["Chance that A is worse than D", ["computed", "verdict"]].tolist() == [
        "8.6%",
        "erratum",
    ]
    assert set(verdicts[verdicts.index.str.contains("Expected Rank$")]) <= {"erratum", "reproduced"}
    assert verdicts.eq("differs").sum() <= 1
    assert "That rate needs 639 cycles" in (tmp_path / "out/report.html").read_text()


def test_the_uk_paper(command, watched, shared, tmp_path):
    claims = claims_of(
        command, "uk-ivf", tmp_path / "out", REPORTKIT_DATA=str(shared / "data/sources"), **watched
    )
    computed, verdicts = claims["computed"], claims["verdict"]
    assert computed[["Of those, below it", "Of those, above it", "Newham: cycles"]].tolist() == [
        "9",
        "11",
        "68",
    ]
    limits = computed[["Bourne Hall: lower limit", "Bourne Hall: upper limit"]].astype(int)
    assert np.abs(limits - [17, 34]).max() <= 1
    assert set(verdicts[verdicts.index.str.startswith("Figure 3")]) == {"no data"}
    assert verdicts["Appendix: chance that A is highest"] == "erratum"

    # The paper counts from the bottom and by rate, so each such claim gives the league table's too.
    league = pd.read_csv(tmp_path / "out/ranks.csv")
    for name, claim in claims[claims.index.str.contains(r": (?:place|\w+ limit$)")].iterrows():
        clinic = name.partition(":")[0].replace("'", "’")
        (row,) = league[league["name"].str.startswith(clinic)].itertuples()
        said = [int(place) for place in re.findall(r"(\d+)(?:st|nd|rd|th)", claim["note"])]
        if "limit" in name:
            rank = row.rank_high if "lower" in name else row.rank_low
            assert [53 - int(claim["computed"])] == [rank] == said
            assert f"league table gives {row.rank_low} to {row.rank_high}" in claim["note"]
        else:
            rates = league["observed"]
            before = rates > row.observed if name.endswith("top") else rates < row.observed
            assert int(claim["computed"]) == 1 + before.sum()
            assert (said[0], said[-1]) == (row.observed_rank, row.rank)
    for quarter, inside in (
        ("top", league["rank_high"] <= 13),
        ("bottom", league["rank_low"] > 39),
    ):
        assert int(computed[f"Surely in the {quarter} quarter"]) == inside.sum()
    assert int(computed["Of those, below it"]) == league["flag"].eq("worse").sum()
    page = BeautifulSoup((tmp_path / "out/report.html").read_text(), "html.parser")
    sensitivity = page.find(string="× 1").find_parent("table").get_text(" ").split()
    quarters = computed[["Surely in the bottom quarter", "Surely in the top quarter"]]
    assert "× 1 {} to {} {} {} ×".format(*limits, *quarters) in " ".join(sensitivity)


def test_the_appendix_matrix():
    expected = [[73.8, 23.6, 2.6], [17.1, 55.4, 27.5], [9.1, 21.0, 69.8]]
    assert np.abs(uk_appendix.chances(seed=1).to_numpy() - expected).max() < 0.5
