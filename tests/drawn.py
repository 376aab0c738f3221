"""Simulated tables of every kind, weak and clear, small and large, with parameters to match."""

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.simulated_panels import write_grid

TEMPLATES = ("rank-intervals", "expected-rank", "rank-change", "scorecard", "quartile-certainty")
COUNTS = {"events": "y", "trials": "n"}
LIMITS = {"estimate": "rate", "ci_low": "low", "ci_high": "high", "smoothed": False}
IN_AN_INDEX = {
    "share": COUNTS,
    "rate": {"events": "y", "exposure": "n"},
    "ratio": {"events": "y", "expected": "due"},
    "percent": {"estimate": "rate", "trials": "n", "per": 100},
    "error": {"estimate": "rate", "se": "se", "smoothed": False},
    "limits": LIMITS | {"trials": "n", "per": 100},
    "smoothed": LIMITS | {"smoothed": True},
    "count and rate": {"events": "y", "estimate": "rate", "per": 100},
    "standardised": {"events": "y", "exposure": "n", "estimate": "adjusted", "per": 100},
    "parts": {"events": "early,late", "trials": "n"},
}
TOTALS = IN_AN_INDEX | {
    "expected": COUNTS | {"expected_rate": "risk"},
    "adjusted": COUNTS | {"adjusted_rate": "adjusted"},
}
PEOPLE = {
    "outcome": {"outcome": "died"},
    "case mix": {"outcome": "died", "adjust": "age,ward"},
    "clusters": {"outcome": "died", "adjust": "age", "cluster": "patient"},
    "score": {"score": "stay"},
    "adjusted score": {"score": "stay", "adjust": "age,ward", "cluster": "patient"},
}
BY_AGE = {"events": "y", "exposure": "n", "age": "band", "standard": "esp2013"}
BY_SEX = BY_AGE | {"age": "band,sex", "standard": "weight"}
STATISTICS = ["y", "n", "due", "risk", "rate", "se", "adjusted", "low", "high", "early", "late"]
PERIODS = (
    ["2021", "2022"],
    ["2019", "2020", "2021", "2022"],
    ["2017-2019", "2018-2020", "2020-2022"],
)


def totals(rng, units, periods, bands):
    levels = {"unit": [f"a{n:04}" for n in range(units)], "year": periods, "band": bands}
    rows = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    unit, time = (pd.factorize(rows[column])[0] for column in ("unit", "year"))
    size = np.exp(rng.normal(np.log(rng.choice([25, 120, 2000])), rng.choice([0, 1]), units))
    level = rng.normal(0, rng.choice([0, 0.15, 0.6]), units) + rng.choice([0, 0, 0.4]) * np.log(
        size / size.mean()
    )
    level[0] += rng.choice([0, 0, 2, -2])
    drift = rng.choice([0, -0.15, 0.15]) + rng.normal(0, rng.choice([0, 0.2]), units)
    risk = expit(rng.choice([-4.5, -2.5, 0, 2.5]) + rng.normal(0, 0.2, units))[unit]
    n = np.ceil(size[unit]).astype(int)
    y = rng.binomial(n, expit(np.log(risk / (1 - risk)) + level[unit] + drift[unit] * time))
    share, error = y / n, np.sqrt((y + 1) * (n - y + 1) / (n + 2) ** 3)
    rows = rows.assign(y=y, n=n, due=risk * n * share.mean() / risk.mean() + 0.01, risk=100 * risk)
    rows = rows.assign(rate=100 * share, se=100 * error, adjusted=100 * share * risk.mean() / risk)
    low, high = (100 * (share + reach * error).clip(0, 1) for reach in (-1.96, 1.96))
    labels = {"name": "Place " + rows["unit"].str[1:], "region": np.array([*"NSE"])[unit % 3]}
    labels["said"] = np.where(unit % 5 == 1, "Rebuilt in " + rows["year"], "")
    labels["got"] = np.where(unit % 7 == 2, 0.6, 0.97)
    return rows.assign(low=low, high=high, **labels).round(3)


def people(rng, rows):
    rows = rows.loc[rows.index.repeat(rows["n"].clip(upper=60))].reset_index(drop=True)
    age, gaps = rng.normal(size=len(rows)).round(1), rng.choice([0, 0.1])
    died = rng.random(len(rows)) < (rows["rate"] / 100 * np.exp(0.3 * age))
    stay = np.exp(rng.normal(1 + rows["rate"] / 50 + 0.2 * age, 0.5)).round(1)
    columns = {"age": age, "died": died * 1.0, "stay": stay}
    rows = rows.assign(
        **{n: np.where(rng.random(len(rows)) < gaps, np.nan, v) for n, v in columns.items()}
    )
    return rows.assign(ward=rng.choice([*"xxxxy"], len(rows)), patient=rows.index // 2)


def by_sex(rows):
    women = rows.assign(sex="F", y=rows["y"] // 2, n=rows["n"] // 2 + 1)
    rows = pd.concat([rows.assign(sex="M"), women])
    return rows.assign(weight=rows["band"].str[0].astype(int) + rows["sex"].map({"F": 3, "M": 2}))


def drawn(seed, folder):
    """A template, a table and its parameters."""
    rng = np.random.default_rng(seed)

    def one_of(*choices):
        return choices[rng.integers(len(choices))]

    def maybe(chance=0.3, **choices):
        return {name: one_of(*each) for name, each in choices.items() if rng.random() < chance}

    template, units = TEMPLATES[seed % len(TEMPLATES)], one_of(2, 4, 9, 9, 16, 16, 36, 64, 225)
    is_index, judges = template == "quartile-certainty", template in ("rank-intervals", "scorecard")
    has_past = template == "rank-change" or (template != "expected-rank" and rng.random() < 0.5)
    layout = "totals" if is_index else one_of("totals", "totals", "totals", "people", "ages")
    periods = one_of(*PERIODS) if has_past else ["2022"]
    rows = totals(rng, units, periods, ["0-49", "50-74", "75+"] if layout == "ages" else ["all"])
    rows = rows[rng.random(len(rows)) >= one_of(0, 0, 0.05)]
    kinds = {"totals": IN_AN_INDEX if is_index else TOTALS, "people": PEOPLE}.get(
        layout, {"age": BY_AGE}
    )
    chosen = [one_of(*kinds) for _ in range(rng.integers(1, 4))]

    given = {"unit": "unit", "draws": 200, "simulated": True} | (
        {"period": "year"} if has_past else {}
    )
    given |= maybe(name=["name"], group=["region"], note=["said"], focus=["a0001"], noun=["school"])
    given |= maybe(0.25, suppress_below=[3, 6, 10], method=["published"], order=["name", "group"])
    given |= maybe(0.15, level=[0.8, 0.99], top=[1], exclude=["a0000"])
    if rng.random() < 0.3:
        given["shapes"] = write_grid(units, folder / "grid.geojson")
    sources = [*["years"] * has_past, *["neighbours"] * ("shapes" in given)]
    if sources and units < 100 and (judges or is_index) and "method" not in given:
        given |= maybe(0.4, borrow=[sources])
    if not is_index:
        given |= {"better": one_of("higher", "lower")} | maybe(
            0.1, size_trend=["no"], complete=["got"]
        )
    if judges:
        given |= maybe(0.25, overdispersion=[True], min_cases=[20], show_ranks=[False], alert=[0.9])
        if layout != "people" and rng.random() < 0.4:
            whole = rows.groupby(["year", "band"], as_index=False)
            nation = (
                whole[["rate", "risk", "adjusted"]]
                .mean()
                .join(whole[["y", "n", "due"]].sum().iloc[:, 2:])
            )
            rows = pd.concat([rows, nation.assign(unit="Nation", name="Nation").round(3)])
            given["benchmark"] = "Nation"
        elif not {"ratio", "rate", "age"} & set(chosen):
            given |= maybe(0.2, target=[round(rows["rate"].mean()) + 0.5])
    rows = rows.assign(early=rows["y"] // 3, late=rows["y"] - rows["y"] // 3)
    if layout == "ages" and rng.random() < 0.5:
        rows, kinds = by_sex(rows), {"age": BY_SEX}
    if layout == "totals" and rng.random() < 0.25:
        rows = rows.melt(rows.columns.difference(STATISTICS), STATISTICS, "statistic")
        given |= {"names_from": "statistic", "values_from": "value"}
    if is_index:
        given["measures"] = {
            name: kinds[name] | {"better": "lower"} | maybe(weight=[3], domain=["a", "b"])
            for name in chosen
        }
        given |= maybe(covariates=["risk"], population=["n"])
    elif template == "scorecard":
        given["measures"] = {name: kinds[name] for name in chosen}
    else:
        given |= kinds[chosen[0]]
    return template, people(rng, rows) if layout == "people" else rows, given
