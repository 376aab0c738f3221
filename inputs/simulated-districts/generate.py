"""Writes the simulated example: an island that does not exist, its districts and their health.

Run `python generate.py [FOLDER [DISTRICTS]]`. Every name, outline and figure is invented.
"""

import json
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import Voronoi
from scipy.special import expit, logit

SEED = 2013
REGIONS = ("East", "North East", "North", "North West", "West", "South West", "South", "South East")
STARTS = "Ael Bren Cael Dov Esk Fal Gwen Hal Isk Jor Kel Lun Mev Nor Orl Pel Quen Ryn"
ENDS = "adia amoor avale ebrook emere idale iholm ovia"
DEATHS_PER_100000 = {
    "Under 1": 600, "1-4": 28, "5-14": 16, "15-24": 80, "25-34": 105,
    "35-44": 190, "45-54": 420, "55-64": 900, "65-74": 2100,
}  # fmt: skip
AGE_SHARES = np.array([1.3, 5.3, 13.5, 13.5, 13, 14, 14.5, 11, 7]) / 100
FEWEST_DEATHS_SHOWN, FEWEST_BIRTHS_SHOWN, FEWEST_RESPONDENTS = 5, 150, 50
ISLAND = {"Code": "ALL", "District": "Velmark", "Region": ""}
ESTIMATE = ["Value", "Lower", "Upper"]


def draw_island(count, rng):
    """Each district's centre and outline, in degrees of open ocean."""
    side = int(np.sqrt(count * 3.4)) + 4
    grid = np.array(list(product(np.linspace(-1.6, 1.6, side), repeat=2)))
    points = grid + rng.uniform(-1.25, 1.25, grid.shape) / side
    angle = np.arctan2(points[:, 1], points[:, 0])
    coast = 1 + 0.13 * np.sin(3 * angle + 1) + 0.08 * np.sin(5 * angle)
    inland = np.argsort(np.hypot(points[:, 0] / 1.3, points[:, 1] / 0.8) / coast)[:count]
    inland = inland[np.argsort(angle[inland])]
    cells = Voronoi(points)
    corners = [cells.vertices[cells.regions[cells.point_region[i]]].round(4) for i in inland]
    return points[inland], [[*ring.tolist(), ring[0].tolist()] for ring in corners]


def describe_districts(centres, rng):
    count = len(centres)
    names = rng.permutation([start + end for start, end in product(STARTS.split(), ENDS.split())])
    rounds = np.arange(count) // len(names)
    sector = np.rint(np.arctan2(centres[:, 1] * 1.5, centres[:, 0]) / (np.pi / 4)).astype(int)
    population = np.rint(np.exp(rng.normal(9.9, 1.15, count))).astype(int) + 500
    rural = np.log(population) + rng.normal(0, 0.5, count) < 9.8
    return pd.DataFrame(
        {
            "Code": [f"D{number:03}" for number in range(1, count + 1)],
            "District": [
                f"{name} {n + 1}" if n else name
                for name, n in zip(np.resize(names, count), rounds, strict=True)
            ],
            "Region": np.array(REGIONS)[sector],
            "Population": population,
            "Percent over 64": (rng.normal(14, 3, count) + 3 * rural).clip(5).round(1),
            "Setting": np.where(rural, "Rural", "Urban"),
        }
    )


def true_ill_health(districts, rng):
    """A (districts, 4) array of standard scores: a part common to all measures, and their own."""
    count, region = len(districts), pd.factorize(districts["Region"])[0]
    common = 0.55 * rng.normal(size=len(REGIONS))[region] + 0.6 * rng.normal(size=count)
    common += 0.6 * (districts["Setting"] == "Rural") + 0.05 * (districts["Percent over 64"] - 15)
    return np.asarray(common)[:, None] + 0.45 * rng.normal(size=(count, 4))


def count_deaths(districts, ill_health, rng):
    person_years = np.rint(3 * np.outer(districts["Population"], AGE_SHARES)).astype(int)
    effects = 0.2 * ill_health[:, None] + rng.normal(0, 0.06, person_years.shape)
    rates = np.array(list(DEATHS_PER_100000.values())) / 100_000 * np.exp(effects)
    deaths = rng.poisson(person_years * rates).ravel()
    return pd.DataFrame(
        {
            "Code": np.repeat(districts["Code"].to_numpy(), len(AGE_SHARES)),
            "Age": np.tile(list(DEATHS_PER_100000), len(districts)),
            "Deaths": np.where(deaths < FEWEST_DEATHS_SHOWN, f"<{FEWEST_DEATHS_SHOWN}", deaths),
            "Person-years": person_years.ravel(),
        }
    )


def count_births(districts, ill_health, rng):
    births = rng.poisson(districts["Population"] * 0.05)
    light = rng.binomial(births, expit(logit(0.075) + 0.18 * ill_health))
    counts = pd.DataFrame({"Births": births, "Low-weight births": light}, dtype="Int64")
    return counts[births >= FEWEST_BIRTHS_SHOWN]


def survey(districts, ill_health, rng):
    asked = rng.poisson(0.9 * np.sqrt(districts["Population"]))
    poor = rng.binomial(asked, expit(logit(0.16) + 0.3 * ill_health[:, 0]))
    days = 3.7 * np.exp(0.17 * ill_health[:, 1])
    answered = rng.gamma(asked / 3, 3 * days / asked)
    margin = 1.96 * answered * np.sqrt(3 / asked)
    results = pd.DataFrame(
        {
            "Respondents": pd.array(asked),
            "In poor health": pd.array(poor),
            "Days unwell": answered.round(2),
            "Days low": (answered - margin).round(2),
            "Days high": (answered + margin).round(2),
        }
    )
    return results[asked >= FEWEST_RESPONDENTS]


def follow_indicators(districts, ill_health, rng):
    """A long table of five indicators over four years, with a row for Velmark, the whole island."""
    people, parts = districts["Population"].to_numpy(), []
    for year in range(2021, 2025):
        ill = ill_health + rng.normal(0, 0.2, ill_health.shape)
        births = rng.poisson(people * 0.05)
        counts = {
            "Early deaths": (people, 0.0036 * np.exp(0.2 * ill[:, 0] - 0.02 * (year - 2021))),
            "Low birth weight": (births, expit(logit(0.075) + 0.15 * ill[:, 1])),
            "Stillbirths": (births, 0.004),
            "Children vaccinated": (births, expit(2.4 - 0.35 * ill[:, 2] - 0.04 * (year - 2021))),
        }
        rows = districts[["Code", "District", "Region"]].assign(Year=year)
        for name, (size, chance) in counts.items():
            found = rows.assign(Indicator=name, Count=rng.binomial(size, chance), Denominator=size)
            parts += [found, found[:1].assign(**ISLAND, **found[["Count", "Denominator"]].sum())]
        if year < 2024:
            days = survey(districts, ill[:, 2:], rng).iloc[:, 2:].set_axis(ESTIMATE, axis=1)
            found = rows.assign(Indicator="Days unwell in a month").join(days, how="inner")
            parts += [found, found[:1].assign(**ISLAND, Value=3.7, Lower=3.6, Upper=3.8)]
    table = pd.concat(parts).astype({"Count": "Int64", "Denominator": "Int64"})
    return table[table["Region"].isin(["South West", ""])].drop(columns="Region")


def write(folder, count=120):
    rng = np.random.default_rng(SEED)
    centres, outlines = draw_island(count, rng)
    districts = describe_districts(centres, rng)
    ill_health = true_ill_health(districts, rng)
    tables = {
        "districts": districts[["Code", "District", "Region"]]
        .join(count_births(districts, ill_health[:, 1], rng))
        .join(survey(districts, ill_health[:, 2:], rng)),
        "census": districts.drop(columns=["District", "Region"]),
        "deaths": count_deaths(districts, ill_health[:, 0], rng),
        "indicators": follow_indicators(districts, ill_health, rng),
    }
    for name, table in tables.items():
        table.to_csv(folder / f"simulated_{name}.csv", index=False, lineterminator="\n")
    features = [
        {
            "type": "Feature",
            "properties": {"Code": code},
            "geometry": {"type": "Polygon", "coordinates": [outline]},
        }
        for code, outline in zip(districts["Code"], outlines, strict=True)
    ]
    collection = json.dumps({"type": "FeatureCollection", "features": features})
    (folder / "simulated_island.geojson").write_text(collection + "\n", newline="\n")


if __name__ == "__main__":
    write(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent, *map(int, sys.argv[2:]))
