import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

from reportkit.errors import InputError
from reportkit.stats import rank_sets
from reportkit.stats.case_mix import within_slopes
from reportkit.stats.families import Observations
from reportkit.stats.own import effective_counts, shifted
from reportkit.stats.rank_sets import conditional_p, count_rank_sets, normal_rank_sets

LIMITS = ("marginal_low", "marginal_high", "simultaneous_low", "simultaneous_high")


def limits(sets):
    return np.array([getattr(sets, name) for name in LIMITS])


def contains(outer, inner):
    return (outer[::2] <= inner[::2]).all() and (outer[1::2] >= inner[1::2]).all()


def covered(sets, truth):
    """Whether the sets hold the true best, the true worst, and all units at once."""
    rank = (-truth).argsort().argsort() + 1
    low, high, joint_low, joint_high = limits(sets)
    own = (low <= rank) & (rank <= high)
    return (
        own[rank.argmin()],
        own[rank.argmax()],
        np.all((joint_low <= rank) & (rank <= joint_high)),
    )


@pytest.fixture(params=["integrated", "simulated", "holm", "intervals"])
def construction(request, monkeypatch):
    changed = {
        "simulated": "_INTEGRATED_UNITS",
        "holm": "STEPDOWN_UNITS",
        "intervals": "PAIRWISE_UNITS",
    }
    if request.param in changed:
        monkeypatch.setattr(rank_sets, changed[request.param], 0)
    return request.param


@pytest.fixture(params=[5000, 0], ids=["pairs", "intervals"])
def count_construction(request, monkeypatch):
    monkeypatch.setattr(rank_sets, "PAIRWISE_UNITS", request.param)


def test_pisa_sets_are_within_one_place_of_csranks(shared):
    table = pd.read_csv(shared / "reference/pisa_2018_rank_sets.csv")
    sets = normal_rank_sets(table["math_score"], table["math_se"] ** 2, 0.95, 5, 10_000, 2009)
    assert np.abs(limits(sets) - table[list(LIMITS)].to_numpy().T).max() <= 1
    assert (sets.may_be_top == table["may_be_top_5"]).all() and sets.may_be_top.sum() == 12


def test_normal_sets_nest_mirror_and_ignore_units_of_measurement(construction):
    rng = np.random.default_rng(1)
    scores, variance = 4 * rng.normal(size=30), rng.lognormal(size=30)
    scores[1], variance[1] = scores[0], variance[0]
    up = limits(normal_rank_sets(scores, variance, draws=1000))
    down = limits(normal_rank_sets(-1e-9 * scores, 1e-18 * variance, draws=1000))
    assert contains(up[2:], up[:2]) and up[0].max() > 20 and up[1].min() < 20
    assert (up + down[[1, 0, 3, 2]] == 31).all() and (up[:, 0] == up[:, 1]).all()


def test_normal_sets_cover_when_units_are_all_but_tied(construction):
    rng, truth = np.random.default_rng(2), 1e-6 * np.arange(6)
    variance = np.array([9, 0.1, 1, 1, 3, 0.3])
    results = [
        covered(normal_rank_sets(rng.normal(truth, variance**0.5), variance, 0.8, 1, 200, k), truth)
        for k in range(250)
    ]
    assert np.mean(results, axis=0).min() >= 0.8


@pytest.mark.parametrize("variance", [[1, 1], [1, 1e4], [0, 1]])
def test_two_units_differ_exactly_when_a_z_test_says_so(variance):
    sd = np.sqrt(sum(variance))
    for z, low in ((1.95, 1), (1.975, 2)):
        assert normal_rank_sets(np.array([0, z * sd]), np.array(variance)).marginal_low[0] == low


def test_the_constructions_agree_and_stand_ins_are_wider(monkeypatch):
    rng = np.random.default_rng(3)
    scores, variance, results = 4 * rng.normal(size=60), rng.lognormal(size=60), []
    for name in ("PAIRWISE_UNITS", "_INTEGRATED_UNITS", "STEPDOWN_UNITS"):
        results.append(normal_rank_sets(scores, variance))
        monkeypatch.setattr(rank_sets, name, 60 if name == "PAIRWISE_UNITS" else 0)
    _, integrated, simulated = map(limits, results)
    holm = normal_rank_sets(scores, variance)
    assert np.abs(integrated - simulated).mean() < 0.2
    assert holm.construction == "holm" and contains(limits(holm), integrated)


def test_an_error_that_all_units_share_cancels():
    scores, variance = 2.0 * np.arange(8), np.full(8, 0.1)
    shared_error = normal_rank_sets(scores, np.diag(variance) + 25)
    assert (limits(shared_error) == 8 - np.arange(8)).all()
    assert (normal_rank_sets(scores, variance + 25).marginal_low == 1).all()


@pytest.mark.parametrize(
    ("variance", "message"),
    [
        ([1, 1, 1], "shape"),
        ([1, np.nan], "finite"),
        ([1, -1], "negative"),
        ([[1, 0.5], [0, 1]], "symmetric"),
        ([[1, 2], [2, 1]], "impossible"),
    ],
)
def test_an_impossible_covariance_is_refused(variance, message):
    with pytest.raises(InputError, match=message):
        normal_rank_sets(np.array([0.0, 1]), np.array(variance))


@pytest.mark.parametrize("kind", ["binomial", "poisson", "binomial with offsets"])
def test_p_values_are_scipys_or_just_above(kind):
    rng = np.random.default_rng(4)
    size = np.exp(rng.uniform(0, 7, (2, 1500))).astype(int)
    y = rng.binomial(size, rng.beta(0.5, 1, 1500) * np.array([[1], [0.6]]))
    offset = rng.normal(0, 0.3, size.shape) * (kind != "binomial")
    odds, total = np.exp(offset[0] - offset[1]), y.sum(axis=0)
    if kind == "poisson":
        exact = stats.binom.sf(y[0] - 1, total, 1 / (1 + size[1] / (odds * size[0])))
    else:
        counts = np.arange(size.max() + 1)[:, None]
        log = stats.binom.logpmf(counts, size[0], 0.5) + counts * np.log(odds)
        log += stats.binom.logpmf(total - counts, size[1], 0.5)
        chance = np.exp(log - log.max(axis=0))
        exact = np.sum(chance * (counts >= y[0]), axis=0) / chance.sum(axis=0)
    sides = [Observations(kind.split()[0], y[k], size[k], offset[k]) for k in (0, 1)]
    ours, rough = (conditional_p(*sides, terms) for terms in (24, 0))
    matters = (exact < 0.05) & (exact > 1e-12)
    assert matters.sum() > 200 and (np.minimum(ours, rough) >= exact * (1 - 1e-6)).all()
    assert (ours[matters] / exact[matters]).max() < (1.25 if "offsets" in kind else 1.001)


def test_count_sets_are_holms_method_on_fishers_tests():
    rng = np.random.default_rng(5)
    size = rng.integers(5, 300, 25)
    y = rng.binomial(size, expit(rng.normal(-2, 1.2, 25)))
    p = stats.hypergeom.sf(y[:, None] - 1, size[:, None] + size, y[:, None] + y, size[:, None])

    def rejected(values):
        ordered = np.sort(values)
        return values < ordered[np.argmax(ordered >= 0.05 / np.arange(len(values), 0, -1))]

    sets, others = count_rank_sets(Observations("binomial", y, size), True), ~np.eye(25, dtype=bool)
    for unit in range(25):
        worse, better = rejected(np.append(p[unit, others[unit]], p[others[unit], unit])).reshape(
            2, -1
        )
        assert (sets.marginal_low[unit], sets.marginal_high[unit]) == (
            1 + better.sum(),
            25 - worse.sum(),
        )
    assert np.sum(sets.simultaneous_low - 1) == rejected(p[others]).sum() > 20


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_count_sets_cover_with_many_zeros_and_offsets(family, count_construction):
    rng, size = np.random.default_rng(6), np.geomspace(3, 3000, 12).astype(int)
    truth, offset = -4 + 1e-6 * rng.normal(size=12), rng.normal(size=12)
    results = []
    for _ in range(200):
        rate = expit(truth + offset) if family == "binomial" else np.exp(truth + offset)
        y = rng.binomial(size, rate) if family == "binomial" else rng.poisson(size * rate)
        results.append(covered(count_rank_sets(Observations(family, y, size, offset), True), truth))
    assert np.mean(results, axis=0).min() >= 0.95


def test_count_sets_nest_mirror_and_allow_for_every_hidden_count(count_construction):
    y, size = np.array([0, 1, 1, 30, 30, 60, 100]), np.full(7, 100)
    hidden = Observations("binomial", y, size, y_max=[0, 25, 5, 30, 30, 60, 100])
    up, down = (limits(count_rank_sets(hidden, higher)) for higher in (True, False))
    assert contains(up[2:], up[:2]) and (up + down[[1, 0, 3, 2]] == 8).all()
    assert (up[:, 6] == 1).all() and (up[:, 3] == up[:, 4]).all()
    for y[1] in (1, 12, 25):
        assert contains(up, limits(count_rank_sets(Observations("binomial", y, size), True)))


def test_case_mix_is_not_mistaken_for_a_difference():
    rng, unit = np.random.default_rng(7), np.repeat(np.arange(5), 250)
    truth, adjusted, crude = 1e-6 * np.arange(5), [], []
    for _ in range(100):
        design = (1.5 * rng.normal(size=1250) + unit - 2)[:, None]
        people = Observations("binomial", rng.random(1250) < expit(-design[:, 0]), np.ones(1250))
        slopes = within_slopes(people, unit, design)
        rows = shifted(people, design @ slopes.values), unit, design @ slopes.root
        adjusted.append(covered(count_rank_sets(effective_counts(*rows), True, 0.8, 1), truth))
        crude.append(covered(count_rank_sets(effective_counts(people, unit), True, 0.8, 1), truth))
    assert np.mean(adjusted, axis=0).min() >= 0.8 and not np.any(crude)
