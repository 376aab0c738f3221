"""Flags keep their stated levels, and a withheld count hides no danger."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import reportkit
from reportkit.ranks.flags import hidden_outliers

OUTLIER = Path(__file__).parents[1] / "cases/withheld_outlier.csv"
ROLES = {"unit": "unit", "events": "deaths", "trials": "cases", "better": "lower", "draws": 200}
COLUMNS = ["flag", "flag_fdr", "flag_998", "flag_998_overdispersed"]


def hospitals(rates, cases, seed=0):
    deaths = np.random.default_rng(seed).binomial(cases, rates)
    names = [f"Hospital {number:04}" for number in range(len(deaths))]
    return pd.DataFrame({"unit": names, "deaths": deaths, "cases": cases})


def finding(blocks):
    return " ".join(next(b.paragraphs for b in blocks if getattr(b, "style", "") == "finding"))


@pytest.mark.parametrize("method", ["calibrated", "published"])
def test_five_deaths_in_eight_are_not_called_ordinary(method):
    ranking = reportkit.rank(OUTLIER, suppress_below=6, method=method, **ROLES)
    flags, hidden = ranking.flags().table, ranking.evidence.hidden
    assert hidden.any() and (flags.loc[hidden, COLUMNS] == "withheld").all(axis=None)
    assert "withheld" not in flags.loc[~hidden, COLUMNS].to_numpy()
    small = pd.read_csv(OUTLIER).query("cases == 8")["unit"].item()
    assert hidden_outliers(ranking.model).set_index("unit")["flag"][small] == "worse"


def test_the_terminal_names_them_and_no_file_does(command, tmp_path):
    options = [word for pair in (ROLES | {"suppress_below": 6}).items() for word in ("-p", *pair)]
    done = command("run", "rank-intervals", OUTLIER, *options, "--format", "html", cwd=tmp_path)
    small = pd.read_csv(OUTLIER).query("cases == 8")["unit"].item()
    assert f"{small}: worse than the average" in done.stdout + done.stderr
    files = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(b"true counts would" in content for content in files)
    assert any(b"could not be judged" in content for content in files)


def test_a_range_wholly_beyond_the_limit_settles_the_flag():
    table = hospitals(0.2, np.full(12, 300))
    table.loc[0, "deaths"] = 2
    assert reportkit.rank(table, suppress_below=6, **ROLES).flags().table["flag"][0] == "better"


@pytest.mark.parametrize("sd", [0, 0.4])
@pytest.mark.parametrize("method", ["calibrated", "published"])
def test_withholding_leaves_the_dispersion_and_the_spread_as_they_were(sd, method):
    rng = np.random.default_rng(1)
    table = hospitals(expit(rng.normal(logit(0.02), sd, 600)), rng.integers(30, 500, 600))
    whole, withheld = (
        reportkit.rank(table, suppress_below=rule, method=method, **ROLES) for rule in (0, 6)
    )
    assert withheld.evidence.hidden.mean() > 0.4
    dispersion = whole.flags().spread.dispersion
    assert withheld.flags().spread.dispersion == pytest.approx(dispersion, rel=0.12)
    assert withheld.model.rankability == pytest.approx(whole.model.rankability, abs=0.06)
    assert withheld.model.differ == bool(sd)
    moved = withheld.table["expected_rank"] - whole.table["expected_rank"]
    assert abs(moved[withheld.evidence.hidden].mean()) < 12


@pytest.mark.parametrize(("rate", "sd"), [(0.08, 0.3), (0.4, 0.5)])
def test_overdispersed_limits_flag_the_share_that_they_claim(rate, sd):
    rng = np.random.default_rng(2)
    table = hospitals(expit(rng.normal(logit(rate), sd, 4000)), rng.integers(200, 5000, 4000))

    def flagged(method):
        ranking = reportkit.rank(table, "expected-rank", method=method, **ROLES)
        return len(ranking.flags().flagged("flag_998_overdispersed"))

    assert 2 <= flagged("calibrated") <= 15 and flagged("published") > 25


def test_the_finding_names_the_surest_and_says_what_luck_would_give(blocks_of):
    rates = np.where(np.arange(1000) < 4, 0.22, 0.1)
    blocks = blocks_of("rank-intervals", hospitals(rates, 500), draw=False, **ROLES)
    ranks = pd.DataFrame(next(b.columns for b in blocks if getattr(b, "name", "") == "ranks"))
    truly = [f"Hospital {number:04}" for number in range(4)]
    named = set(ranks.loc[ranks["flag_fdr"] != "unclear", "unit"])
    assert named >= set(truly) and len(named) <= 5
    worse, text = (ranks["flag"] == "worse").sum(), finding(blocks)
    assert f"{worse} of the 1,000 units are worse" in text and worse > 20
    assert "Luck alone would make up to about 25 of the units look worse" in text
    assert set(re.findall(r"Hospital \d+", text.split(" are better")[0])) <= set(truly)


def test_printed_limits_are_used_as_printed(shared):
    table = pd.read_csv(
        shared / "data/providers/cms_30day_mortality.csv", dtype={"provider_id": str}
    )
    table = table.query("condition == 'Pneumonia'").dropna(subset="rate_pct")
    roles = {"estimate": "rate_pct", "ci_low": "lower_pct", "ci_high": "upper_pct"}
    ranking = reportkit.rank(
        table, unit="provider_id", smoothed=True, better="lower", draws=200, **roles
    )
    printed = table.set_index(table["provider_id"].str.lstrip("0"))
    printed = printed.loc[ranking.table["unit"].str.lstrip("0")]
    low, high = printed["lower_pct"].to_numpy(), printed["upper_pct"].to_numpy()
    for target in (None, 11.9):  # some limits are exactly 11.9
        flags = ranking.flags(target)
        assert (flags.table["own_low"] == low).all() and (flags.table["own_high"] == high).all()
        wanted = np.select(
            [high < flags.reference, low > flags.reference], ["better", "worse"], "unclear"
        )
        assert (flags.table["flag"] == wanted).all()
        assert set(flags.flagged("flag_998")) | set(flags.flagged("flag_fdr")) < set(
            flags.flagged()
        )


def test_at_another_level_each_side_of_a_printed_interval_is_stretched():
    table = pd.DataFrame({"unit": [*"abcd"], "m": [-1.0, 2, 4, 7]})
    table = table.assign(low=table["m"] - 1, high=table["m"] + 2)
    roles = {"unit": "unit", "estimate": "m", "ci_low": "low", "ci_high": "high", "ci_level": 0.9}
    own = reportkit.rank(table, smoothed=False, better="lower", **roles).flags().table
    assert (table["m"] - own["own_low"]).tolist() == pytest.approx([1.96 / 1.645] * 4, rel=1e-3)
    assert (own["own_high"] - table["m"]).tolist() == pytest.approx([3.92 / 1.645] * 4, rel=1e-3)


def test_real_but_tiny_differences_are_not_put_down_to_chance(blocks_of):
    cases = np.repeat([60, 300_000], [45, 15])
    rates = expit(np.random.default_rng(0).normal(logit(0.2), 0.04, 60))
    text = finding(blocks_of("expected-rank", hospitals(rates, cases), draw=False, **ROLES))
    assert "no ranking" in text and "8 of the 60 units are worse" in text
    assert "no larger than chance" not in text
