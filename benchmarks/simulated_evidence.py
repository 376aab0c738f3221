"""Simulated deaths by age and people's scores, with truths that the likelihoods do not assume."""

from dataclasses import dataclass
from typing import NamedTuple
from zlib import crc32

import numpy as np
import pandas as pd
from scipy.special import log_ndtr

from benchmarks.simulated_patients import CONFOUNDING, SHAPES, Patients
from benchmarks.simulated_providers import TRUTHS
from reportkit.data.measures.ages import STANDARDS

AGES = np.arange(0, 95, 5)


class Areas(NamedTuple):
    deaths: int  # in the median area
    tilt: float  # the SD of an area's own rise in log rate over 25 years of age
    towns: bool = False  # a fifth of areas have very few old people, whose deaths weigh heavily
    rule: int = 0


class Schools(NamedTuple):
    people: int  # in the median school
    unequal: float = 0  # the SD of the log of a school's own SD
    skewed: bool = False  # like lengths of stay: log-normal, and wider where the mean is higher
    confounded: bool = False  # intake goes with quality, and its effect bends
    repeats: int = 1  # the most scores that a person has
    tail: int = 0  # 1 or -1: the side of an exponential tail, which is as long at every level


SCENARIOS: dict[str, Areas | Schools] = {
    "standardised, common deaths": Areas(300, 0.15),
    "standardised, rare deaths": Areas(12, 0.15),
    "standardised, uneven ages": Areas(40, 0.4, towns=True),
    "standardised, uneven ages, withheld": Areas(60, 0.4, towns=True, rule=6),
    "scores, small units": Schools(10),
    "scores, unequal variances": Schools(15, unequal=0.5),
    "scores, skewed": Schools(20, skewed=True),
    "scores, long lower tail": Schools(15, tail=-1),
    "scores, confounded case mix": Schools(20, confounded=True),
    "scores, all of those with repeats": Schools(20, 0.3, True, True, 4),
}


@dataclass(frozen=True)
class EvidenceCell:
    units: int
    scenario: str

    def __str__(self) -> str:
        return f"{self.units} units, {self.scenario}"

    @property
    def parameters(self) -> dict[str, object]:
        given, shared = SCENARIOS[self.scenario], {"unit": "unit", "better": "lower"}
        if isinstance(given, Areas):
            roles = {"events": "deaths", "exposure": "people", "age": "age", "standard": "esp2013"}
            return shared | roles | {"suppress_below": given.rule}
        return shared | {
            "score": "score",
            "adjust": "intake" if given.confounded else None,
            "cluster": "person" if given.repeats > 1 else None,
        }

    def simulate(self, replicate: int) -> Patients:
        rng = np.random.default_rng([crc32(str(self).encode()), replicate])
        effect = TRUTHS[SHAPES[replicate % len(SHAPES)]].rvs(self.units, random_state=rng)
        ids, given = np.array([f"u{n:04}" for n in range(self.units)]), SCENARIOS[self.scenario]
        if isinstance(given, Areas):
            return _areas(given, ids, effect, rng)
        return _schools(given, ids, effect, rng)


def _areas(given: Areas, ids: np.ndarray, effect: np.ndarray, rng: np.random.Generator) -> Patients:
    standard = pd.Series(STANDARDS["esp2013"])
    weights = standard.groupby(np.minimum(standard.index // 5, 18)).sum().to_numpy() / 100_000
    units, later = len(ids), (AGES - 70) / 25
    older = rng.normal(0, 0.25, units) - 0.9 * given.towns * (rng.random(units) < 0.2)
    shares = weights * np.exp(older[:, None] * later)
    usual = 0.02 * np.exp(2 * later)
    size = given.deaths / (weights @ usual) * np.exp(rng.normal(0, 0.8, units))
    people = np.ceil(size[:, None] * shares / shares.sum(axis=1, keepdims=True))
    tilt = given.tilt * rng.normal(size=(units, 1)) * later
    rates = usual * np.exp(0.2 * effect[:, None] + tilt + rng.normal(0, 0.1, people.shape))
    labels = [f"{age}-{age + 4}" for age in AGES[:-1]] + ["90+"]
    rows = {"unit": ids.repeat(len(AGES)), "age": labels * units, "people": people.ravel()}
    rows["deaths"] = rng.poisson(people * rates).ravel()
    return Patients(pd.DataFrame(rows), rates @ weights, size, older)


def _schools(
    given: Schools, ids: np.ndarray, effect: np.ndarray, rng: np.random.Generator
) -> Patients:
    units = len(ids)
    size = np.ceil(given.people * np.exp(rng.normal(0, 0.8, units))).astype(int)
    usual_intake = 0.6 * (CONFOUNDING * effect + 0.7 * rng.normal(size=units)) * given.confounded
    unit = np.repeat(np.arange(units), size)
    person = np.repeat(np.arange(len(unit)), rng.integers(1, given.repeats + 1, len(unit)))
    intake, unit = rng.normal(usual_intake[unit])[person], unit[person]
    luck = np.sqrt(0.5) * (rng.normal(size=size.sum())[person] + rng.normal(size=len(person)))
    mean, sd = 10 + 3 * effect, 10 * np.exp(given.unequal * rng.normal(size=units))
    if given.skewed:  # with a skewness of 6
        mean, luck = 10 * np.exp(0.3 * effect), (np.exp(luck - 0.5) - 1) / np.sqrt(np.e - 1)
        sd = 0.13 * sd * mean
    if given.tail:
        luck = given.tail * (-log_ndtr(luck) - 1)
    mix = given.confounded * (6 * intake + 0.5 * intake**2)
    rows = {"unit": ids[unit], "person": person, "intake": intake.round(2)}
    rows["score"] = (mean[unit] + mix + sd[unit] * luck).round(2)
    return Patients(pd.DataFrame(rows), mean + mix.mean(), size, usual_intake)
