"""A trend with size is allowed for where the data show one, and only there."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import reportkit

COUNTS = {"unit": "id", "events": "y", "trials": "n", "better": "lower", "draws": 500}
RATES = {"unit": "id", "estimate": "rate", "smoothed": False, "better": "lower", "draws": 500}


def hospitals(trend, seed=0):
    rng = np.random.default_rng(seed)
    log_size = rng.normal(size=400)
    truth, size = rng.normal(-2.5, 0.2, 400) + trend(log_size), np.ceil(100 * np.exp(log_size))
    ids = [f"u{number:03}" for number in range(400)]
    table = pd.DataFrame({"id": ids, "y": rng.binomial(size.astype(int), expit(truth)), "n": size})
    return table, truth.argsort().argsort() + 1


@pytest.mark.parametrize("rule", [0, 6])
@pytest.mark.parametrize("trend", [lambda x: -0.3 * x, lambda x: 0.3 * x**2], ids=["line", "bowl"])
def test_the_smallest_quarter_is_not_flattered(trend, rule):
    def bias(**more):
        flattered = []
        for table, rank in (hospitals(trend, seed) for seed in range(2)):
            ranks = reportkit.rank(table, suppress_below=rule, **COUNTS, **more).table
            flattered.append((rank - ranks["expected_rank"])[table.n <= table.n.quantile(0.25)])
        return np.mean(np.concatenate(flattered))

    assert abs(bias()) < 20 and bias(size_trend="no") > 40


def test_without_a_trend_auto_changes_no_rank():
    table, _ = hospitals(lambda x: 0 * x)
    auto, off = (reportkit.rank(table, size_trend=how, **COUNTS) for how in ("auto", False))
    pd.testing.assert_frame_equal(auto.table, off.table)


@pytest.mark.parametrize("on_logs", [False, True])
def test_an_error_that_follows_its_estimate_is_no_trend(on_logs):
    rate = np.random.default_rng(0).poisson(40, 300).astype(float)
    reach = np.exp(1.96 / np.sqrt(rate)) if on_logs else 1 + 1.96 / np.sqrt(rate)
    low = rate / reach if on_logs else rate * (2 - reach)
    table = pd.DataFrame({"id": range(300), "rate": rate, "low": low, "high": rate * reach})
    assert reportkit.rank(table, ci_low="low", ci_high="high", **RATES).posterior.leans_on == ()


def test_a_real_trend_shows_through_precision_alone():
    table, _ = hospitals(lambda x: -0.3 * x)
    table = table[table.y > 0].assign(rate=lambda t: t.y / t.n, se=lambda t: t.y**0.5 / t.n)
    assert reportkit.rank(table, se="se", **RATES).posterior.leans_on == ("size",)


def with_one_case(seed):
    rng = np.random.default_rng(seed)
    size = np.append(1, np.geomspace(200, 5000, 39)).round()
    chance = expit(rng.normal(-2.5, 0.1, (2, 40)) - 0.4 * np.log(np.maximum(size, 200) / 1000))
    y, z = rng.binomial(size.astype(int), chance) * (size > 1)
    return pd.DataFrame(
        {"id": [f"u{number:02}" for number in range(40)], "y": y, "z": z, "n": size}
    )


def test_a_trend_is_not_carried_on_to_a_unit_with_one_case():
    ranking = reportkit.rank(with_one_case(0), **COUNTS)
    estimates = ranking.table["estimate"]
    assert "size" in ranking.posterior.leans_on
    assert estimates[0] == pytest.approx(estimates[1:5].mean(), rel=0.25)


def test_nor_is_an_index_s_trend():
    measures = {name: {"events": name, "trials": "n", "better": "lower"} for name in "yz"}
    table = reportkit.rank_composite(
        with_one_case(0), unit="id", measures=measures, draws=500
    ).table
    assert table["estimate"][0] == pytest.approx(table["estimate"][1:5].mean(), abs=0.6)
