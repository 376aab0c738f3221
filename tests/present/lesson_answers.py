"""For each exercise, other right answers than the lesson's, and the usual slips.

Each slip is listed under some words of the hint that it should get.
"""

import numpy as np
import pandas as pd
from scipy.special import ndtr
from scipy.stats import norm, rankdata, zscore


def pairs_in_loops(m, v):
    chances = np.zeros((len(m), len(m)))
    for i, k in np.ndindex(chances.shape):
        if i != k:
            chances[i, k] = 1 - ndtr((m[i] - m[k]) / (v[i] + v[k]) ** 0.5)
    return chances.tolist()


def pairs_over(spread, m, diagonal=0):
    return np.where(np.eye(len(m)), diagonal, ndtr((m - m[:, None]) / spread))


def mend_a_copy(chances, at_fault):
    mended = chances.copy()
    mended[at_fault] = 100 - chances.T[at_fault]
    return mended


def around_one(reach):
    return 1 - reach, 1 + reach


RIGHT = {
    "draw_tables": [
        lambda m, s, n, rng: m + s * rng.standard_normal((n, len(m))),
        lambda m, s, n, rng: [rng.normal(m, s) for _ in range(n)],
        lambda m, s, n, rng: pd.DataFrame({k: rng.normal(m[k], s[k], n) for k in range(len(m))}),
    ],
    "rank_tables": [
        lambda t: (-t).argsort(axis=1).argsort(axis=1) + 1,
        lambda t: pd.DataFrame(t).rank(axis=1, ascending=False),
        lambda t: t.shape[1] + 1 - rankdata(t, axis=1),
    ],
    "chance_of_place": [
        lambda r, p: [list(column).count(p) / len(r) for column in r.T],
        lambda r, p: pd.DataFrame(r).eq(p).mean(),
    ],
    "headline_share": [
        lambda d: sum(max(year) >= 2 * min(year) for year in d) / len(d),
        lambda d: (d.max(axis=1) / d.min(axis=1) >= 2).mean(),  # it warns of a year with none
    ],
    "rank_interval": [
        lambda p, level: tuple(np.percentile(p, [50 - 50 * level, 50 + 50 * level])),
        lambda p, level: np.sort(p)[[cut := round(len(p) * (1 - level) / 2), -cut - 1]],
        lambda p, level: np.sort(p)[[cut := int(len(p) * (1 - level) / 2) - 1, len(p) - cut - 2]],
        lambda p, level: pd.Series(p).quantile([(1 - level) / 2, (1 + level) / 2], "nearest"),
    ],
    "own_weight": [
        lambda t, s: 1 - s**2 / (s**2 + t**2),
        lambda t, s: [t * t / (t * t + each * each) for each in s],
    ],
    "shrink": [
        lambda r, w, a: a + w * (r - a),
        lambda r, w, a: pd.Series(r - (1 - w) * (r - a)),
    ],
    "pair_chances": [
        pairs_in_loops,
        lambda m, v: pd.DataFrame(pairs_over(np.sqrt(np.add.outer(v, v)), m)),
    ],
    "expected_ranks": [
        lambda c: [1 + sum(row) for row in c],
        lambda c: len(c) - pd.DataFrame(c).sum(),
    ],
    "rankability": [
        lambda t, s: np.median(t**2 / (t**2 + s**2)),
        lambda t, s: 1 / (1 + (np.median(s) / t) ** 2),
    ],
    "wrong_rows": [
        lambda e, n, p: (100 * e / n).round(1) != p,
        lambda e, n, p: [int(abs(a / b - c / 100) > 0.0005) for a, b, c in np.c_[e, n, p]],
    ],
    "implied_trials": [
        lambda e, p: (e / (p / 100) + 0.5).astype(int),
        lambda e, p: [round(100 * a / b) for a, b in zip(e, p, strict=True)],
    ],
    "wrong_pairs": [
        lambda c: (c + c.T > 101) | (c + c.T < 99),
        lambda c: pd.DataFrame(c).add(c.T).sub(100).abs().ge(2),
    ],
    "mend": [mend_a_copy, lambda c, bad: pd.DataFrame(c).mask(bad, 100 - c.T)],
    "ranks_from_pairs": [
        lambda c: 1 + pd.DataFrame(c / 100).sum(),
        lambda c: len(c) - np.nan_to_num(c).sum(axis=1) / 100,
    ],
    "as_printed": [
        lambda r: sorted(len(r) + 1 - rank for rank in r),
        lambda r: len(r) + 1 - np.sort(r)[::-1],
    ],
    "z_scores": [zscore, lambda v: pd.DataFrame(v).apply(lambda c: (c - c.mean()) / c.std())],
    "index_score": [
        lambda z, w: np.average(z, axis=1, weights=w),
        lambda z, w: [sum(row * w) / sum(w) for row in z],
    ],
    "quartile": [
        lambda r, n: (r - 1) // (n // 4) + 1,
        lambda r, n: (1 + np.digitize(r, [n / 4, n / 2, 3 * n / 4], right=True)).tolist(),
    ],
    "certainty": [
        lambda q, a: [np.mean(q[:, k] == a[k]) for k in range(len(a))],
        lambda q, a: 1 - pd.DataFrame(q != a).mean(),
    ],
    "wrong_grants": [
        lambda q, a: sum(1 - (q == a).mean(axis=0)[a == 4]),
        lambda q, a: ((q < 4) & (a == 4)).sum() / len(q),
    ],
    "funnel_limits": [
        lambda e, level: norm.interval(level, 1, e**-0.5),
        lambda e, level: [
            (e + z * e**0.5) / e for z in norm.ppf([(1 - level) / 2, (1 + level) / 2])
        ],
    ],
    "group_risks": [
        lambda d, n: np.average(d / n, axis=0, weights=n),
        lambda d, n: [sum(a) / sum(b) for a, b in zip(d.T, n.T, strict=True)],
    ],
    "expected_deaths": [
        lambda n, r: (n * r).sum(axis=1),
        lambda n, r: pd.DataFrame(n).dot(r),
    ],
    "adjusted_rate": [
        lambda o, e, rate: rate + rate * (o - e) / e,
        lambda o, e, rate: list(o / e * rate),
    ],
    "false_alarm": [
        lambda n, level: sum((1 - level) * level**k for k in range(n)),
        lambda n, level: -np.expm1(n * np.log(level)),
    ],
}

SLIPS = {
    "draw_tables": {
        "not a variance": lambda m, s, n, rng: rng.normal(m, s**2, (n, len(m))),
        "no square root": lambda m, s, n, rng: rng.normal(m, s**0.5, (n, len(m))),
        "the same luck": lambda m, s, n, rng: m + s * rng.normal(size=(n, 1)),
        "its own standard error": lambda m, s, n, rng: m + rng.normal(size=(n, len(m))),
        "centred on 0": lambda m, s, n, rng: rng.normal(0, s, (n, len(m))),
        "all the same": lambda m, s, n, rng: [m] * n,
        "Yours has the shape (3, ": lambda m, s, n, rng: rng.normal(m, s, (n, len(m))).T,
        "Yours has the shape (3,)": lambda m, s, n, rng: rng.normal(m, s),
        "Yours has the shape (10000, ": lambda m, s, n, rng: rng.normal(m, s, (10_000, len(m))),
    },
    "rank_tables": {
        "to the lowest rate": lambda t: rankdata(t, axis=1),
        "down each column": lambda t: rankdata(-t, axis=0),
        "start at 0": lambda t: (-t).argsort().argsort(),
        "`argsort` says": lambda t: (-t).argsort() + 1,
        "one long list": lambda t: rankdata(-t),
    },
    "chance_of_place": {
        "are counts": lambda r, p: (r == p).sum(axis=0),
        "percentages": lambda r, p: 100 * (r == p).mean(axis=0),
        "for each table": lambda r, p: (r == p).mean(axis=1),
        "or a better one": lambda r, p: (r <= p).mean(axis=0),
        "first place": lambda r, p: (r == 1).mean(axis=0),
    },
    "headline_share": {
        "Exactly twice": lambda d: np.mean(d.max(axis=1) > 2 * d.min(axis=1)),
        "across the years": lambda d: np.mean(d.max(axis=0) >= 2 * d.min(axis=0)),
        "number of years": lambda d: np.sum(d.max(axis=1) >= 2 * d.min(axis=1)),
        "percentage": lambda d: 100 * np.mean(d.max(axis=1) >= 2 * d.min(axis=1)),
    },
    "rank_interval": {
        "twice too much": lambda p, level: np.quantile(p, [1 - level, level]),
        "from 0 to 100": lambda p, level: np.percentile(p, [(1 - level) / 2, (1 + level) / 2]),
        "whole range": lambda p, level: np.quantile(p, [0.025, 0.975]),
        "smaller end first": lambda p, level: np.quantile(p, [(1 + level) / 2, (1 - level) / 2]),
    },
    "own_weight": {
        "Square both": lambda t, s: t / (t + s),
        "Square it too": lambda t, s: t**2 / (t**2 + s),
        "that is chance": lambda t, s: s**2 / (t**2 + s**2),
        "brackets": lambda t, s: t**2 / t**2 + s**2,
        "by the total": lambda t, s: t**2 / s**2,
    },
    "shrink": {
        "wrong way round": lambda r, w, a: w * a + (1 - w) * r,
        "towards 0": lambda r, w, a: w * r,
        "add up to 1": lambda r, w, a: a + w * r,
        "`average` that": lambda r, w, a: w * r + (1 - w) * r.mean(),
    },
    "pair_chances": {
        "beat itself": lambda m, v: pairs_over(np.sqrt(v + v[:, None]), m, 0.5),
        "the row's clinic is better": lambda m, v: pairs_over(np.sqrt(v + v[:, None]), -m),
        "needs its square root": lambda m, v: pairs_over(v + v[:, None], m),
        "Add the variances first": lambda m, v: pairs_over(v**0.5 + v[:, None] ** 0.5, m),
        "squared already": lambda m, v: pairs_over(np.hypot(v, v[:, None]), m),
    },
    "expected_ranks": {
        "not 0": lambda c: c.sum(axis=1),
        "down a column": lambda c: 1 + c.sum(axis=0),
        "do not average": lambda c: 1 + c.mean(axis=1),
        "whole places": lambda c: 1 + (c > 0.5).sum(axis=1),
    },
    "rankability": {
        "not the mean": lambda t, s: t**2 / (t**2 + np.mean(s**2)),
        "mean error": lambda t, s: t**2 / (t**2 + np.mean(s) ** 2),
        "ratio of variances": lambda t, s: t / (t + np.median(s)),
        "Square it": lambda t, s: t**2 / (t**2 + np.median(s)),
    },
    "wrong_rows": {
        "fails every row": lambda e, n, p: 100 * e / n != p,
        "both percentages": lambda e, n, p: np.abs(e / n - p) > 0.05,
        "too high or too low": lambda e, n, p: 100 * e / n - p > 0.05,
        "half of its last": lambda e, n, p: np.abs(100 * e / n - p) > 0.1,
        "rows that pass": lambda e, n, p: np.abs(100 * e / n - p) <= 0.05,
    },
    "implied_trials": {
        "Round them": lambda e, p: 100 * e / p,
        "cuts off": lambda e, p: (100 * e / p).astype(int),
        "is a percentage": lambda e, p: np.round(e / p),
    },
    "wrong_pairs": {
        "Blank cells": lambda c: c + c.T != 100,
        "misses by just 1": lambda c: np.abs(c + c.T - 100) > 0,
        "over 100 or under": lambda c: c + c.T - 100 > 1,
        "diagonal is marked": lambda c: ~(np.abs(c + c.T - 100) <= 1),
    },
    "mend": {
        "its own wrong value": lambda c, bad: np.where(bad, 100 - c, c),
        "copies the partner": lambda c, bad: np.where(bad, c.T, c),
        "not 1": lambda c, bad: np.where(bad, 1 - c.T, c),
        "sound cells": lambda c, bad: np.where(bad, c, 100 - c.T),
    },
    "ranks_from_pairs": {
        "nansum": lambda c: 1 + c.sum(axis=0) / 100,
        "in its column": lambda c: 1 + np.nansum(c, axis=1) / 100,
        "are percentages": lambda c: 1 + np.nansum(c, axis=0),
        "not 0": lambda c: np.nansum(c, axis=0) / 100,
    },
    "as_printed": {
        "rising order": lambda r: len(r) + 1 - r,
        "nearly in order": lambda r: len(r) + 1 - r[::-1],
        "only for 13": lambda r: np.sort(14 - r),
        "found the rule": lambda r: 14 - r[::-1],
        "one too small": lambda r: np.sort(len(r) - r),
    },
    "z_scores": {
        "across each row": lambda v: zscore(v, axis=1),
        "whole table": lambda v: (v - v.mean()) / v.std(),
        "not the variance": lambda v: (v - v.mean(axis=0)) / v.var(axis=0),
        "own units": lambda v: v - v.mean(axis=0),
        "Subtract": lambda v: v / v.std(axis=0),
    },
    "index_score": {
        "weighted sum": lambda z, w: z @ w,
        "to 100": lambda z, w: z @ w / 100,
        "number of measures": lambda z, w: (z * w).mean(axis=1),
        "counts the same": lambda z, w: z.mean(axis=1),
    },
    "quartile": {
        "last rank of each": lambda r, n: r // (n // 4) + 1,
        "from 0": lambda r, n: (r - 1) // (n // 4),
        "Round up": lambda r, n: 4 * r / n,
        "to the nearest": lambda r, n: np.round(4 * r / n),
        "always 10": lambda r, n: np.ceil(r / 10),
        "Use `count`": lambda r, n: np.ceil(4 * r / len(r)),
    },
    "certainty": {
        "for each draw": lambda q, a: (q == a).mean(axis=1),
        "are counts": lambda q, a: (q == a).sum(axis=0),
        "percentages": lambda q, a: 100 * (q == a).mean(axis=0),
        "commonest": lambda q, a: np.max([(q == k).mean(axis=0) for k in range(1, 5)], axis=0),
        "in quartile 4": lambda q, a: (q == 4).mean(axis=0),
    },
    "wrong_grants": {
        "is a share": lambda q, a: (q[:, a == 4] != 4).mean(),
        "all the draws": lambda q, a: (q[:, a == 4] != 4).sum(),
        "only the funded": lambda q, a: (q != a).sum(axis=1).mean(),
        "rightly": lambda q, a: (q[:, a == 4] == 4).sum(axis=1).mean(),
    },
    "funnel_limits": {
        "two tails": lambda e, level: around_one(norm.ppf(level) / e**0.5),
        "only for 95%": lambda e, level: around_one(1.96 / e**0.5),
        "from `level`": lambda e, level: around_one(norm.ppf(0.975) / e**0.5),
        "square root": lambda e, level: around_one(norm.ppf((1 + level) / 2) / e),
        "for the count": lambda e, level: norm.interval(level, e, e**0.5),
        "lower limits first": lambda e, level: around_one(norm.ppf((1 - level) / 2) / e**0.5),
    },
    "group_risks": {
        "tiny hospital": lambda d, n: (d / n).mean(axis=0),
        "for each hospital": lambda d, n: d.sum(axis=1) / n.sum(axis=1),
        "percentages": lambda d, n: 100 * d.sum(axis=0) / n.sum(axis=0),
    },
    "expected_deaths": {
        "Add up": lambda n, r: n * r,
        "for each group": lambda n, r: (n * r).sum(axis=0),
        "same mix": lambda n, r: n.sum(axis=1) * r.mean(),
        "is a rate": lambda n, r: n @ r / n.sum(axis=1),
        "for one case": lambda n, r: n[:, 0] * r[0] + n[:, 1] * r[1],
    },
    "adjusted_rate": {
        "upside down": lambda o, e, rate: rate * e / o,
        "is the ratio": lambda o, e, rate: o / e,
        "same scale": lambda o, e, rate: 100 * rate * o / e,
    },
    "false_alarm": {
        "expected number": lambda n, level: n * (1 - level),
        "that none": lambda n, level: level**n,
        "that all": lambda n, level: (1 - level) ** n,
        "some hospital stays": lambda n, level: 1 - (1 - level) ** n,
    },
}
