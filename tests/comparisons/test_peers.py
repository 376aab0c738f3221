"""The comparison with peers, and joined tables. Every table but the North West's is simulated."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import reportkit
from benchmarks.peer_alarms import Case, flagged
from reportkit import InputError, steps
from reportkit.stats.families import Observations
from reportkit.stats.peers import peer_levels
from tests.comparisons.test_previous import file_of, words

pytestmark = pytest.mark.publish_only
ROLES = {"unit": "id", "events": "y", "trials": "n", "better": "lower", "draws": 200}


def areas(units=24):
    """Rates follow poverty, but for one rich area that does as badly as the poor."""
    poverty = np.linspace(5, 45, units).round(1) + 0.05
    rate = expit(-3 + poverty / 25)
    rate[2] = rate[-4]
    frame = pd.DataFrame({"id": [f"A{n:02}" for n in range(units)], "poverty": poverty, "n": 2000})
    return frame.assign(y=np.rint(2000 * rate), band=np.array([*"xyz"])[3 * frame.index // units])


def statuses(frame, **given):
    return steps.apply_policy(reportkit.rank(frame, **ROLES | given).flags()).table.set_index(
        "unit"
    )


@pytest.mark.parametrize("peers", ["poverty", "band"])
def test_peers_stand_beside_the_benchmark_and_change_nothing_of_it(batch_of, peers):
    blocks, _, sheet = batch_of("rank-intervals", areas(), peers=peers, **ROLES)
    rows = file_of(blocks, "outliers").set_index("unit")
    assert rows["status"].equals(statuses(areas())["status"].sort_index())
    assert rows["peer_status"]["A02"] == "alarm" and rows["status"]["A20"] == "alarm"
    assert rows["peer_status"]["A20"] == "as expected"
    both = (
        f"A20 is much worse than the average, and not clearly different from its peers by {peers}."
    )
    assert both in words(sheet("A20")) and "A02" not in words(sheet("A20"))
    figures = [b for b in blocks if getattr(b, "name", "") == "peers"]
    assert len(figures) == (peers == "poverty")
    assert all("goes with poverty" in f.headline and "excuses no" in f.subtitle for f in figures)


def test_a_unit_is_left_out_of_its_own_comparator():
    events, size = np.array([10, 20, 30, 400.0]), np.full(4, 1000)
    found = peer_levels(Observations("poisson", events, size), np.zeros(4, int))
    assert np.exp(found.level) == pytest.approx((events.sum() - events) / 3000, rel=0.02)


@pytest.mark.parametrize("case", [Case("groups", 48, 400, 0.25), Case("bent", 48, 2000)])
def test_units_on_their_peers_level_are_seldom_flagged_and_others_often(case):
    assert flagged(case, 60 if case.spread else 8) <= 0.07 and flagged(case, 10, 0.9) > 0.7


def test_too_few_peers_or_no_value_means_no_judgement(blocks_of):
    frame = areas().assign(band=["few"] * 3 + [None, "n/a"] + ["many"] * 19)
    rows = statuses(frame, peers="band")
    assert (rows["peer_status"] == "too few peers").tolist() == [True] * 5 + [False] * 19
    assert rows["peer_value"][:5].isna().all()
    blocks = blocks_of("expected-rank", areas(9), draw=False, peers="poverty", **ROLES)
    assert "No unit has enough peers" in words(blocks) and "9 units have too few" in words(blocks)


def test_whole_numbers_that_many_share_are_groups():
    frame = areas().assign(code=lambda rows: rows["band"].map({"x": 7, "y": 1, "z": 4}))
    assert statuses(frame, peers="code").equals(statuses(frame, peers="band"))


def test_a_column_may_stand_in_another_file_saved_another_way(tmp_path):
    frame = areas()
    other = frame[["id", "poverty"]].assign(id=frame["id"], title="Area " + frame["id"])[::-1]
    other.rename(columns={"id": "Area code"}).to_csv(
        tmp_path / "more.csv", sep=";", decimal=",", index=False
    )
    joined = statuses(
        frame.drop(columns="poverty"), join=[tmp_path / "more.csv"], peers="poverty", name="title"
    )
    assert joined["name"]["A03"] == "Area A03"
    assert joined["peer_value"].equals(statuses(frame, peers="poverty")["peer_value"])


def test_a_joined_table_with_periods_is_matched_on_them(tmp_path):
    frame = pd.concat([areas().assign(year=2021, band="all"), areas().assign(year=2022)])
    frame[["id", "year", "band"]].to_csv(tmp_path / "bands.csv", index=False)
    given = {"period": "year", "peers": "band"}
    joined = statuses(frame.drop(columns="band"), join=[tmp_path / "bands.csv"], **given)
    assert joined["peer_value"].equals(statuses(areas(), peers="band")["peer_value"])


def test_the_measure_itself_or_a_person_s_trait_is_refused():
    with pytest.raises(InputError, match="the very figure compared"):
        statuses(areas(), peers="y")
    people = pd.DataFrame({"id": [*"AB"] * 20, "died": [0, 1, 1, 0] * 10, "age": range(40)})
    with pytest.raises(InputError, match="one value for each unit"):
        reportkit.rank(people, unit="id", outcome="died", better="lower", peers="age")


def test_no_block_depends_on_a_withheld_count(blocks_of):
    first, second = (
        blocks_of(
            "rank-intervals",
            areas().assign(y=lambda t, y=y: t["y"].mask(t.index == 5, y)),
            draw=False,
            peers="poverty",
            publish_only=False,
            suppress_below=6,
            **ROLES,
        )
        for y in (1, 5)
    )
    assert first == second


def test_knowsley_is_worse_than_england_and_like_its_peers(batch_of, shared):
    folder = shared / "data/providers"
    given = {"indicator": "indicator", "unit": "area_code", "name": "area", "period": "year"}
    given |= {"estimate": "value", "ci_low": "lower_95", "ci_high": "upper_95", "smoothed": False}
    given |= {"better": "lower", "benchmark": "E92000001", "where": "year<=2022", "draws": 200}
    given |= {"join": [folder / "north_west_deprivation.csv"], "peers": "deprivation_third"}
    blocks, _, sheet = batch_of("scorecard", data=folder / "north_west_indicators.csv", **given)
    rows = file_of(blocks, "outliers").query("name == 'Knowsley'")
    worse = rows[["status", "peer_status"]].isin(["alert", "alarm"]).sum().tolist()
    assert worse[0] == 4 and worse[1] <= 1
    assert "worse than England on 4 of 6" in words(sheet("E08000011"))
