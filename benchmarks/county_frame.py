"""The 2010 county measures and covariates, as arrays."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from reportkit.stats.composite.measures import IndexMeasure
from reportkit.stats.families import Observations

SHARED = Path(__file__).resolve().parents[2] / "shared"
FRAME = "reference/county_2010_model_frame.csv"
COVARIATES = ["black", "asian", "indian", "latino", "female", "young", "old", "urban"]
MEASURES = {
    "deaths": ("poisson", "deaths", "person_years"),
    "fair_poor": ("binomial", "fair_poor_events", "fair_poor_trials"),
    "lbw": ("binomial", "lbw_events", "lbw_trials"),
    "ypll": ("normal", "ypll_log", "ypll_log_var"),
    "phys_days": ("normal", "phys_days_log", "phys_days_log_var"),
    "ment_days": ("normal", "ment_days_log", "ment_days_log_var"),
}
WEIGHTS = {"ypll": 50, "fair_poor": 10, "phys_days": 10, "ment_days": 10, "lbw": 20}


class Frame(NamedTuple):
    table: pd.DataFrame
    group: np.ndarray
    design: np.ndarray


def read_frame(shared: Path = SHARED) -> Frame:
    table = pd.read_csv(shared / FRAME, dtype={"fips": str})
    design = pd.get_dummies(table[COVARIATES].astype("category"), drop_first=True)
    return Frame(table, pd.factorize(table.state)[0], design.to_numpy(float))


def county_measure(frame: Frame, name: str) -> tuple[Observations, np.ndarray]:
    """One measure's observations, and the counties that have them."""
    family, y, size = MEASURES[name]
    rows = frame.table[[y, size]].dropna()
    return Observations(family, rows[y], rows[size]), rows.index.to_numpy()


def health_outcomes(frame: Frame) -> list[IndexMeasure]:
    """The index of County Health Rankings, with years of life lost as published."""
    measures = []
    for name, weight in WEIGHTS.items():
        observations, unit = county_measure(frame, name)
        domain = "mortality" if name == "ypll" else "morbidity"
        logged = observations.family == "normal"
        measures.append(IndexMeasure(observations, unit, False, weight, domain, logged))
    return measures
